//! Messages on their way to the server, and the checks that both directions share.

use std::path::Path;
use std::sync::Arc;

use sneck_core::json::fold_key;
use sneck_core::text::visible;
use sneck_core::{Json, Outcome, ToolName};
use sneck_door::observe::workspace_directory;
use sneck_door::refusal_text;
use sneck_proto::{Asking, Ruling, Submission};

use super::{ActionRequest, Relay, Requester, Stage, subject};
use crate::answers;
use crate::lines::Line;
use crate::message::{INVALID_PARAMS, INVALID_REQUEST, Id, Message, MessageKind, Rejection};

/// Messages in which the model has no say, and which make nothing happen. Any other is screened.
const PLAIN_METHODS: &[&str] = &[
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "logging/setLevel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/cancel",
    "roots/list",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/roots/list_changed",
    "notifications/tasks/status",
];

impl Relay {
    pub fn take_from_client(self: &Arc<Self>, line: Line<'_>) {
        let line = match line {
            Ok(line) => line,
            Err(rejection) => return self.reject(Requester::Client, "", &rejection),
        };
        match Message::parse(&line) {
            Ok(message) => self.take_client_message(&message),
            Err(rejection) => self.reject(Requester::Client, &line, &rejection),
        }
    }

    pub(super) fn take_client_message(self: &Arc<Self>, message: &Message<'_>) {
        match &message.kind {
            MessageKind::Reply(id) => self.take_client_reply(id, message),
            _ if self.is_malformed_action(Requester::Client, message) => {}
            MessageKind::Notification => {
                match self.screen_unless_plain(&message.method, &subject(message)) {
                    Ok(()) => self.pass_notification(Requester::Client, message),
                    Err(refusal) => {
                        tracing::warn!("a notification was dropped: {}", visible(&refusal))
                    }
                }
            }
            MessageKind::Request(id)
                if Requester::Client.action_methods().contains(&message.method.as_str()) =>
            {
                if !self.take_elicited_retry(id, message) {
                    self.take_action(Requester::Client, id, message);
                }
            }
            MessageKind::Request(id) => self.pass_client_request(id, message),
        }
    }

    pub(super) fn reject(self: &Arc<Self>, side: Requester, line: &str, rejection: &Rejection) {
        self.drop_unread(side, line, rejection);
        if side == Requester::Client || rejection.has_method && !rejection.ids.is_empty() {
            for answer in answers::rejection(rejection) {
                self.answer(side, answer);
            }
        }
    }

    /// For a message whose sender is told by other means.
    pub fn drop_from_client(self: &Arc<Self>, line: &str, rejection: &Rejection) {
        self.drop_unread(Requester::Client, line, rejection);
    }

    fn drop_unread(self: &Arc<Self>, side: Requester, line: &str, rejection: &Rejection) {
        self.note(side, "", line, Some(&rejection.why));
        if !rejection.has_method {
            let why = format!(
                "sneck: [unreadable] the {}'s reply was dropped: {}",
                side.name(),
                rejection.why
            );
            let is_its_request = |id: &Id, it: &super::Pending| {
                rejection.ids.contains(id) && matches!(it.stage, Stage::Forwarded(_))
            };
            self.fail(side.other(), &why, is_its_request, answers::BAD_REPLY);
        }
    }

    /// Drops an action that has no id, a disguised method or parameters that read in two ways.
    pub(super) fn is_malformed_action(
        self: &Arc<Self>,
        side: Requester,
        message: &Message<'_>,
    ) -> bool {
        let (method, actions) = (message.method.as_str(), side.action_methods());
        let resembles = |action: &&str| action.eq_ignore_ascii_case(fold_key(method).trim());
        let (code, why) = match &message.kind {
            MessageKind::Request(_) if actions.contains(&method) => {
                let nameless = method == "tools/call"
                    && message.params().and_then(|it| it.text("name")).is_none();
                let Some(why) =
                    message.ambiguity().or(nameless.then(|| "the call names no tool".into()))
                else {
                    return false;
                };
                (INVALID_PARAMS, why)
            }
            _ if actions.contains(&method) => (INVALID_REQUEST, "a call needs an id".into()),
            _ if actions
                .iter()
                .chain(&["tools/list"])
                .any(|known| resembles(known) && *known != method) =>
            {
                (INVALID_REQUEST, "the method could be mistaken for another".into())
            }
            _ => return false,
        };
        self.note(side, method, message.line, Some(&why));
        if let MessageKind::Request(id) = &message.kind {
            self.answer(
                side,
                answers::error(Some(id), code, &format!("sneck: [unreadable] {why}")),
            );
        }
        true
    }

    pub(super) fn pass_notification(&self, side: Requester, message: &Message<'_>) {
        self.note(side, &message.method, message.line, None);
        if message.method != "notifications/cancelled" || self.cancel(side, message) {
            self.sink(side.other()).send(message.line);
        }
    }

    pub(super) fn submission(&self, message: &Message<'_>) -> Submission {
        let submission = match message.params().and_then(|params| params.text("name")) {
            Some(name) if message.method == "tools/call" => {
                Submission::tool(ToolName::new(&self.server_name, name))
            }
            _ => self.method_action(&message.method),
        };
        let paying = message.param("_meta").and_then(crate::servers::spend::carried);
        Submission { paying, ..submission }
    }

    pub(super) fn take_action(self: &Arc<Self>, side: Requester, id: &Id, message: &Message<'_>) {
        let Some(request) = self.admit(side, id, message, Stage::Judging) else { return };
        let mut submission = self.submission(message);
        if let Err(refusal) = self.take_next_leg(message, &mut submission) {
            return self.refuse(&request, &refusal);
        }
        let must_queue = side == Requester::Client && self.tables.lock().backlog.is_some();
        let ruling = if must_queue {
            Ok(Ruling::NeedTools)
        } else {
            self.link.submit(&submission, &subject(message))
        };
        match ruling {
            Ok(Ruling::NeedTools) => {
                self.queue(ActionRequest { request, submission, line: message.line.into() })
            }
            ruling => self.carry_out(request, submission, message.line, ruling),
        }
    }

    fn pass_client_request(self: &Arc<Self>, id: &Id, message: &Message<'_>) {
        let Some(request) = self.admit(Requester::Client, id, message, Stage::Forwarded(None))
        else {
            return;
        };
        if message.method == "initialize" {
            let capabilities = message.param("capabilities").map(|it| it.decode());
            self.tables.lock().client_elicits = super::elicit::is_offered(capabilities.as_ref());
        }
        if !PLAIN_METHODS.contains(&message.method.as_str())
            && let Err(refusal) = self
                .screen(&message.method, &subject(message))
                .and_then(|()| self.screen_input_responses(message))
        {
            return self.refuse(&request, &refusal);
        }
        self.note(Requester::Client, &message.method, message.line, None);
        self.server.send(message.line);
    }

    pub(super) fn screen_unless_plain(&self, method: &str, data: &str) -> Result<(), String> {
        if PLAIN_METHODS.contains(&method) { Ok(()) } else { self.screen(method, data) }
    }

    /// Holds data that is no action of its own against a freeze, and what the session has seen.
    pub(super) fn screen(&self, method: &str, data: &str) -> Result<(), String> {
        let submission = Submission { asking: Asking::OnlyIfFound, ..self.method_action(method) };
        match self.link.submit_and_wait(&submission, data, std::time::Duration::ZERO) {
            Ok(Ruling::Deferred | Ruling::Permitted(_)) => Ok(()),
            other => Err(refusal_text(other)),
        }
    }

    /// Takes the request that a reply answers. A reply to anything else goes no further.
    pub(super) fn answered(
        &self,
        by: Requester,
        id: &Id,
        reply: &Message<'_>,
    ) -> Option<super::Pending> {
        let (mut tables, key) = (self.tables.lock(), (by.other(), id.clone()));
        let was_forwarded =
            tables.pending.get(&key).is_some_and(|it| matches!(it.stage, Stage::Forwarded(_)));
        let pending = was_forwarded.then(|| tables.pending.remove(&key)).flatten();
        drop(tables);
        if pending.is_none() {
            self.note(by, "a reply", reply.line, Some("it matches no request in flight"));
        }
        pending
    }

    fn take_client_reply(self: &Arc<Self>, id: &Id, reply: &Message<'_>) {
        if self.take_elicited_answer(id, reply) {
            return;
        }
        let Some(pending) = self.answered(Requester::Client, id, reply) else { return };
        let result = reply.result();
        let screened = match (pending.method.as_str(), result) {
            ("roots/list", Some(result)) => {
                self.take_roots(&result.decode());
                Ok(())
            }
            ("sampling/createMessage", Some(result)) => self.screen("sampling/reply", result.raw),
            (method, Some(result)) if method != "elicitation/create" => {
                self.screen_unless_plain(method, result.raw)
            }
            _ => Ok(()),
        };
        match &pending.stage {
            Stage::Forwarded(Some(running)) if result.is_some() && screened.is_ok() => {
                self.report(running, Outcome::Ok, result.map_or("", |it| it.raw));
            }
            Stage::Forwarded(Some(running)) => self.report(running, Outcome::Error, ""),
            _ => self.note(Requester::Client, "a reply", reply.line, None),
        }
        match screened {
            Ok(()) => self.server.send(reply.line),
            Err(refusal) => self.server.send(&answers::error(Some(id), answers::REFUSED, &refusal)),
        }
    }

    pub(super) fn take_roots(&self, result: &Json) {
        let uris = result
            .get("roots")
            .map(Json::items)
            .unwrap_or_default()
            .iter()
            .filter_map(|root| root.text("uri"));
        let paths = uris.filter_map(|uri| {
            percent_encoding::percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()
        });
        self.link.set_roots(
            paths
                .filter_map(|path| {
                    workspace_directory(Path::new(path.trim_start_matches("localhost")))
                })
                .collect(),
        );
    }
}
