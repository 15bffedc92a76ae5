//! Reads a pack, each part when it is first needed.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use rusqlite::Connection;

use super::build::Content;
use super::column::Column;
use super::info::{CLEAR, ENVELOPE, Linked, Links, PackInfo, changed, context};
use crate::encryption::UnlockedKey;
use crate::{LogError, Payload};

pub(crate) struct OpenPack {
    pub records: Range<u64>,
    leaves: Column,
    actions: Vec<Option<u64>>,
    /// Each action with each record here that continues it.
    continuations: BTreeSet<(u64, u64)>,
    has_payloads: bool,
    sender: Option<[u8; 32]>,
    details: OnceCell<Column>,
    bodies: OnceCell<Column>,
}

impl OpenPack {
    /// Holds the pack's links to its leaves: with one taken out, an outcome would not show.
    pub fn read(sql: &Connection, info: &PackInfo) -> Result<Self, LogError> {
        let (records, first) = (info.records.clone(), info.records.start);
        let frame: Vec<u8> =
            sql.query_row("SELECT leaves FROM packs WHERE first = ?", [first], |row| row.get(0))?;
        let leaves = Column::decompress(&frame).map_err(|_| changed(first))?;
        let (mut links, mut actions) = (Links::default(), Vec::with_capacity(leaves.count()));
        for (seq, leaf) in records.clone().zip(leaves.items()) {
            // Most of the time of opening a pack would go to parsing the leaves of actions.
            let names_one = str::from_utf8(leaf).is_ok_and(|leaf| leaf.contains("\"action\":"));
            let linked = names_one.then(|| serde_json::from_slice(leaf).ok()).flatten();
            let linked: Linked = linked.unwrap_or_default();
            links.note(first, seq, &linked);
            actions.push(linked.action);
        }
        if links != info.links || leaves.count() as u64 != records.end - first {
            return Err(changed(first));
        }
        let continued = actions.iter().zip(records.clone());
        Ok(Self {
            continuations: continued.filter_map(|(action, seq)| Some(((*action)?, seq))).collect(),
            records,
            leaves,
            actions,
            has_payloads: info.payloads.is_some(),
            sender: info.payloads.and_then(|payloads| payloads.sender),
            details: OnceCell::new(),
            bodies: OnceCell::new(),
        })
    }

    fn item<'a>(&self, column: &'a Column, seq: u64) -> Result<&'a [u8], LogError> {
        let first = self.records.start;
        seq.checked_sub(first).and_then(|at| column.get(at as usize)).ok_or_else(|| changed(first))
    }

    fn text<'a>(&self, bytes: &'a [u8]) -> Result<&'a str, LogError> {
        str::from_utf8(bytes).map_err(|_| changed(self.records.start))
    }

    pub fn leaf(&self, seq: u64) -> Result<&str, LogError> {
        self.text(self.item(&self.leaves, seq)?)
    }

    pub fn action(&self, seq: u64) -> Option<u64> {
        *self.actions.get(seq.checked_sub(self.records.start)? as usize)?
    }

    pub fn continuations(&self, action: u64) -> impl Iterator<Item = u64> {
        self.continuations.range((action, 0)..=(action, u64::MAX)).map(|(_, seq)| *seq)
    }

    /// Whether it has payloads that this key does not open.
    pub fn is_locked(&self, key: Option<&UnlockedKey>) -> bool {
        self.sender.is_some_and(|sender| key.is_none_or(|key| !key.should_open(&sender)))
    }

    /// Without `with_body`, a payload in clear comes with an empty one.
    pub fn content(
        &self,
        (sql, key): (&Connection, Option<&UnlockedKey>),
        seq: u64,
        with_body: bool,
    ) -> Result<Content<'_>, LogError> {
        if !self.has_payloads || self.is_locked(key) {
            return Ok(Content::Absent);
        }
        let body = || self.item(self.column((sql, key), &self.bodies, "bodies")?, seq);
        let details = self.column((sql, key), &self.details, "details")?;
        Ok(match self.item(details, seq)? {
            [] => Content::Absent,
            [ENVELOPE] => Content::Envelope(body()?),
            [CLEAR, rest @ ..] if rest.len() >= Payload::SALT_BYTES => {
                let (salt, detail) = rest.split_at(Payload::SALT_BYTES);
                let body = if with_body { self.text(body()?)? } else { "" };
                Content::Clear(Payload { salt, detail: self.text(detail)?, body })
            }
            _ => return Err(changed(self.records.start)),
        })
    }

    fn column<'a>(
        &self,
        (sql, key): (&Connection, Option<&UnlockedKey>),
        cell: &'a OnceCell<Column>,
        name: &str,
    ) -> Result<&'a Column, LogError> {
        if let Some(column) = cell.get() {
            return Ok(column);
        }
        let (first, query) =
            (self.records.start, format!("SELECT {name} FROM packed_payloads WHERE first = ?"));
        let stored: Vec<u8> = sql.query_row(&query, [first], |row| row.get(0))?;
        let frame = match key.filter(|_| self.sender.is_some()) {
            Some(key) => key.open(&context(first, name), &stored),
            None => Some(stored),
        };
        let column = frame.and_then(|frame| Column::decompress(&frame).ok());
        let column = column.ok_or_else(|| changed(first))?;
        Ok(cell.get_or_init(|| column))
    }
}
