//! Holds it against an action that it would carry unserved code away.

use anyhow::Result;
use sneck_core::text::{shortened, visible};
use sneck_core::{Action, Effect, EffectKind, Finding, Json, Tag, Target, Verdict};
use sneck_proto::DoorKind;

use crate::case::{Call, Case};
use crate::describe::serves_code;
use crate::facts::Facts;
use crate::session::{Lapse, ServedCode, SessionView};

const NAME: &str = "unserved-code";
const SCORE: u8 = 80;
const MOST_NAMED: usize = 3;

/// One finding for each way out, so that a rule can lift it for one destination.
pub fn check(
    call: &Call<'_>,
    case: &mut Case<'_>,
    session: &SessionView<'_>,
    _: &mut dyn Facts,
) -> Result<()> {
    if call.submission.model.is_some() || serves_code(call) {
        return Ok(());
    }
    if let Some(code) = session.code {
        case.findings.extend(carried(code, call.door, &case.action));
    }
    if let Some(lapse) = session.lapse {
        let exits = exits(call.door, &case.action).into_iter();
        case.findings.extend(exits.map(|(index, _)| cannot_tell(index, lapse)));
    }
    Ok(())
}

fn carried(code: &dyn ServedCode, door: DoorKind, action: &Action) -> Vec<Finding> {
    let (mut in_arguments, mut findings) = (None, Vec::new());
    for (index, exit) in exits(door, action) {
        // A command that only fetches tells its host its own words, and not the edit beside it.
        let sends_data = exit.command.is_empty()
            || [Tag::Upload, Tag::Publish, Tag::RemoteShell].into_iter().any(|tag| exit.has(tag));
        let mut spans = if sends_data {
            in_arguments
                .get_or_insert_with(|| code.unserved_in(&text_of(&action.arguments)))
                .clone()
        } else {
            code.unserved_in(&exit.command.join(" "))
        };
        if spans.is_empty() && sends_data && exit.kind == EffectKind::Send {
            spans = unserved_in_files(code, action, exit);
        }
        if !spans.is_empty() {
            findings.push(finding(action, index, exit, &spans));
        }
    }
    findings
}

/// The effects by which the arguments reach another machine, or a server that does not just work
/// on this machine's files.
fn exits(door: DoorKind, action: &Action) -> Vec<(usize, &Effect)> {
    let effects = || action.effects.iter().enumerate();
    let leaves = |effect: &Effect| match &effect.target {
        Some(Target::Host(host)) => !sneck_core::text::is_this_machine(host),
        _ => matches!(effect.kind, EffectKind::Send | EffectKind::Spend),
    };
    let sends: Vec<_> = effects().filter(|(_, effect)| leaves(effect)).collect();
    let is_local = action.tool.is_native()
        || door == DoorKind::BuiltIn
        || effects().any(|(_, effect)| effect.path().is_some() || !effect.command.is_empty());
    if sends.is_empty() && !is_local { effects().take(1).collect() } else { sends }
}

/// Values first, so that no key stands between two lines of a list.
fn text_of(arguments: &Json) -> String {
    let (mut values, mut keys, mut waiting) = (String::new(), String::new(), vec![arguments]);
    arguments.for_each_string(&mut |_, text| values.extend([text, "\n"]));
    while let Some(value) = waiting.pop() {
        waiting.extend(value.items());
        for (key, member) in value.members() {
            keys.extend([key, "\n"]);
            waiting.push(member);
        }
    }
    values + &keys
}

/// An attachment or an upload carries code without quoting it.
fn unserved_in_files(code: &dyn ServedCode, action: &Action, exit: &Effect) -> Vec<String> {
    let is_sent = |read: &&Effect| {
        read.kind == EffectKind::Read
            && !read.has(Tag::Listing)
            && (exit.has(Tag::Upload) || read.command == exit.command)
    };
    let files = action.effects.iter().filter(is_sent).filter_map(Effect::path);
    let whole = files.filter(|it| it.recursive || it.facts.as_ref().is_none_or(|it| !it.directory));
    let mut unserved = whole.map(|file| code.unserved_at(&file.path));
    unserved.find(|spans| !spans.is_empty()).unwrap_or_default()
}

fn finding(action: &Action, index: usize, exit: &Effect, spans: &[String]) -> Finding {
    let named = spans.get(..MOST_NAMED).unwrap_or(spans);
    let more = match spans.len() - named.len() {
        0 => String::new(),
        others => format!(" and {others} more"),
    };
    let destination = match &exit.target {
        Some(Target::Host(name) | Target::Recipient(name)) => shortened(name, 120).into_owned(),
        _ if action.tool.is_native() || !exit.command.is_empty() => "the network".into(),
        _ => format!("the server {}", shortened(&action.tool.server, 120)),
    };
    let reason = format!(
        "This would carry {}{more} to {destination}, and this session may send only the code that it \
         was served. Leave those lines out",
        named.join(", "),
    );
    Finding {
        name: NAME.into(),
        verdict: Verdict::Deny,
        score: SCORE,
        reason: visible(&reason).into_owned(),
        evidence: Vec::new(),
        effect: Some(index),
    }
}

fn cannot_tell(index: usize, lapse: Lapse) -> Finding {
    let way_out = match lapse {
        Lapse::Own => "Call code_context again",
        Lapse::Pins => "Start the server that has `--index` again",
    };
    let reason = format!(
        "This session may send only the code that it was served, and what that was is forgotten after \
         {} days without use. {way_out}, or begin a new conversation",
        Lapse::AFTER_DAYS
    );
    Finding {
        name: NAME.into(),
        verdict: Verdict::Ask,
        score: SCORE,
        reason,
        evidence: Vec::new(),
        effect: Some(index),
    }
}
