//! OTLP over HTTP, with protobuf bodies.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceResponse;
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use sneck_core::text::{shortened, visible};

const LOGS_PATH: &str = "/v1/logs";
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Collector {
    url: Url,
    client: reqwest::blocking::Client,
}

pub(super) enum SendError {
    Transient {
        why: String,
        retry_after: Option<Duration>,
    },
    /// The same request would fail again.
    Permanent(String),
}

impl Collector {
    /// `headers` are `NAME=VALUE`, as in `OTEL_EXPORTER_OTLP_HEADERS`.
    pub fn new(endpoint: &str, headers: &[String]) -> Result<Self> {
        let url =
            Url::parse(endpoint.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.context("write the endpoint like http://localhost:4318")?;
        let base = url.path().trim_end_matches('/').trim_end_matches(LOGS_PATH);
        url.set_path(&format!("{base}{LOGS_PATH}"));
        let headers =
            headers.iter().filter(|text| !text.trim().is_empty()).map(|text| header(text));
        let client =
            sneck_http::client(&url).default_headers(headers.collect::<Result<HeaderMap>>()?);
        let client = reqwest::blocking::ClientBuilder::from(client).timeout(PATIENCE).build()?;
        Ok(Self { url, client })
    }

    pub(super) fn url(&self) -> &str {
        self.url.as_str()
    }

    pub(super) fn send(&self, body: &[u8]) -> Result<(), SendError> {
        // The address may hold a password, so no message names it.
        let unreachable = |error: reqwest::Error| SendError::Transient {
            why: format!(
                "the collector cannot be reached: {:#}",
                anyhow::Error::from(error.without_url())
            ),
            retry_after: None,
        };
        let request =
            self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/x-protobuf");
        let response = request.body(body.to_vec()).send().map_err(unreachable)?;
        let status = response.status();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let retry_after =
            header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let is_page = header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"));
        let body = response.bytes().map_err(unreachable)?;
        let partial =
            ExportLogsServiceResponse::decode(&*body).ok().and_then(|it| it.partial_success);
        let text = partial
            .as_ref()
            .map_or(String::from_utf8_lossy(&body), |it| (&it.error_message).into());
        let said = visible(&shortened(text.trim(), 300)).into_owned();
        let why = format!("the collector answers {status} {said}").trim_end().to_owned();
        match partial.map(|it| it.rejected_log_records) {
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(SendError::Transient { why, retry_after })
            }
            _ if !status.is_success() => Err(SendError::Permanent(why)),
            _ if is_page => Err(SendError::Permanent(
                "the endpoint answers with a web page, not as a collector".into(),
            )),
            Some(count @ 1..) => Err(SendError::Permanent(format!(
                "the collector rejected {count} records ({said}); --from SEQ goes on past them"
            ))),
            _ => Ok(()),
        }
    }
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once('=').context("write each header as NAME=VALUE")?;
    let name: HeaderName = name.trim().parse().context("write each header as NAME=VALUE")?;
    ensure!(name != CONTENT_TYPE, "the content type is protobuf, and cannot be set");
    let value: Vec<u8> = percent_decode_str(value.trim()).collect();
    let mut value =
        HeaderValue::from_bytes(&value).with_context(|| format!("the header {name}"))?;
    value.set_sensitive(true);
    Ok((name, value))
}
