//! A machine's requests.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use reqwest::blocking::Response;
use reqwest::{Certificate, NoProxy, Proxy, StatusCode, Url};
use serde::{Deserialize, Serialize};
use sneck_core::text::{is_this_machine, shortened, visible};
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

/// The first that is set names the proxy, and the last two the hosts that need none.
pub const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];

/// How a team's server is reached.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Route {
    pub url: String,
    /// Certificates in PEM, trusted in place of the system's.
    pub authorities: Option<String>,
    /// Some of those that the person had on joining. A gate starts without any.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

impl Route {
    fn proxy(&self) -> Result<Option<Proxy>> {
        let first = |names: &[&str]| {
            names.iter().find_map(|name| self.variables.get(*name).filter(|it| !it.is_empty()))
        };
        let [proxies @ .., upper, lower] = PROXY_VARIABLES;
        let Some(url) = first(&proxies) else { return Ok(None) };
        // The library's error would quote the proxy's password.
        let proxy = Proxy::all(url.as_str()).ok().context("HTTPS_PROXY is not a proxy's URL")?;
        Ok(Some(proxy.no_proxy(first(&[upper, lower]).and_then(|it| NoProxy::from_string(it)))))
    }
}

/// A team's server. Its clones share their connections.
#[derive(Clone)]
pub struct Server {
    url: Url,
    route: Route,
    /// Made at first use, so that the gate does not wait for it to start.
    http: Arc<OnceLock<reqwest::blocking::Client>>,
}

impl Server {
    pub fn new(route: Route) -> Result<Self> {
        let url = Url::parse(&route.url);
        let url = url.context("write the server like https://sneck.example.com")?;
        ensure!(
            sneck_http::is_confidential(&url),
            "[tls-only] a team's server must be reached by https, unless it is on loopback"
        );
        Ok(Self { url, route, http: Arc::default() })
    }

    fn http(&self) -> Result<&reqwest::blocking::Client> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }
        let mut builder = sneck_http::client(&self.url);
        if !self.url.host_str().is_some_and(is_this_machine)
            && let Some(proxy) = self.route.proxy()?
        {
            builder = builder.proxy(proxy);
        }
        if let Some(pem) = &self.route.authorities {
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
