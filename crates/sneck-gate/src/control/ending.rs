//! What has become of an approval, and of its call.

use anyhow::Result;
use sneck_core::Outcome;

use crate::Gate;
use crate::approvals::{Approval, ApprovalRequest, ApprovalStatus};

pub const TOO_LATE: &str = "The agent had stopped waiting, so nothing ran. If it makes this exact call again before the approval expires, that runs without asking.";

/// `Held` while the call still waits, or else how it ended unrun. `None` if the answer is not what
/// decides it. The log tells, since the gate that asked may be gone.
pub fn call_outcome(gate: &Gate, request: &ApprovalRequest) -> Result<Option<Outcome>> {
    if request.shown.asked_by_host {
        return Ok(None);
    }
    // A door's report may still be queued.
    gate.store.seal()?;
    let latest = gate.store.reader()?.latest(request.shown.seq)?;
    let door_is_gone = || sneck_os::process::inspect(request.door_pid).is_none();
    Ok(match latest.filter(|record| record.duration_us.is_none()).and_then(|it| it.outcome) {
        Some(Outcome::Held) if door_is_gone() => Some(Outcome::Refused),
        unrun @ Some(Outcome::Held | Outcome::Refused | Outcome::Cancelled) => unrun,
        _ => None,
    })
}

/// For a person, why an approval takes no more answers. `None` while it waits.
pub fn ending(approval: Option<&Approval>) -> Option<String> {
    let Some(Approval { state, request, .. }) = approval else {
        return Some("It expired unanswered, and nothing ran.".into());
    };
    let words = match (&request.answered, state) {
        (Some(answered), _) if request.shown.asked_by_host => {
            return Some(format!("{answered}. Only the agent's own prompt decides this call."));
        }
        (Some(answered), _) => answered,
        (_, ApprovalStatus::Pending) if request.is_waiting() => return None,
        _ if request.shown.asked_by_host => "It was settled in the agent's own prompt.",
        _ if request.is_moot => "It was closed, as its tool's pin is settled.",
        _ => "The agent gave up on the call, and nothing ran.",
    };
    Some(words.into())
}
