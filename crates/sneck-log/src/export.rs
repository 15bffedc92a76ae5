//! The log as JSON Lines: a header, the records, then the checkpoint that covers them. Or as a
//! database in which SQL can read every record.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::merkle::leaf_hash;
use crate::{Checkpoint, LogError, Payload, PublicKey, Reader, schema};

pub(crate) const FORMAT: &str = "sneck-log/1";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    pub format: String,
    pub key: String,
}

/// A record, or the closing checkpoint. Unknown fields are refused: nothing would vouch for them.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportLine<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub salt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}

/// Writes the records that the database's checkpoint covers, and gives their number.
pub fn write(
    reader: &Reader,
    key: &PublicKey,
    with_payloads: bool,
    out: &mut impl Write,
) -> Result<u64, LogError> {
    let note = reader.checkpoint()?;
    let size = Checkpoint::open(&note, key)?.size;
    write_header(out, key)?;
    reader.records_in(0..size, with_payloads, |it| write_record(out, it.leaf, it.payload))?;
    write_checkpoint(out, note)?;
    Ok(size)
}

/// As [`write`], into the empty file `path`.
pub fn write_database(
    reader: &Reader,
    key: &PublicKey,
    with_payloads: bool,
    path: &Path,
) -> Result<u64, LogError> {
    let (note, mut sql) = (reader.checkpoint()?, Connection::open(path)?);
    let size = Checkpoint::open(&note, key)?.size;
    schema::create_without_packs(&mut sql, note)?;
    let copy = sql.transaction()?;
    reader.records_in(0..size, with_payloads, |it| {
        insert(&copy, it.seq, it.leaf, it.action, it.payload)
    })?;
    Ok(copy.commit().map(|()| size)?)
}

/// A row with no MAC, which a checkpoint must cover.
pub(crate) fn insert(
    sql: &Connection,
    seq: u64,
    leaf: &str,
    action: Option<u64>,
    payload: Option<Payload<'_>>,
) -> Result<(), LogError> {
    sql.prepare_cached("INSERT INTO records VALUES (?, ?, ?, x'')")?
        .execute((seq, leaf, action))?;
    if let Some(Payload { salt, detail, body }) = payload {
        let mut insert = sql.prepare_cached("INSERT INTO payloads VALUES (?, ?, ?, ?)")?;
        insert.execute((seq, salt, detail, body))?;
    }
    Ok(())
}

pub fn write_header(out: &mut impl Write, key: &PublicKey) -> Result<(), LogError> {
    write_line(out, &Header { format: FORMAT.into(), key: key.to_string() })
}

pub fn write_record(
    out: &mut impl Write,
    leaf: &str,
    payload: Option<Payload<'_>>,
) -> Result<(), LogError> {
    let line = ExportLine {
        leaf: Some(leaf.into()),
        hash: Some(BASE64.encode(leaf_hash(leaf))),
        salt: payload.map(|payload| hex::encode(payload.salt)),
        detail: payload.map(|payload| payload.detail.into()),
        body: payload.map(|payload| payload.body.into()),
        checkpoint: None,
    };
    write_line(out, &line)
}

pub fn write_checkpoint(out: &mut impl Write, note: String) -> Result<(), LogError> {
    write_line(out, &ExportLine { checkpoint: Some(note), ..ExportLine::default() })
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> Result<(), LogError> {
    serde_json::to_writer(&mut *out, line).map_err(std::io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}
