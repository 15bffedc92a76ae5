//! Puts an approval to the person inside their client, where the client offers elicitation.
//!
//! Before revision 2026-07-28 that is a request to the client. Since then it is an
//! `input_required` result, which the client answers by repeating the call.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use sneck_core::Json;
use sneck_proto::{DoorMessage, Held, Remember};

use super::{ActionRequest, Relay, Requester, Stage, subject};
use crate::answers;
use crate::message::{CLIENT_CAPABILITIES, Id, Message};

const STATE_PREFIX: &str = "sneck-approval-";
const INPUT_KEY: &str = "sneck-approval";
const ONCE: &str = "once";
const MAX_QUESTIONS: usize = 256;

pub(super) enum Question {
    Request {
        approval: String,
    },
    /// Its key is random, stays in this process and works once, so it needs no signature.
    Result(Box<(ActionRequest, Held)>),
}

pub(super) fn is_offered(capabilities: Option<&Json>) -> bool {
    let modes = capabilities.and_then(|capabilities| capabilities.get("elicitation"));
    modes.is_some_and(|modes| {
        matches!(modes, Json::Object(_))
            && (modes.get("url").is_none() || modes.get("form").is_some())
    })
}

fn form(held: &Held) -> Value {
    let approve = json!({ "type": "boolean", "title": "Run this call" });
    let mut properties = Map::from_iter([("approve".to_owned(), approve)]);
    if !held.lasting.is_empty() {
        let scopes =
            Vec::from_iter([ONCE].into_iter().chain(held.lasting.iter().map(|it| it.as_str())));
        let scope = json!({ "type": "string", "title": "The yes holds for", "enum": scopes, "default": ONCE });
        properties.insert("scope".into(), scope);
    }
    json!({
        "message": format!("sneck: {}", held.question),
        "requestedSchema": { "type": "object", "properties": properties, "required": ["approve"] },
    })
}

/// `None` if nobody chose: a headless client cancels, and a careless one accepts an empty form.
fn choice(response: &Json) -> Option<(bool, Option<Remember>)> {
    match response.text("action")? {
        "accept" => {
            let content = response.get("content")?;
            let is_chosen = |scope: &Remember| content.text("scope") == Some(scope.as_str());
            let remember = [Remember::Session, Remember::Project].into_iter().find(is_chosen);
            Some((content.get("approve")?.as_bool()?, remember))
        }
        "decline" => Some((false, None)),
        _ => None,
    }
}

impl Relay {
    /// Gives the call back unless it has been answered with the question.
    pub(super) fn elicit(&self, call: ActionRequest, held: Held) -> Option<(ActionRequest, Held)> {
        let meta = Message::parse(&call.line).ok().and_then(|message| message.modern_meta());
        let mut tables = self.tables.lock();
        let offered =
            meta.map_or(tables.client_elicits, |meta| is_offered(meta.get(CLIENT_CAPABILITIES)));
        let possible = offered
            && self.link.welcome().takes_answers
            && held.wait_ms > 0
            && !tables.client_left
            && tables.questions.len() < MAX_QUESTIONS;
        let Some(key) = crate::random_id(STATE_PREFIX).ok().filter(|_| possible) else {
            return Some((call, held));
        };
        let id = Id::Text(key.clone());
        if !call.request.modern {
            tables
                .questions
                .insert(id.clone(), Question::Request { approval: held.approval.clone() });
            drop(tables);
            self.client.send(&answers::request(&id, "elicitation/create", &form(&held)));
            return Some((call, held));
        }
        let input = json!({ "method": "elicitation/create", "params": form(&held) });
        let result = json!({ "resultType": "input_required", "inputRequests": { INPUT_KEY: input }, "requestState": key });
        let request = call.request.clone();
        tables.questions.insert(id, Question::Result(Box::new((call, held))));
        drop(tables);
        if self.advance(&request, None) {
            self.client.send(&answers::result(&request.id, true, result));
        }
        None
    }

    /// Returns whether the reply was to a question of ours.
    pub(super) fn take_elicited_answer(&self, id: &Id, reply: &Message<'_>) -> bool {
        let Some(Question::Request { approval }) = self.tables.lock().questions.remove(id) else {
            return false;
        };
        self.carry_choice(approval, reply.result().and_then(|result| choice(&result.decode())));
        true
    }

    /// Returns whether the call was the answer to a question of ours.
    pub(super) fn take_elicited_retry(self: &Arc<Self>, id: &Id, retry: &Message<'_>) -> bool {
        let state = retry.params().and_then(|params| params.text("requestState"));
        let Some(key) = state.filter(|state| state.starts_with(STATE_PREFIX)) else { return false };
        let question = self.tables.lock().questions.remove(&Id::Text(key));
        let Some(request) = self.admit(Requester::Client, id, retry, Stage::Judging) else {
            return true;
        };
        let same_call = match question {
            Some(Question::Result(asked)) => {
                self.as_first_sent(&asked.0, retry).map(|line| (line, *asked))
            }
            _ => None,
        };
        let Some((line, (first, held))) = same_call else {
            self.refuse(&request, "sneck: [stale-approval] this answer was used already, or is for another call; call afresh");
            return true;
        };
        let responses =
            retry.param("inputResponses").map(|responses| responses.decode()).unwrap_or_default();
        self.carry_choice(held.approval.clone(), responses.get(INPUT_KEY).and_then(choice));
        let call = ActionRequest { request, submission: first.submission, line };
        if self.mark_held(&call, &held) {
            self.wait_for_answer(call, held);
        }
        true
    }

    /// The retry with the server's own state in place of ours, if it is the call that was asked about.
    fn as_first_sent(&self, first: &ActionRequest, retry: &Message<'_>) -> Option<String> {
        let asked = Message::parse(&first.line).ok()?;
        let arguments =
            |message| Json::parse(&subject(message)).map(|arguments| arguments.sorted()).ok();
        if self.submission(retry).tool != first.submission.tool
            || asked.method != retry.method
            || arguments(&asked) != arguments(retry)
        {
            return None;
        }
        let servers_own = ["requestState", "inputResponses"]
            .map(|key| (key, asked.param(key).map(|value| value.raw)));
        Some(retry.outline.with(&[("params", Some(&retry.params()?.with(&servers_own)))]))
    }

    fn carry_choice(&self, approval: String, choice: Option<(bool, Option<Remember>)>) {
        if let Some((approved, remember)) = choice
            && let Err(error) =
                self.link.ask(&DoorMessage::Answer { approval, approved, remember }, "")
        {
            tracing::warn!("the answer given in the client was not taken: {error}");
        }
    }

    /// Closes the client's dialog about an approval that was settled elsewhere.
    pub(super) fn take_back_question(&self, settled: &str) {
        let is_about = |question: &Question| matches!(question, Question::Request { approval } if approval == settled);
        let open: Vec<_> =
            self.tables.lock().questions.extract_if(|_, question| is_about(question)).collect();
        for (id, _) in open {
            let params = json!({ "requestId": id.json() });
            self.client.send(
                &json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params })
                    .to_string(),
            );
        }
    }
}
