//! Calls that arrive in one write, and so go to the gate together.

use serde_json::{Value, json};

use super::{assert_quiet, call, listed_puppet, reply};
use crate::support::{Scratch, assert_has, text_of, text_result, tool};

fn lines(messages: impl IntoIterator<Item = Value>) -> String {
    messages.into_iter().map(|message| message.to_string()).collect::<Vec<_>>().join("\n")
}

fn call_of(tool: &str, id: u64, arguments: Value) -> Value {
    let mut message = call(id, arguments);
    message["params"]["name"] = tool.into();
    message
}

#[test]
fn each_call_gets_its_own_ruling_and_nothing_overtakes() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    let message = |id: u64| match id {
        3 => call_of("get_secret", id, json!({})),
        5 => json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }),
        7 => call(id, json!({ "text": "long ".repeat(4000) })),
        9 => json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {} }),
        _ => call(id, json!({ "number": id })),
    };
    // The blank lines must not be taken for a call that is worth waiting for.
    door.client.send(lines((0..80).map(message)) + "\n\r\n ");
    for id in (0..80).filter(|id| ![3, 9].contains(id)) {
        assert_eq!(reply(&mut server, text_result("done")), message(id));
    }
    let mut replies: Vec<Value> = (0..80).map(|_| door.client.receive()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    for (id, reply) in replies.iter().enumerate() {
        match id {
            3 => assert_has(text_of(&reply["result"]), "--allow-tool"),
            9 => assert_has(reply["error"]["message"].to_string(), "names no tool"),
            _ => assert_eq!(text_of(&reply["result"]), "done"),
        }
    }
    assert_quiet(&mut door, &mut server);
    assert_eq!(door.finish(), Some(0));
    let outcomes = "SELECT outcome || ' ' || count(*) FROM actions GROUP BY outcome ORDER BY 1";
    assert_eq!(scratch.query(outcomes), ["ok 77", "refused 1"]);
}

#[test]
fn a_held_call_stops_no_other_and_a_cancel_finds_it() {
    let scratch =
        Scratch::with_policy("rules: [{ name: careful, verdict: ask, args: { name: plan } }]");
    let (mut door, mut server) = listed_puppet(&scratch);
    let cancel = json!({
        "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 },
    });
    door.client.send(lines([call(1, json!({ "name": "plan" })), call(2, json!({})), cancel]));
    assert_eq!(reply(&mut server, text_result("done"))["id"], 2);
    door.result_of(2);
    assert_quiet(&mut door, &mut server);
    assert_eq!(door.finish(), Some(0));
    assert_eq!(scratch.query("SELECT outcome FROM actions ORDER BY seq"), ["cancelled", "ok"]);
}

#[test]
fn calls_behind_one_that_needs_the_tool_list_wait_their_turn() {
    let scratch = Scratch::new();
    let (mut door, mut server) = scratch.puppet("notes", &[]);
    let read = json!({
        "jsonrpc": "2.0", "id": 2, "method": "resources/read", "params": { "uri": "note://a" },
    });
    door.client.send(lines([call(1, json!({})), read, call(3, json!({}))]));
    let listing = reply(&mut server, json!({ "tools": [tool("get_note")] }));
    assert_eq!(listing["method"], "tools/list");
    for id in 1..=3 {
        assert_eq!(reply(&mut server, text_result("done"))["id"], id);
        door.result_of(id);
    }
}
