//! What all conversations with one remote server share: connections, headers and the sign-in.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use sneck_door::Home;
use sneck_oauth::{Account, AuthChallenge};
use tokio::sync::Mutex;

use super::fault::RemoteError;
use super::target::RemoteServer;
use crate::mirror::Mirrors;

pub const BOTH_TYPES: &str = "application/json, text/event-stream";

pub struct Endpoint {
    pub(super) target: RemoteServer,
    pub(super) mirrors: Mirrors,
    pub(super) home_option: String,
    /// `None` if the person has given an `Authorization` header.
    pub(super) account: Option<Account>,
    http: Client,
    renewing: Arc<Mutex<()>>,
}

/// Follows only a move within the origin that keeps the request as it is, such as to `/mcp/`.
fn client(url: &Url) -> reqwest::Result<Client> {
    let policy = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        let is_move = matches!(attempt.status().as_u16(), 307 | 308);
        if stays && is_move && attempt.previous().len() < 4 {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    sneck_http::client(url).redirect(policy).referer(false).build()
}

/// What the server asks of a client that has no token; `None` if it lets one in.
pub fn challenge(target: &RemoteServer) -> Result<Option<AuthChallenge>> {
    let ask = async {
        let url = &target.address.0;
        let http = client(url)?;
        let ping = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
        let post =
            http.post(url.clone()).header(header::CONTENT_TYPE, "application/json").body(ping);
        for request in [post, http.get(url.clone())] {
            let request =
                request.headers(target.headers.clone()).header(header::ACCEPT, BOTH_TYPES);
            let response = request.timeout(Duration::from_secs(30)).send().await;
            let response = response.map_err(reqwest::Error::without_url)?;
            if response.status() == StatusCode::UNAUTHORIZED {
                return Ok(Some(AuthChallenge::read(response.headers())));
            }
        }
        Ok(None)
    };
    crate::runtime(1)?.block_on(ask)
}

impl Endpoint {
    pub fn new(home: &Home, target: RemoteServer) -> Result<Arc<Self>> {
        let url = &target.address.0;
        let has_own =
            target.headers.contains_key(header::AUTHORIZATION) || !url.username().is_empty();
        Ok(Arc::new(Self {
            account: (!has_own).then(|| Account::new(home.path(), url)),
            http: client(url)?,
            target,
            mirrors: Mirrors::default(),
            home_option: home.option(),
            renewing: Arc::default(),
        }))
    }

    pub(super) fn url(&self) -> &Url {
        &self.target.address.0
    }

    /// Sends once, and once more only if the server turned the token away.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&axum::body::Bytes>,
    ) -> Result<Response, RemoteError> {
        let attempt = async |token: Option<&str>| {
            let mut request: RequestBuilder = self.http.request(method.clone(), url.clone());
            request = request.headers(self.target.headers.clone()).headers(headers.clone());
            if let Some(body) = body {
                request =
                    request.header(header::CONTENT_TYPE, "application/json").body(body.clone());
            }
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            request.send().await.map_err(RemoteError::from)
        };
        let Some(access) = self.account.as_ref().and_then(Account::access) else {
            return attempt(None).await;
        };
        let renewed = if access.is_due { Some(self.renew(&access.token).await) } else { None };
        let early = renewed.as_ref().and_then(|renewed| renewed.as_ref().ok()?.as_deref());
        let response = attempt(Some(early.unwrap_or(&access.token))).await?;
        if response.status() != StatusCode::UNAUTHORIZED || early.is_some() {
            return Ok(response);
        }
        let renewed = match renewed {
            Some(failed) => failed,
            None => self.renew(&access.token).await,
        };
        match renewed? {
            Some(token) => attempt(Some(&token)).await,
            None => Ok(response),
        }
    }

    async fn renew(&self, spent: &str) -> Result<Option<String>, RemoteError> {
        let Some(account) = self.account.clone() else { return Ok(None) };
        let (turn, spent) = (Arc::clone(&self.renewing).lock_owned().await, spent.to_owned());
        let renewal = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            account.renew(&spent)
        });
        let renewed = renewal.await.unwrap_or_else(|error| Err(error.into()));
        renewed.map_err(|error| RemoteError::Renewal(format!("{error:#}")))
    }

    /// Ending in the middle of a refresh would lose the sign-in.
    pub(super) async fn finish_renewal(&self) {
        drop(self.renewing.lock().await);
    }
}
