//! The desktop's keyring, through the Secret Service.

use std::io;
use std::time::Duration;

use secret_service::blocking::SecretService;
use secret_service::{EncryptionType, Error};
use serde::{Deserialize, Serialize};
use zbus::connection::Builder;

/// For each call. A prompt to unlock the keyring is waited for apart from this.
const PATIENCE: Duration = Duration::from_secs(20);

/// The way to a text in the keyring, which is no secret itself.
#[derive(Serialize, Deserialize)]
pub struct KeyringItem {
    id: String,
    /// For the gate, and servers that their agents start without the desktop's variables.
    bus: Option<String>,
}

impl KeyringItem {
    pub fn create(id: &str, label: &str, text: &str) -> io::Result<Self> {
        let item = Self { id: id.into(), bus: std::env::var("DBUS_SESSION_BUS_ADDRESS").ok() };
        let create = || {
            let service = connect(Builder::session())?;
            let keyring = service.get_default_collection()?;
            keyring.unlock()?;
            let attributes = item.attributes().into();
            keyring.create_item(label, attributes, text.as_bytes(), true, "text/plain").map(drop)
        };
        create().map_err(io::Error::other)?;
        Ok(item)
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let read = || {
            let known = self.bus.as_deref().and_then(|bus| connect(Builder::address(bus)).ok());
            let service = known.map_or_else(|| connect(Builder::session()), Ok)?;
            let found = service.search_items(self.attributes().into())?;
            let item = found.unlocked.first().or(found.locked.first()).ok_or(Error::NoResult)?;
            item.unlock()?;
            item.get_secret()
        };
        read().map_err(io::Error::other)
    }

    fn attributes(&self) -> [(&str, &str); 2] {
        [("application", "sneck"), ("id", &self.id)]
    }
}

fn connect(bus: Builder<'_>) -> Result<SecretService<'static>, Error> {
    let connection = zbus::block_on(bus.method_timeout(PATIENCE).build())?;
    SecretService::connect_with_existing(EncryptionType::Dh, connection)
}
