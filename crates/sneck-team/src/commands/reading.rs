//! Machines, actions and questions, as text or JSON Lines.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use sneck_core::Verdict;
use sneck_core::text::visible;
use sneck_team::search::{self, Action, Filter, Page, Question};
use sneck_team::{Team, machines};

use super::{say, span};

const SHOWN_BY_DEFAULT: u32 = 100;
const PAGE: u32 = 1000;

#[derive(clap::Args)]
pub struct MachinesOptions {
    /// Print one JSON object for each machine
    #[arg(long)]
    json: bool,
    /// Call a machine quiet after this long without contact [default: 24h]
    #[arg(long, value_name = "SPAN", value_parser = span)]
    quiet_after: Option<Duration>,
}

#[derive(clap::Args)]
pub struct LogOptions {
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,
    /// Print only N [default: 100, or all actions with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// A machine's name
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// An agent's name, such as claude-code
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A session's id, or its start
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A tool's name, such as github.create_issue; a built-in one, such as Bash, needs no server
    #[arg(long, value_name = "[SERVER.]TOOL")]
    tool: Option<String>,
    /// Only actions with this verdict
    #[arg(long, value_parser = Verdict::ALL.map(Verdict::as_str))]
    verdict: Option<String>,
    /// Only actions that this rule decided
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only actions with at least this risk score
    #[arg(long, value_name = "0-100")]
    min_risk: Option<i16>,
    /// A time such as 2026-03-01T09:30Z, or a span back from now such as 2h
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only actions whose payload holds this text
    #[arg(long)]
    text: Option<String>,
}

fn moment(text: &str) -> Result<Timestamp> {
    text.parse().or_else(|_| Ok(Timestamp::now().checked_sub(span(text)?)?))
}

/// Machines chose much of the text, so all of it is made visible.
fn show<T: Serialize>(items: &[T], as_json: bool, line: fn(&T) -> String) -> Result<()> {
    items.iter().try_for_each(|item| match as_json {
        true => say(serde_json::to_string(item)?),
        false => say(visible(&line(item))),
    })
}

impl MachinesOptions {
    pub async fn machines(self, team: &Team) -> Result<()> {
        let all =
            machines::list(team, self.quiet_after.unwrap_or(machines::USUAL_QUIET_AFTER)).await?;
        if all.is_empty() && !self.json {
            return say("No machine has joined. `sneck-team invite NAME` makes a token for one.");
        }
        show(&all, self.json, |it| {
            let policy = it.policy_version.map_or("none".into(), |version| version.to_string());
            let frozen = if it.frozen { ", frozen" } else { "" };
            format!(
                "{:24} {:9} seen {:.0}  policy {policy}{frozen}  {} records  {}",
                it.name,
                it.state,
                it.last_contact,
                it.records,
                it.agents.join(", ")
            )
        })
    }
}

impl LogOptions {
    fn filter(self) -> Filter {
        let Self { machine, agent, session, tool, verdict, rule, min_risk, since, text, .. } = self;
        let tool = tool.map(|tool| sneck_core::ToolName::parse(&tool).to_string());
        Filter { machine, agent, session, tool, verdict, rule, min_risk, since, text }
    }

    pub async fn log(self, team: &Team) -> Result<()> {
        let (as_json, last) = (self.json, self.limit.or((!self.json).then_some(SHOWN_BY_DEFAULT)));
        let mut page =
            Page { newest_first: last.is_some(), after: None, limit: last.unwrap_or(PAGE) };
        let filter = self.filter();
        loop {
            let mut actions = search::actions(team, &filter, page).await?;
            page.after = actions.last().map(|action| action.position);
            if page.newest_first {
                actions.reverse();
            }
            show(
                &actions,
                as_json,
                |Action { time, machine, seq, agent, tool, verdict, rule, outcome, .. }| {
                    format!(
                        "{time}  {machine} #{seq}  {agent}  {tool}  {verdict} [{rule}]  {outcome}"
                    )
                },
            )?;
            if page.newest_first || page.after.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn questions(self, team: &Team) -> Result<()> {
        let (as_json, limit) = (self.json, self.limit.unwrap_or(SHOWN_BY_DEFAULT));
        let questions = search::questions(team, &self.filter(), limit).await?;
        show(&questions, as_json, |Question { rule, tool, asked, machines, .. }| {
            let [rule, tool] = [rule, tool].map(|it| it.as_deref().unwrap_or_default());
            format!("{asked:8} times on {machines:4} machines  [{rule}] {tool}")
        })
    }
}
