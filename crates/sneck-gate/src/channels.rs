//! Keeps a message in each of the policy's channels for each approval that waits, and takes the
//! answers that come back. One thread does it all, off every call's path.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use sneck_channels::{Choice, Delivery, Event, Messenger, Progress, Question, Reply};
use sneck_core::Answerer;
use sneck_policy::ChannelSettings;

use crate::approvals::{self, Approval};
use crate::store::{self, Draft, Durability};
use crate::{Gate, control, hash_of, stored_name};

/// Further approvals wait their turn, so that an agent in a loop cannot flood a phone.
const MAX_OPEN_APPROVALS: usize = 20;
/// How soon a message learns that its approval has ended.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// Starts the name of the setting that holds a message's handle for the next gate.
const HANDLE: &str = "message";

pub struct Channels {
    /// `None` only wakes the thread.
    events: Sender<Option<Event>>,
    /// The approvals that every channel has failed to take.
    undelivered: Mutex<HashSet<String>>,
    has_open_messages: AtomicBool,
}

impl Channels {
    pub fn new() -> (Self, Receiver<Option<Event>>) {
        let (events, receiver) = mpsc::channel();
        let (undelivered, has_open_messages) = Default::default();
        (Self { events, undelivered, has_open_messages }, receiver)
    }

    pub fn look_for_approvals(&self) {
        let _gate_is_ending = self.events.send(None);
    }

    pub fn is_undelivered(&self, approval: &str) -> bool {
        self.undelivered.lock().contains(approval)
    }

    pub fn has_open_messages(&self) -> bool {
        self.has_open_messages.load(Relaxed)
    }
}

struct OpenMessage {
    delivery: Delivery,
    has_failed: bool,
}

struct Dispatcher<'a> {
    gate: &'a Gate,
    /// Started with the first message, so a gate without channels has no runtime.
    messenger: Option<Messenger>,
    open: HashMap<String, HashMap<ChannelSettings, OpenMessage>>,
}

pub fn dispatch(gate: &Gate, events: &Receiver<Option<Event>>) -> Result<()> {
    let mut dispatcher = Dispatcher { gate, messenger: None, open: HashMap::new() };
    let mut outcome = dispatcher.take_over();
    loop {
        if let Err(error) = outcome.and(dispatcher.follow_approvals()) {
            tracing::warn!("approvals' channels: {error:#}");
        }
        gate.channels.has_open_messages.store(!dispatcher.open.is_empty(), Relaxed);
        let event = match dispatcher.open.is_empty() {
            true => events.recv()?,
            false => events.recv_timeout(LOOK_INTERVAL).ok().flatten(),
        };
        outcome = match event {
            Some(Event::Message { approval, channel, progress }) => {
                dispatcher.note(&approval, &channel, progress)
            }
            Some(Event::Reply(reply)) => {
                let taken = take_reply(gate, &reply).map_err(|error| format!("{error:#}"));
                reply.conclude(taken);
                Ok(())
            }
            None => Ok(()),
        };
    }
}

impl Dispatcher<'_> {
    /// Goes on with the messages that an earlier gate posted.
    fn take_over(&mut self) -> Result<()> {
        let handles: Vec<(String, String)> = self.gate.store.read(|sql| {
            let mut query = sql.prepare("SELECT name, value FROM settings WHERE name GLOB ?")?;
            let rows = query.query_map([format!("{HANDLE} *")], |row| row.try_into())?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;
        for (name, handle) in handles {
            let id = name.split(' ').nth(1).unwrap_or_default();
            match channels(self.gate).iter().find(|channel| handle_name(id, channel) == name) {
                Some(channel) => self.deliver(id, channel, Some(handle))?,
                None => self.keep_handle(&name, None)?,
            }
        }
        Ok(())
    }

    fn follow_approvals(&mut self) -> Result<()> {
        let (gate, channels) = (self.gate, channels(self.gate));
        for id in Vec::from_iter(self.open.keys().cloned()) {
            let approval = gate.store.read(|sql| approvals::by_id(sql, &id))?;
            if let Some(ending) = control::ending(approval.as_ref()) {
                gate.channels.undelivered.lock().remove(&id);
                let messages = self.open.remove(&id).into_iter().flat_map(HashMap::into_values);
                messages.for_each(|message| message.delivery.end(ending.clone()));
            }
        }
        let is_full = self.open.len() >= MAX_OPEN_APPROVALS;
        if channels.is_empty() || is_full {
            return Ok(());
        }
        for approval in gate.store.read(approvals::waiting)?.iter().take(MAX_OPEN_APPROVALS) {
            for channel in &channels {
                if !self.open.get(&approval.id).is_some_and(|open| open.contains_key(channel)) {
                    self.deliver(&approval.id, channel, None)?;
                }
            }
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        id: &str,
        channel: &ChannelSettings,
        handle: Option<String>,
    ) -> Result<()> {
        let gate = self.gate;
        let question = match gate.store.read(|sql| approvals::by_id(sql, id))? {
            Some(it) => {
                Question::new(&it.request.shown, |choice| code(gate, &it, channel, choice))?
            }
            None => Question::forgotten(id),
        };
        let messenger = match &mut self.messenger {
            Some(messenger) => messenger,
            absent => {
                let events = gate.channels.events.clone();
                let tell = move |event| drop(events.send(Some(event)));
                absent.insert(Messenger::new(gate.home.path(), tell)?)
            }
        };
        let delivery = messenger.deliver(channel, question, handle);
        let message = OpenMessage { delivery, has_failed: false };
        self.open.entry(id.into()).or_default().insert(channel.clone(), message);
        Ok(())
    }

    fn note(&mut self, id: &str, channel: &ChannelSettings, progress: Progress) -> Result<()> {
        let has_failed = matches!(progress, Progress::Failed(_));
        let mut is_news = false;
        if let Some(messages) = self.open.get_mut(id) {
            if let Some(message) = messages.get_mut(channel) {
                is_news = std::mem::replace(&mut message.has_failed, has_failed) != has_failed;
            }
            let mut undelivered = self.gate.channels.undelivered.lock();
            match messages.values().all(|message| message.has_failed) {
                true => undelivered.insert(id.into()),
                false => undelivered.remove(id),
            };
        }
        match progress {
            Progress::Failed(why) if is_news => {
                let remark = format!("approval {id} has not reached {channel}: {why}");
                tracing::warn!("{remark}");
                self.gate.store.record_soon(Draft::control(remark)?)
            }
            Progress::Failed(_) => Ok(()),
            Progress::Posted(handle) => self.keep_handle(&handle_name(id, channel), Some(&handle)),
            Progress::Ended => self.keep_handle(&handle_name(id, channel), None),
        }
    }

    fn keep_handle(&self, name: &str, handle: Option<&str>) -> Result<()> {
        let store = &self.gate.store;
        store.commit(Durability::Committed, |log| store::set_setting(log.sql, name, handle))
    }
}

fn channels(gate: &Gate) -> Vec<ChannelSettings> {
    gate.policies.current(&gate.store).policy.settings().approvals.channels.clone()
}

fn handle_name(approval: &str, channel: &ChannelSettings) -> String {
    format!("{HANDLE} {approval} {}", hash_of(&[&channel.address()]))
}

/// Good for this one choice, about this one approval of this action, from this channel.
fn code(gate: &Gate, approval: &Approval, channel: &ChannelSettings, choice: Choice) -> String {
    let Approval { id, digest, .. } = approval;
    let parts = ["answer", id, digest, &channel.address(), choice.as_str()];
    format!("{id}.{}", gate.approvals.digest(&parts))
}

/// Channels and approvers are those of the policy now, so taking one out holds at once.
fn take_reply(gate: &Gate, Reply { code: given, by, .. }: &Reply) -> Result<()> {
    let id = given.split('.').next().unwrap_or_default();
    let approval = gate.store.read(|sql| approvals::by_id(sql, id))?;
    let approval = approval.context("This approval has expired, and your answer ran nothing.")?;
    // Comparing hashes leaks nothing through timing.
    let given = gate.approvals.digest(&[given]);
    let chosen = channels(gate).into_iter().find_map(|channel| {
        let mut choices = Choice::offered(&approval.request.shown).map(|(choice, _)| choice);
        let fits =
            |it: &Choice| gate.approvals.digest(&[&code(gate, &approval, &channel, *it)]) == given;
        choices.find(fits).map(|choice| (channel, choice))
    });
    let (channel, choice) = chosen.context("This channel can no longer answer the approval.")?;
    let answerer = Answerer { place: channel.place(), by: by.as_deref().map(stored_name) };
    if !channel.admits(by.as_deref()) {
        let remark = format!("refused an answer to approval {id} {answerer}, who is no approver");
        gate.store.record_soon(Draft::control(remark)?)?;
        bail!("[not-an-approver] You are not among this channel's `approvers` in sneck's policy.");
    }
    match choice {
        Choice::Approve(remember) => control::approve_as(gate, id, remember, &answerer),
        Choice::Deny => control::deny_as(gate, id, &answerer),
    }
    .map(drop)
}
