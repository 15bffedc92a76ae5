//! The ways in which a request to a remote server fails.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use sneck_core::json::Outline;
use sneck_core::text::shortened;
use sneck_oauth::AuthChallenge;

use crate::lines::one_line;
use crate::message::{Id, MODERN_ERRORS};

const ERROR_BYTES: usize = 64 << 10;
const ERROR_PATIENCE: Duration = Duration::from_secs(3);

pub enum RemoteError {
    /// The request never left.
    Unreachable(String),
    Renewal(String),
    /// The request may have been carried out.
    Broken(String),
    Status(Box<ErrorResponse>),
}

/// An answer whose status is not a success.
pub struct ErrorResponse {
    pub status: StatusCode,
    pub body: String,
    pub retry_after: Option<String>,
    pub challenge: AuthChallenge,
}

impl From<reqwest::Error> for RemoteError {
    fn from(error: reqwest::Error) -> Self {
        let never_left = error.is_connect();
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        if never_left {
            Self::Unreachable(cause)
        } else {
            Self::Broken(format!("broke the connection ({cause})"))
        }
    }
}

impl RemoteError {
    pub fn broken(what: &str) -> Self {
        Self::Broken(what.to_owned())
    }

    /// Passes a response whose status is a success.
    pub async fn check(mut response: Response) -> Result<Response, Self> {
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        let _the_status_will_do = tokio::time::timeout(ERROR_PATIENCE, async {
            while body.len() < ERROR_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        })
        .await;
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        Err(Self::Status(Box::new(ErrorResponse {
            status: response.status(),
            body: one_line(&body).unwrap_or_default().into_owned(),
            retry_after: retry_after.map(|value| shortened(value, 40).into_owned()),
            challenge: AuthChallenge::read(response.headers()),
        })))
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Status(failed) = self { Some(failed.status.as_u16()) } else { None }
    }

    /// The specification wants 404, but servers made from the SDK's examples say 400.
    pub fn disowns_session(&self) -> bool {
        let Self::Status(failed) = self else { return false };
        let body = failed.body.to_ascii_lowercase();
        let names_it = ["valid session", "session not found", "unknown session", "session expired"]
            .iter()
            .any(|words| body.contains(words));
        let is_of_the_request = || {
            let body = Outline::parse(&failed.body, 1).ok();
            body.is_some_and(|body| body.get("id").and_then(|id| Id::read(id.raw)).is_some())
        };
        match failed.status {
            StatusCode::NOT_FOUND => names_it || !is_of_the_request(),
            StatusCode::BAD_REQUEST => {
                names_it && failed.error_code().is_none_or(|code| code == -32000)
            }
            _ => false,
        }
    }

    /// Whether the server may speak HTTP+SSE, of revision 2024-11-05.
    pub fn suggests_old_transport(&self) -> bool {
        let Self::Status(failed) = self else { return false };
        matches!(failed.status.as_u16(), 400 | 404 | 405)
            && !failed.error_code().is_some_and(|code| MODERN_ERRORS.contains(&code))
    }
}

impl ErrorResponse {
    pub(super) fn error_code(&self) -> Option<i32> {
        Outline::parse(&self.body, 2).ok()?.get("error")?.get("code")?.raw.parse().ok()
    }
}
