//! Approvals that outlast one call.
//!
//! These are not allow rules: an allow rule cannot lift the user's own ask, and would lift asks
//! that nobody answered. An entry is the question itself, compared exactly.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_core::text::visible;

/// One ask that a person has answered for good.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remembered {
    /// The rule, default or finding that asked.
    pub(crate) rule: String,
    pub(crate) agent: String,
    pub(crate) tool: String,
    /// The effect's kind and target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) effect: Option<String>,
    /// The command's words, without redirections and variable assignments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) command: Vec<String>,
    /// The project that the command runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    /// SHA-256 of the arguments, where nothing else tells this call from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<String>,
}

impl fmt::Display for Remembered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} no longer asks when {} ", visible(&self.rule), visible(&self.agent))?;
        match (self.command.as_slice(), &self.effect) {
            ([], Some(effect)) => {
                write!(out, "calls {} ({})", visible(&self.tool), visible(effect))?
            }
            ([], None) => write!(out, "calls {}", visible(&self.tool))?,
            (words, _) => write!(out, "runs `{}`", visible(&words.join(" ")))?,
        }
        if let Some(project) = &self.project {
            write!(out, " in {}", visible(project))?;
        }
        out.write_str(if self.arguments.is_some() { " with these very arguments" } else { "" })
    }
}
