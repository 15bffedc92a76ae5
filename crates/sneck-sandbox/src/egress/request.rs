//! Reads the head of a request to the proxy.

use std::io::Read;

use sneck_core::AllowedHost;

use super::ProxyRefusal;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 256;
/// `Host` is written anew, so that the server is asked for the site that was judged.
const DROPPED: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

#[derive(Debug)]
pub struct ProxyRequest {
    pub host: String,
    pub port: u16,
    pub is_tunnel: bool,
    pub authorization: Option<String>,
    /// For the server: the head, unless this is a tunnel, and whatever came after it.
    pub first_bytes: Vec<u8>,
}

fn bad(why: impl std::fmt::Display) -> ProxyRefusal {
    ProxyRefusal("400 Bad Request", format!("sneck: [unreadable] {why}"))
}

impl ProxyRequest {
    pub(super) fn read(client: &mut impl Read) -> Result<Self, ProxyRefusal> {
        let (mut bytes, mut chunk) = (Vec::new(), [0; 4096]);
        let mut client = client.take(MAX_HEAD_BYTES);
        while client.limit() > 0 {
            let length = client.read(&mut chunk).ok().filter(|length| *length > 0);
            let news = length.and_then(|length| chunk.get(..length));
            bytes.extend_from_slice(news.ok_or_else(|| bad("the request ends early"))?);
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Request::new(&mut headers);
            let parsed = head.parse(&bytes).map_err(|error| match error {
                httparse::Error::TooManyHeaders => {
                    bad(format!("the request is over the limit of {MAX_HEADERS} headers"))
                }
                error => bad(format!("this is not HTTP: {error}")),
            })?;
            if let httparse::Status::Complete(end) = parsed {
                let mut request = Self::of(&head)?;
                request.first_bytes.extend_from_slice(bytes.get(end..).unwrap_or_default());
                return Ok(request);
            }
        }
        Err(bad("the request's head is over the limit of 64 KiB"))
    }

    fn of(head: &httparse::Request) -> Result<Self, ProxyRefusal> {
        let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
        let is_tunnel = method == "CONNECT";
        let (authority, path) = match target.split_at_checked("http://".len()) {
            _ if is_tunnel => (target, ""),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http://") => {
                rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))
            }
            _ => return Err(bad("this proxy takes CONNECT, or a request for an http:// URL")),
        };
        let AllowedHost { host, port } = authority.parse().map_err(bad)?;
        let port = port.or((!is_tunnel).then_some(80)).filter(|_| !host.contains('*'));
        let port = port.ok_or_else(|| bad("name one host and its port"))?;
        let header =
            |name| head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        let authorization =
            header("proxy-authorization").map(|it| String::from_utf8_lossy(it.value).into_owned());
        let mut first_bytes = Vec::new();
        if !is_tunnel {
            let slash = if path.starts_with('/') { "" } else { "/" };
            let minor = head.version.unwrap_or(1);
            // The client's next request may be for another host, so it must connect again.
            let connection = if header("upgrade").is_some() { "upgrade, close" } else { "close" };
            first_bytes = format!(
                "{method} {slash}{path} HTTP/1.{minor}\r\nHost: {authority}\r\nConnection: {connection}\r\n"
            )
            .into_bytes();
            let is_kept = |name: &str| !DROPPED.iter().any(|it| it.eq_ignore_ascii_case(name));
            for header in head.headers.iter().filter(|header| is_kept(header.name)) {
                first_bytes.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
            first_bytes.extend(b"\r\n");
        }
        Ok(Self { host, port, is_tunnel, authorization, first_bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ProxyRequest, String> {
        ProxyRequest::read(&mut text.as_bytes()).map_err(|ProxyRefusal(_, why)| why)
    }

    #[test]
    fn the_server_is_asked_for_the_site_that_was_judged() {
        let request = read(
            "POST HTTP://A.example?q HTTP/1.1\r\nHost: b.example\r\nProxy-Authorization: x\r\n\
             Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi",
        )
        .unwrap();
        assert_eq!((request.host.as_str(), request.port), ("a.example", 80));
        assert_eq!(
            String::from_utf8(request.first_bytes).unwrap(),
            "POST /?q HTTP/1.1\r\nHost: A.example\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi"
        );
    }

    #[test]
    fn a_tunnel_keeps_the_bytes_sent_ahead() {
        let request = read("CONNECT [::1]:443 HTTP/1.1\r\n\r\nhello").unwrap();
        assert_eq!((request.host.as_str(), request.port), ("::1", 443));
        assert_eq!(request.first_bytes, b"hello");
    }

    #[test]
    fn a_target_that_is_not_one_plain_host_is_refused() {
        for line in [
            "GET /",
            "GET https://a.example/",
            "GET http://a.example@b.example/",
            "GET http://a.example\\b.example/",
            "GET http://a.example#b.example/",
            "CONNECT a.example",
            "CONNECT *.example:443",
            "CONNECT 2130706433:80",
        ] {
            assert!(read(&format!("{line} HTTP/1.1\r\n\r\n")).is_err(), "{line}");
        }
        let endless = format!("GET http://a.example/{}", "a".repeat(1 << 20));
        assert!(read(&endless).unwrap_err().contains("64 KiB"));
    }
}
