//! The gate's state beside the log, and a spare copy of what must not be lost with the database.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use sneck_door::Home;
use sneck_log::{Checkpoint, salvage, schema};

use super::Store;
use super::fault::Fault;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Without it, agents could do more. The spare copy has it.
    Restricts,
    /// Too large to be spared.
    Remembers,
    /// An older copy could bring back what was used up or revoked.
    Permits,
}

/// Tables that refer to each other, and so come from one source.
pub(super) struct Group {
    tables: &'static [&'static str],
    pub kind: Kind,
    pub name: &'static str,
    /// What its loss means.
    pub without: &'static str,
}

const fn group(
    tables: &'static [&'static str],
    kind: Kind,
    name: &'static str,
    without: &'static str,
) -> Group {
    Group { tables, kind, name, without }
}

pub(super) const GROUPS: &[Group] = &[
    group(
        &["pin_sets", "pin_sightings", "pins", "pin_users"],
        Kind::Restricts,
        "pins",
        "each server's tools are pinned as they are next seen",
    ),
    group(
        &["settings", "spend_ledger"],
        Kind::Restricts,
        "the spend ledger",
        "a mandate pays nothing until `sneck spend recover`",
    ),
    group(&["model_spend"], Kind::Restricts, "the day's model costs", "a budget counts from zero"),
    group(
        &["encryption", "retention", "size_cap"],
        Kind::Restricts,
        "the settings of encryption and retention",
        "payloads are stored in clear and for ever",
    ),
    group(
        &[
            "sessions",
            "session_memory",
            "packed_memory",
            "agent_processes",
            "code_changes",
            "code_prints",
        ],
        Kind::Remembers,
        "sessions' memory",
        "open conversations have forgotten what they read, so begin new ones",
    ),
    group(&["grants", "approvals"], Kind::Permits, "grants and approvals", "sneck asks again"),
];

/// A halt restricts, so these rows are spared too.
const HALTED: [(&str, &str); 2] = [
    ("sessions", "halted"),
    ("agent_processes", "session IN (SELECT id FROM sessions WHERE halted)"),
];

pub fn spare_file(home: &Home) -> PathBuf {
    home.gate_path().join("spare.db")
}

/// A database that state or records may be taken from. Any part of it may be damaged.
pub struct Source {
    pub sql: Connection,
    /// The name of the key that it claims, and what that last signed.
    pub head: Option<(String, Checkpoint)>,
    pub is_spare: bool,
    pub is_backup: bool,
}

impl Source {
    pub fn open(path: &Path) -> Option<Self> {
        let sql = salvage::open(path)?;
        let note = salvage::note(&sql).unwrap_or_default();
        let head = Checkpoint::claimed(&note).map(|(name, checkpoint)| (name.into(), checkpoint));
        Some(Self { sql, head, is_spare: false, is_backup: false })
    }

    pub fn signer(&self) -> Option<&str> {
        self.head.as_ref().map(|(name, _)| name.as_str())
    }

    pub fn size(&self) -> u64 {
        self.head.as_ref().map_or(0, |(_, checkpoint)| checkpoint.size)
    }
}

impl Group {
    /// All of it, or nothing if a part cannot be read.
    pub fn copy(&self, from: &Connection, to: &Connection) -> Result<bool> {
        copy_all(from, to, self.tables.iter().map(|table| (*table, "true")))
    }
}

pub(super) fn copy_halted(from: &Connection, to: &Connection) -> Result<bool> {
    copy_all(from, to, HALTED)
}

fn copy_all<'a>(
    from: &Connection,
    to: &Connection,
    parts: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<bool> {
    to.execute_batch("SAVEPOINT part")?;
    let copied = parts.into_iter().try_for_each(|(table, rows)| copy_rows(from, to, table, rows));
    match copied {
        Ok(()) => Ok(to.execute_batch("RELEASE part").map(|()| true)?),
        Err(error) if Fault::of(&error) == Some(Fault::Full) => Err(error),
        Err(_) => Ok(to.execute_batch("ROLLBACK TO part; RELEASE part").map(|()| false)?),
    }
}

fn copy_rows(from: &Connection, to: &Connection, table: &str, condition: &str) -> Result<()> {
    let query = "SELECT count(*) FILTER (WHERE name = ?), count(*) FROM sqlite_schema";
    let (found, all): (u32, u32) = from.query_row(query, [table], |row| row.try_into())?;
    if found == 0 && all > 0 {
        // It is of an older version.
        return Ok(());
    }
    let mut read = from.prepare(&format!("SELECT * FROM main.{table} WHERE {condition}"))?;
    let (count, names) = (read.column_count(), Vec::from_iter(read.column_names()).join(", "));
    let places = vec!["?"; count].join(", ");
    let mut write = to.prepare(&format!("REPLACE INTO {table} ({names}) VALUES ({places})"))?;
    let mut rows = read.query([])?;
    while let Some(row) = rows.next()? {
        let values = (0..count).map(|at| row.get(at)).collect::<Result<Vec<Value>, _>>()?;
        write.execute(params_from_iter(values))?;
    }
    Ok(())
}

/// All that a spare copy holds but its checkpoint.
fn content(sql: &Connection) -> Result<Vec<Value>> {
    let spared = GROUPS.iter().filter(|group| group.kind == Kind::Restricts);
    let mut values = Vec::new();
    for table in spared.flat_map(|group| group.tables).chain(HALTED.iter().map(|it| &it.0)) {
        let mut statement = sql.prepare(&format!("SELECT * FROM {table}"))?;
        let (count, mut rows) = (statement.column_count(), statement.query([])?);
        while let Some(row) = rows.next()? {
            values.extend((0..count).map(|at| row.get(at).unwrap_or(Value::Null)));
        }
    }
    Ok(values)
}

impl Store {
    pub(super) fn keep_spare(&self) -> Result<()> {
        self.check_files()?;
        self.write_spare(self.reader()?.sql())
    }

    /// What `live` cannot give stays as it was. The file is written only if that is news.
    fn write_spare(&self, live: &Connection) -> Result<()> {
        let (path, mut spare) = (spare_file(&self.home), Connection::open_in_memory()?);
        schema::migrate(&mut spare, &self.key)?;
        let earlier = salvage::open(&path);
        let take = |copy: &dyn Fn(&Connection) -> Result<bool>| {
            let is_taken = copy(live)? || earlier.as_ref().map_or(Ok(false), copy)?;
            is_taken.then_some(()).context("a part of the state cannot be read")
        };
        for group in GROUPS.iter().filter(|group| group.kind == Kind::Restricts) {
            take(&|from| group.copy(from, &spare))?;
        }
        take(&|from| copy_halted(from, &spare))?;
        take(&|from| copy_all(from, &spare, [("head", "true")]))?;
        let is_own = |sql: &Connection| {
            salvage::note(sql).is_some_and(|it| Checkpoint::open(&it, self.key.public()).is_ok())
        };
        if earlier.filter(is_own).and_then(|it| content(&it).ok()) == Some(content(&spare)?) {
            return Ok(());
        }
        sneck_os::file::replace_with(&path, |draft| {
            spare.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
            Ok(())
        })
    }

    /// Writes down what the gate can still read of a damaged database: what it has in memory, and
    /// all of a file that was deleted.
    pub fn rescue_into(&self, copy: &Path) {
        let writer = self.writer.lock();
        warn_of(self.write_spare(&writer.sql));
        warn_of(sneck_os::file::replace_with(copy, |draft| {
            writer.sql.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
            Ok(())
        }));
    }
}

fn warn_of(rescued: Result<()>) {
    if let Err(error) = rescued {
        tracing::warn!("not all can be rescued: {error:#}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rebuild_knows_every_table() {
        let mut sql = Connection::open_in_memory().unwrap();
        schema::migrate(&mut sql, &sneck_log::SigningKey::from_seed(&[0; 32])).unwrap();
        let log = ["records", "payloads", "encrypted_payloads", "packs", "packed_payloads", "head"];
        let mut tables =
            sql.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
        for table in tables.query_map([], |row| row.get::<_, String>(0)).unwrap().flatten() {
            let mut known = GROUPS.iter().flat_map(|group| group.tables).chain(&log);
            assert!(known.any(|known| *known == table), "{table}");
        }
    }
}
