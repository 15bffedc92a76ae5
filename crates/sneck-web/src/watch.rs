//! One thread looks at the log and the gate for all open pages, and another fills the index.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use serde::Serialize;
use sneck_proto::{DoorKind, Pin};
use tokio::sync::watch::{Receiver, Sender};

use crate::{App, Control};

const LOG_INTERVAL: Duration = Duration::from_millis(300);
/// The gate syncs its log to answer, so it is asked less often.
const GATE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Status {
    pub running: bool,
    pub records: u64,
    /// How many of them filters, charts and sessions cover.
    pub indexed: u64,
    pub unreadable: u64,
    /// Payloads are encrypted, and this process has no key to them.
    pub locked: bool,
    pub frozen: bool,
    pub doors: usize,
    pub approvals: Vec<String>,
    pub pins_waiting: usize,
    pub halted_sessions: Vec<String>,
    pub policy_version: String,
    pub policy_error: Option<String>,
    /// `sneck`, with the option that reaches this home.
    pub command: String,
}

#[derive(Default)]
pub struct Watch {
    latest: Sender<Status>,
    /// Keeps an older look from being published after a newer one.
    looking: Mutex<()>,
}

impl Watch {
    pub fn subscribe(&self) -> Receiver<Status> {
        self.latest.subscribe()
    }
}

pub fn start(app: &Arc<App>) -> std::io::Result<()> {
    let (watched, indexed) = (Arc::clone(app), Arc::clone(app));
    thread::Builder::new().spawn(move || watch(&watched))?;
    thread::Builder::new().spawn(move || {
        loop {
            // A log that cannot be read now shows as such in every request for it.
            if !indexed.index_more().is_ok_and(|more| more) {
                thread::sleep(LOG_INTERVAL);
            }
        }
    })?;
    Ok(())
}

fn watch(app: &App) {
    let (control, mut asked_gate) = (app.control.without_starting(), Instant::now());
    loop {
        thread::sleep(LOG_INTERVAL);
        if app.status.latest.receiver_count() > 0 {
            let thorough = asked_gate.elapsed() > GATE_INTERVAL;
            if thorough {
                asked_gate = Instant::now();
            }
            let _shown_by_requests = app.look(&control, thorough);
        }
    }
}

impl App {
    /// Starts the gate if need be, and tells every open page what it finds.
    pub fn fresh_status(&self) -> Result<Status> {
        self.look(&self.control, true)
    }

    fn look(&self, control: &Control, thorough: bool) -> Result<Status> {
        let _one_at_a_time = self.status.looking.lock();
        let mut status = self.status.latest.borrow().clone();
        if thorough {
            status.running = status.ask_gate(control).is_ok();
        }
        let log = self.log()?;
        let has_grown = log.size()? != status.records;
        status.records = log.size()?;
        status.locked = log.locked_key()?.is_some() && self.key_of(&log)?.is_none();
        drop(log);
        if (thorough || has_grown)
            && let Ok(pending) = control.approvals()
        {
            status.approvals = pending.into_iter().map(|approval| approval.id).collect();
        }
        status.policy_version = crate::fingerprint(&self.policy_text().unwrap_or_default());
        status.command = format!("sneck{}", self.home.option());
        (status.indexed, status.unreadable) = self.index.read().progress();
        self.status
            .latest
            .send_if_modified(|last| std::mem::replace(last, status.clone()) != status);
        Ok(status)
    }
}

impl Status {
    fn ask_gate(&mut self, control: &Control) -> Result<()> {
        self.doors = 0;
        let gate = control.status()?;
        (self.frozen, self.halted_sessions) = (gate.frozen, gate.halted_sessions);
        self.policy_error = gate.policy_error;
        self.doors = control.doors()?.iter().filter(|door| door.kind != DoorKind::Command).count();
        self.pins_waiting = control.pins()?.iter().filter(|pin| waits(pin)).count();
        Ok(())
    }
}

fn waits(pin: &Pin) -> bool {
    pin.detail.is_some()
}
