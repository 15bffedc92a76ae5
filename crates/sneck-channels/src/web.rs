//! What the channels' requests share. No error names a URL, which may be a secret.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder, Response, Url};

pub const PATIENCE: Duration = Duration::from_secs(20);
/// Slack and ntfy each send something more often than this, so the connection has been lost.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(120);
pub const MAX_ANSWER_BYTES: usize = 1 << 20;

pub fn client_for(url: &str) -> Result<(Client, Url)> {
    let url = Url::parse(url).context("its URL is not valid")?;
    ensure!(sneck_http::is_confidential(&url), "its URL must be https, or on this machine");
    Ok((sneck_http::client(&url).http1_only().build()?, url))
}

pub async fn send(request: RequestBuilder) -> Result<Response> {
    request.send().await.map_err(reqwest::Error::without_url).context("it cannot be reached")
}

pub fn succeeded(response: Response) -> Result<Response> {
    ensure!(response.status().is_success(), "it answered {}", response.status());
    Ok(response)
}

pub async fn body(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        ensure!(body.len() <= MAX_ANSWER_BYTES, "its answer is over the limit of 1 MiB");
    }
    Ok(body)
}

/// Ever longer pauses between attempts.
pub fn pauses() -> impl Iterator<Item = Duration> {
    [1, 2, 5, 15, 30, 60].into_iter().chain(std::iter::repeat(120)).map(Duration::from_secs)
}

/// Tries until it works.
pub async fn reopened<T, F: Future<Output = Result<T>>>(what: &str, open: impl Fn() -> F) -> T {
    let mut pauses = pauses();
    loop {
        match open().await {
            Ok(opened) => return opened,
            Err(error) => tracing::warn!("answers from {what} cannot be received: {error:#}"),
        }
        tokio::time::sleep(pauses.next().unwrap_or_default()).await;
    }
}
