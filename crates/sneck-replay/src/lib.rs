//! Decides a recorded action again, for `policy replay` and for both dashboards' previews.

use anyhow::{Result, ensure};
use sneck_core::{Action, Decision, Json, Surroundings, ToolName, Verdict};
use sneck_engine::Recorded;
use sneck_log::Entry;
use sneck_policy::{Policy, Standing};

/// `evaluate` drives the engine under `policy`, with whatever facts its caller has. The error says
/// why the action cannot be decided again.
pub fn decide_again(
    policy: &Policy,
    entry: &Entry,
    arguments: Option<&str>,
    surroundings: &Surroundings,
    evaluate: impl FnOnce(Recorded<'_>) -> Result<Decision>,
) -> Result<Decision> {
    let Some(detail) = &entry.detail else { anyhow::bail!("its payload was pruned") };
    let depends_on_the_moment =
        ["frozen", "unreadable", "session-paused", "session-ended", "sneck-bypass"];
    ensure!(
        !depends_on_the_moment.contains(&entry.rule.as_str()),
        "it went by what the log does not keep"
    );
    let has_budget = policy.router().is_some_and(|routing| routing.daily_budget.is_some());
    ensure!(
        detail.budget.is_some() || entry.model.is_none() || !has_budget,
        "the day's spending on models was not recorded with it"
    );
    let is_mandates = sneck_spend::SpendRule::ALL.iter().any(|(_, name, _)| *name == entry.rule);
    ensure!(
        detail.mandate.is_some() || !is_mandates,
        "the mandate's word was not recorded with it"
    );
    ensure!(!detail.cut, "it was too large to be stored whole");
    let (tool, arguments) = (ToolName::parse(&entry.tool), arguments.unwrap_or("{}"));
    let is_redacted = |text: &str| text.contains("[REDACTED]");
    ensure!(
        !(is_redacted(arguments) && policy.reads_arguments(&entry.agent, &tool)),
        "a rule looks at its arguments, which were redacted"
    );
    let mut targets = detail.effects.iter().filter_map(|effect| effect.target.as_ref());
    ensure!(!targets.any(|target| is_redacted(target.text())), "one of its targets was redacted");
    let action = Action {
        agent: entry.agent.clone(),
        tool,
        arguments: Json::parse(arguments)?,
        effects: detail.effects.clone(),
    };
    if let Some(corrected) = policy.correction(&action.tool).effects {
        let recorded = |kind| action.effects.iter().any(|effect| effect.kind == kind);
        let is_left = |effect: &sneck_core::Effect| {
            effect.target.is_some()
                || !effect.command.is_empty()
                || corrected.contains(&effect.kind)
        };
        ensure!(
            corrected.iter().all(|kind| recorded(*kind)) && action.effects.iter().all(is_left),
            "`tools` gives it other effects than were recorded"
        );
    }
    let standing: Standing =
        detail.standing.clone().map(serde_json::from_value).transpose()?.unwrap_or_default();
    let recorded = Recorded {
        action,
        surroundings,
        standing: &standing,
        findings: detail.findings.clone(),
        mandate: detail.mandate.clone(),
        budget: detail.budget,
        was_contained: entry.verdict == Verdict::Contain,
    };
    let decision = evaluate(recorded)?;
    ensure!(
        entry.rule != "remembered" || decision.verdict != Verdict::Ask,
        "it went by a yes that no longer stands"
    );
    Ok(decision)
}
