//! The vocabulary of sneck, and the messages between door and gate.
//!
//! Paths are `String`s here, not `PathBuf`s: they are judged, hashed and logged as text by a
//! process that never opens them.

mod action;
mod decision;
mod effect;
mod facts;
mod git;
pub mod json;
pub mod pasted;
pub mod patch;
pub mod text;
pub mod wire;

pub use action::{Action, Surroundings, ToolName};
pub use decision::{Decision, Finding, Halt, Outcome, Risk, RiskFactor, Verdict};
pub use effect::{Effect, EffectKind, PathTarget, Tag, Target};
pub use facts::{PathFacts, PathQuery, ResolvedPath};
pub use git::{GitAnswer, GitDepth, GitRead};
pub use json::Json;

/// Bytes from the operating system, fit for a key.
pub fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| std::io::Error::other(format!("no random bytes: {error}")))?;
    Ok(bytes)
}
