//! OTLP over HTTP, with protobuf bodies.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceResponse;
use percent_encoding::percent_decode_str;
use prost::Message;
use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use sneck_core::text::{shortened, visible};

const LOGS_PATH: &str = "/v1/logs";
/// The protocol forbids sending a request again after any other status.
const RETRIED: [u16; 4] = [429, 502, 503, 504];
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Collector {
    url: Url,
    client: reqwest::blocking::Client,
}

/// What a collector said of a batch that it took, or took in part. It must not be sent again.
#[derive(Default)]
pub(super) struct Receipt {
    pub rejected: u64,
    pub remark: String,
}

/// `google.rpc.Status`, the body of a refusal.
#[derive(Message)]
struct RpcStatus {
    #[prost(string, tag = "2")]
    message: String,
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

    pub(super) fn send(&self, body: &[u8]) -> Result<Receipt, SendError> {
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
        let retry_after = header(RETRY_AFTER).and_then(time_to_wait);
        let is_page = header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"));
        let body = response.bytes().map_err(unreachable)?;
        let shown = |text: &str| visible(&shortened(text.trim(), 300)).into_owned();
        if status.is_success() && is_page {
            let why = "the endpoint answers with a web page, not as a collector";
            return Err(SendError::Permanent(why.into()));
        }
        if status.is_success() {
            let partial =
                ExportLogsServiceResponse::decode(&*body).ok().and_then(|it| it.partial_success);
            return Ok(partial.map_or_else(Receipt::default, |it| Receipt {
                rejected: it.rejected_log_records.try_into().unwrap_or(0),
                remark: shown(&it.error_message),
            }));
        }
        let said = RpcStatus::decode(&*body)
            .map_or(String::from_utf8_lossy(&body), |it| it.message.into());
        let why = format!("the collector answers {status} {}", shown(&said)).trim_end().to_owned();
        Err(if RETRIED.contains(&status.as_u16()) {
            SendError::Transient { why, retry_after }
        } else {
            SendError::Permanent(why)
        })
    }
}

/// `Retry-After` gives seconds or a date.
fn time_to_wait(text: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(text).ok()?;
        date.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    text.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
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
