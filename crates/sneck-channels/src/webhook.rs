//! A POST that is signed as Standard Webhooks says, and answered at once or by a place to poll.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use sha2::Sha256;
use sneck_secrets::Value;

use crate::event::Inbox;
use crate::{Choice, Question, web};

pub struct Webhook {
    client: Client,
    url: Url,
    key: Hmac<Sha256>,
    inbox: Inbox,
}

#[derive(Deserialize)]
struct WebhookAnswer {
    answer: String,
    scope: Option<String>,
    by: Option<String>,
}

impl Webhook {
    pub fn new(url: &str, secret: &Value, inbox: Inbox) -> Result<Self> {
        let (client, url) = web::client_for(url)?;
        let key = STANDARD_NO_PAD
            .decode(secret.expose().trim().trim_start_matches("whsec_").trim_end_matches('='));
        let key = key.ok().filter(|key| !key.is_empty()).context(
            "its secret must be `whsec_` and base64, as from `echo whsec_$(openssl rand -base64 32)`",
        )?;
        Ok(Self { client, url, key: Hmac::new_from_slice(&key)?, inbox })
    }

    /// Gives the place to poll, or nothing. There is no timeout: a person may be deciding.
    pub async fn post(&self, question: &Question) -> Result<String> {
        let request = self.signed(Method::POST, self.url.as_str(), question, &question.json);
        let response = web::send(request.header(CONTENT_TYPE, "application/json")).await?;
        let response = web::succeeded(response)?;
        if response.status() != StatusCode::ACCEPTED {
            self.take_answer(response, question).await;
            return Ok(String::new());
        }
        let Some(location) = response.headers().get(LOCATION) else { return Ok(String::new()) };
        let location = location.to_str().ok().and_then(|it| self.url.join(it).ok());
        let location = location.filter(|location| location.origin() == self.url.origin());
        Ok(location.context("its Location is not on the webhook's own host and port")?.into())
    }

    pub async fn poll(&self, location: &str, question: &Question) {
        let mut seconds = 1;
        loop {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            let request = self.signed(Method::GET, location, question, "");
            let response = web::send(request.timeout(web::LONGEST_SILENCE)).await.ok();
            let wish = response.as_ref().and_then(|it| it.headers().get(RETRY_AFTER));
            seconds = wish.and_then(|it| it.to_str().ok()?.parse().ok()).unwrap_or(2).clamp(1, 60);
            if let Some(response) = response
                && self.take_answer(response, question).await
            {
                return;
            }
        }
    }

    /// Whatever the receiver makes of it: it need not care for endings.
    pub async fn end(&self, location: &str, question: &Question) -> Result<()> {
        let request = self.signed(Method::DELETE, location, question, "");
        web::send(request.timeout(web::PATIENCE)).await.map(drop)
    }

    fn signed(&self, method: Method, url: &str, question: &Question, body: &str) -> RequestBuilder {
        let (id, time) = (format!("msg_{}", question.id), jiff::Timestamp::now().as_second());
        let signature = self.key.clone().chain_update(format!("{id}.{time}.{body}")).finalize();
        (self.client.request(method, url))
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature.into_bytes())))
            .body(body.to_owned())
    }

    /// Returns whether the response was an answer.
    async fn take_answer(&self, response: Response, question: &Question) -> bool {
        if response.status() != StatusCode::OK {
            return false;
        }
        // serde would also take a list for a struct.
        let body = web::body(response).await.ok().filter(|it| it.trim_ascii().starts_with(b"{"));
        let Some(WebhookAnswer { answer, scope, by }) =
            body.and_then(|body| serde_json::from_slice(&body).ok())
        else {
            return false;
        };
        let chosen = question.buttons.iter().find(|button| match button.choice {
            Choice::Deny => answer == "deny",
            yes => answer == "approve" && yes.as_str() == scope.as_deref().unwrap_or("once"),
        });
        let Some(button) = chosen else { return false };
        if let Err(why) = self.inbox.reply(button.code.clone(), by).await {
            tracing::warn!("a webhook's answer was not taken: {why}");
        }
        true
    }
}
