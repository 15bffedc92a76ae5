//! Mandates, money and payment protocols. It touches no file, clock or network.
//!
//! Every way of paying is read into one [`Payment`], and [`Mandate::authorize`] judges that alone.
//! What the gate signs is built from the same value, so the checked and the signed cannot differ.

mod bolt11;
pub mod carried;
pub mod challenge;
pub mod credential;
pub mod evm;
mod mandate;
mod money;
mod rail;
mod terms;

pub use bolt11::Invoice;
pub use evm::token::{Erc20, KnownTokens};
pub use mandate::{Cleared, Mandate, Pinned, issue_binding};
pub use money::{Amount, Money};
pub use rail::Rail;
pub use terms::{Limit, Terms, payee};

#[derive(Clone, Debug, PartialEq)]
pub struct Payment {
    pub rail: Rail,
    /// The most that can leave the wallet, fees included.
    pub money: Money,
    /// A checksummed address, or a node's public key.
    pub payee: Option<String>,
    /// Names a payment that its rail lets happen only once.
    pub once: Option<Once>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Once {
    Authorization { token: evm::Address, from: evm::Address, nonce: String },
    Invoice { hash: String },
}

/// Why a payment is not made.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub rule: SpendRule,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpendRule {
    Invalid,
    Binding,
    Rail,
    Currency,
    PerPayment,
    Daily,
    Payee,
    Category,
    AskAbove,
    Unreadable,
    Unbounded,
    Ledger,
    ReadableKey,
}

impl SpendRule {
    /// With its name in the log, and the part of the mandate or request that it is about.
    pub const ALL: [(Self, &str, &str); 13] = [
        (Self::Invalid, "mandate-invalid", "mandate"),
        (Self::Binding, "mandate-binding", "walletAddress"),
        (Self::Rail, "mandate-rail", "allowed_rails"),
        (Self::Currency, "mandate-currency", "currency"),
        (Self::PerPayment, "mandate-per-payment", "per_transaction_ceiling"),
        (Self::Daily, "mandate-daily", "cumulative_budget"),
        (Self::Payee, "mandate-payee", "payee"),
        (Self::Category, "mandate-category", "allowed_transaction_categories"),
        (Self::AskAbove, "mandate-ask-above", "ask_above"),
        (Self::Unreadable, "payment-unreadable", "challenge"),
        (Self::Unbounded, "payment-unbounded", "scheme"),
        (Self::Ledger, "spend-ledger", "ledger"),
        (Self::ReadableKey, "spend-readable-key", "allowed_rails"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(rule, ..)| *rule == self).map_or("", |(_, name, _)| name)
    }

    pub fn refuses(self, reason: impl Into<String>) -> Refusal {
        Refusal { rule: self, reason: reason.into() }
    }
}

impl Refusal {
    pub fn no_mandate() -> Self {
        SpendRule::Invalid
            .refuses("There is no mandate. The user can sign one with `sneck spend init`.")
    }

    /// Refuses the rails that carry real money, unless the key that pays on them is `safe`.
    pub fn unless_safe(rails: &[Rail], safe: bool) -> Result<(), Self> {
        match rails.iter().find(|rail| rail.is_real()) {
            Some(rail) if !safe => Err(SpendRule::ReadableKey.refuses(format!(
                "{rail} carries real money, and code that an agent runs could read a key kept under its \
                 own OS user. Use the system gate, or accept that risk with --accept-readable-key."
            ))),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "[{}] {}", self.rule.name(), self.reason)
    }
}

impl std::error::Error for Refusal {}

/// Someone else's text, fit for a reason.
fn quoted(text: &str) -> String {
    format!("`{}`", sneck_core::text::visible(&sneck_core::text::shortened(text, 80)))
}

fn unreadable(what: impl std::fmt::Display) -> Refusal {
    SpendRule::Unreadable.refuses(format!("The payment cannot be read: {what}."))
}

fn unbounded(what: impl std::fmt::Display) -> Refusal {
    SpendRule::Unbounded.refuses(format!("sneck cannot bound a payment by {what}."))
}

/// A member that is a string or a number, as written.
fn scalar<'a>(json: &'a sneck_core::Json, key: &str) -> Option<&'a str> {
    match json.get(key)? {
        sneck_core::Json::String(text) | sneck_core::Json::Number(text) => Some(text),
        _ => None,
    }
}

fn required<'a>(json: &'a sneck_core::Json, key: &str) -> Result<&'a str, Refusal> {
    scalar(json, key).ok_or_else(|| unreadable(format_args!("it has no `{key}`")))
}

/// Digits only: no sign, space or exponent.
fn whole<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

#[cfg(test)]
mod tests;
