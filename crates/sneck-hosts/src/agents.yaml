# Where each agent keeps its settings, and what sneck puts there.
#
#   signs      any of these paths, or `program` on the PATH, means that the agent is installed
#   servers    files that list MCP servers; a relative path is in the project
#   variables  whether the agent expands ${NAME} in a server's entry
#   hooks      `events` maps each event to the members that its entry gets beside `command`.
#              `grouped` entries stand in an inner list.
#              `ignored_with` lists what makes the agent skip the whole file without a word.
#   skills     the folder from which the agent loads the user's skills
#   add_server the agent's own command that adds the server NAME, up to that server's command
#   switches   settings that turn hooks off when `key` has the value `is`
#   example    the agent's first server file with one server, `demo`; it runs as a test

- name: claude-code
  title: Claude Code
  program: claude
  signs: ["${CLAUDE_CONFIG_DIR:-~/.claude}", ~/.claude.json]
  servers: ["${CLAUDE_CONFIG_DIR:-~}/.claude.json", .mcp.json]
  variables: true
  skills: "${CLAUDE_CONFIG_DIR:-~/.claude}/skills"
  add_server: claude mcp add --scope user NAME --
  hooks:
    host: claude
    file: "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"
    grouped: true
    ignored_with: [comments]
    events:
      PreToolUse: { type: command, timeout: 300, onFailure: block }
      PostToolUse: { type: command, timeout: 30 }
      PostToolUseFailure: { type: command, timeout: 30 }
      UserPromptSubmit: { type: command, timeout: 30 }
    switches:
      - key: [disableAllHooks]
        is: true
        files:
          - "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"
          - .claude/settings.json
          - .claude/settings.local.json
          - /etc/claude-code/managed-settings.json
          - /Library/Application Support/ClaudeCode/managed-settings.json
      - key: [allowManagedHooksOnly]
        is: true
        files:
          - /etc/claude-code/managed-settings.json
          - /Library/Application Support/ClaudeCode/managed-settings.json
  example: |
    {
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

- name: codex
  title: Codex
  program: codex
  signs: ["${CODEX_HOME:-~/.codex}"]
  servers: ["${CODEX_HOME:-~/.codex}/config.toml", .codex/config.toml]
  skills: "${CODEX_HOME:-~/.codex}/skills"
  add_server: codex mcp add NAME --
  hooks:
    host: codex
    file: "${CODEX_HOME:-~/.codex}/hooks.json"
    grouped: true
    ignored_with: [comments, bom]
    trust: { kind: hash, file: "${CODEX_HOME:-~/.codex}/config.toml" }
    events:
      PreToolUse: { type: command, timeout: 300, onFailure: block }
      PostToolUse: { type: command, timeout: 30 }
      UserPromptSubmit: { type: command, timeout: 30 }
    switches:
      - { key: [features, hooks], is: false, files: ["${CODEX_HOME:-~/.codex}/config.toml", .codex/config.toml] }
      - { key: [features, codex_hooks], is: false, files: ["${CODEX_HOME:-~/.codex}/config.toml", .codex/config.toml] }
      - { key: [allow_managed_hooks_only], is: true, files: [/etc/codex/requirements.toml] }
  example: |
    model = "gpt"  # the usual one

    [mcp_servers.demo]
    command = 'demo-server'  # built locally

    [mcp_servers.demo.env]
    LEVEL = "debug"

- name: gemini
  title: Gemini CLI
  program: gemini
  signs: ["${GEMINI_CLI_HOME:-~}/.gemini"]
  servers: ["${GEMINI_CLI_HOME:-~}/.gemini/settings.json", .gemini/settings.json]
  variables: true
  skills: "${GEMINI_CLI_HOME:-~}/.gemini/skills"
  add_server: gemini mcp add --scope user NAME
  hooks:
    host: gemini
    file: "${GEMINI_CLI_HOME:-~}/.gemini/settings.json"
    grouped: true
    events:
      BeforeTool: { type: command, timeout: 300000 }
      AfterTool: { type: command, timeout: 30000 }
      BeforeAgent: { type: command, timeout: 30000 }
    switches:
      - key: [hooksConfig, enabled]
        is: false
        files: &gemini-settings
          - "${GEMINI_CLI_HOME:-~}/.gemini/settings.json"
          - .gemini/settings.json
          - /etc/gemini-cli/settings.json
      # Without `is`, a list of the commands of disabled hooks.
      - { key: [hooksConfig, disabled], files: *gemini-settings }
  example: |
    {"mcpServers":{"demo":{"command":"demo-server","args":["$HOME"]}},"hooks":{"BeforeTool":[]}}

- name: cursor
  title: Cursor
  signs: [~/.cursor]
  servers: [~/.cursor/mcp.json, .cursor/mcp.json]
  variables: true
  skills: ~/.cursor/skills
  hooks:
    host: cursor
    file: ~/.cursor/hooks.json
    version: 1
    events:
      beforeShellExecution: { timeout: 300, failClosed: true }
      beforeMCPExecution: { timeout: 300, failClosed: true }
      beforeReadFile: { timeout: 300, failClosed: true }
      preToolUse: { timeout: 300, failClosed: true }
      postToolUse: { timeout: 30 }
      postToolUseFailure: { timeout: 30 }
      beforeSubmitPrompt: { timeout: 30 }
  example: |
    {
        "mcpServers": {
            "demo": { "args": [], "command": "demo-server" },
            "docs": { "url": "http://127.0.0.1:0/mcp" }
        }
    }

# One agent, because the editor and the command line share their hook and server files.
- name: copilot
  title: VS Code and Copilot CLI
  program: copilot
  signs:
    - "${COPILOT_HOME:-~/.copilot}"
    - "${XDG_CONFIG_HOME:-~/.config}/Code/User"
    - ~/Library/Application Support/Code/User
  servers:
    - "${XDG_CONFIG_HOME:-~/.config}/Code/User/mcp.json"
    - ~/Library/Application Support/Code/User/mcp.json
    - "${COPILOT_HOME:-~/.copilot}/mcp-config.json"
    - .vscode/mcp.json
  variables: true
  skills: ~/.copilot/skills
  hooks:
    host: copilot
    file: "${COPILOT_HOME:-~/.copilot}/hooks/sneck.json"
    version: 1
    events:
      PreToolUse: { type: command, timeout: 300 }
      PostToolUse: { type: command, timeout: 30 }
      PostToolUseFailure: { type: command, timeout: 30 }
      UserPromptSubmit: { type: command, timeout: 30 }
    switches:
      - key: [disableAllHooks]
        is: true
        files:
          - "${COPILOT_HOME:-~/.copilot}/hooks/sneck.json"
          - "${COPILOT_HOME:-~/.copilot}/settings.json"
          - .github/copilot/settings.json
          - .github/copilot/settings.local.json
  example: |
    {
    	// Asked for once.
    	"inputs": [{ "id": "key", "type": "promptString" }],
    	"servers": {
    		"demo": {
    			"command": "demo-server", // local
    			"env": { "KEY": "${input:key}" },
    		},
    	},
    }

- name: hermes
  title: Hermes Agent
  program: hermes
  signs: ["${HERMES_HOME:-~/.hermes}"]
  servers: ["${HERMES_HOME:-~/.hermes}/config.yaml"]
  variables: true
  skills: "${HERMES_HOME:-~/.hermes}/skills"
  hooks:
    host: hermes
    file: "${HERMES_HOME:-~/.hermes}/config.yaml"
    trust: { kind: allowlist, file: "${HERMES_HOME:-~/.hermes}/shell-hooks-allowlist.json" }
    events:
      pre_tool_call: { timeout: 300, fail_closed: true }
      post_tool_call: { timeout: 30 }
      pre_llm_call: { timeout: 30 }
  example: |
    # Tools
    mcp_servers:
      demo:
        args:
        - --port  # any free one
        - 8080
        command: demo-server
    hooks:
      post_tool_call:
        - command: ~/bin/format.sh

- name: claude-desktop
  title: Claude Desktop
  signs: ["~/Library/Application Support/Claude", "${XDG_CONFIG_HOME:-~/.config}/Claude"]
  servers:
    - ~/Library/Application Support/Claude/claude_desktop_config.json
    - "${XDG_CONFIG_HOME:-~/.config}/Claude/claude_desktop_config.json"
  example: |
    { "mcpServers": { "demo": { "command": "demo-server", "args": ["--fast"] } } }

- name: windsurf
  title: Windsurf
  signs: [~/.codeium/windsurf]
  servers: [~/.codeium/windsurf/mcp_config.json]
  variables: true
  example: |
    { "mcpServers": { "demo": { "command": "demo-server" }, "docs": { "serverUrl": "http://127.0.0.1:0/mcp" } } }

- name: cline
  title: Cline
  signs:
    - ~/.cline
    - "${XDG_CONFIG_HOME:-~/.config}/Code/User/globalStorage/saoudrizwan.claude-dev"
    - ~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev
  servers:
    - "${CLINE_MCP_SETTINGS_PATH:-~/.cline/data/settings/cline_mcp_settings.json}"
    - "${XDG_CONFIG_HOME:-~/.config}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
    - ~/Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json
  variables: true
  example: |
    { "mcpServers": { "demo": { "transport": { "type": "stdio", "command": "demo-server", "args": ["-v"] }, "disabled": true } } }

- name: zed
  title: Zed
  signs: ["${XDG_CONFIG_HOME:-~/.config}/zed"]
  servers: ["${XDG_CONFIG_HOME:-~/.config}/zed/settings.json", .zed/settings.json]
  example: |
    // Zed settings
    {
      "context_servers": {
        "demo": {
          "command": { "path": "demo-server", "args": [ /* none yet */ ] },
        },
      },
    }

- name: opencode
  title: OpenCode
  program: opencode
  signs: ["${XDG_CONFIG_HOME:-~/.config}/opencode"]
  servers:
    - "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json"
    - "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc"
    - opencode.json
    - opencode.jsonc
  variables: true
  example: |
    {
      "mcp": {
        "demo": { "type": "local", "command": ["demo-server", "{env:HOME}"], "environment": { "A": "1" } }
      }
    }
