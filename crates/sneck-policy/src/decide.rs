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
    ContainedTasks, Layer, OFF_INTENT, Policy, QuestionKind, Remembered, Situation, Standing,
    TOOL_CHANGED, defaults, held, protect, reason, risk,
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
    let mut assessment = assess(policy, situation, action);
    if let Some(refusal) = reason::frozen_or_unreadable(situation) {
        return assessment.refusal(refusal, None);
    }
    if let Some(refusal) = protect::tampering(policy, &assessment.prepared) {
        if refusal.rule != sneck_catalog::CANARY {
            risk::add(&mut assessment.risk, "tampering", 100);
        }
        return assessment.refusal(refusal, None);
    }
    let by_all = conclude(policy, situation, &assessment, Heeding::All);
    if policy.layers.iter().all(Layer::is_enforced) {
        return by_all;
    }
    assessment.objections.retain(|objection| objection.is_enforced);
    let mut enforced = conclude(policy, situation, &assessment, Heeding::Enforced);
    if enforced.verdict < Verdict::Ask && enforced.halt.is_none() {
        let enforced = by_all.verdict < Verdict::Ask && !policy.settings.observe;
        return Decision { enforced, ..by_all };
    }
    if by_all.verdict > enforced.verdict {
        enforced.reason += &format!(" (Observed only: {} by {}.)", by_all.verdict, by_all.rule);
    }
    enforced
}

/// Whether what `mode: observe` suspends counts.
#[derive(Clone, Copy, PartialEq)]
enum Heeding {
    All,
    Enforced,
}

impl Assessment<'_> {
    fn known(&self, effect: Option<usize>) -> Option<usize> {
        effect.filter(|at| *at < self.prepared.action.effects.len())
    }

    fn refusal(&self, denial: BuiltInDenial, halt: Option<Halt>) -> Decision {
        Decision {
            verdict: Verdict::Deny,
            rule: denial.rule.to_owned(),
            reason: denial.reason,
            risk: self.risk.clone(),
            effect: self.known(denial.effect),
            enforced: true,
            containable: false,
            halt,
            grants: Vec::new(),
        }
    }
}

fn conclude(
    policy: &Policy,
    situation: &Situation<'_>,
    assessment: &Assessment<'_>,
    heeding: Heeding,
) -> Decision {
    let Assessment { prepared, risk, objections, allowed_by, grants } = assessment;
    let heeds = |is_enforced: bool| is_enforced || heeding == Heeding::All;
    let halt = objections.iter().filter(|it| it.is_enforced).filter_map(Objection::halt).max();
    if situation.halt == Some(Halt::End) && heeds(enforces_halts(policy, situation)) {
        return assessment.refusal(reason::ended(situation), None);
    }
    let deciding = objections.first();
    let is_denied_by_rule = deciding.is_some_and(|first| {
        first.verdict == Verdict::Deny && matches!(first.source, ObjectionSource::Rule { .. })
    });
    // Trying out a policy must not open a sandbox.
    let has_standing =
        !policy.settings.observe || *situation.standing == Standing::OutsideAllowHost;
    let mut layers = policy.layers.iter().filter(|layer| heeds(layer.is_enforced()));
    if !is_denied_by_rule
        && let Some(refusal) = reason::standing(situation, prepared.action)
            .filter(|_| heeds(has_standing))
            .or_else(|| layers.find_map(|layer| ungranted(policy, layer, prepared)))
    {
        return assessment.refusal(refusal, halt);
    }
    let (verdict, rule, reason) = match (deciding, allowed_by) {
        (Some(first), _) => (
            first.verdict,
            first.name,
            reason::objection(first, objections, halt, prepared, situation),
        ),
        (None, _) if !grants.is_empty() => {
            (Verdict::Allow, "remembered", "A person approved this before.".into())
        }
        (None, Some(rule)) => (Verdict::Allow, rule.name.as_str(), reason::allowed(rule, prepared)),
        (None, None) => (Verdict::Allow, "default", "No rule objects.".into()),
    };
    let effect = assessment.known(deciding.and_then(|first| first.effect));
    let mut questions = objections.iter().filter(|it| it.verdict >= Verdict::Ask);
    let containable = verdict == Verdict::Ask && questions.all(Objection::is_containable);
    let (rule, risk, grants) = (rule.to_owned(), risk.clone(), grants.clone());
    Decision { verdict, rule, reason, risk, effect, enforced: true, containable, halt, grants }
}

/// Nothing tells which rule has halted a session, so it stays halted if an enforced one can have.
fn enforces_halts(policy: &Policy, situation: &Situation<'_>) -> bool {
    let enforced = policy.layers_with(situation.project).filter(|layer| layer.is_enforced());
    !policy.settings.observe
        || enforced.flat_map(|layer| &layer.rules.rules).any(|rule| rule.halt.is_some())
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
    let Assessment { prepared, mut objections, .. } = assess(policy, situation, action);
    objections.retain(|it| it.is_enforced && it.verdict == Verdict::Ask);
    // No yes is offered that would not stop the question.
    if objections.iter().any(|ask| !ask.is_grantable() && !ask.is_containable()) {
        return Answers::default();
    }
    let questions = Questions::new(&prepared);
    let asks = || objections.iter().filter(|objection| objection.can_be_remembered());
    Answers {
        narrowest: distinct(asks().map(|ask| questions.of(ask))),
        kinds: distinct(asks().map(|ask| questions.kind_of(ask))),
    }
}

fn assess<'a>(policy: &'a Policy, situation: &Situation<'a>, action: &'a Action) -> Assessment<'a> {
    let mut prepared = situation.prepare(policy, action);
    let mut built_in = built_in_objections(&prepared, situation);
    if policy.settings.contain.tasks != ContainedTasks::Always {
        built_in.retain(|it| it.name != defaults::EVERY_TASK);
    }
    for found in &mut built_in {
        found.layer = owner(policy, found.name);
        found.is_enforced = found.layer.map_or(!policy.settings.observe, Layer::is_enforced);
    }
    let fired = built_in.iter().filter_map(|objection| match objection.source {
        ObjectionSource::Default(rule) => Some(rule),
        _ => None,
    });
    let risk = risk::assess(action, fired, situation.findings);
    prepared.risk = risk.score;

    let sees = |layer: &Layer, subject: &Subject<'_>| {
        !subject.is_uncorrected() || policy.sees_uncorrected(layer, &action.tool)
    };
    let mut objections = Vec::new();
    let mut covering = Vec::new();
    for layer in policy.layers_with(situation.project) {
        for (at, subject) in prepared.subjects.iter().enumerate().filter(|it| sees(layer, it.1)) {
            for (position, rule) in layer.rules.candidates(&prepared, subject) {
                match (rule.matcher.fit(&prepared, subject, None), rule.verdict) {
                    (Fit::No, _) | (Fit::Unknown, Verdict::Allow) => {}
                    (_, Verdict::Allow) if is_for_here(rule, subject) => {}
                    (Fit::Yes, Verdict::Allow) => covering.push((at, layer, rule)),
                    _ if held::answer(&rule.matcher, subject) == Some(&GitAnswer::Nothing) => {}
                    (fit, _) => {
                        objections.push(Objection::by_rule(position, rule, fit, Some(at), layer))
                    }
                }
            }
        }
        for found in &built_in {
            for (position, rule) in
                about_findings(&layer.rules).filter(|(_, rule)| rule.verdict != Verdict::Allow)
            {
                let fits = concerned(&prepared, found)
                    .iter()
                    .filter(|subject| sees(layer, subject))
                    .map(|subject| rule.matcher.fit(&prepared, subject, Some(found.name)));
                if let Some(fit) = fits.max().filter(|fit| *fit != Fit::No) {
                    objections.push(Objection::by_rule(position, rule, fit, found.effect, layer));
                }
            }
        }
    }
    covering.sort_by_key(|(at, ..)| *at);

    let mut lifted_by = None;
    built_in.retain(|found| {
        let subjects = || {
            let counts =
                |it: &&Subject<'_>| found.layer.map_or(!it.is_uncorrected(), |own| sees(own, it));
            concerned(&prepared, found).iter().filter(counts)
        };
        if subjects().next().is_none() {
            return false;
        }
        let may_lift = |layer: &Layer| {
            found.layer.is_none_or(|own| std::ptr::eq(own, layer))
                && (layer.is_enforced() || !found.is_enforced)
        };
        let is_liftable =
            found.verdict <= Verdict::Ask && matches!(found.source, ObjectionSource::Default(_));
        let first = covering.partition_point(|(at, ..)| Some(*at) < found.effect);
        let mut covers =
            covering.iter().skip(first).take_while(|it| is_liftable && Some(it.0) == found.effect);
        let lifter = covers.find(|it| may_lift(it.1)).map(|it| it.2).or_else(|| {
            let layers = policy.layers.iter().filter(|layer| may_lift(layer));
            layers.flat_map(|layer| about_findings(&layer.rules)).map(|(_, rule)| rule).find(
                |rule| {
                    let covers =
                        |subject| rule.matcher.covers(&prepared, subject, Some(found.name));
                    rule.verdict == Verdict::Allow && subjects().all(covers)
                },
            )
        });
        lifted_by = lifted_by.or(lifter);
        lifter.is_none() && found.verdict != Verdict::Allow
    });
    objections.append(&mut built_in);
    if situation.halt == Some(Halt::Pause) {
        objections.push(Objection {
            is_enforced: enforces_halts(policy, situation),
            ..Objection::new("session-paused", Verdict::Ask, None, ObjectionSource::Paused)
        });
    }

    let mut grants = Vec::new();
    let in_file = policy.users_own().map(|layer| &layer.remembered).filter(|it| !it.is_empty());
    if in_file.is_some() || situation.remembered.len() + situation.grants.len() > 0 {
        let questions = Questions::new(&prepared);
        let is_kept = |it: &Remembered| {
            in_file.is_some_and(|all| all.contains(it)) || situation.remembered.contains(it)
        };
        objections.retain(|ask| {
            let grant =
                ask.can_be_remembered().then(|| questions.grant_for(ask, situation, is_kept));
            grant.flatten().map(|grant| grants.push(grant.id())).is_none()
        });
        grants.sort_unstable();
        grants.dedup();
    }
    objections.sort_by_key(Objection::rank);
    let of_described = |(at, rule): (usize, &'a CompiledRule)| {
        prepared.subjects.get(at).filter(|it| !it.is_uncorrected()).map(|_| rule)
    };
    let allowed_by = lifted_by.or(covering.iter().map(|it| (it.0, it.2)).find_map(of_described));
    Assessment { prepared, risk, objections, allowed_by, grants }
}

/// The layer whose setting brings a default or a finding about. No other can lift or suspend it.
fn owner<'a>(policy: &'a Policy, name: &str) -> Option<&'a Layer> {
    let owns = |layer: &&Layer| match name {
        defaults::EVERY_TASK => {
            layer.chosen.contain.as_ref().is_some_and(|it| it.tasks == ContainedTasks::Always)
        }
        OFF_INTENT => layer.chosen.judge.is_some(),
        _ => false,
    };
    policy.layers.iter().filter(owns).min_by_key(|layer| !layer.is_enforced())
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

fn ungranted(
    policy: &Policy,
    layer: &Layer,
    prepared: &PreparedAction<'_>,
) -> Option<BuiltInDenial> {
    layer.bindings.as_ref()?;
    let (origin, tool) = (&layer.origin, &prepared.action.tool);
    let mut bound: Vec<_> = layer.bindings_of(&prepared.agent).collect();
    if bound.is_empty() {
        return Some(reason::unbound(prepared, policy.agent_meant(&prepared.agent, &[]), origin));
    }
    let scope = layer.correction(tool).scope;
    bound.retain(|binding| binding.admits(scope.as_ref()));
    if bound.is_empty() {
        return Some(reason::out_of_scope(prepared, scope, origin));
    }
    let grants =
        || bound.iter().flat_map(|binding| layer.roles_of(binding)).flat_map(|role| &role.callable);
    let is_granted = |subject: &Subject<'_>| {
        (subject.is_uncorrected() && !policy.sees_uncorrected(layer, tool))
            || grants().any(|grant| grant.covers(prepared, subject, None))
    };
    let at = prepared.subjects.iter().position(|subject| !is_granted(subject))?;
    Some(reason::not_granted(prepared, at, origin))
}
