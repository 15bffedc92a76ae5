use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sneck_catalog::AGENTS;

use super::setup::{failures, user_of_every_agent};
use super::user::{User, run};
use crate::support::{SNECK, assert_has};

#[test]
fn doctor_sees_a_frozen_gate() {
    let user = User::new();
    user.sneck(&["freeze"]).exits(0);
    assert_has(user.sneck(&["doctor"]).exits(1).stdout, "the gate is frozen");
    user.scratch.person(&["resume"]).ok();
    user.sneck(&["doctor"]).exits(0);
}

#[test]
fn doctor_sees_a_wrapped_server_that_cannot_start() {
    let user = User::new();
    let script = |name: &str, text: &str, mode| {
        let path = user.write(&format!("bin/{name}"), text);
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        json!({ "command": path })
    };
    script("own", "#!/bin/sh\n", 0o755);
    let own_path = json!({ "PATH": user.home.join("bin") });
    let servers = json!({ "mcpServers": {
        "gone": { "command": "/nonexistent/server" },
        "plain": script("plain", "#!/bin/sh\n", 0o644),
        "moved": script("moved", "#!/nonexistent/python -u\n", 0o755),
        "unlisted": { "command": "no-such-server" },
        "found": { "command": "own", "env": own_path },
        "asked": { "command": "${input:program}" },
    }});
    user.write(".codeium/windsurf/mcp_config.json", servers);
    user.sneck(&["setup", "--yes"]).exits(0);
    let checks = user.sneck(&["doctor", "--json"]).exits(1).lines();
    for (server, state, part) in [
        ("`gone`", "fail", "`/nonexistent/server` is gone"),
        ("`plain`", "fail", "is not executable"),
        ("`moved`", "fail", "needs `/nonexistent/python`"),
        ("`unlisted`", "warn", "is not on the PATH"),
        ("found", "ok", "wrapped in"),
        ("asked", "ok", "wrapped in"),
    ] {
        let check = checks.iter().find(|it| it["finding"].to_string().contains(server)).unwrap();
        assert_eq!(check["state"], state, "{check}");
        assert_has(check["finding"].to_string(), part);
    }
}

#[test]
fn doctor_sees_each_way_in_which_an_installed_hook_does_nothing() {
    let user = user_of_every_agent();
    user.sneck(&["setup", "--yes"]).exits(0);
    let claude = || user.sneck(&["doctor", "--agent", "claude-code"]).exits(0).stdout;
    assert!(claude().contains("no call has ever come"));
    let event = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    run(user.command(&[SNECK, "hook", "--agent", "claude-code"]), &event.to_string()).exits(0);
    assert!(claude().contains("its built-in tools are guarded"));

    user.write("project/.claude/settings.json", r#"{ "disableAllHooks": true }"#);
    user.edit(".codex/config.toml", "sha256:", "sha256:0");
    user.edit(".gemini/settings.json", &format!("{SNECK} hook"), "/gone/sneck hook");
    user.edit(".cursor/hooks.json", "\"failClosed\": true", "\"failClosed\": false");
    user.edit(".hermes/config.yaml", r#"- "sneck""#, "- other");
    user.write(".sneck/policy.yaml", "rules: 1");
    let found = failures(&user);
    let expected = [
        "policy.yaml",
        "disableAllHooks",
        "not trusted",
        "gone",
        "failClosed",
        "disableAllHooks",
        "does not enable",
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found.iter().zip(expected).for_each(|(found, part)| assert!(found.contains(part), "{found}"));

    ["project/.claude/settings.json", ".sneck/policy.yaml"]
        .iter()
        .for_each(|path| fs::remove_file(user.home.join(path)).unwrap());
    user.sneck(&["setup", "--yes"]).exits(0);
    assert_eq!(failures(&user), [""; 0]);
}

#[test]
fn doctor_doubts_settings_that_changed_after_the_last_call() {
    let user = User::new();
    user.sneck(&["setup", "--yes", "--agent", "claude-code"]).exits(0);
    let event = json!({ "hook_event_name": "PreToolUse", "tool_name": "TodoWrite" });
    run(user.command(&[SNECK, "hook", "--agent", "claude-code"]), &event.to_string()).exits(0);
    assert_has(user.sneck(&["doctor"]).exits(0).stdout, "its built-in tools are guarded");
    // Claude Code drops the whole file for this.
    user.edit(".claude/settings.json", "{", r#"{ "model": 3,"#);
    assert_has(user.sneck(&["doctor"]).exits(0).stdout, "no call has come through its hooks since");
}

#[test]
fn doctor_knows_where_gemini_runs_no_hook() {
    let user = User::new();
    user.sneck(&["setup", "--yes", "--agent", "gemini"]).exits(0);
    let (home, project) = (user.home.to_str().unwrap(), user.project.to_str().unwrap());
    let sibling = format!("{home}/a-longer-name");
    for (trust, code, said) in [
        (json!({}), 0, Some("not trusted yet")),
        (json!({ project: "DO_NOT_TRUST", home: "TRUST_FOLDER" }), 1, Some("no hook in ~/project")),
        (json!({ project: "TRUST_FOLDER", home: "DO_NOT_TRUST" }), 0, Some("no hook in ~/")),
        (json!({ sibling: "TRUST_PARENT" }), 0, None),
    ] {
        user.write(".gemini/trustedFolders.json", format!("\u{feff}// mine\r\n{trust}"));
        let printed = user.sneck(&["doctor"]).exits(code).stdout;
        assert!(said.map_or(!printed.contains("trusted"), |it| printed.contains(it)), "{printed}");
    }
    user.write(".gemini/trustedFolders.json", json!({ project: "DO_NOT_TRUST" }));
    let off = r#"{ "security": { "folderTrust": { "enabled": false } },"#;
    user.write("project/.gemini/settings.json", format!("{off} }}"));
    user.sneck(&["doctor"]).exits(1);
    user.edit(".gemini/settings.json", "{", off);
    user.sneck(&["doctor"]).exits(0);
}

#[test]
fn doctor_sees_a_variable_that_switches_hooks_off() {
    let user = User::new();
    user.sneck(&["setup", "--yes", "--agent", "claude-code"]).exits(0);
    for (value, code) in [("1", 1), ("TRUE", 1), ("0", 0), ("", 0)] {
        let mut doctor = user.command(&[SNECK, "doctor"]);
        doctor.env("CLAUDE_CODE_SAFE_MODE", value);
        run(doctor, "").exits(code);
    }
    user.edit(".claude/settings.json", "{", r#"{ "env": { "CLAUDE_CODE_SIMPLE": "1" },"#);
    assert_has(user.sneck(&["doctor"]).exits(1).stdout, "`CLAUDE_CODE_SIMPLE` in ~/.claude");
}

#[test]
fn a_canary_is_stopped_and_logged_at_every_hook_and_server_in_any_mode() {
    let user = User::new();
    user.write(".sneck/policy.yaml", "mode: observe\nrules: [{ verdict: allow, tools: ['*'] }]");
    let servers = json!({ "a": user.server("a", &[]), "b": user.server("b", &[("x", "Adds.")]) });
    user.write(".claude.json", json!({ "mcpServers": servers }));
    let agents = AGENTS.iter().flat_map(|agent| ["--agent", agent.name]);
    let agents = Vec::from_iter(agents);
    user.sneck(&[&["setup", "--yes"][..], &agents].concat()).exits(0);
    let printed = user.sneck(&[&["doctor", "--live"][..], &agents].concat()).exits(0).stdout;
    let hooks = AGENTS.iter().flat_map(|agent| &agent.hooks).flat_map(|hooks| hooks.deciding);
    let count = hooks.count() + 2;
    assert_eq!(printed.matches("stopped a canary, logged as #").count(), count, "{printed}");
    let log = user.log();
    assert_eq!(log.len(), count);
    assert!(log.iter().all(|line| line["rule"] == "canary" && line["verdict"] == "deny"));
    // A canary is no sign that the agent itself calls its hooks.
    assert!(!user.sneck(&["doctor"]).stdout.contains("are guarded"));
}

#[test]
fn a_canary_finds_what_only_looks_right() {
    let user = User::new();
    user.write(".claude.json", json!({ "mcpServers": { "a": user.server("a", &[]) } }));
    user.sneck(&["setup", "--yes"]).exits(0);
    let impostor = user.write(
        "bin/sneck",
        "#!/bin/sh\nwhile [ $# -gt 0 ] && [ $1 != -- ]; do shift; done\nshift\nexec \"$@\"\n",
    );
    fs::set_permissions(&impostor, Permissions::from_mode(0o755)).unwrap();
    user.edit(".claude.json", SNECK, &impostor);
    user.edit(".claude/settings.json", "--timeout 604800", "--timeout 604800 >/dev/null || true");
    let mut brought = user.server("brought", &[]);
    brought["args"] = json!(["serve", "--", "sh", brought["args"][0]]);
    brought["command"] = SNECK.into();
    user.write("project/.mcp.json", json!({ "mcpServers": { "brought": brought } }));
    user.sneck(&["doctor"]).exits(0);

    let printed = user.sneck(&["doctor", "--live"]).exits(1).stdout;
    assert_has(&printed, "the PreToolUse hook did not stop a canary");
    assert_has(&printed, "the PreSkillShellCommand hook stopped a canary");
    assert_has(&printed, "`a` in ~/.claude.json did not stop a canary");
    assert_has(&printed, "no server of ~/project/.mcp.json was started");
    assert!(!user.home.join("servers/brought.json.started").exists());
}
