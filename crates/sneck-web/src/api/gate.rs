//! What waits for a person, what is connected, and a person's answers.

use anyhow::Result;
use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sneck_proto::{
    ControlRequest, DoorKind, PendingApproval, Pin, PinAnswer, Remember, SpendStatus, StandingGrant,
};

use super::reply::{Reply, Work};
use crate::app::{App, DashboardStatus};
use crate::index::AgentSummary;

pub async fn status(work: Work) -> Reply<DashboardStatus> {
    work.run(App::fresh_status).await
}

pub async fn spend(work: Work) -> Reply<Box<SpendStatus>> {
    work.run(|app| app.control.spend()).await
}

#[derive(Serialize, JsonSchema)]
pub struct ApprovalList {
    approvals: Vec<PendingApproval>,
}

pub async fn approvals(work: Work) -> Reply<ApprovalList> {
    work.run(|app| Ok(ApprovalList { approvals: app.control.approvals()? })).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", tag = "answer")]
pub enum ApprovalAnswer {
    Once,
    Session,
    Project,
    Always,
    Deny,
}

#[derive(Deserialize, JsonSchema)]
pub struct IdPath {
    id: String,
}

pub async fn answer(
    work: Work,
    Path(IdPath { id }): Path<IdPath>,
    Json(answer): Json<ApprovalAnswer>,
) -> Reply<Done> {
    let approve =
        |remember| ControlRequest::Approve { id: id.clone(), remember, in_dashboard: true };
    let request = match answer {
        ApprovalAnswer::Once => approve(None),
        ApprovalAnswer::Session => approve(Some(Remember::Session)),
        ApprovalAnswer::Project => approve(Some(Remember::Project)),
        ApprovalAnswer::Always => approve(Some(Remember::Always)),
        ApprovalAnswer::Deny => ControlRequest::Deny { id, in_dashboard: true },
    };
    work.run(move |app| act(app, &request)).await
}

#[derive(Serialize, JsonSchema)]
pub struct GrantList {
    grants: Vec<StandingGrant>,
}

pub async fn grants(work: Work) -> Reply<GrantList> {
    work.run(|app| Ok(GrantList { grants: app.control.grants()? })).await
}

pub async fn revoke(work: Work, Path(IdPath { id }): Path<IdPath>) -> Reply<Done> {
    work.run(|app| act(app, &ControlRequest::Revoke { id })).await
}

#[derive(Serialize, JsonSchema)]
pub struct PinList {
    pins: Vec<Pin>,
}

pub async fn pins(work: Work) -> Reply<PinList> {
    work.run(|app| Ok(PinList { pins: app.control.pins()? })).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PinChoice {
    server: String,
    /// Without it, each server of that name.
    set: Option<i64>,
    tool: String,
    accept: bool,
    /// To accept: the `detail` that the person saw, which must still be the same.
    shown: Option<String>,
}

pub async fn settle(work: Work, Json(answer): Json<PinChoice>) -> Reply<Done> {
    let PinChoice { server, set, tool, accept, shown } = answer;
    let (target, shown) = (format!("{server}.{tool}"), Some(shown.unwrap_or_default()));
    let request = ControlRequest::SettlePins(PinAnswer { target, accept, set, shown });
    work.run(move |app| act(app, &request)).await
}

pub async fn freeze(work: Work) -> Reply<Done> {
    work.run(|app| act(app, &ControlRequest::Freeze)).await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resumption {
    session: Option<String>,
}

pub async fn resume(work: Work, body: Option<Json<Resumption>>) -> Reply<Done> {
    let Json(Resumption { session }) = body.unwrap_or_default();
    let request = match session {
        None => ControlRequest::Unfreeze,
        session => ControlRequest::Resume { session },
    };
    work.run(move |app| act(app, &request)).await
}

#[derive(Serialize, JsonSchema)]
pub struct Done {
    /// What was done, for a person.
    done: String,
}

pub(super) fn act(app: &App, request: &ControlRequest) -> Result<Done> {
    let done = app.control.act(request)?;
    let _the_next_look_will_tell = app.fresh_status();
    Ok(Done { done })
}

#[derive(Serialize, JsonSchema)]
pub struct AgentList {
    agents: Vec<AgentSummary>,
    connected: Vec<ConnectedAgent>,
    tools: Vec<Pin>,
}

#[derive(Serialize, JsonSchema)]
struct ConnectedAgent {
    agent: String,
    door: String,
    server: Option<String>,
    /// The `set` of its server's pins.
    set: Option<i64>,
}

pub async fn agents(work: Work) -> Reply<AgentList> {
    work.run(|app| {
        let doors = app.control.doors()?.into_iter().filter(|door| door.kind != DoorKind::Command);
        let connected = doors.map(|door| ConnectedAgent {
            agent: door.agent,
            door: format!("{:?}", door.kind).to_lowercase(),
            server: door.server,
            set: door.pin_set,
        });
        let (connected, tools) = (connected.collect(), app.control.pins()?);
        Ok(AgentList { agents: app.index.read().agents(), connected, tools })
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct DoctorReport {
    /// Each has a `name`, a `title` and `checks`, and each check a `state` (`ok`, `warn` or
    /// `fail`), a `finding` and perhaps how to `mend` it.
    agents: Vec<Value>,
}

pub async fn doctor(work: Work) -> Reply<DoctorReport> {
    work.run(|app| Ok(DoctorReport { agents: (app.commands.doctor)(&app.home)? })).await
}
