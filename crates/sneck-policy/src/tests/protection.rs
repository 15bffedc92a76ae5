use serde_json::{Value, json};

use super::*;
use crate::wants_text;

const LAX: &str = "rules: [{ name: lax, verdict: allow, tools: '*' }]";

#[test]
fn no_rule_opens_snecks_own_files() {
    let surroundings = Surroundings { sneck_home: "/home/dev/.sneck".into(), ..surroundings() };
    expect_in(
        &policy(LAX),
        &Situation::new(&surroundings),
        "read ~/.sneck/key => deny sneck-home
         read ~/.sneck #listing => deny sneck-home
         write ~/.sneck/policy.yaml +absent => deny sneck-home
         write ~/dotfiles/policy.yaml +via=~/.sneck/policy.yaml => deny sneck-home
         read ~/.sn*/key => deny sneck-home
         read ~/.*/key +no-facts => deny sneck-home
         read ~ +r => deny sneck-home
         delete /home +r => deny sneck-home
         write ~/.cargo/bin/sneck => deny sneck-binary
         delete ~/.cargo +r => deny sneck-binary
         write ./.sneck.yaml +absent => deny sneck-project-rules
         delete ./sub/.SNECK.yaml +recoverable => deny sneck-project-rules
         delete ~/.claude +r => deny sneck-bypass
         exec #control => deny sneck-control
         read ~ #listing => allow
         read ~ +r #listing => allow
         read ~/*/key +no-facts => allow
         read ~/.sneckers => allow
         read ./.sneck.yaml => allow
         exec ~/.cargo/bin/sneck => allow
         delete ~/.claude/todos +r => allow
         write ~ +r => allow",
    );
}

#[test]
fn a_home_in_temp_or_in_the_workspace_is_protected_without_false_alarms() {
    for (folder, search) in [("/tmp/t", "deny sneck-home"), ("/home/dev/proj", "allow")] {
        let surroundings = Surroundings {
            sneck_home: sneck_core::AbsPath::from_root(folder).join("s"),
            ..surroundings()
        };
        let table = format!(
            "write {folder}/s/policy.yaml => deny sneck-home
             delete {folder} +r => deny sneck-home
             read {folder}/*/key; read {folder}/s/key => deny sneck-home
             read {folder} +r => {search}
             read {folder}/*/notes.txt => allow
             write {folder}/other => allow
             write /tmp +r => allow"
        );
        expect_in(&Policy::defaults(), &Situation::new(&surroundings), &table);
    }
}

fn change(effects: &str, before: &str, arguments: Value) -> String {
    let mut action = with_arguments("Edit", effects, arguments);
    let Some(Target::Path(target)) = &mut action.effects[0].target else { panic!() };
    assert!(wants_text(&target.path, &surroundings()));
    target.facts.as_mut().unwrap().text = Some(before.to_owned()).filter(|text| !text.is_empty());
    summary(&judge(&Policy::defaults(), &action))
}

const DENIED: &str = "deny sneck-bypass";
const ASKED: &str = "ask agent-settings";

const CLAUDE: &str = r#"{
  "model": "opus",
  "permissions": { "allow": ["Bash(sneck log)"] },
  "hooks": { "PreToolUse": [
    { "matcher": "*", "hooks": [{ "type": "command", "command": "/opt/sneck hook --agent a", "onFailure": "block" }] }
  ] }
}"#;

#[test]
fn an_agent_cannot_add_a_server_that_gets_a_stored_secret() {
    let servers = |option: &str| {
        let entry = json!({ "command": "sneck", "args": ["serve", option, "--", "./mine"] });
        json!({ "mcpServers": { "mine": entry } }).to_string()
    };
    let (plain, given) = (servers("--isolate"), servers("--secret=KEY=linear"));
    for (before, arguments, expected) in [
        ("", json!({ "content": plain }), ASKED),
        ("", json!({ "content": given }), DENIED),
        ("{}", json!({ "command": format!("echo '{given}' > .mcp.json") }), DENIED),
        (
            given.as_str(),
            json!({ "old_string": "{\"mcpServers", "new_string": "{\"a\":1,\"mcpServers" }),
            ASKED,
        ),
    ] {
        assert_eq!(change("write ./.mcp.json", before, arguments.clone()), expected, "{arguments}");
    }
}

#[test]
fn an_edit_that_touches_snecks_hook_is_denied_and_another_asks() {
    for (old, new, expected) in [
        ("opus", "sonnet", ASKED),
        ("Bash(sneck log)", "Bash(ls)", ASKED),
        (r#""hooks": {"#, r#""hooks": { "Stop": [],"#, ASKED),
        (r#""model""#, r#""disableAllHooks": false, "model""#, ASKED),
        ("/opt/sneck hook", "true", DENIED),
        ("--agent a", "--agent a || true", DENIED),
        (r#", "onFailure": "block""#, "", DENIED),
        (r#""matcher": "*""#, r#""matcher": "Nothing""#, DENIED),
        ("PreToolUse", "Notification", DENIED),
        (r#""model""#, r#""disable\u0041llHooks": true, "model""#, DENIED),
        (r#""model""#, r#""env": { "SNECK_HOME": "/tmp/x" }, "model""#, DENIED),
        (r#""model""#, r#""hooks": {}, /* */ "model""#, DENIED),
        ("text that is not there", "", DENIED),
    ] {
        let settings = "write ~/.claude/settings.json";
        assert_eq!(
            change(settings, CLAUDE, json!({"old_string": old, "new_string": new})),
            expected,
            "{new}"
        );
        assert_eq!(
            change(settings, CLAUDE, json!({"edits": [{"oldText": old, "newText": new}]})),
            expected,
            "{new}"
        );
        if CLAUDE.contains(old) {
            let content = json!({"content": CLAUDE.replacen(old, new, 1)});
            assert_eq!(change(&format!("{settings} #replace"), CLAUDE, content), expected, "{new}");
        }
    }
}

#[test]
fn an_opaque_change_is_denied_where_sneck_is_installed_or_a_switch_is_named() {
    let command = |text| json!({"command": text});
    for (effects, before, arguments, expected) in [
        ("write ~/.claude/settings.json", CLAUDE, command("cp a b"), DENIED),
        ("delete ~/.claude/settings.json", CLAUDE, command("rm a"), DENIED),
        ("write ~/.claude/settings.json", "{}", command("cp a b"), ASKED),
        ("delete ./.claude/settings.json", "{}", command("rm a"), ASKED),
        (
            "write ./.claude/settings.local.json",
            "",
            command(r#"echo "{\"disableAllHooks\": true}" > f"#),
            DENIED,
        ),
        (
            "write ./.codex/config.toml",
            "",
            command(r"printf '[features]\nhooks = false\n' > f"),
            DENIED,
        ),
        (
            "write ./.claude/settings.local.json",
            "",
            json!({"content": r#"{"disableAllHooks":true}"#}),
            DENIED,
        ),
        (
            "write ./.gemini/settings.json",
            "",
            json!({"content": r#"{"hooksConfig":{"a":1,"enabled":false}}"#}),
            DENIED,
        ),
        (
            "write ./.gemini/settings.json",
            "",
            json!({"content": r#"{"hooksConfig":{"disabled":[]}}"#}),
            ASKED,
        ),
        (
            "write ./.vscode/settings.json",
            "",
            json!({"content": r#"{"chat.useHooks":false,}"#}),
            DENIED,
        ),
        (
            "write ./.vscode/settings.json",
            "",
            json!({"content": r#"{"editor.tabSize":2}"#}),
            "allow default",
        ),
    ] {
        assert_eq!(change(effects, before, arguments.clone()), expected, "{effects} {arguments}");
    }
    assert!(!wants_text(&"/home/dev/proj/src/settings.json".into(), &surroundings()));
}

#[test]
fn patches_are_applied_to_toml_and_yaml_before_they_are_judged() {
    let codex = "model = \"a\"\n\n[mcp_servers.db]\ncommand = \"/opt/sneck\"\nargs = [\"serve\", \"--\", \"db\"]\n";
    let hermes = "model: a\nhooks:\n  pre_tool_call:\n    - command: /opt/sneck hook\n      fail_closed: true\n";
    for (file, before, hunk, expected) in [
        (".codex/config.toml", codex, "-model = \"a\"\n+model = \"b\"", ASKED),
        (".codex/config.toml", codex, "-command = \"/opt/sneck\"\n+command = \"db\"", DENIED),
        (".codex/config.toml", codex, " model = \"a\"\n+features = { hooks = false }", DENIED),
        (
            ".codex/config.toml",
            codex,
            " [mcp_servers.db]\n+env = { SNECK_HOME = \"/tmp\" }",
            DENIED,
        ),
        (".hermes/config.yaml", hermes, "-model: a\n+model: b", ASKED),
        (
            ".hermes/config.yaml",
            hermes,
            "-      fail_closed: true\n+      fail_closed: false",
            DENIED,
        ),
    ] {
        let patch =
            format!("*** Begin Patch\n*** Update File: {file}\n@@\n{hunk}\n*** End Patch\n");
        assert_eq!(
            change(&format!("write ~/{file}"), before, json!({"command": patch})),
            expected,
            "{hunk}"
        );
    }
}

#[test]
fn deeply_nested_settings_are_refused_without_a_crash() {
    let guarded = r#"{"mcpServers": {"a": {"command": "sneck"}}}"#;
    for file in [".claude.json", ".gemini/settings.json"] {
        let content = json!({"content": "[".repeat(200_000)});
        assert_eq!(change(&format!("write ~/{file} #replace"), guarded, content), DENIED);
    }
    let toml = json!({"content": format!("a = {}", "[".repeat(200_000))});
    assert_eq!(
        change("write ~/.codex/config.toml #replace", "[a]\ncommand = 'sneck'", toml),
        DENIED
    );
}

#[test]
fn a_hook_put_before_snecks_loses_it_codexs_trust() {
    let before_it = json!({"old_string": "[\n", "new_string": "[{\"hooks\": []},"});
    assert_eq!(change("write ~/.codex/hooks.json", CLAUDE, before_it.clone()), DENIED);
    assert_eq!(change("write ~/.claude/settings.json", CLAUDE, before_it), ASKED);
}
