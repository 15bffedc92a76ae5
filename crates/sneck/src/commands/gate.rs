//! The gate's process: running it, asking after it and stopping it.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;
use sneck_door::{Home, Socket};
use sneck_gate::{Lifetime, Listening};
use sneck_proto::{ControlRequest, Status};

use super::{request, say};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the gate, sneck's background process, in the foreground; it otherwise starts by itself
    Gate {
        /// Started by a door: report on stdout, and exit when long idle
        #[arg(long, hide = true)]
        on_demand: bool,
    },
    /// Say whether the gate, sneck's background process, is running or frozen
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Stop sneck's background process until an agent's next action; `freeze` stops the agents
    Stop,
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        if let (Self::Status { .. } | Self::Stop, Some(way_out)) =
            (&self, home.gate_mode().way_out())
        {
            let state =
                if Socket::Door.connect(home).is_ok() { "takes doors" } else { "is not running" };
            bail!("the gate {state}. {way_out}");
        }
        if let Self::Gate { .. } = self
            && let Err(error) = sneck_hosts::installation::follow_upgrade()
        {
            tracing::warn!("{error:#}");
        }
        match self {
            Self::Gate { on_demand: true } => on_demand(home)?,
            Self::Gate { on_demand: false } => in_foreground(home)?,
            Self::Status { json } => status(home, json)?,
            Self::Stop => stop(home)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The door that started it reads stdout to its end, and takes any text there as the failure.
fn on_demand(home: &Home) -> Result<()> {
    match Listening::start(home) {
        Ok(Some(gate)) => {
            sneck_os::stdio::release()?;
            gate.run(Lifetime::UntilIdle)
        }
        Ok(None) => Ok(()),
        Err(error) => Ok(say(format_args!("{error:#}"))?),
    }
}

fn in_foreground(home: &Home) -> Result<()> {
    let Some(gate) = Listening::start(home)? else {
        bail!(
            "{} has a gate already; `sneck{} stop` stops it",
            home.path().display(),
            home.option()
        );
    };
    tracing::info!("the gate for {} is listening", home.path().display());
    gate.run(Lifetime::UntilStopped)
}

fn status(home: &Home, json: bool) -> Result<()> {
    let status = request::status(home)?;
    if json {
        let mut fields =
            status.as_ref().map_or(Ok(json!({ "pid": null })), serde_json::to_value)?;
        if let Some(fields) = fields.as_object_mut() {
            fields.insert("running".into(), status.is_some().into());
            fields.insert("home".into(), home.path().to_string_lossy().into());
        }
        return Ok(say(fields)?);
    }
    let Some(Status {
        pid,
        version,
        records,
        doors,
        pending_approvals,
        frozen,
        frozen_by_team,
        observing,
        halted_sessions,
        policy_error,
        log_fault,
    }) = status
    else {
        if let Some(damage) = sneck_gate::known_damage(home) {
            return Ok(say(format_args!("STUCK: every action is refused, as {damage}."))?);
        }
        return Ok(say(format_args!(
            "The gate for {} is not running. An agent's first action starts it.",
            home.path().display()
        ))?);
    };
    say(format_args!(
        "The gate for {} is running: pid {pid}, version {version}.",
        home.path().display()
    ))?;
    say(format_args!(
        "Connections: {doors}. Records: {records}. Approvals waiting: {pending_approvals}."
    ))?;
    let resume = format!("sneck{} resume", home.option());
    if frozen_by_team {
        say(format_args!("FROZEN: every action is refused. {}", sneck_gate::TEAM_FREEZE))?;
    } else if frozen {
        say(format_args!("FROZEN: every action is refused until `{resume}`."))?;
    }
    if let Some(fault) = log_fault {
        say(format_args!("STUCK: every action is refused, as {fault}."))?;
    }
    if observing {
        say("OBSERVING: the policy has `mode: observe`, so its verdicts are only recorded.")?;
    }
    for session in halted_sessions {
        say(format_args!("Session {session} is halted until `{resume} {session}`."))?;
    }
    Ok(policy_error.map_or(Ok(()), |error| say(format_args!("Warning: {error}")))?)
}

fn stop(home: &Home) -> Result<()> {
    let Ok(mut stream) = Socket::Control.connect(home) else {
        return Ok(say("The gate is not running.")?);
    };
    request::exchange(&stream, &ControlRequest::Stop)?;
    let _closes_with_the_gate = stream.read(&mut [0]);
    Ok(say("The gate has stopped. An agent's next action starts it again.")?)
}
