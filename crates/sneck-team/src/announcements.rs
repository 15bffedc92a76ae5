//! What the team tells every machine: its policy, and whether it is frozen.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::Value;
use sneck_policy::Policy;
use sneck_sync::wire::{CheckIn, News, Progress};
use sneck_sync::{Freeze, Signed, TeamPolicy};

use crate::Team;
use crate::database::count;

/// The latest of each, with its time.
#[derive(Clone, Default)]
pub struct Announcements {
    pub policy: Option<(Timestamp, Arc<Signed>)>,
    pub freeze: Option<(Timestamp, Arc<Signed>)>,
}

impl Announcements {
    /// As the database has them now. The policy is fetched only if it is not this one.
    pub async fn refreshed(&self, team: &Team) -> Result<Self> {
        let sql = team.sql().await?;
        let query = "SELECT freeze_time, freeze_json, freeze_signature, time,
                         CASE WHEN time IS DISTINCT FROM $1 THEN json END, signature
                     FROM team LEFT JOIN
                         (SELECT * FROM policies ORDER BY version DESC LIMIT 1) AS latest ON true";
        let known = self.times().0;
        let row = sql.query_one(&sql.prepare_cached(query).await?, &[&known]).await?;
        let signed = |first: usize| {
            let Some(time) = row.try_get(first)? else { return anyhow::Ok(None) };
            let (json, signature) = (row.try_get(first + 1)?, row.try_get(first + 2)?);
            Ok(Some((time, Arc::new(Signed { json, signature }))))
        };
        let is_known = row.try_get::<_, Option<Timestamp>>(3)? == known;
        Ok(Self {
            freeze: signed(0)?,
            policy: if is_known { self.policy.clone() } else { signed(3)? },
        })
    }

    /// Of the policy and the freeze.
    pub fn times(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.policy.as_ref().map(|it| it.0), self.freeze.as_ref().map(|it| it.0))
    }

    pub(crate) fn has_news_for(&self, machine: &CheckIn) -> bool {
        let (policy, freeze) = self.times();
        policy > machine.policy_time || freeze > machine.freeze_time
    }

    pub(crate) fn news_for(&self, machine: &CheckIn, progress: Progress) -> News {
        let later = |latest: &Option<(Timestamp, Arc<Signed>)>, held| {
            latest.as_ref().filter(|it| Some(it.0) > held).map(|it| Signed::clone(&it.1))
        };
        News {
            policy: later(&self.policy, machine.policy_time),
            freeze: later(&self.freeze, machine.freeze_time),
            progress,
        }
    }
}

/// Refuses a policy with a mistake. `file_name` is for the message.
pub async fn publish(team: &Team, file_name: &str, text: String) -> Result<TeamPolicy> {
    // A failed export leaves such a file, which would lift every rule on every machine.
    let is_blank = text.trim_start_matches('\u{feff}').trim().is_empty();
    ensure!(!is_blank, "{file_name} is empty; to publish no rules, write `rules: []`");
    check(file_name, &text)?;
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    sql.execute("SELECT FROM team FOR UPDATE", &[]).await?;
    let next = "SELECT coalesce(max(version), 0) + 1 AS version,
                    greatest(now(), max(time) + interval '1 microsecond') AS time FROM policies";
    let next = sql.query_one(next, &[]).await?;
    let policy =
        TeamPolicy { version: count(&next, "version")?, time: next.try_get("time")?, text };
    let Signed { json, signature } = Signed::new(&team.key, &policy)?;
    sql.execute(
        "INSERT INTO policies VALUES ($1, $2, $3, $4, $5)",
        &[&policy.version.cast_signed(), &policy.time, &policy.wants_payloads(), &json, &signature],
    )
    .await?;
    sql.commit().await?;
    Ok(policy)
}

/// The policy's language has no key `team`, so the rest is checked without it.
fn check(file_name: &str, text: &str) -> Result<()> {
    let mut whole: Value = sneck_policy::parse_yaml(file_name, text)?;
    match whole.as_object_mut().and_then(|keys| keys.remove("team")) {
        Some(_) => Policy::parse(file_name, &format!("{whole:#}"))?,
        None => Policy::parse(file_name, text)?,
    };
    Ok(())
}

pub async fn set_frozen(team: &Team, frozen: bool) -> Result<()> {
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    let next =
        "SELECT greatest(now(), freeze_time + interval '1 microsecond') FROM team FOR UPDATE";
    let time: Timestamp = sql.query_one(next, &[]).await?.try_get(0)?;
    let Signed { json, signature } = Signed::new(&team.key, &Freeze { time, frozen })?;
    let update = "UPDATE team SET freeze_time = $1, freeze_json = $2, freeze_signature = $3";
    sql.execute(update, &[&time, &json, &signature]).await?;
    Ok(sql.commit().await?)
}
