//! What a path means on each system, as far as its text tells. Only the door's facts tell the rest:
//! links, short names, and the letter case that an existing name really has.

pub mod windows;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::AbsPath;

const DATA_VOLUME: &str = "/System/Volumes/Data";

/// The folders of macOS's data volume that also show at the root, with no link to tell it.
#[rustfmt::skip]
const FIRMLINKS: [&str; 8] = [
    "/Applications", "/Library", "/System/Library", "/Users", "/Volumes", "/opt", "/private", "/usr",
];

/// The links into `/private` at macOS's root.
const PRIVATE: [&str; 3] = ["/etc", "/tmp", "/var"];

/// The operating system on which an action takes place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    #[default]
    Linux,
    MacOs,
    Windows,
}

impl System {
    pub const HOST: Self = match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => Self::Windows,
        (_, true) => Self::MacOs,
        _ => Self::Linux,
    };

    pub fn is_linux(&self) -> bool {
        *self == Self::Linux
    }

    /// Whether the path starts at a root or a drive, and not in the working directory.
    pub fn is_absolute(self, written: &str) -> bool {
        written.starts_with('/') || (self == Self::Windows && windows::is_absolute(written))
    }

    /// Where a path leads from a folder, which is empty if unknown. `None` if the text cannot tell.
    pub fn locate(self, written: &str, from: &str) -> Option<AbsPath> {
        if self == Self::Windows {
            return windows::locate(written, from, false);
        }
        let path = AbsPath::parse(match written.strip_prefix("./").unwrap_or(written) {
            _ if written.starts_with('/') => written.to_owned(),
            "" | "." => from.to_owned(),
            _ if from.is_empty() => return None,
            rest => [from.trim_end_matches('/'), "/", rest.trim_start_matches('/')].concat(),
        })?;
        if self == Self::Linux {
            return Some(path);
        }
        // These name a file by its number, or change how the rest is read.
        let special = ["/.vol", "/.file", "/.nofollow", "/.resolve"];
        let normal = path.normal();
        let is_special = special.iter().any(|start| after(&normal, start).is_some());
        (!is_special).then(|| self.usual(path))
    }

    /// The same for shell patterns, in which a backslash makes the next character literal.
    pub fn locate_pattern(self, pattern: &str, from: &str) -> Option<AbsPath> {
        match self {
            Self::Windows => windows::locate(pattern, from, true),
            _ => self.locate(pattern, from),
        }
    }

    /// The usual one of the paths that macOS has for a file even once its links are resolved.
    pub fn usual(self, path: AbsPath) -> AbsPath {
        if self != Self::MacOs {
            return path;
        }
        let file = path.strip_suffix("/..namedfork/rsrc").unwrap_or(&path);
        let shows_at_root =
            |rest: &&str| rest.is_empty() || FIRMLINKS.iter().any(|it| after(rest, it).is_some());
        let rest = after(file, DATA_VOLUME).filter(shows_at_root);
        AbsPath::from_root(rest.unwrap_or(file))
    }

    /// The same for two spellings of one normal path. It is for comparing, not for opening.
    pub fn key(self, path: &AbsPath) -> Cow<'_, AbsPath> {
        if self == Self::Linux || path.is_empty() {
            return Cow::Borrowed(path);
        }
        let key = String::from_iter(folded(&self.usual(path.clone())));
        let is_private = self == Self::MacOs && PRIVATE.iter().any(|it| after(&key, it).is_some());
        Cow::Owned(AbsPath::from_root(&if is_private { format!("/private{key}") } else { key }))
    }
}

/// What follows `folder` in `path`, in whatever case.
fn after<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    (start.eq_ignore_ascii_case(folder) && (rest.is_empty() || rest.starts_with('/')))
        .then_some(rest)
}

/// A name without what some file system ignores: letter case (`ß` is `ss`), how an accent is
/// encoded, and the invisible marks that HFS+ skips.
pub fn folded(name: &str) -> impl Iterator<Item = char> {
    let is_skipped = |it: &char| matches!(it, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let lower = name.nfd().filter(move |it| !is_skipped(it)).flat_map(char::to_lowercase);
    lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

/// Whether some file system takes the two for one name.
pub fn same_name(one: &str, other: &str) -> bool {
    let mut pairs = std::iter::zip(one.bytes(), other.bytes());
    let is_settled = match pairs.find(|(one, other)| !one.eq_ignore_ascii_case(other)) {
        Some((one, other)) => one.is_ascii() && other.is_ascii(),
        None if one.len() == other.len() => return true,
        None => one.is_ascii() && other.is_ascii(),
    };
    !is_settled && folded(one).eq(folded(other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_the_same_in_any_case_and_form() {
        for (one, other) in [
            (".ssh", ".SSH"),
            (".ssh", ".ßh"),
            (".ssh", ".ẞH"),
            (".ssh", ".ſsh"),
            (".kube", ".\u{212a}ube"),
            ("config", "conﬁg"),
            (".git", ".g\u{200c}it"),
            (".git", ".git\u{feff}"),
            ("café", "CAFE\u{301}"),
        ] {
            assert!(same_name(one, other) && same_name(other, one), "{one} {other}");
        }
        for (one, other) in [("a", "ab"), ("cafe", "café"), ("é", "è"), ("", "a"), ("ab", "ac")]
        {
            assert!(!same_name(one, other) && !same_name(other, one), "{one} {other}");
        }
    }

    #[test]
    fn macos_has_one_key_for_each_file() {
        let key = |text| Some(System::MacOs.key(&System::MacOs.locate(text, "/w")?).to_string());
        for (one, other) in [
            ("/tmp/X", "/private/tmp/x"),
            ("/var/folders/ab/T", "/System/Volumes/Data/private/var/folders/ab/T"),
            ("/Users/Jos\u{e9}", "/system/volumes/data/users/jose\u{301}"),
            ("a", "/W/a/..namedfork/rsrc"),
            ("/", "/System/Volumes/Data"),
        ] {
            assert_eq!(key(one).unwrap(), key(other).unwrap());
        }
        assert_ne!(key("/tmpx"), key("/private/tmpx"));
        assert_ne!(key("/mine"), key("/System/Volumes/Data/mine"));
        assert_eq!([key("/.vol/16777234/2"), key("../.nofollow/Users")], [None, None]);
    }

    #[test]
    fn linux_takes_a_path_as_it_is_written() {
        let path = System::Linux.locate(r"./C:\a./../b:c", "/System/Volumes/Data/Users").unwrap();
        assert_eq!(path, r"/System/Volumes/Data/Users/C:\a./../b:c");
        assert!(matches!(System::Linux.key(&path), Cow::Borrowed(_)));
        assert_eq!(System::Linux.locate("a", ""), None);
    }
}
