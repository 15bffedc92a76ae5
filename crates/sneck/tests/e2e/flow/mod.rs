//! Data followed across doors, through the real binary.

mod intents;
mod judge;
mod passwords;
mod provenance;
mod secrets;
mod stores;

use serde_json::{Value, json};

use crate::support::{Door, Scratch, text_result, tool};

const UNATTENDED: &str = "version: 1\napprovals: { wait: 0s, notify: false }\n";

/// In two parts, so that no scanner takes this file for a leak.
fn github_token() -> String {
    ["ghp", "R7mQ2xLw9KdT4vNc8HbZ1sYf6JgP3aUe5WnX"].join("_")
}

impl Scratch {
    fn unattended(policy: &str) -> Self {
        Self::with_policy(&format!("{UNATTENDED}{policy}"))
    }

    /// A server whose tools each answer with a fixed text.
    fn answering(&self, name: &str, answers: &[(&'static str, &str)]) -> Door {
        let answers: Vec<_> =
            answers.iter().map(|(name, text)| (*name, text_result(text))).collect();
        let tools = answers.iter().map(|(name, _)| tool(name)).collect();
        self.serve(name, &[], tools, move |called, _| {
            answers.iter().find(|(name, _)| *name == called).unwrap().1.clone()
        })
    }

    /// Sends one event as Claude Code does, and gives all that the hook printed.
    fn hook_event(&self, name: &str, mut event: Value) -> String {
        event["hook_event_name"] = name.into();
        event["session_id"] = "conversation".into();
        event["cwd"] = json!(self.project);
        let ran = self.run_with_input(&["hook", "--host", "claude"], &event.to_string());
        ran.stdout + &ran.stderr
    }

    fn user_says(&self, prompt: &str) {
        self.hook_event("UserPromptSubmit", json!({ "prompt": prompt }));
    }

    /// Tells the hook of a shell command and of its output. Nothing is run.
    fn agent_runs(&self, command: &str, output: &str) -> String {
        let mut event = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": format!("call-{}", command.len()) });
        let answer = self.hook_event("PreToolUse", event.clone());
        event["tool_response"] = json!({ "stdout": output, "stderr": "" });
        if !answer.contains("\"deny\"") {
            self.hook_event("PostToolUse", event);
        }
        answer
    }

    #[track_caller]
    fn assert_never_stored(&self, secret: &str) {
        self.run(&["checkpoint"]).ok();
        let paths = std::fs::read_dir(&self.home).unwrap().map(|entry| entry.unwrap().path());
        for file in paths.filter(|path| path.is_file()) {
            let bytes = std::fs::read(&file).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{secret} in {file:?}");
        }
    }

    fn seq_of(&self, tool: &str) -> u64 {
        self.log().iter().find(|action| action["tool"] == tool).unwrap()["seq"].as_u64().unwrap()
    }
}
