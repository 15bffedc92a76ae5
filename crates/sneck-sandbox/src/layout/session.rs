//! How a session's sandbox differs: it shares the temporary folders, and works on copies of the
//! user's package caches.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sneck_catalog::packages::CACHES;

use super::pnpm::{PNPM_STORE, Pnpm};
use super::{Access, Grants, Layout};

const IN_LIBRARY: [(&str, &str); 3] =
    [("PIP_CACHE_DIR", "pip"), ("DENO_DIR", "deno"), ("npm_config_devdir", "node-gyp")];

impl Grants {
    /// The agent's own tools put files there for its commands, and read what those leave.
    pub fn share_temp(&mut self) {
        self.shared_temp = std::mem::take(&mut self.temp);
        let is_narrow =
            |temp: &PathBuf| self.user_home.as_ref().is_none_or(|it| !it.starts_with(temp));
        let own = self.surroundings.temp.iter().map(sneck_os::path::native).filter(is_narrow);
        let own = Vec::from_iter(own.filter(|temp| temp.is_dir() && !temp.starts_with("/dev")));
        self.shared_temp.extend(own);
    }
}

impl Layout {
    /// The user's home and programs stay as they are, should they lie in a temporary folder.
    pub(super) fn share_temp(&mut self, grants: &Grants) {
        self.places.extend(grants.shared_temp.iter().map(|path| (path.clone(), Access::Write)));
        for path in &grants.needed {
            let is_open = grants.workspace.iter().any(|it| path.starts_with(it));
            if !is_open && !self.places.contains_key(path) && self.access(path) == Access::Write {
                self.places.insert(path.clone(), Access::Read);
            }
        }
    }

    /// What is written to a cache goes to `changes`. Gives the variables for the caches that the
    /// user does not have, which are kept in `own`.
    pub fn for_session(
        &mut self,
        grants: &Grants,
        changes: &Path,
        own: Option<&Path>,
    ) -> Vec<(&'static str, OsString)> {
        let mut variables = Vec::new();
        for (variable, usual, below) in CACHES {
            let set = [variable.to_string(), variable.to_ascii_uppercase()]
                .into_iter()
                .find_map(env::var_os);
            let set =
                set.and_then(|paths| env::split_paths(&paths).next()).filter(|it| it.is_absolute());
            let usual =
                grants.user_home.as_ref().map(|home| home.join(usual.trim_start_matches("~/")));
            let Some(top) = set.or(usual) else { continue };
            if !self.overlay(grants, &top.join(below), changes) && self.access(&top) == Access::Read
            {
                let own = own.map(|own| own.join(variable.to_ascii_lowercase()));
                variables.extend(own.map(|own| (*variable, own.into())));
            }
        }
        if !grants.surroundings.system.is_linux() {
            // These lie in `~/Library`, which no variable moves as a whole.
            for (variable, name) in IN_LIBRARY {
                variables.extend(own.map(|own| (variable, own.join(name).into())));
            }
        } else if let Some(pnpm) = own.and_then(|_| Pnpm::find(grants)) {
            self.overlay(grants, &pnpm.home, changes);
            let store = pnpm.store.filter(|store| self.overlay(grants, store, changes));
            variables.extend(store.map(|store| (PNPM_STORE, store.into())));
        }
        // A program must not take a folder that is full for empty.
        self.places
            .values_mut()
            .filter(|it| **it == Access::Hidden)
            .for_each(|it| *it = Access::Barred);
        // Unless the folders on the way are pinned, they can be moved aside and replaced.
        let ends = self.places.keys().filter(|end| end.exists());
        let steps =
            ends.flat_map(|end| end.ancestors().skip(1)).filter(|it| self.is_in_temp(grants, it));
        let pins = Vec::from_iter(steps.map(|step| (step.to_owned(), Access::Write)));
        self.places.extend(pins);
        variables
    }

    /// Whether the sandbox can use the folder: it is there, and the system has overlays.
    fn overlay(&mut self, grants: &Grants, folder: &Path, changes: &Path) -> bool {
        let cache = folder.canonicalize().ok().filter(|_| grants.surroundings.system.is_linux());
        let Some(cache) = cache else { return false };
        let holds_home = grants.user_home.as_ref().is_some_and(|home| home.starts_with(&cache));
        if !holds_home && (self.access(&cache) == Access::Read || self.is_in_temp(grants, &cache)) {
            self.places.insert(cache.clone(), Access::Temp);
            self.overlays.insert(cache, changes.join(self.overlays.len().to_string()));
        }
        true
    }

    fn is_in_temp(&self, grants: &Grants, path: &Path) -> bool {
        self.access(path) == Access::Write
            && grants.shared_temp.iter().any(|temp| path.starts_with(temp))
            && !self.is_in_workspace(path)
            && !grants.write.iter().any(|allowed| path.starts_with(allowed))
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        self.workspace.iter().any(|folder| path.starts_with(folder))
    }
}
