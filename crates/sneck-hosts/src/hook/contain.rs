//! Has a host run a command in the session's sandbox, by rewriting it.
//!
//! The command stays in the new text, where no shell reaches it. So the host's own deny and ask
//! rules still find it, and a person still sees it.

use std::path::Path;

use serde_json::{Value, json};
use sneck_core::Json;
use sneck_core::json::Outline;
use sneck_door::Home;
use sneck_proto::SandboxNeed;

use super::other_hooks::SHELL_NAMES;
use super::{Host, codex, copilot, other_hooks, qwen};
use crate::agents::{locate, locate_all, named};
use crate::store;

const PLAIN_END: &str = "; exit";
const HAS_ALLOW_RULES: &str =
    "it has rules that allow commands, which would not know a contained one";
const WITH_DIRECTORY: [&str; 3] =
    ["if true; then _cd=$(", " --tell-directory 3>&1 >&4) && cd \"$_cd\"; else", "\nfi 4>&1"];

/// What the host says of itself in an event.
#[derive(Default)]
pub struct HostState {
    /// The hook's entry says whose it is.
    pub is_named: bool,
    /// What a plugin says of this call.
    takes_command: Option<bool>,
    mode: Option<String>,
    transcript: Option<String>,
}

impl HostState {
    pub fn read(host: Host, payload: &Outline) -> Self {
        let said = payload.get("takes_command").map(|it| it.raw == "true");
        Self {
            is_named: false,
            // Its own hooks cannot rewrite a command.
            takes_command: said.or((host == Host::Hermes).then_some(false)),
            mode: payload.text("permission_mode"),
            transcript: payload.text("transcript_path"),
        }
    }

    /// Other programs send events of this shape too, and would run the command as it was.
    pub fn takes_commands(&self) -> bool {
        self.takes_command.unwrap_or(self.is_named || self.transcript.is_some())
    }

    /// `None` if the host cannot contain it; else whether the host must be told not to ask.
    pub fn accepts(&self, host: Host, need: &SandboxNeed, command: &str) -> Option<bool> {
        let arguments = need.agent_process.map(sneck_os::process::arguments).unwrap_or_default();
        let project = &sneck_os::path::native(need.workspace.first()?);
        let settings = settings(host, project, &arguments);
        if obstacle_in(host, project, &settings, &arguments).is_some() {
            return None;
        }
        match host {
            Host::Claude => {
                let rules = allow_rules(&settings, &arguments);
                let is_allowed = |command: &String| rules.iter().any(|rule| allows(rule, command));
                let is_spared = !need.commands.is_empty() && need.commands.iter().all(is_allowed);
                Some(is_spared && self.mode.as_deref() != Some("plan"))
            }
            // It takes a new command only together with a yes.
            Host::Codex => codex::is_unconfined(self.transcript.as_ref()?).then_some(true),
            Host::Copilot => {
                let permissions = copilot::Permissions {
                    project: need.workspace.first()?,
                    settings: &settings,
                    is_given: &|names| is_given(&arguments, names),
                    values: &|names| values(&arguments, names).collect(),
                };
                Some(permissions.spare(command))
            }
            Host::Qwen => {
                let is_asked_anew = self.mode.as_deref() != Some("yolo")
                    && qwen_allows_commands(&settings, &arguments);
                (!is_asked_anew && qwen::rewrites(self.transcript.as_ref()?.as_ref())?)
                    .then_some(false)
            }
            _ => Some(false),
        }
    }
}

/// Why this host's commands are not contained, or not always, as far as its settings tell.
pub fn obstacle(host: Host) -> Option<&'static str> {
    let settings = settings(host, Path::new("."), &[]);
    let config = || store::read_document(&locate("~/.codex/config.toml")).ok();
    if host == Host::Codex
        && config().is_none_or(|it| it.root.text("sandbox_mode") != Some("danger-full-access"))
    {
        return Some(
            "its own sandbox is on unless it is started with `-s danger-full-access`, and one cannot be made inside another",
        );
    }
    match host {
        Host::Qwen if qwen::rewrote_last() == Some(false) => {
            Some("before version 0.35, it lets no hook rewrite a command")
        }
        Host::Qwen if qwen_allows_commands(&settings, &[]) => Some(HAS_ALLOW_RULES),
        _ => obstacle_in(host, Path::new("."), &settings, &[]),
    }
}

fn obstacle_in(
    host: Host,
    project: &Path,
    settings: &[Value],
    arguments: &[String],
) -> Option<&'static str> {
    let is_set = |key: &str| {
        settings.iter().rev().find_map(|it| it.pointer(key)).is_some_and(|it| *it != json!(false))
    };
    let is_given = |names: &[&str]| is_given(arguments, names);
    let own_sandbox = "its own sandbox is on, and one cannot be made inside another";
    let plugins = values(arguments, &["--plugin-dir"]).map(|folder| project.join(folder));
    match host {
        _ if other_hooks::see_commands(host, project, settings, plugins.collect()) => Some(
            "another hook sees its commands and could rewrite them in sneck's place, or a file of its settings does not parse",
        ),
        Host::Claude => is_set("/sandbox/enabled").then_some(own_sandbox),
        Host::Copilot => {
            (is_set("/sandbox/enabled") || is_given(&["--sandbox"])).then_some(own_sandbox)
        }
        Host::Codex | Host::Hermes | Host::Opencode | Host::Pi | Host::Cline => None,
        Host::Gemini
            if is_set("/tools/sandbox")
                || is_set("/security/toolSandboxing")
                || is_given(&["-s", "--sandbox"]) =>
        {
            Some(own_sandbox)
        }
        Host::Gemini => {
            let is_yolo = is_given(&["-y", "--yolo", "yolo"])
                || arguments.iter().any(|it| it.ends_with("=yolo"));
            let has_list = is_set("/tools/core");
            let has_rules = || {
                is_set("/tools/allowed")
                    || is_given(&["--allowed-tools"])
                    || gemini_has_allow_rules()
            };
            (has_list || !is_yolo && has_rules()).then_some(HAS_ALLOW_RULES)
        }
        Host::Qwen
            if is_set("/tools/sandbox")
                || is_set("/tools/executionSandbox")
                || is_given(&["-s", "--sandbox"]) =>
        {
            Some(own_sandbox)
        }
        Host::Qwen => is_set("/tools/core").then_some(HAS_ALLOW_RULES),
        Host::Cursor => Some("sneck does not rewrite its commands"),
        Host::Windsurf => Some("it lets no hook rewrite a command"),
    }
}

fn is_given(arguments: &[String], names: &[&str]) -> bool {
    arguments.iter().any(|word| names.contains(&word.split('=').next().unwrap_or_default()))
}

/// The weakest first.
fn settings(host: Host, project: &Path, arguments: &[String]) -> Vec<Value> {
    let given = values(arguments, &["--settings"]).next();
    let Some(hooks) = named(host.agent()).and_then(|agent| agent.hooks.as_ref()) else {
        return Vec::new();
    };
    let place = |usual: &&str| match sneck_catalog::is_in_project(usual) {
        true if usual.contains('*') => locate_all(&project.join(usual).to_string_lossy()),
        true => vec![project.join(usual)],
        false => locate_all(usual),
    };
    let (managed, own): (Vec<&str>, Vec<_>) =
        hooks.layers.iter().partition(|usual| hooks.managed.contains(usual));
    let own = own.iter().flat_map(place).chain(given.map(|file| project.join(file)));
    let files: Vec<_> = own.chain(managed.iter().flat_map(place)).collect();
    let read = files.iter().filter_map(|file| other_hooks::read(file));
    read.chain(given.and_then(|text| serde_json::from_str(text).ok())).collect()
}

/// What follows each of these options, up to the next option.
fn values<'a>(arguments: &'a [String], names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let mut is_wanted = false;
    arguments.iter().filter_map(move |word| {
        if !word.starts_with('-') {
            return is_wanted.then_some(word.as_str());
        }
        let (name, value) =
            word.split_once('=').map_or((word.as_str(), None), |it| (it.0, Some(it.1)));
        is_wanted = names.contains(&name);
        value.filter(|_| is_wanted)
    })
}

/// What stands in each of Claude Code's `Bash(...)` allow rules.
fn allow_rules(settings: &[Value], arguments: &[String]) -> Vec<String> {
    if settings.iter().any(|it| it.get("allowManagedPermissionRulesOnly") == Some(&json!(true))) {
        return Vec::new();
    }
    let lists = settings.iter().filter_map(|it| it.pointer("/permissions/allow")?.as_array());
    let written =
        lists.flatten().filter_map(|rule| rule.as_str()?.strip_prefix("Bash(")?.strip_suffix(')'));
    let given = values(arguments, &["--allowedTools", "--allowed-tools"])
        .flat_map(|list| list.split("Bash(").skip(1));
    written
        .chain(given.filter_map(|rest| Some(rest.split_once(')')?.0)))
        .map(String::from)
        .collect()
}

fn allows(rule: &str, command: &str) -> bool {
    let plain = |text: &str| text.replace(['\'', '"', '\\'], "");
    let (rule, command) = (plain(rule), plain(command));
    match rule.strip_suffix(":*").or_else(|| rule.strip_suffix(" *")) {
        Some(start) => [start.to_owned(), format!("{start} *")]
            .iter()
            .any(|it| sneck_core::text::matches(it, &command)),
        None => sneck_core::text::matches(&rule, &command),
    }
}

fn qwen_allows_commands(settings: &[Value], arguments: &[String]) -> bool {
    let lists = settings
        .iter()
        .flat_map(|it| ["/permissions/allow", "/tools/allowed"].map(|key| it.pointer(key)));
    let written = lists.flatten().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    let is_for_some =
        |rule: &str| SHELL_NAMES.iter().any(|name| rule.contains(&format!("{name}(")));
    written.chain(values(arguments, &["--allowed-tools"])).any(is_for_some)
}

fn gemini_has_allow_rules() -> bool {
    let files = locate("~/.gemini/policies").read_dir().into_iter().flatten().flatten();
    let mut texts = files.flat_map(|file| std::fs::read_to_string(file.path()));
    texts.any(|text| {
        text.contains("run_shell_command") && text.replace('\'', "\"").contains("\"allow\"")
    })
}

/// The command of a call that this host lets a hook rewrite.
pub fn command_of(host: Host, tool: &sneck_core::ToolName, input: &str) -> Option<String> {
    let shell = match host {
        Host::Claude | Host::Codex | Host::Copilot => "Bash",
        Host::Gemini | Host::Qwen => "run_shell_command",
        Host::Hermes => "terminal",
        Host::Opencode | Host::Pi => "bash",
        Host::Cline => "run_commands",
        Host::Cursor | Host::Windsurf => return None,
    };
    (tool.is_native() && tool.name == shell)
        .then(|| Outline::parse(input, 1).ok()?.text("command"))?
}

/// How every contained command begins.
pub fn wrapper(home: &str) -> anyhow::Result<String> {
    let binary = sneck_os::process::installed_binary()?;
    Ok(shlex::try_join([&binary.to_string_lossy(), "--home", home, "contained"])?)
}

/// The host's answer that has `command` run by its ticket.
pub fn answer(
    host: Host,
    home: &Home,
    (input, command): (&str, &str),
    ticket: &str,
    says_yes: bool,
) -> anyhow::Result<Json> {
    let run = format!("{} {}", wrapper(&home.path().to_string_lossy())?, shlex::try_quote(ticket)?);
    let keeps_directory = matches!(host, Host::Claude | Host::Hermes);
    let mut words = command.split(|it: char| !it.is_alphanumeric());
    let text = match keeps_directory && words.any(|word| ["cd", "pushd", "popd"].contains(&word)) {
        true => format!(
            "{}{run}{}\n{command}\n{}",
            WITH_DIRECTORY[0], WITH_DIRECTORY[1], WITH_DIRECTORY[2]
        ),
        false => format!("{run}{PLAIN_END}\n{command}"),
    };
    Ok(with_input(host, with_command(&Json::parse(input)?, &text), says_yes))
}

/// The host's answer that has the tool run with this input.
pub fn with_input(host: Host, input: Json, says_yes: bool) -> Json {
    let mut members = match host {
        Host::Copilot => vec![("modifiedArgs".into(), input)],
        Host::Gemini => {
            vec![("hookEventName".into(), "BeforeTool".into()), ("tool_input".into(), input)]
        }
        _ => vec![("hookEventName".into(), "PreToolUse".into()), ("updatedInput".into(), input)],
    };
    members.extend(says_yes.then(|| ("permissionDecision".into(), "allow".into())));
    let output = Json::Object(members);
    if host == Host::Copilot { output } else { Json::object([("hookSpecificOutput", output)]) }
}

/// The input as the agent wrote it, if this one was rewritten. The event after a call has the latter.
pub fn as_written(input: &str) -> Option<String> {
    let input = Json::parse(Some(input).filter(|it| it.contains(" contained "))?).ok()?;
    let (first, rest) =
        input.text("command")?.split_once('\n').filter(|it| it.0.contains(" contained "))?;
    let command = match first.ends_with(WITH_DIRECTORY[1]) {
        true => rest.strip_suffix(WITH_DIRECTORY[2])?.strip_suffix('\n')?,
        false => first.ends_with(PLAIN_END).then_some(rest)?,
    };
    Some(with_command(&input, command).to_string())
}

/// Copilot CLI and Qwen Code show the model its earlier calls as they were rewritten, and a model
/// copies those. Gives the input without that first line.
pub fn without_copied_line(host: Host, home: &Home, input: &str) -> Option<String> {
    let written = as_written(Some(input).filter(|_| matches!(host, Host::Copilot | Host::Qwen))?)?;
    let command = Outline::parse(input, 1).ok()?.text("command")?;
    let first = command.lines().next()?.strip_suffix(PLAIN_END)?;
    let ticket = first.strip_prefix(&wrapper(&home.path().to_string_lossy()).ok()?)?;
    let is_ticket = ticket.strip_prefix(' ')?.chars().all(|it| it.is_ascii_hexdigit() || it == '-');
    is_ticket.then_some(written)
}

fn with_command(input: &Json, command: &str) -> Json {
    let member = |(key, value): &(String, Json)| {
        (key.clone(), if key == "command" { command.into() } else { value.clone() })
    };
    Json::Object(input.members().iter().map(member).collect())
}
