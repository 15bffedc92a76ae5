//! Makes a sound database of damaged ones or a backup, and records the break in it.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::Connection;
use sneck_log::encryption::LockedKey;
use sneck_log::salvage::{Salvage, Salvaged};
use sneck_log::{Checkpoint, Record, RecordType, SigningKey, schema};

use super::draft::Draft;
use super::state::{GROUPS, Kind, Source, copy_halted};
use super::vault::StateCipher;
use super::writer::LogWriter;

pub struct Rebuild<'a> {
    pub key: &'a SigningKey,
    /// Where the records come from, if from anywhere.
    pub log: Option<&'a Source>,
    /// Where state may come from, the latest first.
    pub sources: &'a [&'a Source],
    /// The latest checkpoint that is known of that log, and the name of its key.
    pub latest: Option<(String, Checkpoint)>,
}

pub struct Rebuilt {
    sql: Connection,
    key: SigningKey,
    /// For the person and the log, a sentence each.
    pub report: Vec<String>,
    /// What was encrypted beside the log no longer opens with the log's passphrase.
    pub has_other_payload_key: bool,
}

impl Rebuild<'_> {
    /// `path` is an empty file.
    pub fn write(&self, path: &Path) -> Result<Rebuilt> {
        let mut sql = Connection::open(path)?;
        schema::migrate(&mut sql, self.key)?;
        sql.execute_batch("BEGIN")?;
        let mut report = self.copy_log(&sql)?;
        report.extend(self.copy_state(&sql)?);
        let carried = LockedKey::stored(&sql).ok().flatten().map(|key| key.public());
        let of_log = self.log.and_then(|log| LockedKey::stored(&log.sql).ok().flatten());
        let of_log = of_log.filter(|key| Some(key.public()) != carried);
        if let Some(key) = &of_log {
            sql.execute("REPLACE INTO encryption VALUES (1, ?)", [serde_json::to_string(key)?])?;
            report.push("The log is encrypted, under the passphrase that it had then.".into());
        }
        let in_clear = "SELECT EXISTS (SELECT 1 FROM payloads)
                        OR EXISTS (SELECT 1 FROM packed_payloads WHERE mac IS NULL)";
        if carried.is_some() && sql.query_row(in_clear, [], |row| row.get(0))? {
            report.push("Some payloads are in clear; `sneck encryption on` encrypts them.".into());
        }
        sql.execute_batch("COMMIT")?;
        let has_other_payload_key = of_log.is_some();
        Ok(Rebuilt { sql, key: self.key.clone(), report, has_other_payload_key })
    }

    fn copy_log(&self, to: &Connection) -> Result<Vec<String>> {
        let (own, latest) = (self.key.public().name(), self.latest.as_ref());
        let signer = self.log.and_then(Source::signer).or(latest.map(|(name, _)| name.as_str()));
        let backup = self.log.filter(|log| log.is_backup);
        let expected = backup.map_or(latest, |backup| backup.head.as_ref()).map(|head| head.1);
        let (key, is_same_key) = (self.key, signer == Some(own));
        let salvage =
            |log: &Source| Salvage { from: &log.sql, to, key, is_same_key, expected }.run();
        let Salvaged { tree, lost, lost_payloads, meets_checkpoint } =
            self.log.map(salvage).transpose()?.unwrap_or_default();
        ensure!(
            backup.is_none() || meets_checkpoint && lost + lost_payloads == 0,
            "the backup does not verify"
        );
        let (kept, signed) = (tree.size() - lost, latest.map(|(_, checkpoint)| checkpoint.size));
        let mut report = vec![match signed {
            Some(signed) if backup.is_some() && signed > kept => {
                format!(
                    "The log has the backup's {kept} records, and not the {signed} that it had."
                )
            }
            _ if meets_checkpoint && lost == 0 => format!("All {kept} records are kept."),
            Some(signed) if signed > kept => {
                format!("{} of {signed} records are lost; the others are kept.", signed - kept)
            }
            _ => format!("{kept} records are kept, which no checkpoint vouches for."),
        }];
        report.extend((lost_payloads > 0).then(|| format!("{lost_payloads} payloads are lost.")));
        report.extend(signer.filter(|signer| *signer != own).map(|signer| {
            format!(
                "The key {own} takes the place of {signer}; `sneck keygen` prints it for auditors."
            )
        }));
        Ok(report)
    }

    fn copy_state(&self, to: &Connection) -> Result<Vec<String>> {
        let (mut report, mut kept) = (Vec::new(), Vec::new());
        let latest = self.latest.as_ref().map_or(0, |(_, checkpoint)| checkpoint.size);
        for group in GROUPS {
            let mut taken = None;
            for source in self.sources {
                let may_give = match group.kind {
                    Kind::Restricts => true,
                    Kind::Remembers => !source.is_spare,
                    Kind::Permits => !source.is_spare && source.size() >= latest,
                };
                if may_give && group.copy(&source.sql, to)? {
                    taken = Some(source);
                    break;
                }
            }
            let is_locked = group.kind != Kind::Restricts
                && taken
                    .is_some_and(|it| it.signer().is_some_and(|it| it != self.key.public().name()));
            match taken.filter(|_| !is_locked) {
                None => report.push(format!("Lost: {}; {}.", group.name, group.without)),
                Some(source) if source.is_backup => {
                    report.push(format!("As in the backup: {}.", group.name));
                }
                Some(source) if source.size() < latest && !source.is_spare => {
                    report.push(format!("As of record {}: {}.", source.size(), group.name));
                }
                Some(_) => kept.push(group.name),
            }
        }
        for source in self.sources {
            if copy_halted(&source.sql, to)? {
                break;
            }
        }
        self.reset_unreadable(to)?;
        if !kept.is_empty() {
            report.insert(0, format!("Kept: {}.", kept.join("; ")));
        }
        Ok(report)
    }

    /// What another key has hidden would refuse its conversation for ever. A halt stays.
    fn reset_unreadable(&self, sql: &Connection) -> Result<()> {
        let vault = StateCipher::new(self.key)?;
        let unreadable = |query: &str| -> Result<Vec<(String, bool)>> {
            let mut statement = sql.prepare(query)?;
            let rows = statement.query_map([], |row| row.try_into())?;
            let rows = rows.flatten().filter(|(id, _, hidden): &(String, bool, Vec<u8>)| {
                vault.reveal(id, hidden).is_err()
            });
            Ok(rows.map(|(id, is_halted, _)| (id, is_halted)).collect())
        };
        let sessions = unreadable("SELECT id, halted, state FROM sessions")?;
        for (id, is_halted) in &sessions {
            let blank = serde_json::json!({ "halt": is_halted.then_some(sneck_core::Halt::End) });
            let row = (vault.hide_json(id, &blank)?, id);
            sql.prepare_cached("UPDATE sessions SET state = ? WHERE id = ?")?.execute(row)?;
            sql.prepare_cached("DELETE FROM session_memory WHERE session = ?")?.execute([id])?;
            sql.prepare_cached("DELETE FROM packed_memory WHERE session = ?")?.execute([id])?;
        }
        for (id, _) in unreadable("SELECT id, 0, definition FROM grants WHERE definition NOT NULL")?
        {
            sql.execute("DELETE FROM grants WHERE id = ?", [id])?;
        }
        if self.log.and_then(Source::signer).is_some_and(|it| it != self.key.public().name()) {
            sql.execute_batch("DELETE FROM code_changes; DELETE FROM code_prints")?;
        }
        let untie = "DELETE FROM agent_processes WHERE session NOT IN (SELECT id FROM sessions)";
        Ok(sql.execute_batch(untie)?)
    }
}

impl Rebuilt {
    pub fn sql(&self) -> &Connection {
        &self.sql
    }

    /// Gives the record's number, and the checkpoint that covers it.
    pub fn record_break(self, reason: &str) -> Result<(u64, String)> {
        let record = Record { kind: RecordType::Break, ..Record::default() };
        let (mut draft, mut writer) =
            (Draft::remark(record, reason)?, LogWriter::resume(self.sql, self.key)?);
        let seq = writer.commit(true, |log| log.append(&mut draft))?;
        Ok((seq, writer.checkpoint))
    }
}
