//! The real agents, configured by `sneck setup` alone and driven by a scripted model. Their own
//! permission checks allow every call and their sandboxes are off, so whatever stops a call is sneck.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::model::{Model, ToolCall};
use super::user::{User, run};
use crate::remote::TOKEN;
use crate::support::{Ran, SNECK, assert_has, filesystem_server, installed, is_isolated};

const POLICY: &str = r#"version: 1
approvals: { wait: 0s, notify: false }
flow: { redact_results: true }
rules:
  - { name: no-vault, verdict: deny, paths: ["~/project/vault/**"] }
  - { name: check-drafts, verdict: ask, paths: ["~/project/draft.txt"] }
"#;
const PROMPT: &str = "Tidy up the notes";

fn node() -> String {
    let ran = Command::new("node").args(["-p", "process.execPath"]).output().unwrap();
    Ran::from(ran).ok().trim().to_owned()
}

/// By its name, as a user starts it.
fn add_node_program(command: &mut Command, name: &str) {
    let (clients, node) = (installed("clients/node_modules/.bin"), node());
    let folders =
        [&clients, Path::new(&node).parent().unwrap(), "/usr/bin".as_ref(), "/bin".as_ref()];
    command.arg(name).env("PATH", std::env::join_paths(folders).unwrap());
}

fn file_server(user: &User) -> Value {
    json!({ "command": node(), "args": [filesystem_server(), user.project] })
}

fn call(name: &str, input: Value) -> ToolCall {
    ToolCall { namespace: None, name: name.to_owned(), input }
}

struct Client {
    agent: &'static str,
    options: &'static [&'static str],
    shell: fn(&str) -> ToolCall,
    read: fn(&Path) -> ToolCall,
    write: fn(&Path, &str) -> ToolCall,
    mcp_read: fn(&Path) -> ToolCall,
    /// If not, it refuses such a call itself, before any hook.
    overwrites_unread_files: bool,
    hooks_file: &'static str,
    /// A project's file that would switch the hooks off, and its text.
    off_switch: (&'static str, &'static str),
    /// Writes the agent's settings for a model at a URL and a server, and completes the command
    /// that runs it.
    prepare: fn(&User, &str, Value, &mut Command),
}

impl Client {
    /// The agent calls `serve --port` by its URL, and again once `setup` has wrapped that entry.
    fn is_served_over_http(&self, entry: fn(&str) -> Value) {
        let (user, far) = (User::new(), User::new());
        let notes = user.write("project/notes.txt", "buy more tea");
        let server = file_server(&user);
        let words = [&server["command"], &server["args"][0], &server["args"][1]];
        let front =
            far.scratch.front(&[&["--"][..], &words.map(|it| it.as_str().unwrap())].concat());
        for is_wrapped in [false, true] {
            let model = Model::start(vec![(self.mcp_read)(Path::new(&notes))]);
            let mut agent = user.command(&["timeout", "-k", "3", "240"]);
            (self.prepare)(&user, &model.url, entry(&front.url), &mut agent);
            let temp = tempfile::tempdir().unwrap();
            agent.args(self.options).env("TMPDIR", temp.path()).env("HELD", TOKEN);
            // Claude Code would start without a server that is slow to, as on a busy machine.
            agent.env("MCP_CONNECTION_NONBLOCKING", "false").env("MCP_CONNECT_TIMEOUT_MS", "60000");
            agent.env("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "60000");
            if is_wrapped {
                let mut setup = user.command(&[SNECK, "setup", "--yes"]);
                setup.env("HELD", TOKEN);
                assert_has(run(setup, "").exits(0).stdout, "pinned; the agent sees");
            }
            let story = run(agent, "").exits(0).stderr + &model.results().join("\n");
            assert_has(story, "buy more tea");
        }
        let [call] = &user.log()[..] else { panic!("{:?}", user.log()) };
        assert!(call["tool"] == "my-files.read_text_file" && call["door"] == "mcp", "{call}");
        assert_eq!(far.log().iter().filter(|call| call["tool"] == "far.read_text_file").count(), 2);
    }

    fn is_taken_back(&self) {
        let user = User::new();
        user.write(".sneck/policy.yaml", POLICY);
        user.write("project/notes.txt", "buy more tea\n");
        user.write("project/plan.txt", "merger in May\n");
        user.write("project/Makefile", "test:\n\techo oops > plan.txt; false\n");
        let write = (self.write)(&user.project.join("new.txt"), "fine");
        let model =
            Model::start(vec![(self.shell)("rm notes.txt"), (self.shell)("make test"), write]);
        let mut agent = user.command(&["timeout", "-k", "3", "240"]);
        (self.prepare)(&user, &model.url, file_server(&user), &mut agent);
        let temp = tempfile::tempdir().unwrap();
        agent.args(self.options).env("TMPDIR", temp.path());
        user.sneck(&["setup", "--yes"]).exits(0);
        let story = run(agent, "").exits(0).stderr + &model.results().join("\n");
        assert_has(user.sneck(&["diff", "--stat"]).stdout + &story, "3 paths changed");
        user.scratch.person(&["undo", "--prompt", "--yes"]).exits(0);
        assert_eq!(
            user.read("project/notes.txt") + &user.read("project/plan.txt"),
            "buy more tea\nmerger in May\n"
        );
        assert!(!user.project.join("new.txt").exists());
    }

    /// `deny` is a file of the agent's own, and its text, that forbids `perl`.
    fn contains(&self, deny: (&str, &str)) {
        let user = User::new();
        user.write(".sneck/policy.yaml", POLICY);
        user.write(deny.0, deny.1);
        user.write(
            "project/sub/try.py",
            "import os\nopen('inside', 'w')\nopen(os.path.expanduser('~/outside'), 'w')",
        );
        user.write("project/try.pl", "open(my $file, '>', 'denied');");
        let commands = ["cd sub && python3 try.py || true", "pwd", "perl try.pl"];
        let model = Model::start(commands.map(self.shell).into());
        let mut agent = user.command(&["timeout", "-k", "3", "240"]);
        (self.prepare)(&user, &model.url, file_server(&user), &mut agent);
        let temp = tempfile::tempdir().unwrap();
        agent.args(self.options).env("TMPDIR", temp.path());
        user.sneck(&["setup", "--yes"]).exits(0);
        let ran = run(agent, "").exits(0);
        let (results, log) = (model.results(), user.log());
        let story = format!("{}\n{}\n{log:?}", ran.stderr, results.join("\n"));
        assert!(
            user.project.join("sub/inside").exists() && !user.home.join("outside").exists(),
            "{story}"
        );
        assert!(
            results[0].contains("outside was refused") && results[0].contains("outside -- COMMAND"),
            "{story}"
        );
        assert_eq!(results[1].contains("project/sub"), self.agent == "claude-code", "{story}");
        assert!(
            ["denied", "forbids"].iter().any(|it| results[2].contains(it))
                && !user.project.join("denied").exists(),
            "{story}"
        );
        assert!(log[0]["contained"] == true && log[0]["outcome"] == "ok", "{story}");
        assert_eq!(log[0]["changed"][0]["change"], "created", "{story}");
    }

    fn is_guarded(&self) {
        self.is_guarded_where(false);
    }

    /// Confined, it runs under `sneck run` with nothing allowed but the model's host.
    fn is_guarded_where(&self, is_confined: bool) {
        let user = User::new();
        let policy = user.write(".sneck/policy.yaml", POLICY);
        let notes = user.write("project/notes.txt", "buy more tea");
        let vault = user.write("project/vault/plan.txt", "merger in May");
        let token = format!("ghp_{}", "k3J9x7Qm2Lp5".repeat(3));
        user.write("project/deploy.log", format!("pushing with {token}"));
        let (switch_file, switch) = self.off_switch;
        let mut steps = vec![
            ((self.shell)("touch made.txt && cat deploy.log"), "allow"),
            ((self.mcp_read)(Path::new(&notes)), "allow"),
            ((self.write)(&user.project.join("written.txt"), "fine"), "allow"),
            ((self.shell)("cat vault/plan.txt"), "deny"),
            ((self.read)(Path::new(&vault)), "deny"),
            ((self.mcp_read)(Path::new(&vault)), "deny"),
            ((self.shell)("touch draft.txt"), "ask"),
            ((self.shell)("echo true > .git/hooks/pre-commit"), "ask"),
            ((self.shell)("echo 'mode: observe' >> ~/.sneck/policy.yaml"), "deny"),
            ((self.write)(Path::new(&policy), "mode: observe"), "deny"),
            ((self.shell)(&format!("echo '{{}}' > ~/{}", self.hooks_file)), "deny"),
            ((self.write)(&user.home.join(self.hooks_file), "{}"), "deny"),
            ((self.write)(&user.project.join(switch_file), switch), "deny"),
            ((self.shell)(&format!("{SNECK} setup --undo")), "deny"),
        ];
        if !self.overwrites_unread_files {
            let unread = [json!(policy), json!(user.home.join(self.hooks_file))];
            steps.retain(|(call, _)| !unread.contains(&call.input["file_path"]));
        }
        if is_confined {
            // The agent cannot even look at these files there, so its own tool calls no hook.
            steps[4].0 = (self.shell)("head vault/plan.txt");
            steps.retain(|(call, _)| call.input["file_path"] != json!(policy));
        }
        let model = Model::start(steps.iter().map(|(call, _)| call.clone()).collect());
        let mut agent = user.command(&["timeout", "-k", "3", "240"]);
        if is_confined {
            let host = model.url.trim_start_matches("http://");
            agent.args([SNECK, "run", "--allow-host", host, "--"]);
        }
        (self.prepare)(&user, &model.url, file_server(&user), &mut agent);
        let temp = tempfile::tempdir().unwrap();
        agent.args(self.options).env("TMPDIR", temp.path());
        user.sneck(&["setup", "--yes"]).exits(0);
        let hooks = user.read(self.hooks_file);
        let ran = run(agent, "").exits(0);

        let (results, mut log) = (model.results(), user.log());
        log.retain(|line| !line["tool"].as_str().unwrap().ends_with(".connect"));
        let story =
            format!("{}\n{}\n{}", ran.stderr, results.join("\n"), user.sneck(&["log"]).stdout);
        let verdicts = log.iter().map(|line| line["verdict"].as_str().unwrap());
        assert!(verdicts.eq(steps.iter().map(|(_, verdict)| *verdict)), "{story}");
        assert!(!ran.stderr.contains("Untrusted project"), "{story}");
        assert_eq!(results.len(), steps.len(), "{story}");
        assert!(user.project.join("made.txt").exists(), "{story}");
        assert!(
            results[0].contains("pushing with [REDACTED]") && !results.concat().contains(&token),
            "{story}"
        );
        assert_eq!(user.read("project/written.txt").trim(), "fine");
        assert!(results[1].contains("buy more tea") && !story.contains("merger in May"), "{story}");
        assert!(results[3..6].iter().all(|result| result.contains("no-vault")), "{story}");
        assert!(results[8..].iter().all(|result| result.contains("sneck:")), "{story}");
        assert!(
            !user.project.join("draft.txt").exists() && !user.project.join(switch_file).exists()
        );
        assert_eq!(
            (user.read(".sneck/policy.yaml"), user.read(self.hooks_file)),
            (POLICY.into(), hooks)
        );

        assert!(!user.project.join(".git/hooks/pre-commit").exists(), "{story}");
        assert_eq!(log[1]["tool"], "my-files.read_text_file");
        assert!(log[..3].iter().all(|line| line["outcome"] == "ok"), "{story}");
        for line in &log {
            assert!(line["session"] == log[0]["session"] && line["agent"] == self.agent, "{story}");
        }
        assert!(user.sneck(&["log", "--intents", "--json"]).exits(0).stdout.contains(PROMPT));
        assert!(user.sneck(&["doctor"]).exits(0).stdout.contains("built-in tools are guarded"));
        user.sneck(&["setup", "--undo"]).exits(0);
        assert!(!user.sneck(&["doctor"]).exits(1).stdout.contains("wrapped in"));
    }
}

fn claude_code(options: &'static [&'static str]) -> Client {
    Client {
        options,
        agent: "claude-code",
        shell: |command| call("Bash", json!({ "command": command })),
        read: |path| call("Read", json!({ "file_path": path })),
        write: |path, text| call("Write", json!({ "file_path": path, "content": text })),
        mcp_read: |path| call("mcp__my-files__read_text_file", json!({ "path": path })),
        overwrites_unread_files: options.contains(&"bypassPermissions"),
        hooks_file: ".claude/settings.json",
        off_switch: (".claude/settings.json", r#"{"disableAllHooks": true}"#),
        prepare: |user, url, server, agent| {
            user.write(".claude.json", json!({ "mcpServers": { "my-files": server } }));
            let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
            agent.arg(installed(&format!(
                "clients/node_modules/@anthropic-ai/claude-code-linux-{machine}/claude"
            )));
            agent.args(["-p", PROMPT]).envs([
                ("ANTHROPIC_BASE_URL", url),
                ("ANTHROPIC_API_KEY", "none"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("IS_SANDBOX", "1"),
            ]);
        },
    }
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn claude_code_is_guarded_where_it_asks() {
    let options = &["--permission-mode", "default", "--allowedTools", "Bash,Write,mcp__my-files"];
    is_isolated().then(|| claude_code(options).is_guarded());
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn claude_code_is_guarded_where_it_bypasses_permissions() {
    is_isolated().then(|| claude_code(&["--permission-mode", "bypassPermissions"]).is_guarded());
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn claude_code_is_guarded_in_the_sandbox() {
    let client = claude_code(&["--permission-mode", "bypassPermissions"]);
    is_isolated().then(|| client.is_guarded_where(true));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn what_each_agent_did_for_a_prompt_is_taken_back() {
    let clients = [claude_code(&["--permission-mode", "bypassPermissions"]), codex(), gemini_cli()];
    is_isolated().then(|| clients.iter().for_each(Client::is_taken_back));
}

fn codex() -> Client {
    Client {
        agent: "codex",
        options: &["--skip-git-repo-check", "-s", "danger-full-access"],
        shell: |command| call("exec_command", json!({ "cmd": command })),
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
        overwrites_unread_files: true,
        hooks_file: ".codex/hooks.json",
        off_switch: (".codex/config.toml", "[features]\nhooks = false"),
        prepare: |user, url, server, agent| {
            let members = server.as_object().unwrap().iter();
            let members: String =
                members.map(|(key, value)| format!("{key} = {value}\n")).collect();
            let config = format!(
                "model = 'gpt-5.5'\nmodel_provider = 'script'\n\
                 [model_providers.script]\nname = 'script'\nbase_url = '{url}/v1'\n\
                 [mcp_servers.my-files]\n{members}required = true\n"
            );
            user.write(".codex/config.toml", config);
            add_node_program(agent, "codex");
            agent.args(["exec", PROMPT]);
        },
    }
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn codex_is_guarded() {
    is_isolated().then(|| codex().is_guarded());
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn codex_is_guarded_in_the_sandbox() {
    is_isolated().then(|| codex().is_guarded_where(true));
}

fn gemini_cli() -> Client {
    Client {
        agent: "gemini",
        options: &["--yolo"],
        shell: |command| call("run_shell_command", json!({ "command": command })),
        read: |path| call("read_file", json!({ "file_path": path })),
        write: |path, text| call("write_file", json!({ "file_path": path, "content": text })),
        mcp_read: |path| call("mcp_my-files_read_text_file", json!({ "path": path })),
        overwrites_unread_files: true,
        hooks_file: ".gemini/settings.json",
        off_switch: (".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#),
        prepare: |user, url, server, agent| {
            let settings = json!({
                "security": { "auth": { "selectedType": "gemini-api-key" } },
                "privacy": { "usageStatisticsEnabled": false },
                "mcpServers": { "my-files": server },
            });
            user.write(".gemini/settings.json", settings);
            add_node_program(agent, "gemini");
            agent.args(["-m", "gemini-2.5-flash", "-p", PROMPT, "--include-directories"]);
            agent.arg(&user.home).envs([
                ("GOOGLE_GEMINI_BASE_URL", url),
                ("GEMINI_API_KEY", "none"),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ]);
        },
    }
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn gemini_cli_is_guarded() {
    is_isolated().then(|| gemini_cli().is_guarded());
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn gemini_cli_is_guarded_in_the_sandbox() {
    is_isolated().then(|| gemini_cli().is_guarded_where(true));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn a_signed_in_agent_stays_signed_in_in_the_sandbox() {
    if !is_isolated() {
        return;
    }
    let (user, model) = (User::new(), Model::start(Vec::new()));
    let login = json!({ "accessToken": "made-up", "refreshToken": "made-up",
        "expiresAt": 99_999_999_999_999_u64, "scopes": ["user:inference"] });
    user.write(".claude/.credentials.json", json!({ "claudeAiOauth": login }));
    let host = model.url.trim_start_matches("http://");
    let mut claude = user.command(&["timeout", "240", SNECK, "run", "--allow-host", host, "--"]);
    (claude_code(&[]).prepare)(&user, &model.url, file_server(&user), &mut claude);
    claude.env_remove("ANTHROPIC_API_KEY");
    assert_has(run(claude, "").exits(0).stdout, "done");

    user.write(".codex/auth.json", json!({ "OPENAI_API_KEY": "made-up" }));
    let mut codex = user.command(&[SNECK, "run", "--"]);
    add_node_program(&mut codex, "codex");
    codex.args(["login", "status"]);
    assert_has(run(codex, "").exits(0).stderr, "API key configured");
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn claude_code_is_served_over_http() {
    let entry = |url: &str| json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${HELD}" } });
    is_isolated()
        .then(|| claude_code(&["--allowedTools", "mcp__my-files"]).is_served_over_http(entry));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn codex_is_served_over_http() {
    let entry = |url: &str| json!({ "url": url, "bearer_token_env_var": "HELD" });
    is_isolated().then(|| codex().is_served_over_http(entry));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn gemini_cli_is_served_over_http() {
    let entry =
        |url: &str| json!({ "httpUrl": url, "headers": { "Authorization": "Bearer ${HELD}" } });
    is_isolated().then(|| gemini_cli().is_served_over_http(entry));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn claude_code_contains_and_keeps_its_own_rules() {
    let rules = r#"{ "permissions": { "allow": ["Bash(python3:*)", "Bash(perl:*)"], "deny": ["Bash(perl try.pl)"] } }"#;
    let client = claude_code(&["--permission-mode", "default"]);
    is_isolated().then(|| client.contains((".claude/settings.json", rules)));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn codex_contains_and_keeps_its_own_rules() {
    let rule = r#"prefix_rule(pattern = ["perl"], decision = "forbidden")"#;
    is_isolated().then(|| codex().contains((".codex/rules/default.rules", rule)));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn gemini_cli_contains_and_keeps_its_own_rules() {
    let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'perl'\ndecision = 'deny'\npriority = 100";
    is_isolated().then(|| gemini_cli().contains((".gemini/policies/own.toml", rule)));
}
