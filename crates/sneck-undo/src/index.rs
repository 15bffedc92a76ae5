//! What a workspace held when it was last scanned.
//!
//! The file is a series of batches of folders' listings, and a later listing replaces an earlier
//! one. A scan appends only the folders that differ, so the file's length at that moment is all it
//! takes to get that state back. Once much of it is outdated, a new generation begins.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_os::path::from_bytes;

use crate::error::{Error, Result};
use crate::store::{names_in, open_to_append, open_to_change, wait_for};
use crate::version::{Change, Version, path_bytes};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, [u8]>,
    #[serde(with = "postcard::fixint::le")]
    pub stamp: u64,
    /// Old enough, when it was read, that any later write has changed its stamp.
    pub is_settled: bool,
    pub version: Version,
}

impl Entry<'_> {
    pub fn bare(version: Version) -> Self {
        Self { name: Cow::default(), stamp: 0, is_settled: false, version }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Listing<'a> {
    /// The folder's own, if it is settled.
    pub stamp: Option<u64>,
    pub is_unreadable: bool,
    /// By name.
    #[serde(borrow)]
    pub entries: Vec<Entry<'a>>,
}

/// One state of one index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub generation: u64,
    pub length: usize,
}

type Batch<'a> = Vec<(&'a [u8], &'a [u8])>;

#[derive(Default)]
pub struct State<'a> {
    listings: HashMap<&'a [u8], &'a [u8]>,
    /// Less than the file's, if a process was killed while it wrote.
    length: usize,
}

impl<'a> State<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        let (mut listings, mut rest) = (HashMap::new(), bytes);
        while let Ok((batch, after)) = postcard::take_from_bytes::<Batch>(rest) {
            listings.extend(batch);
            rest = after;
        }
        Self { listings, length: bytes.len() - rest.len() }
    }

    pub fn listing(&self, folder: &Path) -> Option<Listing<'a>> {
        postcard::from_bytes(self.listings.get(path_bytes::of(folder))?).ok()
    }

    /// Every version of every state from that length on.
    pub fn versions_since(bytes: &[u8], length: usize, mut visit: impl FnMut(Version)) {
        let (earlier, mut rest) = bytes.split_at(length.min(bytes.len()));
        let mut all = Vec::from_iter(State::parse(earlier).listings);
        while let Ok((batch, after)) = postcard::take_from_bytes::<Batch>(rest) {
            all.extend(batch);
            rest = after;
        }
        let listings = all.iter().filter_map(|(_, it)| postcard::from_bytes::<Listing>(it).ok());
        listings.flat_map(|listing| listing.entries).for_each(|entry| visit(entry.version));
    }

    /// Visits what is saved of the tree, or not.
    pub fn walk(
        &self,
        top: &Path,
        mut visit: impl FnMut(&Path, &Listing) -> Result<()>,
    ) -> Result<()> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let listing = self.listing(&folder).unwrap_or_default();
            visit(&folder, &listing)?;
            let below = listing.entries.iter().filter(|entry| entry.version.is_folder());
            folders.extend(below.map(|entry| folder.join(from_bytes(&entry.name))));
        }
        Ok(())
    }
}

/// Adds how `path` and all below it differ. A folder whose listing is unknown has no changes in it.
pub fn compare(path: &Path, entries: [&Entry; 2], states: [&State; 2], out: &mut Vec<Change>) {
    let touched = touched_folders(states);
    let mut pending = vec![(path.to_owned(), entries.map(|it| (it.version, it.stamp)))];
    while let Some((path, [(before, old_stamp), (after, new_stamp)])) = pending.pop() {
        let is_unsaved = [before, after].iter().any(|it| matches!(it, Version::Unsaved { .. }));
        if [before, after].contains(&Version::Skipped) || is_unsaved && old_stamp == new_stamp {
            continue;
        }
        let is_untouched = before.is_folder() && after.is_folder() && !touched.contains(&*path);
        if !is_untouched
            && let (Some(old), Some(new)) =
                (held(&path, before, states[0]), held(&path, after, states[1]))
        {
            let (mut old, mut new) = (old.into_iter().peekable(), new.into_iter().peekable());
            while let Some(name) = old.peek().into_iter().chain(new.peek()).map(|it| &it.0).min() {
                let name = name.clone();
                let pair = [&mut old, &mut new].map(|side| {
                    side.next_if(|it| it.0 == name).map_or((Version::Absent, 0), |it| it.1)
                });
                if pair[0].0 != pair[1].0 || pair[0].0.is_folder() {
                    pending.push((path.join(from_bytes(&name)), pair));
                }
            }
        }
        if before != after {
            out.push(Change { path, before, after });
        }
    }
}

/// Those whose listings differ, and all above them.
fn touched_folders<'a>([old, new]: [&State<'a>; 2]) -> HashSet<&'a Path> {
    let differs = |folder: &&&[u8]| old.listings.get(**folder) != new.listings.get(**folder);
    let folders = old.listings.keys().chain(new.listings.keys()).filter(differs);
    folders.flat_map(|folder| from_bytes(folder).ancestors()).collect()
}

/// The names in a folder, each with its version and stamp.
fn held<'a>(
    path: &Path,
    version: Version,
    state: &State<'a>,
) -> Option<Vec<(Cow<'a, [u8]>, Seen)>> {
    let listing = if version.is_folder() { state.listing(path)? } else { Listing::default() };
    let entries = listing.entries.into_iter().map(|it| (it.name, (it.version, it.stamp)));
    (!listing.is_unreadable).then(|| entries.collect())
}

type Seen = (Version, u64);

/// The files of one workspace's index.
pub struct Index {
    pub folder: PathBuf,
}

impl Index {
    pub fn of(store: &Path, root: &Path) -> Self {
        let name = hex::encode(Sha256::digest(path_bytes::of(root)));
        Self { folder: store.join("indexes").join(name) }
    }

    /// The lock's time says when the index was last used.
    pub fn lock(&self, deadline: Instant) -> Result<File> {
        let path = self.folder.join("lock");
        let lock = open_to_append(&path).or_else(|_| {
            sneck_os::file::create_private_folder(&self.folder)?;
            open_to_append(&path)
        })?;
        wait_for(deadline, || lock.try_lock())?;
        lock.set_modified(SystemTime::now())?;
        Ok(lock)
    }

    /// It exists once all of the workspace has been saved.
    pub fn marker(&self) -> PathBuf {
        self.folder.join("whole")
    }

    pub fn generations(&self) -> impl Iterator<Item = u64> + use<> {
        names_in(&self.folder).filter_map(|name| name.parse().ok())
    }

    pub fn file(&self, generation: u64) -> PathBuf {
        self.folder.join(generation.to_string())
    }

    pub fn read(&self, mark: Mark) -> Result<Vec<u8>> {
        let mut bytes = fs::read(self.file(mark.generation)).map_err(|_| Error::Pruned)?;
        (bytes.len() >= mark.length).then(|| bytes.truncate(mark.length)).ok_or(Error::Damaged)?;
        Ok(bytes)
    }

    /// Adds listings to the latest state, under the lock. `present` has every folder that is
    /// still there, if the scan was of all.
    pub fn update(
        &self,
        generation: Option<u64>,
        state: &State,
        changed: &[(&Path, Vec<u8>)],
        present: Option<&[PathBuf]>,
    ) -> Result<Mark> {
        let batch = Batch::from_iter(changed.iter().map(|(at, it)| (path_bytes::of(at), &**it)));
        let live: usize = match present {
            _ if batch.is_empty() => state.length,
            Some(present) => (present.iter().map(|folder| path_bytes::of(folder)))
                .filter_map(|folder| Some(folder.len() + state.listings.get(folder)?.len()))
                .sum(),
            None => state.listings.iter().map(|(folder, it)| folder.len() + it.len()).sum(),
        };
        if let Some(generation) =
            generation.filter(|_| state.length <= live + live / 2 + (32 << 10))
        {
            let mut length = state.length;
            if !batch.is_empty() {
                let (mut file, bytes) = (open_to_change(&self.file(generation))?, encode(&batch)?);
                file.set_len(length as u64)?;
                file.seek(SeekFrom::End(0))?;
                file.write_all(&bytes)?;
                length += bytes.len();
            }
            return Ok(Mark { generation, length });
        }
        let mut all = match present {
            Some(present) => (present.iter().map(|folder| path_bytes::of(folder)))
                .filter_map(|folder| Some((folder, *state.listings.get(folder)?)))
                .collect(),
            None => state.listings.clone(),
        };
        all.extend(batch);
        // Never a number that an index which was pruned had.
        let generation = crate::store::now().max(generation.unwrap_or(0) + 1);
        let bytes = encode(&Batch::from_iter(all))?;
        sneck_os::file::replace(&self.file(generation), &bytes)?;
        Ok(Mark { generation, length: bytes.len() })
    }
}

fn encode(batch: &Batch) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(batch)?)
}
