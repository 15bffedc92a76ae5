//! What a door tells the gate besides actions: results, prompts and other messages.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use sneck_core::{Action, Json, Outcome, ToolName, Verdict};
use sneck_flow::{Inspection, Redacted};
use sneck_log::{Detail, Entry, Filter, Reader, Record, RecordType};
use sneck_proto::{ActionRef, DoorKind, Report, Submission};

use super::Door;
use super::facts::Tried;
use super::judge::parsed;
use crate::approvals;
use crate::session::{InFlight, Session};
use crate::store::{Draft, Durability};

/// How far before the gate's start a call that is still running is looked for.
const RUNNING_WITHIN_RECORDS: u64 = 5000;
const RECENT_ACTIONS: usize = 50;
const RECENT_WITHIN_RECORDS: u64 = 100_000;

/// What the gate knows of the call that a result is for.
enum Lookup {
    Running(Arc<Session>, u64, Box<InFlight>),
    /// An earlier gate has taken its result.
    Ended,
    Unknown,
}

fn as_json(text: String) -> Json {
    Json::parse_abridged(&text).unwrap_or(Json::String(text))
}

impl Door<'_> {
    pub(super) fn take_report(&mut self, report: Report, result: String) -> Result<()> {
        let store = &self.gate.store;
        let ended = |seq| Record {
            kind: RecordType::Outcome,
            action: Some(seq),
            outcome: Some(report.outcome),
            ..Record::default()
        };
        if let ActionRef::Seq(seq) = report.action
            && self.held.remove(&seq).is_some()
        {
            return store.record_soon(Draft::new(
                ended(seq),
                Redacted::default(),
                Redacted::default(),
            )?);
        }
        let (session, seq, call) = match self.take_call(&report.action)? {
            Lookup::Running(session, seq, call) => (session, seq, *call),
            Lookup::Unknown if !result.is_empty() && report.outcome != Outcome::Refused => {
                match report.action {
                    ActionRef::CallId(_) => self.unmatched = Some(result),
                    ActionRef::Seq(_) => self.overhear(result)?,
                }
                return Ok(());
            }
            Lookup::Unknown | Lookup::Ended => return Ok(()),
        };
        let result = (!result.is_empty()).then(|| as_json(result));
        let mut state = session.state.lock();
        let body = result.map(|it| state.memory.observe(&call.source, &it)).unwrap_or_default();
        state.last_active = Instant::now();
        state.unawaited.remove(&seq);
        if report.outcome == Outcome::Ok {
            state.note_files(&call.unconfirmed, true);
        }
        // Before the outcome, by which a later gate knows that it has nothing to learn from a repeat.
        let stored = state.save_memory(store, &session.id);
        drop(state);
        session.result_taken_in.notify_all();
        stored?;
        if let Some(approval) = &call.asked_by_host {
            self.take_hosts_yes(approval, report.outcome)?;
        }
        let duration_us =
            report.duration_us.unwrap_or_else(|| call.started.elapsed().as_micros() as u64);
        let mut detail = Detail { cut: body.is_cut(), ..Detail::default() };
        // A hook hears only of ends, though not always of their outcome.
        let has_ended = report.outcome != Outcome::Unknown || self.hello.door == DoorKind::Hook;
        if let Some(saving) = &call.saving {
            let took = Duration::from_micros(duration_us);
            let finished =
                has_ended.then(|| self.finish_saving((seq, &call), saving, took, &session));
            // The outcome is recorded even if the door has gone.
            detail.changes = finished.and_then(Result::ok).flatten();
            detail.saving = Some(saving.clone());
        }
        let detail = if detail.cut || detail.saving.is_some() {
            session.state.lock().memory.redact_detail(&detail)?
        } else {
            Redacted::default()
        };
        if !has_ended {
            // An interim result, such as a task's handle: the call goes on.
            session.state.lock().begin(seq, call);
        }
        store.record_soon(Draft::new(
            Record { duration_us: Some(duration_us), ..ended(seq) },
            detail,
            body,
        )?)
    }

    /// A host has run a call that the gate never saw, as when its hook was killed.
    pub(super) fn take_unmatched(
        &mut self,
        submission: Submission,
        arguments: String,
    ) -> Result<()> {
        let result = self.unmatched.take().filter(|_| !self.is_judged_elsewhere(&submission));
        let Some((result, access)) = result.zip(self.access(&submission)?) else { return Ok(()) };
        let (store, session, result) = (&self.gate.store, self.session()?, as_json(result));
        let (case, mut state, _) = self.evaluate(
            &session,
            submission,
            parsed(arguments),
            access,
            None,
            &Tried::default(),
        )?;
        let source = case.evaluation.inspection.map(Inspection::into_source).unwrap_or_default();
        let body = state.memory.observe(&source, &result);
        state.note_files(&case.evaluation.action.effects, false);
        state.save_memory(store, &session.id)?;
        let tool = crate::stored_name(&case.submission.tool.to_string());
        let reason =
            Draft::reason(format!("a result of {tool} matches no call that was let through"))?;
        store.record_soon(Draft::new(self.record(RecordType::Message, &session), reason, body)?)
    }

    /// Returns once no death of the gate can make this door's sessions forget what they know.
    pub(super) fn store_sessions(&self) -> Result<()> {
        if self.hello.door == DoorKind::Command {
            return Ok(());
        }
        let mut sessions = [self.session()?].into_iter().chain(self.last_session.clone());
        sessions.try_for_each(|session| session.state.lock().save(&self.gate.store, &session.id))
    }

    fn take_call(&mut self, action: &ActionRef) -> Result<Lookup> {
        // The agent may have begun another conversation since the call.
        for session in [self.session()?].into_iter().chain(self.last_session.clone()) {
            let mut state = session.state.lock();
            let seq = match action {
                ActionRef::Seq(seq) => Some(*seq),
                ActionRef::CallId(id) => state
                    .in_flight
                    .iter()
                    .rfind(|(_, call)| call.call_id.as_ref().is_some_and(|it| it.as_str() == id))
                    .map(|(seq, _)| *seq),
            };
            if let Some((seq, call)) = seq.and_then(|seq| state.in_flight.remove_entry(&seq)) {
                drop(state);
                return Ok(Lookup::Running(session, seq, call.into()));
            }
        }
        self.call_from_before_restart(action)
    }

    /// Rebuilds from its record a call that an earlier gate let through.
    fn call_from_before_restart(&self, action: &ActionRef) -> Result<Lookup> {
        let (session, first_of_this_gate) = (self.session()?, self.gate.first_seq);
        let from_seq = match action {
            ActionRef::Seq(seq) => *seq,
            ActionRef::CallId(_) => first_of_this_gate.saturating_sub(RUNNING_WITHIN_RECORDS),
        };
        if from_seq >= first_of_this_gate || session.is_new {
            return Ok(Lookup::Unknown);
        }
        let (mut found, mut otherwise) = (None, Lookup::Unknown);
        self.read_log(&session, Filter { from_seq, ..Filter::default() }, |entry| {
            let call_id = entry.detail.as_ref().and_then(|detail| detail.call_id.as_ref());
            let named = match action {
                ActionRef::Seq(seq) => entry.seq == *seq,
                ActionRef::CallId(id) => call_id == Some(id),
            };
            let more = entry.seq < first_of_this_gate && matches!(action, ActionRef::CallId(_));
            if named && matches!(entry.outcome, Outcome::Unknown | Outcome::Held) {
                found = Some(entry);
            } else if named && matches!(action, ActionRef::Seq(_)) {
                otherwise = Lookup::Ended;
            }
            more
        })?;
        let Some(entry) = found else { return Ok(otherwise) };
        let tool = ToolName::parse(&entry.tool);
        let correction = self.gate.policies.current(&self.gate.store).policy.correction(&tool);
        let reader = Reader::open(&self.gate.home.database())?;
        let arguments = reader.map(|reader| reader.body(entry.seq)).transpose()?.flatten();
        let arguments = arguments.and_then(|text| Json::parse(&text).ok()).unwrap_or_default();
        let Detail { effects, saving, .. } = entry.detail.unwrap_or_default();
        let action = Action { agent: entry.agent, tool, arguments, effects };
        let (tags, scope, surroundings) =
            (&correction.tags, correction.scope.as_deref(), &self.surroundings(&session, None));
        let mut state = session.state.lock();
        let inspection = state.memory.flow().inspect(&sneck_flow::TaggedAction {
            action: &action,
            definition: None,
            tags,
            scope,
            surroundings,
        });
        let source = state.memory.admit(entry.seq, inspection);
        drop(state);
        let running_for = entry
            .time
            .parse()
            .map(|began| jiff::Timestamp::now().duration_since(began).unsigned_abs());
        let started = running_for
            .ok()
            .and_then(|time| Instant::now().checked_sub(time))
            .unwrap_or_else(Instant::now);
        let call = InFlight {
            is_contained: entry.verdict == Verdict::Contain,
            tool: action.tool,
            source,
            started,
            call_id: None,
            approved: None,
            asked_by_host: None,
            unconfirmed: Vec::new(),
            saving,
        };
        Ok(Lookup::Running(session, entry.seq, call.into()))
    }

    /// Visits the session's actions for as long as `visit` returns true.
    fn read_log(
        &self,
        session: &Session,
        filter: Filter,
        mut visit: impl FnMut(Entry) -> bool,
    ) -> Result<()> {
        let Some(reader) = Reader::open(&self.gate.home.database())? else { return Ok(()) };
        reader.entries(&Filter { session: Some(session.id.clone()), ..filter }, |entry| {
            anyhow::Ok(if visit(entry) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })
    }

    /// Only this session's own decisions: an agent has no business with the rest of the log.
    pub(super) fn recent(&self) -> Result<Vec<String>> {
        self.gate.seal()?;
        let from_seq = self.gate.store.size().saturating_sub(RECENT_WITHIN_RECORDS);
        let mut lines = Vec::new();
        self.read_log(&*self.session()?, Filter { from_seq, newest_first: true, bodies: true, ..Filter::default() }, |entry| {
            let Entry { seq, time, tool, verdict, rule, outcome, .. } = entry;
            let arguments = entry.arguments.and_then(|text| Json::parse(&text).ok()).unwrap_or_default();
            let command = arguments.text("command").map(|command| sneck_core::text::shortened(command, 1000));
            let reason = entry.detail.map(|detail| detail.reason.lines().next().map(String::from));
            let classification = verdict.classification();
            lines.push(serde_json::json!({
                "seq": seq, "time": time, "tool": tool, "command": command, "classification": classification,
                "rule": rule, "reason": reason, "outcome": outcome,
            }).to_string());
            lines.len() < RECENT_ACTIONS
        })?;
        lines.reverse();
        Ok(lines)
    }

    pub(super) fn take_prompt(&self, text: &str) -> Result<()> {
        if self.conversation.as_ref().is_some_and(|joined| !joined.from_host) {
            let fault = "it is not taken as the user's, since the host did not send it".into();
            return self.take_note("prompt", false, Some(fault), text);
        }
        let session = self.session()?;
        let mut state = session.state.lock();
        let record = self.record(RecordType::Prompt, &session);
        let seq = self.gate.store.commit(Durability::Committed, |log| {
            approvals::leave_behind(log.sql, &session.id)?;
            state.memory.hear_user(log.next_seq(), text);
            let body = state.memory.redact_json(&text.into());
            log.append(&mut Draft::new(record, Redacted::default(), body)?)
        })?;
        state.note_prompt(seq, text);
        state.save(&self.gate.store, &session.id)
    }

    pub(super) fn overhear(&self, message: String) -> Result<()> {
        let server = self.hello.server.as_ref().map_or("", |server| &server.name);
        let (message, session) = (as_json(message), self.session()?);
        let mut state = session.state.lock();
        state.memory.overhear(server, &message);
        state.save_memory(&self.gate.store, &session.id)
    }

    pub(super) fn take_note(
        &self,
        method: &str,
        from_server: bool,
        fault: Option<String>,
        message: &str,
    ) -> Result<()> {
        let session = self.session()?;
        let sender = if from_server { "server" } else { "client" };
        let reason = match fault {
            Some(fault) => format!("{method} from the {sender} was dropped: {fault}"),
            None => format!("{method} from the {sender}"),
        };
        let message = Json::parse(message).unwrap_or_else(|_| message.into());
        let body = session.state.lock().memory.redact_json(&message);
        self.gate.store.record_soon(Draft::new(
            self.record(RecordType::Message, &session),
            Draft::reason(reason)?,
            body,
        )?)
    }
}
