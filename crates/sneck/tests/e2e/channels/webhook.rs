//! Signatures are checked by the library of Standard Webhooks.

use std::sync::mpsc;
use std::sync::{Arc, Mutex};

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{answers, notes, set_channel};
use crate::remote::mock::{Heard, Mock, Reply};
use crate::support::{Scratch, assert_has, eventually, text_of};

const SECRET: &str = "whsec_c25lY2sncyBvd24gdGVzdCBrZXkgb2YgMzIgYnl0ZXM=";

/// Every request must be signed to get an answer.
fn receiver(wait: &str, answer: impl Fn(&Heard, Reply) + Send + Sync + 'static) -> (Scratch, Mock) {
    let mock = Mock::start(move |heard, reply| {
        let body = if heard.body.is_null() { String::new() } else { heard.body.to_string() };
        let headers = HeaderMap::try_from(&heard.headers).unwrap();
        standardwebhooks::Webhook::new(SECRET).unwrap().verify(body.as_bytes(), &headers).unwrap();
        answer(heard, reply);
        None
    });
    let scratch = Scratch::new();
    scratch.set_secret(&["webhook"], SECRET);
    set_channel(&scratch, wait, &format!("webhook: '{}'", mock.url));
    (scratch, mock)
}

fn claude_pushes(scratch: &Scratch) -> Value {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": scratch.project, "tool_use_id": "t",
        "tool_name": "Bash", "tool_input": { "command": "npm publish" }, "permission_mode": "default",
    });
    let answer = scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string());
    answer.json_lines()[0]["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn a_reply_approves_or_denies_and_the_log_says_who() {
    let (scratch, mock) = receiver("8h", |heard, reply| {
        let answer = heard.body["arguments"]["wish"].as_str().unwrap_or("approve");
        reply.json(200, json!({ "answer": answer, "by": "on-call" }));
    });
    assert_has(scratch.run(&["approvals", "test"]).ok(), "it works; approved by on-call");
    let mut door = notes(&scratch);
    door.allowed("delete_note", json!({ "password": "hunter2-Zq81" }));
    assert_has(door.refused("delete_note", json!({ "wish": "deny" })), "denied");
    let answer = |approved| json!({ "approved": approved, "place": "webhook", "by": "on-call" });
    assert_eq!(answers(&scratch), [json!(["ok", answer(true)]), json!(["refused", answer(false)])]);
    assert!(!format!("{:?}", mock.heard()).contains("hunter2"));
    assert_has(scratch.run(&["approvals", "test"]).stderr, "[person-only]");

    // `wait` outlasts the usual `expire`, which follows it.
    let expires: jiff::Timestamp =
        mock.heard()[1].body["expires"].as_str().unwrap().parse().unwrap();
    assert!(expires.duration_since(jiff::Timestamp::now()).as_hours() >= 8);
}

#[test]
fn a_location_is_polled_until_it_answers_or_the_approval_ends() {
    let verdict = Arc::new(Mutex::new("pending"));
    let decided = Arc::clone(&verdict);
    let (scratch, mock) = receiver("8h", move |heard, reply| match heard.line.as_str() {
        "POST /mcp" => drop(reply.head(202, "location: /poll\r\n")),
        _ => reply.json(200, json!({ "answer": *decided.lock().unwrap() })),
    });
    let count = |line: &str| mock.heard().iter().filter(|heard| heard.line == line).count();
    let mut door = notes(&scratch);
    let held = door.begin_call("delete_note", json!({ "id": 1 }));
    eventually("it polls", || (count("GET /poll") > 0).then_some(()));
    let approval = scratch.pending_approval();
    assert_eq!(mock.heard()[0].body, approval);
    scratch.run(&["deny", approval["id"].as_str().unwrap()]).ok();
    assert_has(text_of(&door.result_of(held)), "denied");
    eventually("it is told of the end", || (count("DELETE /poll") == 1).then_some(()));

    *verdict.lock().unwrap() = "approve";
    door.allowed("delete_note", json!({ "id": 2 }));
}

#[test]
fn all_else_is_no_answer() {
    let yes = r#"{"answer":"approve"}"#;
    let replies = [
        (500, yes),
        (201, yes),
        (202, yes),
        (200, "approve"),
        (200, r#"["approve"]"#),
        (200, r#"{"answer":"deny","answer":"approve"}"#),
        (200, r#"{"answer":"approve","scope":"everything"}"#),
    ];
    let (scratch, mock) = receiver("3s", move |heard, reply| {
        match replies.get(heard.body["arguments"]["id"].as_u64().unwrap() as usize) {
            Some((status, body)) => reply.json(*status, body),
            None => reply.wait_until_closed(),
        }
    });
    let mut door = notes(&scratch);
    let held = Vec::from_iter(
        (0..=replies.len()).map(|id| door.begin_call("delete_note", json!({ "id": id }))),
    );
    eventually("all are sent", || (mock.heard().len() >= held.len()).then_some(()));
    door.allowed("get_note", json!({}));
    held.iter().for_each(|_| assert_has(door.client.next_line().unwrap(), "It has not run"));
    assert_eq!(door.calls_that_ran().len(), 1);
    let events = || scratch.query("SELECT reason FROM events").concat();
    eventually("the failure is logged", || events().contains("it answered 500").then_some(()));
}

#[test]
fn an_agent_that_asks_by_itself_waits_for_a_channel_unless_that_is_down() {
    let (scratch, _mock) =
        receiver("8h", |_, reply| reply.json(200, json!({ "answer": "approve" })));
    assert_eq!(claude_pushes(&scratch), "allow");

    let (scratch, _mock) = receiver("8h", |_, reply| drop(reply.head(503, "")));
    let tested = scratch.run(&["approvals", "test"]);
    assert_eq!(tested.code, 1);
    assert_has(tested.stdout, "FAILED: it answered 503");
    assert_eq!(claude_pushes(&scratch), "ask");

    let (scratch, _mock) = receiver("1s", |_, reply| drop(reply.head(204, "")));
    assert_eq!(claude_pushes(&scratch), "ask");
}

#[test]
fn a_late_yes_is_logged_as_having_run_nothing_and_covers_a_retry() {
    let (sender, replies) = mpsc::channel();
    let (scratch, _mock) = receiver("0s", move |_, reply| sender.send(reply).unwrap());
    let mut door = notes(&scratch);
    door.refused("delete_note", json!({}));
    door.allowed("get_note", json!({}));
    replies.recv().unwrap().json(200, json!({ "answer": "approve" }));
    let late = json!(["refused", { "approved": true, "place": "webhook" }]);
    eventually("it is logged", || (answers(&scratch) == [late.clone()]).then_some(()));
    assert_has(scratch.query("SELECT reason FROM events").concat(), "nothing ran");
    door.allowed("delete_note", json!({}));
}
