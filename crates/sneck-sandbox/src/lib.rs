//! Boundaries that the operating system keeps: a sandbox, and a gate under its own user.
//!
//! A sandbox has no route out at all. Its supervisor stays outside and holds the listening end of
//! the proxy and of the doors' socket, so nothing inside is trusted to filter or to say who it is.

mod doors;
mod egress;
mod environment;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "built everywhere to be tested"))]
mod seatbelt;
mod signals;
mod supervisor;
pub mod system;
mod tunnel;

pub use supervisor::Sandbox;

/// Where the sandboxes keep their package caches, from the user's home.
pub const CACHES: &str = ".cache/sneck";
