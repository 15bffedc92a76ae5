//! One entry for each agent.

use super::entry::{Agent, GivenFolders, Hooks, JsonExtension, Skip, Switch, Trust, TrustKind};
use super::tools::ToolKind::*;
use crate::Paths;
use crate::variables::Variable;

const WEEK: u32 = 7 * 24 * 3600;

const CLAUDE_SETTINGS: Paths = &[
    "~/.claude/settings.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    "/etc/claude-code/managed-settings.json",
    "/etc/claude-code/managed-settings.d/*.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.d/*.json",
];
const CLAUDE_MANAGED: Paths = CLAUDE_SETTINGS.split_at(3).1;

const CODEX_SETTINGS: Paths = &[
    "/etc/codex/config.toml",
    "~/.codex/config.toml",
    ".codex/config.toml",
    "/etc/codex/managed_config.toml",
    "/etc/codex/requirements.toml",
];
const CODEX_MANAGED: Paths = &["/etc/codex/requirements.toml"];

const GEMINI_SETTINGS: Paths = &[
    "/etc/gemini-cli/system-defaults.json",
    "/Library/Application Support/GeminiCli/system-defaults.json",
    "~/.gemini/settings.json",
    ".gemini/settings.json",
    "/etc/gemini-cli/settings.json",
    "/Library/Application Support/GeminiCli/settings.json",
];

#[rustfmt::skip]
pub static AGENTS: &[Agent] = &[Agent {
    name: "claude-code",
    title: "Claude Code",
    program: Some("claude"),
    package: Some("@anthropic-ai/claude-code"),
    given_folders: Some(GivenFolders {
        option: "--add-dir",
        files: &["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"],
        pointer: "/permissions/additionalDirectories",
    }),
    folders: &["~/.claude", "~/.claude.json"],
    project_folders: &[".claude"],
    moved_by: &[
        Variable::new("CLAUDE_CONFIG_DIR", "~/.claude"),
        Variable::new("CLAUDE_CONFIG_DIR", "~/.claude.json").below(".claude.json"),
    ],
    keys: &[
        "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK", "CLAUDE_CODE_OAUTH_TOKEN",
    ],
    logins: &["~/.claude/.credentials.json"],
    tokens: &["~/.claude.json.backup*", "~/.claude/backups"],
    settings: &[
        "**/.claude/settings.json", "**/.claude/settings.local.json", "**/.claude/hooks", "**/.claude/.config.json",
        "**/.claude.json", "**/.mcp.json", "**/managed-settings.json", "**/managed-mcp.json", "/etc/claude-code",
        "/Library/Application Support/ClaudeCode",
    ],
    extensions: &["**/.claude/skills", "**/.claude/commands", "**/.claude/agents", "**/.claude/plugins"],
    instructions: &["**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude", "**/.mcp.json"],
    notes: &["~/.claude/plans", "~/.claude/todos", "~/.claude/tasks", "~/.claude/projects/*/memory"],
    scratch: &["**/.claude/plans", "**/.claude/todos", "**/.claude/worktrees"],
    loaded: &[
        "settings.json", "settings.local.json", ".claude.json", "hooks", "plugins", "skills", "agents", "commands",
    ],
    overrides: &[".config.json"],
    sourced: &["shell-snapshots", "session-env"],
    servers: &["~/.claude.json", ".mcp.json"],
    expands_variables: true,
    skills: Some("~/.claude/skills"),
    add_server: Some("claude mcp add --scope user NAME --"),
    hooks: Some(Hooks {
        host: "claude",
        longest_timeout: WEEK,
        file: "~/.claude/settings.json",
        grouped: true,
        ignored_with: &[JsonExtension::Comments],
        deciding: &["PreToolUse", "PreSkillShellCommand"],
        reporting: &["PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
        fail_closed: Some(("onFailure", r#""block""#)),
        switches: &[
            Switch::new("disableAllHooks", Some(true), CLAUDE_SETTINGS).over_managed(CLAUDE_MANAGED),
            Switch::new("allowManagedHooksOnly", Some(true), CLAUDE_MANAGED).over_managed(&[]),
            Switch::new("strictPluginOnlyCustomization", None, CLAUDE_MANAGED).over_managed(&[]),
        ],
        skipped_by: &[
            Skip::Flag("--bare --safe-mode --restricted"),
            Skip::Option("--setting-sources", "!*user*"),
            // Settings can be checked only if they are spelled out, not in a file.
            Skip::Option("--settings --managed-settings", r"!{* *allhooks* *hooksonly* *pluginonly* *\u*"),
            Skip::Option("--settings --managed-settings", r#"*"claude_co* *"sneck_* *"home"*"#),
            Skip::Variable("CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE CLAUDE_CODE_RESTRICTED", "1 true yes on"),
            Skip::Variable("CLAUDE_CODE_USE_COWORK_PLUGINS", "1 true yes on"),
            // It is run in each hook's place.
            Skip::Variable("CLAUDE_CODE_SHELL_PREFIX", "*"),
        ],
        layers: CLAUDE_SETTINGS,
        managed: CLAUDE_MANAGED,
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "Bash Monitor"),
        (Read, "NotebookRead Read"),
        (Search, "Grep LSP"),
        (List, "LS"),
        (Glob, "Glob"),
        (Put, "Write"),
        (Edit, "Edit MultiEdit NotebookEdit"),
        (Fetch, "WebFetch"),
        (WebSearch, "WebSearch"),
        (InlineCode, "PowerShell REPL"),
        (Housekeeping, "Agent AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode \
             EnterWorktree ExitPlanMode KillBash KillShell ListMcpResourcesTool ProposeGoal \
             ProposeSkills PushNotification ReadNotifications RefreshMcpTools ReportFindings \
             ScheduleWakeup SendMessage Skill SlashCommand StructuredOutput Task TaskCreate TaskGet \
             TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite \
             ToolSearch Workflow"),
    ],
    example: r#"{
  "numStartups": 3,
  "projects": {
    "/srv/app": {
      "mcpServers": {
        "demo": {
          "type": "stdio",
          "command": "demo-server",
          "args": [
            "--root",
            "${HOME}/notes"
          ],
          "env": {}
        }
      }
    }
  }
}
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "codex",
    title: "Codex",
    program: Some("codex"),
    package: Some("@openai/codex"),
    given_folders: Some(GivenFolders { option: "--add-dir", files: &[], pointer: "" }),
    folders: &["~/.codex"],
    project_folders: &[".codex"],
    moved_by: &[Variable::new("CODEX_HOME", "~/.codex")],
    keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    logins: &["~/.codex/auth.json", "~/.codex/.credentials.json"],
    settings: &[
        "**/.codex/config.toml", "**/.codex/*.config.toml", "**/.codex/hooks.json", "**/.codex/rules", "/etc/codex",
    ],
    extensions: &["**/.codex/plugins", "**/.codex/agents"],
    instructions: &["**/AGENTS.override.md", "**/.codex"],
    notes: &["~/.codex/memories"],
    scratch: &["**/.codex/worktrees"],
    loaded: &["config.toml", "hooks.json", ".env", "rules", "plugins", "agents"],
    sourced: &["shell_snapshots"],
    servers: &["~/.codex/config.toml", ".codex/config.toml"],
    skills: Some("~/.codex/skills"),
    add_server: Some("codex mcp add NAME --"),
    hooks: Some(Hooks {
        host: "codex",
        longest_timeout: WEEK,
        file: "~/.codex/hooks.json",
        grouped: true,
        ignored_with: &[JsonExtension::Comments, JsonExtension::Bom],
        trust: Some(Trust { kind: TrustKind::Hash, file: "~/.codex/config.toml" }),
        deciding: &["PreToolUse"],
        reporting: &["PostToolUse", "UserPromptSubmit"],
        fail_closed: Some(("onFailure", r#""block""#)),
        switches: &[
            Switch::new("features.hooks", Some(false), CODEX_SETTINGS),
            Switch::new("features.codex_hooks", Some(false), CODEX_SETTINGS),
            Switch::new("codex_hooks", Some(false), &[]),
            Switch::new("allow_managed_hooks_only", Some(true), CODEX_MANAGED).over_managed(&[]),
        ],
        skipped_by: &[
            // The trust in its hooks is in that config.
            Skip::Flag("--ignore-user-config"),
            Skip::Option("--disable", "*hooks*"),
            Skip::Option("-c --config", "hooks* features*hooks*false*"),
        ],
        layers: &["~/.codex/hooks.json", ".codex/hooks.json"],
        managed: CODEX_MANAGED,
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "container.exec exec_command local_shell shell shell_command"),
        (Type, "write_stdin"),
        (Read, "view_image"),
        (Search, "grep_files"),
        (Patch, "apply_patch"),
        (WebSearch, "web_search"),
        (InlineCode, "js_repl"),
        (Housekeeping, "close_agent list_mcp_resource_templates list_mcp_resources request_user_input \
             resume_agent send_input spawn_agent tool_search update_plan wait_agent"),
    ],
    example: r#"model = "gpt"  # the usual one

[mcp_servers.demo]
command = 'demo-server'  # built locally

[mcp_servers.demo.env]
LEVEL = "debug"
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "gemini",
    title: "Gemini CLI",
    program: Some("gemini"),
    package: Some("@google/gemini-cli"),
    given_folders: Some(GivenFolders {
        option: "--include-directories",
        files: &["~/.gemini/settings.json", ".gemini/settings.json"],
        pointer: "/context/includeDirectories",
    }),
    folders: &["~/.gemini"],
    project_folders: &[".gemini"],
    moved_by: &[
        Variable::new("GEMINI_CLI_HOME", "~/.gemini").below(".gemini"),
        Variable::new("GEMINI_CLI_TRUSTED_FOLDERS_PATH", "~/.gemini/trustedFolders.json"),
        Variable::new("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/etc/gemini-cli/settings.json"),
        Variable::new("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "/etc/gemini-cli/system-defaults.json"),
        Variable::new("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/Library/Application Support/GeminiCli/settings.json"),
        Variable::new("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "/Library/Application Support/GeminiCli/system-defaults.json"),
    ],
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    logins: &["~/.gemini/oauth_creds.json", "~/.gemini/gemini-credentials.json", "~/.gemini/mcp-oauth-tokens.json"],
    settings: &[
        "**/.gemini/settings.json", "**/.gemini/trustedFolders.json", "**/.gemini/trusted_hooks.json",
        "**/.gemini/policies", "/etc/gemini-cli", "/Library/Application Support/GeminiCli",
    ],
    extensions: &["**/.gemini/extensions", "**/.gemini/commands", "**/.gemini/agents"],
    instructions: &["**/GEMINI.md", "**/.gemini"],
    notes: &["~/.gemini/tmp"],
    scratch: &["**/.gemini/tmp"],
    loaded: &[
        "settings.json", "trustedFolders.json", "trusted_hooks.json", ".env", "policies", "extensions", "agents",
        "commands",
    ],
    servers: &["~/.gemini/settings.json", ".gemini/settings.json"],
    expands_variables: true,
    skills: Some("~/.gemini/skills"),
    add_server: Some("gemini mcp add --scope user NAME"),
    hooks: Some(Hooks {
        host: "gemini",
        longest_timeout: WEEK,
        file: "~/.gemini/settings.json",
        grouped: true,
        deciding: &["BeforeTool"],
        reporting: &["AfterTool", "BeforeAgent"],
        units_per_second: 1000,
        switches: &[
            Switch::new("hooksConfig.enabled", Some(false), GEMINI_SETTINGS),
            Switch::new("hooksConfig.disabled", None, GEMINI_SETTINGS),
            Switch::new("hooks.enabled", Some(false), &[]),
            Switch::new("hooks.disabled", None, &[]),
            Switch::new("enableHooks", Some(false), &[]),
        ],
        skipped_by: &[
            Skip::Variable("GEMINI_RESTRICTED_MODE", "true"),
            Skip::Variable("GEMINI_CLI_TRUST_WORKSPACE", "false"),
        ],
        layers: GEMINI_SETTINGS,
        trusted_folders: Some("~/.gemini/trustedFolders.json"),
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "run_shell_command"),
        (Read, "read_file"),
        (ReadMany, "read_many_files"),
        (Search, "grep_search search_file_content"),
        (List, "list_directory"),
        (Glob, "glob"),
        (Put, "write_file"),
        (Edit, "replace"),
        (FetchFromPrompt, "web_fetch"),
        (WebSearch, "google_web_search"),
        (Housekeeping, "activate_skill ask_user cli_help codebase_investigator complete_task enter_plan_mode \
             exit_plan_mode get_internal_docs invoke_agent list_background_processes \
             read_background_output save_memory tracker_add_dependency tracker_create_task \
             tracker_get_task tracker_list_tasks tracker_update_task tracker_visualize update_topic \
             write_todos"),
    ],
    example: r#"{"mcpServers":{"demo":{"command":"demo-server","args":["$HOME"]}},"hooks":{"BeforeTool":[]}}
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "cursor",
    title: "Cursor",
    folders: &["~/.cursor"],
    project_folders: &[".cursor"],
    moved_by: &[Variable::new("CURSOR_CONFIG_DIR", "~/.cursor/cli-config.json").below("cli-config.json")],
    keys: &["CURSOR_API_KEY"],
    settings: &[
        "**/.cursor/hooks.json", "**/.cursor/mcp.json", "**/.cursor/cli.json", "**/.cursor/cli-config.json",
        "/etc/cursor",
    ],
    instructions: &["**/.cursorrules", "**/.cursor"],
    notes: &["~/.cursor/plans"],
    loaded: &["hooks.json", "mcp.json"],
    servers: &["~/.cursor/mcp.json", ".cursor/mcp.json"],
    expands_variables: true,
    skills: Some("~/.cursor/skills"),
    hooks: Some(Hooks {
        host: "cursor",
        file: "~/.cursor/hooks.json",
        version: Some(1),
        typed: false,
        deciding: &["beforeShellExecution", "beforeMCPExecution", "beforeReadFile", "preToolUse"],
        reporting: &["postToolUse", "postToolUseFailure", "beforeSubmitPrompt"],
        fail_closed: Some(("failClosed", "true")),
        // Each event reads the members that are its own.
        canary: r#"{"hook_event_name":"EVENT","conversation_id":"SESSION","cwd":"CWD","command":"COMMAND",
            "file_path":"FILE","tool_name":"Write","tool_input":{"file_path":"FILE"}}"#,
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "Shell run_terminal_cmd"),
        (Search, "ReadLints SemanticSearch codebase_search"),
        (Edit, "EditNotebook StrReplace edit_file search_replace"),
        (Delete, "Delete delete_file"),
        (Patch, "ApplyPatch"),
        (Housekeeping, "AskQuestion CreatePlan SwitchMode todo_write"),
    ],
    example: r#"{
    "mcpServers": {
        "demo": { "args": [], "command": "demo-server" },
        "docs": { "url": "http://127.0.0.1:0/mcp" }
    }
}
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "copilot",
    // One agent, because the editor and the command line share their hook and server files.
    title: "VS Code and Copilot CLI",
    program: Some("copilot"),
    folders: &[
        "~/.copilot", "~/.config/Code/User", "~/Library/Application Support/Code/User",
        "~/.config/Code - Insiders/User", "~/Library/Application Support/Code - Insiders/User",
    ],
    project_folders: &[".vscode"],
    moved_by: &[Variable::new("COPILOT_HOME", "~/.copilot")],
    keys: &["COPILOT_GITHUB_TOKEN"],
    logins: &["~/.config/github-copilot"],
    tokens: &["~/.copilot/config.json"],
    settings: &[
        "**/.vscode/mcp.json", "**/Code/User/mcp.json", "**/Code - Insiders/User/mcp.json", "**/.github/hooks",
        "**/Code/User/profiles/*/mcp.json", "**/Code - Insiders/User/profiles/*/mcp.json",
        "**/.copilot/hooks", "**/.copilot/mcp-config.json", "**/.copilot/config.json",
        "**/.copilot/settings.json", "**/.copilot/settings.local.json",
        "**/.github/copilot/mcp-config.json", "**/.github/copilot/config.json",
        "**/.github/copilot/settings.json", "**/.github/copilot/settings.local.json",
    ],
    editor_settings: &[
        "**/.vscode/settings.json", "**/Code/User/settings.json", "**/Code/User/profiles/*/settings.json",
        "**/Code - Insiders/User/settings.json", "**/Code - Insiders/User/profiles/*/settings.json",
    ],
    instructions: &[
        "**/copilot-instructions.md", "**/.vscode", "**/.github/instructions", "**/.github/prompts",
        "**/.github/agents", "**/.github/skills",
    ],
    notes: &["~/.copilot/session-state"],
    servers: &[
        "~/.config/Code/User/mcp.json", "~/Library/Application Support/Code/User/mcp.json",
        "~/.copilot/mcp-config.json", ".vscode/mcp.json",
        "~/.config/Code/User/profiles/*/mcp.json", "~/Library/Application Support/Code/User/profiles/*/mcp.json",
        "~/.config/Code - Insiders/User/mcp.json", "~/Library/Application Support/Code - Insiders/User/mcp.json",
        "~/.config/Code - Insiders/User/profiles/*/mcp.json",
        "~/Library/Application Support/Code - Insiders/User/profiles/*/mcp.json",
    ],
    expands_variables: true,
    skills: Some("~/.copilot/skills"),
    hooks: Some(Hooks {
        host: "copilot",
        file: "~/.copilot/hooks/sneck.json",
        version: Some(1),
        deciding: &["PreToolUse"],
        reporting: &["PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
        switches: &[
            Switch::new("disableAllHooks", Some(true), &[
                "~/.copilot/hooks/sneck.json", "~/.copilot/settings.json",
                ".github/copilot/settings.json", ".github/copilot/settings.local.json",
            ]),
            Switch::new("chat.useHooks", Some(false), &[]),
            Switch::new("chat.useClaudeHooks", Some(false), &[]),
        ],
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "bash create_and_run_task runInTerminal run_in_terminal"),
        (Type, "send_to_terminal write_bash"),
        (Read, "copilot_getNotebookSummary read_notebook_cell_output view"),
        (Search, "get_changed_files get_errors grep list_code_usages rg semantic_search \
             search_workspace_symbols"),
        (List, "list_dir"),
        (Glob, "file_search"),
        (Put, "create createFile create_file"),
        (Edit, "create_directory edit editFiles edit_notebook_file insert_edit_into_file \
             multi_replace_string_in_file replace_string_in_file"),
        (Fetch, "fetch_webpage open_simple_browser"),
        (Task, "runTests run_task"),
        (InlineCode, "powershell run_notebook_cell run_vscode_command"),
        (Install, "install_extension install_python_packages"),
        (Housekeeping, "get_task_output get_terminal_output kill_terminal list_bash manage_todo_list read_bash \
             report_intent runSubagent stop_bash task terminal_last_command terminal_selection \
             test_failure update_todo"),
    ],
    example: r#"{
	// Asked for once.
	"inputs": [{ "id": "key", "type": "promptString" }],
	"servers": {
		"demo": {
			"command": "demo-server", // local
			"env": { "KEY": "${input:key}" },
		},
	},
}
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "hermes",
    title: "Hermes Agent",
    program: Some("hermes"),
    folders: &["~/.hermes"],
    moved_by: &[Variable::new("HERMES_HOME", "~/.hermes")],
    logins: &["~/.hermes/auth.json"],
    settings: &["**/.hermes/config.yaml", "**/.hermes/shell-hooks-allowlist.json"],
    notes: &["~/.hermes/memories"],
    servers: &["~/.hermes/config.yaml"],
    expands_variables: true,
    skills: Some("~/.hermes/skills"),
    hooks: Some(Hooks {
        host: "hermes",
        file: "~/.hermes/config.yaml",
        typed: false,
        trust: Some(Trust { kind: TrustKind::Allowlist, file: "~/.hermes/shell-hooks-allowlist.json" }),
        deciding: &["pre_tool_call"],
        reporting: &["post_tool_call", "pre_llm_call"],
        fail_closed: Some(("fail_closed", "true")),
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "terminal"),
        (Type, "process"),
        (Search, "search_files"),
        (Patch, "patch"),
        (Fetch, "web_extract"),
        (InlineCode, "execute_code"),
        (Schedule, "cronjob"),
        (Housekeeping, "clarify delegate_task memory session_search skill_view skills_list todo"),
    ],
    example: r#"# Tools
mcp_servers:
  demo:
    args:
    - --port  # any free one
    - 8080
    command: demo-server
hooks:
  post_tool_call:
    - command: ~/bin/format.sh
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "claude-desktop",
    title: "Claude Desktop",
    folders: &["~/Library/Application Support/Claude", "~/.config/Claude"],
    settings: &["**/claude_desktop_config.json"],
    servers: &[
        "~/Library/Application Support/Claude/claude_desktop_config.json",
        "~/.config/Claude/claude_desktop_config.json",
    ],
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server", "args": ["--fast"] } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "windsurf",
    title: "Windsurf",
    folders: &["~/.codeium/windsurf"],
    settings: &[
        "**/.windsurf/hooks.json", "**/.windsurf/mcp_config.json", "**/.codeium/windsurf/hooks.json",
        "**/.codeium/windsurf/mcp_config.json", "/etc/windsurf",
    ],
    instructions: &["**/.windsurfrules", "**/.windsurf"],
    servers: &["~/.codeium/windsurf/mcp_config.json"],
    expands_variables: true,
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server" }, "docs": { "serverUrl": "http://127.0.0.1:0/mcp" } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "cline",
    title: "Cline",
    folders: &[
        "~/.cline", "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev",
        "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev",
    ],
    moved_by: &[
        Variable::new("CLINE_DIR", "~/.cline"),
        Variable::new("CLINE_MCP_SETTINGS_PATH", "~/.cline/data/settings/cline_mcp_settings.json"),
    ],
    logins: &["~/.cline/data/secrets.json"],
    settings: &["**/cline_mcp_settings.json", "**/.cline/hooks", "**/.clinerules/hooks", "**/Documents/Cline/hooks"],
    instructions: &["**/.clinerules"],
    servers: &[
        "~/.cline/data/settings/cline_mcp_settings.json",
        "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ],
    expands_variables: true,
    example: r#"{ "mcpServers": { "demo": { "transport": { "type": "stdio", "command": "demo-server", "args": ["-v"] }, "disabled": true } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "zed",
    title: "Zed",
    folders: &["~/.config/zed"],
    settings: &["**/.zed/settings.json", "~/.config/zed/settings.json"],
    servers: &["~/.config/zed/settings.json", ".zed/settings.json"],
    example: r#"// Zed settings
{
  "context_servers": {
    "demo": {
      "command": { "path": "demo-server", "args": [ /* none yet */ ] },
    },
  },
}
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "opencode",
    title: "OpenCode",
    program: Some("opencode"),
    folders: &["~/.config/opencode"],
    // This file is read beside the others.
    moved_by: &[Variable::new("OPENCODE_CONFIG", "~/.config/opencode/config.json")],
    logins: &["~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json"],
    tokens: &["~/.config/opencode/config.json"],
    settings: &[
        "**/opencode.json", "**/opencode.jsonc", "**/.opencode/plugin", "**/.opencode/plugins",
        "~/.config/opencode/config.json", "~/.config/opencode/plugin", "~/.config/opencode/plugins",
    ],
    servers: &["~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"],
    expands_variables: true,
    example: r#"{
  "mcp": {
    "demo": { "type": "local", "command": ["demo-server", "{env:HOME}"], "environment": { "A": "1" } }
  }
}
"#,
    ..Agent::UNKNOWN
}];
