//! Starts sneck so that it outlives its parent and holds none of its pipes.
//!
//! There is no fork, so a first process starts a second with its own command line, and exits.

use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::{env, io};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CreateProcessW,
    DETACHED_PROCESS, EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROCESS_INFORMATION, PROCESS_SYNCHRONIZE,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute, WaitForSingleObject,
};

use super::super::win32::{check, wide};

/// [`FIRST`] in the first process, and the first's number in the second.
const STAGE: &str = "SNECK_DETACHING";
const FIRST: &str = "first";
/// Handles are numbered in fours. A process that starts sneck has far fewer.
const LAST_HANDLE: usize = 16 << 10;

/// For sneck itself, which must call [`begin`]. It outlives this process and its console, and
/// holds none of the pipes that were left open to this process.
pub fn detached(command: &mut Command) -> &mut Command {
    command.env(STAGE, FIRST).creation_flags(DETACHED_PROCESS)
}

/// For another program that lingers. A child gets every handle that this process has inherited,
/// and an agent waits until all copies of a hook's output are closed.
pub(in super::super) fn detached_from_pipes(command: &mut Command) {
    for handle in (4..LAST_HANDLE).step_by(4) {
        // SAFETY: a number that is no handle only fails, and no handle is closed.
        unsafe { SetHandleInformation(handle as _, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NO_WINDOW);
}

/// The first thing that the program does.
pub fn begin() {
    let Ok(stage) = env::var(STAGE) else { return };
    if stage == FIRST {
        if let Err(error) = start_second() {
            println!("sneck cannot be started in the background: {error}");
            std::process::exit(1);
        }
        std::process::exit(0);
    }
    // SAFETY: variables can be changed at any time on Windows.
    unsafe { env::remove_var(STAGE) };
    // Until the first has gone, this one still descends from whatever started that.
    if let Some(first) = stage.parse().ok().and_then(|pid| super::open(pid, PROCESS_SYNCHRONIZE)) {
        // SAFETY: it is open.
        unsafe { WaitForSingleObject(first.as_raw_handle(), 2000) };
    }
}

fn start_second() -> io::Result<()> {
    let (binary, mut list) = (wide(env::current_exe()?), [0_usize; 32]);
    let mut line = super::query::own_command_line().ok_or(io::ErrorKind::InvalidInput)?;
    let streams =
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    let mut inherited = Vec::from_iter(streams.into_iter().filter(|stream| !stream.is_null()));
    inherited.sort();
    inherited.dedup();
    let (mut bytes, mut startup) = (size_of_val(&list), STARTUPINFOEXW::default());
    let info = &mut startup.StartupInfo;
    (info.cb, info.dwFlags) = (size_of::<STARTUPINFOEXW>() as u32, STARTF_USESTDHANDLES);
    [info.hStdInput, info.hStdOutput, info.hStdError] = streams;
    startup.lpAttributeList = list.as_mut_ptr().cast();
    // SAFETY: each buffer has the size given, and outlives the last call. The texts end with a zero.
    unsafe {
        env::set_var(STAGE, std::process::id().to_string());
        check(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &mut bytes))?;
        check(UpdateProcThreadAttribute(
            startup.lpAttributeList,
            0,
            PROC_THREAD_ATTRIBUTE_HANDLE_LIST as usize,
            inherited.as_ptr().cast(),
            size_of_val(inherited.as_slice()),
            null_mut(),
            null(),
        ))?;
        let flags = EXTENDED_STARTUPINFO_PRESENT | DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
        let mut start = |flags| {
            let (line, startup) = (line.as_mut_ptr(), (&raw const startup).cast());
            let (binary, made) = (binary.as_ptr(), &mut PROCESS_INFORMATION::default());
            check(CreateProcessW(
                binary,
                line,
                null(),
                null(),
                1,
                flags,
                null(),
                null(),
                startup,
                made,
            ))
        };
        // An agent's job may forbid leaving it. The next door then starts another gate.
        start(flags | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(flags))
    }
}
