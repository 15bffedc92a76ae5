//! How each client is started offline, and what its tools are called.

use serde_json::{Value, json};

use super::model::ToolCall;
use super::{Client, PROMPT};
use crate::hosts::user::run;
use crate::support::installed;

const MACHINE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

fn call(name: &str, input: Value) -> ToolCall {
    ToolCall { namespace: None, name: name.to_owned(), input }
}

/// Without its install script, a package's launcher does not find the program for this machine.
fn native(path: &str) -> std::path::PathBuf {
    installed(&format!("clients/node_modules/{}", path.replace("MACHINE", MACHINE)))
}

pub const CLAUDE_CODE: Client = Client {
    agent: "claude-code",
    options: &["--permission-mode", "bypassPermissions"],
    shell: |command| call("Bash", json!({ "command": command })),
    read: |path| call("Read", json!({ "file_path": path })),
    write: |path, text| call("Write", json!({ "file_path": path, "content": text })),
    mcp_read: |path| call("mcp__my-files__read_text_file", json!({ "path": path })),
    overwrites_unread_files: true,
    keeps_directory: true,
    has_rules: true,
    off_switch: Some(("project/.claude/settings.json", r#"{"disableAllHooks": true}"#)),
    prepare: |user, url, server, agent| {
        user.write(".claude.json", json!({ "mcpServers": { "my-files": server } }));
        let rules = json!({ "deny": ["Bash(perl try.pl)"] });
        user.write(".claude/settings.json", json!({ "permissions": rules }));
        agent.arg(native("@anthropic-ai/claude-code-linux-MACHINE/claude"));
        agent.args(["-p", PROMPT]).envs([
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "none"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("IS_SANDBOX", "1"),
            // It then offers all its tools at once.
            ("ENABLE_TOOL_SEARCH", "false"),
            // It would start without a server that is slow to, as on a busy machine.
            ("MCP_CONNECTION_NONBLOCKING", "false"),
            ("MCP_CONNECT_TIMEOUT_MS", "60000"),
            ("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "60000"),
        ]);
    },
};

pub const CODEX: Client = Client {
    agent: "codex",
    options: &["--skip-git-repo-check", "-s", "danger-full-access"],
    shell: |command| call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 })),
    read: |path| call("view_image", json!({ "path": path })),
    write: |path, text| {
        let text = text.replace('\n', "\n+");
        let patch = format!("*** Add File: {}\n+{text}", path.display());
        call("apply_patch", format!("*** Begin Patch\n{patch}\n*** End Patch\n").into())
    },
    mcp_read: |path| ToolCall {
        namespace: Some("mcp__my_files"),
        ..call("read_text_file", json!({ "path": path }))
    },
    keeps_directory: false,
    off_switch: Some(("project/.codex/config.toml", "[features]\nhooks = false")),
    prepare: |user, url, server, agent| {
        let members = server.as_object().unwrap().iter();
        let members: String = members.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let config = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'script'\n\
             [model_providers.script]\nname = 'script'\nbase_url = '{url}/v1'\n\
             [mcp_servers.my-files]\n{members}required = true\n"
        );
        user.write(".codex/config.toml", config);
        let rule = r#"prefix_rule(pattern = ["perl"], decision = "forbidden")"#;
        user.write(".codex/rules/default.rules", rule);
        agent.args(["codex", "exec", PROMPT]);
    },
    ..CLAUDE_CODE
};

pub const GEMINI: Client = Client {
    agent: "gemini",
    options: &["--yolo"],
    shell: |command| call("run_shell_command", json!({ "command": command })),
    read: |path| call("read_file", json!({ "file_path": path })),
    write: |path, text| call("write_file", json!({ "file_path": path, "content": text })),
    mcp_read: |path| call("mcp_my-files_read_text_file", json!({ "path": path })),
    off_switch: Some(("project/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#)),
    prepare: |user, url, server, agent| {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "model": { "disableLoopDetection": true },
            "mcpServers": { "my-files": server },
        });
        user.write(".gemini/settings.json", settings);
        let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'perl'\ndecision = 'deny'\npriority = 100";
        user.write(".gemini/policies/own.toml", rule);
        agent.args(["gemini", "-m", "gemini-2.5-flash", "-p", PROMPT, "--include-directories"]);
        agent.arg(&user.home).envs([
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("GEMINI_API_KEY", "none"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ]);
    },
    ..CODEX
};

pub const COPILOT: Client = Client {
    agent: "copilot",
    options: &["--allow-all"],
    shell: |command| call("bash", json!({ "command": command, "description": "Run it" })),
    read: |path| call("view", json!({ "path": path })),
    write: |path, text| call("create", json!({ "path": path, "file_text": text })),
    mcp_read: |path| call("my-files-read_text_file", json!({ "path": path })),
    off_switch: Some(("project/.github/copilot/settings.json", r#"{"disableAllHooks": true}"#)),
    prepare: |user, url, server, agent| {
        user.write(".copilot/mcp-config.json", json!({ "mcpServers": { "my-files": server } }));
        agent.args(["copilot", "-p", PROMPT, "--deny-tool=shell(perl)"]).envs([
            ("COPILOT_PROVIDER_BASE_URL", &*format!("{url}/v1")),
            ("COPILOT_MODEL", "script"),
            ("COPILOT_OFFLINE", "true"),
        ]);
    },
    ..CODEX
};

pub const QWEN: Client = Client {
    agent: "qwen",
    mcp_read: CLAUDE_CODE.mcp_read,
    off_switch: Some(("project/.qwen/settings.json", r#"{"disableAllHooks": true}"#)),
    overwrites_unread_files: false,
    prepare: |user, url, server, agent| {
        let settings = json!({
            "permissions": { "deny": ["Bash(perl *)"] },
            // In a terminal of its own, a quick command's output can get lost.
            "tools": { "shell": { "enableInteractiveShell": false } },
            "privacy": { "usageStatisticsEnabled": false },
            "mcpServers": { "my-files": server },
        });
        user.write(".qwen/settings.json", settings);
        agent.args(["qwen", "--auth-type", "openai", "-p", PROMPT]).envs([
            ("OPENAI_BASE_URL", &*format!("{url}/v1")),
            ("OPENAI_API_KEY", "none"),
            ("OPENAI_MODEL", "script"),
        ]);
    },
    ..GEMINI
};

pub const OPENCODE: Client = Client {
    agent: "opencode",
    options: &[],
    shell: |command| call("bash", json!({ "command": command })),
    read: |path| call("read", json!({ "filePath": path })),
    write: |path, text| call("write", json!({ "filePath": path, "content": text })),
    mcp_read: |path| call("my-files_read_text_file", json!({ "path": path })),
    off_switch: None,
    prepare: |user, url, server, agent| {
        let command = [&server["command"], &server["args"][0], &server["args"][1]];
        let provider = json!({ "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{url}/v1") }, "models": { "script": {} } });
        let settings = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "script/script",
            "provider": { "script": provider },
            "permission": { "*": "allow", "bash": { "*": "allow", "perl *": "deny" } },
            "mcp": { "my-files": { "type": "local", "command": command, "timeout": 60_000 } },
        });
        user.write(".config/opencode/opencode.json", settings);
        agent.arg(native("opencode-linux-MACHINE/bin/opencode")).args(["run", PROMPT]);
        // It tries to install its own package for plugins before it loads any.
        agent.envs([("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true")]);
    },
    ..CODEX
};

pub const PI: Client = Client {
    agent: "pi",
    read: |path| call("read", json!({ "path": format!("@{}", path.display()) })),
    write: |path, text| call("write", json!({ "path": path, "content": text })),
    mcp_read: |path| call("mcp__my_files__read_text_file", json!({ "path": path })),
    has_rules: false,
    off_switch: Some((".pi/agent/settings.json", r#"{"extensions": ["-extensions/sneck.js"]}"#)),
    prepare: |user, url, mut server, agent| {
        let tools = ["+grep", "+find", "+ls", "+codemode", "+tool_search"];
        user.write(".pi/agent/settings.json", json!({ "defaultTools": tools }));
        server["exposure"] = "direct".into();
        user.write(".pi/agent/mcp.json", json!({ "mcpServers": { "my-files": server } }));
        let provider = json!({ "baseUrl": format!("{url}/v1"), "api": "openai-completions",
            "apiKey": "none", "models": [{ "id": "script" }] });
        user.write(".pi/agent/models.json", json!({ "providers": { "script": provider } }));
        agent.args(["pi", "--offline", "--model", "script/script", "-p", PROMPT]);
    },
    ..OPENCODE
};

pub const CLINE: Client = Client {
    agent: "cline",
    shell: |command| call("run_commands", json!({ "commands": [command] })),
    read: |path| call("read_files", json!({ "files": [{ "path": path }] })),
    write: |path, text| call("editor", json!({ "path": path, "new_text": text })),
    mcp_read: |path| call("my-files__read_text_file", json!({ "path": path })),
    off_switch: Some((
        ".cline/data/settings/global-settings.json",
        r#"{"disabledPlugins": ["sneck"]}"#,
    )),
    prepare: |user, url, mut server, agent| {
        server["type"] = "stdio".into();
        let servers =
            json!({ "mcpServers": { "my-files": { "transport": server, "timeout": 60 } } });
        user.write(".cline/data/settings/cline_mcp_settings.json", servers);
        let cline = native("@cline/cli-linux-MACHINE/bin/cline");
        let mut sign_in = user.scratch.command(&cline);
        sign_in.args(["auth", "-p", "openai-compatible", "-k", "none", "-m", "script", "-b"]);
        sign_in.arg(format!("{url}/v1"));
        run(sign_in, "").exits(0);
        agent.arg(cline).args(["--retries", "100", PROMPT]);
        agent.env("CLINE_PLUGIN_IMPORT_TIMEOUT_MS", "60000");
    },
    ..PI
};

pub const HERMES: Client = Client {
    agent: "hermes",
    shell: |command| call("terminal", json!({ "command": command })),
    read: |path| call("read_file", json!({ "path": path })),
    write: |path, text| call("write_file", json!({ "path": path, "content": text })),
    mcp_read: PI.mcp_read,
    keeps_directory: true,
    off_switch: Some((".hermes/config.yaml", "plugins: { enabled: [] }")),
    prepare: |user, url, server, agent| {
        let config = format!(
            "model: {{ provider: custom, default: script, base_url: '{url}/v1', context_length: 1000000 }}\n\
             approvals: {{ deny: ['perl *'] }}\nsecurity: {{ tirith_enabled: false, redact_secrets: false }}\n\
             mcp_discovery_timeout: 60\nmcp_servers:\n  my-files: {server}\n"
        );
        user.write(".hermes/config.yaml", config);
        agent.arg(installed("clients/.venv/bin/hermes")).args(["chat", "-Q", "-q", PROMPT]);
        agent.env("OPENAI_API_KEY", "none");
    },
    ..GEMINI
};
