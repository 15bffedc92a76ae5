use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sneck_sync::wire::TIME_HEADER;
use tokio_postgres::error::SqlState;

use crate::refusal::{Refusal, malformed, refusal};

/// Any error, as a reply. Only a [`Refusal`] tells the sender why.
pub struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

/// Some errors of the policy's reader and of the database are the request's own fault too.
fn as_refusal(error: anyhow::Error) -> anyhow::Error {
    let state = error.downcast_ref().and_then(tokio_postgres::Error::code);
    if state == Some(&SqlState::QUERY_CANCELED) {
        let why = "the search took too long; narrow it to a shorter time or to one machine";
        refusal(StatusCode::UNPROCESSABLE_ENTITY, "too-slow", why)
    } else if state == Some(&SqlState::CHARACTER_NOT_IN_REPERTOIRE) {
        malformed("a text holds NUL")
    } else if error.is::<sneck_policy::PolicyError>() {
        refusal(StatusCode::UNPROCESSABLE_ENTITY, "policy", error)
    } else {
        error
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match as_refusal(self.0).downcast::<Refusal>() {
            Ok(Refusal { status: status @ StatusCode::CONFLICT, text }) => {
                (status, [(header::CONTENT_TYPE, "text/x.tlog.size")], text).into_response()
            }
            Ok(Refusal { status: status @ StatusCode::UNAUTHORIZED, text }) => {
                let now = HeaderValue::from(jiff::Timestamp::now().as_second());
                (status, [(TIME_HEADER, now)], text).into_response()
            }
            Ok(Refusal { status, text }) => (status, text).into_response(),
            Err(error) => {
                // An outage is logged once, not for each machine.
                if !error.is::<deadpool_postgres::PoolError>() {
                    tracing::warn!("a request failed: {error:#}");
                }
                let why = "the database does not answer as it should; try again\n";
                (StatusCode::SERVICE_UNAVAILABLE, why).into_response()
            }
        }
    }
}
