//! What is at a path, and how an action changed that.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sneck_core::undo::{ChangeKind, Changed, Changes};

use crate::objects::{Content, Id};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Version {
    Absent,
    Folder {
        mode: u32,
    },
    File {
        mode: u32,
        content: Content,
    },
    Link {
        content: Content,
    },
    /// A file that is known only by its stamp.
    Unsaved {
        stamp: u64,
        why: Why,
    },
    /// Build output, a socket or a device: what happens to it is no change.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Why {
    TooLarge,
    Unreadable,
    /// Time ran out. The next scan reads it.
    Late,
}

impl Version {
    pub fn content(self) -> Option<Content> {
        match self {
            Self::File { content, .. } | Self::Link { content } => Some(content),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "path_bytes")]
    pub path: PathBuf,
    pub(crate) before: Version,
    pub(crate) after: Version,
}

impl Change {
    pub fn kind(&self) -> ChangeKind {
        match (self.before, self.after) {
            (Version::Absent, _) => ChangeKind::Created,
            (_, Version::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// The bytes of the larger saved version.
    pub fn size(&self) -> u64 {
        let size = |version: Version| version.content().map_or(0, |content| content.size);
        size(self.before).max(size(self.after))
    }
}

/// All that one action changed, in the order of the paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub changes: Vec<Change>,
    /// Changes to files that a running action named, each with that one's ticket. They are this
    /// action's only if the other never ends, as when a person has refused it.
    pub(crate) contested: Vec<(String, Change)>,
    /// Makes the record's hash, which is logged, useless for guessing what a file held.
    pub(crate) salt: [u8; 16],
    /// Other actions ended while it ran.
    pub(crate) overlaps: bool,
    /// Another command ran in the same place meanwhile, so some changes may be its own.
    pub is_shared: bool,
}

impl Record {
    /// The changes that a person would name: no folder that came or went with its files, and of
    /// git's folder only refs and settings.
    pub fn notable(&self) -> impl Iterator<Item = &Change> {
        let next = self.changes.iter().skip(1).map(Some).chain([None]);
        self.changes.iter().zip(next).filter_map(|(change, next)| {
            let is_implied = change.kind() != ChangeKind::Modified
                && next.is_some_and(|next| next.path.starts_with(&change.path));
            (change.before != change.after && !is_implied && !is_gits_own(change)).then_some(change)
        })
    }

    pub fn summary(&self, id: Option<Id>) -> Changes {
        let changed = |change: &Change| Changed {
            path: sneck_os::path::portable(&change.path),
            change: change.kind(),
        };
        let changed = Vec::from_iter(self.notable().map(changed));
        Changes {
            count: changed.len(),
            changed,
            record: id.map(|id| id.to_string()),
            finding: None,
        }
    }
}

fn is_gits_own(change: &Change) -> bool {
    GitPart::of(&change.path).is_some_and(|(_, part)| {
        !matches!(part, GitPart::Ref | GitPart::Setting)
            || change.before.is_folder()
            || change.after.is_folder()
    })
}

/// What a path in a git folder is for.
#[derive(Clone, Copy, PartialEq)]
pub enum GitPart {
    /// Objects, reflogs and what was fetched. More of these does no harm, and fewer may.
    History,
    /// A branch, a tag, `HEAD`, or a file that holds many.
    Ref,
    Index,
    StashList,
    /// Hooks and configuration.
    Setting,
    Lock,
    Other,
}

impl GitPart {
    /// With the outermost git folder that the path is in, or is.
    pub fn of(path: &Path) -> Option<(&Path, Self)> {
        let is_git = |it: &&Path| it.file_name().is_some_and(|name| name == ".git");
        let folder = path.ancestors().filter(is_git).last()?;
        let below = path.strip_prefix(folder).ok()?.iter();
        let names: Vec<&str> = below.map(|name| name.to_str().unwrap_or_default()).collect();
        // A submodule or a work tree has the same layout further down.
        let is_top =
            |name: &&str| ["objects", "lfs", "logs", "refs", "reftable", "hooks"].contains(name);
        let top = names.iter().position(is_top).unwrap_or(names.len().saturating_sub(1));
        let part = match names.get(top..).unwrap_or_default() {
            [.., name] if name.ends_with(".lock") => Self::Lock,
            ["logs", "refs", "stash"] => Self::StashList,
            ["objects" | "lfs" | "logs", ..] | ["refs", "remotes", ..] => Self::History,
            ["refs" | "reftable", ..] | ["HEAD" | "packed-refs"] => Self::Ref,
            ["index"] => Self::Index,
            [name] if name.starts_with("sharedindex.") => Self::History,
            ["hooks", ..] | ["config" | "config.worktree" | "attributes" | "exclude"] => {
                Self::Setting
            }
            _ => Self::Other,
        };
        Some((folder, part))
    }
}

/// A path need not be UTF-8.
pub mod path_bytes {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn of(path: &Path) -> &[u8] {
        path.as_os_str().as_encoded_bytes()
    }

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(of(path))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<PathBuf, D::Error> {
        <&[u8]>::deserialize(input).map(|bytes| sneck_os::path::from_bytes(bytes).into())
    }
}
