use serde_json::json;

use crate::support::{Scratch, assert_has};

/// Five actions through a real gate, of which one is refused.
fn with_history() -> Scratch {
    let scratch = Scratch::with_policy("approvals: { wait: 0s, notify: false }");
    let mut door = scratch.serve_plain(
        "box",
        &["--agent", "bot"],
        &["read_file", "query", "delete_user", "get_user"],
    );
    door.allowed("read_file", json!({"path": scratch.write("docs/a.md", "")}));
    door.allowed("query", json!({"sql": "select 1"}));
    door.refused("delete_user", json!({"id": 1}));
    door.allowed("get_user", json!({"id": 1}));
    door.allowed("get_user", json!({"id": 2, "password": "kq83-Zx7p-91mm-Tt20"}));
    door.finish();
    scratch
}

#[test]
fn replay_lists_what_would_change_and_what_it_cannot_tell() {
    let scratch = with_history();
    assert_eq!(
        scratch.run(&["policy", "replay"]).ok(),
        "0 would change, 5 would not, 0 cannot be decided again\n"
    );
    scratch.write(
        "draft.yaml",
        "tools: { box.query: { effects: [send] } }
rules:
  - { name: docs, verdict: deny, paths: [./docs] }
  - { name: tidy, verdict: allow, tools: [box.delete_user] }
  - { name: first, verdict: flag, args: { id: 1 }, tools: [get_user] }",
    );
    let lines = scratch.run(&["policy", "replay", "draft.yaml", "--json"]).json_lines();
    let changes: Vec<_> =
        lines.iter().map(|line| json!([line["tool"], line["was"], line["verdict"]])).collect();
    assert_eq!(
        json!(changes),
        json!([
            ["box.read_file", "allow", "deny"],
            ["box.query", "allow", null],
            ["box.delete_user", "ask", "allow"],
            ["box.get_user", "allow", "flag"],
            ["box.get_user", "allow", null],
        ])
    );
    let told = scratch.run(&["policy", "replay", "draft.yaml"]).ok();
    assert_has(&told, "docs/a.md): allow [default] -> deny [docs]");
    assert_has(&told, "which were redacted");
    assert_has(
        scratch.run(&["policy", "replay", "draft.yaml", "--agent", "other"]).ok(),
        "0 would change, 0 would not",
    );
    assert_eq!(scratch.log().len(), 5);
}

#[test]
fn a_suggested_policy_keeps_what_went_ahead_and_denies_the_rest() {
    let scratch = with_history();
    scratch.set_policy(&scratch.run(&["policy", "suggest"]).ok());
    let changes = scratch.run(&["policy", "replay", "--json"]).json_lines();
    assert!(
        matches!(&changes[..], [only] if only["tool"] == "box.delete_user" && only["verdict"] == "deny"),
        "{changes:?}"
    );
    let call = |tool, arguments| json!({"agent": "bot", "tool": tool, "arguments": arguments});
    let verdicts = scratch.verdicts(&[
        call("box.read_file", json!({"path": "src/other.rs"})),
        call("box.read_file", json!({"path": "/etc/hosts"})),
        call("box.query", json!({"sql": "insert into t values (1)"})),
    ]);
    assert_eq!(verdicts, ["allow default", "deny not-granted", "deny not-granted"]);
}

#[test]
fn without_history_nothing_is_suggested_or_created() {
    let scratch = Scratch::new();
    let ran = scratch.run(&["policy", "suggest"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert_has(scratch.run(&["policy", "replay"]).ok(), "0 would change");
    assert!(!scratch.home.exists());
}

#[cfg(unix)]
#[test]
fn a_suggested_policy_covers_shell_commands_and_all_their_effects() {
    let scratch = Scratch::new();
    scratch.write("src/a.rs", "");
    let mut door = scratch.serve_plain("box", &[], &["run_command"]);
    for command in [
        "git status && cargo test -q 2>&1 | tail -5",
        "echo hi > /dev/null",
        "cat src/*.rs; ls /usr/share",
        "curl -s http://localhost:1/",
    ] {
        door.allowed("run_command", json!({"command": command}));
    }
    door.finish();
    scratch.set_policy(&scratch.run(&["policy", "suggest"]).ok());
    assert_has(scratch.run(&["policy", "replay"]).ok(), "0 would change, 4 would not");
    let run = |command| json!({"tool": "box.run_command", "arguments": {"command": command}});
    let verdicts =
        scratch.verdicts(&[run("cargo test --lib"), run("cat /usr/share/dict/words"), run("make")]);
    assert_eq!(verdicts, ["allow default", "deny not-granted", "deny not-granted"]);
}

#[cfg(unix)]
#[test]
fn an_approval_given_for_always_survives_a_redirect_and_a_variable() {
    let scratch = Scratch::with_policy("# Mine.\napprovals: { wait: 0s, notify: false }\n");
    let mut door = scratch.serve_plain("box", &[], &["run_command"]);
    let command = |command| json!({"command": command});
    door.refused("run_command", command("git push origin topic"));
    let approval = scratch.pending_approval();
    scratch.person(&["approve", approval["id"].as_str().unwrap(), "--always"]).ok();
    assert!(
        std::fs::read_to_string(scratch.home.join("policy.yaml")).unwrap().starts_with("# Mine.\n")
    );
    door.allowed("run_command", command("CI=1 git push origin topic > push.log 2>&1"));
    door.refused("run_command", command("git push origin topic > ~/.profile"));
    door.refused("run_command", command("git push origin main"));
}
