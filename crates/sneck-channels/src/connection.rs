//! One channel while it has messages open: its secrets, and the task that listens for answers.

use anyhow::Result;
use sneck_policy::ChannelSettings;
use sneck_secrets::SecretStore;
use tokio::task::{JoinSet, spawn_blocking};

use crate::Question;
use crate::event::Inbox;
use crate::ntfy::Ntfy;
use crate::slack::Slack;
use crate::webhook::Webhook;

pub struct Connection {
    service: Service,
    /// Dropping it ends the task.
    _listening: JoinSet<()>,
}

enum Service {
    Webhook(Box<Webhook>),
    Ntfy(Ntfy),
    Slack(Slack),
}

impl Connection {
    /// It listens before anything is posted, so no message has buttons that lead nowhere.
    pub async fn open(
        channel: &ChannelSettings,
        store: &SecretStore,
        inbox: Inbox,
    ) -> Result<Self> {
        let secret = |name: &String| {
            let (store, name) = (store.clone(), name.clone());
            async { spawn_blocking(move || store.unbound_value(&name)).await? }
        };
        let mut listening = JoinSet::new();
        let service = match channel {
            ChannelSettings::Webhook { url, secret: name } => {
                Service::Webhook(Webhook::new(url, &secret(name).await?, inbox)?.into())
            }
            ChannelSettings::Ntfy { server, topic, secret: name } => {
                let token = match name {
                    Some(name) => Some(secret(name).await?),
                    None => None,
                };
                let ntfy = Ntfy::new(server, topic, token, inbox)?;
                listening.spawn(ntfy.clone().listen(ntfy.subscribe().await?));
                Service::Ntfy(ntfy)
            }
            ChannelSettings::Slack { api, channel, bot_token, app_token, .. } => {
                let tokens = [secret(bot_token).await?, secret(app_token).await?];
                let slack = Slack::new(api, channel, tokens, inbox)?;
                listening.spawn(slack.clone().listen(slack.open_socket().await?));
                Service::Slack(slack)
            }
        };
        Ok(Self { service, _listening: listening })
    }

    /// Gives the service's handle for the message.
    pub async fn post(&self, question: &Question) -> Result<String> {
        match &self.service {
            Service::Webhook(webhook) => webhook.post(question).await,
            Service::Ntfy(ntfy) => ntfy.post(question).await,
            Service::Slack(slack) => slack.post(question).await,
        }
    }

    /// Returns at once where answers come by themselves.
    pub async fn poll(&self, handle: &str, question: &Question) {
        match &self.service {
            Service::Webhook(webhook) if !handle.is_empty() => webhook.poll(handle, question).await,
            _ => {}
        }
    }

    pub async fn end(&self, handle: &str, question: &Question, ending: &str) -> Result<()> {
        match &self.service {
            Service::Webhook(_) if handle.is_empty() => Ok(()),
            Service::Webhook(webhook) => webhook.end(handle, question).await,
            Service::Ntfy(ntfy) => ntfy.end(question, ending).await,
            Service::Slack(slack) => slack.end(handle, question, ending).await,
        }
    }
}
