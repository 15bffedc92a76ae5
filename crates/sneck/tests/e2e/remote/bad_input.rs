//! A remote server that misbehaves gives the client one clear answer, and is not called twice.

use serde_json::json;

use super::greeting;
use super::mock::{Heard, Mock, Reply};
use crate::support::{Scratch, assert_has, modern_meta};

type Misbehaviour = fn(&Heard, Reply);

const CASES: &[(Misbehaviour, &str)] = &[
    (|_, reply| drop(reply), "may have been carried out"),
    (|_, reply| reply.head(200, "content-type: text/html\r\n").write("<p>"), "text/html"),
    (|_, reply| drop(reply.head(202, "")), "202 Accepted"),
    (|_, reply| reply.json(200, ""), "cannot be read"),
    (
        |_, reply| reply.json(200, r#"{"jsonrpc":"2.0","id":"other","result":{}}"#),
        "without a reply",
    ),
    (|heard, reply| reply.json(200, json!([heard.result(json!({}))])), "batches"),
    (
        |heard, reply| {
            reply.json(
                200,
                heard.result(json!({ "a": 1, "b": 2 })).to_string().replace("\"b\"", "\"a\""),
            )
        },
        "[unreadable]",
    ),
    (|_, reply| reply.events().write("data: {\"jsonrpc\":"), "without a reply"),
    (|_, reply| reply.events().write("id: 1\ndata:\n\ndata: {"), "could not be resumed"),
    (|_, reply| reply.events().endless("id: 1\n\ndata: "), "64 MiB"),
    (|_, reply| reply.head(200, "content-type: application/json\r\n").endless("\""), "64 MiB"),
    (|_, reply| reply.head(502, "").endless("<html>"), "502 Bad Gateway"),
    (|_, reply| drop(reply.head(401, "")), "sneck login http://127.0.0.1:"),
    (
        |_, reply| {
            drop(reply.head(
                403,
                "www-authenticate: Bearer error=insufficient_scope, scope=\"w $(x)\"\r\n",
            ))
        },
        "/mcp --scope=w`",
    ),
    (
        |_, reply| drop(reply.head(429, "retry-after: 7\r\n")),
        "429 Too Many Requests (Retry-After: 7)",
    ),
    (|_, reply| reply.json(503, "down\u{1b}[2J"), "503 Service Unavailable: down"),
    (
        |_, reply| reply.json(400, r#"{"id":null,"error":{"code":-32602,"message":"its own"}}"#),
        "its own",
    ),
];

#[test]
fn each_fault_is_answered_once_and_the_door_lives_on() {
    let mock = Mock::on_call(|heard, reply| {
        CASES[heard.body["params"]["arguments"]["case"].as_u64().unwrap() as usize].0(heard, reply)
    });
    let scratch = Scratch::capped();
    let mut door = scratch.door_to(&mock.url, &[]).greeted();
    for (case, (_, expected)) in CASES.iter().enumerate() {
        let fault = door
            .fault_of("tools/call", json!({ "name": "get_note", "arguments": { "case": case } }));
        assert!(fault.contains(expected) && !fault.contains('\u{1b}'), "case {case}: {fault}");
    }
    assert_eq!((door.finish(), door.client.next_line()), (Some(0), None));
    assert_eq!(mock.all("tools/call").len(), CASES.len());
    assert!(scratch.log().iter().all(|action| action["outcome"] == "error"));
}

#[test]
fn a_server_that_forgets_every_session_is_not_asked_for_ever() {
    let (scratch, mock) = (Scratch::new(), Mock::on_call(|_, reply| drop(reply.head(404, ""))));
    let mut door = scratch.door_to(&mock.url, &[]).greeted();
    assert_has(door.fault_of("tools/call", json!({ "name": "get_note" })), "404 Not Found");
    assert_eq!(mock.all("initialize").len(), 2);
}

#[test]
fn a_wrong_address_is_named() {
    let (scratch, mock) = (
        Scratch::new(),
        Mock::start(|_, reply| {
            reply.head(404, "");
            None
        }),
    );
    let mut door = scratch.door_to(&mock.url, &[]);
    assert_has(door.fault_of("server/discover", json!({ "_meta": modern_meta(json!({})) })), "404");
    assert_has(door.fault_of("initialize", greeting()), "Check the URL");
    let mut door = scratch.door_to("http://127.0.0.1:0/mcp", &[]);
    assert_has(door.fault_of("initialize", greeting()), "[remote-unreachable]");
    assert_eq!(scratch.run(&["serve", "--url", "mcp.example"]).code, 2);
}
