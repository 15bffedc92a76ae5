//! A stream's messages as an HTTP response.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::conversation::StreamReader;
use super::streams::Sent;
use crate::answers;
use crate::message::{Id, METHOD_NOT_FOUND, MODERN_ERRORS};

/// Clients give up on a silent stream, as they would on a call that waits for a person.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub fn json(status: StatusCode, line: String) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], line).into_response()
}

pub fn error(status: StatusCode, id: Option<&Id>, code: i32, message: &str) -> Response {
    json(status, answers::error(id, code, message))
}

/// Revision 2026-07-28 gives some errors a status, and clients tell a server's era by it.
pub fn modern_status(method: &str, reply: &Sent) -> StatusCode {
    match reply.error_code {
        Some(code) if MODERN_ERRORS.contains(&code) => StatusCode::BAD_REQUEST,
        Some(_) if method == "server/discover" => StatusCode::BAD_REQUEST,
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}

/// `is_primed` begins it with an empty event, which gives a client an id to resume from.
pub fn events(mut reader: StreamReader, first: Option<Sent>, is_primed: bool) -> Response {
    let mut opening = String::new();
    if is_primed && let Some(id) = reader.event_id() {
        opening = format!("id: {id}\nretry: 500\ndata: \n\n");
    }
    opening.extend(first.as_ref().map(|sent| event(&mut reader, sent)));
    let body = if first.is_some_and(|sent| sent.is_reply) {
        Body::from(opening)
    } else {
        let rest = stream::unfold(reader, |mut reader| async {
            let text = match timeout(KEEP_ALIVE, reader.next()).await {
                Ok(sent) => event(&mut reader, &sent?),
                Err(_) => ":\n\n".to_owned(),
            };
            Some((text, reader))
        });
        let opening = if opening.is_empty() { ":\n\n".to_owned() } else { opening };
        Body::from_stream(stream::iter([opening]).chain(rest).map(Ok::<_, Infallible>))
    };
    let headers = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")];
    (headers, [("x-accel-buffering", "no")], body).into_response()
}

fn event(reader: &mut StreamReader, sent: &Sent) -> String {
    let id = reader.event_id().map(|id| format!("id: {id}\n")).unwrap_or_default();
    format!("event: message\n{id}data: {}\n\n", sent.line)
}
