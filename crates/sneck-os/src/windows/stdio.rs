//! This process's standard streams.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CONNECTED_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation,
    NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{CloseHandle, STATUS_PIPE_DISCONNECTED};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::win32::check;

/// Lets go of stdin and stdout, so that their pipes close once no other process holds them.
pub fn release() -> io::Result<()> {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE] {
        let null = File::options().read(true).write(true).open("NUL")?;
        // SAFETY: the standard library looks the handle up at each use, and none is closed that
        // another stream still has.
        unsafe {
            let old = GetStdHandle(stream);
            check(SetStdHandle(stream, null.into_raw_handle()))?;
            if [STD_OUTPUT_HANDLE, STD_ERROR_HANDLE].iter().all(|it| GetStdHandle(*it) != old) {
                CloseHandle(old);
            }
        }
    }
    Ok(())
}

pub fn unbuffered_stdout() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}

pub fn stdout_has_no_reader() -> bool {
    let (mut pipe, mut done) = (FILE_PIPE_LOCAL_INFORMATION::default(), IO_STATUS_BLOCK::default());
    let (stdout, bytes) = (io::stdout().as_raw_handle(), size_of_val(&pipe) as u32);
    // SAFETY: the buffer has that size.
    let status = unsafe {
        let buffer = (&raw mut pipe).cast();
        NtQueryInformationFile(stdout, &mut done, buffer, bytes, FilePipeLocalInformation)
    };
    status == STATUS_PIPE_DISCONNECTED
        || status == 0 && pipe.NamedPipeState != FILE_PIPE_CONNECTED_STATE
}
