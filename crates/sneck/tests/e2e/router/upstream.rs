//! A scripted provider on a raw socket, so that a test decides every byte and when it stops.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Seen {
    /// The request line and headers, in lower case.
    pub head: String,
    pub text: String,
    pub body: Value,
}

pub struct Upstream {
    pub port: u16,
    seen: Arc<Mutex<Vec<Seen>>>,
}

pub struct Reply(TcpStream);

impl Upstream {
    pub fn start(script: impl Fn(&Seen, &mut Reply) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, seen) =
            (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
        let shared = Arc::new((script, Arc::clone(&seen)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let Some(request) = read_request(&stream) else { return };
                    shared.1.lock().unwrap().push(request.clone());
                    shared.0(&request, &mut Reply(stream));
                });
            }
        });
        Self { port, seen }
    }

    pub fn calls(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().iter().filter(|seen| !seen.lists_models()).cloned().collect()
    }

    pub fn models(&self) -> Vec<String> {
        self.calls().iter().map(|seen| seen.model().to_owned()).collect()
    }
}

fn read_request(stream: &TcpStream) -> Option<Seen> {
    let mut input = BufReader::new(stream);
    let lines = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut text = String::new();
    input.take(length.unwrap_or(0)).read_to_string(&mut text).ok()?;
    let body = serde_json::from_str(&text).unwrap_or_default();
    head.contains(" http/1.1").then_some(Seen { head, body, text })
}

impl Seen {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    pub fn lists_models(&self) -> bool {
        self.head.starts_with("get /v1/models ")
    }
}

impl Reply {
    pub fn write(&mut self, text: &str) {
        let _router_left = self.0.write_all(text.as_bytes());
    }

    pub fn head(&mut self, status: u16, kind: &str, more: &str) {
        self.write(&format!(
            "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nconnection: close\r\n{more}\r\n"
        ));
    }

    pub fn json(&mut self, status: u16, body: Value) {
        self.head(status, "application/json", "");
        self.write(&body.to_string());
    }

    pub fn begin_stream(&mut self) {
        self.head(200, "text/event-stream", "");
        self.write(": PROCESSING\n\n");
    }

    pub fn event(&mut self, event: Value) {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        self.write(&format!("{}data: {event}\n\n", name.unwrap_or_default()));
    }

    pub fn wait_until_closed(&mut self) {
        let _closed_or_reset = self.0.read(&mut [0]);
    }
}

pub fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    let choices = [json!({ "index": 0, "delta": delta, "finish_reason": finish_reason })];
    json!({ "id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices })
}

/// Reads 1,000 tokens and writes 100. It calls the first tool that it is offered, until it has a result.
pub fn model(seen: &Seen, reply: &mut Reply) {
    let has_result = ["call_id", "tool_use_id"].iter().any(|id| seen.text.contains(id));
    let tool = seen.body["tools"].get(0).filter(|_| !has_result);
    match seen.head.split([' ', '?']).nth(1).unwrap() {
        "/v1/chat/completions" => chat(seen, tool.map(|tool| &tool["function"]["name"]), reply),
        "/v1/responses" | "/v1/responses/compact" => {
            responses(seen, tool.map(|tool| &tool["name"]), reply)
        }
        "/v1/messages" => messages(seen, tool.map(|tool| &tool["name"]), reply),
        "/v1/messages/count_tokens" => reply.json(200, json!({ "input_tokens": 1000 })),
        _ => reply.json(404, json!({})),
    }
}

const TEXT: [&str; 2] = ["It is ", "sunny."];
const ARGUMENTS: [&str; 2] = [r#"{"city":"#, r#""Oslo"}"#];

fn chat(seen: &Seen, tool: Option<&Value>, reply: &mut Reply) {
    let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100 });
    let finish_reason = if tool.is_some() { "tool_calls" } else { "stop" };
    let message = |text: &str, arguments: &str| match tool {
        Some(name) => json!({ "role": "assistant", "tool_calls": [{
            "index": 0, "id": "call_1", "type": "function",
            "function": { "name": name, "arguments": arguments },
        }] }),
        None => json!({ "role": "assistant", "content": text }),
    };
    if seen.body["stream"] != true {
        let message = message(&TEXT.concat(), &ARGUMENTS.concat());
        let choices = [json!({ "index": 0, "message": message, "finish_reason": finish_reason })];
        return reply
            .json(200, json!({ "id": "c", "choices": choices, "usage": usage, "novel": 1 }));
    }
    reply.begin_stream();
    for (text, arguments) in TEXT.into_iter().zip(ARGUMENTS) {
        reply.event(chunk(message(text, arguments), None));
    }
    reply.event(chunk(json!({}), Some(finish_reason)));
    if seen.body["stream_options"]["include_usage"] == true {
        reply.event(json!({ "id": "c", "choices": [], "usage": usage }));
    }
    reply.write("data: [DONE]\n\n");
}

fn responses(seen: &Seen, tool: Option<&Value>, reply: &mut Reply) {
    let is_codex = tool.is_some_and(|name| name == "exec_command");
    let arguments =
        if is_codex { r#"{"cmd":"echo ran-$((6*7))"}"#.into() } else { ARGUMENTS.concat() };
    let item = match tool {
        Some(name) => {
            json!({ "type": "function_call", "id": "fc", "call_id": "call_1", "name": name, "arguments": arguments })
        }
        None => json!({ "type": "message", "id": "msg", "role": "assistant",
            "content": [{ "type": "output_text", "text": TEXT.concat(), "annotations": [] }] }),
    };
    let usage = json!({ "input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100 });
    let response = |output: &[&Value], usage: Option<&Value>| json!({ "id": "r", "object": "response", "error": null, "output": output, "usage": usage });
    if seen.body["stream"] != true {
        return reply.json(200, response(&[&item], Some(&usage)));
    }
    reply.begin_stream();
    reply.event(json!({ "type": "response.created", "response": response(&[], None) }));
    for kind in ["response.output_item.added", "response.output_item.done"] {
        reply.event(json!({ "type": kind, "output_index": 0, "item": item }));
    }
    reply.event(
        json!({ "type": "response.completed", "response": response(&[&item], Some(&usage)) }),
    );
}

fn messages(seen: &Seen, tool: Option<&Value>, reply: &mut Reply) {
    let stop_reason = if tool.is_some() { "tool_use" } else { "end_turn" };
    let block = |text: &str, input: Value| match tool {
        Some(name) => json!({ "type": "tool_use", "id": "toolu_1", "name": name, "input": input }),
        None => json!({ "type": "text", "text": text }),
    };
    let message = |content: &[Value], stop_reason: Option<&str>, output_tokens: u32| {
        json!({
            "id": "m", "type": "message", "role": "assistant", "model": "m", "content": content,
            "stop_reason": stop_reason, "usage": { "input_tokens": 1000, "output_tokens": output_tokens },
        })
    };
    if seen.body["stream"] != true {
        let content = [block(&TEXT.concat(), json!({ "city": "Oslo" }))];
        return reply.json(200, message(&content, Some(stop_reason), 100));
    }
    reply.begin_stream();
    reply.event(json!({ "type": "message_start", "message": message(&[], None, 1) }));
    let start = block("", json!({}));
    reply.event(json!({ "type": "content_block_start", "index": 0, "content_block": start }));
    for (text, arguments) in TEXT.into_iter().zip(ARGUMENTS) {
        let delta = match tool {
            Some(_) => json!({ "type": "input_json_delta", "partial_json": arguments }),
            None => json!({ "type": "text_delta", "text": text }),
        };
        reply.event(json!({ "type": "content_block_delta", "index": 0, "delta": delta }));
    }
    reply.event(json!({ "type": "content_block_stop", "index": 0 }));
    let (delta, usage) = (json!({ "stop_reason": stop_reason }), json!({ "output_tokens": 100 }));
    reply.event(json!({ "type": "message_delta", "delta": delta, "usage": usage }));
    reply.event(json!({ "type": "message_stop" }));
}
