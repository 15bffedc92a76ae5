//! The disk's room: a reserve for when it is full, and giving unused pages back.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::Connection;
use sneck_core::undo::size_text;
use sneck_door::Home;
use sneck_os::tree::free_bytes;

use super::fault::Fault;
use super::{Draft, Durability, Store, Transaction, open};

pub(super) const WAL_BYTES_WORTH_EMPTYING: u64 = 16 << 20;
/// A disk with less room than this gets a reserve that the whole write-ahead log fits in.
const LOW: u64 = 2 << 30;
const LEAST_RESERVE: u64 = 1 << 20;
/// Rows that are changed under one hold of the lock, so that calls go on in between.
const BATCH: usize = 200;
/// SQLite's `auto_vacuum` mode in which free pages can be given back a few at a time.
const INCREMENTAL: u8 = 2;

/// Even deleting needs room. This file holds some, which no other program can take.
fn reserve(home: &Home) -> PathBuf {
    home.gate_path().join("reserve")
}

fn reserve_bytes(home: &Home) -> u64 {
    reserve(home).metadata().map_or(0, |file| file.len())
}

/// If the disk has less room than the reserve holds. Tells whether it did.
pub(super) fn release_reserve(home: &Home) -> bool {
    free_bytes(home.gate_path()).is_ok_and(|free| free < reserve_bytes(home))
        && fs::remove_file(reserve(home)).is_ok()
}

/// The bytes of the database's pages that are in use, and of those that are not.
pub(super) fn pages(sql: &Connection) -> Result<(u64, u64)> {
    let query = "SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(sql.query_row(query, [], |row| row.try_into())?)
}

impl Store {
    /// It takes at most a quarter of what is free.
    pub fn keep_reserve(&self) -> Result<()> {
        let Some(_not_in_use) = self.upkeep.try_lock() else { return Ok(()) };
        let (free, held) = (free_bytes(self.home.gate_path())?, reserve_bytes(&self.home));
        let most = if free < LOW { 2 * WAL_BYTES_WORTH_EMPTYING } else { LEAST_RESERVE };
        let wanted = most.min((free + held) / 4);
        let limit = if free < LOW { wanted.max(held) / 2 } else { WAL_BYTES_WORTH_EMPTYING };
        self.wal_limit.store(limit.max(64 << 10), Relaxed);
        if wanted > 2 * held && wanted >= 64 << 10 || held > most && free > 2 * LOW {
            // Random, so that a file system which compresses keeps all of it.
            let block: [u8; 64 << 10] = crate::random()?;
            let mut file = fs::File::create(reserve(&self.home))?;
            (0..wanted >> 16).try_for_each(|_| file.write_all(&block))?;
        }
        Ok(())
    }

    /// Before work that a person may have asked for because the disk is full.
    pub(super) fn make_room(&self) -> Result<()> {
        if release_reserve(&self.home) {
            self.try_to_empty_wal()?;
            self.record_outage()?;
            self.record(Draft::control(RESERVE_RELEASED)?, Durability::Committed)?;
        }
        Ok(())
    }

    /// Repeats `step`, with the most rows that it may change, until it finds nothing to do. Gives
    /// the sum of what it did.
    pub(super) fn in_batches(
        &self,
        mut step: impl FnMut(&mut Transaction<'_>, usize) -> Result<usize>,
    ) -> Result<usize> {
        let (mut total, mut rows) = (0, BATCH);
        loop {
            match self.write(Durability::Committed, |log| step(log, rows)) {
                Ok((0, _)) => return Ok(total),
                Ok((done, _)) => total += done,
                Err(error) if Fault::of(&error) == Some(Fault::Full) && rows > 1 => {
                    rows /= 2;
                    self.try_to_empty_wal()?;
                }
                Err(error) => return Err(self.explain(error)),
            }
            if self.files.wal.metadata()?.len() > 2 * self.wal_limit.load(Relaxed) {
                self.try_to_empty_wal()?;
            }
            // A thread that takes the lock again at once would keep it from the doors.
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// Gives the database's unused pages back to the disk, and says so if it cannot. With
    /// `from_now_on`, later ones can go a few at a time, which costs every write a little.
    pub(super) fn shrink(&self, from_now_on: bool) -> Result<Option<String>> {
        let mode =
            |sql: &Connection| Ok(sql.query_row("PRAGMA auto_vacuum", [], |row| row.get(0))?);
        if self.read::<u8>(mode)? == INCREMENTAL {
            return self.free_pages().and_then(|_| self.empty_wal()).map(|()| None);
        }
        self.empty_wal()?;
        let (used, unused) = self.read(pages)?;
        // A copy is made, and then passes through the write-ahead log.
        let needed = 2 * used + used / 8;
        if free_bytes(self.home.gate_path())? > needed {
            let preparation = if from_now_on { "PRAGMA auto_vacuum = INCREMENTAL" } else { "" };
            return self.rewrite_after(preparation).map(|()| None);
        }
        let [unused, needed] = [unused, needed].map(size_text);
        Ok(Some(format!(
            "{unused} in the database is kept for new records: giving it back takes {needed} of free disk"
        )))
    }

    pub(super) fn free_pages(&self) -> Result<usize> {
        self.in_batches(|log, pages| {
            let free = format!("PRAGMA incremental_vacuum({pages})");
            Ok(log.sql.prepare(&free)?.query_map([], |_| Ok(()))?.count())
        })
    }

    /// Writes the database anew, which leaves no trace of what was deleted. Calls wait meanwhile.
    pub(super) fn rewrite_after(&self, preparation: &str) -> Result<()> {
        self.with_own_connection(|sql| {
            sql.pragma_update(None, "temp_store", "FILE")?;
            sql.pragma_update(None, "temp_store_directory", self.home.path().to_string_lossy())?;
            let _no_call_meanwhile = self.writer.lock();
            Ok(sql.execute_batch(&format!("{preparation}; VACUUM"))?)
        })?;
        self.empty_wal()
    }

    /// Until this is done, the files may still hold what was deleted.
    pub(super) fn empty_wal(&self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(15);
        while !self.try_to_empty_wal()? {
            ensure!(
                Instant::now() < deadline,
                "another program is reading the log, so the old text is still on disk; \
                 close it and run this again"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(())
    }

    /// A reader holds this up. It is hardly waited for, so that no call waits too.
    pub(super) fn try_to_empty_wal(&self) -> Result<bool> {
        self.with_own_connection(|sql| {
            sql.busy_timeout(Duration::from_millis(20))?;
            sql.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
            let _no_call_meanwhile = self.writer.lock();
            let truncate = "PRAGMA wal_checkpoint(TRUNCATE)";
            Ok(!sql.query_row(truncate, [], |row| row.get::<_, bool>(0))?)
        })
    }

    /// Moves the write-ahead log into the database whenever it has grown long. Never returns.
    pub fn keep_wal_short(&self) -> Result<()> {
        loop {
            self.wal_is_long.wait();
            let copied = self.with_own_connection(|sql| {
                let copy = || sql.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
                // The log starts over only once all of it is copied. Most is copied beside the
                // writers; they wait just for what they added meanwhile.
                copy().and_then(|()| copy())?;
                let _no_call_meanwhile = self.writer.lock();
                Ok(copy()?)
            });
            if let Err(error) = copied {
                tracing::warn!("the write-ahead log cannot be emptied: {error:#}");
            }
            self.writer.lock().wal_bytes = 0;
            self.wal_is_long.clear();
        }
    }

    fn with_own_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let done = self
            .check_files()
            .and_then(|()| self.files.as_own_write(|| work(&open::connect(&self.home)?)));
        done.map_err(|error| self.explain(error))
    }
}

pub(super) const RESERVE_RELEASED: &str = "the disk was full, so sneck's reserve was released";
