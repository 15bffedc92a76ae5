//! A sandbox's only way out: an HTTP proxy whose every connection is an action.

mod address;
mod judge;
mod registries;
mod request;
mod upstream;

use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

pub use judge::{EgressJudge, allowed_by_policy};

use sneck_os::tunnel::{self, AnySocket};

use self::request::ProxyRequest;

const HEAD_PATIENCE: Duration = Duration::from_secs(30);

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
        let opened = ProxyRequest::read(&mut client)
            .and_then(|mut request| Ok((self.open(&mut request, from)?, request)));
        match opened {
            Ok((mut server, request)) => {
                client.set_read_timeout(None)?;
                server.set_nodelay(true)?;
                if request.is_tunnel {
                    client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
                }
                server.write_all(&request.first_bytes)?;
                tunnel::join(client, server);
            }
            Err(ProxyRefusal(status, text)) => {
                let head = "Content-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\
                            Proxy-Authenticate: Basic realm=\"sneck\"";
                let length = text.len() + 1;
                let answer = format!(
                    "HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {length}\r\n\r\n{text}\n"
                );
                client.write_all(answer.as_bytes())?;
                // Closing on an unread body would reset the connection, and lose the answer.
                client.shutdown(Shutdown::Write)?;
                io::copy(&mut client, &mut io::sink())?;
            }
        }
        Ok(())
    }

    fn open(&self, request: &mut ProxyRequest, from: u16) -> Result<TcpStream, ProxyRefusal> {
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
        if address::is_loopback(host)
            && !hosts.name(host, port)
            && let Some(own) = (self.inward)(port)
        {
            return Ok(own);
        }
        match upstream::Upstream::of(request) {
            Some(upstream) => {
                self.judge.connect_by(&hosts, (host, port), from, || upstream.open(request))
            }
            None => self.judge.connect(&hosts, (host, port), from),
        }
    }
}
