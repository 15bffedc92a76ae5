//! Health, and counts for Prometheus. Anyone may read them, so they name no machine.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::timeout;

use super::failure::Failure;
use super::{App, DATABASE_PATIENCE};
use crate::machines;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    pub records: Counter,
    requests: Family<[(&'static str, u16); 1], Counter>,
    machines: Family<[(&'static str, &'static str); 1], Gauge>,
    waiting: Gauge,
    database_up: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut all = Self { registry: Registry::with_prefix("sneck_team"), ..Self::default() };
        let registry = &mut all.registry;
        registry.register(
            "records",
            "Records that this copy verified and stored",
            all.records.clone(),
        );
        registry.register("requests", "Requests that this copy answered", all.requests.clone());
        registry.register("machines", "The team's machines", all.machines.clone());
        registry.register(
            "waiting_machines",
            "Machines that wait for news here",
            all.waiting.clone(),
        );
        registry.register("database_up", "Whether the database answers", all.database_up.clone());
        all
    }
}

pub async fn count_request(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    app.metrics.requests.get_or_create(&[("status", response.status().as_u16())]).inc();
    response
}

pub async fn health(State(app): State<Arc<App>>) -> Result<&'static str, Failure> {
    app.latest_announcements().await?;
    Ok("ok\n")
}

pub async fn metrics(State(app): State<Arc<App>>) -> Result<Response, Failure> {
    let tally =
        timeout(DATABASE_PATIENCE, machines::tally(&app.team)).await.ok().and_then(Result::ok);
    let (metrics, mut text) = (&app.metrics, String::new());
    metrics.database_up.set(tally.is_some().into());
    metrics.waiting.set(app.announcements.receiver_count().try_into()?);
    for (state, machines) in tally.into_iter().flatten() {
        metrics.machines.get_or_create(&[("state", state)]).set(machines);
    }
    prometheus_client::encoding::text::encode(&mut text, &metrics.registry)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}
