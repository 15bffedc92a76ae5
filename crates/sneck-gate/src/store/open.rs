//! Opens the database, and refuses one that would make the gate sign over lost history.

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use sneck_door::Home;
use sneck_log::{Checkpoint, SigningKey, schema};

use super::writer::LogWriter;

pub(super) fn connect(home: &Home) -> Result<Connection> {
    let sql = Connection::open(home.database())?;
    sql.busy_timeout(Duration::from_secs(2))?;
    // The store syncs the write-ahead log itself, outside its lock, and empties it in the background.
    sql.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
         PRAGMA journal_size_limit = 67108864; PRAGMA fullfsync = ON;
         PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;",
    )?;
    sql.set_prepared_statement_cache_capacity(64);
    Ok(sql)
}

pub(super) fn open_writer(home: &Home, key: SigningKey) -> Result<LogWriter> {
    let database = home.database();
    let mut sql = connect(home).with_context(|| format!("cannot open {}", database.display()))?;
    schema::migrate(&mut sql, &key)?;
    let writer = LogWriter::resume(sql, key).and_then(|writer| not_rolled_back(home, writer));
    let mut writer = writer.map_err(|error| {
        anyhow::anyhow!(
            "the log does not verify ({error:#}). Restore {} from a backup or, to begin a new log, \
             move it and {} elsewhere",
            database.display(),
            home.checkpoint().display()
        )
    })?;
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
        "it was rolled back or replaced: {} records were signed, and it has {}; remove just the \
         checkpoint file to accept that",
        outside.size,
        inside.size
    );
    Ok(writer)
}
