//! The team's machines, and how each stands.

use std::time::Duration;

use anyhow::{Result, ensure};
use axum::http::StatusCode;
use deadpool_postgres::GenericClient;
use jiff::Timestamp;
use serde::Serialize;
use sneck_log::PublicKey;
use sneck_sync::wire::{CheckIn, Progress};
use tokio_postgres::Row;

use crate::Team;
use crate::database::{count, storable};
use crate::refusal::refusal;

pub const USUAL_QUIET_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// The first that holds is a machine's state.
pub const STATES: [&str; 7] = ["revoked", "forked", "rewritten", "cut", "left", "quiet", "ok"];
const STATE: &str = "CASE
    WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN fault IS NOT NULL THEN fault
    WHEN left_at IS NOT NULL THEN 'left'
    WHEN last_contact < now() - make_interval(secs => $1) THEN 'quiet' ELSE 'ok' END";

#[derive(Serialize)]
pub struct Machine {
    pub name: String,
    /// One of [`STATES`].
    pub state: String,
    /// Those whose actions have passed its gate.
    pub agents: Vec<String>,
    pub policy_version: Option<i64>,
    pub frozen: bool,
    pub last_contact: Timestamp,
    pub joined: Timestamp,
    pub sneck_version: Option<String>,
    pub key: String,
    /// How many have arrived, those past the retention included.
    pub records: u64,
    /// The latest that was cosigned.
    pub checkpoint: Option<String>,
    /// It stays when the machine leaves or is revoked.
    pub fault: Option<Fault>,
}

#[derive(Serialize)]
pub struct Fault {
    /// `cut`, `rewritten` or `forked`.
    pub kind: String,
    pub since: Timestamp,
    /// The one that did not fit.
    pub checkpoint: Option<String>,
}

pub async fn list(team: &Team, quiet_after: Duration) -> Result<Vec<Machine>> {
    let query = format!("SELECT *, {STATE} AS state FROM machines ORDER BY name");
    let rows = team.sql().await?.query(&query, &[&quiet_after.as_secs_f64()]).await?;
    let machine = |row: &Row| {
        let fault = |kind| {
            let (since, checkpoint) = (row.try_get("fault_time")?, row.try_get("fault_note")?);
            anyhow::Ok(Fault { kind, since, checkpoint })
        };
        Ok(Machine {
            name: row.try_get("name")?,
            state: row.try_get("state")?,
            agents: row.try_get("agents")?,
            policy_version: row.try_get("policy_version")?,
            frozen: row.try_get("frozen")?,
            last_contact: row.try_get("last_contact")?,
            joined: row.try_get("joined")?,
            sneck_version: row.try_get("sneck_version")?,
            key: row.try_get("key")?,
            records: count(row, "stored")?,
            checkpoint: row.try_get("witnessed_note")?,
            fault: row.try_get::<_, Option<String>>("fault")?.map(fault).transpose()?,
        })
    };
    rows.iter().map(machine).collect()
}

/// How many machines are in each of [`STATES`].
pub async fn tally(team: &Team) -> Result<[(&'static str, i64); 7]> {
    let query = format!("SELECT {STATE}, count(*) FROM machines GROUP BY 1");
    let mut tally = STATES.map(|state| (state, 0));
    for row in team.sql().await?.query(&query, &[&USUAL_QUIET_AFTER.as_secs_f64()]).await? {
        let (state, machines): (&str, i64) = (row.try_get(0)?, row.try_get(1)?);
        tally.iter_mut().filter(|it| it.0 == state).for_each(|it| it.1 = machines);
    }
    Ok(tally)
}

/// Shuts out the machine of this name, and ends the open invitations of this name. Gives how many
/// of each there were.
pub async fn revoke(team: &Team, name: &str) -> Result<(u64, u64)> {
    let sql = team.sql().await?;
    let end = "DELETE FROM invitations WHERE name = $1 AND used_by IS NULL";
    let invitations = sql.execute(end, &[&name]).await?;
    let shut_out = "UPDATE machines SET revoked_at = now() WHERE name = $1";
    let machines = sql.execute(shut_out, &[&name]).await?;
    ensure!(machines + invitations > 0, "no machine or open invitation is named {name:?}");
    Ok((machines, invitations))
}

/// A machine that is in the team now. Only its key leads to it: no request names a machine.
pub(crate) struct Member {
    pub id: i32,
    pub progress: Progress,
}

impl Member {
    pub async fn find(team: &Team, key: &PublicKey) -> Result<Self> {
        let sql = team.sql().await?;
        let query =
            "SELECT id, witnessed, stored, revoked_at, left_at FROM machines WHERE key = $1";
        Self::of(
            sql.query_opt(&sql.prepare_cached(query).await?, &[&key.to_string()]).await?.as_ref(),
        )
    }

    pub fn of(row: Option<&Row>) -> Result<Self> {
        let no = |rule, why| {
            let why = format!("{why}. Run `sneck team leave`, and join again with a new token");
            refusal(StatusCode::FORBIDDEN, rule, why)
        };
        let unknown = || no("not-a-member", "this machine is not in the team");
        let row = row.ok_or_else(unknown)?;
        let [revoked, left] =
            ["revoked_at", "left_at"].map(|it| row.try_get::<_, Option<Timestamp>>(it));
        if revoked?.is_some() {
            return Err(no("revoked", "the team has revoked this machine"));
        }
        if left?.is_some() {
            return Err(unknown());
        }
        let progress =
            Progress { witnessed: count(row, "witnessed")?, stored: count(row, "stored")? };
        Ok(Self { id: row.try_get("id")?, progress })
    }

    pub async fn check_in(&self, team: &Team, said: &CheckIn) -> Result<()> {
        let sql = team.sql().await?;
        let update = "UPDATE machines SET last_contact = now(), sneck_version = $2,
                          policy_version = $3, frozen = $4 WHERE id = $1";
        let (version, policy) =
            (storable(&said.sneck_version), said.policy_version.map(u64::cast_signed));
        sql.execute(
            &sql.prepare_cached(update).await?,
            &[&self.id, &version, &policy, &said.frozen],
        )
        .await?;
        if said.damaged {
            self.mark(&sql, "rewritten", None).await?;
        }
        Ok(())
    }

    pub async fn leave(&self, team: &Team) -> Result<()> {
        let update = "UPDATE machines SET left_at = now(), last_contact = now() WHERE id = $1";
        team.sql().await?.execute(update, &[&self.id]).await?;
        Ok(())
    }

    /// The first fault stays, with its evidence.
    pub async fn mark(
        &self,
        sql: &impl GenericClient,
        fault: &str,
        note: Option<&str>,
    ) -> Result<()> {
        let update = "UPDATE machines SET fault = $2, fault_time = now(), fault_note = $3
                      WHERE id = $1 AND fault IS NULL";
        if sql.execute(update, &[&self.id, &fault, &note]).await? > 0 {
            tracing::warn!(machine = self.id, "a machine's log was {fault}");
        }
        Ok(())
    }
}

/// For a machine whose log is not the one that the team knows.
pub(crate) fn diverged(status: StatusCode, fault: &str) -> anyhow::Error {
    let why = format!(
        "this log was {fault} since the team last saw it, so no more of it is taken. \
         Put the whole log back, or join again from a new home"
    );
    refusal(status, "log-diverged", why)
}
