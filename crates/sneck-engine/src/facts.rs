//! What the engine asks of the world.

use std::time::Duration;

use anyhow::Result;
use sneck_core::{PathQuery, ResolvedPath, Usd};
use sneck_policy::Grant;
use sneck_proto::{LedgerEntry, LedgerState};
use sneck_spend::evm::Address;
use sneck_spend::{Amount, Mandate, Once, Refusal};

/// A payment that is not collected in this time is void.
pub const PERMIT_LIFETIME: Duration = Duration::from_secs(30);

/// Each is asked only if the call needs it. A driver that records actions must keep the funds and
/// the day's spending from changing until it has written the charge.
pub trait Facts {
    /// For each query, the places that it stands for.
    fn paths(&mut self, queries: &[PathQuery]) -> Result<Vec<Vec<ResolvedPath>>>;

    /// `None` if there has never been a mandate.
    fn funds(&mut self) -> Result<Option<Funds>, Refusal>;

    /// What model calls have cost in the last 24 hours, with their reservations.
    fn model_spending(&mut self) -> Result<Usd>;

    /// The grants that are stored, without those of other sessions.
    fn grants(&mut self) -> Result<Vec<Grant>>;

    /// Why this call's files could not be saved, if that has been tried.
    fn why_unsaved(&self) -> Option<&str> {
        None
    }

    /// `None` until the judge has been asked, which is slow: a driver that gets the finding
    /// `off-intent` asks with no lock held, and evaluates the call again.
    fn opinion(&self) -> Option<&Opinion> {
        None
    }
}

/// Whether the policy's judge takes a call for something that the user wants.
pub enum Opinion {
    Requested,
    Unrequested,
    /// With the reason.
    Missing(String),
}

/// A mandate in force, and what counts against it.
pub struct Funds {
    pub mandate: Mandate,
    pub wallet: Address,
    /// The last 24 hours' payments.
    pub ledger: Vec<LedgerRow>,
    /// In Unix seconds.
    pub now: u64,
    /// The key is out of agents' reach, or its owner accepts that it is not.
    pub may_pay_real_money: bool,
    pub can_sign: Result<(), Refusal>,
    pub can_pay_invoices: Result<(), Refusal>,
}

#[derive(Clone)]
pub struct LedgerRow {
    pub entry: LedgerEntry,
    pub amount: Amount,
    pub once: Option<Once>,
    pub expires: u64,
}

impl LedgerRow {
    pub fn total(rows: &[Self], currency: &str) -> Amount {
        let counts = |row: &&Self| {
            row.entry.currency == currency && row.entry.state != LedgerState::Released
        };
        rows.iter().filter(counts).fold(Amount::ZERO, |sum, row| sum.saturating_add(row.amount))
    }
}
