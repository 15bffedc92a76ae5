use std::os::unix::fs::symlink;

use super::*;

fn outline(path: &str, text: &str) -> String {
    let project = Project::of(&[(path, text)]);
    let symbols = project.index.contents().flat_map(|(_, content)| &content.symbols);
    let shown = symbols.filter(|it| it.defines).map(|it| {
        format!("{}.{}:{}-{}", it.owner, it.name, it.first, it.last)
            .trim_start_matches('.')
            .to_owned()
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn paths(project: &Project) -> Vec<&str> {
    project.index.contents().map(|(path, _)| path).collect()
}

#[test]
fn methods_and_constants_are_definitions_and_locals_are_not() {
    let rust = "const MAX: u8 = 1;\n/// Doc.\n#[derive(Debug)]\nstruct A<T>(T);\nimpl<T> A<T> {\n  fn go() {\n    const LOCAL: u8 = 2;\n  }\n}\n";
    assert_eq!(outline("a.rs", rust), "MAX:1-1 A:2-4 A.go:6-8");
    let go = "package a\nconst (\n  Max = 1 // most\n  Min = 0\n)\n// T is.\ntype T struct{}\nfunc (t *T) Go() {\n  var local = 1\n}\n";
    assert_eq!(outline("a.go", go), "Max:3-3 Min:4-4 T:6-7 T.Go:8-10");
    let python =
        "MAX = 1\nclass A:\n    size = 2\n    @property\n    def go(self):\n        local = 1\n";
    assert_eq!(outline("a.py", python), "MAX:1-1 A:2-6 A.size:3-3 A.go:4-6");
    let typescript = "export const MAX = <number>1;\ninterface I { a: 1 }\n/** Doc. */\nexport class A {\n  go() { const local = 1; }\n  on = () => {};\n}\n";
    assert_eq!(outline("a.ts", typescript), "MAX:1-1 I:2-2 A:3-7 A.go:5-5 A.on:6-6");
    let script = "var fs = require('fs');\nA.prototype.go = function () {\n  return <b>x</b>;\n};\n(function () {\n  function inner() {}\n})();\nget(A, function size() {});\n";
    assert_eq!(outline("a.js", script), "A.go:2-4 inner:6-6 size:8-8");
}

#[test]
fn a_file_is_the_same_with_a_byte_order_mark_and_crlf() {
    let saved = format!("\u{feff}{}", BILLING.trim_end().replace('\n', "\r\n"));
    let [clean, saved] = [BILLING, &saved].map(|text| {
        let index = Project::of(&[("billing.py", text)]);
        let picks =
            Selector::new(&index.index, 50).query("fraud_score SURCHARGE_BY_REGION").unwrap();
        let texts: Vec<_> =
            index.index.excerpts(&picks).unwrap().into_iter().map(|it| it.text).collect();
        (texts, index.index.fingerprints().map(|(_, key, _)| key.to_owned()).collect::<Vec<_>>())
    });
    assert_eq!(clean, saved);
    assert_eq!(clean.0.len(), 2);
}

#[test]
fn bad_files_never_stop_an_index_and_are_counted() {
    let outside = Project::of(&[("secret.py", BILLING), ("rules", "*.py\n")]);
    let deep = format!("x = {}{}\n", "[\n".repeat(20_000), "]\n".repeat(20_000));
    let mut project = Project::of(&[
        ("broken.py", "def ok():\n    pass\n\ndef (((:\n"),
        ("deep.py", &deep),
        ("empty.rs", ""),
    ]);
    project.write("latin.py", b"# caf\xe9\ndef latin():\n    pass\n");
    project.write("image.rs", b"\x89PNG\0\0");
    project.write("huge.js", "a\n".repeat(5 << 20));
    let root = project.folder.path();
    symlink(root, root.join("loop")).unwrap();
    symlink(outside.folder.path(), root.join("away")).unwrap();
    symlink(outside.folder.path().join("secret.py"), root.join("link.py")).unwrap();
    symlink(outside.folder.path().join("rules"), root.join(".gitignore")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(root.join("pipe.py")).status().unwrap().success()
    );
    project.refresh();
    assert_eq!(paths(&project), ["broken.py", "deep.py", "empty.rs", "latin.py"]);
    assert_eq!(project.index.summary().skipped, 6);
    assert_eq!(project.select("ok", 9), ["broken.py:1-2"]);
    assert_eq!(project.select("latin", 9), ["latin.py:1-3"]);
    for span in
        ["link.py:1-2", "../secret.py:1-2", "/etc/passwd:1-1", "image.rs:1-1", "latin.py:4-5"]
    {
        assert!(project.index.locate(&span.parse().unwrap()).is_err(), "{span}");
    }
}

#[test]
fn ignore_files_are_honoured() {
    let project = Project::of(&[
        (".gitignore", "\u{feff}build/\r\n*.gen.py\r\n"),
        ("a/.ignore", "!kept.gen.py\n"),
        (".sneckignore", "/notes.txt"),
        (".env", "KEY=1"),
        ("a/kept.gen.py", ""),
        ("a/other.gen.py", ""),
        ("a/notes.txt", ""),
        ("build/out.py", ""),
        ("node_modules/x/index.js", ""),
        ("notes.txt", ""),
    ]);
    assert_eq!(paths(&project), ["a/kept.gen.py", "a/notes.txt"]);
}

#[test]
fn only_what_changed_is_read_again() {
    let mut project = Project::of(&[("a.py", "def a(): pass\n"), ("b.py", BILLING), ("c.py", "")]);
    let saved = Index::usual_place(project.folder.path());
    project.index.save(&saved).unwrap();
    project.index = Index::load(&saved).unwrap();
    assert_eq!(project.refresh(), Staleness::default());
    let picks = Selector::new(&project.index, 9).query("a").unwrap();
    project.write("a.py", "\ndef a(): pass\n");
    fs::remove_file(project.folder.path().join("c.py")).unwrap();
    assert!(project.index.excerpts(&picks).is_err(), "lines that moved must not be served");
    assert_eq!(project.refresh(), Staleness { updated: 1, removed: 1 });
    assert_eq!(project.select("a", 9), ["a.py:2-2"]);
}

#[test]
fn a_loaded_index_answers_as_it_did_and_a_resumed_one_needs_its_file_no_more() {
    let mut project = Project::of(&[("a.py", "def a(): pass\n"), ("billing.py", BILLING)]);
    let answers = |project: &Project| {
        let prints =
            project.index.fingerprints().map(|(.., prints)| prints.read().unwrap().into_owned());
        (
            ["apply_discount", "who counts chargebacks"].map(|it| project.select(it, 50)),
            Vec::from_iter(prints),
        )
    };
    let (saved, expected) = (Index::usual_place(project.folder.path()), answers(&project));
    for _ in 0..2 {
        project.index.save(&saved).unwrap();
        project.index = Index::load(&saved).unwrap();
        assert_eq!(answers(&project), expected);
    }
    let resumed = Index::resume(project.folder.path(), &saved).unwrap();
    fs::write(&saved, "").unwrap();
    assert!(Selector::new(&project.index, 9).query("who counts chargebacks").is_err());
    project.index = resumed;
    assert_eq!(answers(&project), expected);
}

#[test]
fn a_damaged_index_is_refused_or_harmless() {
    let project = Project::of(&[("billing.py", BILLING)]);
    assert!(project.index.save(&project.folder.path().join("billing.py")).is_err());
    let saved = project.folder.path().join("index");
    project.index.save(&saved).unwrap();
    let whole = fs::read(&saved).unwrap();
    for at in (0..100).chain(whole.len() - 600..whole.len()) {
        fs::write(&saved, &whole[..at]).unwrap();
        assert!(Index::load(&saved).is_err());
        let mut flipped = whole.clone();
        flipped[at] ^= if at % 2 == 0 { 0xff } else { 0x04 };
        fs::write(&saved, flipped).unwrap();
        if let Ok(index) = Index::load(&saved) {
            let picks = Selector::new(&index, 12).query("apply_discount for fraud").unwrap();
            assert!(picks.iter().map(|pick| pick.span.lines()).sum::<u32>() <= 12);
        }
    }
}
