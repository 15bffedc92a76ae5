//! Records, Merkle tree, checkpoints and verification; `docs/log-format.md` is the specification.
//!
//! Records are leaves of one tree rather than links of a signed chain, so that a sync costs one
//! signature however many records it covers, and one action can be proved without the others.

pub mod backup;
mod checkpoint;
pub mod encryption;
mod entry;
mod error;
pub mod export;
mod key;
pub mod merkle;
pub mod pack;
pub mod proof;
mod reader;
mod record;
pub mod retention;
pub mod salvage;
pub mod schema;
pub mod verify;
pub mod witness;

pub use checkpoint::Checkpoint;
pub use entry::{Detail, Entry, Filter, UserPrompt};
pub use error::LogError;
pub use key::{Mac, PublicKey, SigningKey};
pub use reader::{Encrypted, Reader, StoredRecord};
pub use record::{Payload, Record, RecordType, salted_hash};
