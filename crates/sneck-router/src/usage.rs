//! What an answer says that it used.

use sneck_core::model::TokenCounts;
use sneck_core::{Json, Usd};

use crate::api::{Api, count, digits, list, present};
use crate::surcharges::Tier;

/// What an answer, or the events so far, say was used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// Without those of compaction, advisors, and models that declined.
    tokens: Option<TokenCounts>,
    /// Each time that a model ran for the call, if the upstream lists them.
    runs: Vec<ModelRun>,
    pub cost: Option<Usd>,
    /// As they were granted to the model that answered.
    pub is_fast: Option<bool>,
    pub is_in_us: bool,
}

/// The model, unless it is the call's own, and its tokens.
pub type ModelRun = (Option<String>, TokenCounts);

impl Usage {
    /// Figures are running totals, so each replaces the one before. False if there are none.
    pub fn take(&mut self, api: Api, event: &Json) -> bool {
        let answer = ["message", "response"].iter().find_map(|key| event.get(key)).unwrap_or(event);
        let Some(usage) = present(answer, "usage") else { return false };
        let tokens = match api {
            Api::Chat => openai_tokens(
                usage,
                ["prompt_tokens", "prompt_tokens_details", "completion_tokens"],
            ),
            Api::Responses | Api::Compact => {
                openai_tokens(usage, ["input_tokens", "input_tokens_details", "output_tokens"])
            }
            Api::Messages | Api::CountTokens => messages_tokens(usage, self.tokens),
        };
        let run =
            |it: &Json| Some((it.text("model").map(str::to_lowercase), messages_tokens(it, None)?));
        let runs = Vec::from_iter(list(usage, "iterations").iter().filter_map(run));
        if !runs.is_empty() {
            self.runs = runs;
        }
        let speed = usage.text("speed").or(answer.text("service_tier"));
        self.is_fast = speed.map(Tier::is_fast).or(self.is_fast);
        self.is_in_us |= Tier::of(usage).is_in_us;
        (self.tokens, self.cost) = (tokens.or(self.tokens), reported_cost(usage).or(self.cost));
        self.tokens.is_some() || self.cost.is_some()
    }

    /// All that is billed. Empty if that is not known.
    pub fn runs(&self) -> Vec<ModelRun> {
        match self.tokens {
            Some(tokens) if self.runs.is_empty() => vec![(None, tokens)],
            _ => self.runs.clone(),
        }
    }

    pub fn total(&self) -> Option<TokenCounts> {
        self.runs().into_iter().map(|(_, tokens)| tokens).reduce(|sum, it| TokenCounts {
            input: sum.input.saturating_add(it.input),
            cache_read: sum.cache_read.saturating_add(it.cache_read),
            cache_write: sum.cache_write.saturating_add(it.cache_write),
            cache_write_1h: sum.cache_write_1h.saturating_add(it.cache_write_1h),
            output: sum.output.saturating_add(it.output),
        })
    }
}

/// The input's tokens include those that were read from or written to the cache.
fn openai_tokens(usage: &Json, [input, details, output]: [&str; 3]) -> Option<TokenCounts> {
    let prompt = count(usage, input)?;
    let within = |key| count(usage.get(details)?, key);
    let cache_read = within("cached_tokens").unwrap_or(0).min(prompt);
    let cache_write = within("cache_write_tokens").unwrap_or(0).min(prompt - cache_read);
    // Some providers leave reasoning out of the output's tokens, and bill it all the same.
    let beyond_prompt = count(usage, "total_tokens").unwrap_or(0).saturating_sub(prompt);
    let output = count(usage, output)?.max(beyond_prompt);
    let input = prompt - cache_read - cache_write;
    Some(TokenCounts { input, cache_read, cache_write, cache_write_1h: 0, output })
}

/// `input_tokens` leaves the cache's out.
fn messages_tokens(usage: &Json, earlier: Option<TokenCounts>) -> Option<TokenCounts> {
    let input = count(usage, "input_tokens").or(earlier.map(|earlier| earlier.input))?;
    let earlier = earlier.unwrap_or_default();
    let written = count(usage, "cache_creation_input_tokens")
        .unwrap_or(earlier.cache_write.saturating_add(earlier.cache_write_1h));
    let by_lifetime = usage.get("cache_creation");
    let for_an_hour = by_lifetime.and_then(|counts| count(counts, "ephemeral_1h_input_tokens"));
    let cache_write_1h = for_an_hour.unwrap_or(earlier.cache_write_1h).min(written);
    Some(TokenCounts {
        input,
        cache_read: count(usage, "cache_read_input_tokens").unwrap_or(earlier.cache_read),
        cache_write: written - cache_write_1h,
        cache_write_1h,
        output: count(usage, "output_tokens").unwrap_or(earlier.output),
    })
}

/// With the user's own provider key, OpenRouter's `cost` is only its fee.
fn reported_cost(usage: &Json) -> Option<Usd> {
    let cost: Usd = digits(usage, "cost")?.parse().ok()?;
    if usage.get("is_byok") != Some(&Json::Bool(true)) {
        return Some(cost);
    }
    Some(cost.plus(digits(usage.get("cost_details")?, "upstream_inference_cost")?.parse().ok()?))
}
