//! Signing in to remote MCP servers, and keeping their tokens.
//!
//! sneck is the OAuth client itself, since a token is bound to the URL that its client dialled.
//! Everything here blocks, so that a refresh cannot be dropped between spending a single-use token
//! and saving its successor.

mod account;
mod callback;
mod challenge;
mod client_metadata;
mod discovery;
mod grant;
mod sign_in;
mod web;

pub use account::{AccessToken, Account};
pub use challenge::AuthChallenge;
pub use client_metadata::ClientMetadataUrl;
pub use grant::explain;
pub use sign_in::SignIn;
pub use web::{Web, trusted};
