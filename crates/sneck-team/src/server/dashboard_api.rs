//! All that a person can ask. Each handler names the role that it needs.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sneck_log::Entry;
use sneck_policy::{Policy, PolicyError};
use sneck_web::Preview;

use super::signing_in::Administrator;
use super::{App, Reply, Shared};
use crate::machines::{self, Selection, USUAL_QUIET_AFTER};
use crate::people::{Person, Role};
use crate::refusal::{malformed, not_found};
use crate::search::{self, Filter, Found, Page, Question};
use crate::{announcements, invitations, replay};

const FILE: &str = "the team's policy";
/// Room for the largest policy, as JSON spells it.
const MAX_BODY_BYTES: usize = 10 << 20;
const PAGE: u32 = 50;
const MOST_LISTED: u32 = 200;
const USUALLY_REPLAYED: u32 = 5000;
const MOST_REPLAYED: u32 = 100_000;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/machines", get(list_machines))
        .route("/api/machines/revoke", post(revoke))
        .route("/api/invitations", get(list_invitations).post(invite))
        .route("/api/invitations/end", post(end_invitations))
        .route("/api/actions", get(list_actions))
        .route("/api/action", get(one_action))
        .route("/api/questions", get(questions))
        .route("/api/policy", get(read_policy).put(publish))
        .route("/api/policy/schema", get(schema))
        .route("/api/policy/check", post(check))
        .route("/api/policy/preview", post(preview))
        .route("/api/freeze", post(freeze))
        .route("/api/resume", post(resume))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

async fn status(person: Person, State(app): Shared) -> Reply<Value> {
    let latest = app.latest_announcements().await?;
    let (tally, policy) = (machines::tally(&app.team).await?, latest.latest_policy()?);
    let machines = Value::from_iter(tally);
    Ok(Json(json!({
        "frozen": latest.is_frozen()?,
        "policy_version": policy.map_or(0, |policy| policy.version).to_string(),
        "team": { "person": person, "machines": machines, "time": Timestamp::now() },
    })))
}

async fn list_machines(
    _: Person,
    State(app): Shared,
    Query(only): Query<Selection>,
) -> Reply<Value> {
    let only = Selection { limit: only.limit.or(Some(MOST_LISTED)), ..only };
    Ok(Json(json!(machines::list(&app.team, USUAL_QUIET_AFTER, &only).await?)))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

async fn revoke(
    Administrator(by): Administrator,
    State(app): Shared,
    Json(it): Json<Named>,
) -> Reply<()> {
    machines::revoke(&app.team, &it.name).await?;
    tracing::info!(?by, machine = ?it.name, "revoked");
    Ok(Json(()))
}

async fn list_invitations(_: Administrator, State(app): Shared) -> Reply<Value> {
    Ok(Json(json!(invitations::open(&app.team, MOST_LISTED.into()).await?)))
}

#[derive(Deserialize)]
struct Inviting {
    name: String,
    reusable: bool,
    days: std::num::NonZeroU16,
}

async fn invite(
    Administrator(by): Administrator,
    State(app): Shared,
    Json(it): Json<Inviting>,
) -> Reply<Value> {
    let life = Duration::from_secs(u64::from(it.days.get()) * 24 * 60 * 60);
    let token = invitations::invite(&app.team, &it.name, it.reusable, life).await?;
    tracing::info!(?by, machine = ?it.name, reusable = it.reusable, "invited");
    Ok(Json(json!({ "token": token.to_string() })))
}

async fn end_invitations(
    Administrator(by): Administrator,
    State(app): Shared,
    Json(it): Json<Named>,
) -> Reply<()> {
    invitations::end(&app.team, &it.name).await?;
    tracing::info!(?by, machine = ?it.name, "ended an invitation");
    Ok(Json(()))
}

#[derive(Deserialize)]
struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
}

fn listed(found: &Found, entry: &Entry) -> Value {
    let mut listed = json!(found.listed(entry));
    if let Some(verdict) = listed.get_mut("verdict") {
        *verdict = found.verdict().into();
    }
    listed
}

async fn list_actions(
    _: Person,
    State(app): Shared,
    Query(filter): Query<Filter>,
    Query(Paging { after }): Query<Paging>,
) -> Reply<Value> {
    let after = after.as_deref().map(serde_json::from_str).transpose().map_err(malformed)?;
    let page = Page { newest_first: true, after, limit: PAGE, with_results: false };
    let found = search::actions(&app.team, &filter, page).await?;
    let next = found.get(PAGE as usize - 1).map(|last| json!(last.position).to_string());
    let actions = Vec::from_iter(found.iter().map(|found| listed(found, &found.entry())));
    Ok(Json(json!({ "actions": actions, "next": next })))
}

#[derive(Deserialize)]
struct ActionId {
    machine: String,
    seq: i64,
}

async fn one_action(_: Person, State(app): Shared, Query(id): Query<ActionId>) -> Reply<Value> {
    let filter = Filter { machine: Some(id.machine), seq: Some(id.seq), ..Filter::default() };
    let page = Page { newest_first: true, after: None, limit: 1, with_results: true };
    let found = search::actions(&app.team, &filter, page).await?.pop();
    let found = found.ok_or_else(|| not_found("the team keeps no such action"))?;
    let entry = found.entry();
    let action = listed(&found, &entry);
    let (has_payload, detail) = (entry.detail.is_some(), entry.detail.unwrap_or_default());
    Ok(Json(json!({
        "action": action,
        "arguments": entry.arguments,
        "result": entry.result,
        "reason": detail.reason,
        "effects": detail.effects,
        "risk_factors": detail.risk_factors,
        "cut": detail.cut,
        "leaf": found.leaf,
        "payload": if has_payload { "intact" } else { "pruned" },
    })))
}

async fn questions(
    _: Person,
    State(app): Shared,
    Query(filter): Query<Filter>,
) -> Reply<Vec<Question>> {
    Ok(Json(search::questions(&app.team, &filter, PAGE).await?))
}

async fn read_policy(person: Person, State(app): Shared) -> Reply<Value> {
    let policy = app.latest_announcements().await?.latest_policy()?;
    let (version, mut text) = policy.map(|it| (it.version, it.text)).unwrap_or_default();
    if person.role != Role::Administrator {
        // Whoever knows a channel's address may be able to answer there.
        text = sneck_policy::without_channel_paths(&text);
    }
    let (version, defaults) = (version.to_string(), sneck_policy::DEFAULTS);
    Ok(Json(json!({ "path": FILE, "version": version, "text": text, "defaults": defaults })))
}

async fn schema(_: Person) -> Json<Value> {
    Json(sneck_policy::schema())
}

#[derive(Deserialize)]
struct Draft {
    text: String,
    /// The version that the edit began from.
    replaces: Option<String>,
    /// How many to replay.
    actions: Option<u32>,
}

async fn publish(
    Administrator(by): Administrator,
    State(app): Shared,
    Json(it): Json<Draft>,
) -> Reply<Value> {
    let replaces = it.replaces.as_deref().map(str::parse::<u64>).transpose().map_err(malformed)?;
    let version = announcements::publish(&app.team, FILE, it.text, replaces).await?.version;
    tracing::info!(?by, version, "published");
    Ok(Json(json!({ "version": version.to_string() })))
}

async fn check(_: Person, Json(draft): Json<Draft>) -> Reply<Value> {
    Ok(Json(match announcements::check(FILE, &draft.text) {
        Ok(policy) => json!({ "mistakes": [], "warnings": policy.warnings() }),
        Err(error) => {
            let error = error.downcast::<PolicyError>()?;
            json!({ "mistakes": error.marks(), "warnings": [] })
        }
    }))
}

async fn preview(_: Person, State(app): Shared, Json(draft): Json<Draft>) -> Reply<Preview> {
    let count = draft.actions.unwrap_or(USUALLY_REPLAYED).min(MOST_REPLAYED);
    let draft = announcements::check(FILE, &draft.text)?;
    let in_force = match app.latest_announcements().await?.latest_policy()? {
        Some(policy) => announcements::check(FILE, &policy.text)?,
        None => Policy::defaults(),
    };
    Ok(Json(replay::preview(&app.team, &in_force, &draft, count).await?))
}

async fn freeze(Administrator(by): Administrator, State(app): Shared) -> Reply<()> {
    announcements::set_frozen(&app.team, true).await?;
    tracing::info!(?by, "froze the team");
    Ok(Json(()))
}

async fn resume(Administrator(by): Administrator, State(app): Shared) -> Reply<()> {
    announcements::set_frozen(&app.team, false).await?;
    tracing::info!(?by, "ended the freeze");
    Ok(Json(()))
}
