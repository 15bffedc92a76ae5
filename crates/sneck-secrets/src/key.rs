//! The store's one key: in the system's keyring or, where there is none, in a private file.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sneck_core::random;
use sneck_os::file;
use sneck_os::keyring::KeyringItem;

/// No secret's name starts with a dot.
const FILE: &str = ".key";

/// Chosen once. A keyring that is out of reach later is an error, never a reason for a new key.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyPlace {
    Keyring(KeyringItem),
    File(#[serde(with = "hex")] [u8; 32]),
}

impl KeyPlace {
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        let place = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        place.map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn find_or_make(folder: &Path) -> Result<Self> {
        file::create_private_folder(folder)?;
        let turn = file::private().create(true).append(true).open(folder.join(".lock"))?;
        turn.lock()?;
        if let Some(place) = Self::find(folder)? {
            return Ok(place);
        }
        let key = random()?;
        let label = format!("sneck: the key of {}", folder.display());
        let item = KeyringItem::create(&hex::encode(random::<16>()?), &label, &hex::encode(key));
        let place = item.map_or(Self::File(key), Self::Keyring);
        file::replace(&folder.join(FILE), serde_json::to_vec(&place)?)?;
        file::sync_folder(folder)?;
        Ok(place)
    }

    pub fn key(&self) -> Result<[u8; 32]> {
        match self {
            Self::File(key) => Ok(*key),
            Self::Keyring(item) => {
                let text = item.read().context(
                    "the key is in the system's keyring, which does not give it; log in to the desktop and unlock it",
                )?;
                hex::FromHex::from_hex(text).context("the key in the system's keyring is damaged")
            }
        }
    }
}
