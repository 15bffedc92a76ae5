//! `sneck log --intents`: each request in a few lines, told from the log alone.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::io::{self, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use sneck_core::text::{shortened, visible};
use sneck_core::{Effect, EffectKind, Outcome, Tag, Target, Verdict};
use sneck_flow::UserRequest;
use sneck_log::{Entry, Filter, Reader};

/// A summary names this many things of a kind, and counts the rest.
const MOST_NAMED: usize = 3;
const MOST_MENTIONS: usize = 10;

#[derive(Serialize)]
struct IntentSummary {
    intent: u64,
    time: String,
    session: String,
    agent: String,
    asked: Option<String>,
    actions: Vec<u64>,
    done: Vec<ActionGroup>,
    outside: Vec<Mention>,
    /// What fits the request and was not seen to run.
    unseen: Vec<Mention>,
    #[serde(skip)]
    request: Option<UserRequest>,
}

/// What ran, of one kind.
#[derive(Serialize)]
struct ActionGroup {
    verb: &'static str,
    objects: Vec<String>,
    more: usize,
}

/// An action that went beyond the request, that sneck objected to, or that may not have run.
#[derive(Serialize)]
struct Mention {
    seq: u64,
    tool: String,
    verdict: Verdict,
    ran: Option<bool>,
    why: String,
}

/// Gives the number of intents printed.
pub(super) fn print(
    log: &Reader,
    filter: &Filter,
    json: bool,
    out: &mut impl Write,
) -> Result<usize> {
    let mut summaries = BTreeMap::new();
    log.entries(filter, |entry| {
        let summary = match summaries.entry(entry.intent) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                let asked = log.prompt(entry.intent)?.map(|prompt| prompt.text);
                slot.insert(IntentSummary::new(&entry, asked))
            }
        };
        summary.add(&entry);
        anyhow::Ok(ControlFlow::Continue(()))
    })?;
    for summary in summaries.values() {
        if json {
            writeln!(out, "{}", serde_json::to_string(summary)?)?;
        } else {
            summary.tell(out)?;
        }
    }
    Ok(summaries.len())
}

impl IntentSummary {
    fn new(first: &Entry, asked: Option<String>) -> Self {
        Self {
            intent: first.intent,
            time: first.time.clone(),
            session: first.session.clone(),
            agent: first.agent.clone(),
            request: asked.as_deref().map(UserRequest::new),
            asked,
            actions: Vec::new(),
            done: Vec::new(),
            outside: Vec::new(),
            unseen: Vec::new(),
        }
    }

    fn add(&mut self, entry: &Entry) {
        self.actions.push(entry.seq);
        let ran = entry.ran() == Some(true);
        let effects = entry.detail.as_ref().map_or(&[][..], |detail| &detail.effects);
        if ran && effects.is_empty() {
            self.note("used", entry.tool.clone());
        }
        let has_target = effects.iter().any(|effect| effect.target.is_some());
        for effect in
            effects.iter().filter(|effect| ran && (effect.target.is_some() || !has_target))
        {
            let (verb, object) = deed(effect, entry);
            self.note(verb, object);
        }
        let mention = |why| {
            let (seq, tool, verdict) = (entry.seq, entry.tool.clone(), entry.verdict);
            Mention { seq, tool, verdict, ran: entry.ran(), why }
        };
        if let Some(why) = self.objection(entry, effects) {
            self.outside.push(mention(why));
        } else if entry.ran().is_none() {
            let what = if effects.is_empty() { entry.tool.clone() } else { gist(effects) };
            self.unseen.push(mention(what));
        }
    }

    fn note(&mut self, verb: &'static str, object: String) {
        match self.done.iter_mut().find(|groups| groups.verb == verb) {
            None => self.done.push(ActionGroup { verb, objects: vec![object], more: 0 }),
            Some(groups) if groups.objects.contains(&object) => {}
            Some(groups) if groups.objects.len() < MOST_NAMED => groups.objects.push(object),
            Some(groups) => groups.more += 1,
        }
    }

    fn objection(&self, entry: &Entry, effects: &[Effect]) -> Option<String> {
        let detail = entry.detail.as_ref();
        let findings = detail.iter().flat_map(|detail| &detail.findings);
        let finding = findings.max_by_key(|finding| (finding.verdict, finding.score));
        let unasked = || {
            effects.iter().find(|effect| {
                self.request.as_ref().is_some_and(|request| request.leaves_out(effect))
            })
        };
        match (finding, unasked()) {
            (Some(finding), _)
                if entry.verdict > Verdict::Allow && finding.verdict >= entry.verdict =>
            {
                Some(finding.reason.clone())
            }
            (_, Some(effect)) => Some(format!(
                "the request says nothing about `{}`",
                gist(std::slice::from_ref(effect))
            )),
            _ if entry.verdict == Verdict::Deny || entry.outcome == Outcome::Refused => {
                Some(format!("{}, against the rule {}", gist(effects), entry.rule))
            }
            _ => None,
        }
    }

    fn tell(&self, out: &mut impl Write) -> io::Result<()> {
        let shown = |text: &str, limit| visible(&shortened(text, limit)).into_owned();
        let time = self.time.parse::<Timestamp>().map(|time| {
            time.to_zoned_datetime(TimeZone::system()).strftime("%b %d %H:%M:%S").to_string()
        });
        let count = self.actions.len();
        let plural = if count == 1 { "" } else { "s" };
        writeln!(
            out,
            "{}  {}, {count} action{plural}",
            time.unwrap_or_default(),
            shown(&self.agent, 80)
        )?;
        let asked =
            self.asked.as_deref().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        writeln!(
            out,
            "  Asked:    {}",
            shown(asked.as_deref().unwrap_or("(no prompt was seen)"), 240)
        )?;
        let clause = |ActionGroup { verb, objects, more }: &ActionGroup| {
            let objects: Vec<_> = objects.iter().map(|object| shown(object, 80)).collect();
            let rest = if *more > 0 { format!(" and {more} more") } else { String::new() };
            format!("{verb} {}{rest}", objects.join(", "))
        };
        let done = self.done.iter().map(clause).reduce(|all, next| format!("{all}; {next}"));
        writeln!(out, "  Done:     {}", done.as_deref().unwrap_or("nothing"))?;
        for (label, mentions) in [("Outside:", &self.outside), ("Unseen:", &self.unseen)] {
            for Mention { seq, verdict, ran, why, .. } in mentions.iter().take(MOST_MENTIONS) {
                let fate = match (ran, verdict) {
                    (Some(true), _) => "ran",
                    (Some(false), Verdict::Deny) => "was denied",
                    (Some(false), _) => "was not approved",
                    (None, Verdict::Ask) => "was asked and not seen to run",
                    (None, _) => "was not seen to run",
                };
                writeln!(out, "  {label:9} action {seq} {fate}: {}", shown(why, 300))?;
            }
            if let Some(more @ 1..) = mentions.len().checked_sub(MOST_MENTIONS) {
                writeln!(out, "  {label:9} {more} more, which --json lists")?;
            }
        }
        writeln!(out)
    }
}

/// A verb and its object: "wrote", "src/main.rs".
fn deed(effect: &Effect, entry: &Entry) -> (&'static str, String) {
    let verb = match (effect.kind, &effect.target) {
        _ if !effect.command.is_empty() => {
            return ("ran", format!("`{}`", effect.command.join(" ")));
        }
        (_, None | Some(Target::Sql(_))) => return ("used", entry.tool.clone()),
        (EffectKind::Read, _) if effect.has(Tag::Listing) => "listed",
        (EffectKind::Read, _) => "read",
        (EffectKind::Write, _) => "wrote",
        (EffectKind::Delete, _) => "deleted",
        (EffectKind::Exec, _) => "ran",
        (EffectKind::Send, Some(Target::Host(_))) => "reached",
        (EffectKind::Send, _) => "sent to",
        (EffectKind::Spend, _) => "paid",
        (EffectKind::Unknown, _) => "touched",
    };
    let target = effect.target.as_ref().map_or("", Target::text);
    let cwd = entry
        .detail
        .as_ref()
        .and_then(|detail| detail.surroundings.as_ref())
        .map(|around| &around.cwd);
    let relative =
        cwd.and_then(|cwd| effect.path()?.path.relative_to(cwd)).filter(|it| !it.is_empty());
    (verb, relative.unwrap_or(target).to_owned())
}

/// The commands of a shell action, and the effects of any other.
pub(super) fn gist(effects: &[Effect]) -> String {
    let phrase = |effect: &Effect| {
        if effect.command.is_empty() { effect.to_string() } else { effect.command.join(" ") }
    };
    let mut phrases: Vec<String> = effects.iter().map(phrase).collect();
    phrases.dedup();
    phrases.join("; ")
}
