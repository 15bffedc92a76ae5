//! Where the APIs differ: their paths, limits and errors.

use axum::http::StatusCode;
use serde_json::json;
use sneck_core::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's chat completions.
    Chat,
    /// OpenAI's responses.
    Responses,
    /// Sums up a conversation of responses, and takes no limit on its output.
    Compact,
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
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Compact, Self::Messages, Self::CountTokens];

    pub fn is_anthropic(self) -> bool {
        matches!(self, Self::Messages | Self::CountTokens)
    }

    /// The member that limits an answer's tokens.
    pub fn output_limit(self) -> &'static str {
        match self {
            Self::Chat => "max_completion_tokens",
            Self::Responses | Self::Compact => "max_output_tokens",
            Self::Messages | Self::CountTokens => "max_tokens",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Compact => "/responses/compact",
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
            // As an event, an error has its message at the top.
            Self::Responses | Self::Compact => {
                json!({ "type": "error", "message": message, "error": error })
            }
            Self::Messages | Self::CountTokens => json!({ "type": "error", "error": error }),
        }
        .to_string()
    }
}

pub fn is_name(model: &str) -> bool {
    (1..=180).contains(&model.len()) && !model.contains(sneck_core::text::is_hidden)
}

pub fn list<'a>(object: &'a Json, key: &str) -> &'a [Json] {
    object.get(key).map_or(&[], Json::items)
}

pub fn present<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    object.get(key).filter(|value| **value != Json::Null)
}

pub fn digits<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    if let Json::Number(digits) = object.get(key)? { Some(digits) } else { None }
}

/// A whole number, which some programs write as `100.0`.
pub fn count(object: &Json, key: &str) -> Option<u64> {
    let number = digits(object, key)?.parse::<f64>().ok()?;
    (number >= 0.0).then(|| number.ceil() as u64)
}

/// The status that an error stands for, if a body or event that came under 200 is one.
pub fn error_status(message: &Json) -> Option<StatusCode> {
    let mut holders =
        [message].into_iter().chain(list(message, "choices")).chain(message.get("response"));
    let is_bare = matches!(message.text("type"), Some("error" | "response.failed"));
    let error = holders.find_map(|it| present(it, "error")).or(is_bare.then_some(message))?;
    let by_code = error.text("code").and_then(|code| match code {
        "rate_limit_exceeded" => Some(429),
        _ => (code.starts_with("invalid_") || code == "context_length_exceeded").then_some(400),
    });
    let by_type = ERROR_TYPES.iter().find(|(_, name)| error.text("type") == Some(name));
    let code = count(error, "code").filter(|code| (400..600).contains(code));
    let code = code.map(|code| code as u16).or(by_type.map(|(code, _)| *code)).or(by_code);
    StatusCode::from_u16(code.unwrap_or(502)).ok()
}
