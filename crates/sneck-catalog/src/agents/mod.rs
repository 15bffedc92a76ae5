//! The agents that sneck knows.

mod entry;
mod table;
mod tools;

pub use entry::{Agent, GivenFolders, Hooks, JsonExtension, Skip, Switch, Trust, TrustKind};
pub use table::AGENTS;
pub use tools::ToolKind;
