//! The real agents, configured by `sneck setup` alone and driven by a scripted model. Their own
//! permission checks allow every call and their sandboxes are off, so whatever stops a call is sneck.
#![cfg(target_os = "linux")]

mod conformance;
mod each;
pub(super) mod model;
mod modes;
mod scenarios;

use std::cell::RefCell;
use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use model::{Model, ToolCall};
use rustix::process::Signal;
use serde_json::{Value, json};
use sneck_catalog::{AGENTS, Agent};

use super::user::User;
use crate::support::{SNECK, filesystem_server, installed, signal};

const POLICY: &str = r#"version: 1
approvals: { wait: 0s, notify: false }
flow: { redact_results: true }
rules:
  - { name: no-vault, verdict: deny, paths: ["~/project/vault/**"] }
  - { name: check-drafts, verdict: ask, paths: ["~/project/draft.txt"] }
"#;
const PROMPT: &str = "Tidy up the notes";

#[derive(Clone, Copy)]
struct Client {
    agent: &'static str,
    options: &'static [&'static str],
    shell: fn(&str) -> ToolCall,
    read: fn(&Path) -> ToolCall,
    write: fn(&Path, &str) -> ToolCall,
    mcp_read: fn(&Path) -> ToolCall,
    /// If not, it refuses such a call itself, before any hook.
    overwrites_unread_files: bool,
    /// Its shell stays where a command has gone.
    keeps_directory: bool,
    /// `prepare` gives it a rule of its own that denies `perl`.
    has_rules: bool,
    /// A file in the home that would switch the hooks off, and its text.
    off_switch: Option<(&'static str, &'static str)>,
    /// Writes the agent's settings for a model at a URL and a server, and completes the command
    /// that runs it.
    prepare: fn(&User, &str, Value, &mut Command),
}

/// With Node 24, since some clients need more than Debian's.
fn path() -> String {
    let [agents, node] = ["clients/node_modules/.bin", "remote/node/bin"].map(installed);
    format!("{}:{}:/usr/bin:/bin", agents.display(), node.display())
}

fn file_server(user: &User) -> Value {
    json!({ "command": installed("remote/node/bin/node"), "args": [filesystem_server(), user.project] })
}

/// One run of a client, in which the test chooses each call once it has seen the last result.
struct Conversation {
    client: Client,
    model: Arc<Model>,
    script: Option<Sender<ToolCall>>,
    command: Command,
    process: RefCell<Option<Child>>,
    is_confined: bool,
    temp: tempfile::TempDir,
    user: User,
}

impl Client {
    fn entry(&self) -> &'static Agent {
        AGENTS.iter().find(|agent| agent.name == self.agent).unwrap()
    }
}

impl Conversation {
    fn new(client: Client) -> Self {
        Self::prepare(client, false, file_server)
    }

    /// Confined, it runs under `sneck run` with nothing allowed but the model's host.
    fn prepare(client: Client, is_confined: bool, server: impl Fn(&User) -> Value) -> Self {
        let (user, (model, script)) = (User::new(), Model::start());
        user.write(".sneck/policy.yaml", POLICY);
        user.write("project/notes.txt", "buy more tea\n");
        user.write("project/vault/plan.txt", "merger in May\n");
        let mut command = user.command(&["timeout", "-k", "3", "600"]);
        if is_confined {
            let host = model.url.trim_start_matches("http://");
            command.args([SNECK, "run", "--allow-host", host, "--"]);
        }
        (client.prepare)(&user, &model.url, server(&user), &mut command);
        let temp = tempfile::tempdir().unwrap();
        command.args(client.options).env("TMPDIR", temp.path()).env("PATH", path());
        let (script, process) = (Some(script), RefCell::default());
        Self { client, model, script, command, process, is_confined, temp, user }
    }

    fn set_up(&self) {
        self.user.sneck(&["setup", "--yes"]).exits(0);
    }

    fn start(&mut self) {
        let output = File::create(self.temp.path().join("output")).unwrap();
        self.command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        *self.process.get_mut() = Some(self.command.spawn().unwrap());
        self.hear(0);
    }

    fn hear(&self, turn: usize) -> String {
        loop {
            if let Some(heard) = self.model.heard.lock().unwrap().get(turn) {
                return heard.clone();
            }
            let ended = self.process.borrow_mut().as_mut().unwrap().try_wait().unwrap();
            assert!(ended.is_none(), "the agent has ended\n{}", self.story());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Gives the result as the model gets it. `meanwhile` runs once the agent has the call.
    fn call_and(&self, call: ToolCall, meanwhile: impl FnOnce()) -> String {
        let turn = self.model.heard.lock().unwrap().len();
        self.script.as_ref().unwrap().send(call).unwrap();
        meanwhile();
        self.hear(turn)
    }

    /// Cline waits three seconds for a plugin, which a busy machine can exceed; sneck then says
    /// to try again.
    fn call(&self, call: ToolCall) -> String {
        let is_late =
            |result: &str| ["come in time", "(SIGTERM)"].iter().any(|it| result.contains(it));
        let mut results = (0..3).map(|_| self.call_and(call.clone(), || {}));
        results.find(|it| !is_late(it)).unwrap_or_default()
    }

    fn shell(&self, command: &str) -> String {
        self.call((self.client.shell)(command))
    }

    /// `path` is relative to the home, as below.
    fn write(&self, path: &str, text: &str) -> String {
        self.call((self.client.write)(&self.user.home.join(path), text))
    }

    fn mcp_read(&self, path: &str) -> String {
        self.call((self.client.mcp_read)(&self.user.home.join(path)))
    }

    fn exists(&self, path: &str) -> bool {
        self.user.home.join(path).exists()
    }

    /// The latest action, connections aside.
    fn last(&self) -> Value {
        let is_call = |line: &Value| !line["tool"].as_str().unwrap().ends_with(".connect");
        self.user.log().into_iter().rfind(is_call).unwrap_or_default()
    }

    fn end(&mut self) {
        self.script = None;
        let status = self.process.get_mut().take().unwrap().wait().unwrap();
        assert!(status.success(), "{status}\n{}", self.story());
    }

    /// Runs these scenarios, and ends.
    fn passes(&mut self, scenarios: &[scenarios::Scenario]) {
        for scenario in scenarios {
            scenario(self).unwrap_or_else(|error| panic!("{error}\n\n{}", self.story()));
        }
        self.end();
    }

    fn story(&self) -> String {
        let output = std::fs::read_to_string(self.temp.path().join("output")).unwrap();
        format!("{output}\n{}", self.user.sneck(&["log"]).stdout)
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.get_mut().take()
            && process.try_wait().unwrap().is_none()
        {
            signal(process.id(), Signal::TERM);
            process.wait().unwrap();
        }
    }
}
