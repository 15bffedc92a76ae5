//! What lets a filter skip most of a long log.
//!
//! It lives in this process's memory, so the gate's writes cost nothing more, no payload reaches
//! the disk in clear, and nobody can edit it to hide an action. It only proposes: each action that
//! is listed is read from the log and held to the filter again.

mod search;
mod summary;
mod text;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::{RwLock, RwLockReadGuard};
pub use search::{ActionQuery, Matches};
use serde::de::IgnoredAny;
use sneck_core::undo::Changes;
use sneck_core::{Effect, EffectKind, Verdict};
use sneck_log::{Detail, LogError, Reader, Record, RecordType, StoredRecord};
pub use summary::{Activity, AgentSummary, Period, SessionSummary};
use text::Block;

/// Read under one view of the log.
const RECORDS_A_VIEW: u64 = 50_000;
/// Taken in under one hold of the lock.
const RECORDS_A_STEP: u64 = 500;

#[derive(Default)]
pub struct SharedIndex(RwLock<LogIndex>);

#[derive(Default)]
pub struct LogIndex {
    /// Records from here on have not been looked at.
    covered: u64,
    unreadable: u64,
    /// The last leaf taken in. Another in its place means that the log was replaced.
    last: Option<(u64, String)>,
    rows: Vec<IndexedAction>,
    blocks: Vec<Block>,
    /// The block of each action that a later record may give changed paths.
    may_change: HashMap<u64, usize>,
    agents: NumberedNames,
    tools: NumberedNames,
    rules: NumberedNames,
    session_ids: NumberedNames,
    sessions: Vec<IndexedSession>,
}

struct IndexedAction {
    seq: u64,
    millisecond: i64,
    session: u32,
    agent: u32,
    tool: u32,
    rule: u32,
    verdict: Verdict,
    effects: u8,
    risk: u8,
}

/// What the index needs of a [`Detail`]. Passing over the rest saves much of the parsing.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct IndexedDetail {
    reason: String,
    effects: Vec<Effect>,
    saving: Option<IgnoredAny>,
    changes: Option<Changes>,
}

struct IndexedSession {
    first_row: usize,
    last_row: usize,
    intent: u64,
    counts: VerdictCounts,
}

#[derive(Clone, Copy, Default, serde::Serialize, schemars::JsonSchema)]
pub struct VerdictCounts {
    allow: u64,
    flag: u64,
    ask: u64,
    deny: u64,
}

impl VerdictCounts {
    fn add(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Allow | Verdict::Contain => &mut self.allow,
            Verdict::Flag => &mut self.flag,
            Verdict::Ask => &mut self.ask,
            Verdict::Deny => &mut self.deny,
        } += 1;
    }

    fn total(&self) -> u64 {
        self.allow + self.flag + self.ask + self.deny
    }
}

/// Numbers each distinct name.
#[derive(Default)]
struct NumberedNames {
    numbers: HashMap<Arc<str>, u32>,
    names: Vec<Arc<str>>,
}

impl NumberedNames {
    fn number(&mut self, name: &str) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            let (number, name) = (self.names.len() as u32, Arc::<str>::from(name));
            self.names.push(Arc::clone(&name));
            self.numbers.insert(name, number);
            number
        })
    }

    fn name(&self, number: u32) -> &str {
        self.names.get(number as usize).map_or("", |name| name)
    }
}

fn bit(kind: EffectKind) -> u8 {
    1 << kind as u8
}

impl SharedIndex {
    pub fn read(&self) -> RwLockReadGuard<'_, LogIndex> {
        self.0.read()
    }

    /// Tells whether there is more to take in.
    pub fn catch_up(&self, log: &Reader) -> Result<bool> {
        let size = log.size()?;
        if !self.read().fits(log, size)? {
            *self.0.write() = LogIndex::default();
        }
        let end = size.min(self.read().covered + RECORDS_A_VIEW);
        while self.0.write().take_in(log, end)? {}
        Ok(end < size)
    }
}

impl LogIndex {
    /// How many records it covers, and how many of them could not be read.
    pub fn progress(&self) -> (u64, u64) {
        (self.covered, self.unreadable)
    }

    fn fits(&self, log: &Reader, size: u64) -> Result<bool, LogError> {
        let mut is_there = self.last.is_none();
        if let Some((seq, leaf)) = &self.last {
            log.records_in(*seq..seq + 1, false, |record| {
                is_there = record.leaf == leaf;
                Ok::<_, LogError>(())
            })?;
        }
        Ok(is_there && self.covered <= size)
    }

    /// Takes one step towards `end`, and tells whether another is needed.
    fn take_in(&mut self, log: &Reader, end: u64) -> Result<bool, LogError> {
        let step = self.covered..end.min(self.covered + RECORDS_A_STEP);
        if step.is_empty() {
            return Ok(false);
        }
        let taken = log.first_records_in(step.clone(), |record| {
            self.unreadable += u64::from(self.add(&record).is_none());
            self.covered = record.seq + 1;
            Ok(())
        });
        match taken {
            Ok(()) => self.covered = step.end,
            // A payload that does not decrypt must not hide the records after it.
            Err(LogError::Malformed(_)) => {
                (self.covered, self.unreadable) = (self.covered + 1, self.unreadable + 1)
            }
            Err(error) => return Err(error),
        }
        self.add_changes(log, step.start..self.covered)?;
        Ok(true)
    }

    fn add_changes(&mut self, log: &Reader, records: Range<u64>) -> Result<(), LogError> {
        if self.may_change.is_empty() {
            return Ok(());
        }
        for (seq, action) in log.continuations_in(records)? {
            if let Some(block) =
                self.may_change.get(&action).and_then(|at| self.blocks.get_mut(*at))
                && let Ok(Some(Detail { changes: Some(changes), .. })) = log.detail(seq)
            {
                block.add(&text::changed_paths(&changes));
                self.may_change.remove(&action);
            }
        }
        Ok(())
    }

    fn add(&mut self, stored: &StoredRecord<'_>) -> Option<()> {
        let record: Record = serde_json::from_str(stored.leaf).ok()?;
        self.last = Some((stored.seq, stored.leaf.to_owned()));
        let (RecordType::Action, Some(verdict)) = (record.kind, record.verdict) else {
            return Some(());
        };
        let millisecond = record.time.parse::<Timestamp>().ok()?.as_millisecond();
        let [session, agent, tool, rule] =
            [record.session, record.agent, record.tool, record.rule].map(Option::unwrap_or_default);
        let detail = stored.payload.and_then(|it| serde_json::from_str(it.detail).ok());
        let IndexedDetail { reason, effects, saving, changes } = detail.unwrap_or_default();
        let row = IndexedAction {
            seq: stored.seq,
            millisecond,
            session: self.session_ids.number(&session),
            agent: self.agents.number(&agent),
            tool: self.tools.number(&tool),
            rule: self.rules.number(&rule),
            verdict,
            effects: effects.iter().fold(0, |bits, effect| bits | bit(effect.kind)),
            risk: record.risk.unwrap_or_default(),
        };
        let at = self.rows.len();
        if row.session as usize == self.sessions.len() {
            let counts = VerdictCounts::default();
            self.sessions.push(IndexedSession { first_row: at, last_row: at, intent: 0, counts });
        }
        if let Some(session) = self.sessions.get_mut(row.session as usize) {
            (session.last_row, session.intent) = (at, record.intent.unwrap_or(row.seq));
            session.counts.add(verdict);
        }
        if self.blocks.last().is_none_or(Block::is_full) {
            self.blocks.push(Block::starting_at(at));
        }
        if saving.is_some() || verdict == Verdict::Ask {
            self.may_change.insert(row.seq, self.blocks.len() - 1);
        }
        let detail = Detail { reason, effects, changes, ..Detail::default() };
        let (block, arguments) = (self.blocks.last_mut()?, stored.payload.map(|it| it.body));
        block.rows.end += 1;
        block.add(&text::searchable([&agent, &tool, &rule], Some(&detail), arguments));
        self.rows.push(row);
        Some(())
    }
}
