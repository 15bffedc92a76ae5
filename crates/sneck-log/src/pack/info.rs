//! What is known of a pack without unpacking it.

use std::ops::Range;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::error::malformed;
use crate::{LogError, SigningKey, schema};

/// The first byte of an item of `details`. That of an absent payload is empty.
pub(super) const CLEAR: u8 = 1;
pub(super) const ENVELOPE: u8 = 2;

pub struct PackInfo {
    pub records: Range<u64>,
    pub bytes: u64,
    pub payloads: Option<PayloadInfo>,
    pub(crate) links: Links,
}

#[derive(Clone, Copy)]
pub struct PayloadInfo {
    pub count: u64,
    pub oldest_ms: i64,
    pub newest_ms: i64,
    /// Who sealed them, if they are encrypted.
    pub sender: Option<[u8; 32]>,
}

/// What a reader of other packs must know of this one.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Links {
    /// An action before the pack, and a record here that continues it.
    pub continues: Vec<(u64, u64)>,
    /// The first record that was found unsigned, and the recovery record.
    pub recoveries: Vec<(u64, u64)>,
}

/// What a pack needs of a leaf.
#[derive(Default, Deserialize)]
pub(super) struct Linked<'a> {
    #[serde(default)]
    pub time: &'a str,
    pub action: Option<u64>,
    pub from: Option<u64>,
}

impl Links {
    pub(super) fn note(&mut self, first: u64, seq: u64, leaf: &Linked<'_>) {
        match leaf.action {
            Some(action) if action < first => self.continues.push((action, seq)),
            Some(action) if action == seq => self.recoveries.push((leaf.from.unwrap_or(seq), seq)),
            _ => {}
        }
    }
}

/// In order.
pub fn list(sql: &Connection) -> Result<Vec<PackInfo>, LogError> {
    if !schema::has_packs(sql)? {
        return Ok(Vec::new());
    }
    let query = "SELECT first, packs.count, bytes, links, payloads.count, oldest_ms, newest_ms,
                        CASE WHEN mac NOT NULL THEN substr(details, 1, 32) END
                 FROM packs LEFT JOIN packed_payloads AS payloads USING (first) ORDER BY first";
    let mut statement = sql.prepare_cached(query)?;
    let packs = statement.query_and_then([], |row| {
        let (first, count): (u64, u64) = (row.get(0)?, row.get(1)?);
        let payloads = row.get::<_, Option<u64>>(4)?.map(|count| {
            let (oldest_ms, newest_ms, sender) = (row.get(5)?, row.get(6)?, row.get(7)?);
            Ok::<_, LogError>(PayloadInfo { count, oldest_ms, newest_ms, sender })
        });
        let links = serde_json::from_str(&row.get::<_, String>(3)?).map_err(|_| changed(first))?;
        let (records, payloads) = (first..first + count, payloads.transpose()?);
        Ok(PackInfo { records, bytes: row.get(2)?, payloads, links })
    })?;
    packs.collect()
}

/// One past the last packed record.
pub fn end(sql: &Connection) -> Result<u64, LogError> {
    if !schema::has_packs(sql)? {
        return Ok(0);
    }
    let query = "SELECT coalesce((SELECT first + count FROM packs ORDER BY first DESC LIMIT 1), 0)";
    Ok(sql.prepare_cached(query)?.query_row([], |row| row.get(0))?)
}

pub(super) fn changed(first: u64) -> LogError {
    malformed(format!("the pack that begins at record {first} was changed"))
}

/// What binds an encrypted column to its place. No record's context is as long.
pub(super) fn context(first: u64, column: &str) -> Vec<u8> {
    [&first.to_be_bytes(), column.as_bytes()].concat()
}

pub(super) fn mac(key: &SigningKey, first: u64, details: &[u8], bodies: &[u8]) -> [u8; 16] {
    let macs = [details, bodies].map(|column| key.envelope_mac(first, column));
    key.envelope_mac(first, macs.as_flattened())
}

impl PackInfo {
    /// Whether its encrypted payloads, if it has any, are as this key's gate wrote them.
    pub fn is_vouched_for(&self, sql: &Connection, key: &SigningKey) -> Result<bool, LogError> {
        if self.payloads.is_none_or(|payloads| payloads.sender.is_none()) {
            return Ok(true);
        }
        let query = "SELECT mac, details, bodies FROM packed_payloads WHERE first = ?";
        let (found, details, bodies): (Vec<u8>, Vec<u8>, Vec<u8>) =
            sql.query_row(query, [self.records.start], |row| row.try_into())?;
        Ok(found == mac(key, self.records.start, &details, &bodies))
    }
}
