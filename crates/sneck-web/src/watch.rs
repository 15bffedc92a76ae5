//! One thread looks at the log and the gate for all open pages, and another fills the index.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use sneck_proto::DoorKind;

use crate::app::{App, DashboardStatus};
use crate::control::Control;
use crate::fingerprint::fingerprint;

const LOG_INTERVAL: Duration = Duration::from_millis(300);
/// The gate syncs its log to answer, so it is asked less often.
const GATE_INTERVAL: Duration = Duration::from_secs(2);

pub fn start(app: &Arc<App>) -> std::io::Result<()> {
    let (watched, indexed) = (Arc::clone(app), Arc::clone(app));
    thread::Builder::new().spawn(move || watch(&watched))?;
    thread::Builder::new().spawn(move || {
        loop {
            // A log that cannot be read now shows as such in every request for it.
            if !indexed.log().and_then(|log| indexed.index.catch_up(&log)).is_ok_and(|more| more) {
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
        if app.status.receiver_count() > 0 {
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
    pub fn fresh_status(&self) -> Result<DashboardStatus> {
        self.look(&self.control, true)
    }

    fn look(&self, control: &Control, thorough: bool) -> Result<DashboardStatus> {
        let _one_at_a_time = self.looking.lock();
        let mut status = self.status.borrow().clone();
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
            (status.approvals, status.held) = pending.into_iter().map(|it| (it.id, it.seq)).unzip();
        }
        status.policy_version = fingerprint(&self.policy_text().unwrap_or_default());
        status.command = format!("sneck{}", self.home.option());
        (status.indexed, status.unreadable) = self.index.read().progress();
        self.status.send_if_modified(|last| std::mem::replace(last, status.clone()) != status);
        Ok(status)
    }
}

impl DashboardStatus {
    fn ask_gate(&mut self, control: &Control) -> Result<()> {
        self.doors = 0;
        let gate = control.status()?;
        (self.frozen, self.halted_sessions) = (gate.frozen, gate.halted_sessions);
        (self.policy_error, self.observing) = (gate.policy_error, gate.observing);
        self.doors = control.doors()?.iter().filter(|door| door.kind != DoorKind::Command).count();
        let pins = control.pins()?;
        self.pins_waiting = pins.iter().filter(|pin| pin.detail.is_some()).count();
        self.pins_version = fingerprint(&serde_json::to_string(&pins)?);
        Ok(())
    }
}
