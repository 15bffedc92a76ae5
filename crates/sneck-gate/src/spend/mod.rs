//! The spend gate: it holds the wallet, and signs exactly what was judged and debited.
//!
//! A payment is an action like any other. The engine holds it against the mandate, and its debit is
//! written with its record. Only then is there a permit, which the door trades for the signature.

mod folder;
mod ledger;
mod lnd;
mod owner;
mod reconcile;

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result};
use folder::{OWNER, Owner, SpendFolder};
use ledger::{Settlement, Snapshot};
use lnd::{LndClient, Progress};
pub use owner::{loosens, serve_owner};
use rusqlite::Connection;
use sneck_door::Home;
use sneck_engine::{Debit, Funds, PERMIT_LIFETIME};
use sneck_proto::{LedgerState, Price, Secret, SpendAnswer, SpendMessage};
use sneck_spend::challenge::{Method, Offer, Payer, offers};
use sneck_spend::evm::Address;
use sneck_spend::{Invoice, KnownTokens, Once, Refusal, SpendRule};

use crate::Gate;

/// The payments that the gate is to make once their doors ask, by their actions' records.
#[derive(Default)]
pub struct Uncollected(HashMap<u64, Debited>);

struct Debited {
    door: u32,
    entry: u64,
    offer: Box<Offer>,
    /// An earlier action has the debit, and may have paid.
    is_repeat: bool,
    given: Instant,
}

/// The mandate and the ledger of a home, with or without its gate. It changes nothing.
pub fn funds(home: &Home, sql: Option<&Connection>) -> Result<Option<Funds>, Refusal> {
    funds_of(home, sql.map_or(Ok(None), Snapshot::read))
}

pub fn funds_in_force(gate: &Gate) -> Result<Option<Funds>, Refusal> {
    ledger::note_time(&gate.home)?;
    funds_of(&gate.home, gate.store.read(Snapshot::read))
}

fn funds_of(home: &Home, snapshot: Result<Option<Snapshot>>) -> Result<Option<Funds>, Refusal> {
    let (folder, now) = (SpendFolder::of(home), jiff::Timestamp::now());
    if !folder.0.exists() && matches!(snapshot, Ok(None)) {
        return Ok(None);
    }
    let (mandate, owner) = folder.mandate()?;
    let ledger = ledger::counting(home, snapshot, now)?;
    mandate.in_force(now)?;
    Ok(Some(Funds {
        mandate,
        ledger,
        wallet: Address::parse(&owner.pinned.wallet).unwrap_or(Address([0; 20])),
        now: seconds(now),
        may_pay_real_money: owner.accept_readable_key || home.system().is_some(),
        can_sign: folder.wallet(&owner.pinned).map(drop),
        can_pay_invoices: LndClient::of(&folder)
            .map(drop)
            .map_err(|why| SpendRule::Rail.refuses(why)),
    }))
}

/// In the transaction that records the action as going ahead. Gives each debit's entry.
pub fn debit(sql: &Connection, seq: u64, debits: &[Debit], by_the_gate: bool) -> Result<Vec<u64>> {
    // The gate never learns how another signer's payment ended, so that counts for good.
    let state = if by_the_gate { LedgerState::Reserved } else { LedgerState::Committed };
    let enter = |it: &Debit| {
        it.earlier.map_or_else(|| ledger::debit(sql, seq, &it.payment, state, it.expires), Ok)
    };
    debits.iter().map(enter).collect()
}

impl Uncollected {
    /// Once that transaction is on disk.
    pub fn add(
        &mut self,
        gate: &Gate,
        seq: u64,
        door: u32,
        debits: &[Debit],
        entries: &[u64],
        offer: Option<Box<Offer>>,
    ) -> Result<()> {
        let is_repeat = debits.iter().all(|debit| debit.earlier.is_some());
        if !is_repeat {
            ledger::publish(gate, &SpendFolder::of(&gate.home))?;
        }
        if let (Some(offer), &[entry]) = (offer, entries) {
            self.0.retain(|_, payment| payment.given.elapsed() < PERMIT_LIFETIME);
            self.0.insert(seq, Debited { door, entry, offer, is_repeat, given: Instant::now() });
        }
        Ok(())
    }
}

pub fn serve_door(gate: &Gate, door: u32, message: SpendMessage) -> Result<SpendAnswer> {
    Ok(match message {
        SpendMessage::Status => {
            let mut status = owner::status(gate)?;
            status.payments.clear();
            SpendAnswer::Status(status.into())
        }
        SpendMessage::Quote(challenge) => {
            let mandate = SpendFolder::of(&gate.home).mandate().ok();
            let tokens = &mandate.map_or_else(|| KnownTokens::with(&[]), |(it, _)| it.tokens);
            let now = seconds(jiff::Timestamp::now());
            let payer = Payer { address: Address([0; 20]), tokens, now, nonce: [0; 32] };
            let mut offered = offers(&challenge, &payer).into_iter();
            SpendAnswer::Quote(offered.find_map(|offer| offer.ok()?.payment().ok()).map(|it| {
                Price {
                    amount: it.money.amount.to_string(),
                    currency: it.money.currency,
                    rail: it.rail.to_string(),
                }
            }))
        }
        SpendMessage::Collect { seq } => {
            let payment = gate.payments.lock().0.remove(&seq);
            match payment.filter(|it| it.door == door && it.given.elapsed() < PERMIT_LIFETIME) {
                Some(payment) => pay(gate, &payment)?,
                None => SpendAnswer::NoPermit,
            }
        }
        SpendMessage::Receipt { id, reference } => {
            // A seller's word can confirm a debit, never undo one.
            let row = gate.store.read(|sql| ledger::row(sql, id))?;
            let hash = sneck_spend::evm::from_hex::<32>(&reference).context("a bad receipt")?;
            if row.entry.state == LedgerState::Reserved
                && matches!(row.once, Some(Once::Authorization { .. }))
            {
                let reference = Some(sneck_spend::evm::to_hex(hash));
                let paid = Settlement::Spent { reference, amount: None };
                ledger::settle(gate, id, &paid, "the seller's receipt")?;
            }
            SpendAnswer::Noted
        }
    })
}

fn pay(gate: &Gate, payment: &Debited) -> Result<SpendAnswer> {
    let folder = SpendFolder::of(&gate.home);
    let proof = match &payment.offer.method {
        Method::Invoice(invoice) => {
            let node = LndClient::of(&folder).map_err(anyhow::Error::msg)?;
            match pay_invoice(gate, payment, invoice, &node)? {
                Ok(preimage) => Ok(payment.offer.proven(&preimage)?),
                Err(why) => Err(why),
            }
        }
        Method::Transfer(_) => {
            let owner: Owner = folder.load(OWNER)?;
            Ok(payment.offer.signed(&folder.wallet(&owner.pinned)?)?)
        }
    };
    let entry = gate.store.read(|sql| ledger::row(sql, payment.entry))?.entry;
    Ok(match proof {
        Ok((header, value)) => SpendAnswer::Paid { entry, header, value: Secret(value) },
        Err(why) => SpendAnswer::Unpaid { entry, why },
    })
}

/// The preimage, or why there is none.
fn pay_invoice(
    gate: &Gate,
    payment: &Debited,
    invoice: &Invoice,
    node: &LndClient,
) -> Result<Result<String, String>> {
    let settle = |settlement| ledger::settle(gate, payment.entry, &settlement, "the node");
    let progress = if payment.is_repeat { node.track(&invoice.hash) } else { node.send(invoice) };
    Ok(match progress {
        Progress::Paid { preimage, millisats } if invoice.is_paid_by(&preimage) => {
            settle(Settlement::by_node(&invoice.hash, millisats))?;
            Ok(preimage)
        }
        Progress::Paid { .. } => Err("the node's preimage does not fit the invoice".into()),
        Progress::Failed(why) if !payment.is_repeat => {
            settle(Settlement::Unspent)?;
            Err(why)
        }
        Progress::Failed(why) | Progress::Unknown(why) => Err(why),
        Progress::NeverSent => Err("the node does not know the payment".into()),
    })
}

fn seconds(time: jiff::Timestamp) -> u64 {
    time.as_second().try_into().unwrap_or(0)
}
