//! One server's tokens, in a file that every door shares, under the secret store's key.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::Url;
use sha2::{Digest, Sha256};
use sneck_os::file;
use sneck_secrets::SecretStore;

use crate::grant::TokenGrant;

#[derive(Clone)]
pub struct Account {
    pub(crate) server: Url,
    directory: PathBuf,
    file: PathBuf,
    store: SecretStore,
}

pub struct AccessToken {
    pub token: String,
    /// It is about to expire, and can be renewed.
    pub is_due: bool,
}

impl Account {
    pub fn new(home: &Path, url: &Url) -> Self {
        let mut server = url.clone();
        server.set_query(None);
        server.set_fragment(None);
        let _has_a_host = server.set_username("").and(server.set_password(None));
        server.set_path(url.path().trim_end_matches('/'));
        let directory = home.join("logins");
        let file =
            directory.join(hex::encode(Sha256::digest(server.as_str()))).with_extension("sealed");
        Self { server, directory, file, store: SecretStore::new(home) }
    }

    /// Read anew each time, so that a running door follows a login, a logout or another's refresh.
    pub fn access(&self) -> Option<AccessToken> {
        if self.clear_file().exists() {
            let _tried_again_next_time = self.encrypt_clear_file();
        }
        self.grant().map(|grant| AccessToken { is_due: grant.is_due(), token: grant.access_token })
    }

    /// The successor of a token that is due or was refused; `None` if it takes a new sign-in.
    pub fn renew(&self, spent: &str) -> Result<Option<String>> {
        let _turn = self.lock("lock")?;
        let Some(mut grant) = self.grant() else { return Ok(None) };
        if grant.access_token == spent {
            if grant.refresh_token.is_none() {
                return Ok(None);
            }
            // A refresh token works once, so it is spent only if its successor can be saved.
            self.save(&grant)?;
            let is_renewed = grant.refresh()?;
            if !is_renewed {
                grant.refresh_token = None;
            }
            self.save(&grant)?;
            return Ok(is_renewed.then_some(grant.access_token));
        }
        Ok(Some(grant.access_token))
    }

    /// Forgets the tokens. Gives `None` if there were none, or else how revoking them went.
    pub fn sign_out(&self) -> Result<Option<Result<()>>> {
        let files = [self.file.clone(), self.clear_file()];
        if !files.iter().any(|file| file.exists()) {
            return Ok(None);
        }
        let _turn = self.lock("lock")?;
        let grant = self.grant();
        files.iter().filter(|file| file.exists()).try_for_each(fs::remove_file)?;
        Ok(Some(grant.context("they cannot be read").and_then(|grant| grant.revoke())))
    }

    /// A damaged file counts as none: the way out of both is to sign in.
    pub(crate) fn grant(&self) -> Option<TokenGrant> {
        let text = fs::read(self.clear_file()).ok().or_else(|| {
            let opened =
                self.store.open(self.server.as_str().as_bytes(), &fs::read(&self.file).ok()?);
            opened.inspect_err(|error| tracing::warn!("the sign-in cannot be read: {error:#}")).ok()
        })?;
        let grant: TokenGrant = serde_json::from_slice(&text).ok()?;
        (grant.server == self.server.as_str()).then_some(grant)
    }

    pub(crate) fn save(&self, grant: &TokenGrant) -> Result<()> {
        let sealed =
            self.store.seal(self.server.as_str().as_bytes(), &serde_json::to_vec(grant)?)?;
        file::replace(&self.file, sealed)?;
        if self.clear_file().exists() {
            file::sync_folder(&self.directory)?;
            fs::remove_file(self.clear_file())?;
        }
        Ok(())
    }

    /// Where version 0.1.0 left the tokens.
    fn clear_file(&self) -> PathBuf {
        self.file.with_extension("json")
    }

    fn encrypt_clear_file(&self) -> Result<()> {
        let _turn = self.lock("lock")?;
        self.grant().map_or(Ok(()), |grant| self.save(&grant))
    }

    /// Waits for every other process that holds this lock.
    pub(crate) fn lock(&self, kind: &str) -> Result<File> {
        let open = || {
            file::create_private_folder(&self.directory)?;
            let path = self.file.with_extension(kind);
            let lock = file::private().create(true).append(true).open(path)?;
            while let Err(error) = lock.lock() {
                if error.kind() != ErrorKind::Interrupted {
                    return Err(error);
                }
            }
            Ok(lock)
        };
        open().with_context(|| format!("cannot write in {}", self.directory.display()))
    }
}
