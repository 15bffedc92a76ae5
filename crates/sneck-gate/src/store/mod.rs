//! The only store: SQLite, written by one connection.

mod draft;
mod encryption;
mod fault;
mod files;
mod open;
mod packing;
mod rebuild;
mod retention;
mod space;
mod state;
mod upkeep;
mod vault;
mod writer;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use draft::{BODY_LIMIT, Draft};
use fault::Fault;
pub use fault::{damaged, full, is_full};
use files::Files;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};
pub use rebuild::Rebuild;
use rusqlite::{Connection, OptionalExtension};
use sneck_door::Home;
use sneck_log::{Reader, SigningKey};
pub use state::{Source, spare_file};
pub use upkeep::Upkeep;
pub use vault::StateCipher;
use writer::LogWriter;
pub use writer::Transaction;

/// More than this is written at once, so that waiting records take bounded memory.
const QUEUE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives the death of any process now, and a power cut within 100 ms.
    Committed,
    /// Signed and on disk.
    Synced,
}

pub struct Store {
    pub vault: StateCipher,
    pub key: SigningKey,
    home: Home,
    writer: Mutex<LogWriter>,
    files: Files,
    /// How long the write-ahead log may grow. It must fit in the disk's reserve.
    wal_limit: AtomicU64,
    /// Since when writes have failed for want of room, until the log has been told.
    outage: Mutex<Option<Timestamp>>,
    /// Records that nothing waits for. They are written with the next seal.
    queue: Mutex<Queue>,
    /// The checkpoint that is in the file outside the database.
    published: Mutex<String>,
    /// Held while payloads are pruned, encrypted or decrypted. It keeps the last pruning's time.
    upkeep: Mutex<Option<Instant>>,
    unsealed: Wakeup,
    wal_is_long: Wakeup,
}

#[derive(Default)]
struct Queue {
    drafts: Vec<Draft>,
    bytes: usize,
}

impl Store {
    pub fn open(home: &Home, key: SigningKey) -> Result<Self> {
        let vault = StateCipher::new(&key)?;
        let was_full = is_full(home) && space::release_reserve(home);
        let writer = open::open_writer(home, key.clone())?;
        sneck_os::file::sync_folder(home.path())?;
        let store = Self {
            vault,
            key,
            home: home.clone(),
            writer: Mutex::new(writer),
            files: Files::open(home)?,
            wal_limit: space::WAL_BYTES_WORTH_EMPTYING.into(),
            outage: Mutex::default(),
            queue: Mutex::default(),
            published: Mutex::default(),
            upkeep: Mutex::default(),
            unsealed: Wakeup::default(),
            wal_is_long: Wakeup::default(),
        };
        if was_full {
            store.record_soon(Draft::control(space::RESERVE_RELEASED)?)?;
        }
        let _again_in_a_moment = store.keep_reserve();
        Ok(store)
    }

    pub fn commit<T>(
        &self,
        durability: Durability,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let committed = self.write(durability, write).map(|(value, _)| value);
        self.wants_sealing();
        committed.map_err(|error| self.explain(error)).context("the log cannot be written")
    }

    /// Notes what a failure says of the disk or the database, and names the way out.
    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let fault = Fault::of(&error);
        if fault == Some(Fault::Corrupt) {
            self.files.note_damage(&error.root_cause().to_string());
            self.wants_sealing();
        }
        match self.damage() {
            Some(why) => damaged(&self.home, why),
            None if fault.is_some_and(|it| it == Fault::Full || is_full(&self.home)) => {
                self.outage.lock().get_or_insert_with(Timestamp::now);
                full(&self.home)
            }
            None => error,
        }
    }

    /// What has happened to the database, if nothing can be written to it any more.
    pub fn damage(&self) -> Option<&str> {
        self.files.damage.get().map(String::as_str)
    }

    pub fn check_files(&self) -> Result<()> {
        let writer = self.writer.lock();
        self.files.check(writer.tree.size(), true)?;
        if !self.files.is_in_place() {
            self.files.examine(writer.tree.size())?;
        }
        self.files.settle();
        Ok(())
    }

    pub fn is_deleted(&self) -> bool {
        sneck_os::file::is_deleted(self.files.database)
    }

    pub fn is_in_place(&self) -> bool {
        self.files.is_in_place()
    }

    /// Tells the log of a time when it could not be written. It fails while that lasts.
    pub fn record_outage(&self) -> Result<()> {
        let Some(since) = *self.outage.lock() else { return Ok(()) };
        let remark = format!(
            "the disk was full from {since:.0} on: actions were refused, and they and some results have no record"
        );
        self.record(Draft::control(remark)?, Durability::Synced)?;
        *self.outage.lock() = None;
        Ok(())
    }

    /// A view of its own, which holds up no write.
    pub fn reader(&self) -> Result<Reader> {
        Reader::open(&self.home.database())?.context("the log is missing")
    }

    fn write<T>(
        &self,
        durability: Durability,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        let synced = durability == Durability::Synced;
        let mut writer = self.writer.lock();
        self.files.check(writer.tree.size(), synced)?;
        let value = writer.commit(synced, write)?;
        if synced {
            self.files.settle();
        }
        if writer.wal_bytes as u64 > self.wal_limit.load(Relaxed) {
            self.wal_is_long.set();
        }
        let checkpoint = synced.then(|| writer.checkpoint.clone());
        drop(writer);
        if synced {
            self.files.wal.sync_data()?;
        }
        Ok((value, checkpoint))
    }

    pub fn record(&self, mut draft: Draft, durability: Durability) -> Result<u64> {
        self.commit(durability, |transaction| transaction.append(&mut draft))
    }

    pub fn record_soon(&self, draft: Draft) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.bytes += draft.bytes();
        queue.drafts.push(draft);
        let full = queue.bytes > QUEUE_BYTES;
        drop(queue);
        self.wants_sealing();
        if full { self.commit(Durability::Committed, |log| self.drain(log)) } else { Ok(()) }
    }

    fn drain(&self, transaction: &mut Transaction<'_>) -> Result<()> {
        let mut queue = std::mem::take(&mut *self.queue.lock());
        queue.drafts.iter_mut().try_for_each(|draft| transaction.append(draft).map(drop))
    }

    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let read = read(&self.writer.lock().sql);
        read.map_err(|error| self.explain(error))
    }

    pub fn size(&self) -> u64 {
        self.writer.lock().tree.size()
    }

    pub fn wants_sealing(&self) {
        self.unsealed.set();
    }

    pub fn wait_until_sealing_is_wanted(&self) {
        self.unsealed.wait();
    }

    /// The outside checkpoint is written last: a crash may leave it behind the database, never ahead.
    pub fn seal(&self) -> Result<String> {
        let mut published = self.published.lock();
        self.unsealed.clear();
        let written = self.write(Durability::Synced, |transaction| self.drain(transaction));
        let ((), checkpoint) = written.map_err(|error| self.explain(error))?;
        let checkpoint = checkpoint.unwrap_or_default();
        if *published != checkpoint {
            sneck_os::file::replace(&self.home.checkpoint(), &checkpoint)?;
            published.clone_from(&checkpoint);
        }
        Ok(checkpoint)
    }

    /// Signs the last records and lets nothing be written after them. The process must end next.
    pub fn close(&self) -> Result<()> {
        let mut writer = self.writer.lock();
        let closed = writer.commit(true, |transaction| self.drain(transaction)).and_then(|()| {
            // Leaves all of the log in the one file that people will copy.
            writer.sql.busy_timeout(Duration::from_millis(100))?;
            Ok(writer.sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
        });
        std::mem::forget(writer);
        closed
    }
}

pub fn setting(sql: &Connection, name: &str) -> Result<Option<String>> {
    let query = "SELECT value FROM settings WHERE name = ?";
    Ok(sql.query_row(query, [name], |row| row.get(0)).optional()?)
}

pub fn set_setting(sql: &Connection, name: &str, value: Option<&str>) -> Result<()> {
    match value {
        Some(value) => sql.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])?,
        None => sql.execute("DELETE FROM settings WHERE name = ?", [name])?,
    };
    Ok(())
}

/// Wakes a background thread, and stays set until it is cleared.
#[derive(Default)]
struct Wakeup {
    is_set: Mutex<bool>,
    changed: Condvar,
}

impl Wakeup {
    fn set(&self) {
        *self.is_set.lock() = true;
        self.changed.notify_one();
    }

    fn clear(&self) {
        *self.is_set.lock() = false;
    }

    fn wait(&self) {
        self.changed.wait_while(&mut self.is_set.lock(), |is_set| !*is_set);
    }
}
