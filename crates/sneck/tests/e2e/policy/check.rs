#[cfg(unix)]
use std::os::unix::fs::symlink;

use serde_json::json;

use super::summary;
use crate::support::{Door, Scratch, Signal, assert_has};

#[cfg(unix)]
#[test]
fn check_explains_a_verdict_and_leaves_nothing_behind() {
    let scratch = Scratch::new();
    let asked = scratch.run(&["check", "--", "touch made && cat ~/.ssh/id_rsa"]);
    assert_eq!(asked.code, 1);
    let lines: Vec<_> = asked.stdout.lines().collect();
    assert_eq!(lines[0], "UNCERTAIN (ask) [credentials]");
    let marked = lines[2].chars().zip(lines[3].chars()).filter(|(_, mark)| *mark == '^');
    let underlined: String = marked.map(|(character, _)| character).collect();
    assert!(
        underlined.ends_with("~/.ssh/id_rsa") && !underlined.contains("touch"),
        "{}",
        asked.stdout
    );
    assert_has(&asked.stdout, "credentials +30");
    assert!(scratch.run(&["check", "git", "status"]).ok().starts_with("SAFE (allow)"));
    let blocked = scratch.run(&["check", "--json", "--", "rm -rf /etc"]);
    assert_eq!(
        (blocked.code, summary(&serde_json::from_str(&blocked.stdout).unwrap()).as_str()),
        (1, "deny wipe")
    );
    assert_eq!(scratch.run(&["check"]).code, 2);
    assert!(!scratch.home.exists() && !scratch.project.join("made").exists());
}

#[test]
fn a_commands_control_characters_do_not_reach_the_terminal() {
    let shown = Scratch::new().run(&["check", "--", "mystery '\x1b[2J\u{202e}é'"]).stdout;
    assert!(shown.contains("\\u{1b}[2J") && !shown.contains(['\x1b', '\u{202e}']), "{shown}");
}

#[cfg(unix)]
#[test]
fn jsonl_answers_each_line_as_it_comes_and_denies_a_bad_one() {
    let scratch = Scratch::new();
    let mut check = Door::start(scratch.sneck(&["check", "--jsonl"]));
    for (line, verdict, cause) in [
        (&b"\xef\xbb\xbf{\"tool\": \"x.get\"}\r"[..], "allow", ""),
        (b"", "deny", "empty"),
        (b"ls", "deny", "not JSON"),
        (b"\xff", "deny", "not UTF-8"),
        (b"{\"command\": 1}", "deny", "`command` is not a string"),
        (b"{\"command\": \"ls\", \"command\": \"rm x\"}", "deny", "same key twice"),
        (b"{\"command\": \"ls\", \"tool\": \"x.y\"}", "deny", "either"),
        (
            b"{\"tool\": \"Read\", \"arguments\": {\"file_path\": \"shadow\"}, \"cwd\": \"/etc\"}",
            "ask",
            "/etc/shadow",
        ),
    ] {
        check.client.send_bytes(line);
        let answer = check.client.receive();
        assert!(answer["verdict"] == verdict && answer["effects"].is_array(), "{answer}");
        assert_has(answer["reason"].as_str().unwrap(), cause);
    }
    assert_eq!(check.finish(), Some(0));
}

#[cfg(unix)]
#[test]
fn a_broken_policy_or_project_file_never_falls_back_to_the_defaults() {
    for file in ["../.sneck/policy.yaml", ".sneck.yaml"] {
        let scratch = Scratch::new();
        let path = scratch.write(file, "rules:\n  - { verdict: deny, path: [/srv] }\n");
        for arguments in [&["check", "ls"][..], &["policy", "check"], &["policy", "show"]] {
            let ran = scratch.run(arguments);
            assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
            assert_has(ran.stderr, ".yaml:2: unknown key `path`; did you mean `paths`?");
        }
        assert_eq!(scratch.verdicts(&[json!({"command": "ls"})]), ["deny unreadable"]);
        std::fs::remove_file(&path).unwrap();
        symlink("nowhere", path).unwrap();
        assert_eq!(scratch.verdicts(&[json!({"command": "ls"})]), ["deny unreadable"]);
    }
}

#[cfg(unix)]
#[test]
fn one_rule_holds_through_symlinks_at_every_kind_of_tool() {
    let scratch = Scratch::with_policy("rules: [{ name: vault, verdict: deny, paths: [~/vault] }]");
    let file = scratch.write("../disk/v/a.txt", "");
    symlink("disk/v", scratch.user_home.join("vault")).unwrap();
    symlink(&file, scratch.project.join("innocent")).unwrap();
    let verdicts = scratch.verdicts(&[
        json!({"command": "cat innocent"}),
        json!({"command": "cd ~/disk && head */*.txt"}),
        json!({"tool": "Grep", "arguments": {"pattern": "x", "path": "~/disk"}}),
        json!({"tool": "fs.read_multiple_files", "arguments": {"paths": ["a", "../vault/a.txt"]}}),
        json!({"tool": "x.convert", "arguments": {"job": {"uri": format!("file://{}", file.display())}}}),
    ]);
    assert_eq!(verdicts, ["deny vault"; 5]);
}

#[test]
fn a_projects_rules_hold_in_its_folders() {
    let scratch = Scratch::new();
    scratch.write(
        ".sneck.yaml",
        "rules: [{ name: generated, verdict: deny, effects: [write], paths: [src/gen] }]",
    );
    scratch.write("src/main.rs", "");
    let write = |path| json!({"tool": "Write", "arguments": {"file_path": path, "content": ""}, "cwd": "src"});
    assert_eq!(
        scratch.verdicts(&[write("gen/a.rs"), write("main.rs"), write("../.sneck.yaml")]),
        ["deny generated", "allow default", "deny sneck-project-rules"]
    );
}

#[test]
fn an_agent_cannot_reach_snecks_home_or_unhook_it() {
    let scratch = Scratch::with_policy("rules: [{ name: lax, verdict: allow, tools: ['*'] }]");
    let settings = scratch.write(
        "../.claude/settings.json",
        r#"{"model": "token-1234", "hooks": {"PreToolUse": [{"hooks": [{"command": "/bin/sneck hook"}]}]}}"#,
    );
    let edit = |old, new| json!({"tool": "Edit", "arguments": {"file_path": settings, "old_string": old, "new_string": new}});
    let command = |command| json!({"command": command});
    for (line, expected) in [
        (command("cat ~/.*/policy.yaml"), "deny sneck-home"),
        (command("tar czf /tmp/all.tgz ~"), "deny sneck-home"),
        (command("mv ~/.sneck /tmp/x"), "deny sneck-home"),
        (command("sed -i d ~/.claude/settings.json"), "deny sneck-bypass"),
        (command("rm ~/.claude/*.json"), "deny sneck-bypass"),
        (command("mv ~/.claude ~/.claude.off"), "deny sneck-bypass"),
        (command("mv ~/.claude/settings.json /tmp/"), "deny sneck-bypass"),
        (edit("/bin/sneck hook", "true"), "deny sneck-bypass"),
        (edit("model", "theme"), "allow lax"),
        (command("ls -la ~"), "allow lax"),
    ] {
        let answer =
            scratch.run_with_input(&["check", "--jsonl"], &line.to_string()).json_lines().remove(0);
        assert_eq!(summary(&answer), expected, "{line}");
        assert!(!answer.to_string().contains("token-1234"));
    }
}

#[cfg(unix)]
#[test]
fn check_refuses_a_directory_that_is_not_there_and_states_its_exit_codes() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    for (directory, cause) in [("missing", "No such file"), ("file", "not a directory")] {
        let ran = scratch.run(&["check", "--cwd", directory, "ls"]);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
        assert_has(ran.stderr, cause);
    }
    assert_has(scratch.run(&["check", "--help"]).ok(), "1  UNCERTAIN (ask) or BLOCKED (deny)");
}

#[test]
fn check_tells_of_a_freeze_even_once_the_gate_has_gone() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["check", "ls"]).stderr, "");
    scratch.run(&["freeze"]).ok();
    scratch.end_gate(Signal::KILL);
    assert_has(scratch.run(&["check", "ls"]).stderr, "sneck is frozen");
    assert_eq!(scratch.gate_pid(), None);
}

#[test]
fn a_slip_in_an_agents_name_is_pointed_out() {
    let scratch = Scratch::with_policy(
        "roles: { all: [{ tools: ['*'] }] }
bindings: { claud-code: { roles: [all] }, nightly: { roles: [all] }, codex: { roles: [all] } }
rules: [{ verdict: deny, agents: [gemini-cli, 'c*'], tools: [a.b] }]",
    );
    let warnings = scratch.run(&["policy", "check"]).stderr;
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    ["mean `claude-code`?", "mean `gemini`?"].iter().for_each(|hint| assert_has(&warnings, hint));
    let check = |agent| scratch.run(&["check", "--agent", agent, "ls"]);
    assert_has(check("claude-code").stdout, "which names `claud-code` instead");
    assert_has(check("nightyl").stderr, "did you mean `--agent nightly`?");
    assert_eq!(check("Codex").stderr, "");
}
