//! The spend gate: it holds the wallet, and signs exactly what was judged and debited.
//!
//! A payment is an action like any other. [`hear`] describes it and holds it against the mandate,
//! the policy decides, and its debit is written with its record. Only then is there a permit, which
//! the door trades for the signature.

mod books;
mod hearing;
mod ledger;
mod lnd;
mod owner;
mod reconcile;
mod vault;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use hearing::{Hearing, hear};
pub use owner::{loosens, serve_owner};
use parking_lot::Mutex;
use sneck_proto::{LedgerState, Price, Secret, SpendAnswer, SpendMessage};
use sneck_spend::challenge::{Method, Offer, Payer, offers};
use sneck_spend::evm::{Address, Wallet};
use sneck_spend::{Invoice, Once, Tokens};

use crate::Gate;
use ledger::Settlement;
use lnd::{Node, Progress};
use vault::Vault;

/// A permit that is not collected in this time is void.
const PERMIT_LIFETIME: Duration = Duration::from_secs(30);

/// Its lock is held from reading the ledger to debiting it, and for every change to the vault.
/// It comes after a session's lock and before the approvals'.
#[derive(Default)]
pub struct Till(Mutex<Permits>);

/// By the action's record.
type Permits = HashMap<u64, Permit>;

/// A payment that has been allowed and debited.
struct Permit {
    door: u32,
    entry: u64,
    offer: Offer,
    means: Means,
    /// An earlier action has the debit, and may have paid.
    is_repeat: bool,
    given: Instant,
}

enum Means {
    Wallet(Box<Wallet>),
    Node(Node),
}

pub fn serve_door(gate: &Gate, door: u32, message: SpendMessage) -> Result<SpendAnswer> {
    Ok(match message {
        SpendMessage::Status => {
            let mut status = owner::status(gate)?;
            status.payments.clear();
            SpendAnswer::Status(status.into())
        }
        SpendMessage::Quote(challenge) => {
            let mandate = Vault::of(gate).mandate().ok();
            let tokens = &mandate.map_or_else(|| Tokens::with(&[]), |(it, _)| it.tokens);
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
            let permit = gate.till.0.lock().remove(&seq);
            match permit.filter(|it| it.door == door && it.given.elapsed() < PERMIT_LIFETIME) {
                Some(permit) => pay(gate, &permit)?,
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

fn pay(gate: &Gate, permit: &Permit) -> Result<SpendAnswer> {
    let proof = match (&permit.offer.method, &permit.means) {
        (Method::Invoice(invoice), Means::Node(node)) => {
            match pay_invoice(gate, permit, invoice, node)? {
                Ok(preimage) => Ok(permit.offer.proven(&preimage)?),
                Err(why) => Err(why),
            }
        }
        (_, Means::Wallet(wallet)) => Ok(permit.offer.signed(wallet)?),
        (Method::Transfer(_), Means::Node(_)) => anyhow::bail!("a node cannot sign a transfer"),
    };
    let entry = gate.store.read(|sql| ledger::row(sql, permit.entry))?.entry;
    Ok(match proof {
        Ok((header, value)) => SpendAnswer::Paid { entry, header, value: Secret(value) },
        Err(why) => SpendAnswer::Unpaid { entry, why },
    })
}

/// The preimage, or why there is none.
fn pay_invoice(
    gate: &Gate,
    permit: &Permit,
    invoice: &Invoice,
    node: &Node,
) -> Result<Result<String, String>> {
    let settle = |settlement| ledger::settle(gate, permit.entry, &settlement, "the node");
    let progress = if permit.is_repeat { node.track(&invoice.hash) } else { node.send(invoice) };
    Ok(match progress {
        Progress::Paid { preimage, millisats } if invoice.is_paid_by(&preimage) => {
            settle(Settlement::by_node(&invoice.hash, millisats))?;
            Ok(preimage)
        }
        Progress::Paid { .. } => Err("the node's preimage does not fit the invoice".into()),
        Progress::Failed(why) if !permit.is_repeat => {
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
