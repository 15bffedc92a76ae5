//! Saving a memory as chunks, each of which costs what was learned since the last.

use serde::{Deserialize, Serialize};

use super::partitions::Additions;
use super::{Alerts, Memory};

/// Chunks may add up to this much beyond twice the last whole one before they are replaced.
const SLACK_BYTES: usize = 1 << 20;
/// Past this many unsaved hashes, saving everything is as cheap.
const MOST_PENDING: usize = 1 << 17;

pub struct Saved {
    /// This chunk replaces all earlier ones.
    pub whole: bool,
    pub bytes: Vec<u8>,
}

pub type RestoreError = serde_json::Error;

#[derive(Serialize, Deserialize)]
struct Chunk {
    batches: Vec<Additions>,
    alerts: Alerts,
}

#[derive(Default)]
pub(super) struct Journal {
    pending: Vec<Additions>,
    pending_hashes: usize,
    saved_alerts: Alerts,
    whole_bytes: usize,
    added_bytes: usize,
}

impl Journal {
    pub fn note(&mut self, batch: Additions) {
        self.pending_hashes += batch.2.len();
        if self.pending_hashes > MOST_PENDING {
            self.pending.clear();
        } else if !batch.2.is_empty() {
            self.pending.push(batch);
        }
    }
}

impl Memory {
    /// What has changed since the last call. It holds hashes and the names of tools and hosts.
    pub fn take_changes(&mut self) -> Option<Saved> {
        let journal = &mut self.journal;
        if journal.pending_hashes == 0 && journal.saved_alerts == self.alerts {
            return None;
        }
        let whole = journal.pending_hashes > MOST_PENDING
            || journal.added_bytes > 2 * journal.whole_bytes + SLACK_BYTES;
        let pending = std::mem::take(&mut journal.pending);
        let batches = if whole { self.partitions.batches() } else { pending };
        let bytes = serde_json::to_vec(&Chunk { batches, alerts: self.alerts.clone() }).ok()?;
        journal.pending_hashes = 0;
        journal.saved_alerts = self.alerts.clone();
        if whole {
            (journal.whole_bytes, journal.added_bytes) = (bytes.len(), 0);
        } else {
            journal.added_bytes += bytes.len();
        }
        Some(Saved { whole, bytes })
    }

    pub fn restore(key: [u8; 32], chunks: &[Vec<u8>]) -> Result<Self, RestoreError> {
        let mut memory = Self::new(key);
        for bytes in chunks {
            let chunk: Chunk = serde_json::from_slice(bytes)?;
            chunk.batches.into_iter().for_each(|Additions(partition, origin, hashes)| {
                memory.keep(partition, &origin, hashes)
            });
            memory.alerts = chunk.alerts;
        }
        memory.journal = Journal {
            saved_alerts: memory.alerts.clone(),
            added_bytes: chunks.iter().map(Vec::len).sum(),
            ..Journal::default()
        };
        Ok(memory)
    }
}
