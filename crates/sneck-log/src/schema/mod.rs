//! The database's schema, as ordered steps. SQLite's `user_version` counts those it has taken.

use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};

use crate::checkpoint::Checkpoint;
use crate::error::LogError;
use crate::key::SigningKey;
use crate::merkle::Frontier;

const FIRST: &str = concat!(include_str!("01-log.sql"), include_str!("01-gate.sql"));

/// A change of any stored format is a new step at the end; a released step is never edited.
/// Only the gate takes steps, so a reader must also read every earlier version, as in a backup.
const LATER: &[&str] = &[
    include_str!("02-ledger.sql"),
    include_str!("03-pin-users.sql"),
    include_str!("04-grants.sql"),
    include_str!("05-packs.sql"),
];

/// The last version in which SQL can read every record.
const WITHOUT_PACKS: usize = 4;

const LATEST: usize = 1 + LATER.len();

/// The log's own tables, indexes and views, as against the gate's state beside them.
const LOG_DEFINITIONS: &str = "
    SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL AND tbl_name IN ('records',
    'payloads', 'encrypted_payloads', 'encryption', 'retention', 'head', 'actions', 'events', 'packs',
    'packed_payloads', 'size_cap', 'unless_packed')";

/// The first checkpoint is stored with the tables, so that no reader finds them without one.
fn steps(first_checkpoint: String) -> Migrations<'static> {
    let first = M::up_with_hook(FIRST, move |sql| {
        sql.execute("INSERT INTO head VALUES (1, ?, x'')", [&first_checkpoint])?;
        Ok(())
    });
    [first].into_iter().chain(LATER.iter().map(|step| M::up(step))).collect()
}

/// 0 if the database is empty. One from a later sneck is refused.
pub fn version(sql: &Connection) -> Result<usize, LogError> {
    match sql.pragma_query_value(None, "user_version", |row| row.get(0))? {
        known @ ..=LATEST => Ok(known),
        found => Err(LogError::NewerSchema { found, latest: LATEST }),
    }
}

/// Takes the steps that the database lacks, all in one transaction.
pub fn migrate(sql: &mut Connection, key: &SigningKey) -> Result<(), LogError> {
    if version(sql)? < LATEST {
        steps(Checkpoint::of(&Frontier::default()).sign(key)).to_latest(sql)?;
    }
    Ok(())
}

/// The tables, with no checkpoint.
pub(crate) fn create(sql: &mut Connection) -> Result<(), LogError> {
    Ok(steps(String::new()).to_latest(sql)?)
}

pub(crate) fn create_without_packs(
    sql: &mut Connection,
    checkpoint: String,
) -> Result<(), LogError> {
    Ok(steps(checkpoint).to_version(sql, WITHOUT_PACKS)?)
}

pub(crate) fn has_packs(sql: &Connection) -> Result<bool, LogError> {
    Ok(version(sql)? > WITHOUT_PACKS)
}

/// The first of the log's definitions that is not as its version's steps make it. An altered view
/// would show people other things than the records say.
pub(crate) fn altered_definition(sql: &Connection) -> Result<Option<String>, LogError> {
    let definitions = |sql: &Connection| -> rusqlite::Result<Vec<(String, String)>> {
        sql.prepare(LOG_DEFINITIONS)?.query_map([], |row| row.try_into())?.collect()
    };
    let mut pristine = Connection::open_in_memory()?;
    steps(String::new()).to_version(&mut pristine, version(sql)?)?;
    let (found, mut expected) = (definitions(sql)?, definitions(&pristine)?.into_iter());
    Ok(expected.find(|definition| !found.contains(definition)).map(|(name, _)| name))
}
