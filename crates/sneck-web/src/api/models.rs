//! What model calls have cost, over the day that the router's budget covers.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sneck_core::model::{MODEL_SERVER, ModelTotals};
use sneck_core::text::prefix;
use sneck_policy::Policy;

use super::{Reply, Work};
use crate::index::Query;

pub async fn last_day(work: Work) -> Reply {
    work.run(|app| {
        let since = Timestamp::now().checked_sub(SignedDuration::from_hours(24))?;
        let query =
            Query { server: Some(MODEL_SERVER.into()), since: Some(since), ..Query::default() };
        let mut total = ModelTotals::default();
        let [mut routes, mut minutes] = [const { BTreeMap::<String, ModelTotals>::new() }; 2];
        app.visit_indexed(&app.log()?, &query, |entry| {
            let Some(call) = &entry.model else { return };
            total.add(call);
            routes.entry(call.route.clone()).or_default().add(call);
            let minute = format!("{}:00Z", prefix(&entry.time, "YYYY-MM-DDThh:mm".len()));
            minutes.entry(minute).or_default().add(call);
        })?;
        let policy = Policy::parse("policy.yaml", &app.policy_text()?).ok();
        let budget = policy.and_then(|policy| policy.router()?.daily_budget);
        Ok(json!({ "budget_usd": budget, "total": total, "routes": routes, "minutes": minutes }))
    })
    .await
}
