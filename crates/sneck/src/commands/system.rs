//! The gate as a service, under an OS user of its own.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_sandbox::system::{self, Claim, Probe, Step};

use super::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create the gate's user, home and service, and move the agent's user's log there
    Install {
        #[command(flatten)]
        agent: AgentUser,
        /// That user's present home for sneck [default: its ~/.sneck]
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
        /// Show the steps, and take none
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove the gate's user and service, and keep its log
    Uninstall {
        /// Show the steps, and take none
        #[arg(long)]
        dry_run: bool,
    },
    /// Try the boundary from both sides, and name what is broken
    Verify {
        #[command(flatten)]
        agent: AgentUser,
        /// Print one JSON object for each check
        #[arg(long)]
        json: bool,
    },
    /// Try one thing for `verify`, as the user who runs this
    #[command(hide = true)]
    Probe { probe: String },
}

#[derive(clap::Args)]
pub struct AgentUser {
    /// The user whose agents are guarded [default: whoever runs this command]
    #[arg(long = "agent-user", env = "SUDO_USER", hide_env = true, value_name = "USER")]
    name: Option<String>,
}

impl AgentUser {
    fn name(self) -> String {
        self.name.unwrap_or_else(|| sneck_os::user::current().to_string())
    }
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        match self {
            Self::Install { agent, from, dry_run } => {
                let from = from.or_else(|| {
                    (!home.is_default() && home.system().is_none()).then(|| home.path().into())
                });
                let from = from.map(std::path::absolute).transpose()?;
                let done = "Installed. `sudo sneck system verify` tries the boundary.";
                take(system::install(&agent.name(), from, dry_run)?, dry_run, done)?
            }
            Self::Uninstall { dry_run } => {
                let done =
                    "There is no system gate. Doors use a gate and a policy of their user's own.";
                take(system::uninstall(dry_run)?, dry_run, done)?
            }
            Self::Verify { agent, json } => {
                return Ok(report(&system::verify(&agent.name())?, json));
            }
            Self::Probe { probe } => say(serde_json::from_str::<Probe>(&probe)?.attempt(home)?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn take(steps: Vec<Step>, dry_run: bool, done: &str) -> Result<()> {
    for step in steps {
        // A reader that leaves must not stop the work halfway.
        let _reader_left = say(format_args!("- {step}"));
        if !dry_run {
            step.take()?;
        }
    }
    Ok(say(if dry_run { "That was a dry run: nothing has changed." } else { done })?)
}

fn report(checks: &[Claim], as_json: bool) -> ExitCode {
    let broken = checks.iter().filter(|check| check.fault.is_some()).count();
    let line = |check: &Claim| match &check.fault {
        _ if as_json => json!(check).to_string(),
        None => format!("ok      {}", visible(&check.claim)),
        Some(fault) => format!("BROKEN  {}: {}", visible(&check.claim), visible(fault)),
    };
    let summary = match broken {
        0 => "The boundary holds.".into(),
        _ => format!("FAILED: {broken} of {} checks.", checks.len()),
    };
    let _reader_left =
        checks.iter().map(line).chain((!as_json).then_some(summary)).try_for_each(say);
    if broken == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
