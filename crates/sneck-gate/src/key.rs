use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use sneck_door::Home;
use sneck_log::{LogError, SigningKey};

pub fn read_key(home: &Home) -> Result<Option<SigningKey>> {
    let path = home.signing_key();
    read_key_file(&path).map_err(|error| match error.is::<LogError>() {
        true => lost(home, "damaged"),
        false => error.context(format!("cannot read {}", path.display())),
    })
}

pub fn read_key_file(path: &Path) -> Result<Option<SigningKey>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(SigningKey::from_hex(&String::from_utf8_lossy(&bytes?))?)),
    }
}

fn lost(home: &Home, how: &str) -> anyhow::Error {
    let (path, advice) = (home.signing_key(), home.in_hints("`sneck recover`"));
    anyhow!(
        "the signing key is {how}. The user can put a copy back as {}, or go on under a new key with {advice}",
        path.display()
    )
}

/// The home's key, made if it has no log yet. Of two processes that make one at once, one wins.
pub fn ensure_key(home: &Home) -> Result<SigningKey> {
    if let Some(key) = read_key(home)? {
        return Ok(key);
    }
    if home.checkpoint().exists() || home.database().metadata().is_ok_and(|it| it.len() > 0) {
        // Another process may have made both just now.
        return read_key(home)?.ok_or_else(|| lost(home, "missing"));
    }
    home.create().with_context(|| format!("cannot create {}", home.path().display()))?;
    let mut file = tempfile::NamedTempFile::new_in(home.path())?;
    writeln!(file, "{}", hex::encode(crate::random::<32>()?))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(home.signing_key()) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => {
            return Err(lost.error.into());
        }
        _ => sneck_os::file::sync_folder(home.path())?,
    }
    read_key(home)?.context("the new signing key has vanished")
}
