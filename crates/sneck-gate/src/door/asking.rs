//! Holds an action against the approvals, and words the question for a person.

use anyhow::Result;
use parking_lot::MutexGuard;
use rusqlite::Connection;
use sneck_core::text::{shortened, visible};
use sneck_core::{AnswerPlace, Effect, EffectKind, Outcome, Tag, Verdict};
use sneck_engine::Evaluation;
use sneck_policy::OFF_INTENT;
use sneck_proto::{Asking, Held, PendingApproval, Remember};

use super::Door;
use super::channel::GateMessage;
use super::evaluated::Evaluated;
use super::recording::MAX_STORED_EFFECTS;
use crate::approvals::{self, Approval, ApprovalRequest};
use crate::grants;
use crate::memory::SessionMemory;
use crate::policies::LoadedPolicy;
use crate::session::{Session, SessionState};
use crate::store::Durability;

/// What a person has said of an action. While this lives, nobody else can use or answer its approval.
#[derive(Default)]
pub(super) struct Consent<'a> {
    pub digest: Option<String>,
    approval: Option<Approval>,
    /// An unused approval lets it run.
    pub is_granted: bool,
    /// An earlier part of the same call was approved.
    was_granted: bool,
    /// The record of that earlier part.
    pub earlier: Option<u64>,
    /// The digest of a call that a grant has answered.
    covered: Option<String>,
    _answering: Option<MutexGuard<'a, ()>>,
}

impl Consent<'_> {
    pub fn is_given(&self) -> bool {
        self.is_granted || self.was_granted
    }

    pub fn use_up(&self, sql: &Connection) -> Result<()> {
        let close = |approval: &Approval| {
            approvals::set_state(sql, &approval.id, approvals::ApprovalStatus::Closed)
        };
        self.approval.as_ref().map_or(Ok(()), close)
    }

    /// The yes that made a grant must not outlast it as a yes for one more call.
    pub fn use_up_covered(&self, sql: &Connection) -> Result<()> {
        self.covered.as_ref().map_or(Ok(()), |digest| approvals::close_approved(sql, digest))
    }

    /// Asking again about what is approved does not take the approval back.
    pub fn ask(&self, sql: &Connection, request: &ApprovalRequest) -> Result<()> {
        match (&self.digest, self.approval.as_ref().map(|approval| approval.state)) {
            (None, _) | (_, Some(approvals::ApprovalStatus::Approved)) => Ok(()),
            (Some(digest), _) => {
                approvals::insert(sql, digest, request.shown.expires.parse()?, request)
            }
        }
    }
}

impl<'a> Door<'a> {
    pub(super) fn consent(
        &self,
        case: &Evaluated,
        session: &Session,
        state: &SessionState,
    ) -> Result<Consent<'a>> {
        let (gate, submission) = (self.gate, &case.submission);
        let has_token = matches!(submission.asking, Asking::Token { .. });
        if case.evaluation.enforced_verdict() != Verdict::Ask
            && submission.continues.is_none()
            && !has_token
        {
            let has_grant = !case.evaluation.decision.grants.is_empty();
            let covered = has_grant.then(|| self.digest(case, session));
            return Ok(Consent { covered, ..Consent::default() });
        }
        let digest = self.digest(case, session);
        let _answering = Some(gate.approvals.exclusively());
        let approval = gate.store.read(|sql| approvals::for_action(sql, &digest))?;
        let is_granted =
            approval.as_ref().is_some_and(|approval| self.lets_run(approval, &submission.asking));
        let earlier = earlier_part(case, state, approval.as_ref(), is_granted && has_token);
        let running = earlier.or_else(|| state.first_hook_of(submission));
        let approved = running.and_then(|seq| state.in_flight.get(&seq)?.approved.as_ref());
        let was_granted = approved == Some(&digest);
        let (digest, covered) = (Some(digest), None);
        Ok(Consent { digest, approval, is_granted, was_granted, earlier, covered, _answering })
    }

    fn lets_run(&self, approval: &Approval, asking: &Asking) -> bool {
        approval.state == approvals::ApprovalStatus::Approved
            && match asking {
                Asking::Token { approval: id, token } => {
                    *id == approval.id && self.gate.approvals.token_fits(approval, token)
                }
                Asking::Hold | Asking::Host | Asking::OnlyIfFound => true,
                Asking::RequestToken | Asking::Never => false,
            }
    }

    /// What an approval is bound to: the call, what it would touch, and what was found against it.
    fn digest(&self, case: &Evaluated, session: &Session) -> String {
        let Evaluated {
            evaluation: Evaluation { action, findings, .. }, surroundings, access, ..
        } = case;
        let effects: Vec<String> = action.effects.iter().map(Effect::to_string).collect();
        let asking = findings.iter().filter(|finding| finding.verdict >= Verdict::Ask);
        // Saving is tried again after a yes, and may succeed then. The judge is not asked again.
        let names = asking.map(|finding| finding.name.as_str());
        let passing = [sneck_core::undo::UNSAVED, OFF_INTENT];
        let findings: Vec<&str> = names.filter(|name| !passing.contains(name)).collect();
        self.gate.approvals.digest(&[
            // A door that stands alone has a new session each time a person starts it.
            if self.peer.origin.is_agent || self.conversation.is_some() { &session.id } else { "" },
            &self.peer.user,
            &action.agent,
            &action.tool.server,
            &action.tool.name,
            access.offered.as_ref().map_or("", |offered| &offered.hash),
            &action.arguments.sorted().to_string(),
            &surroundings.cwd,
            &effects.join("\0"),
            &findings.join("\0"),
        ])
    }

    pub(super) fn request(
        &self,
        case: &Evaluated,
        consent: &Consent<'_>,
        asked_by_host: bool,
        session: &Session,
        memory: &SessionMemory,
    ) -> Result<ApprovalRequest> {
        let Evaluation { action, decision, answers, .. } = &case.evaluation;
        let expires =
            jiff::Timestamp::now().checked_add(case.loaded.policy.settings().approvals.expire);
        let (open, expires) = (consent.approval.as_ref(), expires.unwrap_or(jiff::Timestamp::MAX));
        let redacted = |text: &str| memory.redact_text(text).into_string();
        let mut effects: Vec<String> = Vec::new();
        let deciding = decision.effect.and_then(|index| action.effects.get(index));
        // That `echo` reads nothing in particular is no news.
        let is_idle = |it: &Effect| {
            it.kind == EffectKind::Read
                && it.target.is_none()
                && it.tags.is_empty()
                && !it.command.is_empty()
        };
        let others = action.effects.iter().filter(|it| !is_idle(it));
        for effect in deciding.into_iter().chain(others).take(MAX_STORED_EFFECTS) {
            effects.extend(Some(redacted(&in_words(effect))).filter(|it| !effects.contains(it)));
        }
        // What holds a secret would put it in the database, and then in the policy file.
        let is_clean = |text: String| redacted(&text) == text;
        let mut answers = answers.clone();
        answers.narrowest.retain(|entry| is_clean(entry.text()));
        answers.kinds.retain(|kind| is_clean(kind.text()));
        let (origin, project) = (&self.peer.origin, case.surroundings.main_project().clone());
        let (arguments, mut once) = (memory.redact_json(&action.arguments), redacted(&once(case)));
        if arguments.is_cut() || action.effects.len() >= MAX_STORED_EFFECTS {
            once += " It is too long to show whole, and the rest runs too.";
        }
        let covers = grants::covers(once, &answers, &project);
        Ok(ApprovalRequest {
            shown: PendingApproval {
                id: open.map_or_else(
                    || crate::random::<4>().map(hex::encode),
                    |open| Ok(open.id.clone()),
                )?,
                seq: 0,
                agent: self.agent.clone(),
                session: session.id.clone(),
                tool: crate::stored_name(&action.tool.to_string()),
                arguments: arguments.into_string(),
                effects,
                rule: decision.rule.clone(),
                reason: redacted(&decision.reason),
                risk: decision.risk.score,
                expires: format!("{expires:.3}"),
                asked_by_host,
                covers,
            },
            answers,
            project,
            upgrade: case.access.upgrade.clone(),
            door_pid: self.peer.pid,
            host: (asked_by_host && origin.is_agent).then(|| origin.process.clone()),
            is_left_behind: false,
            is_moot: false,
            answered: None,
        })
    }

    /// The command by which a person reaches this gate.
    pub(super) fn sneck(&self) -> String {
        let sudo = if self.gate.is_system() { "sudo " } else { "" };
        format!("{sudo}sneck{}", self.gate.home_option)
    }

    /// The host has asked and run the call. Its yes teaches nothing, unless the person says so.
    pub(super) fn take_hosts_yes(&mut self, approval: &str, outcome: Outcome) -> Result<()> {
        let store = &self.gate.store;
        let expire = self.gate.policies.current(store).policy.settings().approvals.expire;
        let shown = store.commit(Durability::Committed, |log| {
            approvals::close_after_host(log.sql, approval, expire)
        })?;
        if let Some(words) = shown
            .and_then(|it| it.covers.project)
            .filter(|_| matches!(outcome, Outcome::Ok | Outcome::Error))
        {
            let command = format!("{} approve {approval} --project", self.sneck());
            let text =
                format!("To remember your yes, run `{command}` in your own terminal. {words}");
            // The outcome is recorded even if the door has gone.
            let _told = self.channel.send(&GateMessage::Remark { text, notify: false });
        }
        Ok(())
    }

    pub(super) fn held_call(
        &self,
        shown: &PendingApproval,
        refusal: &str,
        loaded: &LoadedPolicy,
    ) -> Held {
        let PendingApproval { id, agent, tool, rule, .. } = shown;
        let (sneck, settings) = (self.sneck(), &loaded.policy.settings().approvals);
        // An agent's prompt is short of room, and its model reads it too.
        let lasting = shown.covers.lasting();
        let lasting = lasting.filter(|(it, _)| !shown.asked_by_host || *it == Remember::Project);
        let choices: String =
            lasting.map(|(it, words)| format!("\n--{}: {words}", it.as_str())).collect();
        let once = &shown.covers.once;
        let reason: Vec<_> = shown.reason.lines().map(visible).collect();
        let reason = shortened(&reason.join("\n"), 8000).to_string();
        let effects = visible(&shortened(&shown.effects.join(", "), 1000)).into_owned();
        let question = if shown.asked_by_host {
            // The host shows the call itself. Where it cannot ask, its model reads this instead.
            format!(
                "sneck: [{rule}] {reason}\nEffects: {effects}\n\
                 It has not run, and runs only if the user agrees here.\n\
                 In the user's own terminal, `{sneck} approve {id}` allows one retry. It does not \
                 answer this one.{choices}"
            )
        } else {
            format!(
                "{} calls {} with {}\nEffects: {effects}\n[{rule}] {reason}\nTo answer from a terminal: `{sneck} approve {id}`. {once}{choices}",
                visible(agent),
                visible(tool),
                visible(&shortened(&shown.arguments, 4000)),
            )
        };
        Held {
            seq: shown.seq,
            approval: id.clone(),
            wait_ms: u64::try_from(settings.wait.min(settings.expire).as_millis())
                .unwrap_or(u64::MAX),
            notify: settings.notify,
            question,
            lasting: shown
                .covers
                .lasting()
                .map(|it| it.0)
                .filter(|it| *it != Remember::Always)
                .collect(),
            refusal: format!(
                "{refusal} It has not run, and waits as approval {id}. Ask the user to run `{sneck} approve {id}` \
                 in their own terminal, then retry this exact call."
            ),
            denial: format!("{refusal} The user denied approval {id}; do not try it another way."),
        }
    }
}

/// Without a target, the program must not be taken for one.
fn in_words(effect: &Effect) -> String {
    let text = effect.to_string();
    let has_only_program = effect.target.is_none() && !effect.command.is_empty();
    if has_only_program && effect.kind != EffectKind::Exec {
        text.replacen(' ', " by ", 1)
    } else {
        text
    }
}

/// All that a plain yes does.
fn once(case: &Evaluated) -> String {
    let effects = &case.evaluation.action.effects;
    let mut words = match effects.iter().find(|effect| effect.has(Tag::NewHost)) {
        Some(effect) => format!(
            "Lets contained commands connect to {} until this session's sandbox ends",
            effect.command.join(" ")
        ),
        None => "Runs this call once".to_owned(),
    };
    if let Some(upgrade) = case.access.upgrade.as_ref().filter(|it| !it.tools.is_empty()) {
        let names = Vec::from_iter(upgrade.tools.iter().map(|(name, _)| name.as_str()));
        let channels = case.loaded.policy.settings().approvals.channels.iter();
        let mut places = channels.map(|it| it.place()).chain([AnswerPlace::Client]);
        let accepts = match places.all(|place| upgrade.is_shown_whole(place)) {
            true => ", and accepts",
            false => ". Where the whole difference is shown, as in a terminal, it also accepts",
        };
        words += &format!("{accepts} the changed definition of {}", names.join(", "));
    }
    format!("{}.", visible(&words))
}

/// The record of the call that this submission goes on with. The door's word alone is not enough.
fn earlier_part(
    case: &Evaluated,
    state: &SessionState,
    approval: Option<&Approval>,
    by_token: bool,
) -> Option<u64> {
    let asked_in = approval.map(|approval| approval.request.shown.seq);
    let is_running =
        |seq: &u64| state.in_flight.get(seq).is_some_and(|call| call.tool == case.submission.tool);
    let claimed = case
        .submission
        .continues
        .filter(|seq| case.was_held || asked_in == Some(*seq) || is_running(seq));
    claimed.or(asked_in.filter(|_| by_token))
}
