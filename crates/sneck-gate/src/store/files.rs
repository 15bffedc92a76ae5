//! Notices when another program changes the database's files. SQLite does not: it would go on
//! writing to a file that was emptied or deleted, and actions would pass with no record.

use std::fs::{File, Metadata};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use sneck_door::Home;
use sneck_log::Reader;
use sneck_os::file::{Stamp, is_deleted};

use super::fault::Fault;
use super::open::WAL_SIZE_LIMIT;

pub(super) struct Files {
    path: PathBuf,
    /// Never closed: that would release SQLite's locks on the file.
    pub database: &'static File,
    pub wal: File,
    seen: Mutex<Seen>,
    pub damage: OnceLock<String>,
}

struct Seen {
    database: Stamp,
    wal_bytes: u64,
    /// Known while the gate has written nothing since.
    wal_modified: Option<SystemTime>,
    /// The gate itself is moving pages into the database.
    own_writers: u32,
}

impl Files {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.database();
        let database: &File = Box::leak(File::open(&path)?.into());
        let wal = File::options().read(true).write(true).open(path.with_extension("db-wal"))?;
        let stamp = Stamp::from(&database.metadata()?);
        let seen = Seen { database: stamp, wal_bytes: 0, wal_modified: None, own_writers: 0 };
        Ok(Self { path, database, wal, seen: Mutex::new(seen), damage: OnceLock::new() })
    }

    /// Before each write, under the writer's lock. The log has `records`.
    pub fn check(&self, records: u64, is_thorough: bool) -> Result<()> {
        if let Some(why) = self.damage.get() {
            bail!("{why}");
        }
        let (database, wal) = (Stamp::from(&self.database.metadata()?), self.wal.metadata()?);
        let mut seen = self.seen.lock();
        let is_as_left = match seen.own_writers {
            0 => database == seen.database && seen.fits(&wal),
            _ => database.bytes > 0,
        };
        let is_thorough = is_thorough || seen.wal_modified.is_some();
        if !is_as_left || is_thorough && (is_deleted(&self.wal) || is_deleted(self.database)) {
            self.examine(records)?;
        }
        (seen.database, seen.wal_bytes, seen.wal_modified) = (database, wal.len(), None);
        Ok(())
    }

    /// The gate has written all for now, so any further change is another program's.
    pub fn settle(&self) {
        if let Ok(wal) = self.wal.metadata() {
            let mut seen = self.seen.lock();
            (seen.wal_bytes, seen.wal_modified) = (wal.len(), wal.modified().ok());
        }
    }

    pub fn as_own_write<T>(&self, write: impl FnOnce() -> T) -> T {
        self.seen.lock().own_writers += 1;
        let written = write();
        let mut seen = self.seen.lock();
        let now = self.database.metadata().ok().map(|file| Stamp::from(&file));
        seen.database = now.filter(|now| now.bytes > 0).unwrap_or(seen.database);
        (seen.own_writers, seen.wal_bytes, seen.wal_modified) = (seen.own_writers - 1, 0, None);
        written
    }

    /// Whether the home still has this database under its name.
    pub fn is_in_place(&self) -> bool {
        let own = self.database.metadata().ok().map(|file| Stamp::from(&file).inode);
        self.path.metadata().ok().map(|file| Stamp::from(&file).inode) == own
    }

    /// A change that leaves a sound log, such as one by `sqlite3` or `chmod`, is no damage.
    pub fn examine(&self, records: u64) -> Result<()> {
        let is_sound = || {
            ensure!(!is_deleted(self.database) && !is_deleted(&self.wal), "it was deleted");
            ensure!(self.is_in_place(), "it was moved");
            let log = Reader::open(&self.path)?.context("it was emptied")?;
            ensure!(log.size()? >= records, "it was cut short");
            log.flaw()?.map_or(Ok(()), |flaw| bail!(flaw))
        };
        is_sound().inspect_err(|error| {
            // A write-ahead log that was cut reads as a failure of the disk.
            let was_cut = format!("{error:#}").contains("disk I/O error");
            if was_cut || Fault::of(error).is_none_or(|fault| fault == Fault::Corrupt) {
                self.note_damage(&error.root_cause().to_string());
            }
        })
    }

    pub fn note_damage(&self, how: &str) {
        self.damage.get_or_init(|| format!("the database was damaged under the gate ({how})"));
    }
}

impl Seen {
    fn fits(&self, wal: &Metadata) -> bool {
        wal.len() >= self.wal_bytes.min(WAL_SIZE_LIMIT)
            && self.wal_modified.is_none_or(|time| wal.modified().is_ok_and(|it| it == time))
    }
}
