//! The gate has a door save files, since it opens none of the user's itself.

use serde::{Deserialize, Serialize};
use sneck_core::AbsPath;
use sneck_core::undo::{Changes, Limits, Scope};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavingRequest {
    /// The reply must repeat it. `sneck run` answers for the doors inside, which never see it.
    pub nonce: u64,
    pub limits: Limits,
    /// What content is sealed to, if the log is encrypted.
    pub public_key: Option<[u8; 32]>,
    pub task: SavingTask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SavingTask {
    /// `Saved`.
    Save(Scope),
    /// `Changed`.
    Finish(String),
    /// Forgets a saved state. `Done`.
    Abandon(String),
    /// Begins the first copy of these workspaces. `Done`.
    Prepare(Vec<AbsPath>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SavingReply {
    Saved {
        pending: Option<String>,
        /// Why some of it is not saved.
        lacking: Option<String>,
        home: AbsPath,
        /// The workspace is too large to compare around a read.
        is_large: bool,
    },
    Changed(Changes),
    Done,
    /// Why, as the end of a sentence.
    Failed(String),
}
