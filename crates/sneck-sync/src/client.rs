//! A machine's requests.

use std::io::Read;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use reqwest::blocking::Response;
use reqwest::{Certificate, StatusCode, Url};
use serde::Serialize;
use sneck_core::text::{shortened, visible};
use sneck_log::SigningKey;
use sneck_log::witness::AddCheckpoint;

use crate::wire::{self, Batch, CheckIn, Join, News, Welcome};
use crate::{Request, Signed};

const PATIENCE: Duration = Duration::from_secs(10);
/// On top of [`PATIENCE`], a body gets the time that it takes at this pace.
const SLOWEST_BYTES_A_SECOND: u64 = 20_000;

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error("the team's server refuses: {0}")]
    Refused(String),
    /// The server is further on, or further back, than was thought.
    #[error("the team's server has followed the log to another point")]
    Conflict,
    #[error("this machine's records do not lead to its checkpoint; run `sneck verify`")]
    Damaged,
}

/// Where a team's server is. Its clones share their connections.
#[derive(Clone)]
pub struct Server {
    url: Url,
    authorities: Option<String>,
    /// Made at first use, so that the gate does not wait for it to start.
    http: Arc<OnceLock<reqwest::blocking::Client>>,
}

impl Server {
    /// `authorities` are certificates in PEM, trusted in place of the system's.
    pub fn new(url: &str, authorities: Option<String>) -> Result<Self> {
        let url = Url::parse(url).context("write the server like https://sneck.example.com")?;
        ensure!(
            sneck_http::is_confidential(&url),
            "[tls-only] a team's server must be reached by https, unless it is on loopback"
        );
        Ok(Self { url, authorities, http: Arc::default() })
    }

    fn http(&self) -> Result<&reqwest::blocking::Client> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }
        let mut builder = sneck_http::client(&self.url);
        if let Some(pem) = &self.authorities {
            let certificates = Certificate::from_pem_bundle(pem.as_bytes())?;
            ensure!(!certificates.is_empty(), "the file of --ca holds no certificate in PEM");
            builder = builder.tls_certs_only(certificates);
        }
        let http = reqwest::blocking::ClientBuilder::from(builder).build()?;
        Ok(self.http.get_or_init(|| http))
    }
}

pub struct Client {
    server: Server,
    key: SigningKey,
    team: String,
    /// How far the server's clock is ahead of this machine's, in seconds.
    clock_offset: AtomicI64,
}

impl Client {
    /// `team` is the [`crate::fingerprint`] of the team's key.
    pub fn new(server: Server, key: SigningKey, team: String) -> Self {
        Self { server, key, team, clock_offset: AtomicI64::new(0) }
    }

    pub fn key(&self) -> &SigningKey {
        &self.key
    }

    pub fn join(&self, secret: &str) -> Result<Welcome> {
        let reply = self.post_json(wire::JOIN, &Join { secret: secret.into() }, PATIENCE)?;
        serde_json::from_str(&reply).context("this is not a team's server")
    }

    pub fn check_in(&self, check_in: &CheckIn) -> Result<News> {
        let patience = if check_in.wait { PATIENCE + wire::LONGEST_WAIT } else { PATIENCE };
        Ok(serde_json::from_str(&self.post_json(wire::CHECK_IN, check_in, patience)?)?)
    }

    /// Gives the lines of cosignatures.
    pub fn add_checkpoint(&self, request: &AddCheckpoint) -> Result<String> {
        self.post(wire::ADD_CHECKPOINT, request.to_string().as_bytes(), PATIENCE)
    }

    pub fn add_records(&self, batch: &Batch) -> Result<()> {
        self.post_json(wire::RECORDS, batch, PATIENCE).map(drop)
    }

    pub fn leave(&self) -> Result<()> {
        self.post(wire::LEAVE, b"", PATIENCE).map(drop)
    }

    fn post_json(&self, path: &str, body: &impl Serialize, patience: Duration) -> Result<String> {
        self.post(path, &serde_json::to_vec(body)?, patience)
    }

    fn post(&self, path: &str, body: &[u8], patience: Duration) -> Result<String> {
        let mut response = self.send(path, body, patience)?;
        let time = response.headers().get(wire::TIME_HEADER);
        if let Some(time) = time.and_then(|time| time.to_str().ok()?.parse::<i64>().ok()) {
            self.clock_offset.store(time.saturating_sub(Timestamp::now().as_second()), Relaxed);
            response = self.send(path, body, patience)?;
        }
        let (status, mut text) = (response.status(), String::new());
        response.take(wire::MAX_BODY_BYTES as u64).read_to_string(&mut text)?;
        let why = || visible(&shortened(text.trim(), 500)).into_owned();
        match status {
            StatusCode::OK => Ok(text),
            StatusCode::CONFLICT => Err(SyncError::Conflict.into()),
            _ if text.starts_with('[') && status.is_client_error() => {
                Err(SyncError::Refused(why()).into())
            }
            _ => anyhow::bail!("the team's server answers {status} {}", why()),
        }
    }

    fn send(&self, path: &str, body: &[u8], patience: Duration) -> Result<Response> {
        let request = Request {
            key: self.key.public().to_string(),
            team: self.team.clone(),
            path: path.into(),
            time: Timestamp::now().as_second().saturating_add(self.clock_offset.load(Relaxed)),
            body: Request::digest(body),
        };
        let signed = Signed::new(&self.key, &request)?;
        let url = format!("{}{path}", self.server.url.as_str().trim_end_matches('/'));
        (self.server.http()?.post(url))
            .header(wire::REQUEST_HEADER, signed.json)
            .header(wire::SIGNATURE_HEADER, hex::encode(signed.signature))
            .timeout(patience + Duration::from_secs(body.len() as u64 / SLOWEST_BYTES_A_SECOND))
            .body(body.to_vec())
            .send()
            .context("the team's server cannot be reached")
    }
}
