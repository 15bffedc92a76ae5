//! What the team tells every machine: its policy, and whether it is frozen.

use std::sync::Arc;

use anyhow::Result;
use axum::http::StatusCode;
use jiff::Timestamp;
use sneck_policy::Policy;
use sneck_sync::wire::{CheckIn, News, Progress};
use sneck_sync::{Freeze, Signed, TeamPolicy};

use crate::Team;
use crate::database::count;
use crate::refusal::{malformed, refusal};

/// Half of what a gate reads of a policy's file.
const MAX_POLICY_BYTES: usize = 4 << 20;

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

    pub(crate) fn latest_policy(&self) -> Result<Option<TeamPolicy>> {
        Ok(self.policy.as_ref().map(|it| serde_json::from_str(&it.1.json)).transpose()?)
    }

    pub(crate) fn is_frozen(&self) -> Result<bool> {
        let freeze = self.freeze.as_ref().map(|it| serde_json::from_str::<Freeze>(&it.1.json));
        Ok(freeze.transpose()?.is_some_and(|freeze| freeze.frozen))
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

/// Refuses a policy with a mistake. `file_name` is for the message, and `replaces` is the version
/// that an edit began from.
pub async fn publish(
    team: &Team,
    file_name: &str,
    text: String,
    replaces: Option<u64>,
) -> Result<TeamPolicy> {
    // A failed export leaves such a file, which would lift every rule on every machine.
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Err(malformed(format!(
            "{file_name} is empty; to publish no rules, write `rules: []`"
        )));
    }
    check(file_name, &text)?;
    let mut sql = team.sql().await?;
    let sql = sql.transaction().await?;
    sql.execute("SELECT FROM team FOR UPDATE", &[]).await?;
    let next = "SELECT coalesce(max(version), 0) + 1 AS version,
                    greatest(now(), max(time) + interval '1 microsecond') AS time FROM policies";
    let next = sql.query_one(next, &[]).await?;
    let policy =
        TeamPolicy { version: count(&next, "version")?, time: next.try_get("time")?, text };
    if replaces.is_some_and(|replaced| replaced != policy.version - 1) {
        let why = "another version was published since this edit began";
        return Err(refusal(StatusCode::PRECONDITION_FAILED, "policy-changed", why));
    }
    let Signed { json, signature } = Signed::new(&team.key, &policy)?;
    sql.execute(
        "INSERT INTO policies VALUES ($1, $2, $3, $4, $5)",
        &[&policy.version.cast_signed(), &policy.time, &policy.wants_payloads(), &json, &signature],
    )
    .await?;
    sql.commit().await?;
    Ok(policy)
}

/// The team's layer over the defaults, as on a machine that has no policy of its own.
pub fn check(file_name: &str, text: &str) -> Result<Policy> {
    if text.len() > MAX_POLICY_BYTES {
        return Err(malformed(format!("{file_name} is over the limit of 4 MiB")));
    }
    Ok(Policy::of(vec![TeamPolicy::parse(file_name, text)?], Vec::new()))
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
