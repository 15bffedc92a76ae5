//! What comes over HTTP. A remote server's endless message is tried in `remote::bad_input`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use super::{KIB, MIB, padded};
use crate::remote::front::Session;
use crate::remote::mock::Mock;
use crate::remote::{Listening, TOKEN, http};
use crate::router::upstream::{self, Upstream};
use crate::spend::seller::Seller;
use crate::spend::{PAYEE, USDC};
use crate::support::{
    Door, PATIENCE, Scratch, Site, assert_has, eventually, greeting, request, text_of, text_result,
};

fn answer(request: RequestBuilder) -> (u16, String) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

/// The refusal of a body of this length. It may come, and the connection end, before all is sent.
fn refusal(request: RequestBuilder, bytes: usize) -> String {
    let request = request.build().unwrap();
    let (url, mut answer) = (request.url(), Vec::new());
    let mut head = format!("POST {} HTTP/1.0\r\nhost: {}\r\n", url.path(), url.authority());
    for (name, value) in request.headers() {
        head += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    let mut stream = TcpStream::connect(url.authority()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let whole = format!("{head}content-length: {bytes}\r\n\r\n{}", " ".repeat(bytes));
    let _refused_early = (stream.write_all(whole.as_bytes()), stream.read_to_end(&mut answer));
    let answer = String::from_utf8(answer).unwrap();
    assert_has(&answer, " 413 ");
    answer
}

fn listening(scratch: &Scratch, arguments: &[&str]) -> Listening {
    let mut command = scratch.sneck(arguments);
    command.env("SNECK_TOKEN", TOKEN).stderr(Stdio::null());
    Listening::start(command)
}

#[test]
fn a_message_through_the_http_door_and_back_from_a_remote_server() {
    let mock = Mock::on_call(|heard, reply| {
        reply.json(200, padded(heard.result(text_result("done")).to_string() + "PAD", 64 * MIB));
    });
    let scratch = Scratch::capped();
    let front = scratch.front(&["--url", &mock.url]);
    let session = Session::open(&front, "");
    let call = || session.call("get_note", json!({}));
    assert_has(refusal(call(), 64 * MIB + 1), "64 MiB");
    let message = request(1, "tools/call", json!({ "name": "get_note" })).to_string();
    assert_has(answer(call().body(padded(message + "PAD", 64 * MIB))).1, "done");
}

#[test]
fn a_client_that_falls_behind() {
    let mock = Mock::on_call(|heard, reply| {
        let mut events = reply.events();
        let note = r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"data":1}PAD}"#;
        let event = format!("data: {}\n\n", padded(note, MIB));
        (0..heard.body["params"]["arguments"]["notes"].as_u64().unwrap())
            .for_each(|_| events.write(&event));
        events.event(heard.result(text_result("done")));
    });
    let scratch = Scratch::capped();
    let front = scratch.front(&["--url", &mock.url]);
    let session = Session::open(&front, "");
    let [few, many] = [(0, 31), (1, 56)].map(|(action, notes)| {
        let unread = session.call("get_note", json!({ "notes": notes })).send().unwrap();
        eventually("the call ends", || {
            (scratch.log().get(action)?["outcome"] == "ok").then_some(())
        });
        let lines: Vec<_> = BufReader::new(unread).lines().map(Result::unwrap).collect();
        assert!(lines.iter().any(|line| line.ends_with("}}") && line.len() < KIB));
        lines.iter().filter(|line| line.len() > MIB).count()
    });
    assert!(few == 31 && (32..56).contains(&many), "{few} and {many} came");
}

#[test]
fn the_conversations_of_an_http_door() {
    // Each has a thread in the gate.
    let (scratch, mock, client) = (Scratch::capped_at(10 << 10), Mock::ordinary(), http());
    let front = scratch.front(&["--url", &mock.url]);
    let greeting = request(0, "initialize", greeting());
    let open = || answer(client.post(&front.url).bearer_auth(TOKEN).json(&greeting));
    (0..1024).for_each(|_| assert_eq!(open().0, 200));
    assert_has(open().1, "[overloaded]");
}

#[test]
fn a_request_to_a_model() {
    let (scratch, upstream) = (Scratch::capped(), Upstream::start(upstream::model));
    let url = format!("http://127.0.0.1:{}/v1", upstream.port);
    scratch
        .set_policy(&json!({ "router": { "upstreams": { "main": { "url": url } } } }).to_string());
    let router = listening(&scratch, &["router", "--port", "0"]);
    let url = format!("{}/chat/completions", router.url.split_once('=').unwrap().1);
    let call = || http().post(&url).bearer_auth(TOKEN);
    assert_has(refusal(call(), 50 * MIB + 1), "50 MiB");
    let question = json!({ "model": "m", "messages": [{ "role": "user", "content": "PAD" }] });
    assert_has(answer(call().body(padded(question, 50 * MIB))).1, "sunny");
}

#[test]
fn a_request_to_the_dashboard() {
    let scratch = Scratch::capped();
    let dashboard = listening(&scratch, &["dashboard", "--no-open"]);
    let (site, token) = dashboard.url.split_once("/?token=").unwrap();
    let check = || {
        let post = http().post(format!("{site}/api/policy/check")).bearer_auth(token);
        post.header("content-type", "application/json")
    };
    refusal(check(), 20 * MIB + 1);
    let (status, text) = answer(check().body(padded(r#"{"text":"version: 1"PAD}"#, 20 * MIB)));
    assert_eq!(status, 200, "{text}");
}

#[test]
fn an_authorization_servers_document() {
    let sign_in = |bytes| {
        let mock = Mock::start(move |heard, reply| {
            match heard.line.contains("oauth-protected-resource") {
                true => reply.json(200, padded(r#"{"resource":"urn:another"PAD}"#, bytes)),
                false => drop(reply.head(401, "")),
            }
            None
        });
        Scratch::capped().run(&["login", "--no-open", &mock.url]).stderr
    };
    assert_has(sign_in(MIB), "meant for another");
    assert_has(sign_in(MIB + 1), "1 MiB");
}

#[test]
fn what_a_seller_sends() {
    let seller = Seller::start(|request| {
        let (kind, number) = request.path[1..].split_once('/').unwrap();
        match (kind, number.parse().unwrap()) {
            ("goods", bytes) => format!("200 OK\r\n\r\n{}", " ".repeat(bytes)),
            ("challenge", bytes) => {
                let terms = json!({ "scheme": "exact", "network": "base-sepolia", "maxAmountRequired": "7000000", "asset": USDC, "payTo": PAYEE });
                let demand = json!({ "x402Version": 1, "accepts": [terms], "error": "PAD" });
                format!("402 Pay\r\n\r\n{}", padded(demand, bytes))
            }
            (_, 0) => "200 OK\r\n\r\nthere".into(),
            (_, left) => format!("302 Found\r\nLocation: /hops/{}\r\n\r\n", left - 1),
        }
    });
    let scratch = Scratch::capped();
    let mut door = Door::start(scratch.sneck(&["mcp", "spend"]));
    let mut get = |kind: &str, number: usize| -> Value {
        let url = seller.at(format!("{kind}/{number}"));
        serde_json::from_str(text_of(&door.allowed("gate_pay", json!({ "url": url })))).unwrap()
    };
    for (bytes, truncated) in [(8 * MIB, Value::Null), (8 * MIB + 1, true.into())] {
        let bought = get("goods", bytes);
        assert_eq!(bought["resource"].as_str().unwrap().len(), 8 * MIB);
        assert_eq!(bought["truncated"], truncated);
    }
    assert_eq!(get("challenge", 256 * KIB)["amount"], "7");
    assert_has(get("challenge", 256 * KIB + 1).to_string(), "256 KiB");
    assert_eq!(get("hops", 5)["resource"], "there");
    assert_has(get("hops", 6).to_string(), "5 redirects");
}

/// Prints the last line of each answer.
const PROXY_CLIENT: &str = r#"
import os, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def connect(): return socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2])))
def begin(headers=0, length=0):
    head = f"GET http://{sys.argv[1]}/ HTTP/1.1\r\n" + "a: b\r\n" * headers
    proxy = connect()
    proxy.sendall((head[:-2].ljust(length - 4, "b") + "\r\n\r\n").encode())
    return proxy
def show(proxy): print(proxy.makefile().read().splitlines()[-1])
for limits in (256, 0), (257, 0), (1, 65536), (1, 65537): show(begin(*limits))
idle = [connect() for _ in range(1023)]
show(begin())
idle.append(connect())
last = begin()
last.settimeout(0.3)
try: last.recv(1)
except TimeoutError: print("it waits")
last.settimeout(60)
idle.pop().close()
show(last)
"#;

#[test]
fn requests_and_connections_from_a_sandbox() {
    // Each connection has a thread.
    let (scratch, site) = (Scratch::capped_at(3 << 10), Site::new());
    let client = ["/usr/bin/python3", "-Sc", PROXY_CLIENT, &site.address];
    let answers =
        scratch.run(&[&["run", "--allow-host", &site.address, "--"], &client[..]].concat()).ok();
    let expected = ["hello", "256 headers", "hello", "64 KiB", "hello", "it waits", "hello"];
    assert_eq!(answers.lines().count(), expected.len(), "{answers}");
    answers.lines().zip(expected).for_each(|(answer, part)| assert_has(answer, part));
}
