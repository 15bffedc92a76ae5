//! This machine's place in a team.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use sneck_door::Home;
use sneck_proto::{ControlReply, ControlRequest, Operation, TeamOperation};

use super::control::say_lines;
use super::request::{OTHER_VERSION, connect, exchange};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Take the team's policy from now on, and send it this machine's log
    Join {
        /// The team's server
        url: String,
        /// As `sneck-team invite` printed it
        #[arg(long, env = "SNECK_TEAM_TOKEN", hide_env_values = true)]
        token: String,
        /// Trust the certificates in this PEM file for the server, and not the system's
        #[arg(long, value_name = "FILE")]
        ca: Option<PathBuf>,
    },
    /// Fetch the policy and send up the log now; that also goes on by itself
    Sync,
    /// Show the team, its policy's version, and what has gone up
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Remove the team's policy, and send up nothing more
    Leave,
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let operation = match self {
            Self::Join { url, token, ca } => {
                let read = |path: PathBuf| {
                    let pem = std::fs::read_to_string(&path);
                    let pem = pem.with_context(|| format!("cannot read {}", path.display()))?;
                    anyhow::Ok(pem.replace('\u{feff}', ""))
                };
                TeamOperation::Join { url, token, authorities: ca.map(read).transpose()? }
            }
            Self::Sync => TeamOperation::Sync,
            Self::Status { json } => TeamOperation::Status { json },
            Self::Leave => TeamOperation::Leave,
        };
        let request = ControlRequest::Operate(Operation::Team(operation));
        let ControlReply::Done(done) = exchange(&connect(home)?, &request)? else {
            bail!(OTHER_VERSION)
        };
        say_lines("", &done)?;
        Ok(ExitCode::SUCCESS)
    }
}
