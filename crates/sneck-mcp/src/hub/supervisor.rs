//! One server's life in the hub: started, greeted, written to, and started again when it ends.

use std::collections::{HashMap, HashSet, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use sneck_core::Json;
use sneck_core::text::visible;
use sneck_door::{Identity, Link};

use super::era::Bridge;
use super::list::List;
use super::member::{Member, Stage};
use super::{FOR_THE_NEXT, Hub, HubEntry, MemberId, Tables};
use crate::answers;
use crate::lines::Sink;
use crate::message::Id;
use crate::relay::Relay;
use crate::served::Served;
use crate::upstream::{Connection, Upstream};

/// The pause before a server is started again doubles from the first to the longest. One that has
/// run for the longest begins at the first again.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// For the calls in flight to a server whose entry has changed or gone.
const DRAIN: Duration = Duration::from_secs(30);

impl Hub {
    /// Starts the servers that are new or changed, and ends those that are changed or gone.
    pub(super) fn follow(self: &Arc<Self>, entries: &[Arc<HubEntry>]) {
        let mut tables = self.tables.lock();
        if tables.closed.is_some() {
            return;
        }
        let position = |member: &Member| {
            let is_it =
                |it: &Arc<HubEntry>| it.prefix() == member.prefix && it.text == member.entry.text;
            entries.iter().position(is_it).filter(|_| member.retired.is_none())
        };
        let kept: HashSet<_> = tables.members.iter().filter_map(position).collect();
        let has_lost_some = tables.listed().count() > kept.len();
        for member in tables.members.iter_mut().filter(|member| position(member).is_none()) {
            member.retire("sneck: [server-gone] the server's entry was changed or removed");
        }
        let mut added = Vec::new();
        for (_, entry) in entries.iter().enumerate().filter(|(at, _)| !kept.contains(at)) {
            let id = MemberId(tables.next_serial());
            tables.members.push(Member::new(id, Arc::clone(entry)));
            added.push((id, Arc::clone(entry)));
        }
        tables.members.sort_by_cached_key(position);
        drop(tables);
        self.changed.notify_all();
        for (id, entry) in added {
            if !self.in_background(move |hub| hub.supervise(id, &entry)) {
                self.change(|tables| tables.members.retain(|member| member.id != id));
            }
        }
        if has_lost_some {
            self.announce(|_| true);
        }
    }

    fn supervise(self: &Arc<Self>, id: MemberId, entry: &HubEntry) {
        let (_context, mut pause, mut skips_probe) = (self.runtime.enter(), FIRST_PAUSE, false);
        loop {
            let began = Instant::now();
            match self.connect(id, entry) {
                Ok((relay, connection)) => {
                    let Err(why) = self.attend(id, &relay, &mut skips_probe);
                    self.drain(id, &relay);
                    self.take_down(id, &why);
                    relay.end(&why);
                    self.runtime.block_on(connection.end());
                    self.home.path().exists().then(|| relay.flush());
                }
                Err(why) => self.take_down(id, &why),
            }
            pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { pause };
            let retired = |tables: &mut Tables| tables.member(id)?.retired.clone();
            if self.wait(Some(pause), retired).is_some() {
                return self.change(|tables| tables.members.retain(|member| member.id != id));
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            self.change(|tables| tables.member(id).map(|member| member.stage = Stage::Starting));
        }
    }

    fn connect(
        self: &Arc<Self>,
        id: MemberId,
        entry: &HubEntry,
    ) -> Result<(Arc<Relay>, Connection), String> {
        let name = &entry.server.name;
        let not_started =
            |error| format!("sneck: [server-gone] the server `{name}` could not start: {error:#}");
        let backend = (entry.backend)(&self.home, &self.identity.agent);
        let upstream = backend.and_then(|it| Upstream::new(&self.home, it)).map_err(not_started)?;
        let (server, cwd) = (Some(entry.server.clone()), Some(entry.directory.clone()));
        let identity = Identity { server, cwd, ..self.identity.clone() };
        let link = Link::open_for_server(&self.home, identity, upstream.words())
            .map_err(|error| error.refusal())?;
        if self.stands_alone {
            link.stands_alone();
        }
        let (hub, told) = (Arc::downgrade(self), Arc::clone(self));
        let client = Sink::carried_by(move |line| {
            hub.upgrade().inspect(|hub| hub.take_from_member(id, line));
        });
        let (sender, started) = std::sync::mpsc::channel::<Arc<Relay>>();
        // A server that is slow to close its output must not take down its successor.
        let on_end = move |why| {
            let Ok(relay) = started.recv() else { return };
            let is_it =
                |it: &&mut Member| it.relay.as_ref().is_some_and(|it| Arc::ptr_eq(it, &relay));
            told.change(|tables| {
                tables.member(id).filter(is_it).map(|it| it.stage = Stage::Down(why))
            });
        };
        let (relay, connection) =
            upstream.connect(link, name, client, on_end).map_err(not_started)?;
        self.change(|tables| tables.member(id).map(|it| it.relay = Some(Arc::clone(&relay))));
        let _is_remote = sender.send(Arc::clone(&relay));
        Ok((relay, connection))
    }

    /// Greets it as the client has greeted the hub, and stays until it must go.
    fn attend(
        &self,
        id: MemberId,
        relay: &Arc<Relay>,
        skips_probe: &mut bool,
    ) -> Result<Infallible, String> {
        let mut served = None;
        loop {
            let is_new = |tables: &mut Tables| tables.greeting != served;
            self.wait_on(id, None, |tables| is_new(tables).then_some(()))?;
            served = self.tables.lock().greeting.clone();
            let Some(greeting) = &served else { continue };
            let Some((result, bridge)) = self.greet(id, relay, greeting, skips_probe)? else {
                continue;
            };
            let mut tables = self.tables.lock();
            if tables.greeting != served {
                continue;
            }
            let mut missed = self.missed_by(&mut tables, id, bridge);
            let member = tables.running(id)?;
            missed.extend(member.backlog.take().unwrap_or_default());
            (member.stage, member.greeting, member.bridge) = (Stage::Ready, result, bridge);
            member.backlog = Some(missed);
            let was_awaited = std::mem::take(&mut member.is_awaited);
            let offered = List::ALL.map(|list| (list, member.offers(list.capability())));
            if was_awaited {
                tables.patience = Some(Instant::now() + FOR_THE_NEXT);
            }
            drop(tables);
            self.changed.notify_all();
            if !was_awaited {
                self.announce(|list| offered.contains(&(list, true)));
            }
            while let Some(line) = self.next_in_backlog(id) {
                self.pass(relay, bridge, &line);
            }
        }
    }

    fn next_in_backlog(&self, id: MemberId) -> Option<String> {
        let mut tables = self.tables.lock();
        let member = tables.member(id).filter(|member| member.stage == Stage::Ready)?;
        let next = member.backlog.as_mut()?.pop_front();
        member.backlog.take_if(|_| next.is_none());
        next.map(|(_, line)| line)
    }

    fn drain(&self, id: MemberId, relay: &Relay) {
        let began = Instant::now();
        let is_leaving = |tables: &mut Tables| {
            tables.closed.is_none() && tables.member(id).is_some_and(|it| it.stage == Stage::Ready)
        };
        while is_leaving(&mut self.tables.lock())
            && relay.outstanding().calls > 0
            && began.elapsed() < DRAIN
        {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn take_down(&self, id: MemberId, why: &str) {
        let mut tables = self.tables.lock();
        let Some(member) = tables.member(id) else { return };
        // Its lists outlast one restart, which spares the client's model two changes of tools.
        let had_served = !matches!(std::mem::take(&mut member.greeting), Json::Null);
        let lost = if had_served { HashMap::new() } else { std::mem::take(&mut member.lists) };
        let why = match member.retired {
            Some(_) => why.to_owned(),
            None => {
                let (name, cause) = (&member.entry.server.name, why.trim_start_matches("sneck: "));
                tracing::warn!("{}", visible(&format!("`{name}` will be started again: {cause}")));
                format!("{why}. The hub will start `{name}` again")
            }
        };
        (member.stage, member.relay, member.bridge) = (Stage::Down(why.clone()), None, None);
        (member.backlog, member.is_awaited) = (Some(VecDeque::new()), false);
        let asked: Vec<_> = tables.questions.extract_if(|_, it| it.member == id).collect();
        drop(tables);
        self.changed.notify_all();
        self.fail(&why, |pending| pending.member == Some(id));
        asked.iter().for_each(|(id, _)| self.client.send(&answers::cancellation(id, &why)));
        self.announce(|list| lost.get(&list).is_some_and(|items| !items.is_empty()));
    }

    /// As [`Self::wait`], but fails once the member is down or retired.
    pub(super) fn wait_on<T>(
        &self,
        id: MemberId,
        limit: Option<Duration>,
        mut find: impl FnMut(&mut Tables) -> Option<T>,
    ) -> Result<Option<T>, String> {
        self.wait(limit, |tables| {
            tables.running(id).err().map(Err).or_else(|| find(tables).map(Ok))
        })
        .transpose()
    }

    /// Puts a request of the hub's own by `send`. `None` if no reply comes in time, or `is_moot`.
    pub(super) fn ask(
        &self,
        id: MemberId,
        (method, params): (&str, &Value),
        limit: Duration,
        send: impl Fn(&str),
        is_moot: impl Fn(&Tables) -> bool,
    ) -> Result<Option<String>, String> {
        let request = self.change(|tables| {
            let request = self.new_id(tables);
            tables.own.insert(request.clone(), (id, None));
            request
        });
        send(&answers::request(&request, method, params));
        let reply = self.wait_on(id, Some(limit), |tables| {
            let reply = tables.own.get_mut(&request).and_then(|(_, reply)| reply.take());
            (reply.is_some() || is_moot(tables)).then_some(reply)
        });
        self.tables.lock().own.remove(&request);
        reply.map(Option::flatten)
    }

    /// Sends a member a line now, or once it has been greeted. `request` is the client's.
    pub(super) fn deliver(&self, id: MemberId, request: Option<&Id>, line: &str) {
        let mut tables = self.tables.lock();
        let Some(member) = tables.member(id) else { return };
        match (&mut member.backlog, member.relay.clone()) {
            _ if matches!(member.stage, Stage::Down(_)) => {}
            (Some(backlog), _) => backlog.push_back((request.cloned(), line.to_owned())),
            (None, Some(relay)) => {
                let bridge = member.bridge;
                drop(tables);
                self.pass(&relay, bridge, line);
            }
            (None, None) => {}
        }
    }

    /// A relay's own messages reach the gate in order, so a result is waited for only before the
    /// client can act on it at another.
    pub(super) fn pass(&self, relay: &Arc<Relay>, bridge: Option<Bridge>, line: &str) {
        let confirming = self.confirming.lock();
        let is_other = |other: &mut Arc<Relay>| !Arc::ptr_eq(other, relay);
        let others: Vec<_> = self.tables.lock().unconfirmed.extract_if(.., is_other).collect();
        others.iter().for_each(Served::flush);
        drop(confirming);
        let bridged = bridge.and_then(|bridge| bridge.request(line));
        relay.take_from_client(Ok(bridged.as_deref().unwrap_or(line).into()));
    }
}
