use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_core::Json;

use super::{ConnectedDoor, Operation};

/// What a person asks of the gate. Each is answered by one [`ControlReply`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ControlRequest {
    Status,
    Approvals,
    Pins,
    Doors,
    /// The text of the policy in force, which a file with a mistake is not.
    Policy,
    Operate(Operation),
    Approve {
        id: String,
        remember: Option<Remember>,
        #[serde(default)]
        in_dashboard: bool,
    },
    Deny {
        id: String,
        #[serde(default)]
        in_dashboard: bool,
    },
    Grants,
    Revoke {
        id: String,
    },
    SettlePins(PinAnswer),
    Freeze,
    /// Ends a freeze, and nothing else.
    Unfreeze,
    /// Lifts this session's halt. Without one it ends the freeze or, if there is none, every halt.
    Resume {
        session: Option<String>,
    },
    Spend(super::SpendRequest),
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remember {
    Session,
    Project,
    Always,
}

/// For each way of saying yes, all that it would allow, as one line of plain text. A way that is
/// absent is not on offer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Covers {
    pub once: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always: Option<String>,
}

impl Covers {
    /// The lasting answers that are on offer, the narrowest first.
    pub fn lasting(&self) -> impl Iterator<Item = (Remember, &str)> {
        let all = [
            (Remember::Session, &self.session),
            (Remember::Project, &self.project),
            (Remember::Always, &self.always),
        ];
        all.into_iter().filter_map(|(scope, words)| Some((scope, words.as_deref()?)))
    }
}

impl Remember {
    /// Also the option of `sneck approve`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Project => "project",
            Self::Always => "always",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PinAnswer {
    /// `SERVER` or `SERVER.TOOL`.
    pub target: String,
    pub accept: bool,
    /// Only this one of the servers that have the name.
    pub set: Option<i64>,
    /// The `detail` that the person saw. A tool that now has another is not accepted.
    pub shown: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ControlReply {
    Status(Status),
    Approvals(Vec<PendingApproval>),
    Grants(Vec<StandingGrant>),
    Pins(Vec<Pin>),
    Spend(Box<super::SpendStatus>),
    Doors(Vec<ConnectedDoor>),
    Policy(String),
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
    /// `sneck resume` does not end such a freeze.
    #[serde(default)]
    pub frozen_by_team: bool,
    /// The policy in force has `mode: observe`.
    #[serde(default)]
    pub observing: bool,
    pub halted_sessions: Vec<String>,
    /// Why the policy file is not the policy in force.
    pub policy_error: Option<String>,
    /// Why the log cannot be written, so that every action is refused.
    #[serde(default)]
    pub log_fault: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
    #[serde(default)]
    pub covers: Covers,
}

impl PendingApproval {
    /// With the arguments as JSON, and not as a string of it.
    pub fn json_line(&self) -> serde_json::Result<String> {
        let mut line = Json::from(serde_json::to_value(self)?);
        if let (Json::Object(fields), Ok(arguments)) = (&mut line, Json::parse(&self.arguments))
            && let Some((_, field)) = fields.iter_mut().find(|(name, _)| name == "arguments")
        {
            *field = arguments;
        }
        Ok(line.to_string())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StandingGrant {
    pub id: String,
    /// `session`, `project` or `always`.
    pub scope: String,
    /// The session's id, the project's folder, or the policy file if that holds it.
    pub holder: Option<String>,
    /// The rule, default or finding that no longer asks.
    pub rule: String,
    pub covers: String,
    pub granted: Option<String>,
    /// How many calls it has let run.
    pub uses: u64,
    pub last_used: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    pub server: String,
    pub identity: String,
    /// Tells servers of one name apart.
    #[serde(default)]
    pub set: i64,
    pub tool: String,
    /// `pinned`, `changed`, `new`, `poisoned` or `rejected`.
    pub state: String,
    /// The difference from the pin, or what is wrong with the definition.
    pub detail: Option<String>,
    /// What sneck takes the pinned tool to do, and why.
    #[serde(default)]
    pub taken_for: Option<String>,
    /// The agents that have this server and may call the tool. Null until one is seen to have it.
    #[serde(default)]
    pub granted: Option<Vec<String>>,
}
