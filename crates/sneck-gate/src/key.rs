use std::fs;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use sneck_door::Home;
use sneck_log::SigningKey;

pub fn read_key(home: &Home) -> Result<Option<SigningKey>> {
    let path = home.signing_key();
    let key = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(anyhow::Error::from).and_then(|text| Ok(SigningKey::from_hex(&text)?)),
    };
    key.map(Some).with_context(|| format!("cannot read {}", path.display()))
}

/// The home's key, made if there is none. Of two processes that make one at once, one wins.
pub fn ensure_key(home: &Home) -> Result<SigningKey> {
    if let Some(key) = read_key(home)? {
        return Ok(key);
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
