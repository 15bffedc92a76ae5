//! Machines, actions and questions, as text or JSON Lines.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use sneck_core::Verdict;
use sneck_core::text::visible;
use sneck_team::search::{self, Action, Filter, Found, Page, Question};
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
    /// A date, a time such as 2026-03-01T09:30, or a span back from now such as 2h
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only actions whose agent, tool, rule or payload holds this text
    #[arg(long)]
    text: Option<String>,
}

fn moment(text: &str) -> Result<Timestamp> {
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let ago = || anyhow::Ok(Timestamp::now().checked_sub(span(text)?)?);
    let moment = text.parse().or_else(|_| local().map(Timestamp::from)).or_else(|_| ago());
    moment.ok().context("write it like 2026-03-01, 2026-03-01T09:30 or 2h")
}

/// Machines chose much of the text, so all of it is made visible.
pub fn show<T: Serialize>(items: &[T], as_json: bool, line: fn(&T) -> String) -> Result<()> {
    items.iter().try_for_each(|item| match as_json {
        true => say(serde_json::to_string(item)?),
        false => say(visible(&line(item))),
    })
}

impl MachinesOptions {
    pub async fn machines(self, team: &Team) -> Result<()> {
        let quiet_after = self.quiet_after.unwrap_or(machines::USUAL_QUIET_AFTER);
        let all = machines::list(team, quiet_after, &machines::Selection::default()).await?;
        if all.is_empty() && !self.json {
            return say("No machine has joined. `sneck-team invite NAME` makes a token for one.");
        }
        show(&all, self.json, |it| {
            let policy = it.policy_version.map_or("none".into(), |version| version.to_string());
            let frozen = if it.frozen { ", frozen" } else { "" };
            let unread = if it.policy_unreadable { " (unreadable)" } else { "" };
            let installed = it.installed_agents.iter().map(|(name, state)| match state.as_str() {
                "guarded" => name.clone(),
                _ => format!("{name} ({state})"),
            });
            let others = it.agents.iter().filter(|name| !it.installed_agents.contains_key(*name));
            format!(
                "{:24} {:9} seen {:.0}  policy {policy}{unread}{frozen}  {} records  {}",
                it.name,
                it.state,
                it.last_contact,
                it.records,
                Vec::from_iter(installed.chain(others.cloned())).join(", ")
            )
        })
    }
}

impl LogOptions {
    fn filter(self) -> Filter {
        let Self { machine, agent, session, tool, verdict, rule, min_risk, since, text, .. } = self;
        Filter { machine, seq: None, agent, session, tool, verdict, rule, min_risk, since, text }
    }

    pub async fn log(self, team: &Team) -> Result<()> {
        let (as_json, last) = (self.json, self.limit.or((!self.json).then_some(SHOWN_BY_DEFAULT)));
        let (newest_first, limit) = (last.is_some(), last.unwrap_or(PAGE));
        let mut page = Page { newest_first, after: None, limit, with_results: as_json };
        let filter = self.filter();
        loop {
            let found = search::actions(team, &filter, page).await?;
            if found.is_empty() && !as_json {
                return say("No action matches.");
            }
            page.after = found.last().map(|last| last.position);
            let mut actions = Vec::from_iter(found.iter().map(Found::line));
            if page.newest_first {
                actions.reverse();
            }
            show(
                &actions,
                as_json,
                |Action {
                     time,
                     machine,
                     seq,
                     agent,
                     tool,
                     verdict,
                     rule,
                     outcome,
                     summary,
                     ..
                 }| {
                    let summary = summary.as_ref().map(|it| format!("  {}", it.replace('\n', " ")));
                    let summary = summary.unwrap_or_default();
                    format!(
                        "{time}  {machine} #{seq}  {agent}  {tool}  {verdict} [{rule}]  {outcome}{summary}"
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
        if questions.is_empty() && !as_json {
            return say("No question matches.");
        }
        show(&questions, as_json, |Question { rule, tool, asked, machines, .. }| {
            let [rule, tool] = [rule, tool].map(|it| it.as_deref().unwrap_or_default());
            format!("{asked:8} times on {machines:4} machines  [{rule}] {tool}")
        })
    }
}
