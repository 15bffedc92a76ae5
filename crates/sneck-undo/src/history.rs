//! Finds in the log which actions a person means, and in the store what they changed.

use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};
use std::time::Instant;

use sneck_core::undo::{Changes, Saving, UNDO_DOOR};
use sneck_core::{Effect, EffectKind, Outcome, Tag, Target};
use sneck_log::{Entry, Filter, LogError, Reader};
use sneck_os::path::native;

use crate::error::Error;
use crate::objects::Id;
use crate::store::Store;
use crate::version::Record;

pub enum Selection {
    /// Or all the actions that followed, if that record is a prompt.
    Action(u64),
    /// All that was done for the same prompt as this action.
    Prompt(u64),
    /// The start of its id is enough.
    Session { id: String, since: u64 },
}

#[derive(Debug, thiserror::Error)]
pub enum NotFound {
    #[error("{0} is no action or prompt; `sneck log` lists them")]
    Action(u64),
    #[error(
        "no session with such actions starts with `{0}`; `sneck log --json` names each action's"
    )]
    Session(String),
    #[error("several sessions start with `{0}`; give more of the id")]
    Ambiguous(String),
    #[error(transparent)]
    Log(#[from] LogError),
}

/// What some actions changed.
#[derive(Default)]
pub struct Outcomes {
    /// In the order in which the actions ended.
    pub records: Vec<Record>,
    /// The actions of those records.
    pub actions: Vec<u64>,
    /// What the person must know of an action beside that.
    pub remarks: Vec<(u64, Remark)>,
}

#[derive(Debug, thiserror::Error)]
pub enum Remark {
    #[error("has no end on record, so all that has changed since it began counts as its own")]
    Open,
    #[error(
        "has no end on record, and is left out; name it alone to compare with what is there now"
    )]
    OpenAndLeft,
    #[error("ran beside another command, whose changes may be among its own")]
    Shared,
    #[error("cannot be taken back: {0}")]
    Lost(Error),
    #[error("cannot be taken back: nothing was saved for it")]
    Unsaved,
    #[error("did what cannot be taken back: {0}")]
    Lasting(String),
}

impl Selection {
    /// Oldest first.
    pub fn entries(&self, log: &Reader) -> Result<Vec<Entry>, NotFound> {
        let all = |filter: Filter, is_wanted: &dyn Fn(&Entry) -> bool| {
            let mut entries = Vec::new();
            log.entries(&filter, |entry| {
                entries.extend(Some(entry).filter(is_wanted));
                Ok::<_, LogError>(Continue(()))
            })?;
            Ok::<_, NotFound>(entries)
        };
        match *self {
            Self::Action(seq) | Self::Prompt(seq) => {
                let intent = match log.action(seq, &Filter::default())? {
                    Some(entry) if matches!(self, Self::Action(_)) => return Ok(vec![entry]),
                    Some(entry) => entry.intent,
                    None => log.prompt(seq)?.ok_or(NotFound::Action(seq))?.seq,
                };
                all(Filter { from_seq: intent, ..Filter::default() }, &|entry| {
                    entry.intent == intent
                })
            }
            Self::Session { ref id, since } => {
                let filter =
                    Filter { from_seq: since, session: Some(id.clone()), ..Filter::default() };
                let entries = all(filter, &|entry| entry.door != UNDO_DOOR)?;
                let first = entries.first().ok_or_else(|| NotFound::Session(id.clone()))?;
                let is_one = entries.iter().all(|entry| entry.session == first.session);
                is_one.then_some(entries).ok_or_else(|| NotFound::Ambiguous(id.clone()))
            }
        }
    }
}

/// An agent's latest action that changed one of the `paths`, or with none, anything in the project
/// around `here`.
pub fn latest_change(
    log: &Reader,
    here: &Path,
    paths: &[PathBuf],
) -> Result<Option<Entry>, LogError> {
    let mut found = None;
    log.entries(&Filter { newest_first: true, ..Filter::default() }, |entry| {
        let (Some(saving), Some(changes)) = (saving_of(&entry), changes_of(&entry)) else {
            return Ok::<_, LogError>(Continue(()));
        };
        let touches =
            |path: &Path| changes.changed.iter().any(|it| native(&it.path).starts_with(path));
        let holds = |path: &Path| {
            saving.project.as_ref().is_some_and(|project| path.starts_with(native(project)))
        };
        let is_cut = changes.count > changes.changed.len();
        let is_meant = match paths {
            [] => changes.count > 0 && (holds(here) || touches(here)),
            _ => paths.iter().any(|path| touches(path) || is_cut && holds(path)),
        };
        found = Some(entry).filter(|entry| is_meant && entry.door != UNDO_DOOR);
        Ok(if found.is_some() { Break(()) } else { Continue(()) })
    })?;
    Ok(found)
}

pub fn saving_of(entry: &Entry) -> Option<&Saving> {
    entry.detail.as_ref()?.saving.as_ref()
}

fn changes_of(entry: &Entry) -> Option<&Changes> {
    entry.detail.as_ref()?.changes.as_ref()
}

impl Store {
    /// An action with no end on record counts only if it is the one entry: a person may have
    /// refused it in their agent, and have changed those files by hand since.
    pub fn outcomes(&self, entries: &[Entry], deadline: Instant) -> Result<Outcomes, Error> {
        let (mut outcomes, mut found) = (Outcomes::default(), Vec::new());
        let ended = std::collections::HashMap::<Id, u64>::from_iter(
            self.actions_since(0)?.into_iter().map(|(time, id)| (id, time)),
        );
        for entry in entries.iter().filter(|entry| entry.ran() != Some(false)) {
            let mut remark = |remark| outcomes.remarks.push((entry.seq, remark));
            let effects = entry.detail.iter().flat_map(|detail| &detail.effects);
            let is_local = changes_of(entry).is_some_and(|changes| changes.count > 0);
            if let Some(effect) = effects.clone().find(|effect| lasts(effect, is_local)) {
                remark(Remark::Lasting(match effect.command.as_slice() {
                    [] => format!("{} ({effect})", entry.tool),
                    words => words.join(" "),
                }));
            }
            let id = changes_of(entry).and_then(|changes| Id::parse(changes.record.as_ref()?));
            let record = match (saving_of(entry), changes_of(entry), id) {
                (.., Some(id)) => self.record(id),
                (Some(_), Some(_), None) => continue,
                (Some(saving), None, _) if entries.len() == 1 => {
                    remark(Remark::Open);
                    self.changed_since(&saving.pending, deadline)
                }
                (Some(saving), None, _) => {
                    if saving.expects != sneck_core::undo::Expects::Nothing {
                        remark(Remark::OpenAndLeft);
                    }
                    continue;
                }
                (None, ..) => {
                    let changes_files = |it: &Effect| {
                        it.path().is_some()
                            && matches!(
                                it.kind,
                                EffectKind::Write | EffectKind::Delete | EffectKind::Exec
                            )
                    };
                    if entry.outcome != Outcome::Unknown && effects.clone().any(changes_files)
                        || entry.detail.is_none()
                    {
                        remark(Remark::Unsaved);
                    }
                    continue;
                }
            };
            match record.map(|record| self.settled(record)) {
                Ok(record) => {
                    if record.is_shared {
                        remark(Remark::Shared);
                    }
                    found.push((id.and_then(|id| ended.get(&id)), entry.seq, record));
                }
                Err(error @ (Error::Pruned | Error::Damaged)) => remark(Remark::Lost(error)),
                Err(error) => return Err(error),
            }
        }
        found.sort_by_key(|(ended, seq, _)| (*ended, *seq));
        (outcomes.actions, outcomes.records) =
            found.into_iter().map(|(_, seq, it)| (seq, it)).unzip();
        Ok(outcomes)
    }
}

/// Whether the effect is on something else than files. `is_local`: the action changed some.
fn lasts(effect: &Effect, is_local: bool) -> bool {
    let is_git = effect.command.first().is_some_and(|program| program == "git");
    [Tag::Publish, Tag::Upload, Tag::System].iter().any(|tag| effect.has(*tag))
        || match (effect.kind, &effect.target) {
            _ if effect.has(Tag::Housekeeping) => false,
            (EffectKind::Spend, _) | (EffectKind::Send, Some(Target::Recipient(_))) => true,
            (EffectKind::Send, None) => effect.command.is_empty(),
            (EffectKind::Write | EffectKind::Delete, None | Some(Target::Sql(_))) => {
                !is_local && !is_git
            }
            _ => false,
        }
}
