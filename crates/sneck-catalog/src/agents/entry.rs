//! What there is to know of an agent.

use super::tools::ToolKind;
use crate::Paths;
use crate::paths::is_in_project;
use crate::variables::Variable;

#[derive(Debug)]
pub struct Agent {
    /// In the log and in policies.
    pub name: &'static str,
    pub title: &'static str,
    /// This on the `PATH`, or any of `folders`, means that it is installed.
    pub program: Option<&'static str>,
    /// In npm's registry, by which `npx` starts it.
    pub package: Option<&'static str>,
    /// The first is its own folder, which holds its state.
    pub folders: Paths,
    pub project_folders: Paths,
    pub moved_by: &'static [Variable],

    /// The variables that hold its key for its model.
    pub keys: &'static [&'static str],
    pub logins: Paths,
    /// Settings that hold tokens, besides the user's own `servers`.
    pub tokens: Paths,

    /// What says what it runs and may do.
    pub settings: Paths,
    /// Mostly harmless, so a change does not ask; yet they can switch hooks off.
    pub editor_settings: Paths,
    /// Skills, commands and plugins, which can bring hooks and programs that no hook sees.
    pub extensions: Paths,
    /// Prompts and rules that it obeys.
    pub instructions: Paths,
    /// Folders for its plans and memories, which it changes unasked.
    pub notes: Paths,
    /// Working files and checkouts in its folders, which it does not obey for lying there.
    pub scratch: Paths,

    /// The names in its own folder that set hooks or name code to run; one without a dot is a
    /// folder. A sandbox gives an agent its folder only if these are known.
    pub loaded: Paths,
    /// Names there that it takes in place of its real settings, if they exist.
    pub overrides: Paths,
    /// Folders there of scripts that each running session reads into its shells.
    pub sourced: Paths,

    pub given_folders: Option<GivenFolders>,
    /// Files that list MCP servers. One folder on the way may be `*`.
    pub servers: Paths,
    /// It fills in `${NAME}` in a server's entry.
    pub expands_variables: bool,
    /// The first of `servers` with one server, `demo`. It runs as a test.
    pub example: &'static str,
    /// Its own command that adds the server NAME, up to that server's command.
    pub add_server: Option<&'static str>,
    /// The folder from which it loads the user's skills.
    pub skills: Option<&'static str>,
    pub hooks: Option<Hooks>,
    /// The names of its built-in tools, separated by spaces.
    pub tools: &'static [(ToolKind, &'static str)],
}

/// How a user gives an agent further folders to work in.
#[derive(Debug)]
pub struct GivenFolders {
    pub option: &'static str,
    /// Settings in JSON.
    pub files: Paths,
    /// The JSON pointer to the list in them.
    pub pointer: &'static str,
}

impl Agent {
    pub(super) const UNKNOWN: Self = Self {
        name: "",
        title: "",
        program: None,
        package: None,
        folders: &[],
        project_folders: &[],
        moved_by: &[],
        keys: &[],
        logins: &[],
        tokens: &[],
        settings: &[],
        editor_settings: &[],
        extensions: &[],
        instructions: &[],
        notes: &[],
        scratch: &[],
        loaded: &[],
        overrides: &[],
        given_folders: None,
        sourced: &[],
        servers: &[],
        expands_variables: false,
        example: "",
        add_server: None,
        skills: None,
        hooks: None,
        tools: &[],
    };

    pub fn settings_with_tokens(&self) -> impl Iterator<Item = &'static str> {
        self.servers.iter().filter(|path| !is_in_project(path)).chain(self.tokens).copied()
    }
}

/// How sneck's hooks are written into an agent's settings.
#[derive(Debug)]
pub struct Hooks {
    /// The value of `sneck hook --host`.
    pub host: &'static str,
    pub file: &'static str,
    /// The agent takes a plugin in place of hooks, and `file` is that.
    pub plugin: Option<Plugin>,
    pub version: Option<u32>,
    /// Each entry stands in an inner list.
    pub grouped: bool,
    /// Each entry says `"type": "command"`.
    pub typed: bool,
    /// Another member that holds the entry's command as well.
    pub also_under: Option<&'static str>,
    /// The events whose hook can refuse a call.
    pub deciding: &'static [&'static str],
    /// The events that tell of a result or a prompt.
    pub reporting: &'static [&'static str],
    /// The member, with its value as JSON, that makes a failed hook refuse the call.
    pub fail_closed: Option<(&'static str, &'static str)>,
    /// It has no such member, but runs the hook in a shell, which can refuse in its place.
    pub shell_refuses: bool,
    /// On Windows. Otherwise its shell there depends on the machine, unless an entry names one.
    pub runs_in_powershell: bool,
    /// Of an entry's `timeout`; 0 if an entry has none.
    pub units_per_second: u32,
    /// In seconds, for a hook that waits for a person. It must be one that the agent is known to
    /// honour: an agent that cuts a hook short may then run the tool.
    pub longest_timeout: u32,
    /// What makes the agent skip the whole file without a word.
    pub ignored_with: &'static [JsonExtension],
    /// Where it notes, by their position and hash, the hooks that its user has agreed to run.
    pub trust: Option<&'static str>,
    pub switches: &'static [Switch],
    /// What starts it without them, besides a variable that moves these files.
    pub skipped_by: &'static [Skip],
    /// The files of settings that it lays over each other, the weakest first.
    pub layers: Paths,
    /// Those in which an administrator can install the hooks for every user.
    pub managed: Paths,
    /// Where it notes the folders that it trusts, if it runs no hook in any other.
    pub trusted_folders: Option<&'static str>,
    /// The event that `doctor --live` sends. `EVENT`, `SESSION` and `CWD` stand for those strings,
    /// `FILE` for a file that no agent may touch, and `COMMAND` for a command that reads it.
    pub canary: &'static str,
}

impl Hooks {
    pub(super) const USUAL: Self = Self {
        host: "",
        file: "",
        plugin: None,
        version: None,
        grouped: false,
        typed: true,
        also_under: None,
        deciding: &[],
        reporting: &[],
        fail_closed: None,
        shell_refuses: false,
        runs_in_powershell: false,
        units_per_second: 1,
        longest_timeout: 300,
        ignored_with: &[],
        trust: None,
        switches: &[],
        skipped_by: &[],
        layers: &[],
        managed: &[],
        trusted_folders: None,
        canary: r#"{"hook_event_name":"EVENT","session_id":"SESSION","cwd":"CWD",
            "tool_name":"Bash","tool_input":{"command":"COMMAND"}}"#,
    };

    /// Every plugin sends Claude Code's events.
    pub(super) const PLUGIN: Self =
        Self { plugin: Some(Plugin::ONE_FILE), deciding: &["PreToolUse"], ..Self::USUAL };

    pub fn events(&self) -> impl Iterator<Item = &'static str> {
        self.deciding.iter().chain(self.reporting).copied()
    }

    /// Each variable that starts the agent without them, with its values.
    pub fn skipping_variables(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let listed = self.skipped_by.iter().filter_map(|skip| match *skip {
            Skip::Variable(names, values) => Some((names, values)),
            _ => None,
        });
        listed.flat_map(|(names, values)| names.split(' ').map(move |name| (name, values)))
    }
}

/// What strict JSON does not allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JsonExtension {
    /// And trailing commas.
    Comments,
    Bom,
}

/// Its files lie in the agent's own folder.
#[derive(Clone, Copy, Debug)]
pub struct Plugin {
    pub manifest: Option<&'static str>,
    /// The settings that must list it under `plugins.enabled`.
    pub enabled_in: Option<&'static str>,
    /// The settings, and the list in them, in which an item that names it turns it off.
    pub disabled_in: Option<(&'static str, &'static str)>,
    /// Folders that each stand in for the agent's own, and need the plugin too.
    pub profiles: Option<&'static str>,
}

impl Plugin {
    pub(super) const ONE_FILE: Self =
        Self { manifest: None, enabled_in: None, disabled_in: None, profiles: None };

    /// Whether this item of the list in `disabled_in` may do so. Pi's has patterns after a `!`.
    pub fn is_disabled_by(item: &str) -> bool {
        item.contains("sneck") && !item.starts_with('+')
            || item.starts_with('!') && item.contains('*')
    }
}

/// A setting that turns hooks off. No agent may add it to any file of settings.
#[derive(Debug)]
pub struct Switch {
    /// With dots between its keys.
    pub key: &'static str,
    /// `None` for any value, such as a list of the commands of disabled hooks.
    pub off: Option<bool>,
    /// Where `doctor` looks for it, the weakest first. One name on the way may hold a `*`.
    pub files: Paths,
    /// Those of them in which it also turns off an administrator's hooks.
    pub over_managed: Paths,
}

impl Switch {
    pub(super) const fn new(key: &'static str, off: Option<bool>, files: Paths) -> Self {
        Self { key, off, files, over_managed: files }
    }

    pub(super) const fn over_managed(self, over_managed: Paths) -> Self {
        Self { over_managed, ..self }
    }
}

/// A way to start an agent without its hooks. Names are separated by spaces, and so are the values
/// that do it: lower-case patterns with `*`, or with `!` first for every value that does not match.
#[derive(Debug)]
pub enum Skip {
    Flag(&'static str),
    Option(&'static str, &'static str),
    Variable(&'static str, &'static str),
}
