//! Holds it against an action that it would carry unserved code away.

use anyhow::Result;
use sneck_core::text::{shortened, visible};
use sneck_core::{
    Action, Effect, EffectKind, Finding, Json, PathTarget, Tag, Target, ToolName, Verdict,
};
use sneck_proto::{CONTEXT_SERVER, DoorKind};
use sneck_span::Span;

use super::prune::DAYS_KEPT;
use super::{Code, Lapse, catch_up};
use crate::session::State;
use crate::store::Store;

const NAME: &str = "unserved-code";
const SCORE: u8 = 80;
const MOST_NAMED: usize = 3;

/// The effects of a call of sneck's own context server, which reads the files that it names.
/// Its query is plain words, which a describer might take for SQL or a link.
pub fn own_reads(door: DoorKind, tool: &ToolName, arguments: &Json) -> Option<Vec<Effect>> {
    (door == DoorKind::BuiltIn && tool.server == CONTEXT_SERVER).then(|| {
        let files = arguments.get("files").map(Json::items).unwrap_or_default();
        let read = |path| Effect::on(EffectKind::Read, Target::Path(PathTarget::new(path)));
        let reads: Vec<_> = files.iter().filter_map(Json::as_str).map(read).collect();
        if reads.is_empty() { vec![Effect::new(EffectKind::Read)] } else { reads }
    })
}

/// One finding for each way out, so that a rule can lift it for one destination.
pub fn find(
    store: &Store,
    session: &str,
    state: &mut State,
    door: DoorKind,
    action: &Action,
) -> Result<Vec<Finding>> {
    catch_up(store, session, state)?;
    let lapse = state.kept().code.lapse();
    if state.code.is_none() && lapse.is_none()
        || own_reads(door, &action.tool, &action.arguments).is_some()
    {
        return Ok(Vec::new());
    }
    let mut findings =
        state.code.as_ref().map(|code| carried(code, door, action)).unwrap_or_default();
    if let Some(lapse) = lapse {
        findings
            .extend(exits(door, action).into_iter().map(|(index, _)| cannot_tell(index, lapse)));
    }
    Ok(findings)
}

fn carried(code: &Code, door: DoorKind, action: &Action) -> Vec<Finding> {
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
            spans = code.unserved_in_files(action, exit);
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
        Some(Target::Host(host)) => !sneck_flow::is_this_machine(host),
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

impl Code {
    fn unserved_in(&self, text: &str) -> Vec<Span> {
        self.fingerprints.unserved_in(text, &self.binding)
    }

    /// An attachment or an upload carries code without quoting it.
    fn unserved_in_files(&self, action: &Action, exit: &Effect) -> Vec<Span> {
        let is_sent = |read: &&Effect| {
            read.kind == EffectKind::Read
                && !read.has(Tag::Listing)
                && (exit.has(Tag::Upload) || read.command == exit.command)
        };
        let files = action.effects.iter().filter(is_sent).filter_map(Effect::path);
        let whole =
            files.filter(|it| it.recursive || it.facts.as_ref().is_none_or(|it| !it.directory));
        let mut unserved =
            whole.map(|file| self.fingerprints.unserved_at(&file.path, &self.binding));
        unserved.find(|spans| !spans.is_empty()).unwrap_or_default()
    }
}

fn finding(action: &Action, index: usize, exit: &Effect, spans: &[Span]) -> Finding {
    let named: Vec<String> = spans.iter().take(MOST_NAMED).map(Span::to_string).collect();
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
         {DAYS_KEPT} days without use. {way_out}, or begin a new conversation"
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
