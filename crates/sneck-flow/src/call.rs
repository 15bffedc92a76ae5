//! An action as it is inspected, and where its tool works.

use sneck_core::{Action, Effect, EffectKind, PathTarget, Surroundings};

/// An action, with what the server and the policy say about its tool.
pub struct TaggedAction<'a> {
    pub action: &'a Action,
    pub definition: Option<Declared<'a>>,
    pub tags: &'a [String],
    pub scope: Option<&'a str>,
    pub surroundings: &'a Surroundings,
}

/// What a server says of a tool. It can only make the tool look more dangerous.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    /// The words with which it describes the tool and its output.
    pub topic: &'a [String],
    pub is_open_world: bool,
}

impl<'a> TaggedAction<'a> {
    pub(crate) fn topic(&self) -> &'a [String] {
        self.definition.map_or(&[], |declared| declared.topic)
    }

    /// The effect that says that nothing is known of what the tool does.
    pub(crate) fn unknown_effect(&self) -> Option<usize> {
        self.action.effects.iter().position(|effect| is_bare(effect, EffectKind::Unknown))
    }
}

fn is_bare(effect: &Effect, kind: EffectKind) -> bool {
    effect.kind == kind
        && effect.target.is_none()
        && effect.tags.is_empty()
        && effect.command.is_empty()
}

/// A shell, or a built-in tool of which sneck knows what it reaches: no server stands between the
/// agent and the effects.
pub(crate) fn is_direct(call: &TaggedAction) -> bool {
    let is_unseen =
        |effect| is_bare(effect, EffectKind::Unknown) || is_bare(effect, EffectKind::Read);
    call.action.tool.is_native() && !call.action.effects.iter().any(is_unseen)
        || call.action.effects.iter().any(|effect| !effect.command.is_empty())
}

/// Whether the tool works on this machine. A server that reads a file which is not here has its own.
pub(crate) fn is_local(call: &TaggedAction) -> bool {
    let is_missing =
        |file: &PathTarget| !file.glob && file.facts.as_ref().is_some_and(|facts| !facts.exists);
    let may_create =
        |effect: &Effect| effect.kind != EffectKind::Read && call.unknown_effect().is_none();
    let on_disk =
        |effect: &Effect| effect.path().is_some_and(|file| may_create(effect) || !is_missing(file));
    is_direct(call) || call.action.effects.iter().any(on_disk)
}

pub(crate) fn is_open_world(call: &TaggedAction) -> bool {
    call.definition.is_some_and(|declared| declared.is_open_world)
}
