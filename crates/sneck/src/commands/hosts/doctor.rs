use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use sneck_core::undo::size_text;
use sneck_door::{Home, Identity, Link};
use sneck_hosts::agents;
use sneck_hosts::doctor::{self, Check, CheckState};
use sneck_log::{Reader, retention};
use sneck_policy::Policy;
use sneck_proto::DoorKind;

use super::{say, status};
use crate::commands::request;

const LITTLE_ROOM: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct DoctorOptions {
    /// Only this agent, such as claude-code, codex, gemini or cursor; may be repeated
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<String>,
    /// Also send a harmless test call through each hook and server, which starts the servers
    #[arg(long)]
    live: bool,
    /// Print one JSON object for each check
    #[arg(long)]
    json: bool,
}

impl DoctorOptions {
    pub fn run(self, home: &Home) -> anyhow::Result<ExitCode> {
        let agents = agents::chosen(&self.agents)?;
        let mut own = vec![policy(home)];
        if home.path().exists() {
            own.extend(gate(home));
        }
        if agents.is_empty() {
            own.push(Check::new(CheckState::Warn, "no agent is installed here".to_owned(), None));
        }
        let mut is_sound = self.show("sneck", "sneck", &own)?;
        // Everything is refused then, through no fault of a hook.
        let is_live = self.live && is_sound;
        if self.live && !is_live {
            tracing::warn!("the live test is left out until that is fixed");
        }
        let mut doctor = doctor::Doctor::new(home)?;
        for agent in &agents {
            let mut checks = doctor.examine(agent);
            if is_live {
                checks.extend(doctor::send_canaries(home, agent));
            }
            is_sound &= self.show(agent.name, agent.title, &checks)?;
        }
        Ok(status(is_sound))
    }

    /// Tells whether no check failed.
    fn show(&self, name: &str, title: &str, checks: &[Check]) -> io::Result<bool> {
        if !self.json {
            say(title)?;
        }
        for Check { state, finding, mend } in checks {
            if self.json {
                let line =
                    json!({ "agent": name, "state": state, "finding": finding, "mend": mend });
                writeln!(io::stdout(), "{line}")?;
            } else {
                say(format!("  {:5} {finding}", format!("{state:?}").to_lowercase()))?;
                mend.iter().try_for_each(|mend| say(format!("        fix: {mend}")))?;
            }
        }
        Ok(checks.iter().all(|check| check.state != CheckState::Fail))
    }
}

pub(super) fn policy(home: &Home) -> Check {
    let ok = |finding: &str| Check::new(CheckState::Ok, finding.to_owned(), None);
    if let Some(way_out) = home.gate_mode().way_out() {
        return Check::new(
            CheckState::Warn,
            format!(
                "the policy, the log and whether the gate is frozen were not examined. {way_out}"
            ),
            None,
        );
    }
    match sneck_gate::load_policy(home, None).map(|(policy, _)| policy.layers().to_vec()).as_deref()
    {
        Ok([]) => ok("the default policy is in force"),
        Ok([only]) if only.origin.is_users_own() => ok("policy.yaml is valid"),
        Ok(_) => ok("every layer of the policy is valid"),
        Err(error) => {
            let mend = format!("`sneck{} policy check` shows the line", home.option());
            let cause = format!("{error:#}").lines().next().unwrap_or_default().to_owned();
            Check::new(CheckState::Fail, format!("the policy cannot be used: {cause}"), Some(mend))
        }
    }
}

fn gate(home: &Home) -> Vec<Check> {
    let (agent, door) = ("default".to_owned(), DoorKind::Command);
    let identity = Identity { agent, door, conversation: None, server: None, cwd: None };
    let link = Link::open(home, identity);
    // Its controls may be out of reach, which the check of the policy says.
    let status = request::status(home).ok().flatten();
    let fault = (link.as_ref().err().map(ToString::to_string))
        .or_else(|| status.as_ref()?.log_fault.clone())
        .map(|fault| format!("every action is refused: {fault}"));
    let is_in_reach = home.gate_mode().way_out().is_none();
    let unmet =
        || is_in_reach.then(|| sneck_gate::log_fault(home)).flatten().map(|it| it.to_string());
    if let Some(fault) = fault.or_else(unmet) {
        let recover = home.in_hints("`sneck recover`");
        let mend = match fault.contains(&recover) {
            true => format!("run {recover}"),
            false => format!("see {}", home.gate_log().display()),
        };
        return vec![Check::new(CheckState::Fail, fault, Some(mend))];
    }
    let is_by_team = status.as_ref().is_some_and(|it| it.frozen_by_team);
    let (frozen, halted) = status.map(|it| (it.frozen, it.halted_sessions)).unwrap_or_default();
    let resume = format!("sneck{} resume", home.option());
    let mut checks = vec![if frozen {
        let finding = "the gate is frozen, so every action is refused".to_owned();
        let mend =
            if is_by_team { sneck_gate::TEAM_FREEZE.into() } else { format!("run `{resume}`") };
        Check::new(CheckState::Fail, finding, Some(mend))
    } else {
        Check::new(CheckState::Ok, "the gate answers".to_owned(), None)
    }];
    checks.extend(room(home));
    checks.extend(link.ok().map(|link| containment(home, &link)));
    checks.extend(halted.iter().map(|session| {
        let finding = format!("a rule has paused or ended session {session}");
        Check::new(
            CheckState::Warn,
            finding,
            Some(format!("if it may go on, run `{resume} {session}`")),
        )
    }));
    checks
}

fn room(home: &Home) -> Vec<Check> {
    let warn = |finding, mend| Check::new(CheckState::Warn, finding, Some(home.in_hints(mend)));
    let free = sneck_os::tree::free_bytes(home.gate_path()).ok().filter(|free| *free < LITTLE_ROOM);
    let low = free.map(|free| {
        let finding = format!(
            "the disk has {} free; on a full one, every action is refused",
            size_text(free)
        );
        warn(finding, "free some of it")
    });
    let log = Reader::open(&home.database()).ok().flatten();
    let cap = log.and_then(|log| retention::size_cap(log.sql()).ok().flatten());
    let pruned = cap.filter(|cap| cap.pruned > 0).map(|cap| {
        let (count, size) = (cap.pruned, size_text(cap.bytes));
        let finding =
            format!("{count} of the oldest payloads were pruned, to keep the log below {size}");
        warn(finding, "to keep more, run `sneck retention --max-size SIZE`")
    });
    low.into_iter().chain(pruned).collect()
}

fn containment(home: &Home, link: &Link) -> Check {
    let policy = sneck_gate::load_policy(home, None).map_or_else(|_| Policy::defaults(), |it| it.0);
    let (state, finding) = match policy.settings() {
        _ if matches!(home.gate_mode(), sneck_door::GateMode::Confined) => {
            (CheckState::Ok, "all commands here run in a sandbox".into())
        }
        settings if settings.contain.is_off => {
            (CheckState::Ok, "no command is contained: the policy has `contain: off`".into())
        }
        settings if settings.undo.is_off => (
            CheckState::Warn,
            "no command is contained: with `undo: off`, the workspace is not saved".into(),
        ),
        _ => match sneck_sandbox::contain::probe(home, link) {
            Ok(()) => {
                (CheckState::Ok, "commands that sneck cannot describe can run contained".into())
            }
            Err(why) => (
                CheckState::Warn,
                format!("commands that sneck cannot describe ask, and are not contained: {why:#}"),
            ),
        },
    };
    Check::new(state, finding, None)
}
