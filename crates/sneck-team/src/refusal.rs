use std::fmt;

use axum::http::StatusCode;
use sneck_core::text::is_hidden;

/// A request's own fault, as against the server's. Its text is sent as the reply.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub text: String,
}

pub fn refusal(status: StatusCode, rule: &str, why: impl fmt::Display) -> anyhow::Error {
    Refusal { status, text: format!("[{rule}] {why}\n") }.into()
}

pub fn malformed(why: impl fmt::Display) -> anyhow::Error {
    refusal(StatusCode::BAD_REQUEST, "malformed", why)
}

pub fn not_found(why: impl fmt::Display) -> anyhow::Error {
    refusal(StatusCode::NOT_FOUND, "not-found", why)
}

/// For a machine or a person.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain =
        name.trim() == name && !name.contains(|it: char| it.is_control() || is_hidden(it));
    match is_plain && (1..=100).contains(&name.len()) {
        true => Ok(()),
        false => {
            Err(malformed("a name has 1 to 100 bytes, all visible, and no space at either end"))
        }
    }
}

/// Tells the size that the request should have started from.
pub fn conflict(size: u64) -> anyhow::Error {
    Refusal { status: StatusCode::CONFLICT, text: format!("{size}\n") }.into()
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.text.trim_end())
    }
}

impl std::error::Error for Refusal {}
