//! The request to a seller, which is the same with and without its payment.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url, redirect};
use sneck_core::{Challenge, Json};

const PATIENCE: Duration = Duration::from_secs(120);
const MAX_BODY_BYTES: usize = 8 << 20;
const MAX_CHALLENGE_BYTES: usize = 256 << 10;
const MAX_REDIRECTS: usize = 5;
/// `Host` would name a seller other than the judged one; the others carry a payment that was not judged.
const RESERVED_HEADERS: &[&str] = &[
    "host",
    "content-length",
    "transfer-encoding",
    "x-payment",
    "payment-signature",
    "payment-authorization",
];

pub struct PaidRequest {
    client: Client,
    method: Method,
    pub url: Url,
    headers: HeaderMap,
    body: Option<String>,
}

pub struct Response {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
    /// The body is over the limit, or broke off.
    pub truncated: bool,
}

impl PaidRequest {
    pub fn new(arguments: &Json) -> Result<Self, String> {
        let url = Url::parse(arguments.text("url").ok_or("`url` is required, as a string")?);
        let url = url.map_err(|error| format!("`url` cannot be read: {error}"))?;
        if !sneck_http::is_confidential(&url) {
            return Err("A payment goes only to an https URL, or over http to this machine".into());
        }
        let mut headers = HeaderMap::new();
        let given = match arguments.get("headers") {
            None | Some(Json::Null) => &[][..],
            Some(Json::Object(members)) => members,
            Some(_) => return Err("`headers` must be an object of strings".into()),
        };
        for (name, value) in given {
            let value = value.as_str().and_then(|value| HeaderValue::from_str(value).ok());
            let (name, value) =
                name.parse::<HeaderName>().ok().zip(value).ok_or("a header is malformed")?;
            let pays = value.as_bytes().trim_ascii().to_ascii_lowercase().starts_with(b"payment ");
            if RESERVED_HEADERS.contains(&name.as_str()) || name == "authorization" && pays {
                return Err(format!("the header `{name}` is sneck's to set"));
            }
            headers.append(name, value);
        }
        let body = match arguments.get("body") {
            None | Some(Json::Null) => None,
            Some(Json::String(text)) => Some(text.clone()),
            Some(json) => Some(json.to_string()),
        };
        if body.as_ref().is_some_and(|body| Json::parse(body).is_ok()) {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        let method =
            arguments.text("method").unwrap_or(if body.is_some() { "POST" } else { "GET" });
        let method = method.to_ascii_uppercase().parse().map_err(|_| "`method` is malformed")?;

        let origin = url.origin();
        let builder = sneck_http::client(&url).redirect(redirect::Policy::custom(move |attempt| {
            let stays =
                attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
            if stays { attempt.follow() } else { attempt.stop() }
        }));
        let client = ClientBuilder::from(builder).build().map_err(|error| error.to_string())?;
        Ok(Self { client, method, url, headers, body })
    }

    /// `proof` is a header's name and value.
    pub fn send(&self, proof: Option<(&str, &str)>) -> anyhow::Result<Response> {
        let mut headers = self.headers.clone();
        if let Some((name, value)) = proof {
            headers.insert(name.parse::<HeaderName>()?, value.parse()?);
        }
        let mut request = self.client.request(self.method.clone(), self.url.clone());
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        let response = request.headers(headers).timeout(PATIENCE).send()?;
        let (status, headers, mut body) =
            (response.status(), response.headers().clone(), Vec::new());
        let read = response.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body);
        let truncated = read.is_err() || body.len() > MAX_BODY_BYTES;
        body.truncate(MAX_BODY_BYTES);
        Ok(Response { status, headers, body, truncated })
    }
}

impl Response {
    fn all(&self, name: &str) -> impl Iterator<Item = String> {
        let values = self.headers.get_all(name).into_iter();
        values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    }

    pub fn header(&self, name: &str) -> Option<String> {
        self.all(name).next()
    }

    /// The error is a refusal's text.
    pub fn challenge(&self) -> Result<Challenge, String> {
        let body = Some(self.body.as_slice()).filter(|body| body.len() <= MAX_CHALLENGE_BYTES);
        let challenge = Challenge {
            authenticate: self.all("www-authenticate").collect(),
            payment_required: self.header("payment-required"),
            body: String::from_utf8_lossy(body.unwrap_or_default()).into_owned(),
        };
        if body.is_none()
            && challenge.authenticate.is_empty()
            && challenge.payment_required.is_none()
        {
            return Err(
                "sneck: [no-challenge] The seller's demand is over the limit of 256 KiB.".into()
            );
        }
        Ok(challenge)
    }

    /// The transaction, if the seller says that it settled.
    pub fn receipt(&self) -> Option<String> {
        let headers = ["payment-response", "x-payment-response", "payment-receipt"];
        headers.iter().find_map(|name| sneck_spend::challenge::receipt(&self.header(name)?))
    }
}
