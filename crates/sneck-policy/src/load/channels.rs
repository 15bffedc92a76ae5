//! Checks `approvals.channels`.

use sneck_core::text::is_loopback;

use super::Loader;
use super::router::is_made_of;
use crate::channels::{ChannelSettings, authority};
use crate::syntax::WrittenChannel;
use crate::yaml::{Placed, Text};

const SLACK_API: &str = "https://slack.com/api";
/// ntfy takes 64 characters, and the topic for answers has 8 more than this one.
const LONGEST_TOPIC: usize = 56;
const SHORTEST_OPEN_TOPIC: usize = 16;

impl Loader<'_> {
    pub(super) fn channel(&mut self, written: Placed<WrittenChannel>) -> Option<ChannelSettings> {
        let WrittenChannel { webhook, ntfy, slack, secret, bot_token, app_token, approvers, api } =
            &written.value;
        let has_slack_keys = bot_token.is_some() || app_token.is_some() || approvers.is_some();
        let has_slack_keys = has_slack_keys || api.is_some();
        let mut name = |text: &Option<Text>| Some(self.checked(text.as_ref()?, secret_name));
        let (secret, bot_token, app_token) = (name(secret), name(bot_token), name(app_token));
        let channel = match (webhook, ntfy, slack) {
            (Some(url), None, None) if !has_slack_keys => Ok(ChannelSettings::Webhook {
                url: self.checked(url, private_url),
                secret: secret.unwrap_or_else(|| "webhook".into()),
            }),
            (None, Some(url), None) if !has_slack_keys => {
                let parts = topic_url(url.value.trim(), secret.is_some()).map_err(String::from);
                let (server, topic) = self.note(url, parts)?;
                Ok(ChannelSettings::Ntfy { server, topic, secret })
            }
            (None, None, Some(channel)) if secret.is_none() => {
                let listed = approvers.iter().flat_map(|list| &list.0.value);
                let approvers: Vec<_> = listed.map(|user| self.checked(user, member_id)).collect();
                if approvers.is_empty() {
                    let advice = "list who may answer under `approvers`, by member ID";
                    self.mistakes.push(channel.mistake(advice));
                }
                let api = api.as_ref().map(|url| self.checked(url, private_url));
                Ok(ChannelSettings::Slack {
                    api: api.as_deref().unwrap_or(SLACK_API).trim_end_matches('/').into(),
                    channel: self.checked(channel, slack_channel),
                    bot_token: bot_token.unwrap_or_else(|| "slack-bot".into()),
                    app_token: app_token.unwrap_or_else(|| "slack-app".into()),
                    approvers,
                })
            }
            (None, None, None) if has_slack_keys => {
                Err("`slack` needs a channel; put a name in quotes, since `#` starts a comment".into())
            }
            _ => Err(
                "a channel is `webhook` or `ntfy`, with `secret`; or `slack`, with `approvers`, `bot_token` and `app_token`".into(),
            ),
        };
        self.note(&written, channel)
    }
}

fn secret_name(text: &str) -> Result<String, &str> {
    let is_token = ["whsec_", "xoxb-", "xapp-", "tk_"].iter().any(|start| text.starts_with(start));
    (is_made_of(text, "-_.") && !is_token)
        .then(|| text.to_owned())
        .ok_or("write the name that you gave to `sneck secret set`, not the secret")
}

/// An answer that travels in clear could be anybody's.
fn private_url(text: &str) -> Result<String, &str> {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let (scheme, authority) = (scheme.to_ascii_lowercase(), authority(text));
    let is_private = scheme == "https" || scheme == "http" && is_local(authority);
    (is_private && is_made_of(authority, ".-_:[]") && !rest.contains([' ', '#']))
        .then(|| format!("{scheme}://{rest}"))
        .ok_or("write an https URL, or an http one on this machine, without a user or password")
}

fn is_local(authority: &str) -> bool {
    is_loopback(authority) || authority.rsplit_once(':').is_some_and(|(host, _)| is_loopback(host))
}

fn topic_url(text: &str, has_login: bool) -> Result<(String, String), &str> {
    let url = private_url(text)?;
    let parts = url.trim_end_matches('/').rsplit_once('/').filter(|(server, topic)| {
        server.contains("://") && is_made_of(topic, "-_") && topic.len() <= LONGEST_TOPIC
    });
    let (server, topic) = parts.ok_or(
        "write the topic's URL, as in `https://ntfy.sh/TOPIC`; a topic has up to 56 letters, digits, `-` and `_`",
    )?;
    if is_guessable(topic) && !has_login && !is_local(authority(server)) {
        return Err(
            "whoever guesses this topic can approve; take one from `openssl rand -hex 16`, or protect it and name its token in `secret`",
        );
    }
    Ok((server.into(), topic.into()))
}

/// Words, such as an example's placeholder, have no digit and one letter case.
fn is_guessable(topic: &str) -> bool {
    let has = |kind: fn(char) -> bool| topic.contains(kind);
    topic.len() < SHORTEST_OPEN_TOPIC
        || !(has(char::is_numeric) || has(char::is_lowercase) && has(char::is_uppercase))
}

fn slack_channel(text: &str) -> Result<String, &str> {
    let is_one_word = !text.is_empty() && !text.contains([' ', '/']);
    is_one_word.then(|| text.to_owned()).ok_or("write a channel's ID, or its name as `\"#name\"`")
}

/// A display name can be taken by anybody.
fn member_id(text: &str) -> Result<String, &str> {
    let id = text.to_ascii_uppercase();
    (id.starts_with(['U', 'W'])
        && is_made_of(&id, "")
        && (id == text || id.contains(char::is_numeric)))
    .then_some(id)
    .ok_or("write a member ID such as `U012AB3CD`; a profile's menu has \"Copy member ID\"")
}
