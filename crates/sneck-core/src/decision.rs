use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Usd;

/// Ordered from the loosest to the strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    /// Runs, and is marked in the log.
    Flag,
    /// Runs in the session's sandbox. A decision has it only once a door has taken that on.
    Contain,
    Ask,
    Deny,
}

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Allow, Self::Flag, Self::Contain, Self::Ask, Self::Deny];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Flag => "flag",
            Self::Contain => "contain",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }

    /// The name that shell users know the verdict by.
    pub fn classification(self) -> &'static str {
        match self {
            Self::Allow | Self::Flag | Self::Contain => "SAFE",
            Self::Ask => "UNCERTAIN",
            Self::Deny => "BLOCKED",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub rule: String,
    /// Says why, and what the agent and the person can do next.
    pub reason: String,
    pub risk: Risk,
    /// The index of the effect that decided, if one did.
    pub effect: Option<usize>,
    /// False in observe mode: the verdict is recorded and the action runs all the same.
    pub enforced: bool,
    /// A door that can runs it in the session's sandbox, and asks nobody.
    pub containable: bool,
    pub halt: Option<Halt>,
    /// The ids of the grants that answered its questions.
    pub grants: Vec<String>,
}

/// The word of a mandate or a budget on an action, which no rule lifts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub verdict: Verdict,
    pub rule: String,
    pub reason: String,
}

/// How a model call stands with the daily budget.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BudgetUse {
    /// In the 24 hours before it.
    pub spent: Usd,
    /// The most that it can cost, if its price is known.
    pub most: Option<Usd>,
}

/// What a decision does to the rest of its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Halt {
    /// Every further action asks, until `sneck resume`.
    Pause,
    /// Every further action is denied, until `sneck resume`.
    End,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Risk {
    /// From 0 to 100.
    pub score: u8,
    pub factors: Vec<RiskFactor>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RiskFactor {
    pub name: String,
    pub points: u8,
}

/// Something that the session's memory holds against an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub name: String,
    /// The verdict unless the policy changes it.
    pub verdict: Verdict,
    pub score: u8,
    /// Names the earlier action, and never quotes a secret.
    pub reason: String,
    /// The log's sequence numbers of the earlier actions.
    pub evidence: Vec<u64>,
    /// The index of the effect that it is about, so that a rule can lift it for one destination.
    pub effect: Option<usize>,
}

/// How an action ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Error,
    Cancelled,
    /// It waits for a person, and has not run.
    Held,
    /// It never ran: denied, or asked and not approved in time.
    Refused,
    /// No end is on record: it is still running, or a process died first.
    Unknown,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
            Self::Held => "held",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }
}
