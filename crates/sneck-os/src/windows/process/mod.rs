mod detach;
mod query;

pub use std::env::{current_exe as installed_binary, current_exe as running_binary};
use std::ffi::OsStr;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use windows_sys::Win32::System::Console::GetConsoleCP;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

pub(super) use self::detach::detached_from_pipes;
pub use self::detach::{begin, detached};
pub(super) use self::query::open;
pub use self::query::{arguments, directory, inspect, listeners, owner};
use super::win32::system_folder;

/// Those that start without being looked up in the registry, in the shell's order.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];
/// Without these, sockets, temporary files and the user's folders do not work.
const NEEDED_VARIABLES: [&str; 5] = ["SystemRoot", "TEMP", "TMP", "USERPROFILE", "LOCALAPPDATA"];

/// The files that a program's path may stand for: `npx` is `npx.cmd`, and never the script `npx`.
pub fn program_files(path: PathBuf) -> Vec<PathBuf> {
    let is_known = |own: &OsStr| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known));
    match path.extension().is_some_and(is_known) {
        true => vec![path],
        false => EXTENSIONS.iter().map(|extension| path.with_added_extension(extension)).collect(),
    }
}

pub fn is_executable(path: &Path) -> bool {
    program_files(path.into()).iter().any(|file| file.is_file())
}

/// Finds the program as a shell would, but never in the current folder unless its path says so.
/// The standard library quotes a batch file's arguments once it is given that file's full name.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let program = Path::new(&program);
    let found = match program.components().count() {
        1 => env::var_os("PATH").and_then(|search_path| {
            let folders = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
            folders.flat_map(|it| program_files(it.join(program))).find(|file| file.is_file())
        }),
        _ => program_files(program.into()).into_iter().find(|file| file.is_file()),
    };
    Command::new(found.and_then(|it| std::path::absolute(it).ok()).as_deref().unwrap_or(program))
}

/// The system's shell, with a line to run. No setting in the registry changes how it reads that,
/// and no file in the current folder takes the place of a program.
pub fn shell(line: impl AsRef<OsStr>) -> Command {
    let mut cmd = Command::new(system_folder().join(r"System32\cmd.exe"));
    let quoted = [OsStr::new("\""), line.as_ref(), OsStr::new("\"")].join(OsStr::new(""));
    cmd.args(["/d", "/e:on", "/v:off", "/s", "/c"]).raw_arg(quoted);
    cmd.env("NoDefaultCurrentDirectoryInExePath", "1").creation_flags(no_new_window());
    cmd
}

/// A process that has no console would open a window for each program that it starts.
pub(super) fn no_new_window() -> u32 {
    // SAFETY: it takes nothing.
    if unsafe { GetConsoleCP() } == 0 { CREATE_NO_WINDOW } else { 0 }
}

pub(super) fn powershell() -> PathBuf {
    system_folder().join(r"System32\WindowsPowerShell\v1.0\powershell.exe")
}

/// Takes away all variables that the system itself does not need.
pub fn without_variables(command: &mut Command) -> &mut Command {
    command.creation_flags(no_new_window()).env_clear();
    command.envs(NEEDED_VARIABLES.iter().filter_map(|it| Some((it, env::var_os(it)?))))
}

/// Ends as that program does, and returns only if it does not start.
pub fn hand_over(command: &mut Command) -> io::Error {
    // Ctrl+C reaches the program too, which decides what it means.
    let _caught = super::signal::Signals::catch();
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Handles have no such limit.
pub fn raise_descriptor_limit() {}
