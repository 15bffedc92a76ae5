//! Which actions a search is about.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use sneck_core::ToolName;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use crate::Team;
use crate::refusal::not_found;

/// Every field that is set must hold.
#[derive(Clone, Default, Deserialize)]
pub struct Filter {
    pub machine: Option<String>,
    /// A record's number, in the log of `machine`.
    pub seq: Option<i64>,
    pub agent: Option<String>,
    /// The start of a session's id is enough.
    pub session: Option<String>,
    /// `SERVER.TOOL`, or a built-in tool's name.
    pub tool: Option<String>,
    pub verdict: Option<String>,
    pub rule: Option<String>,
    pub min_risk: Option<i16>,
    pub since: Option<Timestamp>,
    /// In the action's agent, tool, rule or own payload, in any letter case. No index serves it.
    pub text: Option<String>,
}

/// A `WHERE` clause over actions, with its values.
pub struct Conditions {
    pub clause: String,
    values: Vec<Box<dyn ToSql + Send + Sync>>,
}

impl Conditions {
    /// The machine goes by its number, so that the planner knows how much of the table is its.
    pub async fn of(team: &Team, filter: &Filter) -> Result<Self> {
        let mut all = Self { clause: "verdict IS NOT NULL".into(), values: Vec::new() };
        let filter = filter.clone();
        if let Some(name) = &filter.machine {
            let find = "SELECT id FROM machines WHERE name = $1";
            let row = team.sql().await?.query_opt(find, &[name]).await?;
            let id: i32 = row.ok_or_else(|| no_machine(name))?.try_get(0)?;
            all.clause += &format!(" AND machine = {id}");
        }
        all.add(" AND action = ? AND seq = ?", filter.seq);
        all.add(" AND agent = ?", filter.agent);
        all.add(" AND session >= ? AND session < ? || chr(1114111)", filter.session);
        all.add(" AND tool = ?", filter.tool.map(|tool| ToolName::parse(&tool).to_string()));
        all.add(" AND verdict = ?", filter.verdict);
        all.add(" AND rule = ?", filter.rule);
        all.add(" AND risk >= ?", filter.min_risk);
        all.add(" AND time >= ? AND received >= ?", filter.since);
        // A payload is JSON, and the text may be one of its strings or a piece of it.
        let spellings = filter.text.map(|text| {
            let escaped = text.replace('\\', r"\\").replace('"', r#"\""#);
            let pattern = |text: String| {
                format!("%{}%", text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_"))
            };
            let mut spellings = vec![pattern(text), pattern(escaped)];
            spellings.dedup();
            spellings
        });
        all.add(" AND concat_ws(' ', detail, body, agent, tool, rule) ILIKE ANY (?)", spellings);
        Ok(all)
    }

    /// `?` stands for the value.
    pub fn add(&mut self, condition: &str, value: Option<impl ToSql + Send + Sync + 'static>) {
        if let Some(value) = value {
            self.values.push(Box::new(value));
            self.clause += &condition.replace('?', &format!("${}", self.values.len()));
        }
    }

    /// `query` holds the clause.
    pub async fn rows(&self, team: &Team, query: &str) -> Result<Vec<Row>> {
        let mut values: Vec<&(dyn ToSql + Sync)> = Vec::new();
        for value in &self.values {
            values.push(&**value);
        }
        Ok(team.sql_for_search().await?.query(query, &values).await?)
    }
}

pub fn no_machine(name: &str) -> anyhow::Error {
    not_found(format!("no machine is named {name:?}; `sneck-team machines` lists them"))
}
