use std::fs::{DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown,
};
use std::path::Path;

use rustix::fs::Mode;
use tempfile::{NamedTempFile, TempDir};

use crate::file::Stamp;

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        Some(Self::from(&path.as_ref().metadata().ok()?))
    }
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        let changed_ns = file.ctime().wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec());
        Self { inode: file.ino(), bytes: file.len(), changed_ns: changed_ns as u64 }
    }
}

/// Options with which a file that is created is its user's alone.
pub fn private() -> OpenOptions {
    File::options().mode(0o600).clone()
}

/// With the folders above it, if they are missing.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn private_temp_folder() -> io::Result<TempDir> {
    if cfg!(target_os = "macos") {
        // Contained commands share `TMPDIR` there, and Seatbelt's profile closes only these.
        return super::socket::short_folder();
    }
    tempfile::Builder::new().prefix("sneck-").permissions(Permissions::from_mode(0o700)).tempdir()
}

/// For all that this process creates from now on, through libraries too.
pub fn make_new_files_private() {
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
}

/// Gives `to` the owner and the mode of `from`.
pub fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    fchown(to, Some(from.uid()), Some(from.gid()))?;
    to.set_permissions(from.permissions())
}

/// Gives the draft the owner and the mode of the file that it will replace, if there is one.
pub fn keep_access(old: &Path, draft: &NamedTempFile) -> io::Result<()> {
    old.metadata().map_or(Ok(()), |old| copy_access(&old, draft.as_file()))
}

/// Replaces `to` in one step, even while it runs.
pub fn copy_program(from: &Path, to: &Path) -> io::Result<()> {
    crate::file::replace_with(to, |draft| std::fs::copy(from, draft.path())).map(drop)
}

/// Waits for the turn at a file or folder, and keeps it until the result is dropped.
pub fn take_turn(path: &Path) -> io::Result<File> {
    let turn = File::open(path)?;
    turn.lock().map(|()| turn)
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Whether an open file has lost its last name.
pub fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() == 0)
}

/// For reading a file that another process may swap for a FIFO or a terminal.
pub fn open_without_waiting(path: &Path, follow_link: bool) -> io::Result<File> {
    let link = if follow_link { 0 } else { libc::O_NOFOLLOW };
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY | link).open(path)
}

/// Threads can share the file, since this moves no position.
pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// Who may do what with the file, as `chmod` numbers it.
pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}
