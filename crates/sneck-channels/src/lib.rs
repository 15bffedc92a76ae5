//! Putting approvals to a person through Slack, ntfy or a webhook.
//!
//! Every channel connects outward. None decides anything: it shows a question's choices, and
//! brings back the code of the one that was chosen, which only the gate can make and check.

mod connection;
mod event;
mod messenger;
mod ntfy;
mod question;
mod slack;
mod web;
mod webhook;

pub use event::{Event, Progress, Reply};
pub use messenger::{Delivery, Messenger};
pub use question::{Choice, Question};
