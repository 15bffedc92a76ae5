//! Sessions' state and grants name paths, commands and hosts, and the gate must read them back
//! unattended. So their key comes from the signing key: the database alone shows none of it.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sneck_log::SigningKey;
use sneck_log::encryption::Cipher;

pub struct StateCipher(Cipher);

impl StateCipher {
    pub fn new(key: &SigningKey) -> Result<Self> {
        Ok(Self(Cipher::new(&key.derive("sneck session state"))?))
    }

    /// `place`, such as a session's id, must be the same to reveal it.
    pub fn hide(&self, place: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.seal(place.as_bytes(), &[bytes])?)
    }

    pub fn reveal(&self, place: &str, hidden: &[u8]) -> Result<Vec<u8>> {
        let bytes = self.0.open(place.as_bytes(), hidden);
        bytes.context("this session's memory cannot be read; begin a new conversation")
    }

    pub fn hide_json(&self, place: &str, state: &impl Serialize) -> Result<Vec<u8>> {
        self.hide(place, &serde_json::to_vec(state)?)
    }

    pub fn reveal_json<T: DeserializeOwned>(&self, place: &str, hidden: &[u8]) -> Result<T> {
        Ok(serde_json::from_slice(&self.reveal(place, hidden)?)?)
    }
}
