//! Reading and replacing other programs' files, and the backups that let a change be taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sneck_door::Home;
use sneck_os::file::copy_program;
pub use sneck_os::file::{real_path, rewrite};
use sneck_secrets::{SecretStore, Value, ValueSource};

use crate::document::{Document, FileFormat};
use crate::shown;

const MAX_FILE_BYTES: u64 = 64 << 20;
const UNINSTALL_SCRIPT: &str = include_str!("../uninstall.py");
/// What follows a backup's name: for the first copy, the latest, and each once it is encrypted.
const COPIES: [&str; 4] = ["", ".latest", ".sealed", ".latest.sealed"];
const UNINSTALLER: &str = "uninstall";

pub fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> anyhow::Result<Option<String>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is over the limit of 64 MiB");
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    Ok(Some(text.context("it is not UTF-8 text; save it as UTF-8")?))
}

/// A missing file reads as an empty one.
pub fn read_document(path: &Path) -> anyhow::Result<Document> {
    Document::parse(FileFormat::of(path), &read(path)?.unwrap_or_default())
}

/// What sneck knows about a file that it changed.
#[derive(Debug, Serialize, Deserialize)]
struct BackupRecord {
    /// The name of the copy from before the change; none if sneck made the file.
    backup: Option<String>,
    /// The hash of the file while nobody but sneck has changed it since the backup.
    written: Option<String>,
    /// The directories that sneck made for it, innermost first.
    directories: Vec<PathBuf>,
    /// The names of those that were moved out of it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secrets: BTreeSet<String>,
}

/// Backups hold the secrets that configs hold, so they live in sneck's home, not beside the file
/// where a commit could sweep them up.
pub struct Backups {
    home: Home,
    pub(crate) secrets: SecretStore,
    records: BTreeMap<PathBuf, BackupRecord>,
    has_left_uninstaller: bool,
}

/// A file as it was before sneck changed it.
pub struct Backup {
    /// `None` if it did not exist.
    pub text: Option<String>,
    /// Nobody else has changed the file since.
    pub is_current: bool,
}

impl Backups {
    pub fn open(home: &Home) -> anyhow::Result<Self> {
        let mut backups = Self {
            home: home.clone(),
            secrets: SecretStore::new(home.path()),
            records: BTreeMap::new(),
            has_left_uninstaller: false,
        };
        let index = backups.index();
        let unreadable = || format!("cannot read {}; mend or remove it", index.display());
        if let Some(text) = read(&index).with_context(unreadable)? {
            backups.records = serde_json::from_str(&text).with_context(unreadable)?;
        }
        Ok(backups)
    }

    pub fn directory(&self) -> PathBuf {
        self.home.path().join("backups")
    }

    /// The command that undoes all changes once sneck is gone. Windows comes with no Python.
    pub fn last_resort(&self) -> String {
        match cfg!(windows) {
            true => format!("{}{} setup --undo", self.binary().display(), self.home.option()),
            false => format!("python3 {}", shown::path(&self.script())),
        }
    }

    fn script(&self) -> PathBuf {
        self.home.path().join("uninstall.py")
    }

    fn binary(&self) -> PathBuf {
        self.home.path().join(UNINSTALLER).join(format!("sneck{}", env::consts::EXE_SUFFIX))
    }

    fn index(&self) -> PathBuf {
        self.directory().join("index.json")
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.records.keys().map(PathBuf::as_path)
    }

    pub fn get(&self, path: &Path, present: &str) -> Option<Backup> {
        let record = self.records.get(&real_path(path))?;
        let text = match &record.backup {
            Some(name) => Some(self.read_copy(name)?),
            None => None,
        };
        Some(Backup { text, is_current: record.written == Some(sha256(present)) })
    }

    fn read_copy(&self, name: &str) -> Option<String> {
        read(&self.directory().join(name)).ok()?.or_else(|| {
            let sealed = fs::read(self.directory().join(format!("{name}.sealed"))).ok()?;
            String::from_utf8(self.secrets.open(name.as_bytes(), &sealed).ok()?).ok()
        })
    }

    /// The names of the secrets that were moved out of the file.
    pub(crate) fn moved_from(&self, path: &Path) -> BTreeSet<String> {
        self.records.get(&real_path(path)).map(|it| it.secrets.clone()).unwrap_or_default()
    }

    /// Call after [`Self::keep`]. The copies of a file that had secrets are encrypted like them.
    pub(crate) fn keep_secrets<'a>(
        &mut self,
        path: &Path,
        moved: impl Iterator<Item = (&'a str, &'a Value)>,
    ) -> anyhow::Result<()> {
        let (path, directory) = (real_path(path), self.directory());
        let record = self.records.get_mut(&path).context("it has no backup")?;
        for (name, value) in moved {
            let source = ValueSource::Given(value.clone());
            self.secrets.set(name, Vec::new(), Vec::new(), &source)?;
            record.secrets.insert(name.into());
        }
        if record.secrets.is_empty() {
            return Ok(());
        }
        for name in COPIES.iter().take(2).map(|end| backup_name(&path) + end) {
            let Some(text) = read(&directory.join(&name))? else { continue };
            let sealed = self.secrets.seal(name.as_bytes(), text.as_bytes())?;
            rewrite(&directory.join(format!("{name}.sealed")), sealed)?;
            fs::remove_file(directory.join(name))?;
        }
        self.save()
    }

    /// Call once the secret stands in the file again.
    pub(crate) fn forget_secret(&mut self, path: &Path, name: &str) -> anyhow::Result<()> {
        if self.records.get_mut(&real_path(path)).is_some_and(|it| it.secrets.remove(name)) {
            self.secrets.remove(name)?;
        }
        self.save()
    }

    /// Call before the file goes from `before` to `after`. The first backup is the one that stays.
    pub fn keep(&mut self, path: &Path, before: Option<&str>, after: &str) -> anyhow::Result<()> {
        self.home.create()?;
        let path = real_path(path);
        let written = Some(sha256(after));
        if let Some(record) = self.records.get_mut(&path) {
            if let Some(before) = before.filter(|text| record.written != Some(sha256(text))) {
                record.written = None;
                rewrite(&self.directory().join(backup_name(&path) + ".latest"), before)?;
            } else {
                record.written = written.filter(|_| before.is_some());
            }
        } else {
            let backup = before.map(|_| backup_name(&path));
            if let Some((name, before)) = backup.as_ref().zip(before) {
                rewrite(&self.directory().join(name), before)?;
            }
            let missing = path.ancestors().skip(1).take_while(|directory| !directory.exists());
            let directories = missing.map(Path::to_owned).collect();
            self.records.insert(
                path,
                BackupRecord { backup, written, directories, secrets: BTreeSet::new() },
            );
        }
        if !std::mem::replace(&mut self.has_left_uninstaller, true) {
            self.leave_uninstaller()?;
        }
        self.save()
    }

    /// Agents stop working if the binary is removed first, so a copy stays to undo the changes.
    fn leave_uninstaller(&self) -> anyhow::Result<()> {
        fs::create_dir_all(self.home.path().join(UNINSTALLER))?;
        copy_program(&env::current_exe()?, &self.binary())?;
        Ok(rewrite(&self.script(), UNINSTALL_SCRIPT)?)
    }

    /// Call once nothing of sneck's is left in the file.
    pub fn forget(&mut self, path: &Path) -> anyhow::Result<()> {
        let Some((path, record)) = self.records.remove_entry(&real_path(path)) else {
            return Ok(());
        };
        // What cannot be removed is absent, or a directory that has been put to use since.
        let copies = COPIES.map(|end| self.directory().join(backup_name(&path) + end));
        copies.iter().for_each(|copy| drop(fs::remove_file(copy)));
        for directory in record.directories.into_iter().filter(|it| fs::remove_dir(it).is_err()) {
            // It goes with the last of sneck's files in it.
            let mut others = self.records.iter_mut();
            if let Some((_, heir)) = others.find(|(other, _)| other.starts_with(&directory)) {
                heir.directories.push(directory);
                heir.directories.sort_by(|outer, inner| inner.cmp(outer));
            }
        }
        if self.records.is_empty() {
            drop(fs::remove_dir_all(self.home.path().join(UNINSTALLER)));
            drop(fs::remove_file(self.script()));
        }
        self.save()
    }

    fn save(&self) -> anyhow::Result<()> {
        Ok(rewrite(&self.index(), serde_json::to_string_pretty(&self.records)?)?)
    }
}

fn backup_name(path: &Path) -> String {
    let hash = sha256(&path.to_string_lossy());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{}-{name}", sneck_core::text::prefix(&hash, 12))
}
