//! A session's indexed code and its binding: what was served, and so may be sent.

mod pins;
mod prune;
mod serve;
mod tripwire;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
pub use pins::{carry_pins, pin_for_client};
pub use prune::prune_daily;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};
pub use serve::answer;
use sneck_log::merkle::Hash;
use sneck_span::{Binding, Fingerprints, Grant};
pub use tripwire::{find, own_reads};

use crate::session::{Kept, State};
use crate::store::Store;

pub const SCHEMA: &str = include_str!("schema.sql");

const CHANGES: &str = "code_changes";

/// The stored changes that make up a session's code. With none, the session has no binding.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    all: BTreeSet<i64>,
    /// Those that a door made at its launch.
    pinned: BTreeSet<i64>,
    /// Changes of either kind were pruned while the session was at rest.
    lost_own: bool,
    lost_pins: bool,
}

/// The kind of index that was pruned, and whose place none has taken.
#[derive(Clone, Copy)]
enum Lapse {
    Own,
    Pins,
}

impl Changes {
    fn stored(store: &Store, session: &str) -> Result<Self> {
        let kept: Vec<u8> = store.read(|sql| {
            let query = "SELECT state FROM sessions WHERE id = ?";
            Ok(sql.prepare_cached(query)?.query_row([session], |row| row.get(0))?)
        })?;
        Ok(store.vault.reveal_json::<Kept>(session, &kept)?.code)
    }

    fn lapse(&self) -> Option<Lapse> {
        let own = self.lost_own && self.all.len() == self.pinned.len();
        own.then_some(Lapse::Own)
            .or((self.lost_pins && self.pinned.is_empty()).then_some(Lapse::Pins))
    }

    /// Each of a session's own changes builds on those before, so only pins can stay.
    fn without_pruned(&self, store: &Store) -> Result<Self> {
        let mut pinned = BTreeSet::new();
        for id in &self.pinned {
            pinned.extend(Change::stored(store, *id)?.map(|_| *id));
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
enum Change {
    /// Files that are new to the session or changed, each with the key of its fingerprints.
    Index {
        root: String,
        index: String,
        files: Vec<(String, String)>,
    },
    Served(Grant),
}

impl Change {
    /// `None` if it was pruned.
    fn stored(store: &Store, id: i64) -> Result<Option<Self>> {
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
    indexes: BTreeMap<String, String>,
    /// A file that leaves the index stays here: else one line in an ignore file would free it.
    keys: BTreeMap<(String, String), String>,
    fingerprints: Fingerprints,
    binding: Binding,
    root: Hash,
    /// The day on which its use was last noted.
    used_on: i64,
}

/// The root of the binding in force, if there is one.
pub fn binding_root(state: &State) -> Option<Hash> {
    state.code.as_ref().map(|code| code.root)
}

/// Brings `state.code` up to date with the stored changes, and keeps those from being pruned.
fn catch_up(store: &Store, session: &str, state: &mut State) -> Result<()> {
    const UNREADABLE: &str = "this session's binding cannot be read";
    if !apply_missing(store, state).context(UNREADABLE)? {
        state.keep().code = state.kept().code.without_pruned(store).context(UNREADABLE)?;
        ensure!(apply_missing(store, state).context(UNREADABLE)?, UNREADABLE);
    }
    if let Some(code) = state.code.as_mut().filter(|code| code.used_on != prune::today()) {
        code.used_on = prune::note_use(store, session)?;
    }
    Ok(())
}

/// False if something that the changes need was pruned.
fn apply_missing(store: &Store, state: &mut State) -> Result<bool> {
    let applied = state.code.as_ref().map_or(0, |code| code.applied.len());
    if applied < state.kept().code.all.len() {
        // Taken out, so that a failure leaves nothing half applied.
        let code = state.code.take().unwrap_or_default();
        let missing = Vec::from_iter(state.kept().code.all.difference(&code.applied).copied());
        let Some(code) = code.with(store, &missing)? else { return Ok(false) };
        state.code = Some(code);
    }
    Ok(true)
}

impl Code {
    fn with(mut self: Box<Self>, store: &Store, ids: &[i64]) -> Result<Option<Box<Self>>> {
        let mut files_changed = false;
        for id in ids {
            match Change::stored(store, *id)? {
                None => return Ok(None),
                Some(Change::Served(grant)) => self.binding.restore(grant),
                Some(Change::Index { root, index, files }) => {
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
