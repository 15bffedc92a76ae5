//! What a sandbox may do with each path, worked out once for every platform.

mod grants;
mod leftovers;
mod links;
mod patterns;
mod pnpm;
mod repositories;
mod rules;
mod session;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::iter::zip;
use std::ops::Bound;
use std::path::{Path, PathBuf};

pub use grants::Grants;
pub use leftovers::remove_leftovers;
pub use pnpm::{PNPM_STORE, setting};
pub use repositories::Repository;
pub use rules::Rules;
use sneck_catalog::{AGENTS, CREDENTIAL_STORES};

use self::links::{Resolver, links_on};

/// A longer file of settings is hidden whole.
const LONGEST_MASKED: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// The path itself can be neither renamed nor removed.
    Write,
    /// Read-only, but git may check out the team's version.
    Setting,
    /// A read-only copy without its secrets.
    Masked,
    /// Looks empty.
    Hidden,
    /// Cannot be opened, so that neither git nor sneck takes it for empty.
    Barred,
    /// Empty at first, and the sandbox's own.
    Temp,
}

/// Each entry holds for all below it, down to the next. All else can be read.
#[derive(Default)]
pub struct Layout {
    /// A parent sorts before its children. Some paths do not exist.
    pub places: BTreeMap<PathBuf, Access>,
    /// What each masked file holds.
    pub masked: BTreeMap<PathBuf, String>,
    /// The `Temp` places that start as a copy of the user's, and where their changes are kept.
    pub overlays: BTreeMap<PathBuf, PathBuf>,
    pub workspace: Vec<PathBuf>,
    pub repositories: Vec<Repository>,
    pub rules: Rules,
}

impl Layout {
    pub fn plan(grants: &Grants, rules: Rules) -> Self {
        let (mut layout, mut resolver) = (Self::default(), Resolver::default());
        layout.places.extend(grants.temp.iter().map(|path| (path.clone(), Access::Temp)));
        layout.share_temp(grants);
        for path in &grants.needed {
            let is_entry_of_temp = |entry: &&Path| {
                grants.temp.iter().any(|temp| Some(temp.as_path()) == entry.parent())
            };
            layout.places.extend(
                path.ancestors().find(is_entry_of_temp).map(|it| (it.into(), Access::Read)),
            );
        }
        for path in &grants.read {
            if layout.access(path) == Access::Temp {
                layout.places.insert(path.clone(), Access::Read);
            }
        }
        let is_run = |name| grants.agent_folders().any(|(_, agent)| agent.name == name);
        let others = AGENTS.iter().filter(|agent| !is_run(agent.name));
        let with_tokens = others.flat_map(|agent| agent.settings_with_tokens());
        let mut secrets = in_home(grants, sneck_catalog::credentials().chain(with_tokens));
        secrets.extend(grants.logins());
        let real_secrets: Vec<_> = secrets.iter().map(|path| resolver.real(path)).collect();
        let is_allowed = |path: &PathBuf| {
            [&grants.read, &grants.write, &grants.own_logins].iter().any(|list| list.contains(path))
        };
        let (opened, closed): (Vec<_>, Vec<_>) =
            real_secrets.iter().partition(|path| is_allowed(path));
        let barred: Vec<_> = grants.barred.iter().map(|path| resolver.real(path)).collect();
        let is_open =
            |path: &&PathBuf| !closed.iter().copied().chain(&barred).any(|it| path.starts_with(it));
        let projects = projects(grants);
        layout.repositories = projects.iter().filter_map(|it| Repository::at(it)).collect();
        // A linked worktree or a submodule has its history outside.
        let own = layout.repositories.iter().filter(|it| grants.workspace.contains(&it.tree));
        let own = own.filter(|it| it.history != it.tree.join(".git"));
        let histories: Vec<_> = own
            .map(|it| it.history.clone())
            .filter(|it| !grants.workspace.iter().any(|folder| it.starts_with(folder)))
            .collect();
        let writable: Vec<_> = grants
            .workspace
            .iter()
            .chain(&histories)
            .filter(is_open)
            .chain(&grants.write)
            .collect();
        layout.places.extend(writable.iter().map(|path| ((*path).clone(), Access::Write)));

        // Each as it really is, as it was written, and what it is to be.
        let mut changes: Vec<_> = zip(barred, grants.barred.clone())
            .map(|(real, path)| (real, path, Access::Barred))
            .collect();
        let is_closed = |real: &PathBuf| !opened.iter().any(|open| real.starts_with(open));
        let hidden = zip(real_secrets.clone(), secrets).filter(|(real, _)| is_closed(real));
        changes.extend(hidden.map(|(real, path)| (real, path, Access::Hidden)));
        changes.extend(
            rules.find(grants).into_iter().map(|(path, to)| (resolver.real(&path), path, to)),
        );
        for path in settings(grants, projects, &layout.repositories, &writable) {
            let real = resolver.real(&path);
            let is_exposed = real != path
                || writable
                    .iter()
                    .copied()
                    .chain(&grants.shared_temp)
                    .any(|it| real.starts_with(it));
            if is_exposed && !grants.write.contains(&real) {
                let is_projects = layout.is_in_work_tree(&path)
                    && layout.is_in_work_tree(&real)
                    && real != grants.binary
                    && !grants.agent_folders().any(|(folder, _)| real.starts_with(folder));
                changes.push((
                    real,
                    path,
                    if is_projects { Access::Setting } else { Access::Read },
                ));
            }
        }
        // Parents come first, since a path that is closed already must not be mounted on again.
        changes.sort_by(|one, other| one.0.cmp(&other.0));
        let mut ends = Vec::new();
        for (real, written, to) in changes {
            let applies = match layout.access(&real) {
                Access::Write => true,
                Access::Setting => to != Access::Setting,
                Access::Read => !matches!(to, Access::Read | Access::Setting),
                Access::Masked | Access::Hidden | Access::Barred | Access::Temp => false,
            };
            if to == Access::Setting && real != written {
                let links: Vec<_> = links_on(&written)
                    .into_iter()
                    .filter(|it| layout.access(it) == Access::Write)
                    .collect();
                layout.places.extend(links.into_iter().map(|link| (link, to)));
            } else if real != written {
                ends.extend(links_on(&written));
            }
            if applies {
                ends.extend(
                    (to != Access::Setting && resolver.found(&written)).then(|| real.clone()),
                );
                layout.places.insert(real, to);
            }
        }
        for path in &grants.read {
            if layout.access(path) == Access::Hidden {
                layout.places.insert(path.clone(), Access::Read);
            }
        }
        layout.mask(grants, &mut resolver, is_allowed);
        // An agent's plans and its checkouts are no settings.
        let scratch = AGENTS.iter().flat_map(|agent| agent.scratch).map(|it| it.to_string());
        for path in patterns::expand(&scratch.collect::<Vec<_>>(), &None, &grants.workspace) {
            if layout.access(&path) == Access::Setting && !path.is_symlink() {
                layout.places.insert(path, Access::Write);
            }
        }
        // Only Linux can put a folder of the sandbox's own in such a place.
        for (folder, agent) in grants.agent_folders().filter(|_| cfg!(target_os = "linux")) {
            let sourced = agent.sourced.iter().map(|name| folder.join(name));
            let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_dir());
            layout.places.extend(sourced.filter(is_folder).map(|path| (path, Access::Temp)));
        }
        // Unless the folders and links on the way are pinned, they can be moved aside and replaced.
        for step in ends.iter().flat_map(|end| end.ancestors()) {
            if layout.access(step) == Access::Write {
                layout.places.insert(step.into(), Access::Write);
            }
        }
        Self { rules, workspace: grants.workspace.clone(), ..layout }
    }

    /// Gives package managers their settings, such as the company's registry, without the tokens.
    fn mask(
        &mut self,
        grants: &Grants,
        resolver: &mut Resolver,
        is_allowed: impl Fn(&PathBuf) -> bool,
    ) {
        let stores = CREDENTIAL_STORES
            .iter()
            .filter(|store| store.has_settings)
            .flat_map(|store| store.paths);
        for path in in_home(grants, stores.chain(sneck_catalog::REGISTRY_SETTINGS).copied()) {
            let real = resolver.real(&path);
            let is_hidden = self.places.get(&real) == Some(&Access::Hidden);
            let is_small =
                real.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_MASKED);
            if is_small
                && !is_allowed(&real)
                && (is_hidden || self.access(&real) == Access::Read)
                && let Ok(bytes) = fs::read(&real)
            {
                let text = String::from_utf8_lossy(&bytes);
                let clean = sneck_flow::without_secrets(&text);
                // In UTF-16, no secret would have been found.
                if (is_hidden || clean != text) && !text.contains('\0') {
                    self.places.insert(real.clone(), Access::Masked);
                    self.masked.insert(real, clean);
                }
            }
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.places.get(above)).copied().unwrap_or(Access::Read)
    }

    /// Whether it lies in a folder that can be written, be it guarded itself or not.
    pub fn is_in_writable(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.places.get(above) == Some(&Access::Write))
    }

    pub fn guarded_below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        let after = self.places.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        let below = after.take_while(move |(path, _)| path.starts_with(folder));
        below.filter(|(_, access)| **access != Access::Write).map(|(path, _)| path.as_path())
    }

    fn is_in_work_tree(&self, path: &Path) -> bool {
        let repositories = || self.repositories.iter();
        repositories().any(|it| path.starts_with(&it.tree))
            && !repositories().any(|it| path.starts_with(&it.history))
            && !path.iter().any(|name| name == ".git")
    }
}

fn in_home<'a>(grants: &Grants, patterns: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let patterns = patterns::with_moved(patterns, &grants.surroundings);
    patterns::expand(&patterns, &grants.user_home, grants.user_home.as_slice())
}

/// The folders in which an agent may be started: the workspace, the repositories directly in it,
/// and the way down to the working directory.
fn projects(grants: &Grants) -> Vec<PathBuf> {
    let mut projects = grants.workspace.clone();
    for folder in grants.workspace.iter().chain(&grants.write) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        projects.extend(folders.map(|entry| entry.path()).filter(|it| it.join(".git").exists()));
    }
    let is_within = |path: &&Path| grants.workspace.iter().any(|it| path.starts_with(it));
    projects.extend(
        Path::new(grants.surroundings.cwd.as_str())
            .ancestors()
            .filter(is_within)
            .map(Path::to_owned),
    );
    projects.sort();
    projects.dedup();
    projects
}

/// Whatever says what runs later, in the folders that can be written.
fn settings(
    grants: &Grants,
    projects: Vec<PathBuf>,
    repositories: &[Repository],
    writable: &[&PathBuf],
) -> Vec<PathBuf> {
    let known = sneck_catalog::agent_settings().chain(sneck_catalog::runs_later());
    let known = patterns::with_moved(known, &grants.surroundings);
    let mut paths = vec![grants.binary.clone()];
    for project in &projects {
        // As a whole, so that no file of settings can be added to them.
        let folders = AGENTS.iter().flat_map(|agent| agent.project_folders);
        paths.extend(folders.chain(&[".sneck.yaml"]).map(|name| project.join(name)));
        // In a linked worktree, this file says where the hooks and the config are.
        paths.extend(Some(project.join(".git")).filter(|git| git.is_file()));
    }
    paths.extend(repositories.iter().flat_map(|repository| repository.settings(&known)));
    for (folder, agent) in grants.agent_folders() {
        paths.extend(agent.loaded.iter().chain(agent.overrides).map(|name| folder.join(name)));
        paths.extend(grants::agents::code_in(folder));
    }
    // What is allowed may itself be a `.git` or an agent's folder.
    let parents = writable.iter().filter_map(|path| path.parent()).map(Path::to_owned);
    let mut anchors: Vec<_> =
        projects.into_iter().chain(parents).chain(grants.write.clone()).collect();
    anchors.extend(grants.user_home.clone());
    anchors.sort();
    anchors.dedup();
    paths.extend(patterns::expand(&known, &grants.user_home, &anchors));
    // Where there is no repository, `git init` may make one.
    paths.retain(|path| {
        path.ancestors().all(|step| !step.ends_with(".git") || step.is_dir() || step == path)
    });
    paths
}
