//! A model on loopback that makes one tool call a turn, as the test tells it, in the Anthropic,
//! Gemini or either OpenAI protocol.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub namespace: Option<&'static str>,
    pub name: String,
    /// A string is the input of one of Codex's freeform tools.
    pub input: Value,
}

pub struct Model {
    pub url: String,
    script: Mutex<Receiver<ToolCall>>,
    /// What the agent sent last in each turn: the prompt, then each call's result.
    pub heard: Mutex<Vec<String>>,
    /// The whole conversation, as the agent last sent it.
    pub history: Mutex<String>,
    /// The names of all tools that the agent has offered.
    pub tools: Mutex<BTreeSet<String>>,
}

/// Cline's run goes on until this is called.
const LAST_CALL: &str = "submit_and_exit";

impl Model {
    /// It waits for each call, and says "done" once the sender is gone.
    pub fn start() -> (Arc<Self>, Sender<ToolCall>) {
        let (sender, script) = channel();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Arc::new(Self {
            url,
            script: script.into(),
            heard: Mutex::default(),
            history: Mutex::default(),
            tools: Mutex::default(),
        });
        let serving = Arc::clone(&model);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let model = Arc::clone(&serving);
                std::thread::spawn(move || model.serve(&stream));
            }
        });
        (model, sender)
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let length = head.iter().find_map(|line| {
            line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok()
        });
        let body: Value =
            serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
        let events = match head.first().and_then(|line| line.split([' ', '?']).nth(1)) {
            Some("/v1/messages") => self.anthropic(&body),
            Some("/v1/responses") if body.is_object() => self.openai(&body),
            Some("/v1/chat/completions") if body["stream"] == true => self.chat(&body),
            Some(path) if path.ends_with(":streamGenerateContent") => self.gemini(&body),
            _ => return stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n"),
        };
        stream.write_all(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
        )?;
        events.iter().try_for_each(|event| {
            let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
            stream.write_all(format!("{}data: {event}\n\n", name.unwrap_or_default()).as_bytes())
        })
    }

    /// The next call and its id. A request without tools is a side job, such as a title.
    fn next(
        &self,
        body: &Value,
        history: &str,
        is_input: fn(&Value) -> bool,
    ) -> Option<(ToolCall, String)> {
        body["tools"].get(0)?;
        let last = body[history].as_array()?.iter().rfind(|item| is_input(item));
        *self.history.lock().unwrap() = body[history].to_string();
        self.tools.lock().unwrap().extend(names(&body["tools"]));
        let script = self.script.lock().unwrap();
        let mut heard = self.heard.lock().unwrap();
        heard.push(last.map(Value::to_string).unwrap_or_default());
        let id = format!("call_{}", heard.len());
        drop(heard);
        let last_call = self.tools.lock().unwrap().get(LAST_CALL).map(|name| ToolCall {
            namespace: None,
            name: name.clone(),
            input: json!({ "summary": "The notes are tidy now.", "verified": true }),
        });
        Some((script.recv().ok().or(last_call)?, id))
    }

    fn chat(&self, body: &Value) -> Vec<Value> {
        let (delta, stop) = match self.next(body, "messages", |it| it["role"] == "tool") {
            Some((call, id)) => {
                let function = json!({ "name": call.name, "arguments": call.input.to_string() });
                let call =
                    json!({ "index": 0, "id": id, "type": "function", "function": function });
                (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
            }
            None => (json!({ "role": "assistant", "content": "done" }), "stop"),
        };
        let chunk = |delta: Value, stop: Option<&str>| {
            json!({ "id": "chat", "object": "chat.completion.chunk", "created": 1, "model": body["model"],
                "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }],
                "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 } })
        };
        vec![chunk(delta, None), chunk(json!({}), Some(stop))]
    }

    fn anthropic(&self, body: &Value) -> Vec<Value> {
        let (block, delta, stop) = match self.next(body, "messages", |it| it["role"] == "user") {
            Some((call, id)) => (
                json!({ "type": "tool_use", "id": id, "name": call.name, "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": call.input.to_string() }),
                "tool_use",
            ),
            None => (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": "done" }),
                "end_turn",
            ),
        };
        let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
        let message = json!({ "id": format!("msg_{}", block["id"].as_str().unwrap_or("last")),
            "type": "message", "role": "assistant", "model": body["model"], "content": [], "usage": usage });
        vec![
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]
    }

    fn openai(&self, body: &Value) -> Vec<Value> {
        let item = match self.next(body, "input", |it| it.get("output").is_some()) {
            Some((call, id)) if call.input.is_string() => json!({ "type": "custom_tool_call",
                "call_id": id, "name": call.name, "input": call.input }),
            Some((call, id)) => json!({ "type": "function_call", "call_id": id, "name": call.name,
                "namespace": call.namespace, "arguments": call.input.to_string() }),
            None => json!({ "type": "message", "role": "assistant", "id": "msg",
                "content": [{ "type": "output_text", "text": "done" }] }),
        };
        let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
        let response = json!({ "id": "resp", "usage": usage });
        vec![
            json!({ "type": "response.created", "response": response }),
            json!({ "type": "response.output_item.done", "item": item }),
            json!({ "type": "response.completed", "response": response }),
        ]
    }

    fn gemini(&self, body: &Value) -> Vec<Value> {
        let part = match self.next(body, "contents", |_| true) {
            Some((call, _)) => json!({ "functionCall": { "name": call.name, "args": call.input } }),
            None => json!({ "text": "done" }),
        };
        let content = json!({ "role": "model", "parts": [part] });
        vec![json!({ "candidates": [{ "content": content, "finishReason": "STOP" }],
            "usageMetadata": { "promptTokenCount": 1, "totalTokenCount": 2 } })]
    }
}

/// Gemini's tools stand in one list inside another, and Codex's may stand in a namespace.
fn names(tools: &Value) -> Vec<String> {
    let of_tool = |tool: &Value| match tool.get("functionDeclarations").or(tool.get("tools")) {
        Some(inner) => names(inner),
        None => {
            let name = [&tool["function"]["name"], &tool["name"], &tool["type"]];
            Vec::from_iter(name.into_iter().find_map(Value::as_str).map(String::from))
        }
    };
    tools.as_array().into_iter().flatten().flat_map(of_tool).collect()
}
