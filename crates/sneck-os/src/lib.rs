//! All that differs between operating systems, behind names for what it does.
//!
//! A back end is a folder with the modules of `unix`, which leaves to `linux.rs` and `macos.rs`
//! the little in which those two differ. The modules beside it are the same everywhere.

pub mod desktop;
pub mod file;
pub mod process;
#[cfg_attr(unix, path = "unix/mod.rs")]
mod system;

pub use system::{job, keeper, keyring, path, signal, socket, stdio, tree, tunnel, user};
