use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_core::model::ModelUse;
use sneck_core::{Answer, Outcome, Verdict};

use crate::merkle::Hash;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordType {
    #[default]
    Action,
    Outcome,
    /// A person answered an ask.
    Approval,
    /// A held action went ahead.
    Release,
    Prompt,
    Message,
    Control,
    /// The records from `from` up to this one were found unsigned after a crash.
    Recovery,
    /// The log was rebuilt or restored, and what comes before was signed anew.
    Break,
    /// Keeps the place of a record that a rebuild could not read.
    Lost,
    /// Written by a later version; it verifies all the same.
    #[serde(other)]
    Other,
}

/// One leaf. It holds no free text: that is in the payload, of which it holds a salted hash.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub time: String,
    #[serde(rename = "type")]
    pub kind: RecordType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub door: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<u64>,
    /// The action that this record is about. Its latest such record gives its outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u64>,
    /// A model call's route and cost. The latest of its records has the last word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// A salted hash of the root of the session's binding, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    pub payload: String,
}

/// A record's free text.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a> {
    pub salt: &'a [u8],
    /// A [`crate::Detail`] as JSON on one line.
    pub detail: &'a str,
    /// The arguments, result, prompt or message as JSON, or nothing.
    pub body: &'a str,
}

impl Payload<'_> {
    pub const SALT_BYTES: usize = 16;

    pub fn hash(&self) -> String {
        hex::encode(self.digest())
    }

    fn digest(&self) -> Hash {
        digest(self.salt, &[self.detail.as_bytes(), b"\n", self.body.as_bytes()])
    }

    pub fn matches(&self, hash: &str) -> bool {
        self.digested().matches(hash)
    }

    /// The fixed salt length and the one-line detail keep text from moving between the parts.
    pub(crate) fn digested(&self) -> Digested {
        let is_sound = self.salt.len() == Self::SALT_BYTES && !self.detail.contains('\n');
        Digested(is_sound.then(|| self.digest()))
    }
}

/// All that verifying needs of a payload.
pub(crate) struct Digested(Option<Hash>);

impl Digested {
    pub fn matches(&self, hash: &str) -> bool {
        let mut digits = [0; 64];
        self.0.is_some_and(|digest| hex::encode_to_slice(digest, &mut digits).is_ok())
            && digits == hash.as_bytes()
    }
}

pub fn salted_hash(salt: &[u8], parts: &[&[u8]]) -> String {
    hex::encode(digest(salt, parts))
}

fn digest(salt: &[u8], parts: &[&[u8]]) -> Hash {
    parts.iter().fold(Sha256::new_with_prefix(salt), Digest::chain_update).finalize().into()
}
