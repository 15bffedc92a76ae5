//! What comes over stdio. A client's message, its depth and its cut in the log are tried in
//! `relay::bad_input`.

use serde_json::{Value, json};

use super::{KIB, MIB, padded};
use crate::support::{Door, Scratch, assert_has, text_result, tool};

#[test]
fn a_servers_reply() {
    let scratch = Scratch::capped();
    let (mut door, mut server) = scratch.puppet("notes", &[]);
    let mut reply_of = |bytes| {
        let id = door.begin("resources/read", json!({ "uri": "note:1" }));
        server.receive();
        let result = json!({ "contents": [{ "uri": "note:1", "text": "PAD" }] });
        server.send(padded(json!({ "jsonrpc": "2.0", "id": id, "result": result }), bytes));
        door.client.next_line().unwrap()
    };
    assert_has(reply_of(64 * MIB + 1), "64 MiB");
    assert_eq!(reply_of(64 * MIB).len(), 64 * MIB);
}

#[test]
fn a_message_of_nothing_but_small_values() {
    let scratch = Scratch::capped_at(192);
    let rows = json!({ "rows": vec![json!({ "a": 0 }); 400_000], "password": "hunter2hunter2" });
    let result = json!({ "content": [], "structuredContent": rows });
    let answer = result.clone();
    let mut door = scratch.serve("notes", &[], vec![tool("get_note")], move |_, _| answer.clone());
    assert_eq!(door.allowed("get_note", json!({ "ids": vec![0; 4 * MIB] })), result);
    assert_has(door.refused("get_note", rows), "too many small values");
    assert_eq!(scratch.log()[0]["result"]["structuredContent"]["rows"][0]["a"], 0);
}

#[test]
fn a_hook_event() {
    let scratch = Scratch::capped();
    let input = json!({ "command": "ls" });
    let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": input, "note": "PAD" });
    let hook =
        |bytes| scratch.run_with_input(&["hook", "--host", "claude"], &padded(&event, bytes));
    assert_eq!(hook(64 * MIB).ok(), "");
    let refused = hook(64 * MIB + 1);
    assert_has(refused.stdout + &refused.stderr, "64 MiB");
}

#[test]
fn a_line_to_check() {
    let lines = [64 * MIB + 1, 64 * MIB].map(|bytes| padded(r#"{"command":"ls"PAD}"#, bytes));
    let answers = Scratch::capped().run_with_input(&["check", "--jsonl"], &lines.join("\n"));
    let [past, within] = answers.json_lines().try_into().unwrap();
    assert_has(past["reason"].to_string(), "64 MiB");
    assert_eq!(within["verdict"], "allow");
}

#[test]
fn the_pages_of_a_list_of_tools() {
    let is_pinned_from_page = |pages: usize| {
        let scratch = Scratch::capped();
        let (mut door, mut server) = scratch.puppet("notes", &[]);
        std::thread::spawn(move || {
            while let Some(line) = server.next_line() {
                let request: Value = serde_json::from_str(&line).unwrap();
                let page = request["params"]["cursor"].as_str().map_or(1, |it| it.parse().unwrap());
                let result = match request["method"].as_str() {
                    Some("tools/call") => text_result("done"),
                    _ if page == pages => json!({ "tools": [tool("get_note")] }),
                    _ => json!({ "tools": [], "nextCursor": (page + 1).to_string() }),
                };
                server.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }));
            }
        });
        door.allowed("get_note", json!({}));
        scratch.run(&["pins"]).ok().contains("get_note")
    };
    assert!(is_pinned_from_page(1000) && !is_pinned_from_page(1001));
}

#[test]
fn a_commands_output() {
    let scratch = Scratch::capped_at(128);
    let mut door = Door::start(scratch.sneck(&["mcp", "exec"]));
    for (bytes, is_cut) in [(128 * KIB, false), (128 * KIB + 1, true), (256 * MIB, true)] {
        let command = format!("head -c {bytes} /dev/zero");
        let ran = door.allowed("exec_guard_run", json!({ "command": command }));
        let ran = &ran["structuredContent"];
        let kept = ran["stdout"].as_str().unwrap().matches('\0').count();
        assert_eq!((kept, &ran["truncated"]), (128 * KIB, &json!(is_cut)));
    }
}

#[test]
fn a_sessions_memory() {
    let scratch = Scratch::capped_at(256);
    let address = |number| format!("reader{number}@mail.example");
    let inbox = text_result(&Vec::from_iter((0..120_000).map(address)).join(" "));
    let mut door = scratch.serve("mail", &[], vec![tool("read_inbox")], move |_, _| inbox.clone());
    door.allowed("read_inbox", json!({}));
    let mut other = scratch.serve_plain("notes", &[], &["get_note"]);
    other.allowed("get_note", json!({}));
    assert_eq!(scratch.log()[0]["outcome"], "ok");
}
