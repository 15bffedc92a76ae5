//! This machine's place in a team.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use sneck_door::Home;
use sneck_hosts::agents;
use sneck_hosts::doctor::Doctor;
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
    /// Print the installed agents as the gate reports them to the team
    #[command(hide = true)]
    Agents,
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
                let authorities = ca.map(read).transpose()?;
                TeamOperation::Join { url, token, authorities, variables: variables() }
            }
            Self::Sync => TeamOperation::Sync,
            Self::Status { json } => TeamOperation::Status { json },
            Self::Leave => TeamOperation::Leave,
            Self::Agents => return print_agents(home),
        };
        let request = ControlRequest::Operate(Operation::Team(operation));
        let ControlReply::Done(done) = exchange(&connect(home)?, &request)? else {
            bail!(OTHER_VERSION)
        };
        say_lines("", &done)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Those that lead to the server and to agents' settings. The gate starts without them.
fn variables() -> BTreeMap<String, String> {
    let places = sneck_catalog::variables().map(|variable| variable.name);
    let names = places.chain(sneck_sync::PROXY_VARIABLES).chain(["PATH"]);
    names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect()
}

fn print_agents(home: &Home) -> Result<ExitCode> {
    let mut doctor = Doctor::new(home)?;
    let installed = agents::chosen(&[])?.into_iter().map(|it| (it.name, doctor.coverage(it)));
    super::say(serde_json::to_string(&BTreeMap::from_iter(installed))?)?;
    Ok(ExitCode::SUCCESS)
}
