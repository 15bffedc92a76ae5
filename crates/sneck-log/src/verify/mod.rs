//! Checks a database or an export in one pass and constant memory.

mod database;
mod export;
mod result;
mod walk;

pub use database::database;
pub use export::ExportFile;
pub use result::{Verified, VerifyError};
pub use walk::TrustedCheckpoint;
