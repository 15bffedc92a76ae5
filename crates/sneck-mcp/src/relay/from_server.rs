//! Messages on their way to the client.

use std::sync::Arc;

use sneck_core::Outcome;
use sneck_core::json::Outline;
use sneck_core::text::{shortened, visible};
use sneck_proto::{DoorMessage, Duty};

use super::{Relay, Requester, Running, Stage};
use crate::lines::Line;
use crate::message::{Id, Message, MessageKind};

impl Relay {
    pub fn take_from_server(self: &Arc<Self>, line: Line<'_>) {
        let (line, rejection) = match &line {
            Ok(line) => match Message::parse(line) {
                Ok(message) => return self.take_server_message(&message),
                Err(rejection) => (line.as_ref(), &{ rejection }),
            },
            Err(rejection) => ("", rejection),
        };
        if rejection.looks_like_rpc {
            tracing::warn!("a message from the server was dropped: {}", rejection.why);
            self.reject(Requester::Server, line, rejection);
        } else {
            let text = sneck_flow::redact_text(if line.is_empty() { &rejection.why } else { line });
            tracing::warn!(
                "the server printed on stdout: {}",
                visible(&shortened(text.as_str(), 4000))
            );
        }
    }

    fn take_server_message(self: &Arc<Self>, message: &Message<'_>) {
        let id = match &message.kind {
            MessageKind::Reply(id) => return self.take_server_reply(id, message),
            _ if self.is_malformed_action(Requester::Server, message) => return,
            MessageKind::Notification => return self.take_server_notification(message),
            MessageKind::Request(id) => id,
        };
        self.overhear(message.params());
        if Requester::Server.action_methods().contains(&message.method.as_str()) {
            self.take_action(Requester::Server, id, message);
        } else if self.tables.lock().questions.contains_key(id) {
            self.note(
                Requester::Server,
                &message.method,
                message.line,
                Some("it has the id of a question of sneck's"),
            );
        } else if let Some(request) =
            self.admit(Requester::Server, id, message, Stage::Forwarded(None))
        {
            // What it carries comes in, so only a freeze or a halt can stop it.
            if let Err(refusal) = self.screen_unless_plain(&message.method, "") {
                return self.refuse(&request, &refusal);
            }
            self.note(Requester::Server, &message.method, message.line, None);
            self.client.send(message.line);
        }
    }

    fn take_server_notification(&self, message: &Message<'_>) {
        if message.method == "notifications/tools/list_changed" {
            self.link.tell(&DoorMessage::ToolsChanged, "");
        }
        let params = message.params();
        let task = params.and_then(|params| params.text("taskId"));
        if !self.take_task_news(&message.method, task, params) {
            self.overhear(params);
        }
        self.pass_notification(Requester::Server, message);
    }

    fn take_server_reply(self: &Arc<Self>, id: &Id, reply: &Message<'_>) {
        if let Some(waiting) = self.tables.lock().own_lists.remove(id) {
            let _gave_up = waiting.send(reply.line.to_owned());
            return;
        }
        let Some(pending) = self.answered(Requester::Server, id, reply) else { return };
        let content = reply.result().or(reply.outline.get("error"));
        match pending.stage {
            Stage::Forwarded(Some(running)) => {
                if self.take_interim(id, &pending.method, &running, reply) {
                    return;
                }
                self.report(&running, outcome(reply.result()), content.map_or("", |it| it.raw));
                return self.pass_reply(reply, Some(&running));
            }
            _ if pending.method == "tools/list" && reply.result().is_some() => {
                self.note(Requester::Server, "a reply", reply.line, None);
                return self.pass_tools(id, reply, pending.is_first_page);
            }
            _ => {
                self.note(Requester::Server, "a reply", reply.line, None);
                if !self.take_task_news(&pending.method, pending.task, reply.result()) {
                    self.overhear(content);
                }
            }
        }
        self.pass_reply(reply, None);
    }

    pub(super) fn pass_reply(&self, reply: &Message<'_>, to: Option<&Running>) {
        let is_duty = |running: &Running| running.permit.duties.contains(&Duty::RedactResult);
        let redacts = to.map_or(self.settings.redact_results, is_duty);
        let key = if reply.result().is_some() { "result" } else { "error" };
        let content = reply.outline.get(key).filter(|_| redacts);
        match content.and_then(|content| sneck_flow::scrub(&content.decode())) {
            Some(scrubbed) => {
                self.client.send(&reply.outline.with(&[(key, Some(&scrubbed.to_string()))]))
            }
            None => self.client.send(reply.line),
        }
    }

    /// Instructions, progress messages and error texts reach the model as results do.
    fn overhear(&self, content: Option<&Outline<'_>>) {
        if let Some(content) = content.filter(|content| content.raw.contains('"')) {
            self.link.overhear(content.raw);
        }
    }
}

pub(super) fn outcome(result: Option<&Outline<'_>>) -> Outcome {
    match result {
        Some(result) if result.get("isError").is_none_or(|flag| flag.raw != "true") => Outcome::Ok,
        _ => Outcome::Error,
    }
}
