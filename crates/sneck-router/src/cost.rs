//! From tokens and prices to dollars.

use sneck_core::Usd;
use sneck_core::model::TokenCounts;
use sneck_core::routing::ModelPrice;

use crate::api::Api;
use crate::request::ModelRequest;

const MILLION: u64 = 1_000_000;
/// The limit on an answer whose request and model set none, so that it can be budgeted.
pub const USUAL_MAX_OUTPUT: u64 = 16_384;

/// Anthropic's cache rates are fixed multiples of the input's. Elsewhere the discount varies by
/// model, so none is assumed.
fn rates(api: Api, price: &ModelPrice) -> [Usd; 5] {
    let ModelPrice { input, output, cache_read, cache_write, .. } = *price;
    let (read, write) = match api {
        Api::Chat => (input, input),
        Api::Messages | Api::CountTokens => (input.scaled(1, 10), input.scaled(5, 4)),
    };
    let write = cache_write.unwrap_or(write);
    [input, cache_read.unwrap_or(read), write, write.max(input.scaled(2, 1)), output]
}

pub fn of(api: Api, price: &ModelPrice, tokens: &TokenCounts) -> Usd {
    let TokenCounts { input, cache_read, cache_write, cache_write_1h, output } = *tokens;
    std::iter::zip(rates(api, price), [input, cache_read, cache_write, cache_write_1h, output])
        .fold(Usd(0), |sum, (rate, count)| sum.plus(rate.scaled(count, MILLION)))
}

/// The most that the request can cost.
pub fn most(request: &ModelRequest, price: &ModelPrice) -> Usd {
    let [input, read, write, write_1h, output] = rates(request.api, price);
    let reading = match (request.api, request.caches, request.caches_for_an_hour) {
        (_, _, true) => write_1h,
        (Api::Chat, ..) | (_, true, _) => write.max(input),
        _ => input,
    };
    let answer = request.max_output.or(price.max_output).unwrap_or(USUAL_MAX_OUTPUT);
    let writing = output.scaled(answer.saturating_mul(request.choices), MILLION);
    reading.max(read).scaled(request.most_input_tokens, MILLION).plus(writing)
}

#[cfg(test)]
mod tests {
    use sneck_core::Json;

    use super::*;
    use crate::api::Usage;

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
        let tokens = usage(Api::Chat, &[answer]).tokens.unwrap();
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
        let tokens = usage(Api::Messages, &[start, delta]).tokens.unwrap();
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
