//! One fault at a time, with what the agent is told.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::json;

use super::{Installed, gate_with_clock};
use crate::remote::front::Session;
use crate::remote::mock::Mock;
use crate::remote::{Listening, TOKEN};
use crate::support::{Door, Scratch, assert_has, eventually, is_isolated};

fn mount(options: &str, at: &Path) {
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", options, "tmpfs"])
            .arg(at)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_or_read_only_disk_refuses_calls_until_it_is_mended() {
    if !is_isolated() {
        return;
    }
    let scratch = Scratch::new();
    fs::create_dir(&scratch.home).unwrap();
    mount("size=4m,mode=700", &scratch.home);
    let mut door = scratch.serve_plain("notes", &[], &["update_note"]);
    let text = json!({ "text": "word ".repeat(4000) });
    door.allowed("update_note", text.clone());

    let filler = scratch.home.join("filler");
    fs::write(&filler, vec![1; 8 << 20]).unwrap_err();
    assert_has(door.refused("update_note", text.clone()), "full");
    fs::remove_file(filler).unwrap();
    door.allowed("update_note", text.clone());

    scratch.end_gate(Signal::TERM);
    mount("remount,ro", &scratch.home);
    assert_has(door.refused("update_note", text.clone()), "Read-only");
    mount("remount,rw", &scratch.home);
    door.allowed("update_note", text);

    assert_eq!((door.calls_that_ran().len(), scratch.log().len()), (3, 3));
    scratch.run(&["verify"]).ok();
    drop(door);
    scratch.end_gate(Signal::TERM);
    Command::new("umount").arg(&scratch.home).status().unwrap();
}

#[test]
#[ignore = "needs faketime"]
fn a_stepping_clock_revives_no_approval_and_leaves_the_log_in_order() {
    let scratch = Scratch::with_policy("approvals: { wait: 0s }");
    let clock = scratch.write("../clock", "+0");
    let mut gate = gate_with_clock(&scratch, &clock);
    eventually("the gate listens", || scratch.gate_pid());
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "delete_note"]);

    for step in ["+2d", "-2d"] {
        fs::write(&clock, "+0").unwrap();
        door.refused("delete_note", json!({ "step": step }));
        scratch.person(&["approve", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
        fs::write(&clock, step).unwrap();
        door.allowed("get_note", json!({}));
        door.refused("delete_note", json!({ "step": step }));
        scratch.person(&["deny", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    }
    let times: Vec<_> = scratch.log().iter().map(|line| line["time"].to_string()).collect();
    assert!(times.len() == 6 && times[4] < times[0] && times[0] < times[1], "{times:?}");
    scratch.run(&["verify"]).ok();
    drop(door);
    scratch.end_gate(Signal::TERM);
    gate.wait().unwrap();
}

#[test]
fn doors_that_outlive_their_binary_start_the_gate_from_the_new_one() {
    let scratch = Scratch::with_policy("rules: [{ verdict: allow, tools: ['exec.*'] }]");
    let (installed, mock) = (Installed::new(&scratch), Mock::ordinary());
    let [mut serve, mut exec] = [(); 2].map(|()| scratch.command(&installed.path));
    serve
        .args(["serve", "--port", "0", "--url", &mock.url])
        .env("SNECK_TOKEN", TOKEN)
        .stderr(Stdio::null());
    exec.args(["mcp", "exec", "--isolate"]);
    let (front, mut shell) = (Listening::start(serve), Door::start(exec).greeted());
    installed.upgrade();

    scratch.end_gate(Signal::TERM);
    let answer = Session::open(&front, "").call("get_note", json!({})).send().unwrap();
    assert_has(answer.text().unwrap(), "done");
    let ran = shell.allowed("exec_guard_run", json!({ "command": "echo ran" }));
    assert_eq!(ran["structuredContent"]["stdout"], "ran\n", "{ran}");
}
