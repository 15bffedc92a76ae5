//! The listener, and who gets in.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Query, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use sneck_door::Home;
use sneck_http::BearerToken;
use sneck_log::encryption::UnlockedKey;
use sneck_os::signal::Signals;
use sneck_proto::Operation;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch::Sender;

use crate::app::{App, DashboardStatus, SharedCommands, Verification};
use crate::control::Control;
use crate::{api, assets, watch};

const USUAL_PORT: u16 = 7431;

pub struct Dashboard {
    app: Arc<App>,
    tokens: Arc<DashboardTokens>,
    address: String,
    listener: TcpListener,
    runtime: Runtime,
}

/// No cookie carries them: a browser would send it to every other port of this machine.
struct DashboardTokens {
    token: BearerToken,
    /// Good for one redirect to the token.
    ticket: Mutex<Option<BearerToken>>,
}

#[derive(Default, serde::Deserialize)]
struct Credentials {
    token: Option<String>,
    ticket: Option<String>,
}

impl Dashboard {
    /// The gate refuses the token to an agent, as it does an approval.
    pub fn listen(
        home: &Home,
        port: Option<u16>,
        payload_key: Option<Arc<UnlockedKey>>,
        commands: SharedCommands,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(sneck_http::listen(port, USUAL_PORT))?;
        let control = Control::new(home)?;
        let token = BearerToken::chosen(&control.operate(Operation::MintDashboardToken)?);
        let tokens = DashboardTokens {
            token: token.context("the gate gave no token")?,
            ticket: Mutex::new(Some(BearerToken::random()?)),
        };
        let verification = Verification::last_failure(home);
        let status = Sender::new(DashboardStatus { verification, ..DashboardStatus::default() });
        let (home, (index, looking)) = (home.clone(), Default::default());
        Ok(Self {
            app: Arc::new(App { home, control, commands, payload_key, index, status, looking }),
            tokens: Arc::new(tokens),
            address: format!("http://{}/", listener.local_addr()?),
            listener,
            runtime,
        })
    }

    pub fn url(&self) -> String {
        format!("{}?token={}", self.address, self.tokens.token.reveal())
    }

    /// For a browser's command line, which every process of the machine can read.
    pub fn one_time_url(&self) -> String {
        let ticket = self.tokens.ticket.lock();
        format!("{}?ticket={}", self.address, ticket.as_ref().map_or("", BearerToken::reveal))
    }

    /// Returns when the process is told to end.
    pub fn serve(self) -> Result<()> {
        let Self { app, tokens, listener, runtime, .. } = self;
        watch::start(&app)?;
        let routes = assets::of_machine(tokens.token.reveal())
            .merge(api::routes(app))
            .layer(middleware::from_fn_with_state(tokens, with_token))
            .layer(middleware::from_fn(sneck_http::loopback_only))
            .layer(middleware::map_response(assets::with_headers));
        let served = runtime.block_on(async {
            let mut signals = Signals::catch()?;
            tokio::select! {
                served = axum::serve(listener, routes).into_future() => served,
                _ = tokio::task::spawn_blocking(move || signals.wait()) => Ok(()),
            }
        });
        runtime.shutdown_background();
        Ok(served?)
    }
}

async fn with_token(
    State(tokens): State<Arc<DashboardTokens>>,
    request: Request,
    next: Next,
) -> Response {
    let DashboardTokens { token, ticket } = &*tokens;
    let Query(offered) = Query::<Credentials>::try_from_uri(request.uri()).unwrap_or_default();
    // A page, a script and an event stream are fetched without headers of our choosing.
    let in_address = offered.token.as_deref().or(assets::token_in(request.uri().path()));
    let only_reads = request.method() == Method::GET;
    if token.is_bearer_in(request.headers())
        || only_reads && in_address.is_some_and(|it| token.is(it))
    {
        return next.run(request).await;
    }
    let fits = |ticket: &mut BearerToken| offered.ticket.as_ref().is_some_and(|it| ticket.is(it));
    if ticket.lock().take_if(fits).is_some() {
        return Redirect::to(&format!("/?token={}", token.reveal())).into_response();
    }
    let why = "sneck: [token] Open the address that `sneck dashboard` printed, with its token. \
               Each run has a new one.\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], why).into_response()
}
