//! Reading what the machines have sent.

use anyhow::Result;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sneck_core::{Outcome, Verdict};
use sneck_log::Entry;
use sneck_web::ListedAction;
use tokio_postgres::Row;

use crate::Team;
use crate::conditions::Conditions;
pub use crate::conditions::Filter;
use crate::database::count;
use crate::leaf::Leaf;

#[derive(Clone, Copy)]
pub struct Page {
    pub newest_first: bool,
    /// The [`Found::position`] of the last one on the page before.
    pub after: Option<Position>,
    pub limit: u32,
    pub with_results: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position(Timestamp, i32, i64);

/// An action, with its latest record.
pub struct Found {
    pub machine: String,
    pub position: Position,
    /// The signed record.
    pub leaf: String,
    began: Leaf,
    ended: Option<Leaf>,
    detail: Option<String>,
    arguments: Option<String>,
    result: Option<String>,
}

/// A line of `log --json`.
#[derive(Serialize)]
pub struct Action {
    pub machine: String,
    pub seq: i64,
    pub time: String,
    pub session: String,
    pub agent: String,
    pub door: String,
    pub tool: String,
    pub verdict: String,
    pub rule: String,
    pub risk: i16,
    pub outcome: String,
    pub duration_ms: Option<f64>,
    /// The command, or else what it touches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The payload's `detail`: the reason, effects, findings and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

pub async fn actions(team: &Team, filter: &Filter, page: Page) -> Result<Vec<Found>> {
    let mut conditions = Conditions::of(team, filter).await?;
    let (way, beyond) = if page.newest_first { ("DESC", '<') } else { ("ASC", '>') };
    if let Some(Position(time, machine, seq)) = page.after {
        let later = format!(
            " AND time {beyond}= ? AND (time, machine, seq) {beyond} (?, {machine}, {seq})"
        );
        conditions.add(&later, Some(time));
    }
    let (order, limit) = (format!("time {way}, machine {way}, seq {way}"), page.limit);
    let result = if page.with_results { "body" } else { "NULL::text" };
    let query = format!(
        "SELECT name, began.*, ended.* FROM (
             SELECT received, time, machine, seq, leaf, detail, body FROM records
             WHERE {} ORDER BY {order} LIMIT {limit}
         ) AS began JOIN machines ON id = machine LEFT JOIN LATERAL (
             SELECT leaf AS last_leaf, {result} AS result FROM records
             WHERE machine = began.machine AND action = began.seq AND seq > began.seq
                 AND received >= began.received - interval '1 day'
             ORDER BY seq DESC LIMIT 1
         ) AS ended ON true ORDER BY {order}",
        conditions.clause
    );
    conditions.rows(team, &query).await?.iter().map(Found::of).collect()
}

impl Found {
    fn of(row: &Row) -> Result<Self> {
        let text = |column: &str| {
            anyhow::Ok(row.try_get::<_, Option<String>>(column)?.filter(|text| !text.is_empty()))
        };
        let leaf: String = row.try_get("leaf")?;
        let began: Leaf = serde_json::from_str(&leaf)?;
        Ok(Self {
            machine: row.try_get("name")?,
            position: Position(row.try_get("time")?, row.try_get("machine")?, began.seq),
            ended: text("last_leaf")?.as_deref().map(serde_json::from_str).transpose()?,
            detail: text("detail")?,
            arguments: text("body")?,
            result: text("result")?,
            leaf,
            began,
        })
    }

    /// As the machine wrote it.
    pub fn verdict(&self) -> &str {
        self.began.verdict.as_deref().unwrap_or_default()
    }

    fn outcome(&self) -> &str {
        self.ended.as_ref().unwrap_or(&self.began).outcome.as_deref().unwrap_or("unknown")
    }

    /// As the machine's own reader would give it. A later sneck's verdict is taken for a flag.
    pub fn entry(&self) -> Entry {
        fn known<T: DeserializeOwned>(value: Option<impl Into<Value>>) -> Option<T> {
            serde_json::from_value(value?.into()).ok()
        }
        let (began, ended) = (&self.began, self.ended.as_ref());
        let word = |word: &Option<String>| word.clone().unwrap_or_default();
        Entry {
            seq: began.seq.cast_unsigned(),
            time: began.time.clone(),
            session: word(&began.session),
            agent: word(&began.agent),
            door: word(&began.door),
            tool: word(&began.tool),
            verdict: known(Some(self.verdict())).unwrap_or(Verdict::Flag),
            rule: word(&began.rule),
            risk: known(began.risk).unwrap_or_default(),
            intent: began.seq.cast_unsigned(),
            outcome: known(Some(self.outcome())).unwrap_or(Outcome::Unknown),
            duration_us: ended.and_then(|it| it.duration_us),
            answer: known(ended.and_then(|it| it.answer.clone())),
            model: known(ended.and_then(|it| it.model.clone()).or(began.model.clone())),
            recovered: false,
            detail: self.detail.as_ref().and_then(|detail| serde_json::from_str(detail).ok()),
            arguments: self.arguments.clone(),
            result: self.result.clone(),
            is_result_cut: false,
        }
    }

    pub fn listed(&self, entry: &Entry) -> ListedAction {
        let mut listed = ListedAction::of(entry);
        listed.machine = Some(self.machine.clone());
        listed
    }

    pub fn line(&self) -> Action {
        let json = |text: &Option<String>| {
            text.as_deref().map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into()))
        };
        let entry = self.entry();
        Action {
            machine: self.machine.clone(),
            seq: self.began.seq,
            verdict: self.verdict().into(),
            risk: self.began.risk.unwrap_or_default(),
            outcome: self.outcome().into(),
            duration_ms: entry.duration_us.map(|micros| micros as f64 / 1e3),
            summary: ListedAction::of(&entry).summary,
            detail: json(&self.detail),
            arguments: json(&self.arguments),
            result: json(&self.result),
            time: entry.time,
            session: entry.session,
            agent: entry.agent,
            door: entry.door,
            tool: entry.tool,
            rule: entry.rule,
        }
    }
}

/// One rule's questions about one tool.
#[derive(Serialize)]
pub struct Question {
    pub rule: Option<String>,
    pub tool: Option<String>,
    pub asked: u64,
    pub machines: u64,
    pub last_asked: Timestamp,
}

/// The most asked first.
pub async fn questions(team: &Team, filter: &Filter, limit: u32) -> Result<Vec<Question>> {
    let conditions = Conditions::of(team, filter).await?;
    let clause = &conditions.clause;
    let query = format!(
        "SELECT rule, tool, count(*) AS asked, count(DISTINCT machine) AS machines, max(time)
         FROM records WHERE verdict = 'ask' AND {clause}
         GROUP BY rule, tool ORDER BY asked DESC, rule, tool LIMIT {limit}"
    );
    let question = |row: &Row| {
        Ok(Question {
            rule: row.try_get("rule")?,
            tool: row.try_get("tool")?,
            asked: count(row, "asked")?,
            machines: count(row, "machines")?,
            last_asked: row.try_get("max")?,
        })
    };
    conditions.rows(team, &query).await?.iter().map(question).collect()
}
