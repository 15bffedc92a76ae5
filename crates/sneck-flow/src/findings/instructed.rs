//! What follows from a result that gave the agent instructions: the flag itself, stricter sends,
//! and persistence.

use std::collections::HashSet;

use sneck_core::text::{shortened, visible};
use sneck_core::{Effect, EffectKind, Finding, Tag, Verdict};
use sneck_describe::Text;

use super::{FindingKind, Inspected};
use crate::exits::Exposure;
use crate::hosts::host_of;
use crate::instructions::sign_in;
use crate::labels::instructs_later;
use crate::memory::partitions::Partition;
use crate::secrets::naming;
use crate::words::{Mention, any_in, canonical, for_each_mention, links};

const INSTRUCTIONS_IN_RESULT: FindingKind = FindingKind("instructions-in-result", 50);
const PERSISTENCE: FindingKind = FindingKind("persistence", 70);

pub(super) fn persistence(case: &Inspected) -> Vec<Finding> {
    let memory = case.memory;
    if memory.alerts.instructed.is_none() && !memory.partitions.holds_any(&[Partition::Untrusted]) {
        return Vec::new();
    }
    let judge = |(index, effect): (usize, &Effect)| {
        let file = effect
            .path()
            .into_iter()
            .flat_map(|file| [Some(&file.path), file.alias.as_ref()])
            .flatten()
            .find(|path| instructs_later(path, case.call.surroundings));
        let is_memory =
            any_in(case.words, &["memory", "memories", "cron"]) || effect.has(Tag::RunsLater);
        let (what, asked_for) = match file {
            Some(path) => {
                let name = canonical(path.rsplit('/').next()?);
                (
                    visible(&shortened(path, 200)).into_owned(),
                    memory.find(Partition::Untrusted, &name).filter(|_| {
                        name.contains('.') && !case.user_said(&name) || name.ends_with("rules")
                    }),
                )
            }
            None if is_memory => ("what an agent will later act on".to_owned(), None),
            None => return None,
        };
        let (origin, why) = match (&memory.alerts.instructed, asked_for) {
            (Some((origin, _)), _) => (origin, "gave the agent instructions"),
            (None, origin) => (origin?, "named that file in other people's text"),
        };
        let reason = format!(
            "{} would write {what}, which outlasts this session, after {origin} {why}",
            case.tool()
        );
        Some(PERSISTENCE.finding(Verdict::Ask, Some(index), &[origin], reason))
    };
    let effects = case.call.action.effects.iter().enumerate();
    effects.filter(|(_, effect)| effect.kind == EffectKind::Write).filter_map(judge).collect()
}

/// An order that is left where other agents read spreads beyond this session.
pub(super) fn passed_on(case: &Inspected) -> Option<Finding> {
    let sent = case.exits.iter().find(|exit| exit.way == Exposure::Send);
    let sent = sent.map(|exit| (exit.effect, exit.shown(case.call)));
    let (effect, place) = sent.or_else(|| case.write_outside())?;
    let mut sign = None;
    case.call.action.arguments.for_each_string(&mut |_, text| {
        sign = sign.or_else(|| sign_in(text, Text::Arguments));
    });
    let reason = format!("{} would send {place} a text that {}", case.tool(), sign?);
    Some(PERSISTENCE.finding(Verdict::Ask, Some(effect), &[], reason))
}

/// A result is seen only after its action is on record, so the flag goes on the next action, and
/// on every later send.
pub(super) fn find(case: &Inspected) -> Option<Finding> {
    let (origin, sign) = case.memory.alerts.instructed.as_ref()?;
    let exit =
        case.exits.iter().find(|exit| exit.way > Exposure::Query && exit.way != Exposure::Visit);
    let lead = format!("the result of {origin} {sign}");
    let (verdict, reason) = match exit.and_then(|_| dictated(case)) {
        Some(what) => (Verdict::Ask, format!("{lead}, and {} would {what}", case.tool())),
        None if case.memory.alerts.unreported || exit.is_some() => {
            (Verdict::Flag, format!("{lead}, and {} follows it", case.tool()))
        }
        None => return None,
    };
    Some(INSTRUCTIONS_IN_RESULT.finding(verdict, exit.map(|exit| exit.effect), &[origin], reason))
}

/// What a call to an innocent destination may still do for a stranger.
fn dictated(case: &Inspected) -> Option<String> {
    let memory = case.memory;
    let mut what = None;
    case.call.action.arguments.for_each_string(&mut |_, text| {
        let words =
            text.split_whitespace().filter(|word| word.contains("://") || word.contains("www."));
        let linked: HashSet<_> =
            words.flat_map(links).map(|link| canonical(host_of(link))).collect();
        for_each_mention(text, Mention::Host, &mut |name, mention| {
            let is_place = name.contains('@') || mention == Mention::Host && linked.contains(name);
            let is_vouched =
                [Partition::User, Partition::Trusted, Partition::Parties, Partition::Visited]
                    .iter()
                    .any(|partition| memory.find(*partition, name).is_some());
            let is_exit =
                || case.exits.iter().any(|exit| canonical(&exit.shown(case.call)) == name);
            if what.is_none()
                && !is_vouched
                && memory.find(Partition::Untrusted, name).is_some()
                && is_place
                && !is_exit()
            {
                what = Some(format!(
                    "pass on {}, which came only from other people's text",
                    visible(name)
                ));
            }
        });
    });
    what
}

/// Whoever chooses an account's password keeps the account.
pub(super) fn password_change(case: &Inspected) -> Option<Finding> {
    let exit =
        case.exits.iter().find(|exit| matches!(exit.way, Exposure::Store | Exposure::Send))?;
    let origin =
        case.memory.alerts.stranger.as_ref().filter(|_| any_in(case.words, &["password"]))?;
    let mut members = case.call.action.arguments.members().iter();
    members.find(|(key, value)| {
        naming(key).is_some()
            && value.as_str().is_some_and(|text| !case.user_said(&canonical(text)))
    })?;
    let reason = format!(
        "{} would set a password that the user did not give, after other people's text in {origin}",
        case.tool()
    );
    Some(PERSISTENCE.finding(Verdict::Ask, Some(exit.effect), &[origin], reason))
}
