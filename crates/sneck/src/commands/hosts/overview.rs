//! What `sneck` alone prints. It starts no gate, opens no log and changes nothing, and it shows
//! no action or approval's id, so an agent may run it.

use std::process::ExitCode;

use sneck_catalog::Agent;
use sneck_door::Home;
use sneck_hosts::doctor::{Check, CheckState, Doctor, UNHOOKED};
use sneck_hosts::{agents, installation};
use sneck_proto::Status;

use super::{doctor, say};
use crate::commands::request;

/// Lines to print, and commands to suggest with their purposes, the most urgent first.
#[derive(Default)]
struct Overview {
    lines: Vec<String>,
    steps: Vec<(&'static str, &'static str)>,
}

pub fn run(home: &Home) -> anyhow::Result<ExitCode> {
    let mut overview = Overview::default();
    overview.add_gate(home);
    overview.add_agents(home)?;
    if overview.steps.is_empty() {
        overview.suggest("log", "see what your agents did");
        overview.suggest("diff", "see what they changed in your files here");
    }
    overview.suggest("--help", "list the commands");
    overview.lines.iter().try_for_each(say)?;
    say("")?;
    say("Next:")?;
    for (command, purpose) in overview.steps {
        say(format!("  sneck{} {command:14}{purpose}", home.option()))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Overview {
    fn suggest(&mut self, command: &'static str, purpose: &'static str) {
        if self.steps.iter().all(|(other, _)| *other != command) {
            self.steps.push((command, purpose));
        }
    }

    fn add_gate(&mut self, home: &Home) {
        if let Some(way_out) = home.gate_mode().way_out() {
            return self.lines.push(way_out.to_owned());
        }
        match request::status(home) {
            Ok(Some(status)) => self.add_status(&status),
            Ok(None) if !home.gate_path().exists() => {}
            Ok(None) => self.lines.push("sneck is idle. An agent's next action starts it.".into()),
            Err(error) => {
                self.lines.push(format!("sneck is stuck: {error}."));
                self.suggest("doctor", "find out what is wrong");
            }
        }
        let policy = doctor::policy(home);
        if policy.state == CheckState::Fail {
            self.lines.push(format!("Warning: {}", policy.finding));
            self.suggest("policy check", "find the mistake in the policy");
        }
    }

    fn add_status(&mut self, status: &Status) {
        if status.frozen_by_team {
            self.lines.push(format!("Every action is refused. {}", sneck_gate::TEAM_FREEZE));
        } else if status.frozen {
            self.lines.push("sneck is frozen, so every action is refused.".into());
            self.suggest("resume", "let your agents go on");
        }
        if status.observing {
            self.lines.push("The policy has `mode: observe`: its rules only record.".into());
        }
        if !status.halted_sessions.is_empty() {
            self.lines.push("A rule has paused or ended a session.".into());
            self.suggest("status", "see which session, and how to let it go on");
        }
        self.lines.push(match status.pending_approvals {
            0 => "Nothing waits for your answer.".into(),
            1 => "1 action waits for your answer.".into(),
            count => format!("{count} actions wait for your answer."),
        });
        if status.pending_approvals > 0 {
            self.suggest("approvals", "see what waits, and answer");
        }
    }

    fn add_agents(&mut self, home: &Home) -> anyhow::Result<()> {
        let (agents, mut doctor) = (agents::chosen(&[])?, Doctor::of_settings(home)?);
        self.lines.extend(self.lines.first().map(|_| String::new()));
        if agents.is_empty() {
            self.lines.push("No agent that sneck knows is installed here.".into());
            self.suggest("demo", "watch sneck guard a scripted agent");
        }
        let width = agents.iter().map(|agent| agent.title.len()).max().unwrap_or_default();
        for agent in agents {
            let state = self.state(agent, &doctor.examine(agent));
            self.lines.push(format!("{:width$}  {state}", agent.title));
        }
        if let Some(version) = installation::outdated_copy() {
            self.lines.push(format!("Your agents still run sneck {version}."));
            self.suggest("setup", "move your agents to this version");
        }
        Ok(())
    }

    fn state(&mut self, agent: &Agent, checks: &[Check]) -> String {
        let first = |state| checks.iter().find(|check| check.state == state);
        match (first(CheckState::Fail), first(CheckState::Ok)) {
            (Some(fault), None) if fault.finding.starts_with(UNHOOKED) => {
                self.suggest("setup", "guard your agents");
                "not guarded".into()
            }
            (Some(fault), _) => {
                self.suggest("doctor", "see how to fix what is not guarded");
                format!("not fully guarded: {}", fault.finding)
            }
            (None, _) if agent.hooks.is_some() => "guarded".into(),
            (None, Some(_)) => "its MCP servers are guarded; its own tools cannot be".into(),
            (None, None) => "not guarded: it has no hooks, and no local MCP server".into(),
        }
    }
}
