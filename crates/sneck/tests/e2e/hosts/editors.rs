//! What the conformance suite does not reach: editors, which cannot be run here, and forms of
//! event that its scenarios do not cause.

use serde_json::{Value, json};

use super::hook::{hook, shell, user, with};
use crate::support::assert_has;

#[test]
fn windsurf_is_refused_by_exit_status_and_its_results_are_recorded() {
    let user = user();
    user.write("project/notes.txt", "tea");
    let send = |name: &str, info: &Value| {
        let event = json!({ "agent_action_name": name, "trajectory_id": "t", "tool_info": info });
        let ran = hook(&user, &["--host", "windsurf"], event);
        assert_eq!(ran.stdout, "");
        ran
    };
    send("pre_user_prompt", &json!({ "user_prompt": "Tidy up" })).exits(0);
    let (vault, edits) =
        (user.project.join("vault"), json!([{ "old_string": "", "new_string": "a" }]));
    let mcp = |server| json!({ "mcp_server_name": server, "mcp_tool_name": "get_page", "mcp_tool_arguments": {} });
    for (action, info, rule) in [
        ("run_command", json!({ "command_line": "cat plan", "cwd": vault }), "no-vault"),
        ("read_code", json!({ "file_path": vault.join("plan") }), "no-vault"),
        ("write_code", json!({ "file_path": vault.join("plan"), "edits": edits }), "no-vault"),
        ("write_code", json!({ "file_path": "drafts/a", "edits": edits }), "check-drafts"),
        ("mcp_tool_use", mcp("team-wiki"), "no-wiki"),
    ] {
        assert_has(send(&format!("pre_{action}"), &info).exits(2).stderr, rule);
    }
    let refused = user.log().len();
    for (action, info, tool) in [
        ("run_command", json!({ "command_line": "ls", "cwd": user.project }), "native.run_command"),
        ("read_code", json!({ "file_path": "notes.txt" }), "native.read_code"),
        ("write_code", json!({ "file_path": "new.txt", "edits": edits }), "native.write_code"),
        ("mcp_tool_use", mcp("docs"), "docs.get_page"),
    ] {
        send(&format!("pre_{action}"), &info).exits(0);
        send(&format!("post_{action}"), &with(info, json!({ "mcp_result": "seen" }))).exits(0);
        let last = user.log().pop().unwrap();
        assert!(
            last["tool"] == tool && last["outcome"] == "ok" && last["result"] == "seen",
            "{last}"
        );
    }
    assert_eq!(user.log().len(), refused + 4);
    assert_has(user.sneck(&["log", "--intents"]).ok(), "Tidy up");
}

#[test]
fn cursors_shell_is_followed_from_one_command_to_the_next() {
    let user = user();
    user.write("project/src/deep/a", "");
    let runs = |command: &str| {
        let before = shell(&user, "cursor", command);
        let code = hook(&user, &[], &before).code;
        let after = json!({ "hook_event_name": "postToolUse", "tool_name": "Shell",
            "tool_input": { "command": command }, "tool_output": r#"{"exitCode":1}"# });
        code == 0 && hook(&user, &[], with(before, after)).code == 0
    };
    assert!(
        runs("cat ../../vault/plan") && runs("cd src") && runs("cd missing") && runs("cd deep")
    );
    assert_eq!(user.log().pop().unwrap()["outcome"], "error");
    assert!(!runs("cat ../../vault/plan"));
    assert!(runs("(cd ..)") && !runs("cat ../../vault/other"));
    assert!(runs("cd ../..") && runs("cat ../../vault/plan"));
}

#[test]
fn cursor_is_not_left_to_ask_about_a_server_and_its_reads_are_remembered() {
    let user = user();
    user.sneck(&["setup", "--yes", "--agent", "cursor"]).exits(0);
    let send = |members| hook(&user, &[], with(shell(&user, "cursor", ""), members));
    let call = json!({ "hook_event_name": "beforeMCPExecution", "tool_name": "read_file",
        "mcp_server_name": "files", "tool_input": { "path": user.project.join("drafts/a") } });
    assert_has(send(call).exits(2).stderr, "check-drafts");

    let file = user.write("project/notes.txt", "buy more tea");
    send(json!({ "hook_event_name": "beforeReadFile", "file_path": file, "content": "buy more tea" })).exits(0);
    send(json!({ "hook_event_name": "postToolUse", "tool_name": "Read", "tool_input": { "file_path": file } })).exits(0);
    let [_, read] = &user.log()[..] else { panic!("{:?}", user.log()) };
    assert_eq!(read["result"], "buy more tea");
}

#[test]
fn a_tool_that_shares_anothers_name_is_judged_by_its_own_arguments() {
    let user = user();
    user.write("project/vault/plan", "merger");
    user.write("project/src/main.rs", "");
    let patch =
        |path: &str| json!(format!("*** Begin Patch\n*** Add File: {path}\n+a\n*** End Patch\n"));
    for (host, tool, input, verdict) in [
        ("copilot", "Edit", patch("new.txt"), "allow"),
        ("copilot", "Edit", patch("vault/new.txt"), "deny"),
        ("copilot", "sql", json!({ "query": "DELETE FROM todos" }), "allow"),
        ("pi", "sql", json!({ "query": "DELETE FROM todos" }), "ask"),
        ("copilot", "Grep", json!({ "pattern": "a", "paths": ["src"] }), "allow"),
        ("copilot", "Grep", json!({ "pattern": "a", "paths": ["src", "vault"] }), "deny"),
        ("copilot", "Grep", json!({ "pattern": "a", "path": "src" }), "deny"),
        ("qwen", "grep_search", json!({ "pattern": "a", "path": "src" }), "allow"),
        (
            "qwen",
            "run_shell_command",
            json!({ "command": "cat plan", "directory": "vault" }),
            "deny",
        ),
    ] {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": host, "cwd": user.project,
            "tool_name": tool, "tool_input": input });
        hook(&user, &["--host", host], &event);
        assert_eq!(user.log().pop().unwrap()["verdict"], verdict, "{event}");
    }
}

#[cfg(unix)]
#[test]
fn copilot_does_not_contain_beside_another_hook_or_its_own_sandbox() {
    let other = r#"{ "hooks": { "preToolUse": [{ "bash": "./rewrite.sh" }] } }"#;
    for (file, text, why) in [
        ("project/.github/hooks/team.json", other, "another hook"),
        (".copilot/settings.json", r#"{ "sandbox": { "enabled": true } }"#, "its own sandbox"),
    ] {
        let user = user();
        user.sneck(&["setup", "--yes", "--agent", "copilot"]).exits(0);
        assert!(!user.sneck(&["doctor"]).stdout.contains(why));
        user.write(file, text);
        assert_has(user.sneck(&["doctor"]).stdout, why);
    }
}
