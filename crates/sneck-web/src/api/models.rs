//! What model calls have cost, over the day that the router's budget covers.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use sneck_core::Usd;
use sneck_core::model::{MODEL_SERVER, ModelTotals};
use sneck_core::text::prefix;

use super::reply::{Reply, Work};
use crate::index::ActionQuery;

#[derive(Serialize, JsonSchema)]
pub struct ModelCosts {
    #[schemars(with = "Option<String>")]
    budget_usd: Option<Usd>,
    total: ModelTotals,
    routes: BTreeMap<String, ModelTotals>,
    minutes: BTreeMap<String, ModelTotals>,
}

pub async fn last_day(work: Work) -> Reply<ModelCosts> {
    work.run(|app| {
        let since = Timestamp::now().checked_sub(SignedDuration::from_hours(24))?;
        let query = ActionQuery {
            server: Some(MODEL_SERVER.into()),
            since: Some(since),
            ..ActionQuery::default()
        };
        let mut total = ModelTotals::default();
        let [mut routes, mut minutes] = [const { BTreeMap::<String, ModelTotals>::new() }; 2];
        app.index.visit(&app.log()?, &query, |entry| {
            let Some(call) = &entry.model else { return };
            total.add(call);
            routes.entry(call.route.clone()).or_default().add(call);
            let minute = format!("{}:00Z", prefix(&entry.time, "YYYY-MM-DDThh:mm".len()));
            minutes.entry(minute).or_default().add(call);
        })?;
        let policy = (app.commands.policy)(&app.home).ok();
        let budget_usd = policy.and_then(|policy| policy.router()?.daily_budget);
        Ok(ModelCosts { budget_usd, total, routes, minutes })
    })
    .await
}
