//! Ed25519 keys, named and spelled as in C2SP's signed notes.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use hmac::{Hmac, KeyInit, Mac as _};
use sha2::{Digest, Sha256};

use crate::LogError;
use crate::error::malformed;
use crate::merkle::Hash;

const ED25519: u8 = 1;
const RECEIPT: &str = "receipt";

pub(crate) fn fingerprint(key: &VerifyingKey) -> String {
    hex::encode(Vec::from_iter(Sha256::digest(key.as_bytes()).into_iter().take(8)))
}

pub(crate) fn key_id(name: &str, algorithm: u8, key: &VerifyingKey) -> [u8; 4] {
    let hash = Sha256::new().chain_update(name).chain_update([b'\n', algorithm]);
    let [a, b, c, d, ..]: Hash = hash.chain_update(key.as_bytes()).finalize().into();
    [a, b, c, d]
}

/// A checkpoint begins with the key's name, so neither signature can pass for the other.
fn statement(kind: &str, text: &str) -> String {
    format!("sneck {kind}\n{text}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key: VerifyingKey,
    name: String,
    id: [u8; 4],
}

impl PublicKey {
    fn new(key: VerifyingKey) -> Self {
        let name = format!("sneck/{}", fingerprint(&key));
        Self { id: key_id(&name, ED25519, &key), key, name }
    }

    /// Also the origin line of the checkpoints that it signs.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn signed_receipt(&self, text: &str, signature: &[u8]) -> bool {
        self.signed_statement(RECEIPT, text, signature)
    }

    pub fn signed_statement(&self, kind: &str, text: &str, signature: &[u8]) -> bool {
        self.signed(&statement(kind, text), signature)
    }

    /// Whether `signature`, with the key's id before it, is this key's over `text`.
    pub(crate) fn signed(&self, text: &str, signature: &[u8]) -> bool {
        signature
            .strip_prefix(&self.id)
            .and_then(|bytes| Signature::from_slice(bytes).ok())
            .is_some_and(|signature| self.key.verify_strict(text.as_bytes(), &signature).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64.encode([&[ED25519], self.key.as_bytes().as_slice()].concat());
        write!(out, "{}+{}+{key}", self.name, hex::encode(self.id))
    }
}

impl FromStr for PublicKey {
    type Err = LogError;

    fn from_str(text: &str) -> Result<Self, LogError> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let bytes = match text.splitn(3, '+').nth(2) {
            Some(encoded) => BASE64
                .decode(encoded)
                .ok()
                .and_then(|bytes| bytes.strip_prefix(&[ED25519]).map(<[u8]>::to_vec)),
            None => hex::decode(text).ok(),
        };
        bytes
            .and_then(|bytes| VerifyingKey::try_from(bytes.as_slice()).ok())
            .map(Self::new)
            .filter(|key| !text.contains('+') || key.to_string() == text)
            .ok_or_else(|| malformed("this is not a public key as `sneck keygen` prints it"))
    }
}

#[derive(Clone)]
pub struct SigningKey {
    key: ed25519_dalek::SigningKey,
    public: PublicKey,
    record_mac: Mac,
}

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let key = ed25519_dalek::SigningKey::from_bytes(seed);
        let record_mac = Mac::new(&Mac::new(seed).tag(b"sneck record mac"));
        Self { public: PublicKey::new(key.verifying_key()), key, record_mac }
    }

    /// Reads the key file's text: the seed in hex.
    pub fn from_hex(text: &str) -> Result<Self, LogError> {
        let mut seed = [0; 32];
        hex::decode_to_slice(text.trim_start_matches('\u{feff}').trim(), &mut seed)
            .map_err(|_| malformed("the signing key is not 64 hex digits"))?;
        Ok(Self::from_seed(&seed))
    }

    /// The key file's text.
    pub fn to_hex(&self) -> String {
        hex::encode(self.key.as_bytes()) + "\n"
    }

    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    /// A secret for another purpose, which reveals nothing about this key.
    pub fn derive(&self, purpose: &str) -> Hash {
        Mac::new(self.key.as_bytes()).tag(purpose.as_bytes())
    }

    /// Vouches for a record until a checkpoint covers it, at a hundredth of a signature's cost.
    pub fn record_mac(&self, leaf: &Hash) -> [u8; 16] {
        self.record_mac.tag(leaf).first_chunk().copied().unwrap_or_default()
    }

    pub fn sign_receipt(&self, text: &str) -> Vec<u8> {
        self.sign_statement(RECEIPT, text)
    }

    pub fn sign_statement(&self, kind: &str, text: &str) -> Vec<u8> {
        self.sign(&statement(kind, text))
    }

    /// Vouches for an encrypted payload to those who cannot open it.
    pub fn envelope_mac(&self, seq: u64, envelope: &[u8]) -> [u8; 16] {
        // A leaf's hash starts from 0 and a node's from 1, so this can pass for neither.
        let hash = Sha256::new().chain_update([2]).chain_update(seq.to_be_bytes());
        self.record_mac(&hash.chain_update(envelope).finalize().into())
    }

    /// The key's id, then the signature.
    pub(crate) fn sign(&self, text: &str) -> Vec<u8> {
        [self.public.id.as_slice(), &self.key.sign(text.as_bytes()).to_bytes()].concat()
    }
}

/// HMAC-SHA-256 under one key.
#[derive(Clone)]
pub struct Mac(Hmac<Sha256>);

impl Mac {
    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    pub fn new(key: &Hash) -> Self {
        Self(Hmac::new_from_slice(key).expect("any key length is valid"))
    }

    pub fn tag(&self, message: &[u8]) -> Hash {
        self.0.clone().chain_update(message).finalize().into_bytes().into()
    }
}
