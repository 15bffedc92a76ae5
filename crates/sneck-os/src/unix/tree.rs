pub use std::fs::remove_file;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};

pub use super::file::create_private_folder as create_folder;
use super::file::{permissions, private};
use crate::tree::{Kind, Status, mixed};

impl Status {
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::lstat(path)?))
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn new(stat: &Stat) -> Self {
        let nanos = |seconds: u64, nanos| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        let changed_ns = nanos(stat.st_ctime as u64, stat.st_ctime_nsec as u64);
        let written_ns = nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64);
        let (size, mode) = (stat.st_size as u64, stat.st_mode as u32);
        let parts = [changed_ns, written_ns, stat.st_ino as u64, size, mode.into()];
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => Kind::Folder,
            FileType::RegularFile => Kind::File,
            FileType::Symlink => Kind::Link,
            _ => Kind::Other,
        };
        Self { kind, mode: mode & 0o7777, size, changed_ns, stamp: mixed(parts) }
    }
}

/// An open folder, whose entries are looked up without walking its path again.
pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    pub fn status(&self, name: &[u8]) -> io::Result<Status> {
        Ok(Status::new(&rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn names(&self) -> io::Result<Vec<Vec<u8>>> {
        let names = Dir::read_from(&self.0)?.map(|entry| Ok(entry?.file_name().to_bytes().into()));
        names
            .filter(|name| !name.as_ref().is_ok_and(|it: &Vec<u8>| it == b"." || it == b".."))
            .collect()
    }
}

/// Private until it is given its mode.
pub fn create_file(path: &Path) -> io::Result<File> {
    private().write(true).create_new(true).open(path)
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(permissions(mode))
}

pub fn set_folder_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, permissions(mode))
}

/// Gives `path` the owner of `like`, where this user may.
pub fn take_owner(path: &Path, like: &Path) {
    if let Ok(like) = fs::symlink_metadata(like) {
        let _best_effort = lchown(path, Some(like.uid()), Some(like.gid()));
    }
}

/// What this user may still write on the file system of `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
