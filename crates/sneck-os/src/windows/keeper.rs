//! The small process between sneck and a program that it runs. It and all of that program's
//! descendants are in one job, which Windows ends when the keeper ends, in whatever way.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::ptr::null;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, GetCurrentProcess, INFINITE, PROCESS_SYNCHRONIZE,
    WaitForMultipleObjects,
};

use super::win32::{check, owned};
use super::{process, stdio};
use crate::process::{NOT_EXECUTABLE, NOT_FOUND, not_started};

/// In a program's place, it stands for cmd, whose one line no quoting of words can carry.
const CMD_LINE: &str = ":cmd";

/// Runs `program` under a keeper.
pub fn command(program: impl AsRef<OsStr>) -> io::Result<Command> {
    let mut keeper = Command::new(process::running_binary()?);
    keeper.args(["keep", &std::process::id().to_string(), "--"]).arg(program);
    // In a group of its own, it leaves Ctrl+C to sneck.
    keeper.creation_flags(CREATE_NEW_PROCESS_GROUP | process::no_new_window());
    Ok(keeper)
}

/// As [`command`], with the words of a launcher before `program`, if there are any.
pub fn command_behind(launcher: &[OsString], program: &str) -> io::Result<Command> {
    let Some((first, rest)) = launcher.split_first() else { return command(program) };
    let mut keeper = command(first)?;
    keeper.args(rest).arg(program);
    Ok(keeper)
}

/// Runs a line in the system's shell, under a keeper.
pub fn shell(line: &str) -> io::Result<Command> {
    let mut keeper = command(CMD_LINE)?;
    keeper.arg(line);
    Ok(keeper)
}

/// Ends a keeper with all that it keeps.
pub fn end(keeper: &mut Child) -> io::Result<ExitStatus> {
    keeper.kill()?;
    keeper.wait()
}

/// What a keeper's exit says about its program.
pub fn fate(status: ExitStatus) -> String {
    match status.code().and_then(|code| u8::try_from(code).ok()) {
        Some(NOT_FOUND) => "could not start: the command was not found".into(),
        Some(NOT_EXECUTABLE) => "could not start: the command cannot be executed".into(),
        Some(code) => format!("exited with status {code}"),
        None => format!("ended with {status}"),
    }
}

/// The keeper's own work. Gives its exit code.
pub fn keep(parent: u32, program: &OsStr, arguments: &[impl AsRef<OsStr>]) -> io::Result<u8> {
    enter_job()?;
    let Some(parent) = process::open(parent, PROCESS_SYNCHRONIZE) else { return Ok(1) };
    let started = match arguments {
        [line] if program == CMD_LINE => process::shell(line).spawn(),
        _ => process::command(program).args(arguments).spawn(),
    };
    let mut child = match started {
        Ok(child) => child,
        Err(error) => return Ok(not_started(program, &error)),
    };
    // The pipes must close when the program closes them.
    stdio::release()?;
    let either = [child.as_raw_handle(), parent.as_raw_handle()];
    // SAFETY: both are open.
    unsafe { WaitForMultipleObjects(2, either.as_ptr(), 0, INFINITE) };
    Ok(child.try_wait()?.and_then(|status| status.code()?.try_into().ok()).unwrap_or(1))
}

/// Before the program starts, so that none of its children can be quicker.
fn enter_job() -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (kind, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the handle is new, and the limits have that size.
    unsafe {
        let job = std::mem::ManuallyDrop::new(owned(CreateJobObjectW(null(), null()))?);
        check(SetInformationJobObject(
            job.as_raw_handle(),
            kind,
            (&raw const limits).cast(),
            bytes,
        ))?;
        check(AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()))
    }
}
