//! How far one endpoint has been sent the log.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sneck_door::Home;
use sneck_log::{LogError, Reader};

use crate::fingerprint::fingerprint;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct SentPosition {
    next: u64,
    /// The hash of the leaf before it, which tells a log that was restored or begun anew.
    last_leaf: String,
}

pub struct Cursor {
    path: PathBuf,
    position: SentPosition,
    _alone: File,
}

impl Cursor {
    pub fn open(home: &Home, url: &str) -> Result<Self> {
        let folder = home.path().join("otlp");
        fs::create_dir_all(&folder)?;
        let path = folder.join(fingerprint(url));
        let alone = File::create(path.with_extension("lock"))?;
        alone.try_lock().context("another `sneck otlp` is sending to this endpoint")?;
        // A cursor that is lost costs repeats and no record.
        let position = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { path, position: position.unwrap_or_default(), _alone: alone })
    }

    pub fn position(log: &Reader, next: u64) -> Result<SentPosition, LogError> {
        let mut position = SentPosition { next, ..SentPosition::default() };
        log.records_in(next.saturating_sub(1)..next, false, |record| {
            position.last_leaf = fingerprint(record.leaf);
            Ok::<_, LogError>(())
        })?;
        Ok(position)
    }

    /// The first record to send.
    pub fn position_in(&mut self, log: &Reader) -> Result<u64> {
        if Self::position(log, self.position.next)? != self.position {
            tracing::warn!(
                "this is not the log that was sent before, so it is sent from its start"
            );
            self.position = SentPosition::default();
        }
        Ok(self.position.next)
    }

    pub fn move_to(&mut self, log: &Reader, next: u64) -> Result<()> {
        ensure!(
            next <= log.size()?,
            "there is no record {next}: the log has {}, from 0",
            log.size()?
        );
        self.save(Self::position(log, next)?)
    }

    pub fn save(&mut self, position: SentPosition) -> Result<()> {
        sneck_os::file::replace(&self.path, serde_json::to_vec(&position)?)?;
        self.position = position;
        Ok(())
    }
}
