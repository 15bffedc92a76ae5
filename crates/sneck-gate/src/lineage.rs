//! Who is behind a connection, told from the peer's ancestors and never from what it says.

use sneck_os::process::{self, Process, ProcessId, ancestors};

const SHELLS: &[&str] =
    &["sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "tcsh", "csh", "nu", "xonsh"];
const LAUNCHERS: &[&str] = &[
    "env",
    "npx",
    "npm",
    "pnpm",
    "pnpx",
    "bunx",
    "uv",
    "uvx",
    "pipx",
    "timeout",
    "nice",
    "nohup",
    "time",
    "stdbuf",
    "setsid",
    "sudo",
    "doas",
    "xargs",
    "unshare",
    "disclaimer",
    "sneck",
];
/// Init, terminals and logins, by the start of their names.
const NEVER_AGENTS: &[&str] = &[
    "init",
    "systemd",
    "launchd",
    "cron",
    "tmux",
    "screen",
    "SCREEN",
    "zellij",
    "sshd",
    "login",
    "mosh-server",
    "gnome-terminal",
    "konsole",
    "kitty",
    "alacritty",
    "wezterm",
    "xterm",
    "foot",
    "ghostty",
    "iTerm",
    "Terminal",
    "ptyxis",
    "tilix",
    "xfce4-terminal",
    "explorer",
    "windowsterminal",
    "openconsole",
    "conhost",
    "mintty",
    "svchost",
    "wininit",
    "winlogon",
];

#[derive(Debug, PartialEq)]
enum ProcessRole {
    Launcher,
    /// A shell that runs a file: a launcher, unless nothing above it could be the agent.
    Script,
    InteractiveShell,
    NeverAgent,
    Other,
}

/// Where a door comes from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The agent process or, if it stands alone, the door's own.
    pub process: ProcessId,
    pub is_agent: bool,
    /// The launchers between the two. A host sends all its hook events by one route, and the
    /// agent's own commands take another.
    pub route: String,
}

pub fn origin(door: u32) -> Option<Origin> {
    origin_among(ancestors(door))
}

/// The origin of a door that descends from `top`, looking no further up than that.
pub fn origin_below(door: u32, top: u32) -> Option<Origin> {
    let chain: Vec<_> = ancestors(door).take_while(|process| process.id.pid != top).collect();
    chain.last().filter(|highest| highest.parent == top)?;
    origin_among(chain.into_iter()).filter(|origin| origin.is_agent)
}

/// The agent of a door that has ended, told from those of its ancestors that have not.
pub fn agent_among(ancestors: &[ProcessId]) -> Option<ProcessId> {
    let alive =
        ancestors.iter().filter_map(|id| process::inspect(id.pid).filter(|it| it.id == *id));
    let in_its_place = process::inspect(std::process::id());
    let origin = origin_among(in_its_place.into_iter().chain(alive))?;
    origin.is_agent.then_some(origin.process)
}

/// The process as a door that stands alone.
pub fn alone(pid: u32) -> Option<Origin> {
    origin_among(ancestors(pid).take(1))
}

fn origin_among(mut ancestors: impl Iterator<Item = Process>) -> Option<Origin> {
    let mut found = Origin { process: ancestors.next()?.id, is_agent: false, route: String::new() };
    let mut route = String::new();
    for ancestor in ancestors {
        let role = role_of(&ancestor);
        if matches!(role, ProcessRole::Other | ProcessRole::Script) {
            found = Origin { process: ancestor.id, is_agent: true, route: route.clone() };
        }
        if !matches!(role, ProcessRole::Launcher | ProcessRole::Script) {
            break;
        }
        route += &ancestor.name;
        route.push('/');
    }
    Some(found)
}

/// Whether the process descends from an agent other than through a person's terminal.
/// One that cannot be examined counts as an agent's.
pub fn acts_for_an_agent(pid: u32, is_agent: impl Fn(&ProcessId) -> bool) -> bool {
    let mut examined = false;
    for process in ancestors(pid) {
        examined = true;
        if is_agent(&process.id) {
            return true;
        }
        if process.has_terminal && role_of(&process) == ProcessRole::InteractiveShell {
            return false;
        }
    }
    !examined
}

fn role_of(Process { id, name, .. }: &Process) -> ProcessRole {
    if id.pid == 1 { ProcessRole::NeverAgent } else { role(name, &process::arguments(id.pid)) }
}

fn role(name: &str, arguments: &[String]) -> ProcessRole {
    // A login shell's name starts with a dash, and npm rewrites its title to `npm exec ...`.
    let program = |word: &str| {
        let word = word.rsplit('\\').next().unwrap_or(word);
        let file = word.split(' ').next().and_then(|path| path.rsplit('/').next());
        file.unwrap_or_default().trim_start_matches('-').to_owned()
    };
    let invoked = arguments.first().map_or_else(|| program(name), |word| program(word));
    let rest = arguments.get(1..).unwrap_or_default();
    match invoked.as_str() {
        "cmd" => return cmd_role(rest),
        "powershell" | "pwsh" => return powershell_role(rest),
        // macOS keeps the arguments of another user's process to itself.
        name if SHELLS.contains(&name) && arguments.is_empty() => return ProcessRole::Launcher,
        name if SHELLS.contains(&name) => return shell_role(rest),
        _ => {}
    }
    let script = rest.first().map(|word| program(word)).unwrap_or_default();
    // `doctor --live` plays the agent, so that its canaries join no real session.
    let options = rest.iter().take_while(|word| *word != "--");
    if invoked == "sneck"
        && options.filter(|word| ["doctor", "--live"].contains(&word.as_str())).count() == 2
    {
        ProcessRole::Other
    } else if LAUNCHERS.contains(&invoked.as_str())
        || matches!(script.as_str(), "npx" | "npx-cli.js" | "mcp_stdio_watchdog.py")
    {
        ProcessRole::Launcher
    } else if NEVER_AGENTS.iter().any(|start| name.starts_with(start)) {
        ProcessRole::NeverAgent
    } else {
        ProcessRole::Other
    }
}

fn shell_role(arguments: &[String]) -> ProcessRole {
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "--init-file" | "--rcfile" | "--init-command" | "-C" | "-o" | "-O" => {
                words.next();
            }
            "--command" => return ProcessRole::Launcher,
            _ if word.starts_with("--") => {}
            _ if word.starts_with('-') && word.contains('c') => return ProcessRole::Launcher,
            _ if word.starts_with(['-', '+']) => {}
            _ => return ProcessRole::Script,
        }
    }
    ProcessRole::InteractiveShell
}

fn cmd_role(arguments: &[String]) -> ProcessRole {
    let start = |word: &String| word.get(..2).unwrap_or_default().to_ascii_lowercase();
    match arguments.iter().map(start).find(|it| it == "/c" || it == "/k").as_deref() {
        Some("/c") => ProcessRole::Launcher,
        _ => ProcessRole::InteractiveShell,
    }
}

/// Its options can be shortened, and written in any case.
fn powershell_role(arguments: &[String]) -> ProcessRole {
    for word in arguments.iter().map(|word| word.to_ascii_lowercase()) {
        let stands_for = |option: &str, least| word.len() > least && option.starts_with(&word);
        if stands_for("-noexit", 3) {
            break;
        } else if stands_for("-command", 1) || stands_for("-encodedcommand", 1) || word == "-ec" {
            return ProcessRole::Launcher;
        } else if stands_for("-file", 1) || word.ends_with(".ps1") {
            return ProcessRole::Script;
        }
    }
    ProcessRole::InteractiveShell
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_whose_arguments_are_hidden_is_not_taken_for_a_persons() {
        assert_eq!(role("zsh", &[]), ProcessRole::Launcher);
        assert_eq!(role("login", &[]), ProcessRole::NeverAgent);
    }

    #[test]
    fn processes_are_told_apart_by_name_and_arguments() {
        for (name, line, expected) in [
            ("bash", "-bash", ProcessRole::InteractiveShell),
            (
                "bash",
                "/bin/bash|--init-file|/opt/editor/integration.sh",
                ProcessRole::InteractiveShell,
            ),
            ("zsh", "zsh|-il", ProcessRole::InteractiveShell),
            ("bash", "bash|-lic|sneck hook", ProcessRole::Launcher),
            ("run.sh", "/bin/sh|./run.sh", ProcessRole::Script),
            ("npm exec sneck", "npm exec sneck serve", ProcessRole::Launcher),
            ("node", "node|/usr/bin/npx|-y|x", ProcessRole::Launcher),
            ("node", r"node|C:\Program Files\nodejs\npm\bin\npx-cli.js", ProcessRole::Launcher),
            ("cmd", "cmd|/d|/s|/C|sneck hook", ProcessRole::Launcher),
            ("cmd", "cmd|/k|vars.bat|/c", ProcessRole::InteractiveShell),
            ("pwsh", "pwsh|-NoProfile|-NonInteractive|-Command|x", ProcessRole::Launcher),
            ("pwsh", "pwsh|-noexit|-command|. integration.ps1", ProcessRole::InteractiveShell),
            ("powershell", "powershell|-ExecutionPolicy|Bypass", ProcessRole::InteractiveShell),
            ("powershell", "powershell|-File|run.ps1", ProcessRole::Script),
            ("tmux: server", "tmux|new", ProcessRole::NeverAgent),
            ("node", "node|/usr/bin/gemini", ProcessRole::Other),
            ("claude", "claude|-c", ProcessRole::Other),
            ("sneck", "sneck|doctor|--live", ProcessRole::Other),
            ("sneck", "sneck|run|--|x|doctor|--live", ProcessRole::Launcher),
        ] {
            let arguments: Vec<String> = line.split('|').map(String::from).collect();
            assert_eq!(role(name, &arguments), expected, "{line}");
        }
    }
}
