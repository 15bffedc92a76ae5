//! Inside a session's sandbox: starts its commands, and ends all that is left of them.
//!
//! It has no process namespace, so that a process's number is the same in the agent's own shell.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use rustix::process::{self, Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGCHLD;

use super::channel::{Channel, InitMessage};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub words: Vec<String>,
    pub directory: OsString,
    pub variables: Vec<(OsString, OsString)>,
    pub umask: u32,
}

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

#[expect(unsafe_code, reason = "a new process session has no safe interface")]
fn start(handles: Vec<OwnedFd>) -> io::Result<u32> {
    let [input, output, errors, job] =
        handles.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
    let job: Job = serde_json::from_reader(io::BufReader::new(File::from(job)))?;
    let (program, arguments) = job.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(job.variables).current_dir(job.directory);
    command.stdin(input).stdout(output).stderr(errors);
    // SAFETY: between fork and exec, only async-signal-safe system calls are made.
    unsafe {
        command.pre_exec(move || {
            process::umask(rustix::fs::Mode::from_raw_mode(job.umask));
            Ok(process::setsid().map(drop)?)
        });
    }
    Ok(command.spawn()?.id())
}
