//! Prunes payloads by their age or the database's size. Leaves stay, so the log still verifies.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use sneck_core::undo::size_text;
use sneck_log::retention::{self, spelled};

use super::packing::Packer;
use super::space::pages;
use super::{Draft, Durability, Store};

#[derive(Default)]
pub(super) struct Pruned {
    pub count: usize,
    /// Encrypted packs that are past the age only in part.
    waiting: usize,
}

impl Store {
    pub fn retain(&self, age: Option<Duration>) -> Result<String> {
        let done = match age {
            Some(age) => format!("payloads are kept for {}", spelled(age)),
            None => "payloads are kept for ever".into(),
        };
        let insert = "INSERT INTO retention VALUES (1, ?)";
        self.set("retention", age.map(|age| (insert, age.as_secs())), &done)?;
        age.map_or(Ok(done.clone()), |age| Ok(format!("{done}; {}", self.prune(age)?)))
    }

    pub fn cap(&self, bytes: Option<u64>) -> Result<String> {
        let done = match bytes {
            Some(bytes) => format!("past {}, the oldest payloads are pruned", size_text(bytes)),
            None => "the log's size has no cap".into(),
        };
        let insert = "INSERT INTO size_cap VALUES (1, ?, 0)";
        self.set("size_cap", bytes.map(|bytes| (insert, bytes)), &done)?;
        let _alone = self.upkeep.lock();
        let used = self.read(pages)?.0;
        if bytes.is_none_or(|bytes| used <= bytes) {
            return Ok(done);
        }
        // What compression saves need not be pruned.
        self.pack_all(None)?;
        let pruned = self.prune_to_cap(&Packer::new(self, None)?)?;
        let remark = self.shrink(false)?.map(|remark| format!("; {remark}")).unwrap_or_default();
        Ok(format!("{done}; pruned {pruned} payloads{remark}"))
    }

    fn set(&self, table: &str, row: Option<(&str, u64)>, remark: &str) -> Result<()> {
        let (_alone, mut draft) = (self.upkeep.lock(), Draft::control(remark)?);
        self.make_room()?;
        self.commit(Durability::Synced, |log| {
            log.append(&mut draft)?;
            log.sql.execute(&format!("DELETE FROM {table}"), [])?;
            row.map(|(insert, value)| log.sql.execute(insert, [value])).transpose()?;
            Ok(())
        })
    }

    pub fn prune(&self, age: Duration) -> Result<String> {
        let alone = self.upkeep.lock();
        self.make_room()?;
        let Pruned { count, waiting } = self.delete_payloads(&Packer::new(self, None)?, age)?;
        let mut done = format!("pruned {count} payloads older than {}", spelled(age));
        self.record(Draft::control(&done)?, Durability::Synced)?;
        if waiting > 0 {
            done += "; some are encrypted together with those of up to a day later, and go when these do";
        }
        done.extend(self.shrink(true)?.map(|remark| format!("; {remark}")));
        drop(alone);
        self.keep_reserve().map(|()| done)
    }

    pub(super) fn delete_payloads(&self, packer: &Packer<'_>, age: Duration) -> Result<Pruned> {
        let (now, mut pruned) = (Timestamp::now(), Pruned::default());
        let cutoff = now.checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH);
        self.commit(Durability::Committed, |log| {
            let expired = "DELETE FROM approvals WHERE expires_ms < ?";
            Ok(log.sql.execute(expired, [now.as_millisecond()])?)
        })?;
        for pack in packer.packs()? {
            match pack.payloads.filter(|payloads| payloads.oldest_ms < cutoff.as_millisecond()) {
                Some(payloads) if payloads.newest_ms < cutoff.as_millisecond() => {
                    self.in_batches(|log, _| Ok(log.sql.execute(DROP, [pack.records.start])?))?;
                    pruned.count += payloads.count as usize;
                }
                Some(_) if packer.can_open(&pack) => {
                    pruned.count += packer.repack(pack.records, cutoff.as_millisecond())?;
                }
                Some(_) => pruned.waiting += 1,
                None => {}
            }
        }
        let [cutoff, now] = [cutoff, now].map(|time| format!("{time:.3}"));
        for table in ["payloads", "encrypted_payloads"] {
            // Records from a time when the clock ran ahead must not shield those after them.
            let delete = format!(
                "DELETE FROM {table} WHERE seq IN (SELECT seq FROM (
                     SELECT seq, leaf ->> 'time' AS time FROM {table} JOIN records USING (seq)
                     WHERE time <= ?3 ORDER BY seq LIMIT ?1) WHERE time < ?2)"
            );
            pruned.count += self.in_batches(|log, rows| {
                Ok(log.sql.prepare_cached(&delete)?.execute(params![rows, cutoff, now])?)
            })?;
        }
        Ok(pruned)
    }

    /// A pack's payloads at a time, oldest first. Each time is on record.
    pub(super) fn prune_to_cap(&self, packer: &Packer<'_>) -> Result<u64> {
        let Some(cap) = self.read(|sql| Ok(retention::size_cap(sql)?))? else { return Ok(0) };
        let (is_over, mut count) = (|| anyhow::Ok(self.read(pages)?.0 > cap.bytes), 0);
        for pack in if is_over()? { packer.packs()? } else { Vec::new() } {
            let Some(payloads) = pack.payloads else { continue };
            let (first, last, cap) =
                (pack.records.start, pack.records.end - 1, size_text(cap.bytes));
            let remark = format!(
                "pruned the payloads of records {first} to {last}, to keep the log below its size cap of {cap}"
            );
            let mut draft = Draft::control(remark)?;
            self.commit(Durability::Committed, |log| {
                log.sql.execute(DROP, [first])?;
                log.sql.execute("UPDATE size_cap SET pruned = pruned + ?", [payloads.count])?;
                log.append(&mut draft)
            })?;
            self.try_to_empty_wal()?;
            count += payloads.count;
            if !is_over()? {
                break;
            }
        }
        Ok(count)
    }
}

const DROP: &str = "DELETE FROM packed_payloads WHERE first = ?";
