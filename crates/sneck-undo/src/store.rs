//! The store's folder, its lock, and its list of actions.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use sneck_core::undo::Limits;
use sneck_log::encryption::{Sealer, UnlockedKey};
use sneck_os::file::{create_private_folder, private};

use crate::error::{Error, Result};
use crate::objects::{Id, Objects};
use crate::version::Record;

pub const FORMAT: u32 = 1;

/// The log's keys, if it is encrypted. Saving needs only the first.
#[derive(Default)]
pub struct Keys {
    pub public: Option<[u8; 32]>,
    pub unlocked: Option<Arc<UnlockedKey>>,
}

pub struct Store {
    /// sneck's home, which is never saved, even inside a workspace.
    pub(crate) home: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) limits: Limits,
    pub(crate) objects: Objects,
    /// Shared by all who use objects, and held alone to remove some.
    pub(crate) lock: File,
}

impl Store {
    /// The folder in sneck's home.
    pub const NAME: &str = "undo";

    /// Waits until `deadline` for pruning to end.
    pub fn open(home: &Path, limits: Limits, keys: Keys, deadline: Instant) -> Result<Self> {
        // A folder for each key, so that no copy ever rests on one that cannot be opened.
        let key = keys.public.map_or("clear".into(), |key| format!("{:.16}", hex::encode(key)));
        let folder = home.join(Self::NAME).join(format!("{FORMAT}-{key}"));
        let lock = File::open(folder.join("lock")).or_else(|_| {
            for part in ["loose", "pending", "indexes"] {
                create_private_folder(&folder.join(part))?;
            }
            open_to_append(&folder.join("lock"))
        })?;
        wait_for(deadline, || lock.try_lock_shared())?;
        let sealer = keys.public.as_ref().map(Sealer::to).transpose().map_err(io::Error::other)?;
        let objects = Objects::new(&folder, sealer, keys.unlocked);
        Ok(Self { home: home.into(), folder, limits, objects, lock })
    }

    pub fn record(&self, id: Id) -> Result<Record> {
        self.objects.metadata(id)
    }

    /// Keeps the record, and what it refers to, until it is pruned.
    pub(crate) fn keep(&self, record: &Record) -> Result<Id> {
        let id =
            self.objects.put_metadata(&Record { salt: sneck_core::random()?, ..record.clone() })?;
        self.objects.flush()?;
        self.list(&[(now(), id)]).map(|()| id)
    }

    pub(crate) fn list(&self, actions: &[(u64, Id)]) -> Result<()> {
        Ok(open_to_append(&self.actions_file())?.write_all(lines(actions).as_bytes())?)
    }

    /// The records of the actions that ended since then, with their times, oldest first.
    pub(crate) fn actions_since(&self, time: u64) -> Result<Vec<(u64, Id)>> {
        let Ok(mut file) = File::open(self.actions_file()) else { return Ok(Vec::new()) };
        let mut read = |start| {
            let mut bytes = Vec::new();
            file.seek(start).or_else(|_| file.seek(SeekFrom::Start(0)))?;
            file.read_to_end(&mut bytes)?;
            let action = |line: &str| {
                let (time, id) = line.split_once(' ')?;
                Some((time.parse().ok()?, Id::parse(id)?))
            };
            // The first line is empty or cut.
            io::Result::Ok(Vec::from_iter(
                String::from_utf8_lossy(&bytes).lines().skip(1).filter_map(action),
            ))
        };
        let mut actions: Vec<(u64, Id)> = read(SeekFrom::End(-1024))?;
        if actions.first().is_none_or(|(ended, _)| *ended >= time) {
            actions = read(SeekFrom::Start(0))?;
        }
        actions.retain(|(ended, _)| *ended >= time);
        Ok(actions)
    }

    pub(crate) fn actions_file(&self) -> PathBuf {
        self.folder.join("actions")
    }
}

/// Each starts with its line break, so that one which is cut off spoils no other.
pub fn lines(actions: &[(u64, Id)]) -> String {
    actions.iter().map(|(time, id)| format!("\n{time} {id}")).collect()
}

/// Nanoseconds since 1970, as files have them.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64)
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    private().append(true).create(true).open(path)
}

/// Windows lets no file change its length that is open only to append.
pub fn open_to_change(path: &Path) -> io::Result<File> {
    private().write(true).create(true).truncate(false).open(path)
}

pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

pub fn wait_for(
    deadline: Instant,
    lock: impl Fn() -> std::result::Result<(), TryLockError>,
) -> Result<()> {
    loop {
        match lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(_) if Instant::now() >= deadline => return Err(Error::NotYet),
            Err(_) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}
