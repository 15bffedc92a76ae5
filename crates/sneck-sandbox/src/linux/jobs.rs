//! Inside a session's sandbox: starts its commands, and ends all that is left of them.
//!
//! It has no process namespace, so that a process's number is the same in the agent's own shell.

use std::collections::HashSet;
use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;
use std::{ptr, thread};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::SIGCHLD;

use super::channel::{Channel, InitMessage};
use crate::unix::Job;

/// The kernel's list of this process's children. It is opened early, since nothing can be opened
/// once the supervisor is gone.
pub struct Children(File);

impl Children {
    pub fn adopt() -> Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        File::open("/proc/thread-self/children").map(Self).context("the kernel lists no children")
    }

    /// Each death hands over that process's children, so this goes on until none is left.
    fn end(mut self) -> io::Result<()> {
        loop {
            let mut list = String::new();
            self.0.rewind().and_then(|()| self.0.read_to_string(&mut list))?;
            for child in list.split_whitespace().flat_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
                let _maybe_gone = process::kill_process(child, Signal::KILL);
            }
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Ok(None) => thread::sleep(Duration::from_millis(2)),
                Err(_none_left) => return Ok(()),
            }
        }
    }
}

pub fn serve(orders: &Channel, events: Channel, children: Children) -> Result<()> {
    let outside = process::getppid().map(process::test_kill_process);
    ensure!(outside == Some(Err(rustix::io::Errno::PERM)), "Landlock does not keep signals in");
    // Locked while a command starts, since a failed start collects its own process.
    let commands = std::sync::Arc::new(Mutex::new(HashSet::new()));
    let (started, mut deaths) = (commands.clone(), signal_hook::iterator::Signals::new([SIGCHLD])?);
    // The door that has started the sandbox reads this stream to its end.
    rustix::stdio::dup2_stderr(rustix::stdio::stdout())?;
    events.send(InitMessage::Ready, &[])?;
    thread::Builder::new().spawn(move || {
        for _ in deaths.forever() {
            let mut started = started.lock();
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
                let pid = pid.as_raw_pid().unsigned_abs();
                if started.remove(&pid) {
                    let _supervisor_left =
                        events.send(InitMessage::Exited(pid, status.as_raw()), &[]);
                }
            }
        }
    })?;
    while let Some((order, handles)) = orders.receive() {
        if let InitMessage::Run = order {
            let mut commands = commands.lock();
            let started =
                start(handles).map_err(|error| error.raw_os_error().unwrap_or(libc::EINVAL));
            commands.extend(started.ok());
            let _supervisor_left = orders.send(InitMessage::Started(started), &[]);
        } else if let InitMessage::Signal(libc::SIGTERM | libc::SIGINT) = order {
            break;
        } else {
            orders.answer(order);
        }
    }
    let _no_other_collects = commands.lock();
    Ok(children.end()?)
}

/// As the leader of a new process session. `Command` would copy this whole process for that.
#[expect(unsafe_code, reason = "posix_spawn has no safe interface")]
fn start(mut handles: Vec<OwnedFd>) -> io::Result<u32> {
    let job = File::from(handles.pop().ok_or(io::ErrorKind::InvalidInput)?);
    let job: Job = serde_json::from_str(&io::read_to_string(job)?)?;
    let line = |(name, value): (OsString, OsString)| [name, value].join("=".as_ref()).into_vec();
    let variables = job.variables.into_iter().map(line).map(CString::new);
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let words = job.words.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let program = CString::new(job.program.into_vec())?;
    let directory = CString::new(job.directory.into_vec())?;
    let [words, variables] = [&words, &variables].map(|texts| {
        Vec::from_iter(texts.iter().map(|it| it.as_ptr().cast_mut()).chain([ptr::null_mut()]))
    });
    process::umask(rustix::fs::Mode::from_raw_mode(job.umask));
    // SAFETY: each struct is initialised before its use, and the texts outlive the call.
    unsafe {
        let (mut actions, mut options, mut ignored, mut pid) = (zeroed(), zeroed(), zeroed(), 0);
        libc::posix_spawn_file_actions_init(&mut actions);
        libc::posix_spawnattr_init(&mut options);
        libc::sigemptyset(&mut ignored);
        libc::sigaddset(&mut ignored, libc::SIGPIPE);
        libc::posix_spawnattr_setsigdefault(&mut options, &ignored);
        let flags = libc::POSIX_SPAWN_SETSID | libc::POSIX_SPAWN_SETSIGDEF as libc::c_short;
        libc::posix_spawnattr_setflags(&mut options, flags);
        let mut error =
            libc::posix_spawn_file_actions_addchdir_np(&mut actions, directory.as_ptr());
        for (stream, handle) in (0..).zip(&handles) {
            error |=
                libc::posix_spawn_file_actions_adddup2(&mut actions, handle.as_raw_fd(), stream);
        }
        if error == 0 {
            let (program, words, variables) =
                (program.as_ptr(), words.as_ptr(), variables.as_ptr());
            error = libc::posix_spawn(&mut pid, program, &actions, &options, words, variables);
        }
        libc::posix_spawn_file_actions_destroy(&mut actions);
        libc::posix_spawnattr_destroy(&mut options);
        if error == 0 { Ok(pid.unsigned_abs()) } else { Err(io::Error::from_raw_os_error(error)) }
    }
}
