//! Saving, `sneck diff` and `sneck undo`. The test is the agent, and runs what its hook lets through.

mod asking;
mod commands;
mod doors;
mod outcomes;

use std::cell::Cell;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, feed};

/// A repository with `a.txt` and `src/b.txt` committed, and `notes.md` untracked.
struct Agent {
    scratch: Scratch,
    session: Cell<&'static str>,
    calls: Cell<u32>,
}

impl std::ops::Deref for Agent {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Agent {
    fn new(policy: &str) -> Self {
        let scratch =
            Scratch::with_policy(&format!("approvals: {{ wait: 0s, notify: false }}\n{policy}"));
        let agent = Self { scratch, session: "first".into(), calls: 0.into() };
        agent.write("../.gitconfig", "[user]\nname = t\nemail = t@example.com\n");
        agent.sh("seq 20 > a.txt; mkdir src; echo b > src/b.txt; git add .; git commit -qm first");
        agent.write("notes.md", "a day's work\n");
        agent
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = self.command("bash");
        shell.args(["-ec", script]);
        Ran::from(feed(shell, "")).ok()
    }

    /// What the hook prints, or null.
    fn event(&self, name: &str, mut event: Value) -> Value {
        event["hook_event_name"] = name.into();
        event["session_id"] = self.session.get().into();
        (event["cwd"], event["permission_mode"]) = (json!(self.project), "default".into());
        let ran = self.run_with_input(&["hook", "--host", "claude"], &event.to_string());
        serde_json::from_str(&ran.stdout).unwrap_or_default()
    }

    fn call(&self, tool: &str, input: Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        json!({ "tool_name": tool, "tool_input": input, "tool_use_id": self.calls.get().to_string() })
    }

    /// Does `work` between a command's two hooks, as if the person had agreed to any question.
    fn around(&self, command: &str, work: &str) -> Done {
        let call = self.call("Bash", json!({ "command": command }));
        let before = self.event("PreToolUse", call.clone());
        self.sh(work);
        let after = self.event("PostToolUse", call);
        let entry = self.log().pop().unwrap();
        Done { before, after, seq: entry["seq"].to_string(), entry }
    }

    fn bash(&self, command: &str) -> Done {
        self.around(command, command)
    }

    #[track_caller]
    fn undo(&self, arguments: &[&str]) -> String {
        self.person(&[&["undo", "--yes"], arguments].concat()).ok()
    }

    /// Files with their modes and content, and git's branches, index and stash.
    fn state(&self) -> String {
        self.sh("find . -name .git -prune -o -printf '%p %m %l\\n' -type f -exec cksum {} + | sort | cat -v
                 cat .git/HEAD; git for-each-ref; git ls-files --stage; git stash list")
    }

    fn changed(&self, entry: &Value) -> Vec<String> {
        let line = |it: &Value| {
            format!("{} {}", it["change"].as_str().unwrap(), it["path"].as_str().unwrap())
        };
        let lines = entry["changed"].as_array().unwrap().iter().map(line);
        lines.map(|line| line.replace(&format!("{}/", self.project.display()), "")).collect()
    }
}

struct Done {
    before: Value,
    after: Value,
    entry: Value,
    seq: String,
}
