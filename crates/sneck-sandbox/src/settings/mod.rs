//! Keeps a project's settings honest while git works on them.
//!
//! In a sandbox only git may change a setting, and the file is saved first. Once git has ended, the
//! change stands if it is the team's, and is taken back if not. All that this needs is in a journal,
//! so another process can finish it for a supervisor that was killed.

mod history;
mod journal;
mod saved;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use sneck_core::AllowedHost;
use sneck_door::Home;

use self::journal::Journal;
use crate::layout::Layout;

const JOURNALS: &str = "sandboxes";
const WHILE_GIT_RUNS: Duration = Duration::from_millis(10);
const WHILE_WRITING: Duration = Duration::from_secs(1);
/// How long git may keep a setting from being looked at.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Watch(Arc<(Mutex<State>, Condvar)>);

struct State {
    journal: Journal,
    /// Held while the journal is on disk and this process sees to it.
    lock: Option<File>,
    /// Whether another process waits for that lock.
    has_successor: bool,
    gits: Vec<(u32, Instant)>,
    has_written: bool,
    has_ended: bool,
}

impl Watch {
    pub fn new(home: &Home, layout: &Layout, hosts: Vec<AllowedHost>) -> Result<Self> {
        let folder = home.path().join(JOURNALS).join(hex::encode(sneck_core::random::<6>()?));
        let journal = Journal::new(folder, layout, hosts);
        let state = State {
            journal,
            lock: None,
            has_successor: false,
            gits: Vec::new(),
            has_written: false,
            has_ended: false,
        };
        Ok(Self(Arc::new((Mutex::new(state), Condvar::new()))))
    }

    /// A sandbox that writes nothing costs nothing.
    pub fn before_write(&self, path: &Path) -> Result<()> {
        let mut state = self.0.0.lock();
        if state.lock.is_none() {
            state.lock = Some(state.journal.begin()?);
            let watch = self.clone();
            std::thread::Builder::new().spawn(move || watch.keep_looking())?;
        }
        if !std::mem::replace(&mut state.has_written, true) {
            self.0.1.notify_one();
        }
        state.journal.note_write(path)
    }

    pub fn before_checkout(&self, path: &Path, git: u32) -> Result<()> {
        self.before_write(path)?;
        let mut state = self.0.0.lock();
        state.journal.note_checkout(path)?;
        if !state.has_successor {
            let mut settler = settler(&state.journal.folder)?;
            sneck_os::process::detached(&mut settler).status()?;
            state.has_successor = true;
        }
        state.gits.push((git, Instant::now()));
        self.0.1.notify_one();
        Ok(())
    }

    fn keep_looking(&self) {
        let (mut state, wake) = (self.0.0.lock(), &self.0.1);
        while !state.has_ended {
            if let Some((_, since)) = state.gits.first().copied() {
                let runs = |(git, _): &(u32, _)| Path::new(&format!("/proc/{git}/exe")).exists();
                if !state.gits.iter().any(runs) {
                    state.gits.clear();
                    state.journal.settle(true);
                } else if since.elapsed() > PATIENCE {
                    state.gits.iter_mut().for_each(|(_, since)| *since = Instant::now());
                    state.journal.settle(false);
                }
                wake.wait_for(&mut state, WHILE_GIT_RUNS);
            } else if std::mem::take(&mut state.has_written) {
                let until = Instant::now() + WHILE_WRITING;
                while state.gits.is_empty() && !wake.wait_until(&mut state, until).timed_out() {}
                if !state.has_ended {
                    state.journal.tell_other_changes();
                }
            } else {
                wake.wait(&mut state);
            }
        }
    }

    /// Nothing runs in the sandbox any more.
    pub fn end(&self) {
        let mut state = self.0.0.lock();
        state.has_ended = true;
        if state.lock.is_some() {
            state.journal.finish();
        }
    }
}

/// The process that calls [`settle`].
fn settler(journal: &Path) -> std::io::Result<Command> {
    let mut command = Command::new(sneck_os::process::running_binary()?);
    command.arg("settle").arg(journal).stdin(Stdio::null()).stdout(Stdio::null());
    Ok(command)
}

/// Waits until a journal's supervisor is gone, and finishes what it has left.
pub fn settle(journal: &Path) {
    if let Ok(lock) = File::open(journal)
        && lock.lock().is_ok()
        && journal.exists()
    {
        // The sandbox's processes end just after their supervisor.
        std::thread::sleep(WHILE_GIT_RUNS);
        match Journal::read(journal) {
            Some(mut journal) => journal.finish(),
            None => drop(fs::remove_file(journal.join(journal::FILE))),
        }
    }
}

/// Finishes the journal of each sandbox that was killed, together with the process meant to do that.
pub fn settle_abandoned(home: &Home) {
    let entries = fs::read_dir(home.path().join(JOURNALS)).into_iter().flatten().flatten();
    for journal in entries.map(|entry| entry.path()) {
        // In a process of its own, since a supervisor may have no thread before it starts.
        if journal.join(journal::FILE).exists()
            && File::open(&journal).is_ok_and(|it| it.try_lock().is_ok())
        {
            let _tried_again_later = settler(&journal).and_then(|mut settler| settler.status());
        }
    }
}
