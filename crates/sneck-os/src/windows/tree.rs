use std::fs::{self, File};
use std::io;
use std::os::windows::fs::FileTypeExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_FLAG_OPEN_REPARSE_POINT, FileBasicInfo, GetDiskFreeSpaceExW,
    GetFileInformationByHandleEx,
};

use super::win32::{check, unix_nanoseconds, wide_path};
use super::{access, file, path};
use crate::tree::{Kind, Status, mixed};

impl Status {
    pub fn of(path: &Path) -> io::Result<Self> {
        let open = file::open_to_inspect(path, FILE_FLAG_OPEN_REPARSE_POINT)?;
        let (found, mut times) = (open.metadata()?, FILE_BASIC_INFO::default());
        let (buffer, bytes) = ((&raw mut times).cast(), size_of::<FILE_BASIC_INFO>() as u32);
        // SAFETY: the file is open, and the buffer has that size.
        check(unsafe {
            GetFileInformationByHandleEx(open.as_raw_handle(), FileBasicInfo, buffer, bytes)
        })?;
        let kind = match found.file_type() {
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::File,
        };
        let [changed, written] = [times.ChangeTime, times.LastWriteTime].map(i64::cast_unsigned);
        // FAT has no time of change, and a folder's other time does not move with its names.
        let changed_ns = match (changed, kind) {
            (0, Kind::Folder) => u64::MAX,
            (0, _) => unix_nanoseconds(written),
            _ => unix_nanoseconds(changed),
        };
        let (mode, size) = (file::mode(&found), found.len());
        let number = file::information(&open)?.nFileIndexLow.into();
        let stamp = mixed([changed_ns, written, number, size, mode.into()]);
        Ok(Self { kind, mode, size, changed_ns, stamp })
    }
}

pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let is_folder = fs::symlink_metadata(path)?.is_dir();
        is_folder.then(|| Self(path.into())).ok_or(io::ErrorKind::NotADirectory.into())
    }

    pub fn status(&self, name: &[u8]) -> io::Result<Status> {
        let path = self.0.join(path::from_bytes(name));
        // Git Bash makes files such as `nul` and `a.`, whose names lead elsewhere for Windows.
        if std::path::absolute(&path)? != path {
            return Ok(Status { kind: Kind::Other, mode: 0, size: 0, changed_ns: 0, stamp: 0 });
        }
        Status::of(&path)
    }

    pub fn names(&self) -> io::Result<Vec<Vec<u8>>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().into_encoded_bytes())).collect()
    }
}

/// It inherits its folder's access list, as the one that was saved most likely did.
pub fn create_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub fn create_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Removes a file or a link.
pub fn remove_file(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path)?.file_type().is_symlink_dir() {
        true => fs::remove_dir(path),
        false => fs::remove_file(path),
    }
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// A folder has none here.
pub fn set_folder_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

/// Gives `path` the access list of `like`, if that is a file and this user may.
pub fn take_owner(path: &Path, like: &Path) {
    if fs::symlink_metadata(like).is_ok_and(|like| like.is_file()) {
        let _best_effort = access::copy(like, path);
    }
}

/// What this user may still write on the file system of the folder.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let (path, mut free) = (wide_path(path)?, 0);
    // SAFETY: the path ends with a zero.
    check(unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, null_mut(), null_mut()) })?;
    Ok(free)
}
