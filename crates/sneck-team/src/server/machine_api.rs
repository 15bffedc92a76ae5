//! All that a machine can ask. No reply holds a record.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::routing::post;
use axum::{Json, Router};
use sneck_sync::wire::{self, CheckIn, Join, News, Welcome};

use super::failure::Failure;
use super::sender::{self, SHORT_BODY_BYTES, Sender};
use super::{App, Shared};
use crate::machines::Member;
use crate::refusal::malformed;
use crate::{ingest, invitations, witness};

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(wire::JOIN, post(join))
        .route(wire::CHECK_IN, post(check_in))
        .route(wire::ADD_CHECKPOINT, post(add_checkpoint))
        .route(wire::RECORDS, post(add_records))
        .route(wire::LEAVE, post(leave))
}

async fn join(State(app): Shared, head: Parts, body: Body) -> Result<Json<Welcome>, Failure> {
    let (team, sender) = (&app.team, Sender::of(&head, &app.team)?);
    let Join { secret } = sender.json(body).await?;
    let name = invitations::redeem(team, &secret, &sender.key).await?;
    let progress = Member::find(team, &sender.key).await?.progress;
    Ok(Json(Welcome {
        name,
        team_key: team.key.public().to_string(),
        witness_key: team.witness.public().to_string(),
        news: app.latest_announcements().await?.news_for(&CheckIn::default(), progress),
    }))
}

async fn check_in(State(app): Shared, head: Parts, body: Body) -> Result<Json<News>, Failure> {
    let (team, sender) = (&app.team, Sender::of(&head, &app.team)?);
    let said: CheckIn = sender.json(body).await?;
    let member = Member::find(team, &sender.key).await?;
    member.check_in(team, &said).await?;
    if !said.wait {
        return Ok(Json(app.latest_announcements().await?.news_for(&said, member.progress)));
    }
    let mut announcements = app.announcements.subscribe();
    let news = announcements.wait_for(|latest| latest.has_news_for(&said));
    drop(tokio::time::timeout(wire::LONGEST_WAIT, news).await);
    // It may have been revoked meanwhile.
    let progress = Member::find(team, &sender.key).await?.progress;
    Ok(Json(announcements.borrow().news_for(&said, progress)))
}

/// The protocol wants no signature but the checkpoint's own.
async fn add_checkpoint(State(app): Shared, head: Parts, body: Body) -> Result<String, Failure> {
    let is_signed = head.headers.contains_key(wire::REQUEST_HEADER);
    let sender = is_signed.then(|| Sender::of(&head, &app.team)).transpose()?;
    let body = match &sender {
        Some(sender) => sender.body(body, SHORT_BODY_BYTES).await?,
        None => sender::read(body, SHORT_BODY_BYTES).await?,
    };
    let body = str::from_utf8(&body).map_err(malformed)?;
    Ok(witness::add_checkpoint(&app.team, body, sender.as_ref().map(|it| &it.key)).await?)
}

async fn add_records(State(app): Shared, head: Parts, body: Body) -> Result<(), Failure> {
    let sender = Sender::of(&head, &app.team)?;
    Member::find(&app.team, &sender.key).await?;
    let (body, key) = (sender.body(body, wire::MAX_BODY_BYTES).await?, sender.key.clone());
    let _turn = app.uploads.acquire().await?;
    let batch = tokio::task::spawn_blocking(move || ingest::check(&body, &key)).await??;
    app.metrics.records.inc_by(ingest::store(&app.team, &sender.key, batch).await?);
    Ok(())
}

async fn leave(State(app): Shared, head: Parts) -> Result<(), Failure> {
    let sender = Sender::of(&head, &app.team)?;
    Ok(Member::find(&app.team, &sender.key).await?.leave(&app.team).await?)
}
