//! A standing yes. Each question is of exactly one kind, and a grant answers those of its own, so
//! the words for a kind say all that its grant allows.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_core::AbsPath;

use crate::Remembered;
use crate::shown::shown;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub scope: GrantScope,
    pub kind: QuestionKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GrantScope {
    Session(String),
    Project(AbsPath),
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    /// Like no other.
    Exact(Remembered),
    Like {
        /// The rule, default or finding that asks.
        rule: String,
        activity: Activity,
        aims: Vec<String>,
        /// The host or container, if it takes place there.
        place: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    /// Of any branches but a default one, without force.
    PushBranches {
        url: String,
    },
    Push {
        url: String,
        branches: Vec<String>,
        is_forced: bool,
    },
    Visit(String),
    Program {
        words: String,
        host: Option<String>,
    },
    RunCode(String),
    WriteIn(AbsPath),
    Reach(String),
    Tool {
        name: String,
        effect: String,
    },
}

impl Grant {
    /// The same for the same yes, however often it is given.
    pub fn id(&self) -> String {
        let text = serde_json::to_string(self).unwrap_or_default();
        hex::encode(Sha256::digest(text)).chars().take(16).collect()
    }

    pub fn always(entry: Remembered) -> Self {
        Self { scope: GrantScope::Always, kind: QuestionKind::Exact(entry) }
    }
}

impl QuestionKind {
    /// All of it, uncut, in which to look for secrets.
    pub fn text(&self) -> String {
        match self {
            Self::Exact(entry) => entry.text(),
            Self::Like { .. } => format!("{self:?}"),
        }
    }

    pub fn rule(&self) -> &str {
        match self {
            Self::Exact(Remembered { rule, .. }) | Self::Like { rule, .. } => rule,
        }
    }
}

/// As the object of "stops asking about".
impl fmt::Display for QuestionKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (activity, aims, place) = match self {
            Self::Exact(entry) => return entry.fmt(out),
            Self::Like { activity, aims, place, .. } => (activity, aims, place),
        };
        activity.fmt(out)?;
        if !aims.is_empty() {
            write!(out, ", given {}", shown(&aims.join(" ")))?;
        }
        place.iter().try_for_each(|place| write!(out, ", on {}", shown(place)))
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PushBranches { url } => {
                write!(out, "pushes to {} of any branch but the default, without force", shown(url))
            }
            Self::Push { url, branches, is_forced } => write!(
                out,
                "{} to {} of the branch {}",
                if *is_forced { "force-pushes" } else { "pushes, without force," },
                shown(url),
                shown(&branches.join(" and "))
            ),
            Self::Visit(place) => write!(
                out,
                "looking around on {}, where a change, a credential or an unknown program still asks",
                shown(place)
            ),
            Self::Program { words, host } => {
                write!(out, "`{}` with any further arguments", shown(words))?;
                host.iter().try_for_each(|host| write!(out, ", sent to {}", shown(host)))?;
                out.write_str(", but for drastic ones such as delete, force or production")
            }
            Self::RunCode(path) => {
                write!(out, "running the code in {}, whatever it holds and is given", shown(path))
            }
            Self::WriteIn(folder) => write!(out, "writing files directly in {}", shown(folder)),
            Self::Reach(host) => write!(out, "commands that reach {}", shown(host)),
            Self::Tool { name, effect } => write!(
                out,
                "calls of {} ({}) with any further arguments, but for drastic ones such as delete, force or production",
                shown(name),
                shown(effect)
            ),
        }
    }
}
