//! The relay between one client and one server, whatever carries their lines.
//!
//! Each direction has a reader that judges and forwards in line, which is the fast path. Whatever
//! has to wait (for a person, or for the server's tool list) moves to a thread of its own, because
//! cancels, pings and replies share the pipe.

mod batch;
mod elicit;
mod from_client;
mod from_server;
mod hold;
pub mod listing;
mod rounds;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use parking_lot::Mutex;
use sneck_core::{CallKind, Outcome, ToolName};
use sneck_door::{Link, LinkError, refusal_text};
use sneck_proto::{DoorMessage, Permit, Ruling, Submission, Welcome};

use crate::answers;
use crate::lines::Sink;
use crate::message::{Id, Message};

pub struct Relay {
    pub link: Link,
    settings: Welcome,
    server_name: String,
    client: Sink,
    server: Sink,
    tables: Mutex<Tables>,
}

/// The sender of a request. Both sides count their ids from 0, so ids are kept apart by it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Requester {
    Client,
    Server,
}

#[derive(Default)]
struct Tables {
    pending: HashMap<(Requester, Id), Pending>,
    tickets: u64,
    /// Calls that wait, in order, for the server's tool list.
    backlog: Option<VecDeque<ActionRequest>>,
    own_lists: HashMap<Id, Sender<String>>,
    /// Our questions to the person, by request id or by `requestState`.
    questions: HashMap<Id, elicit::Question>,
    client_elicits: bool,
    tasks: HashMap<String, Running>,
    next_rounds: VecDeque<rounds::NextRound>,
    /// Why requests from the client can no longer be served.
    closed: Option<String>,
    client_left: bool,
    requests_seen: bool,
}

struct Pending {
    /// Tells this request from a later one with the same id.
    ticket: u64,
    method: String,
    stage: Stage,
    is_first_page: bool,
    /// The task that the request asks about.
    task: Option<String>,
}

enum Stage {
    Judging,
    Held { approval: String, seq: u64 },
    Forwarded(Option<Running>),
}

/// An action that has gone ahead.
#[derive(Clone)]
struct Running {
    permit: Arc<Permit>,
    tool: ToolName,
    started: Instant,
}

impl Running {
    fn new(permit: Permit, tool: ToolName) -> Self {
        Self { permit: Arc::new(permit), tool, started: Instant::now() }
    }
}

/// A request that is an action.
struct ActionRequest {
    request: OpenRequest,
    submission: Submission,
    line: String,
}

#[derive(Clone)]
struct OpenRequest {
    side: Requester,
    id: Id,
    ticket: u64,
    method: String,
    modern: bool,
}

/// What the relay still waits for.
pub struct Outstanding {
    /// Calls that have not reached the server yet.
    pub unforwarded: usize,
    pub calls: usize,
    pub requests: usize,
}

impl Requester {
    fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }

    fn name(self) -> &'static str {
        if self == Self::Client { "client" } else { "server" }
    }

    fn action_methods(self) -> &'static [&'static str] {
        match self {
            Self::Client => &["tools/call", "resources/read", "prompts/get"],
            Self::Server => &["sampling/createMessage", "elicitation/create"],
        }
    }
}

impl Relay {
    pub fn new(link: Link, server_name: String, client: Sink, server: Sink) -> Arc<Self> {
        Arc::new(Self {
            settings: link.welcome(),
            link,
            server_name,
            client,
            server,
            tables: Mutex::default(),
        })
    }

    fn sink(&self, side: Requester) -> &Sink {
        if side == Requester::Client { &self.client } else { &self.server }
    }

    /// Sends sneck's own answer. The server's reader must never wait on the server's stdin, which
    /// may be full just because the server waits for that reader.
    fn answer(self: &Arc<Self>, side: Requester, line: String) {
        match side {
            Requester::Client => self.client.send(&line),
            Requester::Server => self.in_background(move |relay| relay.server.send(&line)),
        }
    }

    fn in_background(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let relay = Arc::clone(self);
        if let Err(error) = std::thread::Builder::new().spawn(move || work(&relay)) {
            self.close(&format!("sneck: [overloaded] no thread can be started: {error}"));
        }
    }

    /// Enters a request in its table, or answers it if it cannot be served.
    fn admit(
        self: &Arc<Self>,
        side: Requester,
        id: &Id,
        message: &Message<'_>,
        stage: Stage,
    ) -> Option<OpenRequest> {
        let mut tables = self.tables.lock();
        tables.requests_seen |= side == Requester::Client;
        let key = (side, id.clone());
        let (code, why) = match &tables.closed {
            Some(why) if side == Requester::Client => (answers::PEER_GONE, why.clone()),
            _ if side == Requester::Server && tables.client_left => {
                (answers::PEER_GONE, "sneck: the client has left".into())
            }
            _ if tables.pending.contains_key(&key) => (
                crate::message::INVALID_REQUEST,
                "sneck: [unreadable] this id is in use by a request in flight".into(),
            ),
            _ => {
                tables.tickets += 1;
                let (ticket, method) = (tables.tickets, message.method.clone());
                let is_first_page =
                    message.param("cursor").is_none_or(|cursor| cursor.raw == "null");
                let task = message.params().and_then(|params| params.text("taskId"));
                tables.pending.insert(
                    key,
                    Pending { ticket, method: method.clone(), stage, is_first_page, task },
                );
                return Some(OpenRequest {
                    side,
                    id: id.clone(),
                    ticket,
                    method,
                    modern: message.modern_meta().is_some(),
                });
            }
        };
        drop(tables);
        self.answer(side, answers::error(Some(id), code, &why));
        None
    }

    /// Moves a request on, or with `None` ends it. False if it was cancelled or answered meanwhile.
    fn advance(&self, request: &OpenRequest, stage: Option<Stage>) -> bool {
        let (mut tables, key) = (self.tables.lock(), (request.side, request.id.clone()));
        let Some(pending) = tables.pending.get_mut(&key).filter(|it| it.ticket == request.ticket)
        else {
            return false;
        };
        match stage {
            Some(stage) => pending.stage = stage,
            None => drop(tables.pending.remove(&key)),
        }
        true
    }

    fn refuse(self: &Arc<Self>, request: &OpenRequest, text: &str) {
        if self.advance(request, None) {
            self.answer(
                request.side,
                answers::refusal(&request.id, &request.method, request.modern, text),
            );
        }
    }

    /// The only way by which an action reaches its receiver.
    fn carry_out(
        self: &Arc<Self>,
        request: OpenRequest,
        submission: Submission,
        line: &str,
        ruling: Result<Ruling, LinkError>,
    ) {
        match ruling {
            Ok(Ruling::Permitted(permit)) => {
                let running = Running::new(permit, submission.tool);
                if self.advance(&request, Some(Stage::Forwarded(Some(running.clone())))) {
                    self.sink(request.side.other()).send(line);
                } else {
                    self.report(&running, Outcome::Cancelled, "");
                }
            }
            Ok(Ruling::Held(held)) => {
                self.hold(ActionRequest { request, submission, line: line.into() }, held)
            }
            other => self.refuse(&request, &refusal_text(other)),
        }
    }

    fn report(&self, running: &Running, outcome: Outcome, result: &str) {
        self.link.report(&running.permit, outcome, Some(running.started.elapsed()), result);
    }

    fn method_action(&self, method: &str) -> Submission {
        Submission {
            kind: CallKind::Method,
            ..Submission::tool(ToolName::new(&self.server_name, method))
        }
    }

    /// Ends a request that its sender has cancelled. Returns whether the receiver has seen it.
    fn cancel(&self, side: Requester, cancellation: &Message<'_>) -> bool {
        let id = cancellation.param("requestId").and_then(|id| Id::read(id.raw));
        let pending = id.and_then(|id| self.tables.lock().pending.remove(&(side, id)));
        pending.is_none_or(|pending| self.abandon(pending.stage, Outcome::Cancelled))
    }

    /// Returns whether the request had been forwarded.
    fn abandon(&self, stage: Stage, outcome: Outcome) -> bool {
        match stage {
            Stage::Judging => false,
            Stage::Held { approval, seq } => {
                let _expires_anyway = self.link.ask(&DoorMessage::Withdraw { approval }, "");
                self.link.report_unrun(seq, Outcome::Cancelled);
                false
            }
            Stage::Forwarded(running) => {
                running.inspect(|running| self.report(running, outcome, ""));
                true
            }
        }
    }

    /// Records a message that is no action, if it was dropped or the policy asks for all of them.
    fn note(&self, side: Requester, method: &str, line: &str, fault: Option<&str>) {
        if fault.is_some() || self.settings.record_all_messages {
            let method = if method.is_empty() {
                "a message"
            } else {
                sneck_core::text::prefix(method, 1000)
            };
            let (from_server, fault) = (side == Requester::Server, fault.map(String::from));
            self.link.tell(&DoorMessage::Note { method: method.into(), from_server, fault }, line);
        }
    }

    /// Answers a side's requests with an error: all of them, or those that `chosen` picks.
    fn fail(
        self: &Arc<Self>,
        side: Requester,
        why: &str,
        chosen: impl Fn(&Id, &Pending) -> bool,
        code: i32,
    ) {
        let mut tables = self.tables.lock();
        let mut failed: Vec<_> =
            tables.pending.extract_if(|(from, id), it| *from == side && chosen(id, it)).collect();
        drop(tables);
        failed.sort_by_key(|(_, pending)| pending.ticket);
        for ((_, id), pending) in failed {
            self.answer(side, answers::error(Some(&id), code, why));
            self.abandon(pending.stage, Outcome::Error);
        }
    }

    /// From now on the client's requests get this error, and those that have not run never will.
    pub fn refuse_further(self: &Arc<Self>, why: &str) {
        self.tables.lock().closed.get_or_insert_with(|| why.to_owned());
        self.fail(
            Requester::Client,
            why,
            |_, it| !matches!(it.stage, Stage::Forwarded(_)),
            answers::PEER_GONE,
        );
    }

    /// As [`Self::refuse_further`], for the requests that are running too.
    pub fn close(self: &Arc<Self>, why: &str) {
        self.refuse_further(why);
        self.tables.lock().own_lists.clear();
        self.fail(Requester::Client, why, |_, _| true, answers::PEER_GONE);
    }

    pub fn client_left(self: &Arc<Self>) {
        self.tables.lock().client_left = true;
        self.fail(Requester::Server, "sneck: the client has left", |_, _| true, answers::PEER_GONE);
    }

    pub fn close_server_input(&self) {
        self.server.close();
    }

    pub fn has_seen_a_request(&self) -> bool {
        self.tables.lock().requests_seen
    }

    pub fn outstanding(&self) -> Outstanding {
        let tables = self.tables.lock();
        // A probe may never be answered, and a subscription only ends with the connection.
        let awaited = tables.pending.iter().filter(|((side, _), pending)| {
            *side == Requester::Client
                && !matches!(pending.method.as_str(), "server/discover" | "subscriptions/listen")
        });
        let count = |counts: fn(&Stage) -> bool| {
            awaited.clone().filter(|(_, it)| counts(&it.stage)).count()
        };
        Outstanding {
            unforwarded: count(|stage| !matches!(stage, Stage::Forwarded(_))),
            calls: count(|stage| !matches!(stage, Stage::Forwarded(None))),
            requests: count(|_| true),
        }
    }
}

/// What the gate judges of a request: a tool's arguments, or another method's parameters.
fn subject<'a>(message: &Message<'a>) -> std::borrow::Cow<'a, str> {
    if message.method == "tools/call" {
        return message
            .param("arguments")
            .map(|it| it.raw)
            .filter(|raw| *raw != "null")
            .unwrap_or_default()
            .into();
    }
    // These differ between the tries and rounds of one request.
    let passing = [("_meta", None), ("requestState", None), ("inputResponses", None)];
    message.params().map(|params| params.with(&passing)).unwrap_or_default().into()
}
