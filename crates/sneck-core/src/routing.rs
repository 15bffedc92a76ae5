//! The policy's `router` section, as the gate hands it to the door.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Usd;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Routing {
    pub upstreams: Vec<Upstream>,
    pub baseline: Option<String>,
    pub daily_budget: Option<Usd>,
    pub prices: Vec<(String, ModelPrice)>,
    /// The first that matches wins. The default, if there is one, comes last and has no conditions.
    pub routes: Vec<Route>,
    pub classifier: Option<Classifier>,
    /// How long an upstream may stay silent.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upstream {
    pub name: String,
    /// What comes before `/chat/completions`, `/responses` and `/messages`.
    pub url: String,
    pub key_env: Option<String>,
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelPrice {
    pub input: Usd,
    pub output: Usd,
    pub cache_read: Option<Usd>,
    pub cache_write: Option<Usd>,
    pub fast_input: Option<Usd>,
    pub fast_output: Option<Usd>,
    /// The most tokens that the model writes in one answer.
    pub max_output: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub name: String,
    pub conditions: Conditions,
    /// The target, then the fallbacks.
    pub models: Vec<String>,
}

/// All must hold; an empty list holds for anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub tasks: Vec<Task>,
    pub complexities: Vec<Complexity>,
    pub capabilities: Vec<Capability>,
    pub min_bytes: usize,
    pub tokens_above: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifier {
    pub model: String,
    pub timeout: Duration,
    pub max_tokens: u64,
}

macro_rules! named {
    ($name:ident { $($variant:ident = $text:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant),*
        }

        impl $name {
            pub const ALL: &[(&str, Self)] = &[$(($text, Self::$variant)),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }
        }
    };
}

named!(Task {
    Code = "code",
    Classification = "classification",
    Rag = "rag",
    Summarization = "summarization",
    Conversation = "conversation",
    Vision = "vision",
    Other = "other"
});
named!(Complexity { Low = "low", Medium = "medium", High = "high" });
named!(Capability {
    Vision = "vision",
    ToolUse = "tool_use",
    LongContext = "long_context",
    Reasoning = "reasoning"
});

impl Route {
    pub const DEFAULT: &str = "default";
    /// Stands for the route of a call that named its own model.
    pub const NAMED: &str = "named";
    /// Stands for the route of a call that the router made to classify another.
    pub const CLASSIFIER: &str = "classifier";
}

impl Routing {
    /// The model that asks to be routed.
    pub const AUTO: &str = "auto";

    /// The upstream that the model's prefix names, else the first; and the model's name there.
    pub fn locate<'a>(&'a self, model: &'a str) -> Option<(&'a Upstream, &'a str)> {
        let by_prefix = model.split_once('/').and_then(|(prefix, rest)| {
            let named = self.upstreams.iter().find(|it| it.name.eq_ignore_ascii_case(prefix));
            Some((named?, rest))
        });
        by_prefix.or_else(|| Some((self.upstreams.first()?, model)))
    }

    /// The price that the policy gives the model, with or without its upstream's prefix.
    pub fn price(&self, model: &str) -> Option<ModelPrice> {
        let (upstream, name) = self.locate(model)?;
        let is_it = |(other, its_name): (&Upstream, &str)| {
            other.name == upstream.name && its_name.eq_ignore_ascii_case(name)
        };
        let found = self.prices.iter().find(|(priced, _)| self.locate(priced).is_some_and(is_it));
        found.map(|(_, price)| *price)
    }
}
