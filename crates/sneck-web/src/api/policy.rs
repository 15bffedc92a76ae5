//! The policy editor. The policy travels as text, so its comments and layout are kept.

use anyhow::ensure;
use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sneck_core::Decision;
use sneck_log::Entry;
use sneck_policy::Policy;
use sneck_proto::{ControlRequest, Operation};

use super::{Reply, Work, actions, gate};
use crate::control::Refusal;
use crate::fingerprint;

const FILE: &str = "policy.yaml";
const MOST_REPLAYED: usize = 5000;
const MOST_CHANGES_LISTED: usize = 100;

#[derive(Deserialize)]
pub struct Draft {
    text: String,
}

pub async fn read(work: Work) -> Reply {
    work.run(|app| {
        let text = app.policy_text()?;
        Ok(json!({
            "path": app.home.policy().to_string_lossy(),
            "version": fingerprint(&text),
            "text": text,
            "defaults": sneck_policy::DEFAULTS,
        }))
    })
    .await
}

#[derive(Deserialize)]
pub struct Edit {
    text: String,
    /// The version that the edit began from.
    replaces: String,
}

pub async fn save(work: Work, Json(Edit { text, replaces }): Json<Edit>) -> Reply {
    work.run(move |app| {
        Policy::parse(FILE, &text)?;
        let (found, version) = (app.policy_text()?, fingerprint(&text));
        let changed = "[policy-changed] the file was changed elsewhere since this edit began";
        ensure!(fingerprint(&found) == replaces, Refusal(changed.into()));
        gate::act(app, &ControlRequest::Operate(Operation::SavePolicy { text, replaces: found }))?;
        Ok(json!({ "version": version }))
    })
    .await
}

pub async fn check(work: Work, Json(Draft { text }): Json<Draft>) -> Reply {
    work.run(move |_| {
        Ok(match Policy::parse(FILE, &text) {
            Ok(policy) => json!({ "mistakes": [], "warnings": policy.warnings() }),
            Err(error) => json!({ "mistakes": error.marks(), "warnings": [] }),
        })
    })
    .await
}

/// How the latest actions would be decided under a draft.
#[derive(Default, Serialize)]
pub struct Preview {
    replayed: usize,
    changed: usize,
    undecidable: usize,
    changes: Vec<Value>,
}

impl Preview {
    pub fn add(&mut self, entry: &Entry, arguments: Option<&str>, again: Option<Decision>) {
        self.replayed += 1;
        self.undecidable += usize::from(again.is_none());
        if let Some(Decision { verdict, rule, .. }) = again.filter(|it| it.verdict != entry.verdict)
        {
            self.changed += 1;
            if self.changes.len() < MOST_CHANGES_LISTED {
                let action = actions::listed(entry, arguments);
                self.changes.push(json!({ "action": action, "verdict": verdict, "rule": rule }));
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.replayed >= MOST_REPLAYED
    }
}

pub async fn preview(work: Work, Json(Draft { text }): Json<Draft>) -> Reply {
    work.run(move |app| {
        Policy::parse(FILE, &text)?;
        Ok(json!((app.commands.preview)(&app.home, &app.log()?, &text)?))
    })
    .await
}

#[derive(Deserialize)]
pub struct Addition {
    text: String,
    rule: Value,
}

pub async fn with_rule(work: Work, Json(Addition { text, rule }): Json<Addition>) -> Reply {
    work.run(move |_| Ok(json!({ "text": sneck_policy::add_rule(&text, &rule)? }))).await
}
