//! The conventions of Windows' functions.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn is(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

/// # Safety
///
/// The handle was just made, and has no other owner.
pub unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: it is open, and the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// In the form that may be longer than 260 characters.
pub fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (prefix, skipped) = match path.as_os_str().as_encoded_bytes() {
        [b'\\', b'\\', b'?' | b'.', b'\\', ..] => ("", 0),
        [b'\\', b'\\', ..] => (r"\\?\UNC", 1),
        _ => (r"\\?\", 0),
    };
    Ok(prefix.encode_utf16().chain(wide(&path).into_iter().skip(skipped)).collect())
}

pub fn system_folder() -> PathBuf {
    std::env::var_os("SystemRoot").map_or(r"C:\Windows".into(), PathBuf::from)
}

/// Windows counts tenths of microseconds since 1601.
pub fn unix_nanoseconds(time: u64) -> u64 {
    time.saturating_sub(116_444_736_000_000_000).wrapping_mul(100)
}
