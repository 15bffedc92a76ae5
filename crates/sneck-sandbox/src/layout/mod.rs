//! What a sandbox may do with each path, worked out once for every platform.

mod agents;
mod grants;
mod links;
mod patterns;
mod placeholders;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::iter::zip;
use std::path::{Path, PathBuf};

pub use grants::Grants;
pub use placeholders::Placeholders;
use sneck_policy::SensitivePaths;

use self::links::{Resolver, links_on};

/// In a workspace these are read-only as a whole, so that no settings file can be added to them.
const AGENT_FOLDERS: [&str; 5] = [".claude", ".codex", ".cursor", ".gemini", ".vscode"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// The path itself can be neither renamed nor removed.
    Write,
    /// Looks empty.
    Hidden,
    /// Cannot be entered, so that sneck's own commands do not take it for a fresh home.
    Barred,
    /// Empty at first, and the sandbox's own.
    Temp,
}

/// Each entry holds for all below it, down to the next. All else can be read.
#[derive(Debug, Default)]
pub struct Layout {
    /// A parent sorts before its children. Some paths do not exist.
    pub places: BTreeMap<PathBuf, Access>,
}

impl Layout {
    pub fn plan(grants: &Grants, sensitive: &SensitivePaths) -> Self {
        let (mut layout, mut resolver) = (Self::default(), Resolver::default());
        layout.places.extend(grants.temp.iter().map(|path| (path.clone(), Access::Temp)));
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
        let mut secrets = patterns::expand(
            &sensitive.credentials,
            &grants.user_home,
            grants.user_home.as_slice(),
        );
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
        let writable: Vec<_> =
            grants.workspace.iter().filter(is_open).chain(&grants.write).collect();
        layout.places.extend(writable.iter().map(|path| ((*path).clone(), Access::Write)));

        // Each as it really is, as it was written, and what it is to be.
        let mut changes: Vec<_> = zip(barred, grants.barred.clone())
            .map(|(real, path)| (real, path, Access::Barred))
            .collect();
        let is_closed = |real: &PathBuf| !opened.iter().any(|open| real.starts_with(open));
        let hidden = zip(real_secrets.clone(), secrets).filter(|(real, _)| is_closed(real));
        changes.extend(hidden.map(|(real, path)| (real, path, Access::Hidden)));
        for path in settings(grants, &writable, sensitive) {
            let real = resolver.real(&path);
            let is_exposed = real != path || writable.iter().any(|it| real.starts_with(it));
            if is_exposed && !grants.write.contains(&real) {
                changes.push((real, path, Access::Read));
            }
        }
        // Parents come first, since a path that is closed already must not be mounted on again.
        changes.sort_by(|one, other| one.0.cmp(&other.0));
        let mut ends = Vec::new();
        for (real, written, to) in changes {
            let applies = match layout.access(&real) {
                Access::Write => true,
                Access::Read => to != Access::Read,
                Access::Hidden | Access::Barred | Access::Temp => false,
            };
            if real != written {
                ends.extend(links_on(&written));
            }
            if applies {
                ends.extend(resolver.found(&written).then(|| real.clone()));
                layout.places.insert(real, to);
            }
        }
        for path in &grants.read {
            if layout.access(path) == Access::Hidden {
                layout.places.insert(path.clone(), Access::Read);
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
        layout
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.places.get(above)).copied().unwrap_or(Access::Read)
    }
}

/// Whatever says what runs later, in the folders that can be written.
fn settings(grants: &Grants, writable: &[&PathBuf], sensitive: &SensitivePaths) -> Vec<PathBuf> {
    let mut projects = grants.workspace.clone();
    for folder in grants.workspace.iter().chain(&grants.write) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        projects.extend(folders.map(|entry| entry.path()).filter(|it| it.join(".git").exists()));
    }
    let mut paths = vec![grants.binary.clone()];
    for project in &projects {
        paths.extend(AGENT_FOLDERS.iter().chain(&[".sneck.yaml"]).map(|name| project.join(name)));
        // In a linked worktree, this file says where the hooks and the config are.
        paths.extend(Some(project.join(".git")).filter(|git| git.is_file()));
    }
    for (folder, agent) in grants.agent_folders() {
        paths.extend(agent.settings.iter().chain(agent.overrides).map(|name| folder.join(name)));
        paths.extend(agents::code_in(folder));
    }
    // What is allowed may itself be a `.git` or an agent's folder.
    let parents = writable.iter().filter_map(|path| path.parent()).map(Path::to_owned);
    let mut anchors: Vec<_> =
        projects.into_iter().chain(parents).chain(grants.write.clone()).collect();
    anchors.extend(grants.user_home.clone());
    anchors.sort();
    anchors.dedup();
    paths.extend(patterns::expand(&sensitive.settings, &grants.user_home, &anchors));
    paths
}
