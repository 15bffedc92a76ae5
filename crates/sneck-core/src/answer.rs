use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a person said to an approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub approved: bool,
    #[serde(flatten)]
    pub answerer: Answerer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answerer {
    pub place: AnswerPlace,
    /// An OS user, a member of Slack or whoever a webhook names. ntfy does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AnswerPlace {
    Terminal,
    Dashboard,
    /// An MCP client's own dialog.
    Client,
    Slack,
    Ntfy,
    Webhook,
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", if self.approved { "approved" } else { "denied" }, self.answerer)
    }
}

impl fmt::Display for Answerer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by.iter().try_for_each(|name| write!(out, "by {} ", crate::text::visible(name)))?;
        out.write_str(match self.place {
            AnswerPlace::Terminal => "in a terminal",
            AnswerPlace::Dashboard => "in the dashboard",
            AnswerPlace::Client => "in the client",
            AnswerPlace::Slack => "in Slack",
            AnswerPlace::Ntfy => "in ntfy",
            AnswerPlace::Webhook => "through a webhook",
        })
    }
}
