//! The prices that an upstream lists at `/models`, as OpenRouter does.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::http::Method;
use sneck_core::routing::ModelPrice;
use sneck_core::{Json, Usd};
use tokio::sync::Mutex;

use super::{UpstreamClient, is_transient, read_body};
use crate::api::{Api, count};

const FRESH_FOR: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct ListedPrice {
    pub usual: ModelPrice,
    /// At the dearest length of prompt and time of day.
    pub highest: ModelPrice,
}

impl From<ModelPrice> for ListedPrice {
    fn from(price: ModelPrice) -> Self {
        Self { usual: price, highest: price }
    }
}

/// The prices by lower-case name, and until when they will do.
#[derive(Default)]
pub struct PriceList(Mutex<(HashMap<String, ListedPrice>, Option<Instant>)>);

impl UpstreamClient {
    pub async fn listed_price(&self, model: &str) -> Option<ListedPrice> {
        let (prices, until) = &mut *self.prices.0.lock().await;
        if until.is_none_or(|until| until < Instant::now()) {
            let fetched = self.fetch_prices().await;
            *until = Some(Instant::now() + if fetched.is_some() { FRESH_FOR } else { RETRY_AFTER });
            *prices = fetched.unwrap_or_else(|| std::mem::take(prices));
        }
        prices.get(&model.to_lowercase()).copied()
    }

    /// `None` if it is worth asking again soon.
    async fn fetch_prices(&self) -> Option<HashMap<String, ListedPrice>> {
        let request = self.request(Method::GET, Api::Chat, "/models", None);
        let response = request.timeout(PATIENCE).send().await.ok()?;
        if is_transient(response.status()) {
            return None;
        }
        let body = read_body(response).await.ok()?;
        let list = Json::parse(&String::from_utf8_lossy(&body)).unwrap_or_default();
        Some(list.get("data").map_or(&[][..], Json::items).iter().filter_map(listed).collect())
    }
}

fn listed(model: &Json) -> Option<(String, ListedPrice)> {
    let pricing = model.get("pricing")?;
    let overrides = pricing.get("overrides").map_or(&[][..], Json::items);
    let max_output = model.get("top_provider").and_then(|it| count(it, "max_completion_tokens"));
    let price = |overrides: &[Json]| {
        let rate = |key: &str| {
            let per_token = overrides.iter().chain([pricing]).filter_map(|it| it.text(key));
            per_token
                .filter_map(|it| it.parse::<Usd>().ok())
                .max()
                .map(|it| it.scaled(1_000_000, 1))
        };
        let (cache_read, cache_write) = (rate("input_cache_read"), rate("input_cache_write"));
        let (input, output) = (rate("prompt")?, rate("completion")?);
        Some(ModelPrice {
            input,
            output,
            cache_read,
            cache_write,
            max_output,
            ..ModelPrice::default()
        })
    };
    Some((
        model.text("id")?.to_lowercase(),
        ListedPrice { usual: price(&[])?, highest: price(overrides)? },
    ))
}
