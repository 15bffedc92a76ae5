//! What a session has taken in, and from where.

pub(crate) mod given;
mod journal;
mod known;
mod learn;
pub(crate) mod partitions;
pub(crate) mod recent;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

pub use journal::{RestoreError, Saved};
use partitions::{Additions, Partition, Partitions, Provenance};
use recent::{Habits, Tails};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::labels::Label;
use crate::redact::Redactor;
use crate::secrets::prints::Prints;

const MOST_BROWSERS: usize = 16;

/// Labels the result of an action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub(crate) origin: Provenance,
    pub(crate) label: Label,
    pub(crate) hosts: Vec<String>,
    pub(crate) browser: bool,
}

/// What is saved beside the partitions.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alerts {
    /// The latest result that spoke to the agent, and how.
    pub instructed: Option<(Provenance, String)>,
    /// No action has been flagged for that result yet.
    pub unreported: bool,
    /// The first result with other people's text in it.
    pub stranger: Option<Provenance>,
    /// The first credentials or restricted data that came in.
    pub restricted: Option<Provenance>,
    /// Untrusted text named more destinations than there is room for, last in this action.
    pub flooded: Option<Provenance>,
    /// The host that each server's browser is on.
    pub pages: BTreeMap<String, String>,
}

/// One for each session.
pub struct Memory {
    hasher: SipHasher13,
    prints: Prints,
    journal: journal::Journal,
    given: given::Given,
    pub(crate) partitions: Partitions,
    pub(crate) alerts: Alerts,
    pub(crate) tails: Tails,
    pub(crate) habits: Habits,
}

impl Memory {
    pub fn new(key: [u8; 32]) -> Self {
        Self {
            hasher: SipHasher13::new_with_key(&key.first_chunk().copied().unwrap_or_default()),
            prints: Prints::new(key),
            journal: journal::Journal::default(),
            given: given::Given::default(),
            partitions: Partitions::default(),
            alerts: Alerts::default(),
            tails: Tails::default(),
            habits: Habits::default(),
        }
    }

    pub fn has_read_untrusted(&self) -> bool {
        self.alerts.stranger.is_some() || self.alerts.instructed.is_some()
    }

    /// The redactor for this session's payloads: it also masks the secrets that have no shape.
    pub fn redactor(&self) -> Redactor<'_> {
        Redactor::knowing(
            (self.partitions.holds_any(&Partition::SECRETS) || !self.given.is_empty())
                .then_some(self),
        )
    }

    /// The redactor for a result, which may be the text of a credential file.
    pub fn redactor_for(&self, source: &Source) -> Redactor<'_> {
        self.redactor().in_file(source.label.credentials)
    }

    pub(crate) fn turn_page(&mut self, source: &Source, host: &str) {
        if let Some(tool) = source.origin.tool.as_ref().filter(|_| source.browser) {
            if self.alerts.pages.len() >= MOST_BROWSERS {
                self.alerts.pages.pop_first();
            }
            self.alerts.pages.insert(tool.server.clone(), host.to_owned());
        }
    }

    pub(crate) fn hash(&self, text: &str) -> u64 {
        self.hasher.hash(text.as_bytes())
    }

    pub(crate) fn find(&self, partition: Partition, name: &str) -> Option<&Provenance> {
        self.partitions.get(partition, self.hash(name))
    }

    /// Visits each block of a known secret in the folded text.
    pub(crate) fn for_each_known<'a>(
        &'a self,
        letters: &[u8],
        visit: &mut impl FnMut(Range<usize>, &'a Provenance),
    ) {
        self.prints.search(letters, &mut |place, print| {
            if let Some(origin) = self.secret(print) {
                visit(place, origin);
            }
        });
    }

    fn secret(&self, print: u64) -> Option<&Provenance> {
        Partition::SECRETS.iter().find_map(|partition| self.partitions.get(*partition, print))
    }

    pub(crate) fn keep(&mut self, partition: Partition, origin: &Provenance, hashes: Vec<u64>) {
        if hashes.is_empty() {
            return;
        }
        let mut batch = Additions(partition, origin.clone(), hashes);
        let thinned = self.partitions.add(&mut batch);
        match partition {
            Partition::Untrusted | Partition::Repeated if thinned => {
                self.alerts.flooded = Some(origin.clone())
            }
            _ if !Partition::SECRETS.contains(&partition) => {}
            _ if thinned => self.prints.index(
                Partition::SECRETS.iter().flat_map(|partition| self.partitions.hashes(*partition)),
            ),
            _ => batch.2.iter().for_each(|print| self.prints.add(*print)),
        }
        if partition != Partition::Stored {
            self.journal.note(batch);
        }
    }
}
