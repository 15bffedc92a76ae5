//! Accidents, each mended by the command that the refusal and `doctor` name, as they print it.

mod damage;
#[cfg(target_os = "linux")]
mod disk;
mod restore;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Door, Scratch, assert_has, text_result, tool};

const POLICY: &str = "approvals: { wait: 0s, notify: false }
rules: [{ name: no-payroll, verdict: deny, paths: [/srv/payroll] }]";

fn notes(scratch: &Scratch) -> Door {
    scratch.serve_plain("notes", &[], &["get_note", "update_note", "delete_note"])
}

/// A home with pins and some history, whose gate is running.
fn at_work() -> (Scratch, Door) {
    let scratch = Scratch::with_policy(POLICY);
    let mut door = notes(&scratch);
    for number in 0..30 {
        door.allowed("update_note", json!({ "text": format!("note {number} ").repeat(500) }));
    }
    scratch.run(&["checkpoint"]).ok();
    (scratch, door)
}

/// The only command between backticks.
#[track_caller]
fn command_in(text: &str) -> Vec<String> {
    let commands = Vec::from_iter(text.split('`').skip(1).step_by(2));
    assert_eq!(commands.len(), 1, "{text}");
    let words = shlex::split(commands[0]).unwrap();
    assert_eq!(words[0], "sneck");
    words[1..].to_vec()
}

fn failed_checks(scratch: &Scratch) -> Vec<Value> {
    let checks = scratch.run(&["doctor", "--json"]).stdout;
    let checks = checks.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    checks.filter(|check| check["agent"] == "sneck" && check["state"] == "fail").collect()
}

/// Does what the refusal says, which `doctor` must say too and no agent can do.
#[track_caller]
fn follow(scratch: &Scratch, refusal: &str) -> String {
    let (words, failed) = (command_in(refusal), failed_checks(scratch));
    assert_eq!(failed.len(), 1, "{failed:?}");
    assert_eq!(command_in(failed[0]["mend"].as_str().unwrap()), words);
    let words = Vec::from_iter(words.iter().map(String::as_str));
    assert_has(scratch.run(&words).stderr, "[person-only]");
    scratch.person(&words).ok()
}

fn set_aside(scratch: &Scratch) -> Vec<PathBuf> {
    let folders = fs::read_dir(scratch.home.join("set-aside")).unwrap();
    folders.map(|folder| folder.unwrap().path()).collect()
}

fn reasons(scratch: &Scratch) -> String {
    scratch.run(&["export", "--out", "-"]).ok()
}

#[track_caller]
fn assert_pins_hold(scratch: &Scratch) {
    let mut changed = tool("get_note");
    changed["description"] = "Another tool.".into();
    let mut door = scratch.serve("notes", &[], vec![changed], |_, _| text_result("done"));
    assert_has(door.refused("get_note", json!({})), "pins");
}
