//! The MCP door, and sneck's own MCP servers.
//!
//! The door is a relay over raw JSON, not a client joined to a server: typed models drop what they
//! do not know and negotiate versions themselves, and a proxy must do neither.

mod answers;
mod client;
mod front;
mod hub;
mod lines;
mod message;
mod mirror;
mod relay;
pub mod remote;
mod served;
pub mod servers;
mod stdio;
mod upstream;

pub use client::{Client, list_remote_tools, list_tools};
pub use front::{Behind, HttpClient, listen};
pub use hub::{HubConfig, HubEntry};
pub use stdio::{Ending, serve, serve_hub, serve_remote};
pub use upstream::{Backend, ServerCommand};

/// For a door with many relays.
const WORKERS: usize = 4;

/// The relay blocks a worker while the gate rules, which spares each call two hand-overs between
/// threads. So a door with many relays wants more workers than their own work needs.
fn runtime(workers: usize) -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()
}

fn random_id(prefix: &str) -> anyhow::Result<String> {
    Ok(format!("{prefix}{}", hex::encode(sneck_core::random::<16>()?)))
}
