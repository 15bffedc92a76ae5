pub use std::env::current_exe as running_binary;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::socket::{getsockopt, sockopt::LocalPeerCred, sockopt::LocalPeerPid};
use rustix::process::{self, Signal};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::process::{Process, ProcessId};

pub const MAX_NAME: usize = 1024;

pub fn peer_process(stream: &UnixStream) -> io::Result<u32> {
    Ok(getsockopt(stream, LocalPeerPid)?.unsigned_abs())
}

pub fn peer_user(stream: &UnixStream) -> io::Result<u32> {
    Ok(getsockopt(stream, LocalPeerCred)?.uid())
}

pub fn with_short_path<T>(path: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    open(path)
}

pub fn owner(pid: u32) -> Option<u32> {
    query(pid, |process| process.user_id().map(|uid| **uid))?
}

pub fn inspect(pid: u32) -> Option<Process> {
    query(pid, |process| Process {
        id: ProcessId { pid, started: process.start_time().to_string() },
        parent: process.parent().map_or(0, Pid::as_u32),
        name: process.name().to_string_lossy().into_owned(),
        // Not reported here, so an interactive shell alone marks a person's terminal.
        has_terminal: true,
    })
}

pub fn arguments(pid: u32) -> Vec<String> {
    let words = |process: &sysinfo::Process| {
        process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect()
    };
    query(pid, words).unwrap_or_default()
}

pub fn directory(pid: u32) -> Option<PathBuf> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new());
    let wanted = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid)?.cwd().map(Path::to_owned)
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

fn query<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new());
    let wanted =
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_user(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).map(read)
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
    let mut command = Command::new("osascript");
    command.args(["-e", "on run argv", "-e", show, "-e", "end run", "--", message]);
    command
}
