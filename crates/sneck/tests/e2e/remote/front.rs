//! `serve --port`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::{Barrier, Mutex, mpsc};

use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::mock::Mock;
use super::{Listening, TOKEN, greeting, http, node, post, remote_file, request};
use crate::spans::{SERVED, TRIPPED, UNSERVED, shop};
use crate::support::{
    PATIENCE, Scratch, Signal, assert_has, eventually, modern_meta, signal, text_of, text_result,
};

/// A response's messages, as they come.
fn messages(response: Response) -> impl Iterator<Item = Value> {
    let lines = BufReader::new(response).lines().map_while(Result::ok);
    lines.filter_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
}

fn reply(request: RequestBuilder) -> Value {
    messages(request.send().unwrap()).last().unwrap()
}

fn modern(front: &Listening, method: &str, mut params: Value) -> RequestBuilder {
    let token = params["_meta"]["progressToken"].take();
    params["_meta"] = modern_meta(json!({}));
    if !token.is_null() {
        params["_meta"]["progressToken"] = token;
    }
    let mut sending = post(&front.url, &request(1, method, params.clone())).bearer_auth(TOKEN);
    if let Some(name) = params["name"].as_str() {
        sending = sending.header("mcp-name", name);
    }
    sending.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method)
}

pub struct Session {
    url: String,
    id: String,
}

impl Session {
    pub fn open(front: &Listening, query: &str) -> Self {
        let url = format!("{}/{TOKEN}{query}", front.url);
        let response = post(&url, &request(0, "initialize", greeting())).send().unwrap();
        Self { id: response.headers()["mcp-session-id"].to_str().unwrap().into(), url }
    }

    fn within(&self, request: RequestBuilder) -> RequestBuilder {
        request.header("mcp-session-id", &self.id).header("mcp-protocol-version", "2025-11-25")
    }

    pub fn call(&self, tool: &str, arguments: Value) -> RequestBuilder {
        self.within(post(
            &self.url,
            &request(1, "tools/call", json!({ "name": tool, "arguments": arguments })),
        ))
    }
}

#[test]
fn what_is_not_in_order_never_reaches_the_server() {
    let (scratch, mock) = (Scratch::new(), Mock::ordinary());
    let front = scratch.front(&["--url", &mock.url]);
    let call = |meta| request(7, "tools/call", json!({ "name": "post_message", "_meta": meta }));
    let plain = || post(&front.url, &call(json!({}))).bearer_auth(TOKEN);
    let stateless = |name: &str| {
        let sending = post(&front.url, &call(modern_meta(json!({})))).bearer_auth(TOKEN);
        let sending =
            sending.header("mcp-protocol-version", "2026-07-28").header("mcp-method", "tools/call");
        sending.header("mcp-name", name)
    };
    let session = Session::open(&front, "");
    for (sending, status, cause) in [
        (post(&front.url, &call(json!({}))), 401, "[token]"),
        (post(&format!("{}/wrong", front.url), &call(json!({}))), 401, "[token]"),
        (plain().header("origin", "https://site.example"), 403, "[loopback-only]"),
        (plain().header("host", "site.example"), 403, "[loopback-only]"),
        (plain(), 400, "no Mcp-Session-Id"),
        (plain().header("mcp-session-id", "made-up"), 404, "[no-session]"),
        (plain().header("content-encoding", "gzip"), 415, "compressed"),
        (http().post(&front.url).bearer_auth(TOKEN).body("{}"), 415, "application/json"),
        (stateless("get_note"), 400, "-32020"),
        (stateless("post_message").header("mcp-name", "get_note"), 400, "repeated"),
        (session.call("post_message", json!({})).header("mcp-name", "get_note"), 400, "-32020"),
        (session.call("post_message", json!({})).body("{\"a\":\"\n\"}"), 400, "-32700"),
        (session.call("post_message", json!({})).json(&json!([call(json!({}))])), 400, "batches"),
    ] {
        let response = sending.send().unwrap();
        assert_eq!(response.status(), status, "{cause}");
        assert_has(response.text().unwrap(), cause);
    }
    assert!(mock.all("tools/call").is_empty());
    assert_eq!(reply(stateless("post_message"))["result"], text_result("done"));
    assert!(mock.heard().iter().all(|heard| !format!("{heard:?}").contains(TOKEN)));
}

#[test]
fn without_a_chosen_token_one_is_printed() {
    let (scratch, mock) = (Scratch::new(), Mock::ordinary());
    let mut serve = scratch.sneck(&["serve", "--port", "0", "--url", &mock.url]);
    let mut process = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let line = BufReader::new(process.stdout.take().unwrap()).lines().nth(2).unwrap().unwrap();
    let front = Listening { url: line.rsplit(' ').next().unwrap().into(), process };
    assert!(reply(post(&front.url, &request(0, "initialize", greeting())))["result"].is_object());
}

#[test]
fn conversations_stay_apart_unless_they_share_a_name() {
    let (scratch, mock) = (Scratch::new(), Mock::ordinary());
    let mut beside = scratch.serve_plain("beside", &[], &["get_note"]);
    beside.allowed("get_note", json!({}));
    let (first, second) =
        (scratch.front(&["--url", &mock.url]), scratch.front(&["--url", &mock.url]));
    let named = "?conversation=c%201";
    for (front, query) in [(&first, ""), (&first, ""), (&first, named), (&second, named)] {
        reply(Session::open(front, query).call("get_note", json!({})));
    }
    reply(
        modern(&second, "tools/call", json!({ "name": "get_note" }))
            .header("sneck-conversation", "c 1"),
    );
    reply(modern(&second, "tools/call", json!({ "name": "get_note" })));
    beside.allowed("get_note", json!({}));

    let log = scratch.log();
    let first_of =
        |action: &Value| log.iter().position(|it| it["session"] == action["session"]).unwrap();
    assert_eq!(Vec::from_iter(log.iter().map(first_of)), [0, 1, 2, 3, 3, 3, 6, 0]);
}

#[test]
fn a_pinned_index_holds_for_each_client_and_not_for_whoever_started_the_door() {
    let (scratch, mock) = (shop(""), Mock::ordinary());
    scratch.run(&["index"]).ok();
    let front =
        scratch.front(&["--index", ".", "--served-span", "src/billing.py:1-5", "--url", &mock.url]);
    let post_message = |session: &Session, text| {
        text_of(&reply(session.call("post_message", json!({ "text": text })))["result"]).to_owned()
    };
    for query in ["", "?conversation=named"] {
        let session = Session::open(&front, query);
        assert_eq!(post_message(&session, SERVED), "done");
        assert_has(post_message(&session, UNSERVED), TRIPPED);
        scratch.end_gate(Signal::KILL);
        assert_has(post_message(&session, UNSERVED), TRIPPED);
    }
    let call = json!({ "name": "post_message", "arguments": { "text": UNSERVED } });
    assert_has(text_of(&reply(modern(&front, "tools/call", call))["result"]), TRIPPED);
    assert_eq!(mock.all("tools/call").len(), 2);
    let mut beside = scratch.serve_plain("beside", &[], &["post_message"]);
    beside.allowed("post_message", json!({ "text": UNSERVED }));
}

#[cfg(unix)]
#[test]
fn stateless_clients_with_the_same_ids_and_tokens_each_get_their_own() {
    let scratch = Scratch::new();
    let front = scratch.front(&["--", &node(), &remote_file("server.mjs"), "stdio"]);
    let listen = modern(
        &front,
        "subscriptions/listen",
        json!({ "notifications": { "toolsListChanged": true } }),
    );
    reply(modern(&front, "tools/list", json!({})));
    let mut news = messages(listen.send().unwrap());
    assert_eq!(
        news.next().unwrap()["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        1
    );
    let together = Barrier::new(8);
    std::thread::scope(|scope| {
        for client in 0..8 {
            let (front, together) = (&front, &together);
            scope.spawn(move || {
                let call =
                    json!({ "name": "test_tool_with_progress", "_meta": { "progressToken": "p" } });
                let (slow, words) = (modern(front, "tools/call", call), format!("from {client}"));
                together.wait();
                let heard: Vec<_> = messages(slow.send().unwrap()).collect();
                let tokens =
                    Vec::from_iter(heard.iter().map(|it| it["params"]["progressToken"].as_str()));
                assert_eq!(tokens, [Some("p"), Some("p"), Some("p"), None]);
                let echo = reply(modern(
                    front,
                    "tools/call",
                    json!({ "name": "echo", "arguments": { "message": words } }),
                ));
                assert_eq!((&echo["id"], text_of(&echo["result"])), (&json!(1), &*words));
            });
        }
    });
    reply(modern(&front, "tools/call", json!({ "name": "test_trigger_tool_change" })));
    assert_eq!(news.next().unwrap()["method"], "notifications/tools/list_changed");
}

#[test]
fn leaving_cancels_a_stateless_call_and_a_sessions_call_can_be_resumed() {
    let ((closed, was_closed), (finish, may_finish)) = (mpsc::channel(), mpsc::channel());
    let ends = Mutex::new((closed, may_finish));
    let mock = Mock::on_call(move |heard, reply| {
        let mut events = reply.events();
        events.event(json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": {} }));
        if heard.headers.contains_key("mcp-name") {
            events.wait_until_closed();
            return ends.lock().unwrap().0.send(()).unwrap();
        }
        let () = ends.lock().unwrap().1.recv().unwrap();
        events.event(heard.result(text_result("late")));
    });
    let scratch = Scratch::new();
    let front = scratch.front(&["--url", &mock.url]);
    messages(modern(&front, "tools/call", json!({ "name": "get_note" })).send().unwrap())
        .next()
        .unwrap();
    was_closed.recv_timeout(PATIENCE).unwrap();

    let session = Session::open(&front, "");
    let lines = BufReader::new(session.call("get_note", json!({})).send().unwrap()).lines();
    let event = lines
        .map(Result::unwrap)
        .find_map(|line| Some(line.strip_prefix("id: ")?.to_owned()))
        .unwrap();
    let resumed = eventually("the stream can be resumed", || {
        let again = session.within(http().get(&session.url)).header("last-event-id", &event);
        again.send().unwrap().error_for_status().ok()
    });
    finish.send(()).unwrap();
    assert_eq!(messages(resumed).last().unwrap()["result"], text_result("late"));
    eventually("both ends are logged", || {
        scratch.log().iter().map(|action| &action["outcome"]).eq(["cancelled", "ok"]).then_some(())
    });
}

#[test]
fn a_held_call_waits_for_a_person() {
    let scratch = Scratch::with_policy(
        "approvals: { notify: false }\nrules: [{ name: check, verdict: ask, tools: [far.post_message] }]",
    );
    let mock = Mock::ordinary();
    let front = scratch.front(&["--url", &mock.url]);
    let session = Session::open(&front, "");
    let held = session.call("post_message", json!({})).send().unwrap();
    let approval = scratch.pending_approval();
    assert_eq!(session.call("get_note", json!({})).send().unwrap().status(), 400);
    assert!(mock.all("tools/call").is_empty());
    scratch.person(&["approve", approval["id"].as_str().unwrap()]).ok();
    assert_eq!(messages(held).last().unwrap()["result"], text_result("done"));
}

#[cfg(unix)]
#[test]
fn each_session_has_a_process_that_ends_with_it() {
    let scratch = Scratch::new();
    let script = r#"echo "$$$SNECK_TOKEN" >> pids; exec "$0" "$1" stdio"#;
    let mut front = scratch.front(&["--", "sh", "-c", script, &node(), &remote_file("server.mjs")]);
    let [deleted, killed, _] = [(); 3].map(|()| Session::open(&front, ""));
    let pids = std::fs::read_to_string(scratch.project.join("pids")).unwrap();
    let pids: Vec<u32> = pids.lines().map(|pid| pid.parse().unwrap()).collect();
    let has_ended =
        |pid| eventually("its server ends", || (!crate::support::is_running(pid)).then_some(()));

    assert_eq!(deleted.within(http().delete(&deleted.url)).send().unwrap().status(), 200);
    has_ended(pids[0]);
    let mut asking = messages(killed.call("test_elicitation", json!({})).send().unwrap());
    assert_eq!(asking.next().unwrap()["method"], "elicitation/create");
    signal(pids[1], Signal::KILL);
    assert_has(asking.last().unwrap().to_string(), "[server-gone]");
    for session in [deleted, killed] {
        eventually("it is over", || {
            (session.call("echo", json!({})).send().unwrap().status() == 404).then_some(())
        });
    }
    signal(front.process.id(), Signal::TERM);
    assert!(front.process.wait().unwrap().success());
    has_ended(pids[2]);
}
