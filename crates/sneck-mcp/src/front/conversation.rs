//! One client's relay, from the HTTP request that goes in to the stream that comes out.

use std::sync::Arc;

use serde_json::json;

use super::program::Program;
use super::streams::{Sent, StreamReceiver, Streams};
use crate::message::{Id, Message};
use crate::relay::Relay;
use crate::remote::Remote;

pub struct Conversation {
    pub relay: Arc<Relay>,
    pub streams: Arc<Streams>,
    pub server: Connected,
}

pub enum Connected {
    Program(Program),
    Remote(Arc<Remote>),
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
        self.relay.take_from_client(Ok(renumbered.as_deref().unwrap_or(request.line).into()));
        Some(reader)
    }

    /// Relays a notification or a reply.
    pub fn tell(&self, message: &Message<'_>) {
        self.relay.take_from_client(Ok(message.line.into()));
        if let Some(id) = message.cancelled() {
            self.streams.end(&id);
        }
    }

    pub fn read(self: &Arc<Self>, receiver: StreamReceiver) -> StreamReader {
        StreamReader { conversation: Arc::clone(self), receiver: Some(receiver) }
    }

    pub async fn end(&self, why: &str) {
        self.relay.close(why);
        self.relay.close_server_input();
        self.streams.close();
        match &self.server {
            Connected::Program(program) => program.end().await,
            Connected::Remote(remote) => remote.close().await,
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
        let Conversation { relay, streams, .. } = &*self.conversation;
        if let Some(id) = self.receiver.take().and_then(|receiver| streams.release(receiver)) {
            let params =
                json!({ "requestId": id.json(), "reason": "the client closed its stream" });
            let cancel =
                json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
            relay.take_from_client(Ok(cancel.to_string().into()));
        }
    }
}
