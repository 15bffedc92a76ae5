//! The ways in which a request to a remote server fails, and the one answer that each gives.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use serde_json::json;
use sneck_core::json::Outline;
use sneck_core::text::{shortened, visible};
use sneck_oauth::{Account, Challenge};

use super::Endpoint;
use crate::answers;
use crate::lines::one_line;
use crate::message::{Id, MODERN_ERRORS};

const ERROR_BYTES: usize = 64 << 10;
const ERROR_PATIENCE: Duration = Duration::from_secs(3);

pub enum Fault {
    /// The request never left.
    Unreachable(String),
    Renewal(String),
    /// The request may have been carried out.
    Broken(String),
    Status(Box<ErrorResponse>),
}

/// An answer whose status is not a success.
pub struct ErrorResponse {
    status: StatusCode,
    body: String,
    retry_after: Option<String>,
    challenge: Challenge,
}

impl From<reqwest::Error> for Fault {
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

impl Fault {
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
            challenge: Challenge::read(response.headers()),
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

    /// The server's own JSON-RPC error if it gave one, since clients tell its era by that.
    pub fn answer(&self, id: &Id, endpoint: &Endpoint) -> String {
        let mut error = json!({ "code": answers::REMOTE_FAULT, "message": self.text(endpoint) });
        if let (Self::Status(failed), Some(members)) = (self, error.as_object_mut()) {
            let body = endpoint.without_secrets(&failed.body);
            let body = Outline::parse(&body, 2).ok();
            let theirs = body.as_ref().and_then(|body| body.get("error"));
            let is_about_http =
                matches!(failed.status.as_u16(), 300..=399 | 401 | 403 | 429 | 500..);
            if let Some(theirs) = theirs.filter(|it| it.text("message").is_some())
                && failed.error_code().is_some()
                && !is_about_http
            {
                return format!(r#"{{"jsonrpc":"2.0","id":{},"error":{}}}"#, id.json(), theirs.raw);
            }
            members.insert("data".into(), json!({ "status": failed.status.as_u16() }));
        }
        json!({ "jsonrpc": "2.0", "id": id.json(), "error": error }).to_string()
    }

    pub fn text(&self, endpoint: &Endpoint) -> String {
        let server = endpoint.target.address.shown();
        let text = match self {
            Self::Unreachable(cause) => {
                format!(
                    "[remote-unreachable] {server} cannot be reached: {cause}. The request was not sent"
                )
            }
            Self::Renewal(cause) => format!(
                "[login-needed] the sign-in at {server} could not be renewed: {cause}. Try again, or {}",
                endpoint.login("")
            ),
            Self::Broken(what) => format!(
                "[remote-broken] {server} {what}. The request may have been carried out, so it was not sent again"
            ),
            Self::Status(failed) => failed.text(&server, endpoint),
        };
        format!("sneck: {}", visible(&text))
    }
}

impl ErrorResponse {
    fn error_code(&self) -> Option<i32> {
        Outline::parse(&self.body, 2).ok()?.get("error")?.get("code")?.raw.parse().ok()
    }

    fn text(&self, server: &str, endpoint: &Endpoint) -> String {
        let (status, signs_in) = (self.status, endpoint.account.is_some());
        let advice = match status.as_u16() {
            401 if signs_in => {
                return format!(
                    "[login-needed] {server} answered {status}; {}",
                    endpoint.login("")
                );
            }
            403 if signs_in && self.challenge.error.as_deref() == Some("insufficient_scope") => {
                let is_plain = |it: &&str| {
                    it.chars().all(|it| it.is_ascii_alphanumeric() || ":/._-".contains(it))
                };
                let scopes = self.challenge.scope.as_deref().unwrap_or_default().split_whitespace();
                let options: String =
                    scopes.filter(is_plain).take(20).map(|it| format!(" --scope={it}")).collect();
                return format!(
                    "[login-needed] {server} wants more permissions; {}",
                    endpoint.login(&options)
                );
            }
            401 => ". Check the credentials that `sneck serve` is given".into(),
            300..=399 => {
                ". sneck follows only 307 and 308 within one origin; give --url the new address"
                    .into()
            }
            404 | 405 => ". Check the URL".into(),
            500.. => ". The request may have been carried out, so it was not sent again".into(),
            _ => String::new(),
        };
        let wait = self.retry_after.as_ref().map(|wait| format!(" (Retry-After: {wait})"));
        let body = sneck_flow::redact_text(&endpoint.without_secrets(&self.body)).into_string();
        let is_readable = !body.is_empty() && !body.starts_with('<');
        let excerpt =
            if is_readable { format!(": {}", shortened(&body, 300)) } else { String::new() };
        format!(
            "[remote-status] {server} answered {status}{}{excerpt}{advice}",
            wait.unwrap_or_default()
        )
    }
}

impl Endpoint {
    fn login(&self, options: &str) -> String {
        let shown = self.target.address.shown();
        let is_whole = !shown.contains("...")
            && !shown.contains(['$', '&', ';', '\'', '(', ')', '|', '*', '!']);
        let url = if is_whole { shown.as_str() } else { "ITS_URL" };
        format!("a person must run `sneck{} login {url}{options}`", self.home_option)
    }

    fn without_secrets(&self, text: &str) -> String {
        let access = self.account.as_ref().and_then(Account::access);
        let token = access.iter().map(|access| access.token.as_str()).filter(|it| !it.is_empty());
        let secrets = self.target.secrets().chain(token);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }
}
