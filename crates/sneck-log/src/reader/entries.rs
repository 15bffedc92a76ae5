//! Puts an action's records together.

use std::ops::{ControlFlow, Range};

use sneck_core::{Answer, Outcome, Verdict};

use super::{Reader, as_key};
use crate::error::malformed;
use crate::{Detail, Entry, Filter, LogError, Record, RecordType, UserPrompt};

impl Reader {
    /// Visits the actions that pass the filter, until `visit` breaks.
    pub fn entries<E: From<LogError>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Entry) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let (recovered, from) = (self.recovered(filter.from_seq)?, filter.from_seq);
        // `None` stands for the rows.
        let packs = self.packs()?.iter().filter(|pack| pack.records.end > from);
        let mut parts = Vec::from_iter(packs.map(Some).chain([None]));
        if filter.newest_first {
            parts.reverse();
        }
        let mut goes_on = |leaf: &str| {
            let entry = self.entry(leaf, filter, &recovered)?;
            entry.map_or(Ok(true), |entry| visit(entry).map(|flow| flow.is_continue()))
        };
        for part in parts {
            let Some(info) = part else {
                let order = if filter.newest_first { "DESC" } else { "ASC" };
                let query = format!(
                    "SELECT leaf FROM records WHERE action IS NULL AND seq >= ? ORDER BY seq {order}"
                );
                let from = as_key(from.max(self.first_row()?));
                let mut statement = self.connection.prepare(&query).map_err(LogError::from)?;
                let leaves = statement.query_map([from], |row| row.get::<_, String>(0));
                for leaf in leaves.map_err(LogError::from)? {
                    if !goes_on(&leaf.map_err(LogError::from)?)? {
                        return Ok(());
                    }
                }
                continue;
            };
            let mut firsts = self.in_pack(info, |pack| {
                let is_first = |seq: &u64| *seq >= from && pack.action(*seq).is_none();
                Ok::<_, LogError>(Vec::from_iter(info.records.clone().filter(is_first)))
            })?;
            if filter.newest_first {
                firsts.reverse();
            }
            for seq in firsts {
                if !goes_on(&self.leaf(seq)?.unwrap_or_default())? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The action `seq`, if it is one and passes the filter.
    pub fn action(&self, seq: u64, filter: &Filter) -> Result<Option<Entry>, LogError> {
        self.leaf(seq)?.map_or(Ok(None), |leaf| self.entry(&leaf, filter, &self.recovered(seq)?))
    }

    /// The last record of the action, which may be its first.
    pub fn latest(&self, action: u64) -> Result<Option<Record>, LogError> {
        self.record(self.continuations(action)?.pop().unwrap_or(action))
    }

    fn record(&self, seq: u64) -> Result<Option<Record>, LogError> {
        self.leaf(seq)?.as_deref().map(parse_leaf).transpose()
    }

    fn entry(
        &self,
        leaf: &str,
        filter: &Filter,
        recovered: &[Range<u64>],
    ) -> Result<Option<Entry>, LogError> {
        let began = parse_leaf(leaf)?;
        let (RecordType::Action, Some(verdict)) = (began.kind, began.verdict) else {
            return Ok(None);
        };
        let mut entry = Entry {
            seq: began.seq,
            verdict,
            risk: began.risk.unwrap_or_default(),
            intent: began.intent.unwrap_or(began.seq),
            outcome: began.outcome.unwrap_or(Outcome::Unknown),
            model: began.model,
            duration_us: None,
            answer: None,
            recovered: recovered.iter().any(|range| range.contains(&began.seq)),
            detail: None,
            time: began.time,
            session: began.session.unwrap_or_default(),
            agent: began.agent.unwrap_or_default(),
            door: began.door.unwrap_or_default(),
            tool: began.tool.unwrap_or_default(),
            rule: began.rule.unwrap_or_default(),
            arguments: None,
            result: None,
            is_result_cut: false,
        };
        // Most filters go by the leaf, so that a pack's payloads can stay unread.
        if !filter.admits_leaf(&entry) {
            return Ok(None);
        }
        entry.detail = self.detail(entry.seq)?;
        if !filter.admits_effects(&entry) {
            return Ok(None);
        }
        entry.arguments = if filter.bodies { self.body(entry.seq)? } else { None };
        let later = self.continuations(entry.seq)?;
        let Some(&latest) = later.last() else { return Ok(Some(entry)) };
        let ended = self.record(latest)?.unwrap_or_default();
        entry.outcome = ended.outcome.unwrap_or(Outcome::Unknown);
        (entry.model, entry.duration_us) = (ended.model.or(entry.model), ended.duration_us);
        if verdict == Verdict::Ask {
            entry.answer = self.answer(&later)?;
        }
        let may_have_saved = |it: &&mut Detail| it.saving.is_some() || verdict == Verdict::Ask;
        if let Some(detail) = entry.detail.as_mut().filter(may_have_saved)
            && let Some(Detail { saving: saving @ Some(_), changes, .. }) = self.detail(latest)?
        {
            (detail.saving, detail.changes) = (saving, changes);
        }
        if filter.bodies {
            entry.result = self.body(latest)?;
            entry.is_result_cut = self.detail(latest)?.is_some_and(|detail| detail.cut);
        }
        Ok(Some(entry))
    }

    fn answer(&self, records: &[u64]) -> Result<Option<Answer>, LogError> {
        for seq in records.iter().rev() {
            if let Some(Record { kind: RecordType::Approval, answer, .. }) = self.record(*seq)? {
                return Ok(answer);
            }
        }
        Ok(None)
    }

    /// The user's prompt, if the record `seq` is one.
    pub fn prompt(&self, seq: u64) -> Result<Option<UserPrompt>, LogError> {
        match self.record(seq)? {
            Some(Record { kind: RecordType::Prompt, time, .. }) => {
                let text = self.body(seq)?.and_then(|json| serde_json::from_str(&json).ok());
                Ok(text.map(|text| UserPrompt { seq, time, text }))
            }
            _ => Ok(None),
        }
    }

    fn recovered(&self, from_seq: u64) -> Result<Vec<Range<u64>>, LogError> {
        let query = "SELECT json_extract(leaf, '$.from'), seq FROM records
                     INDEXED BY recoveries WHERE seq >= ? AND action = seq";
        let mut statement = self.connection.prepare_cached(query)?;
        let rows = statement.query_map([as_key(from_seq)], |row| Ok(row.get(0)?..row.get(1)?))?;
        let packed = self.packs()?.iter().flat_map(|pack| &pack.links.recoveries);
        Ok(packed.map(|(from, seq)| Ok(*from..*seq)).chain(rows).collect::<Result<_, _>>()?)
    }
}

fn parse_leaf(leaf: &str) -> Result<Record, LogError> {
    serde_json::from_str(leaf).map_err(|error| {
        malformed(format!("a record cannot be read ({error}); run `sneck verify`"))
    })
}
