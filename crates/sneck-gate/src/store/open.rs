//! Opens the database, and refuses one that would make the gate sign over lost history.

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use sneck_door::Home;
use sneck_log::{Checkpoint, LogError, Reader, SigningKey, schema};

use super::fault::{Fault, damaged, full, is_full};
use super::writer::LogWriter;

pub(super) const WAL_SIZE_LIMIT: u64 = 64 << 20;
/// A busy user's log reaches it in years.
const CAP_OF_A_NEW_HOME: u64 = 5_000_000_000;
/// After a crash, a database up to this size has every page looked at, which the first call awaits.
const MOST_CHECKED_BYTES: u64 = 128 << 20;

pub(super) fn connect(home: &Home) -> Result<Connection> {
    let sql = Connection::open(home.database())?;
    sql.busy_timeout(Duration::from_secs(2))?;
    // The store syncs the write-ahead log itself, outside its lock, and empties it in the background.
    sql.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
         PRAGMA journal_size_limit = {WAL_SIZE_LIMIT}; PRAGMA fullfsync = ON;
         PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;",
    ))?;
    sql.set_prepared_statement_cache_capacity(64);
    Ok(sql)
}

pub(super) fn open_writer(home: &Home, key: SigningKey) -> Result<LogWriter> {
    let database = home.database().display().to_string();
    try_to_open(home, key).map_err(|error| match (Fault::of(&error), error.downcast_ref()) {
        (_, Some(LogError::NewerSchema { .. })) => error,
        (Some(Fault::Full), _) => full(home),
        (Some(Fault::Unavailable), _) | (_, Some(LogError::Migration(_))) if is_full(home) => {
            full(home)
        }
        (_, Some(LogError::Migration(_))) => error,
        (Some(Fault::Unavailable), _) => error.context(format!("cannot open {database}")),
        _ => damaged(home, &format!("{database} is damaged ({error:#})")),
    })
}

fn try_to_open(home: &Home, key: SigningKey) -> Result<LogWriter> {
    let path = home.database();
    let [bytes, wal_bytes] = [&path, &path.with_extension("db-wal")]
        .map(|file| file.metadata().map_or(0, |it| it.len()));
    // SQLite would begin a new one, and delete the write-ahead log.
    ensure!(bytes > 0 || wal_bytes == 0 && !home.checkpoint().exists(), "it is missing or empty");
    let mut sql = connect(home)?;
    // Closing a damaged database must not change it.
    sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wal_bytes > 0)?;
    let version = schema::version(&sql)?;
    ensure!(version > 0 || !home.checkpoint().exists(), "it is empty");
    if wal_bytes > 0
        && bytes <= MOST_CHECKED_BYTES
        && let Some(log) = Reader::open(&path)?
        && let Some(flaw) = log.flaw()?
    {
        bail!(flaw);
    }
    schema::migrate(&mut sql, &key)?;
    if version == 0 {
        sql.execute("INSERT INTO size_cap VALUES (1, ?, 0)", [CAP_OF_A_NEW_HOME])?;
    }
    let mut writer = not_rolled_back(home, LogWriter::resume(sql, key)?)?;
    writer.recover()?;
    Ok(writer)
}

fn not_rolled_back(home: &Home, writer: LogWriter) -> Result<LogWriter> {
    let note = match fs::read_to_string(home.checkpoint()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(writer),
        note => note?,
    };
    let key = writer.key.public();
    let outside = Checkpoint::open(&note, key).context("the checkpoint beside it")?;
    let inside = Checkpoint::open(&writer.checkpoint, key)?;
    ensure!(
        outside.size < inside.size || outside == inside,
        "it was rolled back or replaced: {} records were signed, and it has {}",
        outside.size,
        inside.size
    );
    Ok(writer)
}
