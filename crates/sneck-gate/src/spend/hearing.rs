//! The mandate's part in deciding and recording an action.

use std::time::Instant;

use anyhow::Result;
use parking_lot::MutexGuard;
use rusqlite::Connection;
use sneck_core::{Action, Decision, Effect, EffectKind, Target, Verdict};
use sneck_proto::{Asking, LedgerState, Paying, Submission};
use sneck_spend::carried::{self, Transaction};
use sneck_spend::evm::{Address, from_hex};
use sneck_spend::{Refusal, Rule};

use super::books::{Books, Debit, Found};
use super::vault::Vault;
use super::{PERMIT_LIFETIME, Permit, Permits, ledger};
use crate::Gate;
use crate::session::State;

/// Parts of the names of tools that take a transaction and do not send it.
const DRY_RUNS: &[&str] = &["estimate", "simulate", "decode", "eth_call"];

/// The mandate's word on an action. Nobody else can spend until it is dropped.
pub struct Hearing<'a> {
    gate: &'a Gate,
    permits: MutexGuard<'a, Permits>,
    finding: Result<Found, Refusal>,
}

/// `None` if the action pays nothing that can be read, or there is no mandate to hold it against:
/// its `spend` effects are then the policy's alone.
pub fn hear<'a>(
    gate: &'a Gate,
    submission: &Submission,
    action: &mut Action,
    state: &State,
) -> Option<Hearing<'a>> {
    let transactions = transactions(submission, action);
    if submission.paying.is_none()
        && transactions.is_empty()
        && !action.effects.iter().any(is_payment_command)
    {
        return None;
    }
    let (permits, vault) = (gate.till.0.lock(), Vault::of(gate));
    let by_the_gate =
        matches!(submission.paying.as_deref(), Some(Paying::Challenged { .. } | Paying::Declared));
    let mut described = Vec::new();
    let finding = (by_the_gate || vault.0.exists() || ledger::exists(gate)).then(|| {
        let earlier_leg = earlier_leg(submission, state);
        // Passed off as more of an approved call, a second payment would not be asked about.
        let stands_alone = submission.asking == Asking::Hold
            && submission.call_id.is_none()
            && earlier_leg.is_none();
        let books = Books::open(gate, vault, earlier_leg)?;
        let mut found = match submission.paying.as_deref() {
            Some(Paying::Challenged { challenge, attempt }) if stands_alone => {
                books.challenged(challenge, attempt, &action.arguments, &mut described)?
            }
            _ if by_the_gate => books.declared(&action.arguments, &mut described)?,
            _ => books.carried(submission, &transactions, action, &mut described)?,
        };
        found.debits.retain(|debit| !debit.is_repeat || found.paying.is_some());
        Ok(found)
    });
    // What was read takes the place of what was guessed.
    let is_token = |name: &str| transactions.iter().any(|it| it.to == Address::parse(name).ok());
    action.effects.retain(|effect| match (effect.kind, &effect.target) {
        _ if by_the_gate => false,
        (EffectKind::Spend, _) if described.is_empty() => true,
        (EffectKind::Spend, _) if is_payment_command(effect) => false,
        (EffectKind::Spend, None) => transactions.is_empty(),
        (EffectKind::Spend, Some(Target::Recipient(name))) => !is_token(name),
        (EffectKind::Spend, Some(Target::Amount(zero))) => !matches!(zero.as_str(), "0" | "0x0"),
        _ => true,
    });
    action.effects.append(&mut described);
    if action.effects.iter().all(|effect| effect.kind != EffectKind::Spend) {
        action.effects.push(Effect::new(EffectKind::Spend));
    }
    Some(Hearing { gate, permits, finding: finding? })
}

pub(super) fn is_payment_command(effect: &Effect) -> bool {
    effect.kind == EffectKind::Spend && !effect.command.is_empty()
}

fn transactions(submission: &Submission, action: &Action) -> Vec<Transaction> {
    if action.tool.is_native()
        || submission.asking == Asking::OnlyIfFound
        || action.effects.iter().all(|effect| effect.kind == EffectKind::Read)
    {
        return Vec::new();
    }
    let mut found = carried::transactions(&action.arguments);
    if !found.is_empty() && DRY_RUNS.iter().any(|it| action.tool.name.to_lowercase().contains(it)) {
        found.clear();
    }
    found
}

/// The record of this same call, if it is running: a later leg, or a host's second hook for it.
fn earlier_leg(submission: &Submission, state: &State) -> Option<u64> {
    // Where a host gives no id, the hook sends the call's hash, which a second payment would share.
    let is_hosts_own = submission.call_id.as_ref().is_some_and(|id| from_hex::<32>(id).is_none());
    let same_call = state.in_flight.iter().find(|(seq, call)| {
        call.tool == submission.tool
            && (submission.continues == Some(**seq)
                || is_hosts_own && call.call_id == submission.call_id && call.is_fresh())
    });
    same_call.map(|(seq, _)| *seq)
}

impl Hearing<'_> {
    /// The mandate yields only to a stricter verdict that is enforced, so it holds in observe mode.
    pub fn bind(&self, decision: Decision) -> Decision {
        let (verdict, rule, reason) = match &self.finding {
            Err(Refusal { rule, reason }) => {
                (Verdict::Deny, rule.name(), self.gate.home.in_hints(reason))
            }
            Ok(Found { question: Some(question), .. }) => {
                (Verdict::Ask, Rule::AskAbove.name(), question.clone())
            }
            Ok(_) if decision.verdict == Verdict::Allow => {
                (Verdict::Allow, "mandate", "It is inside the mandate.".into())
            }
            Ok(_) => return decision,
        };
        if verdict > Verdict::Allow && decision.enforced && decision.verdict >= verdict {
            return decision;
        }
        Decision { verdict, rule: rule.into(), reason, effect: None, enforced: true, ..decision }
    }

    /// In the transaction that records the action as going ahead.
    pub fn debit(&mut self, sql: &Connection, seq: u64) -> Result<()> {
        let found = self.finding.as_mut().map_err(|refusal| refusal.clone())?;
        // The gate never learns how another signer's payment ended, so that counts for good.
        let state =
            if found.paying.is_some() { LedgerState::Reserved } else { LedgerState::Committed };
        for debit in found.debits.iter_mut().filter(|debit| !debit.is_repeat) {
            debit.entry = Some(ledger::debit(sql, seq, &debit.payment, state, debit.expires)?);
        }
        Ok(())
    }

    /// Once that transaction is on disk.
    pub fn permit(mut self, seq: u64, door: u32) -> Result<()> {
        let Found { debits, paying, .. } = self.finding?;
        if debits.iter().any(|debit| !debit.is_repeat) {
            ledger::publish(self.gate, &Vault::of(self.gate))?;
        }
        if let (Some((offer, means)), &[Debit { entry: Some(entry), is_repeat, .. }]) =
            (paying, &debits[..])
        {
            self.permits.retain(|_, permit| permit.given.elapsed() < PERMIT_LIFETIME);
            let given = Instant::now();
            self.permits.insert(seq, Permit { door, entry, offer, means, is_repeat, given });
        }
        Ok(())
    }
}
