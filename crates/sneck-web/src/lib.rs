//! The dashboard, and the log's export over OTLP.
//!
//! Both are processes of their own that read the database, so neither lies on a call's path or
//! adds a listener to the gate. What the dashboard changes, it asks for on the control socket.

mod api;
mod app;
pub mod assets;
mod control;
mod fingerprint;
mod index;
mod listing;
pub mod otlp;
mod server;
mod watch;

pub use app::SharedCommands;
pub use control::Control;
pub use listing::{ListedAction, Preview};
pub use server::Dashboard;
