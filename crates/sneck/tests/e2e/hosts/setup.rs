use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use sneck_catalog::AGENTS;

use super::user::{User, run};
use crate::support::{SNECK, assert_has};

/// A user of every agent, each with its example config.
pub fn user_of_every_agent() -> User {
    let user = User::new();
    for agent in AGENTS {
        user.write(agent.servers[0].strip_prefix("~/").unwrap(), agent.example);
    }
    user
}

fn binary_undo(user: &User) {
    user.sneck(&["setup", "--undo"]).exits(0);
}

fn standalone_undo(user: &User) {
    let script = user.home.join(".sneck/uninstall.py");
    let mut python = user.scratch.command("python3");
    python.arg(script);
    run(python, "").exits(0);
}

pub fn failures(user: &User) -> Vec<String> {
    let checks = user.sneck(&["doctor", "--json"]).lines();
    let failed = checks.iter().filter(|check| check["state"] == "fail");
    failed.map(|check| format!("{} {}", check["agent"], check["finding"])).collect()
}

#[test]
fn setup_guards_every_agent_and_either_undo_leaves_no_trace() {
    for undo in [binary_undo, standalone_undo] {
        let user = user_of_every_agent();
        let before = user.snapshot();
        assert!(failures(&user).len() >= 11);
        user.sneck(&["setup", "--yes"]).exits(0);
        assert_eq!(failures(&user), [""; 0]);
        let once = user.snapshot();
        assert!(user.sneck(&["setup", "--yes"]).exits(0).stdout.contains("Nothing to change"));
        assert_eq!(user.snapshot(), once);
        undo(&user);
        assert_eq!(user.snapshot(), before);
    }
}

#[test]
fn with_a_mandate_setup_teaches_paying_and_either_undo_takes_it_back() {
    for undo in [binary_undo, standalone_undo] {
        let user = User::new();
        user.write(".cursor/mcp.json", "{}");
        let (before, skill) = (user.snapshot(), ".claude/skills/sneck-pay/SKILL.md");
        let agents = ["--agent", "claude-code", "--agent", "cursor"];
        let setup = || user.sneck(&[&["setup", "--yes"][..], &agents].concat()).exits(0).stdout;
        assert!(!setup().contains(" pay") && !user.home.join(skill).exists());

        let init =
            "spend init --currency USDC --per-payment 1 --rail base-sepolia --principal-out k";
        user.sneck(&Vec::from_iter(init.split(' '))).exits(0);
        fs::remove_file(user.project.join("k")).unwrap();
        let said = setup();
        assert_has(&said, &format!("claude mcp add --scope user spend -- {SNECK} mcp spend"));
        assert_has(&said, "To let Cursor pay, add to ~/.cursor/mcp.json");
        assert_has(user.read(skill), "gate_pay");

        let spend = json!({ "command": SNECK, "args": ["mcp", "spend"] });
        user.write(".cursor/mcp.json", json!({ "mcpServers": { "spend": spend } }));
        let said = setup();
        assert!(said.contains("Nothing to change") && !said.contains("Cursor pay"), "{said}");
        user.write(".cursor/mcp.json", "{}");
        undo(&user);
        assert_eq!(user.snapshot(), before);
    }
}

#[test]
fn edits_made_in_between_survive_either_undo() {
    for undo in [binary_undo, standalone_undo] {
        let user = user_of_every_agent();
        user.write(".claude/settings.json", "{\n  \"model\": \"demo\"\n}\n");
        let before = user.snapshot();
        user.sneck(&["setup", "--yes"]).exits(0);
        for (path, text) in user.snapshot() {
            if let Some(text) = text.filter(|_| before.contains_key(&path)) {
                fs::write(path, text.replace("demo-server", "new-server") + "\n").unwrap();
            }
        }
        undo(&user);
        let after = user.snapshot();
        assert!(after.keys().eq(before.keys()), "{after:#?}");
        for (path, text) in before.iter().filter_map(|(path, text)| Some((path, text.as_ref()?))) {
            let expected = text.replace("demo-server", "new-server") + "\n";
            assert_eq!(after[path], Some(expected));
        }
    }
}

#[test]
fn either_undo_copes_with_files_that_their_agents_wrote_anew() {
    let hermes = "hooks:\n  pre_tool_call:\n  - command: mine\n  - command: /opt/sneck --home /h\n      \
                  hook --host hermes\n    timeout: 300\nmcp_servers:\n  a:\n    args:\n    - serve\n    \
                  - --agent\n    - hermes\n    - --\n    - x\n    - -y\n    command: /opt/sneck\n";
    let claude = |wrapped: Value| {
        let own = json!({ "args": ["mcp", "exec"], "command": "/opt/sneck" });
        let alike = json!({ "command": "npm", "args": ["run", "serve", "--", "--stdio"] });
        json!({ "path": "/src/sneck", "mcpServers": { "own": own, "a": wrapped, "alike": alike } })
    };
    for undo in [binary_undo, standalone_undo] {
        let user = User::new();
        user.sneck(&["setup", "--yes", "--agent", "cursor"]).exits(0);
        user.write(".hermes/config.yaml", hermes);
        let wrapped = json!({ "command": "/opt/sneck", "args": ["serve", "--", "x", "-y"] });
        user.write(".claude.json", claude(wrapped));
        undo(&user);
        let expected = "hooks:\n  pre_tool_call:\n  - command: mine\nmcp_servers:\n  a:\n    args:\n    \
                        - -y\n    command: x\n";
        assert_eq!(user.read(".hermes/config.yaml"), expected);
        assert_eq!(
            user.read(".claude.json"),
            claude(json!({ "command": "x", "args": ["-y"] })).to_string()
        );
    }
}

#[test]
fn a_hook_added_after_snecks_keeps_its_trust_in_codex() {
    for undo in [binary_undo, standalone_undo] {
        let user = User::new();
        user.sneck(&["setup", "--yes", "--agent", "codex"]).exits(0);
        let mut hooks: Value = serde_json::from_str(&user.read(".codex/hooks.json")).unwrap();
        let own = json!({ "hooks": [{ "type": "command", "command": "mine" }] });
        hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(own.clone());
        let file = user.write(".codex/hooks.json", hooks);
        let trust = |group| format!("[hooks.state.\"{file}:pre_tool_use:{group}:0\"]\nx = 1");
        user.write(".codex/config.toml", user.read(".codex/config.toml") + &trust(1));
        undo(&user);
        assert_eq!(user.read(".codex/config.toml").trim(), trust(0));
        assert_eq!(
            user.read(".codex/hooks.json"),
            json!({ "hooks": { "PreToolUse": [own] } }).to_string()
        );
    }
}

#[test]
fn nothing_changes_without_consent() {
    let user = user_of_every_agent();
    let before = user.snapshot();
    assert!(
        user.sneck(&["setup", "--dry-run"]).exits(0).stdout.contains("wrap `demo`: demo-server")
    );
    assert!(user.sneck(&["setup"]).exits(1).stderr.contains("--yes"));
    assert_eq!(user.snapshot(), before);
    assert!(!user.home.join(".sneck").exists());
    run(user.command(&[SNECK, "setup"]), "y\n").exits(0);
    assert!(user.read(".claude/settings.json").contains(r#""onFailure": "block""#));
}

#[test]
fn tracked_and_broken_configs_are_left_alone_and_the_rest_is_guarded() {
    let user = User::new();
    let config = json!({ "mcpServers": { "team": user.server("team", &[]) } }).to_string();
    user.write("project/.mcp.json", &config);
    run(user.command(&["git", "add", ".mcp.json"]), "").exits(0);
    let broken = "{\n  \"mcpServers\": {\n    oops\n}";
    user.write(".claude.json", broken);
    let ran = user.sneck(&["setup", "--yes"]).exits(1);
    assert_has(&ran.stdout, ".mcp.json is left as it is: git tracks it");
    assert_has(&ran.stderr, ".claude.json is left as it is: line 3: ");
    assert_eq!(
        (user.read("project/.mcp.json"), user.read(".claude.json")),
        (config, broken.into())
    );
    assert!(!user.home.join("servers/team.json.started").exists());
    assert!(user.read(".claude/settings.json").contains("hook --host claude"));
}

#[test]
fn register_pins_every_page_and_goes_on_past_a_server_that_fails() {
    let user = User::new();
    let paged = user.server("paged", &[("first", "Reads a note.")]);
    user.write("servers/paged.json.2", r#"[{"name":"second","inputSchema":{"type":"object"}}]"#);
    let servers = json!({
        "broken": { "command": "/nonexistent/server" },
        "paged": paged,
        "remote": { "url": "http://127.0.0.1:0" },
    });
    let original = format!("\u{feff}// mine\r\n{{ \"mcpServers\": {servers}, }}\r\n");
    let real = user.write("dotfiles/mcp.json", &original);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, user.project.join("mcp.json")).unwrap();

    let ran = user.sneck(&["register", "--all", "--config", "mcp.json"]).exits(0);
    assert_has(ran.stderr, "`broken`");
    assert_has(ran.stdout, "2 of 2 tools");
    let pins = user.sneck(&["pins", "--json"]).exits(0).lines();
    assert_eq!(Vec::from_iter(pins.iter().map(|pin| &pin["tool"])), ["first", "second"]);
    assert_eq!(user.read("dotfiles/mcp.json").matches(SNECK).count(), 3);
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);

    let narrow = ["register", "--server", "paged", "--allow-tool", "first", "--config", "mcp.json"];
    assert!(user.sneck(&narrow).exits(0).stdout.contains("1 of 2 tools"));
    let unknown = user.sneck(&["register", "--server", "pagd", "--config", "mcp.json"]).exits(1);
    assert_has(unknown.stderr, "it has: broken, paged, remote");

    user.sneck(&["unregister", "--config", "mcp.json"]).exits(0);
    assert_eq!(user.read("dotfiles/mcp.json"), original);
    assert!(user.project.join("mcp.json").is_symlink());
}

#[test]
fn a_file_that_its_agent_would_ignore_keeps_its_comment_and_is_reported() {
    let user = User::new();
    user.write(".claude/settings.json", "{\n  // mine\n}\n");
    assert_has(user.sneck(&["setup", "--yes"]).exits(0).stdout, "Claude Code is NOT guarded");
    assert_has(user.sneck(&["doctor"]).exits(1).stdout, "comment or trailing comma at line 2");
    user.edit(".claude/settings.json", "// mine", "");
    user.sneck(&["doctor"]).exits(0);
}

#[test]
fn entries_carry_a_chosen_home() {
    let user = user_of_every_agent();
    let home = user.home.join("other home");
    let with_home = |arguments: &[&str]| {
        let mut command = user.command(&[SNECK]);
        command.env("SNECK_HOME", &home).args(arguments);
        run(command, "")
    };
    with_home(&["setup", "--yes", "--agent", "gemini"]).exits(0);
    let settings: Value = serde_json::from_str(&user.read(".gemini/settings.json")).unwrap();
    assert_eq!(settings["mcpServers"]["demo"]["args"][1], home.to_str().unwrap());
    let hook = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    assert!(hook.contains(&format!("--home '{}' hook", home.display())), "{hook}");
    assert!(failures(&user).iter().any(|failure| failure.contains("uses another home")));
    with_home(&["doctor", "--agent", "gemini"]).exits(0);
    with_home(&["stop"]).exits(0);
}

#[test]
fn settings_in_a_repository_of_dotfiles_are_guarded() {
    let user = User::new();
    let real = user.write("dotfiles/settings.json", "{}\n");
    user.write(".claude/CLAUDE.md", "");
    symlink(&real, user.home.join(".claude/settings.json")).unwrap();
    run(user.command(&["sh", "-c", "cd ../dotfiles && git init -q && git add ."]), "").exits(0);
    assert_has(
        user.sneck(&["setup", "--yes"]).exits(0).stdout,
        "git tracks ~/.claude/settings.json",
    );
    assert_has(user.read("dotfiles/settings.json"), "hook --host claude");
    assert_eq!(failures(&user), [""; 0]);
    binary_undo(&user);
    assert_eq!(user.read("dotfiles/settings.json"), "{}\n");
}
