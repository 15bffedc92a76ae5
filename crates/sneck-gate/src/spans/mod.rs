//! Taking in indexes of code, serving spans from them, and pruning them.

mod prune;
mod serve;

pub use prune::prune_daily;
pub use serve::answer;
