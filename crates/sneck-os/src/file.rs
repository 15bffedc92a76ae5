//! Private files, replacing a file in one step, and telling whether one has changed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub use crate::system::file::*;

/// Differs once a file has changed. It goes by the time of change, which no program can set back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    pub changed_ns: u64,
}

/// Puts a private file there, whole or not at all. [`sync_folder`] makes its name outlast a crash.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    replace_with(path, |draft| draft.write_all(bytes.as_ref()))
}

/// As [`replace`], with what `fill` puts in an empty draft. If that fails, the old file stays.
pub fn replace_with<T, E: From<io::Error>>(
    path: &Path,
    fill: impl FnOnce(&mut NamedTempFile) -> Result<T, E>,
) -> Result<T, E> {
    let create = |draft: &Path| private().read(true).write(true).create_new(true).open(draft);
    let mut draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
    let filled = fill(&mut draft)?;
    draft.as_file().sync_all()?;
    // Unlike `persist`, this replaces a file that a reader has open on Windows too.
    fs::rename(draft.path(), path)?;
    draft.disable_cleanup(true);
    Ok(filled)
}

/// As [`replace`], for a person's file: its owner, its mode and any link that leads to it stay.
pub fn rewrite(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let path = real_path(path);
    path.parent().map(fs::create_dir_all).transpose()?;
    replace_with(&path, |draft| {
        draft.write_all(bytes.as_ref())?;
        keep_access(&path, draft)
    })
}

/// Makes a private file that shares the blocks of `from` until one of them is written. APFS, Btrfs
/// and XFS can do that, within one disk.
pub fn clone(from: &fs::File, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return crate::system::flavor::clone_file(from, to);
    #[cfg(not(unix))]
    {
        let _only_on_unix = (from, to);
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// With links resolved, as far as the path exists.
pub fn real_path(path: &Path) -> PathBuf {
    crate::path::canonical(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.to_owned(),
    })
}
