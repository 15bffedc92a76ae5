//! Where paths really lead.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const MOST_LINKS: usize = 40;

/// Hundreds of paths share a few folders, so each folder is looked at once.
#[derive(Default)]
pub struct Resolver(HashMap<OsString, (PathBuf, bool)>);

impl Resolver {
    /// Also for a path that does not exist.
    pub fn real(&mut self, path: &Path) -> PathBuf {
        let is_new = |step: &&Path| !self.0.contains_key(step.as_os_str());
        let steps: Vec<_> = path.ancestors().take_while(is_new).collect();
        let known = path.ancestors().nth(steps.len()).and_then(|it| self.0.get(it.as_os_str()));
        let (mut real, mut exists) = known.cloned().unwrap_or((PathBuf::new(), true));
        for step in steps.into_iter().rev() {
            real.extend(step.components().next_back());
            let found = exists.then(|| real.symlink_metadata().ok()).flatten();
            exists = found.is_some();
            if found.is_some_and(|found| found.is_symlink() || step.file_name().is_none()) {
                real = real.canonicalize().unwrap_or(real);
            }
            self.0.insert(step.into(), (real.clone(), exists));
        }
        real
    }

    /// Whether a path that has been resolved was there.
    pub fn found(&self, path: &Path) -> bool {
        self.0.get(path.as_os_str()).is_some_and(|(_, exists)| *exists)
    }
}

/// A symlink on the way to `path` that an earlier run could have made, to widen the next one.
pub fn planted_link(path: &Path, changeable: &[PathBuf]) -> Option<PathBuf> {
    links_on(path).into_iter().find(|link| changeable.iter().any(|it| link.starts_with(it)))
}

/// Where each symlink lies that is followed on the way to `path`.
pub fn links_on(path: &Path) -> Vec<PathBuf> {
    let (mut links, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop().filter(|_| links.len() < MOST_LINKS) {
        for step in path.ancestors() {
            if let (Ok(target), Some(parent), Some(name)) =
                (step.read_link(), step.parent(), step.file_name())
            {
                let parent = Resolver::default().real(parent);
                pending.push(parent.join(target));
                links.push(parent.join(name));
            }
        }
    }
    links
}
