//! Messages between the supervisor and the sandbox's first process.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::io::retry_on_intr;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum InitMessage {
    /// With the proxy's listener.
    Proxy,
    /// With the doors' listener.
    Doors,
    /// With the sandbox's `/`.
    Root,
    /// With the listener for its calls on files.
    Calls,
    Stopped,
    /// The command's wait status.
    Ended(i32),
    Signal(i32),
    /// Asks for a connection to the sandbox's own loopback, and is sent back with it.
    Connect(u16),
}

pub struct Channel(OwnedFd);

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((Self(one), Self(other)))
    }

    pub fn send(&self, message: InitMessage, socket: Option<BorrowedFd>) -> io::Result<()> {
        let bytes = serde_json::to_vec(&message)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        if socket.is_some() {
            extra.push(SendAncillaryMessage::ScmRights(socket.as_slice()));
        }
        retry_on_intr(|| {
            net::sendmsg(&self.0, &[IoSlice::new(&bytes)], &mut extra, SendFlags::NOSIGNAL)
        })?;
        Ok(())
    }

    /// `None` once the other side has ended.
    pub fn receive(&self) -> Option<(InitMessage, Option<OwnedFd>)> {
        let mut bytes = [0; 64];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        let received = retry_on_intr(|| {
            net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut bytes)], &mut extra, flags)
        });
        let message = serde_json::from_slice(bytes.get(..received.ok()?.bytes)?).ok()?;
        let socket = extra.drain().find_map(|part| match part {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        Some((message, socket))
    }
}
