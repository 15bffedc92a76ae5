//! Connections within this machine, whose ends know who is at the other: named pipes.
//!
//! The file at a socket's path holds its pipe's name, which is random, so that nobody can take it
//! first. Only its own user may open a pipe, and nobody talks to a pipe of another user's.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_OPERATION_ABORTED, ERROR_PIPE_BUSY,
    ERROR_PIPE_CONNECTED, HANDLE, WAIT_OBJECT_0, WAIT_TIMEOUT,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile,
    SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeClientProcessId, PIPE_REJECT_REMOTE_CLIENTS,
    PIPE_UNLIMITED_INSTANCES, WaitNamedPipeW,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects,
};

use super::access::{OwnerOnly, User};
use super::win32::{check, is, owned, wide};

const PREFIX: &str = r"\\.\pipe\sneck-";
const BUFFER_BYTES: u32 = 256 << 10;
/// For a listener that has not yet taken the connections before this one.
const BUSY_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Stream(Arc<Pipe>);

#[derive(Debug)]
struct Pipe {
    /// `None` once it is shut down. It closes when the last call on it has returned.
    handle: Mutex<Option<Arc<OwnedHandle>>>,
    was_shut_down: OwnedHandle,
    read_ms: AtomicU32,
    write_ms: AtomicU32,
}

pub struct Listener {
    name: String,
    /// There always is one, or the name would be free.
    next: Mutex<Stream>,
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    let number: u128 = fs::read_to_string(path)?.parse().or(Err(ErrorKind::ConnectionRefused))?;
    let (name, began, mut options) = (format!("{PREFIX}{number}"), Instant::now(), File::options());
    options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED);
    let pipe: OwnedHandle = loop {
        match options.security_qos_flags(SECURITY_IDENTIFICATION).open(&name) {
            Err(error) if is(&error, ERROR_PIPE_BUSY) && began.elapsed() < BUSY_PATIENCE => {
                // SAFETY: the name ends with a zero.
                unsafe { WaitNamedPipeW(wide(&name).as_ptr(), 100) };
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            opened => break opened?.into(),
        }
    };
    if !User::current()?.owns(&pipe)? {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "another user has its pipe"));
    }
    Stream::new(pipe)
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let number = u128::from_le_bytes(sneck_core::random()?);
    let name = format!("{PREFIX}{number}");
    let next = Mutex::new(instance(&name, FILE_FLAG_FIRST_PIPE_INSTANCE)?);
    let mut file = super::file::private().write(true).create_new(true).open(path)?;
    file.write_all(number.to_string().as_bytes())?;
    Ok(Listener { name, next })
}

fn instance(name: &str, first: u32) -> io::Result<Stream> {
    let (name, access) = (wide(name), OwnerOnly::new(false)?);
    let (mode, bytes) = (PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | first, BUFFER_BYTES);
    let (kind, most) = (PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES);
    // SAFETY: the name ends with a zero, and the handle is new.
    Stream::new(unsafe {
        owned(CreateNamedPipeW(name.as_ptr(), mode, kind, most, bytes, bytes, 0, &access.0))
    }?)
}

pub fn admit_every_user(_path: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

/// Only a sandbox's doors need it.
pub fn connect_to_loopback(_port: u16) -> io::Result<Stream> {
    Err(ErrorKind::Unsupported.into())
}

/// Of a stream that was accepted.
pub fn peer_process(stream: &Stream) -> io::Result<u32> {
    let (pipe, mut pid) = (stream.handle()?, 0);
    // SAFETY: the pipe is open.
    check(unsafe { GetNamedPipeClientProcessId(pipe.as_raw_handle(), &mut pid) }).map(|()| pid)
}

/// The pipe admits no other.
pub fn peer_user(_stream: &Stream) -> io::Result<u32> {
    User::current().map(User::number)
}

impl Listener {
    pub fn incoming(&self) -> impl Iterator<Item = io::Result<Stream>> {
        std::iter::repeat_with(|| {
            let mut next = self.next.lock();
            // SAFETY: `complete` keeps both valid.
            match next.complete(INFINITE, |pipe, call| unsafe { ConnectNamedPipe(pipe, call) }) {
                // The client was there first, and may have written and left already.
                Err(error) if is(&error, ERROR_PIPE_CONNECTED) || is(&error, ERROR_NO_DATA) => {}
                connected => _ = connected?,
            }
            Ok(std::mem::replace(&mut *next, instance(&self.name, 0)?))
        })
    }
}

fn event() -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { owned(CreateEventW(null(), 1, 0, null())) }
}

fn milliseconds(timeout: Option<Duration>) -> u32 {
    timeout.and_then(|it| it.as_millis().try_into().ok()).unwrap_or(INFINITE)
}

impl Stream {
    fn new(handle: OwnedHandle) -> io::Result<Self> {
        let (handle, was_shut_down) = (Mutex::new(Some(handle.into())), event()?);
        let (read_ms, write_ms) = (INFINITE.into(), INFINITE.into());
        Ok(Self(Arc::new(Pipe { handle, was_shut_down, read_ms, write_ms })))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(Arc::clone(&self.0)))
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.read_ms.store(milliseconds(timeout), Relaxed);
        Ok(())
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.write_ms.store(milliseconds(timeout), Relaxed);
        Ok(())
    }

    /// A pipe has no halves, so this always ends both directions.
    pub fn shutdown(&self, _how: Shutdown) -> io::Result<()> {
        self.0.handle.lock().take();
        // SAFETY: the event is open.
        check(unsafe { SetEvent(self.0.was_shut_down.as_raw_handle()) })
    }

    fn handle(&self) -> io::Result<Arc<OwnedHandle>> {
        self.0.handle.lock().clone().ok_or(ErrorKind::BrokenPipe.into())
    }

    /// Starts a call, and returns only once the system has let go of it and of its buffer.
    fn complete(
        &self,
        timeout_ms: u32,
        start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32,
    ) -> io::Result<usize> {
        let (open, done) = (self.handle()?, event()?);
        let mut call = OVERLAPPED { hEvent: done.as_raw_handle(), ..OVERLAPPED::default() };
        let (pipe, call, mut woken, mut bytes) = (open.as_raw_handle(), &raw mut call, 0, 0);
        match check(start(pipe, call)) {
            Err(error) if is(&error, ERROR_IO_PENDING) => {
                let events = [done.as_raw_handle(), self.0.was_shut_down.as_raw_handle()];
                // SAFETY: all three handles are open, and `call` is the one in progress.
                unsafe {
                    woken = WaitForMultipleObjects(2, events.as_ptr(), 0, timeout_ms);
                    if woken != WAIT_OBJECT_0 {
                        CancelIoEx(pipe, call);
                    }
                }
            }
            started => started?,
        }
        // SAFETY: as above. It waits for the call's end, also after that was cancelled.
        match check(unsafe { GetOverlappedResult(pipe, call, &mut bytes, 1) }) {
            Err(error) if is(&error, ERROR_OPERATION_ABORTED) && woken == WAIT_TIMEOUT => {
                Err(io::Error::new(ErrorKind::WouldBlock, "timed out"))
            }
            Err(error) if is(&error, ERROR_OPERATION_ABORTED) => Err(ErrorKind::BrokenPipe.into()),
            ended => ended.map(|()| bytes as usize),
        }
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: the buffer has that length, and outlives the call.
        let read = self.complete(self.0.read_ms.load(Relaxed), |pipe, call| unsafe {
            ReadFile(pipe, buffer.as_mut_ptr(), length, null_mut(), call)
        });
        read.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(0) } else { Err(error) })
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The other end would read an empty write as the stream's end.
        let length @ 1.. = bytes.len().min(BUFFER_BYTES as usize) as u32 else { return Ok(0) };
        // SAFETY: the buffer has that length, and outlives the call.
        self.complete(self.0.write_ms.load(Relaxed), |pipe, call| unsafe {
            WriteFile(pipe, bytes.as_ptr(), length, null_mut(), call)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
