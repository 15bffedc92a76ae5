//! The command line of a team's server.

mod commands;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[tokio::main]
async fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let own = Targets::new().with_target("sneck_team", Level::INFO);
    tracing_subscriber::registry().with(log.with_target(false)).with(own).init();
    let Err(error) = cli.run().await else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("sneck-team: {error:#}");
    ExitCode::FAILURE
}
