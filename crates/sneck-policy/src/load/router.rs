//! Checks the sections that name models: `router` and `judge`.

use std::collections::HashSet;
use std::time::Duration;

use sneck_core::Usd;
use sneck_core::routing::{self, Capability, Complexity, Routing, Task};

use super::{Loader, keyword};
use crate::error::unknown;
use crate::settings::JudgeSettings;
use crate::syntax::WrittenJudge;
use crate::syntax::router::*;
use crate::yaml::{List, Text};

impl Loader<'_> {
    pub(super) fn router(&mut self, written: WrittenRouter) -> Routing {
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

    pub(super) fn judge(&mut self, written: WrittenJudge) -> JudgeSettings {
        JudgeSettings {
            url: self.checked(&written.url, base_url),
            model: self.checked(&written.model, model_name),
            key_env: written.key_env.map(|variable| self.checked(&variable, variable_name)),
            timeout: (written.timeout)
                .map_or(Duration::from_secs(5), |text| self.checked(&text, judge_timeout)),
        }
    }

    pub(super) fn checked<T: Default>(
        &mut self,
        text: &Text,
        check: fn(&str) -> Result<T, &str>,
    ) -> T {
        self.note(text, check(text.value.trim()).map_err(String::from)).unwrap_or_default()
    }

    fn timeout(&mut self, written: Option<Text>, usual: Duration) -> Duration {
        written.map_or(usual, |text| self.checked(&text, timeout))
    }

    fn upstream(&mut self, name: &Text, written: WrittenUpstream) -> routing::Upstream {
        routing::Upstream {
            name: self.checked(name, plain_name),
            url: self.checked(&written.url, base_url),
            key_env: written.key_env.map(|variable| self.checked(&variable, variable_name)),
        }
    }

    fn price(&mut self, written: WrittenPrice) -> routing::ModelPrice {
        routing::ModelPrice {
            input: self.checked(&written.input, dollars),
            output: self.checked(&written.output, dollars),
            cache_read: written.cache_read.map(|amount| self.checked(&amount, dollars)),
            cache_write: written.cache_write.map(|amount| self.checked(&amount, dollars)),
            fast_input: written.fast_input.map(|amount| self.checked(&amount, dollars)),
            fast_output: written.fast_output.map(|amount| self.checked(&amount, dollars)),
            max_output: written.max_output,
        }
    }

    fn routes(
        &mut self,
        written: Vec<WrittenRoute>,
        default: Option<DefaultRoute>,
    ) -> Vec<routing::Route> {
        let own = [routing::Route::DEFAULT, routing::Route::NAMED, routing::Route::CLASSIFIER];
        let mut taken = HashSet::from(own.map(String::from));
        let mut routes = Vec::new();
        for WrittenRoute { name, conditions, target, fallback, .. } in written {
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

    fn conditions(&mut self, written: WrittenConditions) -> routing::Conditions {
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

pub(super) fn is_made_of(text: &str, punctuation: &str) -> bool {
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

/// A door waits only so long for the gate.
fn judge_timeout(text: &str) -> Result<Duration, &str> {
    let short = timeout(text).ok().filter(|duration| *duration <= Duration::from_secs(10));
    short.ok_or("write a duration with its unit, such as `800ms` or `5s`, of at most `10s`")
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
