//! Holds an action against a session's memory, and notes it there if it goes ahead.

use sneck_core::{Finding, Target};

use crate::call::TaggedAction;
use crate::exits::{Destination, Exposure, exits, is_browser};
use crate::findings::{self, Inspected, Step};
use crate::labels::Label;
use crate::memory::given::worth_following;
use crate::memory::partitions::{Partition, Provenance};
use crate::memory::recent::Tails;
use crate::memory::{Memory, Source};
use crate::words::{Mention, addressed_words, canonical, for_each_mention, name_words};

const LONGEST_FIELD: usize = 128;

/// What memory holds against an action, and what it will note if the action goes ahead.
pub struct Inspection {
    pub findings: Vec<Finding>,
    source: Source,
    tails: Option<Tails>,
    step: Step,
    visited: Vec<u64>,
    repeated: Vec<u64>,
    given: Vec<String>,
}

impl Inspection {
    /// For the result of an action that never went ahead here.
    pub fn into_source(self) -> Source {
        self.source
    }
}

impl Memory {
    pub fn inspect(&self, call: &TaggedAction) -> Inspection {
        let tool = &call.action.tool;
        let words = name_words(&format!("{} {}", tool.server, tool.name));
        let page = self.alerts.pages.get(&tool.server).map(String::as_str);
        let case =
            Inspected { memory: self, call, exits: exits(call, &words, page), words: &words };
        let step = Step::of(&case);
        let (findings, tails) = findings::all(&case, &step);
        let hosts = call.action.effects.iter().filter_map(|effect| match &effect.target {
            Some(Target::Host(host)) => Some(host.clone()),
            _ => None,
        });
        let source = Source {
            origin: Provenance {
                tool: Some(tool.clone()),
                scope: call.scope.map(str::to_owned),
                ..Provenance::default()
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
            given: worth_following(call.action),
        }
    }

    /// The action goes ahead.
    pub fn admit(&mut self, seq: u64, inspection: Inspection) -> Source {
        let Inspection { mut source, tails, step, visited, repeated, given, .. } = inspection;
        source.origin.seq = Some(seq);
        self.alerts.unreported = false;
        self.habits.take(seq, step);
        self.follow_given(&source, &given);
        if let Some(tails) = tails {
            self.tails = tails.after(seq);
        }
        self.keep(Partition::Visited, &source.origin, visited);
        self.keep(Partition::Repeated, &source.origin, repeated);
        if let Some(host) = source.hosts.last() {
            self.turn_page(&source, host);
        }
        source
    }

    fn own_visits(&self, case: &Inspected) -> Vec<u64> {
        let hosts = case.exits.iter().filter_map(|exit| match &exit.place {
            Destination::Host(host) if exit.way == Exposure::Visit => {
                Some(self.hash(&canonical(host)))
            }
            _ => None,
        });
        let unprompted = self.alerts.instructed.is_none() && self.alerts.flooded.is_none();
        hosts
            .filter(|host| unprompted && self.partitions.get(Partition::Untrusted, *host).is_none())
            .collect()
    }

    /// The untrusted destinations in the arguments. Reading one back later does not vouch for it.
    fn repeated(&self, call: &TaggedAction) -> Vec<u64> {
        // A prompt that the agent schedules comes back as if the user had typed it.
        let prompt = call.action.arguments.text("prompt").filter(|_| call.action.tool.is_native());
        let mut repeated = Vec::from_iter(prompt.map(|prompt| self.hash(prompt.trim())));
        let mut note = |name: &str, _| {
            let hash = self.hash(name);
            repeated.extend(self.partitions.get(Partition::Untrusted, hash).map(|_| hash));
        };
        if self.partitions.holds_any(&[Partition::Untrusted]) {
            // Of a long text that is read back, only addresses and links would be vouched for.
            call.action.arguments.for_each_string(&mut |_, text| match text.len() {
                ..=LONGEST_FIELD => for_each_mention(text, Mention::Host, &mut note),
                _ => addressed_words(text)
                    .for_each(|word| for_each_mention(word, Mention::Host, &mut note)),
            });
        }
        repeated
    }
}
