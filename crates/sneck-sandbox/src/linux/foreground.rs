use std::fs::File;

use rustix::process::{self, Pid};
use rustix::termios;

/// Takes the terminal back when dropped. A shell inside cannot name the job that had it before.
pub struct Foreground(File, Pid);

impl Foreground {
    pub fn if_held() -> Option<Self> {
        let terminal = File::open("/dev/tty").ok()?;
        let job = termios::tcgetpgrp(&terminal).ok().filter(|job| *job == process::getpgrp())?;
        Some(Self(terminal, job))
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        let is_gone = |job| process::test_kill_process_group(job) == Err(rustix::io::Errno::SRCH);
        if termios::tcgetpgrp(&self.0).is_ok_and(is_gone) {
            #[expect(unsafe_code, reason = "ignoring a signal has no safe interface")]
            // SAFETY: no handler is installed, and none is replaced.
            unsafe {
                libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            }
            let _best_effort = termios::tcsetpgrp(&self.0, self.1);
        }
    }
}
