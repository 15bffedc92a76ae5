//! The state that the dashboard's requests and threads share.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_door::Home;
use sneck_log::encryption::UnlockedKey;
use sneck_log::{PublicKey, Reader};
use tokio::sync::watch::Sender;

use crate::control::Control;
use crate::index::SharedIndex;
use crate::listing::Preview;

/// What the command line does already, so that the page and the terminal cannot disagree.
pub struct SharedCommands {
    /// All its layers, as their files are now.
    pub policy: fn(&Home) -> Result<sneck_policy::Policy>,
    /// Decides past actions again under the text in force, and under a draft.
    pub preview: fn(&Home, &Reader, String, String) -> Result<Preview>,
    /// The lines that `sneck verify` prints, or its fault.
    pub verify: fn(&Home) -> Result<Vec<String>>,
    /// Each installed agent, with the checks of `sneck doctor`.
    pub doctor: fn(&Home) -> Result<Vec<serde_json::Value>>,
    pub public_key: PublicKey,
}

#[derive(Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct DashboardStatus {
    /// Whether the gate answered.
    pub running: bool,
    pub records: u64,
    /// How many of them filters, charts and sessions cover.
    pub indexed: u64,
    /// Records that are damaged.
    pub unreadable: u64,
    /// Payloads are encrypted, and this process has no key to them.
    pub locked: bool,
    pub frozen: bool,
    /// The policy in force has `mode: observe`.
    pub observing: bool,
    pub doors: usize,
    /// The ids of pending approvals.
    pub approvals: Vec<String>,
    /// The actions that they are about.
    pub held: Vec<u64>,
    pub pins_waiting: usize,
    /// Changes when a pin, or who is granted its tool, does.
    pub pins_version: String,
    pub halted_sessions: Vec<String>,
    pub policy_version: String,
    /// Why the file is not the policy in force.
    pub policy_error: Option<String>,
    /// The latest since the dashboard was started, or else an earlier one that failed.
    pub verification: Option<Verification>,
    /// `sneck`, with the option that reaches this home.
    pub command: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub state: VerifiedState,
    /// As `sneck verify` prints them.
    pub lines: Vec<String>,
    pub time: String,
}

impl Verification {
    const FILE: &str = "failed-verification.json";

    pub fn last_failure(home: &Home) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(home.path().join(Self::FILE)).ok()?).ok()
    }

    /// A failure is kept until a verification passes.
    pub fn keep(&self, home: &Home) -> Result<()> {
        let file = home.path().join(Self::FILE);
        match self.state {
            VerifiedState::Failed => sneck_os::file::replace(&file, serde_json::to_vec(self)?)?,
            _ if file.exists() => std::fs::remove_file(file)?,
            _ => {}
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VerifiedState {
    Verified,
    Incomplete,
    Failed,
}

pub struct App {
    pub home: Home,
    pub control: Control,
    pub commands: SharedCommands,
    pub payload_key: Option<Arc<UnlockedKey>>,
    pub index: SharedIndex,
    pub status: Sender<DashboardStatus>,
    /// Keeps an older status from being published after a newer one.
    pub looking: Mutex<()>,
}

impl App {
    /// A view that is dropped soon: an open one keeps the gate from emptying its write-ahead log.
    pub fn log(&self) -> Result<Reader> {
        let log = Reader::open(&self.home.database())?.context("the log is missing")?;
        let key = self.key_of(&log)?;
        Ok(log.with_key(key))
    }

    pub fn key_of(&self, log: &Reader) -> Result<Option<Arc<UnlockedKey>>> {
        let locked = log.locked_key()?;
        Ok(self.payload_key.clone().filter(|key| locked.is_some_and(|locked| key.fits(&locked))))
    }

    /// Empty if there is no file.
    pub fn policy_text(&self) -> Result<String> {
        match std::fs::read_to_string(self.home.policy()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
            text => text.with_context(|| format!("cannot read {}", self.home.policy().display())),
        }
    }
}
