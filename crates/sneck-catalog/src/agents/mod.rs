//! The agents that sneck knows.

mod entry;
mod table;
mod tools;

pub use entry::{Agent, GivenFolders, Hooks, JsonExtension, Plugin, Skip, Switch};
pub use table::AGENTS;
pub use tools::ToolKind;
