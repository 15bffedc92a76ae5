//! Makes a pack of consecutive records.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::column::Column;
use super::info::{CLEAR, ENVELOPE, Linked, Links, PayloadInfo, context, mac};
use crate::encryption::Sealer;
use crate::error::malformed;
use crate::{LogError, Payload, SigningKey};

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Absent,
    Clear(Payload<'a>),
    /// An earlier gate sealed it, so this one cannot compress it.
    Envelope(&'a [u8]),
}

#[derive(Default)]
pub struct Builder {
    first: u64,
    leaves: Column,
    details: Column,
    bodies: Column,
    links: Links,
    payloads: Option<PayloadInfo>,
}

/// Ready to be stored.
pub struct Pack {
    pub records: Range<u64>,
    pub(crate) bytes: u64,
    pub(crate) links: String,
    pub(crate) leaves: Vec<u8>,
    pub(crate) payloads: Option<PackedPayloads>,
}

pub(crate) struct PackedPayloads {
    pub info: PayloadInfo,
    /// Set if they are encrypted. Storing them makes it anew.
    pub mac: Option<Vec<u8>>,
    pub details: Vec<u8>,
    pub bodies: Vec<u8>,
}

impl PackedPayloads {
    pub fn mac_by(&self, key: &SigningKey, first: u64) -> [u8; 16] {
        mac(key, first, &self.details, &self.bodies)
    }
}

impl Builder {
    pub fn new(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    /// When the record was written. One that cannot tell counts as old.
    pub fn time_ms(leaf: &str) -> i64 {
        serde_json::from_str(leaf).map_or(0, |leaf| milliseconds(&leaf))
    }

    pub fn next_seq(&self) -> u64 {
        self.first + self.leaves.count() as u64
    }

    pub fn payloads(&self) -> Option<PayloadInfo> {
        self.payloads
    }

    pub fn push(&mut self, leaf: &str, content: Content<'_>) -> Result<(), LogError> {
        let seq = self.next_seq();
        let linked: Linked = serde_json::from_str(leaf).unwrap_or_default();
        self.links.note(self.first, seq, &linked);
        self.leaves.push(&[leaf.as_bytes()]);
        match content {
            Content::Absent => {
                self.details.push(&[]);
                self.bodies.push(&[]);
                return Ok(());
            }
            Content::Clear(Payload { salt, detail, body }) => {
                if salt.len() != Payload::SALT_BYTES {
                    return Err(malformed(format!("the payload of record {seq} was changed")));
                }
                self.details.push(&[&[CLEAR], salt, detail.as_bytes()]);
                self.bodies.push(&[body.as_bytes()]);
            }
            Content::Envelope(envelope) => {
                self.details.push(&[&[ENVELOPE]]);
                self.bodies.push(&[envelope]);
            }
        }
        let time = milliseconds(&linked);
        let first = PayloadInfo { count: 0, oldest_ms: time, newest_ms: time, sender: None };
        let info = self.payloads.get_or_insert(first);
        (info.oldest_ms, info.newest_ms) = (info.oldest_ms.min(time), info.newest_ms.max(time));
        info.count += 1;
        Ok(())
    }

    /// The slow part. With a sealer, the payloads are encrypted after they are compressed.
    pub fn finish(self, sealer: Option<&Sealer>) -> Result<Pack, LogError> {
        let stored = |column: &Column, name| {
            let frame = column.compress()?;
            match sealer {
                Some(sealer) => sealer.seal(&context(self.first, name), &[&frame]),
                None => Ok(frame),
            }
        };
        let payloads = self.payloads.map(|info| {
            let (details, bodies) =
                (stored(&self.details, "details")?, stored(&self.bodies, "bodies")?);
            Ok::<_, LogError>(PackedPayloads {
                info,
                mac: sealer.map(|_| Vec::new()),
                details,
                bodies,
            })
        });
        Ok(Pack {
            records: self.first..self.next_seq(),
            bytes: (self.leaves.bytes() + self.details.bytes() + self.bodies.bytes()) as u64,
            links: serde_json::to_string(&self.links).map_err(std::io::Error::from)?,
            leaves: self.leaves.compress()?,
            payloads: payloads.transpose()?,
        })
    }
}

fn milliseconds(leaf: &Linked<'_>) -> i64 {
    leaf.time.parse().map_or(0, Timestamp::as_millisecond)
}

impl Pack {
    /// Takes the place of the packs that begin within it.
    pub fn store(&self, sql: &Connection, key: &SigningKey) -> Result<(), LogError> {
        let Range { start: first, end } = self.records;
        for table in ["packs", "packed_payloads"] {
            sql.execute(
                &format!("DELETE FROM {table} WHERE first >= ? AND first < ?"),
                [first, end],
            )?;
        }
        let row = params![first, end - first, self.bytes, self.links, self.leaves];
        sql.execute("INSERT INTO packs VALUES (?, ?, ?, ?, ?)", row)?;
        if let Some(payloads @ PackedPayloads { info, mac, details, bodies }) = &self.payloads {
            let mac = mac.as_ref().map(|_| payloads.mac_by(key, first));
            let row =
                params![first, info.count, info.oldest_ms, info.newest_ms, mac, details, bodies];
            sql.execute("INSERT INTO packed_payloads VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    /// As it is stored, for a copy. Payloads that cannot be read are left out.
    pub(crate) fn load(sql: &Connection, first: u64) -> Result<Self, LogError> {
        let query = "SELECT count, bytes, links, leaves FROM packs WHERE first = ?";
        let (count, bytes, links, leaves): (u64, _, _, _) =
            sql.query_row(query, [first], |row| row.try_into())?;
        let query = "SELECT count, oldest_ms, newest_ms, mac, details, bodies
                     FROM packed_payloads WHERE first = ?";
        let payloads = sql.query_row(query, [first], |row| {
            let (count, oldest_ms, newest_ms, mac, details, bodies) = row.try_into()?;
            let info = PayloadInfo { count, oldest_ms, newest_ms, sender: None };
            Ok(PackedPayloads { info, mac, details, bodies })
        });
        Ok(Self { records: first..first + count, bytes, links, leaves, payloads: payloads.ok() })
    }
}
