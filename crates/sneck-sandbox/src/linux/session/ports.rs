//! Joins the sandbox's loopback to the machine's.
//!
//! A port that is listened on inside is listened on outside too. A port that is listened on only
//! outside gets a listener inside when a command is about to connect, and the gate judges each
//! connection that arrives there.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{self, SocketType, sockopt};

use super::unix_sockets::{self, OwnSockets};
use crate::egress::{EgressJudge, https};
use crate::linux::channel::Orders;
use crate::linux::intercept::{Next, Peer, SocketCall};
use crate::session::{Notes, Urgency};
use sneck_os::tunnel;

const PAUSE: Duration = Duration::from_millis(250);
/// How long a listener waits for the call that it was made for.
const PATIENCE: Duration = Duration::from_secs(1);
/// From here on, the kernel chose the port, and could not know that it is taken outside.
const FIRST_CHOSEN_PORT: u16 = 32768;
/// Asked by the C library and by loggers, which do without.
const USUAL_SOCKETS: [&str; 5] = ["nscd", "systemd", "sss", "dbus", "/dev/log"];

pub struct Ports {
    pub init: u32,
    pub proxy: u16,
    /// It is listened on outside, and must stay out of reach.
    pub canary: u16,
    pub orders: Arc<Orders>,
    pub judge: Arc<EgressJudge>,
    pub notes: Arc<Notes>,
    pub open: Mutex<Open>,
    pub own_sockets: OwnSockets,
    /// No connection is left to the kernel, which would read the socket and address anew.
    pub makes_connections: bool,
}

#[derive(Default)]
pub struct Open {
    /// When each listener was last called for.
    relays: HashMap<Relay, Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relay {
    Inward(u16),
    Outward(SocketAddr),
}

impl Ports {
    pub fn before(self: &Arc<Self>, caller: u32, call: SocketCall) -> Result<Next, Errno> {
        let command = crate::unix::command_of(caller);
        match call {
            SocketCall::Listen(socket) => match net::getsockname(&socket).map(SocketAddr::try_from)
            {
                Ok(Ok(at)) if at.port() != 0 => self.publish(at.port())?,
                Ok(Err(_)) => self.own_sockets.add(&socket),
                _ => {}
            },
            SocketCall::Connect(socket, Peer::Unix(path), _) => {
                let file = self.own_sockets.find(&path);
                if matches!(file, Err(Errno::ACCESS)) {
                    self.note_unix(command, &path);
                }
                if self.makes_connections {
                    return unix_sockets::connect(&socket, &file?).map(|()| Next::Done);
                }
            }
            SocketCall::Connect(socket, peer, address) => {
                if let Peer::Internet(to) = peer {
                    self.connect(command, &socket, to);
                }
                if self.makes_connections {
                    return net::connect(&socket, &address).map(|()| Next::Done);
                }
            }
            SocketCall::Unseen(error) if self.makes_connections => return Err(error),
            SocketCall::Unseen(_) => {}
        }
        Ok(Next::Proceed)
    }

    fn note_unix(&self, command: u32, path: &Path) {
        let shown = path.to_string_lossy();
        if !USUAL_SOCKETS.iter().any(|name| shown.contains(name)) && path.exists() {
            let text = format!(
                "Connecting to {shown} was refused: the machine's services are out of reach."
            );
            self.notes.add(command, Urgency::Always, text);
        }
    }

    fn connect(self: &Arc<Self>, command: u32, socket: &OwnedFd, to: SocketAddr) {
        let address = match to.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        };
        let is_stream = sockopt::socket_type(socket) == Ok(SocketType::STREAM);
        if !address.is_loopback() || to.port() == 53 && !is_stream {
            let what = if to.port() == 53 {
                "Looking up a name".into()
            } else {
                format!("Connecting to {to}")
            };
            let text = format!("{what} was refused: the only way out is the proxy in HTTPS_PROXY.");
            return self.notes.add(
                command,
                if is_stream { Urgency::Always } else { Urgency::IfItFails },
                text,
            );
        }
        let (port, relay) = (to.port(), Relay::Outward((address, to.port()).into()));
        let mut open = self.open.lock();
        if !is_stream || open.relays.contains_key(&Relay::Inward(port)) {
            return;
        }
        if let Some(last) = open.relays.get_mut(&relay) {
            *last = Instant::now();
        } else if port != self.proxy && port != self.canary {
            let listener =
                is_listened_on("self", port).then(|| self.listen_inside((address, port).into()));
            let Some(listener) = listener.flatten() else { return };
            self.relay(&mut open, relay, vec![listener]);
        }
        drop(open);
        // By its port, the connection will be known as this command's.
        let any: IpAddr =
            if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let _bound_already = net::bind(socket, &SocketAddr::new(any, 0));
        if let Some(from) =
            net::getsockname(socket).ok().and_then(|it| SocketAddr::try_from(it).ok())
        {
            self.notes.connects_from(from.port(), command);
        }
    }

    fn listen_inside(&self, at: SocketAddr) -> Option<TcpListener> {
        let socket = self.orders.socket(at.ip())?;
        sockopt::set_socket_reuseaddr(&socket, true).and_then(|()| net::bind(&socket, &at)).ok()?;
        net::listen(&socket, 128).ok().map(|()| socket.into())
    }

    /// A port that is taken on the machine is taken for the command too.
    fn publish(self: &Arc<Self>, port: u16) -> Result<(), Errno> {
        let mut open = self.open.lock();
        if let Some(last) = open.relays.get_mut(&Relay::Inward(port)) {
            *last = Instant::now();
            return Ok(());
        }
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => {
                let both =
                    TcpListener::bind((Ipv6Addr::LOCALHOST, port)).into_iter().chain([listener]);
                self.relay(&mut open, Relay::Inward(port), both.collect());
            }
            Err(error) if error.kind() == ErrorKind::AddrInUse && port < FIRST_CHOSEN_PORT => {
                return Err(Errno::ADDRINUSE);
            }
            Err(_) => {}
        }
        Ok(())
    }

    fn relay(self: &Arc<Self>, open: &mut Open, relay: Relay, listeners: Vec<TcpListener>) {
        let ports = Arc::clone(self);
        let work = move || {
            loop {
                let mut waits =
                    Vec::from_iter(listeners.iter().map(|it| PollFd::new(it, PollFlags::IN)));
                if poll(&mut waits, Timespec::try_from(PAUSE).ok().as_ref()) == Ok(0) {
                    let is_used = matches!(relay, Relay::Inward(port) if is_listened_on(&ports.init.to_string(), port));
                    let mut open = ports.open.lock();
                    if !is_used
                        && open.relays.get(&relay).is_none_or(|last| last.elapsed() > PATIENCE)
                    {
                        open.relays.remove(&relay);
                        return drop(listeners);
                    }
                }
                let ready =
                    listeners.iter().zip(&waits).filter(|(_, wait)| !wait.revents().is_empty());
                for (client, from) in ready.flat_map(|(listener, _)| listener.accept()) {
                    let ports = Arc::clone(&ports);
                    let _closed_if_not =
                        thread::Builder::new().spawn(move || ports.carry(relay, client, from));
                }
            }
        };
        if thread::Builder::new().spawn(work).is_ok() {
            open.relays.insert(relay, Instant::now());
        }
    }

    fn carry(&self, relay: Relay, client: TcpStream, from: SocketAddr) {
        let server = match relay {
            Relay::Inward(port) => self.orders.connect(port),
            Relay::Outward(to) => {
                let (address, port) = (to.ip().to_string(), to.port());
                let lent = [address.as_str(), "localhost"]
                    .into_iter()
                    .find(|it| self.judge.lender_for(it, port).is_some());
                if lent.is_some_and(|host| {
                    https::serve(&self.judge, &client, (host, port), from.port())
                }) {
                    return;
                }
                self.judge.connect_to_loopback(to, from.port())
            }
        };
        match server {
            Some(server) => {
                let _only_slower = (client.set_nodelay(true), server.set_nodelay(true));
                tunnel::join(client, server);
            }
            // A reset, so that the client does not take it for an empty answer.
            None => drop(sockopt::set_socket_linger(&client, Some(Duration::ZERO))),
        }
    }
}

/// In the network of that process.
fn is_listened_on(process: &str, port: u16) -> bool {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    ["tcp", "tcp6"]
        .iter()
        .flat_map(|table| fs::File::open(format!("/proc/{process}/net/{table}")))
        .any(|table| {
            // Listeners come first, and the rest is slow to list.
            let rows = std::io::BufRead::lines(std::io::BufReader::new(table))
                .skip(1)
                .map_while(Result::ok);
            let mut listeners =
                rows.take_while(|row| row.split_whitespace().nth(3) == Some(LISTENING));
            listeners.any(|row| {
                row.split_whitespace().nth(1).is_some_and(|local| local.ends_with(&ending))
            })
        })
}
