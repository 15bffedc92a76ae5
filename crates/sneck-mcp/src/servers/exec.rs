//! `sneck mcp exec`: a guarded shell for clients that have no hooks, as five tools.

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use sneck_core::{Json, Outcome, ToolName, Verdict};
use sneck_door::{Home, Link, LinkError, refusal_text};
use sneck_proto::{
    ApprovalState, Asking, Containment, DoorMessage, GateMessage, Ruling, Submission,
};

use super::{Tools, definition, finish, required, run};

const SERVER: &str = "exec";
const CHECK: &str = "exec_guard_check";
const REQUEST: &str = "exec_guard_request_approval";
const STATUS: &str = "exec_guard_check_approval_status";
const RUN: &str = "exec_guard_run";
const AUDIT: &str = "exec_guard_audit_log";
pub(super) const TOOLS: &[&str] = &[CHECK, REQUEST, STATUS, RUN, AUDIT];

struct Exec {
    home: Home,
    agent: String,
    link: Link,
    timeout: Duration,
    launcher: Vec<OsString>,
}

pub fn serve(home: &Home, agent: String, timeout: Duration, launcher: Vec<OsString>) -> Result<()> {
    let link = Link::open(home, super::identity(agent.clone(), SERVER, TOOLS))?;
    link.ask(&DoorMessage::Prepare, "")?;
    let exec = Exec { home: home.clone(), agent, link, timeout, launcher };
    super::serve(&exec)?;
    Ok(exec.link.flush()?)
}

impl Tools for Exec {
    const NAME: &str = "sneck-exec";

    fn definitions(&self) -> Value {
        let command = ("command", "A command line", true);
        let shell = ("shell", run::SHELLS, false);
        let cwd = ("cwd", "The directory to run it in; by default the project's", false);
        let id = |required| ("approvalId", "The id of the command's approval", required);
        let token = ("approvalToken", "The token of that approval, once it is approved", false);
        json!([
            definition(
                CHECK,
                "Classifies a shell command as SAFE, UNCERTAIN or BLOCKED, without running it.",
                true,
                &[command, cwd, shell]
            ),
            definition(
                REQUEST,
                "Asks the user to approve an UNCERTAIN command, and returns an approvalId.",
                false,
                &[command, cwd, shell]
            ),
            definition(
                STATUS,
                "Tells whether an approval is pending, approved (with its approvalToken), denied or expired.",
                true,
                &[id(true)]
            ),
            definition(
                RUN,
                "Runs a SAFE command, or an UNCERTAIN one with its approvalId and approvalToken.",
                false,
                &[command, cwd, shell, id(false), token]
            ),
            definition(AUDIT, "Lists this session's recent decisions.", true, &[]),
        ])
    }

    fn call(&self, tool: &str, arguments: &Json, cancelled: &AtomicBool) -> Result<Value, String> {
        match tool {
            CHECK => self.classify(arguments, Asking::Never),
            REQUEST => self.classify(arguments, Asking::RequestToken),
            STATUS => self.status(required(arguments, "approvalId")?),
            RUN => self.run(arguments, cancelled),
            AUDIT => self.audit(),
            _ => Err("sneck: [unlisted-tool] this server has no such tool".into()),
        }
    }
}

impl Exec {
    /// Checking, asking and running all submit the same action, so an approval fits the run.
    fn submit(
        &self,
        arguments: &Json,
        asking: Asking,
    ) -> Result<(Ruling, String, Option<String>), String> {
        let named = arguments.text("cwd").unwrap_or(".");
        let directory = sneck_os::path::canonical(
            sneck_os::path::native(&self.link.surroundings().cwd).join(named),
        );
        let directory = directory
            .map_err(|error| format!("sneck: [unreadable] `cwd` cannot be used: {error}"))?;
        let directory = directory.to_string_lossy().into_owned();
        let is_confined = !self.launcher.is_empty()
            || matches!(self.home.gate_mode(), sneck_door::GateMode::Confined);
        let mut submission = Submission {
            asking,
            containment: if is_confined { Containment::Within } else { Containment::Possible },
            cwd: Some(sneck_os::path::portable(&directory).into()),
            ..Submission::tool(ToolName::new(SERVER, RUN))
        };
        let command = required(arguments, "command")?;
        let shell = run::Interpreter::named(arguments.text("shell"))?;
        let mut judged = vec![("command", json!(command)), ("cwd", json!(directory))];
        judged.extend(arguments.text("shell").map(|name| ("shell", json!(name))));
        let judged = Value::from_iter(judged).to_string();
        let command = shell.for_sandbox(command);
        let door = (&self.home, &self.link, self.agent.as_str());
        let submitted =
            sneck_sandbox::contain::submit(door, &mut submission, (&judged, &command), |_| true);
        let (ruling, ticket) = submitted.map_err(|error| error.refusal())?;
        Ok((ruling, directory, ticket))
    }

    fn classify(&self, arguments: &Json, asking: Asking) -> Result<Value, String> {
        match self.submit(arguments, asking)?.0 {
            Ruling::Judged { verdict, rule, reason } => Ok(
                json!({ "classification": verdict.classification(), "rule": rule, "reason": reason }),
            ),
            Ruling::Held(held) => {
                self.link.announce(&held);
                let classification = Verdict::Ask.classification();
                Ok(
                    json!({ "classification": classification, "approvalId": held.approval, "reason": held.refusal }),
                )
            }
            other => Err(refusal_text(Ok(other))),
        }
    }

    fn status(&self, approval: &str) -> Result<Value, String> {
        let message = DoorMessage::Await { approval: approval.into(), timeout_ms: 0 };
        match self.link.ask(&message, "").map_err(|error| error.refusal())? {
            GateMessage::Answered(ApprovalState::Approved { token }) => {
                Ok(json!({ "status": "approved", "approvalToken": token }))
            }
            GateMessage::Answered(ApprovalState::Pending | ApprovalState::Undelivered) => {
                Ok(json!({ "status": "pending" }))
            }
            GateMessage::Answered(ApprovalState::Denied) => Ok(json!({ "status": "denied" })),
            _ => Ok(json!({ "status": "expired" })),
        }
    }

    fn run(&self, arguments: &Json, cancelled: &AtomicBool) -> Result<Value, String> {
        let [approval, token] = ["approvalId", "approvalToken"]
            .map(|name| arguments.text(name).unwrap_or_default().to_owned());
        let (permit, directory, ticket) =
            match self.submit(arguments, Asking::Token { approval, token })? {
                (Ruling::Permitted(permit), directory, ticket) => (permit, directory, ticket),
                (other, ..) => return Err(refusal_text(Ok(other))),
            };
        let command = required(arguments, "command")?;
        let shell = match ticket {
            Some(ticket) => run::contained(&self.home, &ticket),
            None => {
                run::Interpreter::named(arguments.text("shell"))?.command(&self.launcher, command)
            }
        };
        let finished =
            shell.and_then(|shell| run::run(&permit, shell, &directory, self.timeout, cancelled));
        let outcome = match &finished {
            Ok(run::Finished { exit_code: Some(0), .. }) => Outcome::Ok,
            _ if cancelled.load(std::sync::atomic::Ordering::SeqCst) => Outcome::Cancelled,
            _ => Outcome::Error,
        };
        let result = finished.map_err(|error| format!("sneck: the command could not start: {error}")).map(|finished| {
            let run::Finished { exit_code, stdout, stderr, truncated } = finished;
            json!({ "exitCode": exit_code, "stdout": stdout, "stderr": stderr, "timedOut": exit_code.is_none(), "truncated": truncated })
        });
        let shown = finish(&self.link, &permit, outcome, result.clone().unwrap_or_default());
        result.map(|_| shown)
    }

    fn audit(&self) -> Result<Value, String> {
        let GateMessage::Recent(lines) =
            self.link.ask(&DoorMessage::Recent, "").map_err(|error| error.refusal())?
        else {
            return Err(LinkError::Unexpected.refusal());
        };
        Ok(
            json!({ "entries": lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<Value>>() }),
        )
    }
}
