//! What goes wrong in a fault run. Only the run's own doors, their children and its gate are hit.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::json;

use super::gate_with_clock;
use super::run::Run;
use crate::support::{eventually, signal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillGate,
    KillDoor,
    KillServer,
    FullDisk,
    BriefLock,
    LongLock,
    ClockStep,
    Upgrade,
}

/// It is shuffled and dealt whole, so that the shortest run has every kind.
const DECK: [(Fault, usize); 8] = [
    (Fault::KillGate, 10),
    (Fault::KillDoor, 14),
    (Fault::KillServer, 6),
    (Fault::FullDisk, 2),
    (Fault::BriefLock, 2),
    (Fault::LongLock, 1),
    (Fault::ClockStep, 1),
    (Fault::Upgrade, 2),
];
/// Longer than the gate waits for its database.
const LONG_LOCK: Duration = Duration::from_millis(2200);

pub struct Striker<'a> {
    pub dealt: BTreeMap<Fault, u64>,
    run: &'a Run,
    random_state: u64,
    gates: Vec<Child>,
}

impl<'a> Striker<'a> {
    pub fn new(run: &'a Run, seed: u64) -> Self {
        Self { dealt: BTreeMap::new(), run, random_state: seed, gates: Vec::new() }
    }

    pub fn strike_until(&mut self, kills: u64) {
        let mut deck = DECK.map(|(fault, count)| vec![fault; count]).concat();
        while self.kills() < kills && self.run.is_going() {
            deck.sort_by_cached_key(|_| self.random());
            for fault in &deck {
                self.pause();
                eventually(&format!("{fault:?} finds its target"), || {
                    self.strike(*fault).or((!self.run.is_going()).then_some(()))
                });
                *self.dealt.entry(*fault).or_default() += 1;
            }
        }
    }

    fn kills(&self) -> u64 {
        self.dealt.range(..=Fault::KillServer).map(|(_, count)| count).sum()
    }

    fn random(&mut self) -> usize {
        let next = self.random_state.wrapping_mul(6_364_136_223_846_793_005);
        self.random_state = next.wrapping_add(1_442_695_040_888_963_407);
        (self.random_state >> 33) as usize
    }

    fn pause(&mut self) {
        sleep(Duration::from_millis(self.random() as u64 % 200));
    }

    /// `None` if there is nothing to hit just now.
    fn strike(&mut self, fault: Fault) -> Option<()> {
        let run = self.run;
        let scratch = &run.scratch;
        match fault {
            Fault::KillGate => signal(scratch.gate_pid()?, Signal::KILL),
            Fault::KillDoor | Fault::KillServer => {
                let doors = run.doors.lock().unwrap();
                let mut victim = *doors.get(self.random() % doors.len().max(1))?;
                if fault == Fault::KillServer {
                    // A door's own child is the keeper, or a sandbox's first process.
                    victim = child_of(child_of(victim)?)?;
                }
                signal(victim, Signal::KILL);
            }
            Fault::FullDisk => {
                let gate = Pid::from_raw(scratch.gate_pid()? as i32);
                let limit =
                    |current| prlimit(gate, Resource::Fsize, Rlimit { current, maximum: None });
                limit(Some(0)).ok()?;
                self.pause();
                let _maybe_gone = limit(None);
            }
            Fault::BriefLock | Fault::LongLock => {
                let other_writer = scratch.database();
                other_writer.execute_batch("BEGIN IMMEDIATE").ok()?;
                if fault == Fault::LongLock { sleep(LONG_LOCK) } else { self.pause() }
            }
            Fault::ClockStep => self.step_the_clock(),
            Fault::Upgrade => {
                run.installed.upgrade();
                let mut newer_door = UnixStream::connect(scratch.home.join("door.sock")).ok()?;
                sneck_proto::write_frame(&mut newer_door, &json!({}), "999.0.0").ok()?;
                // The gate looks its peer up, so the peer must stay until it is answered.
                let _replaced = sneck_proto::read_frame::<serde_json::Value>(&mut newer_door);
            }
        }
        Some(())
    }

    /// By an hour, so that all of the run stays inside one day's limits.
    fn step_the_clock(&mut self) {
        let scratch = &self.run.scratch;
        let set_clock = |offset| {
            let clock = scratch.user_home.join("clock");
            fs::rename(scratch.write("../clock.new", offset), &clock).unwrap();
            clock
        };
        // Doors queue on this file before they start a gate, so the next one is ours.
        let queue = File::open(scratch.home.join("gate.log")).unwrap();
        queue.lock().unwrap();
        scratch.end_gate(Signal::KILL);
        self.gates.push(gate_with_clock(scratch, &set_clock("+0")));
        eventually("the gate listens", || scratch.gate_pid());
        queue.unlock().unwrap();
        for offset in ["+1h", "-1h", "+0"] {
            self.pause();
            set_clock(offset);
        }
    }
}

impl Drop for Striker<'_> {
    fn drop(&mut self) {
        self.run.scratch.end_gate(Signal::KILL);
        for gate in &mut self.gates {
            gate.wait().unwrap();
        }
    }
}

/// The processes whose `/proc` entry passes the test.
pub fn processes(test: impl Fn(&Path) -> bool) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten().filter(move |entry| test(&entry.path()));
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn child_of(parent: u32) -> Option<u32> {
    let line = format!("\nPPid:\t{parent}\n");
    processes(|entry| {
        fs::read_to_string(entry.join("status")).is_ok_and(|status| status.contains(&line))
    })
    .next()
}
