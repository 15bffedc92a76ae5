//! W3C credentials with `eddsa-jcs-2022` proofs, by `did:key` issuers.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use sneck_core::Json;

use crate::quoted;

pub(crate) const CONTEXT: &str = "https://www.w3.org/ns/credentials/v2";
const ED25519_CODEC: [u8; 2] = [0xed, 0x01];
const SUITE: [(&str, &str); 3] = [
    ("type", "DataIntegrityProof"),
    ("cryptosuite", "eddsa-jcs-2022"),
    ("proofPurpose", "assertionMethod"),
];

/// A principal's or an agent's key.
pub struct DidKey(SigningKey);

impl DidKey {
    pub fn new(secret: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(secret))
    }

    /// Reads a key file of ours, or hermes-gate's `principal-key.json`.
    pub fn from_file(text: &str) -> Option<Self> {
        let file = parse(text).ok()?;
        if let Some(secret) = file.text("secret_key_hex") {
            return crate::evm::from_hex(secret).as_ref().map(Self::new);
        }
        let seed = hex::decode(file.text("seed_hex")?).ok()?;
        let derived = Hmac::<Sha512>::new_from_slice(&seed).ok()?;
        let derived = derived.chain_update("m/observer-protocol'/principal/0/0/0").finalize();
        derived.into_bytes().first_chunk().map(Self::new)
    }

    pub fn to_file(&self) -> String {
        format!(
            "{:#}\n",
            json!({ "did": self.did(), "secret_key_hex": hex::encode(self.0.to_bytes()) })
        )
    }

    pub fn did(&self) -> String {
        let key = [ED25519_CODEC.as_slice(), self.0.verifying_key().as_bytes()].concat();
        format!("did:key:z{}", bs58::encode(key).into_string())
    }

    /// The document with its proof, as the text of a file.
    pub fn sign(&self, mut document: Value, now: Timestamp) -> Result<String, String> {
        let mut proof: serde_json::Map<_, _> =
            SUITE.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect();
        proof.insert("created".into(), json!(format!("{now:.0}")));
        proof.insert("verificationMethod".into(), json!(method_of(&self.did())));
        proof.insert("@context".into(), json!([CONTEXT]));
        let signed = signed_bytes(&Value::Object(proof.clone()).into(), &document.clone().into())?;
        let signature = bs58::encode(self.0.sign(&signed).to_bytes()).into_string();
        proof.insert("proofValue".into(), json!(format!("z{signature}")));
        document.as_object_mut().ok_or("is no object")?.insert("proof".into(), proof.into());
        Ok(format!("{document:#}\n"))
    }
}

pub fn parse(text: &str) -> Result<Json, String> {
    Json::parse(text.trim_start_matches('\u{feff}')).map_err(|error| format!("is no JSON: {error}"))
}

fn method_of(did: &str) -> String {
    format!("{did}#{}", did.trim_start_matches("did:key:"))
}

fn multibase<const N: usize>(text: &str) -> Option<[u8; N]> {
    let digits = text.strip_prefix('z').filter(|digits| digits.len() < 2 * N)?;
    bs58::decode(digits).into_vec().ok()?.try_into().ok()
}

fn public_key(did: &str) -> Option<VerifyingKey> {
    let [first, second, key @ ..] = multibase::<34>(did.strip_prefix("did:key:")?)?;
    VerifyingKey::from_bytes(&key).ok().filter(|_| [first, second] == ED25519_CODEC)
}

/// Checks that `signer`, and no key that the credential itself names, made its proof.
/// An error completes the sentence "The credential …".
pub fn verify(credential: &Json, signer: &str) -> Result<(), String> {
    let key = public_key(signer)
        .ok_or_else(|| format!("cannot be checked: {} is no Ed25519 did:key", quoted(signer)))?;
    let proof = credential.get("proof").ok_or("has no proof")?;
    if SUITE.iter().any(|(key, value)| proof.text(key) != Some(value)) {
        return Err("has a proof other than an eddsa-jcs-2022 assertion".into());
    }
    if proof.text("verificationMethod") != Some(&method_of(signer)) {
        return Err(format!("is not signed by the pinned principal, {signer}"));
    }
    let signed = signed_bytes(&without(proof, "proofValue"), &without(credential, "proof"))?;
    let signature = proof.text("proofValue").and_then(multibase::<64>);
    signature
        .and_then(|signature| key.verify_strict(&signed, &Signature::from_bytes(&signature)).ok())
        .ok_or_else(|| "has been altered: its signature does not verify".into())
}

fn without(object: &Json, key: &str) -> Json {
    Json::Object(object.members().iter().filter(|(name, _)| name != key).cloned().collect())
}

fn signed_bytes(proof: &Json, document: &Json) -> Result<Vec<u8>, String> {
    let hash = |json| {
        let text = serde_json::to_vec(&canonical(json)?).map_err(|error| error.to_string())?;
        Ok::<_, String>(Sha256::digest(text))
    };
    Ok([hash(proof)?, hash(document)?].concat())
}

/// RFC 8785, for documents whose numbers are all small integers. Any other number would be signed
/// as the nearest double, so that its digits could be altered unnoticed.
fn canonical(json: &Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => json!(flag),
        Json::String(text) => json!(text),
        Json::Number(digits) => match digits.parse::<i64>() {
            Ok(number) if number.unsigned_abs() < 1 << 53 => json!(number),
            _ => return Err(format!("holds the number {}; write it as a string", quoted(digits))),
        },
        Json::Array(items) => items.iter().map(canonical).collect::<Result<_, _>>()?,
        Json::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|left, right| left.0.encode_utf16().cmp(right.0.encode_utf16()));
            let members = members.into_iter().map(|(key, it)| Ok((key.clone(), canonical(it)?)));
            Value::Object(members.collect::<Result<_, String>>()?)
        }
    })
}
