//! Tells a full disk from a damaged database, and words the way out of each.

use std::io;

use anyhow::anyhow;
use rusqlite::ErrorCode;
use sneck_door::Home;
use sneck_log::LogError;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The database's content is not what it should be.
    Corrupt,
    Full,
    /// Another failure to read or write, which says nothing of the content.
    Unavailable,
}

impl Fault {
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.chain().find_map(|cause| {
            let io_error = match cause.downcast_ref() {
                Some(LogError::Io(error)) => Some(error),
                _ => cause.downcast_ref::<io::Error>(),
            };
            if let Some(kind) = io_error.map(io::Error::kind) {
                let is_full =
                    matches!(kind, io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
                return is_full.then_some(Self::Full);
            }
            match cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()? {
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => Some(Self::Corrupt),
                ErrorCode::DiskFull => Some(Self::Full),
                ErrorCode::SystemIoFailure
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::PermissionDenied
                | ErrorCode::DatabaseBusy
                | ErrorCode::OutOfMemory => Some(Self::Unavailable),
                _ => None,
            }
        })
    }
}

/// With less than this, the next write may fail.
pub fn is_full(home: &Home) -> bool {
    sneck_os::tree::free_bytes(home.gate_path()).is_ok_and(|free| free < 64 << 10)
}

pub fn damaged(home: &Home, why: &str) -> anyhow::Error {
    let advice = home.in_hints("`sneck recover`");
    anyhow!("{why}. The user can mend that with {advice}, which keeps the damaged files")
}

pub fn full(home: &Home) -> anyhow::Error {
    let (path, advice) = (home.gate_path().display(), home.in_hints("`sneck recover`"));
    anyhow!("the disk that holds {path} is full. The user can free some of it, or run {advice}")
}
