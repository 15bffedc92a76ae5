//! The policy language and the decision.
//!
//! [`decide`] is a pure function, so enforcing, `check`, policy tests and replay are one call.
//! Rules are a closed set of typed matchers, not expressions: that is what lets a rule that
//! restricts fire on whatever an action *may* reach, while one that permits covers only what it
//! *surely* does.

mod agents;
mod author;
mod channels;
mod combine;
mod correction;
mod decide;
mod defaults;
mod error;
mod forget;
mod grant;
mod held;
mod index;
mod layer;
mod load;
mod matcher;
mod narrowing;
mod objection;
mod parse;
mod pattern;
mod policy;
mod prepared;
mod protect;
mod questions;
mod reason;
mod remembered;
mod risk;
mod sandbox;
mod settings;
mod shown;
mod situation;
mod syntax;
#[cfg(test)]
mod tests;
mod yaml;

pub use agents::usual_agents;
pub use author::{DraftPolicy, Suggestion, add_rule, import, matchers};
pub use channels::{ChannelSettings, without_channel_paths};
pub use correction::Correction;
pub use decide::{Answers, answers, decide};
pub use defaults::{DEFAULTS, OFF_INTENT, UNTRUSTED_DESTINATION, holds_credentials, usual_verdict};
pub use error::{Mark, PolicyError};
pub use forget::forget;
pub use grant::{Grant, GrantScope, QuestionKind};
pub use held::GitQuestions;
pub use layer::{ADMINISTRATORS_POLICY, Layer, LayerKind, Origin};
pub use parse::schema;
pub use policy::{Policy, ProjectRules, tool_allowed};
pub use protect::wants_text;
pub use remembered::Remembered;
pub use sandbox::PathMatcher;
pub use settings::{
    ApprovalSettings, ContainedTasks, FlowSettings, HookSettings, JudgeSettings, LogSettings,
    Settings,
};
pub use situation::{FrozenBy, Situation, Standing, TOOL_CHANGED};
pub use yaml::parse_yaml;
