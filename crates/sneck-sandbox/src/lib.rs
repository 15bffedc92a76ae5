//! Boundaries that the operating system keeps: a sandbox, and a gate under its own user.
//!
//! A sandbox has no route out at all. Its supervisor stays outside and holds the listening end of
//! the proxy and of the doors' socket, so nothing inside is trusted to filter or to say who it is.

mod cache;
mod doors;
mod egress;
mod environment;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "built everywhere to be tested"))]
mod seatbelt;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux lets git change settings")
)]
mod settings;
mod signals;
mod supervisor;
pub mod system;
mod tunnel;

pub use cache::CACHES;
pub use settings::{settle, settle_abandoned};
pub use supervisor::Sandbox;
