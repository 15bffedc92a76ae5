//! The order of decision.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sneck_core::{Action, Decision, Finding, GitAnswer, Halt, Risk, Surroundings, Verdict};

use crate::index::{Rule, RuleSet};
use crate::matcher::Fit;
use crate::remembered::Questions;
use crate::scene::{Scene, Subject};
use crate::{Policy, ProjectRules, Remembered, defaults, held, protect, reason, risk};

/// The rule's name when a tool differs from its pin.
pub const TOOL_CHANGED: &str = "tool-changed";

/// How a tool stands with its server's pins and `--allow-tool`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Granted,
    OutsideAllowTool,
    /// A sandbox's connection to a host that is not on its list.
    OutsideAllowHost,
    NewSincePinned,
    /// The server does not list it.
    Unlisted,
    Rejected,
    /// With what is wrong.
    Poisoned(String),
    /// With the difference.
    Changed(String),
}

/// All that a decision depends on besides the policy and the action.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    pub surroundings: &'a Surroundings,
    pub frozen: bool,
    pub halt: Option<Halt>,
    /// Why the action or the policy cannot be read.
    pub unreadable: Option<&'a str>,
    pub standing: &'a Standing,
    pub findings: &'a [Finding],
    pub project: &'a [ProjectRules],
    /// This session's.
    pub remembered: &'a [Remembered],
    /// Each of [`Policy::path_roots`], and what it resolves to, with a final slash for a folder.
    pub links: &'a [(String, String)],
    /// What a command in a reason needs in order to reach this home.
    pub home_option: &'a str,
}

impl<'a> Situation<'a> {
    /// A fresh session and a tool in good standing.
    pub fn new(surroundings: &'a Surroundings) -> Self {
        Self {
            surroundings,
            frozen: false,
            halt: None,
            unreadable: None,
            standing: &Standing::Granted,
            findings: &[],
            project: &[],
            remembered: &[],
            links: &[],
            home_option: "",
        }
    }
}

/// A denial that comes from no rule.
pub(crate) struct Refusal {
    pub rule: &'static str,
    pub reason: String,
    pub effect: Option<usize>,
}

/// One thing that is held against an action.
pub(crate) struct Objection<'a> {
    pub name: &'a str,
    pub verdict: Verdict,
    pub effect: Option<usize>,
    pub source: Source<'a>,
    /// Its rule's place in its file.
    position: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Changed(&'a str),
    Paused,
    Rule { rule: &'a Rule, fit: Fit, project_file: Option<&'a str> },
    Finding(&'a Finding),
    Default(&'a Rule),
}

impl<'a> Objection<'a> {
    fn new(name: &'a str, verdict: Verdict, effect: Option<usize>, source: Source<'a>) -> Self {
        Self { name, verdict, effect, source, position: 0 }
    }

    fn by_rule(
        position: usize,
        rule: &'a Rule,
        fit: Fit,
        effect: Option<usize>,
        project_file: Option<&'a str>,
    ) -> Self {
        let verdict =
            if fit == Fit::Unknown { rule.verdict.min(Verdict::Ask) } else { rule.verdict };
        Self {
            position,
            ..Self::new(&rule.name, verdict, effect, Source::Rule { rule, fit, project_file })
        }
    }

    /// The least comes first.
    fn rank(&self) -> impl Ord + use<> {
        let source = match self.source {
            Source::Changed(_) => 0,
            Source::Paused => 1,
            Source::Rule { fit: Fit::Yes, project_file: None, .. } => 2,
            Source::Rule { fit: Fit::Yes, .. } => 3,
            Source::Finding(_) => 4,
            Source::Default(_) => 5,
            Source::Rule { .. } => 6,
        };
        (Reverse(self.verdict), source, self.position, self.effect)
    }

    fn halt(&self) -> Option<Halt> {
        if let Source::Rule { rule, fit: Fit::Yes, .. } = self.source { rule.halt } else { None }
    }

    /// A changed tool is settled by its pin, and a pause by `resume`.
    fn can_be_remembered(&self) -> bool {
        self.verdict == Verdict::Ask && !matches!(self.source, Source::Changed(_) | Source::Paused)
    }
}

/// What the rules, defaults and findings say about an action.
struct Hearing<'a> {
    scene: Scene<'a>,
    risk: Risk,
    /// Those that nothing lifts, the deciding one first.
    objections: Vec<Objection<'a>>,
    allowed_by: Option<&'a Rule>,
    was_remembered: bool,
}

pub fn decide(policy: &Policy, situation: &Situation<'_>, action: &Action) -> Decision {
    let Hearing { scene, mut risk, objections, allowed_by, was_remembered } =
        hear(policy, situation, action);
    let known = |effect: Option<usize>| effect.filter(|at| *at < action.effects.len());
    let refuse = |Refusal { rule, reason, effect }, risk, enforced, halt| Decision {
        verdict: Verdict::Deny,
        rule: rule.to_owned(),
        reason,
        risk,
        effect: known(effect),
        enforced,
        halt,
    };
    if let Some(refusal) = reason::out_of_order(situation) {
        return refuse(refusal, risk, true, None);
    }
    if let Some(refusal) = protect::tampering(&scene) {
        risk::add(&mut risk, "tampering", 100);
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
        first.verdict == Verdict::Deny && matches!(first.source, Source::Rule { .. })
    });
    if !is_denied_by_rule
        && let Some(refusal) =
            reason::standing(situation, action).or_else(|| ungranted(policy, &scene))
    {
        return refuse(refusal, risk, enforced, halt);
    }
    let (verdict, rule, reason) = match (deciding, allowed_by) {
        (Some(first), _) => (
            first.verdict,
            first.name,
            reason::objection(first, &objections, halt, &scene, situation),
        ),
        (None, _) if was_remembered => {
            (Verdict::Allow, "remembered", "A person approved this before.".into())
        }
        (None, Some(rule)) => (Verdict::Allow, rule.name.as_str(), reason::allowed(rule, &scene)),
        (None, None) => (Verdict::Allow, "default", "No rule objects.".into()),
    };
    let effect = known(deciding.and_then(|first| first.effect));
    Decision { verdict, rule: rule.to_owned(), reason, risk, effect, enforced, halt }
}

/// What to remember so that this action asks no more, and nothing else is lifted.
pub fn narrowest(policy: &Policy, situation: &Situation<'_>, action: &Action) -> Vec<Remembered> {
    let hearing = hear(policy, situation, action);
    let questions = Questions::new(&hearing.scene);
    let mut seen = HashSet::new();
    let asks = hearing.objections.iter().filter(|objection| objection.can_be_remembered());
    asks.map(|ask| questions.of(ask)).filter(|entry| seen.insert(entry.clone())).collect()
}

fn hear<'a>(policy: &'a Policy, situation: &Situation<'a>, action: &'a Action) -> Hearing<'a> {
    let mut scene = Scene::new(policy, situation, action);
    let mut built_in = built_in_objections(&scene, situation);
    let fired = built_in.iter().filter_map(|objection| match objection.source {
        Source::Default(rule) => Some(rule),
        _ => None,
    });
    let risk = risk::assess(action, fired, situation.findings);
    scene.risk = risk.score;

    let mut objections = Vec::new();
    let mut covering = Vec::new();
    let projects =
        situation.project.iter().map(|project| (&project.rules, Some(project.file.as_str())));
    for (set, file) in std::iter::once((&policy.rules, None)).chain(projects) {
        for (at, subject) in scene.subjects.iter().enumerate() {
            for (position, rule) in set.candidates(&scene, subject) {
                match (rule.matcher.fit(&scene, subject, None), rule.verdict) {
                    (Fit::No, _) | (Fit::Unknown, Verdict::Allow) => {}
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
                let fits = concerned(&scene, found)
                    .iter()
                    .map(|subject| rule.matcher.fit(&scene, subject, Some(found.name)));
                if let Some(fit) = fits.max().filter(|fit| *fit != Fit::No) {
                    objections.push(Objection::by_rule(position, rule, fit, found.effect, file));
                }
            }
        }
    }

    let mut lifted_by = None;
    built_in.retain(|found| {
        let is_default_ask =
            found.verdict == Verdict::Ask && matches!(found.source, Source::Default(_));
        let first = covering.partition_point(|(at, _)| Some(*at) < found.effect);
        let cover =
            covering.get(first).filter(|(at, _)| is_default_ask && Some(*at) == found.effect);
        let lifter = cover.map(|(_, rule)| *rule).or_else(|| {
            about_findings(&policy.rules).map(|(_, rule)| rule).find(|rule| {
                let covers = |subject| rule.matcher.covers(&scene, subject, Some(found.name));
                rule.verdict == Verdict::Allow && concerned(&scene, found).iter().all(covers)
            })
        });
        lifted_by = lifted_by.or(lifter);
        lifter.is_none() && found.verdict != Verdict::Allow
    });
    objections.append(&mut built_in);
    if situation.halt == Some(Halt::Pause) {
        objections.push(Objection::new("session-paused", Verdict::Ask, None, Source::Paused));
    }

    let raised = objections.len();
    if !policy.remembered.is_empty() || !situation.remembered.is_empty() {
        let questions = Questions::new(&scene);
        objections.retain(|objection| {
            let is_answered =
                |entry| policy.remembered.contains(&entry) || situation.remembered.contains(&entry);
            !(objection.can_be_remembered() && is_answered(questions.of(objection)))
        });
    }
    objections.sort_by_key(Objection::rank);
    let allowed_by = lifted_by.or(covering.first().map(|(_, rule)| *rule));
    Hearing { was_remembered: objections.len() < raised, scene, risk, objections, allowed_by }
}

fn built_in_objections<'a>(scene: &Scene<'a>, situation: &Situation<'a>) -> Vec<Objection<'a>> {
    let mut objections = Vec::new();
    for (at, subject) in scene.subjects.iter().enumerate() {
        // A target that is unknown has a default of its own.
        let fired = defaults::rules()
            .candidates(scene, subject)
            .filter(|(_, rule)| rule.matcher.covers(scene, subject, None));
        objections.extend(fired.map(|(position, rule)| Objection {
            position,
            ..Objection::new(&rule.name, rule.verdict, Some(at), Source::Default(rule))
        }));
    }
    objections.extend(situation.findings.iter().map(|finding| {
        let effect = finding.effect.filter(|at| *at < scene.subjects.len());
        Objection::new(&finding.name, finding.verdict, effect, Source::Finding(finding))
    }));
    if let Standing::Changed(difference) = situation.standing {
        objections.push(Objection::new(
            TOOL_CHANGED,
            Verdict::Ask,
            None,
            Source::Changed(difference),
        ));
    }
    objections
}

fn about_findings(set: &RuleSet) -> impl Iterator<Item = (usize, &Rule)> {
    set.about_findings.iter().filter_map(|at| Some((*at, set.rules.get(*at)?)))
}

/// The effect that an objection is about, or else all of them.
fn concerned<'s, 'a>(scene: &'s Scene<'a>, objection: &Objection<'_>) -> &'s [Subject<'a>] {
    objection.effect.and_then(|at| scene.subjects.get(at..=at)).unwrap_or(&scene.subjects)
}

fn ungranted(policy: &Policy, scene: &Scene<'_>) -> Option<Refusal> {
    policy.bindings.as_ref()?;
    let bound: Vec<_> = policy.bindings_of(&scene.agent).collect();
    if bound.is_empty() {
        return Some(reason::unbound(scene, policy.agent_meant(&scene.agent, &[])));
    }
    let admitting: Vec<_> = bound
        .into_iter()
        .filter(|binding| binding.admits(scene.correction().scope.as_ref()))
        .collect();
    if admitting.is_empty() {
        return Some(reason::out_of_scope(scene));
    }
    let grants = || {
        admitting
            .iter()
            .flat_map(|binding| policy.roles_of(binding))
            .flat_map(|role| &role.callable)
    };
    let is_granted = |subject| grants().any(|grant| grant.covers(scene, subject, None));
    scene
        .subjects
        .iter()
        .position(|subject| !is_granted(subject))
        .map(|at| reason::not_granted(scene, at))
}
