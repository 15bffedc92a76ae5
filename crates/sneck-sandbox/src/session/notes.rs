//! Where the sandbox was in the way of a command, kept until that command can be told.

use std::collections::{HashMap, HashSet, VecDeque};

use parking_lot::Mutex;

const MOST_FOR_ONE: usize = 8;
const MOST_KEPT: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    Always,
    /// Many programs try this in passing, and do without.
    IfItFails,
}

/// A command is known by its shell's process, which leads the process session of all that it starts.
#[derive(Default)]
pub struct Notes(Mutex<State>);

#[derive(Default)]
struct State {
    running: HashSet<u32>,
    texts: VecDeque<(u32, String)>,
    /// The command behind each port from which a connection was made.
    clients: HashMap<u16, u32>,
    notes: VecDeque<(u32, Urgency, String)>,
}

impl Notes {
    pub fn begin(&self, command: u32, text: String) {
        let mut state = self.0.lock();
        state.running.insert(command);
        state.texts.push_front((command, text));
        state.texts.truncate(MOST_KEPT);
    }

    pub fn connects_from(&self, port: u16, command: u32) {
        self.0.lock().clients.insert(port, command);
    }

    /// With its text. A process that has left its command is put down to the latest.
    pub fn command_at(&self, port: u16) -> (u32, String) {
        let state = self.0.lock();
        let command = state.clients.get(&port);
        let known = state.texts.iter().find(|(own, _)| Some(own) == command);
        known.or(state.texts.front()).cloned().unwrap_or_default()
    }

    pub fn add(&self, command: u32, urgency: Urgency, text: String) {
        let notes = &mut self.0.lock().notes;
        let mut alike = notes.iter().filter(|note| note.0 == command && note.1 == urgency);
        if alike.clone().count() < MOST_FOR_ONE && !alike.any(|note| note.2 == text) {
            notes.push_back((command, urgency, text));
            notes.drain(..notes.len().saturating_sub(MOST_KEPT));
        }
    }

    pub fn retract(&self, text: &str) {
        self.0.lock().notes.retain(|note| note.2 != text);
    }

    /// Its own notes, and those of the jobs that earlier commands have left running.
    pub fn end(&self, command: u32, has_failed: bool) -> Vec<String> {
        let State { running, notes, .. } = &mut *self.0.lock();
        running.remove(&command);
        let (others, due) =
            std::mem::take(notes).into_iter().partition(|it| running.contains(&it.0));
        *notes = others;
        let told = |(whose, urgency, text)| match (whose == command, urgency) {
            (true, Urgency::Always) => Some(text),
            (true, Urgency::IfItFails) => has_failed.then_some(text),
            (false, Urgency::Always) => Some(format!("In the background: {text}")),
            (false, Urgency::IfItFails) => None,
        };
        due.into_iter().filter_map(told).take(2 * MOST_FOR_ONE).collect()
    }
}
