//! Opens TLS to a host for which a secret is lent, and carries each request as an action.

mod reply;
mod summary;

use std::convert::Infallible;
use std::io;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Request, Response, StatusCode, Uri, Version};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::Connect;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use parking_lot::Mutex;
use sneck_core::{AllowedHost, Outcome};
use tokio::task::{JoinHandle, spawn_blocking};

use super::{EgressJudge, ProxyRefusal};
use crate::lend::Lender;

const TLS_HANDSHAKE: u8 = 22;
/// How long a client has to begin TLS where that is expected, and on other ports, where it may be
/// waiting for the server to speak.
const PATIENCE: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(2)];
const DRAIN_PATIENCE: Duration = Duration::from_secs(5);

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// One connection from the sandbox.
struct Relay {
    judge: Arc<EgressJudge>,
    lender: Arc<Lender>,
    host: String,
    port: u16,
    from: u16,
    /// A WebSocket, which outlasts the connection's HTTP.
    upgraded: Mutex<Option<JoinHandle<()>>>,
}

/// Whether the client spoke TLS to such a host, and has been served. If not, nothing was read.
pub fn serve(
    judge: &Arc<EgressJudge>,
    client: &TcpStream,
    (host, port): (&str, u16),
    from: u16,
) -> bool {
    let Some(lender) = judge.lender_for(host, port) else { return false };
    let is_expected = port == 443 || lender.hosts().any(|it| it.port == Some(port));
    let mut first = [0];
    let peeked = client
        .set_read_timeout(Some(if is_expected { PATIENCE[0] } else { PATIENCE[1] }))
        .and_then(|()| client.peek(&mut first));
    if client.set_read_timeout(None).and(peeked).is_err() || first != [TLS_HANDSHAKE] {
        return false;
    }
    let (judge, lender) = (Arc::clone(judge), Arc::clone(lender));
    let relay = Arc::new(Relay {
        judge,
        lender,
        host: host.into(),
        port,
        from,
        upgraded: Mutex::default(),
    });
    if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
        let _client_left = runtime.block_on(relay.accept(client));
        let _closed_already = client.shutdown(std::net::Shutdown::Write);
    }
    true
}

fn asynchronous(stream: TcpStream) -> io::Result<tokio::net::TcpStream> {
    stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true))?;
    tokio::net::TcpStream::from_std(stream)
}

impl Relay {
    async fn accept(self: Arc<Self>, client: &TcpStream) -> Result<()> {
        let acceptor =
            tokio_rustls::TlsAcceptor::from(self.lender.authority.server_for(&self.host)?);
        let client = acceptor.accept(asynchronous(client.try_clone()?)?).await.inspect_err(|error| {
            let text = format!(
                "TLS to {} failed, where the sandbox opens it to lend a secret. The program has to trust the authorities in $SSL_CERT_FILE: {error}",
                self.host
            );
            self.judge.tell(self.from, &text);
        })?;
        let relay = Arc::clone(&self);
        let connect = tower::service_fn(move |_: Uri| {
            let relay = Arc::clone(&relay);
            async move {
                let connect = move || {
                    super::connect_as_named(&relay.judge, (&relay.host, relay.port), relay.from)
                };
                let server = spawn_blocking(connect).await?.map_err(|ProxyRefusal(_, text)| {
                    io::Error::other(text.trim_start_matches("sneck: "))
                })?;
                asynchronous(server).map(TokioIo::new)
            }
        });
        let tls =
            HttpsConnectorBuilder::new().with_tls_config(self.lender.authority.upstream.clone());
        // A client of HTTP/1.1 may want a WebSocket, which needs the same of the server.
        let connector = match client.get_ref().1.alpn_protocol() {
            Some(b"h2") => tls.https_only().enable_all_versions().wrap_connector(connect),
            _ => tls.https_only().enable_http1().wrap_connector(connect),
        };
        let (server, relay) =
            (Client::builder(TokioExecutor::new()).build(connector), Arc::clone(&self));
        let answer = hyper::service::service_fn(move |request| {
            let (relay, server) = (Arc::clone(&relay), server.clone());
            async move {
                let reply = Arc::clone(&relay).forward(server, request).await;
                Ok::<_, Infallible>(reply.unwrap_or_else(|error| {
                    let text = format!("sneck: a request to {} failed: {error:#}", relay.host);
                    relay.judge.tell(relay.from, &text);
                    reply::own(StatusCode::BAD_GATEWAY, text)
                }))
            }
        });
        let builder = auto::Builder::new(TokioExecutor::new());
        let served = builder.serve_connection_with_upgrades(TokioIo::new(client), answer).await;
        let upgraded = self.upgraded.lock().take();
        if let Some(upgraded) = upgraded {
            upgraded.await?;
        }
        served.map_err(|error| anyhow!(error))
    }

    /// A redirect goes back to the client, whose next request holds only the stand-in again.
    async fn forward(
        self: Arc<Self>,
        server: Client<impl Connect + Clone + Send + Sync + 'static, Body>,
        mut request: Request<Incoming>,
    ) -> Result<Response<Body>> {
        let upgrade = request.headers().get(header::UPGRADE);
        let wants_socket =
            upgrade.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let near_socket = wants_socket.then(|| hyper::upgrade::on(&mut request));
        let (mut head, body) = request.into_parts();
        // The server is asked for the site that was judged, whatever the request names.
        let site = AllowedHost { host: self.host.clone(), port: Some(self.port) }.to_string();
        let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
        head.uri = Uri::builder()
            .scheme("https")
            .authority(site.trim_end_matches(":443"))
            .path_and_query(path)
            .build()?;
        head.version = Version::HTTP_11;
        drop_hop_headers(&mut head.headers);
        for name in ["host", "expect", "sec-websocket-extensions"] {
            head.headers.remove(name);
        }
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if wants_socket {
            ask_for_socket(&mut head.headers);
        }

        let (summary, mut body) = summary::of(&head, body).await?;
        let relay = Arc::clone(&self);
        let permit = move || {
            let Self { judge, host, port, from, .. } = &*relay;
            judge.permit_request((host, *port), summary.arguments(&judge.repositories), *from)
        };
        let permit = match spawn_blocking(permit).await? {
            Ok(permit) => permit,
            Err(refusal) => {
                // A client that is still sending would see a reset, and not the answer.
                let drain = async { while let Some(Ok(_)) = body.frame().await {} };
                let _endless = tokio::time::timeout(DRAIN_PATIENCE, drain).await;
                return Ok(reply::own(StatusCode::FORBIDDEN, refusal));
            }
        };
        let relay = Arc::clone(&self);
        let sent = async move {
            let swap = move || {
                let scrubber = relay.lender.swap((&relay.host, relay.port), &mut head.headers)?;
                anyhow::Ok((head, scrubber))
            };
            let (head, scrubber) = spawn_blocking(swap).await??;
            anyhow::Ok((server.request(Request::from_parts(head, body)).await?, scrubber))
        };
        let sent = sent.await;
        let is_ok = sent.as_ref().is_ok_and(|(reply, _)| reply.status().as_u16() < 400);
        let (judge, outcome) =
            (Arc::clone(&self.judge), if is_ok { Outcome::Ok } else { Outcome::Error });
        spawn_blocking(move || judge.report(&permit, outcome)).await?;

        let (reply, scrubber) = sent?;
        match near_socket.filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS) {
            Some(near) => {
                let (reply, carrying) = reply::upgraded(reply, near, scrubber);
                *self.upgraded.lock() = Some(carrying);
                Ok(reply)
            }
            None => reply::scrubbed(reply, scrubber),
        }
    }
}

/// Those that are about one connection, and not about the message.
fn drop_hop_headers(headers: &mut HeaderMap) {
    if headers.remove(header::TRANSFER_ENCODING).is_some() {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in [
        "connection",
        "keep-alive",
        "upgrade",
        "http2-settings",
        "proxy-connection",
        "proxy-authorization",
        "alt-svc",
    ] {
        headers.remove(name);
    }
}

fn ask_for_socket(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}
