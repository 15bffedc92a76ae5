//! Checks a database or an export in one pass and constant memory.

mod database;
mod export;
mod walk;

pub use database::database;
pub use export::Export;

use crate::{Checkpoint, LogError, PublicKey};

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// What is there may be true, but it stops before a signature covers it.
    #[error("INCOMPLETE: {0}")]
    Incomplete(String),
    #[error("FAILED: {0}")]
    Failed(String),
}

impl From<LogError> for Fault {
    fn from(error: LogError) -> Self {
        Self::Failed(error.to_string())
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    pub records: u64,
    /// Newer than the last checkpoint, and vouched for by their MACs alone.
    pub awaiting_signature: u64,
    pub recovered: u64,
    pub without_payload: u64,
    /// Encrypted and not opened, so held to their MACs at most, and not to their leaves.
    pub encrypted: u64,
}

/// A checkpoint from elsewhere, which the log must still contain.
pub struct Anchor {
    /// Where it came from, for messages.
    pub name: String,
    pub checkpoint: Checkpoint,
}

impl Anchor {
    pub fn open(name: impl Into<String>, note: &str, key: &PublicKey) -> Result<Self, Fault> {
        let name = name.into();
        match Checkpoint::open(note, key) {
            Ok(checkpoint) => Ok(Self { name, checkpoint }),
            Err(error) => Err(Fault::Failed(format!("{name}: {error}"))),
        }
    }
}
