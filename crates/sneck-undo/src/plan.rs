//! Works out what taking actions back would do, and what it must leave. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use sneck_core::undo::ChangeKind;

use crate::error::{Error, Result};
use crate::git::{self, MergedIndex};
use crate::store::Store;
use crate::version::{Change, GitPart, Record, Version};

/// Merging takes time with the square of the lines that differ.
const MOST_MERGED_BYTES: u64 = 2 << 20;
const NEW_FOLDER: Version = Version::Folder { mode: 0o755 };

/// Each path's versions before and after each action, oldest first.
pub type History = BTreeMap<PathBuf, Vec<[Version; 2]>>;

#[derive(Default)]
pub struct Plan {
    /// From what is there now to what will be: the record of the undo itself.
    pub steps: Record,
    /// Changed since, and those changes stay.
    pub merged: BTreeSet<PathBuf>,
    pub left: BTreeMap<PathBuf, Left>,
}

impl Plan {
    /// The steps that a person would name, each with its verb.
    pub fn listed(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        self.steps.notable().map(|step| {
            let verb = match step.kind() {
                _ if self.merged.contains(&step.path) => "merge",
                ChangeKind::Deleted => "remove",
                ChangeKind::Created | ChangeKind::Modified => "restore",
            };
            (verb, step.path.as_path())
        })
    }

    /// What is restored, if there are steps and none is listed.
    pub fn unlisted(&self) -> Option<&'static str> {
        let is_hidden = self.listed().next().is_none() && !self.steps.changes.is_empty();
        is_hidden.then_some("git's own files, such as its index")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Left {
    #[error("it was changed since")]
    Changed,
    #[error("it was too large or unreadable, so there is no saved copy")]
    NoCopy,
    #[error("it may be the only copy of a file that cannot be put back")]
    OnlyCopy,
    #[error("what is there now cannot be saved first")]
    NotSaveable,
    #[error("it holds other files")]
    NotEmpty,
    #[error("something else is in its folder's place")]
    NoFolder,
    #[error("its branches have moved since, or git is at work there")]
    Repository,
}

/// What is there now, and what is to be.
type Steps = BTreeMap<PathBuf, [Version; 2]>;

pub fn history(records: &[Record], is_wanted: impl Fn(&Change) -> bool) -> History {
    let mut history = History::new();
    let changes =
        records.iter().flat_map(|it| it.changes.iter().map(|change| (change, it.overlaps)));
    for (change, record_overlaps) in
        changes.filter(|(it, _)| it.before != it.after && is_wanted(it))
    {
        let steps = history.entry(change.path.clone()).or_default();
        // A long command may have made its change before that of one which ended earlier.
        let came_first = |[before, after]: &[Version; 2]| {
            *before == change.after && *after != change.before && record_overlaps
        };
        let at = steps.len() - usize::from(steps.last().is_some_and(came_first));
        steps.insert(at, [change.before, change.after]);
    }
    history
}

impl Store {
    /// `records` are oldest first. If there are `only` paths, all else stays.
    pub fn plan(&self, records: &[Record], only: &[PathBuf]) -> Result<Plan> {
        let is_wanted = |change: &Change| {
            let is_above =
                |path: &PathBuf| path.starts_with(&change.path) && change.after == Version::Absent;
            only.is_empty()
                || only.iter().any(|path| change.path.starts_with(path) || is_above(path))
        };
        let history = history(records, is_wanted);
        let first = |path: &Path| Some(history.get(path)?.first()?[0]);
        let (mut plan, mut steps) = (Plan::default(), Steps::new());
        for (path, changes) in &history {
            let git = GitPart::of(path);
            let is_new_repository =
                git.is_some_and(|(folder, _)| first(folder) == Some(Version::Absent));
            let (Some([oldest, _]), Some([_, newest])) = (changes.first(), changes.last()) else {
                continue;
            };
            let is_cut = oldest
                .content()
                .zip(newest.content())
                .is_some_and(|(old, new)| new.size < old.size);
            match git.map(|(_, part)| part) {
                Some(GitPart::Lock) => continue,
                Some(GitPart::History) if !is_new_repository => {
                    let is_lost = *oldest != Version::Absent && *newest == Version::Absent;
                    if !is_lost && !is_cut {
                        continue;
                    }
                }
                _ => {}
            }
            let now = self.look(path, *newest)?;
            let (target, left) = self.unwind(path, changes, now.version, now.stamp)?;
            steps.insert(path.clone(), [now.version, target]);
            plan.left.extend(left.map(|left| (path.clone(), left)));
            if target != now.version && target != *oldest {
                plan.merged.insert(path.clone());
            }
        }
        self.follow_stashes(&history, &mut steps, &mut plan)?;
        keep_only_copies(&history, &mut steps, &mut plan);
        keep_filled_folders(&mut steps, &mut plan);
        settle_repositories(&history, &mut steps, &mut plan);
        keep_filled_folders(&mut steps, &mut plan);
        self.provide_folders(&mut steps, &mut plan)?;
        plan.steps.changes = steps
            .into_iter()
            .map(|(path, [before, after])| Change { path, before, after })
            .collect();
        Ok(plan)
    }

    /// Goes back from `now` through the changes, newest first, as far as it can.
    pub(crate) fn unwind(
        &self,
        path: &Path,
        changes: &[[Version; 2]],
        now: Version,
        stamp: u64,
    ) -> Result<(Version, Option<Left>)> {
        if changes.first().is_some_and(|[oldest, _]| *oldest == now) {
            return Ok((now, None));
        } else if matches!(now, Version::Unsaved { .. } | Version::Skipped) {
            return Ok((now, Some(Left::NotSaveable)));
        }
        // Later changes may have been taken back already.
        let count =
            changes.iter().rposition(|[_, after]| *after == now).map_or(changes.len(), |at| at + 1);
        let mut version = now;
        for &[before, after] in changes.iter().take(count).rev() {
            let is_as_left = version == after
                || matches!(after, Version::Unsaved { stamp: its, .. } if its == stamp)
                || version.is_folder() && after.is_folder() && !before.is_folder();
            version = match before {
                Version::Unsaved { .. } | Version::Skipped => {
                    return Ok((version, Some(Left::NoCopy)));
                }
                _ if is_as_left => before,
                _ if version == before => before,
                _ if before.is_folder() && version.is_folder() => version,
                _ => match self.merge(path, [before, after, version])? {
                    Some(merged) => merged,
                    None => return Ok((version, Some(Left::Changed))),
                },
            };
        }
        Ok((version, None))
    }

    /// `now` without the step from `before` to `after`, if the two do not collide.
    fn merge(&self, path: &Path, versions: [Version; 3]) -> Result<Option<Version>> {
        let [before, _, now] = versions;
        let as_file = |mode, bytes: &[u8]| {
            self.objects.put_bytes(bytes).map(|content| Some(Version::File { mode, content }))
        };
        match (GitPart::of(path), path.parent()) {
            (Some((_, GitPart::Index)), Some(folder)) => {
                let bytes = self.bytes_of(versions)?;
                return match git::merge_indexes(folder, bytes.each_ref().map(Vec::as_slice)) {
                    Some(MergedIndex::AsBefore) => Ok(Some(before)),
                    Some(MergedIndex::AsNow) => Ok(Some(now)),
                    Some(MergedIndex::New(index)) => as_file(0o644, &index),
                    None => Ok(None),
                };
            }
            (Some((_, GitPart::StashList)), _) => {
                let bytes = self.bytes_of(versions)?;
                let merged = git::merge_stashes(bytes.each_ref().map(Vec::as_slice));
                return merged.map_or(Ok(None), |(list, _)| as_file(0o644, list.as_bytes()));
            }
            (Some((folder, GitPart::Ref)), _) if now == Version::Absent => {
                // `git gc` has packed it since. A file of its own overrides that.
                let [_, after, _] = self.bytes_of(versions)?;
                let is_same = git::packed(folder, path).is_some_and(|it| it.as_bytes() == after);
                return Ok(is_same.then_some(before));
            }
            _ => {}
        }
        let file = |version| match version {
            Version::File { mode, content } => Some((mode, content)),
            _ => None,
        };
        let [Some(before), Some(after), Some(now)] = versions.map(file) else { return Ok(None) };
        let mode = if now.0 == after.0 { before.0 } else { now.0 };
        if now.1 == after.1 {
            return Ok(Some(Version::File { mode, content: before.1 }));
        } else if before.1 == after.1 || before.1 == now.1 {
            return Ok(Some(Version::File { mode, content: now.1 }));
        } else if [before, after, now].iter().any(|(_, content)| content.size > MOST_MERGED_BYTES) {
            return Ok(None);
        }
        let [before, after, now] = self.bytes_of(versions)?;
        let is_text = [&before, &after, &now].iter().all(|bytes| !bytes.contains(&0));
        let merged = is_text.then(|| diffy::merge_bytes(&after, &now, &before).ok()).flatten();
        merged.map_or(Ok(None), |merged| as_file(mode, &merged))
    }

    fn bytes_of(&self, versions: [Version; 3]) -> Result<[Vec<u8>; 3]> {
        let [before, after, now] = versions
            .map(|version| version.content().map_or(Ok(Vec::new()), |it| self.objects.read(it)));
        Ok([before?, after?, now?])
    }

    /// `refs/stash` only names the last entry of the list.
    fn follow_stashes(&self, history: &History, steps: &mut Steps, plan: &mut Plan) -> Result<()> {
        let is_list = |path: &&PathBuf| matches!(GitPart::of(path), Some((_, GitPart::StashList)));
        for list in history.keys().filter(is_list) {
            let (Some(folder), Some(&[_, target])) = (list.ancestors().nth(3), steps.get(list))
            else {
                continue;
            };
            let (tip, [bytes, ..]) = (folder.join("refs/stash"), self.bytes_of([target; 3])?);
            if plan.merged.contains(list)
                || plan.left.contains_key(&tip) && !plan.left.contains_key(list)
            {
                let (_, newest) = git::merge_stashes([&bytes; 3]).ok_or(Error::Damaged)?;
                let content = newest.map(|id| self.objects.put_bytes(id.as_bytes())).transpose()?;
                let target = content
                    .map_or(Version::Absent, |content| Version::File { mode: 0o644, content });
                plan.left.remove(&tip);
                steps.insert(tip.clone(), [self.look(&tip, target)?.version, target]);
            }
        }
        Ok(())
    }

    /// Whatever is put back needs a real folder, and one that may be written to for a moment.
    fn provide_folders(&self, steps: &mut Steps, plan: &mut Plan) -> Result<()> {
        steps.retain(|_, [now, target]| now != target);
        for (path, [_, target]) in steps.clone() {
            let mut needed = Vec::new();
            for folder in path.ancestors().skip(1) {
                let [now, then] = match steps.get(folder) {
                    Some(step) => *step,
                    None => [self.look(folder, Version::Absent)?.version; 2],
                };
                match then {
                    Version::Folder { mode } if mode & 0o700 != 0o700 => {
                        needed.push((folder, [now, then]))
                    }
                    Version::Folder { .. } => {}
                    _ if target == Version::Absent => {}
                    Version::Absent => {
                        needed
                            .push((folder, [now, if now.is_folder() { now } else { NEW_FOLDER }]));
                        continue;
                    }
                    _ => {
                        needed.clear();
                        steps.remove(&path);
                        plan.left.insert(path.clone(), Left::NoFolder);
                    }
                }
                break;
            }
            steps.extend(needed.into_iter().map(|(folder, step)| (folder.to_owned(), step)));
        }
        Ok(())
    }
}

/// What was moved or packed stays where it is, unless it can be put back where it was.
fn keep_only_copies(history: &History, steps: &mut Steps, plan: &mut Plan) {
    let deleted = plan.left.keys().filter(|path| GitPart::of(path).is_none()).filter_map(|path| {
        let changes = history.get(path)?;
        (changes.last()?[1] == Version::Absent).then_some(changes.first()?[0])
    });
    let lost: Vec<Version> =
        deleted.filter(|it| *it != Version::Absent && !it.is_folder()).collect();
    let has_no_copy = lost.iter().any(|it| matches!(it, Version::Unsaved { .. }));
    for (path, [now, target]) in steps.iter_mut().filter(|(path, _)| GitPart::of(path).is_none()) {
        let is_file = matches!(now, Version::File { .. });
        if is_file && *target == Version::Absent && (has_no_copy || lost.contains(now)) {
            *target = *now;
            plan.left.insert(path.clone(), Left::OnlyCopy);
        }
    }
}

/// A folder goes only if all in it goes.
fn keep_filled_folders(steps: &mut Steps, plan: &mut Plan) {
    for (path, [now, target]) in steps.clone().into_iter().rev() {
        let goes = |entry: std::io::Result<fs::DirEntry>| {
            let step = entry.ok().and_then(|entry| steps.get(&entry.path()));
            step.is_some_and(|[_, target]| *target == Version::Absent)
        };
        if now.is_folder()
            && !target.is_folder()
            && !fs::read_dir(&path).is_ok_and(|mut all| all.all(goes))
        {
            steps.insert(path.clone(), [now; 2]);
            plan.left.insert(path, Left::NotEmpty);
        }
    }
}

/// A repository's refs, index and stash fit each other, so they go back together or not at all.
fn settle_repositories(history: &History, steps: &mut Steps, plan: &mut Plan) {
    let mut stuck = BTreeSet::new();
    for (path, [now, target]) in steps.iter() {
        let Some((folder, part)) = GitPart::of(path) else { continue };
        let is_left = plan.left.contains_key(path);
        let is_locked = || {
            [path.with_added_extension("lock"), folder.join("index.lock")]
                .iter()
                .any(|it| it.exists())
        };
        let is_stuck = match part {
            _ if path == folder => is_left,
            GitPart::Ref | GitPart::Index | GitPart::StashList if !now.is_folder() => {
                is_left || now != target && is_locked()
            }
            _ => false,
        };
        // A branch that the action only created may have been checked out since.
        let strands_head = part == GitPart::Ref
            && *target == Version::Absent
            && !history.contains_key(&folder.join("logs/HEAD"))
            && !history.contains_key(&folder.join("HEAD"))
            && !history.contains_key(&folder.join("packed-refs"))
            && git::branch_of(folder).is_some_and(|branch| folder.join(branch) == *path);
        if is_stuck || strands_head {
            stuck.insert(folder.to_owned());
        }
    }
    // A linked worktree stays with the repository that still lists it.
    let is_link_to_stuck = |path: &&PathBuf| {
        let link = path.ends_with(".git").then(|| fs::read_to_string(path).ok()).flatten();
        let target = link.as_ref().and_then(|link| link.trim_end().strip_prefix("gitdir: "));
        target.is_some_and(|target| stuck.iter().any(|it| Path::new(target).starts_with(it)))
    };
    let trees = steps.keys().filter(is_link_to_stuck).filter_map(|link| link.parent());
    for tree in Vec::from_iter(trees.map(Path::to_owned)) {
        steps.retain(|path, _| !path.starts_with(&tree));
        plan.left.insert(tree, Left::Repository);
    }
    let is_new = |folder: &Path| {
        history.get(folder).and_then(|it| it.first()).is_some_and(|[it, _]| !it.is_folder())
    };
    steps.retain(|path, [now, _]| match GitPart::of(path) {
        Some((folder, _)) if stuck.contains(folder) && is_new(folder) => false,
        Some((folder, part)) if stuck.contains(folder) => {
            part == GitPart::Setting || part == GitPart::History && *now == Version::Absent
        }
        _ => true,
    });
    let is_named = |path: &Path, left: Left| match GitPart::of(path) {
        Some((_, part)) => part == GitPart::Setting || left == Left::NoCopy,
        None => true,
    };
    plan.left.retain(|path, left| is_named(path, *left));
    plan.left.extend(stuck.into_iter().map(|folder| (folder, Left::Repository)));
}
