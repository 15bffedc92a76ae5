//! What waits for a person, what is connected, and a person's answers.

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::Path;
use serde::Deserialize;
use serde_json::{Value, json};
use sneck_core::ToolName;
use sneck_policy::{Policy, tool_allowed};
use sneck_proto::{ConnectedDoor, ControlRequest, DoorKind, Pin, Remember};

use super::{Reply, Work};
use crate::App;
use crate::control::Refusal;

pub async fn status(work: Work) -> Reply {
    work.run(|app| Ok(json!(app.fresh_status()?))).await
}

pub async fn spend(work: Work) -> Reply {
    work.run(|app| Ok(json!(app.control.spend()?))).await
}

pub async fn approvals(work: Work) -> Reply {
    work.run(|app| Ok(json!({ "approvals": app.control.approvals()? }))).await
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", tag = "answer")]
pub enum Answer {
    Once,
    Session,
    Always,
    Deny,
}

pub async fn answer(work: Work, Path(id): Path<String>, Json(answer): Json<Answer>) -> Reply {
    let request = match answer {
        Answer::Once => ControlRequest::Approve { id, remember: None },
        Answer::Session => ControlRequest::Approve { id, remember: Some(Remember::Session) },
        Answer::Always => ControlRequest::Approve { id, remember: Some(Remember::Always) },
        Answer::Deny => ControlRequest::Deny { id },
    };
    work.run(move |app| act(app, &request)).await
}

pub async fn pins(work: Work) -> Reply {
    work.run(|app| Ok(json!({ "pins": app.control.pins()? }))).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    server: String,
    tool: String,
    accept: bool,
    /// The `detail` that the person saw.
    shown: Option<String>,
}

pub async fn settle(work: Work, Json(settlement): Json<Settlement>) -> Reply {
    work.run(move |app| {
        let Settlement { server, tool, accept, shown } = settlement;
        let is_unseen = |pin: &Pin| {
            (&pin.server, &pin.tool) == (&server, &tool)
                && pin.detail.is_some()
                && pin.detail != shown
        };
        let changed =
            "the server offers another definition than was shown; `sneck pins` lists each";
        ensure!(!accept || !app.control.pins()?.iter().any(is_unseen), Refusal(changed.into()));
        act(app, &ControlRequest::SettlePins { target: format!("{server}.{tool}"), accept })
    })
    .await
}

pub async fn freeze(work: Work) -> Reply {
    work.run(|app| act(app, &ControlRequest::Freeze)).await
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resumption {
    session: Option<String>,
}

pub async fn resume(work: Work, body: Option<Json<Resumption>>) -> Reply {
    let Json(Resumption { session }) = body.unwrap_or_default();
    work.run(|app| act(app, &ControlRequest::Resume { session })).await
}

pub(super) fn act(app: &App, request: &ControlRequest) -> Result<Value> {
    let done = app.control.act(request)?;
    let _the_next_look_will_tell = app.fresh_status();
    Ok(json!({ "done": done }))
}

pub async fn agents(work: Work) -> Reply {
    work.run(|app| {
        let mut doors = app.control.doors()?;
        doors.retain(|door| door.kind != DoorKind::Command);
        let seen = app.index.read().agents();
        let mut users = app.index.read().users();
        users.extend(doors.iter().filter_map(|door| Some((door.server.clone()?.name, door.agent.clone()))));
        // Under a file with a mistake, the gate goes by an earlier one that is not known here.
        let policy = Policy::parse("policy.yaml", &app.policy_text()?).ok();
        let pins = app.control.pins()?;
        let tools = pins.iter().map(|pin| {
            let agents = users.iter().filter(|(server, _)| *server == pin.server).map(|it| &it.1);
            let granted: Option<Vec<_>> = policy.as_ref().map(|policy| {
                agents.filter(|agent| is_granted(policy, &doors, agent, pin)).collect()
            });
            let Pin { server, identity, tool, state, .. } = pin;
            json!({ "server": server, "identity": identity, "tool": tool, "state": state, "granted": granted })
        });
        let connected = doors.iter().map(|door| {
            let (server, kind) = (door.server.as_ref().map(|server| &server.name), door.kind);
            json!({ "agent": door.agent, "door": format!("{kind:?}").to_lowercase(), "server": server })
        });
        let (tools, connected): (Vec<_>, Vec<_>) = (tools.collect(), connected.collect());
        Ok(json!({ "agents": seen, "connected": connected, "tools": tools }))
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

pub async fn doctor(work: Work) -> Reply {
    work.run(|app| Ok(json!({ "agents": (app.commands.doctor)(&app.home)? }))).await
}
