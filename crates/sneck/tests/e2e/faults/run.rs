//! All doors at work while faults strike at random. `SNECK_FAULT_KILLS` and `SNECK_FAULT_SEED`
//! make it longer, or different.
//!
//! Each action bears a mark of its own. The marks that reach a server, a seller or a file are
//! held against the log at the end.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use rustix::process::Signal;

use super::Installed;
use super::agents::{self, AGENTS};
use super::strikes::{Striker, processes};
use crate::support::{Door, Scratch, eventually, is_running, signal};

pub struct Run {
    pub scratch: Scratch,
    pub installed: Installed,
    /// Doors of ours that have not been collected, so that their ids are still theirs.
    pub doors: Mutex<Vec<u32>>,
    going: AtomicBool,
    marks_given: AtomicUsize,
    /// How often each agent has got its work done.
    successes: Mutex<BTreeMap<String, usize>>,
}

/// A door that the run may kill for as long as this lives.
pub struct Exposed<'a>(&'a Run, Door);

/// Ends the run as its thread ends, so that one failure leaves no other thread at work.
struct Ending<'a>(&'a Run);

impl Run {
    pub fn sneck(&self, arguments: &[&str]) -> Command {
        let mut command = self.scratch.command(&self.installed.path);
        command.args(arguments);
        command
    }

    pub fn expose(&self, command: Command) -> Exposed<'_> {
        let door = Door::start(command);
        self.doors.lock().unwrap().push(door.process.id());
        Exposed(self, door)
    }

    pub fn is_going(&self) -> bool {
        self.going.load(SeqCst)
    }

    /// It names the agent, which is the thread.
    pub fn mark(&self) -> String {
        let number = self.marks_given.fetch_add(1, SeqCst);
        format!("mark-{}-{number}-end", thread::current().name().unwrap())
    }

    /// Counts a success of this thread's agent, if it is one.
    pub fn note(&self, is_success: bool) -> bool {
        let agent = thread::current().name().unwrap().to_owned();
        *self.successes.lock().unwrap().entry(agent).or_default() += usize::from(is_success);
        is_success
    }

    fn await_every_agent(&self) {
        let count = |agent| self.successes.lock().unwrap().get(agent).copied().unwrap_or(0);
        for (agent, before) in AGENTS.map(|(agent, _)| (agent, count(agent))) {
            eventually(&format!("the agent `{agent}` gets its work done again"), || {
                (count(agent) > before || !self.is_going()).then_some(())
            });
        }
    }
}

impl Exposed<'_> {
    /// For a door that ends by itself: its output, and whether it succeeded.
    pub fn finish(mut self) -> (String, bool) {
        self.client.close();
        let output = std::iter::from_fn(|| self.client.next_line()).collect();
        self.withdraw();
        (output, self.wait() == Some(0))
    }

    fn withdraw(&self) {
        self.0.doors.lock().unwrap().retain(|pid| *pid != self.process.id());
    }
}

impl Deref for Exposed<'_> {
    type Target = Door;

    fn deref(&self) -> &Door {
        &self.1
    }
}

impl DerefMut for Exposed<'_> {
    fn deref_mut(&mut self) -> &mut Door {
        &mut self.1
    }
}

impl Drop for Exposed<'_> {
    fn drop(&mut self) {
        self.withdraw();
        if self.process.try_wait().unwrap().is_some() {
            return;
        }
        if thread::panicking() {
            return signal(self.process.id(), Signal::KILL);
        }
        self.client.close();
        signal(self.process.id(), Signal::TERM);
        self.wait();
    }
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.going.store(false, SeqCst);
    }
}

/// How often each mark is in the text. A process killed while it wrote leaves half a mark.
fn marks(text: &str) -> BTreeMap<&str, usize> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let mut counts = BTreeMap::new();
    for mark in words.filter(|word| word.starts_with("mark-") && word.ends_with("-end")) {
        *counts.entry(mark).or_default() += 1;
    }
    counts
}

/// The tool and arguments of each action that the log says could go ahead.
fn permitted(scratch: &Scratch) -> String {
    let actions = scratch.log().into_iter().filter(|action| {
        // The request that learns a price has the same mark as the payment.
        action["tool"] != "spend.fetch"
            && action["verdict"] != "deny"
            && !["held", "refused"].contains(&action["outcome"].as_str().unwrap())
    });
    actions.map(|action| format!("{} {}\n", action["tool"], action["arguments"])).collect()
}

#[test]
#[ignore = "needs faketime and user namespaces"]
fn nothing_is_lost_repeated_overspent_or_left_behind() {
    let setting = |name, default| {
        std::env::var(name).map_or(default, |text: String| text.parse::<u64>().unwrap())
    };
    let (kills, seed) = (setting("SNECK_FAULT_KILLS", 30), setting("SNECK_FAULT_SEED", 1));
    let scratch = agents::scratch();
    let run = Run {
        installed: Installed::new(&scratch),
        scratch,
        doors: Mutex::default(),
        going: AtomicBool::new(true),
        marks_given: AtomicUsize::new(0),
        successes: Mutex::default(),
    };
    let (scratch, mut striker) = (&run.scratch, Striker::new(&run, seed));
    let ran = thread::scope(|scope| {
        let (run, ending) = (&run, Ending(&run));
        let agents = AGENTS.map(|(name, work)| {
            let work = move || {
                let _ending = Ending(run);
                work(run)
            };
            thread::Builder::new().name(name.into()).spawn_scoped(scope, work).unwrap()
        });
        striker.strike_until(kills);
        run.await_every_agent();
        drop(ending);
        agents.map(|agent| agent.join().unwrap()).join("\n")
    });

    let permitted = permitted(scratch);
    let (ran, logged) = (marks(&ran), marks(&permitted));
    for (mark, times) in &ran {
        assert!(logged.get(mark) >= Some(times), "{mark} ran with no record that allows it");
        assert!(*times == 1 || mark.contains("sandbox"), "{mark} ran {times} times");
    }
    scratch.end_gate(Signal::TERM);
    let is_in_project = |entry: &std::path::Path| {
        fs::read_link(entry.join("cwd")).is_ok_and(|cwd| cwd == scratch.project)
    };
    eventually("no orphan is left", || (!processes(is_in_project).any(is_running)).then_some(()));

    println!("Faults: {:?}", striker.dealt);
    for (agent, _) in AGENTS {
        let count = ran.keys().filter(|mark| mark.starts_with(&format!("mark-{agent}-"))).count();
        assert!(count > 0, "nothing of the agent `{agent}` was seen to run");
        println!("{count:>6} actions of {agent}");
    }
    println!("{}", scratch.run(&["verify"]).ok());
}
