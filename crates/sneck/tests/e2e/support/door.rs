use std::fs::{self, File};
use std::ops::RangeInclusive;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Peer, Pipes, Scratch, eventually, system};

/// A running MCP door, with the test as its client.
pub struct Door {
    pub client: Peer,
    pub process: Child,
    /// The `params` of each call that reached a scripted server.
    calls: Arc<Mutex<Vec<Value>>>,
    stderr: tempfile::NamedTempFile,
    next_id: u64,
}

pub fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "A tool.", "inputSchema": { "type": "object" } })
}

pub fn text_result(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// The text of a tool's result.
#[track_caller]
pub fn text_of(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

/// The `_meta` of a request of revision 2026-07-28.
pub fn modern_meta(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

/// The `params` of `initialize`.
pub fn greeting() -> Value {
    json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } })
}

impl Scratch {
    /// `sneck serve` as `name`, before a server whose every byte the test reads and writes.
    pub fn puppet(&self, name: &str, options: &[&str]) -> (Door, Peer) {
        self.puppet_behind(self.sneck(&["serve", "--server-name", name]), options)
    }

    pub fn puppet_behind(&self, mut serve: Command, options: &[&str]) -> (Door, Peer) {
        let pipes = Pipes::behind(self, serve.args(options));
        let door = Door::start(serve);
        let (heard, said) = pipes.open();
        (door, Peer::new(heard, said))
    }

    /// `sneck serve` as `name`, before a server that lists `tools` and answers each call with
    /// `answer(tool, arguments)` as its result.
    pub fn serve(
        &self,
        name: &str,
        options: &[&str],
        tools: Vec<Value>,
        answer: impl Fn(&str, &Value) -> Value + Send + 'static,
    ) -> Door {
        let (door, server) = self.puppet(name, options);
        door.scripted(server, tools, answer)
    }

    /// As [`Self::serve`], with tools of these names that all answer `done`.
    pub fn serve_plain(&self, name: &str, options: &[&str], tools: &[&str]) -> Door {
        self.serve(name, options, tools.iter().map(|name| tool(name)).collect(), |_, _| {
            text_result("done")
        })
    }
}

impl Door {
    pub fn start(mut command: Command) -> Self {
        let stderr = tempfile::NamedTempFile::new().unwrap();
        let appending = File::options().append(true).open(stderr.path()).unwrap();
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(appending).spawn().unwrap();
        let client = Peer::new(process.stdout.take().unwrap(), process.stdin.take().unwrap());
        Self { client, process, calls: Arc::default(), stderr, next_id: 1000 }
    }

    pub fn scripted(
        self,
        mut server: Peer,
        tools: Vec<Value>,
        answer: impl Fn(&str, &Value) -> Value + Send + 'static,
    ) -> Self {
        let calls = Arc::clone(&self.calls);
        std::thread::spawn(move || {
            while let Some(line) = server.next_line() {
                let request: Value = serde_json::from_str(&line).unwrap();
                let params = &request["params"];
                let result = match request["method"].as_str() {
                    _ if request["id"].is_null() => continue,
                    Some("tools/list") => json!({ "tools": tools }),
                    Some("tools/call") => {
                        calls.lock().unwrap().push(params.clone());
                        answer(params["name"].as_str().unwrap(), &params["arguments"])
                    }
                    _ => json!({}),
                };
                server.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
            }
        });
        self
    }

    pub fn greeted(mut self) -> Self {
        let id = self.begin("initialize", greeting());
        self.result_of(id);
        self.client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    /// Sends a request without waiting, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.client.send(request(self.next_id, method, params));
        self.next_id
    }

    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// Sends them in one write, as a client that pipelines does, and gives their ids.
    pub fn begin_calls(&mut self, calls: &[(&str, Value)]) -> RangeInclusive<u64> {
        let ids = self.next_id + 1..=self.next_id + calls.len() as u64;
        self.next_id = *ids.end();
        let lines = ids.clone().zip(calls).map(|(id, (tool, arguments))| {
            request(id, "tools/call", json!({ "name": tool, "arguments": arguments })).to_string()
        });
        self.client.send(Vec::from_iter(lines).join("\n"));
        ids
    }

    /// The next message, which must be a result for `id`.
    #[track_caller]
    pub fn result_of(&self, id: u64) -> Value {
        let mut reply = self.client.receive();
        assert!(reply["id"] == id && reply["result"].is_object(), "not a result for {id}: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin_call(tool, arguments);
        self.result_of(id)
    }

    /// Calls, asserts that sneck refuses, and gives the refusal's text.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert!(
            result["isError"] == true && text_of(&result).starts_with("sneck:"),
            "{tool} was not refused: {result}"
        );
        text_of(&result).to_owned()
    }

    /// Calls, and asserts that the call ran.
    #[track_caller]
    pub fn allowed(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert!(result["isError"] != true, "{tool} failed: {result}");
        result
    }

    #[track_caller]
    pub fn listed_tools(&mut self) -> Vec<Value> {
        let id = self.begin("tools/list", json!({}));
        self.result_of(id)["tools"].as_array().unwrap().clone()
    }

    pub fn calls_that_ran(&self) -> Vec<Value> {
        self.calls.lock().unwrap().clone()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    /// Closes the door's stdin, and gives its exit code.
    pub fn finish(&mut self) -> Option<i32> {
        self.client.close();
        self.wait()
    }

    pub fn wait(&mut self) -> Option<i32> {
        eventually("the door exits", || self.process.try_wait().unwrap()).code()
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.client.close();
        if self.process.try_wait().unwrap().is_none() {
            system::end_door(&mut self.process);
            self.process.wait().unwrap();
        }
    }
}
