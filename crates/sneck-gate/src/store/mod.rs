//! The only store: SQLite, written by one connection.

mod draft;
mod encryption;
mod open;
mod retention;
mod vault;
mod writer;

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use draft::{BODY_LIMIT, Draft};
use parking_lot::{Condvar, Mutex};
use rusqlite::{Connection, OptionalExtension};
use sneck_door::Home;
use sneck_log::SigningKey;
pub use vault::StateCipher;
use writer::LogWriter;
pub use writer::Transaction;

const WAL_BYTES_WORTH_EMPTYING: usize = 16 << 20;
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
    home: Home,
    writer: Mutex<LogWriter>,
    wal: File,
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
        let writer = open::open_writer(home, key)?;
        // SQLite holds no lock on this file, so a second descriptor cannot release one.
        let wal = File::options()
            .read(true)
            .write(true)
            .open(home.database().with_extension("db-wal"))?;
        sneck_os::file::sync_folder(home.path())?;
        Ok(Self {
            vault,
            home: home.clone(),
            writer: Mutex::new(writer),
            wal,
            queue: Mutex::default(),
            published: Mutex::default(),
            upkeep: Mutex::default(),
            unsealed: Wakeup::default(),
            wal_is_long: Wakeup::default(),
        })
    }

    pub fn commit<T>(
        &self,
        durability: Durability,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let committed = self.write(durability, write).map(|(value, _)| value);
        self.wants_sealing();
        committed.context("the log cannot be written")
    }

    fn write<T>(
        &self,
        durability: Durability,
        write: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<(T, Option<String>)> {
        ensure!(!self.is_deleted(), "the database was deleted");
        let synced = durability == Durability::Synced;
        let mut writer = self.writer.lock();
        let value = writer.commit(synced, write)?;
        if writer.wal_bytes > WAL_BYTES_WORTH_EMPTYING {
            self.wal_is_long.set();
        }
        let checkpoint = synced.then(|| writer.checkpoint.clone());
        drop(writer);
        if synced {
            self.wal.sync_data()?;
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
        read(&self.writer.lock().sql)
    }

    pub fn size(&self) -> u64 {
        self.writer.lock().tree.size()
    }

    pub fn is_deleted(&self) -> bool {
        sneck_os::file::is_deleted(&self.wal)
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
        let ((), checkpoint) =
            self.write(Durability::Synced, |transaction| self.drain(transaction))?;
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

    /// Moves the write-ahead log into the database whenever it has grown long. Never returns.
    pub fn keep_wal_short(&self) -> Result<()> {
        let sql = open::connect(&self.home)?;
        let copy = || sql.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        loop {
            self.wal_is_long.wait();
            // The log starts over only once all of it is copied. Most is copied beside the
            // writers; they wait just for what they added meanwhile.
            let copied = copy().and_then(|()| copy());
            let mut writer = self.writer.lock();
            if let Err(error) = copied.and_then(|()| copy()) {
                tracing::warn!("the write-ahead log cannot be emptied: {error}");
            }
            writer.wal_bytes = 0;
            self.wal_is_long.clear();
        }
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
