//! A person's answers to approvals and pins.

use anyhow::{Result, ensure};
use sneck_core::{Answer, AnswerPlace, Answerer, Outcome, ToolName};
use sneck_log::{Record, RecordType};
use sneck_policy::TOOL_CHANGED;
use sneck_proto::{PinAnswer, Remember};

use super::ending::{TOO_LATE, call_outcome, ending};
use crate::approvals::{self, Approval, ApprovalRequest, ApprovalStatus};
use crate::store::{Draft, Durability};
use crate::{Gate, grants, stored_name};

const HOST_DECIDES: &str = "This does not answer the agent's own question. If that is still open";

pub fn approve_as(
    gate: &Gate,
    id: &str,
    remember: Option<Remember>,
    answerer: &Answerer,
) -> Result<String> {
    let store = &gate.store;
    let id = &store.read(|sql| approvals::whole_id(sql, id))?;
    gate.approvals.settle(store, id, |approval| {
        let mut done = approve(gate, &approval, remember, answerer)?;
        if approval.state == ApprovalStatus::Pending && approval.request.shown.asked_by_host {
            let later = match remember {
                None => "One retry of this exact call in that session runs without asking.",
                Some(_) => "A retry, and later calls that this covers, run without asking.",
            };
            done += &format!("\n{HOST_DECIDES}, answer it there. {later}");
        }
        Ok(done)
    })
}

pub fn deny_as(gate: &Gate, id: &str, answerer: &Answerer) -> Result<String> {
    let id = &gate.store.read(|sql| approvals::whole_id(sql, id))?;
    gate.approvals.settle(&gate.store, id, |approval| {
        let mut done = deny(gate, &approval, answerer)?;
        if approval.request.shown.asked_by_host {
            done += &format!(
                "\n{HOST_DECIDES}, answer No there: Yes would still run the call. A retry asks again."
            );
        }
        Ok(done)
    })
}

pub fn settle_pins(gate: &Gate, answer: &PinAnswer) -> Result<String> {
    gate.approvals.answer(|| {
        let done = gate.pins.settle(&gate.store, answer)?;
        close_moot(gate)?;
        Ok(done)
    })
}

/// An answer that the person gave inside their client, carried by the door that holds the call.
/// Gives what they must still be told.
pub fn answer_from_client(
    gate: &Gate,
    id: &str,
    door: u32,
    approved: bool,
    remember: Option<Remember>,
) -> Result<Option<String>> {
    gate.approvals.settle(&gate.store, id, |approval| {
        ensure!(approval.request.door_pid == door, "approval {id} belongs to another door");
        ensure!(remember != Some(Remember::Always), "a client cannot change the policy");
        let by = sneck_os::process::owner(door).map(sneck_os::user::name);
        let answerer = &Answerer { place: AnswerPlace::Client, by };
        if approved {
            approve(gate, &approval, remember, answerer)
        } else {
            deny(gate, &approval, answerer)
        }
        .map(|done| done.ends_with(TOO_LATE).then_some(done))
    })
}

pub fn withdraw(gate: &Gate, id: &str, door: u32) -> Result<()> {
    gate.approvals.settle(&gate.store, id, |approval| {
        ensure!(approval.request.door_pid == door, "approval {id} belongs to another door");
        gate.store.commit(Durability::Committed, |log| {
            approvals::set_state(log.sql, id, ApprovalStatus::Closed)
        })
    })
}

fn approve(
    gate: &Gate,
    approval: &Approval,
    remember: Option<Remember>,
    answerer: &Answerer,
) -> Result<String> {
    let Approval { id, request, state, .. } = approval;
    // After a host has asked and run the call, the answer can still be remembered.
    let only_remembers =
        *state == ApprovalStatus::Closed && request.shown.asked_by_host && remember.is_some();
    ensure!(*state == ApprovalStatus::Pending || only_remembers, is_over(approval));
    let mut done = format!("approved {id} ({}) {answerer}", request.shown.tool);
    if let Some(scope) =
        remember.filter(|_| request.upgrade.is_none() || !request.answers.narrowest.is_empty())
    {
        done += &format!(", and {}", grants::give(gate, request, scope)?);
    }
    if let Some(upgrade) = request.upgrade.as_ref().filter(|it| it.is_shown_whole(answerer.place)) {
        gate.pins.accept_upgrade(&gate.store, upgrade)?;
    }
    let state = if only_remembers { ApprovalStatus::Closed } else { ApprovalStatus::Approved };
    let done = record_answer(gate, approval, state, answerer, done)?;
    if request.upgrade.is_some() {
        close_moot(gate)?;
    }
    Ok(done)
}

fn deny(gate: &Gate, approval: &Approval, answerer: &Answerer) -> Result<String> {
    let Approval { id, request, state, .. } = approval;
    ensure!(matches!(state, ApprovalStatus::Pending | ApprovalStatus::Approved), is_over(approval));
    record_answer(
        gate,
        approval,
        ApprovalStatus::Denied,
        answerer,
        format!("denied {id} ({}) {answerer}", request.shown.tool),
    )
}

fn is_over(approval: &Approval) -> String {
    let ending = ending(Some(approval)).unwrap_or_default().replace('\n', " ");
    format!("approval {} has been answered or withdrawn: {ending}", approval.id)
}

fn record_answer(
    gate: &Gate,
    Approval { id, request, .. }: &Approval,
    state: ApprovalStatus,
    answerer: &Answerer,
    mut done: String,
) -> Result<String> {
    let approved = state != ApprovalStatus::Denied;
    let outcome = match call_outcome(gate, request)? {
        Some(Outcome::Held) if !approved => Some(Outcome::Refused),
        outcome => outcome,
    };
    if approved && outcome.is_some_and(|outcome| outcome != Outcome::Held) {
        done += &format!("\n{TOO_LATE}");
    }
    let mut draft = remark(request, outcome, &done)?;
    draft.record.answer = Some(Answer { approved, answerer: answerer.clone() });
    let request = ApprovalRequest { answered: Some(done.clone()), ..request.clone() };
    gate.store.commit(Durability::Synced, |log| {
        log.append(&mut draft)?;
        approvals::rewrite(log.sql, &request)?;
        approvals::set_state(log.sql, id, state)
    })?;
    Ok(done)
}

/// Ends the approvals that ask about a changed tool on which the person has since decided. They
/// grant nothing, since the person may not have seen the call.
fn close_moot(gate: &Gate) -> Result<()> {
    for mut request in gate.store.read(approvals::pending_requests)? {
        if is_moot(gate, &request)? {
            request.is_moot = true;
            let shown = &request.shown;
            let done = format!("closed {} ({}), as its pin is settled", shown.id, shown.tool);
            let mut draft = remark(&request, None, &done)?;
            gate.store.commit(Durability::Committed, |log| {
                log.append(&mut draft)?;
                approvals::rewrite(log.sql, &request)?;
                approvals::set_state(log.sql, &shown.id, ApprovalStatus::Closed)
            })?;
        }
    }
    Ok(())
}

fn is_moot(gate: &Gate, ApprovalRequest { shown, upgrade, .. }: &ApprovalRequest) -> Result<bool> {
    let Some(upgrade) = upgrade else { return Ok(false) };
    let set = gate.pins.get(&gate.store, upgrade.set)?;
    let called = set.tools.iter().find(|(name, _)| {
        stored_name(&ToolName::new(&set.server, *name).to_string()) == shown.tool
    });
    Ok(called.is_some_and(|(_, pin)| match &pin.offer {
        Some(offer) => offer.rejected,
        None => shown.rule == TOOL_CHANGED,
    }))
}

fn remark(
    ApprovalRequest { shown, .. }: &ApprovalRequest,
    outcome: Option<Outcome>,
    done: &str,
) -> Result<Draft> {
    let record = Record {
        kind: RecordType::Approval,
        session: Some(shown.session.clone()),
        action: outcome.map(|_| shown.seq),
        outcome,
        ..Record::default()
    };
    Draft::remark(record, format!("action {}: {done}", shown.seq))
}
