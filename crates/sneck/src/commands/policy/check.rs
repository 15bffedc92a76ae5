use std::io::{BufRead, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde_json::{Value, json};
use sneck_core::{Json, Verdict};
use sneck_door::Home;
use sneck_engine::{Evaluation, command_text};
use sneck_log::Reader;
use sneck_proto::MAX_MESSAGE_BYTES;

use super::explain::explain;
use super::judge::{DryCall, Judge, Site};
use super::transcript;

pub const EXIT_STATUS: &str = "\
Exit status:
  0  SAFE (allow, flag); with --jsonl, every line was answered;
     with --transcript, every file was read
  1  UNCERTAIN (ask) or BLOCKED (deny), or the command cannot be judged
  2  A mistake in these options";

#[derive(clap::Args)]
pub struct Options {
    /// Where the command would run [default: here]
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(directory))]
    cwd: Option<PathBuf>,
    /// The agent that would run it
    #[arg(long, env = "SNECK_AGENT", default_value = "default")]
    agent: String,
    /// Judge by this file instead of the home's policy
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Judge a call of this tool, whose arguments are then given as JSON in place of the command
    #[arg(long, value_name = "SERVER.TOOL")]
    tool: Option<String>,
    /// The shell that would run the command
    #[arg(long, value_enum, default_value_t, conflicts_with_all = ["tool", "transcript"])]
    shell: Shell,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Answer each {command, cwd} or {tool, arguments, cwd} line on stdin with one line of JSON
    #[arg(long, conflicts_with_all = ["command", "tool"])]
    jsonl: bool,
    /// Say what would have asked or been denied in these Claude Code sessions (~/.claude/projects/*/*.jsonl)
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["command", "tool", "jsonl"])]
    transcript: Vec<PathBuf>,
    /// The command, best given as one quoted argument after `--`
    #[arg(required_unless_present_any = ["jsonl", "tool", "transcript"])]
    command: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Shell {
    #[default]
    Bash,
    /// PowerShell as it is on this system
    Pwsh,
    /// PowerShell as it is on Windows
    Powershell,
    /// The cmd.exe of Windows
    Cmd,
}

impl Shell {
    /// A call of an agent's tool that runs it.
    fn call(self, agent: &str, command: &str) -> DryCall {
        let tool = match self {
            Self::Bash => return DryCall::shell(agent, command),
            Self::Pwsh => "native.PowerShell",
            Self::Powershell => "native.powershell",
            Self::Cmd => "native.cmd",
        };
        DryCall::command(agent, tool, command)
    }
}

fn directory(path: PathBuf) -> std::io::Result<PathBuf> {
    if path.metadata()?.is_dir() { Ok(path) } else { Err(ErrorKind::NotADirectory.into()) }
}

pub fn run(options: &Options, home: &Home, out: &mut impl Write) -> Result<ExitCode> {
    let judge = Judge::load(home, options.policy.as_deref());
    warn_if_frozen(home);
    if let Ok(judge) = &judge
        && options.agent != "default"
        && let Some(meant) = judge.policy.agent_meant(&options.agent, &sneck_policy::usual_agents())
    {
        tracing::warn!("the policy does not name this agent; did you mean `--agent {meant}`?");
    }
    if !options.transcript.is_empty() {
        let agent = if options.agent == "default" { "claude-code" } else { &options.agent };
        let report =
            transcript::replay(&options.transcript, &judge?, agent, options.cwd.as_deref())?;
        report.write(options.json, out)?;
        return Ok(ExitCode::SUCCESS);
    }
    if options.jsonl {
        answer_lines(options, &judge, out)?;
        return Ok(ExitCode::SUCCESS);
    }
    let request = match (&options.tool, options.command.as_slice()) {
        (Some(tool), []) => DryCall::tool(&options.agent, tool, Json::object([])),
        (Some(tool), words) => {
            let arguments = Json::parse(&words.join(" ")).context("the arguments are not JSON")?;
            DryCall::tool(&options.agent, tool, arguments)
        }
        (None, [command]) => options.shell.call(&options.agent, command),
        (None, _) if options.shell != Shell::Bash => {
            bail!("give the command as one quoted argument")
        }
        (None, words) => {
            DryCall::shell(&options.agent, &shlex::try_join(words.iter().map(String::as_str))?)
        }
    };
    let mut command = None;
    let judgement = judge.and_then(|judge| {
        let evaluation = judge.judge(&judge.site(options.cwd.as_deref())?, request)?;
        command = command_text(&judge.policy, &evaluation.action);
        Ok(evaluation)
    });
    let verdict = judgement.as_ref().map_or(Verdict::Deny, |judgement| judgement.decision.verdict);
    if options.json {
        writeln!(out, "{}", as_json(&judgement))?;
    } else {
        explain(&judgement?, command.as_deref(), out)?;
    }
    Ok(if verdict < Verdict::Ask { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The verdict is the policy's all the same, and needs no log that this user can read.
fn warn_if_frozen(home: &Home) {
    if sneck_gate::stored_membership(home).is_ok_and(|it| it.is_some_and(|it| it.is_frozen())) {
        tracing::warn!(
            "whatever the policy says, every action is refused. {}",
            sneck_gate::TEAM_FREEZE
        );
    } else if let Ok(Some(log)) = Reader::open(&home.database())
        && sneck_gate::is_frozen(&log).unwrap_or_default()
    {
        tracing::warn!(
            "sneck is frozen: whatever the policy says, every action is refused until `sneck resume{}`",
            home.option()
        );
    }
}

fn as_json(judgement: &Result<Evaluation>) -> Value {
    match judgement {
        Ok(Evaluation { action, decision, .. }) => json!({
            "verdict": decision.verdict,
            "rule": decision.rule,
            "reason": decision.reason,
            "effects": action.effects,
            "classification": decision.verdict.classification(),
            "risk": decision.risk.score,
            "risk_factors": decision.risk.factors,
            "enforced": decision.enforced,
            "containable": decision.containable,
            "span": decision.effect.and_then(|at| action.effects.get(at)?.span.clone()),
        }),
        Err(error) => json!({
            "verdict": Verdict::Deny,
            "rule": "unreadable",
            "reason": format!("This cannot be judged: {error:#}"),
            "effects": [],
            "containable": false,
            "classification": Verdict::Deny.classification(),
        }),
    }
}

fn answer_lines(options: &Options, judge: &Result<Judge<'_>>, out: &mut impl Write) -> Result<()> {
    if let Err(error) = judge {
        tracing::error!("{error:#}");
    }
    let mut input = std::io::stdin().lock();
    let (mut line, mut latest_site) = (Vec::new(), None);
    while input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        let judgement = if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err(anyhow!("the line is over the limit of 64 MiB"))
        } else {
            let judge = judge.as_ref().map_err(|error| anyhow!("{error:#}"));
            judge.and_then(|judge| answer(&line, options, judge, &mut latest_site))
        };
        let mut answer = serde_json::to_vec(&as_json(&judgement))?;
        answer.push(b'\n');
        out.write_all(&answer)?;
        out.flush()?;
        line.clear();
    }
    Ok(())
}

fn answer(
    line: &[u8],
    options: &Options,
    judge: &Judge<'_>,
    latest_site: &mut Option<(Option<PathBuf>, Site)>,
) -> Result<Evaluation> {
    let text =
        str::from_utf8(line).context("the line is not UTF-8")?.trim_start_matches('\u{feff}');
    ensure!(!text.trim().is_empty(), "the line is empty");
    let line = Json::parse(text).context("the line is not JSON")?;
    let member = |key| line.get(key).filter(|value| **value != Json::Null);
    let text = |key| {
        member(key)
            .map(|value| value.as_str().with_context(|| format!("`{key}` is not a string")))
            .transpose()
    };
    let agent = text("agent")?.unwrap_or(&options.agent);
    let request = match (text("command")?, text("tool")?, member("arguments")) {
        (Some(command), None, None) => options.shell.call(agent, command),
        (None, Some(tool), arguments) => {
            DryCall::tool(agent, tool, arguments.cloned().unwrap_or(Json::object([])))
        }
        _ => bail!("a line needs either `command`, or `tool` with `arguments`"),
    };
    let cwd = text("cwd")?.map(Path::new).or(options.cwd.as_deref()).map(Path::to_owned);
    let known = match latest_site.take().filter(|(known, _)| *known == cwd) {
        Some(known) => known,
        None => (cwd.clone(), judge.site(cwd.as_deref())?),
    };
    judge.judge(&latest_site.insert(known).1, request)
}
