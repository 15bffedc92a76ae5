//! How a door starts and ends.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{call, listed_puppet};
use crate::support::{Door, Scratch, assert_has, eventually, is_running, signal, text_result};

#[test]
fn the_server_gets_the_doors_environment_directory_and_stderr() {
    let scratch = Scratch::new();
    let mut serve =
        scratch.sneck(&["serve", "--", "sh", "-c", "echo \"$GREETING from $PWD\" >&2; cat"]);
    serve.env("GREETING", "hello");
    let mut door = Door::start(serve);
    assert_eq!(door.finish(), Some(0));
    assert_has(door.stderr(), &format!("hello from {}\n", scratch.project.display()));
}

#[test]
fn a_call_in_flight_is_answered_after_stdin_closes_or_sigterm_comes() {
    let scratch = Scratch::new();
    for by_signal in [false, true] {
        let (mut door, mut server) = listed_puppet(&scratch);
        door.client.send(call(1, json!({})));
        server.receive();
        if by_signal {
            signal(door.process.id(), Signal::TERM)
        } else {
            door.client.close()
        }
        std::thread::sleep(std::time::Duration::from_millis(300));
        server.send(json!({ "jsonrpc": "2.0", "id": 1, "result": text_result("late") }));
        door.result_of(1);
        assert_eq!(server.next_line(), None);
        drop(server);
        assert_eq!(door.wait(), Some(0));
        let closing = scratch.write("closing", &door.stderr());
        assert_has(scratch.run(&["verify", "--since", closing.to_str().unwrap()]).ok(), "VERIFIED");
    }
}

#[test]
fn a_call_that_outlasts_the_drain_still_gets_an_answer() {
    let scratch = Scratch::new();
    let (mut door, server) = listed_puppet(&scratch);
    door.client.send(call(1, json!({})));
    server.receive();
    signal(door.process.id(), Signal::TERM);
    assert_eq!(door.client.receive()["error"]["code"], -31002);
    door.wait();
}

#[test]
fn a_server_that_dies_or_cannot_start_yields_an_error_that_says_why() {
    let scratch = Scratch::new();
    let plain_file = scratch.write("not-a-program", "");
    for (command, why) in [
        (vec!["no-such-program"], "not found"),
        (vec![plain_file.to_str().unwrap()], "cannot be executed"),
        (vec!["sh", "-c", "sleep 600 & read line; exit 3"], "status 3"),
        (vec!["sh", "-c", "read line; kill -9 $$"], "signal 9"),
    ] {
        let mut door = Door::start(scratch.sneck(&[&["serve", "--"], command.as_slice()].concat()));
        for _ in 0..2 {
            let id = door.begin("initialize", json!({}));
            let answer = door.client.receive();
            assert_eq!(answer["id"], id);
            assert_has(answer["error"]["message"].as_str().unwrap(), why);
        }
        assert_eq!(door.finish(), Some(1));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_descendant_of_the_server_outlives_the_door() {
    let scratch = Scratch::new();
    let stubborn =
        "trap '' TERM; (setsid sleep 600 & echo $! >pids); sleep 600 & echo $! $$ >>pids; wait";
    for ending in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let pids = scratch.write("pids", "");
        let mut door = Door::start(scratch.sneck(&["serve", "--", "sh", "-c", stubborn]));
        let pids: Vec<u32> = eventually("the server has started", || {
            let pids: Vec<_> =
                fs::read_to_string(&pids).ok()?.split_whitespace().flat_map(str::parse).collect();
            (pids.len() == 3).then_some(pids)
        });
        match ending {
            Some(ending) => signal(door.process.id(), ending),
            None => door.client.close(),
        }
        door.wait();
        eventually("the descendants end", || (!pids.iter().copied().any(is_running)).then_some(()));
    }
}

#[test]
fn a_door_without_a_gate_refuses_and_says_why() {
    let scratch = Scratch::new();
    scratch.write(scratch.home.join("key"), "damaged");
    let mut door = Door::start(scratch.sneck(&["--log-format", "json", "serve", "--", "cat"]));
    assert_has(door.refused("get_note", json!({})), "signing key");
    assert_eq!(door.finish(), Some(1));
    let diagnostic: Value = serde_json::from_str(&door.stderr()).unwrap();
    assert_has(diagnostic["message"].as_str().unwrap(), "the gate cannot be started");
}
