//! What is particular to a model call on its way through the gate.

use anyhow::{Result, bail};
use parking_lot::MutexGuard;
use rusqlite::Connection;
use sneck_core::model::{DAILY_BUDGET, ModelUse, SECRET_IN_PROMPT, UNKNOWN_PRICE};
use sneck_core::text::visible;
use sneck_core::{Action, Decision, Effect, EffectKind, Finding, Json, Target, Verdict};
use sneck_flow::{Redacted, redact_json, redact_text};
use sneck_log::{Record, RecordType};
use sneck_policy::Policy;
use sneck_proto::{ModelCall, ModelReport, RoutingInForce, Submission};

use super::{Door, stored_name};
use crate::memory::SessionMemory;
use crate::store::{Draft, Durability};
use crate::{Gate, budget};

/// A request with more text than this is stored without what its conversation sent before.
const STORED_WHOLE: usize = 16 << 10;
const LONGEST_ERROR: usize = 4096;

pub(super) fn effects(call: &ModelCall) -> Vec<Effect> {
    vec![Effect::on(EffectKind::Send, Target::Host(call.host.clone()))]
}

/// A model must see what its agent has read, so the flow checks have no say here.
pub(super) fn findings(call: &ModelCall, request: &Json, memory: &SessionMemory) -> Vec<Finding> {
    let mut has_secret = call.holds_provider_key;
    request.for_each_string(&mut |key, text| {
        has_secret =
            has_secret || !is_opaque(key, text) && memory.redact_text(text).as_str() != text;
    });
    Vec::from_iter(has_secret.then(|| Finding {
        name: SECRET_IN_PROMPT.into(),
        verdict: Verdict::Flag,
        score: 40,
        reason: format!("The prompt holds a secret, which {} would receive", visible(&call.host)),
        evidence: Vec::new(),
        effect: Some(0),
    }))
}

/// An attachment or a provider's sealed reasoning, in whose random letters any shape turns up.
fn is_opaque(key: &str, text: &str) -> bool {
    let is_named_so = ["data", "file_data", "signature"].contains(&key);
    (is_named_so || key == "url" && text.starts_with("data:"))
        && text.len() > 200
        && !text.contains([' ', '\n'])
}

/// Readies a decided model call for its record. Until the guard is dropped, nothing else can be
/// reserved.
pub(super) fn bind<'a>(
    gate: &'a Gate,
    policy: &Policy,
    submission: &Submission,
    action: &mut Action,
    decision: &mut Decision,
) -> Result<Option<MutexGuard<'a, ()>>> {
    let Some(call) = &submission.model else { return Ok(None) };
    // An approval is bound to all of the request.
    if decision.verdict < Verdict::Ask {
        abridge(&mut action.arguments);
    }
    hold_to_budget(gate, policy, call, decision)
}

/// The budget holds in observe mode too.
fn hold_to_budget<'a>(
    gate: &'a Gate,
    policy: &Policy,
    call: &ModelCall,
    decision: &mut Decision,
) -> Result<Option<MutexGuard<'a, ()>>> {
    let Some(limit) = policy.router().and_then(|routing| routing.daily_budget) else {
        return Ok(None);
    };
    if decision.verdict == Verdict::Deny && decision.enforced {
        return Ok(None);
    }
    let reserving = gate.reserving.lock();
    let spent = gate.store.read(|sql| budget::spent(sql, budget::this_minute()))?;
    let (rule, reason) = match call.planned.cost_usd {
        Some(most) if most.0 == 0 || spent.plus(most) <= limit => return Ok(Some(reserving)),
        Some(most) => (
            DAILY_BUDGET,
            format!(
                "This call could cost {}, and {} of the daily budget of {} is spent or reserved. \
                 Send less, ask for fewer tokens or wait; or the user can raise \
                 `router.daily_budget` in the policy.",
                most.rounded(),
                spent.rounded(),
                limit.rounded(),
            ),
        ),
        None => (
            UNKNOWN_PRICE,
            format!(
                "The price of {} is unknown, so the daily budget cannot be kept. The user can add \
                 it to `router.prices` in the policy.",
                visible(&stored_name(&call.planned.model)),
            ),
        ),
    };
    (decision.verdict, decision.enforced) = (Verdict::Deny, true);
    (decision.rule, decision.reason) = (rule.into(), reason);
    Ok(None)
}

/// Each call of a conversation repeats all the earlier ones, which would make the log grow with
/// the square of its length.
fn abridge(request: &mut Json) {
    let mut bytes = 0;
    request.for_each_string(&mut |_, text| bytes += text.len());
    let messages = request.get("messages").map_or(&[][..], Json::items);
    let last_answer = messages.iter().rposition(|it| it.text("role") == Some("assistant"));
    let (Some(earlier), Json::Object(members)) =
        (last_answer.filter(|_| bytes > STORED_WHOLE), request)
    else {
        return;
    };
    members.retain(|(key, _)| !["system", "tools", "earlier_messages"].contains(&key.as_str()));
    if let Some((_, Json::Array(messages))) = members.iter_mut().find(|(key, _)| key == "messages")
    {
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

    pub(super) fn reserve(&self, sql: &Connection, seq: u64, call: &ModelCall) -> Result<()> {
        let most = call.planned.cost_usd.unwrap_or_default();
        budget::reserve(sql, budget::this_minute(), seq, self.peer.pid, most)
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
