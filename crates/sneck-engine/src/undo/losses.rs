//! The losses that need no question: of a few files that are saved, or of nothing.

use std::collections::HashSet;

use anyhow::Result;
use sneck_core::undo::{Discarded, UNSAVED};
use sneck_core::{AbsPath, Effect, EffectKind, PathQuery, PathTarget, Surroundings, Tag};

use super::scope::{changes, is_folder, program};
use crate::case::Case;
use crate::facts::Facts;

/// More files than this, a folder or a pattern are a wholesale loss.
const MOST_FILES: usize = 10;
const MOST_DISCARDS: usize = 4;

/// Also for a recorded action, which was marked under another policy.
pub(crate) fn mark_saved(case: &mut Case<'_>) {
    let (effects, around) = (&mut case.action.effects, case.surroundings);
    let is_off = case.in_force.policy.settings().undo.is_off;
    for effect in effects.iter_mut() {
        effect.tags.retain(|tag| *tag != Tag::Saved && !(is_off && *tag == Tag::Lossless));
    }
    let is_lost = |effect: &Effect| match effect.path() {
        _ if effect.has(Tag::Lossless) || effect.has(Tag::Uncorrected) => false,
        _ if effect.has(Tag::Discard) => true,
        Some(target) if effect.kind == EffectKind::Delete => target
            .facts
            .as_ref()
            .is_none_or(|it| it.exists && !it.recoverable && !it.made_by_session),
        _ => false,
    };
    if is_off || case.findings.iter().any(|it| it.name == UNSAVED) || !effects.iter().any(is_lost) {
        return;
    }
    let patterns =
        effects.iter().filter(|it| it.path().is_some_and(|target| target.glob) && changes(it));
    let patterns: HashSet<&[String]> = patterns.map(|effect| effect.command.as_slice()).collect();
    let lost = effects
        .iter()
        .enumerate()
        .filter(|(_, it)| is_lost(it) && !patterns.contains(&*it.command));
    let (mut files, mut saved) = (HashSet::new(), Vec::new());
    for (at, effect) in lost.take(20 * MOST_FILES) {
        let its = match effect.has(Tag::Discard) {
            true => reverted(effect, effects),
            false => effect.path().map(|target| vec![target]),
        };
        if let Some(its) = its.filter(|its| its.iter().all(|target| is_single(target, around))) {
            files.extend(its.iter().map(|target| target.path.as_str()));
            saved.push(at);
        }
    }
    if files.len() <= MOST_FILES {
        saved
            .into_iter()
            .for_each(|at| effects.get_mut(at).into_iter().for_each(|it| it.tags.push(Tag::Saved)));
    }
}

fn is_single(target: &PathTarget, around: &Surroundings) -> bool {
    let is_own =
        |path: &AbsPath| !path.is_within(&around.sneck_home) && path.names().all(|it| it != ".git");
    target.facts.as_ref().is_some_and(|facts| !facts.directory && !facts.too_large)
        && (target.path.is_within_any(&around.workspace)
            || target.facts.as_ref().is_some_and(|facts| facts.given.is_some()))
        && is_own(&target.path)
}

/// The files, if the discard is git's and reaches only files that it names.
fn reverted<'a>(discard: &Effect, effects: &'a [Effect]) -> Option<Vec<&'a PathTarget>> {
    let (subcommand, words) = git_words(discard)?;
    let (head, rest) = words.split_at(words.iter().position(|word| *word == "--").unwrap_or(0));
    let (options, mut names): (Vec<&str>, Vec<&str>) =
        rest.iter().partition(|word| word.starts_with('-'));
    let known: &[&str] = match subcommand {
        "checkout" => &["--", "-q", "--quiet", "--ours", "--theirs"],
        "restore" => &[
            "--",
            "-q",
            "--quiet",
            "--ours",
            "--theirs",
            "-S",
            "--staged",
            "-W",
            "--worktree",
            "-SW",
        ],
        "rm" => &["--", "-q", "--quiet", "-f", "--force"],
        _ => return None,
    };
    let (more_options, revisions): (Vec<&str>, Vec<&str>) =
        head.iter().partition(|word| word.starts_with('-'));
    let is_known = |option: &&str| known.contains(option) || option.starts_with("--source=");
    if subcommand == "checkout" && head.is_empty() && names.first() == Some(&"HEAD") {
        names.remove(0);
    }
    let is_plain = options.iter().chain(&more_options).all(is_known)
        && revisions.len() <= usize::from(subcommand == "checkout")
        && (1..=MOST_FILES).contains(&names.len());
    let own = || {
        effects
            .iter()
            .filter(|it| it.command == discard.command && changes(it))
            .filter_map(Effect::path)
    };
    let mut files = Vec::new();
    for name in is_plain.then_some(names)? {
        // git has patterns of its own, and takes a name that is no file's for a branch.
        let ending = format!(
            "/{}",
            name.rsplit("../").next()?.trim_start_matches("./").trim_start_matches('/')
        );
        let is_it =
            |target: &&PathTarget| target.alias.as_ref().unwrap_or(&target.path).ends_with(&ending);
        let count = files.len();
        files.extend(own().filter(is_it).filter(|_| !name.contains(['*', '?', '[', ':', '\\'])));
        (files.len() > count).then_some(())?;
    }
    Some(files)
}

/// Asks whether the discards at the start of a command line find anything to lose.
pub(super) fn mark_lossless(case: &mut Case<'_>, facts: &mut dyn Facts) -> Result<()> {
    let effects = &mut case.action.effects;
    let is_harmless = |effect: &&Effect| {
        let is_plain =
            effect.kind == EffectKind::Exec && effect.tags.is_empty() && effect.target.is_none();
        effect.kind == EffectKind::Read || is_plain || discarded(effect).is_some()
    };
    let start = effects.iter().take_while(is_harmless).enumerate();
    let discards = start.filter(|(_, effect)| effect.has(Tag::Discard)).take(MOST_DISCARDS);
    for at in Vec::from_iter(discards.map(|(at, _)| at)) {
        let Some(discard) = effects.get(at) else { continue };
        let own =
            effects.iter().filter(|it| it.command == discard.command).filter_map(Effect::path);
        let query = |folder: &PathTarget| PathQuery {
            path: folder.path.clone(),
            discarded: discarded(discard),
            ..PathQuery::default()
        };
        let queries = Vec::from_iter(
            own.filter(|target| is_folder(target)).take(MOST_DISCARDS + 1).map(query),
        );
        let is_none = |place: &sneck_core::ResolvedPath| {
            place.facts.as_ref().is_some_and(|it| it.recoverable)
        };
        if (1..=MOST_DISCARDS).contains(&queries.len())
            && facts.paths(&queries)?.iter().flatten().all(is_none)
        {
            effects.get_mut(at).into_iter().for_each(|effect| effect.tags.push(Tag::Lossless));
        }
    }
    Ok(())
}

fn discarded(effect: &Effect) -> Option<Discarded> {
    let (subcommand, words) = git_words(effect)?;
    let words = words.into_iter().filter(|word| !["-q", "--quiet"].contains(word));
    let (options, names): (Vec<&str>, Vec<&str>) = words.partition(|word| word.starts_with('-'));
    let is_clean_option = |option: &&str| {
        *option == "--force" || option.chars().skip(1).all(|letter| "fdxXq".contains(letter))
    };
    match (subcommand, options.as_slice(), names.as_slice()) {
        ("reset", ["--hard"], [] | ["HEAD"])
        | ("checkout", [], ["."])
        | ("checkout", ["-f" | "--force"], []) => Some(Discarded::Changes(None)),
        ("checkout", ["--"], [_, ..]) if effect.command.get(2).is_some_and(|word| word == "--") => {
            Some(Discarded::Changes(None))
        }
        ("restore", _, _)
            if options
                .iter()
                .all(|it| ["--", "--staged", "--worktree", "-S", "-W"].contains(it)) =>
        {
            Some(Discarded::Changes(None))
        }
        ("reset", ["--hard"], [revision]) => Some(Discarded::Changes(Some((*revision).into()))),
        ("clean", _, [] | ["."]) if options.iter().all(is_clean_option) => {
            Some(Discarded::Untracked {
                with_ignored: options.iter().any(|option| option.contains(['x', 'X'])),
            })
        }
        ("stash", [], ["drop" | "clear"]) => Some(Discarded::Stashes),
        ("branch", ["-D"], [_, ..]) => {
            Some(Discarded::Branches(names.iter().map(|&it| it.into()).collect()))
        }
        _ => None,
    }
}

fn git_words(effect: &Effect) -> Option<(&str, Vec<&str>)> {
    let mut words = effect.command.iter().skip(1).map(String::as_str);
    let subcommand =
        words.next().filter(|_| program(effect) == "git" && effect.remote.is_none())?;
    let subcommand = if subcommand == "-C" { words.nth(1)? } else { subcommand };
    Some((subcommand, words.collect()))
}
