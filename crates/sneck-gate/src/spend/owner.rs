//! What the wallet's owner asks of the gate.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use sneck_engine::LedgerRow;
use sneck_proto::{
    ControlReply, LimitStatus, MandateStatus, SpendRequest, SpendSetup, SpendStatus,
};
use sneck_spend::{Limit, Mandate, Pinned, Rail, Refusal, credential};

use super::folder::{AGENT_KEY, BINDING, MANDATE, NODE, OWNER, Owner, SpendFolder, WALLET_KEY};
use super::lnd::LndClient;
use super::{ledger, reconcile};
use crate::Gate;
use crate::store::{Draft, Durability};

/// Anyone may look and revoke. Even reconciling takes a person, since it trusts the URL it is given.
pub fn loosens(request: &SpendRequest) -> bool {
    !matches!(request, SpendRequest::Status | SpendRequest::Revoke)
}

pub fn serve_owner(gate: &Gate, request: SpendRequest) -> Result<ControlReply> {
    let folder = SpendFolder::of(&gate.home);
    let settled = || {
        ensure!(folder.0.exists(), "there is no mandate; make one with `sneck spend init`");
        Ok((gate.payments.lock(), folder.load::<Owner>(OWNER)?))
    };
    let recorded = |done: String| {
        gate.store.record(Draft::control(&done)?, Durability::Synced)?;
        anyhow::Ok(done)
    };
    Ok(ControlReply::Done(match request {
        SpendRequest::Status => return Ok(ControlReply::Spend(status(gate)?.into())),
        SpendRequest::Init(setup) => init(gate, &folder, *setup)?,
        SpendRequest::Reissue { mandate, binding, accept_readable_key } => {
            let (_no_payment_meanwhile, mut owner) = settled()?;
            owner.accept_readable_key |= accept_readable_key;
            revoke(&mut owner);
            owner.mandate = accept(gate, &mandate, &binding, &owner, folder.has(WALLET_KEY))?;
            // The former is revoked first, so that a crash leaves no mandate in force, not the wrong one.
            folder.save(OWNER, &owner)?;
            folder.write(BINDING, &binding)?;
            folder.write(MANDATE, &mandate)?;
            recorded(format!("mandate {} is in force, and the former is revoked", owner.mandate))?
        }
        SpendRequest::Revoke => {
            let (mut uncollected, mut owner) = settled()?;
            revoke(&mut owner);
            folder.save(OWNER, &owner)?;
            uncollected.0.clear();
            recorded(format!("mandate {} is revoked", owner.mandate))?
        }
        SpendRequest::Connect(node) => {
            let (_no_payment_meanwhile, _) = settled()?;
            let node = LndClient(node);
            node.check()?;
            folder.save(NODE, &node.0)?;
            recorded(format!("Lightning payments go through {}", node.0.url))?
        }
        SpendRequest::Reconcile { rpc_urls } => {
            drop(settled()?);
            reconcile::reconcile(gate, &rpc_urls)?
        }
        SpendRequest::Recover => {
            let (_no_payment_meanwhile, _) = settled()?;
            let done = String::from("the ledger and the clock are accepted as they now are");
            ledger::adopt(gate, &folder, done.clone())?;
            done
        }
    }))
}

fn revoke(owner: &mut Owner) {
    if !owner.pinned.revoked.contains(&owner.mandate) {
        owner.pinned.revoked.push(owner.mandate.clone());
    }
}

fn init(gate: &Gate, folder: &SpendFolder, setup: SpendSetup) -> Result<String> {
    let _no_payment_meanwhile = gate.payments.lock();
    ensure!(
        !folder.0.exists(),
        "there is a wallet already; change its mandate with `sneck spend reissue`. To begin again, \
         move {} elsewhere, and keep the wallet's key that is in it",
        folder.0.display()
    );
    let SpendSetup { principal, agent, wallet, mandate, binding, accept_readable_key, .. } = setup;
    let pinned = Pinned { principal, agent, wallet, revoked: Vec::new() };
    let mut owner = Owner { pinned, mandate: String::new(), accept_readable_key };
    owner.mandate = accept(gate, &mandate, &binding, &owner, setup.wallet_key.is_some())?;

    let draft = tempfile::tempdir_in(gate.home.path())?;
    let staged = SpendFolder(draft.path().into());
    for (name, key) in [(WALLET_KEY, setup.wallet_key), (AGENT_KEY, setup.agent_key)] {
        key.map(|key| staged.write(name, &key.0)).transpose()?;
    }
    staged.write(MANDATE, &mandate)?;
    staged.write(BINDING, &binding)?;
    staged.save(OWNER, &owner)?;
    let done = format!("mandate {} of {} is in force", owner.mandate, owner.pinned.principal);
    ledger::adopt(gate, &staged, done.clone())?;
    std::fs::rename(draft.keep(), &folder.0).context("the keys cannot be put in place")?;
    sneck_os::file::sync_folder(gate.home.path())?;
    Ok(done)
}

/// Checks a mandate before it is installed, and gives its id.
fn accept(
    gate: &Gate,
    mandate: &str,
    binding: &str,
    owner: &Owner,
    has_key: bool,
) -> Result<String> {
    let mandate = Mandate::open(mandate, binding, &owner.pinned)?;
    mandate.in_force(Timestamp::now().max(mandate.valid.start))?;
    if has_key {
        Refusal::unless_safe(&mandate.terms.rails, owner.accept_readable_key || gate.is_system())?;
    }
    Ok(mandate.id)
}

pub fn status(gate: &Gate) -> Result<SpendStatus> {
    let (_no_payment_meanwhile, folder, now) =
        (gate.payments.lock(), SpendFolder::of(&gate.home), Timestamp::now());
    let pinned = folder.load::<Owner>(OWNER).ok().map(|owner| owner.pinned);
    let (address, agent) = pinned.map(|pinned| (pinned.wallet, pinned.agent)).unzip();
    let mut status = SpendStatus {
        address,
        agent,
        lightning_node: LndClient::of(&folder).ok().map(|node| node.0.url),
        ..SpendStatus::default()
    };
    // A ledger that is missing is reported as the fault below.
    let read = |sql: &_| Ok((ledger::of_the_day(sql, now)?, ledger::in_doubt(sql)?));
    let (day, in_doubt) = gate.store.read(read).unwrap_or_default();
    status.reconciliation_required = in_doubt.len();
    let by_id = day.iter().chain(&in_doubt).map(|row| (row.entry.id, row.entry.clone()));
    status.payments = by_id.collect::<BTreeMap<_, _>>().into_values().collect();

    let worded = |refusal: Refusal| gate.home.in_hints(&refusal.to_string());
    let (mandate, owner) = match folder.mandate() {
        Ok(found) => found,
        Err(refusal) => return Ok(SpendStatus { fault: Some(worded(refusal)), ..status }),
    };
    status.fault = super::funds_in_force(gate).err().map(worded);
    let Mandate { id, valid, terms, .. } = mandate;
    let with_headroom = |Limit { currency, per_payment, daily, ask_above }| {
        let spent = LedgerRow::total(&day, &currency);
        LimitStatus {
            currency,
            per_payment: per_payment.to_string(),
            daily: daily.map(|it| it.to_string()),
            ask_above: ask_above.map(|it| it.to_string()),
            spent: spent.to_string(),
            headroom: daily.map(|daily| daily.saturating_sub(spent).to_string()),
        }
    };
    status.limits = terms.limits.into_iter().map(with_headroom).collect();
    status.mandate = Some(MandateStatus {
        id,
        principal: owner.pinned.principal,
        agent: owner.pinned.agent,
        path: folder.0.join(MANDATE).to_string_lossy().into_owned(),
        valid_from: valid.start.to_string(),
        valid_until: valid.end.to_string(),
        rails: terms.rails.iter().map(Rail::to_string).collect(),
        allowed_payees: terms.allowed_payees,
        blocked_payees: terms.blocked_payees,
        credential: serde_json::to_value(
            credential::parse(&folder.read(MANDATE)?).unwrap_or_default(),
        )?,
    });
    Ok(status)
}
