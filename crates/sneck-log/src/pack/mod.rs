//! Older records, compressed together. Leaves, details and bodies are apart, so that a reader
//! unpacks only what it needs and pruning leaves the leaves alone.

mod build;
mod column;
mod info;
mod open;

pub use build::{Builder, Content, Pack};
pub use column::Column;
pub use info::{PackInfo, PayloadInfo, end, list};
pub(crate) use open::OpenPack;
