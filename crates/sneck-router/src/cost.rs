//! From tokens and prices to dollars.

use sneck_core::Usd;
use sneck_core::model::TokenCounts;
use sneck_core::routing::ModelPrice;

use crate::api::Api;
use crate::request::ModelRequest;
use crate::surcharges::Tier;
use crate::usage::Usage;

const MILLION: u64 = 1_000_000;
/// The limit on an answer whose request and model set none, so that it can be budgeted.
pub const USUAL_MAX_OUTPUT: u64 = 16_384;

/// Anthropic's cache rates are fixed multiples of the input's. Elsewhere the discount varies by
/// model, so none is assumed.
fn rates(api: Api, price: &ModelPrice) -> [Usd; 5] {
    let ModelPrice { input, output, cache_read, cache_write, .. } = *price;
    let (read, write) = match api {
        Api::Chat | Api::Responses | Api::Compact => (input, input),
        Api::Messages | Api::CountTokens => (input.scaled(1, 10), input.scaled(5, 4)),
    };
    let write = cache_write.unwrap_or(write);
    [input, cache_read.unwrap_or(read), write, write.max(input.scaled(2, 1)), output]
}

/// Anthropic's fast mode costs twice as much, and inference in the US alone a tenth more. OpenAI's
/// varies by model, so its highest factor is taken. All apply to the cache's rates too.
fn in_tier(api: Api, price: &ModelPrice, Tier { is_fast, is_in_us }: Tier) -> ModelPrice {
    let tenths = if api.is_anthropic() { 20 } else { 25 };
    let rate = |usual: Usd, fast: Option<Usd>| {
        let rate = if is_fast { fast.unwrap_or(usual.scaled(tenths, 10)) } else { usual };
        if is_in_us { rate.scaled(11, 10) } else { rate }
    };
    let input = rate(price.input, price.fast_input);
    let cache =
        |usual: Usd| if price.input.0 == 0 { usual } else { usual.scaled(input.0, price.input.0) };
    let (cache_read, cache_write) = (price.cache_read.map(cache), price.cache_write.map(cache));
    ModelPrice {
        input,
        output: rate(price.output, price.fast_output),
        cache_read,
        cache_write,
        ..*price
    }
}

pub struct Pricing {
    pub api: Api,
    /// The call's own model, then those that the upstream may run for it. Empty without a price.
    pub models: Vec<PricedModel>,
    pub baseline: Option<ModelPrice>,
}

pub struct PricedModel {
    /// At its upstream, in lower case.
    pub name: String,
    pub price: ModelPrice,
    /// As it was asked for.
    pub tier: Tier,
}

impl Pricing {
    pub fn free(api: Api) -> Self {
        Self { api, models: Vec::new(), baseline: None }
    }

    pub fn dearest(&self) -> Option<&PricedModel> {
        self.models.iter().max_by_key(|model| (model.price.output.0, model.price.input.0))
    }

    /// An answer names a model by its full id, which begins with its alias.
    fn model(&self, name: Option<&str>) -> Option<&PricedModel> {
        let Some(name) = name else { return self.models.first() };
        let named = self.models.iter().rev().filter(|model| name.starts_with(&model.name));
        named.max_by_key(|model| model.name.len()).or(self.dearest())
    }

    pub fn cost(&self, usage: &Usage) -> Option<Usd> {
        let runs = usage.runs();
        let answering = self.model(runs.last()?.0.as_deref())?;
        runs.iter().try_fold(Usd(0), |sum, (name, tokens)| {
            let PricedModel { name, price, tier } = self.model(name.as_deref())?;
            let granted = usage.is_fast.filter(|_| *name == answering.name);
            let tier = Tier {
                is_fast: granted.unwrap_or(tier.is_fast),
                is_in_us: tier.is_in_us || usage.is_in_us,
            };
            Some(sum.plus(of(self.api, &in_tier(self.api, price, tier), tokens)))
        })
    }
}

pub fn of(api: Api, price: &ModelPrice, tokens: &TokenCounts) -> Usd {
    let TokenCounts { input, cache_read, cache_write, cache_write_1h, output } = *tokens;
    std::iter::zip(rates(api, price), [input, cache_read, cache_write, cache_write_1h, output])
        .fold(Usd(0), |sum, (rate, count)| sum.plus(rate.scaled(count, MILLION)))
}

/// The most that the request's own model can cost.
pub fn most(request: &ModelRequest, price: &ModelPrice) -> Usd {
    most_of(request, price, request.tier, request.max_output)
}

/// The most that it can cost to have one model answer the request.
pub fn most_of(
    request: &ModelRequest,
    price: &ModelPrice,
    tier: Tier,
    max_output: Option<u64>,
) -> Usd {
    let [input, read, write, write_1h, output] =
        rates(request.api, &in_tier(request.api, price, tier));
    let reading = match (request.api.is_anthropic(), request.caches, request.caches_for_an_hour) {
        (_, _, true) => write_1h,
        (false, ..) | (_, true, _) => write.max(input),
        _ => input,
    };
    let answer = max_output.or(price.max_output).unwrap_or(USUAL_MAX_OUTPUT);
    let writing = output.scaled(answer.saturating_mul(request.choices), MILLION);
    let once = reading.max(read).scaled(request.most_input_tokens, MILLION).plus(writing);
    once.scaled(1 + u64::from(request.may_compact), 1)
}

#[cfg(test)]
mod tests {
    use sneck_core::Json;

    use super::*;

    fn usage(api: Api, messages: &[&str]) -> Usage {
        let mut usage = Usage::default();
        for message in messages {
            assert!(usage.take(api, &Json::parse(message).unwrap()));
        }
        usage
    }

    fn price() -> ModelPrice {
        ModelPrice {
            input: "3".parse().unwrap(),
            output: "15".parse().unwrap(),
            ..ModelPrice::default()
        }
    }

    #[test]
    fn chat_counts_cached_tokens_within_the_prompt() {
        let answer = r#"{"usage":{"prompt_tokens":1000,"completion_tokens":10,
            "prompt_tokens_details":{"cached_tokens":600,"cache_write_tokens":100}}}"#;
        let tokens = usage(Api::Chat, &[answer]).total().unwrap();
        assert_eq!(of(Api::Chat, &price(), &tokens).to_string(), "0.00315");
        let discounted = ModelPrice { cache_read: "1.5".parse().ok(), ..price() };
        assert_eq!(of(Api::Chat, &discounted, &tokens).to_string(), "0.00225");
    }

    #[test]
    fn messages_count_cached_tokens_beside_the_input_and_deltas_replace() {
        let start = r#"{"message":{"usage":{"input_tokens":1000,"output_tokens":1,
            "cache_read_input_tokens":1000,"cache_creation_input_tokens":3000,
            "cache_creation":{"ephemeral_1h_input_tokens":1000}}}}"#;
        let delta = r#"{"usage":{"input_tokens":null,"output_tokens":100}}"#;
        let tokens = usage(Api::Messages, &[start, delta]).total().unwrap();
        // 0.003 + 0.0003 + 2 * 0.00375 + 0.006 + 0.0015
        assert_eq!(of(Api::Messages, &price(), &tokens).to_string(), "0.0183");
    }

    #[test]
    fn a_fee_is_not_the_whole_cost() {
        let cost = |rest: &str| {
            let answer =
                format!(r#"{{"usage":{{"prompt_tokens":1,"completion_tokens":1,{rest}}}}}"#);
            usage(Api::Chat, &[&answer]).cost.map(|cost| cost.to_string())
        };
        assert_eq!(cost(r#""cost":2.5e-4"#).unwrap(), "0.00025");
        let own_key = r#""cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}"#;
        assert_eq!(cost(own_key).unwrap(), "2.1");
        assert_eq!(cost(r#""cost":0.1,"is_byok":true"#), None);
        assert_eq!(cost(r#""cost":null"#), None);
    }
}
