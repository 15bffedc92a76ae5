//! What has been spent. Every change is written in one transaction with a record of the log.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use sneck_door::Home;
use sneck_engine::LedgerRow;
use sneck_proto::{LedgerEntry, LedgerState};
use sneck_spend::{Amount, Payment, Refusal, SpendRule};

use super::folder::{LEDGER_HEAD, SpendFolder};
use crate::Gate;
use crate::store::{self, Draft, Durability};

const NAME: &str = "spend-ledger";
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// How far a clock may step back unremarked, as when it is corrected.
const CLOCK_SLACK_MS: i64 = 60_000;

/// Kept outside the database, and written after it: a crash may leave it behind, never ahead.
#[derive(Serialize, Deserialize)]
struct Head {
    ledger: String,
    entries: u64,
    /// The latest time at which a payment was judged.
    seen_ms: i64,
}

pub enum Settlement {
    Spent { reference: Option<String>, amount: Option<Amount> },
    Unspent,
}

impl Settlement {
    /// With the fee that was really paid, in place of its limit.
    pub fn by_node(hash: &[u8; 32], millisats: Option<u64>) -> Self {
        let amount = millisats.map(Amount::of_millisats);
        Self::Spent { reference: Some(hex::encode(hash)), amount }
    }
}

/// The ledger as the database has it.
pub struct Snapshot {
    name: String,
    entries: u64,
    latest_ms: i64,
    /// The entries that count now.
    rows: Vec<LedgerRow>,
}

impl Snapshot {
    /// `None` if no ledger was ever begun.
    pub fn read(sql: &Connection) -> Result<Option<Self>> {
        let Some(name) = store::setting(sql, NAME)? else { return Ok(None) };
        let (entries, latest_ms) = extent(sql).context("it is missing")?;
        let since = Timestamp::now().as_millisecond() - DAY_MS;
        let rows = select(sql, "time_ms > ? AND state != 'released'", [since])?;
        Ok(Some(Self { name, entries, latest_ms, rows }))
    }
}

/// Takes the ledger as it is, or begins one. Entries from the future count from now.
pub fn adopt(gate: &Gate, folder: &SpendFolder, remark: String) -> Result<()> {
    let (name, mut draft) = (hex::encode(crate::random::<16>()?), Draft::control(remark)?);
    let now = Timestamp::now().as_millisecond();
    let entries = gate.store.commit(Durability::Synced, |log| {
        log.append(&mut draft)?;
        log.sql.execute("UPDATE spend_ledger SET time_ms = ?1 WHERE time_ms > ?1", [now])?;
        store::set_setting(log.sql, NAME, Some(&name))?;
        Ok(extent(log.sql)?.0)
    })?;
    folder.save(LEDGER_HEAD, &Head { ledger: name, entries, seen_ms: now })
}

fn extent(sql: &Connection) -> Result<(u64, i64)> {
    let query = "SELECT (SELECT count(*) FROM spend_ledger), \
                        (SELECT coalesce(max(time_ms), 0) FROM spend_ledger)";
    Ok(sql.query_row(query, [], |row| row.try_into())?)
}

/// The entries that count now, if neither the ledger nor the clock has gone back.
pub fn counting(
    home: &Home,
    snapshot: Result<Option<Snapshot>>,
    now: Timestamp,
) -> Result<Vec<LedgerRow>, Refusal> {
    let checked = || {
        let head: Head = SpendFolder::of(home).load(LEDGER_HEAD)?;
        let ledger = snapshot?.filter(|ledger| ledger.name == head.ledger);
        let Snapshot { entries, latest_ms, rows, .. } = ledger.context("it is missing")?;
        ensure!(
            entries >= head.entries,
            "it was rolled back from {} entries to {entries}",
            head.entries
        );
        let seen = Timestamp::from_millisecond(latest_ms.max(head.seen_ms))?;
        ensure!(
            now.as_millisecond() + CLOCK_SLACK_MS >= seen.as_millisecond(),
            "the clock was set back from {seen:.0}"
        );
        Ok(rows)
    };
    checked().map_err(untrusted)
}

/// Keeps the time, so that a clock which is later set back shows.
pub fn note_time(home: &Home) -> Result<(), Refusal> {
    let (folder, now) = (SpendFolder::of(home), Timestamp::now().as_millisecond());
    match folder.load::<Head>(LEDGER_HEAD) {
        Ok(head) if now > head.seen_ms + CLOCK_SLACK_MS => {
            folder.save(LEDGER_HEAD, &Head { seen_ms: now, ..head }).map_err(untrusted)
        }
        _ => Ok(()),
    }
}

fn untrusted(error: anyhow::Error) -> Refusal {
    SpendRule::Ledger.refuses(format!(
        "The ledger cannot be trusted: {error:#}. The user can put that right, or accept it with \
         `sneck spend recover`."
    ))
}

pub fn of_the_day(sql: &Connection, now: Timestamp) -> Result<Vec<LedgerRow>> {
    select(sql, "time_ms > ?", [now.as_millisecond() - DAY_MS])
}

pub fn in_doubt(sql: &Connection) -> Result<Vec<LedgerRow>> {
    select(sql, "state = 'reserved'", [])
}

pub fn row(sql: &Connection, id: u64) -> Result<LedgerRow> {
    select(sql, "id = ?", [id])?.pop().context("the ledger has no such entry")
}

fn select(
    sql: &Connection,
    condition: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<LedgerRow>> {
    let mut query = sql.prepare_cached(&format!("SELECT * FROM spend_ledger WHERE {condition}"))?;
    let rows = query.query_and_then(values, |row| {
        let entry = LedgerEntry {
            id: row.get("id")?,
            seq: row.get("seq")?,
            time: format!("{:.3}", Timestamp::from_millisecond(row.get("time_ms")?)?),
            rail: row.get("rail")?,
            currency: row.get("currency")?,
            amount: row.get("amount")?,
            payee: row.get("payee")?,
            state: serde_json::from_value(row.get::<_, String>("state")?.into())?,
            reference: row.get("reference")?,
        };
        let once: Option<String> = row.get("once")?;
        Ok(LedgerRow {
            amount: Amount::parse(&entry.amount).context("an entry has no amount")?,
            once: once.as_deref().map(serde_json::from_str).transpose()?,
            expires: row.get("expires")?,
            entry,
        })
    })?;
    rows.collect()
}

pub fn debit(
    sql: &Connection,
    seq: u64,
    payment: &Payment,
    state: LedgerState,
    expires: u64,
) -> Result<u64> {
    let insert =
        "INSERT INTO spend_ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?) RETURNING id";
    let values = params![
        seq,
        Timestamp::now().as_millisecond(),
        payment.rail.to_string(),
        payment.money.currency,
        payment.money.amount.to_string(),
        payment.payee.as_deref().unwrap_or_default(),
        state.as_str(),
        payment.once.as_ref().map(serde_json::to_string).transpose()?,
        expires,
    ];
    Ok(sql.prepare_cached(insert)?.query_row(values, |row| row.get(0))?)
}

/// After a debit has been synced, and before it is acted on.
pub fn publish(gate: &Gate, folder: &SpendFolder) -> Result<()> {
    let (entries, latest) = gate.store.read(extent)?;
    let head: Head = folder.load(LEDGER_HEAD)?;
    folder.save(LEDGER_HEAD, &Head { entries, seen_ms: head.seen_ms.max(latest), ..head })
}

/// Settles an entry that is still reserved, on the word of `witness`.
pub fn settle(gate: &Gate, id: u64, settlement: &Settlement, witness: &str) -> Result<()> {
    let (state, reference, amount) = match settlement {
        Settlement::Spent { reference, amount } => {
            (LedgerState::Committed.as_str(), reference.as_deref(), amount.map(|it| it.to_string()))
        }
        Settlement::Unspent => (LedgerState::Released.as_str(), None, None),
    };
    gate.store.commit(Durability::Committed, |log| {
        let update = "UPDATE spend_ledger SET state = ?, reference = ?, amount = coalesce(?, amount) \
                      WHERE id = ? AND state = 'reserved'";
        if log.sql.execute(update, params![state, reference, amount, id])? > 0 {
            let LedgerEntry { seq, amount, currency, .. } = row(log.sql, id)?.entry;
            let remark = format!("action {seq}: payment {id} of {amount} {currency} is {state}, by {witness}");
            log.append(&mut Draft::control(remark)?)?;
        }
        Ok(())
    })
}
