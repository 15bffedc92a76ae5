//! Approvals that outlast one call.
//!
//! These are not allow rules: an allow rule cannot lift the user's own ask, and would lift asks
//! that nobody answered. An entry is the question itself, compared exactly.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::shown::{shown, shown_command};

/// One ask that a person has answered for good.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remembered {
    /// The rule, default or finding that asked.
    pub(crate) rule: String,
    /// The agent's name.
    pub(crate) agent: String,
    /// The tool's name, as `SERVER.TOOL`.
    pub(crate) tool: String,
    /// The effect's kind and target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) effect: Option<String>,
    /// The command's words, without redirections and variable assignments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) command: Vec<String>,
    /// The variables and the directory that point the command somewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) aims: Vec<String>,
    /// The project that the command runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    /// SHA-256 of the arguments, where nothing else tells this call from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<String>,
}

impl Remembered {
    /// All that it takes from the call, uncut, in which to look for secrets.
    pub fn text(&self) -> String {
        let effect = self.effect.as_deref().unwrap_or_default();
        [self.tool.as_str(), effect, &self.aims.join(" "), &self.command.join(" ")].join("\n")
    }
}

/// As the object of "stops asking about".
impl fmt::Display for Remembered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.command.as_slice() {
            [place] if self.rule == "new-host" => write!(out, "connections to {}", shown(place))?,
            [] => write!(out, "calls of {}", shown(&self.tool))?,
            words => write!(out, "the exact command `{}`", shown_command(words))?,
        }
        if let Some(effect) = self.effect.as_ref().filter(|effect| effect.contains(' ')) {
            write!(out, " ({})", shown(effect))?;
        }
        match &self.arguments {
            Some(_) if self.command.is_empty() => out.write_str(" with these exact arguments")?,
            Some(_) => out.write_str(" as part of this exact call")?,
            None if self.command.is_empty() => out.write_str(" with any other arguments")?,
            None => {}
        }
        if !self.aims.is_empty() {
            write!(out, ", given {}", shown(&self.aims.join(" ")))?;
        }
        if !self.agent.is_empty() {
            let project = self.project.as_deref().map_or_else(|| "any project".into(), shown);
            write!(out, ", by the agent {} in {project}", shown(&self.agent))?;
        }
        Ok(())
    }
}
