//! The messages on the gate's two sockets.

mod control;
mod door;
mod frame;
mod model;
mod operations;
mod permit;
mod saving;
mod spans;
mod spend;

pub use control::*;
pub use door::*;
pub use frame::*;
pub use model::*;
pub use operations::*;
pub use permit::*;
pub use saving::*;
pub use spans::*;
pub use spend::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
