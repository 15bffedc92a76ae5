//! What lets a door forward, spawn or sign.

use serde::{Deserialize, Serialize};

/// An action is decided, recorded and free to go ahead, on these terms.
///
/// It has no constructor. The gate sends [`PermitTerms`], and a door gets a permit only by reading them.
#[must_use]
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct Permit(PermitTerms);

#[derive(Debug, Serialize, Deserialize)]
pub struct PermitTerms {
    /// The action's record.
    pub seq: u64,
    pub duties: Vec<Duty>,
    /// The host need not put its own question.
    pub skips_host_prompt: bool,
}

impl std::ops::Deref for Permit {
    type Target = PermitTerms;

    fn deref(&self) -> &PermitTerms {
        &self.0
    }
}

/// What a door must do for an action that it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Duty {
    /// Its files are saved. Wait for the gate after the result, which has them compared.
    CompareFiles,
    /// Run the command in the session's sandbox.
    Contain,
    /// Wait until the gate has stored the result, before the agent sees it.
    ConfirmResult,
    /// Take secrets out of the result, before the agent sees it.
    RedactResult,
}
