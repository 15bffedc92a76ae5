//! The user's rules on paths, as they hold for a process.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use sneck_core::{EffectKind, PathRule};
use sneck_os::file::real_path;
use sneck_policy::PathMatcher;

use super::{Access, Grants};

/// No program starts without these, so a rule reaches into them only by naming a path there.
const SYSTEM: [&str; 14] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/etc",
    "/nix",
    "/dev",
    "/proc",
    "/sys",
    "/System",
    "/Library",
    "/private/etc",
];
/// Where the search stops. On Linux, what it has not found is still refused when it is opened.
const MOST_ENTRIES: usize = 20_000;
const MOST_FOUND: usize = 1_000;

#[derive(Default)]
pub struct Rules(Vec<PathMatcher>);

impl Rules {
    /// Allowing a path answers a rule that asks about it.
    pub fn new(rules: Vec<PathRule>, grants: &Grants) -> Result<Self> {
        let real = |path: &str| real_path(path.as_ref()).to_string_lossy().into_owned();
        let compile = |rule: PathRule| {
            let read = grants.read.iter().filter(|_| rule.kind == EffectKind::Read);
            let allowed: Vec<_> = read.chain(&grants.write).filter(|_| !rule.denies).collect();
            let mut matcher = PathMatcher::new(rule, &grants.surroundings, real)?;
            allowed.iter().try_for_each(|path| matcher.lift(&path.to_string_lossy()))?;
            Ok(matcher)
        };
        rules.into_iter().map(compile).collect::<Result<_, String>>().map(Self).map_err(Error::msg)
    }

    /// The rule that forbids this use of a real path.
    pub fn against(&self, path: &Path, kind: EffectKind) -> Option<&PathRule> {
        let mut rules = self.0.iter().filter(|it| it.rule.kind == kind && is_in_reach(it, path));
        rules.find(|it| it.covers(&path.to_string_lossy())).map(|it| &it.rule)
    }

    /// Whether a rule on reading covers more than can be found at the start.
    pub fn needs_each_read(&self) -> bool {
        let is_found =
            |it: &PathMatcher| it.is_literal() && it.roots().all(|it| Path::new(it).exists());
        self.0.iter().any(|it| it.rule.kind == EffectKind::Read && !is_found(it))
    }

    /// What the rules cover now, nearest first.
    pub(super) fn find(&self, grants: &Grants) -> Vec<(PathBuf, Access)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let projects = || grants.workspace.iter().chain(&grants.write);
        let roots = self.0.iter().flat_map(PathMatcher::roots).map(PathBuf::from);
        let mut pending: VecDeque<_> =
            roots.chain(projects().cloned()).chain(["/".into()]).collect();
        let mut entries = 0;
        while let Some(path) = pending.pop_front().filter(|_| found.len() < MOST_FOUND) {
            let rules = || self.0.iter().filter(|it| is_in_reach(it, &path));
            let text = path.to_string_lossy();
            let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
            if grants.temp.contains(&path) || !seen.insert(path.clone()) {
                continue;
            }
            let closes = |kind| {
                let is_whole =
                    |it: &PathMatcher| !is_folder || text != "/" && !it.has_exception_in(&text);
                rules().any(|it| it.rule.kind == kind && it.covers(&text) && is_whole(it))
            };
            // A root is looked at under its real path, which is also the one that can be allowed.
            let leads_to_root = || {
                let real = real_path(&path);
                real != path && rules().flat_map(PathMatcher::roots).any(|it| real == Path::new(it))
            };
            if closes(EffectKind::Read) && !leads_to_root() {
                found.push((path, Access::Barred));
                continue;
            }
            let is_read_only = closes(EffectKind::Write);
            let is_project = projects().any(|it| path.starts_with(it));
            let goes_on = |it: &PathMatcher| {
                (it.rule.kind == EffectKind::Read || is_project && !is_read_only)
                    && it.reaches_into(&text, is_project)
            };
            if is_folder && entries < MOST_ENTRIES && rules().any(goes_on) {
                let listed = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(listed.map(|entry| entry.path()).inspect(|_| entries += 1));
            }
            found.extend(is_read_only.then_some((path, Access::Read)));
        }
        found
    }
}

fn is_in_reach(rule: &PathMatcher, path: &Path) -> bool {
    let Some(system) = SYSTEM.iter().find(|folder| path.starts_with(folder)) else { return true };
    rule.roots().any(|root| path.starts_with(root) && Path::new(root).starts_with(system))
        || rule.workspace().any(|folder| path.starts_with(folder))
}
