//! One message's way to the server, and its reply's way back.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response};
use sneck_http::sse::Event;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::body::{Events, StreamPosition, whole};
use super::endpoint::BOTH_TYPES;
use super::fault::RemoteError;
use super::session::RemoteSession;
use super::{ORIGIN, Outgoing, Remote};
use crate::mirror::media_type;

const GREETING_PATIENCE: Duration = Duration::from_secs(60);
const NOTIFY_PATIENCE: Duration = Duration::from_secs(30);
/// A stream that is read to its end leaves its connection for the next request.
const DRAIN_PATIENCE: Duration = Duration::from_secs(1);
const RESUME_ATTEMPTS: u32 = 3;
/// A server that asks to be polled may have nothing new for this long.
const POLL_PATIENCE: Duration = Duration::from_secs(600);

type Completion = watch::Receiver<Option<bool>>;

fn is_awaited(completion: &Completion) -> bool {
    completion.has_changed().is_ok() && completion.borrow().is_none()
}

impl Remote {
    /// Sees a request through to its one reply. `barrier` is dropped as soon as that has come.
    pub(super) async fn exchange(
        self: Arc<Self>,
        outgoing: Outgoing,
        mut completion: Completion,
        barrier: Option<watch::Sender<()>>,
    ) {
        let observer = completion.clone();
        let mut carrying = pin!(ORIGIN.scope(outgoing.id.clone(), async {
            if !outgoing.is_greeting() {
                return self.carry(&outgoing, &observer).await;
            }
            let greeted =
                timeout(GREETING_PATIENCE, Box::pin(self.greet(&outgoing, &observer))).await;
            greeted.unwrap_or_else(|_| {
                Err(RemoteError::broken("did not answer `initialize` within a minute"))
            })
        }));
        tokio::select! {
            biased;
            _ = completion.changed() => {
                drop(barrier);
                if observer.borrow().is_some() {
                    let _is_left_open = timeout(DRAIN_PATIENCE, carrying).await;
                }
            }
            carried = &mut carrying => {
                if let (Err(fault), Some(id), true) = (carried, &outgoing.id, is_awaited(&observer)) {
                    let _is_readable = self.deliver(fault.answer(id, &self.endpoint).as_bytes());
                }
            }
        }
    }

    async fn carry(
        self: &Arc<Self>,
        outgoing: &Outgoing,
        completion: &Completion,
    ) -> Result<(), RemoteError> {
        let mut session = None;
        if outgoing.mirrored.is_none() {
            session = self.live_session().await?;
        }
        let mut response = self.post(outgoing, session.as_deref()).await;
        // A server that does not know the session has not looked at the request.
        if let (Err(fault), Some(expired)) = (&response, &session)
            && expired.is_named()
            && fault.disowns_session()
        {
            expired.lose();
            session = self.live_session().await?;
            response = self.post(outgoing, session.as_deref()).await;
        }
        self.await_reply(response?, session.as_deref(), completion).await
    }

    pub(super) async fn post(
        &self,
        outgoing: &Outgoing,
        session: Option<&RemoteSession>,
    ) -> Result<Response, RemoteError> {
        let mut headers =
            outgoing.mirrored.clone().or(session.map(RemoteSession::headers)).unwrap_or_default();
        headers.insert(ACCEPT, HeaderValue::from_static(BOTH_TYPES));
        let url = session
            .and_then(|session| session.old_endpoint.as_ref())
            .unwrap_or(self.endpoint.url());
        RemoteError::check(
            self.endpoint.send(Method::POST, url, headers, Some(&outgoing.body)).await?,
        )
        .await
    }

    pub(super) async fn await_reply(
        &self,
        response: Response,
        session: Option<&RemoteSession>,
        completion: &Completion,
    ) -> Result<(), RemoteError> {
        if let Some(session) = session.filter(|session| session.old_endpoint.is_some()) {
            let _accepted = timeout(DRAIN_PATIENCE, whole(response)).await;
            let mut completion = completion.clone();
            return tokio::select! {
                biased;
                _ = completion.wait_for(Option::is_some) => Ok(()),
                () = session.lost() => Err(RemoteError::broken("ended its event stream before it replied")),
            };
        }
        let mut position = StreamPosition::default();
        if media_type(response.headers()) == "application/json" {
            position.unreadable = self.deliver(&whole(response).await?).err();
        } else {
            let mut events = Events::of(response)?;
            let mut ended = self.follow(&mut events, &mut position).await;
            if let Some(session) = session
                && is_awaited(completion)
                && position.last_event.is_some()
                && !events.is_spoiled
            {
                drop(events);
                ended = Box::pin(self.resume(session, &mut position, completion)).await;
            }
            ended?;
        }
        match position.unreadable {
            _ if !is_awaited(completion) => Ok(()),
            Some(why) => {
                Err(RemoteError::Broken(format!("sent a reply that cannot be read ({why})")))
            }
            None => Err(RemoteError::broken("ended its answer without a reply")),
        }
    }

    /// Delivers a stream's messages until it ends.
    pub(super) async fn follow(
        &self,
        events: &mut Events,
        position: &mut StreamPosition,
    ) -> Result<(), RemoteError> {
        while let Some(Event { name, data, id, retry_ms }) = events.next().await? {
            if matches!(name.as_str(), "" | "message") && !data.trim().is_empty() {
                position.unreadable = self.deliver(data.as_bytes()).err();
            }
            if let Some(id) = id {
                position.last_event = Some(id).filter(|id| !id.is_empty());
            }
            position.retry = retry_ms.map(Duration::from_millis).or(position.retry);
        }
        Ok(())
    }

    /// Asks for the rest of a stream, which repeats no request.
    async fn resume(
        &self,
        session: &RemoteSession,
        position: &mut StreamPosition,
        completion: &Completion,
    ) -> Result<(), RemoteError> {
        let (mut failures, mut progressed) = (0, Instant::now());
        while failures < RESUME_ATTEMPTS && progressed.elapsed() < POLL_PATIENCE {
            sleep(position.pause(failures)).await;
            let Some(before) = position.last_event.clone() else { break };
            let mut events = match self.get(Some(session), Some(&before)).await {
                Ok(events) => events,
                Err(fault) if matches!(fault.status(), Some(400 | 404 | 405)) => break,
                Err(_) => {
                    failures += 1;
                    continue;
                }
            };
            let ended = self.follow(&mut events, position).await;
            if events.is_spoiled || !is_awaited(completion) {
                return ended;
            }
            if position.last_event != Some(before) {
                (failures, progressed) = (0, Instant::now());
            } else if ended.is_err() || position.retry.is_none() {
                failures += 1;
            }
        }
        Err(RemoteError::broken(
            "cut its stream before it replied, and the stream could not be resumed",
        ))
    }

    /// Sends a notification or a reply. Nobody waits for an answer, so a failure goes to stderr.
    pub(super) async fn notify(self: Arc<Self>, outgoing: Outgoing) {
        let session = self.state.lock().session.clone().filter(|_| outgoing.mirrored.is_none());
        if session.as_ref().is_some_and(|session| session.is_lost()) {
            return;
        }
        let posted = timeout(NOTIFY_PATIENCE, self.post(&outgoing, session.as_deref())).await;
        match (posted, session) {
            (Ok(Ok(_)), Some(session)) if outgoing.method == "notifications/initialized" => {
                self.listen(session);
            }
            (Ok(Ok(_)), _) => {}
            (Ok(Err(fault)), _) => {
                tracing::warn!("{}", fault.text(&self.endpoint).trim_start_matches("sneck: "))
            }
            (Err(_), _) => {
                tracing::warn!("the server did not accept a notification or a reply in time")
            }
        }
    }
}
