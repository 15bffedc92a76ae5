//! The user's keychain.

use std::io;

use security_framework::os::macos::keychain::SecKeychain;
use security_framework::passwords::{get_generic_password, set_generic_password};
use serde::{Deserialize, Serialize};

const SERVICE: &str = "sneck";

/// The way to a text in the keyring, which is no secret itself.
#[derive(Serialize, Deserialize)]
pub struct KeyringItem {
    id: String,
}

impl KeyringItem {
    pub fn create(id: &str, _label: &str, text: &str) -> io::Result<Self> {
        // In a home with no keychain, storing would wait at a dialog.
        SecKeychain::default().map_err(io::Error::other)?;
        set_generic_password(SERVICE, id, text.as_bytes()).map_err(io::Error::other)?;
        Ok(Self { id: id.into() })
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        get_generic_password(SERVICE, &self.id).map_err(io::Error::other)
    }
}
