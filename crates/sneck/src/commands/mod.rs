mod audit;
mod channels;
mod control;
mod dashboard;
mod demo;
mod gate;
pub mod help;
pub mod hosts;
mod intents;
mod log;
mod manual;
mod mcp;
mod operations;
mod passphrase;
mod policy;
mod recovery;
mod request;
mod router;
pub mod run;
mod secret;
mod spans;
mod spend;
#[cfg(unix)]
mod system;
mod team;
mod undo;
mod verify;

use std::process::ExitCode;

pub use hosts::overview::run as overview;
use sneck_door::Home;

#[derive(clap::Args)]
pub struct AgentOption {
    /// The agent's name in rules and the log
    #[arg(long = "agent", env = "SNECK_AGENT", default_value = "default", value_name = "NAME")]
    pub name: String,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Watch sneck guard a scripted agent, in a throwaway folder
    Demo,
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Run(run::Command),
    /// Route, budget and record an agent's model calls
    Router(router::Options),
    #[command(flatten)]
    Control(control::Command),
    #[command(flatten)]
    Policy(policy::Command),
    #[command(flatten)]
    Spans(spans::Command),
    /// Keep tokens encrypted, and out of agents' reach
    #[command(subcommand)]
    Secret(secret::Command),
    /// Let agents pay, inside limits that you sign
    #[command(subcommand)]
    Spend(Box<spend::Command>),
    /// Open a page that shows what your agents do, and what needs you
    Dashboard(dashboard::Options),
    /// Show what your agents did, oldest first
    Log(log::Options),
    #[command(flatten)]
    Undo(undo::Command),
    /// Check that nobody has changed the log, an export, a proof or a receipt
    Verify(verify::Options),
    #[command(flatten)]
    Audit(audit::Command),
    #[command(flatten)]
    Operations(operations::Command),
    #[command(flatten)]
    Gate(gate::Command),
    #[command(flatten)]
    Manual(manual::Command),
    /// Join a team's server, which sends its policy and collects the log
    #[command(subcommand)]
    Team(team::Command),
    /// Run sneck's background process as another OS user, out of agents' reach
    #[cfg(unix)]
    #[command(subcommand)]
    System(system::Command),
}

impl Command {
    /// Hosts read a plain failure of a hook as permission to go on.
    pub fn run_without_home(self, error: std::io::Error) -> anyhow::Result<ExitCode> {
        match self {
            Self::Hosts(hosts::Command::Hook(hook)) => Ok(hook.run(Err(&error))),
            _ => Err(error.into()),
        }
    }

    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Demo => demo::run(),
            Self::Hosts(command) => command.run(home),
            Self::Mcp(command) => command.run(home),
            Self::Run(command) => command.run(home),
            #[cfg(unix)]
            Self::System(command) => command.run(home),
            Self::Team(command) => command.run(home),
            Self::Router(options) => options.run(home),
            Self::Control(command) => command.run(home),
            Self::Policy(command) => command.run(home),
            Self::Spans(command) => command.run(),
            Self::Secret(command) => command.run(home),
            Self::Spend(command) => command.run(home),
            Self::Dashboard(options) => options.run(home),
            Self::Log(options) => options.run(home),
            Self::Undo(command) => command.run(home),
            Self::Verify(options) => options.run(home),
            Self::Audit(command) => command.run(home),
            Self::Operations(command) => command.run(home),
            Self::Gate(command) => command.run(home),
            Self::Manual(command) => command.run(),
        }
    }
}

/// Prints one line of a command's result. Unlike `println!`, it does not panic on a closed pipe.
fn say(line: impl std::fmt::Display) -> std::io::Result<()> {
    use std::io::Write;
    writeln!(std::io::stdout(), "{line}")
}

fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
