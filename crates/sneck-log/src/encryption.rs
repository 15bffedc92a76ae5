//! Data sealed to a public key, so that writing needs no passphrase and reading does.
//!
//! HPKE (RFC 9180) agrees a key once, and that key seals many envelopes: an agreement for each
//! would cost as much as the rest of a guarded call.
//!
//! A leaf hashes its payload in clear, with a salt that is sealed too. So encrypting changes no
//! leaf: it can be switched on and off for a whole log, and an export verifies as ever.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use argon2::{Algorithm, Argon2, Params, Version};
use hpke::aead::ExportOnlyAead;
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as Kem;
use hpke::{Deserializable, HpkeError, OpModeR, OpModeS, Serializable};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use sneck_core::random;
use x25519_dalek::{PublicKey, StaticSecret};

use crate::error::malformed;
use crate::{LogError, Mac, Payload};

const INFO: &[u8] = b"sneck payload key";
const DAMAGED: &str = "the log's encryption key is damaged";

/// Argon2id as RFC 9106 recommends it where memory is short.
const MEMORY_KIB: u32 = 64 << 10;
const PASSES: u32 = 3;
const LANES: u32 = 4;

/// ChaCha20-Poly1305 under one key, with a random nonce before each ciphertext.
pub struct Cipher(LessSafeKey);

impl Cipher {
    pub fn new(key: &[u8; 32]) -> Result<Self, LogError> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, key);
        Ok(Self(LessSafeKey::new(key.map_err(|_| malformed("the key does not fit the cipher"))?)))
    }

    /// The result opens only with the same `context`.
    pub fn seal(&self, context: &[u8], parts: &[&[u8]]) -> Result<Vec<u8>, LogError> {
        let (nonce, mut sealed) = (random()?, parts.concat());
        self.0
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(context),
                &mut sealed,
            )
            .map_err(|_| malformed("the text is too long to encrypt"))?;
        sealed.splice(..0, nonce);
        Ok(sealed)
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let (nonce, mut text) = (Nonce::assume_unique_for_key(*nonce), sealed.to_vec());
        let length = self.0.open_in_place(nonce, Aad::from(context), &mut text).ok()?.len();
        text.truncate(length);
        Some(text)
    }
}

/// The log's key pair as it is stored: the secret half is under the passphrase.
#[derive(Clone, Serialize, Deserialize)]
pub struct LockedKey {
    #[serde(with = "hex")]
    public: [u8; 32],
    #[serde(with = "hex")]
    salt: [u8; 16],
    #[serde(with = "hex")]
    secret: Vec<u8>,
}

impl LockedKey {
    pub fn generate(passphrase: &str) -> Result<Self, LogError> {
        UnlockedKey::new(random()?.into()).lock(passphrase)
    }

    /// `None` unless the log is encrypted.
    pub fn stored(sql: &Connection) -> Result<Option<Self>, LogError> {
        let text = sql.query_row("SELECT key FROM encryption", [], |row| row.get::<_, String>(0));
        let parse = |text: String| serde_json::from_str(&text).map_err(|_| malformed(DAMAGED));
        text.optional()?.map(parse).transpose()
    }

    pub fn unlock(&self, passphrase: &str) -> Result<UnlockedKey, LogError> {
        let secret = stretch(passphrase, &self.salt)?.open(&self.public, &self.secret);
        let secret = secret.and_then(|bytes| <[u8; 32]>::try_from(bytes).ok());
        Ok(UnlockedKey::new(secret.ok_or(LogError::WrongPassphrase)?.into()))
    }

    /// All that sealing takes.
    pub fn public(&self) -> [u8; 32] {
        self.public
    }

    pub fn sealer(&self) -> Result<Sealer, LogError> {
        Sealer::to(&self.public)
    }
}

#[derive(Clone)]
pub struct Sealer {
    public: [u8; 32],
    sender: [u8; 32],
    cipher: Arc<Cipher>,
}

impl Sealer {
    /// One key agreement serves all the envelopes of the sealer's life.
    pub fn to(public: &[u8; 32]) -> Result<Self, LogError> {
        let mut key = [0; 32];
        let mut agree = || {
            let public = Deserializable::from_bytes(public)?;
            let (sender, context) = hpke::setup_sender::<ExportOnlyAead, HkdfSha256, Kem>(
                &OpModeS::Base,
                &public,
                INFO,
            )?;
            context.export(&[], &mut key)?;
            Ok::<_, HpkeError>(sender.to_bytes().into())
        };
        let sender = agree().map_err(|_| malformed(DAMAGED))?;
        Ok(Self { public: *public, sender, cipher: Cipher::new(&key)?.into() })
    }

    /// Opens this sealer's own envelopes, and no others.
    pub fn opener(&self) -> UnlockedKey {
        let by_sender = HashMap::from([(self.sender, Arc::clone(&self.cipher))]).into();
        UnlockedKey { secret: None, public: self.public, by_sender }
    }

    /// The envelope opens only with the same `context`. One of 8 bytes is a record's number.
    pub fn seal(&self, context: &[u8], parts: &[&[u8]]) -> Result<Vec<u8>, LogError> {
        Ok([self.sender.as_slice(), &self.cipher.seal(context, parts)?].concat())
    }

    pub fn seal_payload(&self, seq: u64, payload: Payload<'_>) -> Result<Vec<u8>, LogError> {
        let parts = [payload.salt, payload.detail.as_bytes(), b"\n", payload.body.as_bytes()];
        self.seal(&seq.to_be_bytes(), &parts)
    }
}

pub struct UnlockedKey {
    /// Absent in a sealer's [`Sealer::opener`].
    secret: Option<StaticSecret>,
    public: [u8; 32],
    by_sender: Mutex<HashMap<[u8; 32], Arc<Cipher>>>,
}

impl UnlockedKey {
    fn new(secret: StaticSecret) -> Self {
        let public = PublicKey::from(&secret).to_bytes();
        Self { public, secret: Some(secret), by_sender: Mutex::default() }
    }

    pub fn lock(&self, passphrase: &str) -> Result<LockedKey, LogError> {
        let (public, salt) = (self.public, random()?);
        let secret = self.secret.as_ref().ok_or(LogError::WrongPassphrase)?.as_bytes();
        let secret = stretch(passphrase, &salt)?.seal(&public, &[secret])?;
        Ok(LockedKey { public, salt, secret })
    }

    pub fn fits(&self, locked: &LockedKey) -> bool {
        self.public == locked.public
    }

    /// Whether the envelope must have been changed if it does not open. Its start is enough.
    pub fn should_open(&self, envelope: &[u8]) -> bool {
        let known = self.by_sender.lock().unwrap_or_else(PoisonError::into_inner);
        self.secret.is_some()
            || envelope.first_chunk::<32>().is_some_and(|it| known.contains_key(it))
    }

    pub fn open(&self, context: &[u8], envelope: &[u8]) -> Option<Vec<u8>> {
        let (sender, sealed) = envelope.split_first_chunk()?;
        let known = || self.by_sender.lock().unwrap_or_else(PoisonError::into_inner);
        let cipher = known().get(sender).cloned();
        if let Some(cipher) = cipher {
            return cipher.open(context, sealed);
        }
        [Self::data_key, Self::data_key_of_version_1].into_iter().find_map(|derive| {
            let cipher = Cipher::new(&derive(self, sender)?).ok()?;
            let text = cipher.open(context, sealed)?;
            known().insert(*sender, cipher.into());
            Some(text)
        })
    }

    pub fn open_payload(&self, seq: u64, envelope: &[u8]) -> Result<OwnedPayload, LogError> {
        let opened = || {
            let text = self.open(&seq.to_be_bytes(), envelope)?;
            let (salt, text) = text.split_at_checked(Payload::SALT_BYTES)?;
            let (detail, body) = str::from_utf8(text).ok()?.split_once('\n')?;
            Some(OwnedPayload { salt: salt.into(), detail: detail.into(), body: body.into() })
        };
        opened().ok_or_else(|| malformed(format!("the payload of record {seq} was changed")))
    }

    fn data_key(&self, sender: &[u8; 32]) -> Option<[u8; 32]> {
        let context = hpke::setup_receiver::<ExportOnlyAead, HkdfSha256, Kem>(
            &OpModeR::Base,
            &Deserializable::from_bytes(self.secret.as_ref()?.as_bytes()).ok()?,
            &Deserializable::from_bytes(sender).ok()?,
            INFO,
        );
        let mut key = [0; 32];
        context.ok()?.export(&[], &mut key).ok().map(|()| key)
    }

    /// A migration has no passphrase, so it cannot seal the envelopes of schema version 1 anew.
    fn data_key_of_version_1(&self, sender: &[u8; 32]) -> Option<[u8; 32]> {
        let shared = self.secret.as_ref()?.diffie_hellman(&(*sender).into());
        let key = Mac::new(shared.as_bytes()).tag(&[INFO, sender, &self.public].concat());
        shared.was_contributory().then_some(key)
    }
}

pub struct OwnedPayload {
    pub salt: Vec<u8>,
    pub detail: String,
    pub body: String,
}

impl OwnedPayload {
    pub fn borrowed(&self) -> Payload<'_> {
        Payload { salt: &self.salt, detail: &self.detail, body: &self.body }
    }
}

fn stretch(passphrase: &str, salt: &[u8]) -> Result<Cipher, LogError> {
    let mut key = [0; 32];
    Params::new(MEMORY_KIB, PASSES, LANES, None)
        .map(|costs| Argon2::new(Algorithm::Argon2id, Version::V0x13, costs))
        .and_then(|argon| argon.hash_password_into(passphrase.as_bytes(), salt, &mut key))
        .map_err(|error| malformed(format!("no key can be made of the passphrase: {error}")))?;
    Cipher::new(&key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_opens_only_whole_in_its_place_and_with_its_key() {
        let key = UnlockedKey::new([7; 32].into());
        let locked = LockedKey { public: key.public, salt: [0; 16], secret: Vec::new() };
        let payload = Payload { salt: &[1; 16], detail: "{}", body: "\"two\nlines\"" };
        let envelope = locked.sealer().unwrap().seal_payload(5, payload).unwrap();
        assert!(key.open_payload(5, &envelope).unwrap().borrowed().matches(&payload.hash()));
        assert!(key.open_payload(6, &envelope).is_err());
        assert!(UnlockedKey::new([8; 32].into()).open_payload(5, &envelope).is_err());
        for at in 0..envelope.len() {
            let mut changed = envelope.clone();
            changed[at] ^= 0x80;
            assert!(
                key.open_payload(5, &changed).is_err()
                    && key.open_payload(5, &envelope[..at]).is_err()
            );
        }
    }
}
