//! Changes to agents' files: worked out in full, shown, and only then written.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use sneck_catalog::Agent;
use sneck_secrets::Binding;

use crate::agents::{ServerFile, is_personal, locate, server_files};
use crate::document::{Document, FileFormat};
use crate::hook_entries::{self, entries};
use crate::invocation::Invocation;
use crate::secrets::{self, MovedSecret};
use crate::servers::{self, ServerEntry, Wrapping, servers};
use crate::store::{self, Backups};
use crate::trust::consents;
use crate::{paying, plugins, remote, shown};

#[derive(Default)]
pub struct FileChange {
    pub path: PathBuf,
    /// What changes, for a person.
    pub steps: Vec<String>,
    before: Option<String>,
    document: Document,
    result: NewContent,
    /// The secrets that leave the file, and those that come back to it.
    moved: Vec<MovedSecret>,
    returned: Vec<MovedSecret>,
}

#[derive(Default)]
enum NewContent {
    /// The edited document.
    #[default]
    Edited,
    /// A file that is all sneck's.
    Own(String),
    /// Nothing of sneck's is left: the file's text, or `None` if sneck made the file.
    Restored(Option<String>),
}

#[derive(Default)]
pub struct Plan {
    changes: Vec<FileChange>,
    /// What is left as it is on purpose.
    pub notes: Vec<String>,
    /// What should have been changed and cannot be.
    pub faults: Vec<String>,
    /// A project's file that git tracks is left alone, as the team's.
    pub leave_tracked: bool,
}

impl Plan {
    pub fn changes(&self) -> impl Iterator<Item = &FileChange> {
        self.changes.iter().filter(|change| !change.steps.is_empty())
    }

    /// Runs one edit on a file's planned state. An edit that fails changes nothing.
    fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut Document) -> anyhow::Result<Vec<String>>,
    ) -> Option<&mut FileChange> {
        let is_teams = self.leave_tracked && !is_personal(path);
        let outcome = self.open(path).and_then(|change| {
            let mut document = change.document.clone();
            let steps = edit(&mut document)?;
            if !steps.is_empty() {
                if is_teams && is_tracked(path) {
                    return Ok(false);
                }
                change.document = document;
                change.steps.extend(steps);
            }
            Ok(true)
        });
        let (list, remark) = match outcome {
            Ok(true) => return self.open(path).ok(),
            Ok(false) => (
                &mut self.notes,
                "git tracks it; if it is yours alone, add --include-tracked".into(),
            ),
            Err(error) => (&mut self.faults, format!("{error:#}")),
        };
        let remark = format!("{} is left as it is: {remark}", shown::path(path));
        if !list.contains(&remark) {
            list.push(remark);
        }
        None
    }

    fn open(&mut self, path: &Path) -> anyhow::Result<&mut FileChange> {
        let real = store::real_path(path);
        let is_it = |change: &FileChange| store::real_path(&change.path) == real;
        if !self.changes.iter().any(is_it) {
            let before = store::read(path)?;
            let document =
                Document::parse(FileFormat::of(path), before.as_deref().unwrap_or_default())?;
            let path = path.to_owned();
            self.changes.push(FileChange { path, before, document, ..FileChange::default() });
        }
        self.changes.iter_mut().find(|change| is_it(change)).context("it was replaced meanwhile")
    }

    /// Tells whether the file lists any server.
    pub fn wrap(&mut self, file: &ServerFile, wrapping: &Wrapping, only: &[String]) -> bool {
        let is_chosen = |server: &ServerEntry| only.is_empty() || only.contains(&server.entry.key);
        let (mut notes, mut faults) = (Vec::new(), Vec::new());
        let place = shown::path(&file.path);
        let change = self.edit(&file.path, |document| {
            let all = servers(document);
            let names: Vec<_> = all.iter().map(ServerEntry::name).collect();
            if let Some(name) = only.iter().find(|name| !names.contains(&name.as_str())) {
                anyhow::bail!("it has no server `{name}`; it has: {}", names.join(", "));
            }
            for server in all.iter().filter(|server| is_chosen(server)) {
                if let Some(obstacle) = server.obstacle().filter(|_| server.url().is_none()) {
                    faults.push(format!("{place}: `{}` is not wrapped: {obstacle}", server.name()));
                }
            }
            let mut changed =
                BTreeSet::from_iter(servers::wrap_all(document, wrapping, is_chosen)?);
            changed.extend(remote::wrap_all(document, wrapping, is_chosen));
            for server in servers(document).iter().filter(|it| is_chosen(it) && it.url().is_some())
            {
                let layout = || "sneck cannot edit its layout; write it in the usual one".into();
                let (name, obstacle) =
                    (server.name(), server.remote_obstacle().unwrap_or_else(layout));
                let list = if only.is_empty() { &mut notes } else { &mut faults };
                list.push(format!("{place}: `{name}` is not wrapped: {obstacle}"));
            }
            let wrapped = servers(document).into_iter().filter(|it| changed.contains(it.name()));
            Ok(wrapped
                .map(|server| {
                    let url = server.guarded_url().map(|url| shown::url(&url));
                    let own = url.unwrap_or_else(|| shown::command(&server.command()));
                    format!("wrap `{}`: {own}", server.name())
                })
                .collect())
        });
        let lists_any = change.is_none_or(|change| !servers(&change.document).is_empty());
        self.notes.extend(notes);
        self.faults.extend(faults);
        lists_any
    }

    pub fn guard(&mut self, agent: &Agent, invocation: &Invocation) {
        let wrapping =
            Wrapping { invocation, agent: None, default_agent: agent.name, allowed_tools: &[] };
        for file in server_files(agent) {
            self.wrap(&file, &wrapping, &[]);
        }
        let Some(hooks) = &agent.hooks else { return };
        if hooks.plugin.is_some() {
            return match plugins::code(invocation, hooks, agent.name) {
                Ok(code) => self.plug_in(agent, &code),
                Err(error) => self.faults.push(format!("{}: {error:#}", agent.title)),
            };
        }
        let installed = self.edit(&locate(hooks.file), |document| {
            let command = hook_entries::command(invocation, hooks, agent.name)?;
            let events = hook_entries::install(document, hooks, &command)?;
            Ok(step(&events, |events| format!("hook {events}: {command}")))
        });
        let Some(FileChange { document, path, .. }) = installed else { return };
        let consents = consents(hooks, document, |event| hooks.events().any(|own| own == event));
        let warning = hook_entries::why_ignored(hooks, document).map(|cause| {
            let (title, file) = (agent.title, shown::path(path));
            format!("{title} is NOT guarded yet: it ignores {file} until you remove {cause}")
        });
        self.notes.extend(warning);
        let Some(trust) = hooks.trust else { return };
        self.edit(&locate(trust), |document| {
            if consents.iter().all(|consent| consent.is_given(document)) {
                return Ok(Vec::new());
            }
            consents.iter().try_for_each(|consent| consent.give(document))?;
            Ok(vec![format!("trust sneck's hooks, which {} would otherwise skip", agent.title)])
        });
    }

    /// For the file's wrapped servers: those named `only`, or all.
    pub fn move_secrets(&mut self, file: &ServerFile, backups: &Backups, only: &[String]) {
        let planned = BTreeSet::from_iter(self.moved().map(|it| it.binding.name.clone()));
        let is_free = |name: &str| !planned.contains(name) && !backups.secrets.has(name);
        let is_chosen = |server: &ServerEntry| only.is_empty() || only.contains(&server.entry.key);
        let (earlier, mut moved) = (backups.moved_from(&file.path), Vec::new());
        let change = self.edit(&file.path, |document| {
            moved = secrets::move_all(document, &file.agent, &earlier, is_free, is_chosen)?;
            let step = |MovedSecret { server, binding, .. }: &MovedSecret| {
                format!("move {} of `{server}` into the secret {}", binding.variable, binding.name)
            };
            Ok(moved.iter().map(step).collect())
        });
        if let Some(change) = change {
            change.moved.extend(moved);
        }
    }

    pub fn moves_secrets(&self) -> bool {
        self.moved().next().is_some()
    }

    fn moved(&self) -> impl Iterator<Item = &MovedSecret> {
        self.changes.iter().flat_map(|change| &change.moved)
    }

    fn plug_in(&mut self, agent: &Agent, code: &str) {
        for installation in plugins::installations(agent) {
            for (path, text) in installation.files(code) {
                self.set_own(path, Some(text));
            }
            let Some(path) = installation.settings else { continue };
            self.edit(&path, |document| {
                // Hooks beside the plugin would bring each call twice.
                let events = hook_entries::uninstall(document, None)?;
                let mut steps = step(&events, |events| format!("unhook {events}"));
                steps.extend(plugins::list(document)?.then(|| "enable sneck's plugin".to_owned()));
                Ok(steps)
            });
        }
    }

    pub fn teach_paying(&mut self, agent: &Agent, invocation: &Invocation) {
        self.notes.extend(paying::advice(agent, invocation));
        if let Some(path) = paying::skill_path(agent) {
            self.set_own(path, Some(paying::SKILL));
        }
    }

    /// Installs a file that is all sneck's, or removes it.
    fn set_own(&mut self, path: PathBuf, wanted: Option<&str>) {
        // Agents may share their folder of skills through a link.
        let real = store::real_path(&path);
        if self.changes.iter().any(|change| store::real_path(&change.path) == real) {
            return;
        }
        let before = match store::read(&path) {
            Ok(before) => before,
            Err(error) => return self.faults.push(format!("{}: {error:#}", shown::path(&path))),
        };
        let (verb, result) = match wanted {
            Some(text) => ("install", NewContent::Own(text.to_owned())),
            None => ("remove", NewContent::Restored(None)),
        };
        let is_skill = paying::is_skill(&path);
        if !is_skill && before.as_deref().is_some_and(|text| !plugins::is_own(text)) {
            let fault = format!("{} is left as it is: sneck did not write it", shown::path(&path));
            return self.faults.extend(wanted.map(|_| fault));
        }
        let differs = before.as_deref() != wanted;
        let what = if is_skill {
            "the skill that points the agent to `gate_pay`"
        } else {
            "sneck's plugin"
        };
        let step = format!("{verb} {what}");
        let steps = Vec::from_iter(differs.then_some(step));
        self.changes.push(FileChange { path, steps, before, result, ..FileChange::default() });
    }

    /// Takes sneck out of the agents' files. With `everything`, out of any file that it changed.
    pub fn undo(&mut self, agents: &[&Agent], backups: &Backups, everything: bool) {
        let mut paths = BTreeSet::new();
        for agent in agents {
            paths.extend(server_files(agent).into_iter().map(|file| file.path));
            paths.extend(paying::skill_path(agent));
            let Some(hooks) = &agent.hooks else { continue };
            paths.insert(locate(hooks.file));
            let installations = plugins::installations(agent);
            paths.extend(installations.iter().flat_map(|it| it.files("")).map(|(path, _)| path));
            let Some(trust) = hooks.trust else { continue };
            paths.insert(locate(trust));
            let Ok(change) = self.open(&locate(hooks.file)) else { continue };
            let consents = consents(hooks, &change.document, |_| true);
            self.edit(&locate(trust), |document| {
                let before = document.contents();
                consents.iter().rev().try_for_each(|consent| consent.withdraw(document))?;
                let changed = document.contents() != before;
                Ok(Vec::from_iter(
                    changed.then(|| "withdraw the trust in sneck's hooks".to_owned()),
                ))
            });
        }
        paths.extend(backups.paths().filter(|_| everything).map(Path::to_owned));
        for path in paths {
            if paying::is_skill(&path) || plugins::is_file(&path) {
                self.set_own(path, None);
            } else {
                self.strip(&path, backups, &[], true);
            }
        }
    }

    /// Unwraps the servers named `only`, or all, and with `hooks_too` removes sneck's hooks.
    pub fn strip(&mut self, path: &Path, backups: &Backups, only: &[String], hooks_too: bool) {
        let present = self.open(path).ok().and_then(|change| change.before.clone());
        let backup = backups.get(path, present.as_deref().unwrap_or_default());
        let original = backup.as_ref().and_then(|backup| {
            Document::parse(FileFormat::of(path), backup.text.as_deref().unwrap_or_default()).ok()
        });
        let mut returned = Vec::new();
        let change = self.edit(path, |document| {
            let is_chosen =
                |server: &ServerEntry| only.is_empty() || only.contains(&server.entry.key);
            let mut steps;
            (returned, steps) = put_back(document, backups, path, is_chosen)?;
            let mut names = servers::unwrap_all(document, original.as_ref(), is_chosen)?;
            names.extend(remote::unwrap_all(document, is_chosen)?);
            steps.extend(step(&names, |names| format!("unwrap {names}")));
            if hooks_too {
                let events = hook_entries::uninstall(document, original.as_ref())?;
                steps.extend(step(&events, |events| format!("unhook {events}")));
                let was_listed = plugins::unlist(document, original.as_ref())?;
                steps.extend(was_listed.then(|| "disable sneck's plugin".to_owned()));
            }
            Ok(steps)
        });
        let Some(change) = change else { return };
        change.returned.extend(returned);
        if mentions_sneck(&change.document) {
            return;
        }
        // Codex's config also holds the trust in hooks that stand in another file.
        let holds_trust = |document: &Document| document.root.at(&["hooks", "state"]).is_some();
        if !hooks_too && holds_trust(&change.document) {
            return;
        }
        // A token that was replaced or removed in the store must not come back with the backup.
        let are_all_back = change.returned.len() == backups.moved_from(path).len();
        let has_value = |original: &Document, MovedSecret { value, .. }: &MovedSecret| {
            let text = original.contents();
            text.contains(value.expose()) || text.contains(&Document::quote(value.expose()))
        };
        let is_clean = original.is_some_and(|original| {
            are_all_back
                && !mentions_sneck(&original)
                && change.returned.iter().all(|it| has_value(&original, it))
        });
        change.result =
            NewContent::Restored(match backup.filter(|backup| backup.is_current && is_clean) {
                Some(backup) => {
                    if change.steps.is_empty() {
                        change.steps.push("restore the backup".to_owned());
                    }
                    backup.text
                }
                None => Some(change.document.contents()),
            });
    }

    /// Another machine that shares such a file would refuse every call unless sneck is there too.
    pub fn note_dotfiles(&mut self) {
        let tracked = self.changes().filter(|it| is_personal(&it.path) && is_tracked(&it.path));
        let notes = Vec::from_iter(tracked.map(|change| {
            format!(
                "git tracks {}: commit sneck's entries only if all your machines have sneck at this path",
                shown::path(&change.path)
            )
        }));
        self.notes.extend(notes);
    }

    /// Writes each file that can be written; the others become faults.
    pub fn apply(&mut self, backups: &mut Backups) {
        for change in &self.changes {
            if let Err(error) = change.write(backups) {
                self.faults.push(format!("cannot change {}: {error:#}", shown::path(&change.path)));
            }
        }
    }
}

impl FileChange {
    fn write(&self, backups: &mut Backups) -> anyhow::Result<()> {
        if !self.steps.is_empty() {
            ensure!(store::read(&self.path)? == self.before, "it changed meanwhile; try again");
            let mut change_to = |text: &str| {
                backups.keep(&self.path, self.before.as_deref(), text)?;
                let moved = self.moved.iter().map(|it| (it.binding.name.as_str(), &it.value));
                backups.keep_secrets(&self.path, moved)?;
                anyhow::Ok(store::rewrite(&self.path, text)?)
            };
            match &self.result {
                NewContent::Edited => change_to(&self.document.contents())?,
                NewContent::Own(text) => change_to(text)?,
                NewContent::Restored(Some(text)) => store::rewrite(&self.path, text)?,
                NewContent::Restored(None) => fs::remove_file(&self.path)?,
            }
        }
        for MovedSecret { binding, .. } in &self.returned {
            backups.forget_secret(&self.path, &binding.name)?;
        }
        if matches!(self.result, NewContent::Restored(_)) {
            backups.forget(&self.path)
        } else {
            Ok(())
        }
    }
}

/// Gives the secrets that are back in the file, and the steps to show.
fn put_back(
    document: &mut Document,
    backups: &Backups,
    path: &Path,
    is_chosen: impl Fn(&ServerEntry) -> bool,
) -> anyhow::Result<(Vec<MovedSecret>, Vec<String>)> {
    let returned =
        secrets::put_back(document, &backups.secrets, &backups.moved_from(path), &is_chosen)
            .context("a token cannot be put back (to go on without it, `sneck secret rm` it)")?;
    let mut steps = Vec::from_iter(
        returned.iter().map(|it| format!("put {} of `{}` back", it.binding.variable, it.server)),
    );
    let is_unwrapped = |it: &&ServerEntry| it.is_wrapped() || remote::was(it).is_some();
    for server in servers(document).iter().filter(is_unwrapped).filter(|it| is_chosen(it)) {
        steps.extend(server.bindings().iter().map(|Binding { variable, name }| {
            format!("`{}` no longer gets {variable} from the secret {name}", server.name())
        }));
    }
    Ok((returned, steps))
}

fn step(names: &[String], describe: impl FnOnce(String) -> String) -> Vec<String> {
    Vec::from_iter((!names.is_empty()).then(|| describe(names.join(", "))))
}

fn mentions_sneck(document: &Document) -> bool {
    servers(document).iter().any(ServerEntry::is_wrapped)
        || !entries(document).is_empty()
        || plugins::listed(document).is_some()
}

fn is_tracked(path: &Path) -> bool {
    let path = store::real_path(path);
    let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else { return false };
    Command::new("git")
        // A repository's own settings could name a program to run here.
        .args([
            "-c",
            "core.fsmonitor=false",
            "--literal-pathspecs",
            "ls-files",
            "--error-unmatch",
            "--",
        ])
        .arg(name)
        .current_dir(directory)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
