//! The vocabulary of sneck.

mod action;
mod answer;
mod challenge;
mod command_kind;
mod decision;
mod effect;
mod excerpt;
mod facts;
mod git;
pub mod json;
pub mod model;
pub mod pasted;
pub mod patch;
mod path;
pub mod routing;
mod sandbox;
mod system;
pub mod text;
pub mod undo;
mod usd;

pub use action::{Action, CallKind, Moved, Surroundings, ToolName, Worktree};
pub use answer::{Answer, AnswerPlace, Answerer};
pub use challenge::Challenge;
pub use command_kind::{CommandForm, CommandKind, Head, Push, PushDestination, Remote};
pub use decision::{
    BudgetUse, Constraint, Decision, Finding, Halt, Outcome, Risk, RiskFactor, Verdict,
};
pub use effect::{Effect, EffectKind, GivenSecret, PathTarget, Tag, Target};
pub use excerpt::Excerpt;
pub use facts::{Inquiry, PathFacts, PathQuery, ResolvedPath};
pub use git::{GitAnswer, GitDepth, GitRead};
pub use json::Json;
pub use path::AbsPath;
pub use sandbox::{Allowances, AllowedHost, Egress, PathPattern, PathRule};
pub use system::{System, folded, same_name, windows};
pub use usd::Usd;

/// Bytes from the operating system, fit for a key.
pub fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| std::io::Error::other(format!("no random bytes: {error}")))?;
    Ok(bytes)
}
