//! What the latest calls leave for the next to be compared with.

use std::collections::BTreeMap;

use sneck_core::AbsPath;

/// The ends of what last went out, so that a secret split over calls is put together again. They
/// are never saved.
#[derive(Clone, Default)]
pub(crate) struct Tails {
    pub by_argument: BTreeMap<String, String>,
    pub odd_words: String,
    pub seq: u64,
}

impl Tails {
    pub fn after(self, seq: u64) -> Self {
        Self { seq, ..self }
    }
}

/// The rows of calls so far. They only lead to flags, so they are not saved.
#[derive(Default)]
pub(crate) struct Habits {
    pub sweeps: Vec<Sweep<Page>>,
    pub climb: Option<Sweep<AbsPath>>,
}

pub(crate) struct Sweep<T> {
    pub last: T,
    pub length: usize,
    pub first_seq: u64,
}

#[derive(Clone)]
pub(crate) struct Page {
    pub tool: u64,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Position {
    Number(u64),
    Cursor(u64),
}
