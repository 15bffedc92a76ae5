//! From a call to its effects.

use sneck_core::{AbsPath, Action, CallKind, Effect, EffectKind, Json, PathTarget, Target};
use sneck_policy::{Correction, Policy};
use sneck_proto::{CONTEXT_SERVER, DoorKind};
use sneck_shell::Programs;

use crate::case::Call;

pub(crate) fn action(
    call: &Call<'_>,
    arguments: Json,
    correction: &Correction,
    programs: &Programs,
) -> Action {
    let effects = effects(call, &arguments, correction, programs);
    Action { agent: call.agent.to_owned(), tool: call.submission.tool.clone(), arguments, effects }
}

pub(crate) fn effects(
    call: &Call<'_>,
    arguments: &Json,
    correction: &Correction,
    programs: &Programs,
) -> Vec<Effect> {
    let (tool, kind) = (&call.submission.tool, call.submission.kind);
    if let Some(model) = &call.submission.model {
        vec![Effect::on(EffectKind::Send, Target::Host(model.host.clone()))]
    } else if serves_code(call) {
        served_files(arguments)
    } else {
        let described = sneck_describe::ToolCall {
            tool,
            kind,
            arguments,
            definition: call.definition,
            corrected_effects: correction.effects.as_deref(),
        };
        sneck_describe::describe(&described, call.surroundings, programs)
    }
}

/// The shell text that the spans of a tool call's effects refer to.
pub fn command_text(policy: &Policy, action: &Action) -> Option<String> {
    let corrected = policy.correction(&action.tool).effects;
    let described = sneck_describe::ToolCall {
        tool: &action.tool,
        kind: CallKind::Tool,
        arguments: &action.arguments,
        definition: None,
        corrected_effects: corrected.as_deref(),
    };
    sneck_describe::command_argument(&described).map(String::from)
}

/// Whether it is a call of sneck's own context server.
pub(crate) fn serves_code(call: &Call<'_>) -> bool {
    call.door == DoorKind::BuiltIn && call.submission.tool.server == CONTEXT_SERVER
}

/// The query beside them is plain words, which a describer might take for SQL or a link.
fn served_files(arguments: &Json) -> Vec<Effect> {
    let files = arguments.get("files").map(Json::items).unwrap_or_default();
    let read = |path| Effect::on(EffectKind::Read, Target::Path(PathTarget::new(path)));
    let reads: Vec<_> =
        files.iter().filter_map(Json::as_str).map(AbsPath::from_root).map(read).collect();
    if reads.is_empty() { vec![Effect::new(EffectKind::Read)] } else { reads }
}
