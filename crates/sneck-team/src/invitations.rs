//! How a machine comes to be known by its key.

use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::Serialize;
use sneck_log::PublicKey;
use sneck_sync::Invitation;
use tokio_postgres::Row;

use crate::Team;
use crate::database::hash;
use crate::refusal::{check_name, refusal};

/// `name` is the machine's. Each machine of a reusable one gets it with a part of its key.
pub async fn invite(team: &Team, name: &str, reusable: bool, life: Duration) -> Result<Invitation> {
    check_name(name)?;
    let invitation = Invitation::new(team.key.public())?;
    let insert = "INSERT INTO invitations (secret_hash, name, reusable, expires)
                  VALUES ($1, $2, $3, now() + make_interval(secs => $4))";
    let (sql, hash) = (team.sql().await?, hash(&invitation.secret));
    sql.execute(insert, &[&hash, &name, &reusable, &life.as_secs_f64()]).await?;
    Ok(invitation)
}

#[derive(Serialize)]
pub struct OpenInvitation {
    name: String,
    reusable: bool,
    expires: Timestamp,
}

/// The latest first.
pub async fn open(team: &Team, limit: i64) -> Result<Vec<OpenInvitation>> {
    let query = "SELECT name, reusable, expires FROM invitations
                 WHERE used_by IS NULL AND expires > now() ORDER BY created DESC LIMIT $1";
    let invitation = |row: &Row| {
        let (name, reusable) = (row.try_get("name")?, row.try_get("reusable")?);
        Ok(OpenInvitation { name, reusable, expires: row.try_get("expires")? })
    };
    team.sql().await?.query(query, &[&limit]).await?.iter().map(invitation).collect()
}

/// Ends the open invitations of this name, and gives their number.
pub async fn end(team: &Team, name: &str) -> Result<u64> {
    let end = "DELETE FROM invitations WHERE name = $1 AND used_by IS NULL";
    Ok(team.sql().await?.execute(end, &[&name]).await?)
}

/// Gives the machine's name. A key that has been here before goes on with its name and its log.
pub(crate) async fn redeem(team: &Team, secret: &str, key: &PublicKey) -> Result<String> {
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    let (hash, spelled) = (hash(secret), key.to_string());
    let find = "SELECT name, reusable, created, used_by FROM invitations
                WHERE secret_hash = $1 AND expires > now() FOR UPDATE";
    let no =
        |why| refusal(StatusCode::FORBIDDEN, "invitation", format!("{why}; ask for a new token"));
    let invitation = sql.query_opt(find, &[&hash]).await?;
    let invitation = invitation.ok_or_else(|| no("this token is unknown, revoked or expired"))?;
    let reusable: bool = invitation.try_get("reusable")?;
    let find = "SELECT id, revoked_at, left_at IS NULL FROM machines WHERE key = $1 FOR UPDATE";
    let known = sql.query_opt(find, &[&spelled]).await?;
    let (id, revoked, is_member): (Option<i32>, Option<Timestamp>, bool) = match known {
        Some(row) => (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?),
        None => (None, None, false),
    };
    // A machine whose welcome was lost on the way may ask again.
    let used_by: Option<i32> = invitation.try_get("used_by")?;
    if used_by.is_some() && !(used_by == id && is_member) {
        return Err(no("this token has been used"));
    }
    let created: Timestamp = invitation.try_get("created")?;
    if revoked.is_some_and(|revoked| reusable || created < revoked) {
        return Err(no("this machine was revoked, which only a later token of its own undoes"));
    }
    let name: &str = invitation.try_get("name")?;
    let longer = format!("{name}-{}", key.name().trim_start_matches("sneck/"));
    let join = "INSERT INTO machines (name, key, origin) VALUES (
                    CASE WHEN $1 OR EXISTS (SELECT FROM machines WHERE name = $2) THEN $3 ELSE $2 END,
                    $4, $5)
                ON CONFLICT (key) DO UPDATE SET left_at = NULL, revoked_at = NULL, last_contact = now()
                RETURNING id, name";
    let machine = sql.query_one(join, &[&reusable, &name, &longer, &spelled, &key.name()]).await?;
    let spend = "UPDATE invitations SET used_by = $2 WHERE secret_hash = $1 AND NOT reusable";
    sql.execute(spend, &[&hash, &machine.try_get::<_, i32>("id")?]).await?;
    sql.commit().await?;
    Ok(machine.try_get("name")?)
}
