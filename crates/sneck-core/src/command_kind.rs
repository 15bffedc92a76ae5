//! What makes two commands the same kind of thing, so that one yes can cover both.

use serde::{Deserialize, Serialize};

use crate::AbsPath;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandKind {
    /// Absent for a command that is like no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<CommandForm>,
    /// The variables and the directory that point it somewhere, as `AWS_PROFILE=prod` does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aims: Vec<String>,
    /// The port on this machine to which it sends an HTTP request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandForm {
    /// A program, its subcommands, and the options that point it somewhere.
    Program(String),
    /// It only opens the way to this machine or container. What runs there has effects of its own.
    Visit(String),
    Push(Push),
}

/// A `git push`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Push {
    pub directory: AbsPath,
    pub remote: Option<String>,
    pub refspecs: Vec<String>,
    pub is_forced: bool,
    /// The fields above say all that it does.
    pub is_plain: bool,
    pub head: Head,
    /// What is checked out before the command line runs. The door finds out this and the next.
    pub present_branch: Option<String>,
    pub destination: Option<PushDestination>,
}

/// The branch that is checked out when a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    #[default]
    Present,
    /// As a transcript recorded it.
    Named(String),
    /// The same command line may switch branches first.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PushDestination {
    /// Without credentials.
    pub url: String,
    pub branches: Vec<String>,
    pub has_default_branch: bool,
}

/// Where an effect takes place, if not on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Remote {
    /// A host or a container.
    pub place: String,
    /// The words of the local command that leads there, such as `ssh`.
    pub command: Vec<String>,
    /// Rules spell a home as `~`, so the one there goes by the path of the one here.
    pub home: AbsPath,
}

impl Push {
    /// Whether its words alone say which branches it pushes.
    pub fn names_branches(&self) -> bool {
        let is_head = |refspec: &String| matches!(refspec.as_str(), "HEAD" | "@");
        !self.refspecs.is_empty() && !self.refspecs.iter().any(is_head)
    }
}
