//! One conversation of one agent, shared by all its doors.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use sneck_core::text::is_within;
use sneck_core::{Effect, EffectKind, Halt, Tag, Target, ToolName};
use sneck_flow::Source;
use sneck_os::process::ProcessId;
use sneck_policy::Remembered;

use crate::memory::SessionMemory;

/// Without a prompt to group them, actions further apart than this serve different intents.
const INTENT_GAP: Duration = Duration::from_secs(5);
const RESULT_PATIENCE: Duration = Duration::from_millis(250);
const MAX_PATHS: usize = 4096;
/// Some hosts never report an end, so the oldest calls are given up on.
const MAX_IN_FLIGHT: usize = 4096;

/// Paths as rules write them, each with the real path.
pub type Links = Arc<[(String, String)]>;

pub struct Session {
    pub id: String,
    /// This process began it, so no call of it is known only from the log.
    pub is_new: bool,
    pub state: Mutex<State>,
    pub result_taken_in: Condvar,
}

impl Session {
    /// Locks the state for an action by `door`.
    ///
    /// A door that was alone passes results on without waiting for the gate. Another door's first
    /// action could overtake one, and so gives it a moment to arrive.
    pub fn lock_for(&self, door: u32) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let is_awaited = |state: &mut State| state.unawaited.values().any(|other| *other != door);
        if self.result_taken_in.wait_while_for(&mut state, is_awaited, RESULT_PATIENCE).timed_out()
        {
            state.unawaited.clear();
        }
        state
    }
}

pub struct State {
    kept: Kept,
    /// `kept` differs from what is stored.
    pub unsaved: bool,
    pub memory: SessionMemory,
    /// Absent while the session has no binding.
    pub code: Option<Box<crate::spans::Code>>,
    pub in_flight: BTreeMap<u64, InFlight>,
    /// The calls in flight whose doors will not wait for the gate, with those doors.
    pub unawaited: BTreeMap<u64, u32>,
    pub last_active: Instant,
    burst: Option<u64>,
    /// Where the paths that rules name really lead, with the policy and the time of the look.
    pub links: Option<([u8; 32], Instant, Links)>,
}

/// What outlives the gate's process.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub project: Option<String>,
    /// The host has named this conversation, so hooks act in it.
    pub is_conversation: bool,
    /// The only process whose prompts are the user's, while it lives.
    pub host: Option<ProcessId>,
    pub prompt: Option<u64>,
    pub halt: Option<Halt>,
    pub remembered: Vec<Remembered>,
    pub code: crate::spans::Changes,
    made: BTreeSet<String>,
    downloaded: BTreeSet<String>,
}

pub struct InFlight {
    pub tool: ToolName,
    pub source: Source,
    pub started: Instant,
    pub call_id: Option<String>,
    /// The digest that a person approved, which covers this call's later legs too.
    pub approved: Option<String>,
    /// The approval that the host's own question stands in for.
    pub asked_by_host: Option<String>,
}

impl InFlight {
    /// Two hooks of one host report one call moments apart; a repeat by the agent takes longer.
    pub fn is_fresh(&self) -> bool {
        self.started.elapsed() < Duration::from_secs(1)
    }
}

impl State {
    pub fn new(kept: Kept, memory: SessionMemory) -> Self {
        let (in_flight, last_active) = (BTreeMap::new(), Instant::now());
        Self {
            kept,
            unsaved: false,
            unawaited: BTreeMap::new(),
            memory,
            in_flight,
            last_active,
            burst: None,
            code: None,
            links: None,
        }
    }

    pub fn kept(&self) -> &Kept {
        &self.kept
    }

    pub fn keep(&mut self) -> &mut Kept {
        self.unsaved = true;
        &mut self.kept
    }

    /// The intent of the action that will be record `seq`.
    pub fn intent(&mut self, seq: u64) -> u64 {
        if std::mem::replace(&mut self.last_active, Instant::now()).elapsed() > INTENT_GAP {
            self.burst = None;
        }
        self.kept.prompt.unwrap_or(*self.burst.get_or_insert(seq))
    }

    pub fn begin(&mut self, seq: u64, call: InFlight) {
        self.in_flight.insert(seq, call);
        if self.in_flight.len() > MAX_IN_FLIGHT
            && let Some((oldest, _)) = self.in_flight.pop_first()
        {
            self.unawaited.remove(&oldest);
        }
    }

    /// Adds what only the session knows to the door's facts.
    pub fn annotate(&self, effects: &mut [Effect]) {
        for effect in effects {
            if let Some(Target::Path(target)) = &mut effect.target
                && let Some(facts) = &mut target.facts
            {
                facts.made_by_session = covers(&self.kept.made, &target.path);
                facts.downloaded = covers(&self.kept.downloaded, &target.path);
            }
        }
    }

    /// Notes the files that an action which is going ahead makes. One that a person may yet refuse
    /// is not `certain`, and earns no right to delete them.
    pub fn note_files(&mut self, effects: &[Effect], certain: bool) {
        let moves_older_files = moves_older_files(effects);
        for effect in effects.iter().filter(|effect| effect.kind == EffectKind::Write) {
            let Some(target) = effect.path().filter(|target| !target.glob) else { continue };
            let Some(facts) = &target.facts else { continue };
            if moves_older_files {
                // Deleting the new place would lose what the session did not make.
                self.keep().made.retain(|made| !is_within(&target.path, made));
            } else if certain
                && !facts.exists
                && !facts.made_by_session
                && self.kept.made.len() < MAX_PATHS
            {
                self.keep().made.insert(target.path.clone());
            }
            if effect.has(Tag::Download) && !facts.directory && !target.path.starts_with("/dev/") {
                let downloaded = &mut self.keep().downloaded;
                if downloaded.len() >= MAX_PATHS {
                    downloaded.pop_first();
                }
                downloaded.insert(target.path.clone());
            } else if certain && effect.has(Tag::Replace) && facts.downloaded {
                self.keep().downloaded.remove(&target.path);
            }
        }
    }
}

/// Whether the path, or a directory above it, is in the set.
fn covers(paths: &BTreeSet<String>, path: &str) -> bool {
    !paths.is_empty()
        && std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
            .any(|path| paths.contains(path))
}

/// A move shows as a path that is both read and changed.
fn moves_older_files(effects: &[Effect]) -> bool {
    let older_paths = |wanted: &'static [EffectKind]| {
        let targets =
            effects.iter().filter(|effect| wanted.contains(&effect.kind)).filter_map(Effect::path);
        targets
            .filter(|target| {
                target.facts.as_ref().is_none_or(|facts| facts.exists && !facts.made_by_session)
            })
            .map(|target| target.path.as_str())
    };
    let read: BTreeSet<&str> = older_paths(&[EffectKind::Read]).collect();
    older_paths(&[EffectKind::Write, EffectKind::Delete]).any(|path| read.contains(path))
}
