//! What a verification finds.

use crate::LogError;

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    /// What is there may be true, but it stops before a signature covers it.
    #[error("INCOMPLETE: {0}")]
    Incomplete(String),
    #[error("FAILED: {0}")]
    Failed(String),
}

impl From<LogError> for VerifyError {
    fn from(error: LogError) -> Self {
        Self::Failed(error.to_string())
    }
}

#[derive(Debug, Default)]
pub struct Verified {
    pub records: u64,
    /// Newer than the last checkpoint, and vouched for by their MACs alone.
    pub awaiting_signature: u64,
    pub recovered: u64,
    pub without_payload: u64,
    /// Encrypted and not opened, so held to their MACs at most, and not to their leaves.
    pub encrypted: u64,
    /// The records that tell of a rebuild or a restore.
    pub breaks: Vec<u64>,
    /// They only keep the place of one that a rebuild could not read.
    pub lost: u64,
}
