//! From an action's effects to the places that it may change.

use std::collections::HashSet;

use sneck_core::undo::{Expects, Need, Place, Reach, Scope};
use sneck_core::{AbsPath, Action, Effect, EffectKind, PathTarget, Surroundings, Tag, Target};

/// These lose no content, and reach into a folder only when they say so.
const KEEP_CONTENT: [&str; 7] = ["mkdir", "rmdir", "touch", "chmod", "chown", "chgrp", "mkfifo"];
/// These also make a file that they do not name.
const NAME_THEIR_OUTPUT: [&str; 11] =
    ["gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd", "lz4", "pigz", "brotli"];
const RUNS_CODE: [Tag; 6] = [
    Tag::ProjectTask,
    Tag::Undescribed,
    Tag::Unparsed,
    Tag::Install,
    Tag::System,
    Tag::RunsDownload,
];

pub(super) fn of(action: &Action, around: &Surroundings) -> Option<Scope> {
    let effects =
        || action.effects.iter().filter(|it| !it.has(Tag::Housekeeping) && it.remote.is_none());
    let written = || effects().filter(|it| changes(it)).filter_map(|it| Some((it, it.path()?)));
    let parents: HashSet<&str> =
        written().filter_map(|(_, it)| it.path.ancestors().nth(1)).collect();
    let mut places = Vec::new();
    for (effect, target) in written() {
        // A copy or a move is described both as into a folder and as onto it.
        let is_destination = effect.has(Tag::Replace)
            && is_folder(target)
            && parents.contains(&*target.path)
            && !has_option(effect, &['T'], "--no-t");
        let place = named(effect, target, around).filter(|_| !is_destination);
        // An editor may put a new file in the place of a link.
        let is_link = |alias: &AbsPath| around.system.key(alias) != around.system.key(&target.path);
        let link =
            place.as_ref().and(target.alias.clone()).filter(|it| !target.glob && is_link(it));
        places.extend(link.map(|path| Place { path, reach: Reach::Itself, need: Need::Optional }));
        places.extend(place);
    }

    let has_target = effects()
        .any(|effect| effect.target.is_some() && !matches!(effect.target, Some(Target::Sql(_))));
    let mut whole = effects().filter_map(|effect| unnamed(effect, action, has_target)).max();
    let runs_code = effects().any(|it| it.kind == EffectKind::Unknown || runs_code(it));
    let mut expects = match runs_code && !effects().any(|effect| effect.has(Tag::RunsLater)) {
        true => {
            let files = written().map(|(_, target)| target).filter(|target| !is_folder(target));
            Expects::Work(files.take(100).map(|target| target.path.clone()).collect())
        }
        false => Expects::Anything,
    };
    // While a command waits, or talks to a server, it is others who write.
    let only_looks = |effect: &Effect| {
        matches!(effect.kind, EffectKind::Read | EffectKind::Exec) && program(effect) != "sleep"
    };
    if whole.is_none() && effects().all(only_looks) && effects().any(|it| !it.command.is_empty()) {
        (whole, expects) = (Some(Need::Check), Expects::Nothing);
    }
    let reach = if effects().any(|it| program(it) == "git" && changes(it)) {
        Reach::Repository
    } else {
        Reach::Tree
    };
    for need in whole.into_iter() {
        places.extend(around.workspace.iter().map(|path| Place {
            path: path.clone(),
            reach,
            need,
        }));
    }
    (!places.is_empty()).then(|| Scope { workspace: around.workspace.clone(), places, expects })
}

fn named(effect: &Effect, target: &PathTarget, around: &Surroundings) -> Option<Place> {
    // A pattern's matches are effects of their own, unless they were too many.
    let path = match (target.glob, &target.facts) {
        (true, Some(_)) => return None,
        (true, None) => target.fixed_start(),
        (false, _) => target.path.clone(),
    };
    // A name that is not UTF-8 has no spelling here, so its folder stands for it.
    let is_spelled = |path: &&str| !path.contains(char::REPLACEMENT_CHARACTER);
    let folder =
        path.ancestors().find(is_spelled).filter(|it| *it != path.as_str()).map(AbsPath::from_root);
    let (is_misspelled, path) = (folder.is_some(), folder.unwrap_or(path));
    let project = around.workspace.iter().find(|project| path.is_within(project));
    let is_no_file = path.names().next().is_some_and(|top| ["dev", "proc", "sys"].contains(&top));
    let is_vast =
        around.user_home.is_within(&path) || around.temp.iter().any(|it| it.is_within(&path));
    let is_notes = || {
        sneck_catalog::agent_notes().any(|it| sneck_catalog::matches(it, &path, &around.user_home))
    };
    if project.is_none() && (is_no_file || is_vast || is_notes()) {
        return None;
    }
    let keeps_content = KEEP_CONTENT.contains(&program(effect));
    let is_tree =
        is_misspelled || target.glob || is_folder(target) && (target.recursive || !keeps_content);
    let is_moved =
        effect.kind == EffectKind::Write && target.link_itself && !effect.has(Tag::Replace);
    let need = match target.facts.as_ref() {
        _ if project.is_none() && around.temp.iter().any(|temp| path.is_within(temp)) => {
            Need::Optional
        }
        Some(facts) if facts.recoverable => Need::Most,
        _ if keeps_content || is_moved || is_tree && effect.kind == EffectKind::Write => Need::Most,
        _ => Need::All,
    };
    // git writes all over its work tree, wherever it is run.
    let is_git = program(effect) == "git" && is_tree && effect.kind == EffectKind::Write;
    Some(match is_git {
        true => Place { path: project.cloned().unwrap_or(path), reach: Reach::Repository, need },
        false => Place { path, reach: if is_tree { Reach::Tree } else { Reach::Itself }, need },
    })
}

/// How much of the workspace must be saved, if the effect may change files that it does not name.
fn unnamed(effect: &Effect, action: &Action, has_target: bool) -> Option<Need> {
    let is_command = !effect.command.is_empty();
    match &effect.target {
        _ if runs_code(effect) || is_command && effect.has(Tag::RunsLater) => Some(Need::Most),
        Some(Target::Path(_)) => {
            let makes_more = NAME_THEIR_OUTPUT.contains(&program(effect)) || keeps_a_copy(effect);
            (changes(effect) && makes_more).then_some(Need::Optional)
        }
        _ if !changes(effect)
            && effect.kind != EffectKind::Unknown
            && (is_command || effect.kind != EffectKind::Exec) =>
        {
            None
        }
        Some(Target::Unresolved(_)) => Some(Need::Most),
        _ if is_command => (!effect.has(Tag::Publish)).then_some(Need::Most),
        // Most such tools work on a service far from here, and must not wait for a first copy.
        _ => (!action.tool.is_native() && !has_target).then_some(Need::Optional),
    }
}

/// Whether it also writes a backup, under a name of its own making.
fn keeps_a_copy(effect: &Effect) -> bool {
    let has_suffix = |word: &String| {
        let suffix = word
            .strip_prefix('-')
            .filter(|it| !it.starts_with('-'))
            .and_then(|it| it.split_once('i'));
        word.starts_with("--in-place=") || suffix.is_some_and(|(_, suffix)| !suffix.is_empty())
    };
    match program(effect) {
        "cp" | "mv" | "ln" | "install" | "patch" | "rsync" => {
            has_option(effect, &['b', 'S'], "--backup") || has_option(effect, &[], "--suffix")
        }
        _ => effect.command.iter().any(has_suffix) || has_option(effect, &[], "--backup"),
    }
}

/// One of the `short` options, alone or in a cluster, or a word that starts as `long` does.
fn has_option(effect: &Effect, short: &[char], long: &str) -> bool {
    let is_short =
        |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains(short);
    effect.command.iter().any(|word| word.starts_with(long) || is_short(word))
}

fn runs_code(effect: &Effect) -> bool {
    RUNS_CODE.iter().any(|tag| effect.has(*tag))
        || effect.kind == EffectKind::Exec
            && matches!(effect.target, Some(Target::Path(_) | Target::Unresolved(_)))
}

pub(super) fn changes(effect: &Effect) -> bool {
    matches!(effect.kind, EffectKind::Write | EffectKind::Delete)
}

pub(super) fn is_folder(target: &PathTarget) -> bool {
    target.facts.as_ref().is_some_and(|facts| facts.directory)
}

pub(super) fn program(effect: &Effect) -> &str {
    effect.command.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
}
