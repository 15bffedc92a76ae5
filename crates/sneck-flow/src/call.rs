//! An action as it is inspected, and where its tool works.

use sneck_core::{Action, Effect, EffectKind, Json, PathTarget, Surroundings};

/// An action, with what the server and the policy say about its tool.
pub struct TaggedAction<'a> {
    pub action: &'a Action,
    pub definition: Option<&'a Json>,
    pub tags: &'a [String],
    pub scope: Option<&'a str>,
    pub surroundings: &'a Surroundings,
}

/// A built-in tool or a shell: no server stands between the agent and the effects.
pub(crate) fn is_direct(call: &TaggedAction) -> bool {
    call.action.tool.is_native()
        || call.action.effects.iter().any(|effect| !effect.command.is_empty())
}

/// Whether the tool works on this machine. A server that reads a file which is not here has its own.
pub(crate) fn is_local(call: &TaggedAction) -> bool {
    let is_missing =
        |file: &PathTarget| !file.glob && file.facts.as_ref().is_some_and(|facts| !facts.exists);
    let on_disk = |effect: &Effect| {
        effect.path().is_some_and(|file| effect.kind != EffectKind::Read || !is_missing(file))
    };
    is_direct(call) || call.action.effects.iter().any(on_disk)
}

pub(crate) fn is_open_world(call: &TaggedAction) -> bool {
    let hint = call.definition.and_then(|tool| tool.get("annotations")?.get("openWorldHint"));
    hint.and_then(Json::as_bool) == Some(true)
}
