//! The steps that the command line and the dashboard share, once a person has chosen actions.

use std::num::ParseIntError;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sneck_core::Outcome;
use sneck_core::undo::{Limits, Saving};
use sneck_log::Entry;
use sneck_proto::Operation;

use crate::error::Error;
use crate::history::{Outcomes, Remark, saving_of};
use crate::objects::Id;
use crate::restore::{Failures, Restorer};
use crate::store::{Keys, Store};

/// The actions that a person means, and the store that has their files. It holds off pruning.
pub struct Selected {
    pub store: Store,
    pub outcomes: Outcomes,
    saving: Saving,
}

pub struct Restored {
    /// The undo's own action.
    pub seq: u64,
    pub paths: usize,
    pub failures: Failures,
}

/// How long a person's own command waits for the store.
pub fn patience() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

impl Selected {
    /// A person's own command saves files of any size.
    pub fn open(home: &Path, keys: Keys, entries: &[Entry]) -> Result<Self, Error> {
        let limits = Limits { max_file: u64::MAX, max_size: u64::MAX, ..Limits::default() };
        let store = Store::open(home, limits, keys, patience())?;
        let outcomes = store.outcomes(entries, patience())?;
        let saving = entries.iter().find_map(saving_of).cloned().unwrap_or_default();
        Ok(Self { store, outcomes, saving })
    }

    /// Where the names in a patch start.
    pub fn top(&self) -> PathBuf {
        self.saving.project.as_ref().map_or("/".into(), sneck_os::path::native)
    }

    pub fn has_lost_some(&self) -> bool {
        self.outcomes.remarks.iter().any(|(_, remark)| matches!(remark, Remark::Lost(_)))
    }

    /// Nothing is touched until the gate has found that a person asks, and has recorded it.
    pub fn restore<E: From<Error> + From<ParseIntError>>(
        &self,
        restorer: &Restorer<'_>,
        id: Id,
        actions: Vec<u64>,
        mut operate: impl FnMut(Operation) -> Result<String, E>,
    ) -> Result<Restored, E> {
        let mut changes = self.store.record(id).unwrap_or_default().summary(Some(id));
        let paths = changes.count;
        changes.cut();
        let (saving, changes) = (self.saving.clone().into(), changes.into());
        let seq = operate(Operation::Undo { actions, saving, changes })?.parse::<u64>()?;
        let failures = restorer.restore(id)?;
        let outcome = if failures.is_empty() { Outcome::Ok } else { Outcome::Error };
        operate(Operation::Undone { seq, outcome })?;
        Ok(Restored { seq, paths, failures })
    }
}
