//! The HTTP server.

mod failure;
mod listener;
mod machine_api;
mod monitoring;
mod sender;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::routing::get;
use axum::{Router, middleware};
pub use listener::Listener;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::announcements::Announcements;
use crate::{Team, database, retention};

/// Asking, unlike listening for a notice, needs no care when the database comes back.
const NEWS_INTERVAL: Duration = Duration::from_millis(250);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(600);
const DATABASE_PATIENCE: Duration = Duration::from_secs(5);

/// One copy of the server. It holds nothing that the database does not.
struct App {
    team: Team,
    announcements: watch::Sender<Announcements>,
    /// Leaves connections free for check-ins, so that uploads hold up no freeze.
    uploads: Semaphore,
    metrics: monitoring::Metrics,
}

impl App {
    async fn latest_announcements(&self) -> Result<Announcements> {
        let known = self.announcements.borrow().clone();
        timeout(DATABASE_PATIENCE, known.refreshed(&self.team)).await?
    }
}

/// Serves until it is dropped. `on_ready` is called once requests can be answered.
pub async fn serve(
    team: Team,
    listener: Listener,
    on_ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let app = Arc::new(App {
        announcements: watch::Sender::new(Announcements::default().refreshed(&team).await?),
        uploads: Semaphore::new(database::CONNECTIONS / 2),
        metrics: monitoring::Metrics::new(),
        team,
    });
    retention::keep_partitions(&app.team).await?;
    let routes = Router::new()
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
