//! One client's relay, from the HTTP request that goes in to the stream that comes out.

use std::sync::Arc;

use super::streams::{Sent, StreamReceiver, Streams};
use crate::answers;
use crate::hub::Hub;
use crate::message::{Id, Message};
use crate::served::Served;
use crate::upstream::Connection;

pub struct Conversation {
    pub served: Box<dyn Served>,
    pub streams: Arc<Streams>,
    pub servers: Connected,
}

pub enum Connected {
    One(Connection),
    Hub(Arc<Hub>),
}

/// A stream while a client reads it.
pub struct StreamReader {
    conversation: Arc<Conversation>,
    receiver: Option<StreamReceiver>,
}

impl Conversation {
    /// Relays a request. `None` if its id is in use.
    pub fn ask(
        self: &Arc<Self>,
        id: &Id,
        request: &Message<'_>,
        takes_events: bool,
    ) -> Option<StreamReader> {
        let (receiver, renumbered) = self.streams.open(id, request, takes_events)?;
        let reader = self.read(receiver);
        self.served.take(Ok(renumbered.as_deref().unwrap_or(request.line).into()));
        Some(reader)
    }

    /// Relays a notification or a reply.
    pub fn tell(&self, message: &Message<'_>) {
        self.served.take(Ok(message.line.into()));
        if let Some(id) = message.cancelled() {
            self.streams.end(&id);
        }
    }

    pub fn read(self: &Arc<Self>, receiver: StreamReceiver) -> StreamReader {
        StreamReader { conversation: Arc::clone(self), receiver: Some(receiver) }
    }

    pub async fn end(&self, why: &str) {
        self.served.end(why);
        self.streams.close();
        match &self.servers {
            Connected::One(connection) => connection.end().await,
            Connected::Hub(hub) => {
                let hub = Arc::clone(hub);
                let _is_stopping = tokio::task::spawn_blocking(move || hub.join()).await;
            }
        }
    }
}

impl StreamReader {
    pub async fn next(&mut self) -> Option<Sent> {
        self.receiver.as_mut()?.next().await
    }

    /// The id of the next event, by which a client of a session asks for the rest of the stream.
    pub fn event_id(&mut self) -> Option<String> {
        self.receiver
            .as_mut()
            .filter(|_| !self.conversation.streams.is_modern)
            .map(StreamReceiver::event_id)
    }
}

/// Since revision 2026-07-28, to close a stream is to cancel its request. Before, it is not.
impl Drop for StreamReader {
    fn drop(&mut self) {
        let Conversation { served, streams, .. } = &*self.conversation;
        if let Some(id) = self.receiver.take().and_then(|receiver| streams.release(receiver)) {
            served.take(Ok(answers::cancellation(&id, "the client closed its stream").into()));
        }
    }
}
