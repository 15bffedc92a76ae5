//! What could be read in two ways never passes, and the connection lives on.

use serde_json::{Value, json};

use super::{assert_quiet, call, listed_puppet, reply};
use crate::support::{Scratch, assert_has, eventually, text_of, text_result};

#[test]
fn ambiguous_requests_get_one_error_and_reach_no_server() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    let envelope = |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":1,{rest}}}"#);
    let calling = |params: &str| envelope(&format!(r#""method":"tools/call","params":{params}"#));
    let cases = [
        ("not json".into(), Value::Null, -32700),
        (calling(r#"{"name":"get_note""#), 1.into(), -32700),
        (envelope(r#""method":"ping","method":"tools/call""#), 1.into(), -32600),
        (envelope(r#""method":"ping","Method":"tools/call""#), 1.into(), -32600),
        (envelope(r#""method":"ping","paramſ":{}"#), 1.into(), -32600),
        (envelope(r#""method":"ping","method\u0000":"tools/call""#), 1.into(), -32600),
        (envelope(r#""method":"tools/call","result":{}"#), 1.into(), -32600),
        (envelope(r#""method":"Tools/Call ","params":{"name":"get_secret"}"#), 1.into(), -32600),
        (calling(r#"{"name":"get_note","n\u0061me":"get_secret"}"#), 1.into(), -32600),
        (calling(r#"{"name":"get_note","arguments":{"a":[{"b":1,"b":2}]}}"#), 1.into(), -32600),
        (calling(r#"{"name":"get_note","Name":"get_secret"}"#), 1.into(), -32602),
        (calling(r#"{"name":"get_note","arguments":{"path":"a","PATH":"b"}}"#), 1.into(), -32602),
        (calling(r#"{"name":"get_note","arguments":{"path":"\udcc3"}}"#), 1.into(), -32602),
        (calling(r#"{"name":"get_note","arguments":"{}"}"#), 1.into(), -32602),
        (calling(r#"{"name":["get_secret"]}"#), 1.into(), -32602),
        (calling(r#"["get_secret"]"#), 1.into(), -32602),
        (format!("[{}]", call(1, json!({}))), 1.into(), -32600),
        (call(Value::Null, json!({})).to_string(), Value::Null, -32600),
        (call(1.5, json!({})).to_string(), Value::Null, -32600),
        (call(1_u64 << 60, json!({})).to_string(), Value::Null, -32600),
    ];
    for (line, id, code) in cases {
        door.client.send(&line);
        let answer = door.client.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line}");
        assert_quiet(&mut door, &mut server);
    }
    door.client
        .send_bytes(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\",\"params\":\"\xff\"}");
    assert_eq!(door.client.receive()["id"], 1);
    assert_quiet(&mut door, &mut server);
}

#[test]
fn a_call_without_an_id_is_dropped_and_recorded() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    door.client.send(
        json!({ "jsonrpc": "2.0", "method": "tools/call", "params": { "name": "get_note" } }),
    );
    assert_quiet(&mut door, &mut server);
    door.finish();
    assert_eq!(
        scratch.query("SELECT reason FROM events"),
        ["tools/call from the client was dropped: a call needs an id"]
    );
}

#[test]
fn an_id_in_flight_cannot_be_used_again_or_answered_in_another_type() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    door.client.send(call(3, json!({})));
    server.receive();
    door.client.send(call(3.0, json!({})));
    assert_eq!(door.client.receive()["error"]["code"], -32600);
    for (id, text) in
        [(json!("3"), "forged"), (json!(9), "forged"), (json!(3), "real"), (json!(3), "again")]
    {
        server.send(json!({ "jsonrpc": "2.0", "id": id, "result": text_result(text) }));
    }
    assert_eq!(text_of(&door.result_of(3)), "real");
    assert_quiet(&mut door, &mut server);
}

#[test]
fn an_unreadable_reply_becomes_an_error_and_a_stray_line_goes_to_stderr() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    door.client.send(call(1, json!({})));
    server.receive();
    server.send("Listening \x1b[2J on stdio");
    server.send(r#"{"id":1,"level":"info"}"#);
    server.send(r#"{"result":{"content":[],"content":[1]},"jsonrpc":"2.0","id":1}"#);
    assert_eq!(door.client.receive()["error"]["code"], -31003);
    assert_quiet(&mut door, &mut server);
    assert_has(door.stderr(), r"Listening \u{1b}[2J on stdio");
    assert_eq!(scratch.log()[0]["outcome"], "error");
}

#[test]
fn a_bom_blank_lines_and_carriage_returns_leave_exactly_one_line() {
    let scratch = Scratch::new();
    let (mut door, server) = listed_puppet(&scratch);
    door.client.send("\r\n\u{feff}{\"jsonrpc\":\"2.0\",\r\"id\":1,\"method\":\"ping\"}\r");
    assert_eq!(server.next_line().unwrap(), "{\"jsonrpc\":\"2.0\",\t\"id\":1,\"method\":\"ping\"}");
}

#[test]
fn arguments_may_nest_128_levels_and_no_more_than_a_few_beyond() {
    let scratch = Scratch::capped();
    let (mut door, mut server) = listed_puppet(&scratch);
    let nested = |levels| {
        call(1, json!({ "a": 0 }))
            .to_string()
            .replace(":0}", &format!(":{}{}}}", "[".repeat(levels), "]".repeat(levels)))
    };
    door.client.send(nested(100_000));
    assert_has(door.client.receive()["error"]["message"].as_str().unwrap(), "128 levels");
    door.client.send(nested(127));
    assert_eq!(server.next_line().unwrap(), nested(127));
    server.send(json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
    door.result_of(1);
    assert_has(scratch.run(&["log", "--json", "--payloads"]).ok(), &"[".repeat(127));
}

#[test]
fn a_message_of_64_mib_passes_and_a_larger_one_is_refused() {
    let scratch = Scratch::capped();
    let (mut door, mut server) = listed_puppet(&scratch);
    // The id comes last, as the official SDK writes it.
    let sized = |bytes: usize| {
        let (start, end) = (
            r#"{"method":"tools/call","params":{"name":"get_note","arguments":{"text":""#,
            r#""}},"jsonrpc":"2.0","id":1}"#,
        );
        [start, &" ".repeat(bytes - start.len() - end.len()), end].concat()
    };
    door.client.send(sized((64 << 20) + 1));
    let answer = door.client.receive();
    assert_eq!(answer["id"], 1);
    assert_has(answer["error"]["message"].as_str().unwrap(), "64 MiB");
    door.client.send(sized(64 << 20));
    assert_eq!(server.next_line().unwrap().len(), 64 << 20);
    server.send(json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
    door.result_of(1);
    assert!(scratch.log()[0]["arguments"].to_string().len() <= 512 << 10);
}

#[test]
fn a_call_that_cannot_be_recorded_is_refused() {
    let scratch = Scratch::new();
    let (mut door, mut server) = listed_puppet(&scratch);
    let other_writer = scratch.database();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_has(door.refused("get_note", json!({})), "the log cannot be written");
    assert_quiet(&mut door, &mut server);
    drop(other_writer);
    door.begin_call("get_note", json!({}));
    reply(&mut server, text_result("read"));
    eventually("the call is logged", || scratch.log().pop().filter(|line| line["outcome"] == "ok"));
    scratch.run(&["verify"]).ok();
}
