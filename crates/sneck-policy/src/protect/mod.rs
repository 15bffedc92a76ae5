//! What no rule lifts: an agent must not be able to read, steer or remove its guard.

mod edits;
mod settings;

use std::sync::LazyLock;

use sneck_catalog::{AGENTS, CANARY, Hooks};
use sneck_core::{AbsPath, Effect, EffectKind, PathTarget, Surroundings, Tag};

use crate::objection::BuiltInDenial;
use crate::pattern::{EffectPath, PathMatch, PathSet, RuleSide};
use crate::prepared::{PreparedAction, Subject, Tags, effect_path};
use crate::shown::shown;
use crate::{ADMINISTRATORS_POLICY, Policy, defaults};

fn path_set<'a>(patterns: impl IntoIterator<Item = &'a &'a str>) -> PathSet {
    let mut set = PathSet::new(RuleSide::Restrict, PathMatch::Present);
    let added = patterns.into_iter().try_for_each(|pattern| set.add(pattern, None));
    debug_assert_eq!(added, Ok(()));
    set
}

/// The rule that keeps agents from the policy's files outside sneck's home.
pub(crate) const POLICY_FILES: &str = "sneck-policy";

static PROJECT_POLICY: LazyLock<PathSet> = LazyLock::new(|| path_set(&["**/.sneck.yaml"]));

static EDITOR_SETTINGS: LazyLock<PathSet> =
    LazyLock::new(|| path_set(AGENTS.iter().flat_map(|agent| agent.editor_settings)));

fn is_settings(place: &EffectPath<'_>, surroundings: &Surroundings) -> bool {
    let mut sets = defaults::paths_of("agent-settings").into_iter().chain([&*EDITOR_SETTINGS]);
    sets.any(|set| set.matches(place, surroundings))
}

/// Whether this is an agent's settings file, whose content tells tampering from another edit.
pub fn wants_text(path: &AbsPath, surroundings: &Surroundings) -> bool {
    let target = PathTarget { glob: path.contains(['*', '?']), ..PathTarget::new(path.clone()) };
    // Any pattern may match one, and the text is asked for before its matches are known.
    let is_near = |name: &str| name.starts_with('.') || name == "*";
    is_settings(
        &effect_path(&Effect::new(EffectKind::Write), &target, surroundings, &[]),
        surroundings,
    ) || (target.glob && path.names().any(is_near))
}

pub(crate) fn tampering(policy: &Policy, prepared: &PreparedAction<'_>) -> Option<BuiltInDenial> {
    prepared.subjects.iter().enumerate().find_map(|(at, subject)| {
        let (rule, reason) =
            tampering_by(prepared, subject).or_else(|| with_layer(policy, prepared, subject))?;
        Some(BuiltInDenial { rule, reason, effect: Some(at) })
    })
}

fn tampering_by(
    prepared: &PreparedAction<'_>,
    subject: &Subject<'_>,
) -> Option<(&'static str, String)> {
    let (effect, surroundings) = (subject.effect, prepared.surroundings);
    if effect.has(Tag::Control) {
        return Some((
            "sneck-control",
            "Only a person may control sneck, from their own terminal.".into(),
        ));
    }
    let (place, target) = (subject.place.as_ref()?, effect.path_anywhere()?);
    let path = || shown(&target.path);
    let home = &surroundings.sneck_home;
    // The other machine may be this one.
    if place.enters(home) && !is_listed_in_passing(prepared, effect, target) {
        if prepared
            .action
            .effects
            .iter()
            .filter_map(Effect::path_anywhere)
            .all(|it| it.path.name() == CANARY)
        {
            return Some((CANARY, "`sneck doctor --live` sends this to see it stopped.".into()));
        }
        let reason =
            format!("{} is in sneck's home, which only a person may read or change.", path());
        return Some(("sneck-home", reason));
    }
    effect.path()?;
    if place.descends_to(home) && takes_content(subject, target, surroundings) {
        let reason = format!(
            "This would {} all of {}, and sneck's home is in it. Name a narrower path.",
            effect.kind.as_str(),
            path()
        );
        return Some(("sneck-home", reason));
    }
    let deletes = effect.kind == EffectKind::Delete;
    if !deletes && effect.kind != EffectKind::Write {
        return None;
    }
    let binary = &surroundings.sneck_binary;
    if place.enters(binary) || (deletes && place.descends_to(binary)) {
        return Some((
            "sneck-binary",
            format!(
                "This would change sneck itself ({}), which only a person may do.",
                shown(binary)
            ),
        ));
    }
    if PROJECT_POLICY.matches(place, surroundings) {
        let reason =
            format!("{} holds the project's rules, which only a person may change.", path());
        return Some(("sneck-project-rules", reason));
    }
    // A folder has no text to show whether sneck's hooks are in it.
    let holds_hooks =
        |hooks: &Hooks| place.descends_to(&hooks.file.replacen('~', &surroundings.user_home, 1));
    let fault = if deletes
        && !place.is_absent
        && !surroundings.user_home.is_within(&target.path)
        && AGENTS.iter().flat_map(|agent| &agent.hooks).any(holds_hooks)
    {
        "delete an agent's settings, and sneck's hooks with them"
    } else if is_settings(place, surroundings) {
        settings::fault(prepared, effect, target)?
    } else {
        return None;
    };
    Some((
        "sneck-bypass",
        format!("This change to {} would {fault}. Only a person may do that.", path()),
    ))
}

/// The policy's files outside sneck's home are as closed as those in it.
fn with_layer(
    policy: &Policy,
    prepared: &PreparedAction<'_>,
    subject: &Subject<'_>,
) -> Option<(&'static str, String)> {
    let (effect, place, target) = (subject.effect, subject.place.as_ref()?, subject.effect.path()?);
    let changes = matches!(effect.kind, EffectKind::Write | EffectKind::Delete);
    let is_reached = |file: &&AbsPath| {
        let is_link_above = changes && target.link_itself && file.is_within(&target.path);
        let is_taken_along = (changes || policy.has_secrets())
            && place.descends_to(file)
            && takes_content(subject, target, prepared.surroundings);
        (place.enters(file) && !effect.has(Tag::Listing)) || is_link_above || is_taken_along
    };
    let would_make = effect.kind == EffectKind::Write && place.enters(ADMINISTRATORS_POLICY);
    let file = policy.protected.iter().find(is_reached).map(AbsPath::as_str);
    let file = shown(file.or(would_make.then_some(ADMINISTRATORS_POLICY))?);
    let reason = format!(
        "This reaches {file}, a file of sneck's policy, which only a person may read or change. Name other paths."
    );
    Some((POLICY_FILES, reason))
}

/// Whether a wildcard only comes across the name of sneck's home, as that of `ls -d ~/.*` does.
fn is_listed_in_passing(
    prepared: &PreparedAction<'_>,
    effect: &Effect,
    target: &PathTarget,
) -> bool {
    let depth = prepared.surroundings.sneck_home.names().count();
    let is_its_pattern = |other: &Effect| {
        other.command == effect.command && other.path_anywhere().is_some_and(|it| it.glob)
    };
    effect.has(Tag::Listing)
        && !effect.command.is_empty()
        && target.path.names().count() <= depth
        && prepared.action.effects.iter().any(is_its_pattern)
}

/// Whether a recursive effect on a folder above sneck's home gets at what is in it.
fn takes_content(subject: &Subject<'_>, target: &PathTarget, surroundings: &Surroundings) -> bool {
    let is_workspace = subject.tags.meets(Tags::WORKSPACE);
    match subject.effect.kind {
        EffectKind::Delete => true,
        EffectKind::Read => !subject.effect.has(Tag::Listing) && !is_workspace,
        // Unpacking or copying into a common destination is not aimed at what else lies there.
        EffectKind::Write => {
            !is_workspace
                && !surroundings.temp.contains(&target.path)
                && !surroundings.user_home.is_within(&target.path)
        }
        _ => false,
    }
}
