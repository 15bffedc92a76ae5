//! What waits for a person, what is connected, and a person's answers.

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sneck_core::ToolName;
use sneck_policy::{Policy, tool_allowed};
use sneck_proto::{
    ConnectedDoor, ControlRequest, DoorKind, PendingApproval, Pin, Remember, SpendStatus,
};

use super::reply::{Reply, Work};
use crate::app::{App, DashboardStatus};
use crate::control::RefusedByGate;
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
    Always,
    Deny,
}

#[derive(Deserialize, JsonSchema)]
pub struct ApprovalPath {
    id: String,
}

pub async fn answer(
    work: Work,
    Path(ApprovalPath { id }): Path<ApprovalPath>,
    Json(answer): Json<ApprovalAnswer>,
) -> Reply<Done> {
    let request = match answer {
        ApprovalAnswer::Once => ControlRequest::Approve { id, remember: None },
        ApprovalAnswer::Session => {
            ControlRequest::Approve { id, remember: Some(Remember::Session) }
        }
        ApprovalAnswer::Always => ControlRequest::Approve { id, remember: Some(Remember::Always) },
        ApprovalAnswer::Deny => ControlRequest::Deny { id },
    };
    work.run(move |app| act(app, &request)).await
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
    tool: String,
    accept: bool,
    /// To accept: the `detail` that the person saw, which must still be the same.
    shown: Option<String>,
}

pub async fn settle(work: Work, Json(answer): Json<PinChoice>) -> Reply<Done> {
    work.run(move |app| {
        let PinChoice { server, tool, accept, shown } = answer;
        let is_unseen = |pin: &Pin| {
            (&pin.server, &pin.tool) == (&server, &tool)
                && pin.detail.is_some()
                && pin.detail != shown
        };
        let changed =
            "the server offers another definition than was shown; `sneck pins` lists each";
        ensure!(
            !accept || !app.control.pins()?.iter().any(is_unseen),
            RefusedByGate(changed.into())
        );
        act(app, &ControlRequest::SettlePins { target: format!("{server}.{tool}"), accept })
    })
    .await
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
    work.run(|app| act(app, &ControlRequest::Resume { session })).await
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
    tools: Vec<GrantedTool>,
}

#[derive(Serialize, JsonSchema)]
struct ConnectedAgent {
    agent: String,
    door: String,
    server: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct GrantedTool {
    server: String,
    identity: String,
    tool: String,
    state: String,
    /// The agents that may call it; null while the policy has a mistake.
    granted: Option<Vec<String>>,
}

pub async fn agents(work: Work) -> Reply<AgentList> {
    work.run(|app| {
        let mut doors = app.control.doors()?;
        doors.retain(|door| door.kind != DoorKind::Command);
        let seen = app.index.read().agents();
        let mut users = app.index.read().users();
        users.extend(
            doors.iter().filter_map(|door| Some((door.server.clone()?.name, door.agent.clone()))),
        );
        // Under a file with a mistake, the gate goes by an earlier one that is not known here.
        let policy = Policy::parse("policy.yaml", &app.policy_text()?).ok();
        let pins = app.control.pins()?;
        let tools = pins.into_iter().map(|pin| {
            let agents = users.iter().filter(|(server, _)| *server == pin.server).map(|it| &it.1);
            let granted = policy.as_ref().map(|policy| {
                agents.filter(|agent| is_granted(policy, &doors, agent, &pin)).cloned().collect()
            });
            let Pin { server, identity, tool, state, .. } = pin;
            GrantedTool { server, identity, tool, state, granted }
        });
        let connected = doors.iter().map(|door| ConnectedAgent {
            agent: door.agent.clone(),
            door: format!("{:?}", door.kind).to_lowercase(),
            server: door.server.as_ref().map(|server| server.name.clone()),
        });
        Ok(AgentList { agents: seen, connected: connected.collect(), tools: tools.collect() })
    })
    .await
}

/// `--allow-tool` is known only of the doors that are connected.
fn is_granted(policy: &Policy, doors: &[ConnectedDoor], agent: &str, pin: &Pin) -> bool {
    let servers =
        doors.iter().filter(|door| door.agent == agent).filter_map(|door| door.server.as_ref());
    let mut servers = servers.filter(|server| server.name == pin.server).peekable();
    matches!(pin.state.as_str(), "pinned" | "changed")
        && policy.lists(agent, &ToolName::new(&pin.server, &pin.tool))
        && (servers.peek().is_none()
            || servers.any(|it| tool_allowed(&it.allowed_tools, &pin.tool)))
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
