//! The listener, and who may use it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use axum::extract::{Request as HttpRequest, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use serde_json::json;
use sneck_core::routing::Routing;
use sneck_door::{Home, Identity, Link};
use sneck_http::BearerToken;
use sneck_proto::DoorKind;
use tokio::runtime::Runtime;
use tokio::task::{JoinHandle, block_in_place};

use crate::api::Api;
use crate::call::RoutedCall;
use crate::failure::RouterError;
use crate::gate::GateLinks;
use crate::request::ModelRequest;
use crate::route::Turns;
use crate::upstream::forwarded_headers;

const USUAL_PORT: u16 = 7477;
const MAX_REQUEST_BYTES: usize = 50 << 20;

/// Serves until it is dropped.
pub struct Router {
    pub port: u16,
    shared: Arc<Shared>,
    served: JoinHandle<std::io::Result<()>>,
    runtime: Runtime,
}

struct Shared {
    token: BearerToken,
    gate: GateLinks,
    turns: Turns,
}

impl Router {
    pub fn start(
        home: &Home,
        agent: String,
        cwd: Option<PathBuf>,
        port: Option<u16>,
        token: BearerToken,
    ) -> Result<Self> {
        let identity =
            Identity { agent, door: DoorKind::Router, conversation: None, server: None, cwd };
        let gate = GateLinks::new(Link::open(home, identity)?);
        let settings = gate.settings().map_err(|failure| {
            anyhow!("{}", failure.message.strip_prefix("sneck: ").unwrap_or(&failure.message))
        })?;
        for why in settings.upstreams.iter().filter_map(|upstream| upstream.as_ref().err()) {
            tracing::warn!("{why}");
        }
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(sneck_http::listen(port, USUAL_PORT))?;
        let port = listener.local_addr()?.port();
        let shared = Arc::new(Shared { token, gate, turns: Turns::default() });
        let app = axum::Router::new()
            .fallback(handle)
            .layer(axum::middleware::from_fn(sneck_http::loopback_only))
            .with_state(Arc::clone(&shared));
        // Otherwise a small event waits for the one before it to be acknowledged.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let served = runtime.spawn(axum::serve(listener, app).into_future());
        Ok(Self { port, shared, served, runtime })
    }

    /// Returns once the calls that have ended are settled.
    pub fn flush(&self) -> Result<()> {
        Ok(self.shared.gate.link.flush()?)
    }

    pub fn wait(self) -> Result<()> {
        Ok(self.runtime.block_on(self.served)??)
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: HttpRequest) -> Response {
    // SDKs disagree on whether a base URL ends in `/v1`, so the path may have it twice or never.
    let path = request.uri().path().trim_start_matches("/v1").trim_end_matches('/');
    let api = Api::ALL.into_iter().find(|api| api.path() == path);
    let answer = match (request.method(), api) {
        _ if !shared.admits(request.headers()) => {
            let reason = "Use the router's SNECK_TOKEN as the API key.";
            Err(RouterError::new(StatusCode::UNAUTHORIZED, "token", reason))
        }
        (&Method::POST, Some(api)) => shared.call(api, request).await,
        (&Method::GET, None) if path == "/models" => shared.models(),
        // Codex tries a WebSocket first, and on this status turns to HTTP at once.
        (&Method::GET, Some(Api::Responses)) => Err(RouterError::new(
            StatusCode::UPGRADE_REQUIRED,
            "unknown-endpoint",
            "The router serves no WebSocket; use POST.",
        )),
        _ => {
            let paths = Api::ALL.map(|api| format!("/v1{}", api.path())).join(", ");
            let reason = format!("The router serves POST {paths}, and GET /v1/models.");
            Err(RouterError::new(StatusCode::NOT_FOUND, "unknown-endpoint", reason))
        }
    };
    answer.unwrap_or_else(|failure| failure.response(api.unwrap_or(Api::Chat)))
}

impl Shared {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let key = headers.get("x-api-key").and_then(|key| key.to_str().ok());
        self.token.is_bearer_in(headers) || key.is_some_and(|key| self.token.is(key.trim()))
    }

    async fn call(&self, api: Api, request: HttpRequest) -> Result<Response, RouterError> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, MAX_REQUEST_BYTES).await.map_err(|_| {
            let reason = "The request is over the limit of 50 MiB, or was cut short.";
            RouterError::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", reason)
        })?;
        let (request, settings) = block_in_place(|| {
            Ok::<_, RouterError>((ModelRequest::parse(api, body.into())?, self.gate.settings()?))
        })?;
        let request = ModelRequest {
            headers: forwarded_headers(api, &head.headers, self.token.reveal()),
            query: head.uri.query().map(String::from),
            ..request
        };
        RoutedCall { gate: &self.gate, turns: &self.turns, settings: &settings, request: &request }
            .answer()
            .await
    }

    /// Those that the policy names, with the members that either API's clients read.
    fn models(&self) -> Result<Response, RouterError> {
        let settings = block_in_place(|| self.gate.settings())?;
        let Routing { routes, prices, baseline, .. } = &settings.routing;
        let routed = routes.iter().flat_map(|route| &route.models);
        let named: BTreeSet<_> =
            routed.chain(prices.iter().map(|it| &it.0)).chain(baseline).collect();
        let auto = (!routes.is_empty()).then_some(Routing::AUTO);
        let entry = |id| {
            json!({
                "id": id, "object": "model", "created": 0, "owned_by": "sneck",
                "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z",
            })
        };
        let data: Vec<_> =
            auto.into_iter().chain(named.into_iter().map(String::as_str)).map(entry).collect();
        Ok(axum::Json(json!({ "object": "list", "data": data, "has_more": false })).into_response())
    }
}
