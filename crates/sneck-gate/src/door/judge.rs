//! Describes and decides one action.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::Result;
use sneck_core::{Action, CallKind, Egress, Json, Verdict};
use sneck_describe::facts;
use sneck_policy::{Situation, decide, narrowest};
use sneck_proto::{Asking, DoorKind, GateMessage, Ruling, Submission};

use super::rule::Case;
use super::{Door, model};
use crate::policies::InForce;
use crate::spans;

impl Door<'_> {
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
        let (gate, tool) = (self.gate, &submission.tool);
        if self.hello.door == DoorKind::Hook
            && !tool.is_native()
            && gate.doors.guards(&self.peer.origin.process, tool)
        {
            return Ok(Ruling::Deferred);
        }
        let Some(grant) = self.grant(&submission)? else { return Ok(Ruling::NeedTools) };
        let began_under = submission.continues.and_then(|seq| self.held.remove(&seq));
        let was_held = began_under.is_some();
        let in_force = began_under.unwrap_or_else(|| gate.policies.current(&gate.store));
        self.warn_of_fault(&in_force)?;
        let (policy, session) = (&in_force.policy, self.session()?);
        if self.last_session.as_ref().is_none_or(|last| last.state.lock().in_flight.is_empty()) {
            self.last_session = Some(Arc::clone(&session));
        }
        let surroundings = self.surroundings(&session, submission.cwd.as_deref());

        let parsed = if arguments.is_empty() {
            Ok(Json::Object(Vec::new()))
        } else {
            Json::parse(&arguments)
        };
        drop(arguments);
        let unreadable = self.unreadable(&in_force, parsed.as_ref().err());
        let arguments = parsed.unwrap_or_default();
        let correction = policy.correction(tool);
        let definition = grant.offered.as_ref().map(|offered| &offered.json);
        let call = sneck_describe::Call {
            tool,
            kind: submission.kind,
            arguments: &arguments,
            definition,
            corrected_effects: correction.effects.as_deref(),
        };
        let effects = match &submission.model {
            Some(call) => model::effects(call),
            None => spans::own_reads(self.hello.door, tool, &arguments).unwrap_or_else(|| {
                sneck_describe::describe(&call, &surroundings, &in_force.programs)
            }),
        };
        let queries = facts::queries(
            &effects,
            |path| sneck_policy::wants_text(path, &surroundings),
            |file| sneck_policy::holds_credentials(file, &surroundings),
        );
        let effects = facts::attach(effects, &queries, self.ask_for_facts(&queries)?);
        let links = if queries.is_empty() {
            Arc::default()
        } else {
            self.links(&session, &in_force, &surroundings)?
        };
        let mut action =
            Action { agent: self.hello.agent.clone(), tool: tool.clone(), arguments, effects };
        self.ask_git(policy, &surroundings, &links, &mut action)?;

        // Held until the action is recorded, so that a session's actions are judged one by one.
        let mut state = session.lock_for(self.peer.pid);
        state.annotate(&mut action.effects);
        let payment = crate::spend::hear(gate, &submission, &mut action, &state);
        // Set aside, since the checks on data and code are not for a model's own door.
        let prompt =
            submission.model.as_ref().map(|call| (call, std::mem::take(&mut action.arguments)));
        let (mut findings, inspection) = state.memory.inspect(&sneck_flow::Call {
            action: &action,
            definition,
            tags: &correction.tags,
            scope: correction.scope.as_deref(),
            surroundings: &surroundings,
        });
        if submission.kind == CallKind::Connection(Egress::Named) {
            // The person wrote this very host down, and the call carries nothing else.
            findings.retain(|finding| finding.verdict < Verdict::Ask);
        }
        findings.extend(spans::find(
            &gate.store,
            &session.id,
            &mut state,
            self.hello.door,
            &action,
        )?);
        if let Some((call, prompt)) = prompt {
            findings = model::findings(call, &prompt, &state.memory);
            action.arguments = prompt;
        }
        if submission.asking == Asking::OnlyIfFound
            && findings.iter().all(|finding| finding.verdict < Verdict::Ask)
        {
            return Ok(Ruling::Deferred);
        }
        let situation = Situation {
            surroundings: &surroundings,
            frozen: gate.frozen.load(SeqCst),
            halt: state.kept().halt,
            unreadable: unreadable.as_deref(),
            standing: &grant.standing,
            findings: &findings,
            project: self.project_rules.as_deref().unwrap_or_default(),
            remembered: &state.kept().remembered,
            links: &links,
            home_option: &gate.home_option,
        };
        let mut decision = decide(policy, &situation, &action);
        if let Some(payment) = &payment {
            decision = payment.bind(decision);
        }
        let _reserving = model::bind(gate, policy, &submission, &mut action, &mut decision)?;
        let narrowest = if decision.verdict == Verdict::Ask {
            narrowest(policy, &situation, &action)
        } else {
            Vec::new()
        };
        let case = Case {
            submission,
            action,
            surroundings,
            grant,
            findings,
            decision,
            narrowest,
            was_held,
        };
        self.rule(case, inspection, payment, &in_force, &session, &mut state)
    }

    fn unreadable(
        &self,
        in_force: &InForce,
        arguments: Option<&impl std::fmt::Display>,
    ) -> Option<String> {
        let broken_policy = in_force
            .fault
            .as_ref()
            .filter(|fault| fault.refuses)
            .map(|fault| fault.message.clone());
        broken_policy
            .or_else(|| self.project_rules.as_ref().err().cloned())
            .or_else(|| arguments.map(|error| format!("the arguments cannot be read: {error}")))
    }

    pub(super) fn warn_of_fault(&mut self, in_force: &Arc<InForce>) -> Result<()> {
        if let Some(fault) = &in_force.fault
            && !self.warned_of.as_ref().is_some_and(|warned| Arc::ptr_eq(warned, in_force))
        {
            self.warned_of = Some(Arc::clone(in_force));
            let notify = !fault.announced.swap(true, SeqCst);
            self.send(&GateMessage::Notice { text: fault.message.clone(), notify })?;
        }
        Ok(())
    }
}
