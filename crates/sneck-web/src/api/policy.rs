//! The policy editor. The policy travels as text, so its comments and layout are kept.

use anyhow::ensure;
use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sneck_core::ToolName;
use sneck_policy::{Mark, Policy};
use sneck_proto::{ControlRequest, Operation};

use super::gate;
use super::reply::{Reply, Work};
use crate::control::RefusedByGate;
use crate::fingerprint::fingerprint;
use crate::listing::Preview;

const FILE: &str = "policy.yaml";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PolicyText {
    /// A policy, as YAML.
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct StoredPolicy {
    path: String,
    version: String,
    /// Empty if there is no file.
    text: String,
    defaults: &'static str,
}

pub async fn read(work: Work) -> Reply<StoredPolicy> {
    work.run(|app| {
        let text = app.policy_text()?;
        let (path, version) = (app.home.policy().to_string_lossy().into(), fingerprint(&text));
        Ok(StoredPolicy { path, version, text, defaults: sneck_policy::DEFAULTS })
    })
    .await
}

pub async fn schema() -> Json<Value> {
    Json(sneck_policy::schema())
}

#[derive(Deserialize, JsonSchema)]
pub struct PolicyEdit {
    text: String,
    /// The version that the edit began from.
    replaces: String,
}

#[derive(Serialize, JsonSchema)]
pub struct SavedPolicy {
    version: String,
}

pub async fn save(
    work: Work,
    Json(PolicyEdit { text, replaces }): Json<PolicyEdit>,
) -> Reply<SavedPolicy> {
    work.run(move |app| {
        Policy::parse(FILE, &text)?;
        let (found, version) = (app.policy_text()?, fingerprint(&text));
        let changed = "[policy-changed] the file was changed elsewhere since this edit began";
        ensure!(fingerprint(&found) == replaces, RefusedByGate(changed.into()));
        gate::act(app, &ControlRequest::Operate(Operation::SavePolicy { text, replaces: found }))?;
        Ok(SavedPolicy { version })
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct PolicyCheck {
    mistakes: Vec<Mark>,
    warnings: Vec<String>,
}

pub async fn check(work: Work, Json(PolicyText { text }): Json<PolicyText>) -> Reply<PolicyCheck> {
    work.run(move |app| {
        let policy = match Policy::parse(FILE, &text) {
            Ok(policy) => policy,
            Err(error) => {
                return Ok(PolicyCheck { mistakes: error.marks().into(), warnings: Vec::new() });
            }
        };
        // A gate that does not start must not keep its policy from being mended.
        let pins = app.control.pins().unwrap_or_default();
        let tools = Vec::from_iter(pins.iter().map(|pin| ToolName::new(&pin.server, &pin.tool)));
        let mut agents = Vec::from_iter(app.index.read().agent_names());
        agents.extend(app.control.doors().unwrap_or_default().into_iter().map(|door| door.agent));
        let slips = [policy.agent_warnings(Some(&agents)), policy.tool_warnings(&tools)].concat();
        Ok(PolicyCheck { mistakes: Vec::new(), warnings: [policy.warnings(), &slips].concat() })
    })
    .await
}

pub async fn preview(work: Work, Json(PolicyText { text }): Json<PolicyText>) -> Reply<Preview> {
    work.run(move |app| {
        Policy::parse(FILE, &text)?;
        let in_force = app.control.policy_in_force()?;
        (app.commands.preview)(&app.home, &app.log()?, in_force, text)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct RuleAddition {
    text: String,
    /// A rule, as the policy's schema describes it.
    rule: Value,
}

pub async fn with_rule(
    work: Work,
    Json(RuleAddition { text, rule }): Json<RuleAddition>,
) -> Reply<PolicyText> {
    work.run(move |_| Ok(PolicyText { text: sneck_policy::add_rule(&text, &rule)? })).await
}
