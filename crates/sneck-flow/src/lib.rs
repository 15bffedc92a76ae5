//! Finds secrets, and follows data through a session.
//!
//! No model is asked and no value is traced through the agent. A session's [`Memory`] keeps keyed
//! hashes of what came in, by where it came from, and compares what goes out with them. That
//! cannot see a paraphrase, so the destination is judged as well as the data.

mod call;
pub mod decode;
mod exits;
mod fields;
mod findings;
mod hosts;
mod inspection;
mod instructions;
mod labels;
mod memory;
mod redact;
mod request;
mod runs;
mod secrets;
mod settings;
#[cfg(test)]
mod testing;
mod words;

pub use call::{Declared, TaggedAction};
pub use inspection::Inspection;
pub use memory::{Memory, RestoreError, Saved, Source};
pub use redact::{Redacted, Redactor, redact_json, redact_text, scrub};
pub use request::UserRequest;
pub use settings::{is_secret, without_logins, without_secrets};
