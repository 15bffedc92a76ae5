//! The files that a git command can print: those that git holds where the command looks.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use sneck_core::{AbsPath, GitDepth, GitRead};
use sneck_os::path::{canonical, native, portable};

use super::git::Git;
use super::repository_of;

/// Past this time, or this many bytes of paths, there is no answer.
const TIME: Duration = Duration::from_secs(3);
const MAX_BYTES: usize = 16 << 20;

/// The agent's git has them too, and would look elsewhere.
const REDIRECTIONS: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// One allowance of time and size for all the reads of an action.
pub struct GitFiles {
    deadline: Instant,
    bytes_left: usize,
}

impl GitFiles {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + TIME, bytes_left: MAX_BYTES }
    }

    /// `None` if git may print others too.
    pub fn files(&mut self, read: &GitRead) -> Option<Vec<AbsPath>> {
        if read.is_changing || REDIRECTIONS.iter().any(|name| std::env::var_os(name).is_some()) {
            return None;
        }
        let mut roots = BTreeSet::new();
        for directory in &read.directories {
            let directory = canonical(native(directory)).ok()?;
            let root = repository_of(&directory)?;
            // A bare repository or `core.worktree` leads git to another place.
            let git = Git { root: &directory, deadline: self.deadline };
            let top = git.answer(&["rev-parse", "--show-toplevel"], "")?;
            roots.insert((Path::new(top.strip_suffix('\n')?) == root).then(|| root.to_owned())?);
        }
        let mut files = Vec::new();
        for root in &roots {
            for name in names(&Git { root, deadline: self.deadline }, read)? {
                let file = portable(root.join(name));
                self.bytes_left = self.bytes_left.checked_sub(file.len())?;
                files.push(file);
            }
        }
        Some(files)
    }
}

fn names(git: &Git<'_>, read: &GitRead) -> Option<BTreeSet<String>> {
    let settings = git.answer(&["config", "--list", "--show-scope", "-z"], "")?;
    if pairs(&settings).any(converts_text) {
        return None;
    }
    let mut entries = git.answer(&["ls-files", "--stage", "-z"], "")?;
    let mut commits = commits(git, &read.revisions)?;
    if read.depth == GitDepth::History {
        commits = git.answer(&["rev-list", "--all", "--reflog", "--stdin"], &commits)?;
    } else {
        for commit in commits.lines() {
            entries += &git.answer(&["ls-tree", "-r", "-z", commit], "")?;
        }
    }
    let changes = if read.depth == GitDepth::Trees {
        String::new()
    } else {
        let listing = "diff-tree --stdin --root -r -m -z --raw --no-commit-id --no-renames \
                       --ignore-submodules=none";
        git.answer(&Vec::from_iter(listing.split_whitespace()), &commits)?
    };
    let entries = entries.split('\0').filter_map(|entry| entry.split_once('\t'));
    let enters_submodules = pairs(&settings).any(enters_submodules);
    let mut names = BTreeSet::new();
    for (about, name) in entries.chain(pairs(&changes)) {
        if enters_submodules && about.split([':', ' ']).any(|mode| mode == "160000") {
            return None;
        }
        names.insert(name.to_owned());
    }
    if read.untracked {
        let others = git.answer(&["ls-files", "--others", "--exclude-standard", "-z"], "")?;
        for name in others.split_terminator('\0') {
            // With a final slash it is a repository, which `git add` makes a submodule.
            if enters_submodules && name.ends_with('/') {
                return None;
            }
            names.insert(name.to_owned());
        }
    }
    Some(names)
}

/// One id a line. A word that names no object is a path; a blob or a tree may be any file's.
fn commits(git: &Git<'_>, revisions: &[String]) -> Option<String> {
    let peeled: String = revisions.iter().flat_map(|name| [name.as_str(), "^{}\n"]).collect();
    let found = git.answer(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], &peeled)?;
    let objects = found.lines().filter(|line| !line.ends_with(" missing"));
    objects.map(|line| line.strip_suffix(" commit").map(|id| [id, "\n"].concat())).collect()
}

fn pairs(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut fields = listing.split('\0');
    std::iter::from_fn(move || Some((fields.next()?, fields.next()?)))
}

/// A program that the repository names may print any file. The user's own are trusted, as is LFS.
fn converts_text((scope, setting): (&str, &str)) -> bool {
    let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
    let is_program = match key.split_once('.') {
        Some(("diff", name)) => {
            name == "external" || name.ends_with(".textconv") || name.ends_with(".command")
        }
        Some(("filter", name)) => !name.ends_with(".required") && !value.starts_with("git-lfs "),
        _ => false,
    };
    is_program && matches!(scope, "local" | "worktree")
}

fn enters_submodules((_, setting): (&str, &str)) -> bool {
    setting == "diff.submodule\ndiff"
        || setting.starts_with("submodule.recurse") && !setting.ends_with("\nfalse")
}
