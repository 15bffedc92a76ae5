//! The command line. It wires the other crates together and decides nothing.

mod commands;
mod diagnostics;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use sneck_door::Home;

const GLOBAL: &str = "Options of every command";

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// Where the policy, key and log live [default: ~/.sneck]
    #[arg(long, global = true, help_heading = GLOBAL, env = "SNECK_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// How diagnostics are written to stderr
    #[arg(long, global = true, help_heading = GLOBAL, value_name = "FORMAT", default_value = "text")]
    log_format: diagnostics::LogFormat,
    #[command(subcommand)]
    command: Option<commands::Command>,
}

impl Cli {
    /// The line that a hook puts before each contained command. Building the parser would delay it.
    fn contained() -> Option<Self> {
        let words = Vec::from_iter(std::env::args_os().skip(1));
        let [option, home, name, ticket] = words.as_slice() else { return None };
        let ticket = ticket.to_str().filter(|it| !it.starts_with('-'))?.into();
        let command = commands::run::Command::Contained { ticket, tell_directory: false };
        (option == "--home" && name == "contained").then(|| Self {
            home: Some(home.into()),
            log_format: diagnostics::LogFormat::Text,
            command: Some(commands::Command::Run(command)),
        })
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
    let cli = Cli::contained().unwrap_or_else(Cli::read);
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
