//! Against the real server, with the test as the phone.

use std::net::TcpListener;
use std::process::Stdio;

use reqwest::blocking::{Client, ClientBuilder};
use serde_json::{Value, json};

use super::{answers, notes, set_channel};
use crate::support::{Daemon, Scratch, Signal, assert_has, eventually, installed, text_of};

const TOKEN: &str = "tk_0123456789abcdefghijklmnopqrs";

struct Ntfy {
    topic: String,
    phone: Client,
    _server: Daemon,
}

impl Ntfy {
    /// With `is_closed`, set up as the manual says for a server with accounts.
    fn start(scratch: &Scratch, is_closed: bool) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut server = scratch.command(installed("channels/ntfy/bin/ntfy"));
        server.args(["serve", "--listen-http", &address, "--visitor-request-limit-burst=100000"]);
        if is_closed {
            // The hash is never used, but must look like bcrypt's.
            let user = format!("me:$2a$10${}:user", "a".repeat(53));
            server.args(["--auth-file=auth.db", "--auth-default-access=deny-all"]);
            server.env("NTFY_AUTH_USERS", user).env("NTFY_AUTH_TOKENS", format!("me:{TOKEN}"));
            server.env("NTFY_AUTH_ACCESS", "me:asks*:rw,*:asks-answers:write-only");
        }
        let server = Daemon(server.stderr(Stdio::null()).spawn().unwrap());
        let phone = ClientBuilder::from(sneck_http::direct_client()).build().unwrap();
        eventually("ntfy listens", || phone.get(format!("http://{address}/v1/health")).send().ok());
        Self { topic: format!("http://{address}/asks"), phone, _server: server }
    }

    /// The topic's message of that number, from 0.
    fn message(&self, number: usize) -> Value {
        eventually("ntfy has the message", || {
            let poll = self.phone.get(format!("{}/json?poll=1", self.topic)).bearer_auth(TOKEN);
            serde_json::from_str(poll.send().ok()?.text().ok()?.lines().nth(number)?).ok()
        })
    }

    fn tap(&self, message: &Value, label: &str) {
        let actions = message["actions"].as_array().unwrap();
        let action = actions.iter().find(|action| action["label"] == label).unwrap();
        self.publish(action["url"].as_str().unwrap(), action["body"].as_str().unwrap());
    }

    fn publish(&self, url: &str, body: &str) {
        self.phone.post(url).body(body.to_owned()).send().unwrap().error_for_status().unwrap();
    }
}

#[test]
fn a_tap_answers_that_approval_alone_and_the_message_is_replaced() {
    let scratch = Scratch::new();
    let ntfy = Ntfy::start(&scratch, false);
    set_channel(&scratch, "8h", &format!("ntfy: '{}'", ntfy.topic));
    let mut door = notes(&scratch);
    let arguments = json!({ "id": format!("a\nOnce: harmless{}", "\"é".repeat(9000)) });
    let held = door.begin_call("delete_note", arguments.clone());
    let asked = ntfy.message(0);
    assert_has(asked["title"].as_str().unwrap(), "calls notes.delete_note");
    let text = asked["message"].as_str().unwrap();
    assert_has(text, "[cut;");
    assert_eq!(text.matches("\nOnce: ").count(), 1, "{text}");
    ntfy.tap(&asked, "Once");
    assert_eq!(text_of(&door.result_of(held)), "done");
    let replaced = ntfy.message(1);
    assert_eq!(
        (&replaced["sequence_id"], &replaced["actions"]),
        (&asked["sequence_id"], &Value::Null)
    );
    assert_has(replaced["message"].as_str().unwrap(), "in ntfy");

    // The same call again: neither the old code nor the new id answers it, nor does a restart repeat it.
    let held = door.begin_call("delete_note", arguments);
    let again = ntfy.message(2);
    let (id, old) =
        (again["sequence_id"].as_str().unwrap(), asked["actions"][0]["body"].as_str().unwrap());
    for code in [old, id, &format!("{id}{}", &old[8..])] {
        ntfy.publish(&format!("{}-answers", ntfy.topic), code);
    }
    eventually("its handle is kept", || {
        scratch.query(&format!("SELECT name FROM settings WHERE name GLOB 'message {id}*'")).pop()
    });
    scratch.end_gate(Signal::TERM);
    ntfy.tap(&again, "Deny");
    assert_has(text_of(&door.result_of(held)), "denied");
    assert_has(ntfy.message(3)["message"].as_str().unwrap(), &format!("denied {id}"));
    let answer = |approved| json!({ "approved": approved, "place": "ntfy" });
    assert_eq!(answers(&scratch), [json!(["ok", answer(true)]), json!(["refused", answer(false)])]);
}

#[test]
fn a_closed_server_takes_a_token_that_no_message_holds_and_a_late_tap_is_told() {
    let scratch = Scratch::new();
    let ntfy = Ntfy::start(&scratch, true);
    set_channel(&scratch, "0s", &format!("ntfy: '{}'", ntfy.topic));
    assert_has(scratch.run(&["approvals", "test"]).stdout, "403");
    scratch.set_secret(&["phone"], TOKEN);
    set_channel(&scratch, "0s", &format!("ntfy: '{}', secret: phone", ntfy.topic));
    let mut door = notes(&scratch);
    door.refused("delete_note", json!({}));
    door.allowed("get_note", json!({}));
    let asked = ntfy.message(0);
    assert!(!asked.to_string().contains(TOKEN));
    ntfy.tap(&asked, "Once");
    assert_has(ntfy.message(1)["message"].as_str().unwrap(), "nothing ran");
}
