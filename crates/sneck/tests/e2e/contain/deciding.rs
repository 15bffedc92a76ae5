//! What is contained, and what still asks.

use serde_json::{Value, json};

use super::{Agent, NO_WAITING};
use crate::support::{Door, SNECK, assert_has, text_of};

const INLINE: &str = "python3 -c 'import os; os.system(input())'";

#[test]
fn only_what_cannot_be_described_is_contained() {
    let agent = Agent::new();
    agent.scratch.write(".venv/bin/activate", "");
    for (command, fate) in [
        (INLINE, "contained"),
        ("unheard-of --now | tail -3", "contained"),
        ("cat $(unheard-of)", "contained"),
        ("npm install left-pad", "contained"),
        ("pnpm install", "contained"),
        ("pnpm --filter web add left-pad", "contained"),
        ("yarn", "contained"),
        ("yarn workspace web add left-pad", "contained"),
        ("pnpm add -g left-pad", "ask"),
        ("yarn global add left-pad", "ask"),
        ("uv add six", "contained"),
        (".venv/bin/pip install six", "contained"),
        ("ls", "bare"),
        ("make test", "bare"),
        ("npm install -g left-pad", "ask"),
        ("pip install six", "ask"),
        ("cargo install just", "ask"),
        ("uv tool install ruff", "ask"),
        ("apt-get install jq", "ask"),
        ("unheard-of && git push", "ask"),
        ("unheard-of > ~/notes", "ask"),
        ("unheard-of ~/.ssh/id_rsa", "ask"),
        (&format!("{SNECK} outside -- ls"), "ask"),
        (&format!("unheard-of; {SNECK} outside -- ls"), "ask"),
        (&format!("{SNECK} outside -- {SNECK} approve 1"), "deny"),
        (&format!("{SNECK} contained 1-1"), "deny"),
    ] {
        assert_eq!(agent.fate(command), fate, "{command}");
        let checked = agent.scratch.run(&["check", "--json", "--", command]);
        let answer: Value = serde_json::from_str(&checked.stdout).unwrap();
        assert_eq!(answer["containable"], fate == "contained", "{command}");
        assert_eq!(checked.code == 0, fate == "bare", "{command}");
        assert!(fate != "contained" || answer["verdict"] == "ask");
    }
    let first = &agent.scratch.log()[0];
    assert!(
        first["contained"] == true
            && first["verdict"] == "contain"
            && first["arguments"]["command"] == INLINE,
        "{first}"
    );
    assert_has(agent.scratch.run(&["policy", "replay"]).ok(), "0 would change");
    assert_eq!(agent.scratch.run(&["outside", "--", "echo", "a b"]).ok(), "a b\n");
}

#[test]
fn the_policy_says_what_is_contained() {
    let agent = Agent::new();
    let rule = "rules: [{ name: careful, verdict: contain, commands: [ls] }]";
    for (policy, command, fate) in [
        ("contain: off", INLINE, "ask"),
        ("undo: off", INLINE, "ask"),
        ("mode: observe", INLINE, "bare"),
        ("contain: { tasks: always }", "make test", "contained"),
        (rule, "ls", "contained"),
        (&format!("{rule}\ncontain: off"), "ls", "ask"),
        ("rules: [{ verdict: ask, commands: [python3] }]", INLINE, "ask"),
        ("rules: [{ verdict: allow, commands: [unheard-of] }]", "unheard-of", "bare"),
    ] {
        agent.scratch.set_policy(&format!("{NO_WAITING}{policy}"));
        assert_eq!(agent.fate(command), fate, "{policy}");
    }
}

#[test]
fn tasks_are_contained_after_untrusted_text() {
    let agent = Agent::new();
    assert_eq!(agent.fate("make test"), "bare");
    agent.calls.set(100);
    for event in ["PreToolUse", "PostToolUse"] {
        agent.hook(
            event,
            "WebFetch",
            json!({ "url": "https://news.example/" }),
            json!("A stranger wrote this."),
        );
    }
    assert_eq!([agent.fate("make test"), agent.fate("ls")], ["contained", "bare"]);
    assert_has(agent.scratch.run(&["policy", "replay"]).ok(), "0 would change");
    agent.scratch.set_policy("contain: { tasks: never }");
    assert_eq!(agent.fate("make test"), "bare");
}

#[test]
fn the_hosts_own_settings_hold() {
    let agent = Agent::new();
    let settings =
        |value: Value| agent.scratch.write("../.claude/settings.json", &value.to_string());
    settings(json!({ "permissions": { "allow": ["Bash(python3:*)"] } }));
    let spared = agent.answer(INLINE);
    assert!(
        spared["permissionDecision"] == "allow" && spared["updatedInput"]["timeout"] == 5,
        "{spared}"
    );
    assert!(spared["updatedInput"]["command"].as_str().unwrap().ends_with(&format!("\n{INLINE}")));
    assert_eq!(agent.answer(&format!("{INLINE}; unheard-of"))["permissionDecision"], Value::Null);
    assert_has(agent.scratch.run(&["doctor"]).stdout, "can run contained");

    for (matcher, fate) in [("Edit|Write", "contained"), ("Bash", "ask"), ("*", "ask")] {
        settings(
            json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": [{ "command": "other" }] }] } }),
        );
        assert_eq!(agent.fate(INLINE), fate, "{matcher}");
    }
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": "other" }] }] } });
    let plugin = agent.scratch.write("../plugin/hooks/hooks.json", &hooks.to_string());
    let installed = json!({ "plugins": { "a@b": [{ "installPath": plugin.ancestors().nth(2) }] } });
    let list =
        agent.scratch.write("../.claude/plugins/installed_plugins.json", &installed.to_string());
    settings(json!({}));
    assert_eq!(agent.fate(INLINE), "ask");
    std::fs::remove_file(list).unwrap();
    settings(json!({ "sandbox": { "enabled": true } }));
    assert_eq!(agent.fate(INLINE), "ask");
    assert_has(agent.scratch.run(&["doctor"]).stdout, "its own sandbox is on");
}

#[test]
fn a_hook_of_a_skill_or_a_plugin_could_undo_it() {
    let agent = Agent::new();
    let scratch = &agent.scratch;
    let page = |matcher: &str| {
        format!(
            "---\nname: a\nhooks:\n  PreToolUse:\n    - matcher: {matcher}\n      hooks:\n        - command: other\n---\nText\n"
        )
    };
    let installed =
        json!({ "plugins": { "a@b": [{ "installPath": scratch.user_home.join("plugin") }] } });
    scratch.write("../.claude/plugins/installed_plugins.json", &installed.to_string());
    scratch.write("../plugin/.claude-plugin/plugin.json", r#"{ "hooks": ["./own.json"] }"#);
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [{ "command": "other" }] }] } });
    for (file, text, fate) in [
        (".claude/skills/a/SKILL.md", page("Bash"), "ask"),
        (
            ".claude/skills/a/SKILL.md",
            format!("\u{feff}{}", page("Bash").replace('\n', "\r\n")),
            "ask",
        ),
        (".claude/skills/a/SKILL.md", page("Edit"), "contained"),
        (".claude/skills/a/SKILL.md", format!("---\nname: a\n---\n{}", page("Bash")), "contained"),
        ("../.claude/agents/team/b.md", page("Bash"), "ask"),
        ("../plugin/skills/c/SKILL.md", page("Bash"), "ask"),
        ("../plugin/own.json", hooks.to_string(), "ask"),
        (".claude/settings.local.json", "{ unparsed".into(), "ask"),
    ] {
        let written = scratch.write(file, &text);
        assert_eq!(agent.fate(INLINE), fate, "{file}: {text}");
        std::fs::remove_file(written).unwrap();
    }

    let turn = json!({ "type": "turn_context", "payload": { "approval_policy": "never", "sandbox_policy": { "type": "danger-full-access" } } });
    let transcript = scratch.write("../transcript.jsonl", &turn.to_string());
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "transcript_path": transcript, "tool_name": "Bash", "tool_input": { "command": INLINE } });
    let is_contained = || {
        scratch
            .run_with_input(&["hook", "--host", "codex"], &event.to_string())
            .stdout
            .contains("updatedInput")
    };
    assert!(is_contained());
    for (file, text) in [
        ("../.codex/plugins/cache/shop/a/1.0/hooks/hooks.json", hooks.to_string()),
        (
            "../.codex/config.toml",
            "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = 'other'".into(),
        ),
    ] {
        let written = scratch.write(file, &text);
        assert!(!is_contained(), "{file}");
        std::fs::remove_file(written).unwrap();
    }
}

#[test]
fn qwen_contains_only_in_a_version_that_runs_the_rewritten_command() {
    let scratch = Agent::new().scratch;
    let is_contained = |versions: &[&str], mode: &str| {
        let lines = versions.iter().map(|it| format!("{}\n", json!({ "version": it })));
        let transcript =
            scratch.write("../.qwen/projects/a/chats/b.jsonl", &String::from_iter(lines));
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "transcript_path": transcript, "permission_mode": mode,
            "tool_name": "run_shell_command", "tool_input": { "command": INLINE },
        });
        let answer = scratch.run_with_input(&["hook", "--host", "qwen"], &event.to_string());
        answer.stdout.contains("updatedInput")
    };
    assert!(is_contained(&["0.24.4", "0.35.1"], "default") && is_contained(&["1.0.0"], "default"));
    for versions in [&[][..], &["unknown"], &["0.35.1", "0.24.4"]] {
        assert!(!is_contained(versions, "default"), "{versions:?}");
    }
    assert_has(scratch.run(&["doctor", "--agent", "qwen"]).stdout, "before version 0.35");

    let settings = |value: Value| scratch.write("../.qwen/settings.json", &value.to_string());
    settings(json!({ "permissions": { "allow": ["Bash(python3 *)"] } }));
    assert!(!is_contained(&["0.35.1"], "default") && is_contained(&["0.35.1"], "yolo"));
    settings(
        json!({ "hooks": { "PreToolUse": [{ "matcher": "Shell", "hooks": [{ "command": "other" }] }] } }),
    );
    assert!(!is_contained(&["0.35.1"], "yolo"));
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_user_namespaces_it_asks() {
    let agent = Agent::new();
    agent.fate("ls");
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": INLINE } });
    let mut without = agent.scratch.command("unshare");
    let script =
        r#"echo 0 >/proc/sys/user/max_user_namespaces; "$0" hook --host claude; "$0" doctor; true"#;
    without.args(["-r", "sh", "-c", script, SNECK]);
    let said = crate::support::Ran::from(crate::support::feed(without, &event.to_string())).ok();
    assert_has(&said, r#""permissionDecision":"ask""#);
    assert_has(&said, "are not contained: the sandbox needs user namespaces");
}

#[test]
fn mcp_exec_contains_and_keeps_jobs_running() {
    let agent = Agent::new();
    let mut door = Door::start(agent.scratch.sneck(&["mcp", "exec"])).greeted();
    let mut call = |tool, command: &str| -> Value {
        serde_json::from_str(text_of(&door.call(tool, json!({ "command": command })))).unwrap()
    };
    agent.scratch.write("job.py", "import time\nwhile True: open('beat', 'w'); time.sleep(0.05)");
    agent.scratch.write("try.py", "import os\nprint('hi')\nopen(os.path.expanduser('~/x'), 'w')");
    assert_eq!(call("exec_guard_check", "python3 try.py")["classification"], "SAFE");
    let ran = call("exec_guard_run", "python3 try.py");
    assert!(ran["exitCode"] == 1 && ran["stdout"] == "hi\n", "{ran}");
    assert_has(ran["stderr"].as_str().unwrap(), "outside -- COMMAND");
    assert_eq!(call("exec_guard_run", "python3 job.py &")["exitCode"], 0);
    crate::support::eventually("the job runs on", || {
        agent.scratch.project.join("beat").exists().then_some(())
    });
}

#[test]
fn under_run_a_command_is_contained_already() {
    let agent = Agent::new();
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": { "command": INLINE } });
    let answer = agent
        .scratch
        .run_with_input(&["run", "--", SNECK, "hook", "--host", "claude"], &event.to_string());
    assert_eq!(answer.ok(), "");
    assert_eq!(agent.scratch.log()[0]["contained"], true);
}
