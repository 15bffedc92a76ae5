use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use sneck_log::PublicKey;

const PREFIX: &str = "sneckinv_";
const HALF_BYTES: usize = 16;

/// Stands for a team's key.
pub fn fingerprint(key: &PublicKey) -> String {
    hex::encode(Vec::from_iter(Sha256::digest(key.to_string()).into_iter().take(HALF_BYTES)))
}

/// It names the team's key, so that a machine pins the inviter's and not just any server's.
pub struct Invitation {
    pub team: String,
    pub secret: String,
}

impl Invitation {
    pub fn new(team: &PublicKey) -> Result<Self> {
        let secret = hex::encode(sneck_core::random::<HALF_BYTES>()?);
        Ok(Self { team: fingerprint(team), secret })
    }
}

impl fmt::Display for Invitation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{PREFIX}{}{}", self.team, self.secret)
    }
}

impl FromStr for Invitation {
    type Err = anyhow::Error;

    fn from_str(token: &str) -> Result<Self> {
        let digits = token.trim_start_matches('\u{feff}').trim().strip_prefix(PREFIX);
        let bytes = digits.and_then(|digits| hex::decode(digits).ok());
        let bytes = bytes.filter(|bytes| bytes.len() == 2 * HALF_BYTES);
        let bytes = bytes.context("this is not a token as `sneck-team invite` prints it")?;
        let (team, secret) = bytes.split_at(HALF_BYTES);
        Ok(Self { team: hex::encode(team), secret: hex::encode(secret) })
    }
}
