//! Copies what can still be read of a damaged log into an empty one, and signs it anew.
//!
//! Each record keeps its number: saved files, sessions and people refer to it by that.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::export::insert;
use crate::merkle::{Frontier, leaf_hash};
use crate::pack::{Builder, Column, Content, Pack};
use crate::{Checkpoint, LogError, Payload, Record, RecordType, SigningKey};

/// More missing records in a row than this are taken for the end of the log.
const LONGEST_GAP: u64 = 1_000_000;

#[derive(Default)]
pub struct Salvaged {
    pub tree: Frontier,
    /// Records that were missing or edited, and now only keep their place.
    pub lost: u64,
    pub lost_payloads: u64,
    /// The records are those of the checkpoint that was expected.
    pub meets_checkpoint: bool,
}

/// Opens it without changing it, and reads as much as there is of one that was cut short.
pub fn open(path: &Path) -> Option<Connection> {
    path.metadata().ok().filter(|file| file.len() > 0)?;
    let sql = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    sql.execute_batch("PRAGMA writable_schema = ON").ok()?;
    Some(sql)
}

/// The note in its `head`, if that can be read.
pub fn note(sql: &Connection) -> Option<String> {
    sql.query_row("SELECT checkpoint FROM head", [], |row| row.get(0)).ok()
}

pub struct Salvage<'a> {
    pub from: &'a Connection,
    pub to: &'a Connection,
    pub key: &'a SigningKey,
    /// `key` also made the old log, so its MACs tell what was edited.
    pub is_same_key: bool,
    /// The latest that is known of the old log.
    pub expected: Option<Checkpoint>,
}

impl Salvage<'_> {
    pub fn run(&self) -> Result<Salvaged, LogError> {
        let mut done = Salvaged::default();
        self.compare(&mut done);
        for first in self.keys("packs", "first") {
            self.copy_pack(first, &mut done)?;
        }
        let rows = self.keys("records", "seq");
        // Rows between two damaged pages are reached only by their numbers.
        let last = rows.last().map_or(0, |last| last + 1);
        let end = last.max(self.expected.map_or(0, |expected| expected.size));
        for seq in done.tree.size()..end {
            if seq - done.tree.size() > LONGEST_GAP {
                break;
            }
            self.copy_row(seq, &mut done)?;
        }
        let head = (Checkpoint::of(&done.tree).sign(self.key), done.tree.as_bytes());
        self.to.execute("REPLACE INTO head VALUES (1, ?, ?)", head)?;
        Ok(done)
    }

    /// From both ends, each up to the first damage.
    fn keys(&self, table: &str, key: &str) -> BTreeSet<u64> {
        let from_one_end = |order| {
            let query = format!("SELECT {key} FROM {table} NOT INDEXED ORDER BY {key} {order}");
            let mut statement = self.from.prepare(&query).ok()?;
            let keys = statement.query_map([], |row| row.get::<_, u64>(0)).ok()?;
            Some(Vec::from_iter(keys.map_while(Result::ok)))
        };
        ["ASC", "DESC"].into_iter().filter_map(from_one_end).flatten().collect()
    }

    fn compare(&self, done: &mut Salvaged) {
        let is_due = |expected: &Checkpoint| expected.size == done.tree.size();
        if let Some(expected) = self.expected.filter(is_due) {
            done.meets_checkpoint = expected == Checkpoint::of(&done.tree);
        }
    }

    fn take(&self, leaf: &str, done: &mut Salvaged) {
        done.tree.push(leaf_hash(leaf));
        self.compare(done);
    }

    /// Leaves for the records up to `seq`, with the time of the one that is there.
    fn placeholders(&self, gap: Range<u64>, next: &Record, done: &mut Salvaged) -> Vec<String> {
        let leaves = gap.map(|seq| {
            let (kind, time) = (RecordType::Lost, next.time.clone());
            let leaf = serde_json::to_string(&Record { seq, kind, time, ..Record::default() });
            leaf.unwrap_or_default()
        });
        let leaves = Vec::from_iter(leaves);
        leaves.iter().for_each(|leaf| self.take(leaf, done));
        done.lost += leaves.len() as u64;
        leaves
    }

    fn copy_pack(&self, first: u64, done: &mut Salvaged) -> Result<(), LogError> {
        let next = done.tree.size();
        let Ok(mut pack) = Pack::load(self.from, first) else { return Ok(()) };
        let Ok(leaves) = Column::decompress(&pack.leaves) else { return Ok(()) };
        let leaves = Vec::from_iter(leaves.items().filter_map(|it| str::from_utf8(it).ok()));
        let record = leaves.first().and_then(|leaf| serde_json::from_str::<Record>(leaf).ok());
        let is_sound = (next..=next + LONGEST_GAP).contains(&first)
            && leaves.len() as u64 == pack.records.end - first;
        let Some(record) = record.filter(|it| is_sound && it.seq == first) else { return Ok(()) };
        if next < first {
            let mut gap = Builder::new(next);
            for leaf in self.placeholders(next..first, &record, done) {
                gap.push(&leaf, Content::Absent)?;
            }
            gap.finish(None)?.store(self.to, self.key)?;
        }
        leaves.iter().for_each(|leaf| self.take(leaf, done));
        let damaged = pack.payloads.take_if(|it| match &it.mac {
            Some(mac) => self.is_same_key && *mac != it.mac_by(self.key, first),
            None => [&it.details, &it.bodies].iter().any(|it| Column::decompress(it).is_err()),
        });
        done.lost_payloads += damaged.map_or(0, |payloads| payloads.info.count);
        pack.store(self.to, self.key)
    }

    fn copy_row(&self, seq: u64, done: &mut Salvaged) -> Result<(), LogError> {
        let row = self.row("SELECT leaf, mac FROM records WHERE seq = ?", seq);
        let Some::<(String, Vec<u8>)>((leaf, mac)) = row else { return Ok(()) };
        let is_edited =
            self.is_same_key && !mac.is_empty() && mac != self.key.record_mac(&leaf_hash(&leaf));
        let record = serde_json::from_str::<Record>(&leaf).ok();
        let Some(record) = record.filter(|it| it.seq == seq && !is_edited) else { return Ok(()) };
        let next = done.tree.size();
        for (seq, leaf) in (next..).zip(self.placeholders(next..seq, &record, done)) {
            insert(self.to, seq, &leaf, None, None)?;
        }
        self.take(&leaf, done);

        let query = "SELECT salt, detail, body FROM payloads WHERE seq = ?";
        let clear: Option<(Vec<u8>, String, String)> = self.row(query, seq);
        let payload = clear.as_ref().map(|(salt, detail, body)| Payload { salt, detail, body });
        let sound = payload.filter(|payload| payload.matches(&record.payload));
        done.lost_payloads += u64::from(payload.is_some() && sound.is_none());
        insert(self.to, seq, &leaf, record.action, sound)?;

        let query = "SELECT envelope, mac FROM encrypted_payloads WHERE seq = ?";
        if let Some::<(Vec<u8>, Vec<u8>)>((envelope, found)) = self.row(query, seq) {
            let mac = self.key.envelope_mac(seq, &envelope);
            if self.is_same_key && found != mac {
                done.lost_payloads += 1;
            } else {
                let insert = "INSERT INTO encrypted_payloads VALUES (?, ?, ?)";
                self.to.prepare_cached(insert)?.execute((seq, envelope, mac))?;
            }
        }
        Ok(())
    }

    fn row<T>(&self, query: &str, seq: u64) -> Option<T>
    where
        T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
    {
        self.from.prepare_cached(query).ok()?.query_row([seq], |row| row.try_into()).ok()
    }
}
