//! Where a git command takes its files from. Where that cannot be told, its reads stay plain
//! recursive ones.

use sneck_core::text::matches;
use sneck_core::{AbsPath, Effect, EffectKind, GitDepth, GitRead, Tag, Target};

use super::Walker;
use super::git::pathspecs_start;
use crate::programs::{Invocation, OperandRole};
use crate::value::Argument;

const MOST_REVISIONS: usize = 16;
const MOST_DIRECTORIES: usize = 4;
const LONGEST_REVISION: usize = 255;

/// Options that reach past what the repository holds, or take revisions from elsewhere.
const UNBOUNDED: &str = "--no-index --no-exclude-standard --recurse-submodules --submodule --stdin \
                         --alternate-refs --default --add-file";

/// Options that bring in no further commits.
const SHALLOW: &str = "-- -p -u -w -b -R -U* -M* --cached --staged --patch --unified=* --stat* \
                       --numstat --shortstat --summary --name-* --check --color* --no-color \
                       --word-diff* --ignore-all-space --ignore-space-* --ignore-blank-lines \
                       --diff-filter=* --no-ext-diff --no-textconv --no-renames --exit-code \
                       --oneline --format=* --pretty* --binary --minimal --patience --histogram";

/// Before the subcommand, these leave the repository as it is found from the directory.
const NEUTRAL: [&str; 5] = ["-P", "-p", "--no-pager", "--paginate", "--no-optional-locks"];
const NEUTRAL_SETTINGS: [&str; 3] = ["color.", "core.quotepath=", "core.pager="];

/// The subcommand and the words after it.
pub(super) fn subcommand(words: &[String]) -> Option<(&str, &[String])> {
    let mut rest = words.get(1..)?;
    loop {
        let (word, after) = rest.split_first()?;
        let is_neutral = |setting: &String| {
            NEUTRAL_SETTINGS.iter().any(|start| setting.to_ascii_lowercase().starts_with(start))
        };
        rest = match word.as_str() {
            "-C" => after.get(1..)?,
            "-c" if after.first().is_some_and(is_neutral) => after.get(1..)?,
            option if NEUTRAL.contains(&option) => after,
            name => return (!name.starts_with('-')).then_some((name, after)),
        };
    }
}

pub(super) fn is_git(words: &[String]) -> bool {
    words.first().is_some_and(|program| program.rsplit('/').next() == Some("git"))
}

/// Git takes a long option by any start of its name.
fn gives(words: &[String], option: &str) -> bool {
    let mut names = words.iter().filter_map(|word| word.split('=').next());
    names.any(|name| name.len() > 2 && option.starts_with(name))
}

/// `git diff A B` compares plain folders if either lies outside the repository.
fn may_lie_outside(word: &Argument) -> bool {
    word.text.starts_with('/')
        || word.text.split('/').any(|name| name == "..")
        || (word.value.is_spelled_out() && word.value.literal().is_none())
}

fn is_one_commit(word: &str) -> bool {
    let has_syntax = ["..", ":", "{", "^!", "^@", "^-"].iter().any(|syntax| word.contains(syntax));
    !(word.is_empty() || word.starts_with('^') || has_syntax)
}

fn depth_of(command: &str, words: &[String]) -> GitDepth {
    let is_shallow = |word: &String| {
        !word.starts_with('-') || SHALLOW.split_whitespace().any(|option| matches(option, word))
    };
    match command {
        "grep" | "archive" | "status" => GitDepth::Trees,
        "diff" if words.iter().all(is_shallow) => GitDepth::Trees,
        "show" if words.iter().all(is_shallow) => GitDepth::Parents,
        _ => GitDepth::History,
    }
}

impl Walker<'_> {
    pub(super) fn git_sources(&mut self, call: &Invocation) -> Option<GitRead> {
        let here = self.implied(".");
        let directories = self.paths(&here);
        let (command, words) = subcommand(&self.site.words).filter(|_| is_git(&self.site.words))?;
        let is_redirected = |name: &str| name.starts_with("GIT_") && name != "GIT_PAGER";
        let operands = &call.operands;
        if directories.len() != self.state.directories.len()
            || directories.len() > MOST_DIRECTORIES
            || self.state.variables.keys().any(|name| is_redirected(name))
            || UNBOUNDED.split_whitespace().any(|option| gives(words, option))
            || command == "cat-file" && words.iter().any(|word| word.starts_with("--b"))
            || command == "diff" && operands.len() > 1 && operands.iter().any(may_lie_outside)
        {
            return None;
        }
        let (mut depth, mut revisions) = (depth_of(command, words), vec!["HEAD".to_owned()]);
        for (index, word) in operands.iter().enumerate() {
            if call.usage.role(index, operands.len()) == Some(OperandRole::Text) {
                continue;
            }
            if word.value.has_unknown() {
                return None;
            }
            if pathspecs_start(call).is_some_and(|end| index >= end) {
                continue;
            }
            let text = word.value.literal().unwrap_or_default();
            if is_one_commit(text) {
                revisions.extend((text != "HEAD").then(|| text.to_owned()));
                continue;
            }
            depth = GitDepth::History;
            // What follows a name leads only to its ancestors or its files.
            let ends = text.split("..").map(|end| end.trim_start_matches(['.', '^']));
            let names = ends.filter_map(|end| end.split([':', '^']).next());
            revisions.extend(names.filter(|name| !matches!(*name, "" | "HEAD")).map(str::to_owned));
        }
        let is_plain = |name: &String| name.len() <= LONGEST_REVISION && !name.contains('\n');
        let untracked = gives(words, "--untracked");
        (revisions.len() <= MOST_REVISIONS && revisions.iter().all(is_plain)).then_some(GitRead {
            directories,
            revisions,
            depth,
            untracked,
            is_changing: false,
        })
    }
}

/// What a part of the command line does to the files that git holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum GitChange {
    Nothing,
    /// Takes in files that are not ignored.
    Stages,
    Anything,
}

fn change_by(effect: &Effect, directories: &[AbsPath]) -> GitChange {
    if effect.has(Tag::Undescribed) || effect.has(Tag::Unparsed) {
        return GitChange::Anything;
    }
    if !matches!(effect.kind, EffectKind::Write | EffectKind::Delete) {
        return GitChange::Nothing;
    }
    if is_git(&effect.command) {
        let may_force = |word: &String| {
            word.starts_with("--f")
                || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
                || word == "…"
        };
        match subcommand(&effect.command) {
            Some(("add", words)) if !words.iter().any(may_force) => return GitChange::Stages,
            Some(("commit", _)) => return GitChange::Stages,
            Some(("format-patch", _)) => return GitChange::Nothing,
            Some(("diff" | "show" | "log" | "grep" | "status" | "archive", _)) => {}
            _ => return GitChange::Anything,
        }
    }
    let is_gits_own = |name: &str| name == "git" || name.starts_with(".git") && name != ".github";
    let is_harmless = effect.path().filter(|target| !target.glob).is_some_and(|target| {
        let path = target.path.normal();
        // A home may keep its repositories in a folder named `git`.
        let own = directories.iter().find_map(|here| path.strip_prefix(here.as_str()));
        !own.unwrap_or(&path).to_ascii_lowercase().split('/').any(is_gits_own)
            && !directories.iter().any(|here| here.is_within(&path))
    });
    if is_harmless { GitChange::Nothing } else { GitChange::Anything }
}

/// Git is asked before the command line runs, so what the line itself does must be allowed for.
pub(super) fn allow_for_changes(effects: &mut [Effect]) {
    let reads = effects.iter().filter_map(|effect| effect.path()?.git.as_ref());
    let mut directories: Vec<_> = reads.flat_map(|read| read.directories.clone()).collect();
    directories.sort_unstable();
    directories.dedup();
    let change = match directories.len() {
        0 => return,
        1..=16 => effects.iter().map(|effect| change_by(effect, &directories)).max(),
        _ => Some(GitChange::Anything),
    };
    for effect in effects {
        let Some(Target::Path(target)) = &mut effect.target else { continue };
        match (change, &mut target.git) {
            (Some(GitChange::Anything), Some(read)) => read.is_changing = true,
            (Some(GitChange::Stages), Some(read)) => {
                read.untracked = true;
                // After a commit, `HEAD~2` is another one.
                if read.revisions.len() > 1 {
                    read.depth = GitDepth::History;
                }
            }
            _ => {}
        }
    }
}
