//! What agents run after each way of installing, and what `sneck` alone says.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use super::user::{User, run};
use crate::support::{Ran, SNECK, assert_has};

const COPY: &str = ".local/share/sneck/bin/sneck";

impl User {
    /// Gives the binary's path.
    fn install(&self, folder: &str) -> String {
        let binary = self.home.join(folder).join("sneck");
        fs::create_dir_all(binary.parent().unwrap()).unwrap();
        fs::hard_link(SNECK, &binary).unwrap();
        self.write(".claude/settings.json", "{}");
        binary.display().to_string()
    }

    fn run_found(&self, binary: &str, arguments: &[&str]) -> Ran {
        let mut command = self.command(&[&[binary], arguments].concat());
        let own = Path::new(binary).parent().unwrap();
        command.env("PATH", format!("{}:{}/bin:/usr/bin:/bin", own.display(), self.home.display()));
        run(command, "")
    }

    fn hook_command(&self) -> String {
        let settings: Value = serde_json::from_str(&self.read(".claude/settings.json")).unwrap();
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap().into()
    }

    fn push_through_hook(&self) -> Ran {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "permission_mode": "default",
            "cwd": self.project, "tool_name": "Bash", "tool_input": { "command": "git push" },
        });
        run(self.command(&["sh", "-c", &self.hook_command()]), &event.to_string())
    }
}

#[test]
fn hooks_outlive_a_package_that_goes_away() {
    for folder in ["gone/node_modules/sneck-linux-x64", "gone/venv/bin", "gone/3.12.1/bin"] {
        let user = User::new();
        let binary = user.install(folder);
        user.write("gone/venv/pyvenv.cfg", "");
        user.run_found(&binary, &["setup", "--dry-run"]).exits(0);
        assert!(!user.home.join(COPY).exists());
        assert_has(user.run_found(&binary, &["setup", "--yes"]).ok(), COPY);
        assert_eq!(
            user.run_found(&binary, &["setup"]).ok().lines().last(),
            Some("Nothing to change.")
        );
        fs::remove_dir_all(user.home.join("gone")).unwrap();
        assert_has(user.push_through_hook().ok(), r#""ask""#);
    }
}

#[test]
fn a_link_on_the_path_is_named_in_place_of_its_versioned_file() {
    let user = User::new();
    let binary = user.install("Cellar/sneck/0.2.0/bin");
    fs::create_dir(user.home.join("bin")).unwrap();
    symlink(&binary, user.home.join("bin/sneck")).unwrap();
    user.run_found(&binary, &["setup", "--yes"]).exits(0);
    assert_has(user.hook_command(), &format!("{}/bin/sneck", user.home.display()));
    assert!(!user.home.join(COPY).exists());
}

#[test]
fn a_newer_package_that_starts_the_gate_replaces_the_copy_and_an_older_does_not() {
    for (version, is_replaced) in [("0.1.9", true), ("10.0.0", false)] {
        let user = User::new();
        let binary = user.install("node_modules/sneck-linux-x64");
        let copy = user.write(COPY, format!("#!/bin/sh\necho sneck {version}\n"));
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(user.run_found(&binary, &[]).ok().contains("still run sneck"), is_replaced);
        user.run_found(&binary, &["approvals"]).exits(0);
        let printed = run(user.command(&[&copy, "--version"]), "").ok();
        assert_eq!(printed.contains(env!("CARGO_PKG_VERSION")), is_replaced);
    }
}

#[test]
fn alone_it_says_what_is_guarded_what_waits_and_what_to_do() {
    let user = User::new();
    let says = |parts: &[&str]| {
        let said = user.sneck(&[]).ok();
        parts.iter().for_each(|part| assert_has(&said, part));
        said
    };
    says(&["No agent", "Next:\n  sneck demo"]);
    user.write(".claude/settings.json", "{}");
    says(&["Claude Code  not guarded", "Next:\n  sneck setup"]);
    assert!(!user.scratch.home.exists());

    user.sneck(&["setup", "--yes"]).exits(0);
    says(&["Claude Code  guarded", "Next:\n  sneck log"]);
    assert_eq!(user.scratch.gate_pid(), None);
    user.push_through_hook().exits(0);
    let said = says(&["1 action waits", "Next:\n  sneck approvals"]);
    assert!(!said.contains(user.scratch.pending_approval()["id"].as_str().unwrap()));

    user.scratch.person(&["freeze"]).exits(0);
    user.write("project/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    says(&["frozen", "Next:\n  sneck resume", "not fully guarded", "sneck doctor"]);
    user.sneck(&["check", "--", "sneck"]).exits(0);
}
