//! The `spend` folder in the gate's home: keys, credentials, and what must outlast the database.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sneck_door::Home;
use sneck_spend::evm::Wallet;
use sneck_spend::{Mandate, Pinned, Refusal, SpendRule};

pub const OWNER: &str = "owner.json";
pub const MANDATE: &str = "mandate.json";
pub const BINDING: &str = "binding.json";
pub const WALLET_KEY: &str = "wallet.key";
pub const AGENT_KEY: &str = "agent.key";
pub const NODE: &str = "lightning.json";
pub const LEDGER_HEAD: &str = "ledger-head.json";

pub struct SpendFolder(pub PathBuf);

/// What a person has settled.
#[derive(Serialize, Deserialize)]
pub struct Owner {
    #[serde(flatten)]
    pub pinned: Pinned,
    /// The id of the mandate that was last installed, for revoking it whatever its file now holds.
    pub mandate: String,
    pub accept_readable_key: bool,
}

impl SpendFolder {
    pub fn of(home: &Home) -> Self {
        Self(home.gate_path().join("spend"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.0.join(name);
        fs::read_to_string(&path).with_context(|| format!("{} cannot be read", path.display()))
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(&self.read(name)?)
            .with_context(|| format!("{} is damaged", self.0.join(name).display()))
    }

    /// Whole and on disk, or not at all.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        sneck_os::file::replace(&self.0.join(name), text)?;
        Ok(sneck_os::file::sync_folder(&self.0)?)
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_string_pretty(value)?)
    }

    /// Verified anew for each payment, so that nothing rests on a check at start-up.
    pub fn mandate(&self) -> Result<(Mandate, Owner), Refusal> {
        let missing = |error: anyhow::Error| match self.0.exists() {
            true => {
                SpendRule::Invalid.refuses(format!("The mandate cannot be checked: {error:#}."))
            }
            false => Refusal::no_mandate(),
        };
        let owner: Owner = self.load(OWNER).map_err(missing)?;
        let (mandate, binding) = (self.read(MANDATE), self.read(BINDING));
        let (mandate, binding) = (mandate.map_err(missing)?, binding.map_err(missing)?);
        Ok((Mandate::open(&mandate, &binding, &owner.pinned)?, owner))
    }

    /// The key of the wallet that the binding names.
    pub fn wallet(&self, pinned: &Pinned) -> Result<Wallet, Refusal> {
        let wallet = self.read(WALLET_KEY).ok().and_then(|text| Wallet::from_hex(&text));
        wallet.filter(|it| it.address().to_string() == pinned.wallet).ok_or_else(|| {
            let wallet = &pinned.wallet;
            SpendRule::Binding
                .refuses(format!("The gate does not hold the key of the bound wallet, {wallet}."))
        })
    }
}
