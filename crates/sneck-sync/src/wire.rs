//! The bodies of requests and replies.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sneck_log::Payload;

use crate::Signed;

pub const JOIN: &str = "/v1/join";
pub const CHECK_IN: &str = "/v1/check-in";
pub const RECORDS: &str = "/v1/records";
pub const LEAVE: &str = "/v1/leave";
pub const ADD_CHECKPOINT: &str = "/add-checkpoint";

/// The two halves of a signed [`crate::Request`].
pub const REQUEST_HEADER: &str = "sneck-request";
pub const SIGNATURE_HEADER: &str = "sneck-signature";
/// The server's clock, in the refusal of a request whose time is off.
pub const TIME_HEADER: &str = "sneck-time";

pub const MAX_BODY_BYTES: usize = 32 << 20;
pub const MAX_BATCH_RECORDS: usize = 5000;
/// How long a check-in may wait for news. Proxies often end a silent request at 30 seconds.
pub const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[derive(Serialize, Deserialize)]
pub struct Join {
    pub secret: String,
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub name: String,
    pub team_key: String,
    pub witness_key: String,
    pub news: News,
}

/// Each agent's name, with `guarded`, `mcp-only` or `unguarded`.
pub type InstalledAgents = BTreeMap<String, String>;

/// What a machine says of itself.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckIn {
    pub sneck_version: String,
    pub policy_version: Option<u64>,
    pub policy_time: Option<Timestamp>,
    /// Its sneck cannot read that version, and does not judge by it.
    pub policy_unreadable: bool,
    pub freeze_time: Option<Timestamp>,
    pub frozen: bool,
    /// Absent until it has looked.
    pub installed_agents: Option<InstalledAgents>,
    /// Its records do not lead to its own checkpoint.
    pub damaged: bool,
    /// Hold the reply until there is news.
    pub wait: bool,
}

/// The policy and the freeze are there only if they are later than the machine's.
#[derive(Default, Serialize, Deserialize)]
pub struct News {
    pub policy: Option<Signed>,
    pub freeze: Option<Signed>,
    pub progress: Progress,
}

/// How far the server has followed a machine's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub witnessed: u64,
    pub stored: u64,
}

/// The records from the number `from` on, and a checkpoint that ends with the last of them.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub from: u64,
    pub records: Vec<BatchRecord>,
    pub checkpoint: String,
}

#[derive(Serialize, Deserialize)]
pub struct BatchRecord {
    pub leaf: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<BatchPayload>,
}

#[derive(Serialize, Deserialize)]
pub struct BatchPayload {
    #[serde(with = "hex")]
    pub salt: Vec<u8>,
    pub detail: String,
    pub body: String,
}

impl BatchPayload {
    pub fn borrowed(&self) -> Payload<'_> {
        Payload { salt: &self.salt, detail: &self.detail, body: &self.body }
    }
}

impl From<Payload<'_>> for BatchPayload {
    fn from(Payload { salt, detail, body }: Payload<'_>) -> Self {
        Self { salt: salt.into(), detail: detail.into(), body: body.into() }
    }
}
