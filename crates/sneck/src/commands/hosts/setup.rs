use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use sneck_core::text::visible;
use sneck_door::observe::moved;
use sneck_door::{Home, Socket};
use sneck_hosts::agents::{self, ServerFile, server_files};
use sneck_hosts::invocation::Invocation;
use sneck_hosts::plan::Plan;
use sneck_hosts::{Backups, Wrapping, installation, launch, paying, shown};
use sneck_proto::Listed;

use super::{say, status};

const MOVING: &str = "Also move those tokens into sneck's encrypted store? Servers that an agent starts under `sneck run` cannot get them there.";

#[derive(clap::Args)]
pub struct Setup {
    /// Make the changes without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show the changes
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Take sneck out of the agents' settings again
    #[arg(long)]
    undo: bool,
    /// Only this agent, such as claude-code, codex, gemini or cursor, installed or not; may be repeated
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<String>,
    /// Also change this project's files that git tracks
    #[arg(long, conflicts_with = "undo")]
    include_tracked: bool,
    /// Move the tokens in servers' entries into the secret store, without asking
    #[arg(long, conflicts_with = "undo")]
    move_secrets: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct Register {
    /// The agent's MCP config: JSON, TOML or YAML
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Every server in it
    #[arg(long, group = "which")]
    all: bool,
    /// Only this server; may be repeated
    #[arg(long = "server", value_name = "NAME", group = "which")]
    servers: Vec<String>,
    /// Let the agent see and call only tools that match; may be repeated, and `*` matches any text
    #[arg(long = "allow-tool", value_name = "PATTERN")]
    allowed_tools: Vec<String>,
    /// Move the tokens in their variables and headers into the secret store
    #[arg(long)]
    move_secrets: bool,
    /// The agent's name in the policy and the log [default: the agent that keeps such a file]
    #[arg(long, env = "SNECK_AGENT", value_name = "NAME")]
    agent: Option<String>,
}

#[derive(clap::Args)]
pub struct Unregister {
    /// The agent's MCP config
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Every server in it, as is the default
    #[arg(long, conflicts_with = "servers")]
    all: bool,
    /// Only this server; may be repeated
    #[arg(long = "server", value_name = "NAME")]
    servers: Vec<String>,
}

impl Setup {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let everything = self.undo && self.agents.is_empty();
        let agents = if everything {
            sneck_catalog::AGENTS.iter().collect()
        } else {
            agents::chosen(&self.agents)?
        };
        ensure!(
            !agents.is_empty(),
            "no agent is installed here; name one with --agent, or a config with `sneck register`"
        );
        let (invocation, mut backups) = (Invocation::current(home)?, Backups::open(home)?);
        let make_plan = |moves_secrets: bool| {
            let mut plan = Plan::default();
            if self.undo {
                plan.undo(&agents, &backups, everything);
            } else {
                plan.leave_tracked = !self.include_tracked;
                agents.iter().for_each(|agent| plan.guard(agent, &invocation));
                plan.note_dotfiles();
                let files = agents.iter().copied().flat_map(server_files).filter(|_| moves_secrets);
                files.for_each(|file| plan.move_secrets(&file, &backups, &[]));
                if paying::has_mandate(home) {
                    agents.iter().for_each(|agent| plan.teach_paying(agent, &invocation));
                }
            }
            plan
        };
        let changed_server_files = |plan: &Plan| {
            let is_changed = |file: &ServerFile| plan.changes().any(|it| it.path == file.path);
            Vec::from_iter(agents.iter().copied().flat_map(server_files).filter(is_changed))
        };
        if !self.undo {
            let titles: Vec<_> = agents.iter().map(|agent| agent.title).collect();
            say(format!("Found: {}", titles.join(", ")))?;
        }
        let mut plan = make_plan(self.move_secrets || !self.yes);
        show(&plan)?;
        if self.dry_run {
            return Ok(conclude(&plan));
        }
        if plan.changes().next().is_some() && !self.yes && !self.undo {
            let without_moving = make_plan(false);
            let question = match changed_server_files(&plan).is_empty() {
                true => "Make these changes?",
                false => "Make these changes, and start each MCP server once to record its tools?",
            };
            ensure!(ask(question)?, "nothing was changed; --yes makes the changes without asking");
            let moves_secrets = plan.moves_secrets() && (self.move_secrets || ask(MOVING)?);
            if !moves_secrets {
                plan = without_moving;
            }
            // Running agents rewrite their files all the time, also while a person reads.
            let shown = std::mem::replace(&mut plan, make_plan(moves_secrets));
            let steps = |plan: &Plan| plan.changes().map(|it| it.steps.clone()).collect::<Vec<_>>();
            ensure!(steps(&plan) == steps(&shown), "the settings changed meanwhile; try again");
        }
        let has_changes = plan.changes().next().is_some();
        if self.yes && !self.move_secrets && make_plan(true).moves_secrets() {
            say(
                "Some entries hold tokens in plain text; --move-secrets moves them into sneck's store.",
            )?;
        }
        if !self.undo {
            place_copy()?;
        }
        plan.apply(&mut backups);
        if everything {
            moved::forget(home)?;
        } else if !self.undo {
            moved::remember(home)?;
        }
        if has_changes && self.undo {
            say("Restart your agents.")?;
            say_what_stays(home)?;
        } else if has_changes {
            pin(home, &changed_server_files(&plan), &[])?;
            let sneck = format!("sneck{}", home.option());
            say(format!("Restart your agents; then `{sneck} doctor` says what is guarded."))?;
            let last_resort = backups.last_resort();
            say(format!("To undo: `{sneck} setup --undo`, or without sneck `{last_resort}`."))?;
        }
        Ok(conclude(&plan))
    }
}

impl Register {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let mut file = ServerFile::named(&self.config)?;
        file.agent = self.agent.clone().unwrap_or(file.agent);
        let wrapping = Wrapping {
            invocation: &Invocation::current(home)?,
            agent: self.agent.as_deref(),
            default_agent: &file.agent,
            allowed_tools: &self.allowed_tools,
        };
        let (mut plan, mut backups) = (Plan::default(), Backups::open(home)?);
        ensure!(
            plan.wrap(&file, &wrapping, &self.servers),
            "{} lists no MCP server with a `command` or a `url`",
            shown::path(&file.path)
        );
        if self.move_secrets {
            plan.move_secrets(&file, &backups, &self.servers);
        }
        place_copy()?;
        plan.apply(&mut backups);
        moved::remember(home)?;
        show(&plan)?;
        if plan.changes().next().is_some() {
            say(format!("The backup is in {}.", shown::path(&backups.directory())))?;
        }
        pin(home, &[file], &self.servers)?;
        Ok(conclude(&plan))
    }
}

impl Unregister {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let file = ServerFile::named(&self.config)?;
        let (mut plan, mut backups) = (Plan::default(), Backups::open(home)?);
        plan.strip(&file.path, &backups, &self.servers, false);
        plan.apply(&mut backups);
        show(&plan)?;
        Ok(conclude(&plan))
    }
}

fn show(plan: &Plan) -> anyhow::Result<()> {
    // A reader that leaves early, as `head` does, must not pass for changes that were made.
    let shown = plan.changes().try_for_each(|change| {
        say(shown::path(&change.path))?;
        change.steps.iter().try_for_each(|step| say(format!("  {step}")))
    });
    shown.map_err(|error| anyhow::anyhow!("cannot show the changes: {error}"))?;
    plan.notes.iter().try_for_each(say)?;
    if plan.changes().next().is_none() && plan.faults.is_empty() {
        say("Nothing to change.")?;
    }
    Ok(())
}

fn place_copy() -> anyhow::Result<()> {
    let Some(copy) = installation::place_copy()? else { return Ok(()) };
    say(format!("Agents run {}, a copy that outlasts this package.", shown::path(&copy)))?;
    if let Some(folder) = copy.parent().filter(|_| !installation::is_on_path()) {
        say(format!("To type `sneck` anywhere, add {} to your PATH.", shown::path(folder)))?;
    }
    Ok(())
}

fn say_what_stays(home: &Home) -> io::Result<()> {
    say(format!("The policy, key and log stay in {}.", shown::path(home.gate_path())))?;
    let cache = std::env::home_dir().map(|user_home| user_home.join(sneck_sandbox::CACHES));
    if let Some(cache) = cache.filter(|cache| cache.is_dir()) {
        say(format!("The sandboxes' package caches stay in {}.", shown::path(&cache)))?;
    }
    if let Some(copy) = installation::copy().filter(|copy| copy.exists()) {
        say(format!("Once your agents have restarted, you can delete {}.", shown::path(&copy)))?;
    }
    if home.system().is_some() {
        say("The system gate keeps running until `sudo sneck system uninstall`.")?;
    } else if Socket::Door.connect(home).is_ok() {
        say(home.in_hints("The gate ends by itself when idle, or at once with `sneck stop`."))?;
    }
    Ok(())
}

fn ask(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn pin(home: &Home, files: &[ServerFile], only: &[String]) -> io::Result<()> {
    for (server, outcome) in launch::pin_all(home, files, only) {
        match outcome {
            Ok(tools) => {
                let offered = tools.iter().filter(|tool| **tool != Listed::Hidden).count();
                say(format!(
                    "{server}: pinned; the agent sees {offered} of {} tools",
                    tools.len()
                ))?;
            }
            Err(error) => {
                let cause = sneck_flow::redact_text(&format!("{error:#}")).into_string();
                let problem =
                    format!("{server} could not be pinned now, and will be at first use: {cause}");
                tracing::warn!("{}", visible(&problem));
            }
        }
    }
    Ok(())
}

fn conclude(plan: &Plan) -> ExitCode {
    plan.faults.iter().for_each(|fault| tracing::error!("{}", visible(fault)));
    status(plan.faults.is_empty())
}
