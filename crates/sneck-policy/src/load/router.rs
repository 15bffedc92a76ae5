//! The `router` section: as it is written, with the help that editors show, and as it is checked.

use std::collections::HashSet;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use sneck_core::Usd;
use sneck_core::routing::{self, Capability, Complexity, Routing, Task};

use super::{Loader, keyword};
use crate::error::unknown;
use crate::yaml::{Entries, List, Placed, Text, one_or_many, written};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Router {
    /// By name. A model goes to the one that its prefix names, else to the first.
    upstreams: Placed<Entries<Upstream>>,
    /// The model beside which savings are estimated.
    baseline: Option<Text>,
    /// The most that any 24 hours may cost, such as `5 USD`.
    #[serde(default, deserialize_with = "written")]
    #[schemars(extend("type" = ["string", "number"]))]
    daily_budget: Option<Text>,
    /// USD per million tokens, by model, where the upstream gives none.
    prices: Option<Entries<Price>>,
    /// For `model: auto`. The first that matches wins.
    routes: Option<Vec<Route>>,
    /// Where `model: auto` goes if no route matches.
    default: Option<DefaultRoute>,
    /// Has a model classify prompts, in place of the local classifier.
    classifier: Option<Classifier>,
    /// How long an upstream may stay silent: 10m by default.
    timeout: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upstream {
    /// Such as `https://openrouter.ai/api/v1`.
    url: Text,
    /// The variable in the environment of `sneck router` that holds the key.
    key_env: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Price {
    #[schemars(with = "f64")]
    input: Text,
    #[schemars(with = "f64")]
    output: Text,
    #[schemars(with = "Option<f64>")]
    cache_read: Option<Text>,
    #[schemars(with = "Option<f64>")]
    cache_write: Option<Text>,
    /// The most tokens that the model writes in one answer.
    max_output: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Route {
    name: Text,
    #[serde(rename = "if")]
    conditions: Option<Conditions>,
    target: Text,
    /// Tried in order after a network failure, 429 or 5xx.
    fallback: Option<List>,
    /// A note for whoever reads the policy.
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DefaultRoute {
    target: Text,
    fallback: Option<List>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

/// All must hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Conditions {
    /// Any of these.
    #[serde(deserialize_with = "written")]
    #[schemars(schema_with = "task_names")]
    task: Option<List>,
    /// Any of these.
    #[serde(deserialize_with = "written")]
    #[schemars(schema_with = "complexity_names")]
    complexity: Option<List>,
    /// All of these.
    #[serde(alias = "capabilities_all", deserialize_with = "written")]
    #[schemars(schema_with = "capability_names")]
    capabilities_include: Option<List>,
    /// The messages have at least this many bytes of text.
    messages_min_length: Option<usize>,
    /// Their bytes, divided by 4, are more than this.
    messages_total_tokens_gt: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Classifier {
    model: Text,
    /// After this the local classifier decides: 1500ms by default.
    timeout: Option<Text>,
    /// 150 by default.
    max_tokens: Option<u64>,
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

impl Loader<'_> {
    pub(super) fn router(&mut self, written: Router) -> Routing {
        if written.upstreams.value.0.is_empty() {
            self.mistakes.push(written.upstreams.mistake("the router needs an upstream"));
        }
        let upstreams = written.upstreams.value.0.into_iter();
        let prices = written.prices.unwrap_or_default().0.into_iter();
        Routing {
            upstreams: upstreams.map(|(name, upstream)| self.upstream(&name, upstream)).collect(),
            baseline: written.baseline.map(|model| self.checked(&model, model_name)),
            daily_budget: written.daily_budget.map(|amount| self.checked(&amount, dollars)),
            prices: prices
                .map(|(model, price)| (self.checked(&model, model_name), self.price(price)))
                .collect(),
            routes: self.routes(written.routes.unwrap_or_default(), written.default),
            classifier: written.classifier.map(|classifier| routing::Classifier {
                model: self.checked(&classifier.model, model_name),
                timeout: self.timeout(classifier.timeout, Duration::from_millis(1500)),
                max_tokens: classifier.max_tokens.unwrap_or(150),
            }),
            timeout: self.timeout(written.timeout, Duration::from_secs(600)),
        }
    }

    fn checked<T: Default>(&mut self, text: &Text, check: fn(&str) -> Result<T, &str>) -> T {
        self.note(text, check(text.value.trim()).map_err(String::from)).unwrap_or_default()
    }

    fn timeout(&mut self, written: Option<Text>, usual: Duration) -> Duration {
        written.map_or(usual, |text| self.checked(&text, timeout))
    }

    fn upstream(&mut self, name: &Text, written: Upstream) -> routing::Upstream {
        routing::Upstream {
            name: self.checked(name, plain_name),
            url: self.checked(&written.url, base_url),
            key_env: written.key_env.map(|variable| self.checked(&variable, variable_name)),
        }
    }

    fn price(&mut self, written: Price) -> routing::ModelPrice {
        routing::ModelPrice {
            input: self.checked(&written.input, dollars),
            output: self.checked(&written.output, dollars),
            cache_read: written.cache_read.map(|amount| self.checked(&amount, dollars)),
            cache_write: written.cache_write.map(|amount| self.checked(&amount, dollars)),
            max_output: written.max_output,
        }
    }

    fn routes(
        &mut self,
        written: Vec<Route>,
        default: Option<DefaultRoute>,
    ) -> Vec<routing::Route> {
        let own = [routing::Route::DEFAULT, routing::Route::NAMED, routing::Route::CLASSIFIER];
        let mut taken = HashSet::from(own.map(String::from));
        let mut routes = Vec::new();
        for Route { name, conditions, target, fallback, .. } in written {
            if name.value.trim().is_empty() || name.value.contains(char::is_control) {
                self.mistakes.push(name.mistake("a route's name must be one line of visible text"));
            } else if !taken.insert(name.value.clone()) {
                self.mistakes.push(name.mistake(format!("the name `{}` is taken", name.value)));
            }
            let conditions = self.conditions(conditions.unwrap_or_default());
            let models = self.models(target, fallback);
            routes.push(routing::Route { name: name.value, conditions, models });
        }
        routes.extend(default.map(|default| routing::Route {
            name: routing::Route::DEFAULT.into(),
            conditions: routing::Conditions::default(),
            models: self.models(default.target, default.fallback),
        }));
        routes
    }

    fn models(&mut self, target: Text, fallback: Option<List>) -> Vec<String> {
        let models = std::iter::once(target).chain(fallback.unwrap_or_default().0.value);
        models.map(|model| self.checked(&model, model_name)).collect()
    }

    fn conditions(&mut self, written: Conditions) -> routing::Conditions {
        routing::Conditions {
            tasks: self.chosen("task", written.task, Task::ALL),
            complexities: self.chosen("complexity", written.complexity, Complexity::ALL),
            capabilities: self.chosen("capability", written.capabilities_include, Capability::ALL),
            min_bytes: written.messages_min_length.unwrap_or_default(),
            tokens_above: written.messages_total_tokens_gt,
        }
    }

    fn chosen<T: Copy>(&mut self, what: &str, list: Option<List>, known: &[(&str, T)]) -> Vec<T> {
        let items = self.items(list);
        let find = |text: &Text| {
            let word = keyword(text).replace('-', "_");
            let found = known.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
            let names = known.iter().map(|(name, _)| *name);
            self.note(text, found.ok_or_else(|| unknown(what, &text.value, names)))
        };
        items.iter().filter_map(find).collect()
    }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn plain_name(text: &str) -> Result<String, &str> {
    let advice = "an upstream's name has only letters, digits, `.`, `-` and `_`";
    is_made_of(text, ".-_").then(|| text.to_ascii_lowercase()).ok_or(advice)
}

fn variable_name(text: &str) -> Result<String, &str> {
    let advice = "write the name of the environment variable that holds the key, not the key";
    let name = text.trim_start_matches('$');
    is_made_of(name, "_").then(|| name.to_owned()).ok_or(advice)
}

fn model_name(text: &str) -> Result<String, &str> {
    let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
    let is_model = is_word && !text.eq_ignore_ascii_case(Routing::AUTO);
    is_model.then(|| text.to_owned()).ok_or("write one model's name, such as `openai/gpt-4o`")
}

fn dollars(text: &str) -> Result<Usd, &str> {
    let text = text.to_ascii_lowercase();
    let amount = text.trim_start_matches("usd").trim_end_matches("usd").trim_matches(['$', ' ']);
    amount.parse().map_err(|_| "write US dollars from 0 to 1000000, such as `5 USD` or `0.15`")
}

fn timeout(text: &str) -> Result<Duration, &str> {
    let signed = text.to_ascii_lowercase().parse::<jiff::SignedDuration>().ok();
    (signed.and_then(|signed| Duration::try_from(signed).ok()))
        .filter(|duration| !duration.is_zero() && duration.as_secs() <= 24 * 3600)
        .ok_or("write a duration with its unit, such as `800ms` or `5m`, of at most `24h`")
}

/// Takes a bare host or a whole endpoint too, as providers' pages give either.
fn base_url(text: &str) -> Result<String, &str> {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let (scheme, rest) = (scheme.to_ascii_lowercase(), rest.trim_end_matches('/'));
    let base = rest.trim_end_matches("/chat/completions").trim_end_matches("/messages");
    let (authority, path) = base.split_once('/').unwrap_or((base, ""));
    if !["http", "https"].contains(&scheme.as_str())
        || !is_made_of(authority, ".-_:[]")
        || path.contains(['?', '#', ' '])
    {
        return Err("write an http or https URL without a user, key or query");
    }
    let version = if rest.contains('/') { "" } else { "/v1" };
    Ok(format!("{scheme}://{base}{version}"))
}
