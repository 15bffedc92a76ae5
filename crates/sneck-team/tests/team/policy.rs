//! A real gate judges by the team's policy.

use serde_json::json;
use sneck_sync::{Signed, TeamPolicy};

use crate::fixture::Team;
use crate::support::{Scratch, assert_has, eventually};

const NO_NOTES: &str = "rules: [{ name: no-notes, verdict: deny, tools: [notes.get_note] }]\n";

#[test]
fn each_version_holds_from_the_next_call_and_the_user_cannot_loosen_it() {
    let team = Team::new();
    let served = team.serve();
    let scratch = Scratch::with_policy(
        "mode: observe
rules:
  - { name: mine, verdict: allow, tools: [notes.get_note] }
  - { name: no-time, verdict: deny, tools: [notes.get_time] }",
    );
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "get_time"]);
    door.allowed("get_note", json!({}));
    team.publish(NO_NOTES).ok();
    scratch.team(&["join", &served.url, "--token", &team.invite(&["laptop"])]).ok();
    let refusal = door.refused("get_note", json!({}));
    assert_has(&refusal, "[no-notes]");
    assert_has(&refusal, "(Layer: team.)");
    assert_has(scratch.person(&["policy", "show"]).ok(), "no-notes");
    door.allowed("get_time", json!({}));

    team.publish("team: { allow_observe: false }").ok();
    eventually("it arrives", || (team.machine("laptop")["policy_version"] == 2).then_some(()));
    door.allowed("get_note", json!({}));
    assert_has(door.refused("get_time", json!({})), "[no-time]");

    team.publish(NO_NOTES).ok();
    scratch.team(&["sync"]).ok();
    drop(served);
    assert_has(door.refused("get_note", json!({})), "[no-notes]");
    scratch.team(&["leave"]).ok();
    door.allowed("get_note", json!({}));
}

#[test]
fn the_server_publishes_only_what_a_gate_can_read_as_a_teams_layer() {
    let team = Team::new();
    for (policy, why) in [
        ("include: [more.yaml]", "cannot include files"),
        ("team: { payload: true }", "payloads"),
        ("judge: { url: 'http://127.0.0.1:1/v1', model: m }", "payloads: true"),
        (&"#".repeat(5 << 20), "4 MiB"),
    ] {
        assert_has(team.publish(policy).stderr, why);
    }
    assert_has(team.publish("rules: []").ok(), "version 1");
}

#[test]
fn a_policy_of_a_later_sneck_is_reported_and_the_last_good_one_holds() {
    let team = Team::new();
    let served = team.serve();
    team.publish(NO_NOTES).ok();
    let scratch = team.joined(&served, "laptop");
    let seed = hex::decode(team.sql("SELECT encode(signing_seed, 'hex') FROM team")).unwrap();
    let key = sneck_log::SigningKey::from_seed(&seed.try_into().unwrap());
    let (time, text) = (jiff::Timestamp::now(), "later: true".into());
    let Signed { json, signature } =
        Signed::new(&key, &TeamPolicy { version: 2, time, text }).unwrap();
    let signature = hex::encode(signature);
    team.sql(&format!(
        "INSERT INTO policies VALUES (2, '{time:.3}', false, '{json}', '\\x{signature}')"
    ));
    assert_has(scratch.team(&["sync"]).ok(), "upgrade it");
    assert_has(team.run(&["machines"]).ok(), "policy 2 (unreadable)");
    let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
    assert_has(door.refused("get_note", json!({})), "[no-notes]");
}
