//! Saving before an action, and finding afterwards what it changed.
//!
//! In between, a file in `pending` holds how things were. Its name is the action's ticket.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sneck_core::undo::{Need, Place, Reach, Scope};
use sneck_os::path::{from_bytes, native};

use crate::build_output::Outputs;
use crate::error::{Error, Result};
use crate::git;
use crate::index::{Entry, Index, Mark, State, compare};
use crate::objects::Id;
use crate::scan::Budget;
use crate::store::{Store, now, open_to_append};
use crate::version::{Change, Record, Version, Why, path_bytes};

/// Some hosts report no end, so an action that began this long before another is taken to be over.
const COMMAND_RUNS: Duration = Duration::from_mins(10);
const EDIT_RUNS: Duration = Duration::from_secs(2);

pub struct Saved {
    /// `None` if there was nothing to save.
    pub ticket: Option<String>,
    /// Why something that had to be saved is not. All else is.
    pub lacking: Option<Error>,
    /// A place was too large for [`Need::Check`].
    pub is_large: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Pending {
    pub targets: Vec<Target>,
    /// What belongs to other work trees of the repository.
    foreign: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub struct Target {
    #[serde(with = "path_bytes")]
    path: PathBuf,
    /// Whose index serves it.
    #[serde(with = "path_bytes")]
    pub root: PathBuf,
    /// `None` for a folder that is only made on the way.
    reach: Option<Reach>,
    need: Need,
    stamp: u64,
    pub before: Version,
    /// What was in the folder.
    pub mark: Option<Mark>,
}

impl Store {
    pub fn save(&self, scope: &Scope, deadline: Instant) -> Result<Saved> {
        let began = now();
        let (mut places, mut foreign) = (BTreeMap::new(), Vec::new());
        let mut add = |path: PathBuf, reach: Option<Reach>, need: Need| {
            let place = places.entry(path).or_insert((reach, need));
            *place = (place.0.max(reach), place.1.max(need));
        };
        for Place { path, reach, need } in &scope.places {
            let mut path = native(path);
            if let Some((parent, name)) = path.parent().zip(path.file_name()) {
                path = sneck_os::file::real_path(parent).join(name);
            }
            let above = path.ancestors().skip(1).take_while(|it| it.symlink_metadata().is_err());
            above.for_each(|folder| add(folder.into(), None, Need::Optional));
            if let Some(shared) = (*reach >= Reach::Tree).then(|| git::Shared::of(&path)).flatten()
            {
                foreign.extend(shared.foreign.iter().map(|it| path_bytes::of(it).to_vec()));
                if *reach == Reach::Repository && !shared.folder.starts_with(&path) {
                    add(shared.folder, Some(Reach::Tree), Need::Most.min(*need));
                }
            }
            add(path, Some(*reach), *need);
        }

        let (mut targets, mut is_large, outputs) = (Vec::new(), false, Outputs::default());
        let (mut lacking, workspace) = (None, Vec::from_iter(scope.workspace.iter().map(native)));
        for (path, (reach, need)) in places {
            let root = workspace
                .iter()
                .filter(|root| path.starts_with(root))
                .min()
                .unwrap_or(&path)
                .into();
            let (stamp, before, mark) = (0, Version::Absent, None);
            let mut target = Target { path, root, reach, need, stamp, before, mark };
            let is_workspace = workspace.contains(&target.path);
            if target.path.starts_with(&self.home)
                || need < Need::All
                    && !is_workspace
                    && target.path.is_dir()
                    && outputs.has(&target.path)
            {
                continue;
            }
            match self.save_target(&mut target, deadline) {
                Ok(()) => targets.push(target),
                Err(Error::TooManyFiles { .. } | Error::TreeTooLarge { .. })
                    if need == Need::Check =>
                {
                    is_large = true;
                }
                Err(_) if need <= Need::Optional => {}
                Err(error) => {
                    let is_partly_saved =
                        matches!(error, Error::FileTooLarge(_) | Error::Unreadable(_));
                    targets.extend(is_partly_saved.then_some(target));
                    lacking.get_or_insert(error);
                }
            }
        }
        if targets.is_empty() {
            return Ok(Saved { ticket: None, lacking, is_large });
        }
        let is_needed = targets.iter().any(|target| target.need > Need::Optional);
        match self.begin(began, &Pending { targets, foreign }) {
            Err(error) if is_needed => Err(error),
            ticket => Ok(Saved { ticket: ticket.ok(), lacking, is_large }),
        }
    }

    fn begin(&self, began: u64, pending: &Pending) -> Result<String> {
        self.objects.flush()?;
        let ticket = format!("{began}-{}", hex::encode(sneck_core::random::<6>()?));
        let pending = postcard::to_stdvec(pending)?;
        open_to_append(&self.pending_file(&ticket)?)?.write_all(&pending)?;
        Ok(ticket)
    }

    /// Records what the action changed. A record with no changes has no id.
    pub fn finish(&self, ticket: &str, deadline: Instant) -> Result<(Record, Option<Id>)> {
        let record = self.changed_since(ticket, deadline)?;
        let has_changes = !record.changes.is_empty() || !record.contested.is_empty();
        let id = has_changes.then(|| self.keep(&record)).transpose()?;
        self.abandon(ticket).map(|()| (record, id))
    }

    /// For an action that did not run after all.
    pub fn abandon(&self, ticket: &str) -> Result<()> {
        Ok(fs::remove_file(self.pending_file(ticket)?)?)
    }

    /// All that differs from the saved state, except what other actions are known to have done.
    pub fn changed_since(&self, ticket: &str, deadline: Instant) -> Result<Record> {
        let (began, Pending { targets, foreign }) = self.pending(ticket)?;
        let (mut changes, mut named) = (BTreeMap::new(), Vec::new());
        for target in &targets {
            for change in self.changes_at(target, deadline)? {
                if target.mark.is_none() {
                    named.push(change.path.clone());
                }
                changes.insert(change.path.clone(), change);
            }
        }
        changes.retain(|path, _| !foreign.iter().any(|other| path.starts_with(from_bytes(other))));
        let mut record = Record::default();
        if !changes.is_empty() {
            named.sort();
            let is_named = |path: &PathBuf| named.binary_search(path).is_ok();
            record.overlaps = self.leave_out_ended(began, &mut changes, is_named)?;
            if targets.iter().any(|target| target.mark.is_some()) {
                (record.is_shared, record.contested) =
                    self.leave_out_running(ticket, began, &mut changes, is_named);
            }
            if targets.iter().all(|target| target.need == Need::Check) {
                changes.retain(|path, _| !record.is_shared && !is_written_all_the_time(path));
                record.contested.clear();
            }
        }
        Ok(Record { changes: changes.into_values().collect(), ..record })
    }

    /// Whether the workspace has its first index, which is made now if that is quick.
    pub fn is_indexed(&self, root: &Path, tries_until: Option<Instant>) -> bool {
        let scan = |deadline| self.scan(root, root, Budget::quick(deadline)).ok();
        Index::of(&self.folder, root).marker().exists()
            || tries_until.and_then(scan).is_some_and(|scanned| !scanned.is_late)
    }

    /// Makes the first index in passes, each of which keeps what it has and lets a call in.
    pub fn build_index(&self, root: &Path) -> Result<()> {
        let index = Index::of(&self.folder, root);
        sneck_os::file::create_private_folder(&index.folder)?;
        let alone = open_to_append(&index.folder.join("building"))?;
        if alone.try_lock().is_err() {
            return Ok(());
        }
        for pass in 1..60 {
            let deadline = Instant::now() + Duration::from_secs(3 * pass);
            match self.scan(root, root, Budget::full(deadline, Some(self.limits.max_size))) {
                Ok(scanned) if !scanned.is_late => return Ok(()),
                Ok(_) | Err(Error::NotYet) => std::thread::sleep(Duration::from_millis(10)),
                Err(error) => return Err(error),
            }
        }
        Err(Error::NotYet)
    }

    fn save_target(&self, target: &mut Target, deadline: Instant) -> Result<()> {
        let (path, need) = (target.path.as_path(), target.need);
        let is_bulky = |file: fs::Metadata| file.len() > Budget::QUICK_BYTES;
        if need <= Need::Optional && path.symlink_metadata().is_ok_and(is_bulky) {
            return Err(Error::NotYet);
        }
        let lacking = |path: PathBuf, why| match why {
            Why::TooLarge => Error::FileTooLarge(self.limits.excess(&path.to_string_lossy())),
            Why::Unreadable => Error::Unreadable(path),
            Why::Late => Error::NotYet,
        };
        Entry { stamp: target.stamp, version: target.before, .. } =
            self.look(path, Version::Absent)?;
        match target.before {
            Version::Unsaved { why, .. } if need == Need::All => Err(lacking(path.into(), why)),
            Version::File { content, .. } if content.size > self.limits.max_size => {
                Err(Error::TreeTooLarge { path: path.into(), limit: self.limits.max_size })
            }
            Version::Folder { .. } if target.reach >= Some(Reach::Tree) => {
                let full = Budget::full(deadline, Some(self.limits.max_size));
                let budget = match need {
                    Need::Optional if self.is_indexed(&target.root, None) => full,
                    Need::Optional | Need::Check => Budget::quick(deadline),
                    Need::Most | Need::All => full,
                };
                let scanned = self.scan(&target.root, path, budget)?;
                let mark = (!scanned.is_late).then_some(scanned.mark).ok_or(Error::NotYet)?;
                target.mark = Some(mark);
                if need < Need::All {
                    return Ok(());
                }
                let bytes = Index::of(&self.folder, &target.root).read(mark)?;
                State::parse(&bytes).walk(path, |folder, listing| {
                    let unsaved = |entry: &Entry| match entry.version {
                        Version::Unsaved { why, .. } => {
                            Some(lacking(folder.join(from_bytes(&entry.name)), why))
                        }
                        _ => None,
                    };
                    let unreadable =
                        listing.is_unreadable.then(|| Error::Unreadable(folder.into()));
                    unreadable
                        .or_else(|| listing.entries.iter().find_map(unsaved))
                        .map_or(Ok(()), Err)
                })
            }
            _ => Ok(()),
        }
    }

    fn changes_at(&self, target: &Target, deadline: Instant) -> Result<Vec<Change>> {
        let (path, mut changes) = (target.path.as_path(), Vec::new());
        let before = Entry { stamp: target.stamp, ..Entry::bare(target.before) };
        let after = self.look(path, target.before)?;
        let is_new = after.version.is_folder() && !target.before.is_folder();
        if is_new && target.reach.is_some() && Outputs::default().has(path) {
            return Ok(changes);
        }
        let scan = |budget| self.scan(&target.root, path, budget).map(|it| it.mark);
        let full = Budget::full(deadline, None);
        let mark = match target.mark {
            _ if !after.version.is_folder() || target.reach.is_none() => None,
            Some(_) => Some(scan(full)?),
            _ if is_new && target.need <= Need::Optional => scan(Budget::quick(deadline)).ok(),
            _ if is_new => scan(full).ok(),
            _ => None,
        };
        let index = Index::of(&self.folder, &target.root);
        let read = |mark: Option<Mark>| mark.map_or(Ok(Vec::new()), |mark| index.read(mark));
        let [old, new] = if mark == target.mark { [None; 2] } else { [target.mark, mark] };
        let new_bytes = read(new)?;
        let prefix = old.zip(new).filter(|(old, new)| old.generation == new.generation);
        let prefix = prefix.and_then(|(old, _)| new_bytes.get(..old.length));
        let old_bytes = read(old.filter(|_| prefix.is_none()))?;
        let states = [&State::parse(prefix.unwrap_or(&old_bytes)), &State::parse(&new_bytes)];
        compare(path, [&before, &after], states, &mut changes);
        Ok(changes)
    }

    /// Takes out what the actions that ended meanwhile have recorded. Tells whether any did.
    fn leave_out_ended(
        &self,
        began: u64,
        changes: &mut BTreeMap<PathBuf, Change>,
        is_named: impl Fn(&PathBuf) -> bool,
    ) -> Result<bool> {
        let records = self.actions_since(began)?.into_iter().map(|(_, id)| self.record(id));
        let others = Vec::from_iter(records.flatten().flat_map(|record| record.changes));
        for other in &others {
            if let Some(own) = changes.get_mut(&other.path)
                && own.before == other.before
                && !(is_named(&own.path) && own.after == other.after)
            {
                own.before = other.after;
            }
        }
        for other in others.iter().rev().filter(|other| !is_named(&other.path)) {
            if let Some(own) = changes.get_mut(&other.path)
                && own.before != own.after
                && own.after == other.after
            {
                own.after = other.before;
            }
        }
        changes.retain(|_, change| change.before != change.after);
        Ok(!others.is_empty())
    }

    /// Takes out the files that running actions name. Tells whether one may change any other.
    fn leave_out_running(
        &self,
        ticket: &str,
        began: u64,
        changes: &mut BTreeMap<PathBuf, Change>,
        is_named: impl Fn(&PathBuf) -> bool,
    ) -> (bool, Vec<(String, Change)>) {
        let runs =
            |other: u64, long: Duration| other.saturating_add(long.as_nanos() as u64) > began;
        let is_recent =
            |other: &String| time_of(other).is_some_and(|time| runs(time, COMMAND_RUNS));
        let others = self.tickets().filter(|other| other != ticket && is_recent(other));
        let (mut is_shared, mut contested) = (false, Vec::new());
        for ((time, other), ticket) in others.filter_map(|it| Some((self.pending(&it).ok()?, it))) {
            for target in other.targets.iter().filter(|target| target.need > Need::Check) {
                if target.mark.is_some() {
                    is_shared |= changes.keys().any(|path| path.starts_with(&target.path));
                } else if runs(time, EDIT_RUNS) && !is_named(&target.path) {
                    contested.extend(changes.remove(&target.path).map(|it| (ticket.clone(), it)));
                }
            }
        }
        (is_shared, contested)
    }

    /// With the contested changes that no other action has recorded.
    pub(crate) fn settled(&self, mut record: Record) -> Record {
        let is_open = |ticket: &str| self.pending_file(ticket).is_ok_and(|file| file.exists());
        let own = record.contested.drain(..).filter(|(ticket, _)| is_open(ticket));
        record.changes.extend(own.map(|(_, change)| change));
        record.changes.sort_by(|one, other| one.path.cmp(&other.path));
        record
    }

    pub(crate) fn tickets(&self) -> impl Iterator<Item = String> + use<> {
        crate::store::names_in(&self.folder.join("pending"))
    }

    pub(crate) fn pending(&self, ticket: &str) -> Result<(u64, Pending)> {
        let bytes = fs::read(self.pending_file(ticket)?).map_err(|_| Error::Pruned)?;
        Ok((time_of(ticket).ok_or(Error::Damaged)?, postcard::from_bytes(&bytes)?))
    }

    fn pending_file(&self, ticket: &str) -> Result<PathBuf> {
        time_of(ticket).map(|_| self.folder.join("pending").join(ticket)).ok_or(Error::Damaged)
    }
}

pub fn time_of(ticket: &str) -> Option<u64> {
    let (time, rest) = ticket.split_once('-')?;
    time.parse().ok().filter(|_| rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// By servers, databases and editors, so that a change is no sign of the command beside it.
fn is_written_all_the_time(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let endings = [".log", ".out", ".pid", "-wal", "-shm", "-journal", ".swp", ".swx", "~"];
    endings.iter().any(|ending| name.ends_with(ending))
        || path
            .parent()
            .is_some_and(|it| [".idea", "log", "logs"].iter().any(|name| it.ends_with(name)))
}
