//! What is saved before an action, and what the action then changed.

use serde::{Deserialize, Serialize};

use crate::{AbsPath, Finding};

/// The finding that an action's files cannot be saved.
pub const UNSAVED: &str = "unsaved";
/// The default under which a loss of saved files runs.
pub const SAVED: &str = "saved";
pub const UNEXPECTED_CHANGE: &str = "unexpected-change";
/// The door of the actions by which a person takes others back.
pub const UNDO_DOOR: &str = "control";

/// The policy's `undo`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub keep_seconds: u64,
    /// Of the whole store, and so of one workspace.
    pub max_size: u64,
    pub max_file: u64,
    /// Files and folders that are saved only when an action names them: absolute, or else from
    /// the top of the workspace.
    pub skip: Vec<String>,
}

impl Default for Limits {
    fn default() -> Self {
        let (max_size, max_file) = (5_000_000_000, 250_000_000);
        Self { keep_seconds: 14 * 86_400, max_size, max_file, skip: Vec::new() }
    }
}

impl Limits {
    /// Why a file that is over `max_file` is not saved.
    pub fn excess(&self, path: &str) -> String {
        let (path, limit) = (crate::text::shortened(path, 300), size_text(self.max_file));
        format!("{path} is larger than the limit of {limit} (`undo.max_file` in the policy)")
    }
}

/// As people write it, in lower case: `5gb`, `512 mib`.
pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (base, prefix) = unit.strip_suffix('i').map_or((1000f64, unit), |prefix| (1024.0, prefix));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix)?;
    Some((number.trim().parse::<f64>().ok()? * base.powi(power as i32)) as u64)
}

pub fn size_text(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| bytes as f64 >= *size).unwrap_or((1.0, "bytes"));
    format!("{} {unit}", (bytes as f64 / size * 10.0).round() / 10.0)
}

/// What an action may change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub workspace: Vec<AbsPath>,
    pub places: Vec<Place>,
    pub expects: Expects,
}

/// Which changes would be no surprise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expects {
    Nothing,
    /// Any but to what runs later, unless that is among these paths.
    Work(Vec<AbsPath>),
    #[default]
    Anything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// With no link above it.
    pub path: AbsPath,
    pub reach: Reach,
    pub need: Need,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// A file or link, a folder without what it holds, or whatever is created there.
    Itself,
    Tree,
    /// The tree, and the git folder that it shares with other work trees.
    Repository,
}

/// What must be saved for the action to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// Nothing: no change is expected, so the place is only compared, and only if that is quick.
    Check,
    /// Nothing, since a loss here would be none. It is saved if that is quick.
    Optional,
    /// All but the files that cannot be saved, of which the action names none.
    Most,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changed {
    pub path: AbsPath,
    pub change: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

/// What the log keeps of the saving before an action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Saving {
    /// The saved state's name in the store.
    pub pending: String,
    pub project: Option<AbsPath>,
    /// Under a system gate: the user whose files they are, and the home that has the store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<(u32, AbsPath)>,
    pub expects: Expects,
}

/// What the log keeps of an action's changes. It holds no content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub changed: Vec<Changed>,
    pub count: usize,
    /// The hash of the whole list with its content, and so its name in the store.
    pub record: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
}

impl Changes {
    /// Short enough for the log. `count` and the store still have them all.
    pub fn cut(&mut self) {
        let mut room = 256usize << 10;
        self.changed.truncate(1000);
        self.changed
            .retain(|it| room.checked_sub(it.path.len() * 2).map(|left| room = left).is_some());
    }
}

/// What a git command throws away, for a door to say whether there is any.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Discarded {
    /// Changes to tracked files, and the commits that this revision lacks.
    Changes(Option<String>),
    Untracked {
        with_ignored: bool,
    },
    Stashes,
    /// The commits of these branches that `HEAD` lacks.
    Branches(Vec<String>),
}

impl ChangeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }
}
