//! Drives the engine for one call.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::MutexGuard;
use sneck_core::undo::Need;
use sneck_core::{Json, Surroundings};
use sneck_engine::{Call, Disposition, DoorAbilities, InForce, dispose, evaluate};
use sneck_proto::{Containment, DoorKind, Duty, SandboxNeed, Submission};

use super::Door;
use super::asking::Consent;
use super::channel::{GateMessage, Ruling};
use super::evaluated::Evaluated;
use super::facts::{GateFacts, LockedSession, Locks, Tried};
use super::saving::{Saved, scope_to_save};
use super::tools::Grant;
use crate::policies::LoadedPolicy;
use crate::session::{Session, SessionState};

const STILL_AS_JUDGED: Duration = Duration::from_millis(50);

impl<'a> Door<'a> {
    /// Stops at a call that needs the server's tools, so that no later one overtakes it.
    pub(super) fn judge_all(
        &mut self,
        calls: Vec<(Submission, String)>,
    ) -> Vec<Result<Ruling, String>> {
        let mut rulings = Vec::new();
        for (submission, arguments) in calls {
            rulings.push(self.judge(submission, arguments).map_err(|error| format!("{error:#}")));
            if matches!(rulings.last(), Some(Ok(Ruling::NeedTools))) {
                break;
            }
        }
        rulings
    }

    pub(super) fn judge(&mut self, submission: Submission, arguments: String) -> Result<Ruling> {
        let Some(grant) = self.grant(&submission)? else { return Ok(Ruling::NeedTools) };
        let session = self.session()?;
        if self.last_session.as_ref().is_none_or(|last| last.state.lock().in_flight.is_empty()) {
            self.last_session = Some(Arc::clone(&session));
        }
        let mut began_under = submission.continues.and_then(|seq| self.held.remove(&seq));
        let (mut submission, mut grant, mut saved) = (submission, grant, None::<Saved>);
        let mut opinion = None;
        // Again after the judge, and if saving fails or takes long enough for the answer to change.
        loop {
            let why_unsaved = saved.as_ref().and_then(|saved| saved.lacking.as_deref());
            let tried = Tried { why_unsaved, opinion: opinion.as_ref() };
            let (mut case, mut state, locks) =
                self.evaluate(&session, submission, &arguments, grant, began_under, tried)?;
            let consent = self.consent(&case, &session, &state)?;
            let disposition = self.dispose(&case, consent.is_given(), &state);
            let is_settled = consent.is_given() || disposition == Disposition::Defer;
            if opinion.is_none() && !is_settled && case.is_off_intent() {
                drop((consent, locks));
                opinion = Some(self.opinion(&case, state)?);
                began_under = case.was_held.then_some(case.loaded);
                (submission, grant) = (case.submission, case.grant);
                continue;
            }
            let earlier_leg =
                consent.earlier.and_then(|seq| state.in_flight.get(&seq)?.saving.clone());
            let is_saved = saved.is_some() || earlier_leg.is_some();
            if let Some(scope) =
                (!is_saved).then(|| scope_to_save(&case, &disposition, &state)).flatten()
            {
                let changes_files = scope.places.iter().any(|place| place.need >= Need::Most);
                let holds_up_others = consent.digest.is_some() || locks.payments.is_some();
                let (began, held) =
                    (Instant::now(), (!holds_up_others).then_some((consent, locks)));
                let done = MutexGuard::unlocked(&mut state, || self.save(scope, &session))?;
                // What is contained runs unasked only because the workspace is saved.
                let is_exposed =
                    done.saving.is_none() && is_contained(&disposition) && changes_files;
                if is_exposed {
                    case.submission.containment = Containment::None;
                }
                let is_as_judged =
                    !is_exposed && done.lacking.is_none() && began.elapsed() < STILL_AS_JUDGED;
                if let Some((consent, locks)) = held.filter(|_| is_as_judged) {
                    case.saving = done.saving;
                    return self.conclude(case, disposition, consent, locks, &session, state);
                }
                began_under = case.was_held.then_some(case.loaded);
                (submission, grant, saved) = (case.submission, case.grant, Some(done));
                continue;
            }
            case.saving = earlier_leg.or(saved.and_then(|saved| saved.saving));
            return self.conclude(case, disposition, consent, locks, &session, state);
        }
    }

    fn dispose(&self, case: &Evaluated, is_approved: bool, state: &SessionState) -> Disposition {
        let (doors, agent) = (&self.gate.doors, &self.peer.origin.process);
        let abilities = DoorAbilities {
            asking: &case.submission.asking,
            containment: case.submission.containment,
            is_judged_elsewhere: self.is_judged_elsewhere(&case.submission),
            result_can_be_overtaken: match self.hello.door {
                DoorKind::Mcp => state.kept().is_conversation || doors.has_several(agent),
                kind => kind == DoorKind::BuiltIn,
            },
        };
        dispose(&case.evaluation, case.loaded.policy.settings(), is_approved, &abilities)
    }

    fn conclude(
        &mut self,
        mut case: Evaluated,
        disposition: Disposition,
        consent: Consent<'_>,
        locks: Locks<'_>,
        session: &Session,
        mut state: MutexGuard<'_, SessionState>,
    ) -> Result<Ruling> {
        let may_run = matches!(disposition, Disposition::Run { .. } | Disposition::AskHost { .. });
        let unused = case.saving.take_if(|_| !may_run && consent.earlier.is_none());
        if is_contained(&disposition) {
            sneck_engine::as_contained(&mut case.evaluation.decision);
        }
        let ruling = match disposition {
            Disposition::NeedSandbox(commands) => Ruling::NeedSandbox(SandboxNeed {
                session: session.id.clone(),
                workspace: case.surroundings.workspace,
                agent_process: Some(&self.peer.origin)
                    .filter(|it| it.is_agent || self.hello.door != DoorKind::Hook)
                    .map(|it| it.process.pid),
                has_read_untrusted: case.evaluation.has_read_untrusted,
                commands,
            }),
            Disposition::Defer => Ruling::Deferred,
            Disposition::Tell | Disposition::TellContained => Ruling::Judged {
                verdict: case.evaluation.enforced_verdict(),
                reason: state.memory.redact_text(&case.evaluation.decision.reason).into_string(),
                rule: case.evaluation.decision.rule,
            },
            _ => self.carry_out(case, disposition, &consent, locks, session, &mut state)?,
        };
        drop((consent, state));
        unused.map_or(Ok(()), |saving| self.abandon(saving)).map(|()| ruling)
    }

    pub(super) fn is_judged_elsewhere(&self, submission: &Submission) -> bool {
        self.hello.door == DoorKind::Hook
            && !submission.tool.is_native()
            && self.gate.doors.will_get(&self.peer.origin.process, submission)
    }

    pub(super) fn evaluate<'s>(
        &mut self,
        session: &'s Session,
        submission: Submission,
        arguments: &str,
        grant: Grant,
        began_under: Option<Arc<LoadedPolicy>>,
        tried: Tried<'_>,
    ) -> Result<(Evaluated, MutexGuard<'s, SessionState>, Locks<'a>)>
    where
        'a: 's,
    {
        let gate = self.gate;
        let was_held = began_under.is_some();
        let loaded = began_under.unwrap_or_else(|| gate.policies.current(&gate.store));
        self.warn_of_fault(&loaded)?;
        let surroundings = self.surroundings(session, submission.cwd.as_deref());
        let broken = loaded.fault.as_ref().filter(|fault| fault.refuses).map(|it| &it.message);
        let in_force = InForce {
            policy: &loaded.policy,
            programs: &loaded.programs,
            project: self.project_rules.as_deref().unwrap_or_default(),
            fault: broken.or(self.project_rules.as_ref().err()).map(String::as_str),
            frozen: gate.frozen.load(SeqCst),
            links: session.state.lock().links(loaded.policy.hash()),
            home_option: &gate.home_option,
        };
        let call = Call {
            agent: &self.hello.agent,
            door: self.hello.door,
            submission: &submission,
            surroundings: &surroundings,
            definition: grant.offered.as_ref().map(|offered| &offered.definition),
            standing: &grant.standing,
        };
        let parsed = Json::parse(if arguments.is_empty() { "{}" } else { arguments });
        let door_pid = self.peer.pid;
        let mut locked =
            LockedSession { gate, session, door_pid, submission: &submission, state: None };
        let mut facts =
            GateFacts { gate, channel: &mut self.channel, locks: Locks::default(), tried };
        let mut evaluation = evaluate(&call, parsed, &in_force, &mut locked, &mut facts)?;
        let mut state = locked.state.context("the session was not recalled")?;
        state.memory.learn_written(&evaluation.action, &surroundings);
        state.memory.note_given(&evaluation.action);
        if let Some(links) = evaluation.links.take() {
            state.note_links(loaded.policy.hash(), links);
        }
        let case = Evaluated {
            submission,
            evaluation,
            surroundings,
            grant,
            loaded,
            was_held,
            saving: None,
        };
        Ok((case, state, facts.locks))
    }

    /// A hook's directory follows the agent's `cd`, so it never widens the workspace.
    pub(super) fn surroundings(&self, session: &Session, cwd: Option<&str>) -> Surroundings {
        let mut surroundings = self.hello.surroundings.clone();
        if self.hello.door == DoorKind::Hook {
            surroundings.workspace.clear();
        }
        for directory in session.state.lock().kept().project.iter().chain(&self.roots) {
            if !surroundings.workspace.contains(directory) {
                surroundings.workspace.push(directory.clone());
            }
        }
        surroundings.server_dirs.extend(self.roots.iter().cloned());
        if let Some(cwd) = cwd {
            surroundings.cwd = surroundings.cwd.join(cwd);
        }
        surroundings.sneck_home = sneck_os::path::portable(self.gate.home.path());
        surroundings
    }

    pub(super) fn warn_of_fault(&mut self, loaded: &Arc<LoadedPolicy>) -> Result<()> {
        if let Some(fault) = &loaded.fault
            && !self.warned_of.as_ref().is_some_and(|warned| Arc::ptr_eq(warned, loaded))
        {
            self.warned_of = Some(Arc::clone(loaded));
            let notify = !fault.announced.swap(true, SeqCst);
            self.channel.send(&GateMessage::Notice { text: fault.message.clone(), notify })?;
        }
        Ok(())
    }
}

fn is_contained(disposition: &Disposition) -> bool {
    match disposition {
        Disposition::Run { duties, .. } => duties.contains(&Duty::Contain),
        other => *other == Disposition::TellContained,
    }
}
