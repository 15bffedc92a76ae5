//! OpenAI's responses, which are all that Codex speaks.

use super::*;
#[cfg(target_os = "linux")]
use crate::support::is_isolated;
use crate::support::{Ran, assert_has, feed, installed};

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/clients"]
fn codex_works_through_it_until_the_budget_is_spent() {
    if !is_isolated() {
        return;
    }
    let routes =
        |budget| format!("{PRICES}  daily_budget: {budget} USD\n  default: {{ target: small }}");
    let rig = Rig::new(&routes("1"), upstream::model);
    let codex = |provider: &str| {
        let home = rig.scratch.write("codex/config.toml", &format!("model = 'auto'\n{provider}"));
        let mut codex = rig.scratch.command(installed("clients/node_modules/.bin/codex"));
        codex.args(["exec", "--skip-git-repo-check", "-s", "danger-full-access", "Weather?"]);
        codex
            .env("CODEX_HOME", home.parent().unwrap())
            .env("SNECK_TOKEN", TOKEN)
            .env("CODEX_API_KEY", TOKEN);
        Ran::from(feed(codex, ""))
    };
    let own = format!(
        "model_provider = 'sneck'\n[model_providers.sneck]\nname = 'sneck'\nbase_url = '{}/v1'\nenv_key = 'SNECK_TOKEN'",
        rig.url
    );
    for provider in [&own, &format!("openai_base_url = '{}/v1'", rig.url)] {
        assert_has(codex(provider).ok(), "It is sunny.");
        assert_has(&rig.upstream.calls().last().unwrap().text, "ran-42");
    }
    let log = rig.settled(4);
    assert_eq!(columns(&log, &["model", "outcome", "cost_usd"]), ["small ok 0.00021"; 4]);
    let sent = &rig.upstream.calls()[0];
    assert_has(&sent.head, &format!("authorization: bearer {KEY}"));
    assert!(sent.body["max_output_tokens"] == 16_384 && !sent.head.contains("anthropic"));

    rig.set_policy(&routes("0.001"));
    assert_has(codex(&own).stderr, "sneck: [daily-budget]");
    assert_eq!(rig.upstream.calls().len(), 4);
}

#[test]
fn every_end_of_a_response_is_settled_and_passed_on() {
    let rig = Rig::new(PRICES, |seen, reply| {
        let usage = json!({ "input_tokens": 1000, "input_tokens_details": { "cached_tokens": 400 }, "output_tokens": 100 });
        let Some(end) = seen.body["input"].as_str().filter(|_| seen.body["stream"] == true) else {
            return upstream::model(seen, reply);
        };
        reply.begin_stream();
        if end == "error" {
            return reply.event(
                json!({ "type": end, "code": "rate_limit_exceeded", "message": "Slow down" }),
            );
        }
        reply.event(json!({ "type": "response.created", "response": { "usage": null } }));
        let error = (end == "response.failed")
            .then(|| json!({ "code": "server_error", "message": "Oops" }));
        if end != "cut" {
            reply.event(json!({ "type": end, "response": { "error": error, "usage": usage } }));
        }
    });
    let asking = |input| json!({ "model": "large", "input": input, "max_output_tokens": 100 });
    for (end, status, last) in [
        ("response.incomplete", 200, "event: response.incomplete"),
        ("response.failed", 200, "event: response.failed"),
        ("cut", 200, "event: error"),
        ("error", 429, "Slow down"),
    ] {
        let answer = rig.call(RESPONSES, &streamed(asking(end)));
        assert_eq!(answer.0, status);
        assert_has(answer.1.trim_end().rsplit("\n\n").next().unwrap(), last);
    }
    assert_eq!(rig.call("/v1/responses/compact", &asking("Hi")).0, 200);
    assert_eq!(rig.call(RESPONSES, &with(asking("Hi"), "background", true.into())).0, 400);
    let log = rig.settled(5);
    let ends = ["ok priced", "error priced", "error reserved", "error unbilled", "ok priced"];
    assert_eq!(columns(&log, &["outcome", "basis"]), ends);
    assert_eq!(
        columns(&[log[0]["tokens"].clone()], &["input", "cache_read", "output"]),
        ["600 400 100"]
    );
}
