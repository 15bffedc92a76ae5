//! Actions, one by one and counted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use axum::extract::{Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sneck_core::text::shortened;
use sneck_core::{Action, Effect, Json, RiskFactor, ToolName};
use sneck_log::{Detail, Entry, Filter, Reader, Record};

use super::reply::{ActionPath, NoSuchAction, Reply, Work};
use crate::index::{ActionQuery, Activity, Matches, Period, SessionSummary};
use crate::listing::ListedAction;

const PROMPT_BYTES: usize = 2000;
const SESSIONS_A_PAGE: usize = 50;
const MOST_RULE_CHOICES: usize = 20;

/// A search stops after 150 ms, so a short or empty page may still have a `next`.
#[derive(Serialize, JsonSchema)]
pub struct ActionPage {
    actions: Vec<ListedAction>,
    /// The `before` of the next page; null at the end.
    next: Option<u64>,
    /// With `session`: each intent's prompt.
    prompts: BTreeMap<u64, Option<String>>,
}

pub async fn list(work: Work, Query(query): Query<ActionQuery>) -> Reply<ActionPage> {
    work.run(move |app| {
        let log = app.log()?;
        let Matches { entries, next } = app.index.search(&log, &query)?;
        let mut prompts = BTreeMap::new();
        for entry in entries.iter().filter(|_| query.session.is_some()) {
            prompts.entry(entry.intent).or_insert_with(|| prompt(&log, entry.intent));
        }
        Ok(ActionPage { actions: entries.iter().map(ListedAction::of).collect(), next, prompts })
    })
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct FullAction {
    action: ListedAction,
    /// Redacted JSON, as is the result.
    arguments: Option<String>,
    result: Option<String>,
    reason: String,
    /// Who answered and where, in words.
    answered: Option<String>,
    /// As `sneck log --json` prints them.
    #[schemars(with = "Vec<Map<String, Value>>")]
    effects: Vec<Effect>,
    risk_factors: Vec<RiskFactor>,
    /// The arguments or the effects were longer than what is stored.
    cut: bool,
    result_cut: bool,
    prompt: Option<String>,
    leaf: String,
    payload: PayloadState,
    rule_choices: Vec<RuleChoice>,
}

/// How a payload stands with the hash in its leaf.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PayloadState {
    Intact,
    Changed,
    Encrypted,
    Pruned,
}

/// The matchers that a rule about one effect could have.
#[derive(Serialize, JsonSchema)]
struct RuleChoice {
    about: String,
    matchers: Map<String, Value>,
}

pub async fn one(work: Work, Path(ActionPath { seq }): Path<ActionPath>) -> Reply<FullAction> {
    work.run(move |app| {
        let log = app.log()?;
        let filter = Filter { bodies: true, ..Filter::default() };
        let entry = if seq < log.size()? { log.action(seq, &filter)? } else { None };
        let entry = entry.context(NoSuchAction(seq))?;
        let (leaf, payload) = stored(&log, seq)?;
        let detail = entry.detail.clone().unwrap_or_default();
        Ok(FullAction {
            action: ListedAction::of(&entry),
            rule_choices: rule_choices(&entry, detail.clone()),
            prompt: prompt(&log, entry.intent),
            answered: entry.answer.as_ref().map(ToString::to_string),
            arguments: entry.arguments,
            result: entry.result,
            reason: detail.reason,
            effects: detail.effects,
            risk_factors: detail.risk_factors,
            cut: detail.cut,
            result_cut: entry.is_result_cut,
            leaf,
            payload,
        })
    })
    .await
}

/// The record's leaf, and how its payload stands with it.
fn stored(log: &Reader, seq: u64) -> Result<(String, PayloadState)> {
    let mut found = None;
    log.records_in(seq..seq + 1, true, |record| {
        let hash = serde_json::from_str::<Record>(record.leaf)?.payload;
        let payload = match (record.payload, record.encrypted) {
            (Some(payload), _) if payload.matches(&hash) => PayloadState::Intact,
            (Some(_), _) => PayloadState::Changed,
            (None, Some(_)) => PayloadState::Encrypted,
            (None, None) => PayloadState::Pruned,
        };
        found = Some((record.leaf.to_owned(), payload));
        anyhow::Ok(())
    })?;
    found.context(NoSuchAction(seq))
}

fn rule_choices(entry: &Entry, detail: Detail) -> Vec<RuleChoice> {
    let (agent, tool) = (entry.agent.clone(), ToolName::parse(&entry.tool));
    let action = Action { agent, tool, arguments: Json::Null, effects: detail.effects };
    let around = detail.surroundings.unwrap_or_default();
    let choice = |effect: Option<&Effect>| {
        let about = effect.map_or(entry.tool.clone(), Effect::to_string);
        RuleChoice { about, matchers: sneck_policy::matchers(&action, effect, &around) }
    };
    match action.effects.as_slice() {
        [] => vec![choice(None)],
        effects => effects.iter().take(MOST_RULE_CHOICES).map(Some).map(choice).collect(),
    }
}

#[derive(Serialize, JsonSchema)]
pub struct KnownNames {
    agents: BTreeSet<String>,
    servers: BTreeSet<String>,
}

pub async fn names(work: Work) -> Reply<KnownNames> {
    work.run(|app| {
        let index = app.index.read();
        Ok(KnownNames { agents: index.agent_names(), servers: index.server_names() })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionQuery {
    before: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionPage {
    sessions: Vec<SessionSummary>,
    /// The `before` of the next page; null at the end.
    next: Option<u64>,
}

pub async fn sessions(work: Work, Query(query): Query<SessionQuery>) -> Reply<SessionPage> {
    work.run(move |app| {
        let mut sessions =
            app.index.read().sessions(query.before.unwrap_or(u64::MAX), SESSIONS_A_PAGE);
        let log = app.log()?;
        sessions.iter_mut().for_each(|session| session.prompt = prompt(&log, session.intent));
        let next = sessions.get(SESSIONS_A_PAGE - 1).map(|last| last.last_seq);
        Ok(SessionPage { sessions, next })
    })
    .await
}

pub async fn activity(work: Work, Query(period): Query<Period>) -> Reply<Activity> {
    work.run(move |app| Ok(app.index.read().activity(&period))).await
}

fn prompt(log: &Reader, intent: u64) -> Option<String> {
    log.prompt(intent).ok()?.map(|prompt| shortened(&prompt.text, PROMPT_BYTES).into_owned())
}
