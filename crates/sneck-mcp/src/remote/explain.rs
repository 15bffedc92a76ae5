//! What a client is told when a request to a remote server fails.

use serde_json::json;
use sneck_core::json::Outline;
use sneck_core::text::{shortened, visible};
use sneck_oauth::Account;

use super::Endpoint;
use super::fault::{ErrorResponse, RemoteError};
use crate::answers;
use crate::message::Id;

impl RemoteError {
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
