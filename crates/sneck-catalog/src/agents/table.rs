//! One entry for each agent.

use super::entry::{Agent, GivenFolders, Hooks, JsonExtension, Plugin, Skip, Switch};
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

const QWEN_SETTINGS: Paths = &[
    "/etc/qwen-code/system-defaults.json",
    "/Library/Application Support/QwenCode/system-defaults.json",
    "~/.qwen/settings.json",
    ".qwen/settings.json",
    "/etc/qwen-code/settings.json",
    "/Library/Application Support/QwenCode/settings.json",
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
        Variable::new("ProgramFiles", "/etc/claude-code").below("ClaudeCode"),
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
        (Shell, "Bash Monitor PowerShell"),
        (Read, "NotebookRead Read"),
        (Search, "Grep LSP"),
        (List, "LS"),
        (Glob, "Glob"),
        (Put, "Write"),
        (Edit, "Edit MultiEdit NotebookEdit"),
        (Fetch, "WebFetch"),
        (WebSearch, "WebSearch"),
        (InlineCode, "REPL"),
        (General, "ExitWorktree ReadMcpResourceTool"),
        (Housekeeping, "Agent AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode \
             EnterWorktree ExitPlanMode KillBash KillShell ListAgents ListMcpResourcesTool ProposeGoal \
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
    moved_by: &[
        Variable::new("CODEX_HOME", "~/.codex"),
        Variable::new("ProgramData", "/etc/codex").below("OpenAI/Codex"),
    ],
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
        runs_in_powershell: true,
        longest_timeout: WEEK,
        file: "~/.codex/hooks.json",
        grouped: true,
        ignored_with: &[JsonExtension::Comments, JsonExtension::Bom],
        trust: Some("~/.codex/config.toml"),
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
        layers: &[
            "/etc/codex/hooks.json", "/etc/codex/config.toml", "~/.codex/hooks.json", "~/.codex/config.toml",
            ".codex/hooks.json", ".codex/config.toml", "/etc/codex/requirements.toml",
        ],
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
        (General, "read_mcp_resource"),
        (Housekeeping, "close_agent list_agent_models list_mcp_resource_templates list_mcp_resources request_user_input \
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
        Variable::new("ProgramData", "/etc/gemini-cli").below("gemini-cli"),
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
        runs_in_powershell: true,
        longest_timeout: WEEK,
        file: "~/.gemini/settings.json",
        grouped: true,
        deciding: &["BeforeTool"],
        reporting: &["AfterTool", "BeforeAgent"],
        shell_refuses: true,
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
    moved_by: &[
        Variable::new("CURSOR_CONFIG_DIR", "~/.cursor/cli-config.json").below("cli-config.json"),
        Variable::new("ProgramData", "/etc/cursor").below("Cursor"),
    ],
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
        runs_in_powershell: true,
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
    package: Some("@github/copilot"),
    given_folders: Some(GivenFolders { option: "--add-dir", files: &[], pointer: "" }),
    folders: &[
        "~/.copilot", "~/.config/Code/User", "~/Library/Application Support/Code/User",
        "~/.config/Code - Insiders/User", "~/Library/Application Support/Code - Insiders/User",
    ],
    project_folders: &[".vscode"],
    moved_by: &[
        Variable::new("COPILOT_HOME", "~/.copilot"),
        Variable::new("APPDATA", "~/.config/Code").below("Code"),
        Variable::new("APPDATA", "~/.config/Code - Insiders").below("Code - Insiders"),
        Variable::new("LOCALAPPDATA", "~/.config/github-copilot").below("github-copilot"),
        Variable::new("ProgramData", "/etc/github-copilot").below("GitHub/Copilot"),
    ],
    keys: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
    logins: &["~/.config/github-copilot"],
    tokens: &["~/.copilot/config.json"],
    settings: &[
        "**/.vscode/mcp.json", "**/Code/User/mcp.json", "**/Code - Insiders/User/mcp.json", "**/.github/hooks",
        "**/Code/User/profiles/*/mcp.json", "**/Code - Insiders/User/profiles/*/mcp.json",
        "**/.copilot/hooks", "**/.copilot/mcp-config.json", "**/.copilot/config.json",
        "**/.copilot/settings.json", "**/.copilot/settings.local.json", "**/.copilot/permissions-config.json",
        "/etc/github-copilot",
        "**/.github/copilot/mcp-config.json", "**/.github/copilot/config.json",
        "**/.github/copilot/settings.json", "**/.github/copilot/settings.local.json",
    ],
    extensions: &["**/.copilot/installed-plugins", "**/.copilot/extensions", "**/.github/extensions"],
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
        runs_in_powershell: true,
        file: "~/.copilot/hooks/sneck.json",
        // As an administrator's hook, an entry without this would stop every prompt.
        also_under: Some("bash"),
        version: Some(1),
        deciding: &["PreToolUse"],
        reporting: &["PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
        switches: &[
            Switch::new("disableAllHooks", Some(true), &[
                "~/.copilot/settings.json", ".claude/settings.json", ".claude/settings.local.json",
                ".github/copilot/settings.json", ".github/copilot/settings.local.json", "~/.copilot/hooks/sneck.json",
            ]).over_managed(&[]),
            Switch::new("chat.useHooks", Some(false), &[]),
            Switch::new("chat.useClaudeHooks", Some(false), &[]),
        ],
        layers: &[
            "/etc/github-copilot/policy.d/*.json", "~/.copilot/hooks/*.json", "~/.copilot/settings.json",
            ".github/hooks/*.json", ".claude/settings.json", ".claude/settings.local.json",
            ".github/copilot/settings.json", ".github/copilot/settings.local.json",
        ],
        managed: &["/etc/github-copilot/policy.d/*.json"],
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "bash create_and_run_task powershell runInTerminal run_in_terminal"),
        (Type, "send_to_terminal write_bash write_powershell"),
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
        (InlineCode, "run_notebook_cell run_vscode_command"),
        (Install, "install_extension install_python_packages"),
        // From Copilot CLI it comes as `session_sql`; another agent's tool of this name may reach any database.
        (General, "sql"),
        (Housekeeping, "fetch_copilot_cli_documentation get_task_output get_terminal_output kill_terminal \
             list_agents list_bash list_powershell manage_todo_list read_agent read_bash read_powershell report_intent runSubagent \
             session_sql session_store_sql skill stop_bash stop_powershell task task_complete terminal_last_command \
             terminal_selection test_failure update_todo write_agent"),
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
    moved_by: &[
        Variable::new("HERMES_HOME", "~/.hermes"),
        Variable::new("LOCALAPPDATA", "~/.hermes").below("hermes"),
    ],
    logins: &["~/.hermes/auth.json", "~/.hermes/profiles/*/auth.json"],
    settings: &[
        "**/.hermes/config.yaml", "**/.hermes/shell-hooks-allowlist.json", "**/.hermes/plugins",
        "**/.hermes/profiles/*/config.yaml", "**/.hermes/profiles/*/plugins", "**/.hermes/active_profile",
    ],
    notes: &["~/.hermes/memories", "~/.hermes/profiles/*/memories"],
    servers: &["~/.hermes/config.yaml", "~/.hermes/profiles/*/config.yaml"],
    expands_variables: true,
    skills: Some("~/.hermes/skills"),
    hooks: Some(Hooks {
        host: "hermes",
        file: "~/.hermes/plugins/sneck/__init__.py",
        plugin: Some(Plugin {
            manifest: Some("~/.hermes/plugins/sneck/plugin.yaml"),
            enabled_in: Some("~/.hermes/config.yaml"),
            disabled_in: Some(("~/.hermes/config.yaml", "plugins.disabled")),
            profiles: Some("~/.hermes/profiles/*"),
        }),
        skipped_by: &[
            Skip::Flag("--safe-mode --ignore-user-config"),
            Skip::Variable("HERMES_SAFE_MODE HERMES_IGNORE_USER_CONFIG", "1 true yes on"),
        ],
        ..Hooks::PLUGIN
    }),
    tools: &[
        (Shell, "terminal"),
        (Type, "process"),
        (Search, "search_files"),
        (Patch, "patch"),
        (Fetch, "browser_navigate video_analyze vision_analyze web_extract"),
        (WebSearch, "browser_back browser_click browser_console browser_dialog browser_get_images browser_press \
             browser_scroll browser_snapshot browser_type browser_vision image_generate x_search"),
        (InlineCode, "browser_cdp computer_use execute_code"),
        (Schedule, "cronjob"),
        (Housekeeping, "clarify close_terminal delegate_task memory read_terminal session_search skill_manage \
             skill_view skills_list todo tool_describe"),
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
    name: "qwen",
    title: "Qwen Code",
    program: Some("qwen"),
    package: Some("@qwen-code/qwen-code"),
    given_folders: Some(GivenFolders {
        option: "--include-directories",
        files: &["~/.qwen/settings.json", ".qwen/settings.json"],
        pointer: "/context/includeDirectories",
    }),
    folders: &["~/.qwen"],
    project_folders: &[".qwen"],
    moved_by: &[
        Variable::new("QWEN_HOME", "~/.qwen"),
        Variable::new("QWEN_CODE_SYSTEM_SETTINGS_PATH", "/etc/qwen-code/settings.json"),
        Variable::new("QWEN_CODE_SYSTEM_DEFAULTS_PATH", "/etc/qwen-code/system-defaults.json"),
        Variable::new("ProgramData", "/etc/qwen-code").below("qwen-code"),
    ],
    keys: &["DASHSCOPE_API_KEY"],
    logins: &["~/.qwen/oauth_creds.json", "~/.qwen/mcp-oauth-tokens.json"],
    settings: &[
        "**/.qwen/settings.json", "**/.qwen/trustedFolders.json", "**/.qwen/hooks", "/etc/qwen-code",
        "/Library/Application Support/QwenCode",
    ],
    extensions: &["**/.qwen/extensions", "**/.qwen/commands", "**/.qwen/agents", "**/.qwen/skills"],
    instructions: &["**/QWEN.md", "**/.qwen"],
    notes: &["~/.qwen/tmp", "~/.qwen/plans", "~/.qwen/memories", "~/.qwen/projects/*/memory"],
    scratch: &["**/.qwen/tmp", "**/.qwen/worktrees"],
    servers: &["~/.qwen/settings.json", ".qwen/settings.json"],
    expands_variables: true,
    skills: Some("~/.qwen/skills"),
    add_server: Some("qwen mcp add --scope user NAME"),
    hooks: Some(Hooks {
        host: "qwen",
        file: "~/.qwen/settings.json",
        grouped: true,
        deciding: &["PreToolUse"],
        reporting: &["PostToolUse", "PostToolUseFailure", "UserPromptSubmit"],
        shell_refuses: true,
        switches: &[
            Switch::new("disableAllHooks", Some(true), QWEN_SETTINGS),
            // A project's list holds only for its own hooks.
            Switch::new("hooks.disabled", None, &[
                "/etc/qwen-code/system-defaults.json", "/Library/Application Support/QwenCode/system-defaults.json",
                "~/.qwen/settings.json", "/etc/qwen-code/settings.json", "/Library/Application Support/QwenCode/settings.json",
            ]),
        ],
        skipped_by: &[
            Skip::Flag("--bare --safe-mode"),
            Skip::Variable("QWEN_CODE_SIMPLE QWEN_CODE_SAFE_MODE", "1 true yes on"),
        ],
        layers: QWEN_SETTINGS,
        ..Hooks::USUAL
    }),
    tools: &[
        (Shell, "cmd monitor"),
        (Read, "display_image zoom_image"),
        (Search, "lsp"),
        (Edit, "notebook_edit"),
        (WebSearch, "image_gen"),
        (InlineCode, "exec"),
        (General, "send_message"),
        (Housekeeping, "agent ask_user_question create_sub_session cron_create cron_delete cron_list enter_worktree \
             exit_worktree get_goal loop_wakeup propose_goal record_artifact record_source report_findings \
             request_shutdown structured_output task_create task_list task_stop task_update \
             team_create team_delete team_plan_approval tool_call update_goal workflow \
             ask_user_question_async get_context_remaining list_sub_sessions prune_tool_result \
             search_memory wait_for_user_input wait_sub_sessions"),
    ],
    example: r#"{ "$version": 4, "mcpServers": { "demo": { "command": "demo-server" } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "pi",
    title: "Pi",
    program: Some("pi"),
    package: Some("@earendil-works/pi-coding-agent"),
    folders: &["~/.pi/agent"],
    project_folders: &[".pi"],
    moved_by: &[Variable::new("PI_CODING_AGENT_DIR", "~/.pi/agent")],
    logins: &["~/.pi/agent/auth.json"],
    tokens: &["~/.pi/agent/models.json"],
    settings: &[
        "**/.pi/agent/settings.json", "**/.pi/agent/mcp.json", "**/.pi/agent/models.json", "**/.pi/agent/trust.json",
        "**/.pi/agent/extensions", "**/.pi/settings.json", "**/.pi/mcp.json", "**/.pi/extensions",
    ],
    instructions: &["**/.pi"],
    servers: &["~/.pi/agent/mcp.json", ".pi/mcp.json"],
    expands_variables: true,
    skills: Some("~/.pi/agent/skills"),
    add_server: Some("pi mcp add NAME --"),
    hooks: Some(Hooks {
        host: "pi",
        longest_timeout: WEEK,
        file: "~/.pi/agent/extensions/sneck.js",
        plugin: Some(Plugin { disabled_in: Some(("~/.pi/agent/settings.json", "extensions")), ..Plugin::ONE_FILE }),
        skipped_by: &[Skip::Flag("-ne --no-extensions")],
        ..Hooks::PLUGIN
    }),
    tools: &[
        (List, "ls"),
        (Glob, "find"),
        // Its script reaches nothing but the other tools, each of which is judged.
        (Housekeeping, "codemode"),
    ],
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server", "exposure": "direct" } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "devin",
    title: "Devin",
    program: Some("devin"),
    folders: &["~/.config/devin"],
    moved_by: &[Variable::new("APPDATA", "~/.config/devin").below("devin")],
    settings: &[
        "~/.config/devin/config.json", "~/.config/devin/mcp_config.json", "**/.devin/config*.json",
        "**/.devin/mcp_config*.json", "**/.devin/hooks*.json",
    ],
    instructions: &["**/.devin"],
    servers: &[
        "~/.config/devin/mcp_config.json", "~/.config/devin/config.json", ".devin/mcp_config.json",
        ".devin/config.json", ".devin/config.local.json",
    ],
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server" } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "claude-desktop",
    title: "Claude Desktop",
    folders: &[
        "~/Library/Application Support/Claude", "~/.config/Claude", "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc",
    ],
    moved_by: &[Variable::new("APPDATA", "~/.config/Claude").below("Claude")],
    settings: &["**/claude_desktop_config.json"],
    servers: &[
        "~/Library/Application Support/Claude/claude_desktop_config.json",
        "~/.config/Claude/claude_desktop_config.json",
        // Installed as a package, it sees this in place of `%APPDATA%`.
        "~/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
    ],
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server", "args": ["--fast"] } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "windsurf",
    title: "Windsurf",
    folders: &["~/.codeium/windsurf"],
    moved_by: &[Variable::new("ProgramData", "/etc/windsurf").below("Windsurf")],
    settings: &[
        "**/.windsurf/hooks.json", "**/.windsurf/mcp_config.json", "**/.codeium/windsurf/hooks.json",
        "**/.codeium/windsurf/mcp_config.json", "/etc/windsurf", "/Library/Application Support/Windsurf",
    ],
    instructions: &["**/.windsurfrules", "**/.windsurf"],
    notes: &["~/.codeium/windsurf/memories"],
    servers: &["~/.codeium/windsurf/mcp_config.json"],
    expands_variables: true,
    hooks: Some(Hooks {
        host: "windsurf",
        runs_in_powershell: true,
        file: "~/.codeium/windsurf/hooks.json",
        typed: false,
        deciding: &["pre_run_command", "pre_read_code", "pre_write_code", "pre_mcp_tool_use"],
        reporting: &["post_run_command", "post_read_code", "post_write_code", "post_mcp_tool_use", "pre_user_prompt"],
        shell_refuses: true,
        // It does not say how long it waits, nor what it does then.
        longest_timeout: 30,
        units_per_second: 0,
        canary: r#"{"agent_action_name":"EVENT","trajectory_id":"SESSION","tool_info":{"cwd":"CWD",
            "command_line":"COMMAND","file_path":"FILE","mcp_tool_name":"read_file","mcp_server_name":"canary",
            "mcp_tool_arguments":{"path":"FILE"}}}"#,
        ..Hooks::USUAL
    }),
    // Its events name no tool; these are their own names, without `pre_`.
    tools: &[(Shell, "run_command"), (Search, "read_code"), (Edit, "write_code")],
    example: r#"{ "mcpServers": { "demo": { "command": "demo-server" }, "docs": { "serverUrl": "http://127.0.0.1:0/mcp" } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "cline",
    title: "Cline",
    program: Some("cline"),
    package: Some("cline"),
    folders: &[
        "~/.cline", "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev",
        "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev",
    ],
    moved_by: &[
        Variable::new("CLINE_DIR", "~/.cline"),
        Variable::new("CLINE_MCP_SETTINGS_PATH", "~/.cline/data/settings/cline_mcp_settings.json"),
    ],
    keys: &["CLINE_API_KEY"],
    logins: &["~/.cline/data/secrets.json", "~/.cline/data/settings/providers.json"],
    settings: &[
        "**/cline_mcp_settings.json", "**/.cline/hooks", "**/.clinerules/hooks", "**/Documents/Cline/hooks",
        "**/.cline/plugins", "**/Documents/Cline/Plugins", "**/.cline/data/settings/global-settings.json",
    ],
    instructions: &["**/.clinerules"],
    servers: &[
        "~/.cline/data/settings/cline_mcp_settings.json",
        "~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        "~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ],
    expands_variables: true,
    hooks: Some(Hooks {
        host: "cline",
        file: "~/.cline/plugins/sneck.js",
        plugin: Some(Plugin {
            disabled_in: Some(("~/.cline/data/settings/global-settings.json", "disabledPlugins")),
            ..Plugin::ONE_FILE
        }),
        // This cannot be set, and after it the tool runs.
        longest_timeout: 3,
        skipped_by: &[Skip::Option("--config", "*")],
        ..Hooks::PLUGIN
    }),
    tools: &[
        (Shell, "run_commands"),
        (Read, "read_files"),
        (Search, "search_codebase"),
        (Edit, "editor"),
        (Fetch, "fetch_web_content"),
        (Housekeeping, "ask_question skills submit_and_exit switch_to_act_mode team_attach_outcome_fragment \
             team_await_runs team_broadcast team_cancel_run team_cleanup team_create_outcome team_finalize_outcome \
             team_list_outcomes team_list_runs team_mission_log team_read_mailbox team_review_outcome_fragment \
             team_run_task team_send_message team_shutdown_teammate team_spawn_teammate team_status team_task \
             ux_verifier"),
    ],
    example: r#"{ "mcpServers": { "demo": { "transport": { "type": "stdio", "command": "demo-server", "args": ["-v"] }, "disabled": true } } }
"#,
    ..Agent::UNKNOWN
}, Agent {
    name: "zed",
    title: "Zed",
    folders: &["~/.config/zed"],
    moved_by: &[Variable::new("APPDATA", "~/.config/zed").below("Zed")],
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
    package: Some("opencode-ai"),
    folders: &["~/.config/opencode", "~/.opencode"],
    project_folders: &[".opencode"],
    moved_by: &[
        // This file is read beside the others.
        Variable::new("OPENCODE_CONFIG", "~/.config/opencode/config.json"),
        Variable::new("ProgramData", "/etc/opencode").below("opencode"),
    ],
    logins: &["~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json"],
    settings: &[
        "**/opencode.json", "**/opencode.jsonc", "**/.opencode/plugin", "**/.opencode/plugins",
        "~/.config/opencode/config.json", "~/.config/opencode/plugin", "~/.config/opencode/plugins", "/etc/opencode",
    ],
    extensions: &[
        "**/.opencode/tool*", "**/.opencode/command*", "~/.config/opencode/tool*", "~/.config/opencode/command*",
    ],
    instructions: &["**/.opencode"],
    servers: &[
        "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc", "~/.config/opencode/config.json",
        "~/.opencode/opencode.json", "~/.opencode/opencode.jsonc", "opencode.json", "opencode.jsonc",
        ".opencode/opencode.json", ".opencode/opencode.jsonc",
    ],
    expands_variables: true,
    skills: Some("~/.config/opencode/skills"),
    hooks: Some(Hooks {
        host: "opencode",
        longest_timeout: WEEK,
        file: "~/.config/opencode/plugins/sneck.js",
        skipped_by: &[Skip::Flag("--pure"), Skip::Variable("OPENCODE_PURE", "1 true")],
        ..Hooks::PLUGIN
    }),
    tools: &[
        (Read, "read"),
        (Put, "write"),
        (Fetch, "webfetch"),
        (WebSearch, "codesearch websearch"),
        (Housekeeping, "invalid plan_enter plan_exit question todoread todowrite"),
    ],
    example: r#"{
  "mcp": {
    "demo": { "type": "local", "command": ["demo-server", "{env:HOME}"], "environment": { "A": "1" } }
  }
}
"#,
    ..Agent::UNKNOWN
}];
