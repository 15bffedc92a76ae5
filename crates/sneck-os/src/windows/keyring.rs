//! The Credential Manager.

use std::io;

use keyring_core::Entry;
use keyring_core::api::CredentialStoreApi;
use serde::{Deserialize, Serialize};
use windows_native_keyring_store::Store;

/// The way to a text in the keyring, which is no secret itself.
#[derive(Serialize, Deserialize)]
pub struct KeyringItem {
    id: String,
}

impl KeyringItem {
    pub fn create(id: &str, _label: &str, text: &str) -> io::Result<Self> {
        let item = Self { id: id.into() };
        item.entry().and_then(|it| it.set_secret(text.as_bytes())).map_err(io::Error::other)?;
        Ok(item)
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.entry().and_then(|entry| entry.get_secret()).map_err(io::Error::other)
    }

    fn entry(&self) -> keyring_core::Result<Entry> {
        Store::new()?.build("sneck", &self.id, None)
    }
}
