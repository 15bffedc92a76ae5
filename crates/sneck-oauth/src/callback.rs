//! The loopback page that the browser comes back to.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::Query;
use axum::http::StatusCode;
use axum::{Router, middleware, routing};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(300);

pub type Parameters = HashMap<String, String>;

pub struct Callback {
    pub url: String,
    listener: TcpListener,
    runtime: Runtime,
}

impl Callback {
    pub fn listen(port: Option<u16>) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(sneck_http::listen(port, 0))?;
        Ok(Self { url: format!("http://{}/callback", listener.local_addr()?), listener, runtime })
    }

    /// The first visit that knows `state`. Others are turned away, and end nothing.
    pub fn wait(self, state: &str) -> Result<Parameters> {
        let state = sneck_http::BearerToken::chosen(state).context("the state is empty")?;
        let (visits, mut visit) = mpsc::channel(1);
        let page = move |Query(parameters): Query<Parameters>| async move {
            if !parameters.get("state").is_some_and(|offered| state.is(offered)) {
                return (
                    StatusCode::BAD_REQUEST,
                    "This is not the sign-in that sneck waits for.\n",
                );
            }
            let _visited_already = visits.try_send(parameters);
            (StatusCode::OK, "sneck has the answer. Close this page and return to the terminal.\n")
        };
        let site = Router::new()
            .route("/callback", routing::get(page))
            .layer(middleware::from_fn(sneck_http::loopback_only));
        self.runtime.block_on(async {
            let (stop, stopped) = oneshot::channel::<()>();
            let serving = axum::serve(self.listener, site)
                .with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
            let serving = tokio::spawn(serving.into_future());
            let parameters = timeout(PATIENCE, visit.recv()).await;
            drop(stop);
            let _page_is_sent = timeout(Duration::from_secs(1), serving).await;
            parameters.ok().flatten().context("nobody signed in within five minutes")
        })
    }
}
