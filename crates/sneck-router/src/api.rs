//! Where the two APIs differ: their paths, errors and usage.

use axum::http::StatusCode;
use serde_json::json;
use sneck_core::model::TokenCounts;
use sneck_core::{Json, Usd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// Anthropic's messages.
    Messages,
    /// Costs nothing, yet sends the prompt.
    CountTokens,
}

const ERROR_TYPES: [(u16, &str); 10] = [
    (400, "invalid_request_error"),
    (401, "authentication_error"),
    (402, "billing_error"),
    (403, "permission_error"),
    (404, "not_found_error"),
    (413, "request_too_large"),
    (429, "rate_limit_error"),
    (500, "api_error"),
    (504, "timeout_error"),
    (529, "overloaded_error"),
];

impl Api {
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Messages => "/messages",
            Self::CountTokens => "/messages/count_tokens",
        }
    }

    pub fn error_body(self, status: StatusCode, message: &str) -> String {
        let known = ERROR_TYPES.iter().find(|(code, _)| *code == status.as_u16());
        let usual = if status.is_client_error() { "invalid_request_error" } else { "api_error" };
        let error = json!({ "type": known.map_or(usual, |(_, name)| name), "message": message });
        match self {
            Self::Chat => json!({ "error": error }),
            Self::Messages | Self::CountTokens => json!({ "type": "error", "error": error }),
        }
        .to_string()
    }
}

pub fn present<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    object.get(key).filter(|value| **value != Json::Null)
}

fn digits<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    if let Json::Number(digits) = object.get(key)? { Some(digits) } else { None }
}

/// A whole number, which some programs write as `100.0`.
pub fn count(object: &Json, key: &str) -> Option<u64> {
    let number = digits(object, key)?.parse::<f64>().ok()?;
    (number >= 0.0).then(|| number.ceil() as u64)
}

/// The status that an error stands for, if a body or event that came under 200 is one.
pub fn error_status(message: &Json) -> Option<StatusCode> {
    let choices = message.get("choices").map_or(&[][..], Json::items);
    let error = std::iter::once(message).chain(choices).find_map(|it| present(it, "error"))?;
    let by_type = ERROR_TYPES.iter().find(|(_, name)| error.text("type") == Some(name));
    let code = count(error, "code").filter(|code| (400..600).contains(code));
    let code = code.map(|code| code as u16).or(by_type.map(|(code, _)| *code));
    StatusCode::from_u16(code.unwrap_or(502)).ok()
}

/// What an answer, or the events so far, say was used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Option<TokenCounts>,
    pub cost: Option<Usd>,
}

impl Usage {
    /// Figures are running totals, so each replaces the one before. False if there are none.
    pub fn take(&mut self, api: Api, message: &Json) -> bool {
        let Some(usage) = present(message.get("message").unwrap_or(message), "usage") else {
            return false;
        };
        let tokens = match api {
            Api::Chat => chat_tokens(usage),
            Api::Messages | Api::CountTokens => messages_tokens(usage, self.tokens),
        };
        *self = Self { tokens: tokens.or(self.tokens), cost: reported_cost(usage).or(self.cost) };
        *self != Self::default()
    }
}

/// `prompt_tokens` includes those that were read from or written to the cache.
fn chat_tokens(usage: &Json) -> Option<TokenCounts> {
    let prompt = count(usage, "prompt_tokens")?;
    let within = |key| count(usage.get("prompt_tokens_details")?, key);
    let cache_read = within("cached_tokens").unwrap_or(0).min(prompt);
    let cache_write = within("cache_write_tokens").unwrap_or(0).min(prompt - cache_read);
    // Some providers leave reasoning out of `completion_tokens`, and bill it all the same.
    let beyond_prompt = count(usage, "total_tokens").unwrap_or(0).saturating_sub(prompt);
    let output = count(usage, "completion_tokens")?.max(beyond_prompt);
    let input = prompt - cache_read - cache_write;
    Some(TokenCounts { input, cache_read, cache_write, cache_write_1h: 0, output })
}

/// `input_tokens` leaves the cache's out.
fn messages_tokens(usage: &Json, earlier: Option<TokenCounts>) -> Option<TokenCounts> {
    let input = count(usage, "input_tokens").or(earlier.map(|earlier| earlier.input))?;
    let earlier = earlier.unwrap_or_default();
    let written = count(usage, "cache_creation_input_tokens")
        .unwrap_or(earlier.cache_write.saturating_add(earlier.cache_write_1h));
    let by_lifetime = usage.get("cache_creation");
    let for_an_hour = by_lifetime.and_then(|counts| count(counts, "ephemeral_1h_input_tokens"));
    let cache_write_1h = for_an_hour.unwrap_or(earlier.cache_write_1h).min(written);
    Some(TokenCounts {
        input,
        cache_read: count(usage, "cache_read_input_tokens").unwrap_or(earlier.cache_read),
        cache_write: written - cache_write_1h,
        cache_write_1h,
        output: count(usage, "output_tokens").unwrap_or(earlier.output),
    })
}

/// With the user's own provider key, OpenRouter's `cost` is only its fee.
fn reported_cost(usage: &Json) -> Option<Usd> {
    let cost: Usd = digits(usage, "cost")?.parse().ok()?;
    if usage.get("is_byok") != Some(&Json::Bool(true)) {
        return Some(cost);
    }
    Some(cost.plus(digits(usage.get("cost_details")?, "upstream_inference_cost")?.parse().ok()?))
}
