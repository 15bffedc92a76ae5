use rustix::process::Signal;
use serde_json::{Value, json};
use sneck_proto::{DoorKind, DoorMessage, GateMessage, Hello, Within};

use super::{Site, confined};
use crate::support::{Door, SNECK, Scratch, assert_has};

fn hook(conversation: &str, file: &str) -> String {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": conversation, "cwd": ".", "tool_use_id": file,
        "tool_name": "Read", "tool_input": { "file_path": file }, "permission_mode": "default",
    });
    format!("echo '{event}' | env -i {SNECK} --home /tmp/own hook --host claude")
}

#[test]
fn all_doors_of_one_run_are_one_session() {
    let site = Site::new();
    for stricter in [&[][..], &["--no-unix-sockets"]] {
        let scratch = Scratch::new();
        let options = [&["--allow-host", &site.address], stricter].concat();
        let script = format!(
            "{}; {}; curl -s {}; test ! -e /tmp/own",
            hook("a", "one"),
            hook("b", "two"),
            site.address
        );
        assert_eq!(confined(&scratch, &options, &script).ok(), "hello");
        confined(&scratch, &options, &hook("a", "three")).ok();
        let sessions: Vec<Value> =
            scratch.log().iter().map(|entry| entry["session"].clone()).collect();
        assert_eq!(sessions.len(), 4);
        assert!(
            sessions[0] == sessions[1] && sessions[1] == sessions[2] && sessions[2] != sessions[3]
        );
    }
}

#[test]
fn a_door_inside_outlives_the_gate() {
    let scratch = Scratch::new();
    let mut door = Door::start(scratch.sneck(&["run", "--", SNECK, "mcp", "exec"]));
    door.allowed("exec_guard_run", json!({"command": "echo before"}));
    scratch.end_gate(Signal::TERM);
    door.allowed("exec_guard_run", json!({"command": "echo after"}));
    let log = scratch.log();
    assert_eq!((log.len(), &log[0]["session"]), (2, &log[1]["session"]));
}

#[test]
fn control_policy_and_log_are_out_of_reach_and_say_so() {
    let scratch = Scratch::with_policy("rules: []");
    for command in [
        "approvals",
        "approve 1",
        "freeze",
        "stop",
        "status",
        "log",
        "keygen",
        "verify",
        "check ls",
    ] {
        let ran = confined(&scratch, &[], &format!("{SNECK} {command}"));
        assert_eq!(ran.code, 1, "{command}: {}", ran.stdout);
        assert_has(ran.stderr, "use a terminal outside it");
    }
    assert_has(
        confined(&scratch, &[], &format!("{SNECK} --home /tmp/own gate")).stderr,
        "inside a sandbox",
    );
}

#[test]
fn a_door_inside_is_not_asked_for_an_approval() {
    let scratch = Scratch::with_policy("rules: [{ verdict: ask, tools: ['sample.*'] }]");
    let serve =
        ["run", "--", SNECK, "serve", "--server-name", "sample", "--", SNECK, "mcp", "sample"];
    let mut door = Door::start(scratch.sneck(&serve));
    let id = door.begin(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}}),
    );
    door.result_of(id);
    let tool = door.listed_tools()[0]["name"].as_str().unwrap().to_owned();
    let id = door.begin_call(&tool, json!({}));
    scratch.person(&["deny", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    // The next message is the refusal, so no question came before it.
    assert_has(door.result_of(id).to_string(), "The user denied");
}

#[test]
fn a_confined_door_can_neither_answer_nor_replace_the_gate() {
    let scratch = Scratch::new();
    scratch.run(&["approvals"]).ok();
    let (pid, home) =
        (scratch.gate_pid(), sneck_door::Home::locate(Some(scratch.home.clone())).unwrap());
    let mut gate = sneck_door::Socket::Door.connect(&home).unwrap();
    sneck_proto::write_frame(
        &mut gate,
        &DoorMessage::Within(Within { run: "a".into(), pid: None }),
        "",
    )
    .unwrap();
    let mut ask = |message, body| {
        sneck_proto::write_frame(&mut gate, &message, body).unwrap();
        sneck_proto::read_frame::<GateMessage>(&mut gate).unwrap().0
    };
    let (agent, surroundings) = ("default".into(), Default::default());
    let hello =
        Hello { agent, door: DoorKind::Mcp, surroundings, conversation: None, server: None };
    assert!(matches!(ask(DoorMessage::Hello(hello.into()), "999.0.0"), GateMessage::Welcome(_)));
    let answer =
        ask(DoorMessage::Answer { approval: "1".into(), approved: true, remember: None }, "");
    assert_has(format!("{answer:?}"), "[person-only]");
    assert_eq!(scratch.gate_pid(), pid);
}
