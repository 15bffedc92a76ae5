//! Turns a decision into a record and a ruling: the action runs, waits for a person, or is refused.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use sneck_core::{Action, Decision, EffectKind, Finding, Surroundings, Verdict};
use sneck_flow::Inspection;
use sneck_policy::Remembered;
use sneck_proto::{Asking, DoorKind, Ruling, Submission};

use super::Door;
use super::tools::Grant;
use crate::policies::InForce;
use crate::session::{InFlight, Session, State};
use crate::store::Durability;

const MAX_HELD: usize = 1024;

/// A decided action.
pub(super) struct Case {
    pub submission: Submission,
    pub action: Action,
    pub surroundings: Surroundings,
    pub grant: Grant,
    pub findings: Vec<Finding>,
    pub decision: Decision,
    pub narrowest: Vec<Remembered>,
    pub was_held: bool,
}

/// What becomes of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Course {
    Run,
    /// The host asks, and runs it if the person agrees.
    AskHost,
    Hold,
    Refuse,
}

impl Door<'_> {
    pub(super) fn rule(
        &mut self,
        mut case: Case,
        inspection: Inspection,
        payment: Option<crate::spend::Hearing<'_>>,
        in_force: &Arc<InForce>,
        session: &Session,
        state: &mut State,
    ) -> Result<Ruling> {
        let (gate, asking) = (self.gate, case.submission.asking.clone());
        let verdict = if case.decision.enforced { case.decision.verdict } else { Verdict::Allow };
        if asking == Asking::Never || asking == Asking::RequestToken && verdict < Verdict::Ask {
            let reason = state.memory.redact_text(&case.decision.reason).into_string();
            return Ok(Ruling::Judged { verdict, rule: case.decision.rule, reason });
        }

        let consent = self.consent(&case, verdict, session, state)?;
        let course = match verdict {
            Verdict::Deny => Course::Refuse,
            Verdict::Ask if consent.is_given() => Course::Run,
            Verdict::Ask if asking == Asking::Host => Course::AskHost,
            Verdict::Ask if matches!(asking, Asking::Token { .. }) => {
                case.decision.reason += " It runs only with the unused token of an approval of this very command; request one first.";
                Course::Refuse
            }
            Verdict::Ask => Course::Hold,
            Verdict::Allow | Verdict::Flag => Course::Run,
        };
        let for_agent = state.memory.redact_text(&case.decision.reason).into_string();
        if let Some(upgrade) = &case.grant.upgrade {
            case.decision.reason += &upgrade.difference;
        }

        let mut draft = self
            .draft(&case, course, consent.earlier, session, &state.memory)?
            .under_policy(&in_force.policy.hash())
            .under_binding(crate::spans::binding_root(state));
        let asks = matches!(course, Course::Hold | Course::AskHost);
        let settings = in_force.policy.settings();
        let mut request = asks
            .then(|| self.request(&case, &consent, in_force, session, &state.memory))
            .transpose()?;
        let uses_approval = consent.is_granted && course == Course::Run;
        let only_reads = case.action.effects.iter().all(|effect| effect.kind == EffectKind::Read);
        let goes_ahead = matches!(course, Course::Run | Course::AskHost);
        let durability = if goes_ahead && !only_reads || uses_approval {
            Durability::Synced
        } else {
            Durability::Committed
        };
        let mut payment = payment.filter(|_| goes_ahead);
        let seq = gate.store.commit(durability, |log| {
            draft.record.intent =
                draft.record.action.is_none().then(|| state.intent(log.next_seq()));
            let seq = log.append(&mut draft)?;
            let action = draft.record.action.unwrap_or(seq);
            if uses_approval {
                consent.use_up(log.sql)?;
            }
            if let Some(request) = &mut request {
                request.shown.seq = seq;
                consent.ask(log.sql, request)?;
            }
            if let Some(call) = case.submission.model.as_ref().filter(|_| goes_ahead) {
                self.reserve(log.sql, action, call)?;
            }
            payment.as_mut().map(|payment| payment.debit(log.sql, action)).transpose()?;
            Ok(action)
        })?;
        payment.map(|payment| payment.permit(seq, self.peer.pid)).transpose()?;

        if let Some(halt) = case.decision.halt.filter(|_| case.decision.enforced) {
            state.keep().halt = state.kept().halt.max(Some(halt));
        }
        let shared =
            state.kept().is_conversation || gate.doors.has_several(&self.peer.origin.process);
        // A model call ends by a report of its own, and leaves no trace in the session's memory.
        if goes_ahead && case.submission.model.is_none() {
            if !shared && self.hello.door == DoorKind::Mcp {
                state.unawaited.insert(seq, self.peer.pid);
            }
            state.note_files(&case.action.effects, course == Course::Run);
            let call = InFlight {
                source: state.memory.admit(seq, inspection),
                started: state.in_flight.get(&seq).map_or_else(Instant::now, |call| call.started),
                approved: consent.digest.clone().filter(|_| consent.is_given()),
                asked_by_host: request.as_ref().map(|request| request.shown.id.clone()),
                tool: case.action.tool,
                call_id: case.submission.call_id,
            };
            state.begin(seq, call);
        } else if course == Course::Hold {
            self.held.insert(seq, Arc::clone(in_force));
            if self.held.len() > MAX_HELD {
                self.held.pop_first();
            }
        }
        let refusal = format!("sneck: [{}] {for_agent}", case.decision.rule);
        Ok(match request {
            Some(request) => Ruling::Held(self.held_call(&request.shown, &refusal, in_force)),
            None if course == Course::Refuse => Ruling::Refused(refusal),
            None => Ruling::Permitted {
                seq,
                skip_host_prompt: settings.hooks.skip_host_prompt
                    && case.decision.verdict < Verdict::Ask,
                shared,
            },
        })
    }
}
