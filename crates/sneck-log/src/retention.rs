//! How long payloads are kept, and how large the database may grow.

use std::time::Duration;

use jiff::SignedDuration;
use rusqlite::{Connection, OptionalExtension};

use crate::LogError;

const DAY: u64 = 24 * 3600;

/// `None` for ever.
pub fn stored(sql: &Connection) -> Result<Option<Duration>, LogError> {
    let seconds = sql.query_row("SELECT seconds FROM retention", [], |row| row.get(0));
    Ok(seconds.optional()?.map(Duration::from_secs))
}

#[derive(Clone, Copy)]
pub struct SizeCap {
    pub bytes: u64,
    /// How many payloads have been pruned to stay below it.
    pub pruned: u64,
}

pub fn size_cap(sql: &Connection) -> Result<Option<SizeCap>, LogError> {
    if !crate::schema::has_packs(sql)? {
        return Ok(None);
    }
    let cap = sql.query_row("SELECT bytes, pruned FROM size_cap", [], |row| row.try_into());
    Ok(cap.optional()?.map(|(bytes, pruned)| SizeCap { bytes, pruned }))
}

/// As people write it: `30d`, `1h 30m`.
pub fn spelled(age: Duration) -> String {
    match age.as_secs() {
        seconds @ DAY.. if seconds % DAY == 0 => format!("{}d", seconds / DAY),
        _ => format!("{:#}", SignedDuration::try_from(age).unwrap_or(SignedDuration::MAX)),
    }
}
