//! Ties doors to sessions, and keeps sessions across restarts of the gate.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{OptionalExtension, params};
use sneck_core::AbsPath;

use crate::lineage::Origin;
use crate::pinned_code::carry_pins;
use crate::session::{Kept, Session};
use crate::store::{Durability, Store};
use sneck_os::process::ProcessId;

const IDLE_IN_MEMORY: Duration = Duration::from_secs(20 * 60);
/// A build may run for hours, and its result is matched in memory.
const RUNNING_IN_MEMORY: Duration = Duration::from_secs(4 * 3600);
/// Of the sessions that no door holds, this many stay of each of those two kinds.
const MOST_IN_MEMORY: usize = 256;

pub struct Sessions {
    memory_key: [u8; 32],
    /// Never held while a session is waited for or read back, so that one holds up no other.
    registry: Mutex<Registry>,
}

/// Empty until its session is read back.
type Slot = Arc<Mutex<Option<Arc<Session>>>>;

#[derive(Default)]
struct Registry {
    loaded: HashMap<String, Slot>,
    conversations: HashMap<String, String>,
    /// Made by this process, and not yet loaded.
    created: HashSet<String>,
    processes: HashMap<ProcessId, Tie>,
}

#[derive(Clone, PartialEq)]
struct Tie {
    /// The process's latest conversation.
    session: String,
    route: Option<String>,
    is_agent: bool,
}

pub struct Joined {
    pub session: Arc<Session>,
    /// The event came from the conversation's host, by the way that all its events come.
    pub from_host: bool,
}

impl Sessions {
    pub fn open(store: &Store, memory_key: [u8; 32]) -> Result<Self> {
        let processes = store.read(|sql| {
            let mut statement = sql.prepare("SELECT * FROM agent_processes")?;
            let rows = statement.query_map([], |row| {
                let (pid, started, session, route, is_agent) = row.try_into()?;
                Ok((ProcessId { pid, started }, Tie { session, route, is_agent }))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;
        let registry = Mutex::new(Registry { processes, ..Registry::default() });
        let sessions = Self { memory_key, registry };
        let _again_in_a_moment = sessions.forget_ended_processes(store);
        Ok(sessions)
    }

    /// The session of a door that names no conversation: its agent process's latest.
    pub fn latest(
        &self,
        store: &Store,
        origin: &Origin,
        project: Option<&AbsPath>,
    ) -> Result<Arc<Session>> {
        let mut registry = self.registry.lock();
        let id = match registry.processes.get(&origin.process) {
            Some(tie) => tie.session.clone(),
            None => {
                let session = registry.create(store, project)?;
                registry.tie(
                    store,
                    origin,
                    Tie { session: session.clone(), route: None, is_agent: origin.is_agent },
                )?;
                session
            }
        };
        drop(registry);
        self.get(store, &id)
    }

    /// The session of a conversation, which becomes its agent process's latest.
    pub fn join(
        &self,
        store: &Store,
        origin: &Origin,
        conversation: &str,
        project: Option<&AbsPath>,
    ) -> Result<Joined> {
        let conversation = crate::hash_of(&[conversation]);
        let mut registry = self.registry.lock();
        let tie = registry.processes.get(&origin.process).cloned();
        let known = registry.conversation(store, &conversation)?;
        let id = match (&known, tie.as_ref().filter(|tie| tie.route.is_none())) {
            (Some(id), _) => id.clone(),
            // MCP doors start before the first hook event; what they saw belongs to it.
            (None, Some(unnamed)) => unnamed.session.clone(),
            (None, None) => registry.create(store, project)?,
        };
        if known.is_none() {
            // From now on, no other conversation takes the session for an unnamed one.
            if origin.is_agent && tie.as_ref().is_some_and(|tie| tie.session == id) {
                let route = Some(origin.route.clone());
                registry.tie(store, origin, Tie { session: id.clone(), route, is_agent: true })?;
            }
            let name = "UPDATE sessions SET conversation = ? WHERE id = ?";
            store.commit(Durability::Committed, |log| {
                Ok(log.sql.execute(name, [&conversation, &id])?)
            })?;
        }
        registry.conversations.insert(conversation, id.clone());
        let usual_route =
            tie.as_ref().and_then(|tie| tie.route.as_ref()).is_none_or(|it| *it == origin.route);
        drop(registry);

        let session = self.get(store, &id)?;
        if let Some(before) = tie.filter(|tie| tie.session != id) {
            let slot = self.registry.lock().loaded.get(&before.session).cloned();
            let loaded = slot.and_then(|slot| slot.lock().clone());
            carry_pins(store, &before.session, loaded.as_deref(), &session)?;
        }
        let sender = origin.is_agent.then_some(&origin.process);
        let mut state = session.state.lock();
        let host = state.kept().host.as_ref();
        if host != sender && !host.is_some_and(ProcessId::is_alive) {
            state.keep().host = sender.cloned();
        }
        if known.is_none() || !state.kept().is_conversation {
            (state.keep().project, state.keep().is_conversation) = (project.cloned(), true);
            state.save(store, &id)?;
        }
        let from_host = usual_route && state.kept().host.as_ref() == sender;
        drop(state);
        if usual_route && origin.is_agent {
            let tie = Tie { session: id, route: Some(origin.route.clone()), is_agent: true };
            self.registry.lock().tie(store, origin, tie)?;
        }
        Ok(Joined { session, from_host })
    }

    pub fn get(&self, store: &Store, id: &str) -> Result<Arc<Session>> {
        let slot = Arc::clone(self.registry.lock().loaded.entry(id.to_owned()).or_default());
        let mut slot = slot.lock();
        if let Some(session) = &*slot {
            return Ok(Arc::clone(session));
        }
        let is_new = self.registry.lock().created.remove(id);
        Ok(Arc::clone(slot.insert(Arc::new(Session::load(store, id, self.memory_key, is_new)?))))
    }

    pub fn is_agent(&self, process: &ProcessId) -> bool {
        self.registry.lock().processes.get(process).is_some_and(|tie| tie.is_agent)
    }

    /// Only as far as they are stored, so seal first.
    pub fn halted(store: &Store) -> Result<Vec<String>> {
        store.read(|sql| {
            let query = "SELECT id FROM sessions WHERE halted";
            Ok(sql.prepare(query)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// Returns false if it passed over a session that was busy for longer than `patience`.
    pub fn save_all(&self, store: &Store, patience: Option<Duration>) -> Result<bool> {
        let slots: Vec<_> = self.registry.lock().loaded.values().cloned().collect();
        let mut all = true;
        for slot in slots {
            let Some(session) = lock(&slot, patience).and_then(|slot| slot.clone()) else {
                continue;
            };
            match lock(&session.state, patience) {
                Some(mut state) => state.save(store, &session.id)?,
                None => all = false,
            }
        }
        Ok(all)
    }

    pub fn are_many(&self) -> bool {
        self.registry.lock().loaded.len() > 3 * MOST_IN_MEMORY
    }

    /// Frees memory only: a session that is taken up again is read back.
    pub fn forget_idle(&self) {
        let mut registry = self.registry.lock();
        let Registry { loaded, conversations, .. } = &mut *registry;
        let unused = loaded.iter().filter(|(_, slot)| Arc::strong_count(slot) == 1);
        let mut unused = Vec::from_iter(unused.filter_map(|(id, slot)| {
            let slot = slot.lock();
            let Some(session) = &*slot else { return Some((false, Duration::MAX, id.clone())) };
            let state = (Arc::strong_count(session) == 1).then(|| session.state.lock())?;
            let (is_running, idle_for) = (!state.in_flight.is_empty(), state.last_active.elapsed());
            state.is_saved().then(|| (is_running, idle_for, id.clone()))
        }));
        unused.sort_unstable();
        let ranked = unused.chunk_by(|a, b| a.0 == b.0).flat_map(|kind| kind.iter().enumerate());
        let forgotten = ranked.filter(|(rank, (is_running, idle_for, _))| {
            *rank >= MOST_IN_MEMORY
                || *idle_for > if *is_running { RUNNING_IN_MEMORY } else { IDLE_IN_MEMORY }
        });
        let forgotten = Vec::from_iter(forgotten.map(|(_, (.., id))| loaded.remove(id)));
        conversations.retain(|_, id| loaded.contains_key(id));
        drop(registry);
        drop(forgotten);
    }

    pub fn forget_ended_processes(&self, store: &Store) -> Result<()> {
        let mut ended = Vec::from_iter(self.registry.lock().processes.keys().cloned());
        ended.retain(|process| !process.is_alive());
        for ended in ended.chunks(MOST_IN_MEMORY) {
            let mut registry = self.registry.lock();
            ended.iter().for_each(|process| drop(registry.processes.remove(process)));
            drop(registry);
            store.commit(Durability::Committed, |log| {
                let delete = "DELETE FROM agent_processes WHERE pid = ? AND started = ?";
                let mut delete = log.sql.prepare_cached(delete)?;
                Ok(ended
                    .iter()
                    .try_for_each(|it| delete.execute(params![it.pid, it.started]).map(drop))?)
            })?;
        }
        Ok(())
    }
}

fn lock<T>(mutex: &Mutex<T>, patience: Option<Duration>) -> Option<MutexGuard<'_, T>> {
    patience.map_or_else(|| Some(mutex.lock()), |patience| mutex.try_lock_for(patience))
}

impl Registry {
    fn conversation(&self, store: &Store, conversation: &str) -> Result<Option<String>> {
        if let Some(id) = self.conversations.get(conversation) {
            return Ok(Some(id.clone()));
        }
        let query = "SELECT id FROM sessions WHERE conversation = ?";
        store.read(|sql| {
            Ok(sql.prepare_cached(query)?.query_row([conversation], |row| row.get(0)).optional()?)
        })
    }

    fn tie(&mut self, store: &Store, origin: &Origin, tie: Tie) -> Result<()> {
        let process = &origin.process;
        if self.processes.get(process) != Some(&tie) {
            let row = params![process.pid, process.started, tie.session, tie.route, tie.is_agent];
            let replace = "REPLACE INTO agent_processes VALUES (?, ?, ?, ?, ?)";
            store.commit(Durability::Committed, |log| {
                Ok(log.sql.prepare_cached(replace)?.execute(row)?)
            })?;
            self.processes.insert(process.clone(), tie);
        }
        Ok(())
    }

    fn create(&mut self, store: &Store, project: Option<&AbsPath>) -> Result<String> {
        let id = hex::encode(crate::random::<6>()?);
        let kept = Kept { project: project.cloned(), ..Kept::default() };
        let row = params![id, store.vault.hide_json(&id, &kept)?];
        let insert = "INSERT INTO sessions VALUES (?, NULL, 0, ?)";
        store.commit(Durability::Committed, |log| {
            Ok(log.sql.prepare_cached(insert)?.execute(row)?)
        })?;
        self.created.insert(id.clone());
        Ok(id)
    }
}
