//! Who signed a request. That is settled before its body is read.

use std::time::Duration;

use anyhow::Result;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use sneck_log::PublicKey;
use sneck_sync::wire::{REQUEST_HEADER, SIGNATURE_HEADER};
use sneck_sync::{Request, Signed, fingerprint};

use crate::Team;
use crate::refusal::{malformed, refusal};

const CLOCK_TOLERANCE_SECONDS: u64 = 120;
/// For all but a batch of records.
pub const SHORT_BODY_BYTES: usize = 16 << 10;

pub struct Sender {
    pub key: PublicKey,
    body_digest: String,
}

impl Sender {
    pub fn of(head: &Parts, team: &Team) -> Result<Self> {
        let header = |name| head.headers.get(name)?.to_str().ok();
        let verified = || {
            let signature = hex::decode(header(SIGNATURE_HEADER)?).ok()?;
            let signed = Signed { json: header(REQUEST_HEADER)?.into(), signature };
            let key: PublicKey =
                serde_json::from_str::<Request>(&signed.json).ok()?.key.parse().ok()?;
            let request: Request = signed.open(&key).ok()?;
            (request.path == head.uri.path()).then_some((key, request))
        };
        let (key, request) = verified().ok_or_else(unsigned)?;
        if request.team != fingerprint(team.key.public()) {
            let why = "this server's key is not that of the team that made the token";
            return Err(refusal(StatusCode::FORBIDDEN, "other-team", why));
        }
        if request.time.abs_diff(jiff::Timestamp::now().as_second()) > CLOCK_TOLERANCE_SECONDS {
            return Err(refusal(
                StatusCode::UNAUTHORIZED,
                "stale",
                "the request's time is not now",
            ));
        }
        Ok(Self { key, body_digest: request.body })
    }

    pub async fn body(&self, body: Body, limit: usize) -> Result<Bytes> {
        let body = read(body, limit).await?;
        if Request::digest(&body) == self.body_digest { Ok(body) } else { Err(unsigned()) }
    }

    pub async fn json<T: DeserializeOwned>(&self, body: Body) -> Result<T> {
        serde_json::from_slice(&self.body(body, SHORT_BODY_BYTES).await?).map_err(malformed)
    }
}

fn unsigned() -> anyhow::Error {
    refusal(StatusCode::FORBIDDEN, "signature", "this request is not signed by a machine's key")
}

pub async fn read(body: Body, limit: usize) -> Result<Bytes> {
    let patience = Duration::from_secs(30 + limit as u64 / 20_000);
    let read = tokio::time::timeout(patience, axum::body::to_bytes(body, limit)).await;
    read.ok().and_then(Result::ok).ok_or_else(|| {
        let why =
            format!("the body is over the limit of {} KiB, or did not arrive whole", limit >> 10);
        refusal(StatusCode::PAYLOAD_TOO_LARGE, "too-large", why)
    })
}
