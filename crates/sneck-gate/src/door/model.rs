//! The router's settings, and what the log keeps of a model call.

use anyhow::{Result, bail};
use sneck_core::Json;
use sneck_core::model::ModelUse;
use sneck_flow::{Redacted, redact_json, redact_text};
use sneck_log::{Record, RecordType};
use sneck_proto::{ModelCall, ModelReport, RoutingInForce};

use super::Door;
use crate::store::{Draft, Durability};
use crate::{budget, stored_name};

/// A request with more text than this is stored without what its conversation sent before.
const STORED_WHOLE: usize = 16 << 10;
const LONGEST_ERROR: usize = 4096;

/// Each call of a conversation repeats all the earlier ones, which would make the log grow with
/// the square of its length.
pub(super) fn abridge(request: &mut Json) {
    let mut bytes = 0;
    request.for_each_string(&mut |_, text| bytes += text.len());
    let history = if request.get("messages").is_some() { "messages" } else { "input" };
    let is_answer = |it: &Json| {
        it.text("role") == Some("assistant")
            || it.text("type").is_some_and(|it| it.ends_with("_call"))
    };
    let last_answer = request.get(history).map_or(&[][..], Json::items).iter().rposition(is_answer);
    let (Some(earlier), Json::Object(members)) =
        (last_answer.filter(|_| bytes > STORED_WHOLE), request)
    else {
        return;
    };
    members.retain(|(key, _)| {
        !["system", "instructions", "tools", "earlier_messages"].contains(&key.as_str())
    });
    if let Some((_, Json::Array(messages))) = members.iter_mut().find(|(key, _)| key == history) {
        messages.drain(..earlier);
    }
    members.insert(0, ("earlier_messages".into(), Json::Number(earlier.to_string())));
}

/// The call as its first record has it.
pub(super) fn as_planned(call: &ModelCall, goes_ahead: bool) -> ModelUse {
    let planned = fit_for_leaf(call.planned.clone());
    if goes_ahead { planned } else { planned.unbilled() }
}

fn fit_for_leaf(used: ModelUse) -> ModelUse {
    ModelUse { route: stored_name(&used.route), model: stored_name(&used.model), ..used }
}

impl Door<'_> {
    pub(super) fn routing(&mut self, known_stamp: &str) -> Result<RoutingInForce> {
        let in_force = self.gate.policies.current(&self.gate.store);
        if let Some(fault) = in_force.fault.as_ref().filter(|fault| fault.refuses) {
            bail!(redact_text(&fault.message).into_string());
        }
        self.warn_of_fault(&in_force)?;
        let stamp = hex::encode(in_force.policy.hash());
        let routing = in_force.policy.router().filter(|_| stamp != known_stamp);
        Ok(RoutingInForce { routing: routing.cloned().map(Box::new), stamp })
    }

    pub(super) fn settle_model_call(&self, report: ModelReport, error: &str) -> Result<()> {
        let ModelReport { seq, outcome, duration_us, used } = report;
        let cost = used.cost_usd;
        let record = Record {
            kind: RecordType::Outcome,
            action: Some(seq),
            outcome: Some(outcome),
            duration_us: Some(duration_us),
            model: Some(fit_for_leaf(used)),
            ..Record::default()
        };
        let body = match error {
            "" => Redacted::default(),
            _ => redact_json(&Json::object([("error", error.into())]), LONGEST_ERROR),
        };
        let mut draft = Draft::new(record, Redacted::default(), body)?;
        self.gate.store.commit(Durability::Committed, |log| {
            if budget::settle(log.sql, seq, self.peer.pid, cost)? {
                log.append(&mut draft)?;
            }
            Ok(())
        })
    }
}
