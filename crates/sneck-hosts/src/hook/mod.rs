//! The door for an agent's built-in tools: one event in, one answer out.

mod answer;
mod codex;
pub(crate) mod contain;
mod copilot;
mod cursor;
pub mod event;
mod host;
mod mcp_names;
mod other_hooks;
mod qwen;
mod redaction;
mod supervisor;
mod transcript;

use std::io::{self, Read};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use answer::HookAnswer;
use anyhow::{Context, bail, ensure};
use event::{EventKind, HookEvent};
pub use host::Host;
use sneck_core::json::Outline;
use sneck_core::{Json, Outcome, ToolName};
use sneck_door::{Home, Identity, Link};
use sneck_proto::{
    ApprovalState, Asking, Containment, DoorKind, MAX_MESSAGE_BYTES, Ruling, Submission,
};
use supervisor::{SharedProgress, supervise};

/// How long input and gate may take, not counting the wait for a person.
const PATIENCE: Duration = Duration::from_secs(15);
/// What is left of the host's timeout for the answer to reach it.
const MARGIN: Duration = Duration::from_secs(2);

pub struct Options {
    /// The host in whose settings this hook stands.
    pub host: Option<Host>,
    pub agent: String,
    /// When the host gives up on the hook.
    pub timeout: Option<Duration>,
}

/// A home that cannot be found is refused as any other fault is, in the host's own form.
pub fn run(home: Result<&Home, &io::Error>, options: &Options) -> ExitCode {
    let start = Instant::now();
    let limit = |timeout: Duration| timeout.saturating_sub(MARGIN).max(timeout * 4 / 5);
    let deadline = start + options.timeout.map_or(PATIENCE, limit).min(PATIENCE);
    let home_option = home.map(Home::option).unwrap_or_default();
    supervise(options.host.unwrap_or(Host::Claude), home_option, deadline, |shared| {
        let input = read_input()?;
        shared.with(|progress| progress.host = Host::guess(options.host, &input));
        let input = str::from_utf8(&input).context("the event is not UTF-8")?;
        let payload = Outline::parse(input.trim_start_matches('\u{feff}'), 2)
            .context("the event is cut off or unreadable")?;
        let host = Host::recognise(options.host, &payload);
        shared.with(|progress| progress.host = host);
        let name = event::name(&payload)?;
        shared.with(|progress| {
            (progress.guards, progress.event) = (event::guards(&name), name.clone())
        });
        // An editor runs Claude Code's hooks beside its own, and one of the two is enough.
        let is_borrowed =
            options.host == Some(Host::Claude) && matches!(host, Host::Cursor | Host::Copilot);
        if is_borrowed && host.is_hooked(&name) {
            return Ok(HookAnswer::NoObjection);
        }
        let mut event = HookEvent::read(host, &name, &payload)?;
        event.setting.is_named = options.host.is_some();
        let last_moment = start + limit(options.timeout.unwrap_or(host.default_timeout()));
        let home = home.map_err(|error| anyhow::anyhow!("{error}"))?;
        pass_on(home, agent_name(options, host), event, shared, last_moment)
    })
}

fn read_input() -> anyhow::Result<Vec<u8>> {
    let mut input = Vec::with_capacity(4096);
    io::stdin().take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut input)?;
    ensure!(input.len() <= MAX_MESSAGE_BYTES, "the event is over the limit of 64 MiB");
    Ok(input)
}

/// Editors also run the hooks in Claude Code's settings, and must not act with its roles.
fn agent_name(options: &Options, caller: Host) -> String {
    match options.host {
        Some(owner) if owner.agent() == options.agent => caller.agent().to_owned(),
        _ => options.agent.clone(),
    }
}

fn pass_on(
    home: &Home,
    agent: String,
    event: HookEvent,
    shared: &SharedProgress,
    last_moment: Instant,
) -> anyhow::Result<HookAnswer> {
    let own_agent = agent.clone();
    let (host, name) = shared.with(|progress| (progress.host, progress.event.clone()));
    let conversation = event.conversation.as_deref().filter(|_| host == Host::Cursor);
    let shell = conversation.map(|conversation| cursor::ShellDirectory::of(home, conversation));
    let shell_of =
        |tool: &ToolName| shell.as_ref().filter(|_| tool.is_native() && tool.name == "Shell");
    let open = || {
        let (conversation, cwd) = (event.conversation, event.project);
        Link::open(home, Identity { agent, door: DoorKind::Hook, conversation, server: None, cwd })
    };
    let submission = |tool: ToolName, id| Submission {
        cwd: event.cwd,
        call_id: Some(id),
        runs_sneck: mcp_names::runs_sneck(host, &tool),
        ..Submission::tool(tool)
    };
    match event.kind {
        EventKind::Other => {}
        EventKind::Prompt(text) => open()?.prompt(&text)?,
        EventKind::After { call, outcome, result } => {
            let link = open()?;
            shell_of(&call.tool).and_then(|shell| shell.follow(&call.input, link.surroundings()));
            let reported =
                link.report_call((&submission(call.tool, call.id), &call.input), outcome, result);
            // A record that fails is no reason to show the model a secret.
            if link.welcome().redact_results
                && let Some(replacement) = redaction::replacement(host, &name, result)
            {
                return Ok(HookAnswer::Replace(replacement).with_remark(link.take_remark()));
            }
            reported?;
            return Ok(HookAnswer::NoObjection.with_remark(link.take_remark()));
        }
        EventKind::Before { mut call, host_asks, content } => {
            let link = open()?;
            let moved = shell_of(&call.tool).and_then(|shell| shell.added_to(&call.input));
            let uncopied = contain::without_copied_line(host, home, &call.input)
                .filter(|_| call.tool.is_native());
            let is_changed = uncopied.is_some();
            call.input = moved.or(uncopied).map_or(call.input, Into::into);
            // The host would ask about, and then run, the input as it came.
            let host_asks = host_asks && !is_changed;
            // Nothing outside the agent can answer its own prompt, so the channels come first.
            let tries_channels = host_asks && link.welcome().has_channels;
            let asking = if host_asks && !tries_channels { Asking::Host } else { Asking::Hold };
            let command = contain::command_of(host, &call.tool, &call.input)
                .filter(|_| name != event::SKILL_COMMAND);
            let containment = match home.gate_mode() {
                sneck_door::GateMode::Confined if call.tool.is_native() => Containment::Within,
                _ if command.is_some() && event.setting.takes_commands() => Containment::Possible,
                _ => Containment::None,
            };
            let mut submission =
                Submission { asking, containment, ..submission(call.tool, call.id) };
            let (texts, mut says_yes) =
                ((&*call.input, command.as_deref().unwrap_or_default()), false);
            let accepts = |need: &_| {
                event.setting.accepts(host, need, texts.1).map(|yes| says_yes = yes).is_some()
            };
            let (mut ruling, ticket) = sneck_sandbox::contain::submit(
                (home, &link, &own_agent),
                &mut submission,
                texts,
                accepts,
            )?;
            if let (Ruling::Permitted(permit), Some(ticket)) = (&ruling, ticket) {
                let says_yes = says_yes || permit.skips_host_prompt && host == Host::Claude;
                let answer =
                    HookAnswer::Replace(contain::answer(host, home, texts, &ticket, says_yes)?);
                return Ok(answer.with_remark(link.take_remark()));
            }
            if let Ruling::Held(held) = &ruling {
                shared.with(|progress| progress.deadline = last_moment);
                let left = last_moment.saturating_duration_since(Instant::now() + MARGIN / 2);
                link.announce(held);
                let wait = left.min(Duration::from_millis(held.wait_ms));
                let goes_on = |state: &_| !tries_channels || *state != ApprovalState::Undelivered;
                let state = link.await_answer_while(&held.approval, wait, goes_on)?;
                ruling = link.conclude(&submission, &call.input, held, &state)?;
                if tries_channels
                    && matches!(state, ApprovalState::Pending | ApprovalState::Expired)
                {
                    let in_prompt = Submission { asking: Asking::Host, ..submission.clone() };
                    ruling = link.submit(&in_prompt, &call.input)?;
                } else if tries_channels
                    && matches!(state, ApprovalState::Approved { .. })
                    && matches!(ruling, Ruling::Permitted(_))
                {
                    // This yes stands for the one in the agent's prompt, which nobody is there to give.
                    return Ok(HookAnswer::Allow.with_remark(link.take_remark()));
                }
            }
            if let (Ruling::Permitted(_), Some(content)) = (&ruling, content) {
                link.report_call((&submission, &call.input), Outcome::Ok, content)?;
            }
            return Ok(match ruling {
                Ruling::Permitted(_) if is_changed => {
                    HookAnswer::Replace(contain::with_input(host, Json::parse(&call.input)?, false))
                }
                Ruling::Permitted(permit) if permit.skips_host_prompt => {
                    HookAnswer::Allow.with_remark(link.take_remark())
                }
                Ruling::Permitted(_) | Ruling::Deferred => {
                    HookAnswer::NoObjection.with_remark(link.take_remark())
                }
                Ruling::AskHost { question, .. } => HookAnswer::Ask(question),
                Ruling::Held(held) => HookAnswer::Deny(held.refusal),
                Ruling::Refused(text) => HookAnswer::Deny(text),
                Ruling::Judged { .. } | Ruling::NeedTools | Ruling::NeedSandbox(_) => {
                    bail!("the gate gave no ruling")
                }
            });
        }
    }
    Ok(HookAnswer::NoObjection)
}
