use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use tempfile::{NamedTempFile, TempDir};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, GetFileInformationByHandle, SECURITY_ANONYMOUS,
};

use super::access::{self, OwnerOnly};
use super::win32::{check, owned, unix_nanoseconds, wide_path};
use crate::file::Stamp;

impl Stamp {
    /// `None` if there is no such file.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let file = open_to_inspect(path.as_ref(), 0).ok()?;
        let (ids, rest) = (information(&file).ok()?, Self::from(&file.metadata().ok()?));
        let inode = u64::from(ids.nFileIndexHigh) << 32 | u64::from(ids.nFileIndexLow);
        Some(Self { inode, ..rest })
    }
}

/// Without the file's number, which only an open file tells, and by the time of writing.
impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        let changed_ns = unix_nanoseconds(file.last_write_time());
        Self { inode: 0, bytes: file.len(), changed_ns }
    }
}

/// As [`OpenOptions`], which cannot give a new file an access list.
pub struct PrivateOptions {
    options: OpenOptions,
    creates: bool,
    must_be_new: bool,
}

/// Options with which a file that is created is its user's alone.
pub fn private() -> PrivateOptions {
    // A file that is open only to append cannot be locked.
    PrivateOptions {
        options: File::options().read(true).clone(),
        creates: false,
        must_be_new: false,
    }
}

impl PrivateOptions {
    pub fn read(&mut self, read: bool) -> &mut Self {
        self.options.read(read);
        self
    }

    pub fn write(&mut self, write: bool) -> &mut Self {
        self.options.write(write);
        self
    }

    pub fn append(&mut self, append: bool) -> &mut Self {
        self.options.append(append);
        self
    }

    pub fn truncate(&mut self, truncate: bool) -> &mut Self {
        self.options.truncate(truncate);
        self
    }

    pub fn create(&mut self, create: bool) -> &mut Self {
        self.creates = create;
        self
    }

    pub fn create_new(&mut self, create_new: bool) -> &mut Self {
        self.must_be_new = create_new;
        self
    }

    pub fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = path.as_ref();
        if !self.must_be_new {
            match self.options.open(path) {
                Err(error) if self.creates && error.kind() == ErrorKind::NotFound => {}
                opened => return opened,
            }
        }
        let (name, access) = (wide_path(path)?, OwnerOnly::new(false)?);
        let (shared, kind) =
            (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, FILE_ATTRIBUTE_NORMAL);
        // SAFETY: the name ends with a zero, and the handle is new.
        let made = unsafe {
            owned(CreateFileW(name.as_ptr(), 0, shared, &access.0, CREATE_NEW, kind, null_mut()))
        };
        match made {
            Err(error) if self.must_be_new || error.kind() != ErrorKind::AlreadyExists => {
                Err(error)
            }
            _ => self.options.open(path),
        }
    }
}

/// With the folders above it, if they are missing.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map(create_private_folder).transpose()?;
    let (name, access) = (wide_path(path)?, OwnerOnly::new(true)?);
    // SAFETY: the name ends with a zero.
    let made = check(unsafe { CreateDirectoryW(name.as_ptr(), &access.0) });
    made.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Each user has a temporary folder that no other can enter.
pub fn private_temp_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("sneck-").tempdir()
}

/// They are so already, since they inherit the access list of a private folder.
pub fn make_new_files_private() {}

/// Gives the draft the access list of the file that it will replace, if there is one.
pub fn keep_access(old: &Path, draft: &NamedTempFile) -> io::Result<()> {
    access::copy(old, draft.path())
}

/// Replaces `to` even while it runs. Such a file can only be renamed, and is removed next time.
pub fn copy_program(from: &Path, to: &Path) -> io::Result<()> {
    let retired = to.with_file_name("retired");
    let _still_running = fs::remove_dir_all(&retired);
    crate::file::replace_with(to, |draft| {
        io::copy(&mut File::open(from)?, draft)?;
        if to.exists() {
            fs::create_dir_all(&retired)?;
            fs::rename(to, retired.join(draft.path().file_name().unwrap_or_default()))?;
        }
        Ok(())
    })
}

/// NTFS journals names by itself, and a folder cannot be flushed.
pub fn sync_folder(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Waits for the turn at a file or folder, and keeps it until the result is dropped. A lock here
/// keeps out readers and writers too, so it is put on an empty file beside that.
pub fn take_turn(path: &Path) -> io::Result<File> {
    let turn = private().append(true).create(true).open(path.with_added_extension("lock"))?;
    turn.lock().map(|()| turn)
}

/// Whether an open file has lost its last name.
pub fn is_deleted(file: &File) -> bool {
    information(file).is_ok_and(|file| file.nNumberOfLinks == 0)
}

/// A folder too, and whoever else has it open.
pub(super) fn open_to_inspect(path: &Path, flags: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | flags;
    File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)
}

pub(super) fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) }).map(|()| found)
}

/// For reading a file that another process may swap for a link to a pipe.
pub fn open_without_waiting(path: &Path, follow_link: bool) -> io::Result<File> {
    if !follow_link && path.is_symlink() {
        return Err(io::Error::other("it is a link"));
    }
    File::options().read(true).security_qos_flags(SECURITY_ANONYMOUS).open(path)
}

/// Threads can share the file, since each read says where it starts.
pub fn read_exact_at(file: &File, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let length = file.seek_read(bytes, offset)?;
        bytes = bytes.get_mut(length..).filter(|_| length > 0).ok_or(ErrorKind::UnexpectedEof)?;
        offset += length as u64;
    }
    Ok(())
}

/// As `chmod` numbers it. All that it tells here is whether a file is read-only.
pub fn mode(file: &Metadata) -> u32 {
    match (file.is_dir(), file.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

/// It needs Developer Mode, or an administrator's rights.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let leads_to = link.as_ref().with_file_name("").join(&target);
    match fs::metadata(leads_to).is_ok_and(|found| found.is_dir()) {
        true => symlink_dir(target, link),
        false => symlink_file(target, link),
    }
}
