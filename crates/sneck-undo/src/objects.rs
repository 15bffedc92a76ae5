//! Compressed bytes by their hash.
//!
//! A few new objects become loose files, since opening a database would double what a hook spends
//! here. Many go to the pack, and upkeep moves the loose ones there too.
//!
//! Where the file system can, a large file's first version is a clone, which takes no space until
//! the file changes. It stands in for its pieces, and so has the same id as they would.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fmt, fs};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_log::encryption::{Sealer, UnlockedKey};

use crate::error::{Error, Result};

/// A longer file is a list of pieces, so that a change to a database costs only its pieces.
const PIECE: u64 = 256 << 10;
pub const BLOCK: u64 = 4096;
const SMALLEST_CLONE: u64 = 1 << 20;
const MOST_LOOSE: usize = 32;
const MOST_UNWRITTEN_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(pub(crate) [u8; 32]);

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.0))
    }
}

/// What a file holds, or where a link leads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub id: Id,
    pub size: u64,
}

/// An object's first byte.
#[derive(Clone, Copy, PartialEq)]
enum Tag {
    /// Names and hashes, which pruning must read without a passphrase.
    Metadata,
    Clear,
    Sealed,
}

#[derive(Default)]
struct Unwritten {
    objects: HashMap<Id, Vec<u8>>,
    bytes: usize,
}

pub struct Objects {
    loose: PathBuf,
    clones: PathBuf,
    pub(crate) make_clone: fn(&fs::File, &Path) -> io::Result<()>,
    pack_path: PathBuf,
    pack: Mutex<Option<Connection>>,
    unwritten: Mutex<Unwritten>,
    /// Disk blocks that this process has filled.
    pub blocks: AtomicU64,
    sealer: Option<Sealer>,
    key: Option<Arc<UnlockedKey>>,
}

impl Objects {
    pub fn new(store: &Path, sealer: Option<Sealer>, key: Option<Arc<UnlockedKey>>) -> Self {
        let (loose, pack_path) = (store.join("loose"), store.join("pack.db"));
        let (pack, unwritten, blocks) = Default::default();
        let (clones, make_clone) = (store.join("clones"), sneck_os::file::clone);
        Self { loose, clones, make_clone, pack_path, pack, unwritten, blocks, sealer, key }
    }

    /// `known` is stored already, and likely the same. The inner error is the reader's.
    pub fn put(&self, from: impl Read, known: Option<Content>) -> Result<io::Result<Content>> {
        self.put_as(from, known, true)
    }

    /// As [`Self::put`], for at most `most` bytes of a file that has about `size`.
    pub fn put_file(
        &self,
        file: fs::File,
        (size, most): (u64, u64),
        known: Option<Content>,
    ) -> Result<io::Result<Content>> {
        // A clone cannot be sealed, and later versions share their pieces.
        if size >= SMALLEST_CLONE && known.is_none() && self.sealer.is_none() {
            sneck_os::file::create_private_folder(&self.clones)?;
            let draft = self.clones.join(hex::encode(sneck_core::random::<8>()?));
            if (self.make_clone)(&file, &draft).is_ok() {
                let content = self.put_as(fs::File::open(&draft)?.take(most), None, false)??;
                fs::rename(draft, self.clones.join(content.id.to_string()))?;
                self.blocks.fetch_add(content.size.div_ceil(BLOCK), Ordering::Relaxed);
                return Ok(Ok(content));
            }
        }
        self.put(file.take(most), known)
    }

    fn put_as(
        &self,
        mut from: impl Read,
        known: Option<Content>,
        keeps_pieces: bool,
    ) -> Result<io::Result<Content>> {
        let (mut ids, mut size, mut piece) = (Vec::new(), 0, Vec::with_capacity(16 << 10));
        loop {
            piece.clear();
            let length = match from.by_ref().take(PIECE).read_to_end(&mut piece) {
                Ok(0) if size > 0 => break,
                Ok(length) => length as u64,
                Err(error) => return Ok(Err(error)),
            };
            size += length;
            let id = id_of(Tag::Clear, &piece);
            let is_stored = !keeps_pieces
                || known.is_some_and(|known| known.id == id)
                || size >= PIECE && self.is_packed(id)?;
            if !is_stored {
                self.add(id, Tag::Clear, &piece)?;
            }
            ids.push(id);
            if length < PIECE {
                break;
            }
        }
        let id = match ids.as_slice() {
            [only] => *only,
            _ => self.put_metadata(&ids)?,
        };
        Ok(Ok(Content { id, size }))
    }

    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Content> {
        Ok(self.put(bytes, None)??)
    }

    pub fn put_metadata(&self, value: &impl Serialize) -> Result<Id> {
        let bytes = postcard::to_stdvec(value)?;
        let id = id_of(Tag::Metadata, &bytes);
        self.add(id, Tag::Metadata, &bytes).map(|()| id)
    }

    pub fn metadata<T: serde::de::DeserializeOwned>(&self, id: Id) -> Result<T> {
        Ok(postcard::from_bytes(&self.get(id)?.1)?)
    }

    pub fn pieces(&self, content: Content) -> Result<Vec<Id>> {
        if content.size <= PIECE { Ok(vec![content.id]) } else { self.metadata(content.id) }
    }

    pub fn copy_to(&self, content: Content, out: &mut impl Write) -> Result<()> {
        let mut clone = fs::File::open(self.clones.join(content.id.to_string())).ok();
        for id in self.pieces(content)? {
            let mut piece = Vec::new();
            let read = clone.as_mut().map(|clone| clone.take(PIECE).read_to_end(&mut piece));
            if read.is_none() || id_of(Tag::Clear, &piece) != id {
                piece = self.get(id)?.1;
            }
            out.write_all(&piece)?;
        }
        Ok(())
    }

    pub fn read(&self, content: Content) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(content, &mut bytes).map(|()| bytes)
    }

    /// Writes what was put. Until then, only this process can read it.
    pub fn flush(&self) -> Result<()> {
        let mut unwritten = self.unwritten.lock();
        if unwritten.objects.len() > MOST_LOOSE {
            return self.pack_all(&mut unwritten);
        }
        for (id, stored) in std::mem::take(&mut *unwritten).objects {
            let mut draft = tempfile::NamedTempFile::new_in(&self.loose)?;
            draft.as_file_mut().write_all(&stored)?;
            draft.persist(self.loose.join(id.to_string())).map_err(io::Error::from)?;
        }
        Ok(())
    }

    /// As [`Self::flush`], and all that is loose outlasts a power cut too.
    pub fn pack_loose(&self) -> Result<()> {
        let files = self.loose_files()?;
        for (id, path) in &files {
            match fs::read(path) {
                Ok(stored) if !stored.is_empty() => self.hold(*id, stored)?,
                _ => {}
            }
        }
        self.pack_all(&mut self.unwritten.lock())?;
        files.iter().for_each(|(_, path)| drop(fs::remove_file(path)));
        Ok(())
    }

    /// Every packed object and every clone, with the bytes that it may come to take.
    pub fn sizes(&self) -> Result<HashMap<Id, u64>> {
        let mut sizes = self.packed()?;
        self.cloned().for_each(|(id, size)| *sizes.entry(id).or_default() += size);
        Ok(sizes)
    }

    fn cloned(&self) -> impl Iterator<Item = (Id, u64)> {
        let entries = fs::read_dir(&self.clones).into_iter().flatten().flatten();
        entries.filter_map(|it| {
            Some((Id::parse(it.file_name().to_str()?)?, it.metadata().ok()?.len()))
        })
    }

    /// Every packed object, with the bytes that it takes.
    pub fn packed(&self) -> Result<HashMap<Id, u64>> {
        let pack = self.pack()?;
        let mut query = pack.prepare("SELECT id, length(stored) FROM objects")?;
        let rows = query.query_map([], |row| Ok((Id(row.get(0)?), row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// For a process that has the store to itself, so any draft of a clone was left by a killed one.
    pub fn remove(&self, ids: impl Iterator<Item = Id>) -> Result<()> {
        let ids = HashSet::<Id>::from_iter(ids);
        for clone in fs::read_dir(&self.clones).into_iter().flatten().flatten() {
            if clone.file_name().to_str().and_then(Id::parse).is_none_or(|id| ids.contains(&id)) {
                fs::remove_file(clone.path())?;
            }
        }
        let mut pack = self.pack()?;
        let all = pack.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for id in ids {
            all.prepare_cached("DELETE FROM objects WHERE id = ?")?.execute([id.0])?;
        }
        Ok(all.commit()?)
    }

    /// Gives the space of removed objects back to the disk.
    pub fn shrink(&self) -> Result<()> {
        Ok(self.pack()?.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
    }

    pub fn clone_bytes(&self) -> u64 {
        self.cloned().map(|(_, size)| size).sum()
    }

    pub fn pack_bytes(&self) -> Result<u64> {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.pack()?.query_row(query, [], |row| row.get(0))?)
    }

    /// Sealed or not, as the other store wants them.
    pub fn copy_all_to(&self, other: &Self) -> Result<()> {
        self.pack_loose()?;
        for id in self.packed()?.into_keys() {
            match self.get(id) {
                Ok((tag, bytes)) => other.add(id, tag, &bytes)?,
                Err(Error::Damaged) => {}
                Err(error) => return Err(error),
            }
        }
        for (id, _) in self.cloned() {
            other.put(fs::File::open(self.clones.join(id.to_string()))?, None)??;
        }
        // Windows lets nobody delete a database that is open.
        self.pack.lock().take();
        other.pack_loose()
    }

    fn add(&self, id: Id, tag: Tag, bytes: &[u8]) -> Result<()> {
        // A power cut can leave a loose file empty.
        if fs::metadata(self.loose.join(id.to_string())).is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        let compressed = lz4_flex::block::compress_prepend_size(bytes);
        let (tag, body) = match self.sealer.as_ref().filter(|_| tag == Tag::Clear) {
            Some(sealer) => {
                (Tag::Sealed, sealer.seal(&id.0, &[&compressed]).map_err(io::Error::other)?)
            }
            None => (tag, compressed),
        };
        self.hold(id, [&[tag as u8], body.as_slice()].concat())
    }

    fn hold(&self, id: Id, stored: Vec<u8>) -> Result<()> {
        let mut unwritten = self.unwritten.lock();
        unwritten.bytes += stored.len();
        self.blocks.fetch_add((stored.len() as u64).div_ceil(BLOCK), Ordering::Relaxed);
        unwritten.objects.insert(id, stored);
        if unwritten.bytes > MOST_UNWRITTEN_BYTES { self.pack_all(&mut unwritten) } else { Ok(()) }
    }

    fn get(&self, id: Id) -> Result<(Tag, Vec<u8>)> {
        let held = self.unwritten.lock().objects.get(&id).cloned();
        let loose = || fs::read(self.loose.join(id.to_string())).ok().filter(|it| !it.is_empty());
        let stored: Vec<u8> = match held.or_else(loose) {
            Some(stored) => stored,
            None => (self.pack()?.prepare_cached("SELECT stored FROM objects WHERE id = ?")?)
                .query_row([id.0], |row| row.get(0))
                .optional()?
                .ok_or(Error::Pruned)?,
        };
        let (&tag, body) = stored.split_first().ok_or(Error::Damaged)?;
        let opened = (tag == Tag::Sealed as u8).then(|| {
            self.key.as_ref().ok_or(Error::Locked)?.open(&id.0, body).ok_or(Error::Damaged)
        });
        let opened = opened.transpose()?;
        let bytes = lz4_flex::block::decompress_size_prepended(opened.as_deref().unwrap_or(body));
        let tag = if tag == Tag::Metadata as u8 { Tag::Metadata } else { Tag::Clear };
        let bytes = bytes.ok().filter(|bytes| id_of(tag, bytes) == id).ok_or(Error::Damaged)?;
        Ok((tag, bytes))
    }

    fn is_packed(&self, id: Id) -> Result<bool> {
        Ok(self.pack()?.prepare_cached("SELECT 1 FROM objects WHERE id = ?")?.exists([id.0])?)
    }

    fn pack_all(&self, unwritten: &mut Unwritten) -> Result<()> {
        let mut pack = self.pack()?;
        let all = pack.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (id, stored) in &unwritten.objects {
            let insert = "INSERT OR IGNORE INTO objects VALUES (?, ?)";
            all.prepare_cached(insert)?.execute((id.0, stored))?;
        }
        all.commit()?;
        *unwritten = Unwritten::default();
        Ok(())
    }

    /// Drafts that a killed process left are removed on the way.
    fn loose_files(&self) -> Result<Vec<(Id, PathBuf)>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.loose)?.flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            match entry.file_name().to_str().and_then(Id::parse) {
                Some(id) => files.push((id, entry.path())),
                None if age() > Some(Duration::from_hours(1)) => fs::remove_file(entry.path())?,
                None => {}
            }
        }
        Ok(files)
    }

    fn pack(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        let mut pack = self.pack.lock();
        if pack.is_none() {
            // SQLite does not wait for another process that is switching a new file to WAL.
            let _opening = sneck_os::file::take_turn(&self.loose)?;
            if !self.pack_path.exists() {
                sneck_os::file::private().append(true).create(true).open(&self.pack_path)?;
            }
            let is_new = fs::metadata(&self.pack_path)?.len() == 0;
            let sql = Connection::open(&self.pack_path)?;
            sql.busy_timeout(Duration::from_secs(5))?;
            if is_new {
                sql.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
            }
            sql.execute_batch("CREATE TABLE IF NOT EXISTS objects (id BLOB UNIQUE, stored BLOB)")?;
            *pack = Some(sql);
        }
        MutexGuard::try_map(pack, Option::as_mut).map_err(|_| Error::Damaged)
    }
}

fn id_of(tag: Tag, bytes: &[u8]) -> Id {
    Id(Sha256::new_with_prefix([tag as u8]).chain_update(bytes).finalize().into())
}
