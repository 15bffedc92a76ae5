//! One conversation of one agent, shared by all its doors.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use sneck_core::undo::Saving;
use sneck_core::{AbsPath, Effect, Halt, ToolName};
use sneck_engine::{Links, ServedCode, SessionFiles, SessionView};
use sneck_flow::{Saved, Source};
use sneck_policy::Remembered;
use sneck_proto::{CallId, Submission};

use crate::code::{self, Code};
use crate::intent::{MOST_PROMPTS, PROMPT_BYTES, abridged};
use crate::memory::SessionMemory;
use crate::store::{Durability, StateCipher, Store};
use sneck_os::process::ProcessId;

/// Without a prompt to group them, actions further apart than this serve different intents.
const INTENT_GAP: Duration = Duration::from_secs(5);
const RESULT_PATIENCE: Duration = Duration::from_millis(250);
/// Two hooks of one host report one call moments apart.
const BETWEEN_HOOKS: Duration = Duration::from_secs(1);
/// Looking up every rule's path for every action would cost more than the action.
const LINKS_LAST: Duration = Duration::from_secs(10);
/// Some hosts never report an end, so the oldest calls are given up on.
const MAX_IN_FLIGHT: usize = 4096;

pub struct Session {
    pub id: String,
    /// This process began it, so no call of it is known only from the log.
    pub is_new: bool,
    pub state: Mutex<SessionState>,
    pub result_taken_in: Condvar,
}

impl Session {
    pub fn load(store: &Store, id: &str, memory_key: [u8; 32], is_new: bool) -> Result<Self> {
        let chunks = if is_new { Vec::new() } else { store.session_memory(id)? };
        let memory = SessionMemory::restore(memory_key, &chunks)
            .context("this session's memory cannot be read; begin a new conversation")?;
        let state = Mutex::new(SessionState::new(Kept::stored(store, id)?, memory));
        Ok(Self { id: id.to_owned(), is_new, state, result_taken_in: Condvar::new() })
    }

    /// Locks the state for an action by `door`.
    ///
    /// A door that was alone passes results on without waiting for the gate. Another door's first
    /// action could overtake one, and so gives it a moment to arrive.
    pub fn lock_for(&self, door: u32) -> MutexGuard<'_, SessionState> {
        let mut state = self.state.lock();
        let is_awaited =
            |state: &mut SessionState| state.unawaited.values().any(|other| *other != door);
        if self.result_taken_in.wait_while_for(&mut state, is_awaited, RESULT_PATIENCE).timed_out()
        {
            state.unawaited.clear();
        }
        state
    }
}

pub struct SessionState {
    kept: Kept,
    /// `kept` differs from what is stored.
    unsaved: bool,
    /// What the memory has learned, and the store has not taken yet.
    unsaved_memory: Vec<Saved>,
    pub memory: SessionMemory,
    /// Absent while the session has no binding.
    pub code: Option<Box<Code>>,
    pub in_flight: BTreeMap<u64, InFlight>,
    /// The calls in flight whose doors will not wait for the gate, with those doors.
    pub unawaited: BTreeMap<u64, u32>,
    pub saving: SavingState,
    pub last_active: Instant,
    /// Those of `user_prompts` that this process has heard: it cannot read an encrypted log.
    pub prompt_texts: BTreeMap<u64, String>,
    burst: Option<u64>,
    /// Where the paths that rules name really lead, with the policy and the time of the look.
    links: Option<([u8; 32], Instant, Links)>,
}

/// What outlives the gate's process.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub project: Option<AbsPath>,
    /// The host has named this conversation, so hooks act in it.
    pub is_conversation: bool,
    /// The only process whose prompts are the user's, while it lives.
    pub host: Option<ProcessId>,
    pub prompt: Option<u64>,
    /// The records of the latest prompts that the agent did not write itself.
    pub user_prompts: Vec<u64>,
    pub halt: Option<Halt>,
    /// The first release kept a session's yeses here, where there are now grants.
    pub remembered: Vec<Remembered>,
    pub code: code::Changes,
    #[serde(flatten)]
    pub files: SessionFiles,
}

impl Kept {
    pub fn stored(store: &Store, session: &str) -> Result<Self> {
        let kept: Vec<u8> = store.read(|sql| {
            let query = "SELECT state FROM sessions WHERE id = ?";
            Ok(sql.prepare_cached(query)?.query_row([session], |row| row.get(0))?)
        })?;
        store.vault.reveal_json(session, &kept)
    }

    pub fn save(&self, sql: &Connection, vault: &StateCipher, session: &str) -> Result<()> {
        let row = params![self.halt.is_some(), vault.hide_json(session, self)?, session];
        sql.prepare_cached("UPDATE sessions SET halted = ?, state = ? WHERE id = ?")?
            .execute(row)?;
        Ok(())
    }
}

pub struct InFlight {
    pub tool: ToolName,
    pub source: Source,
    pub started: Instant,
    pub call_id: Option<CallId>,
    /// The digest that a person approved, which covers this call's later legs too.
    pub approved: Option<String>,
    /// The approval that the host's own question stands in for.
    pub asked_by_host: Option<String>,
    /// What it does, if only its result tells that the person agreed.
    pub unconfirmed: Vec<Effect>,
    pub saving: Option<Saving>,
    pub is_contained: bool,
}

/// What a session has learned about saving its files.
#[derive(Default)]
pub struct SavingState {
    pub is_prepared: bool,
    /// The workspace is too large to compare around a read.
    pub is_large: bool,
    /// How often each MCP tool has run and changed nothing.
    pub idle_runs: HashMap<ToolName, i32>,
}

impl SessionState {
    fn new(kept: Kept, memory: SessionMemory) -> Self {
        let (in_flight, last_active) = (BTreeMap::new(), Instant::now());
        Self {
            kept,
            unsaved: false,
            unsaved_memory: Vec::new(),
            unawaited: BTreeMap::new(),
            memory,
            in_flight,
            last_active,
            prompt_texts: BTreeMap::new(),
            burst: None,
            saving: SavingState::default(),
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

    /// Stores what has changed. The state's lock keeps older state from overwriting newer.
    pub fn save(&mut self, store: &Store, session: &str) -> Result<()> {
        if self.unsaved {
            store.commit(Durability::Committed, |log| {
                self.kept.save(log.sql, &store.vault, session)
            })?;
            self.unsaved = false;
        }
        self.save_memory(store, session)
    }

    pub fn save_memory(&mut self, store: &Store, session: &str) -> Result<()> {
        self.unsaved_memory.extend(self.memory.take_changes());
        while let Some(Saved { whole, bytes }) = self.unsaved_memory.first() {
            let chunk = store.vault.hide(session, bytes)?;
            store.commit(Durability::Committed, |log| {
                if *whole {
                    log.sql.execute("DELETE FROM session_memory WHERE session = ?", [session])?;
                    log.sql.execute("DELETE FROM packed_memory WHERE session = ?", [session])?;
                }
                let insert = "INSERT INTO session_memory (session, chunk) VALUES (?, ?)";
                Ok(log.sql.prepare_cached(insert)?.execute(params![session, chunk])?)
            })?;
            self.unsaved_memory.remove(0);
        }
        Ok(())
    }

    pub fn is_saved(&self) -> bool {
        !self.unsaved && self.unsaved_memory.is_empty()
    }

    pub fn catch_up_on_code(&mut self, store: &Store, session: &str) -> Result<()> {
        if let Some(left) = code::catch_up(store, session, &self.kept.code, &mut self.code)? {
            self.keep().code = left;
        }
        Ok(())
    }

    pub fn view(&self, submission: &Submission) -> SessionView<'_> {
        let is_running =
            |seq: &u64| self.in_flight.get(seq).is_some_and(|it| it.tool == submission.tool);
        SessionView {
            files: &self.kept.files,
            halt: self.kept.halt,
            knows_prompt: !self.kept.user_prompts.is_empty(),
            remembered: &self.kept.remembered,
            code: self.code.as_deref().map(|code| code as &dyn ServedCode),
            lapse: self.kept.code.lapse(),
            earlier_leg: submission
                .continues
                .or_else(|| self.first_hook_of(submission))
                .filter(is_running),
            ..SessionView::new(self.memory.flow())
        }
    }

    /// The record of this very call, if another hook has just brought it. Without the host's own
    /// id, that cannot be told from a second call.
    pub fn first_hook_of(&self, submission: &Submission) -> Option<u64> {
        let id = submission.call_id.as_ref().filter(|id| matches!(id, CallId::Given(_)))?;
        let (seq, call) =
            self.in_flight.iter().find(|(_, call)| call.call_id.as_ref() == Some(id))?;
        (call.started.elapsed() < BETWEEN_HOOKS).then_some(*seq)
    }

    pub fn links(&self, policy: [u8; 32]) -> Option<Links> {
        let (known, found, links) = self.links.as_ref()?;
        (*known == policy && found.elapsed() < LINKS_LAST).then(|| links.clone())
    }

    pub fn note_links(&mut self, policy: [u8; 32], links: Links) {
        self.links = Some((policy, Instant::now(), links));
    }

    pub fn note_files(&mut self, effects: &[Effect], certain: bool) {
        self.unsaved |= self.kept.files.note(effects, certain);
    }

    pub fn note_prompt(&mut self, seq: u64, text: &str) {
        self.keep().prompt = Some(seq);
        if !self.memory.flow().is_agents_own(text) {
            let redacted = self.memory.redact_text(text);
            self.prompt_texts.insert(seq, abridged(redacted.as_str(), PROMPT_BYTES));
            self.kept.user_prompts.push(seq);
            if self.kept.user_prompts.len() > MOST_PROMPTS {
                self.prompt_texts.remove(&self.kept.user_prompts.remove(0));
            }
        }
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
}
