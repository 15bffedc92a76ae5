//! The door for model calls.
//!
//! It translates nothing: a request leaves in the API that it came in, with its bytes kept but for
//! the few members that routing changes. Every try of a model, a fallback or the classifier too,
//! is an action of its own, so that none escapes the rules, the budget or the log.

mod api;
mod attempt;
mod call;
pub mod classify;
mod cost;
mod dry_run;
mod failure;
mod gate;
mod prompt;
mod request;
mod route;
pub mod sample;
mod server;
mod stream;
mod surcharges;
mod upstream;
mod usage;

pub use dry_run::model_call;
pub use server::Router;
