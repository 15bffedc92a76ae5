//! What a scratch machine needs of the system. `windows.rs` has the same.

use std::fs::{self, File};
use std::process::{Child, Command};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use super::{Ran, SNECK, Scratch, feed};

pub fn signal(pid: u32, signal: Signal) {
    let _maybe_gone = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// For a door whose input is closed.
pub(super) fn end_door(door: &mut Child) {
    signal(door.id(), Signal::TERM);
}

/// Makes the test itself the server behind a door.
pub struct Pipes(tempfile::TempDir);

impl Pipes {
    pub fn behind(scratch: &Scratch, serve: &mut Command) -> Self {
        let pipes = tempfile::tempdir_in(&scratch.user_home).unwrap();
        let [heard, said] = ["heard", "said"].map(|name| pipes.path().join(name));
        assert!(Command::new("mkfifo").args([&heard, &said]).status().unwrap().success());
        let bridge = r#"exec 3<&0; cat <&3 >"$HEARD" & exec cat "$SAID""#;
        serve.args(["--", "sh", "-c", bridge]).env("HEARD", heard).env("SAID", said);
        Self(pipes)
    }

    /// The server's input and output. The door must have been started.
    pub fn open(self) -> (File, File) {
        let heard = File::open(self.0.path().join("heard")).unwrap();
        (heard, File::options().write(true).open(self.0.path().join("said")).unwrap())
    }
}

impl Scratch {
    pub(super) fn make_repository(&self) {
        assert!(self.command("git").args(["init", "-q"]).status().unwrap().success());
    }

    pub(super) fn set_variables(&self, command: &mut Command) {
        command.env("HOME", &self.user_home);
        // Without it, the real user's keyring would be found in its usual place.
        command.env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent");
    }

    pub(super) fn signal_gate(&self, pid: u32, with: Signal) {
        signal(pid, with);
    }

    /// As [`Self::sneck`], under an agent process of its own.
    pub fn sneck_of_another_agent(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("perl");
        command.args(["-e", "exit(system(@ARGV) >> 8)", SNECK]).args(arguments);
        command
    }

    pub fn person_runs(&self, program: &str, arguments: &[&str]) -> Ran {
        let captured = tempfile::tempdir_in(&self.user_home).unwrap();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| captured.path().join(name));
        let line = shlex::try_join([program].iter().chain(arguments).copied()).unwrap();
        let mut terminal = self.command("script");
        match cfg!(target_os = "linux") {
            true => terminal.args(["-qec", "bash --norc -i", "/dev/null"]),
            false => terminal.args(["-q", "/dev/null", "bash", "--norc", "-i"]),
        };
        let typed = format!("{line} >'{}' 2>'{}'; exit $?\n", stdout.display(), stderr.display());
        let code = feed(terminal, &typed).status.code().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|path| fs::read_to_string(path).unwrap());
        Ran { code, stdout, stderr }
    }

    /// The files in the user's home that hold this text, one on each line.
    pub fn files_with(&self, text: &str) -> String {
        let mut search = self.command("grep");
        search.args(["-rlFD", "skip", "--", text]).arg(&self.user_home);
        Ran::from(feed(search, "")).stdout
    }
}
