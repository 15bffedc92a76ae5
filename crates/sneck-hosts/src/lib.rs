//! Agents' hooks and configuration files: the door for an agent's built-in tools, and all that
//! puts sneck into an agent's settings, checks it there and takes it out again.

pub mod agents;
pub mod doctor;
mod document;
pub mod hook;
mod hook_entries;
pub mod hub;
pub mod installation;
pub mod invocation;
pub mod launch;
pub mod paying;
pub mod plan;
mod plugins;
mod program;
mod remote;
pub mod scan;
mod secrets;
mod servers;
pub mod shown;
mod store;
mod trust;
mod variables;

pub use servers::Wrapping;
pub use store::Backups;

#[cfg(test)]
mod tests;
