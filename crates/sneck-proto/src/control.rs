use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConnectedDoor, Operation};

/// What a person asks of the gate. Each is answered by one [`ControlReply`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ControlRequest {
    Status,
    Approvals,
    Pins,
    Doors,
    Operate(Operation),
    Approve {
        id: String,
        remember: Option<Remember>,
    },
    Deny {
        id: String,
    },
    /// `target` is `SERVER` or `SERVER.TOOL`.
    SettlePins {
        target: String,
        accept: bool,
    },
    Freeze,
    /// Lifts the freeze and every session's halt, or just this session's.
    Resume {
        session: Option<String>,
    },
    Spend(super::SpendRequest),
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remember {
    Session,
    Always,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ControlReply {
    Status(Status),
    Approvals(Vec<PendingApproval>),
    Pins(Vec<Pin>),
    Spend(Box<super::SpendStatus>),
    Doors(Vec<ConnectedDoor>),
    /// What was done, for the person.
    Done(String),
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub records: u64,
    pub doors: usize,
    pub pending_approvals: usize,
    pub frozen: bool,
    pub halted_sessions: Vec<String>,
    /// Why the policy file is not the policy in force.
    pub policy_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PendingApproval {
    pub id: String,
    pub seq: u64,
    pub agent: String,
    pub session: String,
    pub tool: String,
    /// Redacted JSON.
    pub arguments: String,
    pub effects: Vec<String>,
    pub rule: String,
    pub reason: String,
    pub risk: u8,
    pub expires: String,
    /// The agent puts the question itself, and only the answer given there decides this call.
    #[serde(default)]
    pub asked_by_host: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    pub server: String,
    pub identity: String,
    pub tool: String,
    /// `pinned`, `changed`, `new`, `poisoned` or `rejected`.
    pub state: String,
    /// The difference from the pin, or what is wrong with the definition.
    pub detail: Option<String>,
    /// What sneck takes the pinned tool to do, and why.
    #[serde(default)]
    pub taken_for: Option<String>,
}
