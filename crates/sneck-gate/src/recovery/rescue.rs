//! What a running gate does when its files are taken from under it.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::Result;
use sneck_door::Home;
use sneck_os::file::{self, Stamp};

use super::diagnosis::rescued;
use crate::store::{Draft, Durability};
use crate::{Gate, control, policies, read_key};

/// A home that is deleted later than this after an agent's last action is meant to be gone.
const AT_WORK: Duration = Duration::from_secs(5 * 60);
/// So that `rm -r` is done before anything is put back.
const SETTLE: Duration = Duration::from_millis(100);

/// The files by which other processes know of this gate.
pub struct Locks {
    lock: Option<u64>,
    shared_memory: Option<u64>,
}

fn inode(path: PathBuf) -> Option<u64> {
    Stamp::of(path).map(|stamp| stamp.inode)
}

fn shared_memory(home: &Home) -> PathBuf {
    home.database().with_extension("db-shm")
}

impl Locks {
    pub fn of(home: &Home) -> Self {
        Self { lock: inode(home.gate_lock()), shared_memory: inode(shared_memory(home)) }
    }

    pub fn has_lock(&self, home: &Home) -> bool {
        inode(home.gate_lock()) == self.lock
    }

    /// Puts back what it can. False if the gate has to end, so that another can begin anew.
    pub fn look(&self, gate: &Gate) -> Result<bool> {
        let (home, store) = (&gate.home, &gate.store);
        let checked = store.check_files();
        if store.damage().is_some() || home.damage_note().exists() {
            return Ok(false);
        }
        if !self.has_lock(home) || inode(shared_memory(home)) != self.shared_memory {
            let remark = "a lock of the gate's was deleted, so it ends; the next action starts it";
            let _ending_anyway = Draft::control(remark).and_then(|it| store.record_soon(it));
            return Ok(false);
        }
        checked?;
        if read_key(home).ok().flatten().is_none() {
            file::replace(&home.signing_key(), store.key.to_hex())?;
            let remark = "the signing key was deleted or damaged, and the gate has put it back";
            store.record(Draft::control(remark)?, Durability::Synced)?;
        }
        store.keep_reserve().map(|()| true)
    }
}

/// Leaves what `sneck recover` needs, and keeps other gates from starting until it has run.
pub fn rescue(gate: &Gate, locks: &Locks, why: &str) -> Result<()> {
    let (home, store) = (&gate.home, &gate.store);
    std::thread::sleep(SETTLE);
    let is_home_gone = !locks.has_lock(home);
    if is_home_gone && !store.is_deleted() && !store.is_in_place() {
        // The home was moved away, and has all its files.
        return store.close();
    }
    let is_at_work = gate.doors.idle_for() < AT_WORK || gate.frozen_by().is_some();
    let has_place = home.gate_path().parent().is_some_and(|parent| parent.exists());
    if home.damage_note().exists() || is_home_gone && !(is_at_work && has_place) {
        return Ok(());
    }
    file::create_private_folder(home.gate_path())?;
    let home_gone = "sneck's home was deleted while agents were at work, with any secrets, saved \
                     files and wallet in it";
    // Not by a draft: on a full disk, an empty note is better than none.
    let noted = fs::write(home.damage_note(), if is_home_gone { home_gone } else { why });
    file::create_private_folder(&rescued(home))?;
    file::replace(&rescued(home).join("key"), store.key.to_hex())?;
    if gate.frozen.load(SeqCst) {
        control::note_freeze(home, true)?;
    }
    let put_back =
        is_home_gone.then(|| policies::put_back(home, store).and(gate.team.put_back(home)));
    store.rescue_into(&rescued(home).join("sneck.db"));
    put_back.transpose().and(noted.map_err(Into::into))
}
