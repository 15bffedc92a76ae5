//! Verifies a batch of records, and stores it once.

use std::collections::BTreeSet;
use std::pin::pin;

use anyhow::{Context, Result};
use axum::http::StatusCode;
use jiff::Timestamp;
use sneck_core::undo::UNDO_DOOR;
use sneck_log::merkle::{Frontier, Hash, leaf_hash};
use sneck_log::{Checkpoint, PublicKey};
use sneck_sync::wire::{Batch, BatchRecord, MAX_BATCH_RECORDS};
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::Type;

use crate::Team;
use crate::database::storable;
use crate::leaf::Leaf;
use crate::machines::{Member, diverged};
use crate::refusal::{conflict, malformed, refusal};

const MAX_NOTE_BYTES: usize = 4096;
const COPY: &str = "COPY records (received, time, seq, action, machine, risk, verdict, session,
                        agent, tool, rule, leaf, salt, detail, body) FROM STDIN BINARY";
#[rustfmt::skip]
const COLUMNS: [Type; 15] = [
    Type::TIMESTAMPTZ, Type::TIMESTAMPTZ, Type::INT8, Type::INT8, Type::INT4, Type::INT2,
    Type::TEXT, Type::TEXT, Type::TEXT, Type::TEXT, Type::TEXT,
    Type::TEXT, Type::BYTEA, Type::TEXT, Type::TEXT,
];

/// A batch that is sound in itself, and has yet to be held against the machine's tree.
pub struct Checked {
    from: u64,
    records: Vec<(BatchRecord, Leaf, Hash)>,
    checkpoint: Checkpoint,
    note: String,
}

fn unverified(why: impl std::fmt::Display) -> anyhow::Error {
    refusal(StatusCode::UNPROCESSABLE_ENTITY, "unverified", why)
}

pub fn check(body: &[u8], key: &PublicKey) -> Result<Checked> {
    let Batch { from, records, checkpoint: note } =
        serde_json::from_slice(body).map_err(malformed)?;
    if records.len() > MAX_BATCH_RECORDS || note.len() > MAX_NOTE_BYTES || note.contains('\0') {
        return Err(malformed(format!(
            "a batch has up to {MAX_BATCH_RECORDS} records and one short note"
        )));
    }
    let checkpoint = Checkpoint::open(&note, key).map_err(unverified)?;
    let records = records.into_iter().zip(0..).map(|(record, index)| {
        let seq = from.saturating_add(index);
        let leaf = serde_json::from_str::<Leaf>(&record.leaf).ok();
        let leaf = leaf.filter(|leaf| u64::try_from(leaf.seq) == Ok(seq));
        let leaf = leaf.ok_or_else(|| unverified(format!("record {seq} is not in its place")))?;
        // Both parts are JSON, in which NUL is always escaped.
        let is_sound = record.payload.as_ref().is_none_or(|it| {
            it.borrowed().matches(&leaf.payload)
                && !it.detail.contains('\0')
                && !it.body.contains('\0')
        });
        if !is_sound {
            return Err(unverified(format!("the payload of record {seq} was changed")));
        }
        let hash = leaf_hash(&record.leaf);
        Ok((record, leaf, hash))
    });
    Ok(Checked { from, records: records.collect::<Result<_>>()?, checkpoint, note })
}

/// Gives the number of records that it stored.
pub async fn store(team: &Team, key: &PublicKey, batch: Checked) -> Result<u64> {
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    let lock = "SELECT id, witnessed, witnessed_note, stored, frontier, revoked_at, left_at, now(),
                    (SELECT wants_payloads FROM policies ORDER BY version DESC LIMIT 1)
                FROM machines WHERE key = $1 FOR UPDATE";
    let row = sql.query_opt(&sql.prepare_cached(lock).await?, &[&key.to_string()]).await?;
    let (member, row) = (Member::of(row.as_ref())?, row.context("the machine is gone")?);
    let (stored, witnessed) = (member.progress.stored, member.progress.witnessed);
    if batch.from != stored || batch.checkpoint.size > witnessed {
        return Err(conflict(stored));
    }
    let tree = Frontier::from_bytes(stored, row.try_get("frontier")?);
    let mut tree = tree.context("a machine's stored tree is damaged")?;
    batch.records.iter().for_each(|(.., hash)| tree.push(*hash));
    if Checkpoint::of(&tree) != batch.checkpoint {
        return Err(unverified("these records do not lead to their checkpoint"));
    }
    let mut note = batch.note.as_str();
    if let Some(cosigned) = row.try_get::<_, Option<&str>>("witnessed_note")?
        && tree.size() == witnessed
    {
        if Checkpoint::open(cosigned, key)? != batch.checkpoint {
            member.mark(&sql, "forked", Some(note)).await?;
            sql.commit().await?;
            return Err(diverged(StatusCode::UNPROCESSABLE_ENTITY, "forked"));
        }
        note = cosigned;
    }

    let received: Timestamp = row.try_get("now")?;
    let keeps_payloads = row.try_get::<_, Option<bool>>("wants_payloads")? == Some(true);
    let sink = sql.copy_in(&sql.prepare_cached(COPY).await?).await?;
    let (mut copy, mut agents) = (pin!(BinaryCopyInWriter::new(sink, &COLUMNS)), BTreeSet::new());
    for (record, leaf, _) in &batch.records {
        let time = leaf.time.parse().unwrap_or(received).max(Timestamp::UNIX_EPOCH).min(received);
        let is_action = leaf.kind == "action";
        let [verdict, session, agent, tool, rule] =
            [&leaf.verdict, &leaf.session, &leaf.agent, &leaf.tool, &leaf.rule]
                .map(|word| word.as_deref().filter(|_| is_action).map(storable));
        let payload = record.payload.as_ref().filter(|_| keeps_payloads);
        let (action, risk) = (leaf.action.unwrap_or(leaf.seq), leaf.risk.filter(|_| is_action));
        let (salt, detail) = (payload.map(|it| &it.salt), payload.map(|it| &it.detail));
        let body = payload.map(|it| &it.body);
        #[rustfmt::skip]
        copy.as_mut().write(&[
            &received, &time, &leaf.seq, &action, &member.id, &risk,
            &verdict, &session, &agent, &tool, &rule, &record.leaf, &salt, &detail, &body,
        ]).await?;
        agents.extend(agent.filter(|_| leaf.door.as_deref() != Some(UNDO_DOOR)));
    }
    let copied = copy.finish().await?;
    let advance =
        "UPDATE machines SET stored = $2, frontier = $3, stored_note = $4, last_contact = now(),
                       agents = ARRAY(SELECT DISTINCT unnest(agents || $5) ORDER BY 1 LIMIT 100)
                   WHERE id = $1";
    let (size, agents) = (tree.size().cast_signed(), Vec::from_iter(agents));
    let advance = sql.prepare_cached(advance).await?;
    sql.execute(&advance, &[&member.id, &size, &tree.as_bytes(), &note, &agents]).await?;
    sql.commit().await?;
    Ok(copied)
}
