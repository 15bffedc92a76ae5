//! From a call to its disposition. Nothing passes before these steps, or overrides them afterwards.

use anyhow::Result;
use sneck_core::json::JsonError;
use sneck_core::undo::{Reach, Scope, UNSAVED};
use sneck_core::{Action, BudgetUse, Constraint, Decision, Finding, Json, Surroundings, Verdict};
use sneck_flow::Inspection;
use sneck_policy::{OFF_INTENT, Remembered, Settings, Situation, Standing, decide, narrowest};
use sneck_proto::{Asking, Containment, Duty};

use crate::case::{Call, Case, Charge, InForce, Links};
use crate::checks::{Check, code, flow, intent, model, payment};
use crate::facts::Facts;
use crate::session::Recall;
use crate::{contain, describe, paths, undo};

/// Payments come first, since what a payment really is takes the place of what was guessed.
/// Intent comes last, since it matters only if nothing else objects.
const CHECKS: [Check; 5] = [payment::check, flow::check, code::check, model::check, intent::check];

/// What a call would do, what is held against it, and the verdict.
pub struct Evaluation {
    pub action: Action,
    pub findings: Vec<Finding>,
    /// The mandate's word, if the action pays.
    pub mandate: Option<Constraint>,
    pub budget: Option<BudgetUse>,
    pub decision: Decision,
    /// What a person's "always" would remember.
    pub narrowest: Vec<Remembered>,
    /// What the action uses up, if it runs.
    pub charge: Option<Charge>,
    /// What is saved first, if it runs.
    pub scope: Option<Scope>,
    /// What the session's memory notes, if it runs.
    pub inspection: Option<Inspection>,
    /// Set if the policy's paths were looked up anew, for [`InForce::links`].
    pub links: Option<Links>,
    pub has_read_untrusted: bool,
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
    let action = describe::action(call, arguments.unwrap_or_default(), in_force);
    let mut case =
        Case { unreadable, ..Case::new(action, call.surroundings, call.standing, in_force) };
    paths::resolve(&mut case, facts)?;
    let found_links = paths::follow_rules(&mut case, facts)?;
    let scope = undo::plan(call, &mut case, facts)?;
    let session = session.recall()?;
    session.files.annotate(&mut case.action.effects);
    undo::mark_saved(&mut case);
    for check in CHECKS {
        check(call, &mut case, &session, facts)?;
    }

    let situation =
        Situation { halt: session.halt, remembered: session.remembered, ..case.situation() };
    let has_read_untrusted = session.memory.has_read_untrusted();
    let decision = judge(&case, &situation, has_read_untrusted);
    let narrowest = match decision.verdict {
        Verdict::Ask => narrowest(in_force.policy, &situation, &case.action),
        _ => Vec::new(),
    };
    Ok(Evaluation {
        is_frozen: situation.frozen,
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
        narrowest,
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
    let mut decision = judge(&case, &case.situation(), was_contained);
    if was_contained && decision.containable {
        contain::as_contained(&mut decision);
    }
    Ok((decision, found_links))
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

/// What becomes of a call.
#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub enum Disposition {
    Run {
        duties: Vec<Duty>,
        skips_host_prompt: bool,
    },
    /// The host asks, and runs it if the person agrees.
    AskHost {
        duties: Vec<Duty>,
    },
    /// It would run contained, on account of these simple commands, if the door has a sandbox ready.
    NeedSandbox(Vec<String>),
    /// It waits for an approval.
    Hold,
    Refuse {
        /// Follows the decision's reason.
        advice: &'static str,
    },
    /// It is no action of this door's, and is not recorded here.
    Defer,
    /// The door wants only the verdict.
    Tell,
    /// The door wants only the verdict, which is to contain it.
    TellContained,
}

/// `is_approved`: a person has said yes to this very call.
pub fn dispose(
    evaluation: &Evaluation,
    settings: &Settings,
    is_approved: bool,
    door: &DoorAbilities<'_>,
) -> Disposition {
    let verdict = evaluation.enforced_verdict();
    let is_objected_to =
        evaluation.is_halted || evaluation.findings.iter().any(|it| it.verdict >= Verdict::Ask);
    let duties = || {
        let confirms = door.result_can_be_overtaken.then_some(Duty::ConfirmResult);
        confirms
            .into_iter()
            .chain(settings.flow.redact_results.then_some(Duty::RedactResult))
            .chain(evaluation.scope.clone().map(Duty::Save))
            .collect()
    };
    let run = || Disposition::Run {
        duties: duties(),
        skips_host_prompt: settings.hooks.skip_host_prompt
            && evaluation.decision.verdict < Verdict::Ask,
    };
    // What a person has agreed to runs as they saw it.
    if evaluation.decision.containable && !is_approved && !door.is_judged_elsewhere {
        match (door.containment, door.asking) {
            (Containment::None, _) | (_, Asking::OnlyIfFound) => {}
            (Containment::Possible, _) => {
                return Disposition::NeedSandbox(contain::causes(
                    &evaluation.action,
                    &evaluation.decision,
                ));
            }
            (_, Asking::Never | Asking::RequestToken) => return Disposition::TellContained,
            _ => {
                let mut duties: Vec<Duty> = duties();
                // The sandbox can write to a linked worktree's history too.
                for duty in &mut duties {
                    let Duty::Save(Scope { places, workspace, .. }) = duty else { continue };
                    let whole = places
                        .iter_mut()
                        .filter(|it| it.reach == Reach::Tree && workspace.contains(&it.path));
                    whole.for_each(|place| place.reach = Reach::Repository);
                }
                duties.push(Duty::Contain);
                return Disposition::Run {
                    duties,
                    skips_host_prompt: settings.hooks.skip_host_prompt,
                };
            }
        }
    }
    match (door.asking, verdict) {
        (Asking::Never, _) | (Asking::RequestToken, Verdict::Allow | Verdict::Flag) => {
            Disposition::Tell
        }
        _ if evaluation.is_frozen => Disposition::Refuse { advice: "" },
        _ if door.is_judged_elsewhere => Disposition::Defer,
        (Asking::OnlyIfFound, _) if !is_objected_to => Disposition::Defer,
        (_, Verdict::Allow | Verdict::Flag) => run(),
        (_, Verdict::Deny) => Disposition::Refuse { advice: "" },
        (_, Verdict::Ask) if is_approved => run(),
        // No host tells of its answer in time for a debit, which comes after a yes and before the payment.
        (Asking::Host, Verdict::Ask) if evaluation.charge.is_none() => {
            Disposition::AskHost { duties: duties() }
        }
        (Asking::Token { .. }, Verdict::Ask) => Disposition::Refuse {
            advice: " It runs only with the unused token of an approval of this very command; request one first.",
        },
        (_, Verdict::Contain | Verdict::Ask) => Disposition::Hold,
    }
}
