//! Which agents have a server, and which of its tools each may call.

use anyhow::Result;
use rusqlite::{Connection, params};
use sneck_core::ToolName;
use sneck_policy::{Policy, tool_allowed};

use crate::store::{Durability, Store};

/// Each agent with the patterns of its `--allow-tool`.
pub struct Users(Vec<(String, Vec<String>)>);

pub fn note_user(
    store: &Store,
    set: i64,
    place: &str,
    agent: &str,
    allowed: &[String],
) -> Result<()> {
    let row = params![set, place, agent, serde_json::to_string(allowed)?];
    let upsert = "INSERT INTO pin_users VALUES (?1, ?2, ?3, ?4)
                  ON CONFLICT DO UPDATE SET allowed_tools = ?4 WHERE allowed_tools != ?4";
    store.commit(Durability::Committed, |log| Ok(log.sql.execute(upsert, row).map(drop)?))
}

impl Users {
    pub fn of(sql: &Connection, set: i64) -> Result<Self> {
        let query = "SELECT agent, allowed_tools FROM pin_users WHERE pin_set = ? ORDER BY agent";
        let mut statement = sql.prepare(query)?;
        let users =
            statement.query_map([set], |row| <(String, String)>::try_from(row))?.map(|row| {
                let (agent, allowed) = row?;
                Ok((agent, serde_json::from_str(&allowed)?))
            });
        users.collect::<Result<_>>().map(Self)
    }

    /// `None` if no agent is known to have the server.
    pub fn granted(&self, tool: &ToolName, state: &str, policy: &Policy) -> Option<Vec<String>> {
        let may_call = |(agent, allowed): &&(String, Vec<String>)| {
            matches!(state, "pinned" | "changed")
                && tool_allowed(allowed, &tool.name)
                && policy.may_grant(agent, tool)
        };
        let mut agents = Vec::from_iter(self.0.iter().filter(may_call).map(|it| it.0.clone()));
        agents.dedup();
        (!self.0.is_empty()).then_some(agents)
    }
}
