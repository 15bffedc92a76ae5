//! A session's commands. Each gets the session's profile from a `sandbox-exec` of its own.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use rustix::process::{self, Pid, Signal};

use super::Launcher;
use crate::unix::{Backend, Job, command_of};

const PAUSE: Duration = Duration::from_millis(200);

/// A command with its wait status, or `None` for the end of the session.
type Event = Option<(u32, i32)>;

pub struct Jobs {
    launcher: Launcher,
    /// The commands of which some process may be left.
    groups: Mutex<HashSet<u32>>,
    events: Sender<Event>,
}

impl Jobs {
    pub fn new(launcher: Launcher) -> (Arc<Self>, Receiver<Event>) {
        let (events, received) = channel();
        (Arc::new(Self { launcher, groups: Mutex::default(), events }), received)
    }

    pub fn has(&self, process: u32) -> bool {
        self.groups.lock().contains(&command_of(process))
    }

    /// Reports each command's end until that of the session, and then ends what is left of them.
    pub fn wait(&self, events: &Receiver<Event>, exited: impl Fn(u32, i32)) {
        let group = |command: &u32| Pid::from_raw(command.cast_signed());
        loop {
            match events.recv_timeout(PAUSE) {
                Ok(Some((command, status))) => exited(command, status),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
            }
            // Forgotten soon, since the number of an empty group is given out again.
            let is_left = |group| process::test_kill_process_group(group).is_ok();
            self.groups.lock().retain(|command| group(command).is_some_and(is_left));
        }
        for left in self.groups.lock().iter().filter_map(group) {
            let _maybe_gone = process::kill_process_group(left, Signal::KILL);
        }
    }
}

impl Backend for Jobs {
    #[expect(unsafe_code, reason = "a new process session has no safe interface")]
    fn start(&self, job: &Job, streams: Vec<OwnedFd>) -> Result<u32> {
        let [stdin, stdout, stderr] =
            <[OwnedFd; 3]>::try_from(streams).map_err(|_| anyhow!("no streams came"))?;
        let mut command = self.launcher.command(&job.program);
        command.args(job.words.iter().skip(1)).current_dir(&job.directory);
        command.env_clear().envs(job.variables.iter().cloned());
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let umask = job.umask;
        // SAFETY: between fork and exec, only async-signal-safe system calls are made.
        unsafe {
            command.pre_exec(move || {
                libc::umask(umask as libc::mode_t);
                Ok(process::setsid().map(drop)?)
            });
        }
        let mut child = command.spawn().with_context(|| job.not_started())?;
        let (id, events) = (child.id(), self.events.clone());
        self.groups.lock().insert(id);
        std::thread::Builder::new().spawn(move || {
            let status = child.wait().map_or(1 << 8, ExitStatusExt::into_raw);
            let _session_ended = events.send(Some((id, status)));
        })?;
        Ok(id)
    }

    fn end(&self) {
        let _ended_already = self.events.send(None);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_job_gets_its_shell_and_what_it_leaves_ends_with_the_session() {
        let folder = tempfile::tempdir().unwrap();
        let (jobs, events) = Jobs::new(super::super::tests::launcher(folder.path(), "exec \"$@\""));
        let (mut printed, writer) = std::io::pipe().unwrap();
        let streams = Vec::from_iter((0..3).map(|_| OwnedFd::from(writer.try_clone().unwrap())));
        drop(writer);
        let job = Job {
            program: "/bin/sh".into(),
            words: ["sh", "-c", "/bin/sleep 600 & echo $A $(umask) $PWD; exit 7"]
                .map(String::from)
                .into(),
            directory: "/".into(),
            variables: vec![("A".into(), "b".into())],
            umask: 0o27,
        };
        let started = jobs.start(&job, streams).unwrap();
        jobs.wait(&events, |command, status| {
            assert_eq!((command, status), (started, 7 << 8));
            jobs.end();
        });
        // The pipe ends only once `sleep` has.
        let mut text = String::new();
        printed.read_to_string(&mut text).unwrap();
        assert_eq!(text, "b 0027 /\n");
    }
}
