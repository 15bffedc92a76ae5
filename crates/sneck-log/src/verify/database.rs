//! Checks a database on two threads: one reads it and hashes payloads, the other checks leaves.

use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::result::{Verified, VerifyError};
use super::walk::{LeafWalk, TrustedCheckpoint, changed_payload};
use crate::merkle::leaf_hash;
use crate::record::Digested;
use crate::{LogError, PublicKey, Reader, SigningKey, schema};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 4;

/// A stored record without its payload's text.
struct HashedRecord {
    seq: u64,
    action: Option<u64>,
    leaf: String,
    mac: Vec<u8>,
    payload: Option<Digested>,
    is_encrypted: bool,
    envelope_was_changed: bool,
}

/// `own_key` lets it vouch for records that a crash or a running gate has left unsigned, and name
/// the very record that was edited.
pub fn database(
    reader: &Reader,
    key: &PublicKey,
    own_key: Option<&SigningKey>,
    anchors: &[TrustedCheckpoint],
) -> Result<Verified, VerifyError> {
    let head = TrustedCheckpoint::open("the database's checkpoint", &reader.checkpoint()?, key)?;
    let walk = LeafWalk::new([&head].into_iter().chain(anchors).collect())?;
    let mut summary = thread::scope(|scope| {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let signed = head.checkpoint.size;
        let check = move || check(chunks.into_iter().flatten(), walk, own_key, signed);
        let checker = thread::Builder::new().spawn_scoped(scope, check).map_err(LogError::from)?;
        let read = read(reader, own_key, sender);
        let checked =
            checker.join().map_err(|_| VerifyError::Failed("the check broke off".into()))?;
        // The checker is behind the reader, so a fault that it found is the first.
        let (walk, encrypted) = checked?;
        read?;
        let summary = walk.finish()?;
        let without_payload = summary.without_payload.saturating_sub(encrypted);
        Ok::<_, VerifyError>(Verified { encrypted, without_payload, ..summary })
    })?;
    for (pack, key) in reader.packs()?.iter().filter_map(|pack| Some((pack, own_key?))) {
        if !pack.is_vouched_for(reader.sql(), key)? {
            let first = pack.records.start;
            let changed =
                format!("the payloads of the pack that begins at record {first} were changed");
            return Err(VerifyError::Failed(changed));
        }
    }
    if let Some(name) = schema::altered_definition(reader.sql())? {
        return Err(VerifyError::Failed(format!("the definition of `{name}` was changed")));
    }
    summary.awaiting_signature = summary.records - head.checkpoint.size;
    if summary.awaiting_signature > 0 && own_key.is_none() {
        let first = head.checkpoint.size;
        return Err(VerifyError::Incomplete(format!(
            "the records from {first} on are not signed yet"
        )));
    }
    Ok(summary)
}

fn read(
    reader: &Reader,
    own_key: Option<&SigningKey>,
    checker: SyncSender<Vec<HashedRecord>>,
) -> Result<(), VerifyError> {
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    let send =
        |chunk| checker.send(chunk).map_err(|_| VerifyError::Failed("the check has ended".into()));
    let read = reader.records(true, |record| {
        chunk.push(HashedRecord {
            seq: record.seq,
            action: record.action,
            leaf: record.leaf.to_owned(),
            mac: record.mac.to_vec(),
            payload: record.payload.map(|payload| payload.digested()),
            is_encrypted: record.encrypted.is_some(),
            envelope_was_changed: own_key.is_some_and(|key| record.has_changed_envelope(key)),
        });
        bytes += size_of::<HashedRecord>() + record.leaf.len();
        if bytes < CHUNK_BYTES {
            return Ok(());
        }
        bytes = 0;
        send(std::mem::take(&mut chunk))
    });
    read.and(send(chunk))
}

/// Also counts the payloads that were not opened.
fn check<'a>(
    rows: impl Iterator<Item = HashedRecord>,
    mut walk: LeafWalk<'a>,
    own_key: Option<&SigningKey>,
    signed: u64,
) -> Result<(LeafWalk<'a>, u64), VerifyError> {
    let mut encrypted = 0;
    for row in rows {
        let (leaf, hash) = (walk.read(&row.leaf)?, leaf_hash(&row.leaf));
        let needs_mac = !row.mac.is_empty() || row.seq >= signed;
        let forged = needs_mac && own_key.is_some_and(|key| row.mac != key.record_mac(&hash));
        if forged || leaf.seq != row.seq || leaf.action != row.action {
            return Err(walk.edited());
        }
        if row.envelope_was_changed {
            return Err(changed_payload(row.seq));
        }
        encrypted += u64::from(row.is_encrypted && row.payload.is_none());
        walk.push(&leaf, hash, row.payload)?;
    }
    Ok((walk, encrypted))
}
