//! Requests to authorization servers. They carry none of the MCP server's headers.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use oauth2::{HttpRequest, HttpResponse, SyncHttpClient};
use reqwest::blocking::{ClientBuilder, RequestBuilder};
use reqwest::{Method, Url, header};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: u64 = 1 << 20;

/// A sign-in talks to several hosts, of which only some may be behind a proxy.
pub struct Web;

impl Web {
    pub fn request(method: Method, url: &str) -> io::Result<RequestBuilder> {
        let url = Url::parse(url).map_err(io::Error::other)?;
        let client = ClientBuilder::from(sneck_http::client(&url)).timeout(PATIENCE).build();
        Ok(client.map_err(io::Error::other)?.request(method, url))
    }

    pub fn fetch(request: RequestBuilder) -> io::Result<HttpResponse> {
        // A timeout on the request, unlike the client's, covers the whole body.
        let response = request.timeout(PATIENCE).send().map_err(io::Error::other)?;
        let mut answer = HttpResponse::default();
        (*answer.status_mut(), *answer.headers_mut()) =
            (response.status(), response.headers().clone());
        let length = response.take(MAX_BODY_BYTES + 1).read_to_end(answer.body_mut())?;
        if length as u64 > MAX_BODY_BYTES && is_json(&answer) {
            return Err(io::Error::other("its answer is over the limit of 1 MiB"));
        }
        Ok(answer)
    }

    /// The first of these documents that exists.
    pub fn first_document<T: serde::de::DeserializeOwned>(urls: &[Url]) -> Result<Option<T>> {
        for url in urls {
            let request = Self::request(Method::GET, url.as_str())?
                .header(header::ACCEPT, "application/json");
            let answer = Self::fetch(request)?;
            ensure!(!answer.status().is_server_error(), "{url} answered {}", answer.status());
            if answer.status().is_success() && is_json(&answer) {
                return serde_json::from_slice(answer.body())
                    .with_context(|| format!("{url} cannot be read"));
            }
        }
        Ok(None)
    }
}

impl SyncHttpClient for Web {
    type Error = io::Error;

    fn call(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let (head, body) = request.into_parts();
        Self::fetch(
            Self::request(head.method, &head.uri.to_string())?.headers(head.headers).body(body),
        )
    }
}

/// Many sites answer every path with a page, of any length.
fn is_json(answer: &HttpResponse) -> bool {
    answer.body().trim_ascii().starts_with(b"{")
}

/// A URL that `server` has named. It must be encrypted, and on this machine only if the server is.
pub fn trusted(named: &str, server: &Url) -> Result<Url> {
    let url = Url::parse(named).with_context(|| format!("`{named}` is not a URL"))?;
    let is_local = |url: &Url| url.host_str().is_some_and(sneck_http::is_loopback);
    ensure!(is_local(server) || !is_local(&url), "a remote server points at this machine: {url}");
    ensure!(
        sneck_http::is_confidential(&url),
        "signing in needs https, and {} has none",
        url.origin().ascii_serialization()
    );
    Ok(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_encrypted_or_local_urls_are_followed() {
        for (named, server, expected) in [
            ("https://auth.example/t", "https://mcp.example", true),
            ("http://127.0.0.1:1/t", "http://localhost:2", true),
            ("http://auth.example/t", "https://mcp.example", false),
            ("https://localhost/t", "https://mcp.example", false),
            ("file:///etc/passwd", "http://localhost:2", false),
        ] {
            assert_eq!(
                super::trusted(named, &server.parse().unwrap()).is_ok(),
                expected,
                "{named}"
            );
        }
    }
}
