//! `policy replay` and `policy suggest`: a policy against what really happened.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use sneck_core::text::{shortened, visible};
use sneck_core::{Decision, Surroundings, ToolName, Verdict};
use sneck_door::Home;
use sneck_log::{Entry, Filter, Reader};
use sneck_policy::{DraftPolicy, Suggestion};

use super::judge::{Judge, Site};
use crate::commands::passphrase::{Need, unlock};

#[derive(clap::Args)]
pub struct History {
    /// Only this agent's actions
    #[arg(long)]
    agent: Option<String>,
    /// Only this session's actions; the start of its id is enough
    #[arg(long)]
    session: Option<String>,
}

#[derive(clap::Args)]
pub struct Replay {
    /// The policy to try [default: the home's]
    file: Option<PathBuf>,
    #[command(flatten)]
    history: History,
    /// Print one JSON object for each action that changes or cannot be decided again
    #[arg(long)]
    json: bool,
}

impl History {
    fn visit(
        &self,
        home: &Home,
        mut visit: impl FnMut(&Reader, Entry) -> Result<()>,
    ) -> Result<()> {
        let Some(reader) = Reader::open(&home.database())? else { return Ok(()) };
        let reader = unlock(reader, Need::Required)?;
        let filter = Filter {
            agent: self.agent.clone(),
            session: self.session.clone(),
            ..Filter::default()
        };
        reader.entries(&filter, |entry| match entry.door.as_str() {
            sneck_core::undo::UNDO_DOOR => Ok(ControlFlow::Continue(())),
            _ => visit(&reader, entry).map(ControlFlow::Continue),
        })
    }
}

pub fn suggest(history: &History, home: &Home) -> Result<DraftPolicy> {
    let mut suggestion = Suggestion::default();
    history.visit(home, |_, entry| {
        let was_wanted = entry.verdict != Verdict::Deny && entry.ran() == Some(true);
        if let Some(detail) = entry.detail.filter(|_| was_wanted) {
            let surroundings = detail.surroundings.unwrap_or_default();
            suggestion.add(
                &entry.agent,
                &ToolName::parse(&entry.tool),
                &detail.effects,
                &surroundings,
            );
        }
        Ok(())
    })?;
    ensure!(
        !suggestion.is_empty(),
        "the log holds no action that was seen to run, so there is nothing to learn from"
    );
    Ok(suggestion.finish()?)
}

pub fn replay(options: &Replay, home: &Home, out: &mut impl Write) -> Result<()> {
    let judge = Judge::load(home, options.file.as_deref())?;
    let in_force = Judge::load(home, None).ok();
    let mut sites = Sites::default();
    let mut counts = BTreeMap::<&str, u64>::new();
    let mut is_relabelled = false;
    options.history.visit(home, |reader, entry| {
        let tool = ToolName::parse(&entry.tool);
        is_relabelled |= in_force
            .as_ref()
            .is_some_and(|old| old.policy.correction(&tool) != judge.policy.correction(&tool));
        let again = decide_again(&judge, &mut sites, &entry, reader.body(entry.seq)?.as_deref());
        let status = match &again {
            Ok(decision) if decision.verdict == entry.verdict => "unchanged",
            Ok(_) => "changed",
            Err(_) => "undecidable",
        };
        *counts.entry(status).or_default() += 1;
        match status {
            "unchanged" => {}
            _ if options.json => writeln!(out, "{}", as_json(&entry, status, &again))?,
            _ => writeln!(out, "{}", visible(&as_text(&entry, &again)))?,
        }
        Ok(())
    })?;
    if is_relabelled {
        tracing::warn!(
            "`tools` differs from the policy in force; flow findings are replayed as they were recorded"
        );
    }
    if !options.json {
        let [changed, unchanged, undecidable] =
            ["changed", "unchanged", "undecidable"].map(|status| counts.get(status).unwrap_or(&0));
        writeln!(
            out,
            "{changed} would change, {unchanged} would not, {undecidable} cannot be decided again"
        )?;
    }
    Ok(())
}

/// A record keeps its surroundings only if they mattered; the others take their session's latest.
#[derive(Default)]
pub(super) struct Sites(HashMap<String, Site>);

impl Sites {
    fn of(
        &mut self,
        judge: &Judge<'_>,
        session: &str,
        recorded: Option<&Surroundings>,
    ) -> Result<&Site> {
        let known = self
            .0
            .remove(session)
            .filter(|site| recorded.is_none_or(|recorded| *recorded == site.surroundings));
        let site = match (known, recorded) {
            (Some(site), _) => site,
            (None, Some(recorded)) => judge.site_in(recorded.clone())?,
            (None, None) => judge.site(None)?,
        };
        Ok(self.0.entry(session.to_owned()).or_insert(site))
    }
}

/// The error says why it cannot be done.
pub(super) fn decide_again(
    judge: &Judge<'_>,
    sites: &mut Sites,
    entry: &Entry,
    arguments: Option<&str>,
) -> Result<Decision> {
    let recorded = entry.detail.as_ref().and_then(|detail| detail.surroundings.as_ref());
    let site = sites.of(judge, &entry.session, recorded)?;
    sneck_replay::decide_again(&judge.policy, entry, arguments, &site.surroundings, |recorded| {
        judge.judge_again(site, &entry.session, recorded)
    })
}

fn as_json(entry: &Entry, status: &str, again: &Result<Decision>) -> serde_json::Value {
    let now = again.as_ref().ok();
    json!({
        "seq": entry.seq,
        "time": entry.time,
        "agent": entry.agent,
        "tool": entry.tool,
        "status": status,
        "was": entry.verdict,
        "was_rule": entry.rule,
        "verdict": now.map(|decision| decision.verdict),
        "rule": now.map(|decision| &decision.rule),
        "reason": again.as_ref().map_or_else(|why| format!("{why:#}"), |decision| decision.reason.clone()),
    })
}

fn as_text(entry: &Entry, again: &Result<Decision>) -> String {
    let effects = entry.detail.as_ref().map_or(&[][..], |detail| &detail.effects);
    let effect =
        effects.get(again.as_ref().ok().and_then(|decision| decision.effect).unwrap_or_default());
    let effect = effect
        .map(|effect| format!(" ({})", shortened(&effect.to_string(), 100)))
        .unwrap_or_default();
    let was = format!(
        "{} {} {}{effect}: {} [{}]",
        entry.seq, entry.agent, entry.tool, entry.verdict, entry.rule
    );
    match again {
        Ok(decision) => format!("{was} -> {} [{}]", decision.verdict, decision.rule),
        Err(why) => format!("{was} cannot be decided again: {why:#}"),
    }
}
