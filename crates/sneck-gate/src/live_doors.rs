//! The doors that are connected now.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sneck_os::process::ProcessId;
use sneck_proto::{ConnectedDoor, DoorKind, Hello, Server, Submission};

pub struct LiveDoors(Mutex<Inner>);

struct Inner {
    next: u64,
    doors: HashMap<u64, LiveDoor>,
    last_left: Instant,
}

struct LiveDoor {
    /// Its agent's.
    process: ProcessId,
    pid: u32,
    agent: String,
    kind: DoorKind,
    server: Option<Server>,
    pin_set: Option<i64>,
}

/// Counts its door as connected until it is dropped.
pub struct Presence<'a>(&'a LiveDoors, u64);

impl Default for LiveDoors {
    fn default() -> Self {
        Self(Mutex::new(Inner { next: 0, doors: HashMap::new(), last_left: Instant::now() }))
    }
}

impl LiveDoors {
    pub fn enter(&self, process: &ProcessId, pid: u32, hello: &Hello) -> Presence<'_> {
        let mut inner = self.0.lock();
        inner.next += 1;
        let door = LiveDoor {
            process: process.clone(),
            pid,
            agent: hello.agent.clone(),
            kind: hello.door,
            server: hello.server.clone(),
            pin_set: None,
        };
        let id = inner.next;
        inner.doors.insert(id, door);
        Presence(self, id)
    }

    pub fn count(&self) -> usize {
        self.0.lock().doors.len()
    }

    pub fn list(&self) -> Vec<ConnectedDoor> {
        let listed = |door: &LiveDoor| ConnectedDoor {
            agent: crate::stored_name(&door.agent),
            kind: door.kind,
            server: door.server.as_ref().map(|server| server.name.clone()),
            pin_set: door.pin_set,
        };
        self.0.lock().doors.values().map(listed).collect()
    }

    pub fn idle_for(&self) -> Duration {
        let inner = self.0.lock();
        if inner.doors.is_empty() { inner.last_left.elapsed() } else { Duration::ZERO }
    }

    /// The doors of one process count as one: a hub keeps its own results in order.
    pub fn has_several(&self, process: &ProcessId) -> bool {
        let acts = |door: &&LiveDoor| door.process == *process && door.kind != DoorKind::Sandbox;
        let inner = self.0.lock();
        let mut pids = inner.doors.values().filter(acts).map(|door| door.pid);
        pids.next().is_some_and(|first| pids.any(|pid| pid != first))
    }

    /// Whether a call that this agent's hook has seen will come to one of its MCP doors.
    pub fn will_get(&self, process: &ProcessId, submission: &Submission) -> bool {
        let (tool, inner) = (&submission.tool, self.0.lock());
        let mut doors = inner.doors.values().filter(|door| door.process == *process);
        doors.any(|door| match (door.kind, &door.server, submission.runs_sneck) {
            (DoorKind::Mcp, Some(server), Some(false)) => tool.server == server.name,
            (DoorKind::Mcp, Some(server), Some(true)) if is_of_a_hub(&tool.name, &server.name) => {
                true
            }
            (DoorKind::Mcp, Some(server), _) => is_spelling_of(&tool.server, &server.name),
            // sneck's own servers are not told the names that they have in the agent's settings.
            (DoorKind::BuiltIn, Some(Server { name, allowed_tools, .. }), runs_sneck) => {
                let usual = [name.clone(), "sneck".into(), format!("sneck-{name}")];
                allowed_tools.contains(&tool.name)
                    && runs_sneck.unwrap_or(usual.iter().any(|it| is_spelling_of(&tool.server, it)))
            }
            _ => false,
        })
    }
}

/// A hub lists its servers' tools as `SERVER__TOOL`.
fn is_of_a_hub(tool: &str, server: &str) -> bool {
    let parts = tool.split_at_checked(server.chars().count());
    parts.is_some_and(|(prefix, rest)| rest.starts_with("__") && is_spelling_of(prefix, server))
}

/// Hosts spell a server's name with `_` for whatever a tool's name may not hold.
fn is_spelling_of(sent: &str, name: &str) -> bool {
    let fits =
        |(sent, own): (char, char)| sent == own || sent == '_' && !own.is_ascii_alphanumeric();
    sent.chars().count() == name.chars().count() && sent.chars().zip(name.chars()).all(fits)
}

impl Presence<'_> {
    pub fn held_to(&self, pin_set: i64) {
        self.0.0.lock().doors.entry(self.1).and_modify(|door| door.pin_set = Some(pin_set));
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        let mut inner = self.0.0.lock();
        inner.doors.remove(&self.1);
        inner.last_left = Instant::now();
    }
}
