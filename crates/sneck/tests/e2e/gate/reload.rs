use serde_json::json;

use crate::support::{Scratch, Signal, assert_has, eventually, signal};

const NO_NOTES: &str = "rules: [{ name: no-notes, verdict: deny, tools: [notes.get_note] }]";

#[test]
fn a_saved_policy_applies_to_the_next_call_and_a_broken_one_leaves_the_last_good() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "get_time"]);
    door.allowed("get_note", json!({}));
    scratch.set_policy(NO_NOTES);
    assert_has(door.refused("get_note", json!({})), "no-notes");

    scratch.set_policy("rulez: []");
    for _ in ["the running gate", "a new one"] {
        assert_has(door.refused("get_note", json!({})), "no-notes");
        door.allowed("get_time", json!({}));
        assert_has(scratch.run(&["status"]).ok(), "rulez");
        scratch.end_gate(Signal::TERM);
    }
    assert_has(door.stderr(), "the last good one is in force");
}

#[test]
fn with_no_good_policy_actions_are_refused_with_the_reason() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
    door.allowed("get_note", json!({}));
    scratch.set_policy("mode: enfroce");
    assert_has(door.refused("get_note", json!({})), "enfroce");
    scratch.set_policy("\u{feff}# nothing yet\r\n");
    door.allowed("get_note", json!({}));
}

#[cfg(unix)]
#[test]
fn sighup_reloads_the_gate_and_ends_neither_it_nor_a_door() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
    door.allowed("get_note", json!({}));
    let gate = scratch.gate_pid().unwrap();
    scratch.set_policy(NO_NOTES);
    signal(gate, Signal::HUP);
    signal(door.process.id(), Signal::HUP);
    eventually("the policy is read", || {
        scratch.query("SELECT reason FROM events WHERE type = 'control'").pop()
    });
    door.refused("get_note", json!({}));
    assert_eq!(scratch.gate_pid(), Some(gate));
}

#[test]
fn a_projects_own_rules_apply_as_soon_as_they_are_saved() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
    door.allowed("get_note", json!({}));
    let file = scratch.write(".sneck.yaml", NO_NOTES);
    assert_has(door.refused("get_note", json!({})), "no-notes");
    std::fs::remove_file(file).unwrap();
    door.allowed("get_note", json!({}));
}

#[test]
fn a_freeze_refuses_everything_until_a_person_resumes() {
    let scratch = Scratch::with_policy("mode: observe");
    let mut door = scratch.serve_plain("notes", &[], &["delete_note"]);
    door.allowed("delete_note", json!({}));
    scratch.run(&["freeze"]).ok();
    scratch.end_gate(Signal::KILL);
    assert_has(door.refused("delete_note", json!({})), "frozen");
    assert_eq!(scratch.run(&["resume"]).code, 1);
    scratch.person(&["resume"]).ok();
    door.allowed("delete_note", json!({}));
    let first = &scratch.log()[0];
    assert_eq!(
        (&first["verdict"], &first["observed"], &first["outcome"]),
        (&json!("ask"), &json!(true), &json!("ok"))
    );
}

#[cfg(unix)]
#[test]
fn a_rule_on_a_folder_holds_when_git_is_to_read_it() {
    let scratch =
        Scratch::with_policy("rules: [{ verdict: deny, paths: ['~/project/payroll/**'] }]");
    scratch.write("payroll/june.csv", "");
    assert!(scratch.command("git").args(["add", "payroll"]).status().unwrap().success());
    for (command, code) in [
        ("git grep x", 1),
        ("git diff payroll", 1),
        ("git log -p -- payroll", 1),
        ("git log main", 0),
    ] {
        assert_eq!(scratch.run(&["check", "--", command]).code, code, "{command}");
    }
}
