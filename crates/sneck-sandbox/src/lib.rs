//! Boundaries that the operating system keeps: a sandbox, and a gate under its own user.
//!
//! A sandbox has no route out at all. Its supervisor stays outside and holds the listening end of
//! the proxy and of the doors' socket, so nothing inside is trusted to filter or to say who it is.

#[cfg(unix)]
mod cache;
#[cfg(unix)]
mod canary;
#[cfg(unix)]
pub mod contain;
#[cfg(unix)]
mod doors;
#[cfg(unix)]
mod egress;
#[cfg(unix)]
mod environment;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds each system call to the rules")
)]
#[cfg(unix)]
mod layout;
#[cfg(unix)]
mod lend;
#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "built everywhere to be tested"))]
#[cfg(unix)]
mod seatbelt;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux knows which command connects")
)]
#[cfg(unix)]
mod session;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux lets git change settings")
)]
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
pub mod system;
#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod unsupported;

#[cfg(unix)]
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
#[cfg(unix)]
use std::sync::Arc;

use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use settings::{settle, settle_abandoned};
use sneck_core::Allowances;
#[cfg(not(unix))]
pub use unsupported::{contain, settle, settle_abandoned};

/// Where the sandboxes keep their package caches, from the user's home.
pub const CACHES: &str = ".cache/sneck";

/// What a sandbox is asked to be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sandbox {
    /// The server's or program's name, in the policy and the log.
    pub name: String,
    pub agent: String,
    /// Those of the command line. The policy's are added.
    pub allowances: Allowances,
    /// Finds the project, and is where relative paths start.
    pub directory: PathBuf,
    /// The directories on it join the workspace.
    pub server_command: Vec<String>,
    /// Doors inside reach the gate, as a session of their own, and a known agent gets its folder.
    pub has_doors: bool,
    /// A temporary directory that outlasts one command.
    pub temp: Option<PathBuf>,
    pub no_unix_sockets: bool,
    /// Each a variable, and the name of the secret whose stand-in it gets.
    pub lent: Vec<(String, String)>,
    /// It has no command of its own, and runs those of this session.
    #[cfg(unix)]
    pub session: Option<session::Session>,
}

/// All that a platform needs in order to start the command.
#[cfg(unix)]
pub(crate) struct Launch<'a> {
    pub sandbox: &'a Sandbox,
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    pub canary: canary::Canary,
    pub layout: layout::Layout,
    pub variables: Vec<(&'static str, OsString)>,
    pub withheld: environment::Withheld,
    pub allowed_variables: Vec<String>,
    pub notes: Arc<session::Notes>,
    pub judge: Arc<egress::EgressJudge>,
    pub doors: Option<doors::Doors>,
}
