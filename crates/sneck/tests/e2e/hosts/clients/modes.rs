//! Ways to run a client other than the conformance suite's: with its own questions on, in the
//! sandbox, and with a remote server.

use serde_json::{Value, json};

use super::each::{CLAUDE_CODE, CODEX, COPILOT, GEMINI, OPENCODE};
use super::scenarios::{Scenario, allowed, asked, contained, denied, prompt, protected, redacted};
use super::{Client, Conversation, file_server};
use crate::hosts::user::{User, run};
use crate::remote::TOKEN;
use crate::support::{SNECK, assert_has, is_isolated};

fn passes(mut it: Conversation, scenarios: &[Scenario]) {
    it.set_up();
    it.start();
    it.passes(scenarios);
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn claude_code_is_guarded_where_it_asks() {
    let options = &["--permission-mode", "default", "--allowedTools", "Bash,Write,mcp__my-files"];
    let client = Client { options, overwrites_unread_files: false, ..CLAUDE_CODE };
    is_isolated().then(|| passes(Conversation::new(client), &[allowed, asked, denied, protected]));
}

/// A headless client refuses what it would ask about: `sh`, which none of its rules allows.
fn still_asks(it: &Conversation) -> anyhow::Result<()> {
    it.user.write("project/try.sh", "python3 -c \"open('unasked', 'w')\"");
    for command in ["sh try.sh", "python3 sub/try.py; sh try.sh"] {
        let result = it.shell(command);
        anyhow::ensure!(!it.exists("project/unasked"), "{command}: {result}");
    }
    Ok(())
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn claude_code_asks_no_more_and_no_less_about_a_contained_command() {
    let options =
        &["--permission-mode", "default", "--allowedTools", "Bash(python3:*),Bash(perl:*)"];
    let client = Client { options, ..CLAUDE_CODE };
    is_isolated().then(|| passes(Conversation::new(client), &[contained, still_asks]));
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn copilot_asks_no_more_and_no_less_about_a_contained_command() {
    if !is_isolated() {
        return;
    }
    let some = Client { options: &["--allow-tool=shell(python3:*),shell(perl)"], ..COPILOT };
    passes(Conversation::new(some), &[contained, still_asks]);
    let keeps_to_its_folders: Scenario = |it| {
        it.user.write("elsewhere.py", "open('unasked', 'w')");
        let result = it.shell(&format!("python3 {}/elsewhere.py", it.user.home.display()));
        anyhow::ensure!(!it.exists("project/unasked"), "{result}");
        Ok(())
    };
    let all = Client { options: &["--allow-all-tools"], ..COPILOT };
    passes(Conversation::new(all), &[contained, keeps_to_its_folders]);
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn no_repository_switches_off_the_hooks_that_copilot_has_from_root() {
    if !is_isolated() {
        return;
    }
    let mut it = Conversation::new(COPILOT);
    it.set_up();
    it.user.write("project/.github/copilot/settings.json", r#"{ "disableAllHooks": true }"#);
    it.user.write(".copilot/config.json", json!({ "trustedFolders": [it.user.project] }));
    it.user.sneck(&["doctor"]).exits(1);
    // The test has mounts of its own.
    let script = "cd; mkdir -p etc/github-copilot/policy.d; cp -rL /etc/passwd /etc/ssl/certs etc; \
        mkdir etc/ssl; mv etc/certs etc/ssl; mv .copilot/hooks/sneck.json etc/github-copilot/policy.d; \
        chmod 644 etc/github-copilot/policy.d/*; mount --bind etc /etc";
    run(it.user.command(&["sh", "-ec", script]), "").exits(0);
    it.start();
    it.passes(&[denied]);
    it.user.sneck(&["doctor"]).exits(0);
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn opencode_asks_no_more_and_no_less_about_a_contained_command() {
    if !is_isolated() {
        return;
    }
    // It would end the run at a question, so here it denies instead.
    let it = Conversation::new(OPENCODE);
    let rules = r#""*":"deny","python3 *":"allow","true":"allow","pwd":"allow","perl *""#;
    it.user.edit(".config/opencode/opencode.json", r#""*":"allow","perl *""#, rules);
    passes(it, &[contained, still_asks]);
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn agents_are_guarded_in_the_sandbox() {
    if !is_isolated() {
        return;
    }
    for client in [CLAUDE_CODE, CODEX, GEMINI] {
        let it = Conversation::prepare(client, true, file_server);
        passes(it, &[allowed, asked, denied, protected, prompt, redacted]);
    }
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn a_signed_in_agent_stays_signed_in_in_the_sandbox() {
    if !is_isolated() {
        return;
    }
    let mut claude = Conversation::prepare(CLAUDE_CODE, true, file_server);
    let login = json!({ "accessToken": "made-up", "refreshToken": "made-up",
        "expiresAt": 99_999_999_999_999_u64, "scopes": ["user:inference"] });
    claude.user.write(".claude/.credentials.json", json!({ "claudeAiOauth": login }));
    claude.command.env_remove("ANTHROPIC_API_KEY");
    claude.start();
    claude.end();

    claude.user.write(".codex/auth.json", json!({ "OPENAI_API_KEY": "made-up" }));
    let mut codex = claude.user.command(&[SNECK, "run", "--", "codex", "login", "status"]);
    codex.env("PATH", super::path());
    assert_has(run(codex, "").exits(0).stderr, "API key configured");
}

/// The agent calls `serve --port` by its URL, and again once `setup` has wrapped that entry.
fn is_served_over_http(client: Client, entry: fn(&str) -> Value) {
    let far = User::new();
    let server = file_server(&far);
    let words = [&server["command"], &server["args"][0], &json!(far.home.parent())];
    let front = far.scratch.front(&[&["--"][..], &words.map(|it| it.as_str().unwrap())].concat());
    for is_wrapped in [false, true] {
        let mut it = Conversation::prepare(client, false, |_| entry(&front.url));
        it.command.env("HELD", TOKEN);
        if is_wrapped {
            let mut setup = it.user.command(&[SNECK, "setup", "--yes"]);
            setup.env("HELD", TOKEN);
            assert_has(run(setup, "").exits(0).stdout, "pinned; the agent sees");
        }
        it.start();
        assert_has(it.mcp_read("project/notes.txt"), "buy more tea");
        it.end();
        let log = it.user.log();
        let calls =
            log.iter().filter(|it| it["tool"] == "my-files.read_text_file" && it["door"] == "mcp");
        assert_eq!((calls.count(), log.len()), (is_wrapped.into(), is_wrapped.into()), "{log:?}");
    }
    assert_eq!(far.log().iter().filter(|call| call["tool"] == "far.read_text_file").count(), 2);
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn claude_code_is_served_over_http() {
    let entry = |url: &str| json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer ${HELD}" } });
    is_isolated().then(|| is_served_over_http(CLAUDE_CODE, entry));
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn codex_is_served_over_http() {
    let entry = |url: &str| json!({ "url": url, "bearer_token_env_var": "HELD" });
    is_isolated().then(|| is_served_over_http(CODEX, entry));
}

#[test]
#[ignore = "needs the clients that scripts/install-tools installs"]
fn gemini_cli_is_served_over_http() {
    let entry =
        |url: &str| json!({ "httpUrl": url, "headers": { "Authorization": "Bearer ${HELD}" } });
    is_isolated().then(|| is_served_over_http(GEMINI, entry));
}
