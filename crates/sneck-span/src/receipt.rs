//! A signed statement of the spans that were served, which anyone with the public key can check.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_log::merkle::{Frontier, Hash, leaf_hash};
use sneck_log::{PublicKey, SigningKey};

use crate::{Span, SpanError};

const FORMAT: &str = "sneck-receipt/1";

/// A span in its canonical form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReceiptLeaf {
    pub path: String,
    pub first: u32,
    pub last: u32,
    /// Of the text as it was served.
    pub sha256: String,
}

impl ReceiptLeaf {
    pub fn of(span: &Span, text: &str) -> Self {
        let Span { path, first, last } = span.clone();
        Self { path, first, last, sha256: hex::encode(Sha256::digest(text)) }
    }

    /// The path comes last, since it alone may hold a space.
    fn line(&self) -> String {
        format!("{} {}-{} {}", self.sha256, self.first, self.last, self.path)
    }
}

pub(crate) fn root_of<'a>(leaves: impl IntoIterator<Item = &'a ReceiptLeaf>) -> Hash {
    let mut tree = Frontier::default();
    leaves.into_iter().for_each(|leaf| tree.push(leaf_hash(&leaf.line())));
    tree.root()
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    format: String,
    key: String,
    pub time: String,
    pub session: String,
    /// The root over all that the session had been served, these spans included.
    pub binding: String,
    root: String,
    spans: Vec<ReceiptLeaf>,
    signature: String,
}

impl Receipt {
    pub(crate) fn sign(
        spans: BTreeSet<ReceiptLeaf>,
        binding: &Hash,
        session: &str,
        time: &str,
        key: &SigningKey,
    ) -> Self {
        let mut receipt = Self {
            format: FORMAT.into(),
            key: key.public().name().into(),
            time: time.into(),
            session: session.into(),
            binding: hex::encode(binding),
            root: hex::encode(root_of(&spans)),
            spans: spans.into_iter().collect(),
            signature: String::new(),
        };
        receipt.signature = hex::encode(key.sign_receipt(&receipt.statement()));
        receipt
    }

    /// Taken apart in full, so that a new field cannot be left out of the signature unnoticed.
    fn statement(&self) -> String {
        let Self { format, key, time, session, binding, root, spans, signature: _ } = self;
        format!("{format}\n{key}\n{time}\n{session}\n{binding}\n{root}\n{}\n", spans.len())
    }

    /// Whether the text is meant as a receipt, sound or not.
    pub fn is_meant(text: &str) -> bool {
        serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}'))
            .is_ok_and(|value| value.get("spans").is_some())
    }

    /// Reads a receipt that `key` signed.
    pub fn open(text: &str, key: &PublicKey) -> Result<Self, SpanError> {
        let check = |holds: bool, fault| holds.then_some(()).ok_or(SpanError::BadReceipt(fault));
        let receipt: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|_| {
                SpanError::BadReceipt(
                    "its fields are not those of a receipt; of a tool's result, save `receipt` alone",
                )
            })?;
        check(receipt.key == key.name(), "the receipt names another key")?;
        let signature = hex::decode(&receipt.signature).unwrap_or_default();
        let is_signed = hex::encode(&signature) == receipt.signature
            && key.signed_receipt(&receipt.statement(), &signature);
        check(is_signed, "the receipt's signature is not valid")?;
        let is_whole = receipt.spans.iter().all(|leaf| leaf.sha256.len() == 64)
            && hex::encode(root_of(&receipt.spans)) == receipt.root;
        check(is_whole, "the receipt's spans are not those under its signed root")?;
        Ok(receipt)
    }

    /// Each span, with the SHA-256 of its text.
    pub fn spans(&self) -> impl Iterator<Item = (Span, &str)> {
        self.spans.iter().map(|ReceiptLeaf { path, first, last, sha256 }| {
            (Span { path: path.clone(), first: *first, last: *last }, sha256.as_str())
        })
    }
}
