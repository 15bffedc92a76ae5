//! Many servers as one.

use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{Listening, node, post, remote_file};
use crate::support::{
    Door, SNECK, Scratch, assert_has, eventually, greeting, modern_meta, request, text_of,
};

fn member(arguments: &[&str]) -> Value {
    let script = remote_file("member.mjs");
    json!({ "command": node(), "args": ([&[script.as_str()], arguments].concat()) })
}

fn two() -> Value {
    json!({ "a": member(&["a"]), "b": member(&["b"]) })
}

fn start(scratch: &Scratch, servers: &Value) -> Door {
    Door::start(scratch.hub(servers, &[])).greeted()
}

impl Door {
    /// The reply, past any notifications.
    fn reply_to(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        std::iter::repeat_with(|| self.client.receive()).find(|it| it["id"] == id).unwrap()
    }

    fn said(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.reply_to("tools/call", json!({ "name": tool, "arguments": arguments }));
        reply["error"]["message"].as_str().unwrap_or_else(|| text_of(&reply["result"])).to_owned()
    }

    fn names(&mut self, method: &str, list: &str, key: &str) -> Vec<String> {
        let reply = self.reply_to(method, json!({}));
        let items = reply["result"][list].as_array().unwrap();
        items.iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
    }

    /// The servers whose tools are listed.
    fn servers(&mut self) -> Vec<String> {
        let tools = self.names("tools/list", "tools", "name");
        tools.iter().filter_map(|name| Some(name.strip_suffix("__get_name")?.to_owned())).collect()
    }

    fn told(&self, method: &str) -> Value {
        std::iter::repeat_with(|| self.client.receive()).find(|it| it["method"] == method).unwrap()
    }
}

#[test]
fn tools_are_merged_and_judged_under_their_own_servers_names() {
    let scratch =
        Scratch::with_policy("rules: [{ name: no-b, verdict: deny, tools: [b.get_text] }]");
    let remote = Listening::start(scratch.node("server.mjs", &["http"]));
    let words =
        ["serve", "--allow-tool", "get_name", "--", &node(), &remote_file("member.mjs"), "n"];
    let narrow = json!({ "command": SNECK, "args": words });
    let servers = json!({
        "a": member(&["a"]), "b": member(&["b"]), "a__get": member(&["odd"]), "my notes": narrow,
        "far": { "url": remote.url }, "off": { "command": "x", "disabled": true },
        "typo": { "comand": "x" }, "unset": { "command": "${NO_SUCH_VARIABLE}" },
    });
    let mut hub = Door::start(scratch.hub(&servers, &[]));
    let greeted = hub.reply_to("initialize", greeting());
    assert_has(greeted["result"]["instructions"].as_str().unwrap(), "## b\n\nThis is b.");
    let mut listed = hub.servers();
    listed.sort();
    assert_eq!(listed, ["a", "a__get", "b", "my_notes"]);

    for (tool, said) in [
        ("a__get_text", "hello"),
        ("a__get__get_name", "odd"),
        ("b__get_name", "b"),
        ("far__test_simple_text", "Plain text"),
        ("my_notes__get_name", "n"),
        ("b__get_text", "[no-b]"),
        ("my_notes__get_text", "--allow-tool"),
        ("get_name", "[no-server]"),
    ] {
        assert_has(hub.said(tool, json!({ "text": "hello" })), said);
    }
    assert_has(hub.stderr(), "`unset` in ~/project/../hub.json is left out");
    assert_has(hub.stderr(), "`typo` in ~/project/../hub.json is left out");
    assert_eq!(hub.finish(), Some(0));
    let log = scratch.log();
    let tools = Vec::from_iter(log.iter().map(|line| line["tool"].as_str().unwrap()));
    assert_eq!(tools[..4], ["a.get_text", "a__get.get_name", "b.get_name", "far.test_simple_text"]);
    assert!(log.len() == 7 && log.iter().all(|line| line["session"] == log[0]["session"]));
}

#[test]
fn prompts_resources_and_tasks_lead_to_their_own_servers() {
    let scratch = Scratch::new();
    let mut hub = start(&scratch, &two());
    let mut read = |uri: &str| hub.reply_to("resources/read", json!({ "uri": uri }));
    for (uri, server) in
        [("notes://b", "b"), ("notes://a/monday", "a"), ("sneck://b/notes://same", "b")]
    {
        assert_eq!(read(uri)["result"]["contents"], json!([{ "uri": uri, "text": server }]));
    }
    assert_has(read("notes://same")["error"].to_string(), "[no-server]");
    hub.call("b__get_link", json!({}));
    let linked = hub.reply_to("resources/read", json!({ "uri": "notes://same" }));
    assert_eq!(linked["result"]["contents"][0]["text"], "b");
    assert_eq!(
        hub.names("resources/list", "resources", "uri"),
        ["notes://a", "sneck://a/notes://same", "notes://b", "sneck://b/notes://same"]
    );

    let prompt = hub.reply_to("prompts/get", json!({ "name": "b__greet" }));
    assert_eq!(prompt["result"]["description"], "greet of b");
    let about = json!({ "ref": { "type": "ref/prompt", "name": "a__greet" } });
    let completion = hub.reply_to("completion/complete", about);
    assert_eq!(completion["result"]["completion"]["values"], json!(["a", "greet"]));
    assert_eq!(hub.names("prompts/list", "prompts", "name"), ["a__greet", "b__greet"]);
    hub.begin_call("b__get_prompt", json!({}));
    hub.told("notifications/prompts/list_changed");
    assert_eq!(hub.names("prompts/list", "prompts", "name"), ["a__greet", "b__greet", "b__later"]);

    let tasks = ["a__get_task", "b__get_task"].map(|it| hub.call(it, json!({}))["task"].take());
    for (task, said) in tasks.iter().zip(["0 of a", "0 of b"]) {
        let news = hub.reply_to("tasks/get", json!({ "taskId": task["taskId"] }))["result"].take();
        assert_eq!((&news["taskId"], &news["statusMessage"]), (&task["taskId"], &json!(said)));
    }
}

#[test]
fn questions_progress_and_cancels_reach_only_the_party_that_they_are_for() {
    let scratch = Scratch::new();
    let mut hub = start(&scratch, &two());
    for method in ["sampling/createMessage", "elicitation/create", "roots/list"] {
        let [(call_a, of_a), (call_b, of_b)] = ["a__get_answer", "b__get_answer"]
            .map(|tool| (hub.begin_call(tool, json!({ "method": method })), hub.told(method)));
        assert_ne!(of_a["id"], of_b["id"]);
        let progress =
            json!({ "progressToken": of_b["params"]["_meta"]["progressToken"], "progress": 7 });
        hub.client.send(
            json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": progress }),
        );
        for (call, question) in [(call_b, of_b), (call_a, of_a)] {
            let answer = json!({ "to": question["params"]["message"] });
            hub.client.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
            assert_eq!(text_of(&hub.result_of(call)), answer.to_string());
        }
    }

    let call = json!({ "name": "a__get_nothing", "_meta": { "progressToken": "t" } });
    let waiting = hub.begin("tools/call", call);
    hub.call("b__get_progress", json!({ "token": "t" }));
    let own = hub.begin_call("a__get_progress", json!({ "token": "t" }));
    assert_eq!(hub.client.receive()["params"]["message"], "a");
    hub.result_of(own);
    let params = json!({ "requestId": waiting });
    hub.client
        .send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }));
    hub.client.send(json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
    let [a, b] = ["a__get_heard", "b__get_heard"].map(|tool| hub.said(tool, json!({})));
    assert!(a.contains(&format!(r#""requestId":{waiting}"#)) && !b.contains("cancelled"), "{a}{b}");
    assert!(b.contains(r#""progressToken":0"#) && !a.contains("notifications/progress"), "{a}{b}");
    assert!(a.contains("roots/list_changed") && b.contains("roots/list_changed"));
}

#[test]
fn a_server_that_hangs_dies_or_cannot_start_takes_no_other_away() {
    let scratch = Scratch::new();
    let late = format!(
        "until [ -e go ]; do sleep 0.1; done; exec '{}' '{}' late",
        node(),
        remote_file("member.mjs")
    );
    let servers = json!({
        "a": member(&["a"]), "b": member(&["b"]), "gone": { "command": "/nonexistent/server" },
        "failing": { "command": "sh", "args": ["-c", "date +%s%N >> starts; exit 1"] },
        "late": { "command": "sh", "args": ["-c", late] },
    });
    let mut hub = start(&scratch, &servers);
    assert_eq!(hub.servers(), ["a", "b"]);
    assert_has(hub.said("gone__get_name", json!({})), "the command was not found");
    let early = hub.begin_call("late__get_name", json!({}));
    assert_eq!(hub.said("a__get_name", json!({})), "a");
    scratch.write("go", "");
    hub.told("notifications/tools/list_changed");
    let reply = std::iter::repeat_with(|| hub.client.receive()).find(|it| it["id"] == early);
    assert_eq!(text_of(&reply.unwrap()["result"]), "late");

    hub.reply_to("logging/setLevel", json!({ "level": "debug" }));
    hub.reply_to("resources/subscribe", json!({ "uri": "notes://b" }));
    assert_has(hub.said("b__get_crash", json!({})), "exited with status 3");
    assert_eq!(hub.said("a__get_name", json!({})), "a");
    let heard = eventually("it is back", || {
        Some(hub.said("b__get_heard", json!({}))).filter(|said| !said.contains("sneck:"))
    });
    ["notifications/initialized", "debug", "notes://b"]
        .iter()
        .for_each(|it| assert_has(&heard, it));

    hub.said("b__get_deaf", json!({}));
    let stuck =
        [0; 4].map(|_| hub.begin_call("b__get_text", json!({ "text": "ab ".repeat(50_000) })));
    assert_eq!(hub.said("a__get_name", json!({})), "a");
    assert_eq!(hub.servers(), ["a", "b", "late"]);
    for id in stuck {
        let params = json!({ "requestId": id });
        hub.client.send(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }),
        );
    }
    assert_eq!(hub.finish(), Some(0));

    // Each pause is at least twice that before it; a busy machine only makes them longer.
    let starts = std::fs::read_to_string(scratch.project.join("starts")).unwrap();
    let starts =
        Vec::from_iter(starts.lines().map(|line| line.parse::<u64>().unwrap() / 1_000_000));
    assert!(starts.len() > 3, "{starts:?}");
    for (pair, least) in starts.windows(2).zip([250, 500, 1000, 2000, 4000]) {
        assert!(pair[1] - pair[0] >= least, "{starts:?}");
    }
}

#[test]
fn edits_of_the_config_are_followed_and_a_broken_one_changes_nothing() {
    let scratch = Scratch::new();
    let mut hub =
        start(&scratch, &json!({ "a": member(&["a"]), "b": member(&["b"]), "c": member(&["c"]) }));
    assert_eq!(hub.servers(), ["a", "b", "c"]);
    hub.call("a__get_link", json!({}));
    for broken in ["{ \"mcpServers\": { ", ""] {
        let complaints = hub.stderr().matches("stay as they were").count();
        scratch.write("../hub.json", broken);
        eventually("it is read", || {
            (hub.stderr().matches("stay as they were").count() > complaints).then_some(())
        });
        assert_eq!(hub.servers(), ["a", "b", "c"]);
    }
    let servers = json!({ "a": member(&["a"]), "b": member(&["new b"]), "d": member(&["d"]) });
    scratch
        .write("../hub.json", &format!("\u{feff}// mine\r\n{{ \"mcpServers\": {servers}, }}\r\n"));
    hub.told("notifications/tools/list_changed");
    eventually("the list is new", || (hub.servers() == ["a", "b", "d"]).then_some(()));
    assert_eq!(hub.said("b__get_name", json!({})), "new b");
    assert_has(hub.said("c__get_name", json!({})), "[no-server]");
    assert_has(hub.said("a__get_heard", json!({})), "get_link");

    let edit = scratch.run(&["check", "--", "echo >> ../hub.json"]);
    assert_has(edit.stdout + &edit.stderr, "agent-settings");
}

#[test]
fn servers_of_either_era_serve_clients_of_either() {
    let scratch = Scratch::new();
    let servers = json!({ "both": member(&["both"]), "new": member(&["new", "modern"]), "old": member(&["old", "legacy"]) });
    let modern = |mut params: Value| {
        params["_meta"] = modern_meta(json!({}));
        params
    };
    let mut hub = Door::start(scratch.hub(&servers, &[]));
    assert_eq!(hub.reply_to("server/discover", modern(json!({})))["error"]["code"], -32601);
    let mut hub = hub.greeted();
    assert_eq!(hub.servers(), ["both", "new", "old"]);
    assert_eq!(hub.said("new__get_name", json!({})), "new");
    assert_eq!(hub.said("old__get_heard", json!({})).matches(r#""initialize""#).count(), 1);

    let mut hub = Door::start(scratch.hub(&servers, &[]));
    for server in ["both", "new", "old"] {
        let reply =
            hub.reply_to("tools/call", modern(json!({ "name": format!("{server}__get_name") })));
        assert_eq!(text_of(&reply["result"]), server);
    }
    let id = hub.begin(
        "subscriptions/listen",
        modern(json!({ "notifications": { "promptsListChanged": true } })),
    );
    hub.told("notifications/subscriptions/acknowledged");
    eventually("it is passed on", || {
        let heard = hub.reply_to("tools/call", modern(json!({ "name": "new__get_heard" })));
        heard.to_string().contains("subscriptions/listen").then_some(())
    });
    hub.begin("tools/call", modern(json!({ "name": "old__get_prompt" })));
    let news = hub.told("notifications/prompts/list_changed");
    assert_eq!(news["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], id);
}

#[test]
fn a_server_that_is_down_does_not_decide_the_era() {
    let scratch = Scratch::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let servers = json!({
        "a": member(&["a"]), "dead": { "command": "false" }, "far": { "url": format!("http://{closed}/mcp") },
    });
    let mut hub = Door::start(scratch.hub(&servers, &[]));
    for _ in 0..2 {
        let reply = hub.reply_to("server/discover", json!({ "_meta": modern_meta(json!({})) }));
        assert_eq!(reply["result"]["supportedVersions"], json!(["2026-07-28"]), "{reply}");
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
}

#[test]
fn a_secret_from_one_server_is_stopped_at_the_next() {
    let scratch = Scratch::new();
    let token = format!("ghp_{}", "k3J9x7Qm2Lp5".repeat(3));
    let mut servers = two();
    servers["a"]["env"] = json!({ "NOTE": format!("{} {token}", "filler ".repeat(10_000)) });
    let remote = Listening::start(scratch.node("server.mjs", &["http"]));
    servers["far"] = json!({ "url": remote.url });
    let mut hub = start(&scratch, &servers);
    hub.servers();
    assert_has(hub.said("a__get_variable", json!({ "name": "NOTE" })), &token);
    let said =
        hub.said("far__echo", json!({ "message": hex::encode(&token), "to": "x@else.example" }));
    assert!(said.starts_with("sneck:") && said.contains("a.get_variable"), "{said}");
}

#[test]
fn a_hook_leaves_a_hubs_calls_to_it_and_no_other_servers() {
    let scratch = Scratch::new();
    let entries =
        json!({ "all": { "command": SNECK, "args": ["hub"] }, "other": { "command": "x" } });
    scratch.write("../.claude.json", &json!({ "mcpServers": entries }).to_string());
    let mut hub = start(&scratch, &two());
    for tool in ["mcp__all__a__get_name", "mcp__other__a__get_name"] {
        let event =
            json!({ "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool });
        scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string()).ok();
    }
    hub.call("a__get_name", json!({}));
    let log = scratch.log();
    assert_eq!(
        Vec::from_iter(log.iter().map(|it| &it["tool"])),
        ["other.a__get_name", "a.get_name"]
    );
    assert_eq!(log[0]["session"], log[1]["session"]);
}

#[test]
fn over_http_each_client_has_its_own_token_name_role_and_session() {
    let scratch = Scratch::with_policy(
        "roles: { all: [{ tools: ['*'] }], some: [{ tools: ['a.*'] }] }\n\
         bindings: { one: { roles: [all] }, two: { roles: [some] } }",
    );
    let mut command =
        scratch.hub(&two(), &["--port", "0", "--client", "one=ONE", "--client", "two=TWO"]);
    command.envs([("ONE", "first-token"), ("TWO", "second-token")]);
    let hub = Listening::start(command);
    let send = |token: &str, session: Option<&str>, method, params| {
        let mut sent = post(&hub.url, &request(1, method, params)).bearer_auth(token);
        if let Some(session) = session {
            sent = sent.header("mcp-session-id", session);
        }
        sent.send().unwrap()
    };
    let open = |token| {
        let greeted = send(token, None, "initialize", greeting());
        let session = greeted.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        assert_has(greeted.text().unwrap(), "This is b.");
        session
    };
    let (first, second) = (open("first-token"), open("second-token"));
    assert_eq!(
        send(super::TOKEN, None, "initialize", greeting()).status(),
        StatusCode::UNAUTHORIZED
    );
    assert_eq!(
        send("second-token", Some(&first), "ping", json!({})).status(),
        StatusCode::NOT_FOUND
    );

    for (token, session, has_b) in [("first-token", &first, true), ("second-token", &second, false)]
    {
        let text = |method, params| send(token, Some(session), method, params).text().unwrap();
        let listed = text("tools/list", json!({}));
        assert!(
            listed.contains("a__get_name") && listed.contains("b__get_name") == has_b,
            "{listed}"
        );
        assert_eq!(
            text("tools/call", json!({ "name": "b__get_name" })).contains("isError"),
            !has_b
        );
        let call = json!({ "name": "a__get_variable", "arguments": { "name": "ONE" } });
        assert_has(text("tools/call", call), "unset");
    }
    let log = scratch.log();
    assert_eq!(Vec::from_iter(log.iter().map(|it| &it["agent"])), ["one", "one", "two", "two"]);
    assert!(log[0]["session"] == log[1]["session"] && log[1]["session"] != log[2]["session"]);
}

#[test]
fn what_a_relay_would_not_pass_does_not_pass_the_hub() {
    let scratch = Scratch::new();
    let mut hub = start(&scratch, &two());
    let call = |params: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{params}}}"#)
    };
    for line in [
        "{ not json".to_owned(),
        call("[]"),
        call(r#"{"name":7}"#),
        call(r#"{"name":"a__get_name","name":"b__get_crash"}"#),
        call(r#"{"name":"a__get_name","Name":"get_crash"}"#),
        call(r#"{"name":"a__get_name"}"#).replace("tools/call", "Tools/Call"),
    ] {
        hub.client.send(&line);
        assert!(hub.client.receive()["error"].is_object(), "{line}");
    }
    hub.client.send(call(r#"{"name":"a__get_crash"}"#).replace(r#""id":5,"#, ""));
    assert!(!hub.said("a__get_heard", json!({})).contains("get_name"));
}
