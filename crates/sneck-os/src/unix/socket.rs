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

/// How the names of [`short_folder`]s start.
pub const SHORT_FOLDERS: &str = ".sneck-";

/// A private temporary folder whose path leaves room for a socket's name, as macOS's `TMPDIR` may not.
pub fn short_folder() -> io::Result<tempfile::TempDir> {
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix(SHORT_FOLDERS).permissions(private).tempdir_in("/tmp")
}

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
