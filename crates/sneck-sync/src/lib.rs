//! What a machine and its team's server say to each other, and the machine's side of it.
//! `docs/team-protocol.md` is the specification.

mod client;
mod invitation;
mod membership;
mod signed;
mod upload;
pub mod wire;

pub use client::{Client, PROXY_VARIABLES, Route, Server, SyncError};
pub use invitation::{Invitation, fingerprint};
pub use membership::Membership;
pub use signed::{Freeze, Request, Signed, Statement, TeamPolicy};
pub use upload::Uploader;
