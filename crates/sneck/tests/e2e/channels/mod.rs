//! Answering from elsewhere.

#[cfg(target_os = "linux")]
mod ntfy;
mod slack;
mod webhook;

use serde_json::{Value, json};

use crate::support::{Door, Scratch, assert_has};

fn set_channel(scratch: &Scratch, wait: &str, channel: &str) {
    scratch
        .set_policy(&format!("approvals:\n  wait: {wait}\n  channels:\n    - {{ {channel} }}\n"));
}

fn notes(scratch: &Scratch) -> Door {
    scratch.serve_plain("notes", &[], &["get_note", "delete_note"])
}

/// The outcome and the answer of each action that asked.
fn answers(scratch: &Scratch) -> Vec<Value> {
    let asked = scratch.log().into_iter().filter(|line| line["verdict"] == "ask");
    asked.map(|line| json!([line["outcome"], line["answer"]])).collect()
}

#[test]
fn an_unsafe_or_incomplete_channel_is_a_mistake() {
    let scratch = Scratch::new();
    for (channel, advice) in [
        ("webhook: http://hooks.example/a", "write an https URL"),
        ("webhook: https://hooks.example/a, secret: whsec_abcd", "not the secret"),
        ("ntfy: https://ntfy.example", "the topic's URL"),
        ("ntfy: https://ntfy.example/sneck", "whoever guesses this topic"),
        ("ntfy: https://ntfy.example/REPLACE-WITH-A-RANDOM-TOPIC", "whoever guesses this topic"),
        ("slack: , approvers: [U01]", "put a name in quotes"),
        ("slack: C01", "list who may answer"),
        ("slack: C01, approvers: [ursula]", "member ID"),
        ("slack: C01, ntfy: https://ntfy.example/a", "a channel is"),
    ] {
        set_channel(&scratch, "45s", channel);
        assert_has(scratch.run(&["policy", "check"]).stderr, advice);
    }
}

#[test]
fn nothing_that_an_agent_may_run_shows_a_topic() {
    let scratch = Scratch::new();
    let topic = "k3Jd8-q0Zx_p71mWv";
    for (key, shows) in [("ntfy", "ntfy.example/*****"), ("ntfi", "did you mean `ntfy`")] {
        set_channel(&scratch, "45s", &format!("{key}: 'https://ntfy.example/{topic}'"));
        let shown = scratch.run(&["policy", "show"]);
        let shown = shown.stdout + &shown.stderr;
        assert_has(&shown, shows);
        assert!(!shown.contains(topic), "{shown}");
    }
    scratch.set_policy("");
    assert_has(scratch.run(&["check", "--", "sneck approvals test"]).stdout, "BLOCKED");
}
