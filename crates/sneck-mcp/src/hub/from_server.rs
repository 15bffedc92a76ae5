//! What the members' relays have for the client.

use std::sync::Arc;

use sneck_core::json::Outline;

use super::era::Bridge;
use super::list::{List, quoted};
use super::member::Member;
use super::names::with_tasks;
use super::{Hub, MemberId, Question, Tables};
use crate::message::{Id, Message, MessageKind, PROGRESS, SUBSCRIPTION, with_meta};

/// When so many links are remembered, they are forgotten together.
const MAX_LINKS: usize = 4096;
const LONGEST_LINK: usize = 8 << 10;

/// Changes to a message's envelope; `None` if the client is not to get it.
type Changes = Option<Vec<(&'static str, String)>>;

impl Hub {
    /// Runs inside the member's relay, so it calls none.
    pub(super) fn take_from_member(&self, id: MemberId, line: &str) {
        let Ok(message) = Message::parse(line) else { return };
        let mut tables = self.tables.lock();
        let changed = message.method.strip_prefix("notifications/");
        let changed = changed.and_then(|rest| rest.strip_suffix("/list_changed"));
        let changes = match &message.kind {
            MessageKind::Reply(request) => {
                if let Some((_, reply)) = tables.own.get_mut(request).filter(|it| it.0 == id) {
                    *reply = Some(line.to_owned());
                    self.changed.notify_all();
                    return;
                }
                tables.reply(id, request, &message)
            }
            MessageKind::Request(request) => {
                let shown = self.new_id(&mut tables);
                Some(tables.question(id, (request, shown), &message))
            }
            MessageKind::Notification if changed.is_some() => {
                drop(tables);
                return self.announce(|list| Some(list.capability()) == changed);
            }
            MessageKind::Notification => tables.notification(id, &message),
        };
        let Some(changes) = changes else { return };
        let relay = tables.member(id).and_then(|member| member.relay.clone());
        let is_new = |relay: &_| !tables.unconfirmed.iter().any(|it| Arc::ptr_eq(it, relay));
        let relay = relay.filter(is_new);
        tables.unconfirmed.extend(relay);
        drop(tables);
        let changes = Vec::from_iter(changes.iter().map(|(key, it)| (*key, Some(it.as_str()))));
        match changes.is_empty() {
            true => self.client.send(line),
            false => self.client.send(&message.outline.with(&changes)),
        }
    }
}

impl Member {
    fn with_own_tasks(&self, object: &Outline<'_>) -> Option<String> {
        with_tasks(object, &|task| self.qualified(List::Tasks, task))
    }
}

impl Tables {
    fn reply(&mut self, id: MemberId, request: &Id, reply: &Message<'_>) -> Changes {
        self.pending.get(request).filter(|pending| pending.member == Some(id))?;
        let pending = self.pending.remove(request)?;
        let Some(result) = reply.result().filter(|it| it.is_object()) else {
            return Some(Vec::new());
        };
        self.note_links(id, result);
        let member = self.member(id)?;
        let renamed = match pending.alias {
            Some(own) => with_uri(result, &own, &member.qualified(List::Resources, &own)),
            None if member.bridge == Some(Bridge::ToSession) => {
                Some(result.with(&[("resultType", Some(r#""complete""#))]))
            }
            None => member.with_own_tasks(result),
        };
        Some(Vec::from_iter(renamed.map(|result| ("result", result))))
    }

    fn note_links(&mut self, id: MemberId, result: &Outline<'_>) {
        let has_links =
            |it: &&Outline<'_>| memchr::memmem::find(it.raw.as_bytes(), b"resource_link").is_some();
        let content = result.get("content").filter(has_links).and_then(Outline::items);
        for uri in content.iter().flatten().filter_map(|block| block.text("uri")) {
            if self.links.len() >= MAX_LINKS {
                self.links.clear();
            }
            self.links.extend((uri.len() <= LONGEST_LINK).then_some((uri, id)));
        }
    }

    /// Members count their ids and progress tokens alike, so the client is given one of the hub's.
    fn question(
        &mut self,
        member: MemberId,
        (own, shown): (&Id, Id),
        request: &Message<'_>,
    ) -> Vec<(&'static str, String)> {
        let (id, progress) = (shown.json().to_string(), request.meta(PROGRESS));
        let progress = progress.map(|token| token.raw.to_owned());
        self.questions.insert(shown, Question { member, id: own.clone(), progress });
        // In `tasks/get` and its kin, the task is the client's.
        let params = request.params().filter(|_| !request.method.starts_with("tasks/"));
        let renamed = params.and_then(|params| self.member(member)?.with_own_tasks(params));
        let text = renamed.as_deref().or(request.params().map(|params| params.raw));
        let tokened =
            text.and_then(|text| with_meta(&Outline::parse(text, 2).ok()?, PROGRESS, &id));
        let params = tokened.or(renamed).map(|params| ("params", params));
        params.into_iter().chain([("id", id)]).collect()
    }

    fn notification(&mut self, id: MemberId, message: &Message<'_>) -> Changes {
        let Some(params) = message.params() else { return Some(Vec::new()) };
        let renamed = match message.method.as_str() {
            // The hub has acknowledged for all.
            "notifications/subscriptions/acknowledged" => return None,
            "notifications/cancelled" => {
                let own = message.cancelled()?;
                let is_it = |_: &Id, it: &mut Question| it.member == id && it.id == own;
                let (shown, _) = self.questions.extract_if(is_it).next()?;
                Some(params.with(&[("requestId", Some(&shown.json().to_string()))]))
            }
            "notifications/progress" => {
                let token = Id::read(params.get(PROGRESS)?.raw);
                let mut holders = self.pending.values().filter(|pending| pending.progress == token);
                // A task's progress goes on after its request has been answered.
                let is_own =
                    holders.clone().next().is_none() || holders.any(|it| it.member == Some(id));
                is_own.then(|| self.member(id)?.with_own_tasks(params))?
            }
            "notifications/resources/updated" => {
                let uri = params.text("uri")?;
                let is_shared =
                    self.listed().any(|it| it.id != id && it.has(List::Resources, &uri));
                let shown = self.member(id)?.shown(List::Resources, &uri, is_shared);
                Some(params.with(&[("uri", Some(&quoted(&shown)))]))
            }
            _ => self.member(id)?.with_own_tasks(params),
        };
        let tag = message.meta(SUBSCRIPTION).and_then(|tag| Id::read(tag.raw));
        let is_wanted = tag
            .is_none_or(|tag| !self.pending.contains_key(&tag) || self.listens.contains_key(&tag));
        is_wanted.then(|| Vec::from_iter(renamed.map(|params| ("params", params))))
    }
}

/// The result of `resources/read` with another URI for this resource.
fn with_uri(result: &Outline<'_>, own: &str, shown: &str) -> Option<String> {
    let (contents, shown) = (result.get("contents")?.items()?, quoted(shown));
    let renamed = contents.iter().map(|item| match item.text("uri").as_deref() == Some(own) {
        true => item.with(&[("uri", Some(&shown))]),
        false => item.raw.to_owned(),
    });
    Some(result.with(&[("contents", Some(&format!("[{}]", Vec::from_iter(renamed).join(","))))]))
}
