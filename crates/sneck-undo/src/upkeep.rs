//! Packing, pruning by age and size, and changing the key. None of it is on a call's path.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use crate::action::time_of;
use crate::error::Result;
use crate::index::{Index, Mark, State};
use crate::objects::{BLOCK, Id};
use crate::store::{self, Store, names_in, now, open_to_append, open_to_change, wait_for};
use crate::version::Version;

const MOST_UNPACKED_BLOCKS: u64 = 128;
/// What a running action or a live session needs is kept even if the store is over its size.
const IN_USE: Duration = Duration::from_hours(1);

/// Each with its index's folder.
type Marks = Vec<(PathBuf, Mark)>;

enum Holder {
    Action(Id),
    Pending(String),
    Index(PathBuf),
}

impl Store {
    /// Notes what this process has written, and tells it, and no other, to start [`Self::upkeep`].
    pub fn takes_upkeep(&self) -> bool {
        let blocks = self.objects.blocks.swap(0, Ordering::Relaxed);
        let take = || {
            // Its length is the count.
            let counter = open_to_change(&self.folder.join("unpacked")).ok()?;
            let blocks = counter.metadata().ok()?.len() + blocks;
            let is_due = blocks > MOST_UNPACKED_BLOCKS.min(self.limits.max_size / BLOCK / 8)
                || self.is_due_for_pruning();
            counter.set_len(if is_due { 0 } else { blocks }).ok().map(|()| is_due)
        };
        blocks > 0 && take().unwrap_or(false)
    }

    pub fn upkeep(&self, deadline: Instant) -> Result<()> {
        self.objects.pack_loose()?;
        self.remove_other_keys();
        let indexes = Vec::from_iter(self.indexes());
        let is_outdated = indexes.iter().any(|index| index.generations().count() > 2);
        if self.is_due_for_pruning()
            || is_outdated
            || self.objects.pack_bytes()? + self.objects.clone_bytes() > self.limits.max_size
        {
            self.alone(deadline, || self.prune())?;
            self.objects.shrink()?;
        }
        Ok(())
    }

    /// Keeps all others out of the store meanwhile.
    pub fn alone<T>(&self, deadline: Instant, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // A lock that stays shows in the next step. Windows would add that one to it.
        let release = || drop(self.lock.unlock());
        release();
        let done = wait_for(deadline, || self.lock.try_lock()).and_then(|()| work());
        release();
        self.lock.lock_shared()?;
        done
    }

    /// Hands all actions to the store of another key, and removes this one.
    pub fn move_to(&self, other: &Self) -> Result<()> {
        if self.folder != other.folder {
            self.objects.copy_all_to(&other.objects)?;
            other.list(&self.actions_since(0)?)?;
            for path in names_in(&self.folder).map(|name| self.folder.join(name)) {
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            }
            // On Windows, the lock's name may stay for as long as it is open.
            let _empty_anyway = fs::remove_dir(&self.folder);
        }
        Ok(())
    }

    /// What was not moved cannot be opened any more, or must no longer be in clear.
    fn remove_other_keys(&self) {
        let (all, prefix) = (self.home.join(Self::NAME), format!("{}-", store::FORMAT));
        for other in names_in(&all).filter(|name| name.starts_with(&prefix)).map(|it| all.join(it))
        {
            let is_later = |it: &File| created(it) > created(&self.lock);
            let lock = File::open(other.join("lock")).ok().filter(|lock| !is_later(lock));
            if other != self.folder && lock.is_some_and(|lock| lock.try_lock().is_ok()) {
                let _next_time = fs::remove_dir_all(other);
            }
        }
    }

    /// The lock's time is that of the last pruning.
    fn is_due_for_pruning(&self) -> bool {
        let since = || self.lock.metadata().ok()?.modified().ok()?.elapsed().ok();
        since() > Some(Duration::from_secs(self.limits.keep_seconds.min(86_400)))
    }

    fn indexes(&self) -> impl Iterator<Item = Index> + use<> {
        let all = self.folder.join("indexes");
        names_in(&all).map(move |name| Index { folder: all.join(name) })
    }

    pub(crate) fn prune(&self) -> Result<()> {
        self.objects.pack_loose()?;
        let sizes = self.objects.sizes()?;
        let actions =
            self.actions_since(0)?.into_iter().map(|(time, id)| (time, Holder::Action(id)));
        let pending = self.tickets().map(|it| (time_of(&it).unwrap_or(0), Holder::Pending(it)));
        let indexes = self.indexes().map(|index| {
            let used = fs::metadata(index.folder.join("lock")).and_then(|lock| lock.modified());
            let used = used.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            (used.map_or(0, |time| time.as_nanos() as u64), Holder::Index(index.folder))
        });
        let mut holders = Vec::from_iter(actions.chain(pending).chain(indexes));
        holders.sort_by_key(|(time, _)| std::cmp::Reverse(*time));

        let (mut live, mut total, mut kept) = (HashSet::new(), 0, Vec::new());
        let mut marks = HashMap::<PathBuf, Vec<Mark>>::new();
        let (mut indexes, mut is_full) = (Vec::new(), false);
        for (time, holder) in holders {
            let age = Duration::from_nanos(now().saturating_sub(time));
            let is_needed = match holder {
                Holder::Action(_) => kept.is_empty() && age.as_secs() < self.limits.keep_seconds,
                _ => age < IN_USE,
            };
            let is_wanted = is_needed || !is_full && age.as_secs() < self.limits.keep_seconds;
            let held = is_wanted.then(|| self.held_by(&holder).ok()).flatten();
            let held = held.and_then(|(mut ids, marks)| {
                ids.retain(|id| !live.contains(id));
                let size: u64 =
                    ids.iter().filter_map(|id| sizes.get(id)).map(|size| size + 100).sum();
                is_full |= total + size > self.limits.max_size / 10 * 8;
                (is_needed || !is_full).then(|| {
                    total += size;
                    live.extend(ids);
                    marks
                })
            });
            match (holder, held) {
                (Holder::Action(id), Some(_)) => kept.push((time, id)),
                (Holder::Action(_), None) => {}
                (Holder::Pending(_), Some(its)) => {
                    its.into_iter()
                        .for_each(|(index, mark)| marks.entry(index).or_default().push(mark));
                }
                (Holder::Pending(ticket), None) => {
                    fs::remove_file(self.folder.join("pending").join(ticket))?
                }
                (Holder::Index(folder), Some(_)) => indexes.push(Index { folder }),
                (Holder::Index(folder), None) => fs::remove_dir_all(folder)?,
            }
        }
        for index in indexes {
            let (latest, marks) = (index.generations().max(), marks.remove(&index.folder));
            for generation in index.generations() {
                let its = marks.iter().flatten().filter(|mark| mark.generation == generation);
                match its.map(|mark| mark.length).min() {
                    Some(length) => live.extend(self.held_by_index(&index, generation, length)?),
                    None if Some(generation) == latest => {}
                    None => fs::remove_file(index.file(generation))?,
                }
            }
        }
        kept.reverse();
        sneck_os::file::replace(&self.actions_file(), store::lines(&kept))?;
        self.objects.remove(sizes.into_keys().filter(|id| !live.contains(id)))?;
        Ok(open_to_append(&self.folder.join("lock"))?.set_modified(SystemTime::now())?)
    }

    /// The objects that it needs, and the earlier states of indexes.
    fn held_by(&self, holder: &Holder) -> Result<(HashSet<Id>, Marks)> {
        let (mut ids, mut marks) = (HashSet::new(), Vec::new());
        match holder {
            Holder::Action(id) => {
                ids.insert(*id);
                let changes = self.settled(self.record(*id)?).changes;
                changes
                    .iter()
                    .flat_map(|it| [it.before, it.after])
                    .for_each(|it| self.note(it, &mut ids));
            }
            Holder::Pending(ticket) => {
                for target in self.pending(ticket)?.1.targets {
                    self.note(target.before, &mut ids);
                    marks.extend(
                        target.mark.map(|it| (Index::of(&self.folder, &target.root).folder, it)),
                    );
                }
            }
            Holder::Index(folder) => {
                let index = Index { folder: folder.clone() };
                if let Some(latest) = index.generations().max() {
                    ids = self.held_by_index(&index, latest, usize::MAX)?;
                }
            }
        }
        Ok((ids, marks))
    }

    fn held_by_index(&self, index: &Index, generation: u64, since: usize) -> Result<HashSet<Id>> {
        let (bytes, mut ids) = (fs::read(index.file(generation))?, HashSet::new());
        State::versions_since(&bytes, since, |version| self.note(version, &mut ids));
        Ok(ids)
    }

    fn note(&self, version: Version, ids: &mut HashSet<Id>) {
        if let Some(content) = version.content()
            && ids.insert(content.id)
        {
            ids.extend(self.objects.pieces(content).unwrap_or_default());
        }
    }
}

fn created(file: &File) -> Option<SystemTime> {
    file.metadata().and_then(|file| file.created()).ok()
}
