//! Every host's events in one form.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use sneck_core::json::Outline;
use sneck_core::{AbsPath, Json, Outcome, System, ToolName};
use sneck_os::path::native;
use sneck_proto::CallId;

use super::{Host, mcp_names};
use crate::servers::gate_name;
use crate::store;

/// A command in a skill's text, which Claude Code neither asks about nor lets a hook rewrite.
pub const SKILL_COMMAND: &str = "PreSkillShellCommand";
const BEFORE_TOOL: &[&str] = &[
    "PreToolUse",
    SKILL_COMMAND,
    "preToolUse",
    "BeforeTool",
    "pre_tool_call",
    "beforeShellExecution",
    "beforeMCPExecution",
    "beforeReadFile",
    "pre_run_command",
    "pre_read_code",
    "pre_write_code",
    "pre_mcp_tool_use",
];
const AFTER_TOOL: &[&str] = &[
    "PostToolUse",
    "postToolUse",
    "PostToolUseFailure",
    "postToolUseFailure",
    "AfterTool",
    "post_tool_call",
    "post_run_command",
    "post_read_code",
    "post_write_code",
    "post_mcp_tool_use",
];
const PROMPT: &[&str] = &[
    "UserPromptSubmit",
    "userPromptSubmitted",
    "BeforeAgent",
    "beforeSubmitPrompt",
    "pre_llm_call",
    "pre_user_prompt",
];
const RESULT_KEYS: [&str; 8] = [
    "tool_response",
    "tool_result",
    "toolResult",
    "tool_output",
    "result",
    "error",
    "error_message",
    "mcp_result",
];
/// Where a host's tool takes its folder under another key than the tool of that name in the catalog.
const FOLDER_KEYS: [(Host, &[&str], &str, &str); 3] = [
    (Host::Copilot, &["Glob", "Grep", "glob", "grep", "rg"], "paths", "path"),
    (Host::Qwen, &["grep_search", "list_directory"], "path", "dir_path"),
    (Host::Qwen, &["run_shell_command"], "directory", "dir_path"),
];

pub struct HookEvent<'a> {
    pub conversation: Option<String>,
    pub project: Option<PathBuf>,
    pub cwd: Option<String>,
    pub kind: EventKind<'a>,
    pub setting: super::contain::HostState,
}

pub enum EventKind<'a> {
    /// `content` is the result, where the host has read it already.
    Before {
        call: ToolUse<'a>,
        host_asks: bool,
        content: Option<&'a str>,
    },
    After {
        call: ToolUse<'a>,
        outcome: Outcome,
        result: &'a str,
    },
    Prompt(String),
    Other,
}

pub struct ToolUse<'a> {
    pub tool: ToolName,
    /// JSON.
    pub input: Cow<'a, str>,
    pub id: CallId,
}

/// Hermes keeps all but a few members in `extra`, and Windsurf in `tool_info`.
fn member<'p, 'a>(payload: &'p Outline<'a>, keys: &[&str]) -> Option<&'p Outline<'a>> {
    let inner = payload.get("extra").or_else(|| payload.get("tool_info"));
    let find = |key: &&str| payload.get(key).or_else(|| inner?.get(key));
    keys.iter().filter_map(find).find(|value| !matches!(value.raw, "null" | "\"\""))
}

fn text(payload: &Outline, keys: &[&str]) -> Option<String> {
    member(payload, keys)?.decode().as_str().map(str::to_owned)
}

pub fn name(payload: &Outline) -> anyhow::Result<String> {
    // Copilot CLI's own format does not name the event.
    let implied = || match ["toolName", "toolResult", "error", "prompt"].map(|key| payload.get(key))
    {
        [Some(_), None, None, _] => Some("preToolUse"),
        [Some(_), ..] => Some("postToolUse"),
        [.., prompt] => prompt.and(payload.get("sessionId")).map(|_| "userPromptSubmitted"),
    };
    let name = text(payload, &["hook_event_name", "hookEventName", "agent_action_name"]);
    name.or_else(|| implied().map(str::to_owned)).context("the event has no `hook_event_name`")
}

/// An absolute path as a host writes it. On Windows, Cursor's is a URL's: `/c:/Users`.
pub(super) fn folder(written: &str) -> Option<AbsPath> {
    let has_drive = |rest: &&str| cfg!(windows) && rest.get(1..2) == Some(":");
    let written = written.strip_prefix('/').filter(has_drive).unwrap_or(written);
    System::HOST.is_absolute(written).then(|| System::HOST.locate(written, ""))?
}

pub fn guards(name: &str) -> bool {
    BEFORE_TOOL.contains(&name)
}

impl<'a> HookEvent<'a> {
    pub fn read(host: Host, name: &str, payload: &Outline<'a>) -> anyhow::Result<Self> {
        let kind = if guards(name) {
            let call = ToolUse::read(host, name, payload)?;
            let mode = payload.text("permission_mode");
            let is_general = host == Host::Cursor && name == "preToolUse";
            match is_general && better_event(&call.tool).is_some_and(|event| host.is_hooked(event))
            {
                true => EventKind::Other,
                false => {
                    let host_asks =
                        name != SKILL_COMMAND && host.enforces_ask(name, mode.as_deref());
                    let content = payload.get("content").filter(|_| name == "beforeReadFile");
                    EventKind::Before { call, host_asks, content: content.map(|it| it.raw) }
                }
            }
        } else if AFTER_TOOL.contains(&name) {
            let call = ToolUse::read(host, name, payload)?;
            let is_reported = host == Host::Cursor
                && better_event(&call.tool)
                    .is_some_and(|it| it == "beforeReadFile" && host.is_hooked(it));
            let outcome = outcome(host, name, &call, payload);
            let result = member(payload, &RESULT_KEYS).map_or("null", |result| result.raw);
            if is_reported { EventKind::Other } else { EventKind::After { call, outcome, result } }
        } else if PROMPT.contains(&name) {
            let prompt = match host {
                // Its `prompt` is whatever goes to the model next.
                Host::Qwen => text(payload, &["submitted_prompt"]),
                _ => text(payload, &["prompt", "user_message", "user_prompt"]),
            };
            prompt.filter(|prompt| !is_relayed(prompt)).map_or(EventKind::Other, EventKind::Prompt)
        } else {
            EventKind::Other
        };
        let roots = payload.get("workspace_roots").map(Outline::decode).unwrap_or_default();
        let root = roots.items().first().and_then(Json::as_str).map(str::to_owned);
        let project = match host {
            // Its `cwd` follows the agent's `cd`.
            Host::Claude => std::env::var("CLAUDE_PROJECT_DIR").ok(),
            // It starts its hooks in the workspace.
            Host::Windsurf => {
                std::env::current_dir().ok().and_then(|it| it.to_str().map(String::from))
            }
            _ => root,
        };
        let cwd = text(payload, &["cwd"]).and_then(|cwd| folder(&cwd));
        let project = project.map(|it| folder(&it).as_ref().map_or(it.into(), native));
        Ok(Self {
            conversation: text(
                payload,
                &["conversation_id", "session_id", "sessionId", "trajectory_id"],
            ),
            project: project.or_else(|| cwd.as_ref().map(native)),
            cwd: cwd.map(String::from),
            kind,
            setting: super::contain::HostState::read(host, payload),
        })
    }
}

impl<'a> ToolUse<'a> {
    fn read(host: Host, event: &str, payload: &Outline<'a>) -> anyhow::Result<Self> {
        let picked = |keys: &[&str]| {
            let members = keys.iter().filter_map(|&key| Some((key.into(), text(payload, &[key])?)));
            let members = members.map(|(key, value)| (key, Json::String(value)));
            Cow::Owned(Json::Object(members.collect()).to_string())
        };
        let native = |name| ToolName::new(ToolName::NATIVE, name);
        let (tool, input) = match event {
            "beforeShellExecution" => (native("Shell"), picked(&["command", "cwd"])),
            "beforeReadFile" => (native("Read"), picked(&["file_path"])),
            "pre_run_command" | "post_run_command" => {
                (native("run_command"), picked(&["command_line", "cwd"]))
            }
            "pre_read_code" | "post_read_code" => (native("read_code"), picked(&["file_path"])),
            "pre_write_code" | "post_write_code" => {
                let edits = member(payload, &["edits"]).map_or("[]", |edits| edits.raw);
                let file = picked(&["file_path"]);
                (
                    native("write_code"),
                    Outline::parse(&file, 1)?.with(&[("edits", Some(edits))]).into(),
                )
            }
            _ => (tool_name(host, event, payload)?, input(payload)?),
        };
        let input = with_usual_key(host, &tool, &input).map_or(input, Cow::Owned);
        let written = (!guards(event)).then(|| super::contain::as_written(&input)).flatten();
        let input = written.map_or(input, Cow::Owned);
        let given_id = text(payload, &["tool_use_id", "tool_call_id"]);
        let id = given_id.filter(|_| host != Host::Cursor);
        Ok(Self {
            id: id.map_or_else(|| CallId::Derived(derived_id(host, &tool, &input)), CallId::Given),
            tool,
            input,
        })
    }
}

fn tool_name(host: Host, event: &str, payload: &Outline) -> anyhow::Result<ToolName> {
    let name = text(payload, &["tool_name", "toolName", "mcp_tool_name"])
        .context("the event names no tool")?;
    let is_patch =
        || text(payload, &["tool_input"]).is_some_and(|it| it.trim_start().starts_with("***"));
    let name = match (host, name.as_str()) {
        // It gives each tool the name of Claude Code's nearest one.
        (Host::Copilot, "Edit") if is_patch() => "apply_patch".to_owned(),
        // On Windows their one shell is no bash, whatever they call it.
        (Host::Codex | Host::Copilot, "Bash") | (Host::Opencode, "bash") if cfg!(windows) => {
            "shell_command".to_owned()
        }
        (Host::Qwen, "run_shell_command")
            if cfg!(windows) && std::env::var_os("MSYSTEM").is_none() =>
        {
            let chosen = std::env::var("ComSpec").unwrap_or_default().to_lowercase();
            if chosen.ends_with("powershell.exe") || chosen.ends_with("pwsh.exe") {
                name
            } else {
                "cmd".to_owned()
            }
        }
        (Host::Copilot, "sql") => "session_sql".to_owned(),
        _ => name,
    };
    let context = payload.get("mcp_context");
    let exact = context.and_then(|it| it.text("server_name").zip(it.text("tool_name")));
    let server = payload.get("mcp_server").and_then(|server| server.text("name"));
    let server = server.or_else(|| text(payload, &["mcp_server_name"]));
    let is_mcp = event == "beforeMCPExecution" || event.ends_with("_mcp_tool_use");
    Ok(match exact.or_else(|| mcp_names::split(host, &name, server, is_mcp)) {
        Some((server, tool)) => ToolName::new(gate_name(&server), tool),
        None => ToolName::new(ToolName::NATIVE, name),
    })
}

/// Some hosts send the input as JSON inside a string; a patch may be just a string.
fn input<'a>(payload: &Outline<'a>) -> anyhow::Result<Cow<'a, str>> {
    let Some(input) = member(payload, &["tool_input", "toolArgs", "mcp_tool_arguments"]) else {
        return Ok("{}".into());
    };
    if input.is_object() {
        return Ok(input.raw.into());
    }
    let inner = input.decode();
    let inner = inner.as_str().context("the tool's input is neither an object nor a string")?;
    if !inner.trim_start().starts_with('{') {
        return Ok(Json::object([("input", inner.into())]).to_string().into());
    }
    ensure!(Outline::parse(inner, 0).is_ok(), "the tool's input is cut off or unreadable");
    Ok(inner.to_owned().into())
}

fn with_usual_key(host: Host, tool: &ToolName, input: &str) -> Option<String> {
    let (.., own, usual) = FOLDER_KEYS.iter().find(|(owner, names, ..)| {
        *owner == host && tool.is_native() && names.contains(&tool.name.as_str())
    })?;
    let input = Outline::parse(input, 1).ok()?;
    // The host ignores the usual key, so it must not pass for the folder.
    let folder = input.get(own).map(|it| it.raw);
    Some(input.with(&[(*own, None), (*usual, folder)]))
}

/// The same before and after a call. Cursor's two events agree on just the tool's own name and,
/// for a command or a read, on that one argument.
fn derived_id(host: Host, tool: &ToolName, input: &str) -> String {
    let input = Json::parse(input).unwrap_or_default();
    let essence = match (host, tool.is_native(), tool.name.as_str()) {
        (Host::Cursor, true, "Shell") => input.get("command"),
        (Host::Cursor, true, "Read") => input.get("file_path").or_else(|| input.get("path")),
        _ => None,
    };
    let server = if host == Host::Cursor { "" } else { &tool.server };
    store::sha256(&format!("{server}\n{}\n{}", tool.name, essence.unwrap_or(&input).sorted()))
}

/// Claude Code submits a subagent's report or a background command's end as a prompt, in a tag.
/// Those words are the model's, and must not vouch for anything as the user's do.
pub fn is_relayed(prompt: &str) -> bool {
    let prompt = prompt.trim();
    prompt.starts_with('<') && prompt.ends_with('>') || prompt.contains("<task-notification>")
}

fn outcome(host: Host, event: &str, call: &ToolUse, payload: &Outline) -> Outcome {
    let response = payload.get("tool_response");
    let inner = |key| response.and_then(|response| response.get(key)).map(|value| value.raw);
    let outer = |key| member(payload, &[key]).map(|value| value.raw);
    if outer("is_interrupt") == Some("true") || inner("interrupted") == Some("true") {
        Outcome::Cancelled
    } else if outer("status") == Some("\"blocked\"") {
        Outcome::Refused
    } else if event.ends_with("Failure")
        || outer("error").is_some()
        || outer("status") == Some("\"error\"")
        || inner("error").is_some_and(|error| error != "null")
        || inner("isError") == Some("true")
        || call.tool.is_native() && has_failed(host, call, payload) == Some(true)
    {
        Outcome::Error
    } else if host == Host::Codex
        && call.tool == ToolName::new(ToolName::NATIVE, "Bash")
        && payload.get("transcript_path").is_some_and(|it| it.raw == "null")
    {
        // With `--ephemeral`, nothing tells how a command ended.
        Outcome::Unknown
    } else {
        Outcome::Ok
    }
}

/// Some hosts report a command as done whatever its exit status, and tell that elsewhere.
fn has_failed(host: Host, call: &ToolUse, payload: &Outline) -> Option<bool> {
    let result = || member(payload, &RESULT_KEYS);
    match (host, call.tool.name.as_str()) {
        (Host::Codex, "Bash" | "shell_command") => {
            Some(super::codex::has_failed(&payload.text("transcript_path")?, call.id.as_str()))
        }
        (Host::Copilot, "Bash" | "bash" | "powershell" | "shell_command") => {
            let text = text(result()?, &["text_result_for_llm", "textResultForLlm"])?;
            Some(text.rsplit('\n').next()?.rsplit_once(" with exit code ")?.1 != "0>")
        }
        // The model's text has a line more than the output that a person sees.
        (Host::Gemini, "run_shell_command") => {
            let count = |key| Some(result()?.text(key)?.matches("Exit Code: ").count());
            Some(count("llmContent")? > count("returnDisplay").unwrap_or(0))
        }
        (Host::Cursor, "Shell") => {
            let output = Json::parse(result()?.decode().as_str()?).ok()?;
            Some(output.get("exitCode")?.to_string() != "0")
        }
        _ => None,
    }
}

/// Cursor announces commands, reads and MCP calls twice. The second event is the better one: it
/// names the server, and can ask.
fn better_event(tool: &ToolName) -> Option<&'static str> {
    match (tool.is_native(), tool.name.as_str()) {
        (false, _) => Some("beforeMCPExecution"),
        (true, "Shell") => Some("beforeShellExecution"),
        (true, "Read") => Some("beforeReadFile"),
        _ => None,
    }
}
