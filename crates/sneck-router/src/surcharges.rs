//! What a request asks for that costs more than one answer at the usual rates.

use sneck_core::Json;

use crate::api::{count, is_name, list, present};
use crate::failure::RouterError;

const MOST_OTHER_MODELS: usize = 16;
/// Anthropic compacts from this many tokens on, unless the request says otherwise.
const USUAL_COMPACTION_TRIGGER: u64 = 150_000;

/// What multiplies a model's prices.
#[derive(Clone, Copy, Default)]
pub struct Tier {
    pub is_fast: bool,
    pub is_in_us: bool,
}

impl Tier {
    pub fn of(request: &Json) -> Self {
        let speed = request.text("speed").or(request.text("service_tier"));
        Self {
            is_fast: speed.is_some_and(Self::is_fast),
            is_in_us: request.text("inference_geo") == Some("us"),
        }
    }

    pub fn is_fast(speed: &str) -> bool {
        matches!(speed, "fast" | "priority")
    }
}

/// A model that the upstream may run by itself within the call: a fallback or an advisor.
pub struct OtherModel {
    pub name: String,
    pub tier: Tier,
    pub max_output: Option<u64>,
    pub most_runs: u64,
}

impl OtherModel {
    /// The name of the fallback that Anthropic chooses.
    pub const ANY: &str = "default";
}

pub fn may_compact(request: &Json, most_input_tokens: u64) -> bool {
    let Some(management) = request.get("context_management") else { return false };
    list(management, "edits").iter().chain(management.items()).any(|edit| {
        let trigger = edit
            .get("trigger")
            .and_then(|it| count(it, "value"))
            .or(count(edit, "compact_threshold"));
        edit.text("type").is_some_and(|kind| kind.starts_with("compact"))
            && most_input_tokens >= trigger.unwrap_or(USUAL_COMPACTION_TRIGGER)
    })
}

pub fn other_models(
    request: &Json,
    max_output: Option<u64>,
) -> Result<Vec<OtherModel>, RouterError> {
    let tier = Tier::of(request);
    let fallbacks = present(request, "fallbacks").map_or(&[][..], |it| match it {
        Json::Array(entries) => entries,
        word => std::slice::from_ref(word),
    });
    let is_advisor = |tool: &&Json| tool.text("type").is_some_and(|it| it.starts_with("advisor"));
    // A fallback has the request's speed and limit unless it gives its own; an advisor has neither.
    let fallbacks = fallbacks.iter().map(|it| (it, tier.is_fast, max_output));
    let advisors = list(request, "tools").iter().filter(is_advisor).map(|it| (it, false, None));
    let others = fallbacks.chain(advisors).map(|(entry, is_fast, max_output)| {
        let name =
            entry.as_str().or(entry.text("model")).map(str::trim).filter(|it| is_name(it))?;
        let is_fast = entry.get("speed").map_or(is_fast, |_| Tier::of(entry).is_fast);
        Some(OtherModel {
            name: name.to_lowercase(),
            tier: Tier { is_fast, ..tier },
            max_output: count(entry, "max_tokens").or(max_output),
            most_runs: count(entry, "max_uses").unwrap_or(1),
        })
    });
    let others = others.take(MOST_OTHER_MODELS + 1).collect::<Option<Vec<_>>>();
    others.filter(|all| all.len() <= MOST_OTHER_MODELS).ok_or_else(|| {
        RouterError::unreadable(format!(
            "each fallback and advisor must name a model, and there can be {MOST_OTHER_MODELS}"
        ))
    })
}
