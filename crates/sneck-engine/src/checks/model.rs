//! Holds a model call against the session's secrets and the daily budget.

use anyhow::Result;
use sneck_core::model::{DAILY_BUDGET, SECRET_IN_PROMPT, UNKNOWN_PRICE};
use sneck_core::text::{shortened, visible};
use sneck_core::{Action, BudgetUse, Constraint, Finding, Usd, Verdict};
use sneck_policy::Policy;

use crate::case::{Call, Case, Charge};
use crate::facts::Facts;
use crate::session::SessionView;

pub fn check(
    call: &Call<'_>,
    case: &mut Case<'_>,
    session: &SessionView<'_>,
    facts: &mut dyn Facts,
) -> Result<()> {
    let Some(model) = &call.submission.model else { return Ok(()) };
    let (redactor, mut has_secret) = (session.memory.redactor(), model.holds_provider_key);
    case.action.arguments.for_each_string(&mut |key, text| {
        has_secret = has_secret || !is_opaque(key, text) && redactor.text(text).as_str() != text;
    });
    case.findings.extend(has_secret.then(|| Finding {
        name: SECRET_IN_PROMPT.into(),
        verdict: Verdict::Flag,
        score: 40,
        reason: format!("The prompt holds a secret, which {} would receive", visible(&model.host)),
        evidence: Vec::new(),
        effect: Some(0),
    }));
    let most = model.planned.cost_usd;
    if daily_budget(case.in_force.policy).is_some() {
        case.budget = Some(BudgetUse { spent: facts.model_spending()?, most });
    }
    case.charge = Some(Charge::Model(most.unwrap_or_default()));
    Ok(())
}

/// An attachment or a provider's sealed reasoning, in whose random letters any shape turns up.
fn is_opaque(key: &str, text: &str) -> bool {
    let is_named_so = ["data", "file_data", "signature"].contains(&key);
    (is_named_so || key == "url" && text.starts_with("data:"))
        && text.len() > 200
        && !text.contains([' ', '\n'])
}

fn daily_budget(policy: &Policy) -> Option<Usd> {
    policy.router()?.daily_budget
}

pub fn over_budget(policy: &Policy, action: &Action, budget: BudgetUse) -> Option<Constraint> {
    let (limit, spent) = (daily_budget(policy)?, budget.spent);
    let (rule, reason) = match budget.most {
        Some(most) if most == Usd(0) || spent.plus(most) <= limit => return None,
        Some(most) => (
            DAILY_BUDGET,
            format!(
                "This call could cost {}, and {} of the daily budget of {} is spent or reserved. \
                 Send less, ask for fewer tokens or wait; or the user can raise \
                 `router.daily_budget` in the policy.",
                most.rounded(),
                spent.rounded(),
                limit.rounded(),
            ),
        ),
        None => (
            UNKNOWN_PRICE,
            format!(
                "The price of {} is unknown, so the daily budget cannot be kept. The user can add \
                 it to `router.prices` in the policy.",
                visible(&shortened(&action.tool.name, 200)),
            ),
        ),
    };
    Some(Constraint { verdict: Verdict::Deny, rule: rule.into(), reason })
}
