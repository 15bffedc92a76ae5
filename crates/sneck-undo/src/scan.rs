//! Brings an index up to date: one `stat` a file, and a copy of each file whose stamp differs.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use sneck_os::path::{canonical, from_bytes};
use sneck_os::tree::{self, Folder, Kind, Status};

use crate::build_output::Outputs;
use crate::error::{Error, Result};
use crate::index::{Entry, Index, Listing, Mark, State};
use crate::store::{Store, now};
use crate::version::{GitPart, Version, Why, path_bytes};

/// More is copied only if it leaves the disk [`SPARE_BYTES`].
const BULK_BYTES: u64 = 64 << 20;
const SPARE_BYTES: u64 = 512 << 20;

#[derive(Clone, Copy)]
pub struct Budget {
    pub deadline: Instant,
    /// For waiting while another process scans.
    pub turn: Instant,
    pub entries: usize,
    /// Of the whole tree. Without one, files that do not fit on the disk are only left unsaved.
    pub bytes: Option<u64>,
}

impl Budget {
    pub const QUICK_BYTES: u64 = 32 << 20;

    pub fn full(deadline: Instant, bytes: Option<u64>) -> Self {
        Self { deadline, turn: deadline, entries: 2_000_000, bytes }
    }

    /// About as long as a hook takes anyway.
    pub fn quick(deadline: Instant) -> Self {
        let turn = Instant::now() + Duration::from_millis(20);
        Self { deadline, turn, entries: 2_000, bytes: Some(Self::QUICK_BYTES) }
    }
}

pub struct Scanned {
    pub mark: Mark,
    /// Some files were not read in time. The next scan goes on with them.
    pub is_late: bool,
}

struct Walk<'a> {
    store: &'a Store,
    old: &'a State<'a>,
    skipped: Vec<PathBuf>,
    outputs: Outputs,
    began: u64,
}

#[derive(Default)]
struct Visit<'a> {
    /// If it differs from the index's.
    listing: Option<Listing<'a>>,
    /// The entries to read, each with what it was.
    unread: Vec<(usize, Status, Version)>,
    folders: Vec<(PathBuf, Status)>,
    entries: usize,
    bytes: u64,
}

impl Store {
    /// Scans `top`, which is a folder at or below `root`, into the index of `root`.
    pub(crate) fn scan(&self, root: &Path, top: &Path, budget: Budget) -> Result<Scanned> {
        let index = Index::of(&self.folder, root);
        let _alone = index.lock(budget.turn)?;
        let generation = index.generations().max();
        let bytes = generation.map(|it| fs::read(index.file(it))).transpose()?.unwrap_or_default();
        let old = State::parse(&bytes);
        let skipped =
            self.limits.skip.iter().map(|path| root.join(path)).chain([self.home.clone()]);
        let (skipped, outputs) = (skipped.collect(), Outputs::default());
        let walk = Walk { store: self, old: &old, skipped, outputs, began: now() };

        let (mut present, mut changed, mut entries, mut size) = (Vec::new(), Vec::new(), 0, 0);
        let mut level = Vec::from_iter(Status::of(top).map(|status| (top.to_owned(), status)));
        while !level.is_empty() {
            let counted = AtomicUsize::new(entries);
            let visits = in_parallel(&level, |(folder, status)| {
                if counted.load(Ordering::Relaxed) > budget.entries {
                    return Ok(Visit::default());
                }
                let visit = (Instant::now() < budget.deadline).then(|| walk.visit(folder, *status));
                let count = |it: &Visit| counted.fetch_add(it.entries, Ordering::Relaxed);
                visit.inspect(|visit| _ = count(visit)).ok_or(Error::NotYet)
            });
            entries = counted.into_inner();
            if entries > budget.entries {
                return Err(Error::TooManyFiles { path: root.into(), limit: budget.entries });
            }
            for ((folder, _), visit) in std::mem::take(&mut level).into_iter().zip(visits) {
                let Visit { listing, unread, folders, bytes, .. } = visit?;
                changed.extend(listing.map(|listing| (folder.clone(), listing, unread)));
                present.push(folder);
                level.extend(folders);
                size += bytes;
            }
        }
        if let Some(limit) = budget.bytes.filter(|limit| size > *limit) {
            return Err(Error::TreeTooLarge { path: root.into(), limit });
        }

        let mut unread = Vec::new();
        for (number, (folder, listing, files)) in changed.iter().enumerate() {
            let name = |at: usize| listing.entries.get(at).map(|entry| from_bytes(&entry.name));
            let file = |&(at, status, was)| Some((number, at, folder.join(name(at)?), status, was));
            unread.extend(files.iter().filter_map(file));
        }
        let wanted: u64 = unread.iter().map(|(.., status, _)| status.size).sum();
        let fits = wanted < BULK_BYTES || tree::free_bytes(&self.folder)? > wanted + SPARE_BYTES;
        if !fits && budget.bytes.is_some() {
            return Err(Error::DiskFull);
        }
        let versions = in_parallel(&unread, |(_, _, path, status, was)| {
            let is_in_time = fits && Instant::now() < budget.deadline;
            is_in_time.then(|| self.read(path, *status, *was)).transpose()
        });
        let mut is_late = false;
        for ((number, at, ..), version) in unread.iter().zip(versions) {
            let entry = changed.get_mut(*number).and_then(|it| it.1.entries.get_mut(*at));
            match (version?, entry) {
                (Some(version), Some(entry)) => entry.version = version,
                _ => is_late = true,
            }
        }
        self.objects.flush()?;

        let mut listings = Vec::new();
        for (folder, listing, _) in &changed {
            if old.listing(folder).as_ref() != Some(listing) {
                listings.push((folder.as_path(), postcard::to_stdvec(listing)?));
            }
        }
        let present = (top == root).then_some(present.as_slice());
        let mark = index.update(generation, &old, &listings, present)?;
        if present.is_some() && !is_late && !listings.is_empty() {
            crate::store::open_to_append(&index.marker())?;
        }
        Ok(Scanned { mark, is_late })
    }

    /// Saves what is at the path now. Below a link there is nothing.
    pub(crate) fn look(&self, path: &Path, was: Version) -> Result<Entry<'static>> {
        use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        let is_real = |parent: &Path| canonical(parent).is_ok_and(|real| real == parent);
        let status = match Status::of(path) {
            Ok(status) if path.parent().is_none_or(is_real) => status,
            Err(error) if !matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
                return Ok(Entry::bare(Version::Unsaved { stamp: 0, why: Why::Unreadable }));
            }
            _ => return Ok(Entry::bare(Version::Absent)),
        };
        Ok(Entry { stamp: status.stamp, ..Entry::bare(self.read(path, status, was)?) })
    }

    fn read(&self, path: &Path, status: Status, was: Version) -> Result<Version> {
        let (Status { mode, stamp, .. }, limit) = (status, self.limits.max_file);
        let too_large = Version::Unsaved { stamp, why: Why::TooLarge };
        let read = match status.kind {
            Kind::Folder => return Ok(Version::Folder { mode }),
            Kind::Other => return Ok(Version::Skipped),
            Kind::File if status.size > limit => return Ok(too_large),
            Kind::File => match sneck_os::file::open_without_waiting(path, false) {
                Ok(file) => self.objects.put_file(
                    file,
                    (status.size, limit.saturating_add(1)),
                    was.content(),
                )?,
                Err(error) => Err(error),
            },
            Kind::Link => match fs::read_link(path) {
                Ok(target) => self.objects.put(path_bytes::of(&target), was.content())?,
                Err(error) => Err(error),
            },
        };
        Ok(match read {
            Ok(content) if status.kind == Kind::Link => Version::Link { content },
            Ok(content) if content.size > limit => too_large,
            Ok(content) => Version::File { mode, content },
            Err(error) if error.kind() == ErrorKind::NotFound => Version::Absent,
            Err(_) => Version::Unsaved { stamp, why: Why::Unreadable },
        })
    }
}

impl<'a> Walk<'a> {
    fn visit(&self, path: &Path, status: Status) -> Visit<'a> {
        let known = self.old.listing(path);
        let (is_known, old) = (known.is_some(), known.unwrap_or_default());
        let has_same_names = old.stamp == Some(status.stamp);
        let in_git = GitPart::of(path).is_some();
        // Git never changes an object in place, and they can be far more than the files.
        let holds_objects = in_git && path.parent().is_some_and(|it| it.ends_with("objects"));
        let is_saved = |entry: &Entry| entry.is_settled && entry.version.content().is_some();
        if holds_objects && has_same_names && old.entries.iter().all(is_saved) {
            return Visit::default();
        }
        let opened = Folder::open(path).and_then(|folder| {
            let mut names: Vec<Cow<'a, [u8]>> = match has_same_names {
                true => old.entries.iter().map(|entry| entry.name.clone()).collect(),
                false => folder.names()?.into_iter().map(Cow::Owned).collect(),
            };
            names.sort_unstable();
            Ok((folder, names))
        });
        let unreadable = || Visit {
            listing: Some(Listing { is_unreadable: true, ..Listing::default() }),
            ..Visit::default()
        };
        let Ok((folder, names)) = opened else { return unreadable() };

        let skipped = self.skipped.iter().filter(|skipped| skipped.parent() == Some(path));
        let skipped = Vec::from_iter(skipped.filter_map(|it| it.file_name()));
        let mut visit = Visit::default();
        let (mut earlier, mut entries) =
            (old.entries.iter().peekable(), Vec::with_capacity(names.len()));
        for name in names {
            while earlier.next_if(|entry| entry.name < name).is_some() {}
            let was = earlier.next_if(|entry| entry.name == name);
            let status = match folder.status(&name) {
                Ok(status) => status,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(_) => return unreadable(),
            };
            let (as_path, at) = (from_bytes(&name), entries.len());
            let earlier = was.map_or(Version::Absent, |entry| entry.version);
            // What was saved once stays so, whatever `.gitignore` says later.
            let is_output = || match earlier {
                Version::Skipped if has_same_names && was.is_some_and(|it| it.is_settled) => true,
                Version::Skipped | Version::Absent => {
                    !in_git && self.outputs.has(&path.join(as_path))
                }
                _ => false,
            };
            let (version, stamp, is_settled) = match status.kind {
                _ if skipped.contains(&as_path.as_os_str()) => (Version::Skipped, 0, false),
                Kind::Other => (Version::Skipped, 0, false),
                _ if is_output() => (Version::Skipped, 0, true),
                Kind::Folder => {
                    visit.folders.push((path.join(as_path), status));
                    (Version::Folder { mode: status.mode }, 0, true)
                }
                Kind::File if status.size > self.store.limits.max_file => (
                    Version::Unsaved { stamp: status.stamp, why: Why::TooLarge },
                    status.stamp,
                    true,
                ),
                Kind::File | Kind::Link => {
                    visit.bytes += status.size;
                    if was.is_some_and(|was| was.stamp == status.stamp && is_saved(was)) {
                        (earlier, status.stamp, true)
                    } else {
                        visit.unread.push((at, status, earlier));
                        let late = Version::Unsaved { stamp: status.stamp, why: Why::Late };
                        (late, status.stamp, self.is_settled(status))
                    }
                }
            };
            entries.push(Entry { name, stamp, is_settled, version });
        }
        if holds_objects {
            visit.bytes = 0;
        } else {
            visit.entries = entries.len();
        }
        let stamp = self.is_settled(status).then_some(status.stamp);
        let listing = Listing { stamp, is_unreadable: false, entries };
        visit.listing =
            (!is_known || listing != old || !visit.unread.is_empty()).then_some(listing);
        visit
    }

    /// A file system's clock moves in ticks, and on some in whole seconds.
    fn is_settled(&self, status: Status) -> bool {
        let is_coarse = status.changed_ns.is_multiple_of(10_000_000);
        let tick = if is_coarse { 2_100_000_000 } else { 20_000_000 };
        status.changed_ns.saturating_add(tick) < self.began
    }
}

/// In order. A short list is not worth a thread.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 16 {
        return items.iter().map(work).collect();
    }
    let (next, all) = (AtomicUsize::new(0), parking_lot::Mutex::new(Vec::new()));
    let take_part = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = Vec::from_iter(numbers.map_while(|at| Some((at, work(items.get(at)?)))));
        all.lock().extend(done);
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(8) {
            let _only_slower = std::thread::Builder::new().spawn_scoped(scope, take_part);
        }
        take_part();
    });
    let mut all = all.into_inner();
    all.sort_unstable_by_key(|(at, _)| *at);
    all.into_iter().map(|(_, result)| result).collect()
}
