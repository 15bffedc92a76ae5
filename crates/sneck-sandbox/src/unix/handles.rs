//! Passes open files to another process, with one short message.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::retry_on_intr;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

#[cfg(target_os = "linux")]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::NOSIGNAL, RecvFlags::CMSG_CLOEXEC);
/// macOS has neither, so its back end closes all but the streams in each command that it starts.
#[cfg(not(target_os = "linux"))]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::empty(), RecvFlags::empty());

pub fn send(socket: impl AsFd, message: &[u8], handles: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if !handles.is_empty() {
        extra.push(SendAncillaryMessage::ScmRights(handles));
    }
    retry_on_intr(|| net::sendmsg(&socket, &[IoSlice::new(message)], &mut extra, FLAGS.0))?;
    Ok(())
}

/// With the length of the message.
pub fn receive(socket: impl AsFd, message: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        net::recvmsg(&socket, &mut [IoSliceMut::new(&mut *message)], &mut extra, FLAGS.1)
    })?;
    let handles = extra.drain().find_map(|part| match part {
        RecvAncillaryMessage::ScmRights(handles) => Some(handles.collect()),
        _ => None,
    });
    Ok((received.bytes, handles.unwrap_or_default()))
}
