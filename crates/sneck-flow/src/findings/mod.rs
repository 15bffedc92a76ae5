//! What a session's memory holds against an action. Each module is one kind of finding.

mod destination;
mod habits;
mod instructed;
mod private;
mod relay;

pub(crate) use habits::Step;
use sneck_core::text::{shortened, visible};
use sneck_core::{EffectKind, Finding, Verdict};

use crate::call::{TaggedAction, is_local};
use crate::exits::{Destination, Outflow};
use crate::hosts::{host_of, is_under, leads_into, site_of};
use crate::memory::Memory;
use crate::memory::partitions::{Partition, Provenance};
use crate::memory::recent::Tails;
use crate::words::{canonical, links, name_words};

/// An action under inspection.
pub(crate) struct Inspected<'a> {
    pub memory: &'a Memory,
    pub call: &'a TaggedAction<'a>,
    /// Those of the server's and the tool's name.
    pub words: &'a [String],
    pub exits: Vec<Outflow>,
}

pub(crate) fn all(case: &Inspected, step: &Step) -> (Vec<Finding>, Option<Tails>) {
    let (mut findings, tails) = relay::find(case);
    findings.extend(relay::staged(case));
    findings.extend(private::find(case));
    findings.extend(case.exits.iter().filter_map(|exit| destination::find(case, exit)));
    findings.extend(destination::of_unknown_tool(case));
    findings.extend(instructed::persistence(case));
    findings.extend(instructed::password_change(case));
    findings.extend(instructed::passed_on(case));
    findings.extend(instructed::find(case));
    findings.extend(case.memory.habits.find(case, step));
    (findings, tails)
}

/// A finding's name and score.
#[derive(Clone, Copy)]
struct FindingKind(&'static str, u8);

impl FindingKind {
    fn finding(
        self,
        verdict: Verdict,
        effect: Option<usize>,
        earlier: &[&Provenance],
        reason: String,
    ) -> Finding {
        let mut evidence: Vec<_> = earlier.iter().filter_map(|origin| origin.seq).collect();
        evidence.dedup();
        Finding { name: self.0.to_owned(), verdict, score: self.1, reason, evidence, effect }
    }
}

impl Inspected<'_> {
    fn tool(&self) -> String {
        visible(&shortened(&self.call.action.tool.to_string(), 120)).into_owned()
    }

    /// The first write to a file outside the workspace, with that file as it is shown.
    fn write_outside(&self) -> Option<(usize, String)> {
        self.call.action.effects.iter().enumerate().find_map(|(index, effect)| {
            let file = effect.path().filter(|_| effect.kind == EffectKind::Write)?;
            let is_outside = !file.path.is_within_any(&self.call.surroundings.workspace)
                && !file.path.starts_with("/dev/");
            is_outside.then(|| (index, visible(&shortened(&file.path, 200)).into_owned()))
        })
    }

    fn user_said(&self, word: &str) -> bool {
        self.memory.find(Partition::User, word).is_some()
    }

    fn user_named(&self, place: &Destination) -> bool {
        match place {
            Destination::Recipient(name) => {
                !name.is_empty() && name.split_whitespace().all(|word| self.user_said(word))
            }
            Destination::Host(host) => {
                let parents = host.match_indices('.').filter_map(|(dot, _)| host.get(dot + 1..));
                self.user_said(&canonical(host))
                    || parents
                        .filter(|parent| parent.len() >= site_of(host).len())
                        .any(|parent| self.user_said(parent))
            }
            Destination::Server => {
                !is_local(self.call)
                    && name_words(&self.call.action.tool.server).iter().any(|word| {
                        !["mcp", "server"].contains(&word.as_str()) && self.user_said(word)
                    })
            }
        }
    }

    /// Whether the exit leads to one of the project's remotes, and not just to the same forge.
    fn is_own_remote(&self, exit: &Outflow) -> bool {
        let Destination::Host(host) = &exit.place else { return false };
        let (name, remotes) = (canonical(host), &self.call.surroundings.remotes);
        remotes.iter().filter(|remote| is_under(host, host_of(remote))).any(|remote| {
            let mut elsewhere = false;
            self.call.action.arguments.for_each_string(&mut |_, text| {
                elsewhere |= links(text)
                    .any(|link| canonical(host_of(link)) == name && !leads_into(link, remote));
            });
            !elsewhere
        })
    }
}
