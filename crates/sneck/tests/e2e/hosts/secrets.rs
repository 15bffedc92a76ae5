//! Tokens in agents' configs: found, moved into the store, and put back.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::remote::mock::Mock;
use crate::support::{Door, Scratch, assert_has, greeting};

const TOKEN: &str = "q7Lw2-Zx90-mK41-real";

/// It has one tool, whose name ends as the variable `API_TOKEN` does.
const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    tools = [{"name": "get_" + os.environ["API_TOKEN"][-4:], "inputSchema": {"type": "object"}}]
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"tools": tools}}), flush=True)
"#;

fn start_as_agent(scratch: &Scratch, config: &Path, name: &str) -> Door {
    let config: Value = serde_json::from_slice(&fs::read(config).unwrap()).unwrap();
    let entry = &config["mcpServers"][name];
    let mut command = scratch.command("perl");
    command.args(["-e", "exit(system(@ARGV) >> 8)", entry["command"].as_str().unwrap()]);
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    command.envs(entry["env"].as_object().unwrap().iter().map(|(k, v)| (k, v.as_str().unwrap())));
    Door::start(command).greeted()
}

#[test]
fn setup_moves_tokens_out_of_every_file_and_undo_puts_them_back_to_the_byte() {
    let (scratch, remote) = (Scratch::new(), Mock::ordinary());
    let script = scratch.write("server.py", SERVER);
    let original = format!(
        "{:#}",
        json!({ "mcpServers": {
            "near": { "command": "python3", "args": [script], "env": { "API_TOKEN": TOKEN, "REGION": "north" } },
            "far": { "url": remote.url, "headers": { "X-Api-Key": TOKEN, "Authorization": format!("Bearer {TOKEN}") } },
        }})
    );
    let config = scratch.write("../.cursor/mcp.json", &original);
    let scan = || scratch.run(&["scan", "--no-start"]).stdout;
    assert_eq!(scan().matches("--move-secrets").count(), 3, "{}", scan());

    // Declined first, so that an earlier backup holds them too.
    let setup = ["setup", "--agent", "cursor"];
    scratch.run_with_input(&setup, "y\nn\n").ok();
    assert_has(scratch.run(&[&setup[..], &["--yes"]].concat()).ok(), "--move-secrets");
    assert_has(fs::read_to_string(&config).unwrap(), TOKEN);
    let told = scratch.run_with_input(&setup, "y\ny\n").ok();
    assert_has(&told, "cursor-near-api-token");
    assert_eq!((told.matches("pinned;").count(), told.contains(TOKEN)), (2, false), "{told}");
    assert_eq!(scratch.files_with(TOKEN), "");
    assert!(!scan().contains("plaintext-secret"), "{}", scan());
    assert_has(
        scratch.run(&[&setup[..], &["--yes", "--move-secrets"]].concat()).ok(),
        "Nothing to change",
    );

    assert_eq!(start_as_agent(&scratch, &config, "near").listed_tools()[0]["name"], "get_real");
    start_as_agent(&scratch, &config, "far");
    for heard in remote.all("initialize") {
        assert_eq!(heard.headers["x-api-key"], TOKEN);
        assert_eq!(heard.headers["authorization"], format!("Bearer {TOKEN}"));
    }

    scratch.run(&["setup", "--undo"]).ok();
    assert_eq!(fs::read_to_string(&config).unwrap(), original);
    assert_has(scratch.run(&["secret", "list"]).ok(), "There are no secrets");
}

#[test]
fn a_rotated_token_is_what_comes_back_in_each_format() {
    for (name, text) in [
        (
            "a.toml",
            "[mcp_servers.a]\ncommand = \"true\"\n\n[mcp_servers.a.env]\nAPI_TOKEN = \"OLD\" # mine\n",
        ),
        (
            "a.yaml",
            "mcp_servers:\n  a:\n    command: 'true'\n    args:\n    - x\n    env:\n      API_TOKEN: \"OLD\"\n",
        ),
        (
            "a.json",
            "\u{feff}{\"mcp\": {\"a\": {\"command\": [\"true\"],\r\n \"environment\": {\"API_TOKEN\": \"OLD\"}}}}",
        ),
    ] {
        let scratch = Scratch::new();
        let config = scratch.write(name, &text.replace("OLD", TOKEN));
        scratch
            .run(&["register", "--all", "--move-secrets", "--agent", "x", "--config", name])
            .ok();
        assert_eq!(scratch.files_with(TOKEN), "", "{name}");
        scratch.set_secret(&["x-a-api-token"], "rotated");
        scratch.run(&["unregister", "--config", name]).ok();
        assert_eq!(fs::read_to_string(config).unwrap(), text.replace("OLD", "rotated"));
    }
}

#[test]
fn a_config_gets_no_secret_that_did_not_come_from_it() {
    let scratch = Scratch::new();
    scratch.set_secret(&["precious"], TOKEN);
    let script = scratch.write("server.py", SERVER);
    let words = json!(["serve", "--secret", "API_TOKEN=precious", "--", "python3", script]);
    let entry = json!({ "command": "sneck", "args": words, "env": { "API_TOKEN": "" } });
    scratch.write("a.json", &json!({ "mcpServers": { "a": entry } }).to_string());
    let scanned = scratch.run(&["scan", "--config", "a.json", "--start"]).stdout;
    assert_has(&scanned, "only its agent starts it with a stored secret");
    assert!(!scanned.contains("plaintext-secret"), "{scanned}");
    assert_has(scratch.run(&["unregister", "--config", "a.json"]).ok(), "no longer gets API_TOKEN");
    assert_eq!(scratch.files_with(TOKEN), "");
}

#[test]
fn a_server_is_pinned_with_the_variables_of_its_env_file() {
    let scratch = Scratch::new();
    let script = scratch.write("server.py", SERVER);
    scratch.write(
        ".env",
        "\u{feff}# mine\r\nKEY='a\r\nAPI_TOKEN=not'\r\nexport API_TOKEN = \"from-file\" # new\r\n",
    );
    let entry =
        json!({ "command": "python3", "args": [script], "envFile": "${workspaceFolder}/.env" });
    scratch.write(".vscode/mcp.json", &json!({ "servers": { "a": entry } }).to_string());
    scratch.run(&["register", "--all", "--config", ".vscode/mcp.json"]).ok();
    assert_has(scratch.run(&["pins"]).ok(), "get_file");
}

#[test]
fn a_removed_token_fails_doctor_and_does_not_hold_up_undo() {
    let scratch = Scratch::new();
    let entry = json!({ "command": "true", "env": { "API_TOKEN": TOKEN } });
    let config =
        scratch.write("../.cursor/mcp.json", &json!({ "mcpServers": { "a": entry } }).to_string());
    scratch.run(&["setup", "--agent", "cursor", "--yes", "--move-secrets"]).ok();
    scratch.run(&["secret", "rm", "cursor-a-api-token"]).ok();
    assert_has(
        scratch.run(&["doctor", "--agent", "cursor"]).stdout,
        "`sneck secret set cursor-a-api-token`",
    );
    assert_has(scratch.run(&["setup", "--undo"]).ok(), "no longer gets API_TOKEN");
    let undone = fs::read_to_string(config).unwrap();
    assert!(!undone.contains("sneck") && !undone.contains(TOKEN), "{undone}");
}

#[test]
fn a_secret_with_hosts_fills_no_header_for_another_server() {
    let (scratch, remote) = (Scratch::new(), Mock::ordinary());
    scratch.set_secret(&["far", "--host", "api.example.com"], TOKEN);
    scratch.set_secret(&["near", "--host", "127.0.0.1"], "fitting");
    let door = |binding| scratch.door_to(&remote.url, &["--secret", binding, "--bearer-env", "T"]);
    assert_has(door("T=far").fault_of("initialize", greeting()), "is not for 127.0.0.1");
    door("T=near").greeted();
    let sent = Vec::from_iter(
        remote.all("initialize").into_iter().map(|it| it.headers["authorization"].clone()),
    );
    assert_eq!(sent, ["Bearer fitting"]);
}

#[test]
fn scan_tells_a_token_from_a_reference_and_from_a_setting() {
    let scratch = Scratch::new();
    let random = "k3j4h5g6f7d8s9a0q1w2e3r4t5";
    let variables = json!({
        "SEARCH_KEY": random, "FORGE_PAT": random, "PUBLIC_KEY": random, "PROJECT_KEY": "platform-2024-q3-team-7",
        "API_KEY": "$(cat ~/.config/acme/key)",
    });
    let entry =
        json!({ "command": "sh", "args": ["-c", "TOKEN=$(cat t) exec server"], "env": variables });
    scratch.write("a.json", &json!({ "mcpServers": { "a": entry } }).to_string());
    let found = scratch.run(&["scan", "a.json"]).stdout;
    let named =
        found.lines().filter_map(|line| line.split_once("` holds a secret")?.0.rsplit('`').next());
    assert_eq!(Vec::from_iter(named), ["SEARCH_KEY", "FORGE_PAT"], "{found}");
}
