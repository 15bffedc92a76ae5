//! Deletes the changes and fingerprints that no recent session needs.
//!
//! No session's state is written here. One that is taken up after its changes are gone finds that
//! out by itself, and asks until it has an index again.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rusqlite::types::FromSql;
use rusqlite::{Params, ToSql, params};
use sneck_engine::Lapse;

use crate::code::{CodeChange, USED_ON, today};
use crate::session::Kept;
use crate::store::{Durability, Store};
use crate::{Gate, pinned_code};

const DAY: Duration = Duration::from_secs(24 * 3600);
const ROWS_AT_ONCE: usize = 50;

/// Never returns.
pub fn prune_daily(gate: &Arc<Gate>) -> Result<()> {
    loop {
        if let Err(error) = prune(gate) {
            tracing::warn!("old fingerprints of code cannot be pruned: {error:#}");
        }
        std::thread::sleep(DAY);
    }
}

fn prune(gate: &Gate) -> Result<()> {
    let (store, _nothing_is_added) = (&gate.store, gate.indexing.write());
    // An index goes after what was served from it, so that no crash leaves a binding without one.
    let changes: Vec<i64> = column(store, "SELECT id FROM code_changes ORDER BY id DESC", [])?;
    let prints: Vec<String> = column(store, "SELECT key FROM code_prints", [])?;
    if changes.is_empty() && prints.is_empty() {
        return Ok(());
    }
    // Sessions' lists of changes are read as they are stored.
    gate.seal()?;
    let needed = Needed::now(store)?;
    let mut unneeded = changes.iter().filter(|id| !needed.changes.contains(id)).peekable();
    // The highest row stays, empty. SQLite would give its number to another session's change.
    let highest = unneeded.next_if(|id| Some(*id) == changes.first());
    let empty = "UPDATE code_changes SET change = x'', pinned_by = NULL WHERE id = ?";
    for_each_row(store, empty, highest)?;
    for_each_row(store, "DELETE FROM code_changes WHERE id = ?", unneeded)?;
    let unneeded = prints.iter().filter(|key| !needed.prints.contains(*key));
    for_each_row(store, "DELETE FROM code_prints WHERE key = ?", unneeded)
}

#[derive(Default)]
struct Needed {
    changes: HashSet<i64>,
    prints: HashSet<String>,
}

impl Needed {
    fn now(store: &Store) -> Result<Self> {
        let (mut needed, mut pinned) = (Self::default(), pins_of_running_doors(store)?);
        for session in recent_sessions(store)? {
            let changes = Kept::stored(store, &session)?.code;
            needed.add(store, changes.all.difference(&changes.pinned).copied())?;
            pinned.extend(changes.pinned);
        }
        // A pin goes from session to session, so no later change outdates its files.
        pinned.into_iter().try_for_each(|pin| needed.add(store, [pin]))?;
        Ok(needed)
    }

    /// Of a file that these changes name several times, only the last fingerprints count.
    fn add(&mut self, store: &Store, ids: impl IntoIterator<Item = i64>) -> Result<()> {
        let mut latest = HashMap::new();
        for id in ids {
            self.changes.insert(id);
            if let Some(CodeChange::Index { root, files, .. }) = CodeChange::stored(store, id)? {
                latest.extend(files.into_iter().map(|(path, key)| ((root.clone(), path), key)));
            }
        }
        self.prints.extend(latest.into_values());
        Ok(())
    }
}

/// Forgets the others.
fn recent_sessions(store: &Store) -> Result<Vec<String>> {
    let forget = "DELETE FROM settings WHERE name GLOB ? || '*' AND CAST(value AS INTEGER) < ?";
    store.commit(Durability::Committed, |log| {
        Ok(log.sql.execute(forget, params![USED_ON, today() - Lapse::AFTER_DAYS])?)
    })?;
    let recent = "SELECT substr(name, length(?1) + 1) FROM settings WHERE name GLOB ?1 || '*'";
    column(store, recent, [USED_ON])
}

fn pins_of_running_doors(store: &Store) -> Result<BTreeSet<i64>> {
    let doors = "SELECT DISTINCT pinned_by FROM code_changes WHERE pinned_by IS NOT NULL";
    let mut pinned = BTreeSet::new();
    for door in
        column::<String>(store, doors, [])?.iter().filter(|door| pinned_code::is_running(door))
    {
        pinned.extend(pinned_code::made_by(store, door)?);
    }
    Ok(pinned)
}

fn column<T: FromSql>(store: &Store, query: &str, values: impl Params) -> Result<Vec<T>> {
    store.read(|sql| {
        Ok(sql.prepare(query)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

/// A few rows at a time, so that no call waits for all of it.
fn for_each_row(
    store: &Store,
    statement: &str,
    keys: impl IntoIterator<Item = impl ToSql>,
) -> Result<()> {
    let mut keys = keys.into_iter().peekable();
    while keys.peek().is_some() {
        store.commit(Durability::Committed, |log| {
            let mut statement = log.sql.prepare_cached(statement)?;
            keys.by_ref()
                .take(ROWS_AT_ONCE)
                .try_for_each(|key| statement.execute([key]).map(drop))?;
            Ok(())
        })?;
        // A thread that takes the lock again at once would keep it from the doors.
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
