//! Sneck's own MCP servers, and the little protocol that they need: tools only, in both eras.

pub mod context;
pub mod exec;
mod run;
pub mod sample;
pub mod spend;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use serde_json::{Value, json};
use sneck_core::{Json, Outcome};
use sneck_door::{Identity, Link};
use sneck_proto::{DoorKind, Duty, Permit, Server};

use crate::answers;
use crate::lines::{Lines, Sink};
use crate::message::{INVALID_PARAMS, Id, Message, MessageKind, SERVER_INFO, STATELESS_REVISION};

trait Tools: Sync {
    const NAME: &str;

    /// A JSON array of definitions.
    fn definitions(&self) -> Value;

    /// `Err` is the text of a tool error.
    fn call(&self, tool: &str, arguments: &Json, cancelled: &AtomicBool) -> Result<Value, String>;
}

/// Whether one of these servers has a tool of that name.
pub fn has_tool(name: &str) -> bool {
    [exec::TOOLS, spend::TOOLS, context::TOOLS].iter().any(|tools| tools.contains(&name))
}

fn identity(agent: String, server: &str, tools: &[&str]) -> Identity {
    let allowed_tools = tools.iter().copied().map(String::from).collect();
    let server = Some(Server { name: server.into(), identity: String::new(), allowed_tools });
    Identity { agent, door: DoorKind::BuiltIn, conversation: None, server, cwd: None }
}

/// Reports a permitted action's result, and gives it as the agent may see it.
fn finish(link: &Link, permit: &Permit, outcome: Outcome, result: Value) -> Value {
    link.report(
        permit,
        outcome,
        None,
        &if result.is_null() { String::new() } else { result.to_string() },
    );
    let redacts = permit.duties.contains(&Duty::RedactResult);
    let scrubbed = redacts.then(|| sneck_flow::scrub(&result.clone().into())).flatten();
    scrubbed.and_then(|it| serde_json::to_value(it).ok()).unwrap_or(result)
}

/// Serves until stdin closes and every call has been answered.
fn serve<T: Tools>(tools: &T) -> io::Result<()> {
    let (client, running) = (&Sink::stdout()?, &Mutex::new(HashMap::<Id, Arc<AtomicBool>>::new()));
    let mut lines = Lines::new(io::stdin().lock());
    std::thread::scope(|scope| {
        while let Some(line) = lines.next() {
            let parsed = line.as_ref().map(|line| Message::parse(line));
            let message = match parsed.as_ref().map_err(|it| *it).and_then(Result::as_ref) {
                Ok(message) => message,
                Err(rejection) => {
                    answers::rejection(rejection).iter().for_each(|answer| client.send(answer));
                    continue;
                }
            };
            let modern = message.modern_meta().is_some();
            match (&message.kind, message.method.as_str()) {
                (MessageKind::Request(id), "tools/call") => {
                    let (id, params) =
                        (id.clone(), message.params().map(|it| it.decode()).unwrap_or_default());
                    if let Some(why) = message.ambiguity() {
                        client.send(&answers::error(
                            Some(&id),
                            INVALID_PARAMS,
                            &format!("sneck: [unreadable] {why}"),
                        ));
                        continue;
                    }
                    let cancelled = Arc::clone(running.lock().entry(id.clone()).or_default());
                    std::thread::Builder::new().spawn_scoped(scope, move || {
                        let arguments = params.get("arguments").unwrap_or(&Json::Null);
                        let result = tools.call(
                            params.text("name").unwrap_or_default(),
                            arguments,
                            &cancelled,
                        );
                        running.lock().remove(&id);
                        if !cancelled.load(SeqCst) {
                            client.send(&tool_answer(&id, modern, result));
                        }
                    })?;
                }
                (MessageKind::Request(id), _) => client.send(&describe(tools, id, message, modern)),
                (MessageKind::Notification, "notifications/cancelled") => {
                    let id = message.param("requestId").and_then(|id| Id::read(id.raw));
                    if let Some(cancelled) = id.and_then(|id| running.lock().remove(&id)) {
                        cancelled.store(true, SeqCst);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    })
}

/// Clients show the model one copy of a result or the other, so an object goes in both.
fn tool_answer(id: &Id, modern: bool, result: Result<Value, String>) -> String {
    let result = match result {
        Ok(Value::String(text)) => json!({ "content": [{ "type": "text", "text": text }] }),
        Ok(object) => {
            json!({ "content": [{ "type": "text", "text": object.to_string() }], "structuredContent": object })
        }
        Err(text) => return answers::refusal(id, "tools/call", modern, &text),
    };
    answers::result(id, modern, result)
}

fn describe<T: Tools>(tools: &T, id: &Id, request: &Message<'_>, modern: bool) -> String {
    let info = json!({ "name": T::NAME, "version": sneck_proto::VERSION });
    let result = match request.method.as_str() {
        "initialize" => {
            let revision = request.agreed_revision();
            json!({ "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": info })
        }
        "server/discover" => json!({
            "supportedVersions": [STATELESS_REVISION], "capabilities": { "tools": {} }, "ttlMs": 0, "cacheScope": "private",
            "_meta": { SERVER_INFO: info },
        }),
        "tools/list" if modern => {
            json!({ "tools": tools.definitions(), "ttlMs": 0, "cacheScope": "private" })
        }
        "tools/list" => json!({ "tools": tools.definitions() }),
        "ping" => json!({}),
        _ => return answers::error(Some(id), -32601, "Method not found"),
    };
    answers::result(id, modern, result)
}

/// A tool whose arguments are all strings: name, description, and whether it is required.
fn definition(
    name: &str,
    description: &str,
    read_only: bool,
    arguments: &[(&str, &str, bool)],
) -> Value {
    let properties: serde_json::Map<_, _> = arguments
        .iter()
        .map(|(name, description, _)| {
            ((*name).to_owned(), json!({ "type": "string", "description": description }))
        })
        .collect();
    let required: Vec<&str> =
        arguments.iter().filter(|(_, _, required)| *required).map(|(name, ..)| *name).collect();
    json!({
        "name": name,
        "description": description,
        "inputSchema": { "type": "object", "properties": properties, "required": required },
        "annotations": { "readOnlyHint": read_only },
    })
}

fn required<'a>(arguments: &'a Json, name: &str) -> Result<&'a str, String> {
    arguments
        .text(name)
        .ok_or_else(|| format!("sneck: [unreadable] `{name}` is required, as a string"))
}
