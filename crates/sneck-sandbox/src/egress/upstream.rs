//! The user's own proxy, through which permitted connections go on.

use std::env;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use sneck_core::AllowedHost;

use super::address;
use super::request::ProxyRequest;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 16 << 10;

pub struct Upstream {
    proxy: AllowedHost,
    /// A whole line, or nothing.
    authorization: String,
}

fn variable(name: &str) -> Option<String> {
    let names = [name.to_ascii_lowercase(), name.into()];
    names.iter().flat_map(env::var).find(|value| !value.trim().is_empty())
}

impl Upstream {
    /// `None` if the connection is made directly. Only a proxy that speaks plain HTTP counts.
    pub fn of(request: &ProxyRequest) -> Option<Self> {
        let ProxyRequest { host, port, .. } = request;
        let is_exempt = |entry: &str| {
            let name = entry.trim().trim_start_matches("*.").trim_start_matches('.');
            name.parse().is_ok_and(|it: AllowedHost| {
                it.port.is_none_or(|only| only == *port)
                    && (it.host == "*" || format!(".{host}").ends_with(&format!(".{}", it.host)))
            })
        };
        let is_near =
            address::is_loopback(host) || host.parse().is_ok_and(|it| !address::is_public(it));
        if is_near || variable("NO_PROXY").is_some_and(|list| list.split(',').any(is_exempt)) {
            return None;
        }
        let own = variable(if request.is_tunnel { "HTTPS_PROXY" } else { "HTTP_PROXY" });
        let url = own.or_else(|| variable("ALL_PROXY"))?;
        let authority = url.trim().trim_start_matches("http://").trim_end_matches('/');
        let (login, place) = authority.rsplit_once('@').unwrap_or(("", authority));
        let login =
            BASE64_STANDARD.encode(Vec::from_iter(percent_encoding::percent_decode_str(login)));
        let authorization = match login.as_str() {
            "" => String::new(),
            login => format!("Proxy-Authorization: Basic {login}\r\n"),
        };
        Some(Self {
            proxy: place.parse().ok().filter(|_| !authority.contains("://"))?,
            authorization,
        })
    }

    /// A plain request is rewritten for the proxy.
    pub fn open(&self, request: &mut ProxyRequest) -> io::Result<TcpStream> {
        let addresses =
            (self.proxy.host.as_str(), self.proxy.port.unwrap_or(80)).to_socket_addrs()?;
        let attempt = super::judge::first_to_answer(&Vec::from_iter(addresses));
        let (mut stream, authorization) = (attempt?, &self.authorization);
        let target = AllowedHost { host: request.host.clone(), port: Some(request.port) };
        if !request.is_tunnel {
            let bytes = &mut request.first_bytes;
            let after =
                |bytes: &[u8], mark| bytes.iter().position(|it| *it == mark).map_or(0, |at| at + 1);
            let (path, headers) = (after(bytes, b' '), after(bytes, b'\n'));
            bytes.splice(headers..headers, authorization.bytes());
            bytes.splice(path..path, format!("http://{target}").bytes());
            return Ok(stream);
        }
        stream.write_all(
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n")
                .as_bytes(),
        )?;
        stream.set_read_timeout(Some(PATIENCE))?;
        // Byte by byte, since what follows the head is the server's.
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let head = String::from_utf8_lossy(&head);
        match head.split(' ').nth(1).and_then(|status| status.get(..3)?.parse::<u16>().ok()) {
            Some(200..300) => stream.set_read_timeout(None).map(|()| stream),
            status => Err(io::Error::other(format!(
                "your own proxy answers {}",
                status.unwrap_or_default()
            ))),
        }
    }
}
