//! The stdio door.

mod bad_input;
#[cfg(unix)]
mod lifecycle;
mod passing;
mod pipelining;
#[cfg(unix)]
mod real_peers;

use serde_json::{Value, json};

use crate::support::{Door, Peer, Scratch, tool};

/// A door whose server has listed `get_note` and `get_secret`, of which only the first is allowed.
fn listed_puppet(scratch: &Scratch) -> (Door, Peer) {
    let (mut door, mut server) = scratch.puppet("notes", &["--allow-tool", "get_note"]);
    let id = door.begin("tools/list", json!({}));
    reply(&mut server, json!({ "tools": [tool("get_note"), tool("get_secret")] }));
    door.result_of(id);
    (door, server)
}

/// Answers the server's next request, and gives that request.
fn reply(server: &mut Peer, result: Value) -> Value {
    let request = server.receive();
    server.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
    request
}

/// Asserts that both sides have got nothing more, and that the connection still works.
#[track_caller]
fn assert_quiet(door: &mut Door, server: &mut Peer) {
    let id = door.begin("ping", json!({}));
    assert_eq!(reply(server, json!({}))["method"], "ping");
    door.result_of(id);
}

fn call(id: impl Into<Value>, arguments: Value) -> Value {
    let params = json!({ "name": "get_note", "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": params })
}
