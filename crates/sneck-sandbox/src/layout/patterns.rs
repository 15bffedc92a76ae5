//! Finds the paths that the catalog's patterns stand for, without walking any tree.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use sneck_core::Surroundings;

/// An inner `**` leads to git's submodules, which these folders cannot hold.
const GITS_OWN: [&str; 6] = ["objects", "refs", "logs", "hooks", "info", "lfs"];
const DEEPEST: usize = 8;

/// The patterns, and each once more for every variable that has moved it or a part of it.
pub fn with_moved<'a>(
    patterns: impl IntoIterator<Item = &'a str>,
    around: &Surroundings,
) -> Vec<String> {
    let mut all = Vec::new();
    for pattern in patterns {
        let below_home = ["~/", "**/"].iter().find_map(|start| pattern.strip_prefix(start));
        let usual = around.user_home.join(below_home.unwrap_or(pattern));
        for moved in &around.moved {
            match usual.relative_to(&moved.usual) {
                Some(below) if !below.is_empty() => all.push(moved.actual.join(below).into()),
                _ if moved.usual.is_within(&usual) => all.push(moved.actual.to_string()),
                _ => {}
            }
        }
        all.push(pattern.into());
    }
    all
}

/// A leading `**` is tried at each anchor. A path without wildcards is given even if it is missing.
pub fn expand(patterns: &[String], home: &Option<PathBuf>, anchors: &[PathBuf]) -> Vec<PathBuf> {
    let (mut found, mut listings) = (Vec::new(), Listings::default());
    let root = [PathBuf::from("/")];
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with("/proc/")) {
        let mut parts = pattern.trim_end_matches("/*").split('/');
        let mut paths = match parts.next() {
            Some("**") => anchors,
            Some("~") => home.as_slice(),
            _ => &root,
        }
        .to_vec();
        for part in parts {
            paths = paths.iter().flat_map(|path| listings.step(path, part)).collect();
        }
        found.extend(paths);
    }
    found
}

#[derive(Default)]
struct Listings(HashMap<PathBuf, Vec<String>>);

impl Listings {
    fn names(&mut self, folder: &Path) -> &[String] {
        self.0.entry(folder.into()).or_insert_with(|| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        })
    }

    fn step(&mut self, folder: &Path, part: &str) -> Vec<PathBuf> {
        match part.split_once('*') {
            None => vec![folder.join(part)],
            Some(("", "*")) => self.below(folder, DEEPEST),
            Some((head, tail)) => {
                let fits =
                    |name: &&String| name.strip_prefix(head).is_some_and(|it| it.ends_with(tail));
                self.names(folder).iter().filter(fits).map(|name| folder.join(name)).collect()
            }
        }
    }

    fn below(&mut self, folder: &Path, depth: usize) -> Vec<PathBuf> {
        let names = self.names(folder).iter().filter(|name| !GITS_OWN.contains(&name.as_str()));
        let mut folders: Vec<_> = names.map(|name| folder.join(name)).collect();
        folders.retain(|path| depth > 0 && path.is_dir() && !path.is_symlink());
        let deeper: Vec<_> = folders.iter().flat_map(|path| self.below(path, depth - 1)).collect();
        folders.extend(deeper);
        folders
    }
}
