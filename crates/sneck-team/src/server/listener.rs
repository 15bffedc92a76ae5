//! A port, with TLS unless it is on loopback.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::database::{certificates, read_pem};

/// For a handshake, and for a request's head.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    /// `tls` is the PEM files of the certificate's chain and of its key.
    pub async fn bind(address: SocketAddr, tls: Option<(&Path, &Path)>) -> Result<Self> {
        ensure!(
            tls.is_some() || address.ip().is_loopback(),
            "[tls-only] away from loopback the server needs TLS; give --tls-cert and --tls-key"
        );
        let tls = tls.map(|(chain, key)| acceptor(chain, key)).transpose()?;
        let socket = TcpListener::bind(address).await;
        Ok(Self { socket: socket.with_context(|| format!("cannot listen on {address}"))?, tls })
    }

    pub fn url(&self) -> Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.socket.local_addr()?))
    }

    pub(super) async fn serve(mut self, routes: Router) {
        loop {
            let (stream, _) = axum::serve::Listener::accept(&mut self.socket).await;
            let (tls, routes) = (self.tls.clone(), routes.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true)?;
                match tls {
                    Some(tls) => {
                        answer(timeout(PATIENCE, tls.accept(stream)).await??, routes).await
                    }
                    None => answer(stream, routes).await,
                }
            });
        }
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router) -> Result<()> {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    Ok(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await?)
}

fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let secret = PrivateKeyDer::from_pem_slice(read_pem(key)?.as_bytes()).ok();
    let secret =
        secret.with_context(|| format!("{} holds no private key in PEM", key.display()))?;
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(sneck_http::cryptography()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates(chain)?, secret)
        .context("the key of --tls-key does not fit the certificate")?;
    Ok(Arc::new(config).into())
}
