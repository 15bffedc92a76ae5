//! The arguments of the catalog's built-in tools. Examples: `native.examples`.
//!
//! Their arguments are found by the keys of `keys.rs`. A tool that is not listed is described like
//! an MCP tool, by its name.

use std::collections::HashMap;
use std::sync::LazyLock;

use sneck_catalog::{AGENTS, ToolKind};

use super::{Spellings, index};

/// The keys, exactly as spelled, that move a tool out of the current directory. The agent may
/// ignore any other, so a folder under one is judged beside that directory and not in its place.
pub const FOLDER_KEYS: Spellings<&str> = &[
    ("cwd", "Shell run_command"),
    ("dir_path", "glob grep_search list_directory run_shell_command search_file_content"),
    ("path", "Glob Grep LS find glob grep grep_files list_dir ls rg search_files"),
    ("filePath", "LSP lsp"),
    ("file_path", "read_code"),
    ("target_directory", "Glob"),
    ("workdir", "container.exec exec_command local_shell shell shell_command terminal"),
    ("working_directory", "Shell"),
];

pub fn takes_folder_under(name: &str, key: &str) -> bool {
    FOLDER_KEYS.iter().any(|(known, names)| *known == key && names.split(' ').any(|it| it == name))
}

/// On Windows these are PowerShell, unless the user has chosen Git Bash.
pub const TERMINALS: &str = "Shell create_and_run_task exec_command runInTerminal run_command \
    run_commands run_in_terminal run_shell_command run_terminal_cmd shell_command";

/// The keys under which a `Type` tool takes its text.
pub const TYPED_KEYS: &[&str] = &["chars", "command", "data", "input"];

/// The keys under which a `Patch` tool takes its patch.
pub const PATCH_KEYS: &[&str] = &["command", "input", "patch", "patchtext"];

pub fn find(name: &str) -> Option<ToolKind> {
    static BY_NAME: LazyLock<HashMap<&str, ToolKind>> =
        LazyLock::new(|| AGENTS.iter().flat_map(|agent| index(agent.tools)).collect());
    BY_NAME.get(name).copied().filter(|kind| *kind != ToolKind::General)
}
