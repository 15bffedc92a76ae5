//! Other processes, and how programs are found and started.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use crate::system::process::*;

/// As a shell ends when it cannot start a program.
pub const NOT_FOUND: u8 = 127;
pub const NOT_EXECUTABLE: u8 = 126;
const MAX_ANCESTORS: usize = 256;

/// Unlike a number alone, it is never given to a later process.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub started: String,
}

impl ProcessId {
    pub fn is_alive(&self) -> bool {
        inspect(self.pid).is_some_and(|process| process.id == *self)
    }

    pub fn started_before(&self, other: &Self) -> bool {
        let time = |id: &Self| id.started.rsplit('-').next()?.parse::<u64>().ok();
        time(self) < time(other)
    }
}

pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    pub name: String,
    pub has_terminal: bool,
}

/// The process itself, then its parents.
pub fn ancestors(pid: u32) -> impl Iterator<Item = Process> {
    let mut next = pid;
    let step = move || inspect(next).inspect(|process| next = process.parent);
    std::iter::from_fn(step).take(MAX_ANCESTORS)
}

/// Finds a program as a shell would. The relative entries of `search_path` start in `directory`.
pub fn on_path(name: &OsStr, directory: &Path, search_path: &OsStr) -> Option<PathBuf> {
    let folders = std::env::split_paths(search_path);
    let mut files = folders.flat_map(|folder| program_files(directory.join(folder).join(name)));
    files.find(|file| is_executable(file))
}

/// Says why a program did not start, and gives a shell's exit code for that.
pub fn not_started(program: &OsStr, error: &io::Error) -> u8 {
    tracing::error!("cannot start {}: {error}", program.display());
    if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }
}
