//! The client's messages: answered by the hub, sent to one server, or to all.

use std::io::Read;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use sneck_core::text::shortened;

use super::list::{List, quoted};
use super::names::with_tasks;
use super::{Hub, MemberId, Pending, Request, Tables};
use crate::answers::{self, BAD_REPLY, PEER_GONE};
use crate::lines::{Line, Lines};
use crate::message::{
    INVALID_PARAMS, INVALID_REQUEST, Id, METHOD_NOT_FOUND, Message, MessageKind, PROGRESS,
    PROTOCOL_VERSION, Rejection, STATELESS_REVISION, SUBSCRIPTION, UNSUPPORTED_VERSION,
};

/// Where a request names what it is about: the list, the key, and the member that holds the key.
type Subject = (List, &'static str, Option<&'static str>);

fn subject(request: &Message<'_>) -> Option<Subject> {
    let in_session = request.meta(PROTOCOL_VERSION).is_none();
    Some(match request.method.as_str() {
        "tools/call" => (List::Tools, "name", None),
        "prompts/get" => (List::Prompts, "name", None),
        "resources/read" => (List::Resources, "uri", None),
        "resources/subscribe" | "resources/unsubscribe" if in_session => {
            (List::Resources, "uri", None)
        }
        "completion/complete" if request.param("ref")?.get("uri").is_some() => {
            (List::Resources, "uri", Some("ref"))
        }
        "completion/complete" => (List::Prompts, "name", Some("ref")),
        "tasks/get" | "tasks/update" | "tasks/cancel" => (List::Tasks, "taskId", None),
        "tasks/result" if in_session => (List::Tasks, "taskId", None),
        _ => return None,
    })
}

/// The parameters of a request of the hub's own that it makes on the client's behalf.
fn on_behalf(request: &Message<'_>) -> Value {
    let meta = request.modern_meta().and_then(|meta| serde_json::to_value(meta).ok());
    let mut meta = meta.and_then(|meta| meta.as_object().cloned()).unwrap_or_default();
    meta.remove(PROGRESS);
    if meta.is_empty() { Map::new().into() } else { json!({ "_meta": meta }) }
}

impl Hub {
    /// Returns when the client's output ends.
    pub fn read_client(self: &Arc<Self>, input: impl Read) {
        let mut lines = Lines::new(input);
        while let Some(line) = lines.next() {
            self.take_from_client(line);
        }
        self.relays().iter().for_each(|relay| relay.client_left());
    }

    pub(super) fn take_from_client(self: &Arc<Self>, line: Line<'_>) {
        let parsed = line.as_ref().map(|line| Message::parse(line));
        match parsed.as_ref().map_err(|it| *it).and_then(Result::as_ref) {
            Ok(message) => match &message.kind {
                MessageKind::Request(id) => self.take_request(id, message),
                MessageKind::Notification => self.take_notification(message),
                MessageKind::Reply(id) => self.take_answer(id, message),
            },
            Err(rejection) => {
                self.drop_unread(rejection);
                answers::rejection(rejection).iter().for_each(|answer| self.client.send(answer));
            }
        }
    }

    pub(super) fn drop_unread(&self, rejection: &Rejection) {
        tracing::warn!("a message from the client was dropped: {}", rejection.why);
        let why = format!("sneck: [unreadable] the client's reply was dropped: {}", rejection.why);
        for id in rejection.ids.iter().filter(|_| !rejection.has_method) {
            let Some(question) = self.tables.lock().questions.remove(id) else { continue };
            self.pass_now(question.member, &answers::error(Some(&question.id), BAD_REPLY, &why));
        }
    }

    fn admit(&self, id: &Id, message: &Message<'_>) -> Result<Request, String> {
        let version = message.param("_meta").and_then(|meta| meta.text(PROTOCOL_VERSION));
        if let Some(requested) = version.as_ref().filter(|it| *it != STATELESS_REVISION) {
            let data = json!({ "supported": [STATELESS_REVISION], "requested": requested });
            let error = json!({ "code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data });
            return Err(json!({ "jsonrpc": "2.0", "id": id.json(), "error": error }).to_string());
        }
        let mut tables = self.tables.lock();
        if let Some(why) = &tables.closed {
            return Err(answers::error(Some(id), PEER_GONE, why));
        }
        if tables.pending.contains_key(id) {
            let why = "sneck: [unreadable] this id is in use by a request in flight";
            return Err(answers::error(Some(id), INVALID_REQUEST, why));
        }
        let pending = Pending {
            ticket: tables.next_serial(),
            member: None,
            progress: message.meta(PROGRESS).and_then(|token| Id::read(token.raw)),
            is_standing: message.method == "subscriptions/listen",
            alias: None,
        };
        let request =
            Request { id: id.clone(), ticket: pending.ticket, is_modern: version.is_some() };
        tables.pending.insert(id.clone(), pending);
        Ok(request)
    }

    fn take_request(self: &Arc<Self>, id: &Id, message: &Message<'_>) {
        let request = match self.admit(id, message) {
            Ok(request) => request,
            Err(refusal) => return self.client.send(&refusal),
        };
        self.note_era(&request, message);
        let done = || answers::result(id, false, json!({}));
        match (message.method.as_str(), request.is_modern) {
            ("initialize", false) => {
                let revision = message.agreed_revision();
                self.in_background(move |hub| hub.answer_initialize(&request, revision));
            }
            ("server/discover", true) => {
                _ = self.in_background(move |hub| hub.answer_discover(&request))
            }
            ("ping", false) => self.reply(&request, &done()),
            ("logging/setLevel", false) => {
                self.set_log_level(message);
                self.reply(&request, &done());
            }
            ("subscriptions/listen", true) => {
                let line = message.line.to_owned();
                self.in_background(move |hub| hub.listen(&request, line));
            }
            (method, _) => match List::of(method) {
                Some(_) if message.param("cursor").is_some_and(|it| it.raw != "null") => {
                    let why = "the hub gives each list as one page, so it takes no cursor";
                    self.reply(&request, &answers::error(Some(id), INVALID_PARAMS, why));
                }
                Some(list) if list != List::Tasks || !request.is_modern => {
                    let params = on_behalf(message);
                    self.in_background(move |hub| hub.answer_list(&request, list, &params));
                }
                _ => self.route(request, message, false),
            },
        }
    }

    /// Sends a request to the one server that it is about.
    fn route(self: &Arc<Self>, request: Request, message: &Message<'_>, is_fresh: bool) {
        let refuse =
            |code, why: &str| self.reply(&request, &answers::error(Some(&request.id), code, why));
        let named = subject(message).and_then(|(list, key, within)| {
            let holder = within.map_or(message.params(), |within| message.param(within))?;
            Some((list, holder.get(key)?, holder.text(key)?))
        });
        let mut tables = self.tables.lock();
        let Some((list, written, shown)) = named else {
            if let Some(member) = tables.sole() {
                return self.forward(tables, &request, member, message.line);
            }
            drop(tables);
            return match subject(message) {
                Some(_) => refuse(INVALID_PARAMS, "sneck: [unreadable] the request names nothing"),
                None => refuse(METHOD_NOT_FOUND, "Method not found"),
            };
        };
        let Some((member, name)) = tables.owner(list, &shown, is_fresh) else {
            drop(tables);
            if is_fresh || list == List::Tasks {
                let why = format!(
                    "sneck: [no-server] `{}` leads to none of the hub's servers, or to several; name it as it is listed",
                    shortened(&shown, 200)
                );
                return match list {
                    List::Tools => {
                        let refusal =
                            answers::refusal(&request.id, "tools/call", request.is_modern, &why);
                        self.reply(&request, &refusal)
                    }
                    _ => refuse(INVALID_PARAMS, &why),
                };
            }
            let (line, params) = (message.line.to_owned(), on_behalf(message));
            self.in_background(move |hub| {
                hub.refresh_for_routing(list, &params);
                Message::parse(&line)
                    .into_iter()
                    .for_each(|it| hub.route(request.clone(), &it, true));
            });
            return;
        };
        tables.note_resource(&request, &message.method, member, (name, &shown));
        self.forward(tables, &request, member, &message.replacing(written, &quoted(name)));
    }

    fn refresh_for_routing(self: &Arc<Self>, list: List, params: &Value) {
        if list.has_uris() {
            self.wait_for_members(|_| false);
            // A change that is announced meanwhile takes this back.
            self.tables.lock().knows_resources = true;
            self.refresh(List::Templates, params);
        }
        self.refresh(list, params);
    }

    fn forward(
        &self,
        mut tables: parking_lot::MutexGuard<'_, Tables>,
        request: &Request,
        member: MemberId,
        line: &str,
    ) {
        if let Err(why) = tables.running(member) {
            drop(tables);
            return self.reply(request, &answers::error(Some(&request.id), PEER_GONE, &why));
        }
        let Some(pending) = tables.pending_of(request) else { return };
        pending.member = Some(member);
        drop(tables);
        self.deliver(member, Some(&request.id), line);
    }

    fn set_log_level(&self, request: &Message<'_>) {
        let params = json!({ "level": request.params().and_then(|params| params.text("level")) });
        let mut tables = self.tables.lock();
        let logging = tables.unbridged().filter(|member| member.offers("logging"));
        let logging = Vec::from_iter(logging.map(|member| member.id));
        let line = answers::request(&self.new_id(&mut tables), &request.method, &params);
        tables.log_level = Some(params);
        drop(tables);
        logging.into_iter().for_each(|member| self.deliver(member, None, &line));
    }

    /// Every server gets it under the client's id, with which it then tags its notifications.
    fn listen(&self, request: &Request, line: String) {
        self.wait_for_members(|_| false);
        let wishes =
            Message::parse(&line).ok().and_then(|it| Some(it.param("notifications")?.decode()));
        let wishes = wishes.unwrap_or_else(|| json!({}).into());
        let params =
            json!({ "notifications": wishes, "_meta": { SUBSCRIPTION: request.id.json() } });
        self.client
            .send(&answers::notification("notifications/subscriptions/acknowledged", &params));
        let mut tables = self.tables.lock();
        if tables.pending_of(request).is_none() {
            return;
        }
        let each =
            Vec::from_iter(tables.unbridged().map(|it| (it.id, tables.listen_for(it.id, &line))));
        tables.listens.insert(request.id.clone(), line);
        drop(tables);
        each.iter().for_each(|(member, line)| self.deliver(*member, None, line));
    }

    fn take_notification(&self, message: &Message<'_>) {
        let mut tables = self.tables.lock();
        let all = |tables: &Tables| Vec::from_iter(tables.unbridged().map(|member| member.id));
        let receivers = match (message.method.as_str(), message.cancelled()) {
            (_, Some(id)) => match tables.pending.remove(&id).map(|pending| pending.member) {
                Some(Some(member)) => {
                    Vec::from_iter((!tables.unqueue(member, &id)).then_some(member))
                }
                Some(None) if tables.listens.remove(&id).is_some() => all(&tables),
                _ => Vec::new(),
            },
            ("notifications/progress", _) => {
                let token = message.param(PROGRESS).and_then(|token| Id::read(token.raw));
                let question = token.and_then(|token| tables.questions.get(&token));
                let Some((question, params)) = question.zip(message.params()) else { return };
                let params = params.with(&[(PROGRESS, question.progress.as_deref())]);
                let member = question.member;
                drop(tables);
                return self.pass_now(member, &message.outline.with(&[("params", Some(&params))]));
            }
            ("notifications/initialized", _) if tables.is_initialized => Vec::new(),
            ("notifications/initialized", _) => {
                tables.is_initialized = true;
                all(&tables)
            }
            ("notifications/roots/list_changed", _) => all(&tables),
            _ => Vec::from_iter(tables.sole()),
        };
        drop(tables);
        receivers.into_iter().for_each(|member| self.deliver(member, None, message.line));
    }

    fn take_answer(&self, id: &Id, reply: &Message<'_>) {
        let mut tables = self.tables.lock();
        let Some(question) = tables.questions.remove(id) else { return };
        let Some(member) = tables.member(question.member) else { return };
        let own = |task: &str| member.unqualified(List::Tasks, task).unwrap_or(task).to_owned();
        // A task that the client itself begins for the answer is not the member's to name.
        let result = reply.result().filter(|it| it.get("task").is_none());
        let result = result.and_then(|result| with_tasks(result, &own));
        drop(tables);
        let result = result.as_deref().or(reply.result().map(|result| result.raw));
        let id = question.id.json().to_string();
        self.pass_now(
            question.member,
            &reply.outline.with(&[("id", Some(&id)), ("result", result)]),
        );
    }

    /// Past the backlog, since a server may wait for this before it finishes its greeting.
    fn pass_now(&self, id: MemberId, line: &str) {
        let relay = self.tables.lock().member(id).and_then(|member| member.relay.clone());
        relay.inspect(|relay| self.pass(relay, None, line));
    }
}

impl Tables {
    /// Takes a request out of a backlog. False if the member has it already.
    fn unqueue(&mut self, member: MemberId, request: &Id) -> bool {
        let backlog = self.member(member).and_then(|member| member.backlog.as_mut());
        let taken = backlog.and_then(|backlog| {
            backlog.remove(backlog.iter().position(|(id, _)| id.as_ref() == Some(request))?)
        });
        taken.is_some()
    }

    /// Keeps what is needed to give a resource's news under the URI that the client used.
    fn note_resource(
        &mut self,
        request: &Request,
        method: &str,
        member: MemberId,
        (own, shown): (&str, &str),
    ) {
        match (method, self.member(member)) {
            ("resources/subscribe", Some(member)) => _ = member.subscribed.insert(own.to_owned()),
            ("resources/unsubscribe", Some(member)) => _ = member.subscribed.remove(own),
            ("resources/read", _) if own != shown => {
                self.pending_of(request).into_iter().for_each(|it| it.alias = Some(own.to_owned()));
            }
            _ => {}
        }
    }
}
