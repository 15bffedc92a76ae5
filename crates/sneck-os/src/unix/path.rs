//! How this system spells paths.

use std::ffi::OsStr;
pub use std::fs::canonicalize as canonical;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sneck_core::{AbsPath, System};

pub use super::flavor::{MAX_NAME, sandbox_folder, true_case};

/// As sneck spells an absolute path. Bytes that are no UTF-8 are replaced.
pub fn portable(path: impl AsRef<Path>) -> AbsPath {
    System::HOST.usual(AbsPath::from_root(&path.as_ref().to_string_lossy()))
}

pub fn native(path: &AbsPath) -> PathBuf {
    path.as_str().into()
}

/// A path as a program such as git prints it.
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The path as a shell's word, before any quoting.
pub fn plain_word(path: &str) -> String {
    path.into()
}

/// The place of a file in `/etc` that only an administrator may write.
pub fn administrators(in_etc: &str) -> PathBuf {
    in_etc.into()
}
