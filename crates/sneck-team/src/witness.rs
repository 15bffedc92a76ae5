//! `add-checkpoint` of C2SP's tlog-witness.

use anyhow::Result;
use axum::http::StatusCode;
use sneck_log::merkle::Frontier;
use sneck_log::witness::AddCheckpoint;
use sneck_log::{Checkpoint, PublicKey};

use crate::Team;
use crate::machines::{Member, diverged};
use crate::refusal::{conflict, malformed, refusal};

/// Gives the cosignature, once the checkpoint is stored.
///
/// Anyone who holds an old checkpoint can send it with a wrong proof. So a refusal counts against
/// the machine only if it is the `sender`, or if its two signatures contradict each other.
pub async fn add_checkpoint(team: &Team, body: &str, sender: Option<&PublicKey>) -> Result<String> {
    let AddCheckpoint { old, proof, note } = body.parse().map_err(malformed)?;
    if note.contains(|it: char| it.is_control() && it != '\n') {
        return Err(malformed("a note holds no control character"));
    }
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    let find =
        "SELECT id, key, witnessed, witnessed_note, stored, revoked_at, left_at FROM machines
                WHERE origin = $1 AND revoked_at IS NULL AND left_at IS NULL FOR UPDATE";
    let origin = note.lines().next().unwrap_or_default();
    let Some(row) = sql.query_opt(&sql.prepare_cached(find).await?, &[&origin]).await? else {
        return Err(refusal(
            StatusCode::NOT_FOUND,
            "not-a-member",
            "no machine of the team has this log",
        ));
    };
    let (member, key) =
        (Member::of(Some(&row))?, row.try_get::<_, &str>("key")?.parse::<PublicKey>()?);
    let new = Checkpoint::open(&note, &key)
        .map_err(|why| refusal(StatusCode::FORBIDDEN, "signature", why))?;
    let latest = match row.try_get("witnessed_note")? {
        Some(note) => Checkpoint::open(note, &key)?,
        None => Checkpoint::of(&Frontier::default()),
    };
    let size = i64::try_from(new.size).map_err(malformed)?;
    let is_own = sender == Some(&key);
    let (fault, status, is_proven) = if old > new.size {
        ("cut", StatusCode::BAD_REQUEST, is_own && old <= latest.size)
    } else if old != latest.size {
        return Err(conflict(latest.size));
    } else if !new.extends(&latest, &proof) {
        let contradicts = new.size == latest.size && new != latest;
        ("rewritten", StatusCode::UNPROCESSABLE_ENTITY, is_own || contradicts)
    } else {
        let cosignature = team.witness.cosign(&key, &new);
        // The known history goes on after another was shown, so there are two.
        let update = "UPDATE machines SET witnessed = $2, witnessed_note = $3, fault = CASE
                          WHEN fault_note IS NOT NULL AND witnessed < $2 THEN 'forked' ELSE fault END
                      WHERE id = $1";
        let cosigned = format!("{}\n{cosignature}", note.trim_end());
        sql.execute(&sql.prepare_cached(update).await?, &[&member.id, &size, &cosigned]).await?;
        sql.commit().await?;
        return Ok(cosignature);
    };
    if is_proven {
        member.mark(&sql, fault, Some(&note)).await?;
        sql.commit().await?;
    }
    Err(diverged(status, fault))
}
