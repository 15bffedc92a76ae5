//! Which conversations are open, and how each is tied to a session in the gate.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use parking_lot::Mutex;
use sneck_door::{GateMode, Home, Identity, Link};
use tokio::runtime::Handle;

use super::Backend;
use super::conversation::{Connected, Conversation};
use super::program::Program;
use super::streams::Streams;
use crate::lines::Sink;
use crate::mirror::Mirrors;
use crate::relay::Relay;
use crate::remote::{Endpoint, Remote};

const MAX_OPEN: usize = 1024;
/// Many clients leave without a word. So many of their idle conversations are kept.
const IDLE_PROGRAMS: usize = 32;
const IDLE_REMOTES: usize = 512;
const IDLE_AFTER: Duration = Duration::from_secs(60);
const DRAIN_ON_SIGNAL: Duration = Duration::from_secs(5);
const STOPPING: &str = "sneck: [stopping] the door was told to stop";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConversationKey {
    /// The `Mcp-Session-Id` that the door gave out.
    Session(String),
    /// Revision 2026-07-28 has no sessions, so requests are grouped by what they say of themselves.
    Stateless { name: Option<String>, client: String },
}

enum Prepared {
    Command { launcher: Vec<OsString>, words: Vec<String> },
    Remote(Arc<Endpoint>),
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
    pub fn new(home: &Home, identity: Identity, upstream: Backend) -> Result<Self> {
        let behind = match upstream {
            Backend::Command { launcher, words } => Prepared::Command { launcher, words },
            Backend::Remote(target) => Prepared::Remote(Endpoint::new(home, *target)?),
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
            Some(name) => format!("http {:?} {name}", self.identity.agent),
            None => format!("http {} {key:?}", self.door),
        };
        let command =
            if let Prepared::Command { words, .. } = &self.behind { words.as_slice() } else { &[] };
        let identity = Identity { conversation: Some(tie), ..self.identity.clone() };
        let link = Link::open_for_server(&self.home, identity, command)
            .map_err(|error| error.refusal())?;
        let conversation =
            self.connect(link, matches!(key, ConversationKey::Stateless { .. })).map_err(
                |error| format!("sneck: [server-gone] the server could not start: {error:#}"),
            )?;
        // In a sandbox, all doors share the session of its run.
        if name.is_none() && !matches!(self.home.gate_mode(), GateMode::Confined) {
            conversation.relay.link.stands_alone();
        }
        self.open.lock().insert(key, Arc::clone(&conversation));
        Ok(conversation)
    }

    fn connect(&self, link: Link, is_modern: bool) -> Result<Arc<Conversation>> {
        let name = &self.identity.server.as_ref().context("the server has no name")?.name;
        let streams = Arc::new(Streams::new(is_modern, Arc::clone(&self.mirrors)));
        let routed = Arc::clone(&streams);
        let client = Sink::carried_by(move |line| routed.route(line));
        let relay_to = |server| Relay::new(link, name.clone(), client, server);
        let (server, relay) = match &self.behind {
            Prepared::Command { launcher, words } => {
                let (program, relay) = Program::start(launcher, words, name, &streams, relay_to)?;
                (Connected::Program(program), relay)
            }
            Prepared::Remote(endpoint) => {
                let remote = Remote::new(Arc::clone(endpoint), Handle::current());
                let relay = relay_to(remote.sink());
                remote.tell_relay(&relay);
                (Connected::Remote(remote), relay)
            }
        };
        Ok(Arc::new(Conversation { relay, streams, server }))
    }

    /// Ends the conversations that have been idle longest. Gives how many are left.
    fn make_room(&self) -> usize {
        let mut open = self.open.lock();
        open.retain(|_, conversation| !conversation.streams.is_closed());
        let idle = open.iter().filter_map(|(key, it)| Some((it.streams.idle_for()?, key.clone())));
        let mut idle: Vec<_> = idle.filter(|(time, _)| *time > IDLE_AFTER).collect();
        idle.sort_by_key(|(time, _)| *time);
        let usual = if matches!(self.behind, Prepared::Command { .. }) {
            IDLE_PROGRAMS
        } else {
            IDLE_REMOTES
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
        open.iter().for_each(|conversation| conversation.relay.refuse_further(STOPPING));
        let began = Instant::now();
        while began.elapsed() < DRAIN_ON_SIGNAL
            && open.iter().any(|it| it.relay.outstanding().requests > 0)
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        join_all(open.iter().map(|conversation| conversation.end(STOPPING))).await;
        for conversation in &open {
            let _is_sealed_anyway =
                self.home.path().exists().then(|| conversation.relay.link.flush());
        }
    }
}
