use std::sync::{Arc, RwLock, mpsc};

use super::*;
use crate::support::{Signal, assert_has};

#[test]
fn concurrent_calls_cannot_overrun_it_and_it_outlives_the_gate() {
    let answering = Arc::new(RwLock::new(()));
    let (held_back, gate) = (answering.write().unwrap(), Arc::clone(&answering));
    // Each call reserves $0.0037, and costs $0.0035.
    let rig = Rig::new(&format!("{PRICES}  daily_budget: 0.012 USD"), move |seen, reply| {
        drop(gate.read());
        upstream::model(seen, reply);
    });
    let (ended, statuses) = mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| ended.send(rig.call(CHAT, &ask("large", "Hi")).0));
        }
        let next = |count| Vec::from_iter((0..count).map(|_| statuses.recv_timeout(PATIENCE).ok()));
        let refused = next(7);
        eventually("three calls are upstream", || (rig.upstream.calls().len() >= 3).then_some(()));
        rig.scratch.end_gate(Signal::KILL);
        drop(held_back);
        assert_eq!((refused, next(3)), (vec![Some(402); 7], vec![Some(200); 3]));
    });
    let refusal = rig.post(MESSAGES, &ask("large", "Hi"));
    assert_eq!(refusal.headers()["x-should-retry"], "false");
    assert_has(refusal.text().unwrap(), "$0.0105 of the daily budget of $0.012");
    assert_eq!(rig.call(CHAT, &ask("small", "Hi")).0, 200);
}

#[test]
fn prices_come_from_the_upstream_and_an_unknown_one_is_refused_even_in_observe_mode() {
    let rig = Rig::new(&format!("{PRICES}  daily_budget: $1\nmode: observe"), |seen, reply| {
        if !seen.lists_models() {
            return upstream::model(seen, reply);
        }
        let listed = |id, max_completion_tokens, prompt| {
            json!({ "id": id, "pricing": { "prompt": prompt, "completion": "0.000002" },
                    "top_provider": { "max_completion_tokens": max_completion_tokens } })
        };
        let data = [
            listed("a/b", 50, "0.000001"),
            listed("a/vast", 600_000, "0"),
            listed("a/any", 1, "-1"),
        ];
        reply.json(200, json!({ "data": data }));
    });
    for model in ["a/b", "a/vast", "a/any", "unlisted", "small"] {
        rig.call(CHAT, &with(ask(model, "Hi"), "max_tokens", Value::Null));
    }
    assert_eq!(
        columns(&rig.settled(5), &["rule", "cost_usd"]),
        [
            "default 0.0012",
            "daily-budget 0",
            "unknown-price 0",
            "unknown-price 0",
            "default 0.00021"
        ]
    );
    let limits =
        rig.upstream.calls().into_iter().map(|seen| seen.body["max_completion_tokens"].as_u64());
    assert_eq!(limits.collect::<Vec<_>>(), [None, Some(16_384)]);
}

const TIERED: &str = "  prices:
    large: { input: 5, output: 25 }
    small: { input: 1, output: 5 }
    quick: { input: 1, output: 5, cache_read: 0.2, fast_input: 6, fast_output: 30 }
";

/// Answers with the usage that the request carries in its `metadata`.
fn billing(seen: &Seen, reply: &mut Reply) {
    let mut usage = json!({ "input_tokens": 1000, "output_tokens": 100 });
    usage
        .as_object_mut()
        .unwrap()
        .extend(seen.body["metadata"].as_object().cloned().unwrap_or_default());
    if seen.body["stream"] != true {
        return reply.json(200, json!({ "type": "message", "content": [], "usage": usage }));
    }
    let iterations = usage["iterations"].take();
    reply.begin_stream();
    reply.event(json!({ "type": "message_start", "message": { "usage": usage } }));
    reply.event(json!({ "type": "message_delta", "usage": { "output_tokens": 100, "iterations": iterations } }));
    reply.event(json!({ "type": "message_stop" }));
}

fn asking(model: &str, members: &Value) -> Value {
    let members = members.as_object().unwrap().iter();
    members.fold(ask(model, "Hi"), |request, (key, value)| with(request, key, value.clone()))
}

#[test]
fn all_that_anthropic_bills_is_counted() {
    let rig = Rig::new(&format!("{TIERED}  daily_budget: 5 USD"), billing);
    let run = |kind, model: Option<&str>, input: u32| json!({ "type": kind, "model": model, "input_tokens": input, "output_tokens": 100 });
    let fell_back = |to| json!({ "iterations": [run("message", Some("small-20260101"), 1000), run("fallback_message", Some(to), 1000)] });
    let compacted =
        json!({ "iterations": [run("compaction", None, 180_000), run("message", None, 1000)] });
    let advised = json!({ "iterations": [run("advisor_message", Some("large"), 1000), run("message", None, 1000)] });
    let advisor = json!([{ "type": "advisor_20260301", "name": "advisor", "model": "large" }]);
    let mut calls = 0;
    // Alone, `small` costs 0.0015 and `large` 0.0075.
    for (model, members, costs) in [
        ("small", json!({ "speed": "fast", "metadata": { "speed": "fast" } }), &["0.003"][..]),
        ("small", json!({ "speed": "fast", "metadata": { "speed": "standard" } }), &["0.0015"]),
        (
            "quick",
            json!({ "speed": "fast", "metadata": { "cache_read_input_tokens": 1000 } }),
            &["0.0102"],
        ),
        ("small", json!({ "metadata": { "inference_geo": "us" } }), &["0.00165"]),
        ("small", json!({ "metadata": compacted }), &["0.182"]),
        (
            "small",
            json!({ "fallbacks": [{ "model": "large" }], "metadata": fell_back("large") }),
            &["0.009", "0"],
        ),
        (
            "small",
            json!({ "fallbacks": [{ "model": "large", "speed": "fast" }], "metadata": fell_back("large") }),
            &["0.0165", "0"],
        ),
        (
            "small",
            json!({ "fallbacks": "default", "metadata": fell_back("quick") }),
            &["0.003", "0"],
        ),
        (
            "small",
            json!({ "fallbacks": "default", "metadata": fell_back("unheard-of") }),
            &["0.009", "0"],
        ),
        ("small", json!({ "tools": advisor, "metadata": advised }), &["0.009", "0"]),
    ] {
        for request in [asking(model, &members), streamed(asking(model, &members))] {
            assert_eq!(rig.call(MESSAGES, &request).0, 200, "{request}");
            calls += costs.len();
            assert_eq!(
                columns(&rig.settled(calls)[calls - costs.len()..], &["cost_usd"]),
                costs,
                "{request}"
            );
        }
    }
}

#[test]
fn all_that_anthropic_may_bill_is_reserved_and_each_model_is_judged() {
    // A call of `small` reserves about 0.0017, and none is billed.
    let rules = "rules: [{ name: no-quick, verdict: deny, tools: ['model.main/quick'] }]";
    let rig = Rig::new(&format!("{TIERED}  daily_budget: 0.003 USD\n{rules}"), |_, reply| {
        reply.json(418, json!({}))
    });
    let compacting = |from| json!({ "edits": [{ "type": "compact_20260112", "trigger": { "type": "input_tokens", "value": from } }] });
    for (members, status, said) in [
        (json!({ "context_management": compacting(50_000) }), 418, ""),
        (json!({ "context_management": compacting(1000) }), 402, "daily-budget"),
        (json!({ "speed": "fast" }), 402, "daily-budget"),
        (json!({ "fallbacks": [{ "model": "large" }] }), 402, "daily-budget"),
        (json!({ "fallbacks": "default" }), 402, "daily-budget"),
        (json!({ "fallbacks": [{ "model": "unpriced" }] }), 402, "unknown-price"),
        (json!({ "fallbacks": [{ "model": "Quick", "max_tokens": 1 }] }), 403, "no-quick"),
        (json!({ "fallbacks": [{}] }), 400, "name a model"),
        (json!({ "Speed": "fast" }), 400, "lower case"),
    ] {
        let answer = rig.call(MESSAGES, &asking("small", &members));
        assert_eq!(answer.0, status, "{members}: {}", answer.1);
        assert_has(answer.1, said);
    }
    assert_eq!(rig.upstream.calls().len(), 1);
}

#[test]
fn a_client_that_leaves_while_a_fallback_is_held_owes_nothing() {
    let rules = "rules: [{ verdict: ask, tools: ['model.main/large'] }]";
    let rig = Rig::new(&format!("{TIERED}{rules}"), billing);
    let client = rig.send_raw(&asking("small", &json!({ "fallbacks": ["large"] })));
    rig.scratch.pending_approval();
    drop(client);
    assert_eq!(columns(&rig.settled(2), &["model", "cost_usd"]), ["small 0", "main/large 0"]);
    assert!(rig.upstream.calls().is_empty());
}

/// GPT-5.5 is listed at $5 and $30, and at $12.50 and $75 in that tier.
#[test]
fn openais_fast_tier_is_counted_at_its_highest_factor() {
    let rig = Rig::new("  prices:\n    large: { input: 5, output: 30 }\n", |seen, reply| {
        let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 100 });
        reply
            .json(200, json!({ "choices": [], "usage": usage, "service_tier": seen.body["user"] }));
    });
    for (asked, granted) in [("priority", "priority"), ("fast", "fast"), ("priority", "default")] {
        let request = with(ask("large", "Hi"), "service_tier", asked.into());
        assert_eq!(rig.call(CHAT, &with(request, "user", granted.into())).0, 200);
    }
    assert_eq!(columns(&rig.settled(3), &["cost_usd"]), ["0.02", "0.02", "0.008"]);
}
