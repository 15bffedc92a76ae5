//! Stops each system call that would change a file, until the supervisor has looked at its path.
//!
//! A mount can guard only what exists, and guards it against git too. Paths are read from the
//! caller's memory, where a second thread could still change them; so whatever can be a mount is
//! one as well, and `settings` looks at what has really changed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::SocketAddrAny;
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};
use seccompiler::SeccompCmpOp::MaskedEq;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::restrict::when;

const WRITING: [i32; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
const MOST_LINKS: usize = 40;
const PAGE: usize = 4096;
const SYS_FCHMODAT2: libc::c_long = 452;
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// What a call is about to do. Each path is real.
pub enum Request {
    Read(PathBuf),
    Write {
        path: PathBuf,
        reads: bool,
        /// It changes the file that the path names now, under each of that file's names.
        is_in_place: bool,
    },
    Symlink(PathBuf),
    Rename(PathBuf, PathBuf),
    Link(PathBuf, PathBuf),
    Folder(PathBuf),
    /// A call that is only watched, and whose path cannot be told.
    Unseen,
}

pub enum Next {
    Proceed,
    /// The supervisor has done it in the caller's place.
    Done,
}

pub enum SocketCall {
    /// With the address as it was given.
    Connect(OwnedFd, Peer, SocketAddrAny),
    Listen(OwnedFd),
    /// Its socket or address cannot be read.
    Unseen(Errno),
}

pub enum Peer {
    Internet(SocketAddr),
    /// By its real path.
    Unix(PathBuf),
    /// One that the network namespace keeps in, such as an abstract name.
    Other,
}

pub type OnSockets = Box<dyn Fn(u32, SocketCall) -> Result<Next, Errno> + Send + Sync>;

/// Which of a call's arguments give a folder, and a path from there.
#[derive(Clone, Copy)]
struct Operand(Option<usize>, Option<usize>);

const fn at(folder: usize) -> Operand {
    Operand(Some(folder), Some(folder + 1))
}

const fn plain(path: usize) -> Operand {
    Operand(None, Some(path))
}

#[derive(Clone, Copy)]
enum SystemCall {
    /// With the argument that holds the flags.
    Open(Operand, usize),
    Change(Operand),
    Name(Operand),
    Folder(Operand),
    Socket,
    Symlink(Operand),
    Rename(Operand, Operand),
    Link(Operand, Operand),
    /// Its flags are out of a filter's sight. Programs do without it, as on an older kernel.
    Missing,
}

/// Making or removing an empty folder sets nothing, so those calls are not here.
const CALLS: &[(libc::c_long, SystemCall)] = &[
    (libc::SYS_openat, SystemCall::Open(at(0), 2)),
    (libc::SYS_openat2, SystemCall::Missing),
    (libc::SYS_truncate, SystemCall::Change(plain(0))),
    (libc::SYS_fchmod, SystemCall::Change(Operand(Some(0), None))),
    (libc::SYS_fchmodat, SystemCall::Change(at(0))),
    (SYS_FCHMODAT2, SystemCall::Change(at(0))),
    (libc::SYS_unlinkat, SystemCall::Name(at(0))),
    (libc::SYS_mknodat, SystemCall::Name(at(0))),
    (libc::SYS_symlinkat, SystemCall::Symlink(at(1))),
    (libc::SYS_renameat2, SystemCall::Rename(at(0), at(2))),
    (libc::SYS_linkat, SystemCall::Link(at(0), at(2))),
    #[cfg(not(target_arch = "riscv64"))]
    (if cfg!(target_arch = "x86_64") { 264 } else { 38 }, SystemCall::Rename(at(0), at(2))), // renameat
];
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(libc::c_long, SystemCall)] = &[
    (libc::SYS_open, SystemCall::Open(plain(0), 1)),
    (libc::SYS_creat, SystemCall::Change(plain(0))),
    (libc::SYS_chmod, SystemCall::Change(plain(0))),
    (libc::SYS_unlink, SystemCall::Name(plain(0))),
    (libc::SYS_mknod, SystemCall::Name(plain(0))),
    (libc::SYS_symlink, SystemCall::Symlink(plain(1))),
    (libc::SYS_rename, SystemCall::Rename(plain(0), plain(1))),
    (libc::SYS_link, SystemCall::Link(plain(0), plain(1))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(libc::c_long, SystemCall)] = &[];

/// A session's sandbox also looks at these, to say what was in the way and to join the loopbacks.
const WATCHED_CALLS: &[(libc::c_long, SystemCall)] = &[
    (libc::SYS_connect, SystemCall::Socket),
    (libc::SYS_listen, SystemCall::Socket),
    (libc::SYS_mkdirat, SystemCall::Folder(at(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, SystemCall::Folder(plain(0))),
];

/// From now on this thread's calls, and those of all that it starts, wait for the listener.
#[expect(unsafe_code, reason = "seccomp's listeners have no safe interface")]
pub fn install(each_read: bool, watches: bool) -> Result<OwnedFd> {
    let mut stopped = BTreeMap::new();
    for (number, call) in
        CALLS.iter().chain(OLDER_CALLS).chain(WATCHED_CALLS.iter().filter(|_| watches))
    {
        let conditions = match *call {
            SystemCall::Open(_, flags) if !each_read => {
                WRITING.map(|flag| (flags as u8, MaskedEq(flag as u64), flag)).to_vec()
            }
            _ if *number == libc::SYS_unlinkat => vec![(2, MaskedEq(libc::AT_REMOVEDIR as u64), 0)],
            _ => Vec::new(),
        };
        let rules = conditions.into_iter().map(|condition| when(&[condition]));
        stopped.insert(*number, rules.collect::<Result<_, _>>()?);
    }
    // seccompiler has no action that notifies, so another holds its place.
    let processor = std::env::consts::ARCH.try_into()?;
    let mut filter: BpfProgram =
        SeccompFilter::new(stopped, SeccompAction::Allow, SeccompAction::Log, processor)?
            .try_into()?;
    for step in filter.iter_mut().filter(|step| step.k == libc::SECCOMP_RET_LOG) {
        step.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    let program =
        libc::sock_fprog { len: filter.len().try_into()?, filter: filter.as_mut_ptr().cast() };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program outlives the call, and what the call gives is a new descriptor.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) {
            -1 => Err(io::Error::last_os_error().into()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

/// Answers calls until the sandbox has ended. `judge` gets the calling thread's id too.
#[expect(unsafe_code, reason = "seccomp's listeners have no safe interface")]
pub fn serve(
    listener: &OwnedFd,
    root: &OwnedFd,
    (init, must_see_reads): (Pid, bool),
    on_sockets: Option<OnSockets>,
    mut judge: impl FnMut(u32, &Request) -> Result<Next, Errno>,
) {
    let handle = listener.as_raw_fd();
    // SAFETY: the argument is a number. Where the kernel lacks the flag, calls are only slower.
    unsafe { libc::ioctl(handle, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    let answer = move |id, verdict: Result<Next, Errno>| {
        let (error, flags) = match verdict {
            Ok(Next::Done) => (0, 0),
            Ok(Next::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (-error.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: the call reads that struct. It fails only if the caller is gone.
        unsafe { libc::ioctl(handle, libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    };
    let on_sockets = on_sockets.map(std::sync::Arc::new);
    loop {
        // SAFETY: all zeros is a valid `seccomp_notif`, and the call writes no more than that struct.
        let (failed, call) = unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            (libc::ioctl(handle, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0, call)
        };
        if failed {
            let mut state = [PollFd::new(listener, PollFlags::IN)];
            let _interrupted = poll(&mut state, None);
            if state.iter().any(|it| it.revents().contains(PollFlags::HUP)) {
                return;
            }
            continue;
        }
        let caller = Caller { id: call.pid, arguments: call.data.args, root, must_see_reads };
        let number = call.data.nr.into();
        if call.pid == init.as_raw_pid().unsigned_abs() {
            answer(call.id, Ok(Next::Proceed));
        } else if [libc::SYS_connect, libc::SYS_listen].contains(&number)
            && let Some(on_sockets) = on_sockets.clone()
        {
            let asked = caller.socket_call(number).unwrap_or_else(SocketCall::Unseen);
            // It may wait for a server or the sandbox's first process, whose own calls come here.
            let work = move || answer(call.id, on_sockets(call.pid, asked));
            if std::thread::Builder::new().spawn(work).is_err() {
                answer(call.id, Err(Errno::AGAIN));
            }
        } else {
            answer(call.id, caller.request(number).and_then(|it| judge(call.pid, &it)));
        }
    }
}

struct Caller<'a> {
    id: u32,
    arguments: [u64; 6],
    /// The sandbox's `/`.
    root: &'a OwnedFd,
    must_see_reads: bool,
}

impl Caller<'_> {
    fn request(&self, number: libc::c_long) -> Result<Request, Errno> {
        let known =
            CALLS.iter().chain(OLDER_CALLS).chain(WATCHED_CALLS).find(|(own, _)| *own == number);
        let (name, file) =
            (|operand| self.path(operand, false), |operand| self.path(operand, true));
        Ok(match known.ok_or(Errno::NOSYS)?.1 {
            SystemCall::Open(operand, flags) => {
                let flags = self.argument(flags) as i32;
                let has = |flag| flags & flag == flag;
                let path = self
                    .path(operand, !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL));
                match (WRITING.into_iter().any(has), path) {
                    (true, path) => Request::Write {
                        path: path?,
                        reads: !has(libc::O_WRONLY),
                        is_in_place: true,
                    },
                    (false, Err(_)) if !self.must_see_reads => Request::Unseen,
                    (false, path) => Request::Read(path?),
                }
            }
            SystemCall::Change(operand) => Request::Write {
                path: file(operand)?,
                reads: false,
                is_in_place: operand.1.is_some(),
            },
            SystemCall::Name(operand) => {
                Request::Write { path: name(operand)?, reads: false, is_in_place: false }
            }
            SystemCall::Symlink(operand) => Request::Symlink(name(operand)?),
            SystemCall::Rename(from, to) => Request::Rename(name(from)?, name(to)?),
            SystemCall::Link(from, to) => {
                let follows = number == libc::SYS_linkat
                    && self.argument(4) as i32 & libc::AT_SYMLINK_FOLLOW != 0;
                Request::Link(self.path(from, follows)?, name(to)?)
            }
            SystemCall::Folder(operand) => name(operand).map_or(Request::Unseen, Request::Folder),
            SystemCall::Socket => Request::Unseen,
            SystemCall::Missing => return Err(Errno::NOSYS),
        })
    }

    #[expect(unsafe_code, reason = "an address of any family has no safe constructor")]
    fn socket_call(&self, number: libc::c_long) -> Result<SocketCall, Errno> {
        let socket = self.borrow(self.argument(0) as i32).ok_or(Errno::BADF)?;
        if number == libc::SYS_listen {
            return Ok(SocketCall::Listen(socket));
        }
        let (mut storage, length) = ([0; size_of::<libc::sockaddr_storage>()], self.argument(2));
        let bytes = storage.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
        self.read(self.argument(1) as usize, bytes)?;
        let (family, rest) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
        // SAFETY: it copies that many bytes, which are at least a family and at most the storage.
        let address = unsafe { SocketAddrAny::read(bytes.as_ptr().cast(), length as u32) };
        let internet = || {
            let port = u16::from_be_bytes(*rest.first_chunk()?);
            Some(match u16::from_ne_bytes(*family).into() {
                libc::AF_INET => (*rest.get(2..)?.first_chunk::<4>()?, port).into(),
                libc::AF_INET6 => (*rest.get(6..)?.first_chunk::<16>()?, port).into(),
                _ => return None,
            })
        };
        let name = rest.split(|byte| *byte == 0).next().unwrap_or_default();
        let peer = if i32::from(u16::from_ne_bytes(*family)) == libc::AF_UNIX && !name.is_empty() {
            Peer::Unix(self.resolve(libc::AT_FDCWD, name, true)?)
        } else {
            internet().map_or(Peer::Other, Peer::Internet)
        };
        Ok(SocketCall::Connect(socket, peer, address))
    }

    fn argument(&self, index: usize) -> u64 {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    fn path(&self, Operand(folder, path): Operand, follows: bool) -> Result<PathBuf, Errno> {
        let written =
            path.map(|index| self.text(self.argument(index))).transpose()?.unwrap_or_default();
        let folder = folder.map_or(libc::AT_FDCWD, |index| self.argument(index) as i32);
        self.resolve(folder, &written, follows)
    }

    /// Where the kernel will come out.
    fn resolve(&self, folder: i32, written: &[u8], follows: bool) -> Result<PathBuf, Errno> {
        let mut real = match folder {
            _ if written.starts_with(b"/") => "/".into(),
            libc::AT_FDCWD => self.own_link("cwd".as_ref())?.ok_or(Errno::NOENT)?,
            number => self.own_link(format!("fd/{number}").as_ref())?.ok_or(Errno::BADF)?,
        };
        let names = |path: &[u8]| -> Vec<Vec<u8>> {
            path.split(|byte| *byte == b'/')
                .filter(|name| !name.is_empty())
                .rev()
                .map(Vec::from)
                .collect()
        };
        let (mut pending, mut links) = (names(written), 0);
        while let Some(name) = pending.pop() {
            match name.as_slice() {
                b"." => continue,
                b".." => drop(real.pop()),
                _ => real.push(OsStr::from_bytes(&name)),
            }
            if name != b".."
                && (follows || !pending.is_empty())
                && let Some(target) = self.link(&real)?
            {
                links += 1;
                if links > MOST_LINKS {
                    return Err(Errno::LOOP);
                }
                real = if target.is_absolute() { "/".into() } else { real.with_file_name("") };
                pending.extend(names(target.as_os_str().as_bytes()));
            }
        }
        Ok(real)
    }

    fn link(&self, path: &Path) -> Result<Option<PathBuf>, Errno> {
        match ["/proc/self", "/proc/thread-self"].iter().find_map(|own| path.strip_prefix(own).ok())
        {
            Some(below) => self.own_link(below),
            None => match read_link(self.root, path.strip_prefix("/").unwrap_or(path)) {
                // The caller gets no further either.
                Err(Errno::ACCESS) if !path.starts_with("/proc") => Ok(None),
                found => found,
            },
        }
    }

    fn own_link(&self, name: &Path) -> Result<Option<PathBuf>, Errno> {
        match read_link(self.root, &Path::new(&format!("/proc/{}", self.id)).join(name)) {
            // A process that forbids dumping it, as Codex does, closes its list of descriptors.
            Err(Errno::ACCESS) if name.starts_with("fd") => {
                self.borrowed(name).ok_or(Errno::ACCESS)?
            }
            found => found,
        }
    }

    fn borrowed(&self, name: &Path) -> Option<Result<Option<PathBuf>, Errno>> {
        let file = self.borrow(name.file_name()?.to_str()?.parse().ok()?)?;
        Some(read_link(self.root, format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref()))
    }

    fn borrow(&self, number: i32) -> Option<OwnedFd> {
        let status = std::fs::read(format!("/proc/{}/status", self.id)).ok()?;
        let status = String::from_utf8_lossy(&status);
        let leader =
            status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
        let owner = process::pidfd_open(Pid::from_raw(leader?)?, PidfdFlags::empty()).ok()?;
        process::pidfd_getfd(owner, number, PidfdGetfdFlags::empty()).ok()
    }

    #[expect(unsafe_code, reason = "process_vm_readv has no safe interface")]
    fn read(&self, from: usize, bytes: &mut [u8]) -> Result<(), Errno> {
        let own = IoSliceMut::new(bytes);
        let other = libc::iovec { iov_base: from as _, iov_len: own.len() };
        // SAFETY: an `IoSliceMut` is an `iovec`, and the kernel checks the other one.
        match unsafe {
            libc::process_vm_readv(self.id as _, (&raw const own).cast(), 1, &other, 1, 0)
        } {
            ..0 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::FAULT)),
            _ => Ok(()),
        }
    }

    /// Page by page, since the next may not be mapped.
    fn text(&self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut text = Vec::new();
        while text.len() < PAGE {
            let (start, from) = (text.len(), (address as usize).wrapping_add(text.len()));
            text.resize(start + (PAGE - from % PAGE).min(256), 0);
            self.read(from, text.get_mut(start..).unwrap_or_default())?;
            if let Some(end) = text.iter().skip(start).position(|byte| *byte == 0) {
                text.truncate(start + end);
                return Ok(text);
            }
        }
        Err(Errno::NAMETOOLONG)
    }
}

fn read_link(root: &OwnedFd, path: &Path) -> Result<Option<PathBuf>, Errno> {
    match rustix::fs::readlinkat(root, path, Vec::new()) {
        Ok(target) => Ok(Some(OsStr::from_bytes(target.as_bytes()).into())),
        Err(Errno::INVAL | Errno::NOENT | Errno::NOTDIR) => Ok(None),
        Err(error) => Err(error),
    }
}
