use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sneck_core::Outcome;
use sneck_core::undo::{Changes, Saving};

use super::DoorKind;

/// What only a person may do with the dashboard and the store. Each is answered by `Done`.
#[derive(Clone, Serialize, Deserialize)]
pub enum Operation {
    /// The answer is the token.
    MintDashboardToken,
    /// `replaces` is the text that the edit began from, which must still be the file's.
    SavePolicy {
        text: String,
        replaces: String,
    },
    Encrypt {
        passphrase: String,
    },
    Decrypt {
        passphrase: String,
    },
    ChangePassphrase {
        old: String,
        new: String,
    },
    /// Prunes payloads past this age, now and from now on. `None` ends that.
    Retain(Option<Duration>),
    Prune(Duration),
    /// Prunes the oldest payloads whenever the database is larger. `None` ends that.
    Cap(Option<u64>),
    /// Packs the log now, and gives its unused space back. The passphrase opens encrypted packs.
    Compact {
        passphrase: Option<String>,
    },
    /// Records that these actions are about to be taken back. The answer is the record's number.
    Undo {
        actions: Vec<u64>,
        saving: Box<Saving>,
        changes: Box<Changes>,
    },
    Undone {
        seq: u64,
        outcome: Outcome,
    },
    /// Tells a person from an agent for the secret store, and records what was changed there.
    UseSecrets {
        change: Option<String>,
    },
    Team(TeamOperation),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TeamOperation {
    Join {
        url: String,
        token: String,
        /// The certificates to trust for the server, in PEM.
        authorities: Option<String>,
        /// Those of the person's variables that lead to the server and to agents' settings.
        #[serde(default)]
        variables: BTreeMap<String, String>,
    },
    Sync,
    Status {
        json: bool,
    },
    Leave,
}

/// Names the operation and none of its text, since refused requests are logged.
impl fmt::Debug for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::MintDashboardToken => "MintDashboardToken",
            Self::SavePolicy { .. } => "SavePolicy",
            Self::Encrypt { .. } => "Encrypt",
            Self::Decrypt { .. } => "Decrypt",
            Self::ChangePassphrase { .. } => "ChangePassphrase",
            Self::Retain(_) => "Retain",
            Self::Prune(_) => "Prune",
            Self::Cap(_) => "Cap",
            Self::Compact { .. } => "Compact",
            Self::Undo { .. } => "Undo",
            Self::Undone { .. } => "Undone",
            Self::UseSecrets { .. } => "UseSecrets",
            Self::Team(_) => "Team",
        })
    }
}

/// A door that is connected to the gate now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectedDoor {
    pub agent: String,
    pub kind: DoorKind,
    pub server: Option<String>,
    /// The pins that its server is held to, once it has listed its tools.
    #[serde(default)]
    pub pin_set: Option<i64>,
}
