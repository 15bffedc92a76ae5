use std::path::Path;
use std::time::Duration;

use sneck_core::json::Outline;

use crate::{agents, hook_entries, store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    Gemini,
    Cursor,
    /// VS Code and Copilot CLI
    #[value(alias = "vscode")]
    Copilot,
    Hermes,
    Qwen,
    Windsurf,
    Opencode,
    Pi,
    Cline,
}

/// What only one host sends: a member of the event, or the start of the event's name.
const MARKS: [(Host, &[&str], &[&str]); 6] = [
    (Host::Windsurf, &["agent_action_name"], &[]),
    (Host::Cursor, &["cursor_version", "conversation_id"], &["before", "after"]),
    (Host::Gemini, &["mcp_context"], &["Before", "After"]),
    (Host::Hermes, &["extra"], &["pre_", "post_"]),
    (Host::Codex, &["turn_id"], &[]),
    (Host::Copilot, &["sessionId", "hookEventName", "toolName"], &[]),
];

impl Host {
    /// Several hosts run the hooks in Claude Code's settings, so there the event decides.
    pub fn recognise(owner: Option<Self>, payload: &Outline) -> Self {
        if let Some(owner) = owner.filter(|owner| *owner != Self::Claude) {
            return owner;
        }
        let has = |key: &&str| payload.get(key).is_some();
        if has(&"permission_mode") && !has(&"cursor_version") {
            return if has(&"turn_id") { Self::Codex } else { Self::Claude };
        }
        let event = payload.text("hook_event_name").unwrap_or_default();
        let marked = MARKS.iter().find(|(_, members, starts)| {
            members.iter().any(has) || starts.iter().any(|start| event.starts_with(start))
        });
        match marked {
            Some((host, ..)) => *host,
            None if has(&"timestamp") => Self::Copilot,
            None => Self::Claude,
        }
    }

    /// Whose words to refuse an event in, should it turn out to be unreadable.
    pub fn guess(owner: Option<Self>, input: &[u8]) -> Self {
        if let Some(owner) = owner.filter(|owner| *owner != Self::Claude) {
            return owner;
        }
        let head = String::from_utf8_lossy(input.get(..1024).unwrap_or(input));
        let marks = [
            ("\"conversation_id\"", Self::Cursor),
            ("\"agent_action_name\"", Self::Windsurf),
            ("\"BeforeTool\"", Self::Gemini),
            ("\"pre_tool_call\"", Self::Hermes),
            ("\"sessionId\"", Self::Copilot),
        ];
        marks
            .into_iter()
            .find(|(mark, _)| head.contains(mark))
            .map_or(Self::Claude, |(_, host)| host)
    }

    /// The agent's name in the catalog.
    pub fn agent(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
            Self::Hermes => "hermes",
            Self::Qwen => "qwen",
            Self::Windsurf => "windsurf",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
            Self::Cline => "cline",
        }
    }

    /// Whether the user's settings for this host send every such event to sneck.
    pub fn is_hooked(self, event: &str) -> bool {
        let hooks = agents::named(self.agent()).and_then(|agent| agent.hooks.as_ref());
        let settings =
            hooks.and_then(|hooks| store::read_document(&agents::locate(hooks.file)).ok());
        settings.iter().flat_map(hook_entries::entries).any(|entry| {
            entry.event.key == event
                && entry.item.get("matcher").is_none()
                && Path::new(&entry.call.binary).is_file()
        })
    }

    /// How long it waits for a hook whose entry names no timeout.
    pub fn default_timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Claude | Self::Codex | Self::Opencode | Self::Pi => 600,
            Self::Gemini | Self::Hermes | Self::Qwen => 60,
            Self::Cursor | Self::Copilot | Self::Windsurf => 30,
            Self::Cline => 3,
        })
    }

    /// Elsewhere an `ask` runs the tool, or hangs the agent.
    pub fn enforces_ask(self, event: &str, permission_mode: Option<&str>) -> bool {
        match self {
            // For a path that it protects, such as `.git/hooks`, Claude Code puts its own question
            // in place of the hook's, and in its other modes no person answers that one.
            Self::Claude => permission_mode
                .is_none_or(|mode| ["default", "acceptEdits", "dontAsk"].contains(&mode)),
            Self::Copilot | Self::Qwen => true,
            // The plugin says so if there is a person to ask.
            Self::Pi => permission_mode == Some("default"),
            Self::Cursor => event == "beforeShellExecution",
            _ => false,
        }
    }
}
