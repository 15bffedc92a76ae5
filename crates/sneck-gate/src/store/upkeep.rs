//! When the store packs, prunes and shrinks: by itself in the background, or when a person asks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use sneck_core::undo::size_text;
use sneck_log::encryption::UnlockedKey;
use sneck_log::{pack, retention};

use super::Store;
use super::packing::Packer;
use super::space::pages;

const HOUR: Duration = Duration::from_secs(3600);
/// Younger records stay rows: their actions may still be running, and are looked at most.
const PACKING_AGE: Duration = Duration::from_secs(10 * 60);
const LEAST_PACK_BYTES: u64 = 2 << 20;
/// What is not packed before an encrypted log's gate ends can never be compressed.
const LEAST_LAST_PACK_BYTES: u64 = 256 << 10;
/// A smaller log is left as SQL can read it.
const LEAST_LOG_BYTES: u64 = 16 << 20;

/// What the background work remembers between its rounds.
#[derive(Default)]
pub struct Upkeep {
    changes: u64,
    last_change: Option<Instant>,
    last_pruned: Option<Instant>,
    memories_packed: Option<Instant>,
}

impl Upkeep {
    pub fn run(&mut self, store: &Store) {
        let Some(_alone) = store.upkeep.try_lock() else { return };
        let changes = store.writer.lock().sql.total_changes();
        if std::mem::replace(&mut self.changes, changes) != changes || self.last_change.is_none() {
            self.last_change = Some(Instant::now());
            warn("the spare copy of the gate's state cannot be written", store.keep_spare());
        } else if store.writer.lock().wal_bytes > 1 << 20 {
            // What is only in the write-ahead log would need room later, when there may be none.
            store.wal_is_long.set();
        }
        warn("old payloads cannot be pruned", self.prune(store));
        warn("old records cannot be packed", self.pack(store));
    }

    fn prune(&mut self, store: &Store) -> Result<()> {
        let Some(age) = store.read(|sql| Ok(retention::stored(sql)?))? else { return Ok(()) };
        if self.last_pruned.is_none_or(|last| last.elapsed() > age.min(HOUR)) {
            self.last_pruned = Some(Instant::now());
            if store.delete_payloads(&in_background(store)?, age)?.count > 0 {
                store.free_pages()?;
                store.empty_wal()?;
            }
        }
        Ok(())
    }

    fn pack(&mut self, store: &Store) -> Result<()> {
        let idle_for = self.last_change.map_or(Duration::ZERO, |last| last.elapsed());
        if idle_for > 2 * PACKING_AGE || !store.is_worth_packing()? {
            return Ok(());
        }
        let packer = in_background(store)?;
        while packer.pack_rows(PACKING_AGE, LEAST_PACK_BYTES)? {}
        packer.merge(false)?;
        store.prune_to_cap(&packer)?;
        if idle_for < PACKING_AGE {
            return Ok(());
        }
        if self.memories_packed.is_none_or(|last| last.elapsed() > HOUR) {
            self.memories_packed = Some(Instant::now());
            store.pack_memories()?;
        }
        // New records fill unused pages. Only a log that was long unpacked has more than they need.
        let (used, unused) = store.read(pages)?;
        if unused > used.max(2 * LEAST_LOG_BYTES) {
            store.shrink(false)?;
        }
        Ok(())
    }
}

fn in_background(store: &Store) -> Result<Packer<'_>> {
    let mut packer = Packer::new(store, None)?;
    packer.is_in_background = true;
    Ok(packer)
}

fn warn(what: &str, done: Result<()>) {
    if let Err(error) = done {
        tracing::warn!("{what}: {error:#}");
    }
}

impl Store {
    fn is_worth_packing(&self) -> Result<bool> {
        self.read(|sql| {
            let cap = retention::size_cap(sql)?.map_or(u64::MAX, |cap| cap.bytes);
            Ok(pack::end(sql)? > 0 || pages(sql)?.0 > LEAST_LOG_BYTES.min(cap))
        })
    }

    pub fn compact(&self, passphrase: Option<&str>) -> Result<String> {
        let _alone = self.upkeep.lock();
        let bytes = || {
            anyhow::Ok(size_text(
                self.files.database.metadata()?.len() + self.files.wal.metadata()?.len(),
            ))
        };
        let before = bytes()?;
        self.make_room()?;
        let key = self.locked_key()?.zip(passphrase).map(|(key, it)| key.unlock(it)).transpose()?;
        self.pack_all(key.map(Arc::new))?;
        let remark = self.shrink(false)?.map(|remark| format!("; {remark}")).unwrap_or_default();
        Ok(format!("the log took {before}, and now takes {}{remark}", bytes()?))
    }

    pub(super) fn pack_all(&self, key: Option<Arc<UnlockedKey>>) -> Result<()> {
        self.seal()?;
        let (packer, began) = (Packer::new(self, key)?, Instant::now());
        // Records that agents add meanwhile must not keep it going.
        while packer.pack_rows(began.elapsed(), 0)? {}
        packer.merge(true)?;
        self.pack_memories()
    }

    /// The last work of a gate whose database is sound.
    pub fn tidy_up(&self) {
        warn("the spare copy of the gate's state cannot be written", self.keep_spare());
        let is_encrypted = self.writer.lock().sealer.is_some();
        let Some(_alone) = self.upkeep.try_lock().filter(|_| is_encrypted) else { return };
        let pack = || {
            if self.is_worth_packing()? {
                Packer::new(self, None)?.pack_rows(Duration::ZERO, LEAST_LAST_PACK_BYTES)?;
            }
            Ok(())
        };
        warn("the last records cannot be packed", pack());
    }
}
