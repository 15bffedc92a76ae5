//! Whether a path is what a build, a test or a package manager made.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;
use sneck_catalog::build_output::{
    ALWAYS, BESIDE_A_MANIFEST, IF_IGNORED, MANIFESTS, MARKERS, Names,
};

#[derive(Clone, Copy, PartialEq)]
pub enum IsOutput {
    Yes,
    IfIgnored,
    No,
}

pub fn judge(path: &Path) -> IsOutput {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let tops_a_package = || path.parent().is_some_and(|parent| holds(parent, MANIFESTS));
    match (BESIDE_A_MANIFEST.contains(name), IF_IGNORED.contains(name)) {
        _ if ALWAYS.contains(name) => IsOutput::Yes,
        (false, false) => IsOutput::No,
        (true, _) if tops_a_package() => IsOutput::Yes,
        _ if holds(path, MARKERS) => IsOutput::Yes,
        _ => IsOutput::IfIgnored,
    }
}

/// History and local secrets are not made again by any build.
pub fn is_precious(name: &OsStr) -> bool {
    name == ".git" || name == ".env" || name.as_encoded_bytes().starts_with(b".env.")
}

/// Looks only at the top: the packages further down bring such files of their own.
pub fn holds_something_precious(path: &Path) -> bool {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    !path.is_symlink() && entries.into_iter().any(|entry| is_precious(&entry.file_name()))
}

fn holds(directory: &Path, names: Names) -> bool {
    names.iter().any(|name| directory.join(name).exists())
}

/// Tells what is not worth saving. In a repository, a `dist` that git would take is work.
#[derive(Default)]
pub(crate) struct Outputs {
    rules: Mutex<HashMap<PathBuf, Gitignore>>,
}

impl Outputs {
    pub fn has(&self, path: &Path) -> bool {
        let is_output = judge(path);
        if is_output == IsOutput::No || path.iter().any(|name| name == ".git") {
            return false;
        }
        let is_certain =
            path.file_name().and_then(OsStr::to_str).is_some_and(|it| ALWAYS.contains(it));
        (is_certain
            || holds(path, MARKERS)
            || self.is_ignored(path).unwrap_or(is_output == IsOutput::Yes))
            && !holds_something_precious(path)
    }

    /// `None` outside a repository.
    fn is_ignored(&self, path: &Path) -> Option<bool> {
        let top = path.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
        let mut rules = self.rules.lock();
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            let read = || {
                let mut builder = GitignoreBuilder::new(folder);
                let files = [".git/info/exclude", ".gitignore"].map(|name| folder.join(name));
                files.iter().filter(|file| file.is_file()).for_each(|file| drop(builder.add(file)));
                builder.build().unwrap_or_else(|_| Gitignore::empty())
            };
            let rules = rules.entry(folder.into()).or_insert_with(read);
            let verdict = rules.matched_path_or_any_parents(path, path.is_dir());
            if !verdict.is_none() {
                return Some(verdict.is_ignore());
            }
        }
        Some(false)
    }
}
