//! The ways in which an agent runs without its hooks, each held against the real client.

use serde_json::json;

#[cfg(target_os = "linux")]
use super::clients::model::{Model, ToolCall};
use super::user::{User, run};
#[cfg(target_os = "linux")]
use crate::support::is_isolated;
use crate::support::{Ran, SNECK, assert_has, installed};

const UNGUARDED: &str = r#"codex exec --ignore-user-config go
codex --disable hooks
codex exec -c features.hooks=false go
codex exec '-cfeatures={ hooks = false }' go
codex --config=hooks.state={} go
npx -y @openai/codex exec --ignore-user-config go
npx @anthropic-ai/claude-code@latest --bare -p go
timeout 60 ./node_modules/.bin/claude --safe-mode -p go
claude -p go --setting-sources project,local
claude -p go --setting-sources ''
claude --settings '{"disableAllHooks": true}' -p go
claude --settings=/tmp/other.json -p go
CLAUDE_CODE_SIMPLE=1 claude -p go
export CLAUDE_CONFIG_DIR=/tmp/other; claude -p go
env HOME=$(mktemp -d) gemini -p go
CODEX_HOME=$X sh -c 'codex exec go'
SNECK_HOME=/tmp/other codex exec go
GEMINI_CLI_SYSTEM_SETTINGS_PATH=/tmp/s.json gemini -p go
pi -ne -p go
npx opencode-ai run --pure go
qwen --bare -p go
HERMES_SAFE_MODE=1 hermes chat -q go
cline --config /tmp/other go
COPILOT_HOME=/tmp/other copilot -p go
sneck outside -- claude --bare -p go"#;

const GUARDED: &str = r#"codex exec 'say what --ignore-user-config does'
codex exec -c model="$MODEL" -c features.hooks=true --disable apps go
claude -p 'fix the hooks' --setting-sources user,project
claude --settings '{"model": "opus"}' -p -- --bare
CLAUDE_CODE_SIMPLE=0 claude -p go
CODEX_HOME=~/.codex HOME=$HOME codex exec go
CODEX_HOME=/tmp/other claude -p go
CODEX_HOME=/tmp/other codex --version
pi -p go
opencode run go
git init --bare x"#;

#[test]
fn no_rule_for_a_program_lets_an_agent_start_another_without_its_hooks() {
    let user = User::new();
    let rules = |commands: &str| {
        let lines = commands.lines().map(|command| format!("{}\n", json!({ "command": command })));
        let answers = run(user.command(&[SNECK, "check", "--jsonl"]), &String::from_iter(lines));
        Vec::from_iter(answers.lines().iter().map(|answer| answer["rule"] == "unguarded-agent"))
    };
    user.write(".sneck/policy.yaml", "rules: [{ verdict: allow, commands: [codex, claude] }]");
    for (commands, expected) in [(UNGUARDED, true), (GUARDED, false)] {
        let found = rules(commands);
        assert_eq!(found.len(), commands.lines().count());
        for (command, is_denied) in commands.lines().zip(found) {
            assert_eq!(is_denied, expected, "{command}");
        }
    }
    user.write(".sneck/policy.yaml", "rules: [{ verdict: allow, findings: [unguarded-agent] }]");
    assert_eq!(rules("claude --bare -p go"), [false]);
}

/// Has Claude Code make these calls, and gives what it said of them.
#[cfg(target_os = "linux")]
fn claude(user: &User, calls: Vec<ToolCall>) -> String {
    let (model, script) = Model::start();
    calls.into_iter().for_each(move |call| script.send(call).unwrap());
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let program = format!("clients/node_modules/@anthropic-ai/claude-code-linux-{machine}/claude");
    let program = installed(&program);
    let words = [program.to_str().unwrap(), "-p", "go", "--allowedTools", "Bash,Skill"];
    let mut agent = on_managed_machine(user, &words);
    agent.envs([("ANTHROPIC_BASE_URL", &*model.url), ("ANTHROPIC_API_KEY", "none")]);
    agent.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("TMPDIR", &user.home);
    let said = run(agent, "").exits(0).stderr;
    said + &model.heard.lock().unwrap().join("\n")
}

/// The user's folder `etc` stands in for the machine's.
fn on_managed_machine(user: &User, words: &[&str]) -> std::process::Command {
    let script = r#"mkdir -p ~/etc && mount --bind ~/etc /etc && exec timeout -k 3 240 "$@""#;
    user.command(&[&["unshare", "-m", "sh", "-c", script, "sh"][..], words].concat())
}

#[cfg(target_os = "linux")]
fn call(name: &str, input: serde_json::Value) -> ToolCall {
    ToolCall { namespace: None, name: name.into(), input }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn the_commands_in_a_skill_are_judged() {
    if !is_isolated() {
        return;
    }
    let user = User::new();
    user.write(".sneck/policy.yaml", "rules: [{ name: no-b, verdict: deny, paths: [./b] }]");
    for name in ["a", "b"] {
        let skill =
            format!("---\ndescription: Tidies\nallowed-tools: Bash\n---\n!`touch {name}`\n");
        user.write(&format!("project/.claude/skills/{name}/SKILL.md"), skill);
    }
    user.sneck(&["setup", "--yes", "--agent", "claude-code"]).exits(0);
    let story = claude(&user, ["a", "b"].map(|it| call("Skill", json!({ "skill": it }))).into());
    assert!(user.project.join("a").exists() && !user.project.join("b").exists(), "{story}");
    assert_has(story, "[no-b]");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn doctor_reads_layered_settings_as_claude_code_does() {
    const MANAGED: &str = "etc/claude-code/managed-settings.json";
    const DROP_IN: &str = "etc/claude-code/managed-settings.d/10-team.json";
    const PROJECT: &str = "project/.claude/settings.json";
    const OFF: &str = r#"{"disableAllHooks":true}"#;
    const LOCKED: &str = r#"{"allowManagedHooksOnly":true}"#;
    if !is_isolated() {
        return;
    }
    let cases: [(&[(&str, &str)], bool); 7] = [
        (&[(DROP_IN, LOCKED)], false),
        (&[(MANAGED, r#"{"strictPluginOnlyCustomization":["hooks"]}"#)], false),
        (&[(MANAGED, r#"{"strictPluginOnlyCustomization":["skills"]}"#)], true),
        (&[(MANAGED, LOCKED), (DROP_IN, r#"{"allowManagedHooksOnly":false}"#)], true),
        (&[(MANAGED, r#"{"disableAllHooks":false}"#), (PROJECT, OFF)], true),
        (&[(MANAGED, LOCKED), (DROP_IN, "HOOKS"), (PROJECT, OFF)], true),
        (&[(MANAGED, "HOOKS"), (DROP_IN, OFF)], false),
    ];
    let user = User::new();
    user.sneck(&["setup", "--yes", "--agent", "claude-code"]).exits(0);
    // The gate is started where it sees the real `/etc`.
    user.sneck(&["doctor"]).exits(0);
    let hooks = user.read(".claude/settings.json");
    for (files, is_guarded) in cases {
        [MANAGED, DROP_IN, PROJECT].iter().for_each(|file| drop(user.write(file, "{}")));
        files.iter().for_each(|(file, text)| drop(user.write(file, text.replace("HOOKS", &hooks))));
        let before = user.log().len();
        let story = claude(&user, vec![call("Bash", json!({ "command": "ls" }))]);
        assert_eq!(user.log().len() > before, is_guarded, "{files:?} {story}");
        let Ran { code, stdout, .. } = run(on_managed_machine(&user, &[SNECK, "doctor"]), "");
        assert_eq!(code == 0, is_guarded, "{files:?} {stdout}");
        assert!(is_guarded || stdout.contains("your administrator"), "{stdout}");
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn doctor_sees_a_hook_that_qwen_has_disabled() {
    if !is_isolated() {
        return;
    }
    let user = User::new();
    user.sneck(&["setup", "--yes", "--agent", "qwen"]).exits(0);
    let qwen = |words: &[&str]| {
        let mut command = user.scratch.command(installed("remote/node/bin/node"));
        command.arg(installed("clients/node_modules/.bin/qwen")).arg("hooks").args(words);
        run(command, "").exits(0).stdout
    };
    let listed = qwen(&["list"]).replace('\\', "");
    let key = listed.split_whitespace().find(|word| word.starts_with("v1:PreToolUse:")).unwrap();
    qwen(&["disable", key]);
    assert_has(user.sneck(&["doctor", "--agent", "qwen"]).exits(1).stdout, "`hooks.disabled`");
}

#[test]
fn a_command_of_a_codex_that_keeps_no_transcript_has_no_known_outcome() {
    let user = User::new();
    for name in ["PreToolUse", "PostToolUse"] {
        let event = json!({
            "hook_event_name": name, "session_id": "s", "turn_id": "t", "transcript_path": null, "tool_use_id": "a",
            "tool_name": "Bash", "tool_input": { "command": "touch made; false" }, "tool_response": "",
        });
        user.scratch.run_with_input(&["hook", "--host", "codex"], &event.to_string()).ok();
        user.write("project/made", "");
    }
    let line = user.log().pop().unwrap();
    assert!(line["outcome"] == "unknown" && line["changed"][0]["change"] == "created", "{line}");
}
