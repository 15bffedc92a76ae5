pub use std::env::current_exe as running_binary;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::socket::{getsockopt, sockopt::LocalPeerCred, sockopt::LocalPeerPid};
use rustix::fs::{CWD, CloneFlags, fclonefileat};
use rustix::process::{self, Signal};

use super::darwin;
pub use super::darwin::with_short_path;
use crate::process::Process;

pub const MAX_NAME: usize = 1024;

pub fn peer_process(stream: &UnixStream) -> io::Result<u32> {
    Ok(getsockopt(stream, LocalPeerPid)?.unsigned_abs())
}

pub fn peer_user(stream: &UnixStream) -> io::Result<u32> {
    Ok(getsockopt(stream, LocalPeerCred)?.uid())
}

pub fn owner(pid: u32) -> Option<u32> {
    Some(query(pid)?.1)
}

pub fn inspect(pid: u32) -> Option<Process> {
    Some(query(pid)?.0)
}

/// Unlike `proc_pidinfo`, this answers for other users' processes too, such as `login`.
fn query(pid: u32) -> Option<(Process, u32)> {
    let name = &mut [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid.cast_signed()];
    darwin::process(pid, &sysctl(name, darwin::PROCESS_BYTES)?)
}

/// Only root is told those of another user's process.
pub fn arguments(pid: u32) -> Vec<String> {
    // A buffer that is too small is given the end of the record, so this is the kernel's limit.
    let limit = sysctl(&mut [libc::CTL_KERN, libc::KERN_ARGMAX], size_of::<u32>());
    let limit = limit.and_then(|bytes| Some(u32::from_ne_bytes(*bytes.first_chunk()?) as usize));
    let name = &mut [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    limit.and_then(|limit| darwin::arguments(&sysctl(name, limit)?)).unwrap_or_default()
}

#[expect(unsafe_code, reason = "sysctl has no safe interface")]
fn sysctl(name: &mut [libc::c_int], mut length: usize) -> Option<Vec<u8>> {
    let (mut value, none) = (vec![0_u8; length], std::ptr::null_mut());
    // SAFETY: the kernel reads `name`, and writes at most `length` bytes, which `value` has.
    let failed = unsafe {
        let (count, out) = (name.len() as libc::c_uint, value.as_mut_ptr().cast());
        libc::sysctl(name.as_mut_ptr(), count, out, &mut length, none, 0)
    };
    value.truncate(length);
    (failed == 0).then_some(value)
}

#[expect(unsafe_code, reason = "proc_pidinfo has no safe interface")]
pub fn directory(pid: u32) -> Option<PathBuf> {
    let size = size_of::<libc::proc_vnodepathinfo>() as libc::c_int;
    // SAFETY: all zeros is a valid struct, and the call writes no more than its size.
    let (filled, info) = unsafe {
        let mut info: libc::proc_vnodepathinfo = std::mem::zeroed();
        let (flavor, out) = (libc::PROC_PIDVNODEPATHINFO, (&raw mut info).cast());
        (libc::proc_pidinfo(pid.cast_signed(), flavor, 0, out, size), info)
    };
    let bytes = info.pvi_cdir.vip_path.as_flattened().iter().map(|byte| byte.cast_unsigned());
    let path = Vec::from_iter(bytes.take_while(|byte| *byte != 0));
    (filled == size && !path.is_empty()).then(|| OsStr::from_bytes(&path).into())
}

/// A clone has its file's flags too, and one that is locked could never be removed.
pub fn clone_file(from: &File, to: &Path) -> io::Result<()> {
    if rustix::fs::fstat(from)?.st_flags & (libc::UF_IMMUTABLE | libc::UF_APPEND) != 0 {
        return Err(io::ErrorKind::Unsupported.into());
    }
    fclonefileat(from, CWD, to, CloneFlags::NOOWNERCOPY)?;
    std::fs::set_permissions(to, super::file::permissions(0o600))
}

/// The processes that listen on a TCP port. `None` if one does that cannot be found.
pub fn listeners(port: u16) -> Option<Vec<u32>> {
    let mut lsof = Command::new("/usr/sbin/lsof");
    let listed = lsof.args(["-nPt", "-sTCP:LISTEN", &format!("-iTCP:{port}")]).output().ok()?;
    let listed = String::from_utf8_lossy(&listed.stdout);
    let holders = Vec::from_iter(listed.lines().filter_map(|pid| pid.parse().ok()));
    // lsof does not see other users' processes.
    let is_free = || std::net::TcpStream::connect(("localhost", port)).is_err();
    (!holders.is_empty() || is_free()).then_some(holders)
}

/// Orphans cannot be adopted here, so a keeper ends only its program's process group.
pub fn adopt_orphans_and_watch(parent: u32) -> io::Result<()> {
    let watch = move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        process::kill_process(process::getpid(), Signal::TERM)
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// Whether a signal's sender is this process's terminal. The kernel names the program that passed
/// the key to it, which is in another process session.
pub fn is_terminal(sender: i32) -> bool {
    let foreground = File::open("/dev/tty").ok().and_then(|it| rustix::termios::tcgetpgrp(it).ok());
    let is_outside = |sender| process::getsid(Some(sender)) != process::getsid(None);
    foreground == Some(process::getpgrp())
        && process::Pid::from_raw(sender.max(0)).is_none_or(is_outside)
}

pub fn children() -> Vec<process::Pid> {
    Vec::new()
}

pub fn kill_group(leader: process::Pid) {
    let _maybe_gone = process::kill_process_group(leader, Signal::KILL);
}

/// The folder that only a sandbox has. Agents strip the environment, but keep `TMPDIR`.
pub fn sandbox_folder(temp: &Path) -> PathBuf {
    temp.join("sneck-sandbox")
}

/// The file system ignores case, so `~/.SSH` is `~/.ssh`.
pub fn true_case(path: PathBuf) -> PathBuf {
    let respelled = path.ancestors().filter(|start| !start.is_symlink()).find_map(|start| {
        let rest = path.strip_prefix(start).ok()?;
        Some(start.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    respelled.unwrap_or(path)
}

pub fn notifier(message: &str) -> Command {
    let show = "display notification (item 1 of argv) with title \"sneck\"";
    let mut command = Command::new("/usr/bin/osascript");
    command.args(["-e", "on run argv", "-e", show, "-e", "end run", "--", message]);
    command
}
