//! What the team's key says to machines, and a machine's key to the server.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_log::{PublicKey, SigningKey};
use sneck_policy::{Layer, LayerKind, Origin, PolicyError};

pub trait Statement: Serialize + DeserializeOwned {
    /// Signed with it, so that no statement can pass for one of another kind.
    const KIND: &str;
}

/// A statement as the JSON that was signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signed {
    pub json: String,
    #[serde(with = "hex")]
    pub signature: Vec<u8>,
}

impl Signed {
    pub fn new<T: Statement>(key: &SigningKey, statement: &T) -> Result<Self> {
        let json = serde_json::to_string(statement)?;
        Ok(Self { signature: key.sign_statement(T::KIND, &json), json })
    }

    pub fn open<T: Statement>(&self, key: &PublicKey) -> Result<T> {
        let is_valid = key.signed_statement(T::KIND, &self.json, &self.signature);
        ensure!(is_valid, "the {} is not signed by the key {}", T::KIND, key.name());
        Ok(serde_json::from_str(&self.json)?)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamPolicy {
    pub version: u64,
    /// Gives the order, which versions would not after the database is restored from a backup.
    pub time: Timestamp,
    pub text: String,
}

impl Statement for TeamPolicy {
    const KIND: &str = "team policy";
}

impl TeamPolicy {
    /// Reads a text as every member's gate will. `file_name` is for the message.
    pub fn parse(file_name: &str, text: &str) -> Result<Layer, PolicyError> {
        Layer::parse(Origin::new(LayerKind::Team, file_name), text)
    }

    /// A later sneck may have published what this one cannot read.
    pub fn layer(&self) -> Result<Layer, PolicyError> {
        Self::parse("the team's policy", &self.text)
    }

    pub fn wants_payloads(&self) -> bool {
        self.layer().is_ok_and(|layer| layer.wants_payloads)
    }
}

/// The start or the end of a freeze.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Freeze {
    pub time: Timestamp,
    pub frozen: bool,
}

impl Statement for Freeze {
    const KIND: &str = "team freeze";
}

/// Says whose request this is. It is good for one body, at one path of one team, for a while.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub key: String,
    /// The [`crate::fingerprint`] of the team's key.
    pub team: String,
    pub path: String,
    /// In Unix seconds, by the server's clock.
    pub time: i64,
    pub body: String,
}

impl Statement for Request {
    const KIND: &str = "team request";
}

impl Request {
    pub fn digest(body: &[u8]) -> String {
        hex::encode(Sha256::digest(body))
    }
}
