//! The team's copy of a machine's log.

use std::io::Write;
use std::pin::pin;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use sneck_log::{Payload, export};
use tokio_postgres::IsolationLevel;

use crate::Team;
use crate::conditions::no_machine;
use crate::database::count;

/// Writes it as `sneck export` would, for `sneck verify`.
pub async fn write(team: &Team, machine: &str, out: &mut impl Write) -> Result<()> {
    let mut sql = team.sql().await?;
    let sql =
        sql.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await?;
    let find =
        "SELECT id, key, stored, stored_note, (SELECT count(*) FROM records WHERE machine = id)
                FROM machines WHERE name = $1";
    let row = sql.query_opt(find, &[&machine]).await?.ok_or_else(|| no_machine(machine))?;
    let note: Option<String> = row.try_get("stored_note")?;
    let note = note.context("this machine has sent no record yet")?;
    let (kept, stored) = (count(&row, "count")?, count(&row, "stored")?);
    ensure!(
        kept >= stored,
        "only {kept} of its {stored} records are kept, and a part cannot be verified"
    );
    export::write_header(out, &row.try_get::<_, &str>("key")?.parse()?)?;
    let query = "SELECT leaf, salt, detail, body FROM records WHERE machine = $1 ORDER BY seq";
    let mut records = pin!(sql.query_raw(query, [row.try_get::<_, i32>("id")?]).await?);
    while let Some(record) = records.try_next().await? {
        let payload = match record.try_get("salt")? {
            Some(salt) => Some(Payload {
                salt,
                detail: record.try_get("detail")?,
                body: record.try_get("body")?,
            }),
            None => None,
        };
        export::write_record(out, record.try_get("leaf")?, payload)?;
    }
    Ok(export::write_checkpoint(out, note)?)
}
