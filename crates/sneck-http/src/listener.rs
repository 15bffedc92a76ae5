use std::io;
use std::net::Ipv4Addr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use crate::is_loopback;

/// Binds loopback. A named port must be free; a taken `usual` one gives way to any other.
pub async fn listen(named: Option<u16>, usual: u16) -> io::Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (bind(named.unwrap_or(usual)).await, named) {
        (Err(error), Some(port)) => {
            Err(io::Error::other(format!("cannot listen on port {port}: {error}")))
        }
        (Err(_), None) => bind(0).await,
        (listener, _) => listener,
    }
}

/// Middleware that keeps web pages out: a rebound name shows in `Host`, another site in `Origin`.
pub async fn loopback_only(request: Request, next: Next) -> Response {
    if is_local(request.headers()) {
        return next.run(request).await;
    }
    let why = "sneck: [loopback-only] Host must be this machine, and Origin, if any, the same\n";
    (StatusCode::FORBIDDEN, why).into_response()
}

fn is_local(headers: &HeaderMap) -> bool {
    let mut hosts = headers.get_all(header::HOST).iter().map(|host| host.to_str());
    let (Some(Ok(host)), None) = (hosts.next(), hosts.next()) else { return false };
    let mut origins = headers.get_all(header::ORIGIN).iter();
    host.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host()))
        && origins.all(|origin| origin.as_bytes().strip_prefix(b"http://") == Some(host.as_bytes()))
}

/// The bearer token that a listener wants.
#[derive(Clone)]
pub struct BearerToken(String);

impl BearerToken {
    pub fn random() -> io::Result<Self> {
        Ok(Self(hex::encode(sneck_core::random::<24>()?)))
    }

    /// `None` for a blank text, which would let everyone in.
    pub fn chosen(text: &str) -> Option<Self> {
        Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Self(text.to_owned()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }

    pub fn is_bearer_in(&self, headers: &HeaderMap) -> bool {
        let credentials = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, offered)| {
            scheme.eq_ignore_ascii_case("bearer") && self.is(offered.trim())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machines_own_pages_get_in() {
        for (host, origin, expected) in [
            ("127.0.0.1:7", None, true),
            ("[::1]:7", Some("http://[::1]:7"), true),
            ("localhost:7", Some("http://localhost:8"), false),
            ("localhost:7", Some("null"), false),
            ("localhost.example:7", None, false),
        ] {
            let origin = origin.map(|origin| (header::ORIGIN, origin.parse().unwrap()));
            let headers =
                [(header::HOST, host.parse().unwrap())].into_iter().chain(origin).collect();
            assert_eq!(is_local(&headers), expected, "{host}");
        }
    }
}
