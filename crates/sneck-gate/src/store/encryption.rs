//! Switches encryption at rest on and off for a log that is in use.
//!
//! The key is stored first and removed last, so after a crash the same command finishes the job.

use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::params;
use sneck_log::encryption::{LockedKey, OwnedPayload, Sealer};

use super::packing::Packer;
use super::writer::{place_approvals, stored_sealer};
use super::{Draft, Durability, Store};

impl Store {
    pub fn encrypt(&self, passphrase: &str) -> Result<String> {
        let _alone = self.upkeep.lock();
        let key = match self.locked_key()? {
            Some(key) => key.unlock(passphrase).map(|_| key)?,
            None => LockedKey::generate(passphrase)?,
        };
        self.put_key(Some(&key), "payloads are encrypted from here on")?;
        self.switch_to(Some(key.sealer()?))?;
        let packed = Packer::new(self, None)?.convert()?;
        let count = packed
            + self.in_batches(|log, rows| {
                let query = "SELECT seq, salt, detail, body FROM payloads ORDER BY seq LIMIT ?";
                let mut statement = log.sql.prepare_cached(query)?;
                let rows = statement.query_map([rows], |row| row.try_into())?;
                let rows: Vec<(u64, _, _, _)> = rows.collect::<Result<_, _>>()?;
                let count = rows.len();
                for (seq, salt, detail, body) in rows {
                    log.sql.prepare_cached("DELETE FROM payloads WHERE seq = ?")?.execute([seq])?;
                    log.store_payload(seq, OwnedPayload { salt, detail, body }.borrowed())?;
                }
                Ok(count)
            })?;
        self.rewrite_after("")?;
        Ok(format!("payloads are encrypted, {count} earlier ones included"))
    }

    pub fn decrypt(&self, passphrase: &str) -> Result<String> {
        let _alone = self.upkeep.lock();
        let key = self.locked_key()?.context("the log is not encrypted")?.unlock(passphrase)?;
        let key = Arc::new(key);
        self.sweep_packed_rows()?;
        self.switch_to(None)?;
        let decrypted = self.in_batches(|log, rows| {
            let query = "DELETE FROM encrypted_payloads WHERE seq IN
                         (SELECT seq FROM encrypted_payloads ORDER BY seq LIMIT ?)
                         RETURNING seq, envelope";
            let mut statement = log.sql.prepare_cached(query)?;
            let rows = statement.query_map([rows], |row| row.try_into())?;
            let rows: Vec<(u64, Vec<u8>)> = rows.collect::<Result<_, _>>()?;
            for (seq, envelope) in &rows {
                log.store_payload(*seq, key.open_payload(*seq, envelope)?.borrowed())?;
            }
            Ok(rows.len())
        });
        let decrypted =
            decrypted.and_then(|rows| Ok(rows + Packer::new(self, Some(key))?.convert()?));
        let count = decrypted.or_else(|error| {
            self.switch_to(self.read(stored_sealer)?)?;
            Err(error)
        })?;
        self.put_key(None, "payloads are no longer encrypted")?;
        Ok(format!("payloads are in clear, {count} earlier ones included"))
    }

    pub fn change_passphrase(&self, old: &str, new: &str) -> Result<String> {
        let _alone = self.upkeep.lock();
        let key = self.locked_key()?.context("the log is not encrypted")?.unlock(old)?;
        let done = "the passphrase was changed";
        self.put_key(Some(&key.lock(new)?), done)?;
        self.empty_wal()?;
        Ok(done.into())
    }

    pub(super) fn locked_key(&self) -> Result<Option<LockedKey>> {
        self.read(|sql| Ok(LockedKey::stored(sql)?))
    }

    fn put_key(&self, key: Option<&LockedKey>, remark: &str) -> Result<()> {
        let mut draft = Draft::control(remark)?;
        self.commit(Durability::Synced, |log| {
            log.sql.execute("DELETE FROM encryption", [])?;
            if let Some(key) = key {
                let row = params![serde_json::to_string(key)?];
                log.sql.execute("INSERT INTO encryption VALUES (1, ?)", row)?;
            }
            log.append(&mut draft).map(drop)
        })?;
        // An old passphrase must not open the spare copy of the key.
        self.keep_spare()
    }

    fn switch_to(&self, sealer: Option<Sealer>) -> Result<()> {
        let mut writer = self.writer.lock();
        place_approvals(&writer.sql, sealer.is_some())?;
        writer.sealer = sealer;
        Ok(())
    }
}
