//! `sneck dashboard`: lends the page the commands that it shares with the terminal.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};
use sneck_catalog::Agent;
use sneck_door::Home;
use sneck_hosts::agents;
use sneck_hosts::doctor::Doctor;
use sneck_log::Reader;
use sneck_web::{Dashboard, SharedCommands};

use super::passphrase::{self, Need};
use super::{policy, say, verify};

#[derive(clap::Args)]
pub struct Options {
    /// The port on 127.0.0.1 [default: 7431, or any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

impl Options {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let log = Reader::open(&home.database())?;
        let key = log.map(|log| passphrase::key(&log, Need::Wanted)).transpose()?.flatten();
        present(Dashboard::listen(home, self.port, key, commands(home)?)?, !self.no_open)
    }
}

/// The user's real agents are no part of a throwaway home.
pub(super) fn for_demo(home: &Home) -> Result<Dashboard> {
    Dashboard::listen(
        home,
        None,
        None,
        SharedCommands { doctor: |_| Ok(Vec::new()), ..commands(home)? },
    )
}

/// Serves until the person ends it.
pub(super) fn present(dashboard: Dashboard, in_browser: bool) -> Result<ExitCode> {
    say(dashboard.url())?;
    if in_browser && open::that_detached(dashboard.one_time_url()).is_err() {
        tracing::info!("no browser could be started, so open the address yourself");
    }
    tracing::info!("whoever has this address can approve actions; Ctrl-C ends it");
    dashboard.serve()?;
    Ok(ExitCode::SUCCESS)
}

fn commands(home: &Home) -> Result<SharedCommands> {
    Ok(SharedCommands {
        policy: |home| Ok(sneck_gate::load_policy(home, None)?.0),
        preview: policy::preview,
        verify: |home| {
            verify::Options::default().check_home(home, sneck_gate::read_key(home)?.as_ref())
        },
        doctor,
        public_key: sneck_gate::ensure_key(home)?.public().clone(),
    })
}

fn doctor(home: &Home) -> Result<Vec<Value>> {
    let mut doctor = Doctor::new(home)?;
    let examined = |agent: &Agent| json!({ "name": agent.name, "title": agent.title, "checks": doctor.examine(agent) });
    Ok(agents::chosen(&[])?.into_iter().map(examined).collect())
}
