//! How this system spells paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use super::flavor::{MAX_NAME, sandbox_folder, true_case};

/// A path as a program such as git prints it.
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
