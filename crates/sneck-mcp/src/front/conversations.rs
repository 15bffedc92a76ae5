//! Which conversations are open, and how each is tied to a session in the gate.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::join_all;
use parking_lot::Mutex;
use sneck_door::{GateMode, Home, Identity, Link};
use tokio::runtime::Handle;

use super::Behind;
use super::conversation::{Connected, Conversation};
use super::streams::Streams;
use crate::hub::{Hub, HubConfig};
use crate::lines::Sink;
use crate::mirror::Mirrors;
use crate::upstream::Upstream;

const MAX_OPEN: usize = 1024;
/// Many clients leave without a word. So many of their idle conversations are kept.
const IDLE_HUBS: usize = 4;
const IDLE_PROGRAMS: usize = 32;
const IDLE_REMOTES: usize = 512;
const IDLE_AFTER: Duration = Duration::from_secs(60);
const DRAIN_ON_SIGNAL: Duration = Duration::from_secs(5);
const STOPPING: &str = "sneck: [stopping] the door was told to stop";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConversationKey {
    /// No client can reach another's conversation, even with its id.
    pub agent: String,
    pub grouping: Grouping,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// The `Mcp-Session-Id` that the door gave out.
    Session(String),
    /// Revision 2026-07-28 has no sessions, so requests are grouped by what they say of themselves.
    Stateless { name: Option<String>, client: String },
}

enum Prepared {
    Server(Upstream),
    Hub(Arc<HubConfig>),
}

pub struct Conversations {
    /// As the clients were shown the tools.
    pub mirrors: Arc<Mirrors>,
    home: Home,
    identity: Identity,
    behind: Prepared,
    door: String,
    open: Mutex<HashMap<ConversationKey, Arc<Conversation>>>,
    /// Held while one is opened. True once the door is stopping.
    turn: Arc<tokio::sync::Mutex<bool>>,
}

impl Conversations {
    pub fn new(home: &Home, identity: Identity, behind: Behind) -> Result<Self> {
        let behind = match behind {
            Behind::Server(backend) => Prepared::Server(Upstream::new(home, backend)?),
            Behind::Hub(config) => Prepared::Hub(config),
        };
        let (mirrors, open, turn) = Default::default();
        Ok(Self {
            mirrors,
            home: home.clone(),
            identity,
            behind,
            door: crate::random_id("")?,
            open,
            turn,
        })
    }

    pub fn find(&self, key: &ConversationKey) -> Option<Arc<Conversation>> {
        let open = self.open.lock();
        open.get(key).filter(|conversation| conversation.streams.touch()).cloned()
    }

    /// Conversations of one `name` share a session in the gate, at this door or another. The error
    /// is a refusal's text.
    pub async fn find_or_open(
        self: &Arc<Self>,
        key: &ConversationKey,
        name: Option<&str>,
    ) -> Result<Arc<Conversation>, String> {
        if let Some(conversation) = self.find(key) {
            return Ok(conversation);
        }
        let turn = Arc::clone(&self.turn).lock_owned().await;
        let (all, key, name) = (Arc::clone(self), key.clone(), name.map(String::from));
        let opening = tokio::task::spawn_blocking(move || {
            let is_stopping = turn;
            match all.find(&key) {
                Some(conversation) => Ok(conversation),
                None if *is_stopping => Err(STOPPING.to_owned()),
                None => all.open(key, name),
            }
        });
        opening.await.unwrap_or_else(|_| Err(STOPPING.to_owned()))
    }

    fn open(
        &self,
        key: ConversationKey,
        name: Option<String>,
    ) -> Result<Arc<Conversation>, String> {
        if self.make_room() >= MAX_OPEN {
            return Err(format!(
                "sneck: [overloaded] {MAX_OPEN} conversations are open; end one, or wait a minute"
            ));
        }
        let tie = match &name {
            Some(name) => format!("http {:?} {name}", key.agent),
            None => format!("http {} {key:?}", self.door),
        };
        let identity =
            Identity { agent: key.agent.clone(), conversation: Some(tie), ..self.identity.clone() };
        let is_modern = matches!(key.grouping, Grouping::Stateless { .. });
        // In a sandbox, all doors share the session of its run.
        let stands_alone = name.is_none() && !matches!(self.home.gate_mode(), GateMode::Confined);
        let conversation = Arc::new(self.connect(identity, is_modern, stands_alone)?);
        self.open.lock().insert(key, Arc::clone(&conversation));
        Ok(conversation)
    }

    fn connect(
        &self,
        identity: Identity,
        is_modern: bool,
        stands_alone: bool,
    ) -> Result<Conversation, String> {
        let streams = Arc::new(Streams::new(is_modern, Arc::clone(&self.mirrors)));
        let (routed, closed) = (Arc::clone(&streams), Arc::clone(&streams));
        let client = Sink::carried_by(move |line| routed.route(line));
        let not_started =
            |error| format!("sneck: [server-gone] the server could not start: {error:#}");
        let upstream = match &self.behind {
            Prepared::Server(upstream) => upstream,
            Prepared::Hub(config) => {
                let hub = Hub::open(config, identity, stands_alone, client, Handle::current());
                let hub = hub.map_err(not_started)?;
                let served = Box::new(Arc::clone(&hub));
                return Ok(Conversation { served, streams, servers: Connected::Hub(hub) });
            }
        };
        let name = identity.server.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        let link = Link::open_for_server(&self.home, identity, upstream.words())
            .map_err(|error| error.refusal())?;
        if stands_alone {
            link.stands_alone();
        }
        let (relay, connection) =
            upstream.connect(link, &name, client, move |_| closed.close()).map_err(not_started)?;
        Ok(Conversation { served: Box::new(relay), streams, servers: Connected::One(connection) })
    }

    /// Ends the conversations that have been idle longest. Gives how many are left.
    fn make_room(&self) -> usize {
        let mut open = self.open.lock();
        open.retain(|_, conversation| !conversation.streams.is_closed());
        let idle = open.iter().filter_map(|(key, it)| Some((it.streams.idle_for()?, key.clone())));
        let mut idle: Vec<_> = idle.filter(|(time, _)| *time > IDLE_AFTER).collect();
        idle.sort_by_key(|(time, _)| *time);
        let usual = match self.behind {
            Prepared::Hub(_) => IDLE_HUBS,
            Prepared::Server(Upstream::Command(_)) => IDLE_PROGRAMS,
            Prepared::Server(Upstream::Remote(_)) => IDLE_REMOTES,
        };
        let kept =
            if open.len() < MAX_OPEN { usual } else { usual.min(idle.len().saturating_sub(1)) };
        for ended in idle.iter().skip(kept).filter_map(|(_, key)| open.remove(key)) {
            tokio::spawn(
                async move { ended.end("sneck: [stopping] the conversation was idle").await },
            );
        }
        open.len()
    }

    pub fn end(&self, key: &ConversationKey) {
        let Some(ended) = self.open.lock().remove(key) else { return };
        tokio::spawn(
            async move { ended.end("sneck: [stopping] the conversation has ended").await },
        );
    }

    pub async fn stop(&self) {
        *self.turn.lock().await = true;
        let open: Vec<_> = self.open.lock().values().cloned().collect();
        open.iter().for_each(|conversation| conversation.served.stop(STOPPING));
        let began = Instant::now();
        while began.elapsed() < DRAIN_ON_SIGNAL
            && open.iter().any(|it| it.served.awaited().requests > 0)
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        join_all(open.iter().map(|conversation| conversation.end(STOPPING))).await;
        if self.home.path().exists() {
            open.iter().for_each(|conversation| conversation.served.flush());
        }
    }
}
