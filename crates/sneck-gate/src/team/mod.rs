//! This machine's place in a team. A call reads one flag here, and never waits for the server.

mod commands;
mod member;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use commands::{join, leave, status, sync};
use member::Member;
pub use member::stored_membership;
use parking_lot::Mutex;
use sneck_door::Home;
use sneck_sync::SyncError;

use crate::Gate;

pub const TEAM_FREEZE: &str = "The team has frozen every machine, and only its administrator ends that, with `sneck-team resume`.";

const UPLOAD_INTERVAL: Duration = Duration::from_secs(2);
const SHORTEST_AGENTS_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_AGENTS_PAUSE: Duration = Duration::from_secs(600);
/// The server will say no again, and each try reads all that it lacks of the log.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(300);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub struct Team {
    /// An error says why the stored membership cannot be read.
    member: Mutex<Result<Option<Arc<Member>>, String>>,
    /// Held while joining or leaving.
    changing: Mutex<()>,
    frozen: AtomicBool,
    joined: Sender<Arc<Member>>,
}

impl Team {
    pub fn open(home: &Home) -> (Self, Receiver<Arc<Member>>) {
        let (joined, joinings) = mpsc::channel();
        let (changing, frozen) = Default::default();
        let team = Self { member: Mutex::new(Ok(None)), changing, frozen, joined };
        let stored = stored_membership(home);
        match stored.and_then(|stored| stored.map(|it| Member::new(home, it)).transpose()) {
            Ok(None) => {}
            Ok(Some(member)) => {
                // Before the first call, which is judged by the policy's file.
                let _tried_again_soon = member.state.lock().save(home);
                team.begin(Arc::new(member));
            }
            Err(error) => {
                tracing::error!("{error:#}");
                *team.member.lock() = Err(format!("{error:#}"));
            }
        }
        (team, joinings)
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen.load(SeqCst)
    }

    pub fn is_member(&self) -> bool {
        matches!(*self.member.lock(), Ok(Some(_)))
    }

    /// Writes the membership and the team's policy into a home that has lost them.
    pub fn put_back(&self, home: &Home) -> Result<()> {
        let member = self.member.lock().clone().ok().flatten();
        member.map_or(Ok(()), |member| member.state.lock().save(home))
    }

    fn begin(&self, member: Arc<Member>) {
        self.frozen.store(member.state.lock().membership.is_frozen(), SeqCst);
        *self.member.lock() = Ok(Some(Arc::clone(&member)));
        let _gate_is_ending = self.joined.send(member);
    }
}

/// Each membership has its own threads, so that a long upload holds up no freeze.
pub fn keep_in_sync(gate: &Arc<Gate>, joinings: &Receiver<Arc<Member>>) -> Result<()> {
    for member in joinings {
        for work in [listen, upload, watch_agents] {
            let (gate, member) = (Arc::clone(gate), Arc::clone(&member));
            thread::Builder::new().spawn(move || work(&gate, &member))?;
        }
    }
    Ok(())
}

fn listen(gate: &Gate, member: &Member) {
    let (mut waits, mut retry) = (false, Retry::default());
    while !member.has_left() {
        let outcome = member.check_in(gate, waits);
        member.note(|state| &mut state.contact_problem, &outcome);
        waits = outcome.is_ok();
        if outcome.is_err() {
            // The signed policy holds while offline, whatever is done to its file.
            let _tried_again_soon = member.state.lock().save(&gate.home);
        }
        thread::sleep(retry.pause(outcome.is_ok()));
    }
}

fn upload(gate: &Gate, member: &Member) {
    let (mut is_checked, mut retry) = (false, Retry::default());
    while !member.has_left() {
        let stored = member.state.lock().progress.map(|progress| progress.stored);
        let mut pause = UPLOAD_INTERVAL;
        if !is_checked || stored != Some(gate.store.size()) {
            let outcome = member.upload(gate, &mut member.uploader.lock());
            is_checked = outcome.is_ok();
            pause = match outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
                Some(SyncError::Refused(_) | SyncError::Damaged) => PAUSE_AFTER_REFUSAL,
                _ => pause + retry.pause(is_checked),
            };
        }
        thread::sleep(pause);
    }
}

/// It looks more often at first, since `sneck setup` tends to follow a join.
fn watch_agents(gate: &Gate, member: &Member) {
    let began = Instant::now();
    while !member.has_left() {
        if member.look_at_agents(gate) {
            let _told_at_the_next = member.check_in(gate, false);
        }
        thread::sleep(began.elapsed().clamp(SHORTEST_AGENTS_PAUSE, LONGEST_AGENTS_PAUSE));
    }
}

/// Pauses grow with the outage, and differ, so that machines do not all come back at once.
#[derive(Default)]
struct Retry {
    failing_since: Option<Instant>,
}

impl Retry {
    fn pause(&mut self, has_worked: bool) -> Duration {
        if has_worked {
            self.failing_since = None;
            return SHORTEST_PAUSE;
        }
        let outage = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let [chance] = crate::random().unwrap_or_default();
        let pause = (outage / 8).clamp(2 * SHORTEST_PAUSE, LONGEST_PAUSE);
        pause + pause * u32::from(chance) / 512
    }
}
