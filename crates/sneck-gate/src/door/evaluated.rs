use std::sync::Arc;

use sneck_core::Surroundings;
use sneck_core::undo::Saving;
use sneck_engine::Evaluation;
use sneck_proto::Submission;

use super::tools::ToolAccess;
use crate::policies::LoadedPolicy;

/// An evaluated call, with what it was judged by.
pub(super) struct Evaluated {
    pub submission: Submission,
    pub evaluation: Evaluation,
    pub surroundings: Surroundings,
    pub access: ToolAccess,
    pub loaded: Arc<LoadedPolicy>,
    /// It goes on with a call that this door was holding.
    pub was_held: bool,
    pub saving: Option<Saving>,
}
