//! What actions changed in files, and taking that back.

use std::path;
use std::time::Instant;

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_core::text::prefix;
use sneck_core::undo::{ChangeKind, Changed, size_text};
use sneck_log::Entry;
use sneck_undo::{Change, Id, Keys, NotFound, Plan, Restorer, Selected, Selection};

use super::reply::{ActionPath, NoSuchAction, Reply, Work};
use crate::app::App;
use crate::control::RefusedByGate;
use crate::fingerprint::fingerprint;

const MOST_FILES: usize = 200;
const MOST_COMPARED_BYTES: u64 = 2_000_000;
const LINES_A_FILE: usize = 1000;
const LINES_A_DIFF: usize = 10_000;
const BYTES_A_FILE: usize = 100_000;
const BYTES_A_DIFF: usize = 1_000_000;
const MOST_STEPS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Action(u64),
    Session(String),
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Diff {
    /// The first 200.
    files: Vec<ChangedFile>,
    count: usize,
    /// What a person must know beside the files, such as what cannot be taken back.
    remarks: Vec<String>,
    /// Why only the terminal can show this and take it back.
    withheld: Option<&'static str>,
    diff_command: String,
    undo_command: String,
}

#[derive(Serialize, JsonSchema)]
struct ChangedFile {
    /// From the top of the project, or else absolute.
    path: String,
    /// `created`, `modified` or `deleted`.
    change: &'static str,
    /// How many were added and removed, if it was compared as text.
    lines: Option<(usize, usize)>,
    /// A unified diff without the file's names.
    patch: String,
    /// Why the patch is not all.
    cut: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct UndoPlan {
    /// Up to 1,000 that are left alone, then up to 1,000 others.
    steps: Vec<UndoStep>,
    count: usize,
    remarks: Vec<String>,
    /// Confirms just these steps on the files as they are now; null if there is nothing to do.
    confirmation: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct UndoStep {
    /// `restore`, `remove`, `merge` or `leave`.
    verb: &'static str,
    path: String,
    /// Why it is left.
    why: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ConfirmedUndo {
    subject: Subject,
    /// From the plan that the person saw.
    confirmation: String,
}

#[derive(Serialize, JsonSchema)]
pub struct UndoResult {
    /// The undo's own action.
    seq: u64,
    paths: usize,
    failures: Vec<UndoStep>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionPath {
    id: String,
}

pub async fn of_action(work: Work, Path(ActionPath { seq }): Path<ActionPath>) -> Reply<Diff> {
    work.run(move |app| Subject::Action(seq).diff(app)).await
}

pub async fn of_session(work: Work, Path(SessionPath { id }): Path<SessionPath>) -> Reply<Diff> {
    work.run(move |app| Subject::Session(id).diff(app)).await
}

pub async fn plan(work: Work, Json(subject): Json<Subject>) -> Reply<UndoPlan> {
    work.run(move |app| {
        let selected = subject.select(app)?;
        let (plan, unfinished) = next_plan(&selected, &restorer(&selected)?)?;
        let top = selected.top();
        let left = plan.left.iter().map(|(path, why)| UndoStep::left(path, &top, why));
        let listed = plan.listed().map(|(verb, path)| (verb, shown(path, &top)));
        let listed = listed.chain(plan.unlisted().map(|files| ("restore", files.into())));
        let listed = Vec::from_iter(listed.map(|(verb, path)| UndoStep { verb, path, why: None }));
        let cut_off = "An earlier undo was cut off. This finishes it; then choose Undo again.";
        Ok(UndoPlan {
            count: plan.left.len() + listed.len(),
            steps: left.take(MOST_STEPS).chain(listed.into_iter().take(MOST_STEPS)).collect(),
            remarks: unfinished.map_or_else(|| remarks(&selected), |_| vec![cut_off.into()]),
            confirmation: confirmation(&plan),
        })
    })
    .await
}

pub async fn undo(work: Work, Json(asked): Json<ConfirmedUndo>) -> Reply<UndoResult> {
    work.run(move |app| {
        let selected = asked.subject.select(app)?;
        let restorer = restorer(&selected)?;
        let (plan, unfinished) = next_plan(&selected, &restorer)?;
        let changed = "[files-changed] nothing was done, since the files are no longer as they \
                       were when the steps were listed";
        ensure!(confirmation(&plan) == Some(asked.confirmation), RefusedByGate(changed.into()));
        let (id, actions) = match unfinished {
            Some(id) => (id, Vec::new()),
            None => (restorer.prepare(&plan)?, selected.outcomes.actions.clone()),
        };
        let done = selected.restore(&restorer, id, actions, |it| app.control.operate(it))?;
        let _the_next_look_will_tell = app.fresh_status();
        let top = selected.top();
        let failures = done.failures.iter().map(|(path, why)| UndoStep::left(path, &top, why));
        Ok(UndoResult { seq: done.seq, paths: done.paths, failures: failures.collect() })
    })
    .await
}

impl Subject {
    fn command(&self, app: &App, verb: &str) -> String {
        let sudo = if app.home.system().is_some() { "sudo " } else { "" };
        let which = match self {
            Self::Action(seq) => seq.to_string(),
            Self::Session(id) => {
                format!("--session {}", shlex::try_quote(id).unwrap_or_default())
            }
        };
        format!("{sudo}sneck{} {verb} {which}", app.home.option())
    }

    fn select(&self, app: &App) -> Result<Selected> {
        if let Some(why) = withheld(app)? {
            return Err(RefusedByGate(format!("{why} Run `{}`.", self.command(app, "undo"))).into());
        }
        let entries = self.entries(app)?;
        let log = app.log()?;
        let public = log.locked_key()?.map(|key| key.public());
        let keys = Keys { public, unlocked: app.key_of(&log)? };
        drop(log);
        Ok(Selected::open(app.home.path(), keys, &entries)?)
    }

    fn entries(&self, app: &App) -> Result<Vec<Entry>> {
        // A running gate may still hold the latest outcomes.
        let _none_runs = app.control.without_starting().status();
        let log = app.log()?;
        let selection = match self {
            Self::Action(seq) => {
                ensure!(*seq < log.size()?, NoSuchAction(*seq));
                Selection::Action(*seq)
            }
            Self::Session(id) => {
                ensure!(!id.is_empty(), NotFound::Session(id.clone()));
                let since = app.index.read().first_in_session(id).unwrap_or(0);
                Selection::Session { id: id.clone(), since }
            }
        };
        Ok(selection.entries(&log)?)
    }

    fn diff(&self, app: &App) -> Result<Diff> {
        let [diff_command, undo_command] = ["diff", "undo"].map(|verb| self.command(app, verb));
        let withheld = withheld(app)?;
        let mut diff = Diff { withheld, diff_command, undo_command, ..Diff::default() };
        if withheld.is_none() {
            let selected = self.select(app)?;
            let net = selected.store.net(&selected.outcomes.records)?;
            let mut room = (LINES_A_DIFF, BYTES_A_DIFF);
            for change in net.notable().take(MOST_FILES) {
                diff.files.push(ChangedFile::new(&selected, change, &mut room));
            }
            (diff.count, diff.remarks) = (net.notable().count(), remarks(&selected));
        } else if let Self::Action(_) = self
            && let Some(changes) = self.entries(app)?.pop().and_then(|it| it.detail?.changes)
        {
            let named = |it: &Changed| ChangedFile::named(it.path.to_string(), it.change);
            diff.files = changes.changed.iter().take(MOST_FILES).map(named).collect();
            diff.count = changes.count;
        }
        Ok(diff)
    }
}

impl ChangedFile {
    fn named(path: String, change: ChangeKind) -> Self {
        Self { path, change: change.as_str(), lines: None, patch: String::new(), cut: None }
    }

    /// `room` is the lines and bytes that the whole diff may still take.
    fn new(selected: &Selected, change: &Change, room: &mut (usize, usize)) -> Self {
        let top = selected.top();
        let mut file = Self::named(shown(&change.path, &top), change.kind());
        file.cut = if change.size() > MOST_COMPARED_BYTES {
            Some(format!("At {}, it is too large to compare here.", size_text(change.size())))
        } else if room.0 == 0 || room.1 == 0 {
            Some("The diff is too long to show this file too.".into())
        } else {
            match selected.store.diff(change, &top) {
                Err(error) => Some(format!("It cannot be shown: {error}.")),
                Ok(diff) if diff.patch.is_empty() => {
                    Some("A folder, a git file or an unsaved file has no lines to show.".into())
                }
                Ok(diff) if diff.patch.contains("\nGIT binary patch\n") => {
                    Some(format!("A binary file of {} is not shown.", size_text(change.size())))
                }
                Ok(diff) => {
                    file.lines = diff.lines;
                    file.take(&diff.patch, room).then(|| "The rest of this diff is cut.".into())
                }
            }
        };
        file
    }

    /// Takes what fits of a patch, and tells whether that is less than all.
    fn take(&mut self, patch: &str, room: &mut (usize, usize)) -> bool {
        // Inside a hunk, `--- ` is a removed line that starts with two dashes.
        let mut in_hunks = false;
        let mut lines = patch.split_inclusive('\n').filter(|line| {
            in_hunks = line.starts_with("@@") || in_hunks && !line.starts_with("diff ");
            in_hunks || line.starts_with("old mode") || line.starts_with("new mode")
        });
        let taken = String::from_iter(lines.by_ref().take(room.0.min(LINES_A_FILE)));
        self.patch = prefix(&taken, BYTES_A_FILE).into();
        room.0 = room.0.saturating_sub(self.patch.lines().count());
        room.1 = room.1.saturating_sub(self.patch.len());
        self.patch.len() < taken.len() || lines.next().is_some()
    }
}

impl UndoStep {
    fn left(path: &path::Path, top: &path::Path, why: &impl ToString) -> Self {
        Self { verb: "leave", path: shown(path, top), why: Some(why.to_string()) }
    }
}

fn withheld(app: &App) -> Result<Option<&'static str>> {
    if app.home.system().is_some() {
        return Ok(Some(
            "Under a system gate, files are read and restored only as their owner, which the \
             dashboard is not.",
        ));
    }
    let log = app.log()?;
    let is_locked = log.locked_key()?.is_some() && app.key_of(&log)?.is_none();
    Ok(is_locked.then_some("Saved files are encrypted, and the dashboard has no passphrase."))
}

fn restorer(selected: &Selected) -> Result<Restorer<'_>> {
    selected.store.restorer(Instant::now()).map_err(|error| match error {
        sneck_undo::Error::NotYet => RefusedByGate("another undo is running".into()).into(),
        other => other.into(),
    })
}

/// An undo that was cut off comes first, and is confirmed by itself.
fn next_plan(selected: &Selected, restorer: &Restorer<'_>) -> Result<(Plan, Option<Id>)> {
    let Selected { store, outcomes, .. } = selected;
    Ok(match restorer.unfinished().and_then(|id| Some((store.record(id).ok()?, id))) {
        Some((steps, id)) => (Plan { steps, ..Plan::default() }, Some(id)),
        None => (store.plan(&outcomes.records, &[])?, None),
    })
}

/// Each step holds what is there now, so this no longer fits once the steps are done.
fn confirmation(plan: &Plan) -> Option<String> {
    let steps = &plan.steps.changes;
    (!steps.is_empty()).then(|| fingerprint(&format!("{steps:?}{:?}", plan.left)))
}

fn remarks(selected: &Selected) -> Vec<String> {
    let remarks = selected.outcomes.remarks.iter();
    remarks.map(|(seq, remark)| format!("Action {seq} {remark}.")).collect()
}

fn shown(path: &path::Path, top: &path::Path) -> String {
    let short = path.strip_prefix(top).ok().filter(|_| top.parent().is_some() && path != top);
    short.unwrap_or(path).to_string_lossy().into()
}
