use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

/// Each reads as the end of "sneck cannot save this, since ...".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    FileTooLarge(String),
    #[error(
        "{} holds more than the limit of {} (raise `undo.max_size` in the policy, or list folders in `undo.skip`)",
        path.display(),
        sneck_core::undo::size_text(*limit)
    )]
    TreeTooLarge { path: PathBuf, limit: u64 },
    #[error("{} holds over {limit} files (list folders in the policy's `undo.skip`)", path.display())]
    TooManyFiles { path: PathBuf, limit: usize },
    #[error("{} cannot be read", .0.display())]
    Unreadable(PathBuf),
    #[error("the first copy is still being made, which happens once; try again shortly")]
    NotYet,
    #[error("the disk of sneck's home is full")]
    DiskFull,
    #[error("the saved copy is no longer kept")]
    Pruned,
    #[error("the saved copy is damaged")]
    Damaged,
    #[error("the saved copy is encrypted")]
    Locked,
    #[error("the store of saved files fails: {0}")]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(error),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Self::DiskFull,
            _ => Self::Io(io::Error::other(error)),
        }
    }
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}
