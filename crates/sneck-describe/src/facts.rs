//! The questions that the gate asks a door about an action's paths, and the use of its answers.

use std::collections::{HashMap, HashSet};

use sneck_core::{AbsPath, Effect, EffectKind, PathQuery, PathTarget, ResolvedPath, Tag, Target};

use crate::effects::unresolved;

/// An action that deletes or moves more paths is taken to remove any.
const MOST_REMOVALS: usize = 64;

/// One query for each distinct path. `wants_text` picks, among the files written or read, those whose
/// present content the policy needs, and `is_precious` those for which overwriting counts as a loss.
pub fn queries(
    effects: &[Effect],
    wants_text: impl Fn(&AbsPath) -> bool,
    is_precious: impl Fn(&PathTarget) -> bool,
) -> Vec<PathQuery> {
    let (mut lost, mut opened) = (HashSet::new(), HashSet::new());
    let moved = crate::moves::sources(effects);
    for (effect, target) in with_paths(effects) {
        let is_overwritten = effect.has(Tag::Replace) && is_precious(target);
        let is_moved = effect.kind == EffectKind::Write && moved.contains(target.path.as_str());
        if effect.kind == EffectKind::Delete
            || effect.has(Tag::Discard)
            || is_overwritten
            || is_moved
        {
            lost.insert(key(target));
        }
        if needs_text(effect, target) {
            opened.insert(key(target));
        }
    }
    let mut seen = HashSet::new();
    let distinct = with_paths(effects).filter(|(_, target)| seen.insert(key(target)));
    distinct
        .map(|(_, target)| PathQuery {
            path: target.path.clone(),
            glob: target.glob,
            link_itself: target.link_itself,
            wants_recoverable: lost.contains(&key(target)),
            wants_text: opened.contains(&key(target)) && wants_text(&target.path.normal()),
            ..PathQuery::default()
        })
        .collect()
}

/// A path effect becomes one effect for each place that the path stands for. A place without facts
/// may lead anywhere, so it also counts as unresolved.
pub fn attach(
    effects: Vec<Effect>,
    queries: &[PathQuery],
    answers: Vec<Vec<ResolvedPath>>,
) -> Vec<Effect> {
    let keys = queries.iter().map(|query| (query.path.as_str(), query.glob, query.link_itself));
    let answers: HashMap<_, _> = keys.zip(answers).collect();
    let is_found = |path: &AbsPath| {
        let places = answers.get(&(path.as_str(), false, false)).and_then(|places| places.first());
        places.and_then(|place| place.facts.as_ref()).is_some_and(|facts| facts.exists)
    };
    let removals = with_paths(&effects)
        .filter(|(effect, target)| effect.kind == EffectKind::Delete || target.link_itself);
    let removed: Vec<_> =
        removals.map(|(it, target)| (target.fixed_start(), it.span.clone())).collect();
    let stays = |path: &AbsPath, effect: &Effect| {
        let path = path.normal();
        let is_own = |span: &_| effect.kind != EffectKind::Read && *span == effect.span;
        removed.len() <= MOST_REMOVALS
            && !removed.iter().any(|(gone, span)| path.is_within(gone) && !is_own(span))
    };
    let mut attached = Vec::with_capacity(effects.len());
    for effect in effects {
        let Some(target) = effect.path() else {
            attached.push(effect);
            continue;
        };
        if target.unless_found.iter().any(|path| is_found(path) && stays(path, &effect)) {
            continue;
        }
        let mut add = |place: ResolvedPath| {
            let ResolvedPath { path, alias, glob, mut facts } = place;
            if let Some(facts) = facts.as_mut().filter(|_| !needs_text(&effect, target)) {
                facts.text = None;
            }
            // Listing what a pattern matches shows no more for there being many matches.
            if facts.is_none() && !(glob && effect.has(Tag::Listing)) {
                attached.push(Effect { target: Some(unresolved(&path)), ..effect.clone() });
            }
            let (filters, git) = (target.filters.clone(), target.git.clone());
            let target = Some(Target::Path(PathTarget {
                path,
                alias,
                glob,
                facts,
                filters,
                git,
                unless_found: Vec::new(),
                ..*target
            }));
            attached.push(Effect { target, ..effect.clone() });
        };
        match answers.get(&key(target)).filter(|places| !places.is_empty()) {
            Some(places) => places.iter().cloned().for_each(add),
            None => {
                let path = target.path.normal();
                add(ResolvedPath { path, alias: None, glob: target.glob, facts: None });
            }
        }
    }
    attached
}

/// Where the root of a rule's path leads, with a final slash if that is a folder.
pub fn destination(root: ResolvedPath) -> String {
    if root.facts.is_some_and(|facts| facts.directory) {
        format!("{}/", root.path)
    } else {
        root.path.into()
    }
}

fn needs_text(effect: &Effect, target: &PathTarget) -> bool {
    // Not every match of every pattern is fetched: only those of one like `.claude/*.json`.
    let is_narrow = || {
        let folder = target.path.rsplit('/').nth(1).unwrap_or_default();
        !target.glob || (folder.starts_with('.') && target.path.ends_with(".json"))
    };
    matches!(effect.kind, EffectKind::Write | EffectKind::Delete)
        || (effect.kind == EffectKind::Read && !effect.has(Tag::Listing) && is_narrow())
}

fn with_paths(effects: &[Effect]) -> impl Iterator<Item = (&Effect, &PathTarget)> {
    effects.iter().filter_map(|effect| Some((effect, effect.path()?)))
}

fn key(target: &PathTarget) -> (&str, bool, bool) {
    (&target.path, target.glob, target.link_itself)
}
