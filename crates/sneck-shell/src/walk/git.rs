//! Which files of a repository a git command reads, by its revisions and pathspecs.

use sneck_core::text::{is_within, matches};

use super::filters::Filters;
use super::{Access, Walker, looks_like_file};
use crate::programs::{Invocation, Mark, Role};
use crate::value::{Argument, Piece};

/// Names that are far more often a branch than a directory.
const BRANCHES: &str = "- main master develop dev trunk staging HEAD* origin/* upstream/* feature/* feat/* \
                        fix/* bugfix/* hotfix/* chore/* release/* refactor/* *~* *^* @*";

/// Options with which any command that takes revisions prints lines of files.
const PATCH_OPTIONS: &str = "-p -u -U -c --patch --unified --patch-with-stat --patch-with-raw --binary \
                             --check --cc --dd --remerge-diff --diff-merges";

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

pub(crate) fn looks_like_revision(name: &Argument) -> bool {
    name.value.pieces.iter().any(|piece| matches!(piece, Piece::Token | Piece::Name))
        || BRANCHES.split_whitespace().any(|pattern| matches(pattern, &name.text))
        || name.text.len() >= 7 && name.text.chars().all(|next| next.is_ascii_hexdigit())
}

fn looks_like_path(word: &Argument) -> bool {
    let is_range = word.text.replace("../", "").contains("..");
    word.value.is_spelled_out()
        && (looks_like_file(&word.text) || word.text.ends_with('/'))
        && !(is_range || word.text.contains(':') || looks_like_revision(word))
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

fn exclude(filters: &mut Filters, pattern: &str) {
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
        let is_search = call.usage.roles.contains(&Role::Pathspec);
        let is_patch = PATCH_OPTIONS.split_whitespace().any(|option| call.has(&[option]));
        let shows = call.usage.has(Mark::Shows) || is_patch;
        let (mut filters, mut paths, mut revisions) = (Filters::default(), Vec::new(), Vec::new());
        for (index, word) in call.operands.iter().enumerate() {
            let is_past_options = call.options_end.map(|end| index >= end);
            let is_path = is_past_options.unwrap_or_else(|| {
                if is_search {
                    !looks_like_revision(word) && object_path(word).is_none()
                } else {
                    looks_like_path(word)
                }
            });
            match excluded(word) {
                _ if call.usage.role(index, call.operands.len()) == Some(Role::Text) => {}
                // Before `--` it may be the value of an option that is not listed.
                Some(_) if call.is_vague && is_past_options != Some(true) => {}
                Some(pattern) if self.heeds_filters(call) => exclude(&mut filters, pattern),
                Some(_) => {}
                None if is_path => paths.push(word),
                None => revisions.push(word),
            }
        }
        for lines in call.values(&["-L"]) {
            self.access(
                &lines.with_text(lines.text.rsplit(':').next().unwrap_or_default()),
                Access::READ,
            );
        }
        let mut is_all = paths.is_empty() || call.has(&["--full-diff"]);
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
        let objects: Vec<_> = revisions.iter().filter_map(|word| object_path(word)).collect();
        if !shows {
            return;
        }
        for top in &tops {
            for path in
                objects.iter().filter(|path| !path.starts_with("./") && !path.starts_with("../"))
            {
                self.access(&self.implied(&format!("{top}/{path}")), Access::READ.recursive(true));
            }
        }
        if is_all && (objects.is_empty() || objects.len() < revisions.len()) {
            self.read_all(is_search, &tops, &filters);
        }
    }

    fn read_pathspec(&mut self, path: &Argument, filters: &Filters, descends: bool) {
        // An exclusion holds only below the working directory.
        let leaves = path.text.starts_with('/') || path.text.contains("..");
        let mut filters = if leaves { Filters::default() } else { filters.clone() };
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
    fn read_all(&mut self, is_search: bool, tops: &[String], filters: &Filters) {
        let here = self.implied(".");
        if is_search || (!tops.is_empty() && tops == self.paths(&here)) {
            return self.search(&here, filters);
        }
        for top in tops {
            self.access(&here.with_text(top), Access::READ.recursive(true));
        }
    }

    /// Where the repository starts: at the workspace, or outside it in the working directory. One
    /// that spans a home tracks little of it, and is not taken for a read of all that lies there.
    fn tops(&mut self) -> Vec<String> {
        let around = self.surroundings;
        let top = |here: String| match around.workspace.iter().find(|root| is_within(&here, root)) {
            Some(root) => Some(root.clone()),
            None if is_within(&around.user_home, &here) || is_within(&around.sneck_home, &here) => {
                None
            }
            None => Some(here),
        };
        self.paths(&self.implied(".")).into_iter().filter_map(top).collect()
    }
}
