//! The gate opens no file outside its home, so it asks the door about the paths in an action.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::undo::Discarded;
use crate::{AbsPath, GitAnswer, GitRead, Push};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PathQuery {
    pub path: AbsPath,
    pub glob: bool,
    pub link_itself: bool,
    /// Find out `recoverable`, which may take a call to git.
    pub wants_recoverable: bool,
    pub wants_text: bool,
    /// Find out `held_by_git` for this read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Box<GitRead>>,
    /// Find out `too_large`, by this limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_file: Option<u64>,
    /// Let `recoverable` say whether there is none of this in the folder's repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discarded: Option<Discarded>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inquiry: Option<Box<Inquiry>>,
}

/// A further question, which only a few actions raise. `agent_process` is its id, if it is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Inquiry {
    /// Find out `given`.
    Given { project: AbsPath, agent: String, agent_process: Option<u32> },
    /// Find out `push`.
    Push(Push),
    /// Let `is_own` say that all that listens on this port, if anything, was started in the
    /// queried folder since the agent was.
    Server { port: u16, agent_process: Option<u32> },
    /// Let `is_own` say that the queried SSH configuration names this host.
    Host(String),
}

/// One place that a queried path stands for. There are several where `link/..` can be read in two
/// ways, and for a pattern: the pattern itself, then each of its present matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedPath {
    pub path: AbsPath,
    pub alias: Option<AbsPath>,
    pub glob: bool,
    /// Absent for a pattern with too many matches to list, and for a path that cannot be examined.
    pub facts: Option<PathFacts>,
}

/// A pattern whose matches are all listed beside it has facts with `exists` false.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathFacts {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exists: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub directory: bool,
    /// All of it can be had again: committed and unchanged, or build output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub recoverable: bool,
    /// It is so only if what lies in its build output was built.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub relies_on_output: bool,
    /// A file over the limit of what is saved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub too_large: bool,
    /// This session made it, or a directory above it. Set by the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub made_by_session: bool,
    /// This session wrote it from the network. Set by the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub downloaded: bool,
    /// The folder around it that counts as part of the workspace: another worktree of the project's
    /// repository, or one that the agent was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<AbsPath>,
    /// The queried push, with what the door finds out about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<Box<Push>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_own: bool,
    /// The file's present content, if asked for. The gate drops it before it records the effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Every file that the queried read can print, if git could tell. It goes into no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by_git: Option<Vec<AbsPath>>,
    /// What those files meant for each rule that would stop the read. Set by the gate.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub git_answers: BTreeMap<String, GitAnswer>,
}
