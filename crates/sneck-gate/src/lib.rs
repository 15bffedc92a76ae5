//! The process that owns the state: policy, pins, sessions, approvals, the key and the log.
//!
//! Each door has a thread that judges its actions from start to end, and takes a lock only for the
//! part that is shared. No hand-over between threads lies on a call's path, and one door's slow
//! answer about its files holds up no other door.

mod approvals;
mod budget;
mod channels;
mod code;
mod control;
mod door;
mod grants;
mod intent;
mod key;
mod lineage;
mod live_doors;
mod memory;
mod operations;
mod pinned_code;
mod pins;
mod policies;
mod policy_files;
mod process;
mod recovery;
mod session;
mod sessions;
mod spans;
mod spend;
mod store;
mod team;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::Sender;

pub use budget::spent_today;
pub use grants::read_grants;
pub use key::{ensure_key, read_key};
pub use policy_files::{PolicyFile, has_policy, load_policy, read_text};
pub use process::{Lifetime, Listening};
pub use recovery::{KeyChoice, Recovery, known_damage, log_fault};
use sneck_core::random;
use sneck_door::Home;
use sneck_policy::FrozenBy;
pub use spend::funds;
pub use team::{TEAM_FREEZE, stored_membership};

struct Gate {
    home: Home,
    /// What a command shown to a person needs in order to reach this home.
    home_option: String,
    /// Records before this one were written by an earlier process.
    first_seq: u64,
    store: store::Store,
    policies: policies::Policies,
    sessions: sessions::Sessions,
    approvals: approvals::Approvals,
    channels: channels::Channels,
    pins: pins::Pins,
    judge: intent::JudgeClient,
    doors: live_doors::LiveDoors,
    /// Held from reading the ledger to debiting it, and for every change to the `spend` folder.
    payments: parking_lot::Mutex<spend::Uncollected>,
    /// Held from a look at the model budget to the reservation.
    budget: parking_lot::Mutex<()>,
    /// Shared by the doors that add to sessions' code, and held alone to prune it.
    indexing: parking_lot::RwLock<()>,
    frozen: AtomicBool,
    team: team::Team,
    stop: Sender<Stop>,
}

struct Stop;

impl Gate {
    /// Whether it runs as an OS user of its own, out of its agents' reach.
    fn is_system(&self) -> bool {
        self.home.system().is_some()
    }

    fn frozen_by(&self) -> Option<FrozenBy> {
        let by_person = self.frozen.load(SeqCst).then_some(FrozenBy::Person);
        self.team.is_frozen().then_some(FrozenBy::Team).or(by_person)
    }

    /// Writes all that is waiting, signs it, and gives the checkpoint.
    fn seal(&self) -> anyhow::Result<String> {
        self.seal_within(None)
    }

    /// `patience` is how long to wait for each session.
    fn seal_within(&self, patience: Option<std::time::Duration>) -> anyhow::Result<String> {
        let saved = self.sessions.save_all(&self.store, patience);
        let checkpoint = self.store.seal()?;
        if !saved? {
            self.store.wants_sealing();
        }
        Ok(checkpoint)
    }
}

/// A name that someone else chose, made fit for a leaf, which can never be pruned.
fn stored_name(name: &str) -> String {
    sneck_core::text::shortened(sneck_flow::redact_text(name).as_str(), 200).into_owned()
}

/// A freeze outlasts the process, so this asks the database.
pub fn is_frozen(log: &sneck_log::Reader) -> anyhow::Result<bool> {
    Ok(store::setting(log.sql(), control::FROZEN)?.is_some())
}

fn hash_of(parts: &[&str]) -> String {
    use sha2::Digest;
    let mut hasher = sha2::Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}
