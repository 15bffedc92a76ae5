//! Which files of a repository a git command reads, by its revisions and pathspecs.

use sneck_core::text::matches;
use sneck_core::{AbsPath, Target};

use super::filters::SearchFilters;
use super::{PathAccess, Walker, looks_like_file};
use crate::programs::{Invocation, Mark, OperandRole};
use crate::value::{Argument, Piece};

/// Names that are far more often a branch than a directory.
const BRANCHES: &str = "- main master develop dev trunk staging HEAD* origin/* upstream/* feature/* feat/* \
                        fix/* bugfix/* hotfix/* chore/* release/* refactor/* *~* *^* @*";

/// Options with which any command that takes revisions prints lines of files.
const PATCH_OPTIONS: &str = "-p -u -U -c --patch --unified --patch-with-stat --patch-with-raw --binary \
                             --check --cc --dd --remerge-diff --diff-merges";

/// Common options that take no value. They are not in the table, where `unlisted` has to hold for them.
const FLAGS: &str = "-p -u -w -b -R -W --patch --cached --staged --stat --oneline --follow --color \
                     --no-* --word-diff --color-words --ignore-all-space --ignore-space-* \
                     --ignore-blank-lines --exit-code --check --binary --graph --stdout";

const MOST_LOOKED_FOR: usize = 8;

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

pub(crate) fn looks_like_revision(name: &Argument) -> bool {
    name.value.pieces.iter().any(|piece| matches!(piece, Piece::Token | Piece::Name))
        || BRANCHES.split_whitespace().any(|pattern| matches(pattern, &name.text))
        || name.text.len() >= 7 && name.text.chars().all(|next| next.is_ascii_hexdigit())
}

fn is_range(text: &str) -> bool {
    text.replace("../", "").contains("..")
}

fn looks_like_path(word: &Argument) -> bool {
    word.value.is_spelled_out()
        && (looks_like_file(&word.text) || word.text.ends_with('/'))
        && !(is_range(&word.text) || word.text.contains(':') || looks_like_revision(word))
}

/// No ref can have such a name.
fn is_no_revision(word: &Argument) -> bool {
    let text = &word.text;
    (text.starts_with(['.', '/']) || text.ends_with('/') || text.contains(WILDCARDS))
        && !(is_range(text) && &**text != ".." || text.contains('{'))
}

fn may_be_value(call: &Invocation, index: usize) -> bool {
    let is_flag = |option: &String| FLAGS.split_whitespace().any(|flag| matches(flag, option));
    call.maybe_values.get(&index).is_some_and(|option| !is_flag(option))
}

/// How many operands come before the pathspecs, if the command's form tells.
pub(super) fn pathspecs_start(call: &Invocation) -> Option<usize> {
    let starts_with_pattern = call.usage.role(0, call.operands.len()) == Some(OperandRole::Text);
    match call.subcommands.first().map_or("", String::as_str) {
        "cat-file" | "merge-tree" | "stash" => Some(usize::MAX),
        "range-diff" => call.options_end.or(Some(usize::MAX)),
        "archive" => Some(1 + call.maybe_values.len()),
        // In `git grep -- PATTERN`, revisions may still follow.
        _ => call.options_end.filter(|end| *end > 0 || !starts_with_pattern),
    }
}

/// `:STAGE:PATH` as `:PATH`.
fn without_stage(word: &Argument) -> Argument {
    let has_stage = [":0:", ":1:", ":2:", ":3:"].iter().any(|it| word.strip_prefix(it).is_some());
    if has_stage { word.after(2) } else { word.clone() }
}

/// The pattern of a pathspec that excludes.
fn excluded(word: &Argument) -> Option<&str> {
    let pattern = [":!", ":^", ":(exclude)"].iter().find_map(|magic| word.text.strip_prefix(magic));
    pattern.filter(|_| word.value.is_spelled_out())
}

/// The path in `:/PATH` or `:(MAGIC)PATH`. Any other word is its own.
fn past_magic(word: &Argument) -> Argument {
    let long = word.strip_prefix(":(").and_then(|magic| magic.split_once(')'));
    long.map(|(_, path)| path).or_else(|| word.strip_prefix(":/")).unwrap_or_else(|| word.clone())
}

/// A pathspec such as `*.rs`, whose `*` crosses folders, so that it holds at any depth.
fn as_name(pathspec: &str) -> Option<&str> {
    let ending = pathspec.strip_prefix('*')?;
    (!ending.contains('/') && !ending.contains(WILDCARDS)).then_some(pathspec)
}

fn exclude(filters: &mut SearchFilters, pattern: &str) {
    let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
    let folder = ["/**", "/*", "/"].iter().find_map(|ending| pattern.strip_suffix(ending));
    let path = folder.unwrap_or(pattern);
    if path.starts_with('*') && !path.contains('/') && !pattern.ends_with('/') {
        if folder.is_some() { filters.skip_folders(path) } else { filters.skip_files(path) }
    } else if !path.contains(WILDCARDS) && !path.starts_with([':', '/', '^', '!']) {
        filters.skip_folders(&format!("/{path}"));
        if folder.is_none() {
            filters.skip_files(&format!("/{path}"));
        }
    }
}

/// The path in `REVISION:PATH`, which names one file or folder and not a commit.
fn object_path(word: &Argument) -> Option<&str> {
    let (revision, path) = word.value.literal()?.split_once(':')?;
    (!revision.contains('{') && !path.is_empty() && !path.starts_with(['/', '('])).then_some(path)
}

impl Walker<'_> {
    pub(super) fn read_tracked(&mut self, call: &Invocation) {
        self.site.git = self.git_sources(call).map(Box::new);
        self.read_operands(call);
        self.site.git = None;
    }

    fn read_operands(&mut self, call: &Invocation) {
        let is_search = call.usage.roles.contains(&OperandRole::Pathspec);
        let is_patch = PATCH_OPTIONS.split_whitespace().any(|option| call.has(&[option]));
        let shows = call.usage.has(Mark::Shows) || is_patch;
        let (mut filters, mut paths, mut revisions) =
            (SearchFilters::default(), Vec::new(), Vec::new());
        let start = pathspecs_start(call);
        let is_full_diff = call.has(&["--full-diff"]);
        let (mut is_narrowed, mut unless_found) = (false, Vec::new());
        for (index, word) in call.operands.iter().enumerate() {
            let is_past_options = start.map(|start| index >= start);
            let is_path = is_past_options.unwrap_or_else(|| {
                if is_search {
                    !looks_like_revision(word) && object_path(word).is_none()
                } else {
                    looks_like_path(word)
                }
            });
            match excluded(word) {
                _ if call.usage.role(index, call.operands.len()) == Some(OperandRole::Text) => {}
                // Before `--` it may be the value of an option that is not listed.
                Some(_) if !is_past_options.unwrap_or(!call.is_vague) || is_full_diff => {}
                Some(pattern) if self.heeds_filters(call) => exclude(&mut filters, pattern),
                Some(_) => {}
                None if is_path => {
                    paths.push(word);
                    if may_be_value(call, index) {
                        continue;
                    }
                    if is_past_options.is_some() || is_no_revision(word) {
                        is_narrowed = true;
                    } else if unless_found.len() < MOST_LOOKED_FOR
                        && let [Target::Path(place)] = self.targets(word).as_slice()
                    {
                        unless_found.push(place.path.clone());
                    }
                }
                None => revisions.push(without_stage(word)),
            }
        }
        for lines in call.values(&["-L"]) {
            self.access(
                &lines.with_text(lines.text.rsplit(':').next().unwrap_or_default()),
                PathAccess::READ,
            );
        }
        // A word that was taken for a path may be a commit, unless a file has its name.
        let is_unsure = !is_narrowed && !paths.is_empty();
        let mut is_all = is_full_diff;
        let tops = self.tops();
        for path in paths {
            let is_known = path.value.is_spelled_out() && !path.text.starts_with(':');
            if is_known || is_search {
                self.read_pathspec(path, &filters, is_search || (shows && !tops.is_empty()));
            } else {
                self.mention(&past_magic(path));
            }
            is_all |= !is_known;
        }
        revisions.iter().for_each(|revision| self.mention(revision));
        let objects: Vec<_> = revisions.iter().filter_map(object_path).collect();
        if !shows {
            return;
        }
        for top in &tops {
            for path in
                objects.iter().filter(|path| !path.starts_with("./") && !path.starts_with("../"))
            {
                self.access(
                    &self.implied(&format!("{top}/{path}")),
                    PathAccess::READ.recursive(true),
                );
            }
        }
        let names_commits = objects.is_empty() || objects.len() < revisions.len() || is_unsure;
        if (is_all || !is_narrowed) && names_commits {
            self.site.unless_found = if is_all { Vec::new() } else { unless_found };
            self.read_all(is_search, &tops, &filters);
            self.site.unless_found.clear();
        }
    }

    fn read_pathspec(&mut self, path: &Argument, filters: &SearchFilters, descends: bool) {
        // An exclusion holds only below the working directory.
        let leaves = self.surroundings.system.is_absolute(&path.text) || path.text.contains("..");
        let mut filters = if leaves { SearchFilters::default() } else { filters.clone() };
        self.search(path, &filters);
        if let Some((fixed, _)) =
            path.text.split_once(WILDCARDS).filter(|_| descends && path.value.is_spelled_out())
        {
            let (folder, rest) = path.text.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
            filters.keep_only(as_name(rest), "");
            self.search(&path.with_text(if folder.is_empty() { "." } else { folder }), &filters);
        }
    }

    /// `git grep` searches the working directory, and the others the whole repository.
    fn read_all(&mut self, is_search: bool, tops: &[AbsPath], filters: &SearchFilters) {
        let here = self.implied(".");
        if is_search || (!tops.is_empty() && tops == self.paths(&here)) {
            return self.search(&here, filters);
        }
        for top in tops {
            self.access(&here.with_text(top), PathAccess::READ.recursive(true));
        }
    }

    /// Where the repository starts: at the workspace, or outside it in the working directory. One
    /// that spans a home tracks little of it, and is not taken for a read of all that lies there.
    fn tops(&mut self) -> Vec<AbsPath> {
        let around = self.surroundings;
        let top = |here: AbsPath| match around.workspace.iter().find(|root| here.is_within(root)) {
            Some(root) => Some(root.clone()),
            None if around.user_home.is_within(&here) || around.sneck_home.is_within(&here) => None,
            None => Some(here),
        };
        self.paths(&self.implied(".")).into_iter().filter_map(top).collect()
    }
}
