//! The order of decision.

use std::collections::HashSet;
use std::hash::Hash;

use serde::{Deserialize, Serialize};
use sneck_core::{Action, Decision, GitAnswer, Halt, Risk, Verdict};

use crate::index::{CompiledRule, RuleSet};
use crate::matcher::Fit;
use crate::objection::{BuiltInDenial, Objection, ObjectionSource};
use crate::prepared::{PreparedAction, Subject};
use crate::questions::Questions;
use crate::{
    Policy, QuestionKind, Remembered, Situation, Standing, TOOL_CHANGED, defaults, held, protect,
    reason, risk,
};

/// What the rules, defaults and findings say about an action.
struct Assessment<'a> {
    prepared: PreparedAction<'a>,
    risk: Risk,
    /// Those that nothing lifts, the deciding one first.
    objections: Vec<Objection<'a>>,
    allowed_by: Option<&'a CompiledRule>,
    /// The ids of the grants that answered the other objections.
    grants: Vec<String>,
}

pub fn decide(policy: &Policy, situation: &Situation<'_>, action: &Action) -> Decision {
    let Assessment { prepared, mut risk, objections, allowed_by, grants } =
        assess(policy, situation, action);
    let known = |effect: Option<usize>| effect.filter(|at| *at < action.effects.len());
    let refuse = |BuiltInDenial { rule, reason, effect }, risk, enforced, halt| Decision {
        verdict: Verdict::Deny,
        rule: rule.to_owned(),
        reason,
        risk,
        effect: known(effect),
        enforced,
        containable: false,
        halt,
        grants: Vec::new(),
    };
    if let Some(refusal) = reason::frozen_or_unreadable(situation) {
        return refuse(refusal, risk, true, None);
    }
    if let Some(refusal) = protect::tampering(&prepared) {
        if refusal.rule != sneck_catalog::CANARY {
            risk::add(&mut risk, "tampering", 100);
        }
        return refuse(refusal, risk, true, None);
    }
    // Trying out a policy must not open a sandbox.
    let enforced = !policy.settings.observe || *situation.standing == Standing::OutsideAllowHost;
    let halt = objections.iter().filter_map(Objection::halt).max().filter(|_| enforced);
    if situation.halt == Some(Halt::End) {
        return refuse(reason::ended(situation), risk, enforced, None);
    }
    let deciding = objections.first();
    let is_denied_by_rule = deciding.is_some_and(|first| {
        first.verdict == Verdict::Deny && matches!(first.source, ObjectionSource::Rule { .. })
    });
    if !is_denied_by_rule
        && let Some(refusal) =
            reason::standing(situation, action).or_else(|| ungranted(policy, &prepared))
    {
        return refuse(refusal, risk, enforced, halt);
    }
    let (verdict, rule, reason) = match (deciding, allowed_by) {
        (Some(first), _) => (
            first.verdict,
            first.name,
            reason::objection(first, &objections, halt, &prepared, situation),
        ),
        (None, _) if !grants.is_empty() => {
            (Verdict::Allow, "remembered", "A person approved this before.".into())
        }
        (None, Some(rule)) => {
            (Verdict::Allow, rule.name.as_str(), reason::allowed(rule, &prepared))
        }
        (None, None) => (Verdict::Allow, "default", "No rule objects.".into()),
    };
    let effect = known(deciding.and_then(|first| first.effect));
    let mut questions = objections.iter().filter(|it| it.verdict >= Verdict::Ask);
    let containable = verdict == Verdict::Ask && questions.all(Objection::is_containable);
    let rule = rule.to_owned();
    Decision { verdict, rule, reason, risk, effect, enforced, containable, halt, grants }
}

/// What a lasting yes to an action would keep. Either list answers all its asks that can be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// For `always`.
    pub narrowest: Vec<Remembered>,
    /// For a session or a project.
    #[serde(default)]
    pub kinds: Vec<QuestionKind>,
}

pub fn answers(policy: &Policy, situation: &Situation<'_>, action: &Action) -> Answers {
    fn distinct<T: Clone + Eq + Hash>(all: impl Iterator<Item = T>) -> Vec<T> {
        let mut seen = HashSet::new();
        all.filter(|one| seen.insert(one.clone())).collect()
    }
    let assessment = assess(policy, situation, action);
    let questions = Questions::new(&assessment.prepared);
    let asks = || assessment.objections.iter().filter(|objection| objection.can_be_remembered());
    Answers {
        narrowest: distinct(asks().map(|ask| questions.of(ask))),
        kinds: distinct(asks().map(|ask| questions.kind_of(ask))),
    }
}

fn assess<'a>(policy: &'a Policy, situation: &Situation<'a>, action: &'a Action) -> Assessment<'a> {
    let mut prepared = situation.prepare(policy, action);
    let mut built_in = built_in_objections(&prepared, situation);
    if policy.settings.contain.tasks != crate::ContainedTasks::Always {
        built_in.retain(|it| it.name != defaults::EVERY_TASK);
    }
    let fired = built_in.iter().filter_map(|objection| match objection.source {
        ObjectionSource::Default(rule) => Some(rule),
        _ => None,
    });
    let risk = risk::assess(action, fired, situation.findings);
    prepared.risk = risk.score;

    let mut objections = Vec::new();
    let mut covering = Vec::new();
    let projects =
        situation.project.iter().map(|project| (&project.rules, Some(project.file.as_str())));
    for (set, file) in std::iter::once((&policy.rules, None)).chain(projects) {
        for (at, subject) in prepared.subjects.iter().enumerate() {
            for (position, rule) in set.candidates(&prepared, subject) {
                match (rule.matcher.fit(&prepared, subject, None), rule.verdict) {
                    (Fit::No, _) | (Fit::Unknown, Verdict::Allow) => {}
                    (_, Verdict::Allow) if is_for_here(rule, subject) => {}
                    (Fit::Yes, Verdict::Allow) => covering.push((at, rule)),
                    _ if held::answer(&rule.matcher, subject) == Some(&GitAnswer::Nothing) => {}
                    (fit, _) => {
                        objections.push(Objection::by_rule(position, rule, fit, Some(at), file))
                    }
                }
            }
        }
        for found in &built_in {
            for (position, rule) in
                about_findings(set).filter(|(_, rule)| rule.verdict != Verdict::Allow)
            {
                let fits = concerned(&prepared, found)
                    .iter()
                    .map(|subject| rule.matcher.fit(&prepared, subject, Some(found.name)));
                if let Some(fit) = fits.max().filter(|fit| *fit != Fit::No) {
                    objections.push(Objection::by_rule(position, rule, fit, found.effect, file));
                }
            }
        }
    }

    let mut lifted_by = None;
    built_in.retain(|found| {
        let is_liftable =
            found.verdict <= Verdict::Ask && matches!(found.source, ObjectionSource::Default(_));
        let first = covering.partition_point(|(at, _)| Some(*at) < found.effect);
        let cover = covering.get(first).filter(|(at, _)| is_liftable && Some(*at) == found.effect);
        let lifter = cover.map(|(_, rule)| *rule).or_else(|| {
            about_findings(&policy.rules).map(|(_, rule)| rule).find(|rule| {
                let covers = |subject| rule.matcher.covers(&prepared, subject, Some(found.name));
                rule.verdict == Verdict::Allow && concerned(&prepared, found).iter().all(covers)
            })
        });
        lifted_by = lifted_by.or(lifter);
        lifter.is_none() && found.verdict != Verdict::Allow
    });
    objections.append(&mut built_in);
    if situation.halt == Some(Halt::Pause) {
        objections.push(Objection::new(
            "session-paused",
            Verdict::Ask,
            None,
            ObjectionSource::Paused,
        ));
    }

    let mut grants = Vec::new();
    if policy.remembered.len() + situation.remembered.len() + situation.grants.len() > 0 {
        let questions = Questions::new(&prepared);
        let is_kept =
            |it: &Remembered| policy.remembered.contains(it) || situation.remembered.contains(it);
        objections.retain(|ask| {
            let grant =
                ask.can_be_remembered().then(|| questions.grant_for(ask, situation, is_kept));
            grant.flatten().map(|grant| grants.push(grant.id())).is_none()
        });
        grants.sort_unstable();
        grants.dedup();
    }
    objections.sort_by_key(Objection::rank);
    let allowed_by = lifted_by.or(covering.first().map(|(_, rule)| *rule));
    Assessment { prepared, risk, objections, allowed_by, grants }
}

/// The paths that a rule allows are this machine's.
fn is_for_here(rule: &CompiledRule, subject: &Subject<'_>) -> bool {
    rule.matcher.paths.is_some() && subject.effect.remote.is_some()
}

fn built_in_objections<'a>(
    prepared: &PreparedAction<'a>,
    situation: &Situation<'a>,
) -> Vec<Objection<'a>> {
    let mut objections = Vec::new();
    for (at, subject) in prepared.subjects.iter().enumerate() {
        // A target that is unknown has a default of its own.
        let fired = defaults::rules()
            .candidates(prepared, subject)
            .filter(|(_, rule)| rule.matcher.covers(prepared, subject, None));
        objections.extend(fired.map(|(position, rule)| Objection {
            position,
            ..Objection::new(&rule.name, rule.verdict, Some(at), ObjectionSource::Default(rule))
        }));
    }
    objections.extend(situation.findings.iter().map(|finding| {
        let effect = finding.effect.filter(|at| *at < prepared.subjects.len());
        Objection::new(&finding.name, finding.verdict, effect, ObjectionSource::Finding(finding))
    }));
    if let Standing::Changed(difference) = situation.standing {
        objections.push(Objection::new(
            TOOL_CHANGED,
            Verdict::Ask,
            None,
            ObjectionSource::Changed(difference),
        ));
    }
    objections
}

fn about_findings(set: &RuleSet) -> impl Iterator<Item = (usize, &CompiledRule)> {
    set.about_findings.iter().filter_map(|at| Some((*at, set.rules.get(*at)?)))
}

/// The effect that an objection is about, or else all of them.
fn concerned<'s, 'a>(
    prepared: &'s PreparedAction<'a>,
    objection: &Objection<'_>,
) -> &'s [Subject<'a>] {
    objection.effect.and_then(|at| prepared.subjects.get(at..=at)).unwrap_or(&prepared.subjects)
}

fn ungranted(policy: &Policy, prepared: &PreparedAction<'_>) -> Option<BuiltInDenial> {
    policy.bindings.as_ref()?;
    let bound: Vec<_> = policy.bindings_of(&prepared.agent).collect();
    if bound.is_empty() {
        return Some(reason::unbound(prepared, policy.agent_meant(&prepared.agent, &[])));
    }
    let admitting: Vec<_> = bound
        .into_iter()
        .filter(|binding| binding.admits(prepared.correction().scope.as_ref()))
        .collect();
    if admitting.is_empty() {
        return Some(reason::out_of_scope(prepared));
    }
    let grants = || {
        admitting
            .iter()
            .flat_map(|binding| policy.roles_of(binding))
            .flat_map(|role| &role.callable)
    };
    let is_granted = |subject| grants().any(|grant| grant.covers(prepared, subject, None));
    prepared
        .subjects
        .iter()
        .position(|subject| !is_granted(subject))
        .map(|at| reason::not_granted(prepared, at))
}
