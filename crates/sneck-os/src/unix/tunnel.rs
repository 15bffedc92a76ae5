//! Accepts a sandbox's connections, and carries their bytes.

/// A listener or a connection, of the local kind or TCP.
pub use std::os::fd::OwnedFd as AnySocket;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};
use rustix::io::{Result, read, retry_on_intr, write};
use rustix::net::{Shutdown, shutdown};

/// Further connections wait their turn.
const MOST_CONNECTIONS: usize = 1024;
const BUFFER_BYTES: usize = 32 << 10;

/// Serves each connection on a thread of its own, for as long as the process lives.
pub fn listen(
    listener: AnySocket,
    serve: impl Fn(AnySocket) + Send + Sync + 'static,
) -> io::Result<()> {
    let listener = std::os::unix::net::UnixListener::from(listener);
    let shared = Arc::new((serve, Mutex::new(0), Condvar::new()));
    let accept_one = move || -> io::Result<()> {
        let (_, open, closed) = &*shared;
        closed.wait_while(&mut open.lock(), |open| *open >= MOST_CONNECTIONS);
        let stream = accept(listener.as_fd())?;
        let (mut count, shared) = (open.lock(), Arc::clone(&shared));
        thread::Builder::new().spawn(move || {
            let (serve, open, closed) = &*shared;
            serve(stream);
            *open.lock() -= 1;
            closed.notify_one();
        })?;
        *count += 1;
        Ok(())
    };
    let work = move || {
        loop {
            if accept_one().is_err() {
                thread::sleep(Duration::from_millis(50));
            }
        }
    };
    thread::Builder::new().spawn(work).map(drop)
}

fn accept(listener: BorrowedFd) -> Result<AnySocket> {
    let stream = retry_on_intr(|| rustix::net::accept(listener))?;
    rustix::io::fcntl_setfd(&stream, rustix::io::FdFlags::CLOEXEC)?;
    let _only_for_tcp = rustix::net::sockopt::set_tcp_nodelay(&stream, true);
    Ok(stream)
}

/// Returns once both directions have ended. One may end long before the other.
pub fn join(near: impl AsFd, far: impl AsFd) {
    let (near, far) = (near.as_fd(), far.as_fd());
    let carry = |from, to| {
        if copy(from, to).and_then(|()| shutdown(to, Shutdown::Write)).is_err() {
            // What `to` has already answered may still be on its way back.
            let _already_closed = (shutdown(to, Shutdown::Both), shutdown(from, Shutdown::Read));
        }
    };
    thread::scope(|scope| {
        if thread::Builder::new().spawn_scoped(scope, || carry(near, far)).is_ok() {
            carry(far, near);
        }
    });
}

fn copy(from: BorrowedFd, to: BorrowedFd) -> Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = retry_on_intr(|| read(from, buffer.as_mut_slice()))?;
        let mut unsent = buffer.get(..length).unwrap_or_default();
        while !unsent.is_empty() {
            unsent = unsent.get(retry_on_intr(|| write(to, unsent))?..).unwrap_or_default();
        }
        match length {
            0 => return Ok(()),
            #[cfg(target_os = "linux")]
            BUFFER_BYTES => return splice(from, to),
            _ => {}
        }
    }
}

/// Moves pages and copies none. Only bulk traffic gets a pipe, since a user's pipes are rationed.
#[cfg(target_os = "linux")]
fn splice(from: BorrowedFd, to: BorrowedFd) -> Result<()> {
    use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
    const PIPE_BYTES: usize = 1 << 20;
    const MOST_LARGE_PIPES: usize = 16;
    static IN_USE: std::sync::LazyLock<Arc<()>> = std::sync::LazyLock::new(Arc::default);
    let (out_of, into) = pipe_with(PipeFlags::CLOEXEC)?;
    let counted = Arc::clone(&IN_USE);
    if Arc::strong_count(&counted) <= MOST_LARGE_PIPES {
        let _only_slower = fcntl_setpipe_size(&into, PIPE_BYTES);
    }
    let step = |from: BorrowedFd, to: BorrowedFd, length| {
        retry_on_intr(|| splice(from, None, to, None, length, SpliceFlags::MOVE))
    };
    loop {
        let mut held = step(from, into.as_fd(), PIPE_BYTES)?;
        if held == 0 {
            return Ok(());
        }
        while held > 0 {
            held -= step(out_of.as_fd(), to, held)?;
        }
    }
}

#[cfg(target_os = "linux")]
pub fn peer_process(stream: &AnySocket) -> Option<u32> {
    use rustix::net::{AddressFamily, sockopt};
    sockopt::socket_domain(stream).ok().filter(|family| *family == AddressFamily::UNIX)?;
    Some(sockopt::socket_peercred(stream).ok()?.pid.as_raw_pid().unsigned_abs())
}

#[cfg(not(target_os = "linux"))]
pub fn peer_process(stream: &AnySocket) -> Option<u32> {
    super::flavor::peer_process(&stream.try_clone().ok()?.into()).ok()
}
