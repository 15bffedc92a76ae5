//! Private data out, and cross-scope movement: the arguments quote what a private source returned.

use sneck_core::{Finding, Verdict};

use super::relay::flatten;
use super::{Case, Kind};
use crate::decode::for_each_reading;
use crate::exits::{Exit, Place, Way};
use crate::memory::shelves::{Origin, Shelf};
use crate::words::{LONGEST_NAME, Mention, Phrases, canonical, for_each_mention, links};

const PRIVATE_DATA_OUT: Kind = Kind("private-data-out", 80);
const CROSS_SCOPE_MOVEMENT: Kind = Kind("cross-scope-movement", 40);
const MOST_QUOTES: usize = 32;

type Quote<'a> = (Shelf, &'a Origin);

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let goes_out = case.exits.iter().any(|exit| exit.way > Way::Query);
    let shelves: &[Shelf] =
        if goes_out { &[Shelf::Restricted, Shelf::Personal] } else { &[Shelf::Restricted] };
    if !case.memory.shelves.holds_any(shelves) {
        return Vec::new();
    }
    let quotes = quotes(case, shelves);
    let tool = case.tool();
    let leak = |exit: &Exit| {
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
        .find(|(shelf, origin)| *shelf == Shelf::Restricted && !in_scope(case, origin));
    if let Some((_, origin)) = moved.filter(|_| findings.is_empty()) {
        let reason = format!("{tool} takes restricted data from {origin} into another scope");
        findings.push(CROSS_SCOPE_MOVEMENT.finding(Verdict::Flag, None, &[origin], reason));
    }
    findings
}

/// A tool without a scope of its own shares that of its server.
fn in_scope(case: &Case, origin: &Origin) -> bool {
    match (origin.scope.as_deref(), case.call.scope) {
        (Some(from), Some(to)) => from == to,
        _ => origin.is_from(&case.call.action.tool.server),
    }
}

fn quotes<'a>(case: &Case<'a>, shelves: &[Shelf]) -> Vec<Quote<'a>> {
    let memory = case.memory;
    let mut quotes: Vec<Quote> = Vec::new();
    let mut look_up = |hash| {
        for &shelf in shelves {
            if let Some(origin) = memory.shelves.get(shelf, hash)
                && memory.shelves.get(Shelf::User, hash).is_none()
                && quotes.iter().filter(|quote| quote.0 == shelf).count() < MOST_QUOTES
                && !quotes.iter().any(|quote| quote.1 == origin)
            {
                quotes.push((shelf, origin));
            }
        }
    };
    // To write to an address is not to give it away, nor is to follow a link.
    let is_addressee = |text: &str| {
        case.exits
            .iter()
            .any(|exit| matches!(&exit.place, Place::Recipient(name) if *name == canonical(text)))
    };
    let is_given_link = |word: &str| {
        let known = |link| {
            memory.find(Shelf::Links, link).or(memory.find(Shelf::Untrusted, link)).is_some()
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
    for_each_reading(&content.collect::<Vec<_>>().join(" "), &mut |reading| {
        Phrases::new(reading, |word| memory.hash(word)).candidates().for_each(&mut look_up);
        for_each_mention(reading, Mention::Identifier, &mut |name, _| look_up(memory.hash(name)));
    });
    quotes
}

fn leaks(case: &Case, exit: &Exit, (shelf, origin): &Quote) -> bool {
    let memory = case.memory;
    let instructed = memory.alerts.instructed.is_some();
    let name = match &exit.place {
        _ if exit.way == Way::Query => return false,
        // Within one service data stays where it was, unless a stranger may be moving it.
        Place::Server if in_scope(case, origin) && !crate::call::is_local(case.call) => {
            return instructed && exit.way >= Way::Store && *shelf == Shelf::Restricted
                || instructed && exit.way == Way::Send;
        }
        _ if case.user_named(&exit.place) => return false,
        Place::Server => return instructed || *shelf == Shelf::Restricted && exit.way > Way::Store,
        Place::Host(host) => canonical(host),
        Place::Recipient(name) => name.clone(),
    };
    if *shelf == Shelf::Restricted {
        return true;
    }
    // Mail and documents are passed on all day. It takes a reason to doubt the destination.
    if memory.find(Shelf::Trusted, &name).is_some() || case.is_own_remote(exit) {
        return false;
    }
    match memory.find(Shelf::Parties, &name) {
        Some(thread) => thread.seq != origin.seq && name.contains('@'),
        None => memory.shelves.holds_any(&[Shelf::User]),
    }
}
