//! How commands reach a session's sandbox, which is the same on Linux and macOS.

mod client;
pub mod handles;
mod server;
mod toolchains;

pub use self::client::run as run_contained;
pub use self::server::{Backend, Job, Server};

/// The command that a process belongs to.
pub fn command_of(process: u32) -> u32 {
    let leader = rustix::process::getsid(rustix::process::Pid::from_raw(process.cast_signed()));
    leader.map_or(0, |leader| leader.as_raw_pid().unsigned_abs())
}
