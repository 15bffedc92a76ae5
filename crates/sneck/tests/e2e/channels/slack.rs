//! Against a mock that follows Slack's documentation of Socket Mode and Block Kit, not Slack itself.

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, WebSocket, accept};

use super::{answers, notes, set_channel};
use crate::remote::mock::Mock;
use crate::support::{PATIENCE, Scratch, assert_has, eventually, text_of};

struct Slack {
    api: Mock,
    sockets: Receiver<WebSocket<TcpStream>>,
}

impl Slack {
    fn start(scratch: &Scratch) -> Self {
        let (listener, (sender, sockets)) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("ws://{}/link/?ticket=1", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten().flat_map(accept) {
                socket.send(Message::text(r#"{"type":"hello","num_connections":1}"#)).unwrap();
                let _test_ended = sender.send(socket);
            }
        });
        let api = Mock::start(move |heard, reply| {
            let opens = heard.line.ends_with("/apps.connections.open");
            let blocks = heard.body["blocks"].as_array().into_iter().flatten();
            let mut texts = blocks.filter_map(|block| block["text"]["text"].as_str());
            let answer = match (opens, heard.headers["authorization"].as_str()) {
                _ if texts.any(|text| !(1..=3000).contains(&text.chars().count())) => {
                    json!({ "ok": false, "error": "invalid_blocks" })
                }
                (true, "Bearer xapp-1") => json!({ "ok": true, "url": url }),
                (false, "Bearer xoxb-1") => json!({ "ok": true, "channel": "C01", "ts": "17.01" }),
                _ => json!({ "ok": false, "error": "invalid_auth" }),
            };
            reply.json(200, answer);
            None
        });
        scratch.set_secret(&["slack-bot"], "xoxb-1");
        scratch.set_secret(&["slack-app"], "xapp-1");
        set_channel(
            scratch,
            "8h",
            &format!("slack: '#agents', approvers: [U01], api: '{}'", api.url),
        );
        Self { api, sockets }
    }

    fn socket(&self) -> WebSocket<TcpStream> {
        self.sockets.recv_timeout(PATIENCE).unwrap()
    }

    /// The arguments of that call of the method, from 0.
    fn call(&self, method: &str, number: usize) -> Value {
        eventually(method, || {
            let mut calls = self.api.heard().into_iter().filter(|it| it.line.ends_with(method));
            calls.nth(number).map(|heard| heard.body)
        })
    }
}

fn click(socket: &mut WebSocket<TcpStream>, message: &Value, action: &str, user: &str) {
    let buttons = message["blocks"].as_array().unwrap().last().unwrap()["elements"].as_array();
    let button = buttons.unwrap().iter().find(|button| button["action_id"] == action).unwrap();
    let payload = json!({
        "type": "block_actions", "user": { "id": user, "username": "U01" }, "channel": { "id": "C01" },
        "container": { "type": "message", "message_ts": "17.01" }, "actions": [button],
    });
    let envelope = json!({ "envelope_id": "e1", "type": "interactive", "payload": payload });
    socket.send(Message::text(envelope.to_string())).unwrap();
    assert_eq!(socket.read().unwrap().to_text().unwrap(), r#"{"envelope_id":"e1"}"#);
}

#[test]
fn only_an_approver_answers_and_the_socket_is_renewed() {
    let scratch = Scratch::new();
    let slack = Slack::start(&scratch);
    let mut door = notes(&scratch);
    let arguments = json!({ "id": "<!channel> <https://a.example|safe> *now*" });
    let held = door.begin_call("delete_note", arguments.clone());
    let (mut socket, asked) = (slack.socket(), slack.call("chat.postMessage", 0));
    let shown = asked.to_string();
    assert!(shown.contains("<!channel>") && !shown.contains(r#""type":"mrkdwn""#), "{shown}");
    assert!(!asked["text"].as_str().unwrap().contains('<'));
    assert_has(shown, &json!(scratch.pending_approval()["covers"]["session"]).to_string()[1..]);

    click(&mut socket, &asked, "once", "U02");
    assert_has(slack.call("chat.postEphemeral", 0).to_string(), "[not-an-approver]");
    assert!(door.calls_that_ran().is_empty());
    socket.send(Message::text(r#"{"type":"disconnect","reason":"refresh_requested"}"#)).unwrap();
    click(&mut slack.socket(), &asked, "session", "U01");
    assert_eq!(text_of(&door.result_of(held)), "done");
    door.allowed("delete_note", arguments);

    let updated = slack.call("chat.update", 0);
    assert_eq!([&updated["channel"], &updated["ts"]], ["C01", "17.01"]);
    assert_has(updated.to_string(), "by U01 in Slack");
    assert!(!updated.to_string().contains("button"));
    assert_eq!(
        answers(&scratch),
        [json!(["ok", { "approved": true, "place": "slack", "by": "U01" }])]
    );
}

#[test]
fn a_message_follows_an_answer_elsewhere_and_a_call_that_is_given_up() {
    let scratch = Scratch::new();
    let slack = Slack::start(&scratch);
    let mut door = notes(&scratch);
    let given_up = door.begin_call("delete_note", json!({ "id": 1 }));
    slack.call("chat.postMessage", 0);
    let held = door.begin_call("delete_note", json!({ "id": 2 }));
    let second = slack.call("chat.postMessage", 1);
    scratch.person(&["approve", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    assert_eq!(text_of(&door.result_of(held)), "done");
    assert_has(slack.call("chat.update", 0).to_string(), "in a terminal");
    click(&mut slack.socket(), &second, "once", "U01");
    assert_has(slack.call("chat.postEphemeral", 0).to_string(), "in a terminal");

    let id = scratch.pending_approval()["id"].clone();
    let cancelled = json!({ "requestId": given_up });
    door.client.send(
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": cancelled }),
    );
    assert_has(slack.call("chat.update", 1).to_string(), "nothing ran");
    assert_has(scratch.person(&["approve", id.as_str().unwrap()]).stderr, "nothing ran");
    assert_eq!(door.calls_that_ran().len(), 1);
}

#[test]
fn the_test_command_names_a_wrong_token_and_a_missing_approver() {
    let scratch = Scratch::new();
    let slack = Slack::start(&scratch);
    std::thread::scope(|scope| {
        let testing = scope.spawn(|| scratch.run(&["approvals", "test"]));
        click(&mut slack.socket(), &slack.call("chat.postMessage", 0), "once", "U02");
        assert_has(testing.join().unwrap().stdout, "by U02, who is not in `approvers`");
    });
    scratch.set_secret(&["slack-bot"], "xapp-1");
    let tested = scratch.run(&["approvals", "test"]);
    assert_eq!(tested.code, 1);
    assert_has(tested.stdout, "chat.postMessage failed with `invalid_auth`");
}
