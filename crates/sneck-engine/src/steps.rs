//! From a call to its disposition. Nothing passes before these steps, or overrides them afterwards.

use anyhow::Result;
use sneck_core::json::JsonError;
use sneck_core::undo::{Need, Scope, UNSAVED};
use sneck_core::{
    Action, BudgetUse, Constraint, Decision, Finding, Halt, Json, Surroundings, Verdict,
};
use sneck_flow::Inspection;
use sneck_policy::{
    Answers, OFF_INTENT, Remembered, Settings, Situation, Standing, answers, decide,
};
use sneck_proto::{Asking, Containment, Duty};

use crate::case::{Call, Case, Charge, InForce, Links};
use crate::checks::{Check, code, flow, intent, model, payment};
use crate::facts::Facts;
use crate::session::Recall;
use crate::undo::Copies;
use crate::{contain, describe, inquiries, paths, uncorrected, undo};

/// Payments come first, since what a payment really is takes the place of what was guessed.
const CHECKS: [Check; 4] = [payment::check, flow::check, code::check, model::check];

/// What a call would do, what is held against it, and the verdict.
pub struct Evaluation {
    pub action: Action,
    pub findings: Vec<Finding>,
    /// The mandate's word, if the action pays.
    pub mandate: Option<Constraint>,
    pub budget: Option<BudgetUse>,
    pub decision: Decision,
    pub answers: Answers,
    /// What the action uses up, if it runs.
    pub charge: Option<Charge>,
    /// What is saved first, if it runs.
    scope: Option<Scope>,
    /// What the session's memory notes, if it runs.
    pub inspection: Option<Inspection>,
    /// Set if the policy's paths were looked up anew, for [`InForce::links`].
    pub links: Option<Links>,
    pub has_read_untrusted: bool,
    /// The judge has not been asked, and its word could change the verdict.
    lacks_opinion: bool,
    is_frozen: bool,
    /// A broken policy or a halted session stands in the way of everything.
    is_halted: bool,
}

/// `session` is recalled only once the paths are known, so a driver may lock it then: a door that
/// is slow to answer holds up no other.
pub fn evaluate(
    call: &Call<'_>,
    arguments: Result<Json, JsonError>,
    in_force: &InForce<'_>,
    session: &mut dyn Recall,
    facts: &mut dyn Facts,
) -> Result<Evaluation> {
    let unreadable =
        arguments.as_ref().err().map(|why| format!("the arguments cannot be read: {why}"));
    let correction = in_force.policy.correction(&call.submission.tool);
    let action =
        describe::action(call, arguments.unwrap_or_default(), &correction, in_force.programs);
    let case = Case::new(action, call.surroundings, call.standing, in_force);
    let mut case = Case { unreadable, correction, ..case };
    let hidden = uncorrected::find(call, &case, facts)?;
    paths::resolve(call, &mut case, facts)?;
    inquiries::settle(call, &mut case, facts)?;
    let found_links = paths::follow_rules(&mut case, facts)?;
    let scope = undo::plan(call, &mut case, facts)?;
    let session = session.recall()?;
    session.files.annotate(&mut case.action.effects);
    undo::mark_saved(&mut case);
    contain::mark_lent(call, &mut case);
    for check in CHECKS {
        check(call, &mut case, &session, facts)?;
    }
    if let Some(hidden) = hidden {
        uncorrected::add(call, &mut case, hidden, &session, facts)?;
    }
    // Intent comes last, since it matters only if nothing else objects.
    intent::check(call, &mut case, &session, facts)?;

    let (halt, remembered) = (session.halt, session.remembered);
    let has_read_untrusted = session.memory.has_read_untrusted();
    let decision = judge_with_grants(&mut case, (halt, remembered), has_read_untrusted, facts)?;
    let situation = Situation { halt, remembered, ..case.situation() };
    let answers = match decision.verdict {
        Verdict::Ask => answers(in_force.policy, &situation, &case.action),
        _ => Answers::default(),
    };
    Ok(Evaluation {
        lacks_opinion: facts.opinion().is_none()
            && case.findings.iter().any(|finding| finding.name == OFF_INTENT),
        is_frozen: situation.frozen.is_some(),
        has_read_untrusted,
        is_halted: situation.unreadable.is_some() || situation.halt.is_some(),
        action: case.action,
        findings: case.findings,
        mandate: case.mandate,
        budget: case.budget,
        charge: case.charge,
        inspection: case.inspection,
        links: found_links,
        decision,
        answers,
        scope,
    })
}

/// An action as the log keeps it, with what the checks found at the time.
pub struct Recorded<'a> {
    pub action: Action,
    pub surroundings: &'a Surroundings,
    pub standing: &'a Standing,
    pub findings: Vec<Finding>,
    pub mandate: Option<Constraint>,
    pub budget: Option<BudgetUse>,
    pub was_contained: bool,
}

/// The verdict on a recorded action under another policy, and [`Evaluation::links`].
pub fn evaluate_again(
    recorded: Recorded<'_>,
    in_force: &InForce<'_>,
    facts: &mut dyn Facts,
) -> Result<(Decision, Option<Links>)> {
    let Recorded { action, surroundings, standing, findings, mandate, budget, was_contained } =
        recorded;
    let case = Case::new(action, surroundings, standing, in_force);
    let mut case = Case { findings, mandate, budget, ..case };
    let is_off = in_force.policy.settings().undo.is_off;
    case.findings.retain(|finding| !is_off || finding.name != UNSAVED);
    undo::mark_saved(&mut case);
    if in_force.policy.settings().judge.is_none() {
        case.findings.retain(|finding| finding.name != OFF_INTENT);
    }
    let found_links = paths::follow_rules(&mut case, facts)?;
    let mut decision = judge_with_grants(&mut case, (None, &[]), was_contained, facts)?;
    if was_contained && decision.containable {
        contain::as_contained(&mut decision);
    }
    Ok((decision, found_links))
}

/// A grant takes a question away, and never the sandbox.
fn judge_with_grants(
    case: &mut Case<'_>,
    (halt, remembered): (Option<Halt>, &[Remembered]),
    has_read_untrusted: bool,
    facts: &mut dyn Facts,
) -> Result<Decision> {
    let situation = Situation { halt, remembered, grants: &[], ..case.situation() };
    let bare = judge(case, &situation, has_read_untrusted);
    case.grants = if bare.verdict == Verdict::Ask { facts.grants()? } else { Vec::new() };
    if case.grants.is_empty() {
        return Ok(bare);
    }
    let granted =
        judge(case, &Situation { halt, remembered, ..case.situation() }, has_read_untrusted);
    Ok(Decision { containable: granted.containable || bare.containable, ..granted })
}

/// The policy decides. A mandate or a budget yields only to a verdict that is as strict and is
/// enforced, so no rule lifts them and they hold in observe mode.
fn judge(case: &Case<'_>, situation: &Situation<'_>, has_read_untrusted: bool) -> Decision {
    let policy = case.in_force.policy;
    let mut decision = decide(policy, situation, &case.action);
    let unsaved = case.findings.iter().find(|finding| finding.name == UNSAVED);
    if let Some(unsaved) =
        unsaved.filter(|_| decision.verdict == Verdict::Ask && decision.rule != UNSAVED)
    {
        decision.reason += &format!(" {}", unsaved.reason);
    }
    let budget = case.budget.and_then(|budget| model::over_budget(policy, &case.action, budget));
    for Constraint { verdict, rule, reason } in case.mandate.clone().into_iter().chain(budget) {
        let prevails = match verdict {
            Verdict::Allow => decision.verdict == Verdict::Allow,
            _ => !decision.enforced || verdict > decision.verdict,
        };
        if prevails {
            decision = Decision {
                verdict,
                rule,
                reason,
                effect: None,
                enforced: true,
                containable: false,
                ..decision
            };
        }
    }
    contain::settle(case, &mut decision, has_read_untrusted);
    contain::name_command(&case.action, &mut decision);
    decision
}

impl Evaluation {
    /// The verdict that is acted on: in observe mode, the decision's is only recorded.
    pub fn enforced_verdict(&self) -> Verdict {
        if self.decision.enforced { self.decision.verdict } else { Verdict::Allow }
    }

    fn needs(&self, need: Need) -> bool {
        self.scope.iter().flat_map(|scope| &scope.places).any(|place| place.need >= need)
    }
}

/// What the door that brought a call can do with it.
pub struct DoorAbilities<'a> {
    pub asking: &'a Asking,
    pub containment: Containment,
    /// This very call will come to another door, which knows more of it.
    pub is_judged_elsewhere: bool,
    /// The agent could act on the result at another door before the gate has taken it in.
    pub result_can_be_overtaken: bool,
}

/// What has been done about a call, besides evaluating it.
pub struct Progress {
    /// A person has said yes to this very call.
    pub is_approved: bool,
    pub copies: Copies,
}

/// What becomes of a call. The first three name what must be done before that can be said.
#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub enum Disposition {
    /// The judge's opinion, as a fact for another evaluation.
    NeedOpinion,
    /// Copies of these files. If some cannot be made, that is a fact for another evaluation.
    NeedCopies(Scope),
    /// The session's sandbox, on account of these simple commands.
    NeedSandbox(Vec<String>),
    Run {
        duties: Vec<Duty>,
        skips_host_prompt: bool,
    },
    /// The host asks, and runs it if the person agrees.
    AskHost {
        duties: Vec<Duty>,
    },
    /// It waits for an approval.
    Hold,
    Refuse,
    /// It is no action of this door's, and is not recorded here.
    Defer,
    /// The door wants only the verdict.
    Tell,
}

/// Leaves the evaluation's decision as it is to be recorded.
pub fn dispose(
    evaluation: &mut Evaluation,
    settings: &Settings,
    progress: &Progress,
    door: &DoorAbilities<'_>,
) -> Disposition {
    let Progress { is_approved, copies } = *progress;
    // What a person has agreed to runs as they saw it; what is contained, only with its files saved.
    let is_contained = evaluation.decision.containable
        && !is_approved
        && !door.is_judged_elsewhere
        && door.containment != Containment::None
        && *door.asking != Asking::OnlyIfFound
        && !(copies == Copies::None && evaluation.needs(Need::Most));
    let confirms = door.result_can_be_overtaken.then_some(Duty::ConfirmResult);
    let duties = Vec::from_iter(
        confirms
            .into_iter()
            .chain(settings.flow.redact_results.then_some(Duty::RedactResult))
            .chain((copies == Copies::Made).then_some(Duty::CompareFiles))
            .chain(is_contained.then_some(Duty::Contain)),
    );
    let skips_host_prompt = settings.hooks.skip_host_prompt
        && (is_contained || evaluation.decision.verdict < Verdict::Ask);
    let is_objected_to =
        evaluation.is_halted || evaluation.findings.iter().any(|it| it.verdict >= Verdict::Ask);
    let disposition = match (door.asking, evaluation.enforced_verdict()) {
        _ if is_contained && door.containment == Containment::Possible => {
            Disposition::NeedSandbox(contain::causes(&evaluation.action, &evaluation.decision))
        }
        (Asking::Never, _) | (Asking::RequestToken, Verdict::Allow | Verdict::Flag) => {
            Disposition::Tell
        }
        (Asking::RequestToken, _) if is_contained => Disposition::Tell,
        _ if evaluation.is_frozen => Disposition::Refuse,
        _ if door.is_judged_elsewhere => Disposition::Defer,
        (Asking::OnlyIfFound, _) if !is_objected_to => Disposition::Defer,
        (_, Verdict::Deny) => Disposition::Refuse,
        (_, verdict) if verdict <= Verdict::Flag || is_contained || is_approved => {
            Disposition::Run { duties, skips_host_prompt }
        }
        // No host tells of its answer in time for a debit, which comes after a yes and before the payment.
        (Asking::Host, _) if evaluation.charge.is_none() => Disposition::AskHost { duties },
        (Asking::Token { .. }, _) => {
            evaluation.decision.reason += " It runs only with the unused token of an approval of this very command; request one first.";
            Disposition::Refuse
        }
        _ => Disposition::Hold,
    };

    if evaluation.lacks_opinion && !is_approved && disposition != Disposition::Defer {
        return Disposition::NeedOpinion;
    }
    // What waits for a person is saved on trial, so that the question can say what could not be undone.
    let is_saved = match disposition {
        Disposition::Run { .. } | Disposition::AskHost { .. } => true,
        Disposition::Hold => evaluation.needs(Need::All),
        Disposition::Tell => {
            *door.asking == Asking::RequestToken && !is_contained && evaluation.needs(Need::Most)
        }
        _ => false,
    };
    let scope = evaluation.scope.as_ref().filter(|_| is_saved);
    if let Some(scope) = scope.and_then(|scope| copies.still_to_make(scope, is_contained)) {
        return Disposition::NeedCopies(scope);
    }
    if is_contained && matches!(disposition, Disposition::Run { .. } | Disposition::Tell) {
        contain::as_contained(&mut evaluation.decision);
    }
    disposition
}
