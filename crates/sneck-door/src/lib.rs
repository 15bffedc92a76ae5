//! What every door shares: the link to the gate, and facts about files.
//!
//! It stands apart from the gate's crate so that a door cannot reach the gate's state by a call.

mod connection;
mod gate_mode;
mod home;
mod identity;
mod link;
pub mod observe;
mod project_policy;
mod saving;
mod socket;
mod start;

pub use connection::LinkError;
pub use gate_mode::{GateMode, SystemGate};
pub use home::{Home, as_typed};
pub use identity::{Identity, server_identity};
pub use link::{Link, refusal_text};
pub use project_policy::{PROJECT_FILE, ProjectPolicy};
pub use saving::{Saver, Upkeep};
pub use socket::Socket;
pub use start::with_gates_variables;
