//! The way to a provider, and the keeping of its key.

pub mod prices;

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use memchr::memmem;
use reqwest::{Client, RequestBuilder, Url};

use self::prices::PriceList;
use crate::api::Api;

const MASK: &str = "[REDACTED]";
/// A shorter key is a placeholder such as `ollama`, and masking it would garble answers.
const SHORTEST_KEY: usize = 12;
const SHORTEST_KEY_IN_ERRORS: usize = 5;
/// Headers pass by how their names start.
const FORWARDED: [&str; 6] =
    ["anthropic-", "openai-", "x-", "http-referer", "user-agent", "idempotency-key"];
const RETURNED: [&str; 8] = [
    "content-type",
    "retry-after",
    "request-id",
    "x-request-id",
    "x-generation-id",
    "x-should-retry",
    "x-ratelimit-",
    "anthropic-ratelimit-",
];

pub struct UpstreamClient {
    pub name: String,
    pub host: String,
    pub key_env: Option<String>,
    pub key: ApiKey,
    pub prices: PriceList,
    url: Url,
    client: Client,
}

#[derive(Clone, Default)]
pub struct ApiKey(String);

/// Its URL, and the host that is judged.
pub fn address(upstream: &sneck_core::routing::Upstream) -> Result<(Url, String)> {
    let url = Url::parse(&upstream.url)
        .with_context(|| format!("the URL of the upstream `{}`", upstream.name))?;
    let host = url.host_str().unwrap_or_default().trim_end_matches('.').to_owned();
    Ok((url, host))
}

impl UpstreamClient {
    pub fn new(written: &sneck_core::routing::Upstream) -> Result<Self> {
        let (name, key_env) = (written.name.clone(), written.key_env.clone());
        let (url, host) = address(written)?;
        let mut key = ApiKey::default();
        if let Some(variable) = &key_env {
            key.0 = std::env::var(variable).unwrap_or_default().trim().to_owned();
            // The name is not repeated, in case it is a key that was written in the wrong place.
            ensure!(
                !key.0.is_empty() && key.0.bytes().all(|byte| byte.is_ascii_graphic()),
                "the upstream `{name}` has no key: set the variable that its `key_env` names, and \
                 start `sneck router` again"
            );
        }
        let (prices, client) = (PriceList::default(), sneck_http::client(&url).build()?);
        Ok(Self { name, host, key_env, key, prices, url, client })
    }

    pub fn request(
        &self,
        method: Method,
        api: Api,
        path: &str,
        query: Option<&str>,
    ) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        url.set_query(query);
        let mut request = self.client.request(method, url);
        if self.key.0.is_empty() {
            return request;
        }
        if api.is_anthropic() {
            request = request.header("x-api-key", &self.key.0);
        }
        // Anthropic reads a bearer as an OAuth token; others that speak its API want one.
        if !api.is_anthropic() || self.host != "api.anthropic.com" {
            request = request.bearer_auth(&self.key.0);
        }
        request
    }
}

impl ApiKey {
    pub fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.mask_from(SHORTEST_KEY, bytes)
    }

    pub fn mask_error<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.mask_from(SHORTEST_KEY_IN_ERRORS, bytes)
    }

    fn mask_from<'a>(&self, shortest: usize, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        // JSON may put a backslash before each slash.
        let telling = self.0.split('/').max_by_key(|part| part.len()).unwrap_or_default();
        if self.0.len() < shortest || memmem::find(bytes, telling.as_bytes()).is_none() {
            return bytes.into();
        }
        let text = String::from_utf8_lossy(bytes).replace(&self.0, MASK);
        text.replace(&self.0.replace('/', "\\/"), MASK).into_bytes().into()
    }

    pub fn returned_headers(&self, headers: &HeaderMap) -> HeaderMap {
        let mut passed = passing(headers, &RETURNED, |value| *self.mask_error(value) != *value);
        passed.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        passed
    }
}

/// The client's headers that an upstream gets: none that holds the router's token.
pub fn forwarded_headers(api: Api, headers: &HeaderMap, token: &str) -> HeaderMap {
    let mut passed = passing(headers, &FORWARDED, |value| value == token.as_bytes());
    passed.remove("x-api-key");
    passed.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if api.is_anthropic() {
        passed.entry("anthropic-version").or_insert(HeaderValue::from_static("2023-06-01"));
    }
    passed
}

fn passing(headers: &HeaderMap, starts: &[&str], is_secret: impl Fn(&[u8]) -> bool) -> HeaderMap {
    let passes = |(name, value): &(&HeaderName, &HeaderValue)| {
        starts.iter().any(|start| name.as_str().starts_with(start)) && !is_secret(value.as_bytes())
    };
    headers.iter().filter(passes).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Why an exchange failed, without its URL.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

/// The whole body, unless it is past the limit on a message.
pub async fn read_body(mut response: reqwest::Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        body.extend_from_slice(&chunk);
        if body.len() > sneck_proto::MAX_MESSAGE_BYTES {
            return Err("its answer is over the limit of 64 MiB".into());
        }
    }
    Ok(body)
}

pub fn is_transient(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}
