//! Where approvals are put to a person who is not at the machine.

use std::fmt;

use sneck_core::AnswerPlace;

const URL_ENDS: [char; 8] = [' ', '\t', '\r', '\n', ',', '"', '\'', '}'];

/// `secret` and the tokens are names in the secret store.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ChannelSettings {
    Webhook {
        url: String,
        secret: String,
    },
    Ntfy {
        server: String,
        topic: String,
        secret: Option<String>,
    },
    Slack {
        api: String,
        channel: String,
        bot_token: String,
        app_token: String,
        approvers: Vec<String>,
    },
}

impl ChannelSettings {
    pub fn place(&self) -> AnswerPlace {
        match self {
            Self::Webhook { .. } => AnswerPlace::Webhook,
            Self::Ntfy { .. } => AnswerPlace::Ntfy,
            Self::Slack { .. } => AnswerPlace::Slack,
        }
    }

    /// Tells it from every other channel. Not for showing, since it may hold a key.
    pub fn address(&self) -> String {
        match self {
            Self::Webhook { url, .. } => url.clone(),
            Self::Ntfy { server, topic, .. } => format!("{server}/{topic}"),
            Self::Slack { api, channel, .. } => format!("{api} {channel}"),
        }
    }

    /// Only Slack tells who answers.
    pub fn admits(&self, user: Option<&str>) -> bool {
        match self {
            Self::Slack { approvers, .. } => approvers.iter().any(|it| Some(it.as_str()) == user),
            _ => true,
        }
    }
}

impl fmt::Display for ChannelSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Webhook { url, .. } => write!(out, "the webhook at {}", authority(url)),
            Self::Ntfy { server, .. } => write!(out, "ntfy at {}", authority(server)),
            Self::Slack { channel, .. } => write!(out, "Slack's {channel}"),
        }
    }
}

pub(crate) fn authority(url: &str) -> &str {
    url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next()).unwrap_or_default()
}

/// A policy's text with stars for the paths of its channels' URLs, since whoever knows an ntfy
/// topic may be able to answer there. It need not parse, and every byte keeps its place.
pub fn without_channel_paths(policy: &str) -> String {
    let (mut shown, mut is_in_channels) = (String::with_capacity(policy.len()), false);
    for line in policy.split_inclusive('\n') {
        is_in_channels = ["channels:", "channels\":", "ntfy:"].iter().any(|key| line.contains(key))
            || is_in_channels && !line.starts_with(char::is_alphabetic);
        for word in line.split_inclusive(URL_ENDS) {
            let url = word.trim_end_matches(URL_ENDS);
            let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
            let path = after_scheme
                .split_once(['/', '?'])
                .filter(|_| is_in_channels && (url.contains("://") || line.contains("ntfy")));
            let hidden = path.map_or(0, |(_, path)| path.len());
            let (start, rest) = word.split_at(url.len() - hidden);
            shown.extend([start, &"*".repeat(hidden), rest.split_at(hidden).1]);
        }
    }
    shown
}
