//! Who may use the dashboard. Each has a token, of which the database keeps a hash.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use tokio_postgres::Row;

use crate::Team;
use crate::database::hash;
use crate::refusal::{check_name, not_found};

const PREFIX: &str = "sneckweb_";
const SESSION_LIFE: Duration = Duration::from_secs(12 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads machines, logs and the policy, and tries drafts
    Viewer,
    /// Also publishes, freezes, invites and revokes
    Administrator,
}

#[derive(Serialize)]
pub struct Person {
    pub name: String,
    pub role: Role,
    /// The token came of a sign-in by OIDC.
    pub is_session: bool,
    pub expires: Timestamp,
}

impl Person {
    fn of(row: &Row) -> Result<Self> {
        let is_administrator: bool = row.try_get("is_administrator")?;
        Ok(Self {
            name: row.try_get("name")?,
            role: if is_administrator { Role::Administrator } else { Role::Viewer },
            is_session: row.try_get("is_session")?,
            expires: row.try_get("expires")?,
        })
    }
}

pub async fn mint(team: &Team, name: &str, role: Role, life: Duration) -> Result<String> {
    check_name(name)?;
    add(team, name, role, false, life).await
}

pub(crate) async fn begin_session(team: &Team, name: &str, role: Role) -> Result<String> {
    add(team, name, role, true, SESSION_LIFE).await
}

async fn add(
    team: &Team,
    name: &str,
    role: Role,
    is_session: bool,
    life: Duration,
) -> Result<String> {
    let token = format!("{PREFIX}{}", hex::encode(sneck_core::random::<32>()?));
    let insert = "WITH expired AS (DELETE FROM tokens WHERE expires < now())
                  INSERT INTO tokens VALUES ($1, $2, $3, $4, now() + make_interval(secs => $5))";
    let (is_administrator, life) = (role == Role::Administrator, life.as_secs_f64());
    let (sql, hash) = (team.sql().await?, hash(&token));
    sql.execute(insert, &[&hash, &name, &is_administrator, &is_session, &life]).await?;
    Ok(token)
}

pub(crate) async fn find(team: &Team, token: &str) -> Result<Option<Person>> {
    let query = "SELECT * FROM tokens WHERE hash = $1 AND expires > now()";
    team.sql().await?.query_opt(query, &[&hash(token)]).await?.as_ref().map(Person::of).transpose()
}

/// A minted token may be in use elsewhere, and stays good.
pub(crate) async fn end_session(team: &Team, token: &str) -> Result<()> {
    let end = "DELETE FROM tokens WHERE hash = $1 AND is_session";
    team.sql().await?.execute(end, &[&hash(token)]).await?;
    Ok(())
}

pub async fn list(team: &Team) -> Result<Vec<Person>> {
    let query = "SELECT * FROM tokens WHERE expires > now() ORDER BY name, expires";
    team.sql().await?.query(query, &[]).await?.iter().map(Person::of).collect()
}

/// Ends the tokens and sessions of this name, and gives their number.
pub async fn revoke(team: &Team, name: &str) -> Result<u64> {
    match team.sql().await?.execute("DELETE FROM tokens WHERE name = $1", &[&name]).await? {
        0 => Err(not_found(format!("no token is named {name:?}; `sneck-team token list` tells"))),
        ended => Ok(ended),
    }
}
