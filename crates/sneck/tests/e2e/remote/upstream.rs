//! `serve --url`.

use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use super::mock::Mock;
use super::{Listening, greeting, http};
use crate::support::{
    Door, PATIENCE, Scratch, Site, assert_has, eventually, modern_meta, text_of, text_result,
};

const KEY: &str = "an-unshaped-key";

pub fn counts(sdk: &Listening, after: &str) -> Value {
    http().get(format!("{}/{after}", sdk.url)).send().unwrap();
    http().get(format!("{}/counts", sdk.url)).send().unwrap().json().unwrap()
}

#[test]
fn a_loopback_servers_token_goes_through_no_proxy() {
    let (scratch, proxy, mock) = (Scratch::new(), Site::new(), Mock::start(|_, reply| Some(reply)));
    let mut serve = scratch.sneck(&["serve", "--bearer-env", "HELD", "--url", &mock.url]);
    serve.env("HELD", KEY).env("HTTP_PROXY", format!("http://{}", proxy.address));
    assert_eq!(text_of(&Door::start(serve).greeted().allowed("get_note", json!({}))), "done");
    assert_eq!(proxy.heads(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_remote_server_is_guarded_and_its_headers_stay_out_of_the_home() {
    let scratch =
        Scratch::with_policy("rules: [{ name: quiet, verdict: deny, tools: [far.post_message] }]");
    let mock = Mock::start(|heard, reply| {
        if !heard.is("prompts/get") {
            return Some(reply);
        }
        reply.json(500, format!("no such key: {}", heard.headers["x-flag"]));
        None
    });
    scratch.write(
        "headers",
        &format!("\u{feff}# mine\r\n\r\nX-File : {KEY}-1 \r\nAccept: text/html\r\n"),
    );
    let mut serve = scratch.sneck(&["serve", "--server-name", "far", "--header-file", "headers"]);
    serve.args(["--header-env", "X-Variable=HELD", "--bearer-env", "HELD", "--header"]);
    serve.arg(format!("X-Flag: {KEY}-3")).arg("--url").arg(format!("{}?key={KEY}-4", mock.url));
    serve.env("HELD", format!("{KEY}-2"));
    let mut door = Door::start(serve).greeted();

    assert_eq!(text_of(&door.allowed("get_note", json!({}))), "done");
    assert_has(door.refused("post_message", json!({})), "quiet");
    assert_has(door.fault_of("prompts/get", json!({ "name": "p" })), "[redacted]");
    assert_eq!(door.finish(), Some(0));
    let [call] = &mock.all("tools/call")[..] else { panic!("{:?}", mock.heard()) };
    for (name, value) in [
        ("x-file", format!("{KEY}-1")),
        ("x-variable", format!("{KEY}-2")),
        ("authorization", format!("Bearer {KEY}-2")),
        ("x-flag", format!("{KEY}-3")),
        ("accept", "application/json, text/event-stream".into()),
        ("mcp-session-id", "s1".into()),
        ("mcp-protocol-version", "2025-11-25".into()),
    ] {
        assert_eq!(call.headers[name], value);
    }
    assert!(mock.heard().iter().any(|heard| heard.line.starts_with("DELETE")));
    assert_eq!(scratch.log()[0]["outcome"], "ok");
    let found = scratch.command("grep").args(["-rl", KEY]).arg(&scratch.home).output().unwrap();
    assert!(found.stdout.is_empty() && !door.stderr().contains(KEY), "{found:?}");
}

#[test]
fn a_fault_in_the_headers_is_the_first_answer() {
    let (scratch, mock) = (Scratch::new(), Mock::ordinary());
    scratch.write("headers", &format!("A: b\n{KEY}\n"));
    for (options, cause) in
        [(["--header-file", "headers"], "line 2"), (["--bearer-env", "UNSET"], "UNSET")]
    {
        let mut door = scratch.door_to(&mock.url, &options);
        let fault = door.fault_of("initialize", greeting());
        assert!(fault.contains(cause) && !fault.contains(KEY), "{fault}");
        assert_eq!(door.finish(), Some(1));
    }
    assert!(mock.heard().is_empty());
}

#[test]
fn nothing_is_sent_to_another_origin() {
    let (scratch, other) = (Scratch::new(), Mock::ordinary());
    let elsewhere = other.url.clone();
    let mock = Mock::start(move |heard, reply| {
        match heard.line.as_str() {
            "POST /mcp" => drop(reply.head(307, "location: /mcp/\r\n")),
            "POST /mcp/away" => drop(reply.head(307, &format!("location: {elsewhere}\r\n"))),
            "POST /mcp/old" => drop(reply.head(405, "")),
            "GET /mcp/old" => {
                reply.events().write(format!("event: endpoint\ndata: {elsewhere}\n\n"))
            }
            _ => return Some(reply),
        }
        None
    });
    scratch.door_to(&mock.url, &[]).greeted().allowed("get_note", json!({}));
    for path in ["away", "old"] {
        let mut door = scratch.door_to(&format!("{}/{path}", mock.url), &["--header", "X-Key: k"]);
        assert_has(door.fault_of("initialize", greeting()), "origin");
    }
    assert!(other.heard().is_empty());
}

#[test]
fn the_systems_proxy_is_used() {
    let (scratch, proxy, url) = (Scratch::new(), Mock::ordinary(), "http://far.example/mcp");
    let mut serve = scratch.sneck(&["serve", "--url", url]);
    serve.env("http_proxy", proxy.url.trim_end_matches("/mcp"));
    Door::start(serve).greeted();
    assert_eq!(proxy.heard()[0].line, format!("POST {url}"));
}

#[cfg(unix)]
#[test]
fn only_a_certificate_that_the_system_trusts_is_accepted() {
    let scratch = Scratch::new();
    let mut make = scratch.command("openssl");
    make.args(
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test".split(' '),
    );
    make.args("-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE".split(' '));
    assert!(
        make.args(["-keyout", "key.pem", "-out", "cert.pem"]).output().unwrap().status.success()
    );
    let server = Listening::start(scratch.node("server.mjs", &["https"]));
    assert_has(scratch.door_to(&server.url, &[]).fault_of("initialize", greeting()), "certificate");
    let mut serve = scratch.sneck(&["serve", "--url", &server.url]);
    serve.env("SSL_CERT_FILE", "cert.pem");
    Door::start(serve).greeted().allowed("echo", json!({ "message": "hi" }));
}

#[test]
fn progress_arrives_at_once_and_a_cancel_closes_the_stream() {
    for meta in [json!({}), modern_meta(json!({}))] {
        let (closed, was_closed) = mpsc::channel();
        let closed = Mutex::new(closed);
        let mock = Mock::on_call(move |_, reply| {
            let mut events = reply.events();
            events.event(
                json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": {} }),
            );
            events.wait_until_closed();
            closed.lock().unwrap().send(()).unwrap();
        });
        let (scratch, is_modern) = (Scratch::new(), meta != json!({}));
        let door = scratch.door_to(&mock.url, &[]);
        let mut door = if is_modern { door } else { door.greeted() };
        let id = door.begin("tools/call", json!({ "name": "get_note", "_meta": meta }));
        assert_eq!(door.client.receive()["method"], "notifications/progress");
        let params = json!({ "requestId": id });
        door.client.send(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }),
        );
        was_closed.recv_timeout(PATIENCE).unwrap();
        assert_eq!((door.finish(), door.client.next_line()), (Some(0), None));
        assert_eq!(mock.all("notifications/cancelled").len(), usize::from(!is_modern));
        assert_eq!(scratch.log()[0]["outcome"], "cancelled");
    }
}

#[test]
fn a_modern_call_gets_its_headers_from_its_body() {
    let mock = Mock::start(|heard, reply| {
        let tool = |name, kind| {
            let region = json!({ "type": kind, "x-mcp-header": "Region" });
            json!({ "name": name, "inputSchema": { "properties": { "region": region } } })
        };
        if !heard.is("tools/list") {
            return Some(reply);
        }
        reply.json(
            200,
            heard.result(json!({ "tools": [tool("get_site", "string"), tool("bad", "number")] })),
        );
        None
    });
    let (scratch, meta) = (Scratch::new(), modern_meta(json!({})));
    let mut door = scratch.door_to(&mock.url, &[]);
    let id = door.begin(
        "tools/call",
        json!({ "name": "get_site", "arguments": { "region": "é\r\n" }, "_meta": meta }),
    );
    assert_eq!(door.result_of(id), text_result("done"));
    let headers = &mock.all("tools/call")[0].headers;
    let sent = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"]
        .map(|name| &headers[name]);
    assert_eq!(sent, ["2026-07-28", "tools/call", "get_site", "=?base64?w6kNCg==?="]);
    let id = door.begin("tools/list", json!({ "_meta": meta }));
    assert_eq!(door.result_of(id)["tools"].as_array().unwrap().len(), 1);
}

#[cfg(unix)]
#[test]
fn the_sdks_server_is_resumed_renewed_and_left_properly() {
    let scratch = Scratch::new();
    let sdk = Listening::start(scratch.node("sdk.mjs", &[]));
    let mut door = scratch.door_to(&format!("{}/open", sdk.url), &[]);
    // A probe that fails, then a handshake and a call that do not wait for each other.
    door.fault_of("server/discover", json!({ "_meta": modern_meta(json!({})) }));
    let greeted = door.begin("initialize", greeting());
    door.client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    let paused = door.begin_call("pause", json!({}));
    door.result_of(greeted);
    assert_eq!(text_of(&door.result_of(paused)), "call 1");

    let sessions = counts(&sdk, "forget")["sessions"].as_u64().unwrap();
    (0..3).for_each(|_| _ = door.begin_call("count", json!({})));
    assert_eq!(door.finish(), Some(0));
    (0..3).for_each(|_| assert_has(text_of(&door.client.receive()["result"]), "call "));
    let counts = counts(&sdk, "counts");
    assert_eq!([&counts["calls"], &counts["sessions"], &counts["closed"]], [4, sessions + 1, 1]);
}

#[cfg(unix)]
#[test]
fn the_older_transport_is_found_and_renewed() {
    let scratch = Scratch::new();
    let sdk = Listening::start(scratch.node("sdk.mjs", &[]));
    let mut door = scratch.door_to(&format!("{}/sse", sdk.url), &[]).greeted();
    assert_eq!(text_of(&door.allowed("count", json!({}))), "call 1");
    counts(&sdk, "forget");
    assert_eq!(text_of(&door.allowed("count", json!({}))), "call 2");
}

#[test]
fn a_new_session_gets_the_old_ones_subscriptions_and_the_servers_news() {
    let greetings = Mutex::new(0);
    let mock = Mock::start(move |heard, reply| {
        *greetings.lock().unwrap() += usize::from(heard.is("initialize"));
        match (*greetings.lock().unwrap(), heard.line.as_str()) {
            (1, _) if heard.is("ping") => drop(reply.head(404, "")),
            (2, "GET /mcp") => reply.events().event(json!({ "jsonrpc": "2.0", "method": "news" })),
            _ => return Some(reply),
        }
        None
    });
    let scratch = Scratch::new();
    let mut door = scratch.door_to(&mock.url, &[]).greeted();
    let id = door.begin("resources/subscribe", json!({ "uri": "note://1" }));
    door.result_of(id);
    door.begin("ping", json!({}));
    eventually("the news comes", || (door.client.receive()["method"] == "news").then_some(()));
    eventually("it subscribes anew", || (mock.all("resources/subscribe").len() == 2).then_some(()));
}
