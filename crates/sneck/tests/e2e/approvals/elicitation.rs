//! Answering inside the client, in both eras.

use serde_json::{Value, json};

use super::{answer_latest, notes};
use crate::support::{Door, Scratch, assert_has, eventually, modern_meta, text_of};

fn older_client(scratch: &Scratch) -> Door {
    let mut door = notes(scratch);
    let id = door.begin("initialize", json!({ "capabilities": { "elicitation": {} } }));
    door.result_of(id);
    door
}

#[test]
fn only_an_explicit_yes_in_the_client_approves() {
    let scratch = Scratch::new();
    let mut door = older_client(&scratch);
    for (response, runs) in [
        (json!({ "action": "accept", "content": { "approve": true } }), Some(true)),
        (json!({ "action": "accept", "content": { "approve": false } }), Some(false)),
        (json!({ "action": "decline" }), Some(false)),
        (json!({ "action": "accept", "content": {} }), None),
        (json!({ "action": "cancel" }), None),
    ] {
        let held = door.begin_call("delete_note", json!({ "id": 7 }));
        let question = door.client.receive();
        assert_has(
            question["params"]["message"].as_str().unwrap(),
            r#"notes.delete_note with {"id":7}"#,
        );
        door.client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": response }));
        if runs.is_none() {
            door.allowed("get_note", json!({}));
            answer_latest(&scratch, "deny", &[]);
        }
        assert_eq!(text_of(&door.result_of(held)) == "done", runs == Some(true), "{response}");
    }
}

#[test]
fn the_question_is_taken_back_when_the_terminal_answers_first() {
    let scratch = Scratch::new();
    let mut door = older_client(&scratch);
    let held = door.begin_call("delete_note", json!({}));
    let question = door.client.receive();
    answer_latest(&scratch, "approve", &[]);
    assert_eq!(door.client.receive()["params"]["requestId"], question["id"]);
    assert_eq!(text_of(&door.result_of(held)), "done");
}

#[test]
fn a_modern_answer_is_bound_to_its_call_works_once_and_reaches_no_server() {
    let scratch = Scratch::new();
    let mut door = notes(&scratch);
    let mut leg = |note: u8, asked: Option<&Value>| {
        let mut params = json!({ "name": "delete_note", "arguments": { "id": note }, "_meta": modern_meta(json!({ "elicitation": {} })) });
        if let Some(asked) = asked {
            let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
            params["inputResponses"] =
                json!({ key: { "action": "accept", "content": { "approve": true } } });
            params["requestState"] = asked["requestState"].clone();
        }
        let id = door.begin("tools/call", params);
        door.result_of(id)
    };
    let asked = leg(1, None);
    assert_eq!(leg(2, Some(&asked))["isError"], true);
    let asked = leg(1, None);
    assert_eq!(text_of(&leg(1, Some(&asked))), "done");
    assert_eq!(leg(1, Some(&asked))["isError"], true);
    let ran = door.calls_that_ran();
    assert_eq!(
        (ran.len(), ran[0].get("requestState"), ran[0].get("inputResponses")),
        (1, None, None)
    );
}

#[test]
fn a_client_can_choose_a_scope_that_it_was_shown() {
    let scratch = Scratch::new();
    let mut door = older_client(&scratch);
    let held = door.begin_call("delete_note", json!({ "id": 7 }));
    let question = door.client.receive();
    let (form, covers) = (&question["params"], &scratch.pending_approval()["covers"]);
    assert_has(form["message"].as_str().unwrap(), covers["session"].as_str().unwrap());
    assert_eq!(
        form["requestedSchema"]["properties"]["scope"]["enum"],
        json!(["once", "session", "project"])
    );
    let yes = json!({ "action": "accept", "content": { "approve": true, "scope": "session" } });
    door.client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes }));
    assert_eq!(text_of(&door.result_of(held)), "done");
    door.allowed("delete_note", json!({ "id": 7 }));
}

#[test]
fn a_yes_in_a_dialog_that_outlived_its_call_says_that_nothing_ran() {
    let scratch = Scratch::with_policy("approvals: { wait: 1s, notify: false }");
    let mut door = older_client(&scratch);
    let held = door.begin_call("delete_note", json!({}));
    let question = door.client.receive();
    assert_has(text_of(&door.result_of(held)), "It has not run");
    let yes = json!({ "action": "accept", "content": { "approve": true } });
    door.client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes }));
    eventually("the person is told", || door.stderr().contains("nothing ran").then_some(()));
    assert!(door.calls_that_ran().is_empty());
}
