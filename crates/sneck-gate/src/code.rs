//! A session's indexed code and its binding: what was served, and so may be sent.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};
use sneck_core::AbsPath;
use sneck_engine::{Lapse, ServedCode};
use sneck_log::merkle::Hash;
use sneck_span::{Binding, Fingerprints, ServedRecord, Span};

use crate::store::{self, Durability, Store};

pub const CHANGES: &str = "code_changes";
/// With a session's id, names the setting that holds the day of its binding's last use.
pub const USED_ON: &str = "code used by ";

/// The stored changes that make up a session's code. With none, the session has no binding.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub all: BTreeSet<i64>,
    /// Those that a door made at its launch.
    pub pinned: BTreeSet<i64>,
    /// Changes of either kind were pruned while the session was at rest.
    lost_own: bool,
    lost_pins: bool,
}

impl Changes {
    pub fn lapse(&self) -> Option<Lapse> {
        let own = self.lost_own && self.all.len() == self.pinned.len();
        own.then_some(Lapse::Own)
            .or((self.lost_pins && self.pinned.is_empty()).then_some(Lapse::Pins))
    }

    /// Each of a session's own changes builds on those before, so only pins can stay.
    fn without_pruned(&self, store: &Store) -> Result<Self> {
        let mut pinned = BTreeSet::new();
        for id in &self.pinned {
            pinned.extend(CodeChange::stored(store, *id)?.map(|_| *id));
        }
        Ok(Self {
            lost_own: self.lost_own || self.all.len() > self.pinned.len(),
            lost_pins: self.lost_pins || pinned.len() < self.pinned.len(),
            all: pinned.clone(),
            pinned,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum CodeChange {
    /// Files that are new to the session or changed, each with the key of its fingerprints.
    Index {
        root: AbsPath,
        index: String,
        files: Vec<(String, String)>,
    },
    Served(ServedRecord),
}

impl CodeChange {
    /// `None` if it was pruned.
    pub fn stored(store: &Store, id: i64) -> Result<Option<Self>> {
        let change: Option<Vec<u8>> = store.read(|sql| {
            let query = "SELECT change FROM code_changes WHERE id = ? AND length(change) > 0";
            Ok(sql.prepare_cached(query)?.query_row([id], |row| row.get(0)).optional()?)
        })?;
        change.map(|change| store.vault.reveal_json(CHANGES, &change)).transpose()
    }
}

/// What the changes add up to.
#[derive(Default)]
pub struct Code {
    applied: BTreeSet<i64>,
    /// For each root, the name of its latest index.
    pub indexes: BTreeMap<AbsPath, String>,
    /// A file that leaves the index stays here: else one line in an ignore file would free it.
    pub keys: BTreeMap<(AbsPath, String), String>,
    pub fingerprints: Fingerprints,
    pub binding: Binding,
    pub root: Hash,
    /// The day on which its use was last noted.
    used_on: i64,
}

pub fn today() -> i64 {
    jiff::Timestamp::now().as_second() / (24 * 3600)
}

/// Brings `code` up to date with the stored changes, and keeps those from being pruned. Gives the
/// changes that are left, if some were pruned before.
pub fn catch_up(
    store: &Store,
    session: &str,
    changes: &Changes,
    code: &mut Option<Box<Code>>,
) -> Result<Option<Changes>> {
    const UNREADABLE: &str = "this session's binding cannot be read";
    let mut left = None;
    if !apply_missing(store, changes, code).context(UNREADABLE)? {
        let left = left.insert(changes.without_pruned(store).context(UNREADABLE)?);
        ensure!(apply_missing(store, left, code).context(UNREADABLE)?, UNREADABLE);
    }
    if let Some(code) = code.as_mut().filter(|code| code.used_on != today()) {
        let (name, day) = (format!("{USED_ON}{session}"), today());
        store.commit(Durability::Committed, |log| {
            store::set_setting(log.sql, &name, Some(&day.to_string()))
        })?;
        code.used_on = day;
    }
    Ok(left)
}

/// False if something that the changes need was pruned.
fn apply_missing(store: &Store, changes: &Changes, code: &mut Option<Box<Code>>) -> Result<bool> {
    if code.as_ref().map_or(0, |code| code.applied.len()) < changes.all.len() {
        // Taken out, so that a failure leaves nothing half applied.
        let before = code.take().unwrap_or_default();
        let missing = Vec::from_iter(changes.all.difference(&before.applied).copied());
        *code = before.with(store, &missing)?;
        return Ok(code.is_some());
    }
    Ok(true)
}

impl ServedCode for Code {
    fn unserved_in(&self, text: &str) -> Vec<String> {
        self.fingerprints.unserved_in(text, &self.binding).iter().map(Span::to_string).collect()
    }

    fn unserved_at(&self, path: &AbsPath) -> Vec<String> {
        self.fingerprints.unserved_at(path, &self.binding).iter().map(Span::to_string).collect()
    }
}

impl Code {
    fn with(mut self: Box<Self>, store: &Store, ids: &[i64]) -> Result<Option<Box<Self>>> {
        let mut files_changed = false;
        for id in ids {
            match CodeChange::stored(store, *id)? {
                None => return Ok(None),
                Some(CodeChange::Served(grant)) => self.binding.restore(grant),
                Some(CodeChange::Index { root, index, files }) => {
                    for (path, key) in files {
                        let old = self.keys.insert((root.clone(), path), key.clone());
                        files_changed |= old != Some(key);
                    }
                    self.indexes.insert(root, index);
                }
            }
            self.applied.insert(*id);
        }
        if files_changed {
            // File by file, so that other sessions' records do not wait for all of it.
            let files = self.keys.iter().map(|((root, path), key)| {
                let query = "SELECT prints FROM code_prints WHERE key = ?";
                let prints: Option<Vec<u8>> = store.read(|sql| {
                    Ok(sql.prepare_cached(query)?.query_row([key], |row| row.get(0)).optional()?)
                })?;
                Ok(prints.map(|prints| (root.clone(), path.clone(), prints)))
            });
            let Some(files) = files.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
            self.fingerprints = Fingerprints::new(files);
        }
        self.root = self.binding.root();
        Ok(Some(self))
    }
}
