//! Lets a session's commands reach each other's Unix sockets, and none of the machine's.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use parking_lot::Mutex;
use rustix::fs::{self, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::net::{self, SocketAddrUnix};

const SIOCUNIXFILE: libc::Ioctl = 0x89e0;
/// Beyond this many at once, further ones cannot be reached.
const MOST: usize = 1024;

/// The files that are listened on inside, by device and inode. Being open, they keep their numbers.
pub struct OwnSockets {
    root: OwnedFd,
    files: Mutex<HashMap<(u64, u64), OwnedFd>>,
}

impl OwnSockets {
    pub fn new(root: OwnedFd) -> Self {
        Self { root, files: Mutex::default() }
    }

    /// The kernel names the file, since the path may lead to another by now.
    #[expect(unsafe_code, reason = "SIOCUNIXFILE has no safe interface")]
    pub fn add(&self, listener: &OwnedFd) {
        // An inherited connection would name the file of the server that accepted it.
        if net::getpeername(listener).is_ok() {
            return;
        }
        // SAFETY: the call takes no argument, and what it gives is a new descriptor.
        let file = match unsafe { libc::ioctl(listener.as_raw_fd(), SIOCUNIXFILE) } {
            ..0 => return,
            file => unsafe { OwnedFd::from_raw_fd(file) },
        };
        let mut files = self.files.lock();
        files.retain(|_, it| fs::fstat(it).is_ok_and(|it| it.st_nlink > 0));
        if let Ok(id) = identity(&file)
            && files.len() < MOST
        {
            files.insert(id, file);
        }
    }

    /// The file at that real path in the sandbox. `ACCESS` if it is not listened on inside.
    pub fn find(&self, path: &Path) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let file = fs::openat2(&self.root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT)?;
        self.files.lock().contains_key(&identity(&file)?).then_some(file).ok_or(Errno::ACCESS)
    }
}

fn identity(file: &OwnedFd) -> Result<(u64, u64), Errno> {
    fs::fstat(file).map(|it| (it.st_dev as _, it.st_ino as _))
}

/// To that very file, whatever its path has come to name.
pub fn connect(socket: &OwnedFd, file: &OwnedFd) -> Result<(), Errno> {
    net::connect(socket, &SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?)
}
