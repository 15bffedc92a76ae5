//! What the log is told of an action.

use anyhow::Result;
use sneck_core::text::shortened;
use sneck_core::{Effect, Outcome, Target, Verdict};
use sneck_engine::Evaluation;
use sneck_log::{Detail, Record, RecordType};
use sneck_policy::Standing;

use super::Door;
use super::evaluated::Evaluated;
use super::model;
use crate::memory::SessionMemory;
use crate::session::{Session, SessionState};
use crate::store::Draft;

pub(super) const MAX_STORED_EFFECTS: usize = 200;

impl Door<'_> {
    /// A call's later parts are recorded as releases of its first, so that it counts once.
    pub(super) fn draft(
        &self,
        case: &mut Evaluated,
        outcome: Option<Outcome>,
        released: Option<u64>,
        session: &Session,
        state: &SessionState,
    ) -> Result<Draft> {
        let Evaluation { action, decision, findings, mandate, budget, .. } = &mut case.evaluation;
        let (access, memory) = (&case.access, &state.memory);
        // A person who is asked must be able to see all of the request.
        if case.submission.model.is_some() && decision.verdict != Verdict::Ask {
            model::abridge(&mut action.arguments);
        }
        let record = Record {
            tool: Some(crate::stored_name(&action.tool.to_string())),
            verdict: Some(decision.verdict),
            rule: Some(decision.rule.clone()),
            risk: Some(decision.risk.score),
            action: released,
            model: (case.submission.model.as_ref())
                .map(|call| model::as_planned(call, outcome.is_none())),
            outcome,
            ..self.record(
                if released.is_some() { RecordType::Release } else { RecordType::Action },
                session,
            )
        };
        let body = memory.redact_json(&action.arguments);
        // Which grants hold depends on the project.
        let needs_surroundings = action.effects.iter().any(|it| it.path_anywhere().is_some())
            || decision.verdict == Verdict::Ask
            || !decision.grants.is_empty();
        let detail = Detail {
            reason: decision.reason.clone(),
            effects: action
                .effects
                .iter()
                .take(MAX_STORED_EFFECTS)
                .map(|effect| stored_effect(effect, memory))
                .collect(),
            findings: findings.clone(),
            mandate: mandate.clone(),
            budget: *budget,
            risk_factors: decision.risk.factors.clone(),
            standing: (access.standing != Standing::Granted)
                .then(|| serde_json::to_value(&access.standing))
                .transpose()?,
            surroundings: needs_surroundings.then(|| case.surroundings.clone()),
            call_id: case.submission.call_id.as_ref().map(|id| id.as_str().into()),
            saving: case.saving.clone(),
            changes: None,
            observed: !decision.enforced && decision.verdict >= Verdict::Ask,
            cut: body.is_cut() || action.effects.len() > MAX_STORED_EFFECTS,
        };
        let draft = Draft::new(record, memory.redact_detail(&detail)?, body)?;
        Ok(draft
            .under_policy(&case.loaded.policy.hash())
            .under_binding(state.code.as_ref().map(|code| code.root)))
    }
}

fn stored_effect(effect: &Effect, memory: &SessionMemory) -> Effect {
    let mut effect = effect.clone();
    if let Some(Target::Path(target)) = &mut effect.target
        && let Some(facts) = &mut target.facts
    {
        facts.text = None;
    }
    // `--password`, then the password: some secrets show only in the whole command.
    let outer = effect.remote.iter_mut().map(|remote| &mut remote.command);
    for command in outer.chain([&mut effect.command]) {
        let line = command.join(" ");
        let redacted = memory.redact_text(&line);
        if redacted.as_str() != line || line.len() > 1000 {
            *command = shortened(redacted.as_str(), 1000).split(' ').map(String::from).collect();
        }
    }
    effect
}
