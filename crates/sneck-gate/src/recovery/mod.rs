//! Gets agents working again after an accident, without losing or loosening anything unsaid.

mod diagnosis;
mod mend;
mod rescue;

pub use diagnosis::{known_damage, log_fault};
pub use mend::{KeyChoice, Recovery};
pub(crate) use rescue::{Locks, rescue};
