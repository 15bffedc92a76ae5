//! What every door shares: the link to the gate, and facts about files.
//!
//! It stands apart from the gate's crate so that a door cannot reach the gate's state by a call.

mod connection;
mod descriptors;
mod home;
mod identity;
mod keeping;
mod link;
mod notify;
pub mod observe;
pub mod program;
mod project_policy;
mod socket;
mod stamp;
mod start;

pub use descriptors::raise_descriptor_limit;
pub use home::Home;
pub use identity::{Identity, server_identity};
pub use keeping::{Keeping, SystemGate};
pub use link::{Link, LinkError};
pub use socket::Socket;
pub use stamp::Stamp;
pub use start::own_binary;
