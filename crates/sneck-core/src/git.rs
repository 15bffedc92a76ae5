//! A read that git makes reaches only the files that git holds.

use crate::AbsPath;
use serde::{Deserialize, Serialize};

/// Where a git command takes files from, besides the index.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GitRead {
    /// Each directory that it may run in.
    pub directories: Vec<AbsPath>,
    /// The words that may name a commit.
    pub revisions: Vec<String>,
    pub depth: GitDepth,
    /// Also the files that are neither tracked nor ignored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untracked: bool,
    /// The same command line may change what git holds, so no answer from before it counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_changing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GitDepth {
    /// The files of the revisions.
    Trees,
    /// And of their parents.
    Parents,
    /// And of their ancestors, and of every ref and reflog entry.
    History,
}

/// Whether a read by git can print a file that a rule's paths cover.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GitAnswer {
    Nothing,
    /// One such file.
    Holds(AbsPath),
    Unknown,
}
