//! The sessions of revisions before 2026-07-28: opening one, listening to it, and replacing one
//! that the server has forgotten, which the client never notices.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::body::{Events, StreamPosition};
use super::fault::RemoteError;
use super::{Incoming, ORIGIN, Outgoing, Remote, RemoteState};
use crate::message::Message;
use crate::mirror::{LAST_EVENT, SESSION, VERSION};

const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const PATIENCE: Duration = Duration::from_secs(30);
const FAREWELL_PATIENCE: Duration = Duration::from_secs(2);
const MAX_SETTINGS: usize = 1000;

#[derive(Default)]
pub(super) struct RemoteSession {
    id: Option<HeaderValue>,
    version: OnceLock<HeaderValue>,
    /// Where messages go under HTTP+SSE, whose one stream carries every reply.
    pub old_endpoint: Option<Url>,
    is_lost: watch::Sender<bool>,
    has_listener: OnceLock<()>,
}

impl RemoteSession {
    pub fn headers(&self) -> HeaderMap {
        let known = [(SESSION, self.id.as_ref()), (VERSION, self.version.get())];
        known.into_iter().filter_map(|(name, value)| Some((name, value?.clone()))).collect()
    }

    pub fn is_named(&self) -> bool {
        self.id.is_some() || self.old_endpoint.is_some()
    }

    pub fn lose(&self) {
        self.is_lost.send_replace(true);
    }

    pub fn is_lost(&self) -> bool {
        *self.is_lost.borrow()
    }

    pub async fn lost(&self) {
        let _is_never_closed = self.is_lost.subscribe().wait_for(|is_lost| *is_lost).await.is_ok();
    }
}

impl RemoteState {
    /// Keeps what a new session would have to be told again.
    pub(super) fn remember(&mut self, message: &Message<'_>) {
        let subject = || message.params().and_then(|params| params.text("uri")).unwrap_or_default();
        match message.method.as_str() {
            "initialize" => self.greeting = Some(message.line.to_owned()),
            "logging/setLevel" | "resources/subscribe" if self.settings.len() < MAX_SETTINGS => {
                self.settings.insert(subject(), message.line.to_owned());
            }
            "resources/unsubscribe" => drop(self.settings.remove(&subject())),
            _ => {}
        }
    }
}

impl Remote {
    /// Sends `initialize`, by the older transport if the server knows no other.
    pub(super) async fn greet(
        self: &Arc<Self>,
        greeting: &Outgoing,
        completion: &watch::Receiver<Option<bool>>,
    ) -> Result<(), RemoteError> {
        let (session, response) = match self.post(greeting, None).await {
            Ok(response) => {
                let id = response.headers().get(SESSION).cloned();
                (self.begin(RemoteSession { id, ..RemoteSession::default() }), response)
            }
            Err(fault) if fault.suggests_old_transport() => {
                let opened = timeout(PATIENCE, self.open_old_transport()).await;
                let session = match opened {
                    Ok(Ok(Some(session))) => session,
                    Ok(Err(refusal)) => return Err(refusal),
                    _ => return Err(fault),
                };
                let response = self.post(greeting, Some(&session)).await?;
                (session, response)
            }
            Err(fault) => return Err(fault),
        };
        self.await_reply(response, Some(&session), completion).await
    }

    fn begin(&self, session: RemoteSession) -> Arc<RemoteSession> {
        let session = Arc::new(session);
        self.state.lock().session.replace(Arc::clone(&session)).inspect(|earlier| earlier.lose());
        session
    }

    pub(super) fn take_greeting(&self, reply: &Message<'_>) {
        let version = reply.result().and_then(|result| result.text("protocolVersion"));
        let Some(session) = self.state.lock().session.clone() else { return };
        match version.and_then(|version| version.try_into().ok()) {
            Some(version) => drop(session.version.set(version)),
            None if reply.result().is_none() => session.lose(),
            None => {}
        }
    }

    /// `None` if the server does not speak it either.
    async fn open_old_transport(
        self: &Arc<Self>,
    ) -> Result<Option<Arc<RemoteSession>>, RemoteError> {
        let mut events = match self.get(None, None).await {
            Ok(events) => events,
            Err(fault) if matches!(fault.status(), Some(401 | 403 | 429)) => return Err(fault),
            Err(_) => return Ok(None),
        };
        let named = loop {
            match events.next().await? {
                Some(event) if event.name == "endpoint" => break event.data,
                Some(event) if event.data.is_empty() => {}
                _ => return Ok(None),
            }
        };
        let own = self.endpoint.url();
        let url = own.join(named.trim()).ok().filter(|url| url.origin() == own.origin());
        let url = url.ok_or_else(|| {
            RemoteError::Unreachable("it wants its messages sent to another origin".into())
        })?;
        let session =
            self.begin(RemoteSession { old_endpoint: Some(url), ..RemoteSession::default() });
        let (remote, listened) = (Arc::clone(self), Arc::clone(&session));
        tokio::spawn(async move {
            let mut position = StreamPosition::default();
            tokio::select! {
                _ = remote.follow(&mut events, &mut position) => listened.lose(),
                () = listened.lost() => {}
            }
        });
        Ok(Some(session))
    }

    pub(super) async fn get(
        &self,
        session: Option<&RemoteSession>,
        after: Option<&str>,
    ) -> Result<Events, RemoteError> {
        let mut headers = session.map(RemoteSession::headers).unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        headers.extend(after.and_then(|id| Some((LAST_EVENT, HeaderValue::try_from(id).ok()?))));
        let response = self.endpoint.send(Method::GET, self.endpoint.url(), headers, None).await?;
        Events::of(RemoteError::check(response).await?)
    }

    /// Keeps the stream open on which the server speaks unasked, if it has one.
    pub(super) fn listen(self: &Arc<Self>, session: Arc<RemoteSession>) {
        if session.old_endpoint.is_some() || session.has_listener.set(()).is_err() {
            return;
        }
        let remote = Arc::clone(self);
        tokio::spawn(ORIGIN.scope(None, async move {
            tokio::select! {
                () = remote.keep_listening(&session) => {}
                () = session.lost() => {}
            }
        }));
    }

    async fn keep_listening(&self, session: &RemoteSession) {
        let (mut position, mut failures) = (StreamPosition::default(), 0);
        loop {
            let (began, before) = (Instant::now(), position.last_event.clone());
            match self.get(Some(session), before.as_deref()).await {
                Ok(mut events) => drop(self.follow(&mut events, &mut position).await),
                Err(fault) if matches!(fault.status(), Some(300..=400 | 403..=406 | 501)) => return,
                Err(_) => {}
            }
            let was_useful = position.last_event != before || began.elapsed() > PATIENCE;
            failures = if was_useful { 0 } else { failures + 1 };
            sleep(position.pause(failures)).await;
        }
    }

    /// The session to send in, which is a new one if the last was lost.
    pub(super) async fn live_session(
        self: &Arc<Self>,
    ) -> Result<Option<Arc<RemoteSession>>, RemoteError> {
        let turn = self.renewing.lock().await;
        let session = self.state.lock().session.clone();
        if !session.as_ref().is_some_and(|session| session.is_lost()) {
            return Ok(session);
        }
        drop(turn);
        // On a task of its own, so that a cancelled request leaves no session half open.
        let renewed = tokio::spawn(Arc::clone(self).renew()).await;
        renewed.unwrap_or_else(|error| Err(RemoteError::Unreachable(error.to_string())))
    }

    fn renew(
        self: Arc<Self>,
    ) -> BoxFuture<'static, Result<Option<Arc<RemoteSession>>, RemoteError>> {
        Box::pin(async move {
            let _turn = self.renewing.lock().await;
            let (session, greeting, settings) = {
                let state = self.state.lock();
                (state.session.clone(), state.greeting.clone(), state.settings.clone())
            };
            let Some(greeting) =
                greeting.filter(|_| session.as_ref().is_some_and(|it| it.is_lost()))
            else {
                return Ok(session);
            };
            let greeted = self.repeat(&greeting, None).await;
            let session = self.state.lock().session.clone();
            let Some(session) = session.filter(|session| greeted.is_ok() && !session.is_lost())
            else {
                self.state.lock().session.as_ref().inspect(|session| session.lose());
                return Err(match greeted {
                    Err(fault @ (RemoteError::Unreachable(_) | RemoteError::Renewal(_))) => fault,
                    Err(fault) if matches!(fault.status(), Some(401 | 403 | 429)) => fault,
                    _ => RemoteError::Unreachable(
                        "its session expired, and it gave no new one".into(),
                    ),
                });
            };
            self.pass_on(Incoming::Doubt);
            if let Ok(message) = Message::parse(INITIALIZED) {
                Arc::clone(&self).notify(self.outgoing(&message, true)).await;
            }
            let restoring = settings.values().map(|line| self.repeat(line, Some(&session)));
            futures_util::future::join_all(restoring).await;
            Ok(Some(session))
        })
    }

    /// Sends one of the client's earlier requests again, under an id of sneck's.
    async fn repeat(
        self: &Arc<Self>,
        line: &str,
        session: Option<&RemoteSession>,
    ) -> Result<(), RemoteError> {
        let unusable = || RemoteError::broken("did not answer");
        let id = format!("\"{}\"", crate::random_id("sneck-").map_err(|_| unusable())?);
        let line = Message::parse(line).map_err(|_| unusable())?.outline.with(&[("id", Some(&id))]);
        let outgoing = self.outgoing(&Message::parse(&line).map_err(|_| unusable())?, true);
        let completion = self.state.lock().expect_reply(&outgoing).ok_or_else(unusable)?;
        let mut completed = completion.clone();
        let exchange = async {
            match session {
                None => self.greet(&outgoing, &completion).await,
                Some(_) => {
                    self.await_reply(self.post(&outgoing, session).await?, session, &completion)
                        .await
                }
            }
        };
        let outcome = tokio::select! {
            outcome = exchange => outcome,
            _ = completed.changed() => Ok(()),
            () = sleep(PATIENCE) => Err(unusable()),
        };
        outgoing.id.and_then(|id| self.state.lock().awaited.remove(&id));
        outcome
    }

    pub(super) async fn end(&self, session: &RemoteSession) {
        let is_open = session.id.is_some() && !session.is_lost();
        session.lose();
        if is_open {
            let farewell =
                self.endpoint.send(Method::DELETE, self.endpoint.url(), session.headers(), None);
            let _expires_anyway = timeout(FAREWELL_PATIENCE, farewell).await;
        }
    }
}
