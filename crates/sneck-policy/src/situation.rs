//! What a decision depends on besides the policy and the action.

use serde::{Deserialize, Serialize};
use sneck_core::{AbsPath, Action, Finding, Halt, Surroundings};

use crate::prepared::PreparedAction;
use crate::{Grant, Policy, ProjectRules, Remembered};

/// The rule's name when a tool differs from its pin.
pub const TOOL_CHANGED: &str = "tool-changed";

/// How a tool stands with its server's pins and `--allow-tool`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Granted,
    OutsideAllowTool,
    /// A sandbox's connection to a host that is not on its list.
    OutsideAllowHost,
    NewSincePinned,
    /// The server does not list it.
    Unlisted,
    Rejected,
    /// With what is wrong.
    Poisoned(String),
    /// With the difference.
    Changed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrozenBy {
    Person,
    Team,
}

/// All that a decision depends on besides the policy and the action.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    pub surroundings: &'a Surroundings,
    pub frozen: Option<FrozenBy>,
    pub halt: Option<Halt>,
    /// Why the action or the policy cannot be read.
    pub unreadable: Option<&'a str>,
    pub standing: &'a Standing,
    pub findings: &'a [Finding],
    pub project: &'a [ProjectRules],
    /// What the first release kept in a session, where there are now grants.
    pub remembered: &'a [Remembered],
    /// Of those for a session, only this one's.
    pub grants: &'a [Grant],
    /// Each of [`Policy::path_roots`], and what it resolves to, with a final slash for a folder.
    pub links: &'a [(AbsPath, String)],
    /// What a command in a reason needs in order to reach this home.
    pub home_option: &'a str,
}

impl<'a> Situation<'a> {
    /// A fresh session and a tool in good standing.
    pub fn new(surroundings: &'a Surroundings) -> Self {
        Self {
            surroundings,
            frozen: None,
            halt: None,
            unreadable: None,
            standing: &Standing::Granted,
            findings: &[],
            project: &[],
            remembered: &[],
            grants: &[],
            links: &[],
            home_option: "",
        }
    }

    pub(crate) fn prepare(&self, policy: &'a Policy, action: &'a Action) -> PreparedAction<'a> {
        PreparedAction::new(action, &policy.corrections, self.surroundings, self.links)
    }
}
