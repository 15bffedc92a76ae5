//! The HTTP server.

mod dashboard_api;
mod failure;
mod listener;
mod machine_api;
mod monitoring;
mod sender;
mod signing_in;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router, middleware};
pub use listener::Listener;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::announcements::Announcements;
use crate::oidc::Provider;
use crate::{Team, database, retention};

/// Asking, unlike listening for a notice, needs no care when the database comes back.
const NEWS_INTERVAL: Duration = Duration::from_millis(250);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(600);
const DATABASE_PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_SEARCH: Duration = Duration::from_secs(20);
const SIGN_INS_AT_ONCE: usize = 8;

type Shared = State<Arc<App>>;
type Reply<T> = Result<Json<T>, failure::Failure>;

/// One copy of the server. It holds nothing that the database does not.
struct App {
    team: Team,
    announcements: watch::Sender<Announcements>,
    /// Leaves connections free for check-ins, so that uploads hold up no freeze.
    uploads: Semaphore,
    metrics: monitoring::Metrics,
    provider: Option<Provider>,
    /// Anyone can begin one, and it takes a thread while the provider answers.
    sign_ins: Arc<Semaphore>,
}

impl App {
    async fn latest_announcements(&self) -> Result<Announcements> {
        let known = self.announcements.borrow().clone();
        timeout(DATABASE_PATIENCE, known.refreshed(&self.team)).await?
    }
}

/// Serves until it is dropped. `on_ready` is called once requests can be answered.
pub async fn serve(
    mut team: Team,
    listener: Listener,
    provider: Option<Provider>,
    on_ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    team.longest_search = LONGEST_SEARCH;
    let app = Arc::new(App {
        announcements: watch::Sender::new(Announcements::default().refreshed(&team).await?),
        uploads: Semaphore::new(database::CONNECTIONS / 2),
        metrics: monitoring::Metrics::new(),
        sign_ins: Arc::new(Semaphore::new(SIGN_INS_AT_ONCE)),
        provider,
        team,
    });
    retention::keep_partitions(&app.team).await?;
    let dashboard = (dashboard_api::routes().merge(signing_in::routes()))
        .merge(sneck_web::assets::of_team().with_state(()))
        .layer(middleware::map_response(sneck_web::assets::with_headers));
    let routes = Router::new()
        .merge(dashboard)
        .merge(machine_api::routes())
        .route("/health", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .layer(middleware::from_fn_with_state(Arc::clone(&app), monitoring::count_request))
        .with_state(Arc::clone(&app));
    on_ready()?;
    tokio::join!(listener.serve(routes), follow_announcements(&app), keep_partitions(&app));
    Ok(())
}

async fn follow_announcements(app: &App) {
    let mut was_up = true;
    loop {
        sleep(NEWS_INTERVAL).await;
        let latest = app.latest_announcements().await;
        match (std::mem::replace(&mut was_up, latest.is_ok()), &latest) {
            (true, Err(error)) => tracing::error!("the database does not answer: {error:#}"),
            (false, Ok(_)) => tracing::info!("the database answers again"),
            _ => {}
        }
        if let Ok(latest) = latest {
            app.announcements.send_if_modified(|known| {
                std::mem::replace(known, latest).times() != known.times()
            });
        }
    }
}

async fn keep_partitions(app: &App) {
    loop {
        sleep(UPKEEP_INTERVAL).await;
        if let Err(error) = retention::keep_partitions(&app.team).await {
            tracing::warn!("partitions were not made or dropped: {error:#}");
        }
    }
}
