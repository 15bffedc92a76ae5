//! Moves into build output, where work must not later pass for something that was built.

use std::collections::HashSet;

use sneck_catalog::build_output::{ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED};
use sneck_core::{AbsPath, Effect, EffectKind, PathTarget};

fn trees(effects: &[Effect], kind: EffectKind) -> impl Iterator<Item = &PathTarget> {
    let of_kind = effects.iter().filter(move |effect| effect.kind == kind);
    of_kind.filter_map(Effect::path).filter(|target| target.recursive)
}

fn may_be_output(target: &PathTarget) -> bool {
    let is_output =
        |name| [ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED].iter().any(|it| it.contains(name));
    target.path.names().any(is_output)
}

/// What the action may take there. A move shows as a tree that is both read and changed.
pub(crate) fn sources(effects: &[Effect]) -> HashSet<&str> {
    let reaches_output = trees(effects, EffectKind::Write).any(may_be_output);
    let read = trees(effects, EffectKind::Read).take_while(|_| reaches_output);
    read.map(|target| target.path.as_str()).collect()
}

/// The places in build output that get files which exist nowhere else, by the effects' facts.
pub fn work_moved_into_output(effects: &[Effect]) -> Vec<AbsPath> {
    let sources = sources(effects);
    let is_source = |target: &&PathTarget| sources.contains(target.path.as_str());
    let is_work = |target: &PathTarget| {
        target.facts.as_ref().is_none_or(|it| it.exists && !it.recoverable && !it.made_by_session)
    };
    let changed = trees(effects, EffectKind::Write).chain(trees(effects, EffectKind::Delete));
    if !changed.filter(is_source).any(is_work) {
        return Vec::new();
    }
    let places = trees(effects, EffectKind::Write).filter(|it| !is_source(it) && may_be_output(it));
    // What lands in a folder that is already there has an effect of its own.
    let places = places.filter(|place| !place.facts.as_ref().is_some_and(|facts| facts.directory));
    places.map(PathTarget::fixed_start).collect()
}
