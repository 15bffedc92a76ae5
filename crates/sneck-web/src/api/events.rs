//! The event stream: how things stand whenever that changes, and new actions.

use std::convert::Infallible;

use aide::generate::GenContext;
use aide::{OperationOutput, openapi};
use axum::Json;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::reply::{ApiError, Work};
use crate::index::ActionQuery;
use crate::listing::ListedAction;

const ABOUT: &str = "`status` carries a DashboardStatus, at once and whenever it changes. `action` carries \
    a new ListedAction. Of a burst, only the latest 50 in each 300 ms are sent; \
    `/api/actions?after=` has them all.";

pub struct EventStream(Response);

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        self.0
    }
}

impl OperationOutput for EventStream {
    type Inner = ();

    fn inferred_responses(
        _: &mut GenContext,
        _: &mut openapi::Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let content = [("text/event-stream".into(), Default::default())].into();
        let response =
            openapi::Response { description: ABOUT.into(), content, ..Default::default() };
        vec![(Some(openapi::StatusCode::Code(200)), response)]
    }
}

pub async fn stream(work: Work) -> Result<EventStream, ApiError> {
    let mut changes = work.0.status.subscribe();
    let told = work.run(|app| app.fresh_status()).await?.records;
    changes.mark_changed();
    let batches = stream::unfold((work, changes, told), async |(work, mut changes, told)| {
        changes.changed().await.ok()?;
        let status = changes.borrow_and_update().clone();
        let mut events = actions_between(&work, told, status.records).await;
        events.push(Event::default().event("status").data(json!(status).to_string()));
        Some((stream::iter(events), (work, changes, status.records)))
    });
    let events = Sse::new(batches.flatten().map(Ok::<_, Infallible>));
    Ok(EventStream(events.keep_alive(KeepAlive::default()).into_response()))
}

/// At most a page of them, oldest first, so that a flood of calls makes no flood of events.
async fn actions_between(work: &Work, from: u64, end: u64) -> Vec<Event> {
    if from >= end {
        return Vec::new();
    }
    let query =
        ActionQuery { after: from.checked_sub(1), before: Some(end), ..ActionQuery::default() };
    let found = work.run(move |app| Ok(app.index.search(&app.log()?, &query)?.entries));
    let Ok(Json(entries)) = found.await else { return Vec::new() };
    let actions = entries.iter().rev().map(|entry| json!(ListedAction::of(entry)).to_string());
    actions.map(|action| Event::default().event("action").data(action)).collect()
}
