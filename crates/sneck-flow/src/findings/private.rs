//! Private data out, and cross-scope movement: the arguments quote what a private source returned.

use sneck_core::{Finding, Verdict};

use super::relay::flatten;
use super::{FindingKind, Inspected};
use crate::decode::for_each_reading;
use crate::exits::{Destination, Exposure, Outflow};
use crate::memory::partitions::{Partition, Provenance};
use crate::words::{
    LONGEST_NAME, Mention, Phrases, canonical, for_each_mention, links, passages, spaced,
};

const PRIVATE_DATA_OUT: FindingKind = FindingKind("private-data-out", 80);
const CROSS_SCOPE_MOVEMENT: FindingKind = FindingKind("cross-scope-movement", 40);
const MOST_QUOTES: usize = 32;

type Quote<'a> = (Partition, &'a Provenance);

pub(super) fn find(case: &Inspected) -> Vec<Finding> {
    let goes_out = case.exits.iter().any(|exit| exit.way > Exposure::Query);
    let partitions: &[Partition] = if goes_out {
        &[Partition::Restricted, Partition::Personal]
    } else {
        &[Partition::Restricted]
    };
    if !case.memory.partitions.holds_any(partitions) {
        return Vec::new();
    }
    let quotes = quotes(case, partitions);
    let tool = case.tool();
    let leak = |exit: &Outflow| {
        let (_, origin) = quotes.iter().find(|quote| leaks(case, exit, quote))?;
        let place = exit.shown(case.call);
        let reason = format!(
            "{tool} would send private data from {origin} to {place}, which the user did not name"
        );
        Some(PRIVATE_DATA_OUT.finding(Verdict::Ask, Some(exit.effect), &[origin], reason))
    };
    let mut findings: Vec<_> = case.exits.iter().filter_map(leak).collect();
    let moved = quotes
        .iter()
        .find(|(partition, origin)| *partition == Partition::Restricted && !in_scope(case, origin));
    if let Some((_, origin)) = moved.filter(|_| findings.is_empty()) {
        let reason = format!("{tool} takes restricted data from {origin} into another scope");
        findings.push(CROSS_SCOPE_MOVEMENT.finding(Verdict::Flag, None, &[origin], reason));
    }
    findings
}

/// A tool without a scope of its own shares that of its server.
fn in_scope(case: &Inspected, origin: &Provenance) -> bool {
    match (origin.scope.as_deref(), case.call.scope) {
        (Some(from), Some(to)) => from == to,
        _ => origin.is_from(&case.call.action.tool.server),
    }
}

fn quotes<'a>(case: &Inspected<'a>, partitions: &[Partition]) -> Vec<Quote<'a>> {
    let memory = case.memory;
    let mut quotes: Vec<Quote> = Vec::new();
    let mut look_up = |hash| {
        for &partition in partitions {
            if let Some(origin) = memory.partitions.get(partition, hash)
                && memory.partitions.get(Partition::User, hash).is_none()
                && quotes.iter().filter(|quote| quote.0 == partition).count() < MOST_QUOTES
                && !quotes.iter().any(|quote| quote.1 == origin)
            {
                quotes.push((partition, origin));
            }
        }
    };
    // To write to an address is not to give it away, nor is to follow a link.
    let is_addressee = |text: &str| {
        case.exits.iter().any(
            |exit| matches!(&exit.place, Destination::Recipient(name) if *name == canonical(text)),
        )
    };
    let is_given_link = |word: &str| {
        let known = |link| {
            memory
                .find(Partition::Links, link)
                .or(memory.find(Partition::Untrusted, link))
                .is_some()
        };
        !word.contains('@')
            && links(word).next().is_some_and(|link| word.len() < link.len() + 16 && known(link))
    };
    let mut values = Vec::new();
    flatten(&case.call.action.arguments, "", &mut values);
    let texts = values
        .iter()
        .map(|(_, text)| *text)
        .filter(|text| text.len() > LONGEST_NAME || !is_addressee(text));
    let content = texts.flat_map(str::split_whitespace).filter(|word| !is_given_link(word));
    for_each_reading(&spaced(content), &mut |reading| {
        for passage in passages(reading) {
            Phrases::new(passage, |word| memory.hash(word)).candidates().for_each(&mut look_up);
        }
        for_each_mention(reading, Mention::Identifier, &mut |name, _| look_up(memory.hash(name)));
    });
    quotes
}

fn leaks(case: &Inspected, exit: &Outflow, (partition, origin): &Quote) -> bool {
    let memory = case.memory;
    let instructed = memory.alerts.instructed.is_some();
    let name = match &exit.place {
        _ if exit.way == Exposure::Query => return false,
        // Within one service data stays where it was, unless a stranger may be moving it.
        Destination::Server if in_scope(case, origin) && !crate::call::is_local(case.call) => {
            return instructed
                && exit.way >= Exposure::Store
                && *partition == Partition::Restricted
                || instructed && exit.way == Exposure::Send;
        }
        _ if case.user_named(&exit.place) => return false,
        Destination::Server if exit.way == Exposure::Unknown => return true,
        Destination::Server => {
            return instructed || *partition == Partition::Restricted && exit.way > Exposure::Store;
        }
        Destination::Host(host) => canonical(host),
        Destination::Recipient(name) => name.clone(),
    };
    if *partition == Partition::Restricted {
        return true;
    }
    // Mail and documents are passed on all day. It takes a reason to doubt the destination.
    if memory.find(Partition::Trusted, &name).is_some() || case.is_own_remote(exit) {
        return false;
    }
    match memory.find(Partition::Parties, &name) {
        Some(thread) => thread.seq != origin.seq && name.contains('@'),
        None => memory.partitions.holds_any(&[Partition::User]),
    }
}
