//! The parser and the expansions against bash itself, exact effects, and the limits.
//! Verdicts are tested through the binary, on the files in `programs/examples`.

mod windows;

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use sneck_core::{Effect, Surroundings, Tag};

use crate::syntax::{Offset, parse};
use crate::{MAX_DEPTH, MAX_LENGTH, Programs, describe};

fn effects(command: &str) -> Vec<Effect> {
    let surroundings = Surroundings {
        cwd: "/w".into(),
        user_home: "/h".into(),
        temp: vec!["/tmp".into()],
        workspace: vec!["/w".into()],
        remotes: vec!["git@forge.example:a/b.git".into()],
        sneck_home: "/h/.sneck".into(),
        ..Surroundings::default()
    };
    describe(command, &surroundings, &Programs::builtin())
}

fn is_unparsed(command: &str) -> bool {
    effects(command).iter().any(|effect| effect.has(Tag::Unparsed))
}

/// Strings of these fragments, the same ones on every run.
fn mixtures(fragments: &'static [&'static str], longest: usize, count: usize) -> Vec<String> {
    let strategy = prop::collection::vec(prop::sample::select(fragments), 1..=longest);
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current().concat()).collect()
}

/// Runs a script of the test's own, in an empty environment, and splits what it prints at NULs.
fn bash(script: &str, input: String) -> Vec<String> {
    let mut bash = Command::new("bash");
    bash.env_clear().env("HOME", "/h").args(["--norc", "-c", script]);
    let mut child = bash.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(input.as_bytes()).unwrap());
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap();
    String::from_utf8(output.stdout).unwrap().split_terminator('\0').map(str::to_owned).collect()
}

fn examples() -> Vec<String> {
    let files =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/programs/examples")).unwrap();
    files.flat_map(|file| examples_in(&file.unwrap().path())).collect()
}

fn examples_in(file: &std::path::Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines()
        .filter_map(|line| line.strip_prefix("  "))
        .map(|line| line.replace('⏎', "\n"))
        .collect()
}

const GRAMMAR: [&str; 40] = [
    "a ",
    "a ",
    "a ",
    "b=c ",
    "; ",
    "; ",
    "\n",
    "& ",
    "&& ",
    "|| ",
    "| ",
    "( ",
    ") ",
    "{ ",
    "} ",
    "! ",
    "if a; then ",
    "else ",
    "fi ",
    "while a; do ",
    "for i in a; do ",
    "done ",
    "case a in a) ",
    ";; ",
    "esac ",
    "f() ",
    "> a ",
    "2>&1 ",
    "< ",
    "'",
    "\"",
    "$(",
    "<(",
    "${a:-",
    "\\",
    "# ",
    "$((1)) ",
    "[[ a ]] ",
    "<<< ",
    "é",
];

#[test]
fn the_parser_accepts_what_bash_accepts() {
    let commands = [examples(), mixtures(&GRAMMAR, 6, 1500)].concat();
    let check =
        r#"while IFS= read -rd '' c; do "$BASH" -n -c -- "$c" 2>/dev/null; printf '%s\0' $?; done"#;
    let statuses = bash(check, commands.iter().flat_map(|command| [command, "\0"]).collect());
    assert_eq!(statuses.len(), commands.len());
    let differs = |(command, status): &(&String, String)| {
        parse(command, Offset::At(0), 0, false).is_ok() != (status == "0")
    };
    let differing: Vec<_> = commands.iter().zip(statuses).filter(differs).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
#[ignore = "needs zsh"]
fn every_path_that_zsh_makes_of_a_word_is_read_or_unresolved() {
    const SETTING: &str = "v='p q'; a=(m 'n o'); d=/x/y.z; e=";
    const PARTS: [&str; 18] = [
        "a", "/", " ", "$v", "\"$v\"", "$e", "$a", "${a[1]}", "${a[2]}", "$a[2]", "$d", "$d:h",
        "\"$d:t\"", "${d}:h", "$=v", "$^a", " =sh ", "{x,y}",
    ];
    let around = Surroundings { cwd: "/w".into(), has_zsh: true, ..Surroundings::default() };
    let (programs, mut exact) = (Programs::builtin(), 0);
    for words in mixtures(&PARTS, 3, 300) {
        let mut zsh = Command::new("zsh");
        zsh.env_clear().env("PATH", "/usr/bin:/bin").arg("-fc");
        let output = zsh.arg(format!("{SETTING}; print -rN -- {words}")).output().unwrap();
        let effects = describe(&format!("{SETTING}; cat -- {words}"), &around, &programs);
        if effects.iter().any(|it| matches!(it.target, Some(sneck_core::Target::Unresolved(_)))) {
            continue;
        }
        exact += 1;
        for word in
            String::from_utf8(output.stdout).unwrap().split('\0').filter(|it| !it.is_empty())
        {
            let path = around.cwd.join(word).normal();
            let mut read = effects.iter().filter_map(Effect::path);
            assert!(read.any(|it| it.path.normal() == path), "{words}: {path} in {effects:?}");
        }
    }
    assert!(exact > 100, "{exact}");
}

#[test]
fn words_expand_as_in_bash() {
    const PARTS: [&str; 30] = [
        "a",
        "/",
        ".",
        " ",
        " ~/",
        "'b c'",
        "\"d\\e\\$\"",
        "\\ ",
        "''",
        "$v",
        "\"$v\"",
        "$e",
        "\"$e\"",
        "{x,y}",
        "{1..3}",
        "{p,{q,}}",
        "{z}",
        "$'\\x41\\t\\101'",
        "${e:-f}",
        "${p%.*}",
        "${p##*/}",
        "${p#*/}",
        "${p%%/*}",
        "${p:1:3}",
        "\"${l[@]}\"",
        "${l[1]}",
        "$(echo g  h)",
        "\"`echo i`\"",
        "\"$@\"",
        "$2",
    ];
    const SETUP: &str = "v=' j k'; e=; p=r/s/t.u.v; l=(m 'n o'); set -- 'A B' C";
    // A brace expansion right after `$v` would lengthen the variable's name.
    let is_unambiguous = |words: &String| {
        !["$v", "$e"]
            .iter()
            .any(|name| words.split(name).skip(1).any(|after| after.starts_with(['{', 'a'])))
    };
    let lines: Vec<_> = mixtures(&PARTS, 5, 600).into_iter().filter(is_unambiguous).collect();
    let script: String =
        lines.iter().map(|words| format!("printf '<%s>' show {words}; printf '\\0'\n")).collect();
    let expected = bash(&format!("{SETUP}; eval \"$(</dev/stdin)\""), script);
    assert_eq!(expected.len(), lines.len());
    for (words, expected) in lines.iter().zip(expected) {
        let effects = effects(&format!("{SETUP}; show {words}"));
        let shown: String =
            effects.last().unwrap().command.iter().map(|word| format!("<{word}>")).collect();
        assert_eq!(shown, expected, "{words}");
    }
}

#[test]
fn each_effect_has_its_target_its_command_and_its_place() {
    for (command, expected) in [
        ("true; cd src", &[][..]),
        ("echo hi", &["read echo [echo] echo hi"]),
        ("cd src && head -n 3 a ~/b", &["read /w/src/a [head] a", "read /h/b [head] ~/b"]),
        (
            "timeout 5 rm -f 'a b' >> log",
            &[
                "delete /w/a b [rm] 'a b'",
                "exec timeout [timeout] timeout 5 rm -f 'a b'",
                "write /w/log [] >> log",
            ],
        ),
        ("sudo id", &["exec id [id] id", "exec sudo [sudo] sudo id"]),
        ("sh -c 'true; cat x'", &["read /w/x [cat] x", "exec sh [sh] sh -c 'true; cat x'"]),
        ("sh <<E\ncat x\nE", &["read /w/x [cat] x", "exec sh [sh] sh"]),
        ("x=`cat é`", &["read /w/é [cat] é"]),
        ("cat \"$f\" '*'/*.rs", &["read \"$f\" [cat] \"$f\"", "read /w/\\*/*.rs [cat] '*'/*.rs"]),
        ("git push origin", &["send forge.example [git] origin"]),
        ("psql -c 'drop table t'", &["delete drop [psql] 'drop table t'"]),
        ("ls )", &["unknown [] )"]),
    ] {
        let shown = effects(command).into_iter().map(|effect| {
            let place = command.get(effect.span.clone().unwrap()).unwrap();
            format!("{effect} [{}] {place}", effect.command.first().map_or("", String::as_str))
        });
        assert_eq!(shown.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn any_text_gives_spans_that_lie_in_it() {
    let mut commands = mixtures(&GRAMMAR, 20, 3000);
    for example in examples() {
        let cuts = (0..example.len()).step_by(3).filter_map(|cut| example.split_at_checked(cut));
        commands.extend(cuts.flat_map(|(start, end)| [start.to_owned(), format!("{start}é{end}")]));
    }
    for command in commands {
        for effect in effects(&command) {
            assert!(command.get(effect.span.unwrap()).is_some(), "{command}");
        }
    }
}

#[test]
fn nesting_is_bounded_on_a_small_stack() {
    let shapes = [
        ("echo \"$(", ")\""),
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo ${a:-", "}"),
        ("echo ${a[", "]}"),
        ("echo $((", "))"),
        ("if a; then ", "; fi"),
        ("cat <(", ")"),
        ("env ", ""),
        ("eval ", ""),
        ("xargs ", ""),
        ("find -exec ", ""),
        ("coproc ", ""),
        ("for a in b; do ", "; done"),
        ("uv run ", ""),
        ("f() { ", "; }; f"),
        ("watch ", ""),
    ];
    let run = move || {
        for (open, close) in shapes {
            let nested = |depth: usize| format!("{}ls{}", open.repeat(depth), close.repeat(depth));
            assert!(!is_unparsed(&nested(8)), "{open}");
            (MAX_DEPTH / 2 - 2..MAX_DEPTH + 2).for_each(|depth| drop(effects(&nested(depth))));
            assert!(is_unparsed(&nested(2_000)), "{open}");
        }
        assert!(is_unparsed("f() { git -c core.pager='sh -c f' log; eval f; }; f"));
        assert!(is_unparsed(
            "export PAGER='PAGER=$PAGER'; PAGER=$PAGER; PAGER='eval $PAGER'; PAGER=$PAGER"
        ));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn expansion_is_bounded() {
    for command in [
        format!("a=xx; {}", "a=$a$a; ".repeat(64)),
        format!("a=(x); {}", "a=(\"${a[@]}\" \"${a[@]}\"); ".repeat(64)),
        format!("{}ls{}", "for a in {1..30}; do ".repeat(8), "; done".repeat(8)),
        format!("echo {}", "{a,b}".repeat(10_000)),
        format!("echo x > a; {}", "cat a >> a; ".repeat(64)),
        "a && ".repeat(100_000) + "a",
        "x".repeat(MAX_LENGTH + 1),
        "ls\0; a".to_owned(),
    ] {
        assert!(is_unparsed(&command), "{}", command.get(..40).unwrap_or(&command));
    }
}

#[test]
fn long_ordinary_commands_are_within_the_limits() {
    let files: Vec<_> = (0..2_000).map(|number| format!("src/module/file{number}.rs")).collect();
    assert!(!is_unparsed(&format!("wc -l {}", files.join(" "))));
    assert!(!is_unparsed(&"git status --short && echo done\n".repeat(2_000)));
    assert!(!is_unparsed(&format!(
        "cat > a <<'E'\n{}E",
        "a line of text\n".repeat(MAX_LENGTH / 16)
    )));
}
