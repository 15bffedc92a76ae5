//! A remote server as a pipe of lines: Streamable HTTP in both eras, and the older HTTP+SSE.
//!
//! Every request that goes in gets exactly one reply out, the server's or one that says what went
//! wrong, unless it is cancelled. What the lines say is the relay's business.

mod body;
mod endpoint;
mod exchange;
mod explain;
mod fault;
mod session;
mod target;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::Bytes;
pub(crate) use endpoint::Endpoint;
pub use endpoint::challenge;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
pub use sneck_oauth::{Account, ClientMetadataUrl, SignIn};
use sneck_proto::DoorMessage;
pub use target::{HeaderSources, RemoteServer, ServerUrl};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::timeout;

use self::session::RemoteSession;
use crate::lines::{Line, Sink, one_line};
use crate::message::{HEADER_MISMATCH, Id, Message, MessageKind, PROTOCOL_VERSION, Rejection};
use crate::relay::Relay;

/// How long a notification that the server is slow to accept holds up what follows it.
const ORDER_PATIENCE: Duration = Duration::from_secs(2);

tokio::task_local! {
    static ORIGIN: Option<Id>;
}

/// While a remote server's message is being relayed: the request on whose stream it came, if any.
pub(crate) fn origin() -> Option<Option<Id>> {
    ORIGIN.try_with(Clone::clone).ok()
}

pub(crate) enum Incoming<'a> {
    Line(Line<'a>),
    /// The server may have been replaced by one with other tools.
    Doubt,
}

type OnIncoming = Box<dyn Fn(Incoming<'_>) + Send + Sync>;

/// One conversation with a remote server.
pub(crate) struct Remote {
    endpoint: Arc<Endpoint>,
    runtime: Handle,
    on_incoming: OnceLock<OnIncoming>,
    state: Mutex<RemoteState>,
    /// Held while an expired session is replaced.
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct RemoteState {
    awaited: HashMap<Id, AwaitedReply>,
    /// Closes once the latest handshake or notification is through, and later messages may go.
    barrier: Option<watch::Receiver<()>>,
    session: Option<Arc<RemoteSession>>,
    /// The client's `initialize`, and the requests since that set something up, by what they set.
    greeting: Option<String>,
    settings: HashMap<String, String>,
}

/// A request that awaits its reply. To drop it is to close its stream.
struct AwaitedReply {
    method: String,
    is_modern: bool,
    /// sneck sent it, and the client never hears of it.
    is_own: bool,
    /// Whether the reply was a result.
    completed: watch::Sender<Option<bool>>,
}

struct Outgoing {
    id: Option<Id>,
    method: String,
    body: Bytes,
    /// Set for a message of revision 2026-07-28 or later, which belongs to no session.
    mirrored: Option<HeaderMap>,
    is_own: bool,
}

impl Remote {
    pub fn new(endpoint: Arc<Endpoint>, runtime: Handle) -> Arc<Self> {
        let (on_incoming, state, renewing) = Default::default();
        Arc::new(Self { endpoint, runtime, on_incoming, state, renewing })
    }

    pub fn tell(&self, on_incoming: impl Fn(Incoming<'_>) + Send + Sync + 'static) {
        self.on_incoming.get_or_init(|| Box::new(on_incoming));
    }

    pub fn tell_relay(&self, relay: &Arc<Relay>) {
        let relay = Arc::downgrade(relay);
        self.tell(move |incoming| match (relay.upgrade(), incoming) {
            (Some(relay), Incoming::Line(line)) => relay.take_from_server(line),
            (Some(relay), Incoming::Doubt) => relay.link.tell(&DoorMessage::ToolsChanged, ""),
            (None, _) => {}
        });
    }

    pub fn sink(self: &Arc<Self>) -> Sink {
        let remote = Arc::clone(self);
        Sink::carried_by(move |line| remote.send(line))
    }

    fn send(self: &Arc<Self>, line: &str) {
        let Ok(message) = Message::parse(line) else { return };
        let outgoing = self.outgoing(&message, false);
        let mut state = self.state.lock();
        if let Some(id) = message.cancelled() {
            let awaited = state.awaited.remove(&id);
            if awaited.map_or(state.greeting.is_none(), |awaited| awaited.is_modern) {
                return;
            }
        }
        if outgoing.mirrored.is_none() {
            state.remember(&message);
        }
        let completion = state.expect_reply(&outgoing);
        // The server may wait for a reply before it finishes the handshake.
        let earlier =
            state.barrier.clone().filter(|_| !matches!(message.kind, MessageKind::Reply(_)));
        let holds_up = matches!(message.kind, MessageKind::Notification) || outgoing.is_greeting();
        let barrier = holds_up.then(|| {
            let (barrier, passage) = watch::channel(());
            state.barrier = Some(passage);
            barrier
        });
        drop(state);

        let remote = Arc::clone(self);
        self.runtime.spawn(async move {
            if let Some(mut earlier) = earlier {
                let _closed = earlier.changed().await;
            }
            if let Some(completion) = completion {
                return remote.exchange(outgoing, completion, barrier).await;
            }
            let telling = tokio::spawn(remote.notify(outgoing));
            let _goes_on_alone = timeout(ORDER_PATIENCE, telling).await;
            drop(barrier);
        });
    }

    fn outgoing(&self, message: &Message<'_>, is_own: bool) -> Outgoing {
        let is_modern = message.meta(PROTOCOL_VERSION).is_some();
        Outgoing {
            id: if let MessageKind::Request(id) = &message.kind { Some(id.clone()) } else { None },
            method: message.method.clone(),
            body: Bytes::copy_from_slice(message.line.as_bytes()),
            mirrored: is_modern.then(|| self.endpoint.mirrors.headers(message)),
            is_own,
        }
    }

    fn pass_on(&self, incoming: Incoming<'_>) {
        self.on_incoming.get().inspect(|on_incoming| on_incoming(incoming));
    }

    /// Takes one message from the server, on whichever stream it came. Gives why it is unreadable.
    fn deliver(&self, bytes: &[u8]) -> Result<(), String> {
        let reject = |rejection: Rejection, line: Line<'_>| {
            // The relay answers the requests that a rejected reply was meant for.
            for id in
                rejection.ids.iter().filter(|_| rejection.looks_like_rpc && !rejection.has_method)
            {
                self.state.lock().awaited.remove(id);
            }
            if rejection.looks_like_rpc {
                self.pass_on(Incoming::Line(line));
            }
            Err(rejection.why)
        };
        let line = match one_line(bytes) {
            Ok(line) => line,
            Err(rejection) => return reject(rejection, one_line(bytes)),
        };
        let message = match Message::parse(&line) {
            Ok(message) => message,
            Err(rejection) => return reject(rejection, one_line(bytes)),
        };
        let MessageKind::Reply(id) = &message.kind else {
            self.pass_on(Incoming::Line(Ok(line.as_ref().into())));
            return Ok(());
        };
        let Some(awaited) = self.state.lock().awaited.remove(id) else {
            self.pass_on(Incoming::Line(Ok(line.as_ref().into())));
            return Ok(());
        };
        let mut amended = None;
        match (awaited.method.as_str(), awaited.is_modern) {
            ("initialize", false) => self.take_greeting(&message),
            ("tools/list", true) => amended = self.endpoint.mirrors.learn(&message),
            _ if message.error_code() == Some(HEADER_MISMATCH) => self.pass_on(Incoming::Doubt),
            _ => {}
        }
        if !awaited.is_own {
            self.pass_on(Incoming::Line(Ok(amended.as_deref().unwrap_or(&line).into())));
        }
        awaited.completed.send_replace(Some(message.result().is_some()));
        Ok(())
    }

    /// Closes every stream, and ends the server's session.
    pub async fn close(&self) {
        let barrier = self.state.lock().barrier.take();
        if let Some(mut barrier) = barrier {
            let _is_late = timeout(ORDER_PATIENCE, barrier.changed()).await;
        }
        let RemoteState { session, .. } = std::mem::take(&mut *self.state.lock());
        if let Some(session) = session {
            self.end(&session).await;
        }
        self.endpoint.finish_renewal().await;
    }
}

impl RemoteState {
    fn expect_reply(&mut self, outgoing: &Outgoing) -> Option<watch::Receiver<Option<bool>>> {
        let id = outgoing.id.clone()?;
        let (completed, completion) = watch::channel(None);
        let (method, is_modern) = (outgoing.method.clone(), outgoing.mirrored.is_some());
        self.awaited
            .insert(id, AwaitedReply { method, is_modern, is_own: outgoing.is_own, completed });
        Some(completion)
    }
}

impl Outgoing {
    fn is_greeting(&self) -> bool {
        self.method == "initialize" && self.id.is_some() && self.mirrored.is_none()
    }
}
