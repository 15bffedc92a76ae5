//! What every HTTP listener and client of sneck shares.

mod client;
mod listener;
pub mod sse;

pub use client::{client, cryptography, direct_client, is_confidential, is_loopback};
pub use listener::{BearerToken, listen, loopback_only};
