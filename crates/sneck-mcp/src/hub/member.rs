//! What the hub knows of one server.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use sneck_core::Json;

use super::era::Bridge;
use super::list::{Item, List};
use super::{HubEntry, MemberId, Tables};
use crate::message::Id;
use crate::relay::Relay;

pub(super) struct Member {
    pub id: MemberId,
    pub entry: Arc<HubEntry>,
    pub prefix: String,
    pub stage: Stage,
    pub relay: Option<Arc<Relay>>,
    /// What waits for it to be greeted, each with the id of the client's request if it is one.
    pub backlog: Option<VecDeque<(Option<Id>, String)>>,
    /// The result of its `initialize` or `server/discover`.
    pub greeting: Json,
    pub bridge: Option<Bridge>,
    /// The client's first answers wait for it.
    pub is_awaited: bool,
    /// It has let a list wait, and is not waited for until it has given one.
    pub is_lagging: bool,
    pub lists: HashMap<List, Vec<Item>>,
    /// The resources that the client has subscribed to, by its own URIs.
    pub subscribed: HashSet<String>,
    /// Why the config or the hub is done with it.
    pub retired: Option<String>,
}

#[derive(PartialEq)]
pub(super) enum Stage {
    Starting,
    /// It does not know `server/discover`, and the client may yet choose a session.
    NeedsSession,
    Ready,
    /// Why, in the words of an error for the client.
    Down(String),
}

impl Member {
    pub fn new(id: MemberId, entry: Arc<HubEntry>) -> Self {
        Self {
            id,
            prefix: entry.prefix(),
            entry,
            stage: Stage::Starting,
            relay: None,
            backlog: Some(VecDeque::new()),
            greeting: Json::Null,
            bridge: None,
            is_awaited: false,
            is_lagging: false,
            lists: HashMap::new(),
            subscribed: HashSet::new(),
            retired: None,
        }
    }

    pub fn items(&self, list: List) -> &[Item] {
        self.lists.get(&list).map(Vec::as_slice).unwrap_or_default()
    }

    pub fn retire(&mut self, why: &str) {
        self.retired.get_or_insert_with(|| why.to_owned());
    }

    /// One that says nothing of its capabilities may have any.
    pub fn offers(&self, capability: &str) -> bool {
        self.greeting.get("capabilities").is_none_or(|all| all.get(capability).is_some())
    }
}

impl Tables {
    /// The member, or why it serves no longer.
    pub(super) fn running(&mut self, id: MemberId) -> Result<&mut Member, String> {
        let member = self.member(id).ok_or_else(String::new)?;
        match (&member.retired, &member.stage) {
            (Some(why), _) | (_, Stage::Down(why)) => Err(why.clone()),
            _ => Ok(member),
        }
    }

    /// The members that have been greeted, and in the client's own era.
    pub(super) fn unbridged(&self) -> impl Iterator<Item = &Member> {
        self.listed().filter(|member| member.stage == Stage::Ready && member.bridge.is_none())
    }
}
