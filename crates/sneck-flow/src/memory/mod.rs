//! What a session has taken in, and from where.

mod journal;
mod known;
mod learn;
pub(crate) mod shelves;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

pub use journal::{RestoreError, Saved};
use serde::{Deserialize, Serialize};
use shelves::{Batch, Origin, Shelf, Shelves};
use siphasher::sip::SipHasher13;
use sneck_core::{Action, Finding, Json, Surroundings, Target};

use crate::Redactor;
use crate::exits::{Place, Way, exits, is_browser};
use crate::findings::{self, Case, Habits, Step, Tails};
use crate::labels::Label;
use crate::secrets::prints::Prints;
use crate::words::{Mention, addressed_words, canonical, for_each_mention, name_words};

const LONGEST_FIELD: usize = 128;
const MOST_BROWSERS: usize = 16;

/// An action, with what the server and the policy say about its tool.
pub struct Call<'a> {
    pub action: &'a Action,
    pub definition: Option<&'a Json>,
    pub tags: &'a [String],
    pub scope: Option<&'a str>,
    pub surroundings: &'a Surroundings,
}

/// What memory holds against an action, and what it will note if the action goes ahead.
pub struct Inspection {
    pub findings: Vec<Finding>,
    source: Source,
    tails: Option<Tails>,
    step: Step,
    visited: Vec<u64>,
    repeated: Vec<u64>,
}

impl Inspection {
    /// For the result of an action that never went ahead here.
    pub fn into_source(self) -> Source {
        self.source
    }
}

/// Labels the result of an action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    origin: Origin,
    label: Label,
    hosts: Vec<String>,
    browser: bool,
}

/// What is saved beside the shelves.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alerts {
    /// The latest result that spoke to the agent, and how.
    pub instructed: Option<(Origin, String)>,
    /// No action has been flagged for that result yet.
    pub unreported: bool,
    /// The first result with other people's text in it.
    pub stranger: Option<Origin>,
    /// The first credentials or restricted data that came in.
    pub restricted: Option<Origin>,
    /// Untrusted text named more destinations than there is room for, last in this action.
    pub flooded: Option<Origin>,
    /// The host that each server's browser is on.
    pages: BTreeMap<String, String>,
}

/// One for each session.
pub struct Memory {
    hasher: SipHasher13,
    prints: Prints,
    journal: journal::Journal,
    pub(crate) shelves: Shelves,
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
            shelves: Shelves::default(),
            alerts: Alerts::default(),
            tails: Tails::default(),
            habits: Habits::default(),
        }
    }

    /// The redactor for this session's payloads: it also masks the secrets that have no shape.
    pub fn redactor(&self) -> Redactor<'_> {
        Redactor(self.shelves.holds_any(&Shelf::SECRETS).then_some(self))
    }

    pub fn inspect(&self, call: &Call) -> Inspection {
        let tool = &call.action.tool;
        let words = name_words(&format!("{} {}", tool.server, tool.name));
        let page = self.alerts.pages.get(&tool.server).map(String::as_str);
        let case = Case { memory: self, call, exits: exits(call, &words, page), words: &words };
        let step = Step::of(&case);
        let (findings, tails) = findings::all(&case, &step);
        let hosts = call.action.effects.iter().filter_map(|effect| match &effect.target {
            Some(Target::Host(host)) => Some(host.clone()),
            _ => None,
        });
        let source = Source {
            origin: Origin {
                tool: Some(tool.clone()),
                scope: call.scope.map(str::to_owned),
                ..Origin::default()
            },
            label: Label::of(call, &words),
            hosts: hosts.take(8).collect(),
            browser: !tool.is_native() && is_browser(&words),
        };
        Inspection {
            findings,
            source,
            tails,
            step,
            visited: self.own_visits(&case),
            repeated: self.repeated(call),
        }
    }

    /// The action goes ahead.
    pub fn admit(&mut self, seq: u64, inspection: Inspection) -> Source {
        let Inspection { mut source, tails, step, visited, repeated, .. } = inspection;
        source.origin.seq = Some(seq);
        self.alerts.unreported = false;
        self.habits.take(seq, step);
        if let Some(tails) = tails {
            self.tails = tails.after(seq);
        }
        self.keep(Shelf::Visited, &source.origin, visited);
        self.keep(Shelf::Repeated, &source.origin, repeated);
        if let Some(host) = source.hosts.last() {
            self.turn_page(&source, host);
        }
        source
    }

    fn turn_page(&mut self, source: &Source, host: &str) {
        if let Some(tool) = source.origin.tool.as_ref().filter(|_| source.browser) {
            if self.alerts.pages.len() >= MOST_BROWSERS {
                self.alerts.pages.pop_first();
            }
            self.alerts.pages.insert(tool.server.clone(), host.to_owned());
        }
    }

    fn own_visits(&self, case: &Case) -> Vec<u64> {
        let hosts = case.exits.iter().filter_map(|exit| match &exit.place {
            Place::Host(host) if exit.way == Way::Visit => Some(self.hash(&canonical(host))),
            _ => None,
        });
        let unprompted = self.alerts.instructed.is_none() && self.alerts.flooded.is_none();
        hosts
            .filter(|host| unprompted && self.shelves.get(Shelf::Untrusted, *host).is_none())
            .collect()
    }

    /// The untrusted destinations in the arguments. Reading one back later does not vouch for it.
    fn repeated(&self, call: &Call) -> Vec<u64> {
        // A prompt that the agent schedules comes back as if the user had typed it.
        let prompt = call.action.arguments.text("prompt").filter(|_| call.action.tool.is_native());
        let mut repeated = Vec::from_iter(prompt.map(|prompt| self.hash(prompt.trim())));
        let mut note = |name: &str, _| {
            let hash = self.hash(name);
            repeated.extend(self.shelves.get(Shelf::Untrusted, hash).map(|_| hash));
        };
        if self.shelves.holds_any(&[Shelf::Untrusted]) {
            // Of a long text that is read back, only addresses and links would be vouched for.
            call.action.arguments.for_each_string(&mut |_, text| match text.len() {
                ..=LONGEST_FIELD => for_each_mention(text, Mention::Host, &mut note),
                _ => addressed_words(text)
                    .for_each(|word| for_each_mention(word, Mention::Host, &mut note)),
            });
        }
        repeated
    }

    pub(crate) fn hash(&self, text: &str) -> u64 {
        self.hasher.hash(text.as_bytes())
    }

    pub(crate) fn find(&self, shelf: Shelf, name: &str) -> Option<&Origin> {
        self.shelves.get(shelf, self.hash(name))
    }

    /// Visits each block of a known secret in the folded text.
    pub(crate) fn for_each_known<'a>(
        &'a self,
        letters: &[u8],
        visit: &mut impl FnMut(Range<usize>, &'a Origin),
    ) {
        self.prints.search(letters, &mut |place, print| {
            if let Some(origin) = self.secret(print) {
                visit(place, origin);
            }
        });
    }

    fn secret(&self, print: u64) -> Option<&Origin> {
        Shelf::SECRETS.iter().find_map(|shelf| self.shelves.get(*shelf, print))
    }

    fn keep(&mut self, shelf: Shelf, origin: &Origin, hashes: Vec<u64>) {
        if hashes.is_empty() {
            return;
        }
        let mut batch = Batch(shelf, origin.clone(), hashes);
        let thinned = self.shelves.add(&mut batch);
        match shelf {
            Shelf::Untrusted | Shelf::Repeated if thinned => {
                self.alerts.flooded = Some(origin.clone())
            }
            _ if !Shelf::SECRETS.contains(&shelf) => {}
            _ if thinned => self
                .prints
                .index(Shelf::SECRETS.iter().flat_map(|shelf| self.shelves.hashes(*shelf))),
            _ => batch.2.iter().for_each(|print| self.prints.add(*print)),
        }
        self.journal.note(batch);
    }
}
