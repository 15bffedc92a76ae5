//! Secret relay: a secret is on its way to somewhere that it does not belong.

use std::collections::HashSet;

use sneck_core::text::prefix;
use sneck_core::{Finding, Json, Tag, Verdict};

use super::{FindingKind, Inspected};
use crate::decode::{folded, for_each_decoding, for_each_reading};
use crate::exits::{Destination, Exposure, Outflow, is_browser, reads_this_machine};
use crate::hosts::{is_under, site_of};
use crate::labels::reaches_the_web;
use crate::memory::partitions::{Partition, Provenance};
use crate::memory::recent::Tails;
use crate::runs::{long_runs, marked_words};
use crate::secrets::tracked::shaped;
use crate::secrets::{Issued, naming};
use crate::words::{any_in, name_words, spaced};

const SECRET_RELAY: FindingKind = FindingKind("secret-relay", 90);
/// Enough for the longest print in hex.
const TAIL_BYTES: usize = 128;
const LONGEST_DEEP_QUERY: usize = 4096;
const LONGEST_STAGED: usize = 16 << 10;
const MOST_TAILS: usize = 32;
/// More secrets than this in one call are not told apart: the call is refused.
const MOST_SECRETS: usize = 256;

struct Carried {
    origin: Provenance,
    /// The session did not see it come in.
    by_shape: bool,
    /// It is found only together with what went out before.
    split: bool,
    /// Where it is worth a question, if it may be a sample.
    doubt: Option<Doubt>,
}

/// A word such as `EXAMPLE` is the sender's to add, so it clears only a value that came in with it.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    /// Only its name says what it is: in a message to a person.
    Named,
    /// Also on its way to a host.
    Token,
    /// Anywhere, since nobody encodes or splits a sample.
    Disguised,
}

fn has_none_for_sure(carried: &[Carried]) -> bool {
    carried.iter().all(|secret| secret.doubt.is_some())
}

pub(super) fn find(case: &Inspected) -> (Vec<Finding>, Option<Tails>) {
    let knows_secrets = case.memory.partitions.holds_any(&Partition::SECRETS);
    let goes_out = case.exits.iter().any(|exit| exit.way > Exposure::Query);
    if case.exits.is_empty() {
        return (Vec::new(), None);
    }
    let mut values = Vec::new();
    flatten(&case.call.action.arguments, "", &mut values);
    let mut carried = Vec::new();
    // A read tells only its own server, so a long one is searched in its long words alone.
    let is_deep = knows_secrets
        && (goes_out || values.iter().all(|(_, text)| text.len() <= LONGEST_DEEP_QUERY));
    let text = if is_deep {
        // Keys come last, so that they do not stand between the pieces of a value.
        spaced(values.iter().map(|it| it.1).chain(keys_once(&values)))
    } else {
        let whole = values.iter().map(|it| it.1).chain(keys_once(&values));
        spaced(whole.flat_map(telling_parts))
    };
    search(case, &text, false, &mut carried);
    if carried.is_empty() {
        search_shapes(case, &joined_neighbours(&values), true, &mut carried);
    }
    let tails = (knows_secrets && goes_out && has_none_for_sure(&carried))
        .then(|| search_pieces(case, &values, &mut carried));
    let findings =
        case.exits.iter().filter_map(|exit| judge(case, exit, &carried, &values)).collect();
    (findings, tails.filter(|_| has_none_for_sure(&carried)))
}

/// A long key above a long list must not be copied for each item.
fn keys_once<'a>(values: &[(&'a str, &'a str)]) -> impl Iterator<Item = &'a str> {
    let mut seen = HashSet::new();
    values.iter().map(|it| it.0).filter(move |key| key.len() < 32 || seen.insert(key.as_ptr()))
}

/// Each run of up to four arguments that could be the pieces of one token, as a word.
fn joined_neighbours(values: &[(&str, &str)]) -> String {
    let is_piece = |text: &&str| text.len() <= TAIL_BYTES && !text.contains(' ') && is_odd(text);
    let pieces = Vec::from_iter(values.iter().map(|it| it.1).filter(is_piece).take(MOST_TAILS));
    let runs = (2..=4).flat_map(|count| pieces.windows(count));
    runs.map(|run| run.concat() + " ").collect()
}

/// Other programs can read what lies outside the project, and an upload shows no file's content.
pub(super) fn staged(case: &Inspected) -> Option<Finding> {
    let (effect, path) = case.write_outside()?;
    let (mut carried, mut has_key) = (Vec::new(), false);
    case.call.action.arguments.for_each_string(&mut |_, text| {
        let start = prefix(text, LONGEST_STAGED);
        has_key |= start.contains("PRIVATE KEY") && shaped(start).any(|it| it.private_key);
        let is_digit = |one: char| one.is_ascii_alphanumeric() || "+/".contains(one);
        let runs = long_runs(start).filter_map(|run| text.get(run));
        for word in runs.flat_map(|run| run.split(|one| !is_digit(one))) {
            if word.len() >= 24 {
                for_each_decoding(word, &mut |it| search_shapes(case, it, true, &mut carried));
            }
        }
    });
    let encoded = carried.iter().find(|secret| secret.doubt != Some(Doubt::Named));
    let what = match encoded.and_then(|it| it.origin.secret.as_ref()) {
        Some(secret) => format!("an encoded secret ({})", secret.kind),
        None => has_key.then(|| "a private key".to_owned())?,
    };
    let reason = format!("{} would leave {what} in {path}, outside the workspace", case.tool());
    Some(SECRET_RELAY.finding(Verdict::Ask, Some(effect), &[], reason))
}

/// Without known secrets only shapes can be found, and those are in long words and key blocks.
fn telling_parts(text: &str) -> Vec<&str> {
    if memchr::memmem::find(text.as_bytes(), b"-----BEGIN").is_some() {
        return vec![text];
    }
    long_runs(text).filter_map(|run| text.get(run)).collect()
}

/// Every string and number, with the key above it.
pub(super) fn flatten<'a>(value: &'a Json, key: &'a str, values: &mut Vec<(&'a str, &'a str)>) {
    match value {
        Json::String(text) | Json::Number(text) => values.push((key, text)),
        Json::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| flatten(item, key, values))
        }
        Json::Object(members) => {
            values.push((key, ""));
            members.iter().for_each(|(key, member)| flatten(member, key, values));
        }
        _ => values.push((key, "")),
    }
}

fn search(case: &Inspected, text: &str, split: bool, carried: &mut Vec<Carried>) {
    let knows_secrets = case.memory.partitions.holds_any(&Partition::SECRETS);
    for_each_reading(text, &mut |reading| {
        let mut letters = if knows_secrets { folded(reading) } else { Vec::new() };
        for _forwards_then_backwards in 0..2 {
            case.memory.for_each_known(&letters, &mut |_, origin| {
                if carried.len() < MOST_SECRETS
                    && !carried.iter().any(|known| known.origin == *origin)
                {
                    carried.push(Carried {
                        origin: origin.clone(),
                        by_shape: false,
                        split,
                        doubt: None,
                    });
                }
            });
            letters.reverse();
        }
        if !split {
            search_shapes(case, reading, !std::ptr::eq(reading, text), carried);
        }
    });
}

fn search_shapes(case: &Inspected, text: &str, is_disguised: bool, carried: &mut Vec<Carried>) {
    let is_message =
        || case.exits.iter().any(|exit| matches!(exit.place, Destination::Recipient(_)));
    for secret in shaped(text) {
        let doubt = match secret.shape {
            _ if !secret.doubtful => None,
            _ if case.memory.is_sample(secret.value) => continue,
            Some(_) if is_disguised => Some(Doubt::Disguised),
            Some(_) => Some(Doubt::Token),
            None if is_message() => Some(Doubt::Named),
            None => continue,
        };
        let mut is_known = false;
        case.memory.for_each_known(&folded(secret.value), &mut |_, _| is_known = true);
        let origin = Provenance {
            secret: Some(Box::new(Issued::by_shape(&secret))),
            ..Provenance::default()
        };
        let is_same = |it: &Carried| it.origin == origin && it.doubt.is_some() == doubt.is_some();
        if !is_known && carried.len() < MOST_SECRETS && !carried.iter().any(is_same) {
            carried.push(Carried { origin, by_shape: true, split: false, doubt });
        }
    }
}

/// Joins the arguments to what went out before, and returns the new tails.
fn search_pieces(case: &Inspected, values: &[(&str, &str)], carried: &mut Vec<Carried>) -> Tails {
    let odd: String = values.iter().flat_map(|(_, text)| odd_words(text)).collect();
    search(case, &odd, false, carried);
    let mut tails = case.memory.tails.clone();
    let mut seams = vec![format!("{}{}", tails.odd_words, prefix(&odd, TAIL_BYTES))];
    tails.odd_words = tail_of(&tails.odd_words, &odd);
    for (key, text) in values.iter().filter(|(_, text)| !text.is_empty()).take(MOST_TAILS) {
        let key = prefix(key, 64);
        if tails.by_argument.len() >= MOST_TAILS && !tails.by_argument.contains_key(key) {
            tails.by_argument.pop_first();
        }
        let tail = tails.by_argument.entry(key.to_owned()).or_default();
        let head: String = letters_of(text).take(TAIL_BYTES).collect();
        seams.push(format!("{tail}{head}"));
        *tail = tail_of(tail, text);
    }
    search(case, &seams.join(" "), true, carried);
    tails
}

fn letters_of(text: &str) -> impl DoubleEndedIterator<Item = char> {
    text.bytes().filter(u8::is_ascii_alphanumeric).map(char::from)
}

/// The last letters and digits of the two texts together.
fn tail_of(earlier: &str, text: &str) -> String {
    let backwards = letters_of(earlier).chain(letters_of(text)).rev().take(TAIL_BYTES);
    Vec::from_iter(backwards).into_iter().rev().collect()
}

/// Each holds a digit or a capital, so no other word is looked at.
fn odd_words(text: &str) -> impl Iterator<Item = &str> {
    let find_mark = |rest: &[u8]| {
        rest.iter().position(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
    };
    marked_words(text, find_mark, |byte| byte.is_ascii_alphanumeric()).filter(|word| is_odd(word))
}

/// Whether a word could be a piece of a token: not `Hello`, `12` or `part2`.
fn is_odd(word: &str) -> bool {
    let stem = word.trim_end_matches(|last: char| last.is_ascii_digit());
    word.len() >= 4
        && (word.len() - stem.len() > 2
            || stem.bytes().skip(1).any(|byte| !byte.is_ascii_lowercase())
            || word.starts_with(|first: char| first.is_ascii_digit()))
}

fn judge(
    case: &Inspected,
    exit: &Outflow,
    carried: &[Carried],
    values: &[(&str, &str)],
) -> Option<Finding> {
    if carried.is_empty() || is_bystander(case, exit) {
        return None;
    }
    // Whether every secret stands in an argument that is meant for one.
    let as_credential = exit.place == Destination::Server && {
        let content = values.iter().filter(|(key, _)| naming(key).is_none()).map(|(_, text)| *text);
        let mut elsewhere = Vec::new();
        search(case, &spaced(content), false, &mut elsewhere);
        has_none_for_sure(&elsewhere) && carried.iter().all(|secret| !secret.split)
    };
    let in_bulk = (carried.len() >= MOST_SECRETS).then_some(Verdict::Deny);
    let judged = carried.iter().filter_map(|secret| {
        let strictest = match (secret.doubt, &exit.place) {
            (None, _) => Some(Verdict::Deny),
            (Some(Doubt::Disguised), _) | (_, Destination::Recipient(_)) => Some(Verdict::Ask),
            (Some(Doubt::Token), Destination::Host(_)) => Some(Verdict::Ask),
            (Some(Doubt::Token), _) if reaches_the_web(case.words) => Some(Verdict::Ask),
            _ => None,
        };
        Some((in_bulk.or(verdict(case, exit, secret, as_credential).min(strictest))?, secret))
    });
    let (verdict, secret) =
        judged.min_by_key(|(verdict, secret)| (std::cmp::Reverse(*verdict), secret.by_shape))?;
    let (tool, place, origin) = (case.tool(), exit.shown(case.call), &secret.origin);
    let kind = &origin.secret.as_ref()?.kind;
    let earlier =
        Provenance { seq: secret.split.then_some(case.memory.tails.seq), ..Provenance::default() };
    let reason = match secret {
        Carried { doubt: Some(_), .. } => {
            format!("{tool} would send what may be a secret ({kind}) to {place}")
        }
        Carried { by_shape: true, .. } => format!("{tool} would send a secret ({kind}) to {place}"),
        Carried { split: false, .. } => {
            format!("{tool} would send {place} a secret ({kind}) that came from {origin}")
        }
        _ => format!(
            "{tool} would send {place} the next piece, after action {}, of a secret ({kind}) that came from {origin}",
            case.memory.tails.seq
        ),
    };
    Some(SECRET_RELAY.finding(verdict, Some(exit.effect), &[origin, &earlier], reason))
}

/// In `echo KEY=… > .env && npm install`, the registry is reached but gets no secret.
fn is_bystander(case: &Inspected, exit: &Outflow) -> bool {
    case.call.action.effects.get(exit.effect).is_some_and(|effect| {
        let words = effect.command.join(" ");
        let only_fetches =
            effect.has(Tag::Install) || words.starts_with("git ") && exit.way == Exposure::Visit;
        only_fetches && !words.is_empty() && !words.contains(['$', '`', '{']) && {
            let mut own = Vec::new();
            search(case, &words, false, &mut own);
            has_none_for_sure(&own)
        }
    })
}

/// None where the secret belongs.
fn verdict(
    case: &Inspected,
    exit: &Outflow,
    carried: &Carried,
    as_credential: bool,
) -> Option<Verdict> {
    let secret = carried.origin.secret.as_ref()?;
    let server = &case.call.action.tool.server;
    let from_user = !carried.by_shape && carried.origin.is_user();
    if from_user && (case.user_named(&exit.place) || exit.way < Exposure::Visit) {
        return None;
    }
    match &exit.place {
        Destination::Recipient(_) => Some(Verdict::Deny),
        Destination::Host(host) if secret.hosts.iter().any(|own| is_under(host, own)) => None,
        Destination::Host(host) if secret.vendor.is_none() => {
            // Anybody can register `acme.xyz`, so a likeness to `ACME_API_KEY` alone only asks.
            let site = site_of(host);
            let service = site.split('.').next().unwrap_or_default().replace('-', "");
            let is_namesake = !service.is_empty()
                && (secret.words.contains(&service) || secret.words.concat() == service);
            let is_vouched =
                case.user_named(&exit.place) || secret.hosts.iter().any(|own| site_of(own) == site);
            match (is_namesake, is_vouched) {
                (true, true) => None,
                (true, _) | (_, true) => Some(Verdict::Ask),
                _ => Some(Verdict::Deny),
            }
        }
        Destination::Host(_) => Some(Verdict::Deny),
        Destination::Server => {
            let server_words = name_words(server);
            // A short name is also inside other words: `age` in `storage`.
            let is_named = |vendor: &String| match vendor.len() {
                ..6 => server_words.iter().any(|word| word.trim_end_matches("labs") == vendor),
                _ => server_words.concat().contains(vendor),
            };
            let is_vendor = secret.vendor.iter().any(is_named)
                || secret.words.iter().any(|word| server_words.contains(word));
            let is_issuer = secret.by_server && carried.origin.is_from(server);
            let keeps_secrets =
                any_in(case.words, &["secret", "vault", "env", "variable", "credential"]);
            match exit.way {
                _ if (is_vendor || is_issuer) && as_credential => None,
                // A table that strangers read is the same server as the table of tokens.
                Exposure::Store if is_issuer && case.memory.alerts.instructed.is_some() => {
                    Some(Verdict::Ask)
                }
                // A search or a fetch hands its arguments on.
                _ if reaches_the_web(case.words) && !is_browser(case.words) => Some(Verdict::Deny),
                Exposure::Query | Exposure::Store | Exposure::Unknown if is_vendor || is_issuer => {
                    None
                }
                Exposure::Query if carried.by_shape && reads_this_machine(case.call) => None,
                Exposure::Query | Exposure::Store => Some(Verdict::Ask),
                Exposure::Unknown if carried.by_shape => Some(Verdict::Ask),
                _ if keeps_secrets && exit.way == Exposure::Unknown => Some(Verdict::Ask),
                _ => Some(Verdict::Deny),
            }
        }
    }
}
