//! The team's machines, and how each stands.

use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use deadpool_postgres::GenericClient;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sneck_log::PublicKey;
use sneck_sync::wire::{CheckIn, InstalledAgents, Progress};
use tokio_postgres::Row;

use crate::database::{count, storable};
use crate::refusal::{not_found, refusal};
use crate::{Team, invitations};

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
    /// As it last said.
    pub installed_agents: InstalledAgents,
    pub policy_version: Option<i64>,
    /// Its sneck cannot read that version, and does not judge by it.
    pub policy_unreadable: bool,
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

/// Every field that is set must hold.
#[derive(Default, Deserialize)]
pub struct Selection {
    /// A part of the name, in any letter case.
    pub name: Option<String>,
    pub state: Option<String>,
    pub limit: Option<u32>,
}

/// Those with a fault come first, and those that are gone last.
pub async fn list(team: &Team, quiet_after: Duration, only: &Selection) -> Result<Vec<Machine>> {
    let query = format!(
        "SELECT * FROM (SELECT *, {STATE} AS state FROM machines) AS known
         WHERE coalesce(strpos(lower(name), lower($2)) > 0, true) AND coalesce(state = $3, true)
         ORDER BY state IN ('left', 'revoked'), fault IS NULL, name LIMIT $4"
    );
    let (quiet_after, limit) = (quiet_after.as_secs_f64(), only.limit.map(i64::from));
    let sql = team.sql().await?;
    let rows = sql.query(&query, &[&quiet_after, &only.name, &only.state, &limit]).await?;
    let machine = |row: &Row| {
        let fault = |kind| {
            let (since, checkpoint) = (row.try_get("fault_time")?, row.try_get("fault_note")?);
            anyhow::Ok(Fault { kind, since, checkpoint })
        };
        Ok(Machine {
            name: row.try_get("name")?,
            state: row.try_get("state")?,
            agents: row.try_get("agents")?,
            installed_agents: serde_json::from_str(row.try_get("installed_agents")?)?,
            policy_version: row.try_get("policy_version")?,
            policy_unreadable: row.try_get("policy_unreadable")?,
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
    let invitations = invitations::end(team, name).await?;
    let shut_out = "UPDATE machines SET revoked_at = now() WHERE name = $1";
    let machines = team.sql().await?.execute(shut_out, &[&name]).await?;
    if machines + invitations == 0 {
        return Err(not_found(format!("no machine or open invitation is named {name:?}")));
    }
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
        // It is said again within the minute, so its commit need not wait for the disk.
        let update = "UPDATE machines SET last_contact = now(), sneck_version = $2,
                          policy_version = $3, policy_unreadable = $4, frozen = $5,
                          installed_agents = coalesce($6, installed_agents)
                      WHERE id = $1 AND set_config('synchronous_commit', 'off', true) = 'off'";
        let (version, policy) =
            (storable(&said.sneck_version), said.policy_version.map(u64::cast_signed));
        let agents = said.installed_agents.as_ref().map(serde_json::to_string).transpose()?;
        sql.execute(
            &sql.prepare_cached(update).await?,
            &[&self.id, &version, &policy, &said.policy_unreadable, &said.frozen, &agents],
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
