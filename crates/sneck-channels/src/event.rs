//! What the channels tell whoever sent the questions.

use std::sync::Arc;

use sneck_policy::ChannelSettings;
use tokio::sync::oneshot;

pub enum Event {
    Message { approval: String, channel: ChannelSettings, progress: Progress },
    Reply(Reply),
}

pub enum Progress {
    /// It is tried again, until the approval ends.
    Failed(String),
    /// With the handle by which a later process can take the message over.
    Posted(String),
    /// Nothing more happens to the message.
    Ended,
}

/// What came back, of which nothing has been checked.
pub struct Reply {
    pub code: String,
    pub by: Option<String>,
    taken: oneshot::Sender<Result<(), String>>,
}

impl Reply {
    /// The error is for whoever answered.
    pub fn conclude(self, taken: Result<(), String>) {
        let _nobody_listens = self.taken.send(taken);
    }
}

#[derive(Clone)]
pub struct Inbox(pub Arc<dyn Fn(Event) + Send + Sync>);

impl Inbox {
    pub async fn reply(&self, code: String, by: Option<String>) -> Result<(), String> {
        let (taken, concluded) = oneshot::channel();
        self.0(Event::Reply(Reply { code, by, taken }));
        concluded.await.unwrap_or(Ok(()))
    }
}
