//! `sneck diff` and `sneck undo`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use sneck_core::text::visible;
use sneck_door::{Home, Upkeep};
use sneck_log::{Entry, Filter, Reader};
use sneck_os::path::{canonical, native};
use sneck_os::socket::Stream;
use sneck_proto::{ControlReply, ControlRequest, Operation};
use sneck_undo::{
    Id, Keys, Plan, Remark, Restored, Restorer, Selected, Selection, latest_change, saving_of,
};

use super::passphrase::{self, Need};
use super::request::{self, OTHER_VERSION};
use super::say;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what an agent changed in your files, as a patch
    ///
    /// With no argument, it shows the latest session in this project.
    Diff {
        #[command(flatten)]
        which: Which,
        /// Only count each file's lines
        #[arg(long)]
        stat: bool,
    },
    /// Take back what an agent did to your files
    ///
    /// With no argument, it takes back the latest change in this project. It lists its steps and
    /// asks first, and another undo reverses it.
    Undo {
        #[command(flatten)]
        which: Which,
        /// Say what would be done, and do nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Index a workspace, and prune the saved files
    #[command(hide = true)]
    Upkeep { job: String },
}

#[derive(clap::Args)]
pub struct Which {
    /// An action's number, as `log` lists it, or a prompt's, as `log --intents` does
    #[arg(conflicts_with_all = ["session", "since"])]
    seq: Option<u64>,
    /// All that was done for the same prompt as that action
    #[arg(long, conflicts_with_all = ["session", "since"])]
    prompt: bool,
    /// All of a session; the start of its id is enough
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Only the session's actions from this one on
    #[arg(long, value_name = "SEQ")]
    since: Option<u64>,
    /// Only this file or folder; may be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

struct Found {
    selected: Selected,
    here: PathBuf,
    paths: Vec<PathBuf>,
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        match self {
            Self::Diff { which, stat } => match which.find(home, true)? {
                Some(found) => found.diff(stat),
                None => Ok(ExitCode::SUCCESS),
            },
            Self::Undo { which, dry_run, yes } => {
                // Once this process is the files' owner, a system gate lets it connect no more.
                let early = if home.system().is_some() && !dry_run { 4 } else { 0 };
                let streams = (0..early).map(|_| request::connect(home)).collect::<Result<_>>()?;
                let found = which.find(home, false)?.context("there is nothing to take back")?;
                found.undo(&mut Gate { home, streams }, dry_run, yes)
            }
            Self::Upkeep { job } => {
                serde_json::from_str::<Upkeep>(&job)?.run()?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

impl Which {
    fn find(self, home: &Home, is_diff: bool) -> Result<Option<Found>> {
        // It may be the very folder that an agent has removed.
        let here = canonical(".").unwrap_or_else(|_| "/".into());
        let mut paths = Vec::new();
        for path in self.paths.iter().map(|path| here.join(path)) {
            // A link that is named may be meant, or what it leads to.
            let link = path.parent().zip(path.file_name());
            paths.extend(link.map(|(parent, name)| sneck_os::file::real_path(parent).join(name)));
            paths.push(sneck_os::file::real_path(&path));
        }
        let log = super::audit::fresh_log(home)?;
        let log = log.map(|log| passphrase::unlock(log, Need::Required)).transpose()?;
        let selection = log.as_ref().map(|log| self.selection(log, &here, &paths, is_diff));
        let Some((selection, log)) = selection.transpose()?.flatten().zip(log) else {
            ensure!(self.seq.is_none() && self.session.is_none(), "nothing has been recorded yet");
            tracing::info!(
                "no agent has changed {}",
                if paths.is_empty() { "a file here" } else { "that" }
            );
            return Ok(None);
        };
        let entries: Vec<Entry> = selection.entries(&log)?;
        let saving = entries.iter().find_map(saving_of).cloned().unwrap_or_default();
        // Root has the log, but reads and writes a user's files only as that user.
        let owner = saving.owner.as_ref().filter(|_| home.system().is_some());
        if let Some((uid, _)) = owner.filter(|(uid, _)| *uid != sneck_os::user::current()) {
            sneck_os::user::turn_into(*uid)?;
        }
        let public = log.locked_key()?.map(|key| key.public());
        let keys = Keys { public, unlocked: passphrase::key(&log, Need::Required)? };
        let home = owner.map_or(home.path().into(), |(_, home)| native(home));
        Ok(Some(Found { selected: Selected::open(&home, keys, &entries)?, here, paths }))
    }

    fn selection(
        &self,
        log: &Reader,
        here: &Path,
        paths: &[PathBuf],
        is_diff: bool,
    ) -> Result<Option<Selection>> {
        let since = self.since.unwrap_or(0);
        let entry = match (self.seq, &self.session) {
            (Some(seq), _) if self.prompt => return Ok(Some(Selection::Prompt(seq))),
            (Some(seq), _) => return Ok(Some(Selection::Action(seq))),
            (_, Some(id)) => return Ok(Some(Selection::Session { id: id.clone(), since })),
            _ => match self.since.map(|seq| log.action(seq, &Filter::default())).transpose()? {
                Some(Some(entry)) => Some(entry),
                _ => latest_change(log, here, paths)?,
            },
        };
        Ok(entry.map(|entry| match self.prompt {
            true => Selection::Prompt(entry.seq),
            false if is_diff || self.since.is_some() => {
                Selection::Session { id: entry.session, since }
            }
            false => Selection::Action(entry.seq),
        }))
    }
}

impl Found {
    fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(&self.here).ok().filter(|it| !it.as_os_str().is_empty());
        visible(&short.unwrap_or(path).to_string_lossy()).into_owned()
    }

    fn diff(&self, stat: bool) -> Result<ExitCode> {
        let Selected { store, outcomes, .. } = &self.selected;
        let mut net = store.net(&outcomes.records)?;
        net.changes.retain(|it| {
            self.paths.is_empty() || self.paths.iter().any(|path| it.path.starts_with(path))
        });
        let top = &self.selected.top();
        // `git apply` refuses a whole patch for one file that it cannot find.
        let has_own = net.notable().any(|change| change.path.starts_with(top));
        let (mut out, mut totals) = (io::BufWriter::new(io::stdout().lock()), (0, 0, 0));
        let is_watched = io::stdout().is_terminal();
        for diff in store.diffs(&net, top) {
            let diff = diff?;
            let (change, path) = (diff.change.as_str(), self.shown(&diff.path));
            let (added, removed) = diff.lines.unwrap_or_default();
            totals = (totals.0 + 1, totals.1 + added, totals.2 + removed);
            if stat {
                let lines =
                    diff.lines.map(|_| format!("  +{added} -{removed}")).unwrap_or_default();
                writeln!(out, "{change:8}  {path}{lines}")?;
            } else if diff.patch.is_empty() {
                tracing::info!("also {change}, which no patch can say: {path}");
            }
            let lead = if has_own && !diff.path.starts_with(top) { "# " } else { "" };
            for line in diff.patch.split_terminator('\n').filter(|_| !stat) {
                match is_watched {
                    true => writeln!(
                        out,
                        "{lead}{}",
                        Vec::from_iter(line.split('\t').map(visible)).join("\t")
                    )?,
                    false => writeln!(out, "{lead}{line}")?,
                }
            }
        }
        match totals {
            (0, ..) if !self.selected.has_lost_some() => tracing::info!("no file was changed"),
            (files, added, removed) if stat => {
                writeln!(out, "{} changed, +{added} -{removed}", super::counted(files, "path"))?
            }
            _ => {}
        }
        out.flush()?;
        for (seq, remark) in
            outcomes.remarks.iter().filter(|it| !matches!(it.1, Remark::Lasting(_)))
        {
            tracing::warn!("action {seq} {}", visible(&remark.to_string()));
        }
        Ok(if self.selected.has_lost_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn undo(&self, gate: &mut Gate<'_>, dry_run: bool, yes: bool) -> Result<ExitCode> {
        let Selected { store, outcomes, .. } = &self.selected;
        let restorer = store.restorer(Instant::now()).context("another undo is running")?;
        let mut is_whole = !self.selected.has_lost_some();
        match restorer.unfinished() {
            Some(_) if dry_run => say("An earlier undo was cut off, and would be finished first.")?,
            Some(id) => {
                say("Finishing an undo that was cut off.")?;
                is_whole &= self.restore(gate, &restorer, id, Vec::new())?;
            }
            None => {}
        }
        let plan = store.plan(&outcomes.records, &self.paths)?;
        self.show(&plan)?;
        if plan.steps.changes.is_empty() {
            say("Nothing to take back.")?;
        } else if !dry_run {
            ensure!(yes || confirm()?, "nothing was changed; `--yes` skips the question");
            is_whole &=
                self.restore(gate, &restorer, restorer.prepare(&plan)?, outcomes.actions.clone())?;
        }
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn show(&self, plan: &Plan) -> Result<()> {
        for (verb, path) in plan.listed() {
            say(format_args!("{verb:8} {}", self.shown(path)))?;
        }
        if let Some(files) = plan.unlisted() {
            say(format_args!("restore  {files}"))?;
        }
        for (path, why) in &plan.left {
            say(format_args!("leave    {}: {why}", self.shown(path)))?;
        }
        for (seq, remark) in &self.selected.outcomes.remarks {
            say(format_args!("Action {seq} {}.", visible(&remark.to_string())))?;
        }
        Ok(())
    }

    fn restore(
        &self,
        gate: &mut Gate<'_>,
        restorer: &Restorer<'_>,
        id: Id,
        actions: Vec<u64>,
    ) -> Result<bool> {
        let Restored { seq, paths, failures } =
            self.selected.restore(restorer, id, actions, |operation| gate.operate(operation))?;
        let files = super::counted(paths, "path");
        for (path, why) in &failures {
            tracing::error!("{} was not restored: {why}", self.shown(path));
        }
        let sudo = if gate.home.system().is_some() { "sudo " } else { "" };
        let done =
            if failures.is_empty() { format!("Done: {files}.") } else { "Partly done.".into() };
        say(format_args!(
            "{done} To take this back: `{sudo}sneck{} undo {seq}`",
            gate.home.option()
        ))?;
        Ok(failures.is_empty())
    }
}

struct Gate<'a> {
    home: &'a Home,
    /// Opened ahead, one for each request.
    streams: Vec<Stream>,
}

impl Gate<'_> {
    fn operate(&mut self, operation: Operation) -> Result<String> {
        let stream = self.streams.pop().map_or_else(|| request::connect(self.home), Ok)?;
        match request::exchange(&stream, &ControlRequest::Operate(operation))? {
            ControlReply::Done(done) => Ok(done),
            _ => bail!(OTHER_VERSION),
        }
    }
}

fn confirm() -> Result<bool> {
    write!(io::stderr(), "Go ahead? What is there now is saved first. [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
