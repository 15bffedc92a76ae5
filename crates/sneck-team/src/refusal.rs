use std::fmt;

use axum::http::StatusCode;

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
