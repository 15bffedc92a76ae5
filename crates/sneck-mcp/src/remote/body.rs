//! A response's messages, read as they arrive, in bounded time and memory.

use std::time::Duration;

use axum::body::Bytes;
use reqwest::Response;
use sneck_http::sse::{Decoder, Event};
use sneck_proto::MAX_MESSAGE_BYTES;
use tokio::time::{Instant, timeout_at};

use super::fault::RemoteError;
use crate::mirror::media_type;

/// A server may think for as long as it likes, but must finish a message that it has begun.
const MESSAGE_PATIENCE: Duration = Duration::from_secs(120);
const TOO_LONG: &str = "sent a message over the limit of 64 MiB";

/// Where a stream has got to.
#[derive(Default)]
pub struct StreamPosition {
    pub last_event: Option<String>,
    pub retry: Option<Duration>,
    pub unreadable: Option<String>,
}

impl StreamPosition {
    pub fn pause(&self, failures: u32) -> Duration {
        let usual = Duration::from_millis(250) * (1 << failures.min(7));
        self.retry
            .filter(|_| failures == 0)
            .unwrap_or(usual)
            .clamp(Duration::from_millis(10), Duration::from_secs(60))
    }
}

pub struct Events {
    response: Response,
    decoder: Decoder,
    ready: std::vec::IntoIter<Event>,
    deadline: Option<Instant>,
    /// The stream broke a limit, and would do so again if it were resumed.
    pub is_spoiled: bool,
}

impl Events {
    pub fn of(response: Response) -> Result<Self, RemoteError> {
        let kind = media_type(response.headers());
        if kind != "text/event-stream" {
            let (status, kind) = (response.status(), sneck_core::text::shortened(&kind, 60));
            let kind = if kind.is_empty() {
                "no content type".into()
            } else {
                format!("the content type {kind}")
            };
            return Err(RemoteError::Broken(format!(
                "answered {status} with {kind}, which is not an MCP reply"
            )));
        }
        let decoder = Decoder::new(MAX_MESSAGE_BYTES + "data: \r\n".len());
        Ok(Self { response, decoder, ready: Default::default(), deadline: None, is_spoiled: false })
    }

    pub async fn next(&mut self) -> Result<Option<Event>, RemoteError> {
        loop {
            if let Some(event) = self.ready.next() {
                return Ok(Some(event));
            }
            let chunk = next_chunk(&mut self.response, self.deadline).await;
            self.is_spoiled = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
            let Some(chunk) = chunk? else { return Ok(None) };
            let Ok(events) = self.decoder.feed(&chunk) else {
                self.is_spoiled = true;
                return Err(RemoteError::broken(TOO_LONG));
            };
            let running = self.deadline.filter(|_| events.is_empty());
            self.deadline = self
                .decoder
                .is_midway()
                .then(|| running.unwrap_or(Instant::now() + MESSAGE_PATIENCE));
            self.ready = events.into_iter();
        }
    }
}

pub async fn whole(mut response: Response) -> Result<Vec<u8>, RemoteError> {
    let (mut body, mut deadline) = (Vec::new(), None);
    while let Some(chunk) = next_chunk(&mut response, deadline).await? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(RemoteError::broken(TOO_LONG));
        }
        body.extend_from_slice(&chunk);
        // Some servers keep the connection alive with blanks while they work.
        if !chunk.trim_ascii().is_empty() {
            deadline.get_or_insert_with(|| Instant::now() + MESSAGE_PATIENCE);
        }
    }
    Ok(body)
}

async fn next_chunk(
    response: &mut Response,
    deadline: Option<Instant>,
) -> Result<Option<Bytes>, RemoteError> {
    let Some(deadline) = deadline else { return Ok(response.chunk().await?) };
    let chunk = timeout_at(deadline, response.chunk()).await;
    Ok(chunk.map_err(|_| RemoteError::broken("did not finish a message within two minutes"))??)
}
