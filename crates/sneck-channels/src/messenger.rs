//! The life of a message: posted, waited on, and updated once its approval has ended.

use std::collections::HashMap;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Weak};

use anyhow::Result;
use sneck_policy::ChannelSettings;
use sneck_secrets::SecretStore;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, oneshot};
use tokio::time::{sleep, timeout};

use crate::connection::Connection;
use crate::event::{Event, Inbox, Progress};
use crate::{Question, web};

const UPDATE_ATTEMPTS: usize = 5;

/// A channel's messages share one connection, since Slack sends a click to any of an app's sockets.
type SharedConnection = Arc<Mutex<Weak<Connection>>>;

/// None of its methods waits for the network.
pub struct Messenger {
    runtime: Runtime,
    store: SecretStore,
    inbox: Inbox,
    connections: HashMap<ChannelSettings, SharedConnection>,
}

/// One question in one channel.
pub struct Delivery(oneshot::Sender<String>);

impl Delivery {
    /// Takes the buttons away, and shows this in their place.
    pub fn end(self, ending: String) {
        let _has_ended = self.0.send(ending);
    }
}

impl Messenger {
    pub fn new(home: &Path, tell: impl Fn(Event) + Send + Sync + 'static) -> Result<Self> {
        Ok(Self {
            runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            store: SecretStore::new(home),
            inbox: Inbox(Arc::new(tell)),
            connections: HashMap::new(),
        })
    }

    /// With a `handle`, the message has been posted already.
    pub fn deliver(
        &mut self,
        channel: &ChannelSettings,
        question: Question,
        handle: Option<String>,
    ) -> Delivery {
        let message = Message {
            connection: Arc::clone(self.connections.entry(channel.clone()).or_default()),
            channel: channel.clone(),
            store: self.store.clone(),
            inbox: self.inbox.clone(),
            question,
        };
        let (end, ending) = oneshot::channel();
        self.runtime.spawn(async move {
            message.live(handle, ending).await;
            message.tell(Progress::Ended);
        });
        Delivery(end)
    }
}

struct Message {
    connection: SharedConnection,
    channel: ChannelSettings,
    store: SecretStore,
    inbox: Inbox,
    question: Question,
}

impl Message {
    async fn live(&self, handle: Option<String>, ending: oneshot::Receiver<String>) -> Option<()> {
        let mut ending = pin!(async { ending.await.unwrap_or_default() });
        let mut pauses = web::pauses();
        let (connection, handle) = loop {
            let mut attempt = pin!(self.post(handle.clone()));
            let posted = tokio::select! {
                posted = &mut attempt => posted,
                // The message may be on its way, and must not keep its buttons.
                ending = &mut ending => {
                    let (connection, handle) = timeout(web::PATIENCE, attempt).await.ok()?.ok()?;
                    return self.end(&connection, &handle, &ending).await;
                }
            };
            match posted {
                Ok(posted) => break posted,
                Err(error) => self.tell(Progress::Failed(format!("{error:#}"))),
            }
            if timeout(pauses.next()?, &mut ending).await.is_ok() {
                return None;
            }
        };
        self.tell(Progress::Posted(handle.clone()));
        let ending = tokio::select! {
            ending = &mut ending => ending,
            () = connection.poll(&handle, &self.question) => ending.await,
        };
        self.end(&connection, &handle, &ending).await
    }

    async fn post(&self, handle: Option<String>) -> Result<(Arc<Connection>, String)> {
        let mut shared = self.connection.lock().await;
        let connection = match shared.upgrade() {
            Some(connection) => connection,
            None => Connection::open(&self.channel, &self.store, self.inbox.clone()).await?.into(),
        };
        *shared = Arc::downgrade(&connection);
        drop(shared);
        let handle = match handle {
            Some(handle) => handle,
            None => connection.post(&self.question).await?,
        };
        Ok((connection, handle))
    }

    async fn end(&self, connection: &Connection, handle: &str, ending: &str) -> Option<()> {
        for pause in web::pauses().take(UPDATE_ATTEMPTS) {
            let error = connection.end(handle, &self.question, ending).await.err()?;
            tracing::warn!("a message to {} cannot be updated: {error:#}", self.channel);
            sleep(pause).await;
        }
        None
    }

    fn tell(&self, progress: Progress) {
        let (approval, channel) = (self.question.id.clone(), self.channel.clone());
        self.inbox.0(Event::Message { approval, channel, progress });
    }
}
