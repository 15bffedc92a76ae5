//! The present matches of a shell pattern.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use sneck_core::text::escape_wildcards;
use sneck_core::{AbsPath, System};
use sneck_os::path::{native, portable};

use super::walk::{self, FileKind, Resolved};
use super::wildcard::Wildcard;

/// For one pattern.
pub const MAX_MATCHES: usize = 2000;
const MAX_PATTERN: usize = 4096;

/// How many more directory entries the patterns of one action may look at.
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(100_000)
    }
}

/// The pattern, with its leading directories resolved, then each match. The pattern has no facts
/// if its matches cannot all be listed.
pub fn expand(pattern: &str, link_itself: bool, budget: &mut Budget) -> Vec<Resolved> {
    let names: Vec<&str> = pattern.split('/').filter(|name| !name.is_empty()).collect();
    if pattern.len() > MAX_PATTERN {
        let (path, wildcards) = (native(&"/".into()), Some(names.join("/")));
        return vec![Resolved { path, alias: None, wildcards, found: FileKind::Unknown }];
    }
    let literal: Vec<String> = names.iter().map_while(|it| Wildcard::new(it).literal()).collect();
    let start = native(&AbsPath::from_root(&literal.join("/")));
    let wild = names.get(literal.len()..).unwrap_or_default();
    let link_itself = link_itself && !pattern.ends_with('/');
    if wild.is_empty() {
        return walk::readings(&start, link_itself);
    }

    let starts = walk::readings(&start, false);
    let mut matches = starts
        .iter()
        .all(|start| start.found != FileKind::Unknown)
        .then(|| matches(&start, &starts, wild, budget))
        .flatten();
    if let Some(matches) = &mut matches {
        matches.retain(|path| !pattern.ends_with('/') || path.is_dir());
        // A shell hands on a pattern that matches nothing as it is: `app/[id]/page.tsx`.
        let as_written = start.join(wild.join("/"));
        if matches.is_empty() && as_written.symlink_metadata().is_ok() {
            matches.push(as_written);
        }
    }
    let found = if matches.is_some() { FileKind::Nothing } else { FileKind::Unknown };
    let patterns = starts.iter().map(|start| Resolved {
        path: start.path.clone(),
        alias: start.alias.clone(),
        wildcards: Some(wild.join("/")),
        found,
    });
    let matches = matches.iter().flatten().flat_map(|path| walk::readings(path, link_itself));
    patterns.chain(matches).collect()
}

fn matches(
    written: &Path,
    starts: &[Resolved],
    names: &[&str],
    budget: &mut Budget,
) -> Option<Vec<PathBuf>> {
    // The first reading is the kernel's, so the written start reaches it and keeps its alias.
    let others = starts.iter().skip(1).map(|start| start.path.clone());
    let mut paths: Vec<PathBuf> = std::iter::once(written.to_owned()).chain(others).collect();
    for (position, &name) in names.iter().enumerate() {
        let is_last = position + 1 == names.len();
        let wildcard = Wildcard::new(name);
        let lower = (System::HOST == System::Windows).then(|| Wildcard::new(&name.to_lowercase()));
        let is_match = |entry: &str| {
            wildcard.matches(entry)
                || lower.as_ref().is_some_and(|lower| lower.matches(&entry.to_lowercase()))
        };
        let mut next = Vec::new();
        if let Some(literal) = wildcard.literal() {
            next.extend(paths.iter().map(|path| path.join(&literal)));
            next.retain(|it| !it.symlink_metadata().is_err_and(|it| walk::is_absence(it.kind())));
            paths.clear();
        }
        while let Some(directory) = paths.pop() {
            let entries = list(&directory, budget)?.into_iter();
            for entry in entries.filter(|it| is_match(&it.file_name().to_string_lossy())) {
                // zsh, and bash with `globstar`, take `**` to any depth.
                let descends = name == "**" && entry.file_type().is_ok_and(|it| it.is_dir());
                if descends {
                    paths.push(entry.path());
                }
                if is_last || (!descends && entry.path().is_dir()) {
                    next.push(entry.path());
                }
            }
            // Older shells let `.*` match `..`, on the way to something else.
            if !is_last && wildcard.matches("..") {
                next.push(directory.join(".."));
            }
            if !is_last && name == "**" {
                next.push(directory);
            }
        }
        paths = next;
    }
    paths.sort();
    Some(paths).filter(|paths| paths.len() <= MAX_MATCHES)
}

fn list(directory: &Path, budget: &mut Budget) -> Option<Vec<DirEntry>> {
    let entries = match fs::read_dir(directory) {
        Ok(entries) => entries,
        Err(error) => return walk::is_absence(error.kind()).then(Vec::new),
    };
    let within_budget = |entry: std::io::Result<DirEntry>| {
        budget.0 = budget.0.checked_sub(1)?;
        entry.ok()
    };
    entries.map(within_budget).collect()
}

/// A place in sneck's spelling, as a pattern if wildcards follow it.
pub fn spelled(path: &Path, wildcards: Option<&str>) -> AbsPath {
    let path = portable(path);
    match wildcards {
        Some(rest) => AbsPath::from_root(&escape_wildcards(&path)).join(rest).normal(),
        None => path,
    }
}
