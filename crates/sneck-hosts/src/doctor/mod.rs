//! What is really guarded. An installed hook proves little: agents skip hooks without a word.

mod live;
mod switches;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sneck_catalog::{Agent, CANARY, Hooks};
use sneck_door::Home;
use sneck_log::{Filter, LogError, Reader};
use sneck_secrets::{Binding, SecretStore};

use crate::agents::{ServerFile, locate, locate_all, server_files};
use crate::document::Document;
use crate::hook::{Host, contain};
use crate::hook_entries::{HookEntry, entries, members, why_ignored};
use crate::invocation::{Invocation, SneckCommand};
use crate::launch::ServerLaunch;
use crate::servers::{ServerEntry, servers};
use crate::trust::consents;
use crate::{plugins, shown, store};
pub use live::send_canaries;

/// How the finding about an agent with no hook of sneck's begins.
pub const UNHOOKED: &str = "its built-in tools are not guarded";
const MEND_PROGRAM: &str = "install it, or correct the command that follows `--` in its entry";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckState {
    Ok,
    /// Not known to be guarded, or beyond what sneck can guard.
    Warn,
    Fail,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub state: CheckState,
    pub finding: String,
    pub mend: Option<String>,
}

impl Check {
    pub fn new(state: CheckState, finding: String, mend: Option<String>) -> Self {
        Self { state, finding, mend }
    }
}

pub struct Doctor {
    invocation: Invocation,
    secrets: SecretStore,
    /// `sneck`, with the option that reaches this home.
    sneck: String,
    /// Gone once all of it has been read.
    log: Option<Reader>,
    /// The time of each agent's latest call through a hook, as far back as the log has been read.
    last_hooked: HashMap<String, String>,
}

impl Doctor {
    pub fn new(home: &Home) -> anyhow::Result<Self> {
        let log = match home.gate_mode().way_out() {
            Some(_) => None,
            None => Reader::open(&home.database())?,
        };
        Ok(Self { log, ..Self::of_settings(home)? })
    }

    /// Leaves the log alone, and so knows of no call that has come.
    pub fn of_settings(home: &Home) -> anyhow::Result<Self> {
        Ok(Self {
            invocation: Invocation::current(home)?,
            secrets: SecretStore::new(home.path()),
            sneck: format!("sneck{}", home.option()),
            log: None,
            last_hooked: HashMap::new(),
        })
    }

    fn last_hooked(&mut self, agent: &str) -> Result<Option<&String>, LogError> {
        if let Some(log) = self.log.as_ref().filter(|_| !self.last_hooked.contains_key(agent)) {
            log.entries(&Filter { newest_first: true, ..Filter::default() }, |entry| {
                if entry.door == "hook" && entry.rule != CANARY {
                    self.last_hooked.entry(entry.agent).or_insert(entry.time);
                }
                let is_found = self.last_hooked.contains_key(agent);
                Ok::<_, LogError>(if is_found {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
            self.log.take_if(|_| !self.last_hooked.contains_key(agent));
        }
        Ok(self.last_hooked.get(agent))
    }

    pub fn examine(&mut self, agent: &Agent) -> Vec<Check> {
        let setup = format!("run `{} setup --agent {}`", self.sneck, agent.name);
        let mut checks = match &agent.hooks {
            Some(hooks) => self.hooks(agent, hooks, &setup).unwrap_or_else(|check| vec![check]),
            None => {
                let finding = "sneck has no hook for it: only its MCP servers can be guarded";
                vec![Check::new(CheckState::Warn, finding.to_owned(), None)]
            }
        };
        let host = <Host as clap::ValueEnum>::value_variants()
            .iter()
            // Windows contains nothing, which is said once for all agents.
            .find(|host| host.agent() == agent.name && !cfg!(windows));
        checks.extend(host.and_then(|host| contain::obstacle(*host)).map(|why| {
            Check::new(
                CheckState::Warn,
                format!("its commands ask instead of running contained: {why}"),
                None,
            )
        }));
        for file in server_files(agent) {
            checks.extend(self.servers(&file, &setup).unwrap_or_else(|check| vec![check]));
        }
        checks
    }

    /// In a word, for a team: `guarded`, `mcp-only` or `unguarded`. It goes by the settings alone,
    /// and reads neither the log nor a secret.
    pub fn coverage(&mut self, agent: &Agent) -> &'static str {
        self.log = None;
        let checks = agent.hooks.as_ref().and_then(|hooks| self.hooks(agent, hooks, "").ok());
        if checks.is_some_and(|checks| checks.iter().all(|it| it.state != CheckState::Fail)) {
            return "guarded";
        }
        let is_wrapped = |server: &ServerEntry| {
            !server.is_disabled()
                && server.guard().is_some_and(|call| self.misdirection(&call).is_none())
        };
        let has_wrapped = |file: &ServerFile| {
            open(&file.path).is_ok_and(|document| servers(&document).iter().any(is_wrapped))
        };
        if server_files(agent).iter().any(has_wrapped) { "mcp-only" } else { "unguarded" }
    }

    fn hooks(&mut self, agent: &Agent, hooks: &Hooks, setup: &str) -> Result<Vec<Check>, Check> {
        let (path, document, is_managed) = installed(hooks)?;
        let file = shown::path(&path);
        let mend = match is_managed {
            true => format!("have your administrator bring the entries in {file} up to date"),
            false => setup.to_owned(),
        };
        let fail = |finding| Check::new(CheckState::Fail, finding, Some(mend.clone()));
        let entries = entries(&document);
        let Some(first) = entries.first() else {
            return Err(fail(format!("{UNHOOKED}: {file} has no sneck hook")));
        };
        let mut checks = Vec::from_iter(
            self.misdirection(&first.call).map(|why| fail(format!("its hook {why}"))),
        );
        for event in hooks.events() {
            let entry = entries.iter().find(|entry| entry.event.key == event);
            let flaw = entry
                .map_or(Some("is missing".to_owned()), |entry| flaw(entry, &members(hooks, event)));
            checks.extend(flaw.map(|flaw| fail(format!("the {event} hook in {file} {flaw}"))));
        }
        checks.extend(why_ignored(hooks, &document).map(|cause| {
            let finding = format!("{} ignores {file}, which is not strict JSON", agent.title);
            Check::new(CheckState::Fail, finding, Some(format!("remove {cause}")))
        }));
        if let Some(trust) = hooks.trust.filter(|_| !is_managed) {
            let records = open(&locate(trust))?;
            if !consents(hooks, &document, |_| true).iter().all(|it| it.is_given(&records)) {
                checks.push(fail(format!(
                    "{} skips sneck's hooks: they are not trusted",
                    agent.title
                )));
            }
        }
        if let Ok(code) = plugins::code(&self.invocation, hooks, agent.name) {
            let flaws = plugins::installations(agent).into_iter().filter_map(|it| it.flaw(&code));
            checks.extend(flaws.map(|(finding, own)| {
                Check::new(CheckState::Fail, finding, own.or_else(|| Some(mend.clone())))
            }));
        }
        checks.extend(switches::examine(hooks, &entries, is_managed));
        if checks.iter().all(|check| check.state != CheckState::Fail) {
            let restart = format!("restart {}, have it read a file, and check again", agent.title);
            let name = first.call.values("--agent").pop().unwrap_or_else(|| "default".to_owned());
            checks.push(match self.last_hooked(&name) {
                Err(error) => Check::new(CheckState::Fail, error.to_string(), None),
                // An agent may drop the whole file for one setting that it does not understand.
                Ok(Some(time)) if has_changed(&path, time) => Check::new(
                    CheckState::Warn,
                    format!("no call has come through its hooks since {file} was changed"),
                    Some(restart),
                ),
                Ok(Some(time)) => {
                    let finding =
                        format!("its built-in tools are guarded; the last call came at {time}");
                    Check::new(CheckState::Ok, finding, None)
                }
                Ok(None) => Check::new(
                    CheckState::Warn,
                    "its hooks are installed, but no call has ever come through them".to_owned(),
                    Some(restart),
                ),
            });
        }
        Ok(checks)
    }

    fn servers(&self, file: &ServerFile, setup: &str) -> Result<Vec<Check>, Check> {
        let (document, place) = (open(&file.path)?, shown::path(&file.path));
        let (mut checks, mut guarded) = (Vec::new(), Vec::new());
        for server in servers(&document).iter().filter(|server| !server.is_disabled()) {
            let mut report = |state, problem: &str, mend: Option<&str>| {
                let finding = format!("`{}` in {place} {problem}", server.name());
                checks.push(Check::new(state, finding, mend.map(str::to_owned)));
            };
            let tracked = format!("{setup}, with --include-tracked if git tracks the file");
            let wrap = if file.is_personal { setup } else { &tracked };
            let lost = server.bindings().into_iter().find(|it| self.secrets.get(&it.name).is_err());
            match server.guard().map(|call| self.misdirection(&call)) {
                Some(None) if let Some(Binding { name, .. }) = &lost => {
                    let mend = format!("run `{} secret set {name}`", self.sneck);
                    report(
                        CheckState::Fail,
                        &format!("cannot start: there is no secret {name}"),
                        Some(&mend),
                    );
                }
                Some(None) => match hindrance(file, server) {
                    None => guarded.push(server.name()),
                    Some((why, true)) => {
                        report(
                            CheckState::Fail,
                            &format!("cannot start: {why}"),
                            Some(MEND_PROGRAM),
                        );
                    }
                    // The agent may have another PATH or directory.
                    Some((why, false)) => {
                        let problem = format!("is wrapped, but may not start: {why}");
                        report(CheckState::Warn, &problem, Some(MEND_PROGRAM));
                    }
                },
                Some(Some(why)) => report(CheckState::Fail, &why, Some(setup)),
                None if server.url().is_some() => {
                    let mend = server.remote_obstacle();
                    let mend = mend.as_deref().unwrap_or(wrap);
                    report(
                        CheckState::Warn,
                        "is remote and not wrapped: only a hook can judge its calls",
                        Some(mend),
                    );
                }
                None => {
                    let state = if file.is_personal { CheckState::Fail } else { CheckState::Warn };
                    let mend = server.obstacle().unwrap_or(wrap);
                    report(state, "is not wrapped, so its tools are not pinned", Some(mend));
                }
            }
        }
        if !guarded.is_empty() {
            let finding = format!("wrapped in {place}: {}", guarded.join(", "));
            checks.insert(0, Check::new(CheckState::Ok, finding, None));
        }
        Ok(checks)
    }

    /// Why an entry does not reach this home's gate.
    fn misdirection(&self, call: &SneckCommand) -> Option<String> {
        let exists = match call.binary.contains(std::path::is_separator) {
            true => Path::new(&call.binary).is_file(),
            false => crate::agents::on_path(&call.binary).next().is_some(),
        };
        let home = call.values("--home").pop();
        let is_ours = home.as_ref().map_or(self.invocation.home_is_default, |home| {
            store::real_path(Path::new(home)) == store::real_path(Path::new(&self.invocation.home))
        });
        if !exists {
            Some(format!("runs {}, which is gone", call.binary))
        } else {
            (!is_ours)
                .then(|| format!("uses another home, {}", home.as_deref().unwrap_or("~/.sneck")))
        }
    }
}

/// The file with the hooks that count, and whether it is an administrator's.
fn installed(hooks: &Hooks) -> Result<(PathBuf, Document, bool), Check> {
    let mut managed = hooks.managed.iter().flat_map(|usual| locate_all(usual));
    let found = managed.find_map(|path| {
        let document = store::read_document(&path).ok()?;
        let has_hooks = !entries(&document).is_empty();
        has_hooks.then_some((path, document, true))
    });
    let own = locate(hooks.file);
    if hooks.plugin.is_some() {
        let document = plugins::as_hooks(hooks, &own).unwrap_or_default();
        return Ok((own, document, false));
    }
    found.map_or_else(|| Ok((own.clone(), open(&own)?, false)), Ok)
}

fn has_changed(path: &Path, since: &str) -> bool {
    let changed = path.metadata().and_then(|metadata| metadata.modified()).ok();
    let changed = changed.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let since = since.parse::<jiff::Timestamp>().ok().map(jiff::Timestamp::as_duration);
    changed.zip(since).is_some_and(|(changed, since)| changed > since.unsigned_abs())
}

/// Nothing is said of an entry that needs a variable that only the agent has, or that is left over
/// from a project that is gone.
fn hindrance(file: &ServerFile, server: &ServerEntry) -> Option<(String, bool)> {
    let is_in_use = server.project.is_none_or(|project| Path::new(project).is_dir());
    ServerLaunch::new(file, server).ok().filter(|_| is_in_use)?.hindrance()
}

fn open(path: &Path) -> Result<Document, Check> {
    store::read_document(path).map_err(|error| {
        let finding = format!("{} cannot be read: {error:#}", shown::path(path));
        Check::new(CheckState::Fail, finding, Some("mend the file".to_owned()))
    })
}

fn flaw(entry: &HookEntry, members: &serde_json::Map<String, serde_json::Value>) -> Option<String> {
    let matcher = entry.item.text("matcher").filter(|it| !["", "*", ".*"].contains(it));
    let present = entry.node.to_value();
    let differing = members.iter().find(|(key, value)| present.get(key) != Some(value));
    match (matcher, differing) {
        (Some(matcher), _) => Some(format!("covers only `{matcher}`")),
        _ if entry.node.text("async") == Some("true") => Some("is not waited for".to_owned()),
        _ if entry.node.text("enabled") == Some("false") => Some("is disabled".to_owned()),
        _ if let Some(condition) = entry.node.text("if") => {
            Some(format!("runs only for `{condition}`"))
        }
        (_, differing) => differing.map(|(key, value)| format!("lacks `{key}: {value}`")),
    }
}
