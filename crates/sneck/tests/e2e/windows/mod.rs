//! What only Windows has. `scripts/test-windows` runs these under Wine.

mod servers;
mod setup;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, stand_in};
use crate::web::api::Dashboard;

impl Scratch {
    /// Claude Code's event. Gives the hook's decision and its reason, or nothing.
    fn claude_sends(&self, name: &str, tool: &str, input: &Value) -> String {
        let event = json!({
            "hook_event_name": name, "session_id": "one", "cwd": self.project,
            "permission_mode": "default", "tool_name": tool, "tool_input": input,
        });
        self.run_with_input(&["hook", "--host", "claude"], &event.to_string()).stdout
    }

    /// What the stand-in's `record` was given: its arguments, and `TOKEN`.
    fn recorded(&self) -> Value {
        serde_json::from_slice(&fs::read(self.project.join("recorded.json")).unwrap()).unwrap()
    }
}

#[test]
fn the_demo_runs_in_cmd_and_ends_verified() {
    let scratch = Scratch::new();
    let story = scratch.run(&["demo"]).ok();
    for shown in [
        "allow   office.read_file",
        "allow   $ type notes.md",
        "-Release on Friday.",
        "cat notes.md\n        Release on Friday.",
        "ask     $ sh install.sh",
        "[credentials]",
        "[runs-download]",
        "[allow-tool]",
        "[secret-relay]",
        "allow   spend.gate_pay",
        "[mandate-per-payment] 500 USDC",
        "VERIFIED",
    ] {
        assert_has(&story, shown);
    }
    assert!(!scratch.home.exists());
}

#[test]
fn a_credential_is_one_file_however_its_path_is_spelled() {
    let scratch = Scratch::new();
    scratch.write(r"..\.aws\credentials", "[default]\n");
    let plain = format!(r"{}\.aws\credentials", scratch.user_home.display());
    let (drive, rest) = plain.split_once(':').unwrap();
    for path in [
        plain.clone(),
        plain.replace('\\', "/"),
        plain.to_uppercase(),
        format!(r"\\?\{plain}"),
        format!(r"\\localhost\{drive}${rest}"),
        format!("{plain}. "),
        format!("{plain}::$DATA"),
        format!("/{}{}", drive.to_lowercase(), rest.replace('\\', "/")),
        r"..\.AWS\.\credentials".into(),
    ] {
        let answer = scratch.claude_sends("PreToolUse", "Read", &json!({ "file_path": path }));
        assert!(answer.contains("[credentials]"), "{path}: {answer}");
    }
    let own = json!({ "file_path": scratch.write(r"src\main.rs", "") });
    assert_eq!(scratch.claude_sends("PreToolUse", "Read", &own), "");
}

#[test]
fn settings_and_logins_are_guarded_where_windows_keeps_them() {
    let scratch = Scratch::new();
    for (tool, path) in [
        ("Write", r"AppData\Roaming\Zed\settings.json"),
        ("Write", r"AppData\Roaming\Claude\claude_desktop_config.json"),
        ("Write", r"ProgramData\Cursor\hooks.json"),
        ("Write", r"ProgramData\GitHub\Copilot\policy.d\a.json"),
        ("Write", r"ProgramData\opencode\opencode.jsonc"),
        ("Read", r"AppData\Local\github-copilot\apps.json"),
    ] {
        let input = json!({ "file_path": scratch.user_home.join(path), "content": "{}" });
        let rule = if tool == "Read" { "[credentials]" } else { "settings]" };
        let answer = scratch.claude_sends("PreToolUse", tool, &input);
        assert!(answer.contains(rule), "{path}: {answer}");
    }
}

#[test]
fn what_would_be_contained_asks_and_doctor_points_to_wsl() {
    let scratch = Scratch::new();
    for (tool, command) in [("PowerShell", r".\tool.exe --all"), ("Bash", "./tool --all")] {
        let answer = scratch.claude_sends("PreToolUse", tool, &json!({ "command": command }));
        assert_has(&answer, r#""permissionDecision":"ask""#);
        assert!(!answer.contains("updatedInput"), "{answer}");
    }
    assert_has(scratch.run(&["doctor"]).ok(), "wsl --install");
    let program = stand_in().display().to_string();
    for door in [&["run"][..], &["serve", "--isolate"]] {
        let refused = scratch.run(&[door, &["--", &program, "record"]].concat());
        assert_ne!(refused.code, 0);
        assert_has(refused.stderr, "WSL");
    }
    assert!(!scratch.project.join("recorded.json").exists());
}

#[test]
fn a_person_takes_back_what_a_command_did_and_the_dashboard_shows_both() {
    let scratch = Scratch::new();
    let dashboard = Dashboard::start(&scratch);
    let notes = scratch.write(r"My Notes\Plan.md", "a day's work\r\n");
    let old = scratch.write("old.txt", "kept\r\n");
    let line = r"Set-Content 'my notes\plan.md' oops; Remove-Item OLD.TXT; Set-Content new.txt x";
    let input = json!({ "command": line });
    assert!(!scratch.claude_sends("PreToolUse", "PowerShell", &input).contains("Decision"));
    fs::write(&notes, "oops\r\n").and_then(|()| fs::remove_file(&old)).unwrap();
    let new = scratch.write("new.txt", "x\r\n");
    scratch.claude_sends("PostToolUse", "PowerShell", &input);

    assert_eq!(scratch.log()[0]["changed"].as_array().unwrap().len(), 3);
    let patch = scratch.run(&["diff"]).ok();
    assert_has(&patch, "a/My Notes/Plan.md");
    assert_has(&patch, "-a day's work\r\n+oops\r\n");
    assert_has(scratch.run(&["undo", "--yes"]).stderr, "only a person");
    scratch.person(&["undo", "--yes"]).ok();
    assert_eq!(fs::read_to_string(notes).unwrap(), "a day's work\r\n");
    let names = scratch.project.read_dir().unwrap().map(|it| it.unwrap().file_name());
    assert!(names.into_iter().any(|name| name == "old.txt") && !new.exists());

    crate::support::eventually("the dashboard has both", || {
        (dashboard.get("actions")["actions"].as_array().unwrap().len() == 2).then_some(())
    });
    assert_has(scratch.run(&["verify"]).ok(), "VERIFIED");
}

#[test]
fn a_secret_is_kept_under_the_credential_manager_and_given_to_its_server() {
    let (scratch, value) = (Scratch::new(), "k7Qw2-plain-Zx90");
    let stored = scratch.run_with_input(&["secret", "set", "given"], value).ok();
    assert_has(stored, "in the system's keyring");
    assert_eq!(scratch.files_with(value), "");
    let vault = scratch.write("my vault", "from-the-vault\r\n");
    scratch.set_secret(&["fetched", "--command", &format!("type \"{}\"", vault.display())], "");
    scratch.set_secret(&["lent", "--host", "example.com"], value);
    let serve = |name: &str| {
        let (binding, program) = (format!("TOKEN={name}"), stand_in().display().to_string());
        scratch.run(&["serve", "--secret", &binding, "--", &program, "record"])
    };
    // Only a sandbox can lend.
    assert_has(serve("lent").stderr, "WSL");
    assert!(!scratch.project.join("recorded.json").exists());
    for (name, expected) in [("given", value), ("fetched", "from-the-vault")] {
        serve(name);
        assert_eq!(scratch.recorded()[1], expected);
    }
}
