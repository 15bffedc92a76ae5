//! Follows a path name by name as the kernel would, but goes on where a name does not exist yet.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use sneck_core::{System, windows};
use sneck_os::path::{MAX_NAME, portable, true_case};
use unicode_normalization::UnicodeNormalization;

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

/// Well above what any system opens, and low enough to bound the walk.
const MAX_PATH: usize = 16 << 10;

/// A directory with more entries is not searched to its end for another spelling of a name.
const MAX_ENTRIES: usize = 20_000;

/// Each process sees its own here, and the door is not the process that will act.
const OWN_PROCESS: &[&str] = &["/proc/self", "/proc/thread-self"];
const OWN_STREAMS: &[&str] = &["/dev/stdin", "/dev/stdout", "/dev/stderr"];
const OWN_DESCRIPTORS: &[&str] = &["/dev/fd", "/proc/self/fd"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Nothing,
    /// Anything but a directory.
    File,
    Directory,
    Unknown,
}

impl FileKind {
    pub fn exists(self) -> bool {
        matches!(self, Self::File | Self::Directory)
    }
}

#[derive(Debug)]
pub struct Resolved {
    pub path: PathBuf,
    pub alias: Option<PathBuf>,
    /// The names of a pattern from its first wildcard on. They follow `path` and `alias`.
    pub wildcards: Option<String>,
    pub found: FileKind,
}

/// Where the kernel takes the path, then wherever else a receiver may.
pub fn readings(written: &Path, link_itself: bool) -> Vec<Resolved> {
    let folded = fold(written);
    let mut places: Vec<Resolved> = Vec::new();
    let mut add = |(path, found)| {
        if places.iter().all(|place| place.path != path) {
            places.push(Resolved { path, alias: Some(folded.clone()), wildcards: None, found });
        }
    };
    let bytes = written.as_os_str().as_encoded_bytes();
    if System::HOST == System::Windows && portable(written).starts_with("/dev/") {
        add((folded.clone(), FileKind::File));
        return places;
    }
    if !written.is_absolute()
        || is_foreign_share(written)
        || bytes.len() > MAX_PATH
        || bytes.contains(&0)
    {
        add((folded.clone(), FileKind::Unknown));
        return places;
    }
    // `rm link/` goes through the link.
    let end = bytes.strip_suffix(b".").unwrap_or(bytes).last();
    let keep_last = link_itself && !end.is_some_and(|it| std::path::is_separator(char::from(*it)));
    add(follow(written, keep_last, false));
    // Node, Go and a shell's `cd` fold `link/..` before the kernel sees it.
    if written.components().any(|part| part == Component::ParentDir) {
        add(follow(&folded, keep_last, false));
    }
    // macOS and the reference filesystem server take `é` for `e` with an accent, and back.
    if !bytes.is_ascii() {
        add(follow(&folded, keep_last, true));
    }
    places
}

/// Windows signs in to a share's host at the first look, which must not come before the verdict.
fn is_foreign_share(path: &Path) -> bool {
    let share = |path: &Path| windows::root(&portable(path)).filter(|it| it.starts_with("/unc/"));
    System::HOST == System::Windows
        && share(path).is_some()
        && share(path) != std::env::current_dir().ok().and_then(|here| share(&here))
}

/// With its drive, if it has one.
fn root(path: &Path) -> PathBuf {
    let drive = path.components().take_while(|part| matches!(part, Component::Prefix(_)));
    drive.chain([Component::RootDir]).collect()
}

fn fold(path: &Path) -> PathBuf {
    let mut folded = root(path);
    for part in path.components() {
        match part {
            Component::Normal(name) => folded.push(name),
            Component::ParentDir => drop(folded.pop()),
            _ => {}
        }
    }
    folded
}

pub fn follow(written: &Path, keep_last: bool, respell: bool) -> (PathBuf, FileKind) {
    if is_stream(written) {
        return (fold(written), FileKind::File);
    }
    let mut pending = names(written);
    let mut path = root(written);
    let mut found = FileKind::Directory;
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name == ".." {
            path.pop();
            found = if path.is_dir() { FileKind::Directory } else { FileKind::Nothing };
            continue;
        }
        let name = respell.then(|| other_spelling(&path, &name)).flatten().unwrap_or(name);
        path.push(&name);
        if OWN_PROCESS.iter().any(|own| path == Path::new(own)) {
            found = FileKind::Directory;
            continue;
        }
        let is_own = OWN_PROCESS.iter().chain(OWN_DESCRIPTORS).any(|own| path.starts_with(own));
        if !is_own && (found == FileKind::Nothing || name.len() > MAX_NAME) {
            found = FileKind::Nothing;
            continue;
        }
        found = match fs::symlink_metadata(&path) {
            Ok(entry) if entry.is_symlink() && !(keep_last && pending.is_empty()) => {
                links += 1;
                let is_known = links <= MAX_LINKS && (!is_own || name == "root" || name == "fd");
                let Some(target) = fs::read_link(&path).ok().filter(|_| is_known) else {
                    return lost(path, pending);
                };
                path.pop();
                if target.has_root() {
                    path.push(root(&target));
                }
                pending.extend(names(&target));
                FileKind::Directory
            }
            Ok(entry) if entry.is_dir() => FileKind::Directory,
            Ok(_) => FileKind::File,
            Err(error) if is_absence(error.kind()) && !is_own => FileKind::Nothing,
            Err(_) => return lost(path, pending),
        };
    }
    (true_case(path), found)
}

pub fn is_absence(error: ErrorKind) -> bool {
    matches!(error, ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Last first, so that they can be popped.
fn names(path: &Path) -> Vec<OsString> {
    let parts = path.components().rev();
    let named = parts.filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
    named.map(|part| part.as_os_str().to_owned()).collect()
}

fn lost(mut path: PathBuf, pending: Vec<OsString>) -> (PathBuf, FileKind) {
    path.extend(pending.into_iter().rev());
    (fold(&path), FileKind::Unknown)
}

fn is_stream(path: &Path) -> bool {
    let is_standard = || path.file_name().is_some_and(|it| it == "0" || it == "1" || it == "2");
    OWN_STREAMS.iter().any(|stream| path == Path::new(stream))
        || (OWN_DESCRIPTORS.iter().any(|own| path.parent() == Some(Path::new(own)))
            && is_standard())
}

fn other_spelling(directory: &Path, name: &OsStr) -> Option<OsString> {
    let wanted = name.to_str().filter(|name| !name.is_ascii())?;
    fs::symlink_metadata(directory.join(name)).err()?;
    let entries = fs::read_dir(directory).ok()?.take(MAX_ENTRIES).flatten();
    entries
        .map(|entry| entry.file_name())
        .find(|entry| entry.to_str().is_some_and(|entry| entry.nfc().eq(wanted.nfc())))
}
