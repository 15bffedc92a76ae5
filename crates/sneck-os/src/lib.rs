//! All that differs between operating systems, behind names for what it does.
//!
//! A back end is a folder with the modules of `unix`, which leaves to `linux.rs` and `macos.rs`
//! the little in which those two differ. `windows` lacks `job` and `tunnel`, which only a sandbox
//! needs. The modules beside them are the same everywhere.

pub mod desktop;
pub mod file;
pub mod process;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
pub mod tree;

#[cfg(unix)]
pub use system::{job, tunnel};
pub use system::{keeper, keyring, path, signal, socket, stdio, user};
