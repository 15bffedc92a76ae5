use super::*;

/// Effects as `kind target #tag`, separated by commas.
fn summary(text: &str) -> String {
    let one = |effect: &Effect| {
        let tags = Tag::ALL.iter().filter(|(tag, _)| effect.has(*tag));
        let mark = if matches!(effect.target, Some(Target::Unresolved(_))) { "?" } else { "" };
        tags.fold(format!("{effect}{mark}"), |line, (_, name)| format!("{line} #{name}"))
    };
    describe(text).iter().map(one).collect::<Vec<_>>().join(", ")
}

#[test]
fn examples_have_the_effects_written_beside_them() {
    let mut wrong = Vec::new();
    for line in include_str!("examples.txt").lines().filter(|line| line.contains(" => ")) {
        let (text, expected) = line.rsplit_once(" => ").unwrap();
        let found = summary(&text.replace('⏎', "\n"));
        if found != expected {
            wrong.push(format!("{text}\n  expected {expected}\n  found    {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn text_as_editors_save_it_reads_like_clean_text() {
    assert_eq!(summary("\u{feff}-- report\r\nSeLeCt 1;\r\n\r\n"), "read select");
    assert_eq!(summary(" -- nothing\n;"), "");
}

#[test]
fn text_past_a_limit_is_unparsed() {
    assert_eq!(summary(&format!("select '{}'", "a".repeat(MAX_LENGTH))), "unknown #unparsed");
    assert_eq!(summary("select 1 -- \0\n"), "unknown #unparsed");
    let files: String = (0..300).map(|n| format!("select readfile('/{n}');")).collect();
    assert!(summary(&files).ends_with("unknown #unparsed"));
}

#[test]
fn a_bulk_insert_is_one_effect() {
    let rows = vec!["(1, 'a', NULL, true)"; 12_000].join(",");
    assert_eq!(summary(&format!("insert into t values {rows}")), "write insert");
    for rest in ["; drop table t", ", (readfile('/a')), (1), (2)"] {
        let [long, short] =
            [&rows, "(1)"].map(|rows| summary(&format!("insert into t values {rows}{rest}")));
        assert!(long == short && long != "write insert", "{long}");
    }
}

#[test]
fn deep_and_long_text_fits_a_small_stack() {
    let check = || {
        for link in ["+1", " or a", "::int", "[1]", " union select 1", " is null"] {
            let chain = format!("select a{}", link.repeat(10_000));
            assert_eq!(summary(&chain), "read select", "{link}");
            assert!(summary(&format!("{chain} )")).ends_with("#unparsed"), "{link}");
        }
        assert_eq!(summary(&format!("select 1{}", "+1".repeat(60_000))), "unknown #unparsed");
        for opening in ["(", "(select ", "not ", "- ", "f(", "case when ", "array[", "cast("] {
            let nest = format!("select {}1", opening.repeat(5_000));
            assert!(summary(&nest).ends_with("#unparsed"), "{opening}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}
