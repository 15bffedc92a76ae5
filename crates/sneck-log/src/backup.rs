//! A consistent copy of a database that is being written.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::error::malformed;
use crate::{Checkpoint, LogError, PublicKey};

/// Fills the empty file `copy`. Records that no checkpoint covers yet are left out, so that the
/// copy verifies with the public key alone.
pub fn write(database: &Path, copy: &Path, key: &PublicKey) -> Result<(), LogError> {
    let live = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    live.busy_timeout(Duration::from_secs(10))?;
    let target = copy.to_str().ok_or_else(|| malformed("the backup's path is not UTF-8"))?;
    live.execute("VACUUM INTO ?", [target])?;
    let copy = Connection::open(copy)?;
    let note: String = copy.query_row("SELECT checkpoint FROM head", [], |row| row.get(0))?;
    let signed = Checkpoint::open(&note, key)?.size;
    for table in ["records", "payloads", "encrypted_payloads"] {
        copy.execute(&format!("DELETE FROM {table} WHERE seq >= ?"), [signed])?;
    }
    Ok(())
}
