//! Counts for the charts and the list of sessions.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sneck_core::{ToolName, Verdict};

use super::{IndexedAction, LogIndex, NumberedNames, VerdictCounts};

const MOST_BUCKETS: usize = 1000;
const MOST_RANKED: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Period {
    /// Unless it is given, the period ends now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    since: Option<Timestamp>,
    step_seconds: std::num::NonZeroU32,
    /// At most 1,000.
    buckets: usize,
}

impl Default for Period {
    fn default() -> Self {
        Self {
            since: None,
            step_seconds: const { std::num::NonZeroU32::new(3600).unwrap() },
            buckets: 24,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Activity {
    total: VerdictCounts,
    buckets: Vec<VerdictCounts>,
    agents: Vec<Ranked>,
    tools: Vec<Ranked>,
    /// Those that flagged, asked or denied.
    rules: Vec<Ranked>,
}

#[derive(Serialize, JsonSchema)]
pub struct Ranked {
    pub name: String,
    counts: VerdictCounts,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionSummary {
    id: String,
    agent: String,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    began: Option<Timestamp>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    last: Option<Timestamp>,
    pub last_seq: u64,
    pub intent: u64,
    /// The latest request, where a hook has seen it.
    pub prompt: Option<String>,
    counts: VerdictCounts,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentSummary {
    pub name: String,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    last: Option<Timestamp>,
    counts: VerdictCounts,
}

/// Counts by a name's number.
struct Tally<'a>(&'a NumberedNames, Vec<VerdictCounts>);

impl<'a> Tally<'a> {
    fn new(names: &'a NumberedNames) -> Self {
        Self(names, vec![VerdictCounts::default(); names.names.len()])
    }

    fn add(&mut self, number: u32, verdict: Verdict) {
        self.1.get_mut(number as usize).into_iter().for_each(|counts| counts.add(verdict));
    }

    fn ranked(self) -> Vec<Ranked> {
        let mut all: Vec<_> =
            self.0.names.iter().zip(self.1).filter(|(_, counts)| counts.total() > 0).collect();
        all.sort_by_key(|(_, counts)| Reverse(counts.total()));
        let ranked = all.into_iter().take(MOST_RANKED);
        ranked.map(|(name, counts)| Ranked { name: name.to_string(), counts }).collect()
    }
}

impl IndexedAction {
    fn time(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.millisecond).ok()
    }
}

impl LogIndex {
    pub fn activity(&self, period: &Period) -> Activity {
        let mut buckets = vec![VerdictCounts::default(); period.buckets.min(MOST_BUCKETS)];
        let step = i64::from(period.step_seconds.get()) * 1000;
        let ending_now = || Timestamp::now().as_millisecond() + 1 - step * buckets.len() as i64;
        let start = period.since.map_or_else(ending_now, |since| since.as_millisecond());
        let [mut agents, mut tools, mut rules] =
            [&self.agents, &self.tools, &self.rules].map(Tally::new);
        let mut total = VerdictCounts::default();
        for row in self.rows.iter().filter(|row| row.millisecond >= start) {
            let Some(bucket) = buckets.get_mut(((row.millisecond - start) / step) as usize) else {
                continue;
            };
            bucket.add(row.verdict);
            total.add(row.verdict);
            agents.add(row.agent, row.verdict);
            tools.add(row.tool, row.verdict);
            if row.verdict > Verdict::Allow {
                rules.add(row.rule, row.verdict);
            }
        }
        Activity {
            total,
            buckets,
            agents: agents.ranked(),
            tools: tools.ranked(),
            rules: rules.ranked(),
        }
    }

    /// The sessions whose last action is below `before`, latest first.
    pub fn sessions(&self, before: u64, limit: usize) -> Vec<SessionSummary> {
        let end = self.rows.partition_point(|row| row.seq < before);
        let mut sessions: Vec<_> = self.sessions.iter().filter(|it| it.last_row < end).collect();
        // A person's undo is in no session.
        sessions.retain(|it| {
            self.rows
                .get(it.last_row)
                .is_some_and(|row| !self.session_ids.name(row.session).is_empty())
        });
        sessions.sort_by_key(|session| Reverse(session.last_row));
        let summaries = sessions.into_iter().take(limit).filter_map(|session| {
            let (first, last) =
                (self.rows.get(session.first_row)?, self.rows.get(session.last_row)?);
            Some(SessionSummary {
                id: self.session_ids.name(last.session).into(),
                agent: self.agents.name(last.agent).into(),
                began: first.time(),
                last: last.time(),
                last_seq: last.seq,
                intent: session.intent,
                prompt: None,
                counts: session.counts,
            })
        });
        summaries.collect()
    }

    pub fn first_in_session(&self, id: &str) -> Option<u64> {
        let session = self.sessions.get(*self.session_ids.numbers.get(id)? as usize)?;
        Some(self.rows.get(session.first_row)?.seq)
    }

    pub fn agents(&self) -> Vec<AgentSummary> {
        let mut seen = vec![(None, VerdictCounts::default()); self.agents.names.len()];
        for row in &self.rows {
            if let Some((last, counts)) = seen.get_mut(row.agent as usize) {
                *last = Some(row);
                counts.add(row.verdict);
            }
        }
        let summaries =
            self.agents.names.iter().zip(seen).map(|(name, (last, counts))| AgentSummary {
                name: name.to_string(),
                last: last.and_then(IndexedAction::time),
                counts,
            });
        summaries.collect()
    }

    pub fn agent_names(&self) -> BTreeSet<String> {
        self.agents.names.iter().map(|name| name.to_string()).collect()
    }

    pub fn server_names(&self) -> BTreeSet<String> {
        self.tools.names.iter().map(|tool| ToolName::parse(tool).server).collect()
    }
}
