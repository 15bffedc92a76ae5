use std::io::{self, Write};

use serde_json::{Value, json};
use sneck_core::Json;

use super::Host;
use super::event::SKILL_COMMAND;

pub enum HookAnswer {
    /// The host's own permissions apply.
    NoObjection,
    /// The host need not ask.
    Allow,
    Ask(String),
    Deny(String),
    /// The host's own JSON for another input or result in place of the tool's.
    Replace(Json),
    /// Something failed that no tool waits for.
    Warn(String),
    /// That answer, with a line for the person.
    Remarked(Box<Self>, String),
}

impl HookAnswer {
    /// Prints the answer and gives the exit status. A refusal goes by all three ways that a host
    /// may heed: its JSON, stderr and status 2.
    pub fn give(&self, host: Host, event: &str, guards: bool) -> u8 {
        let json = self.printed(host, event, guards);
        // If the host has gone, so has anyone who could be told.
        if let Some(json) = json {
            let _ = io::stdout().write_all(format!("{json}\n").as_bytes());
        }
        if let Self::Deny(text) | Self::Warn(text) = self {
            let _ = writeln!(io::stderr(), "{text}");
        }
        if matches!(self, Self::Deny(_)) { 2 } else { 0 }
    }

    #[must_use]
    pub fn with_remark(self, remark: Option<String>) -> Self {
        match remark {
            Some(remark) => Self::Remarked(self.into(), format!("sneck: {remark}")),
            None => self,
        }
    }

    fn printed(&self, host: Host, event: &str, guards: bool) -> Option<Json> {
        match (self, host) {
            (Self::Replace(json), _) => Some(json.clone()),
            (Self::Remarked(answer, _), Host::Hermes | Host::Windsurf) => {
                answer.printed(host, event, guards)
            }
            (Self::Remarked(answer, text), _) => {
                let json = answer.printed(host, event, guards).unwrap_or_default();
                let key = if host == Host::Cursor { "user_message" } else { "systemMessage" };
                let members = json.members().iter().cloned();
                Some(Json::Object(members.chain([(key.into(), text.as_str().into())]).collect()))
            }
            _ => self.json(host, event, guards).map(Json::from),
        }
    }

    fn json(&self, host: Host, event: &str, guards: bool) -> Option<Value> {
        let (decision, reason) = match (self, host) {
            (Self::Deny(reason), _) => ("deny", reason.as_str()),
            (Self::Ask(question), _) => ("ask", question.as_str()),
            // Cursor takes silence for a failure.
            (_, Host::Cursor) if guards => return Some(json!({ "permission": "allow" })),
            (_, Host::Cursor) if event == "beforeSubmitPrompt" => {
                return Some(json!({ "continue": true }));
            }
            (_, Host::Cursor) => return Some(json!({})),
            (Self::Allow, Host::Claude | Host::Copilot) => ("allow", "sneck: SAFE"),
            _ => return None,
        };
        let specific = json!({
            "hookEventName": if event == SKILL_COMMAND { event } else { "PreToolUse" },
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        });
        Some(match host {
            // Codex runs the tool if there is one key more.
            Host::Claude | Host::Codex | Host::Qwen | Host::Opencode | Host::Pi | Host::Cline => {
                json!({ "hookSpecificOutput": specific })
            }
            Host::Windsurf => return None,
            // The CLI drops a refusal's reason if there is one key more; VS Code takes it from stderr.
            Host::Copilot if decision == "deny" => {
                json!({ "permissionDecision": decision, "permissionDecisionReason": reason })
            }
            Host::Copilot => json!({
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
                "hookSpecificOutput": specific,
            }),
            Host::Gemini => json!({ "decision": decision, "reason": reason }),
            Host::Cursor => {
                json!({ "permission": decision, "user_message": reason, "agent_message": reason })
            }
            Host::Hermes => json!({ "action": "block", "message": reason }),
        })
    }
}
