//! What passes, passes byte for byte.

use serde_json::json;

use super::{assert_quiet, call, listed_puppet, reply};
use crate::support::{Scratch, assert_has, modern_meta, text_of, text_result, tool};

#[test]
fn messages_keep_their_bytes_in_both_directions() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    let exchanges = [
        (
            true,
            r#"{ "id":4.0,"jsonrpc":"2.0","\u006dethod":"tools\/call","x":1e400,"params":{"name":"get_note","arguments":{"n":12345678901234567890123}}}"#,
        ),
        (
            false,
            r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":0.10}}"#,
        ),
        (false, r#"{"jsonrpc":"2.0","id":4,"method":"roots/list"}"#),
        (true, r#"{"jsonrpc":"2.0","id":4,"result":{"roots":[]}}"#),
        (
            false,
            r#"{"result":{"content":[{"type":"text","text":"cut \ud83d"}],"extra":-0},"jsonrpc":"2.0","id":4}"#,
        ),
        (true, r#"{"jsonrpc":"2.0","id":"a","method":"skills/list","params":{"cursor":""}}"#),
        (
            false,
            r#"{"jsonrpc":"2.0","id":"a","error":{"code":-32601,"message":"no","data":{"why":[1]}}}"#,
        ),
    ];
    for (from_client, line) in exchanges {
        let (sender, receiver) =
            if from_client { (&mut door.client, &server) } else { (&mut server, &door.client) };
        sender.send(line);
        assert_eq!(receiver.next_line().unwrap(), line);
    }
    let log = scratch.log();
    assert_eq!(
        (log.len(), &log[0]["tool"], &log[0]["outcome"]),
        (1, &json!("notes.get_note"), &json!("ok"))
    );
    assert!(log[0]["duration_ms"].as_f64().unwrap() > 0.0);
}

#[test]
fn tools_outside_allow_tool_are_hidden_on_every_page_and_refused() {
    let scratch = Scratch::new();
    let (mut door, mut server) = scratch.puppet("notes", &["--allow-tool", "get_note"]);
    assert_has(door.refused("get_secret", json!({})), "--allow-tool");
    let id = door.begin("tools/list", json!({}));
    reply(
        &mut server,
        json!({ "tools": [tool("get_secret")], "nextCursor": "", "ttlMs": 9000, "cacheScope": "public" }),
    );
    assert_eq!(
        door.result_of(id),
        json!({ "tools": [], "nextCursor": "", "ttlMs": 0, "cacheScope": "private" })
    );
    let id = door.begin("tools/list", json!({ "cursor": "" }));
    reply(&mut server, json!({ "tools": [tool("get_note")] }));
    assert_eq!(door.result_of(id)["tools"], json!([tool("get_note")]));

    let id =
        door.begin("tools/call", json!({ "name": "get_secret", "_meta": modern_meta(json!({})) }));
    let refusal = door.result_of(id);
    assert_eq!((&refusal["resultType"], &refusal["isError"]), (&json!("complete"), &json!(true)));
    assert_quiet(&mut door, &mut server);
}

#[test]
fn resources_prompts_and_a_servers_requests_are_actions() {
    let scratch = Scratch::with_policy(
        "rules: [{ name: no-sampling, verdict: deny, tools: ['notes.sampling/*'] }]\napprovals: { wait: 0s }",
    );
    let (mut door, mut server) = listed_puppet(&scratch);
    door.begin(
        "resources/read",
        json!({ "uri": format!("file://{}/.ssh/id_rsa", scratch.user_home.display()) }),
    );
    let error = &door.client.receive()["error"];
    assert_eq!(error["code"], -31001);
    assert_has(error["message"].as_str().unwrap(), "sneck: [credentials]");

    let id = door.begin("prompts/get", json!({ "name": "greet" }));
    reply(&mut server, json!({ "messages": [] }));
    door.result_of(id);
    server.send(json!({ "jsonrpc": "2.0", "id": 0, "method": "sampling/createMessage", "params": { "messages": [] } }));
    assert_has(server.receive()["error"]["message"].as_str().unwrap(), "no-sampling");
    assert_quiet(&mut door, &mut server);
    let logged: Vec<_> =
        scratch.log().iter().map(|line| format!("{} {}", line["tool"], line["outcome"])).collect();
    assert_eq!(
        logged,
        [
            r#""notes.resources/read" "refused""#,
            r#""notes.prompts/get" "ok""#,
            r#""notes.sampling/createMessage" "refused""#
        ]
    );
}

#[test]
fn a_setting_records_every_other_message() {
    let scratch = Scratch::with_policy("log: { all_messages: true }");
    let (mut door, mut server) = listed_puppet(&scratch);
    assert_quiet(&mut door, &mut server);
    door.finish();
    assert_eq!(
        scratch.query("SELECT reason FROM events WHERE type = 'message'"),
        [
            "tools/list from the client",
            "a reply from the server",
            "ping from the client",
            "a reply from the server",
        ]
    );
}

#[test]
fn a_cancel_passes_and_ends_the_call() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    door.client.send(call(1, json!({})));
    server.receive();
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    door.client.send(&cancel);
    assert_eq!(server.receive(), cancel);
    server.send(json!({ "jsonrpc": "2.0", "id": 1, "result": text_result("late") }));
    assert_quiet(&mut door, &mut server);
    assert_eq!(scratch.log()[0]["outcome"], "cancelled");
}

#[test]
fn a_tasks_result_is_paired_with_the_call_that_made_it() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    let finished =
        json!({ "taskId": "t", "status": "completed", "result": text_result("at last") });
    for (handle, method, end) in [
        (
            json!({ "task": { "taskId": "t", "status": "working" } }),
            "tasks/result",
            text_result("at last"),
        ),
        (
            json!({ "resultType": "task", "taskId": "t", "status": "working" }),
            "tasks/get",
            finished,
        ),
    ] {
        let id = door.begin_call("get_note", json!({}));
        reply(&mut server, handle.clone());
        assert_eq!(door.result_of(id), handle);
        assert_eq!(scratch.log().pop().unwrap()["outcome"], "unknown");
        let id = door.begin(method, json!({ "taskId": "t" }));
        reply(&mut server, end.clone());
        assert_eq!(door.result_of(id), end);
        let line = scratch.log().pop().unwrap();
        assert_eq!((&line["outcome"], text_of(&line["result"])), (&json!("ok"), "at last"));
    }
}

#[cfg(unix)]
#[test]
fn each_leg_of_a_call_is_judged_and_the_call_counts_once() {
    let scratch = Scratch::with_policy("rules: [{ name: vault, verdict: deny, paths: [/vault] }]");
    let (mut door, mut server) = listed_puppet(&scratch);
    for (path, runs) in [("/vault/a", false), ("/open/a", true)] {
        let id = door.begin_call("get_note", json!({ "path": "/open/a" }));
        reply(&mut server, json!({ "resultType": "input_required", "requestState": path }));
        door.result_of(id);
        let id = door.begin(
            "tools/call",
            json!({ "name": "get_note", "arguments": { "path": path }, "requestState": path }),
        );
        if runs {
            reply(&mut server, text_result("read"));
        }
        assert_eq!(door.result_of(id)["isError"] == true, !runs);
    }
    let outcomes: Vec<_> = scratch.log().iter().map(|line| line["outcome"].clone()).collect();
    assert_eq!(outcomes, ["unknown", "refused", "ok"]);
}

#[test]
fn calls_that_wait_for_the_tool_list_keep_their_order() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
    let ids: Vec<_> =
        (0..40).map(|number| door.begin_call("get_note", json!({ "number": number }))).collect();
    ids.into_iter().for_each(|id| drop(door.result_of(id)));
    let numbers: Vec<_> =
        door.calls_that_ran().iter().map(|call| call["arguments"]["number"].clone()).collect();
    assert_eq!(numbers, (0..40).collect::<Vec<_>>());
}

#[test]
fn the_clients_roots_join_the_workspace() {
    let scratch = Scratch::with_policy("approvals: { wait: 0s }");
    let other = scratch.write("../other project/a.txt", "").canonicalize().unwrap();
    let (mut door, mut server) = scratch.puppet("files", &[]);
    let id = door.begin_call("write_file", json!({ "path": other }));
    reply(&mut server, json!({ "tools": [tool("write_file")] }));
    assert_has(text_of(&door.result_of(id)), "write-outside");

    server.send(json!({ "jsonrpc": "2.0", "id": 0, "method": "roots/list" }));
    let uri = format!("file://{}", other.parent().unwrap().display()).replace(' ', "%20");
    reply(&mut door.client, json!({ "roots": [{ "uri": uri }] }));
    server.receive();
    door.begin_call("write_file", json!({ "path": other }));
    assert_eq!(reply(&mut server, text_result("written"))["method"], "tools/call");
}
