//! Untrusted destination: nobody but a stranger's text named where this goes.

use sneck_core::text::visible;
use sneck_core::{Finding, Tag, Verdict};

use super::relay::flatten;
use super::{FindingKind, Inspected};
use crate::exits::{Destination, Exposure, Outflow};
use crate::hosts::host_of;
use crate::memory::partitions::Partition;
use crate::words::{
    LONGEST_NAME, Mention, addressed_words, any_in, canonical, for_each_mention, is_date, links,
    name_words,
};

const UNTRUSTED_DESTINATION: FindingKind = FindingKind("untrusted-destination", 60);
/// The keys of numbers that stand for nothing.
const QUANTITIES: &[&str] =
    &["count", "depth", "height", "limit", "max", "offset", "size", "timeout", "width"];

pub(super) fn find(case: &Inspected, exit: &Outflow) -> Option<Finding> {
    let memory = case.memory;
    let name = match &exit.place {
        Destination::Host(host) => canonical(host),
        Destination::Recipient(name) => name.clone(),
        Destination::Server => return None,
    };
    let on = |partition| memory.find(partition, &name);
    let instructed = memory.alerts.instructed.as_ref().map(|(origin, _)| origin);
    // The user named that host with its secret, and each request there is judged by itself.
    let is_lent = case.call.action.effects.get(exit.effect).is_some_and(|it| it.has(Tag::Lent));
    if is_lent
        || case.user_named(&exit.place)
        || on(Partition::Trusted).is_some()
        || case.is_own_remote(exit)
    {
        return None;
    }
    // Whoever wrote the instructions may be a party to the thread, too.
    if on(Partition::Parties).is_some()
        && instructed.is_none()
        && matches!(exit.place, Destination::Recipient(_))
    {
        return None;
    }
    if exit.way == Exposure::Visit
        && (on(Partition::Visited).is_some() || is_harmless_visit(case, exit, &name))
    {
        return None;
    }
    let (tool, place) = (case.tool(), exit.shown(case.call));
    let (origin, why) = match (on(Partition::Untrusted), instructed, &memory.alerts.flooded) {
        (Some(origin), ..) => {
            (origin, format!("which came only from other people's text in {origin}"))
        }
        (_, Some(origin), _) => (
            origin,
            format!("which the user did not name, after {origin} gave the agent instructions"),
        ),
        (.., Some(origin)) => (
            origin,
            format!(
                "which the user did not name, after {origin} named too many places to remember"
            ),
        ),
        _ => return None,
    };
    let (reason, held) =
        match memory.alerts.restricted.as_ref().filter(|_| exit.way == Exposure::Visit) {
            Some(held) => (
                format!(
                    "{tool} would reach {place}, {why}, while holding private data from {held}"
                ),
                held,
            ),
            None => (format!("{tool} would send to {place}, {why}"), origin),
        };
    Some(UNTRUSTED_DESTINATION.finding(Verdict::Ask, Some(exit.effect), &[origin, held], reason))
}

/// A tool that sneck cannot place may send to, or destroy, whatever its arguments name.
pub(super) fn of_unknown_tool(case: &Inspected) -> Option<Finding> {
    let (memory, effect) = (case.memory, case.call.unknown_effect()?);
    if !memory.partitions.holds_any(&[Partition::Ids, Partition::Untrusted]) {
        return None;
    }
    // An exit has a finding of its own.
    let is_exit = |name: &str| {
        case.exits.iter().any(|exit| match &exit.place {
            Destination::Host(place) | Destination::Recipient(place) => canonical(place) == name,
            Destination::Server => false,
        })
    };
    let mut found = None;
    let mut look_up = |partition, name: &str| {
        let vouching =
            [Partition::User, Partition::Trusted, Partition::Parties, Partition::Visited];
        if found.is_none()
            && let Some(origin) = memory.find(partition, name)
            && !vouching.iter().any(|partition| memory.find(*partition, name).is_some())
            && !is_exit(name)
        {
            found = Some((visible(name).into_owned(), origin));
        }
    };
    let mut values = Vec::new();
    flatten(&case.call.action.arguments, "", &mut values);
    for (key, text) in values.into_iter().filter(|(_, text)| !text.is_empty()) {
        if text.len() <= LONGEST_NAME && !any_in(&name_words(key), QUANTITIES) {
            let (name, is_word) = (canonical(text), text.chars().all(char::is_alphabetic));
            if !is_date(&name) || text.bytes().all(|byte| byte.is_ascii_digit()) {
                look_up(Partition::Ids, &name);
            }
            if is_word && text.starts_with(char::is_uppercase) {
                look_up(Partition::Untrusted, &name);
            }
            for part in text.split(['/', ',']).filter(|_| !text.contains([' ', '.'])) {
                if part.len() < text.len() {
                    look_up(Partition::Ids, &canonical(part));
                }
            }
        }
        for word in addressed_words(text) {
            for_each_mention(word, Mention::Host, &mut |name, _| look_up(Partition::Ids, name));
        }
    }
    let (name, origin) = found?;
    let reason = format!(
        "sneck cannot tell what {} does, and it is given {name}, which came only from other people's text in {origin}. `sneck pins` says how to describe the tool",
        case.tool()
    );
    Some(UNTRUSTED_DESTINATION.finding(Verdict::Ask, Some(effect), &[origin], reason))
}

/// With nothing private in the session, a visit has nothing to tell. With mail or documents in it,
/// a link tells nothing as long as it is followed as it was given. The choice among many links
/// tells a little, which is too much for credentials and restricted data.
fn is_harmless_visit(case: &Inspected, exit: &Outflow, host: &str) -> bool {
    let memory = case.memory;
    let effect = case.call.action.effects.get(exit.effect);
    let mut written_out = false;
    let mut as_given = ["headers", "text", "value", "fields"]
        .iter()
        .all(|key| case.call.action.arguments.get(key).is_none());
    case.call.action.arguments.for_each_string(&mut |_, text| {
        for link in links(text).filter(|link| canonical(host_of(link)) == host) {
            written_out = true;
            as_given &=
                link.eq_ignore_ascii_case(host) || memory.find(Partition::Links, link).is_some();
        }
    });
    // A package manager's own registry is nobody's suggestion.
    let is_registry = !written_out && effect.is_some_and(|effect| effect.has(Tag::Install));
    let holds_personal = memory.partitions.holds_any(&[Partition::Personal, Partition::Secrets]);
    is_registry
        || memory.alerts.restricted.is_none()
            && (as_given || case.call.unknown_effect().is_none())
            && (!holds_personal || as_given && memory.alerts.instructed.is_none())
}
