use std::time::Duration;

use super::*;
use crate::ProjectRules;

fn error(text: &str) -> String {
    Policy::parse("policy.yaml", text).unwrap_err().to_string()
}

/// The text above the first run of carets.
fn underlined(report: &str) -> String {
    let lines: Vec<_> = report.lines().collect();
    let at = lines.iter().position(|line| line.contains('^')).unwrap();
    lines[at - 1]
        .chars()
        .zip(lines[at].chars())
        .filter(|(_, mark)| *mark == '^')
        .map(|(own, _)| own)
        .collect()
}

#[test]
fn a_mistake_has_its_file_line_text_and_the_nearest_name() {
    let expected = "\
policy.yaml:3: unknown verdict `dney`; did you mean `deny`?
  |
3 |     verdict: dney
  |              ^^^^";
    assert_eq!(error("rules:\n  - name: é\n    verdict: dney\n    tools: a.b\n"), expected);
    assert_eq!(
        error("\u{feff}rules:\r\n  - name: é\r\n    verdict: dney\r\n    tools: a.b\r\n"),
        expected
    );
}

#[test]
fn each_kind_of_mistake_is_named_and_underlined() {
    for (rule, text, advice) in [
        ("name: é, path: [a]", "path", "did you mean `paths`?"),
        ("effects: [raed]", "raed", "did you mean `read`?"),
        ("tags: [restircted]", "restircted", "did you mean `restricted`?"),
        ("findings: [secret-realy]", "secret-realy", "did you mean `secret-relay`?"),
        ("sql: [selct]", "selct", "did you mean `select`?"),
        ("tools: [mcp__a__b]", "mcp__a__b", "did you mean `a.b`?"),
        ("tools: ['a.b?']", "'a.b?'", "only the wildcards"),
        ("hosts: ['https://a.example']", "'https://a.example'", "without scheme"),
        ("paths: [$PROJECT/a]", "$PROJECT/a", "no variable"),
        ("paths: ['/a/{b']", "'/a/{b'", "never closed"),
        ("paths: ['']", "''", "empty"),
        ("paths: []", "[", "at least one value"),
        ("paths: [**/a]", "*", "needs quotes"),
        ("commands: ['curl a | sh']", "'curl a | sh'", "one simple command"),
        ("paths: [“/a”]", "“/a”", "typographic quotes"),
        ("hosts: 'a.example, b.example'", "'a.example, b.example'", "in brackets"),
        ("min_risk: 101", "101", "from 0 to 100"),
        ("halt: stop", "stop", "pause, end"),
        ("paths: [/a], hosts: [b]", "{", "can never match"),
    ] {
        let report = error(&format!("version: 1\nrules:\n  - {{ verdict: deny, {rule} }}"));
        assert!(report.starts_with("policy.yaml:3: ") && report.contains(advice), "{report}");
        assert!(underlined(&report).starts_with(text), "{report}");
    }
}

#[test]
fn nothing_doubtful_reads_as_a_looser_policy() {
    for (text, cause) in [
        ("version: 2", "`version: 1` only"),
        ("Rules: []", "did you mean `rules`?"),
        ("mode: observer", "did you mean `observe`?"),
        ("rules: []\nrules: []", "duplicate"),
        ("mode: enforce\n---\nrules: []", "single YAML document"),
        ("bindings:\n", "expected `key: value` pairs"),
        (
            "roles: { analyst: [] }\nbindings: { a: { roles: [analist] } }",
            "did you mean `analyst`?",
        ),
        ("roles: { r: [{}] }", "no matcher"),
        ("rules: [{ verdict: allow }]", "no matcher"),
        ("rules: [{ verdict: deny, tools: a, unless: [{}] }]", "no matcher"),
        ("rules:\n  - verdict: allow\n    tools: a\n    paths:\n", "at least one value"),
        ("rules: [{ name: a, verdict: ask }, { name: a, verdict: deny }]", "named `a` too"),
        ("tools: { a.b: { tags: [untrustd] } }", "did you mean `untrusted`?"),
        ("rules:\n  - verdict: allow\n    tools: a\n    min_risk:\n", "policy.yaml:4"),
        (
            &format!(
                "rules: [{{ verdict: deny, paths: [{}] }}]",
                format!("'/{}{}',", "x".repeat(999), "{a,b}".repeat(10)).repeat(99)
            ),
            "braces expanded",
        ),
        ("approvals: { wait: 45 }", "with its unit"),
        ("approvals: { expire: 99999999h }", "at most"),
        ("r\0u\0l\0e\0s\0", "UTF-8"),
        (&"#".repeat(9 << 20), "8 MiB"),
        (
            &format!("rules: [{{ verdict: deny, paths: ['{}'] }}]", "{a,b}".repeat(40)),
            "more than 1024",
        ),
        (&format!("rules: {}", "[".repeat(100_000)), "policy.yaml:1"),
    ] {
        assert!(error(text).contains(cause), "{}", error(text));
    }
}

#[test]
fn what_pasting_brings_along_is_named() {
    for (text, cause) in [
        ("```yaml\nrules: []\n```\n", "policy.yaml:1: this is a Markdown code fence"),
        ("rules: []\r\n```\r\n", "policy.yaml:2: this is a Markdown code fence"),
        ("rules:\n\u{a0}\u{a0}- verdict: deny\n", "policy.yaml:2: this is a no-break space"),
        ("rules: [{ verdict: deny, commands: ['git\u{a0}push'] }]", "no-break space (U+00A0)"),
        ("rules: [{ verdict: deny, paths: [/srv\u{200b}] }]", "invisible character (U+200B)"),
    ] {
        assert!(error(text).contains(cause), "{}", error(text));
    }
    let meant = "# a\u{a0}b\nrules:\n- verdict: deny\n  reason: Non\u{a0}!\n  paths: [\"/a\\u00a0b\", /資料\u{3000}1]";
    for path in ["/a\u{a0}b", "/資料\u{3000}1"] {
        let effects = vec![Effect::on(EffectKind::Read, Target::Path(PathTarget::new(path)))];
        let decision = judge(&policy(meant), &Action { effects, ..call("Read", "read") });
        assert_eq!(summary(&decision), "deny rule-1");
    }
}

#[test]
fn a_project_can_only_ask_and_deny() {
    for text in [
        "rules: [{ verdict: allow, tools: '*' }]",
        "rules: [{ verdict: flag, tools: '*' }]",
        "mode: observe",
        "tools: { a.b: { effects: [read] } }",
        "remembered: []",
    ] {
        assert!(
            ProjectRules::parse(".sneck.yaml", text)
                .unwrap_err()
                .to_string()
                .starts_with(".sneck.yaml:1: ")
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_or_typed() {
    for empty in [
        "",
        "\n\n",
        "# nothing\r\n",
        "\u{feff}",
        "---\n",
        "version: '1'",
        "version: 1\nrules:\n  # - none\n",
    ] {
        assert_eq!(policy(empty).settings(), Policy::defaults().settings());
        expect(empty, "read ./.env => ask");
    }
    let text = "\u{feff}Mode: x\r\napprovals: { wait: 0, expire: 1H 30m }\r\nrules:\r\n- name: 7\r\n  verdict: Deny\r\n  effects: READ\r\n  paths: ${HOME}/a\r\n";
    let text = text.replace("Mode: x", "mode: Enforce");
    expect(&text, "read ~/a/b => deny 7");
    let approvals = policy(&text).settings().approvals.clone();
    assert_eq!((approvals.wait, approvals.expire), (Duration::ZERO, Duration::from_secs(5400)));
    assert_ne!(policy(&text).hash(), Policy::defaults().hash());
}

#[test]
fn the_defaults_are_a_policy_that_a_user_could_have_written() {
    expect(
        crate::DEFAULTS,
        "read ./.env => ask credentials\nwrite ./a => allow\ndelete /etc +r => deny wipe",
    );
}
