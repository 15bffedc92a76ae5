//! Whether all that lies at a path can be had again: it is committed and unchanged, or build output.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sneck_os::path::canonical;
use sneck_undo::build_output::{self, IsOutput};

use super::git::{Blob, Git};
use super::{read_text, repository_of};

/// What is not shown to be recoverable in this time, or within these sizes, is not.
const TIME: Duration = Duration::from_secs(5);
const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 512 << 20;

/// The paths that are recoverable, each with whether it holds build output. Git is asked about all
/// the paths of one repository at once.
pub fn among<'a>(paths: impl Iterator<Item = &'a Path>) -> HashMap<PathBuf, bool> {
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    let deadline = Instant::now() + TIME;
    for path in paths.filter(|path| path.iter().all(|name| name != ".git")) {
        let is_worktree = is_spare_worktree(path, deadline);
        let root = if is_worktree { Some(path) } else { path.parent().and_then(repository_of) };
        by_repository.entry(root).or_default().push(path);
    }
    let in_repository = |(root, paths): (Option<&Path>, Vec<&Path>)| {
        let git = root.map(|root| Git { root, deadline });
        Survey::new(git, &paths).map(|survey| survey.recoverable(&paths)).unwrap_or_default()
    };
    by_repository.into_iter().flat_map(in_repository).collect()
}

/// Whether this is a linked worktree whose commits outlive it, since some ref holds them.
fn is_spare_worktree(root: &Path, deadline: Instant) -> bool {
    let is_linked = |link: String| {
        let folder = root.join(link.strip_prefix("gitdir:").unwrap_or_default().trim());
        folder.join("commondir").is_file()
            && canonical(folder).is_ok_and(|folder| !folder.starts_with(root))
    };
    let holders = ["for-each-ref", "--count=1", "--contains=HEAD"];
    !root.is_symlink()
        && read_text(&root.join(".git")).is_some_and(is_linked)
        && Git { root, deadline }.answer(&holders, "").is_some_and(|refs| !refs.is_empty())
}

struct Survey<'a> {
    git: Option<Git<'a>>,
    committed: BTreeMap<PathBuf, Blob>,
    files_left: usize,
    bytes_left: u64,
}

/// What must hold for one path to be recoverable.
#[derive(Default)]
struct Requirements {
    unchanged: Vec<PathBuf>,
    ignored: Vec<PathBuf>,
    has_output: bool,
}

impl<'a> Survey<'a> {
    fn new(git: Option<Git<'a>>, paths: &[&Path]) -> Option<Self> {
        let mut survey =
            Self { git, committed: BTreeMap::new(), files_left: MAX_FILES, bytes_left: MAX_BYTES };
        if let Some(git) = &survey.git {
            // A `dist` with a committed file anywhere in it is not output.
            let widest = |&path| survey.outputs_around(path).last().map_or(path, |(it, _)| it);
            let mut asked: BTreeSet<&Path> = paths.iter().map(widest).collect();
            // Asked for no path, git lists them all.
            if asked.contains(git.root) {
                asked.clear();
            }
            survey.committed = git.committed(&Vec::from_iter(asked))?;
        }
        Some(survey)
    }

    fn recoverable(mut self, paths: &[&Path]) -> Vec<(PathBuf, bool)> {
        let candidates: Vec<(&Path, Requirements)> =
            paths.iter().filter_map(|&path| Some((path, self.conditions(path)?))).collect();
        let all = |pick: fn(&Requirements) -> &Vec<PathBuf>| {
            let paths = candidates.iter().flat_map(|(_, conditions)| pick(conditions));
            Vec::from_iter(paths.map(PathBuf::as_path).collect::<BTreeSet<_>>())
        };
        let (files, outputs) = (all(|it| &it.unchanged), all(|it| &it.ignored));
        let git_for = |paths: &[&Path]| self.git.as_ref().filter(|_| !paths.is_empty());
        let ids = git_for(&files).and_then(|git| git.ids(&files)).unwrap_or_default();
        let ids: HashMap<&Path, String> = files.into_iter().zip(ids).collect();
        let ignored = git_for(&outputs).and_then(|git| git.ignored(&outputs));
        let ignored: HashSet<PathBuf> = ignored.into_iter().flatten().collect();

        let is_unchanged = |file: &PathBuf| {
            ids.get(file.as_path()) == self.committed.get(file).map(|blob| &blob.id)
        };
        let holds = |conditions: &Requirements| {
            conditions.unchanged.iter().all(is_unchanged)
                && conditions.ignored.iter().all(|output| ignored.contains(output))
        };
        let recoverable = candidates.iter().filter(|(_, it)| holds(it));
        recoverable.map(|(path, it)| (path.to_path_buf(), it.has_output)).collect()
    }

    /// `None` as soon as something turns up that would be lost.
    fn conditions(&mut self, top: &Path) -> Option<Requirements> {
        let mut conditions = Requirements::default();
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            self.files_left = self.files_left.checked_sub(1)?;
            // Only a linked worktree is surveyed from its own root, and its history lies elsewhere.
            if self.git.as_ref().is_some_and(|git| git.root == top) && path == top.join(".git") {
                continue;
            }
            let name = path.file_name().filter(|&name| name != ".git")?;
            let outputs =
                self.outputs_around(&path).take_while(|(it, _)| path == top || *it == path);
            let untracked = outputs.filter(|(output, _)| !self.has_commits_within(output));
            if let Some((output, is_output)) = untracked.min_by_key(|it| it.1 != IsOutput::Yes) {
                if build_output::is_precious(name) || build_output::holds_something_precious(&path)
                {
                    return None;
                }
                conditions.has_output = true;
                conditions
                    .ignored
                    .extend((is_output == IsOutput::IfIgnored).then(|| output.into()));
                continue;
            }
            let entry = fs::symlink_metadata(&path).ok()?;
            if entry.is_dir() {
                for child in fs::read_dir(&path).ok()?.take(MAX_FILES) {
                    pending.push(child.ok()?.path());
                }
                continue;
            }
            let blob =
                self.committed.get(&path).filter(|blob| blob.is_link == entry.is_symlink())?;
            if blob.is_link {
                self.git.as_ref()?.id_of_link(&path).filter(|id| *id == blob.id)?;
                continue;
            }
            self.bytes_left = self.bytes_left.checked_sub(entry.len())?;
            let is_one_line = !path.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_control);
            conditions.unchanged.push((entry.is_file() && is_one_line).then_some(path)?);
        }
        Some(conditions)
    }

    /// The path and the directories above it, inside the repository, that are named like output.
    fn outputs_around<'p>(&self, path: &'p Path) -> impl Iterator<Item = (&'p Path, IsOutput)> {
        let root = self.git.as_ref().map(|git| git.root);
        let inside = path.ancestors().take_while(move |&it| Some(it) != root);
        inside.map(|it| (it, build_output::judge(it))).filter(|&(_, it)| it != IsOutput::No)
    }

    fn has_commits_within(&self, path: &Path) -> bool {
        let mut later = self.committed.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        later.next().is_some_and(|(file, _)| file.starts_with(path))
    }
}
