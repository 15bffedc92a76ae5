//! Records a disposition together with what it uses up, and only then tells the door.

use std::time::Instant;

use anyhow::Result;
use sneck_core::{EffectKind, Outcome};
use sneck_engine::{Charge, Disposition};
use sneck_proto::{DoorKind, Duty, PermitTerms};

use super::Door;
use super::asking::Consent;
use super::channel::Ruling;
use super::evaluated::Evaluated;
use super::facts::Locks;
use crate::session::{InFlight, Session, SessionState};
use crate::store::Durability;
use crate::{budget, grants, spend};

const MAX_HELD: usize = 1024;

impl Door<'_> {
    pub(super) fn carry_out(
        &mut self,
        mut case: Evaluated,
        disposition: Disposition,
        consent: &Consent<'_>,
        locks: Locks<'_>,
        session: &Session,
        state: &mut SessionState,
    ) -> Result<Ruling> {
        let (gate, door_pid, decision) = (self.gate, self.peer.pid, &mut case.evaluation.decision);
        let (runs, by_host, outcome) = match disposition {
            Disposition::Run { .. } => (true, false, None),
            Disposition::AskHost { .. } => (false, true, None),
            Disposition::Hold => (false, false, Some(Outcome::Held)),
            _ => (false, false, Some(Outcome::Refused)),
        };
        let reason = state.memory.redact_text(&decision.reason).into_string();
        let refusal = format!("sneck: [{}] {reason}", decision.rule);
        decision.reason.extend(case.access.upgrade.as_ref().map(|it| it.difference.as_str()));

        let mut request = (by_host || outcome == Some(Outcome::Held))
            .then(|| self.request(&case, consent, by_host, session, &state.memory))
            .transpose()?;
        let released = consent.earlier.filter(|_| runs);
        let mut draft = self.draft(&mut case, outcome, released, session, state)?;
        let Evaluated { submission, evaluation, loaded, saving, .. } = case;
        let charge = evaluation.charge.filter(|_| runs);
        let uses_approval = consent.is_granted && runs;
        let only_reads = evaluation.action.effects.iter().all(|it| it.kind == EffectKind::Read);
        let durability = if outcome.is_none() && !only_reads || uses_approval {
            Durability::Synced
        } else {
            Durability::Committed
        };
        let mut entries = Vec::new();
        let seq = gate.store.commit(durability, |log| {
            draft.record.intent = released.is_none().then(|| state.intent(log.next_seq()));
            let seq = log.append(&mut draft)?;
            let action = released.unwrap_or(seq);
            if uses_approval {
                consent.use_up(log.sql)?;
            }
            if runs && released.is_none() {
                grants::count_use(log.sql, &evaluation.decision.grants)?;
                consent.use_up_covered(log.sql)?;
            }
            if let Some(request) = &mut request {
                request.shown.seq = seq;
                consent.ask(log.sql, request)?;
            }
            match &charge {
                Some(Charge::Model(most)) => budget::reserve_now(log.sql, action, door_pid, *most)?,
                Some(Charge::Payments { debits, offer }) => {
                    entries = spend::debit(log.sql, action, debits, offer.is_some())?;
                }
                None => {}
            }
            Ok(action)
        })?;
        if let (Some(Charge::Payments { debits, offer }), Some(mut uncollected)) =
            (charge, locks.payments)
        {
            uncollected.add(gate, seq, door_pid, &debits, &entries, offer)?;
        }

        if let Some(halt) = evaluation.decision.halt.filter(|_| evaluation.decision.enforced) {
            state.keep().halt = state.kept().halt.max(Some(halt));
            state.save(&gate.store, &session.id)?;
        }
        if runs && saving.is_some() {
            self.tell_of_loss(seq, &evaluation.action.effects, state)?;
        }
        // A model call has no inspection: it ends by a report of its own, and leaves no memory.
        if let Some(inspection) = evaluation.inspection.filter(|_| outcome.is_none()) {
            state.note_files(&evaluation.action.effects, runs);
            let call = InFlight {
                is_contained: evaluation.decision.verdict == sneck_core::Verdict::Contain,
                source: state.memory.admit(seq, inspection),
                started: state.in_flight.get(&seq).map_or_else(Instant::now, |call| call.started),
                approved: consent.digest.clone().filter(|_| consent.is_given()),
                asked_by_host: request.as_ref().map(|request| request.shown.id.clone()),
                unconfirmed: if by_host { evaluation.action.effects } else { Vec::new() },
                tool: evaluation.action.tool,
                call_id: submission.call_id,
                saving,
            };
            state.begin(seq, call);
        }
        if request.is_some() {
            gate.channels.look_for_approvals();
        }
        let held = request.map(|request| self.held_call(&request.shown, &refusal, &loaded));
        Ok(match (disposition, held) {
            (Disposition::Run { duties, skips_host_prompt }, _) => {
                if self.hello.door == DoorKind::Mcp && !duties.contains(&Duty::ConfirmResult) {
                    state.unawaited.insert(seq, door_pid);
                }
                Ruling::Permitted(PermitTerms { seq, duties, skips_host_prompt })
            }
            (Disposition::AskHost { duties }, Some(held)) => Ruling::AskHost {
                permit: PermitTerms { seq, duties, skips_host_prompt: false },
                question: held.question,
            },
            (_, Some(held)) => {
                self.held.insert(seq, loaded);
                if self.held.len() > MAX_HELD {
                    self.held.pop_first();
                }
                Ruling::Held(held)
            }
            (_, None) => Ruling::Refused(refusal),
        })
    }
}
