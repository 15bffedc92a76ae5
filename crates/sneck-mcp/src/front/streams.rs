//! Sorts the relay's one stream of lines into the HTTP responses that they belong to.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::message::{Id, Message, MessageKind, PROGRESS, SUBSCRIPTION, with_meta};
use crate::mirror::Mirrors;

/// Past so many unread bytes a stream takes only its reply; far fewer while nobody reads it.
const MAX_BEHIND: usize = 32 << 20;
const MAX_UNATTENDED: usize = 1 << 20;
const MAX_RESUMABLE: usize = 64;

pub struct Streams {
    pub is_modern: bool,
    mirrors: Arc<Mirrors>,
    table: Mutex<StreamTable>,
}

struct StreamTable {
    /// By the id that the relay knows.
    requests: HashMap<Id, Stream>,
    progress: HashMap<Id, Id>,
    /// A session's stream for what belongs to no request, and its end while no GET holds that.
    standing: Option<StreamSender>,
    unclaimed: Option<StreamReceiver>,
    resumable: VecDeque<StreamReceiver>,
    serial: i64,
    readers: usize,
    last_used: Instant,
    is_closed: bool,
}

struct Stream {
    serial: i64,
    method: String,
    sender: StreamSender,
    takes_events: bool,
    progress: Option<Id>,
    /// The id and the progress token as the client wrote them, where they were replaced.
    own_id: Option<String>,
    own_progress: Option<String>,
}

pub struct Sent {
    pub line: String,
    pub is_reply: bool,
    pub error_code: Option<i32>,
}

struct StreamSender(UnboundedSender<Sent>, Arc<Backlog>);

pub struct StreamReceiver {
    serial: i64,
    request: Option<Id>,
    events: u64,
    queue: UnboundedReceiver<Sent>,
    backlog: Arc<Backlog>,
}

#[derive(Default)]
struct Backlog {
    behind: AtomicUsize,
    is_read: AtomicBool,
    has_overflowed: AtomicBool,
}

fn stream(serial: i64, request: Option<Id>) -> (StreamSender, StreamReceiver) {
    let ((sender, queue), backlog) = (unbounded_channel(), Arc::<Backlog>::default());
    (
        StreamSender(sender, Arc::clone(&backlog)),
        StreamReceiver { serial, request, events: 0, queue, backlog },
    )
}

impl StreamSender {
    fn is_read(&self) -> bool {
        self.1.is_read.load(Relaxed)
    }

    fn send(&self, line: String, message: &Message<'_>) {
        let is_reply = matches!(message.kind, MessageKind::Reply(_));
        let limit = if self.is_read() { MAX_BEHIND } else { MAX_UNATTENDED };
        if is_reply || self.1.behind.load(Relaxed) < limit {
            self.1.behind.fetch_add(line.len(), Relaxed);
            let _client_left =
                self.0.send(Sent { line, is_reply, error_code: message.error_code() });
        } else if !self.1.has_overflowed.swap(true, Relaxed) {
            tracing::warn!(
                "a client does not read its stream, so the server's messages are dropped"
            );
        }
    }
}

impl StreamReceiver {
    pub async fn next(&mut self) -> Option<Sent> {
        let sent = self.queue.recv().await?;
        self.backlog.behind.fetch_sub(sent.line.len(), Relaxed);
        Some(sent)
    }

    pub fn event_id(&mut self) -> String {
        self.events += 1;
        format!("{}-{}", self.serial, self.events)
    }
}

impl Streams {
    pub fn new(is_modern: bool, mirrors: Arc<Mirrors>) -> Self {
        let (standing, unclaimed) = (!is_modern).then(|| stream(0, None)).unzip();
        let (requests, progress, resumable) = Default::default();
        let last_used = Instant::now();
        let table = StreamTable {
            requests,
            progress,
            standing,
            unclaimed,
            resumable,
            serial: 0,
            readers: 0,
            last_used,
            is_closed: false,
        };
        Self { is_modern, mirrors, table: Mutex::new(table) }
    }

    /// Opens a request's stream. Clients without sessions may use the same ids and progress tokens
    /// at once, so their request is given back with unique ones.
    pub fn open(
        &self,
        id: &Id,
        request: &Message<'_>,
        takes_events: bool,
    ) -> Option<(StreamReceiver, Option<String>)> {
        let mut table = self.table.lock();
        table.serial += 1;
        let serial = table.serial;
        let id = if self.is_modern { Id::Number(serial) } else { id.clone() };
        if table.requests.contains_key(&id) {
            return None;
        }
        let token = request.meta(PROGRESS).map(|token| token.raw);
        let mut progress = token.and_then(Id::read);
        let (mut renumbered, mut own_id, mut own_progress) = (None, None, None);
        if self.is_modern {
            let mut params = None;
            if progress.as_ref().is_some_and(|token| table.progress.contains_key(token)) {
                let unique = Id::Text(format!("sneck-{serial}"));
                params = request
                    .params()
                    .and_then(|it| with_meta(it, PROGRESS, &unique.json().to_string()));
                (progress, own_progress) = (Some(unique), token.map(String::from));
            }
            let params = params.as_deref().or(request.params().map(|params| params.raw));
            renumbered = Some(
                request.outline.with(&[("id", Some(&serial.to_string())), ("params", params)]),
            );
            own_id = request.outline.get("id").map(|id| id.raw.to_owned());
        }
        let (sender, receiver) = stream(serial, Some(id.clone()));
        table.progress.extend(progress.clone().map(|token| (token, id.clone())));
        let method = request.method.clone();
        table.requests.insert(
            id,
            Stream { serial, method, sender, takes_events, progress, own_id, own_progress },
        );
        Some((table.attend(receiver), renumbered))
    }

    /// The stream that an event id names, or else the standing one. `None` if that is being read.
    pub fn claim(&self, last_event: Option<&str>) -> Option<StreamReceiver> {
        let mut table = self.table.lock();
        let serial = last_event.and_then(|id| id.split('-').next()?.parse().ok()).unwrap_or(0);
        let receiver = match table.resumable.iter().position(|receiver| receiver.serial == serial) {
            Some(position) => table.resumable.remove(position),
            None if serial == 0 => table.unclaimed.take(),
            None => None,
        };
        Some(table.attend(receiver?))
    }

    /// Takes back a stream that nobody reads any longer. Gives the request that this cancels.
    pub fn release(&self, receiver: StreamReceiver) -> Option<Id> {
        let mut table = self.table.lock();
        (table.readers, table.last_used) = (table.readers - 1, Instant::now());
        receiver.backlog.is_read.store(false, Relaxed);
        match receiver.request.clone() {
            Some(id) if self.is_modern => return table.remove(&id).map(|_| id),
            Some(_) if receiver.queue.is_closed() && receiver.queue.is_empty() => {}
            Some(_) => table.resumable.push_back(receiver),
            None => table.unclaimed = Some(receiver),
        }
        if table.resumable.len() > MAX_RESUMABLE {
            table.resumable.pop_front();
        }
        None
    }

    /// Ends a request's stream without a reply.
    pub fn end(&self, id: &Id) {
        self.table.lock().remove(id);
    }

    /// A request that comes after this still gets its stream, to be told why it is not served.
    pub fn close(&self) {
        let mut table = self.table.lock();
        (table.is_closed, table.standing) = (true, None);
    }

    pub fn is_closed(&self) -> bool {
        self.table.lock().is_closed
    }

    /// Marks the conversation as in use. False if it is over.
    pub fn touch(&self) -> bool {
        let mut table = self.table.lock();
        table.last_used = Instant::now();
        !table.is_closed
    }

    pub fn idle_for(&self) -> Option<Duration> {
        let table = self.table.lock();
        (table.readers == 0).then(|| table.last_used.elapsed())
    }

    pub fn route(&self, line: &str) {
        let Ok(message) = Message::parse(line) else { return };
        let mut table = self.table.lock();
        if let MessageKind::Reply(id) = &message.kind {
            let Some(stream) = table.remove(id) else { return };
            drop(table);
            if self.is_modern && stream.method == "tools/list" {
                self.mirrors.learn(&message);
            }
            return stream.sender.send(stream.as_the_client_knows(&message), &message);
        }
        match table.stream_for(&message, self.is_modern).filter(|stream| stream.takes_events) {
            Some(stream) => stream.sender.send(stream.as_the_client_knows(&message), &message),
            None => table.standing.iter().for_each(|sender| sender.send(line.into(), &message)),
        }
    }
}

impl StreamTable {
    fn attend(&mut self, receiver: StreamReceiver) -> StreamReceiver {
        self.readers += 1;
        receiver.backlog.is_read.store(true, Relaxed);
        receiver
    }

    fn remove(&mut self, id: &Id) -> Option<Stream> {
        let stream = self.requests.remove(id)?;
        stream.progress.as_ref().and_then(|token| self.progress.remove(token));
        Some(stream)
    }

    /// The request that a notification, or a request of the server's, belongs to.
    fn stream_for(&self, message: &Message<'_>, is_modern: bool) -> Option<&Stream> {
        if let Some(subscription) = message.meta(SUBSCRIPTION).filter(|_| is_modern) {
            return self.requests.get(&Id::read(subscription.raw.trim_matches('"'))?);
        }
        if let Some(origin) = crate::remote::origin() {
            return self.requests.get(&origin?);
        }
        if let Some(token) = message.param(PROGRESS) {
            return self.requests.get(self.progress.get(&Id::read(token.raw)?)?);
        }
        // A stdio server does not say. Without sessions, a guess could tell one client of another.
        let mut running = self.requests.values().filter(|it| it.method != "subscriptions/listen");
        if is_modern {
            let is_log = message.method == "notifications/message";
            return running.next().filter(|_| is_log && running.next().is_none());
        }
        let is_news =
            message.method.ends_with("/list_changed") || message.method.ends_with("/updated");
        if is_news && self.standing.as_ref().is_some_and(StreamSender::is_read) {
            return None;
        }
        running.filter(|it| it.takes_events && it.sender.is_read()).max_by_key(|it| it.serial)
    }
}

impl Stream {
    fn as_the_client_knows(&self, message: &Message<'_>) -> String {
        let Some(id) = self.own_id.as_deref() else { return message.line.to_owned() };
        let key = if matches!(message.kind, MessageKind::Reply(_)) { "result" } else { "params" };
        let content = message.outline.get(key);
        let restored = content.and_then(|content| match &self.own_progress {
            Some(token) if key == "params" && content.get(PROGRESS).is_some() => {
                Some(content.with(&[(PROGRESS, Some(token))]))
            }
            _ if message.cancelled().is_some() => Some(content.with(&[("requestId", Some(id))])),
            _ => with_meta(content, SUBSCRIPTION, id),
        });
        let content = restored.as_deref().or(content.map(|content| content.raw));
        let own =
            message.outline.get("id").map(|theirs| if key == "result" { id } else { theirs.raw });
        message.outline.with(&[("id", own), (key, content)])
    }
}
