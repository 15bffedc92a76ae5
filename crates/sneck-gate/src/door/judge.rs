//! Drives the engine for one call.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::MutexGuard;
use sneck_core::json::JsonError;
use sneck_core::{Json, Surroundings};
use sneck_engine::{Call, Disposition, DoorAbilities, InForce, Progress, dispose, evaluate};
use sneck_proto::{DoorKind, SandboxNeed, Submission};

use super::Door;
use super::asking::Consent;
use super::channel::{GateMessage, Ruling};
use super::evaluated::Evaluated;
use super::facts::{GateFacts, LockedSession, Locks, Tried};
use super::saving::Saved;
use super::tools::ToolAccess;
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
        let Some(access) = self.access(&submission)? else { return Ok(Ruling::NeedTools) };
        let session = self.session()?;
        if self.last_session.as_ref().is_none_or(|last| last.state.lock().in_flight.is_empty()) {
            self.last_session = Some(Arc::clone(&session));
        }
        let mut began_under = submission.continues.and_then(|seq| self.held.remove(&seq));
        let (mut submission, mut access, mut arguments) = (submission, access, parsed(arguments));
        let (unreadable, mut tried) = (arguments.as_ref().err().cloned(), Tried::default());
        loop {
            let (mut case, mut state, locks) =
                self.evaluate(&session, submission, arguments, access, began_under, &tried)?;
            let consent = self.consent(&case, &session, &state)?;
            if let Some(saving) =
                consent.earlier.and_then(|seq| state.in_flight.get(&seq)?.saving.clone())
            {
                tried.saved = Some(Saved { saving: Some(saving), lacking: None });
            }
            // The slow work is done with the session unlocked.
            match self.dispose(&mut case, &consent, &tried, &state) {
                Disposition::NeedOpinion => {
                    drop((consent, locks));
                    tried.opinion = Some(self.opinion(&case, state)?);
                }
                Disposition::NeedCopies(scope) => {
                    let holds_up_others = consent.digest.is_some() || locks.payments.is_some();
                    let (began, held) =
                        (Instant::now(), (!holds_up_others).then_some((consent, locks)));
                    let saved = MutexGuard::unlocked(&mut state, || self.save(scope, &session))?;
                    let is_as_judged = saved.lacking.is_none() && began.elapsed() < STILL_AS_JUDGED;
                    tried.saved = Some(saved);
                    if let Some(held) = held.filter(|_| is_as_judged) {
                        let disposition = self.dispose(&mut case, &held.0, &tried, &state);
                        return self.conclude(case, disposition, tried, held, &session, state);
                    }
                }
                end => return self.conclude(case, end, tried, (consent, locks), &session, state),
            }
            began_under = case.was_held.then_some(case.loaded);
            arguments = unreadable.clone().map_or(Ok(case.evaluation.action.arguments), Err);
            (submission, access) = (case.submission, case.access);
        }
    }

    fn dispose(
        &self,
        case: &mut Evaluated,
        consent: &Consent<'_>,
        tried: &Tried,
        state: &SessionState,
    ) -> Disposition {
        let (doors, agent) = (&self.gate.doors, &self.peer.origin.process);
        let progress = Progress {
            is_approved: consent.is_given(),
            copies: Saved::copies(tried.saved.as_ref(), &case.submission.tool, state),
        };
        let abilities = DoorAbilities {
            asking: &case.submission.asking,
            containment: case.submission.containment,
            is_judged_elsewhere: self.is_judged_elsewhere(&case.submission),
            result_can_be_overtaken: match self.hello.door {
                DoorKind::Mcp => state.kept().is_conversation || doors.has_several(agent),
                kind => kind == DoorKind::BuiltIn,
            },
        };
        dispose(&mut case.evaluation, case.loaded.policy.settings(), &progress, &abilities)
    }

    fn conclude(
        &mut self,
        mut case: Evaluated,
        disposition: Disposition,
        tried: Tried,
        (consent, locks): (Consent<'_>, Locks<'_>),
        session: &Session,
        mut state: MutexGuard<'_, SessionState>,
    ) -> Result<Ruling> {
        case.saving = tried.saved.and_then(|saved| saved.saving);
        let may_run = matches!(disposition, Disposition::Run { .. } | Disposition::AskHost { .. });
        let unused = case.saving.take_if(|_| !may_run && consent.earlier.is_none());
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
            Disposition::Tell => Ruling::Judged {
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
        arguments: Result<Json, JsonError>,
        access: ToolAccess,
        began_under: Option<Arc<LoadedPolicy>>,
        tried: &Tried,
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
            frozen: gate.frozen_by(),
            links: session.state.lock().links(loaded.policy.hash()),
            home_option: &gate.home_option,
        };
        let call = Call {
            agent: &self.hello.agent,
            agent_process: Some(self.peer.origin.process.pid),
            door: self.hello.door,
            submission: &submission,
            surroundings: &surroundings,
            definition: access.offered.as_ref().map(|offered| &offered.definition),
            standing: &access.standing,
        };
        let door_pid = self.peer.pid;
        let mut locked =
            LockedSession { gate, session, door_pid, submission: &submission, state: None };
        let mut facts = GateFacts {
            gate,
            channel: &mut self.channel,
            locks: Locks::default(),
            tried,
            session: &session.id,
        };
        let mut evaluation = evaluate(&call, arguments, &in_force, &mut locked, &mut facts)?;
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
            access,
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
            surroundings.cwd =
                surroundings.system.locate(cwd, &surroundings.cwd).unwrap_or_default();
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

/// Frees the text, which may be large.
pub(super) fn parsed(arguments: String) -> Result<Json, JsonError> {
    Json::parse(if arguments.is_empty() { "{}" } else { &arguments })
}
