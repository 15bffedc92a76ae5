//! Faults that earlier guards had in their policies.

use serde_json::json;

use crate::support::Scratch;

const GRANTS: &str = "
roles:
  narrow:
    - { tools: ['fs.*'], paths: ['/workspace/**'] }
    - { tools: ['db.*'], sql: [select] }
bindings: { default: { roles: [narrow] } }";

#[cfg(unix)]
#[test]
fn a_granted_folder_cannot_be_left_by_dots_or_by_a_second_argument() {
    let call = |tool, arguments| json!({"tool": tool, "arguments": arguments});
    let verdicts = Scratch::with_policy(GRANTS).verdicts(&[
        call("fs.read_file", json!({"path": "/workspace/a/../b"})),
        call("fs.read_file", json!({"path": "/workspace/../etc/x"})),
        call("fs.read_file", json!({"path": "/workspace2/x"})),
        call("fs.read_file", json!({"path": "/workspace/a", "file": "/etc/x"})),
        call("fs.read_files", json!({"paths": ["/workspace/a", "/etc/x"]})),
        call("fs.copy_file", json!({"source": "/workspace/a", "destination": "/etc/x"})),
        call("fs.read_file", json!({})),
    ]);
    assert_eq!(verdicts[0], "allow default");
    assert_eq!(verdicts[1..], ["deny not-granted"; 6]);
}

#[test]
fn a_statement_is_not_a_select_for_starting_like_one() {
    let queries = [
        "/* drop table t */ WITH a AS (SELECT 'delete ') SELECT * FROM a",
        "select 1; drop table t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM t",
        "select ((",
    ];
    let verdicts = Scratch::with_policy(GRANTS)
        .verdicts(&queries.map(|sql| json!({"tool": "db.query", "arguments": {"sql": sql}})));
    assert_eq!(verdicts[0], "allow default");
    assert_eq!(verdicts[1..], ["deny not-granted"; 4]);
}

#[test]
fn names_are_read_by_whole_words_in_any_case() {
    let scratch = Scratch::new();
    for (tool, arguments, kind, risk) in [
        ("db.execute_sql", json!({"sql": "DROP TABLE t"}), "delete", 70),
        ("x.deleteSecret", json!({}), "delete", 70),
        ("x.list_authors", json!({}), "read", 0),
        ("x.listAuthTokens", json!({}), "read", 30),
    ] {
        let ran = scratch.run(&["check", "--json", "--tool", tool, "--", &arguments.to_string()]);
        let answer: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
        assert!(answer["effects"][0]["kind"] == kind && answer["risk"] == risk, "{tool}: {answer}");
    }
}

#[test]
fn a_rule_is_on_by_being_written_and_a_misspelt_verdict_does_not_switch_it_off() {
    let call = [json!({"tool": "x.get"})];
    assert_eq!(
        Scratch::with_policy("rules: [{ verdict: deny, tools: [x.get] }]").verdicts(&call),
        ["deny rule-1"]
    );
    assert_eq!(
        Scratch::with_policy("rules: [{ verdict: blok, tools: [x.get] }]").verdicts(&call),
        ["deny unreadable"]
    );
}
