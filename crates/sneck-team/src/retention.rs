//! Records are in a partition for each week in which they arrived, and are dropped with it.

use std::time::Duration;

use anyhow::Result;

use crate::Team;

/// `None` keeps records for good. Gives the number of weeks that were dropped at once.
pub async fn retain(team: &Team, age: Option<Duration>) -> Result<i32> {
    let seconds = age.map(|age| i64::try_from(age.as_secs())).transpose()?;
    team.sql().await?.execute("UPDATE team SET retention_seconds = $1", &[&seconds]).await?;
    keep_partitions(team).await
}

pub(crate) async fn keep_partitions(team: &Team) -> Result<i32> {
    Ok(team.sql().await?.query_one("SELECT keep_partitions()", &[]).await?.try_get(0)?)
}
