//! Holds an action that cannot be taken back against a model's opinion of what the user wants.

use anyhow::Result;
use sneck_core::text::{is_this_machine, shortened, visible};
use sneck_core::{Action, CallKind, Effect, EffectKind, Finding, Tag, Target, Verdict};
use sneck_policy::{OFF_INTENT, Situation, decide};
use sneck_proto::Asking;

use crate::case::{Call, Case};
use crate::facts::{Facts, Opinion};
use crate::session::SessionView;

/// With more effects than this, one finding stands for the whole action.
const MOST_FINDINGS: usize = 16;

pub fn check(
    call: &Call<'_>,
    case: &mut Case<'_>,
    session: &SessionView<'_>,
    facts: &mut dyn Facts,
) -> Result<()> {
    let (policy, submission) = (case.in_force.policy, call.submission);
    let is_agents_choice = submission.kind == CallKind::Tool
        && submission.model.is_none()
        && !matches!(submission.asking, Asking::Never | Asking::OnlyIfFound);
    if policy.settings().judge.is_none() || !session.knows_prompt || !is_agents_choice {
        return Ok(());
    }
    let unheard = findings(&case.action, |what| format!("the judge was not asked about {what}"));
    if unheard.is_empty() {
        return Ok(());
    }
    case.grants = facts.grants()?;
    // No model is asked where its answer changes nothing: a person is asked anyway, or a rule or
    // an earlier yes lifts the finding.
    let objection_with = |more: &[Finding]| {
        let findings = &[&case.findings, more].concat();
        let (halt, remembered) = (session.halt, session.remembered);
        let situation = Situation { halt, remembered, findings, ..case.situation() };
        let decision = decide(policy, &situation, &case.action);
        // One that is only observed counts for less.
        (decision.verdict >= Verdict::Ask).then_some(decision.enforced)
    };
    if case.mandate.as_ref().is_some_and(|mandate| mandate.verdict >= Verdict::Ask)
        || objection_with(&unheard) <= objection_with(&[])
    {
        return Ok(());
    }
    case.findings.extend(match facts.opinion() {
        None => unheard,
        Some(Opinion::Requested) => Vec::new(),
        Some(Opinion::Unrequested) => findings(&case.action, |what| {
            format!("the judge finds that the user did not ask for this call, which would {what}")
        }),
        Some(Opinion::Missing(why)) => findings(&case.action, |what| {
            format!("the judge gave no opinion on this call, which would {what}: {why}")
        }),
    });
    Ok(())
}

/// One for each effect, so that lifting it for one host lifts it for no other.
fn findings(action: &Action, reason: impl Fn(&str) -> String) -> Vec<Finding> {
    let effects = action.effects.iter().enumerate().filter(|(_, it)| is_lasting(action, it));
    let finding = |(index, effect): (usize, &Effect)| Finding {
        name: OFF_INTENT.into(),
        verdict: Verdict::Ask,
        // A score could reach a rule that denies by `min_risk`.
        score: 0,
        reason: reason(&visible(&shortened(&effect.to_string(), 200))),
        evidence: Vec::new(),
        effect: Some(index),
    };
    let mut findings = Vec::from_iter(effects.take(MOST_FINDINGS + 1).map(finding));
    if findings.len() > MOST_FINDINGS {
        findings.truncate(1);
        findings.iter_mut().for_each(|finding| finding.effect = None);
    }
    findings
}

/// Whether the effect leaves the machine, or cannot be undone.
fn is_lasting(action: &Action, effect: &Effect) -> bool {
    let has = |tags: &[Tag]| tags.iter().any(|tag| effect.has(*tag));
    match (effect.kind, &effect.target) {
        _ if has(&[Tag::Housekeeping, Tag::Saved, Tag::Lossless]) => false,
        (EffectKind::Send, Some(Target::Host(host))) => !is_this_machine(host),
        _ if has(&[Tag::Publish, Tag::Discard, Tag::System]) => true,
        (EffectKind::Send | EffectKind::Spend, _) => true,
        (EffectKind::Read, _) => false,
        (EffectKind::Delete, Some(Target::Path(file))) => {
            file.facts.as_ref().is_none_or(|it| it.exists && !it.recoverable && !it.made_by_session)
        }
        (EffectKind::Delete, _) | (_, Some(Target::Sql(_))) => true,
        (_, Some(Target::Path(_))) => false,
        // What a server changes is out of sneck's reach.
        _ => !action.tool.is_native() && effect.command.is_empty(),
    }
}
