//! One file for each secret, so that no change can lose another's.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sneck_core::AllowedHost;
use sneck_log::encryption::Cipher;
use sneck_os::file;

use crate::key::KeyPlace;
use crate::secret::check_variable;
use crate::{Binding, Secret, Value, ValueCommand};

const VERSION: u32 = 1;

#[derive(Clone)]
pub struct SecretStore {
    folder: PathBuf,
    cipher: Arc<OnceLock<Cipher>>,
}

pub enum ValueSource {
    Given(Value),
    Command(ValueCommand),
}

#[derive(Serialize, Deserialize)]
struct SecretFile {
    version: u32,
    secret: Secret,
    /// Opens only together with `secret`, so that nobody without the key can add a host.
    #[serde(with = "hex")]
    sealed: Vec<u8>,
}

impl SecretStore {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join("secrets"), cipher: Arc::default() }
    }

    /// By name. A damaged file is left out, and says so when it is asked for.
    pub fn list(&self) -> Result<Vec<Secret>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let read =
            |entry: fs::DirEntry| self.get(entry.file_name().to_str()?.strip_suffix(".json")?).ok();
        let mut secrets: Vec<_> = entries.flatten().filter_map(read).collect();
        secrets.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(secrets)
    }

    pub fn get(&self, name: &str) -> Result<Secret> {
        Ok(self.read(name)?.secret)
    }

    /// May wait for a person to unlock the keyring or a password manager.
    pub fn value(&self, secret: &Secret) -> Result<Value> {
        let sealed = self.read(&secret.name)?.sealed;
        let open = || {
            let content = self.open(&serde_json::to_vec(secret)?, &sealed)?;
            if secret.is_command {
                return serde_json::from_slice::<ValueCommand>(&content)?.run();
            }
            Ok(Value(String::from_utf8(content)?))
        };
        open().with_context(|| format!("the secret {} cannot be read", secret.name))
    }

    /// For sneck's own use, or a process that may hold the value. One that has hosts is only lent.
    pub fn unbound_value(&self, name: &str) -> Result<Value> {
        let secret = self.get(name)?;
        ensure!(
            secret.hosts.is_empty(),
            "the secret {name} is only lent for its hosts; store one for this use without --host"
        );
        self.value(&secret)
    }

    /// The variables from which sneck itself fills the headers of its requests to that host.
    pub fn header_variables(
        &self,
        bindings: &[Binding],
        (host, port): (&str, u16),
    ) -> Result<HashMap<String, String>> {
        let variable = |Binding { variable, name }: &Binding| {
            let secret = self.get(name)?;
            ensure!(
                secret.hosts.is_empty() || secret.is_for(host, port),
                "the secret {name} is not for {host}; store it with that --host"
            );
            Ok((variable.clone(), self.value(&secret)?.0))
        };
        bindings.iter().map(variable).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).is_ok_and(|path| path.exists())
    }

    /// Replaces any of that name. Without `variables`, one that has hosts gets the usual ones.
    pub fn set(
        &self,
        name: &str,
        hosts: Vec<AllowedHost>,
        mut variables: Vec<String>,
        source: &ValueSource,
    ) -> Result<Secret> {
        let path = self.path(name)?;
        ensure!(hosts.iter().all(|it| it.host != "*"), "a secret cannot be lent to every host");
        variables.iter().try_for_each(|it| check_variable(it))?;
        if variables.is_empty() && !hosts.is_empty() {
            variables = Secret::usual_variables(name, &hosts);
            ensure!(!variables.is_empty(), "name the variable for its stand-in with --variable");
        }
        let (is_command, content) = match source {
            ValueSource::Given(value) => (false, value.expose().into()),
            ValueSource::Command(command) => (true, serde_json::to_vec(command)?),
        };
        let secret = Secret { name: name.into(), hosts, variables, is_command };
        let sealed = self.seal(&serde_json::to_vec(&secret)?, &content)?;
        let stored = SecretFile { version: VERSION, secret, sealed };
        file::replace(&path, serde_json::to_vec(&stored)?)?;
        file::sync_folder(&self.folder)?;
        Ok(stored.secret)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.path(name)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("there is no secret {name}; `sneck secret list` shows them")
            }
            removed => Ok(removed?),
        }
    }

    pub fn has_key_in_keyring(&self) -> Result<bool> {
        Ok(matches!(KeyPlace::find(&self.folder)?, Some(KeyPlace::Keyring(_))))
    }

    /// Encrypts under the store's key, which is made if there is none. The result opens only with
    /// the same `context`.
    pub fn seal(&self, context: &[u8], content: &[u8]) -> Result<Vec<u8>> {
        let cipher = self.cipher(|folder| {
            KeyPlace::find_or_make(folder)
                .with_context(|| format!("cannot make a key in {}", folder.display()))
        })?;
        Ok(cipher.seal(context, &[content])?)
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        let cipher = self.cipher(|folder| KeyPlace::find(folder)?.context("its key is gone"))?;
        cipher.open(context, sealed).context("its file was changed, or is under another key")
    }

    fn cipher(&self, place: impl FnOnce(&Path) -> Result<KeyPlace>) -> Result<&Cipher> {
        if let Some(known) = self.cipher.get() {
            return Ok(known);
        }
        let cipher = Cipher::new(&place(&self.folder)?.key()?)?;
        Ok(self.cipher.get_or_init(|| cipher))
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        Secret::check_name(name)?;
        Ok(self.folder.join(format!("{name}.json")))
    }

    fn read(&self, name: &str) -> Result<SecretFile> {
        let path = self.path(name)?;
        let way_out = format!("store it with `sneck secret set {name}`");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("there is no secret {name}; {way_out}")
            }
            bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let stored = serde_json::from_slice::<SecretFile>(&bytes).ok();
        stored.filter(|it| it.version == VERSION && it.secret.name == name).with_context(|| {
            format!("the secret {name} is damaged, or from a newer sneck; {way_out}")
        })
    }
}
