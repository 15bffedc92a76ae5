//! The log as people read it: one entry an action, with its outcome.

use serde::{Deserialize, Serialize};
use sneck_core::model::ModelUse;
use sneck_core::undo::{Changes, Saving};
use sneck_core::{
    Answer, BudgetUse, Constraint, Effect, EffectKind, Finding, Outcome, RiskFactor, Surroundings,
    ToolName, Verdict,
};

/// What the gate knew when it decided: enough to explain the decision, and to make it again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risk_factors: Vec<RiskFactor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mandate: Option<Constraint>,
    /// Kept for a model call under a daily budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<BudgetUse>,
    /// The tool's standing with its pin and `--allow-tool`, unless it was granted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<serde_json::Value>,
    /// Kept where some effect has a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<Surroundings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// What was saved first. A reader takes this and `changes` from the action's latest record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving: Option<Saving>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// The verdict was only recorded, and the action ran.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    /// The body or the effects were longer than what is stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub seq: u64,
    pub time: String,
    pub session: String,
    pub agent: String,
    /// `mcp` or `hook`.
    pub door: String,
    pub tool: String,
    pub verdict: Verdict,
    pub rule: String,
    pub risk: u8,
    /// The number of the prompt that it followed, or else of the first action in its burst.
    pub intent: u64,
    pub outcome: Outcome,
    pub duration_us: Option<u64>,
    /// The latest, unless it was given in the agent's own prompt.
    pub answer: Option<Answer>,
    pub model: Option<ModelUse>,
    /// It was found unsigned after a crash.
    pub recovered: bool,
    /// Absent if the payload was pruned.
    pub detail: Option<Detail>,
    /// Redacted JSON, if [`Filter::bodies`] asked for it.
    pub arguments: Option<String>,
    pub result: Option<String>,
    /// The result was longer than what is stored.
    pub is_result_cut: bool,
}

impl Entry {
    /// `None` where the log cannot tell: the agent may still refuse what passed its hook, and
    /// reports only what it runs.
    pub fn ran(&self) -> Option<bool> {
        match self.outcome {
            Outcome::Refused | Outcome::Held => Some(false),
            // A call that was cancelled while it was held has no duration.
            Outcome::Cancelled => Some(self.verdict != Verdict::Ask || self.duration_us.is_some()),
            Outcome::Unknown if self.door == "hook" && self.duration_us.is_none() => None,
            Outcome::Ok | Outcome::Error | Outcome::Unknown => Some(true),
        }
    }
}

#[derive(Clone, Debug)]
pub struct UserPrompt {
    pub seq: u64,
    pub time: String,
    pub text: String,
}

/// Every field that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub from_seq: u64,
    pub since: Option<jiff::Timestamp>,
    pub agent: Option<String>,
    /// The start of a session's id is enough.
    pub session: Option<String>,
    pub server: Option<String>,
    /// `SERVER.TOOL` or `TOOL`.
    pub tool: Option<String>,
    pub verdict: Option<Verdict>,
    pub effect: Option<EffectKind>,
    pub min_risk: u8,
    /// Also fetch arguments and results.
    pub bodies: bool,
    pub newest_first: bool,
}

impl Filter {
    pub(crate) fn admits_effects(&self, entry: &Entry) -> bool {
        let mut effects = entry.detail.iter().flat_map(|detail| &detail.effects);
        self.effect.is_none_or(|kind| effects.any(|effect| effect.kind == kind))
    }

    pub(crate) fn admits_leaf(&self, entry: &Entry) -> bool {
        let tool = ToolName::parse(&entry.tool);
        self.agent.as_ref().is_none_or(|agent| *agent == entry.agent)
            && self.session.as_ref().is_none_or(|start| entry.session.starts_with(start))
            && self.server.as_ref().is_none_or(|server| *server == tool.server)
            && self.tool.as_ref().is_none_or(|name| *name == entry.tool || *name == tool.name)
            && self.verdict.is_none_or(|verdict| verdict == entry.verdict)
            && entry.risk >= self.min_risk
            && self.since.is_none_or(|since| entry.time.parse().is_ok_and(|time| since <= time))
    }
}
