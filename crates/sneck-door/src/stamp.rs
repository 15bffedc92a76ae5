use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Differs once a file has changed. It goes by the time of change, which no program can set back.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self {
            inode: file.ino(),
            bytes: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}
