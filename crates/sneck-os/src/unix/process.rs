use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use super::flavor::{arguments, directory, inspect, listeners, owner, running_binary};

/// The highest limit that every version of macOS accepts.
pub const MOST_DESCRIPTORS: u16 = 10_240;

/// Where this program is installed, even if an upgrade has put another file there since it began.
pub fn installed_binary() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if cfg!(target_os = "macos") {
        // It tells the path by which the program was started, such as Homebrew's link.
        return Ok(crate::file::real_path(&path));
    }
    // Linux appends this to the name of a file that was replaced.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Ok(replaced.map(Into::into).unwrap_or(path))
}

/// The first thing that the program does.
pub fn begin() {}

/// The files that a program's path may stand for.
pub fn program_files(path: PathBuf) -> [PathBuf; 1] {
    [path]
}

/// Finds the program as a shell would.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// The system's shell, with a line to run.
pub fn shell(line: impl AsRef<OsStr>) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(line);
    shell
}

/// Takes away all variables that the system itself does not need.
pub fn without_variables(command: &mut Command) -> &mut Command {
    command.env_clear()
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// Goes on as that program, and returns only if it does not start.
pub fn hand_over(command: &mut Command) -> io::Error {
    command.exec()
}

/// The program outlives this process, its terminal and whoever kills its whole process tree, and
/// holds none of the pipes that were left open to this process.
#[expect(unsafe_code, reason = "forking has no safe interface")]
pub fn detached(command: &mut Command) -> &mut Command {
    // SAFETY: between fork and exec, only async-signal-safe system calls are made.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            for descriptor in 3..1024 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        })
    }
}

/// For a process that serves many connections. macOS starts one with 256.
pub fn raise_descriptor_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(MOST_DESCRIPTORS.into());
    if current.is_some_and(|current| current < wanted) {
        let _best_effort = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}
