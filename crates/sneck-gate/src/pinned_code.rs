//! Carries what a door pinned at its launch to every session that it serves.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use sneck_os::process::ProcessId;

use crate::session::{Kept, Session};
use crate::store::Store;

/// A door outlives its agent's conversation, so what it pinned must hold in the next one too.
/// `loaded` is the session `from`, if it is in memory.
pub fn carry_pins(store: &Store, from: &str, loaded: Option<&Session>, to: &Session) -> Result<()> {
    let pinned = match loaded {
        Some(from) => from.state.lock().kept().code.pinned.clone(),
        None => Kept::stored(store, from)?.code.pinned,
    };
    add_pins(pinned, to);
    Ok(())
}

/// A door that serves HTTP has a session for each client, and what it pinned holds in them all.
pub fn pin_for_client(store: &Store, door_pid: u32, session: &Session) -> Result<()> {
    add_pins(made_by(store, &process_name(door_pid)?)?, session);
    Ok(())
}

pub fn made_by(store: &Store, door: &str) -> Result<BTreeSet<i64>> {
    store.read(|sql| {
        let mut query = sql.prepare_cached("SELECT id FROM code_changes WHERE pinned_by = ?")?;
        Ok(query.query_map([door], |row| row.get(0))?.collect::<Result<_, _>>()?)
    })
}

fn add_pins(pinned: BTreeSet<i64>, session: &Session) {
    let mut state = session.state.lock();
    if !pinned.is_subset(&state.kept().code.pinned) {
        state.keep().code.all.extend(&pinned);
        state.keep().code.pinned.extend(pinned);
    }
}

pub fn process_name(pid: u32) -> Result<String> {
    let process = crate::lineage::alone(pid).context("a door ended before it was known")?.process;
    Ok(format!("{} {}", process.pid, process.started))
}

pub fn is_running(door: &str) -> bool {
    let process = |(pid, started): (&str, &str)| {
        Some(ProcessId { pid: pid.parse().ok()?, started: started.to_owned() })
    };
    door.split_once(' ').and_then(process).is_some_and(|process| process.is_alive())
}
