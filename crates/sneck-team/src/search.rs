//! Reading what the machines have sent.

use std::io::Write;
use std::pin::pin;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sneck_log::{Payload, export};
use tokio_postgres::types::ToSql;
use tokio_postgres::{IsolationLevel, Row};

use crate::Team;
use crate::database::count;
use crate::ingest::Leaf;

/// Every field that is set must hold.
#[derive(Clone, Default)]
pub struct Filter {
    pub machine: Option<String>,
    pub agent: Option<String>,
    /// The start of a session's id is enough.
    pub session: Option<String>,
    /// As the log has it: `SERVER.TOOL`.
    pub tool: Option<String>,
    pub verdict: Option<String>,
    pub rule: Option<String>,
    pub min_risk: Option<i16>,
    pub since: Option<Timestamp>,
    /// In the action's own payload, in any letter case. No index serves it.
    pub text: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Page {
    pub newest_first: bool,
    /// The [`Action::position`] of the last one on the page before.
    pub after: Option<Position>,
    pub limit: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position(Timestamp, i32, i64);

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
    /// The payload's `detail`: the reason, effects, findings and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip)]
    pub position: Position,
}

/// A `WHERE` clause over actions, with its values.
struct Conditions<'a> {
    clause: String,
    values: Vec<&'a (dyn ToSql + Sync)>,
}

impl<'a> Conditions<'a> {
    /// `?` stands for the value.
    fn add<T: ToSql + Sync>(&mut self, condition: &str, value: Option<&'a T>) {
        if let Some(value) = value {
            self.values.push(value);
            self.clause += &condition.replace('?', &format!("${}", self.values.len()));
        }
    }

    /// The machine goes by its number, so that the planner knows how much of the table is its.
    async fn of(team: &Team, filter: &'a Filter) -> Result<Self> {
        let mut all = Self { clause: "verdict IS NOT NULL".into(), values: Vec::new() };
        if let Some(name) = &filter.machine {
            let row = team
                .sql()
                .await?
                .query_opt("SELECT id FROM machines WHERE name = $1", &[name])
                .await?;
            let id: i32 = row.with_context(|| no_machine(name))?.try_get(0)?;
            all.clause += &format!(" AND machine = {id}");
        }
        all.add(" AND agent = ?", filter.agent.as_ref());
        all.add(" AND session >= ? AND session < ? || chr(1114111)", filter.session.as_ref());
        all.add(" AND tool = ?", filter.tool.as_ref());
        all.add(" AND verdict = ?", filter.verdict.as_ref());
        all.add(" AND rule = ?", filter.rule.as_ref());
        all.add(" AND risk >= ?", filter.min_risk.as_ref());
        all.add(" AND time >= ? AND received >= ?", filter.since.as_ref());
        all.add(" AND strpos(lower(detail || body), lower(?)) > 0", filter.text.as_ref());
        Ok(all)
    }
}

fn no_machine(name: &str) -> String {
    format!("no machine is named {name:?}; `sneck-team machines` lists them")
}

pub async fn actions(team: &Team, filter: &Filter, page: Page) -> Result<Vec<Action>> {
    let mut conditions = Conditions::of(team, filter).await?;
    let (way, beyond) = if page.newest_first { ("DESC", '<') } else { ("ASC", '>') };
    if let Some(Position(time, machine, seq)) = &page.after {
        let later = format!(
            " AND time {beyond}= ? AND (time, machine, seq) {beyond} (?, {machine}, {seq})"
        );
        conditions.add(&later, Some(time));
    }
    let (order, limit) = (format!("time {way}, machine {way}, seq {way}"), page.limit);
    let query = format!(
        "SELECT name, began.*, ended.* FROM (
             SELECT received, time, machine, seq, leaf, detail, body FROM records
             WHERE {} ORDER BY {order} LIMIT {limit}
         ) AS began JOIN machines ON id = machine LEFT JOIN LATERAL (
             SELECT leaf AS last_leaf, body AS result FROM records
             WHERE machine = began.machine AND action = began.seq AND seq > began.seq
                 AND received >= began.received - interval '1 day'
             ORDER BY seq DESC LIMIT 1
         ) AS ended ON true ORDER BY {order}",
        conditions.clause
    );
    team.sql().await?.query(&query, &conditions.values).await?.iter().map(action).collect()
}

fn action(row: &Row) -> Result<Action> {
    let text = |column: &str| row.try_get::<_, Option<&str>>(column);
    let json = |column| {
        let text = text(column)?.filter(|text| !text.is_empty());
        anyhow::Ok(text.map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into())))
    };
    let began: Leaf = serde_json::from_str(row.try_get("leaf")?)?;
    let ended: Option<Leaf> = text("last_leaf")?.map(serde_json::from_str).transpose()?;
    Ok(Action {
        machine: row.try_get("name")?,
        outcome: ended.as_ref().unwrap_or(&began).outcome.clone().unwrap_or("unknown".into()),
        duration_ms: ended.and_then(|it| it.duration_us).map(|micros| micros as f64 / 1e3),
        seq: began.seq,
        time: began.time,
        session: began.session.unwrap_or_default(),
        agent: began.agent.unwrap_or_default(),
        door: began.door.unwrap_or_default(),
        tool: began.tool.unwrap_or_default(),
        verdict: began.verdict.unwrap_or_default(),
        rule: began.rule.unwrap_or_default(),
        risk: began.risk.unwrap_or_default(),
        detail: json("detail")?,
        arguments: json("body")?,
        result: json("result")?,
        position: Position(row.try_get("time")?, row.try_get("machine")?, began.seq),
    })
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
    let Conditions { clause, values } = Conditions::of(team, filter).await?;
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
    team.sql().await?.query(&query, &values).await?.iter().map(question).collect()
}

/// Writes the team's copy of a machine's log as `sneck export` would, for `sneck verify`.
pub async fn export(team: &Team, machine: &str, out: &mut impl Write) -> Result<()> {
    let mut sql = team.sql().await?;
    let sql =
        sql.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await?;
    let find =
        "SELECT id, key, stored, stored_note, (SELECT count(*) FROM records WHERE machine = id)
                FROM machines WHERE name = $1";
    let row = sql.query_opt(find, &[&machine]).await?.with_context(|| no_machine(machine))?;
    let note: Option<String> = row.try_get("stored_note")?;
    let note = note.context("this machine has sent no record yet")?;
    let (kept, stored) = (count(&row, "count")?, count(&row, "stored")?);
    ensure!(
        kept >= stored,
        "only {kept} of its {stored} records are kept, and a part cannot be verified"
    );
    export::write_header(out, &row.try_get::<_, &str>("key")?.parse()?)?;
    let query = "SELECT leaf, salt, detail, body FROM records WHERE machine = $1 ORDER BY seq";
    let mut records = pin!(sql.query_raw(query, [row.try_get::<_, i32>("id")?]).await?);
    while let Some(record) = records.try_next().await? {
        let payload = match record.try_get("salt")? {
            Some(salt) => Some(Payload {
                salt,
                detail: record.try_get("detail")?,
                body: record.try_get("body")?,
            }),
            None => None,
        };
        export::write_record(out, record.try_get("leaf")?, payload)?;
    }
    Ok(export::write_checkpoint(out, note)?)
}
