//! A message with buttons, whose clicks come back over Socket Mode.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Client, StatusCode, Upgraded};
use serde_json::{Value as Json, json};
use sneck_core::text::{shortened, visible};
use sneck_secrets::Value;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::event::Inbox;
use crate::question::Button;
use crate::{Choice, Question, web};

type Socket = WebSocketStream<Upgraded>;

#[derive(Clone)]
pub struct Slack {
    client: Client,
    api: String,
    channel: String,
    bot_token: Value,
    app_token: Value,
    inbox: Inbox,
}

impl Slack {
    pub fn new(api: &str, channel: &str, tokens: [Value; 2], inbox: Inbox) -> Result<Self> {
        let ([bot_token, app_token], (client, _)) = (tokens, web::client_for(api)?);
        Ok(Self { client, api: api.into(), channel: channel.into(), bot_token, app_token, inbox })
    }

    /// Gives the channel's id and the message's, which updating it takes.
    pub async fn post(&self, question: &Question) -> Result<String> {
        let lines = question.buttons.iter().filter_map(|button| button.explanation.as_deref());
        let texts = [question.title.as_str(), &question.details].into_iter().chain(lines);
        let buttons: Vec<_> = question.buttons.iter().map(button).collect();
        let buttons = json!({ "type": "actions", "elements": buttons });
        let message = json!({
            "channel": self.channel, "text": notification(question), "mrkdwn": false,
            "unfurl_links": false, "unfurl_media": false,
            "blocks": texts.map(section).chain([buttons]).collect::<Vec<_>>(),
        });
        let posted = self.call("chat.postMessage", &self.bot_token, &message).await?;
        Ok(format!("{} {}", text(&posted, "/channel"), text(&posted, "/ts")))
    }

    pub async fn end(&self, posted: &str, question: &Question, ending: &str) -> Result<()> {
        let (channel, ts) = posted.split_once(' ').unwrap_or_default();
        let ended = question.ended(ending);
        let texts = [question.title.as_str()].into_iter().chain(ended.split("\n\n"));
        let message = json!({
            "channel": channel, "ts": ts, "text": notification(question), "parse": "none",
            "blocks": texts.map(section).collect::<Vec<_>>(),
        });
        self.call("chat.update", &self.bot_token, &message).await.map(drop)
    }

    /// The upgrade is an ordinary request, so it trusts the certificates that all of sneck does.
    pub async fn open_socket(&self) -> Result<Socket> {
        let opened = self.call("apps.connections.open", &self.app_token, &json!({})).await?;
        let (client, url) = web::client_for(&text(&opened, "/url").replacen("ws", "http", 1))?;
        let request = (client.get(url).header(CONNECTION, "Upgrade").header(UPGRADE, "websocket"))
            .header(SEC_WEBSOCKET_VERSION, 13)
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let response = timeout(web::PATIENCE, web::send(request)).await;
        let response = response.context("its socket does not answer")??;
        let status = response.status();
        ensure!(status == StatusCode::SWITCHING_PROTOCOLS, "its socket answered {status}");
        let stream = response.upgrade().await.map_err(reqwest::Error::without_url)?;
        Ok(Socket::from_raw_socket(stream, Role::Client, None).await)
    }

    pub async fn listen(self, mut socket: Socket) {
        loop {
            self.read(&mut socket, true).await;
            let mut next = std::pin::pin!(async {
                sleep(Duration::from_secs(1)).await;
                web::reopened("Slack", || self.open_socket()).await
            });
            // After its warning, Slack goes on using the old socket for some seconds.
            let opened = tokio::select! {
                opened = &mut next => opened,
                () = self.read(&mut socket, false) => next.await,
            };
            socket = opened;
        }
    }

    async fn read(&self, socket: &mut Socket, until_warned: bool) {
        while let Ok(Some(Ok(frame))) = timeout(web::LONGEST_SILENCE, socket.next()).await {
            let envelope: Json = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
            if until_warned && text(&envelope, "/type") == "disconnect" {
                return;
            }
            if text(&envelope, "/payload/type") == "block_actions" {
                tokio::spawn(self.clone().take_click(envelope.clone()));
            }
            if let Some(id) = envelope.get("envelope_id")
                && socket
                    .send(Message::text(json!({ "envelope_id": id }).to_string()))
                    .await
                    .is_err()
            {
                return;
            }
        }
    }

    async fn take_click(self, envelope: Json) {
        let [code, user, channel] = ["/actions/0/value", "/user/id", "/channel/id"]
            .map(|part| text(&envelope, &format!("/payload{part}")));
        let Err(why) = self.inbox.reply(code.into(), Some(user.into())).await else { return };
        let refusal = json!({ "channel": channel, "user": user, "text": escaped(&why) });
        if let Err(error) = self.call("chat.postEphemeral", &self.bot_token, &refusal).await {
            tracing::warn!("Slack was not told of a refusal: {error:#}");
        }
    }

    async fn call(&self, method: &str, token: &Value, arguments: &Json) -> Result<Json> {
        let request = self.client.post(format!("{}/{method}", self.api)).json(arguments);
        let request = request.bearer_auth(token.expose().trim()).timeout(web::PATIENCE);
        let body = web::body(web::succeeded(web::send(request).await?)?).await?;
        let answer: Json = serde_json::from_slice(&body).context("its answer is not JSON")?;
        if answer.get("ok") != Some(&Json::Bool(true)) {
            bail!("{method} failed with `{}`", visible(&shortened(text(&answer, "/error"), 100)));
        }
        Ok(answer)
    }
}

fn text<'a>(json: &'a Json, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
}

/// Slack finds no mention, link or emoji in it.
fn plain(text: &str) -> Json {
    json!({ "type": "plain_text", "text": text, "emoji": false })
}

fn section(text: &str) -> Json {
    json!({ "type": "section", "text": plain(text) })
}

fn button(Button { choice, label, code, .. }: &Button) -> Json {
    let mut button = json!({
        "type": "button", "action_id": choice.as_str(), "text": plain(label), "value": code,
    });
    if let Some(members) = button.as_object_mut().filter(|_| *choice == Choice::Deny) {
        members.insert("style".into(), "danger".into());
    }
    button
}

fn notification(question: &Question) -> String {
    escaped(&format!("sneck: {}", question.title))
}

/// Mentions and links are written between angle brackets.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
