//! A person's answers: approvals, grants, pins, freeze and resume.

use std::process::ExitCode;

use anyhow::{Result, bail};
use sneck_core::text::visible;
use sneck_door::Home;
use sneck_proto::{ControlReply, ControlRequest, PendingApproval, Pin, Remember, StandingGrant};

use super::request::{OTHER_VERSION, Refused, connect, exchange};
use super::say;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the actions that wait for your answer
    Approvals {
        /// Print one JSON object for each approval
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        test: Option<super::channels::Test>,
    },
    /// Let a waiting action run: once, or from now on
    Approve {
        /// As `approvals` lists it; its first four characters are enough
        id: String,
        /// Also stop asking about this kind of action in that session
        #[arg(long, group = "scope")]
        session: bool,
        /// Also stop asking about this kind of action in that project
        #[arg(long, group = "scope")]
        project: bool,
        /// Also stop asking about this very action, for good
        #[arg(long, group = "scope")]
        always: bool,
    },
    /// List the lasting answers that you gave with `approve`, or revoke one
    Grants {
        /// Print one JSON object for each grant
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        change: Option<GrantChange>,
    },
    /// Refuse waiting actions
    Deny {
        /// As `approvals` lists them; the first four characters of each are enough
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// List MCP servers' tools, and those that have changed since sneck first saw (pinned) them
    Pins {
        /// Print one JSON object for each tool
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        answer: Option<PinAnswer>,
    },
    /// Refuse every action of every agent until `resume`
    Freeze,
    /// End a freeze or, if there is none, let paused or ended sessions go on
    Resume {
        /// Only this session, as `status` lists it; a freeze then stays
        session: Option<String>,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum GrantChange {
    /// Withdraw a lasting answer, so that sneck asks again
    Revoke {
        /// As `grants` lists it; its first four characters are enough
        id: String,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum PinAnswer {
    /// Pin the tools as the server offers them now
    Accept {
        /// One tool, or all that wait on a server, as `pins` lists them
        #[arg(value_name = "SERVER[.TOOL]")]
        target: String,
    },
    /// Hide the tools from agents, and refuse calls to them
    Reject {
        /// One tool, or all that wait on a server, as `pins` lists them
        #[arg(value_name = "SERVER[.TOOL]")]
        target: String,
    },
}

impl Command {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let as_json = matches!(
            self,
            Self::Approvals { json: true, .. }
                | Self::Pins { json: true, .. }
                | Self::Grants { json: true, .. }
        );
        let request = match self {
            Self::Approvals { test: Some(test), .. } => return test.run(home),
            Self::Approvals { .. } => ControlRequest::Approvals,
            Self::Approve { id, session, project, always } => {
                let scopes = [
                    (session, Remember::Session),
                    (project, Remember::Project),
                    (always, Remember::Always),
                ];
                let remember =
                    scopes.into_iter().find_map(|(is_chosen, it)| is_chosen.then_some(it));
                ControlRequest::Approve { id, remember, in_dashboard: false }
            }
            Self::Grants { change: None, .. } => ControlRequest::Grants,
            Self::Grants { change: Some(GrantChange::Revoke { id }), .. } => {
                ControlRequest::Revoke { id }
            }
            Self::Deny { ids } => return deny(ids, home),
            Self::Pins { answer: None, .. } => ControlRequest::Pins,
            Self::Pins { answer: Some(PinAnswer::Accept { target }), .. } => {
                ControlRequest::SettlePins(sneck_proto::PinAnswer {
                    target,
                    accept: true,
                    ..Default::default()
                })
            }
            Self::Pins { answer: Some(PinAnswer::Reject { target }), .. } => {
                ControlRequest::SettlePins(sneck_proto::PinAnswer { target, ..Default::default() })
            }
            Self::Freeze => ControlRequest::Freeze,
            Self::Resume { session } => ControlRequest::Resume { session },
        };
        match exchange(&connect(home)?, &request)? {
            ControlReply::Approvals(pending) if as_json => {
                pending.iter().try_for_each(|it| anyhow::Ok(say(it.json_line()?)?))?
            }
            ControlReply::Approvals(pending) => show_approvals(&pending, home)?,
            ControlReply::Grants(grants) if as_json => say_as_json(&grants)?,
            ControlReply::Grants(grants) => show_grants(&grants, home)?,
            ControlReply::Pins(pins) if as_json => say_as_json(&pins)?,
            ControlReply::Pins(pins) => show_pins(&pins, home)?,
            ControlReply::Done(done) => say_lines("", &done)?,
            _ => bail!(OTHER_VERSION),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// An id that is refused does not keep the others from being denied.
fn deny(ids: Vec<String>, home: &Home) -> Result<ExitCode> {
    let (mut denied, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for id in ids {
        match exchange(&connect(home)?, &ControlRequest::Deny { id, in_dashboard: false }) {
            Ok(ControlReply::Done(done)) => denied.push(done),
            Ok(_) => bail!(OTHER_VERSION),
            Err(error) if error.is::<Refused>() => {
                tracing::error!("{}", home.in_hints(&error.to_string()));
                status = ExitCode::FAILURE;
            }
            Err(error) => return Err(error),
        }
    }
    say_lines("", &denied.join("\n"))?;
    Ok(status)
}

pub fn say_lines(indent: &str, text: &str) -> std::io::Result<()> {
    text.lines().try_for_each(|line| say(format_args!("{indent}{}", visible(line))))
}

fn say_as_json(items: &[impl serde::Serialize]) -> Result<()> {
    items.iter().try_for_each(|item| Ok(say(serde_json::to_string(item)?)?))
}

fn show_approvals(pending: &[PendingApproval], home: &Home) -> Result<()> {
    for approval in pending {
        let PendingApproval { id, rule, risk, expires, .. } = approval;
        let (agent, tool) = (visible(&approval.agent), visible(&approval.tool));
        say(format_args!("{id}  {agent} calls {tool}  (risk {risk}, expires {expires})"))?;
        say(format_args!("    arguments  {}", visible(&approval.arguments)))?;
        say(format_args!("    effects    {}", visible(&approval.effects.join(", "))))?;
        say_lines("    ", &format!("[{rule}] {}\n", approval.reason))?;
        let lasting =
            approval.covers.lasting().map(|(it, words)| (format!("--{}", it.as_str()), words));
        for (choice, words) in [("once".into(), &*approval.covers.once)].into_iter().chain(lasting)
        {
            say(format_args!("    {choice:10} {}", visible(words)))?;
        }
        if approval.asked_by_host {
            say(format_args!(
                "    Answer this call in {agent}, which asks you itself. `approve` covers only a retry or later calls, and `deny` does not stop it."
            ))?;
        }
        say("")?;
    }
    let sneck = format!("sneck{}", home.option());
    Ok(match pending {
        [] => say("Nothing waits for an answer."),
        _ => say(format_args!(
            "Answer with `{sneck} approve ID [--session|--project|--always]` or `{sneck} deny ID`."
        )),
    }?)
}

fn show_grants(grants: &[StandingGrant], home: &Home) -> Result<()> {
    for StandingGrant { id, scope, holder, rule, covers, uses, last_used, .. } in grants {
        let holder = holder.as_deref().map(|it| format!(" {}", visible(it))).unwrap_or_default();
        let used = last_used
            .as_ref()
            .map_or("not used yet".into(), |last| format!("uses {uses}, last {last}"));
        say(format_args!("{id}  {scope}{holder}  ({used})"))?;
        say(format_args!("    [{}] {}", visible(rule), visible(covers)))?;
    }
    let sneck = format!("sneck{}", home.option());
    Ok(match grants {
        [] => {
            say(format_args!("There is no standing yes. `{sneck} approve ID --project` gives one."))
        }
        _ => say(format_args!("\nTo be asked again: `{sneck} grants revoke ID`.")),
    }?)
}

fn show_pins(pins: &[Pin], home: &Home) -> Result<()> {
    for tools in pins.chunk_by(|left, right| left.set == right.set) {
        let Some(Pin { server, identity, .. }) = tools.first() else { continue };
        say(format_args!("{}  ({})", visible(server), visible(identity)))?;
        let (pinned, others): (Vec<_>, Vec<_>) =
            tools.iter().partition(|pin| pin.state == "pinned");
        for Pin { tool, taken_for, .. } in pinned {
            let taken_for = visible(taken_for.as_deref().unwrap_or("not listed by its server"));
            say(format_args!("  pinned    {}: {taken_for}", visible(tool)))?;
        }
        for Pin { tool, state, detail, .. } in others {
            say(format_args!("  {state:9} {}", visible(tool)))?;
            say_lines("      ", detail.as_deref().unwrap_or_default())?;
        }
    }
    if pins.is_empty() {
        return Ok(say(
            "No server has been pinned yet. That happens when its tools are first listed.",
        )?);
    }
    say(
        "\nA call's arguments can add effects. An `unknown` tool asks when they come from other people's text.",
    )?;
    say("To correct a tool, add to the policy: `tools: { SERVER.TOOL: { effects: [read] } }`.")?;
    if pins.iter().any(|pin| pin.detail.is_some()) {
        say(format_args!(
            "\nAnswer with `sneck{} pins accept|reject SERVER[.TOOL]`.",
            home.option()
        ))?;
    }
    Ok(())
}
