//! The door as a Streamable HTTP server, for clients that want a URL.
//!
//! Each conversation has a relay, a session in the gate and a connection to the server of its own.

mod conversation;
mod conversations;
mod respond;
mod routes;
mod streams;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::serve::ListenerExt;
use sneck_door::{Home, Identity, Link};
use sneck_http::BearerToken;
use sneck_os::signal::Signals;
use sneck_proto::DoorKind;

use self::conversations::Conversations;
use crate::{Backend, Ending, HubConfig, WORKERS};

/// What the door serves.
pub enum Behind {
    Server(Backend),
    Hub(Arc<HubConfig>),
}

/// Whoever has the token is this agent.
pub struct HttpClient {
    pub agent: String,
    pub token: BearerToken,
}

/// Serves `/mcp` on loopback until a signal. `ready` is told where.
pub fn listen(
    home: &Home,
    identity: Identity,
    behind: Behind,
    port: u16,
    clients: Vec<HttpClient>,
    ready: impl FnOnce(SocketAddr) -> std::io::Result<()>,
) -> Result<Ending> {
    sneck_os::process::raise_descriptor_limit();
    let runtime = crate::runtime(WORKERS)?;
    let listener = runtime.block_on(sneck_http::listen(Some(port), port))?;
    let link =
        Link::open(home, Identity { door: DoorKind::Command, server: None, ..identity.clone() })?;
    let conversations = Arc::new(Conversations::new(home, identity, behind)?);
    runtime.block_on(async {
        let signals = Signals::catch()?;
        ready(listener.local_addr()?)?;

        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let serving =
            axum::serve(listener, routes::router(Arc::clone(&conversations), clients.into()))
                .with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
        let serving = tokio::spawn(serving.into_future());
        tokio::task::spawn_blocking(|| signals.wait_for_stop()).await?;
        drop(stop);
        conversations.stop().await;
        let _answers_are_sent = tokio::time::timeout(Duration::from_secs(1), serving).await;
        anyhow::Ok(())
    })?;
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(Ending::sealed(home, &link, None))
}
