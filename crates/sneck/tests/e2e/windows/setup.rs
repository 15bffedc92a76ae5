//! `setup` and `doctor`, with settings where Windows keeps them and hooks for its shells.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sneck_catalog::AGENTS;

use crate::hosts::user::{User, run};
use crate::support::{Ran, SNECK, assert_has};

/// The others keep theirs in the user's home, as on every system.
const SERVERS: [(&str, &str); 5] = [
    ("copilot", "AppData/Roaming/Code/User/mcp.json"),
    ("hermes", "AppData/Local/hermes/config.yaml"),
    ("devin", "AppData/Roaming/devin/mcp_config.json"),
    ("claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json"),
    ("zed", "AppData/Roaming/Zed/settings.json"),
];
const IN_POWERSHELL: [&str; 5] = ["codex", "gemini", "cursor", "copilot", "windsurf"];

impl User {
    fn install_in(&self, folder: &str) -> PathBuf {
        let binary = self.home.join(folder).join("sneck.exe");
        fs::create_dir(self.home.join(folder)).and_then(|()| fs::copy(SNECK, &binary)).unwrap();
        binary
    }

    fn runs(&self, binary: &Path, words: &[&str], agents: &[&str]) -> Ran {
        let mut command = self.command(&[&[binary.to_str().unwrap()], words].concat());
        command.args(agents.iter().flat_map(|agent| ["--agent", agent]));
        run(command, "")
    }

    fn first_hook(&self, file: &str, event: &str) -> Value {
        let settings: Value = serde_json::from_str(&self.read(file)).unwrap();
        settings["hooks"][event][0]["hooks"][0].clone()
    }
}

#[test]
fn setup_guards_every_agent_and_either_undo_leaves_no_trace() {
    let user = User::new();
    let files = Vec::from_iter(AGENTS.iter().map(|agent| {
        let own = SERVERS.iter().find(|(name, _)| *name == agent.name);
        let file = own.map_or(&agent.servers[0][2..], |(_, file)| file);
        user.write(file, agent.example.replace('\n', "\r\n"));
        file
    }));
    let before = user.snapshot();
    for binary in [SNECK.into(), user.home.join(r".sneck\uninstall\sneck.exe")] {
        assert_eq!(user.sneck(&["doctor"]).code, 1);
        assert_has(user.sneck(&["setup", "--yes"]).ok(), r"uninstall\sneck.exe setup --undo");
        files.iter().for_each(|file| assert_has(user.read(file), "--server-name"));
        user.sneck(&["doctor"]).ok();
        assert_has(user.sneck(&["setup", "--yes"]).ok(), "Nothing to change");
        user.runs(&binary, &["setup", "--undo"], &[]).ok();
        assert_eq!(user.snapshot(), before);
    }
}

#[test]
fn a_program_with_spaces_in_its_path_is_no_command_line() {
    let user = User::new();
    let batch = format!("@\"{}\" mcp sample\r\n", std::path::absolute(SNECK).unwrap().display());
    let program = user.write(r"OneDrive - Acme\my tools\files.cmd", batch);
    let own_path = json!({ "Path": Path::new(&program).parent() });
    let servers = json!({
        "full": { "command": program, "args": [user.home] },
        "found": { "command": "files", "env": own_path },
    });
    user.write(SERVERS[3].1, json!({ "mcpServers": servers }));
    assert_has(user.sneck(&["scan"]).stdout, "it is given all of");
    user.sneck(&["setup", "--yes"]).ok();
    let printed = user.sneck(&["doctor", "--live"]).ok();
    assert_has(&printed, "claude_desktop_config.json: full, found");
    assert_eq!(printed.matches("stopped a canary, logged as #").count(), 2, "{printed}");
}

#[test]
fn hooks_for_any_shell_stop_a_canary_from_a_folder_with_spaces() {
    let user = User::new();
    let binary = user.install_in("Program Files (x86)");
    let agents = ["claude-code", "qwen", "hermes", "pi", "cline", "opencode"];
    user.runs(&binary, &["setup", "--yes"], &agents).ok();
    let printed = user.runs(&binary, &["doctor", "--live"], &agents).ok();
    assert_eq!(printed.matches("stopped a canary, logged as #").count(), 7, "{printed}");
}

#[test]
fn a_path_that_needs_quotes_is_written_for_powershell() {
    let user = User::new();
    // A folder that is yet to be made has no short name.
    let home = user.home.join("Bob's $home");
    let sneck = |words: &[&str]| {
        let words = [&["--home", home.to_str().unwrap()], words].concat();
        user.runs(SNECK.as_ref(), &words, &["claude-code", "qwen", "gemini"])
    };
    sneck(&["setup", "--yes"]).ok();
    for (file, event, shell) in [
        (".claude/settings.json", "PreToolUse", json!("powershell")),
        (".qwen/settings.json", "PreToolUse", json!("powershell")),
        (".gemini/settings.json", "BeforeTool", Value::Null),
    ] {
        let entry = user.first_hook(file, event);
        let line = entry["command"].as_str().unwrap();
        assert!(line.starts_with("& '") && line.ends_with("'; if (!$?) { exit 2 }"), "{line}");
        assert_has(line, r"\Bob''s $home' 'hook' ");
        assert_eq!(entry["shell"], shell);
    }
    let checked = sneck(&["doctor"]);
    user.scratch.person(&["--home", home.to_str().unwrap(), "stop"]).ok();
    checked.ok();
}

#[test]
#[ignore = "needs PowerShell, which Wine lacks"]
fn hooks_for_powershell_stop_a_canary() {
    let user = User::new();
    let binary = user.install_in("Bob's $tools");
    user.runs(&binary, &["setup", "--yes"], &IN_POWERSHELL).ok();
    let printed = user.runs(&binary, &["doctor", "--live"], &IN_POWERSHELL).ok();
    assert_eq!(printed.matches("stopped a canary, logged as #").count(), 11, "{printed}");
}
