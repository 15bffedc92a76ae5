use std::io::Read;
use std::sync::{Mutex, mpsc};

use super::upstream::chunk;
use super::*;
use crate::support::assert_has;

fn failing(seen: &Seen, reply: &mut Reply) {
    let error = json!({ "error": { "code": 502, "message": "down" } });
    match seen.model() {
        "429" | "500" | "400" => reply.json(seen.model().parse().unwrap(), json!({ "error": {} })),
        "hangs-up" => {}
        "under-200" => reply.json(200, error),
        "first-event" => {
            reply.begin_stream();
            reply.event(error);
        }
        _ => upstream::model(seen, reply),
    }
}

#[test]
fn it_falls_back_on_network_failure_429_and_5xx_and_on_nothing_else() {
    let route = "  default: { target: '429', fallback: ['500', no-handshake/m, hangs-up, under-200, first-event, small] }";
    let rig = Rig::new(&format!("{PRICES}{route}"), failing);
    let (status, answer) = rig.call(CHAT, &streamed(ask("auto", "Hi")));
    assert!(status == 200 && answer.contains("sunny") && !answer.contains("down"), "{answer}");
    assert_eq!(
        columns(&rig.settled(7), &["model", "outcome", "basis"]),
        [
            "429 error unbilled",
            "500 error unbilled",
            "no-handshake/m error unbilled",
            "hangs-up error unknown",
            "under-200 error unbilled",
            "first-event error unbilled",
            "small ok priced",
        ]
    );
    let (status, answer) = rig.call(CHAT, &ask("under-200", "Hi"));
    assert!(status == 502 && answer.contains("down"));
    rig.set_policy("  default: { target: '400', fallback: small }");
    assert_eq!(rig.call(CHAT, &ask("auto", "Hi")).0, 400);
    assert_eq!(rig.upstream.models().last().unwrap(), "400");
}

#[test]
fn a_stream_that_fails_midway_ends_in_an_error_and_counts_its_reservation() {
    let rig = Rig::new(
        &format!("{PRICES}  default: {{ target: large, fallback: small }}"),
        |seen, reply| {
            reply.begin_stream();
            if seen.head.contains(MESSAGES) {
                let message = json!({ "usage": { "input_tokens": 5, "output_tokens": 1 } });
                reply.event(json!({ "type": "message_start", "message": message }));
                reply.event(json!({ "type": "error", "error": { "type": "overloaded_error" } }));
            } else {
                reply.event(chunk(json!({ "content": "Half" }), None));
            }
        },
    );
    let request = streamed(ask("auto", "Hi"));
    let (_, chat) = rig.call(CHAT, &request);
    assert!(chat.contains("Half") && chat.contains("ended before the answer did"), "{chat}");
    assert_has(rig.call(MESSAGES, &request).1, "event: error\ndata: {\"type\":\"error\"");
    assert_eq!(rig.upstream.models(), ["large", "large"]);
    let most = (request.to_string().len() as u64 + 1000) * 2_500_000 + 100 * 10_000_000;
    let expected = format!("error reserved {}", sneck_core::Usd(most));
    assert_eq!(columns(&rig.settled(2), &["outcome", "basis", "cost_usd"]), [&*expected; 2]);
}

#[test]
fn each_event_is_passed_on_before_the_next_exists_and_a_leaving_client_cancels() {
    let (closed, was_closed) = mpsc::channel();
    let (go_on, may_go_on) = mpsc::channel();
    let may_go_on = Mutex::new(may_go_on);
    let rig = Rig::new(PRICES, move |seen, reply| {
        if seen.body["stream"] == true {
            reply.begin_stream();
            for word in ["one", "two"] {
                reply.write(&format!("data: {}\r\n\r\n", chunk(json!({ "content": word }), None)));
                may_go_on.lock().unwrap().recv().unwrap()
            }
        }
        reply.wait_until_closed();
        closed.send(()).unwrap();
    });
    let mut response = rig.post(CHAT, &streamed(ask("small", "Hi")));
    let mut text = String::new();
    for word in ["one", "two"] {
        while !text.contains(word) {
            let mut bytes = [0; 1024];
            let length = response.read(&mut bytes).unwrap();
            assert_ne!(length, 0);
            text += std::str::from_utf8(&bytes[..length]).unwrap();
        }
        go_on.send(()).unwrap();
    }
    drop(response);
    was_closed.recv_timeout(PATIENCE).unwrap();

    let waiting = rig.send_raw(&ask("small", "Hi"));
    eventually("the call is upstream", || (rig.upstream.calls().len() == 2).then_some(()));
    drop(waiting);
    was_closed.recv_timeout(PATIENCE).unwrap();
    assert_eq!(columns(&rig.settled(2), &["outcome", "basis"]), ["cancelled reserved"; 2]);
}

#[test]
fn bad_requests_are_refused_before_any_upstream() {
    let rig = Rig::new(PRICES, upstream::model);
    for (body, message) in [
        ("{", "invalid JSON"),
        (r#"{"model":"a","model":"b","messages":[]}"#, "same key twice"),
        (r#"{"model":"a","Model":"b","messages":[]}"#, "in lower case"),
        (r#"{"model":"a","models":["b"],"messages":[]}"#, "`fallback`"),
        (r#"{"model":"a","max_tokens":-1,"messages":[]}"#, "not negative"),
        (r#"{"messages":[]}"#, "`model` must be"),
        (r#"{"model":"auto","messages":[]}"#, "router.default"),
    ] {
        let response = rig.request(CHAT).body(body).send().unwrap();
        assert_eq!(response.status(), 400);
        assert_has(response.text().unwrap(), message);
    }
    let status =
        |request: RequestBuilder| request.json(&ask("small", "Hi")).send().unwrap().status();
    assert_eq!(status(rig.client.post(format!("{}{CHAT}", rig.url)).bearer_auth("wrong")), 401);
    assert_eq!(status(rig.request(CHAT).header("origin", "http://example.com")), 403);
    assert_eq!(status(rig.request("/v1/embeddings")), 404);
    assert!(rig.upstream.calls().is_empty());
}
