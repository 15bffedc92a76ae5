//! A streamed answer: each event is passed on as soon as it is whole, and read for its usage.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sneck_core::text::prefix;
use sneck_core::{Json, Outcome};
use sneck_http::sse::Decoder;
use sneck_proto::MAX_MESSAGE_BYTES;
use tokio::time::timeout;

use crate::api::{Api, error_status, list, present};
use crate::failure::RouterError;
use crate::gate::PermittedCall;
use crate::request::ModelRequest;
use crate::upstream::{ApiKey, UpstreamClient, cause};
use crate::usage::Usage;

const LONGEST_ERROR: usize = 2000;
pub const SILENT: &str = "it stayed silent past the timeout";
const TOO_LONG: &str = "one of its events is over the limit of 64 MiB";

/// Dropping it, as happens when the client leaves, closes the upstream's connection.
pub struct StreamRelay {
    response: reqwest::Response,
    permit: PermittedCall,
    api: Api,
    upstream: String,
    key: ApiKey,
    patience: Duration,
    /// The client did not ask for the chunk with the usage, and may trip over its empty `choices`.
    hides_usage: bool,
    decoder: Decoder,
    /// The bytes of the event that is not whole yet.
    partial: Vec<u8>,
    ready: Vec<u8>,
    usage: Usage,
    progress: StreamProgress,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum StreamProgress {
    Waiting,
    Answering,
    /// The model has stopped; its usage and the last event may still come.
    Answered,
    Ended,
}

enum StreamError {
    /// An event of the upstream's own, with the status that it stands for.
    Said(StatusCode, String),
    Cut(String),
}

impl StreamRelay {
    pub fn new(
        response: reqwest::Response,
        permit: PermittedCall,
        upstream: &UpstreamClient,
        request: &ModelRequest,
        patience: Duration,
    ) -> Self {
        Self {
            response,
            permit,
            api: request.api,
            upstream: upstream.name.clone(),
            key: upstream.key.clone(),
            patience,
            hides_usage: request.lacks_usage,
            decoder: Decoder::new(MAX_MESSAGE_BYTES),
            partial: Vec::new(),
            ready: Vec::new(),
            usage: Usage::default(),
            progress: StreamProgress::Waiting,
        }
    }

    /// Sends the client nothing until the first event, so that until then another model can be tried.
    pub async fn begin(mut self, mut headers: HeaderMap) -> Response {
        while self.progress == StreamProgress::Waiting {
            self.ready.clear();
            match self.read().await {
                Ok(()) => {}
                Err(fault) if self.progress > StreamProgress::Waiting => self.fail(fault),
                Err(StreamError::Said(status, error)) => {
                    headers
                        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
                    return refusal(&mut self.permit, status, headers, error.into());
                }
                Err(StreamError::Cut(why)) => {
                    let failure = broken(&self.upstream, &why);
                    self.permit.end(Outcome::Error, &failure.message);
                    return failure.response(self.api);
                }
            }
        }
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        let chunks = futures_util::stream::unfold(self, |mut relay| async move {
            while relay.ready.is_empty() && relay.progress < StreamProgress::Ended {
                relay.read().await.unwrap_or_else(|fault| relay.fail(fault));
            }
            if relay.ready.is_empty() {
                tokio::spawn(relay.leave_connection_reusable());
                return None;
            }
            Some((Ok::<_, Infallible>(std::mem::take(&mut relay.ready)), relay))
        });
        (headers, Body::from_stream(chunks)).into_response()
    }

    /// The end of the body follows the last event, and a connection closed before it is lost.
    async fn leave_connection_reusable(mut self) {
        let _ended = timeout(Duration::from_secs(1), self.response.chunk()).await;
    }

    async fn read(&mut self) -> Result<(), StreamError> {
        let chunk = timeout(self.patience, self.response.chunk()).await;
        let chunk = chunk.map_err(|_| SILENT.into()).and_then(|chunk| chunk.map_err(cause));
        let Some(chunk) = chunk.map_err(StreamError::Cut)? else {
            // Some servers leave out the last event, or the blank line after it.
            self.take(b"\n\n")?;
            if self.progress < StreamProgress::Answered {
                return Err(StreamError::Cut("its stream ended before the answer did".into()));
            }
            self.end();
            return Ok(());
        };
        self.take(&chunk)
    }

    fn take(&mut self, bytes: &[u8]) -> Result<(), StreamError> {
        for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            self.partial.extend_from_slice(line);
            let event =
                self.decoder.feed(line).ok().filter(|_| self.partial.len() < MAX_MESSAGE_BYTES);
            let event = event.ok_or_else(|| StreamError::Cut(TOO_LONG.into()))?.pop();
            let is_between_events = self.partial == b"\n"
                || self.partial.ends_with(b"\n\n")
                || self.partial.ends_with(b"\n\r\n");
            if event.is_some() || is_between_events {
                let raw = std::mem::take(&mut self.partial);
                if event.map_or(Ok(true), |event| self.hear(&event.data))? {
                    self.ready.extend_from_slice(&self.key.mask(&raw));
                }
            }
        }
        Ok(())
    }

    /// False if the event is not for the client.
    fn hear(&mut self, data: &str) -> Result<bool, StreamError> {
        let event = Json::parse(data).unwrap_or_default();
        let kind = event.text("type");
        let choices = list(&event, "choices");
        let has_usage = self.usage.take(self.api, &event);
        if let Some(status) = error_status(&event) {
            self.permit.usage.take(self.api, &event);
            let masked = self.key.mask_error(event.to_string().as_bytes()).into_owned();
            return Err(StreamError::Said(status, String::from_utf8_lossy(&masked).into_owned()));
        }
        if data.trim() == "[DONE]"
            || matches!(kind, Some("message_stop" | "response.completed" | "response.incomplete"))
        {
            if !self.api.is_anthropic() {
                self.permit.usage = self.usage.clone();
            }
            // Before the client sees the end, so that its next call finds the budget settled.
            self.end();
        } else if self.progress < StreamProgress::Ended && !data.is_empty() && kind != Some("ping")
        {
            let has_stopped = self.progress == StreamProgress::Answered && choices.is_empty()
                || kind == Some("message_delta")
                || choices.iter().any(|choice| present(choice, "finish_reason").is_some());
            if has_stopped && has_usage {
                self.permit.usage = self.usage.clone();
            }
            if has_stopped || self.progress == StreamProgress::Waiting {
                self.progress =
                    if has_stopped { StreamProgress::Answered } else { StreamProgress::Answering };
            }
        }
        Ok(!(self.hides_usage && has_usage && choices.is_empty()))
    }

    fn end(&mut self) {
        self.progress = StreamProgress::Ended;
        self.permit.end(Outcome::Ok, "");
    }

    /// Ends with an error event, so that an SDK does not take half an answer for a whole one.
    fn fail(&mut self, fault: StreamError) {
        let error = match fault {
            StreamError::Said(_, error) => error,
            StreamError::Cut(why) => {
                let failure = broken(&self.upstream, &why);
                self.api.error_body(failure.status, &failure.message)
            }
        };
        self.permit.end(Outcome::Error, &error);
        let name = match Json::parse(&error).unwrap_or_default().text("type") {
            _ if self.api == Api::Chat => "",
            Some("response.failed") => "event: response.failed\n",
            _ => "event: error\n",
        };
        self.ready.extend(format!("{name}data: {error}\n\n").into_bytes());
        self.progress = StreamProgress::Ended;
    }
}

pub fn broken(upstream: &str, why: &str) -> RouterError {
    let reason = format!("The upstream `{upstream}` failed: {why}");
    RouterError::new(StatusCode::BAD_GATEWAY, "upstream", reason)
}

/// Passes on an upstream's error, from which the key has been taken.
pub fn refusal(
    permit: &mut PermittedCall,
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
) -> Response {
    let said = String::from_utf8_lossy(&body);
    permit.end_unanswered(&format!("{}: {}", status.as_u16(), prefix(&said, LONGEST_ERROR)));
    (status, headers, Body::from(body)).into_response()
}
