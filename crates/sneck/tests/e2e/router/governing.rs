use super::upstream::chunk;
use super::*;
use crate::spans::{self, TRIPPED, UNSERVED};
use crate::support::assert_has;

#[test]
fn rules_freeze_and_approvals_hold_for_every_model_that_is_tried() {
    let rest = "  default: { target: busy, fallback: banned }
rules:
  - { name: not-that, verdict: deny, tools: ['model.main/banned'] }
  - { name: dear, verdict: ask, tools: ['model.*/large'] }";
    let rig = Rig::new(&format!("{PRICES}{rest}"), |seen, reply| match seen.model() {
        "busy" => reply.json(503, json!({})),
        _ => upstream::model(seen, reply),
    });
    for model in ["banned", "MAIN/Banned", "auto"] {
        let (status, answer) = rig.call(CHAT, &ask(model, "Hi"));
        assert!(status == 403 && answer.contains("sneck: [not-that]"), "{answer}");
    }
    let leaving = rig.send_raw(&ask("large", "Hi"));
    let approval = rig.scratch.pending_approval();
    drop(leaving);
    eventually("it is cancelled", || {
        (rig.scratch.log()[4]["outcome"] == "cancelled").then_some(())
    });
    std::thread::scope(|scope| {
        let held = scope.spawn(|| rig.call(CHAT, &ask("large", "Hi")).0);
        eventually("the retry is held", || (rig.scratch.log().len() == 6).then_some(()));
        assert_eq!(rig.call(CHAT, &ask("small", "Hi")).0, 200);
        rig.scratch.person(&["approve", approval["id"].as_str().unwrap()]).ok();
        assert_eq!(held.join().unwrap(), 200);
    });
    assert_eq!(
        columns(&rig.settled(7)[5..6], &["verdict", "outcome", "cost_usd"]),
        ["ask ok 0.0035"]
    );
    rig.scratch.person(&["freeze"]).ok();
    assert_has(rig.call(MESSAGES, &ask("small", "Hi")).1, "[frozen]");
    assert_eq!(rig.upstream.models(), ["busy", "small", "large"]);
}

#[test]
fn a_secret_in_a_prompt_is_flagged_and_a_rule_can_refuse_it() {
    let rig = Rig::new(PRICES, upstream::model);
    let secret = format!("ghp_{}", "Zq7Lm2Xc9Vb4Nk8Rt3Wy6Hd1Fs5Gj0PaUe4K");
    let schema = json!([{ "name": "log_in", "input_schema": { "password": { "minLength": 8 } } }]);
    let earlier = json!([
        { "role": "user", "content": format!("{secret} {}", "long ".repeat(5000)) },
        { "role": "assistant", "content": "Noted." },
        { "role": "user", "content": "Go on." },
    ]);
    for request in [
        with(ask("small", "How many tokens does a password need?"), "tools", schema),
        ask("small", &format!("Use {secret}")),
        ask("small", &format!("I found {KEY}")),
        with(ask("small", ""), "messages", earlier),
    ] {
        assert_eq!(rig.call(MESSAGES, &request).0, 200);
    }
    assert_has(&rig.upstream.calls()[1].text, &secret);
    rig.set_policy("rules: [{ name: no-secrets, verdict: deny, findings: [secret-in-prompt] }]");
    assert_eq!(rig.call("/v1/messages/count_tokens", &ask("small", &secret)).0, 403);
    let log = rig.settled(5);
    let flagged = "flag secret-in-prompt";
    assert_eq!(
        columns(&log, &["verdict", "rule"]),
        ["allow default", flagged, flagged, flagged, "deny no-secrets"]
    );
    assert_eq!(log[3]["arguments"]["earlier_messages"], 1);
    assert_eq!(log[3]["arguments"]["messages"][1]["content"], "Go on.");
    let stored = Value::from(log).to_string();
    assert!(!stored.contains(&secret) && !stored.contains(KEY));
}

#[test]
fn unserved_code_may_go_to_the_model_and_nowhere_else() {
    let rig = Rig::new(PRICES, upstream::model);
    spans::write_code(&rig.scratch);
    spans::ask(&mut spans::context(&rig.scratch), "apply_discount");
    let mut chat = rig.scratch.serve_plain("chat", &[], &["post_message"]);
    assert_has(chat.refused("post_message", json!({ "text": UNSERVED })), TRIPPED);
    assert_eq!(rig.call(MESSAGES, &ask("small", UNSERVED)).0, 200);
    assert_has(&rig.upstream.calls()[0].text, "hidden_multiplier");
    let log = rig.settled(3);
    assert_eq!((&log[2]["session"], &log[2]["verdict"]), (&log[1]["session"], &json!("allow")));
}

#[test]
fn a_providers_key_reaches_neither_the_client_nor_the_log() {
    let rig = Rig::new(PRICES, |seen, reply| match seen.model() {
        "401" => reply.json(401, json!({ "error": { "message": "Bad key plain/pr****ords" } })),
        "400" => {
            reply.head(
                400,
                "application/json",
                &format!("x-request-id: {KEY}\r\nset-cookie: a=b\r\n"),
            );
            reply.write(&format!(
                r#"{{"error":{{"message":"{KEY} {}"}}}}"#,
                KEY.replace('/', "\\/")
            ));
        }
        _ => {
            reply.begin_stream();
            let event = format!("data: {}\n\n", chunk(json!({ "content": KEY }), None));
            event.split_inclusive('/').for_each(|part| reply.write(part));
            reply.event(json!({ "error": { "message": KEY } }));
        }
    });
    for (model, shown) in
        [("401", "MAIN_KEY"), ("400", "[REDACTED] [REDACTED]"), ("s", "[REDACTED]")]
    {
        let response = rig.post(CHAT, &ask(model, "Hi"));
        let all = format!("{:?} {}", response.headers().clone(), response.text().unwrap());
        assert!(all.contains(shown) && !all.contains("plain") && !all.contains("cookie"), "{all}");
    }
    assert!(!Value::from(rig.settled(3)).to_string().contains("plain"));
}
