//! Clients and servers that others wrote get through sneck what they get directly.

use std::fs;
use std::process::Stdio;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig,
    ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;

use crate::support::{Pipes, Ran, SNECK, Scratch, assert_has, installed, text_result, tool};

fn sdk_client(scratch: &Scratch, scenario: &str, before: &[&str]) -> Value {
    let project = scratch.project.to_str().unwrap();
    let server = installed(&format!(
        "mcp/node_modules/@modelcontextprotocol/server-{scenario}/dist/index.js"
    ));
    let mut client = scratch.command("node");
    client
        .arg(installed("mcp/client.mjs"))
        .args([scenario, project])
        .args(before)
        .arg("node")
        .arg(server);
    client.arg(if scenario == "filesystem" { project } else { "stdio" });
    Ran::from(client.output().unwrap()).json_lines().remove(0)
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/mcp"]
fn the_official_sdk_uses_the_filesystem_server() {
    let scratch = Scratch::new();
    let direct = sdk_client(&scratch, "filesystem", &[]);
    fs::remove_dir_all(scratch.project.join("notes")).unwrap();
    assert_eq!(sdk_client(&scratch, "filesystem", &[SNECK, "serve", "--"]), direct);
    assert_eq!(direct["read_text_file"]["content"][0]["text"], "één\n\"2\"\n");
    let log = scratch.log();
    assert_eq!(
        (log.len(), &log[8]["tool"], &log[8]["outcome"]),
        (9, &json!("filesystem.read_file"), &json!("error"))
    );
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/mcp"]
fn the_official_sdk_uses_sampling_elicitation_and_progress() {
    let scratch = Scratch::new();
    let direct = sdk_client(&scratch, "everything", &[]);
    assert_eq!(sdk_client(&scratch, "everything", &[SNECK, "serve", "--"]), direct);
    assert_has(direct["trigger-sampling-request"].to_string(), "sampled");
    assert_has(direct["trigger-elicitation-request"].to_string(), "elicited");
    assert_eq!(direct["progress"].as_array().unwrap().len(), 3);
    let log = scratch.log();
    assert!(log.iter().all(|line| line["outcome"] == "ok"));
    assert!(log.iter().any(|line| line["tool"] == "everything.sampling/createMessage"));
}

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/mcp"]
fn a_held_move_on_the_real_server_runs_once_after_approval() {
    let scratch =
        Scratch::with_policy("rules: [{ name: careful, verdict: ask, tools: ['*.move_file'] }]");
    let (source, destination) = (scratch.write("a.txt", "text"), scratch.project.join("b.txt"));
    let mut door = scratch.serve_files(&[], &[&scratch.project]);
    let arguments = json!({ "source": source, "destination": destination });
    let id = door.begin_call("move_file", arguments.clone());
    let approval = scratch.pending_approval();
    assert!(source.exists());
    scratch.person(&["approve", approval["id"].as_str().unwrap()]).ok();
    door.result_of(id);
    assert!(!source.exists());

    fs::rename(&destination, &source).unwrap();
    let id = door.begin_call("move_file", arguments);
    scratch.person(&["deny", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    assert_eq!(door.result_of(id)["isError"], true);
    assert!(source.exists());
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// Greets in two legs, asking for a name in between.
struct Greeter;

impl ServerHandler for Greeter {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.protocol_version = ProtocolVersion::V_2026_07_28;
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(typed(json!([
            tool("get_greeting"),
            tool("delete_greeting")
        ]))))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = serde_json::to_value(call).unwrap();
        if call["requestState"].is_null() {
            let schema =
                json!({ "type": "object", "properties": { "name": { "type": "string" } } });
            let ask = json!({ "method": "elicitation/create", "params": { "message": "Name?", "requestedSchema": schema } });
            return Ok(InputRequiredResult::new(
                Some(typed(json!({ "who": ask }))),
                Some("state \"1\"".into()),
            )
            .into());
        }
        let text = format!(
            "{} {}",
            call["requestState"], call["inputResponses"]["who"]["content"]["name"]
        );
        Ok(typed::<CallToolResult>(text_result(&text)).into())
    }
}

struct Person;

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::builder().enable_elicitation().build(),
            Implementation::new("test", "1"),
        )
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(ElicitationAction::Accept)
            .with_content(json!({ "name": "crab", "approve": true })))
    }
}

async fn converse(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Value {
    let modern =
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    let client = Person.serve_with_lifecycle((input, output), modern).await.unwrap();
    let got = json!([
        client.call_tool(CallToolRequestParams::new("get_greeting")).await.unwrap(),
        client.call_tool(CallToolRequestParams::new("delete_greeting")).await.unwrap(),
        client.list_tools(None).await.unwrap(),
    ]);
    client.cancel().await.unwrap();
    got
}

async fn greet(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) {
    Greeter.serve((input, output)).await.unwrap().waiting().await.unwrap();
}

/// The delete asks, so its legs are sneck's own question and then the server's.
#[tokio::test]
async fn rmcp_works_on_revision_2026_07_28() {
    let ((to_server, from_client), (to_client, from_server)) =
        (pipe::pipe().unwrap(), pipe::pipe().unwrap());
    let (direct, ()) =
        tokio::join!(converse(from_server, to_server), greet(from_client, to_client));

    let scratch = Scratch::new();
    let mut serve = scratch.sneck(&["serve", "--server-name", "greeter"]);
    let pipes = Pipes::behind(&scratch, &mut serve);
    let mut door = tokio::process::Command::from(serve)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (heard, said) = pipes.open();
    let server =
        greet(pipe::Receiver::from_file(heard).unwrap(), pipe::Sender::from_file(said).unwrap());
    let (guarded, ()) =
        tokio::join!(converse(door.stdout.take().unwrap(), door.stdin.take().unwrap()), server);
    assert!(door.wait().await.unwrap().success());

    assert_eq!(guarded, direct);
    assert_has(direct[1].to_string(), "crab");
    let logged: Vec<_> = scratch
        .log()
        .iter()
        .map(|line| json!([line["tool"], line["verdict"], line["outcome"]]))
        .collect();
    let elicited = json!(["greeter.elicitation/create", "allow", "ok"]);
    let expected = [
        json!(["greeter.get_greeting", "allow", "ok"]),
        elicited.clone(),
        json!(["greeter.delete_greeting", "ask", "ok"]),
        elicited,
    ];
    assert_eq!(logged, expected);
}
