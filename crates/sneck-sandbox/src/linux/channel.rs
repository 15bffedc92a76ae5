//! Messages between the supervisor and the sandbox's first process.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use parking_lot::Mutex;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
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
    /// Asks for a socket of the sandbox's network, and is sent back with it.
    Socket {
        is_v6: bool,
    },
    /// A session's sandbox takes commands.
    Ready,
    /// With a command's three streams, and a file that holds the job.
    Run,
    /// Its process, or the error's number.
    Started(Result<u32, i32>),
    /// Its process and wait status.
    Exited(u32, i32),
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

    pub fn send(&self, message: InitMessage, handles: &[BorrowedFd]) -> io::Result<()> {
        crate::unix::handles::send(&self.0, &serde_json::to_vec(&message)?, handles)
    }

    /// `None` once the other side has ended.
    pub fn receive(&self) -> Option<(InitMessage, Vec<OwnedFd>)> {
        let mut bytes = [0; 64];
        let (length, handles) = crate::unix::handles::receive(&self.0, &mut bytes).ok()?;
        Some((serde_json::from_slice(bytes.get(..length)?).ok()?, handles))
    }

    /// Carries out an order that any sandbox takes.
    pub fn answer(&self, order: InitMessage) {
        if let InitMessage::Socket { is_v6 } = order {
            let family = if is_v6 { AddressFamily::INET6 } else { AddressFamily::INET };
            let socket =
                net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None).ok();
            let _supervisor_left = self.send(order, socket.as_ref().map(AsFd::as_fd).as_slice());
        }
    }
}

/// The supervisor's end of its orders.
pub struct Orders {
    pub channel: Channel,
    one_at_a_time: Mutex<()>,
}

impl Orders {
    pub fn new(channel: Channel) -> Self {
        Self { channel, one_at_a_time: Mutex::new(()) }
    }

    pub fn ask(
        &self,
        order: InitMessage,
        handles: &[BorrowedFd],
    ) -> Option<(InitMessage, Vec<OwnedFd>)> {
        let _turn = self.one_at_a_time.lock();
        self.channel.send(order, handles).ok()?;
        self.channel.receive()
    }

    pub fn socket(&self, address: IpAddr) -> Option<OwnedFd> {
        self.ask(InitMessage::Socket { is_v6: address.is_ipv6() }, &[])?.1.pop()
    }

    /// To a port of the sandbox's own loopback.
    pub fn connect(&self, port: u16) -> Option<TcpStream> {
        [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].into_iter().find_map(|address| {
            let socket = self.socket(address)?;
            net::connect(&socket, &SocketAddr::new(address, port)).ok().map(|()| socket.into())
        })
    }

    /// Ends a session's sandbox.
    pub fn close(&self) {
        let _already_closed = net::shutdown(&self.channel.0, net::Shutdown::Both);
    }
}
