//! The command line. It wires the other crates together and decides nothing.

mod commands;
mod diagnostics;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use commands::{Command, hosts, run};
use sneck_door::Home;

const GLOBAL: &str = "Options of every command";
const HOME_VARIABLE: &str = "SNECK_HOME";

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// Where the policy, key and log live [default: ~/.sneck]
    #[arg(long, global = true, help_heading = GLOBAL, env = HOME_VARIABLE, value_name = "DIR")]
    home: Option<PathBuf>,
    /// How diagnostics are written to stderr
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "FORMAT", default_value = "text")]
    log_format: diagnostics::LogFormat,
    #[command(subcommand)]
    command: Option<Command>,
}

impl Cli {
    /// The lines that sneck itself writes, which run before each action. Building the parser would
    /// delay them.
    fn own_line() -> Option<Self> {
        let words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
        let words: Vec<_> = words.collect::<Option<_>>()?;
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let is_value = |word: &str| !word.is_empty() && !word.starts_with('-');
        let (home, words) = match words.as_slice() {
            ["--home", home, rest @ ..] if is_value(home) => (Some(home.into()), rest),
            words if std::env::var_os(HOME_VARIABLE).is_none() => (None, words),
            _ => return None,
        };
        let command = match *words {
            ["contained", ticket] if is_value(ticket) => {
                let ticket = ticket.into();
                Command::Run(run::Command::Contained { ticket, tell_directory: false })
            }
            ["hook", "--host", host, "--agent", agent, "--timeout", time] if is_value(agent) => {
                let (host, timeout) = (ValueEnum::from_str(host, false).ok()?, time.parse().ok()?);
                let hook =
                    hosts::Hook { host: Some(host), agent: agent.into(), timeout: Some(timeout) };
                Command::Hosts(hosts::Command::Hook(hook))
            }
            _ => return None,
        };
        Some(Self { home, log_format: diagnostics::LogFormat::Text, command: Some(command) })
    }

    /// The help's text is put together only when it is asked for.
    fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let definition = commands::help::grouped(Self::command());
            definition.try_get_matches().err().unwrap_or(error).exit()
        })
    }
}

fn main() -> ExitCode {
    sneck_os::process::begin();
    let cli = Cli::own_line().unwrap_or_else(Cli::read);
    diagnostics::start(cli.log_format);
    let home = Home::locate(cli.home);
    let (home, ran) = match (home, cli.command) {
        (Ok(home), Some(command)) => (Some(home.clone()), command.run(&home)),
        (Ok(home), None) => (Some(home.clone()), commands::overview(&home)),
        (Err(error), Some(command)) => (None, command.run_without_home(error)),
        (Err(error), None) => (None, Err(error.into())),
    };
    ran.unwrap_or_else(|error| {
        let reader_left = error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
        if reader_left {
            return ExitCode::SUCCESS;
        }
        let complaint = format!("{error:#}");
        let hinted = home.as_ref().map(|home| home.in_hints(&complaint));
        tracing::error!("{}", hinted.as_ref().unwrap_or(&complaint));
        let way_out = home.and_then(|home| home.gate_mode().way_out());
        // SQLite words a refusal in its own way.
        let is_barred =
            ["ermission denied", "unable to open"].iter().any(|it| complaint.contains(it));
        if let Some(way_out) = way_out.filter(|_| is_barred) {
            tracing::error!("{way_out}");
        }
        ExitCode::FAILURE
    })
}
