//! A sandbox's only way out: an HTTP proxy whose every connection is an action.

mod address;
pub mod https;
mod judge;
mod registries;
mod request;
mod upstream;

use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

pub use judge::{EgressJudge, allowed_by_policy};

use sneck_core::AllowedHost;
use sneck_os::tunnel::{self, AnySocket};

use self::judge::Hosts;
use self::request::ProxyRequest;

const HEAD_PATIENCE: Duration = Duration::from_secs(30);
const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

/// Connects to a port of the sandbox's own loopback, if something listens there.
type Inward = Box<dyn Fn(u16) -> Option<TcpStream> + Send + Sync>;

pub struct Proxy {
    pub judge: std::sync::Arc<EgressJudge>,
    /// The `Proxy-Authorization` to insist on, where other processes can reach the listener.
    pub authorization: Option<String>,
    pub inward: Inward,
}

/// An HTTP status, and what the client is told.
struct ProxyRefusal(&'static str, String);

impl Proxy {
    pub fn serve(self, listener: AnySocket) -> io::Result<()> {
        tunnel::listen(listener, move |client| {
            let _client_left = self.answer(client.into());
        })
    }

    fn answer(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(HEAD_PATIENCE))?;
        let from = client.peer_addr()?.port();
        let served = ProxyRequest::read(&mut client).and_then(|it| self.carry(&client, it, from));
        let Err(ProxyRefusal(status, text)) = served else { return Ok(()) };
        let head = "Content-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\
                    Proxy-Authenticate: Basic realm=\"sneck\"";
        let length = text.len() + 1;
        let answer =
            format!("HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {length}\r\n\r\n{text}\n");
        client.write_all(answer.as_bytes())?;
        // Closing on an unread body would reset the connection, and lose the answer.
        client.shutdown(Shutdown::Write)?;
        io::copy(&mut client, &mut io::sink()).map(drop)
    }

    fn carry(
        &self,
        mut client: &TcpStream,
        mut request: ProxyRequest,
        from: u16,
    ) -> Result<(), ProxyRefusal> {
        let (host, port) = (&request.host.clone(), request.port);
        let digest =
            |text: &Option<String>| text.as_ref().map(<sha2::Sha256 as sha2::Digest>::digest);
        // Comparing hashes leaks nothing through timing.
        if self.authorization.is_some()
            && digest(&self.authorization) != digest(&request.authorization)
        {
            let text = "sneck: this proxy serves only its own sandbox".into();
            return Err(ProxyRefusal("407 Proxy Authentication Required", text));
        }
        let hosts = self.judge.hosts();
        // Tests and development servers talk to themselves, which is no way out.
        let may_be_own = address::is_loopback(host) && !hosts.name(host, port);
        let own = may_be_own.then(|| (self.inward)(port)).flatten();
        // Whether it is TLS shows only once the tunnel seems to stand.
        let is_lent = own.is_none()
            && request.is_tunnel
            && request.first_bytes.is_empty()
            && self.judge.lender_for(host, port).is_some();
        if is_lent
            && (client.write_all(ESTABLISHED).is_err()
                || https::serve(&self.judge, client, (host, port), from))
        {
            return Ok(());
        }
        let mut server =
            own.map_or_else(|| connect(&self.judge, &hosts, &mut request, from), Ok)?;
        let mut begin = || {
            client.set_read_timeout(None).and_then(|()| server.set_nodelay(true))?;
            if request.is_tunnel && !is_lent {
                client.write_all(ESTABLISHED)?;
            }
            server.write_all(&request.first_bytes)
        };
        if begin().is_ok() {
            tunnel::join(client, server);
        }
        Ok(())
    }
}

fn connect(
    judge: &EgressJudge,
    hosts: &Hosts,
    request: &mut ProxyRequest,
    from: u16,
) -> Result<TcpStream, ProxyRefusal> {
    let to = (&*request.host.clone(), request.port);
    match upstream::Upstream::of(request) {
        Some(upstream) => judge.connect_by(hosts, to, from, || upstream.open(request)),
        None => judge.connect(hosts, to, from),
    }
}

/// To a secret's host, which the person has named with it.
fn connect_as_named(
    judge: &EgressJudge,
    (host, port): (&str, u16),
    from: u16,
) -> Result<TcpStream, ProxyRefusal> {
    let mut hosts = judge.hosts();
    hosts.0.push(AllowedHost { host: host.into(), port: Some(port) });
    let mut request = ProxyRequest {
        host: host.into(),
        port,
        is_tunnel: true,
        authorization: None,
        first_bytes: Vec::new(),
    };
    connect(judge, &hosts, &mut request, from)
}
