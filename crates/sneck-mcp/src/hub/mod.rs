//! Many servers as one, for one client.
//!
//! Each server is a member with a relay of its own, which judges, pins and records as ever. The hub
//! only renames and routes, and merges what has to be asked of all. A call goes through in line.
//! Whatever waits for a server does so on another thread, so that none holds up the rest.

mod config;
mod era;
mod from_client;
mod from_server;
mod greeting;
mod list;
mod listing;
mod member;
mod names;
mod supervisor;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use sneck_door::{Home, Identity};
use tokio::runtime::Handle;

pub use self::config::{HubConfig, HubEntry};
use self::era::Greeting;
use self::member::Member;
use crate::answers::{self, PEER_GONE};
use crate::lines::{Line, Sink};
use crate::message::{Id, Rejection};
use crate::relay::{Outstanding, Relay};
use crate::served::Served;

/// How long an answer that merges all servers waits for the first, and then for each further one.
const FOR_THE_FIRST: Duration = Duration::from_secs(30);
const FOR_THE_NEXT: Duration = Duration::from_secs(5);

pub struct Hub {
    home: Home,
    identity: Identity,
    /// No other door can join its session.
    stands_alone: bool,
    runtime: Handle,
    client: Sink,
    /// Starts the ids of the hub's own requests, so that they are none of the client's.
    id_prefix: String,
    /// Never held while a relay is called, since that may answer at once.
    tables: Mutex<Tables>,
    changed: Condvar,
    /// Held while the results in [`Tables::unconfirmed`] are confirmed.
    confirming: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq)]
struct MemberId(u64);

#[derive(Default)]
struct Tables {
    /// In the order of the config.
    members: Vec<Member>,
    serial: u64,
    greeting: Option<Greeting>,
    /// The client has only asked `server/discover`, and may yet choose a session.
    is_probing: bool,
    is_initialized: bool,
    /// Until when the members that are starting are waited for.
    patience: Option<Instant>,
    /// The client's requests. They keep their ids.
    pending: HashMap<Id, Pending>,
    /// The hub's own requests: who was asked, and the reply.
    own: HashMap<Id, (MemberId, Option<String>)>,
    /// The members' requests, by the ids that the client knows.
    questions: HashMap<Id, Question>,
    /// The client's `subscriptions/listen` and `logging/setLevel`, for members that start later.
    listens: HashMap<Id, String>,
    log_level: Option<Value>,
    /// The client has asked for a list, so it is told of changes.
    has_listed: bool,
    knows_resources: bool,
    /// Whose tool last linked to a resource.
    links: HashMap<String, MemberId>,
    /// Relays whose results the client has, and the gate perhaps not yet.
    unconfirmed: Vec<Arc<Relay>>,
    /// Why requests can no longer be served.
    closed: Option<String>,
}

struct Pending {
    /// Tells this request from a later one with the same id.
    ticket: u64,
    /// `None` while the hub itself has it.
    member: Option<MemberId>,
    progress: Option<Id>,
    /// It may never be answered, so a door that closes does not wait for it.
    is_standing: bool,
    /// The member's own URI of the resource that is read, if the client knows it by another.
    alias: Option<String>,
}

struct Question {
    member: MemberId,
    /// The request's id and progress token, as the member wrote them.
    id: Id,
    progress: Option<String>,
}

/// A request of the client's that has not been answered.
#[derive(Clone)]
struct Request {
    id: Id,
    ticket: u64,
    is_modern: bool,
}

impl Hub {
    pub fn open(
        config: &HubConfig,
        identity: Identity,
        stands_alone: bool,
        client: Sink,
        runtime: Handle,
    ) -> Result<Arc<Self>> {
        let (home, id_prefix) = (config.home.clone(), crate::random_id("sneck-")?);
        let (tables, changed, confirming) = Default::default();
        let hub = Arc::new(Self {
            home,
            identity,
            stands_alone,
            runtime,
            client,
            id_prefix,
            tables,
            changed,
            confirming,
        });
        config.attach(&hub);
        Ok(hub)
    }

    /// Returns once every server has ended, after [`Served::end`].
    pub fn join(&self) {
        self.wait(None, |tables| tables.members.is_empty().then_some(()));
    }

    /// Changes the tables, and wakes whoever waits on them.
    fn change<T>(&self, change: impl FnOnce(&mut Tables) -> T) -> T {
        let result = change(&mut self.tables.lock());
        self.changed.notify_all();
        result
    }

    /// Waits until `find` finds something, or for so long.
    fn wait<T>(
        &self,
        limit: Option<Duration>,
        mut find: impl FnMut(&mut Tables) -> Option<T>,
    ) -> Option<T> {
        let (mut tables, deadline) = (self.tables.lock(), limit.map(|it| Instant::now() + it));
        loop {
            match (find(&mut tables), deadline) {
                (Some(found), _) => return Some(found),
                (None, None) => self.changed.wait(&mut tables),
                (None, Some(deadline)) if Instant::now() >= deadline => return None,
                (None, Some(deadline)) => _ = self.changed.wait_until(&mut tables, deadline),
            }
        }
    }

    /// Tells whether the work was started.
    fn in_background(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) -> bool {
        let hub = Arc::clone(self);
        let spawned = std::thread::Builder::new().spawn(move || work(&hub));
        spawned
            .inspect_err(|it| {
                self.end(&format!("sneck: [overloaded] no thread can be started: {it}"))
            })
            .is_ok()
    }

    fn new_id(&self, tables: &mut Tables) -> Id {
        Id::Text(format!("{}-{}", self.id_prefix, tables.next_serial()))
    }

    /// Sends the hub's own reply, unless the request has been cancelled.
    fn reply(&self, request: &Request, line: &str) {
        let mut tables = self.tables.lock();
        if tables.pending_of(request).is_some() {
            tables.pending.remove(&request.id);
            drop(tables);
            self.client.send(line);
        }
    }

    fn fail(&self, why: &str, is_chosen: impl Fn(&Pending) -> bool) {
        let mut failed: Vec<_> =
            self.tables.lock().pending.extract_if(|_, it| is_chosen(it)).collect();
        failed.sort_by_key(|(_, pending)| pending.ticket);
        failed
            .iter()
            .for_each(|(id, _)| self.client.send(&answers::error(Some(id), PEER_GONE, why)));
    }

    fn relays(&self) -> Vec<Arc<Relay>> {
        self.tables.lock().members.iter().filter_map(|member| member.relay.clone()).collect()
    }
}

impl Tables {
    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn member(&mut self, id: MemberId) -> Option<&mut Member> {
        self.members.iter_mut().find(|member| member.id == id)
    }

    /// Those that the config lists now.
    fn listed(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.iter().filter(|member| member.retired.is_none())
    }

    fn pending_of(&mut self, request: &Request) -> Option<&mut Pending> {
        self.pending.get_mut(&request.id).filter(|pending| pending.ticket == request.ticket)
    }
}

impl Served for Arc<Hub> {
    fn take(&self, line: Line<'_>) {
        self.take_from_client(line);
    }

    fn discard(&self, _: &str, rejection: &Rejection) {
        self.drop_unread(rejection);
    }

    fn awaited(&self) -> Outstanding {
        let in_relays: usize = self.relays().iter().map(|it| it.outstanding().unforwarded).sum();
        let requests = self.tables.lock().pending.values().filter(|it| !it.is_standing).count();
        Outstanding { unforwarded: in_relays, calls: requests, requests }
    }

    fn stop(&self, why: &str) {
        self.change(|tables| {
            tables.closed.get_or_insert_with(|| why.to_owned());
        });
        self.relays().iter().for_each(|relay| relay.refuse_further(why));
    }

    fn end(&self, why: &str) {
        self.stop(why);
        self.fail(why, |_| true);
        self.change(|tables| tables.members.iter_mut().for_each(|member| member.retire(why)));
    }

    fn flush(&self) {
        self.relays().iter().for_each(Served::flush);
    }
}
