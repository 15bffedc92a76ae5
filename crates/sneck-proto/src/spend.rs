use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_core::Challenge;

/// What a door knows about an action's payment, beside its arguments. It is kept apart from them
/// since it differs between the tries of one call, and an approval must fit each try.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Paying {
    /// The gate is to pay. Submitting one `attempt` again, as after a crash, debits nothing more.
    Challenged { challenge: Challenge, attempt: String },
    /// The arguments name a payment that nobody is about to make.
    Declared,
    /// The call's `_meta`, as JSON, which holds a payment that someone else signed.
    Carried(String),
}

/// What the spend door asks besides rulings. Each is answered by a [`SpendAnswer`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpendMessage {
    /// `Status`, without the payments.
    Status,
    /// `Quote`.
    Quote(Challenge),
    /// Makes the payment that this door was permitted as action `seq`. `Paid` or `Unpaid`.
    Collect { seq: u64 },
    /// The seller gave a receipt for ledger entry `id`. `Noted`.
    Receipt { id: u64, reference: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpendAnswer {
    Status(Box<SpendStatus>),
    /// The first price that can be read, whether or not it may be paid.
    Quote(Option<Price>),
    /// The header that proves the payment to the seller.
    Paid {
        entry: LedgerEntry,
        header: String,
        value: Secret,
    },
    Unpaid {
        entry: LedgerEntry,
        why: String,
    },
    /// The gate that gave the permit has gone: submit the attempt again.
    NoPermit,
    Noted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Price {
    pub amount: String,
    pub currency: String,
    pub rail: String,
}

/// What the owner asks of the spend gate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SpendRequest {
    Status,
    Init(Box<SpendSetup>),
    /// Replaces the mandate, and revokes the former one.
    Reissue {
        mandate: String,
        binding: String,
        accept_readable_key: bool,
    },
    Revoke,
    Connect(LightningNode),
    Reconcile {
        rpc_urls: Vec<Secret>,
    },
    /// Takes the ledger and the clock as they now are.
    Recover,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpendSetup {
    pub principal: String,
    pub agent: String,
    /// An imported mandate's agent keeps its own key.
    pub agent_key: Option<Secret>,
    pub wallet_key: Option<Secret>,
    /// The wallet that the binding must name: the key's address, if there is a key.
    pub wallet: String,
    pub mandate: String,
    pub binding: String,
    pub accept_readable_key: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LightningNode {
    pub url: String,
    /// In hex.
    pub macaroon: Secret,
    /// The node's own certificate, in PEM.
    pub certificate: Option<String>,
}

/// Text that must not reach the log by way of `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("…")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SpendStatus {
    /// The wallet's address; `None` before `spend init`.
    pub address: Option<String>,
    /// The pinned agent's DID.
    pub agent: Option<String>,
    pub mandate: Option<MandateStatus>,
    /// Why nothing can be paid now.
    pub fault: Option<String>,
    pub limits: Vec<LimitStatus>,
    pub lightning_node: Option<String>,
    /// How many payments count as spent though their outcome is not known.
    pub reconciliation_required: usize,
    /// Those of the last 24 hours and all in doubt, oldest first.
    pub payments: Vec<LedgerEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MandateStatus {
    pub id: String,
    pub principal: String,
    pub agent: String,
    pub path: String,
    pub valid_from: String,
    pub valid_until: String,
    pub rails: Vec<String>,
    pub allowed_payees: Option<Vec<String>>,
    pub blocked_payees: Vec<String>,
    /// The credential itself.
    pub credential: serde_json::Value,
}

/// Amounts are exact decimals, in whole units of the currency.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LimitStatus {
    pub currency: String,
    pub per_payment: String,
    pub daily: Option<String>,
    pub ask_above: Option<String>,
    /// In the last 24 hours.
    pub spent: String,
    pub headroom: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LedgerEntry {
    pub id: u64,
    /// The action's record.
    pub seq: u64,
    pub time: String,
    pub rail: String,
    pub currency: String,
    pub amount: String,
    pub payee: String,
    pub state: LedgerState,
    /// The transaction's or the payment's hash.
    pub reference: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LedgerState {
    /// Counts as spent, though nobody has confirmed it.
    Reserved,
    Committed,
    /// The chain or the node says that it can never be spent.
    Released,
}

impl LedgerState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reserved => "reserved",
            Self::Committed => "committed",
            Self::Released => "released",
        }
    }
}
