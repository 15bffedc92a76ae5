use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;
use serde_json::value::RawValue;
use sneck_core::model::{ModelTotals, ModelUse, Savings};
use sneck_core::text::{shortened, visible};
use sneck_core::undo::{Changed, UNDO_DOOR};
use sneck_core::{Effect, EffectKind, Finding, Json, Outcome, RiskFactor, Verdict};
use sneck_door::Home;
use sneck_log::verify::ExportFile;
use sneck_log::{Entry, Filter, Reader};

use super::intents::gist;
use super::passphrase::{Need, unlock};

const SHOWN_BY_DEFAULT: usize = 100;
const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
/// How long a followed line waits for its outcome.
const OUTCOME_PATIENCE: jiff::SignedDuration = jiff::SignedDuration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// Read a file that `sneck export` wrote, on any machine [default: this home's log]
    #[arg(long, value_name = "FILE", conflicts_with = "follow")]
    file: Option<PathBuf>,
    /// Print one JSON object for each action
    #[arg(long)]
    json: bool,
    /// Go on printing actions as they come
    #[arg(long, short, conflicts_with = "intents")]
    follow: bool,
    /// Also print the redacted arguments and results
    #[arg(long)]
    payloads: bool,
    /// Tell each request and what was done for it as a short story
    #[arg(long)]
    intents: bool,
    /// Print only the last N that match [default: 100, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten, next_help_heading = "Filters")]
    only: FilterOptions,
}

#[derive(clap::Args)]
struct FilterOptions {
    /// An agent's name, such as claude-code
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A session's id, or its start
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A server's name; `native` for built-in tools
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// A tool's name, such as Bash or github.create_issue
    #[arg(long, value_name = "[SERVER.]TOOL")]
    tool: Option<String>,
    /// Only actions with this verdict
    #[arg(long, value_parser = one_of(Verdict::ALL, Verdict::as_str))]
    verdict: Option<Verdict>,
    /// Only actions with an effect of this kind
    #[arg(long, value_parser = one_of(EffectKind::ALL, EffectKind::as_str))]
    effect: Option<EffectKind>,
    /// Only actions with at least this risk score
    #[arg(long, value_name = "0-100", default_value_t = 0, hide_default_value = true)]
    min_risk: u8,
    /// A time, a date, or a span back from now such as `2h` or `3d`
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |chosen| all.into_iter().find(|it| name(*it) == chosen).ok_or("unknown"))
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<jiff::Span>()?.abs());
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    text.parse()
        .or_else(|_| ago().or_else(|_| local()).map(|zoned| zoned.timestamp()))
        .map_err(|_| "write it like 2026-03-01, 2026-03-01T09:30 or 2h".into())
}

impl Options {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let FilterOptions { agent, session, server, tool, verdict, effect, min_risk, since } =
            self.only;
        let bodies = self.payloads;
        let mut filter = Filter {
            agent,
            session,
            server,
            tool,
            verdict,
            effect,
            min_risk,
            since,
            bodies,
            ..Filter::default()
        };
        let mut out = Printer {
            out: BufWriter::new(io::stdout().lock()),
            json: self.json,
            models: ModelTotals::default(),
            zone: TimeZone::system(),
        };
        let needs_payloads = bodies || effect.is_some() || self.intents;
        let need = if needs_payloads { Need::Required } else { Need::Wanted };
        let log = match &self.file {
            Some(file) => Some(exported(file, needs_payloads)?),
            None => super::audit::fresh_log(home)?.map(|log| unlock(log, need)).transpose()?,
        };
        let limit = self.limit.or((!self.json).then_some(SHOWN_BY_DEFAULT));
        if let (Some(log), Some(limit)) = (&log, limit) {
            let (from_seq, has_earlier) = start_of_last(log, &filter, limit)?;
            filter.from_seq = from_seq;
            if has_earlier && self.limit.is_none() {
                tracing::info!("these are the last {limit} actions; --limit shows more");
            }
        }
        let mut printed = 0;
        // A view that stayed open would keep the gate from emptying its write-ahead log.
        match log.filter(|_| !self.follow) {
            _ if self.follow => loop {
                out.print_settled(home, &mut filter)?;
                std::thread::sleep(FOLLOW_INTERVAL);
            },
            Some(log) if self.intents => {
                printed = super::intents::print(&log, &filter, self.json, &mut out.out)?
            }
            Some(log) => log.entries(&filter, |entry| {
                printed += 1;
                out.print(&log, &entry).map(ControlFlow::Continue)
            })?,
            None => {}
        }
        if printed == 0 && !self.json {
            tracing::info!("no actions to show");
        }
        if out.models.calls > 0 {
            writeln!(out.out, "Of these: {}", out.models)?;
        }
        out.out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Nothing is shown of an export that fails its check.
fn exported(path: &Path, needs_payloads: bool) -> Result<Reader> {
    let failed = || format!("cannot read {} as an export", path.display());
    let file = BufReader::new(File::open(path).with_context(failed)?);
    let opened = ExportFile::open(file).and_then(ExportFile::into_reader);
    let (log, key) =
        opened.map_err(|error| anyhow!("{}", visible(&error.to_string()))).with_context(failed)?;
    tracing::info!("this export is whole, and signed by the key {}", visible(&key.to_string()));
    if needs_payloads && log.payloads_in_clear()? == 0 {
        tracing::warn!("it has no payloads, so it holds no effects, arguments, results or prompts");
    }
    Ok(log)
}

/// Where the last `limit` matching actions begin, and whether any came before.
fn start_of_last(log: &Reader, filter: &Filter, limit: usize) -> Result<(u64, bool)> {
    let mut numbers = VecDeque::from([log.size()?]);
    log.entries(&Filter { newest_first: true, bodies: false, ..filter.clone() }, |entry| {
        numbers.push_back(entry.seq);
        anyhow::Ok(if numbers.len() - 1 > limit {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    let has_earlier = numbers.len() - 1 > limit;
    Ok((numbers.get(limit).or(numbers.back()).copied().unwrap_or_default(), has_earlier))
}

struct Printer<W> {
    out: W,
    json: bool,
    zone: TimeZone,
    models: ModelTotals,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    seq: u64,
    time: &'a str,
    session: &'a str,
    agent: &'a str,
    door: &'a str,
    tool: &'a str,
    effects: &'a [Effect],
    verdict: Verdict,
    contained: bool,
    rule: &'a str,
    reason: Option<&'a str>,
    risk: u8,
    risk_factors: &'a [RiskFactor],
    findings: Vec<&'a Finding>,
    changed: &'a [Changed],
    /// If there are more than are listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_count: Option<usize>,
    intent: u64,
    outcome: Outcome,
    duration_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a sneck_core::Answer>,
    #[serde(flatten)]
    model: Option<&'a ModelUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    savings_estimate_usd: Option<Savings>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    observed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    recovered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    result_cut: bool,
}

impl<W: Write> Printer<W> {
    /// Prints, in order, the new actions that have ended or have had time to.
    fn print_settled(&mut self, home: &Home, filter: &mut Filter) -> Result<()> {
        let Some(log) = Reader::open(&home.database())? else { return Ok(()) };
        let log = unlock(log, Need::Wanted)?;
        let mut next = log.size()?;
        log.entries(filter, |entry| {
            let age = entry.time.parse().map(|time| Timestamp::now().duration_since(time).abs());
            if entry.outcome == Outcome::Unknown && age.is_ok_and(|age| age < OUTCOME_PATIENCE) {
                next = entry.seq;
                return Ok(ControlFlow::Break(()));
            }
            self.print(&log, &entry).map(ControlFlow::Continue)
        })?;
        filter.from_seq = next;
        Ok(self.out.flush()?)
    }

    fn print(&mut self, log: &Reader, entry: &Entry) -> Result<()> {
        if self.json { self.print_json(entry) } else { self.print_text(log, entry) }
    }

    fn print_json(&mut self, entry: &Entry) -> Result<()> {
        let detail = entry.detail.as_ref();
        let changes = detail.and_then(|detail| detail.changes.as_ref());
        let body = |text: &Option<String>| {
            let text = text.as_deref()?;
            let json =
                RawValue::from_string(text.into()).ok().filter(|_| !text.contains(['\n', '\r']));
            json.or_else(|| serde_json::value::to_raw_value(text).ok())
        };
        let line = JsonLine {
            seq: entry.seq,
            time: &entry.time,
            session: &entry.session,
            agent: &entry.agent,
            door: &entry.door,
            tool: &entry.tool,
            effects: detail.map_or(&[], |detail| &detail.effects),
            verdict: entry.verdict,
            contained: entry.verdict == Verdict::Contain,
            rule: &entry.rule,
            reason: detail.map(|detail| detail.reason.as_str()),
            risk: entry.risk,
            risk_factors: detail.map_or(&[], |detail| &detail.risk_factors),
            findings: detail
                .iter()
                .flat_map(|it| &it.findings)
                .chain(changes.and_then(|it| it.finding.as_ref()))
                .collect(),
            changed: changes.map_or(&[], |changes| &changes.changed),
            changed_count: changes.filter(|it| it.count > it.changed.len()).map(|it| it.count),
            intent: entry.intent,
            outcome: entry.outcome,
            duration_ms: entry.duration_us.map(|micros| micros as f64 / 1000.0),
            answer: entry.answer.as_ref(),
            model: entry.model.as_ref(),
            savings_estimate_usd: entry.model.as_ref().and_then(ModelUse::savings),
            observed: detail.is_some_and(|detail| detail.observed),
            recovered: entry.recovered,
            arguments: body(&entry.arguments),
            result: body(&entry.result),
            result_cut: entry.is_result_cut,
        };
        Ok(writeln!(self.out, "{}", serde_json::to_string(&line)?)?)
    }

    fn print_text(&mut self, log: &Reader, entry: &Entry) -> Result<()> {
        let Entry { seq, verdict, .. } = entry;
        let time = entry.time.parse::<Timestamp>().map(|time| {
            time.to_zoned_datetime(self.zone.clone()).strftime("%b %d %H:%M:%S").to_string()
        });
        let (time, outcome) = (time.unwrap_or_default(), entry.outcome.as_str());
        let (agent, tool) = (visible(&entry.agent), visible(&entry.tool));
        write!(self.out, "{seq:>5}  {time}  {verdict:7}  {outcome:9}  {agent}  {tool}")?;
        if let Some(call) = &entry.model {
            self.models.add(call);
            write!(self.out, "  {}", visible(&call.to_string()))?;
        }
        if let Some(detail) = &entry.detail {
            let typed = typed_command(log, entry.seq, &detail.effects)?;
            let typed = typed.or_else(|| (entry.door == UNDO_DOOR).then(|| detail.reason.clone()));
            let summary = typed.unwrap_or_else(|| gist(&detail.effects));
            write!(self.out, "  {}", visible(&shortened(&summary, 160)))?;
            if entry.verdict > Verdict::Allow {
                let observed = if detail.observed { "observed only: " } else { "" };
                write!(
                    self.out,
                    "  [{observed}{}] {}",
                    visible(&entry.rule),
                    visible(&shortened(&detail.reason, 400))
                )?;
            }
            if let Some(finding) =
                detail.changes.as_ref().and_then(|changes| changes.finding.as_ref())
            {
                write!(self.out, "  [{}] {}", visible(&finding.name), visible(&finding.reason))?;
            }
        }
        entry
            .answer
            .iter()
            .try_for_each(|answer| write!(self.out, "  ({})", visible(&answer.to_string())))?;
        writeln!(self.out, "{}", if entry.recovered { "  (recovered after a crash)" } else { "" })?;
        for (label, body) in [("arguments", &entry.arguments), ("result", &entry.result)] {
            body.as_ref()
                .map_or(Ok(()), |body| writeln!(self.out, "       {label:9}  {}", visible(body)))?;
        }
        Ok(())
    }
}

const BESIDE_A_COMMAND: [&str; 7] =
    ["command", "cwd", "description", "dir_path", "explanation", "justification", "workdir"];

/// A file tool's arguments are not fetched: they may be large, and its effects say it all.
fn typed_command(log: &Reader, seq: u64, effects: &[Effect]) -> Result<Option<String>> {
    let is_plain = |effect: &Effect| effect.command.is_empty() && effect.target.is_some();
    if !effects.is_empty() && effects.iter().all(is_plain) {
        return Ok(None);
    }
    let arguments = log.body(seq)?.and_then(|text| Json::parse(&text).ok()).unwrap_or_default();
    // Another argument may add to the command, and the effects may show a secret that it does not.
    let is_alone = arguments.members().iter().all(|(key, value)| {
        matches!(value, Json::Null | Json::Bool(_) | Json::Number(_))
            || BESIDE_A_COMMAND.contains(&key.as_str())
    });
    let marks = |text: &str| text.contains("[REDACTED");
    let hides_as_much = |typed: &&str| marks(typed) || !marks(&gist(effects));
    Ok(arguments.text("command").filter(|_| is_alone).filter(hides_as_much).map(str::to_owned))
}
