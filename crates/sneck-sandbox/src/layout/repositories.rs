//! Where git keeps a work tree's history, which for a linked worktree or a submodule is elsewhere.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    pub tree: PathBuf,
    /// Its objects, refs, hooks and config.
    pub history: PathBuf,
}

impl Repository {
    /// A sandbox may have written a `.git` file, so that counts only if its target points back.
    pub fn at(tree: &Path) -> Option<Self> {
        let git = tree.join(".git");
        let found = |history: &Path| Some(Self { tree: tree.into(), history: history.into() });
        if git.is_dir() {
            return found(&git);
        }
        let own = pointed_at(&git, "gitdir:")?;
        let worktrees = own.parent().filter(|it| it.ends_with("worktrees"));
        match worktrees.and_then(Path::parent) {
            Some(shared) if pointed_at(&own.join("gitdir"), "") == Some(git) => found(shared),
            _ if pointed_at(&own.join("config"), "worktree =")? == tree => found(&own),
            _ => None,
        }
    }

    /// What says which hooks and programs git runs, from the catalog's `patterns`.
    pub(super) fn settings(&self, patterns: &[String]) -> Vec<PathBuf> {
        let own = patterns.iter().filter_map(|pattern| pattern.strip_prefix("**/.git/"));
        let pointers = [
            "commondir",
            "worktrees/*/commondir",
            "worktrees/*/gitdir",
            "worktrees/*/config.worktree",
        ];
        let patterns: Vec<_> = own.chain(pointers).map(|name| format!("**/{name}")).collect();
        super::patterns::expand(&patterns, &None, std::slice::from_ref(&self.history))
    }
}

/// The real path that a line of the file gives after `key`.
fn pointed_at(file: &Path, key: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(Some(file).filter(|it| it.is_file())?).ok()?;
    let path = text.lines().find_map(|line| line.trim().strip_prefix(key))?;
    file.parent()?.join(path.trim().trim_matches('"')).canonicalize().ok()
}
