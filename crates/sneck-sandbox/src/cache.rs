//! A sandbox's own package caches. The user's would let it plant code that later runs outside.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::CACHES;

const ATTEMPTS: usize = 20;

/// A folder that outlasts its sandboxes only if something was put in it.
pub(crate) struct Cache {
    pub folder: PathBuf,
    in_use: File,
}

impl Cache {
    /// `owner` tells two servers or programs of one name apart.
    pub fn open(user_home: &Path, name: &str, owner: &str) -> Option<Self> {
        let digest = hex::encode(Sha256::new().chain_update(name).chain_update(owner).finalize());
        let label: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let caches = user_home.join(CACHES);
        sneck_os::file::create_private_folder(&caches).ok()?;
        let folder = caches.canonicalize().ok()?.join(format!("{label}-{}", digest.get(..16)?));
        // The last sandbox to use it may be removing it just now.
        let in_use = (0..ATTEMPTS).find_map(|_| {
            sneck_os::file::create_private_folder(&folder)
                .ok()
                .filter(|()| !folder.is_symlink())?;
            let lock = File::open(&folder).ok()?;
            (lock.lock_shared().is_ok() && !sneck_os::file::is_deleted(&lock)).then_some(lock)
        })?;
        Some(Self { folder, in_use })
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if self.in_use.unlock().is_ok() && self.in_use.try_lock().is_ok() {
            let _not_empty = fs::remove_dir(&self.folder);
        }
    }
}
