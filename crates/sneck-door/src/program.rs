//! Finds a program as a shell would, without starting it.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// The relative entries of `search_path` start in `directory`.
pub fn on_path(name: &OsStr, directory: &Path, search_path: &OsStr) -> Option<PathBuf> {
    let folders = std::env::split_paths(search_path);
    folders.map(|folder| directory.join(folder).join(name)).find(|file| is_executable(file))
}
