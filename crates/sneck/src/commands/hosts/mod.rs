mod doctor;
pub mod overview;
mod scan;
mod setup;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use sneck_door::Home;
use sneck_hosts::hook::{self, Host};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Guard your installed agents; --undo takes sneck out again
    ///
    /// It adds a hook for each agent's own tools, and puts sneck in front of its MCP servers. It
    /// shows the changes and asks first. Run it again after adding an agent or a server.
    Setup(setup::Setup),
    /// Check what is really guarded, and say how to fix what is not
    ///
    /// Exits with 1 if a check fails.
    Doctor(doctor::DoctorOptions),
    /// Look for risks in agents' MCP configs, such as plain tokens; exits 1 if there are any
    Scan(scan::Scan),
    /// Guard the servers of one MCP config file; `setup` does so for every agent
    Register(setup::Register),
    /// Undo `register` in one MCP config
    Unregister(setup::Unregister),
    /// Answer one hook event of an agent, read from stdin; `setup` has agents run this
    Hook(Hook),
}

#[derive(clap::Args)]
pub struct Hook {
    /// The agent whose settings hold this hook [default: recognised from the event]
    #[arg(long)]
    pub host: Option<Host>,
    /// The agent's name in the policy and the log
    #[arg(long, env = "SNECK_AGENT", default_value = "default", value_name = "NAME")]
    pub agent: String,
    /// When the agent gives up on this hook [default: the agent's own default]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
}

impl Command {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Setup(command) => command.run(home),
            Self::Doctor(command) => command.run(home),
            Self::Scan(command) => command.run(home),
            Self::Register(command) => command.run(home),
            Self::Unregister(command) => command.run(home),
            Self::Hook(hook) => Ok(hook.run(Ok(home))),
        }
    }
}

/// Prints a line that may hold names from other people's configs and servers.
fn say(line: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", sneck_core::text::visible(line.as_ref()))
}

fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Hook {
    pub fn run(self, home: Result<&Home, &std::io::Error>) -> ExitCode {
        let Self { host, agent, timeout } = self;
        let timeout = timeout.map(|seconds| Duration::from_secs(seconds.into()));
        home.into_iter().for_each(sneck_sandbox::settle_abandoned);
        hook::run(home, &hook::Options { host, agent, timeout })
    }
}
