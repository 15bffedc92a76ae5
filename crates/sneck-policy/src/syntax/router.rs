//! The `router` section as it is written, with the help that editors show.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use sneck_core::routing::{Capability, Complexity, Task};

use crate::yaml::{Entries, List, Placed, Text, one_or_many, written};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Router")]
pub(crate) struct WrittenRouter {
    /// Model providers, by name. A model goes to the one that its prefix names, else to the first.
    pub upstreams: Placed<Entries<WrittenUpstream>>,
    /// The model beside which savings are estimated.
    pub baseline: Option<Text>,
    /// The most that any 24 hours may cost, such as `5 USD`.
    #[serde(default, deserialize_with = "written")]
    #[schemars(extend("type" = ["string", "number"]))]
    pub daily_budget: Option<Text>,
    /// USD per million tokens, by model, where the upstream gives none.
    pub prices: Option<Entries<WrittenPrice>>,
    /// Where requests for `model: auto` go. The first that matches wins.
    pub routes: Option<Vec<WrittenRoute>>,
    /// Where `model: auto` goes if no route matches.
    pub default: Option<DefaultRoute>,
    /// Has a model classify prompts, in place of the local classifier.
    pub classifier: Option<WrittenClassifier>,
    /// How long an upstream may stay silent: 10m by default.
    pub timeout: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Upstream")]
pub(crate) struct WrittenUpstream {
    /// The API's address, such as `https://openrouter.ai/api/v1`.
    pub url: Text,
    /// The variable in the environment of `sneck router` that holds the key.
    pub key_env: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Price")]
pub(crate) struct WrittenPrice {
    /// For tokens that the model reads.
    #[schemars(with = "f64")]
    pub input: Text,
    /// For tokens that it writes.
    #[schemars(with = "f64")]
    pub output: Text,
    /// For tokens read from the prompt cache.
    #[schemars(with = "Option<f64>")]
    pub cache_read: Option<Text>,
    /// For tokens written to the prompt cache.
    #[schemars(with = "Option<f64>")]
    pub cache_write: Option<Text>,
    /// With `speed: fast` or `service_tier: priority`. Without it, twice `input`.
    #[schemars(with = "Option<f64>")]
    pub fast_input: Option<Text>,
    /// The same for output. Without it, twice `output`.
    #[schemars(with = "Option<f64>")]
    pub fast_output: Option<Text>,
    /// The most tokens that the model writes in one answer.
    pub max_output: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Route")]
pub(crate) struct WrittenRoute {
    /// Shown in the log.
    pub name: Text,
    /// When the route is taken.
    #[serde(rename = "if")]
    pub conditions: Option<WrittenConditions>,
    /// The model to call.
    pub target: Text,
    /// Tried in order after a network failure, 429 or 5xx.
    pub fallback: Option<List>,
    /// A note for whoever reads the policy.
    #[serde(rename = "reason")]
    pub _reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DefaultRoute {
    /// The model to call.
    pub target: Text,
    /// Tried in order after a network failure, 429 or 5xx.
    pub fallback: Option<List>,
    /// A note for whoever reads the policy.
    #[serde(rename = "reason")]
    pub _reason: Option<String>,
}

/// All must hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Conditions")]
pub(crate) struct WrittenConditions {
    /// The prompt is for any of these tasks.
    #[serde(deserialize_with = "written")]
    #[schemars(schema_with = "task_names")]
    pub task: Option<List>,
    /// The prompt has any of these levels.
    #[serde(deserialize_with = "written")]
    #[schemars(schema_with = "complexity_names")]
    pub complexity: Option<List>,
    /// The prompt needs all of these.
    #[serde(alias = "capabilities_all", deserialize_with = "written")]
    #[schemars(schema_with = "capability_names")]
    pub capabilities_include: Option<List>,
    /// The messages have at least this many bytes of text.
    pub messages_min_length: Option<usize>,
    /// Their bytes, divided by 4, are more than this.
    pub messages_total_tokens_gt: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Classifier")]
pub(crate) struct WrittenClassifier {
    /// The model that classifies.
    pub model: Text,
    /// After this the local classifier decides: 1500ms by default.
    pub timeout: Option<Text>,
    /// The most tokens in its answer: 150 by default.
    pub max_tokens: Option<u64>,
}

fn names<T>(known: &[(&str, T)]) -> Schema {
    one_or_many(json_schema!({"enum": known.iter().map(|(name, _)| *name).collect::<Vec<_>>()}))
}

fn task_names(_: &mut SchemaGenerator) -> Schema {
    names(Task::ALL)
}

fn complexity_names(_: &mut SchemaGenerator) -> Schema {
    names(Complexity::ALL)
}

fn capability_names(_: &mut SchemaGenerator) -> Schema {
    names(Capability::ALL)
}
