//! A team's server: signed policy goes down, and signed logs come up.
//!
//! All state is in PostgreSQL, so any number of copies can serve, and any can die at any time.

pub mod announcements;
mod conditions;
mod database;
pub mod export;
mod ingest;
pub mod invitations;
mod leaf;
pub mod machines;
pub mod oidc;
pub mod people;
mod refusal;
mod replay;
pub mod retention;
pub mod search;
pub mod server;
pub mod trial;
mod witness;

pub use database::Team;
