//! The passphrase of an encrypted log: from the environment, or else from the terminal.

use std::io::{IsTerminal, stderr};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use sneck_log::Reader;
use sneck_log::encryption::UnlockedKey;

pub const CURRENT: &str = "SNECK_PASSPHRASE";
pub const NEXT: &str = "SNECK_NEW_PASSPHRASE";

/// Asked for once, however often the command opens the log.
static KEY: OnceLock<Option<Arc<UnlockedKey>>> = OnceLock::new();

/// How much a command needs the payloads.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Required,
    /// It asks, and goes on with the leaves alone if there is no answer.
    Wanted,
    /// It never asks.
    Unasked,
}

pub fn unlock(log: Reader, need: Need) -> Result<Reader> {
    let key = key(&log, need)?;
    Ok(log.with_key(key))
}

pub fn key(log: &Reader, need: Need) -> Result<Option<Arc<UnlockedKey>>> {
    let Some(locked) = log.locked_key()? else { return Ok(None) };
    if let Some(known) = KEY.get().filter(|known| known.is_some() || need != Need::Required) {
        // The log may have been decrypted and encrypted anew since.
        return Ok(known.clone().filter(|key| key.fits(&locked)));
    }
    let passphrase = match need {
        Need::Required => Some(current()?),
        Need::Wanted => given(CURRENT, "The log's passphrase, or Enter to go on without: ")?,
        Need::Unasked => from_environment(CURRENT)?,
    };
    if passphrase.is_none() && need == Need::Wanted {
        tracing::warn!("the log is encrypted: effects, reasons and arguments need {CURRENT}");
    }
    let key = passphrase.map(|passphrase| locked.unlock(&passphrase)).transpose()?;
    Ok(KEY.get_or_init(|| key.map(Arc::new)).clone())
}

pub fn current() -> Result<String> {
    given(CURRENT, "The log's passphrase: ")?.with_context(|| {
        format!("the log is encrypted: set {CURRENT}, or type the passphrase in a terminal")
    })
}

/// A typed one is asked for twice, since a slip would lock the payloads away for good.
pub fn new(variable: &str) -> Result<String> {
    let passphrase = given(variable, "A new passphrase (it cannot be recovered): ")?
        .with_context(|| format!("set {variable}, or type the new passphrase in a terminal"))?;
    let again = given(variable, "The same again: ")?;
    ensure!(again.as_ref() == Some(&passphrase), "the two differ, so nothing was changed");
    Ok(passphrase)
}

fn given(variable: &str, prompt: &str) -> Result<Option<String>> {
    match from_environment(variable)? {
        None if stderr().is_terminal() => {
            let typed =
                rpassword::prompt_password(prompt).context("the terminal cannot be read")?;
            Ok(Some(typed).filter(|typed| !typed.is_empty()))
        }
        set => Ok(set),
    }
}

/// Read from a file, a value may bring a byte order mark or a line's end, which nobody could type.
pub fn from_environment(variable: &str) -> Result<Option<String>> {
    let value = std::env::var_os(variable).unwrap_or_default();
    let value = value.to_str().with_context(|| format!("{variable} is not UTF-8"))?;
    let value = value.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    Ok((!value.is_empty()).then(|| value.to_owned()))
}
