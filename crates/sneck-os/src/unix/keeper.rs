//! The small process between sneck and a program that it runs. It ends all of that program's
//! descendants when the program or sneck ends, which sneck cannot do itself once it is killed.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{flavor, stdio};
use crate::process::{NOT_EXECUTABLE, NOT_FOUND, not_started};

/// A sandbox that cannot be made ends so, as `docker run` and `env` do when they fail themselves.
const LAUNCHER_FAILED: u8 = 125;
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);

/// Runs `program` under a keeper. The thread that spawns it must outlive it.
pub fn command(program: impl AsRef<OsStr>) -> io::Result<Command> {
    let mut keeper = Command::new(flavor::running_binary()?);
    keeper.arg0("sneck").args(["keep", &std::process::id().to_string(), "--"]).arg(program);
    // In a group of its own, it survives a host that kills sneck's whole group.
    keeper.process_group(0);
    Ok(keeper)
}

/// As [`command`], with the words of a sandbox's launcher before `program`, if there are any.
pub fn command_behind(launcher: &[OsString], program: &str) -> io::Result<Command> {
    let Some((first, rest)) = launcher.split_first() else { return command(program) };
    let mut keeper = command(first)?;
    keeper.args(rest).arg(program);
    Ok(keeper)
}

/// Runs a line in the system's shell, under a keeper.
pub fn shell(line: &str) -> io::Result<Command> {
    let mut keeper = command("sh")?;
    keeper.args(["-c", line]);
    Ok(keeper)
}

/// Ends a keeper with all that it keeps.
pub fn end(keeper: &mut Child) -> io::Result<ExitStatus> {
    if keeper.try_wait()?.is_none() {
        process::kill_process(Pid::from_child(keeper), Signal::TERM)?;
    }
    keeper.wait()
}

/// What a keeper's exit says about its program.
pub fn fate(status: ExitStatus) -> String {
    match status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(LAUNCHER_FAILED) => "could not start: its sandbox or launcher failed".into(),
        Some(NOT_FOUND) => "could not start: the command was not found".into(),
        Some(NOT_EXECUTABLE) => {
            "could not start: the command cannot be executed (permission denied?)".into()
        }
        Some(code @ 129..=192) => format!("was killed by signal {}", code - 128),
        Some(code) => format!("exited with status {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or_default()),
    }
}

/// The keeper's own work. Gives its exit code.
pub fn keep(parent: u32, program: &OsStr, arguments: &[impl AsRef<OsStr>]) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    flavor::adopt_orphans_and_watch(parent)?;
    if std::os::unix::process::parent_id() != parent {
        return Ok(1);
    }
    let child = match Command::new(program).args(arguments).process_group(0).spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return Ok(not_started(program, &error)),
    };
    // The pipes must close when the program closes them.
    stdio::release()?;

    let mut code = None;
    for signal in signals.forever() {
        reap(child, &mut code);
        if signal != SIGCHLD || code.is_some() {
            break;
        }
    }
    let _maybe_gone = process::kill_process_group(child, Signal::TERM);
    let deadline = Instant::now() + GRACE;
    while reap(child, &mut code) && Instant::now() < deadline + 4 * GRACE {
        // Each death hands the keeper that process's children, so this goes on until none is left.
        if code.is_some() || Instant::now() > deadline {
            for pid in flavor::children().into_iter().chain(code.is_none().then_some(child)) {
                let _maybe_gone = process::kill_process(pid, Signal::KILL);
            }
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    flavor::kill_group(child);
    Ok(code.unwrap_or(1))
}

/// Collects the children that have ended, noting `child`'s code. Returns whether any is left.
fn reap(child: Pid, code: &mut Option<u8>) -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == child => {
                let number =
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                *code = Some(number.and_then(|number| u8::try_from(number).ok()).unwrap_or(1));
            }
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}
