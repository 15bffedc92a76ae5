//! Finds the actions that pass a filter, newest first.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use sneck_core::{EffectKind, ToolName, Verdict};
use sneck_log::{Entry, Filter, LogError, Reader};

use super::{IndexedAction, LogIndex, NumberedNames, SharedIndex, bit, text};

const USUAL_LIMIT: usize = 50;
const HIGHEST_LIMIT: usize = 500;
/// After this long a search gives what it has, and where to go on.
const PATIENCE: Duration = Duration::from_millis(150);
const CANDIDATES_AT_ONCE: usize = 512;

/// Every field that is set must hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionQuery {
    pub agent: Option<String>,
    /// An id, or its start.
    pub session: Option<String>,
    pub server: Option<String>,
    /// `SERVER.TOOL` or `TOOL`.
    pub tool: Option<String>,
    pub verdict: Option<Verdict>,
    pub effect: Option<EffectKind>,
    #[serde(default)]
    pub min_risk: u8,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub since: Option<Timestamp>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
    /// Words that must all occur, in any case, in its agent, tool, rule, reason, targets, arguments or
    /// changed paths.
    #[serde(default)]
    pub q: String,
    /// Only lower numbers.
    pub before: Option<u64>,
    /// Only higher numbers.
    pub after: Option<u64>,
    /// With `after`: the last page also has the earlier actions that were answered or ended since.
    #[serde(default)]
    pub updates: bool,
    /// At most 500; 50 unless it is given.
    pub limit: Option<usize>,
    /// Checked before any route is reached.
    #[schemars(skip)]
    #[serde(rename = "token")]
    pub _token: Option<String>,
}

pub struct Matches {
    /// With their arguments, and without their results.
    pub entries: Vec<Entry>,
    /// The `before` that goes on from here, unless the search is complete.
    pub next: Option<u64>,
}

impl SharedIndex {
    /// Visits all the matches among the records that the index covers, without their arguments.
    pub fn visit(
        &self,
        log: &Reader,
        query: &ActionQuery,
        mut visit: impl FnMut(Entry),
    ) -> Result<(), LogError> {
        let (filter, mut before) = (query.filter(), self.read().covered);
        loop {
            let candidates = self.read().candidates(query, &[], before);
            let Some(&lowest) = candidates.last() else { return Ok(()) };
            for seq in candidates {
                log.action(seq, &filter)?.into_iter().for_each(&mut visit);
            }
            before = lowest;
        }
    }

    pub fn search(&self, log: &Reader, query: &ActionQuery) -> Result<Matches, LogError> {
        let began = Instant::now();
        let limit = query.limit.unwrap_or(USUAL_LIMIT).clamp(1, HIGHEST_LIMIT);
        let lowest = query.after.map_or(0, |after| after.saturating_add(1));
        let (filter, words, size) = (query.filter(), text::words(&query.q), log.size()?);
        let matching = |seq| match matching(log, seq, query, &filter, &words) {
            // The index counts these, and the page says so.
            Err(LogError::Malformed(_)) => Ok(None),
            found => found,
        };
        let (mut entries, mut before) = (Vec::new(), query.before.unwrap_or(u64::MAX).min(size));
        'search: while before > lowest {
            let candidates = self.read().candidates(query, &words, before);
            if candidates.is_empty() {
                break;
            }
            for seq in candidates {
                if seq < lowest {
                    break 'search;
                }
                entries.extend(matching(seq)?);
                before = seq;
                if entries.len() == limit || began.elapsed() > PATIENCE {
                    return Ok(Matches { entries, next: Some(before) });
                }
            }
        }
        if query.updates && lowest < size {
            let continued = log.continuations_in(lowest..size)?.into_iter().map(|it| it.1);
            for seq in BTreeSet::from_iter(continued.filter(|seq| *seq < lowest)).into_iter().rev()
            {
                entries.extend(matching(seq)?);
            }
        }
        Ok(Matches { entries, next: None })
    }
}

fn matching(
    log: &Reader,
    seq: u64,
    query: &ActionQuery,
    filter: &Filter,
    words: &[String],
) -> Result<Option<Entry>, LogError> {
    let in_time = |entry: &Entry| {
        query.until.is_none_or(|until| entry.time.parse().is_ok_and(|time| until > time))
    };
    let Some(mut entry) = log.action(seq, filter)?.filter(in_time) else { return Ok(None) };
    entry.arguments = log.body(seq)?;
    if words.is_empty() {
        return Ok(Some(entry));
    }
    let names = [&entry.agent, &entry.tool, &entry.rule].map(String::as_str);
    let text = text::searchable(names, entry.detail.as_ref(), entry.arguments.as_deref());
    Ok(words.iter().all(|word| text.contains(word)).then_some(entry))
}

impl ActionQuery {
    fn filter(&self) -> Filter {
        Filter {
            since: self.since,
            agent: self.agent.clone(),
            session: self.session.clone(),
            server: self.server.clone(),
            tool: self.tool.clone(),
            verdict: self.verdict,
            effect: self.effect,
            min_risk: self.min_risk,
            ..Filter::default()
        }
    }
}

/// The names that pass, by number. `None` lets all pass.
struct Passing(Option<Vec<bool>>);

impl Passing {
    fn of(names: &NumberedNames, is_filtered: bool, passes: impl Fn(&str) -> bool) -> Self {
        Self(is_filtered.then(|| names.names.iter().map(|name| passes(name)).collect()))
    }

    fn has(&self, number: u32) -> bool {
        self.0.as_ref().is_none_or(|passing| passing.get(number as usize) == Some(&true))
    }
}

impl LogIndex {
    /// The next records below `before` that may match, highest first.
    fn candidates(&self, query: &ActionQuery, words: &[String], before: u64) -> Vec<u64> {
        if before > self.covered {
            return (self.covered..before).rev().take(CANDIDATES_AT_ONCE).collect();
        }
        let ActionQuery { agent, session, server, tool, .. } = query;
        let agents =
            Passing::of(&self.agents, agent.is_some(), |name| agent.as_deref() == Some(name));
        let sessions = Passing::of(&self.session_ids, session.is_some(), |id| {
            session.as_ref().is_some_and(|start| id.starts_with(start))
        });
        let tools = Passing::of(&self.tools, server.is_some() || tool.is_some(), |whole| {
            let parts = ToolName::parse(whole);
            server.as_ref().is_none_or(|server| *server == parts.server)
                && tool.as_ref().is_none_or(|name| name == whole || *name == parts.name)
        });
        let times = query.since.map_or(i64::MIN, |time| time.as_millisecond())
            ..=query.until.map_or(i64::MAX, |time| time.as_millisecond());
        let passes = |row: &&IndexedAction| {
            row.risk >= query.min_risk
                && times.contains(&row.millisecond)
                && query.verdict.is_none_or(|verdict| verdict == row.verdict)
                && query.effect.is_none_or(|kind| row.effects & bit(kind) != 0)
                && agents.has(row.agent)
                && sessions.has(row.session)
                && tools.has(row.tool)
        };
        let end = self.rows.partition_point(|row| row.seq < before);
        let trigrams = Vec::from_iter(words.iter().flat_map(|word| text::trigrams(word)));
        let blocks = self.blocks.iter().rev().skip_while(|block| block.rows.start >= end);
        blocks
            .filter(|block| block.may_hold(&trigrams))
            .filter_map(|block| self.rows.get(block.rows.start..block.rows.end.min(end)))
            .flat_map(|rows| rows.iter().rev().filter(passes))
            .map(|row| row.seq)
            .take(CANDIDATES_AT_ONCE)
            .collect()
    }
}
