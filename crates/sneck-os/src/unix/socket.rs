//! Connections within this machine, whose ends know who is at the other.

use std::fs::{self, Permissions};
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::path::Path;

use super::flavor::with_short_path;
pub use super::flavor::{peer_process, peer_user};

pub fn connect(path: &Path) -> io::Result<Stream> {
    with_short_path(path, |path| Stream::connect(path))
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    with_short_path(path, |path| Listener::bind(path))
}

pub fn admit_every_user(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o666))
}

/// It reads, writes and shuts down like any stream, but does not know its peer.
pub fn connect_to_loopback(port: u16) -> io::Result<Stream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_nodelay(true)?;
    Ok(OwnedFd::from(stream).into())
}
