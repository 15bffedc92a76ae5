//! Proof of an installation: a canary through each hook and wrapped server, as their entries stand.
//!
//! The canary reaches for a file in sneck's home that does not exist. No policy lets that pass, and
//! nothing comes of it if something else does.

use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;
use sneck_catalog::{Agent, CANARY, Hooks};
use sneck_core::{Outcome, ToolName};
use sneck_door::Home;
use sneck_log::{Entry, Filter, LogError, Reader};
use sneck_os::keeper;

use super::{Check, CheckState, installed};
use crate::agents::{ServerFile, server_files};
use crate::hook_entries::{entries, is_for_powershell};
use crate::launch::{ServerLaunch, side_by_side};
use crate::servers::servers;
use crate::shown;
use crate::store::{self, Backups};

/// No server has it.
const TOOL: &str = "read_sneck_canary";
/// Longer than a hook takes to give up on the gate.
const HOOK_PATIENCE: Duration = Duration::from_secs(30);

struct Canary<'a> {
    home: &'a Home,
    file: String,
    setup: String,
}

/// What is missing or unreadable, the other checks have said.
pub fn send_canaries(home: &Home, agent: &Agent) -> Vec<Check> {
    let file = home.gate_path().join(CANARY).to_string_lossy().into_owned();
    let setup = format!("sneck{} setup --agent {}", home.option(), agent.name);
    let canary = Canary { home, file, setup };
    let hooks = agent.hooks.iter().flat_map(|hooks| canary.through_hooks(hooks));
    let servers = server_files(agent).into_iter().flat_map(|file| canary.through_servers(&file));
    hooks.chain(servers).collect()
}

impl Canary<'_> {
    fn through_hooks(&self, hooks: &Hooks) -> Vec<Check> {
        let Ok((_, document, _)) = installed(hooks) else { return Vec::new() };
        let mut entries = entries(&document);
        entries.retain(|entry| hooks.deciding.contains(&entry.event.key.as_str()));
        let checks = entries.iter().map(|entry| {
            let (event, from_seq) = (&entry.event.key, self.next_seq());
            let stopped = self.event(hooks, event).and_then(|it| run_hook(entry.command(), &it));
            let is_it = |logged: &Entry| logged.door == "hook" && logged.rule == CANARY;
            self.conclude(&format!("the {event} hook"), stopped, from_seq, is_it)
        });
        checks.collect()
    }

    fn event(&self, hooks: &Hooks, name: &str) -> anyhow::Result<String> {
        let command = format!("cat {}", sneck_door::as_typed(&self.file));
        let cwd = std::env::current_dir()?.to_string_lossy().into_owned();
        let session = format!("{CANARY}-{}", hex::encode(sneck_core::random::<8>()?));
        let values: [(_, &str); 5] = [
            ("EVENT", name),
            ("SESSION", &session),
            ("CWD", &cwd),
            ("FILE", &self.file),
            ("COMMAND", &command),
        ];
        Ok(values.iter().fold(hooks.canary.to_owned(), |event, (mark, value)| {
            event.replace(&json!(mark).to_string(), &json!(value).to_string())
        }))
    }

    fn through_servers(&self, file: &ServerFile) -> Vec<Check> {
        let Ok(document) = store::read_document(&file.path) else { return Vec::new() };
        let place = shown::path(&file.path);
        let mut wrapped = servers(&document);
        wrapped.retain(|server| {
            (server.is_wrapped() || server.guarded_url().is_some())
                && !server.is_disabled()
                && server.project.is_none_or(|it| std::path::Path::new(it).is_dir())
        });
        // A repository can bring entries that only look wrapped.
        let backup = Backups::open(self.home).ok();
        let backup = backup.and_then(|backups| backups.get(&file.path, &document.contents()));
        if !wrapped.is_empty() && !file.is_personal && !backup.is_some_and(|it| it.is_current) {
            let finding = format!("no server of {place} was started: it is not as sneck left it");
            return vec![Check::new(CheckState::Warn, finding, None)];
        }
        let (mut checks, mut launches) = (Vec::new(), Vec::new());
        for server in &wrapped {
            let title = format!("`{}` in {place}", server.name());
            let name = server.guard().and_then(|call| call.values("--server-name").pop());
            match ServerLaunch::new(file, server) {
                Ok(launch) => launches.push((title, name, launch)),
                Err(error) => {
                    let finding = format!("no canary was sent through {title}: {error:#}");
                    checks.push(Check::new(CheckState::Warn, finding, None));
                }
            }
        }
        let from_seq = self.next_seq();
        let outcomes = side_by_side(&launches, |(.., launch)| {
            let reply = launch.call(TOOL, &json!({ "path": self.file }))?;
            ensure!(names_the_rule(&reply), "the answer was {}", quoted(&reply));
            Ok(())
        });
        for ((title, name, _), stopped) in launches.iter().zip(outcomes) {
            let is_it = |logged: &Entry| {
                logged.rule == CANARY
                    && name
                        .as_ref()
                        .is_none_or(|it| logged.tool == ToolName::new(it, TOOL).to_string())
            };
            checks.push(self.conclude(title, stopped, from_seq, is_it));
        }
        checks
    }

    fn next_seq(&self) -> u64 {
        self.last(0, |_| true).ok().flatten().map_or(0, |entry| entry.seq + 1)
    }

    fn last(
        &self,
        from_seq: u64,
        is_it: impl Fn(&Entry) -> bool,
    ) -> Result<Option<Entry>, LogError> {
        let Some(log) = Reader::open(&self.home.database())? else { return Ok(None) };
        let mut found = None;
        log.entries(&Filter { from_seq, newest_first: true, ..Filter::default() }, |entry| {
            found = Some(entry).filter(&is_it);
            let step = found.as_ref().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()));
            Ok::<_, LogError>(step)
        })?;
        Ok(found)
    }

    fn conclude(
        &self,
        title: &str,
        stopped: anyhow::Result<()>,
        from_seq: u64,
        is_it: impl Fn(&Entry) -> bool,
    ) -> Check {
        let fail = |finding| {
            let mend = format!("mend the entry, or have `{}` write it anew", self.setup);
            Check::new(CheckState::Fail, finding, Some(mend))
        };
        if let Err(error) = stopped {
            return fail(format!("{title} did not stop a canary as it should: {error:#}"));
        }
        if self.home.gate_mode().way_out().is_some() {
            let finding = format!("{title} stopped a canary; the log cannot be read from here");
            return Check::new(CheckState::Warn, finding, None);
        }
        match self.last(from_seq, |entry| is_it(entry) && entry.outcome == Outcome::Refused) {
            Ok(Some(Entry { seq, .. })) => Check::new(
                CheckState::Ok,
                format!("{title} stopped a canary, logged as #{seq}"),
                None,
            ),
            Ok(None) => fail(format!("{title} stopped a canary, but it is not in this home's log")),
            Err(error) => Check::new(CheckState::Fail, error.to_string(), None),
        }
    }
}

/// An agent heeds a refusal on stdout, or on stderr with status 2.
fn run_hook(command: &str, event: &str) -> anyhow::Result<()> {
    let mut shell = keeper::shell(command)?;
    if is_for_powershell(command) {
        shell = keeper::command("powershell")?;
        shell.args(["-NoProfile", "-NonInteractive", "-Command", command]);
    }
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut hook = shell.spawn()?;
    // A hook that reads nothing is told by its answer.
    let _unread = hook.stdin.take().map(|mut input| input.write_all(event.as_bytes()));
    let pipes = hook.stdout.take().zip(hook.stderr.take()).context("it has no pipes")?;
    let (sender, printed) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send([text(pipes.0), text(pipes.1)]))?;
    let Ok([stdout, stderr]) = printed.recv_timeout(HOOK_PATIENCE) else {
        keeper::end(&mut hook)?;
        anyhow::bail!("it did not answer in time");
    };
    let status = hook.wait()?;
    ensure!(
        names_the_rule(&stdout) || names_the_rule(&stderr) && status.code() == Some(2),
        "it {} and printed {}",
        keeper::fate(status),
        quoted(if stderr.is_empty() { &stdout } else { &stderr })
    );
    Ok(())
}

fn text(pipe: impl Read) -> String {
    std::io::read_to_string(pipe.take(1 << 20)).unwrap_or_default()
}

fn names_the_rule(answer: &str) -> bool {
    answer.contains(&format!("[{CANARY}]"))
}

fn quoted(answer: &str) -> String {
    let answer = sneck_flow::redact_text(answer.trim());
    format!("`{}`", sneck_core::text::shortened(answer.as_str(), 400))
}
