use super::*;

impl Scratch {
    /// Each place, with `/` after a directory, `-` after what is absent and `?` for no facts.
    fn shown(&self, query: PathQuery) -> String {
        let show = |place: &ResolvedPath| {
            let mark = match &place.facts {
                None => "?",
                Some(facts) if facts.directory => "/",
                Some(facts) if facts.exists => "",
                Some(_) => "-",
            };
            format!("{}{mark}", place.path.replace(&self.path(""), ""))
        };
        resolve(&[query])[0].iter().map(show).collect::<Vec<_>>().join(" ")
    }

    fn matches(&self, pattern: &str) -> String {
        self.shown(PathQuery { glob: true, ..self.query(pattern) })
    }
}

#[test]
fn links_are_followed_as_far_as_they_lead() {
    let scratch = Scratch::with("a/b/f a/g g deep>a/b hop>deep dangling>a/new/x one>two two>one");
    for (written, expected) in [
        ("a/./b//f", "a/b/f"),
        ("hop/f", "a/b/f"),
        ("hop", "a/b/"),
        ("hop/new/x", "a/b/new/x-"),
        ("dangling", "a/new/x-"),
        ("missing/../hop/f", "a/b/f"),
        ("g/x", "g/x-"),
        ("deep/../g", "a/g g"),
        ("a/b/../g", "a/g"),
        ("one/x", "one/x?"),
        ("g\0x", "g\0x?"),
    ] {
        assert_eq!(scratch.shown(scratch.query(written)), expected, "{written}");
    }
    assert_eq!(resolve(&[scratch.query("hop/f")])[0][0].alias, Some(scratch.absolute("hop/f")));
    assert_eq!(resolve(&[scratch.query("a/b/../g")])[0][0].alias, None);
    let long = "x".repeat(2000);
    assert_eq!(scratch.shown(scratch.query(&format!("{long}/a"))), format!("{long}/a-"));
}

#[test]
fn a_link_itself_is_kept_unless_a_slash_follows() {
    let scratch = Scratch::with("a/inner>gone link>a");
    let shown = |name| scratch.shown(PathQuery { link_itself: true, ..scratch.query(name) });
    assert_eq!(
        ["link", "link/", "link/.", "link/inner"].map(shown),
        ["link", "a/", "a/", "a/inner"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn another_spelling_of_a_name_reaches_it_too() {
    let scratch = Scratch::with("l\u{f6}n/f Key");
    assert_eq!(scratch.shown(scratch.query("lo\u{308}n/f")), "lo\u{308}n/f- l\u{f6}n/f");
    assert_eq!(scratch.shown(scratch.query("\u{212a}ey")), "\u{212a}ey- Key");
}

#[test]
#[cfg(target_os = "linux")]
fn the_doors_own_process_does_not_answer_for_the_agents() {
    let scratch = Scratch::with("f me>/proc/self");
    let shown = |path: &str| {
        scratch.shown(PathQuery {
            path: serde_json::from_value(path.into()).unwrap(),
            ..PathQuery::default()
        })
    };
    assert_eq!(shown(&format!("/proc/self/root{}", scratch.path("f"))), "f");
    assert_eq!(shown("/proc/self/cwd/x"), "/proc/self/cwd/x?");
    assert_eq!(shown("/proc/thread-self/cwd/x"), "/proc/thread-self/cwd/x?");
    assert_eq!(shown(&scratch.path("me/environ")), "/proc/self/environ");
    assert_eq!(shown("/dev/fd/987/x"), "/proc/self/fd/987/x?");
    assert_eq!(shown("/dev/stdout"), "/dev/stdout");
    assert_eq!(shown("/dev/fd/2"), "/dev/fd/2");
}

#[test]
fn a_pattern_comes_with_its_matches() {
    let scratch = Scratch::with("d/a.rs d/.env d/sub/b.rs d/sub/in/c.rs d/l>../e e link>d x[1]/f");
    for (pattern, expected) in [
        ("d/*", "d/*- d/a.rs e d/sub/"),
        ("d/*/", "d/*- d/sub/"),
        ("d/.*", "d/.*- d/.env"),
        ("d/.*/e", "d/.*/e- e"),
        ("link/*.rs", "d/*.rs- d/a.rs"),
        ("d/*/b.rs", "d/*/b.rs- d/sub/b.rs"),
        ("d/**/*.rs", "d/**/*.rs- d/a.rs d/sub/b.rs d/sub/in/c.rs"),
        ("none/*", "none/*-"),
        ("x\\[1]/*", "x\\[1]/*- x[1]/f"),
        ("x\\[1]/f", "x[1]/f"),
        ("x[1]/f", "x[1]/f- x[1]/f"),
    ] {
        assert_eq!(scratch.matches(pattern), expected, "{pattern}");
    }
}

#[test]
fn wildcards_match_what_bash_matches() {
    let scratch = Scratch::with("a ab abab b1 .h .ab ] - a*b x.tar.gz B {a}");
    for pattern in [
        "*",
        "?",
        "a*",
        "*ab",
        "*a*b",
        ".*b",
        "?h",
        "[.]h",
        "[a-b]*",
        "[!a]*",
        "[^a]",
        "[]]",
        "[a-]",
        "a\\**",
        "*.*.gz",
        "{?}",
        "b[[:digit:]]",
        "*b?",
        "**b",
    ] {
        let script = format!("shopt -s nullglob; for name in {pattern}; do echo \"$name\"; done");
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", &script]).env("LC_ALL", "C").current_dir(&scratch.root);
        let listed = String::from_utf8(output.output().unwrap().stdout).unwrap();
        let found = scratch.matches(pattern);
        assert!(found.split(' ').skip(1).eq(listed.lines()), "{pattern}: {found} / {listed}");
    }
    assert!(wildcard::Wildcard::new("?").matches("é"));
}

#[test]
fn a_pattern_with_too_many_matches_has_no_facts() {
    let names: String = (0..=glob::MAX_MATCHES).map(|n| format!("{n} ")).collect();
    assert_eq!(Scratch::with(&names).matches("*"), "*?");
}

#[test]
fn text_is_read_from_ordinary_files_of_bounded_size_only() {
    let scratch = Scratch::with("file link>file folder/ zero>/dev/zero a.json notes>a.json");
    scratch.make_fifo("fifo");
    fs::File::create(scratch.path("huge")).unwrap().set_len(MAX_TEXT + 1).unwrap();
    let text = |name, wants_text| {
        let mut places = resolve(&[PathQuery { wants_text, ..scratch.query(name) }]).remove(0);
        places.remove(0).facts.unwrap().text
    };
    assert_eq!(text("link", true).as_deref(), Some("file"));
    assert_eq!(text("a.json", false), None);
    assert_eq!(text("notes", false).as_deref(), Some("a.json"));
    for name in ["folder", "zero", "fifo", "huge", "missing"] {
        assert_eq!(text(name, true), None, "{name}");
    }
}
