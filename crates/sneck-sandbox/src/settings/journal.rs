//! What one sandbox has done to settings, and what comes of it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sneck_core::AllowedHost;
use sneck_core::text::visible;
use sneck_os::file;

use super::history::History;
use super::saved;
use crate::layout::{Access, Layout};

pub const FILE: &str = "journal.json";
/// In sneck's home. It also has an empty file for each version that a sandbox has committed.
const SET_ASIDE: &str = "set-aside";
const MOST_FILES: usize = 10_000;

/// By inode and time of change.
type Stamps = BTreeMap<String, (u64, u64)>;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub folder: PathBuf,
    /// What no mount guards.
    settings: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    hosts: Vec<AllowedHost>,
    histories: Vec<History>,
    stamps: Stamps,
    /// What git is changing, with the name of its copy in `folder`, if it was there.
    pending: BTreeMap<PathBuf, PathBuf>,
    /// The versions that files have rightly had, to which git may return.
    earlier: BTreeSet<(PathBuf, String)>,
    copies: usize,
}

impl Journal {
    pub fn new(folder: PathBuf, layout: &Layout, hosts: Vec<AllowedHost>) -> Self {
        let places = || layout.places.iter();
        let is_unmounted = |(path, access): &(&PathBuf, &Access)| match access {
            Access::Setting => true,
            Access::Read => layout.is_in_writable(path) && !path.exists(),
            _ => false,
        };
        Self {
            settings: places().filter(is_unmounted).map(|(path, _)| path.clone()).collect(),
            writable: places().filter(|it| *it.1 == Access::Write).map(|it| it.0.clone()).collect(),
            histories: layout.repositories.iter().cloned().map(History::new).collect(),
            folder,
            hosts,
            stamps: Stamps::new(),
            pending: BTreeMap::new(),
            earlier: BTreeSet::new(),
            copies: 0,
        }
    }

    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()
    }

    /// Gives the lock that says that the journal is in use.
    pub fn begin(&mut self) -> Result<File> {
        file::create_private_folder(&self.folder)?;
        let lock = File::open(&self.folder)?;
        lock.lock()?;
        self.stamps = self.stamps_of(&self.settings);
        self.store().map(|()| lock)
    }

    /// It has to outlast a process, not the machine, so nothing is synced.
    fn store(&self) -> Result<()> {
        let new = self.folder.join("new");
        fs::write(&new, serde_json::to_vec(self)?)?;
        Ok(fs::rename(new, self.folder.join(FILE))?)
    }

    pub fn note_write(&mut self, path: &Path) -> Result<()> {
        let news = self.histories.iter_mut().map(|history| history.note_write(path));
        if news.filter(|is_news| *is_news).count() > 0 { self.store() } else { Ok(()) }
    }

    pub fn note_checkout(&mut self, path: &Path) -> Result<()> {
        if self.pending.contains_key(path) {
            return Ok(());
        }
        let at = self.history_of(path).context("a setting is in no repository")?;
        self.histories.get_mut(at).into_iter().for_each(History::remember_commits);
        self.copies += 1;
        let copy = self.folder.join(self.copies.to_string());
        if saved::is_present(path) {
            saved::copy(path, &copy)?;
        }
        self.pending.insert(path.into(), copy);
        self.store().inspect_err(|_| drop(self.pending.remove(path)))
    }

    fn history_of(&self, path: &Path) -> Option<usize> {
        let trees = self.histories.iter().map(|it| &it.repository.tree).enumerate();
        trees.filter(|(_, tree)| path.starts_with(tree)).max_by_key(|it| it.1).map(|it| it.0)
    }

    fn set_aside(&self) -> PathBuf {
        self.folder.ancestors().nth(2).unwrap_or(&self.folder).join(SET_ASIDE)
    }

    fn mark(&self, id: &str) -> PathBuf {
        self.set_aside().join("committed").join(id)
    }

    /// While git still runs, a file that is gone may be about to come back.
    pub fn settle(&mut self, has_git_ended: bool) {
        let teams = Teams::new(self.histories.len());
        let mut kept = Vec::new();
        for (path, copy) in std::mem::take(&mut self.pending) {
            let Some(at) = self.history_of(&path) else { continue };
            let Some(history) = self.histories.get(at) else { continue };
            saved::open_way_to(&path, &history.repository.tree);
            let is_present = saved::is_present(&path);
            if !is_present && !has_git_ended {
                self.pending.insert(path, copy);
                continue;
            }
            let (before, now) =
                (history.ids(&copy), if is_present { history.ids(&path) } else { Vec::new() });
            for id in &before {
                let _rarely_there = fs::remove_file(self.mark(id));
                self.earlier.insert((path.clone(), id.clone()));
            }
            let was_present = copy.symlink_metadata().is_ok();
            let is_same =
                is_present == was_present && now == before && (!is_present || !now.is_empty());
            let stands = is_same
                || if is_present {
                    teams.has_version(self, at, &path, &now)
                } else {
                    history.is_stashed(&path, &before)
                        || teams.has_removed(self, at, &path, &before)
                };
            if !stands {
                self.take_back(&path, &copy, is_present, was_present);
            } else if !is_same {
                kept.push(path.clone());
            }
            self.stamps.remove(&*path.to_string_lossy());
            self.stamps.append(&mut self.stamps_of(&[path]));
        }
        if !kept.is_empty() {
            tracing::info!(
                "git has changed settings, to what it had from outside the sandbox: {}",
                listed(kept.iter())
            );
        }
        if let Err(error) = self.store() {
            tracing::warn!("cannot keep {}: {error:#}", self.folder.display());
        }
    }

    fn take_back(&self, path: &Path, copy: &Path, is_present: bool, was_present: bool) {
        let names =
            [&self.folder, copy, path].map(|it| it.file_name().unwrap_or_default().display());
        let aside = self.set_aside().join(format!("{}-{}-{}", names[0], names[1], names[2]));
        let moved = if is_present { saved::set_aside(path, &aside) } else { Ok(()) };
        let restored = if was_present { saved::put_back(copy, path) } else { Ok(()) };
        let (shown, aside) = (path.display(), aside.display());
        tell(&match moved.and(restored) {
            Err(error) => format!(
                "[planted-setting] A sandbox changed {shown}, and that cannot be taken back: {error}. Look at it before an agent or editor does."
            ),
            Ok(()) if is_present => format!(
                "[planted-setting] A sandbox changed {shown} to what none of the team's commits has. That is taken back; if you want it, copy it from {aside}"
            ),
            Ok(()) => format!(
                "[planted-setting] A sandbox removed {shown}, which none of the team's commits does. It is back; a person can remove it outside the sandbox."
            ),
        });
    }

    /// These are the person's own, unless a process has outrun the check of its call.
    pub fn tell_other_changes(&mut self) {
        let now = self.stamps_of(&self.settings);
        let differs = |path: &&String| {
            now.get(*path) != self.stamps.get(*path) && !self.pending.contains_key(Path::new(path))
        };
        let changed: BTreeSet<_> = now.keys().chain(self.stamps.keys()).filter(differs).collect();
        if !changed.is_empty() {
            tracing::warn!(
                "settings have changed while the sandbox ran; look at them if that was not you: {}",
                listed(changed.into_iter())
            );
            self.stamps = now;
            let _told_twice_at_worst = self.store();
        }
    }

    pub fn finish(&mut self) {
        if !self.pending.is_empty() {
            self.settle(true);
        }
        self.tell_other_changes();
        // A commit can hold a setting that never was in the work tree, for a later checkout.
        let teams = Teams::new(self.histories.len());
        for (at, history) in self.histories.iter().enumerate() {
            for (path, id) in history.new_versions(&self.settings) {
                let is_scratch = self.writable.iter().any(|it| {
                    path.starts_with(it)
                        && self.settings.iter().any(|setting| it.starts_with(setting))
                });
                let ids = [id];
                if !is_scratch
                    && !history.ids(&path).contains(&ids[0])
                    && !teams.has_version(self, at, &path, &ids)
                {
                    let mark = self.mark(&ids[0]);
                    let _told_anyway = file::create_private_folder(mark.parent().unwrap_or(&mark))
                        .and_then(|()| fs::write(&mark, ""));
                    tell(&format!(
                        "[planted-setting] A commit from a sandbox changes {}. Look at it before you check it out: `git log --all -p --find-object={}`",
                        path.display(),
                        ids[0]
                    ));
                }
            }
        }
        let _tried_again_later = fs::remove_dir_all(&self.folder);
    }

    fn stamps_of(&self, paths: &[PathBuf]) -> Stamps {
        let (mut stamps, mut pending) = (Stamps::new(), paths.to_vec());
        while let Some(path) = pending.pop().filter(|_| stamps.len() < MOST_FILES) {
            let Ok(found) = path.symlink_metadata() else { continue };
            if !found.is_dir() {
                let found = path.metadata().ok().filter(|it| it.is_file()).unwrap_or(found);
                let file::Stamp { inode, changed_ns, .. } = (&found).into();
                stamps.insert(path.to_string_lossy().into(), (inode, changed_ns));
            } else if !self.writable.contains(&path) {
                pending.extend(
                    fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()),
                );
            }
        }
        stamps
    }
}

/// For each repository, others' commits and the remotes', each looked up when first needed.
struct Teams(Vec<[OnceCell<String>; 2]>);

impl Teams {
    fn new(repositories: usize) -> Self {
        Self(vec![Default::default(); repositories])
    }

    fn any(
        &self,
        journal: &Journal,
        at: usize,
        holds: impl Fn(&History, &str, bool) -> bool,
    ) -> bool {
        let (Some(history), Some([others, published])) =
            (journal.histories.get(at), self.0.get(at))
        else {
            return false;
        };
        let others = others.get_or_init(|| history.others_commits());
        let with_remotes = || history.published_commits(&journal.hosts, &journal.writable);
        holds(history, others, false) || holds(history, published.get_or_init(with_remotes), true)
    }

    fn has_version(&self, journal: &Journal, at: usize, path: &Path, ids: &[String]) -> bool {
        let is_marked = ids.iter().any(|id| journal.mark(id).exists());
        ids.iter().any(|id| journal.earlier.contains(&(path.into(), id.clone())))
            || self.any(journal, at, |history, commits, is_published| {
                (is_published || !is_marked) && history.has_version(commits, path, ids)
            })
    }

    /// git must still have the version that is gone.
    fn has_removed(&self, journal: &Journal, at: usize, path: &Path, ids: &[String]) -> bool {
        self.any(journal, at, |history, commits, _| {
            let commits = history.others_commits() + commits;
            history.is_absent_by(&commits, path) && history.has_version(&commits, path, ids)
        })
    }
}

fn listed(paths: impl Iterator<Item = impl AsRef<Path>>) -> String {
    let names: Vec<_> = paths.map(|path| path.as_ref().display().to_string()).collect();
    visible(&names.join(", ")).into_owned()
}

/// A server's stderr is seldom read.
fn tell(text: &str) {
    tracing::warn!("{}", visible(text));
    sneck_os::desktop::notify(&visible(text));
}
