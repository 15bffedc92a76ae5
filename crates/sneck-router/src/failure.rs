//! Errors of the router's own, in the shape that the client's SDK expects.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use sneck_core::model::{DAILY_BUDGET, UNKNOWN_PRICE};
use sneck_door::LinkError;

use crate::api::Api;

#[derive(Debug)]
pub struct RouterError {
    pub status: StatusCode,
    pub message: String,
}

impl RouterError {
    pub fn new(status: StatusCode, rule: &str, reason: impl std::fmt::Display) -> Self {
        Self { status, message: format!("sneck: [{rule}] {reason}") }
    }

    pub fn unreadable(reason: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "unreadable", reason)
    }

    pub fn refused(message: String) -> Self {
        let by = |rule: &&str| message.starts_with(&format!("sneck: [{rule}]"));
        let for_money = [DAILY_BUDGET, UNKNOWN_PRICE].iter().any(by);
        let status = if for_money { StatusCode::PAYMENT_REQUIRED } else { StatusCode::FORBIDDEN };
        Self { status, message }
    }

    pub fn response(&self, api: Api) -> Response {
        let retry = if self.status.is_server_error() { "true" } else { "false" };
        let headers =
            [(header::CONTENT_TYPE.as_str(), "application/json"), ("x-should-retry", retry)];
        (self.status, headers, api.error_body(self.status, &self.message)).into_response()
    }
}

impl From<LinkError> for RouterError {
    fn from(error: LinkError) -> Self {
        let may_pass = matches!(error, LinkError::Lost(_));
        let status = if may_pass { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::FORBIDDEN };
        Self { status, message: error.refusal() }
    }
}
