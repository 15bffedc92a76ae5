//! C2SP's tlog-witness and tlog-cosignature: what a log asks of a witness, and what it gets.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ed25519_dalek::{Signature, Signer, VerifyingKey};

use crate::checkpoint::decode_hash;
use crate::error::malformed;
use crate::key::{fingerprint, key_id};
use crate::merkle::Hash;
use crate::{Checkpoint, LogError, PublicKey};

const ED25519_COSIGNATURE: u8 = 4;
const MAX_PROOF_LINES: usize = 63;

/// The body of an `add-checkpoint` request.
pub struct AddCheckpoint {
    /// The size that the witness last cosigned.
    pub old: u64,
    pub proof: Vec<Hash>,
    pub note: String,
}

impl fmt::Display for AddCheckpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "old {}", self.old)?;
        self.proof.iter().try_for_each(|hash| writeln!(out, "{}", BASE64.encode(hash)))?;
        write!(out, "\n{}", self.note)
    }
}

impl FromStr for AddCheckpoint {
    type Err = LogError;

    fn from_str(body: &str) -> Result<Self, LogError> {
        let parsed = || {
            let (head, note) = body.split_once("\n\n")?;
            let mut lines = head.split('\n');
            let digits = lines.next()?.strip_prefix("old ")?;
            let old = digits.parse().ok().filter(|old: &u64| old.to_string() == digits)?;
            let proof: Vec<Hash> = lines.map(decode_hash).collect::<Option<_>>()?;
            (proof.len() <= MAX_PROOF_LINES).then(|| Self { old, proof, note: note.into() })
        };
        parsed().ok_or_else(|| malformed("this is no add-checkpoint request"))
    }
}

/// A witness's public key, spelled as a signed note's verifier key.
#[derive(Clone, Debug)]
pub struct WitnessKey {
    key: VerifyingKey,
    name: String,
}

impl WitnessKey {
    fn new(key: VerifyingKey) -> Self {
        Self { name: format!("sneck-team/{}", fingerprint(&key)), key }
    }

    fn id(&self) -> [u8; 4] {
        key_id(&self.name, ED25519_COSIGNATURE, &self.key)
    }

    /// The one of these signature lines by which it cosigns that log's checkpoint.
    pub fn cosignature<'a>(
        &self,
        lines: &'a str,
        log: &PublicKey,
        checkpoint: &Checkpoint,
    ) -> Option<&'a str> {
        let verified = |line: &str| {
            let encoded = line.strip_prefix("— ")?.strip_prefix(&self.name)?.strip_prefix(' ')?;
            let bytes = BASE64.decode(encoded).ok()?;
            let (time, signature) = bytes.strip_prefix(&self.id())?.split_first_chunk()?;
            let message = message(u64::from_be_bytes(*time), log, checkpoint);
            self.key.verify_strict(message.as_bytes(), &Signature::from_slice(signature).ok()?).ok()
        };
        lines.lines().find(|line| verified(line).is_some())
    }
}

impl fmt::Display for WitnessKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64.encode([&[ED25519_COSIGNATURE], self.key.as_bytes().as_slice()].concat());
        write!(out, "{}+{}+{key}", self.name, hex::encode(self.id()))
    }
}

impl FromStr for WitnessKey {
    type Err = LogError;

    fn from_str(text: &str) -> Result<Self, LogError> {
        let bytes = text.splitn(3, '+').nth(2).and_then(|encoded| BASE64.decode(encoded).ok());
        bytes
            .and_then(|bytes| VerifyingKey::try_from(bytes.get(1..)?).ok())
            .map(Self::new)
            .filter(|key| key.to_string() == text)
            .ok_or_else(|| malformed("this is not the key of a team's witness"))
    }
}

pub struct Witness {
    key: ed25519_dalek::SigningKey,
    public: WitnessKey,
}

impl Witness {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let key = ed25519_dalek::SigningKey::from_bytes(seed);
        Self { public: WitnessKey::new(key.verifying_key()), key }
    }

    pub fn public(&self) -> &WitnessKey {
        &self.public
    }

    /// A signature line, which says that this is the largest checkpoint seen of that log by now.
    pub fn cosign(&self, log: &PublicKey, checkpoint: &Checkpoint) -> String {
        let time = jiff::Timestamp::now().as_second().unsigned_abs();
        let signature = self.key.sign(message(time, log, checkpoint).as_bytes()).to_bytes();
        let bytes = [self.public.id().as_slice(), &time.to_be_bytes(), &signature].concat();
        format!("— {} {}\n", self.public.name, BASE64.encode(bytes))
    }
}

fn message(time: u64, log: &PublicKey, checkpoint: &Checkpoint) -> String {
    format!("cosignature/v1\ntime {time}\n{}", checkpoint.text(log))
}
