//! Carries out a plan so that a kill at any moment loses nothing.
//!
//! The plan is a record like any action's, with all that it replaces, and is on disk before the
//! first step. A step looks again at its path, so doing one twice, or late, is harmless.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sneck_os::file::symlink;
use sneck_os::tree;

use crate::error::{Error, Result};
use crate::objects::Id;
use crate::plan::{Left, Plan};
use crate::store::{Store, open_to_append, wait_for};
use crate::version::{Change, Version};

/// The right to restore, which one process has at a time.
pub struct Restorer<'a> {
    store: &'a Store,
    journal: PathBuf,
    _alone: File,
}

/// The paths that were not restored after all, each with the reason.
pub type Failures = Vec<(PathBuf, String)>;

impl Store {
    pub fn restorer(&self, deadline: Instant) -> Result<Restorer<'_>> {
        let alone = open_to_append(&self.folder.join("restoring.lock"))?;
        wait_for(deadline, || alone.try_lock())?;
        Ok(Restorer { store: self, journal: self.folder.join("restoring"), _alone: alone })
    }
}

impl Restorer<'_> {
    /// The undo that was killed midway, if one was.
    pub fn unfinished(&self) -> Option<Id> {
        Id::parse(&fs::read_to_string(&self.journal).ok()?)
    }

    /// Makes sure that every step has its content, and keeps the plan. No file is touched yet.
    pub fn prepare(&self, plan: &Plan) -> Result<Id> {
        for content in plan.steps.changes.iter().filter_map(|step| step.after.content()) {
            self.store.objects.copy_to(content, &mut io::sink())?;
        }
        let id = self.store.keep(&plan.steps)?;
        self.store.objects.pack_loose().map(|()| id)
    }

    pub fn restore(&self, id: Id) -> Result<Failures> {
        self.restore_while(id, || true)
    }

    pub(crate) fn restore_while(
        &self,
        id: Id,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<Failures> {
        let steps = match self.store.record(id) {
            Ok(record) => record.changes,
            Err(error) => {
                return fs::remove_file(&self.journal).map_or(Err(error), |()| Ok(Vec::new()));
            }
        };
        sneck_os::file::replace(&self.journal, id.to_string())?;
        let draft = format!(".sneck-undo-{:.12}", id.to_string());
        let (mut failures, mut failed) = (Failures::new(), BTreeSet::new());
        // Folders are opened from the top, emptied from the bottom, filled, and closed again.
        for pass in 0..4 {
            let in_order: Box<dyn Iterator<Item = &Change>> =
                if pass % 2 == 0 { Box::new(steps.iter()) } else { Box::new(steps.iter().rev()) };
            for step in in_order {
                if !goes_on() {
                    return Err(Error::NotYet);
                }
                let done = match pass {
                    _ if failed.contains(&step.path) => continue,
                    0 => self.open(step, &draft),
                    1 => self.remove(step),
                    2 => self.put(step, &draft),
                    _ => self.close(step),
                };
                if let Err(error) = done {
                    failed.insert(&step.path);
                    failures.push((
                        step.path.clone(),
                        match error {
                            Error::Io(error) => error.to_string(),
                            Error::DiskFull => "its disk is full".into(),
                            other => other.to_string(),
                        },
                    ));
                }
            }
        }
        fs::remove_file(&self.journal)?;
        Ok(failures)
    }

    fn now(&self, path: &Path, likely: Version) -> Result<Version> {
        Ok(self.store.look(path, likely)?.version)
    }

    fn open(&self, step: &Change, draft: &str) -> Result<()> {
        let _left_by_a_kill = fs::remove_file(step.path.with_file_name(draft));
        if step.before.is_folder()
            && let Version::Folder { mode } = self.now(&step.path, step.before)?
            && mode & 0o700 != 0o700
        {
            tree::set_folder_mode(&step.path, mode | 0o700)?;
        }
        Ok(())
    }

    fn remove(&self, step: &Change) -> Result<()> {
        if !must_remove(step) {
            return Ok(());
        }
        match self.now(&step.path, step.before)? {
            now if now.is_folder() && step.before.is_folder() => Ok(fs::remove_dir(&step.path)?),
            now if now == step.before => Ok(tree::remove_file(&step.path)?),
            now if now == Version::Absent || step.after != Version::Absent => Ok(()),
            _ => Err(io::Error::other(Left::Changed).into()),
        }
    }

    fn put(&self, step: &Change, draft: &str) -> Result<()> {
        let (path, draft) = (step.path.as_path(), step.path.with_file_name(draft));
        let Some(parent) = path.parent().filter(|_| step.after != Version::Absent) else {
            return Ok(());
        };
        let expected = if must_remove(step) { Version::Absent } else { step.before };
        let now = self.now(path, step.before)?;
        if now == step.after || now.is_folder() && step.after.is_folder() {
            return Ok(());
        } else if now != expected {
            return Err(io::Error::other(Left::Changed).into());
        } else if !self.now(parent, Version::Absent)?.is_folder() {
            return Err(io::Error::other(Left::NoFolder).into());
        }
        let make = || -> Result<()> {
            match step.after {
                Version::File { mode, content } => {
                    let mut file = tree::create_file(&draft)?;
                    self.store.objects.copy_to(content, &mut file)?;
                    // Before the mode, since a new owner clears some of its bits.
                    tree::take_owner(&draft, if now == Version::Absent { parent } else { path });
                    tree::set_file_mode(&file, mode)?;
                }
                Version::Link { content } => {
                    symlink(
                        sneck_os::path::from_bytes(&self.store.objects.read(content)?),
                        &draft,
                    )?;
                    tree::take_owner(&draft, parent);
                }
                _ => {
                    tree::create_folder(path)?;
                    tree::take_owner(path, parent);
                    return Ok(());
                }
            }
            Ok(fs::rename(&draft, path)?)
        };
        make().inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn close(&self, step: &Change) -> Result<()> {
        match step.after {
            Version::Folder { mode } if self.now(&step.path, step.after)?.is_folder() => {
                Ok(tree::set_folder_mode(&step.path, mode)?)
            }
            _ => Ok(()),
        }
    }
}

/// A file is replaced in one step, but no folder is.
fn must_remove(step: &Change) -> bool {
    step.before != Version::Absent
        && (step.after == Version::Absent || step.before.is_folder() != step.after.is_folder())
}
