//! A notification whose buttons publish their code to a second topic, which the gate follows.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::{Value as Json, json};
use sneck_http::sse::Decoder;
use sneck_proto::Remember;
use sneck_secrets::Value;
use tokio::time::{sleep, timeout};

use crate::event::Inbox;
use crate::{Choice, Question, web};

/// Of ntfy's five: one that pops up, and one that makes no sound.
const HIGH_PRIORITY: u8 = 4;
const LOW_PRIORITY: u8 = 2;

#[derive(Clone)]
pub struct Ntfy {
    client: Client,
    server: Url,
    topic: String,
    answers: String,
    token: Option<Value>,
    inbox: Inbox,
}

impl Ntfy {
    pub fn new(server: &str, topic: &str, token: Option<Value>, inbox: Inbox) -> Result<Self> {
        let answers = format!("{server}/{topic}-answers");
        let (client, server) = web::client_for(&format!("{server}/"))?;
        Ok(Self { client, server, topic: topic.into(), answers, token, inbox })
    }

    pub async fn post(&self, question: &Question) -> Result<String> {
        // A notification has room for three.
        let scope = |scope| question.button(Choice::Approve(scope));
        let lasting = scope(Some(Remember::Project)).or(scope(Some(Remember::Session)));
        let buttons = [scope(None), lasting, question.button(Choice::Deny)].into_iter().flatten();
        let (mut text, mut actions) = (format!("{}\n", question.details), Vec::new());
        for button in buttons {
            text.extend(button.explanation.iter().map(|line| format!("\n{line}")));
            actions.push(json!({
                "action": "http", "label": button.label, "url": self.answers, "body": button.code,
            }));
        }
        self.publish(question, &text, HIGH_PRIORITY, &actions).await.map(|()| String::new())
    }

    pub async fn end(&self, question: &Question, ending: &str) -> Result<()> {
        self.publish(question, &question.ended(ending), LOW_PRIORITY, &[]).await
    }

    /// A message replaces an earlier one of the same sequence.
    async fn publish(
        &self,
        question: &Question,
        text: &str,
        priority: u8,
        actions: &[Json],
    ) -> Result<()> {
        let message = json!({
            "topic": self.topic, "sequence_id": question.id, "priority": priority,
            "title": question.title, "message": text, "actions": actions,
        });
        let request = self.authorized(self.client.post(self.server.clone())).json(&message);
        web::succeeded(web::send(request.timeout(web::PATIENCE)).await?).map(drop)
    }

    /// From the start of the server's cache, so that no answer is missed. An old one does nothing.
    pub async fn subscribe(&self) -> Result<Response> {
        let request = self.authorized(self.client.get(format!("{}/sse?since=all", self.answers)));
        let response = timeout(web::PATIENCE, web::send(request)).await;
        web::succeeded(response.context("it does not answer")??)
            .context("the topic for answers, whose name ends in `-answers`, cannot be read")
    }

    pub async fn listen(self, mut stream: Response) {
        loop {
            self.read(stream).await;
            sleep(Duration::from_secs(1)).await;
            stream = web::reopened("ntfy", || self.subscribe()).await;
        }
    }

    async fn read(&self, mut stream: Response) {
        let mut decoder = Decoder::new(web::MAX_ANSWER_BYTES);
        while let Ok(Ok(Some(bytes))) = timeout(web::LONGEST_SILENCE, stream.chunk()).await
            && let Ok(events) = decoder.feed(&bytes)
        {
            for event in events {
                let message: Json = serde_json::from_str(&event.data).unwrap_or_default();
                if let Some(code) = message.get("message").and_then(Json::as_str) {
                    // Anybody may write there, and a refusal has nobody to go to.
                    let _refusal = self.inbox.reply(code.into(), None).await;
                }
            }
        }
    }

    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        let Some(token) = self.token.as_ref().map(Value::expose) else { return request };
        match token.split_once(':') {
            Some((user, password)) => request.basic_auth(user, Some(password)),
            None => request.bearer_auth(token.trim()),
        }
    }
}
