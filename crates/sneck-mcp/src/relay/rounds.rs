//! Calls whose result does not come in their first reply: tasks, and calls that ask for input.

use std::sync::Arc;

use sneck_core::json::Outline;
use sneck_core::{Json, Outcome};
use sneck_proto::Submission;

use super::from_server::outcome;
use super::{Relay, Requester, Running};
use crate::answers;
use crate::message::{Id, Message};

/// A client need never come back for these, so only so many are remembered.
const MAX_OPEN: usize = 4096;

/// A call that the client is to repeat with its input.
pub(super) struct NextRound {
    call: Running,
    state: Option<String>,
    /// The server's requests for input, by their keys.
    inputs: Vec<(String, Running)>,
}

impl Relay {
    /// Returns whether the reply was an interim one, and has been dealt with.
    pub(super) fn take_interim(
        self: &Arc<Self>,
        id: &Id,
        method: &str,
        running: &Running,
        reply: &Message<'_>,
    ) -> bool {
        let Some(result) = reply.result() else { return false };
        let kind = result.text("resultType");
        let own_task = result.text("taskId").filter(|_| kind.as_deref() == Some("task"));
        if let Some(task) = own_task.or_else(|| result.get("task")?.text("taskId")) {
            self.report(running, Outcome::Unknown, result.raw);
            let mut tables = self.tables.lock();
            if tables.tasks.len() < MAX_OPEN {
                tables.tasks.insert(task, running.clone());
            }
            drop(tables);
            self.pass_reply(reply, Some(running));
        } else if kind.as_deref() == Some("input_required") {
            self.report(running, Outcome::Unknown, result.raw);
            let (id, method, running, line) =
                (id.clone(), method.to_owned(), running.clone(), reply.line.to_owned());
            self.in_background(move |relay| {
                if let Err(refusal) = relay.pass_input_requests(&running, &line) {
                    relay.report(&running, Outcome::Error, "");
                    relay.client.send(&answers::refusal(&id, &method, true, &refusal));
                }
            });
        } else {
            return false;
        }
        true
    }

    /// Sampling and elicitation are actions here too, as they are when they come as requests.
    fn pass_input_requests(&self, call: &Running, line: &str) -> Result<(), String> {
        let reply = Message::parse(line).map_err(|rejection| rejection.why)?;
        let result = reply.result().map(Outline::decode).unwrap_or_default();
        let mut round = NextRound {
            call: call.clone(),
            state: result.text("requestState").map(String::from),
            inputs: Vec::new(),
        };
        for (key, request) in result.get("inputRequests").map(Json::members).unwrap_or_default() {
            let Some(method) = request
                .text("method")
                .filter(|method| Requester::Server.action_methods().contains(method))
            else {
                continue;
            };
            let (submission, params) =
                (self.method_action(method), request.get("params").map(Json::to_string));
            let permit = self.link.permit(&submission, &params.unwrap_or_default())?;
            round.inputs.push((key.clone(), Running::new(permit, submission.tool)));
        }
        let mut tables = self.tables.lock();
        tables.next_rounds.push_back(round);
        if tables.next_rounds.len() > MAX_OPEN {
            tables.next_rounds.pop_front();
        }
        drop(tables);
        self.pass_reply(&reply, Some(call));
        Ok(())
    }

    /// Ties a repeated call to its first round, so that it is judged again and counted once.
    pub(super) fn take_next_leg(
        &self,
        message: &Message<'_>,
        submission: &mut Submission,
    ) -> Result<(), String> {
        let (state, responses) = (
            message.params().and_then(|it| it.text("requestState")),
            message.param("inputResponses"),
        );
        if state.is_none() && responses.is_none() {
            return Ok(());
        }
        self.screen_input_responses(message)?;
        let responses = responses.map(Outline::decode).unwrap_or_default();
        if let Some((_, roots)) =
            responses.members().iter().find(|(_, response)| response.get("roots").is_some())
        {
            self.take_roots(roots);
        }
        let mut tables = self.tables.lock();
        let position = tables
            .next_rounds
            .iter()
            .position(|round| round.call.tool == submission.tool && round.state == state);
        let Some(round) = position.and_then(|position| tables.next_rounds.remove(position)) else {
            return Ok(());
        };
        drop(tables);
        submission.continues = Some(round.call.permit.seq);
        for (key, input) in &round.inputs {
            match responses.get(key) {
                Some(response) => self.report(input, Outcome::Ok, &response.to_string()),
                None => self.report(input, Outcome::Cancelled, ""),
            }
        }
        Ok(())
    }

    /// What the model wrote is screened. What a person typed into a form is theirs to give.
    pub(super) fn screen_input_responses(&self, message: &Message<'_>) -> Result<(), String> {
        let responses = message.param("inputResponses").map(Outline::decode).unwrap_or_default();
        let mut sampled = responses
            .members()
            .iter()
            .filter(|(_, it)| it.get("action").is_none() && it.get("roots").is_none());
        sampled.try_for_each(|(_, response)| self.screen("sampling/reply", &response.to_string()))
    }

    /// Gives a task's end to the call that made it. Returns whether the news was that end.
    pub(super) fn take_task_news(
        &self,
        method: &str,
        task: Option<String>,
        news: Option<&Outline<'_>>,
    ) -> bool {
        let Some(task) = task else { return false };
        let (ended, result) = match (method, news.and_then(|news| news.text("status")).as_deref()) {
            ("tasks/result", _) => (outcome(news), news),
            (_, Some("failed")) => (Outcome::Error, news),
            (_, Some("cancelled")) => (Outcome::Cancelled, news),
            (_, Some("completed")) => match news.and_then(|news| news.get("result")) {
                Some(result) => (outcome(Some(result)), Some(result)),
                None => return false,
            },
            _ => return false,
        };
        let running = self.tables.lock().tasks.remove(&task);
        running
            .inspect(|running| self.report(running, ended, result.map_or("", |it| it.raw)))
            .is_some()
    }
}
