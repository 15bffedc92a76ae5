//! Commands that run in the session's sandbox instead of asking. Every server here is the test's
//! own, on loopback, and every script touches only its scratch home.

mod deciding;
#[cfg(target_os = "linux")]
mod lending;
#[cfg(target_os = "linux")]
mod mistakes;
#[cfg(target_os = "linux")]
mod network;
mod powershell;
#[cfg(target_os = "linux")]
mod shell;
#[cfg(target_os = "linux")]
mod toolchains;
mod walls;

use std::cell::Cell;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, feed};

const NO_WAITING: &str = "approvals: { wait: 0s, notify: false }\n";

/// Does as Claude Code does with its hook's answers.
struct Agent {
    scratch: Scratch,
    variables: Vec<(&'static str, String)>,
    calls: Cell<u32>,
}

impl Agent {
    fn new() -> Self {
        Self::with_policy(NO_WAITING)
    }

    fn with_policy(policy: &str) -> Self {
        Self { scratch: Scratch::with_policy(policy), variables: Vec::new(), calls: Cell::new(0) }
    }

    fn hook(&self, event: &str, tool: &str, input: Value, result: Value) -> Value {
        let event = json!({
            "hook_event_name": event, "session_id": "s", "permission_mode": "default", "cwd": self.scratch.project,
            "tool_name": tool, "tool_input": input, "tool_response": result, "tool_use_id": format!("call-{}", self.calls.get()),
        });
        let mut hook = self.scratch.sneck(&["hook", "--host", "claude"]);
        hook.envs(self.variables.clone());
        let ran = Ran::from(feed(hook, &event.to_string()));
        eprint!("{}", ran.stderr);
        serde_json::from_str::<Value>(&ran.stdout).unwrap_or_default()["hookSpecificOutput"].take()
    }

    fn answer(&self, command: &str) -> Value {
        self.calls.set(self.calls.get() + 1);
        self.hook("PreToolUse", "Bash", json!({ "command": command, "timeout": 5 }), Value::Null)
    }

    /// `contained`, `ask`, `deny`, or `bare`.
    fn fate(&self, command: &str) -> String {
        let answer = self.answer(command);
        let decision = answer["permissionDecision"].as_str().unwrap_or("bare");
        if answer["updatedInput"].is_object() { "contained" } else { decision }.into()
    }

    /// The shell that runs it contained, and then `after`.
    #[track_caller]
    fn shell(&self, command: &str, after: &str) -> Command {
        let answer = self.answer(command);
        let rewritten = answer["updatedInput"]["command"].as_str();
        let rewritten =
            rewritten.unwrap_or_else(|| panic!("`{command}` is not contained: {answer}"));
        let mut shell = self.scratch.command("bash");
        let script = format!("eval {} && {after}", shlex::try_quote(rewritten).unwrap());
        shell.envs(self.variables.clone()).args(["-c", &script]);
        shell
    }

    #[track_caller]
    fn run(&self, command: &str) -> Ran {
        let ran = Ran::from(feed(self.shell(command, "true"), ""));
        self.hook(
            "PostToolUse",
            "Bash",
            json!({ "command": command }),
            json!({ "stdout": ran.stdout }),
        );
        ran
    }

    /// As a script, of which sneck can tell nothing.
    #[track_caller]
    fn script(&self, text: &str) -> Ran {
        self.scratch.write(
            "script.py",
            &format!(
                "import subprocess, sys\nsys.exit(subprocess.call(['bash', '-c', {}]))",
                json!(text)
            ),
        );
        self.run("python3 script.py")
    }
}
