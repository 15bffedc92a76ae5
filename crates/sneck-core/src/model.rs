//! What the log keeps of a model call.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::Usd;
use crate::routing::{Complexity, Task};

/// The server's name in a model call's tool, `model.UPSTREAM/MODEL`.
pub const MODEL_SERVER: &str = "model";
pub const SECRET_IN_PROMPT: &str = "secret-in-prompt";
/// The rules by which a budget refuses.
pub const DAILY_BUDGET: &str = "daily-budget";
pub const UNKNOWN_PRICE: &str = "unknown-price";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelUse {
    pub route: String,
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub complexity: Option<Complexity>,
    /// `None` if it is unknown.
    pub cost_usd: Option<Usd>,
    pub basis: Basis,
    /// What the baseline model would have cost, had it read and written as many tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_estimate_usd: Option<Usd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<TokenCounts>,
}

/// Where a cost comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The upstream's own figure.
    Reported,
    /// Tokens times prices.
    Priced,
    /// The most that it can have cost: it is still running, or ended without its usage.
    Reserved,
    /// It never reached a model, or the upstream refused it.
    Unbilled,
    #[default]
    Unknown,
}

/// No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenCounts {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_write_1h: u64,
    pub output: u64,
}

/// Picodollars saved beside the baseline; negative if more was spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Savings(pub i64);

/// The sum of some model calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct ModelTotals {
    pub calls: u64,
    /// Those whose cost is unknown, and so is missing from the sum.
    pub unpriced_calls: u64,
    #[schemars(with = "String")]
    pub cost_usd: Usd,
    #[schemars(with = "Option<String>")]
    pub savings_estimate_usd: Option<Savings>,
}

impl ModelUse {
    #[must_use]
    pub fn unbilled(self) -> Self {
        Self { cost_usd: Some(Usd(0)), basis: Basis::Unbilled, ..self }
    }

    pub fn savings(&self) -> Option<Savings> {
        self.baseline_estimate_usd?.0.checked_signed_diff(self.cost_usd?.0).map(Savings)
    }
}

impl ModelTotals {
    pub fn add(&mut self, call: &ModelUse) {
        self.calls += 1;
        self.unpriced_calls += u64::from(call.cost_usd.is_none());
        self.cost_usd = self.cost_usd.plus(call.cost_usd.unwrap_or_default());
        if let Some(Savings(saved)) = call.savings() {
            let Savings(sum) = self.savings_estimate_usd.get_or_insert_default();
            *sum = sum.saturating_add(saved);
        }
    }
}

impl Serialize for Savings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sign = if self.0 < 0 { "-" } else { "" };
        serializer.collect_str(&format_args!("{sign}{}", Usd(self.0.unsigned_abs())))
    }
}

impl fmt::Display for Savings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.0 < 0 { "more than" } else { "saved on" };
        write!(out, "an estimated {} {side} the baseline", Usd(self.0.unsigned_abs()).rounded())
    }
}

impl fmt::Display for ModelUse {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "route {}", self.route)?;
        if let Some((task, complexity)) = self.task.zip(self.complexity) {
            write!(out, " ({}, {})", task.as_str(), complexity.as_str())?;
        }
        match (self.cost_usd.map(Usd::rounded), self.basis) {
            (None, _) => out.write_str(", cost unknown"),
            (_, Basis::Unbilled) => out.write_str(", not billed"),
            (Some(cost), Basis::Reserved) => write!(out, ", {cost} reserved"),
            (Some(cost), _) => write!(out, ", {cost}"),
        }?;
        self.savings().map_or(Ok(()), |savings| write!(out, ", {savings}"))
    }
}

impl fmt::Display for ModelTotals {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} model call{}", self.calls, if self.calls == 1 { "" } else { "s" })?;
        match self.unpriced_calls {
            0 => write!(out, ", {}", self.cost_usd.rounded()),
            all if all == self.calls => out.write_str(", cost unknown"),
            some => write!(out, ", {} and {some} of unknown cost", self.cost_usd.rounded()),
        }?;
        self.savings_estimate_usd.map_or(Ok(()), |savings| write!(out, ", {savings}"))
    }
}
