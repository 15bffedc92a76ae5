//! Lists and reads the files under a root, and nothing outside it.
//!
//! The `ignore` crate's own walker opens the ignore files of the folders above the root and
//! follows those that are links, so only its matcher is used.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sneck_os::file::{Stamp, open_without_waiting};
use sneck_os::path::canonical;

pub(super) const LARGEST_FILE: u64 = 8 << 20;
/// Later ones overrule earlier ones.
const IGNORE_FILES: [&str; 4] = [".git/info/exclude", ".gitignore", ".ignore", ".sneckignore"];
const OTHERS_CODE: [&str; 2] = ["node_modules", "__pycache__"];
/// A folder with one of these in it is a cache or a Python environment.
const MARKS_OF_OUTPUT: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<(String, Stamp)>,
    /// Links, devices, names that are not UTF-8, and what cannot be examined.
    pub passed_over: usize,
}

pub(super) fn list(root: &Path, leave_out: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    let mut folders: Vec<(PathBuf, String, Vec<Rc<Gitignore>>)> =
        vec![(root.to_owned(), String::new(), Vec::new())];
    while let Some((folder, prefix, mut rules)) = folders.pop() {
        let entries: Vec<_> = match fs::read_dir(&folder) {
            Ok(entries) => entries.flatten().map(|entry| (entry.file_name(), entry)).collect(),
            Err(error) if prefix.is_empty() => return Err(error),
            Err(_) => {
                listing.passed_over += 1;
                continue;
            }
        };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if !prefix.is_empty() && MARKS_OF_OUTPUT.into_iter().any(has) {
            continue;
        }
        let present = IGNORE_FILES.into_iter().filter(|file| file.split('/').take(1).any(has));
        rules.extend(present.filter_map(|file| ignore_rules(&folder, file)).map(Rc::new));
        for (name, entry) in &entries {
            let (Some(name), Ok(kind)) = (name.to_str(), entry.file_type()) else {
                listing.passed_over += 1;
                continue;
            };
            let path = entry.path();
            let mut rulings = rules.iter().rev().map(|rules| rules.matched(&path, kind.is_dir()));
            let is_ignored = rulings.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore());
            let is_hidden = name.starts_with('.') && name != ".github";
            if is_ignored || is_hidden || OTHERS_CODE.contains(&name) || path == leave_out {
                continue;
            }
            if kind.is_dir() {
                folders.push((path, format!("{prefix}{name}/"), rules.clone()));
            } else if let Some(file) = entry.metadata().ok().filter(Metadata::is_file) {
                listing.files.push((format!("{prefix}{name}"), Stamp::from(&file)));
            } else {
                listing.passed_over += 1;
            }
        }
    }
    Ok(listing)
}

fn ignore_rules(folder: &Path, file: &str) -> Option<Gitignore> {
    let (text, _) = read(&folder.join(file)).ok()?;
    let mut rules = GitignoreBuilder::new(folder);
    for line in text?.lines() {
        // Git, too, passes over a pattern that it cannot read.
        let _malformed = rules.add_line(None, line);
    }
    rules.build().ok()
}

/// A file's text, or `None` if it is binary or huge. The path must have no link in it.
pub(super) fn read(path: &Path) -> io::Result<(Option<String>, Stamp)> {
    if canonical(path)? != path {
        return Err(io::Error::other("it is reached through a link"));
    }
    let file = open_without_waiting(path, false)?;
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    let is_usable = metadata.is_file() && metadata.len() <= LARGEST_FILE;
    if is_usable {
        bytes.reserve(metadata.len() as usize + 1);
        file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    }
    let text = (is_usable && !bytes.contains(&0))
        .then(|| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned());
    Ok((text, Stamp::from(&metadata)))
}
