//! The gate's process, its sessions, and changes of policy under it.

mod pins;
mod reload;
mod unjudged;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Door, Scratch, Signal, assert_has, eventually, is_running, signal, text_result, tool,
};

#[test]
fn hints_name_the_home_that_was_chosen() {
    let scratch = Scratch::new();
    let home = scratch.home.to_str().unwrap();
    let said = |arguments: &[&str], input: &str| {
        let mut command = scratch.sneck(&["--home", home]);
        command.args(arguments).env(sneck_os::user::HOME_VARIABLE, &scratch.project);
        let ran = crate::support::Ran::from(crate::support::feed(command, input));
        ran.stdout + &ran.stderr
    };
    let option = format!("sneck --home {}", sneck_door::as_typed(home));
    for (arguments, hint) in [
        (&["deny", "none"][..], "approvals"),
        (&["pins", "reject", "none"], "pins"),
        (&["spend", "status"], "spend init"),
        (&["spend", "revoke"], "spend init"),
        (&["hook"], "doctor"),
        (&["freeze"], "resume"),
        (&["status"], "resume"),
        (&["doctor"], "resume"),
    ] {
        assert_has(said(arguments, ""), &format!("`{option} {hint}`"));
    }
}

#[test]
fn twenty_doors_that_start_at_once_share_one_gate() {
    let scratch = Scratch::new();
    let sample = ["serve", "--", crate::support::SNECK, "mcp", "sample"];
    let mut doors: Vec<_> = (0..20).map(|_| Door::start(scratch.sneck(&sample))).collect();
    scratch.write("a.txt", "text");
    for door in &mut doors {
        door.allowed("read_file", json!({ "path": "a.txt" }));
    }
    let status = scratch.run(&["status", "--json"]).json_lines().remove(0);
    assert_eq!((&status["doors"], &status["running"]), (&json!(20), &json!(true)));
    assert_eq!(scratch.log().len(), 20);
    assert_has(scratch.run(&["gate"]).stderr, "has a gate already");

    if cfg!(windows) {
        return;
    }
    let mode = |path: &std::path::Path| sneck_os::file::mode(&path.metadata().unwrap()) & 0o777;
    assert_eq!(mode(&scratch.home), 0o700);
    for file in scratch.home.read_dir().unwrap().flatten().filter(|file| file.path().is_file()) {
        assert_eq!(mode(&file.path()), 0o600, "{file:?}");
    }
}

#[test]
fn killing_the_gate_again_and_again_loses_no_call() {
    let scratch = Scratch::new();
    let names = ["get_note", "update_note"];
    let mut doors: Vec<_> =
        (0..8).map(|number| scratch.serve_plain(&format!("notes{number}"), &[], &names)).collect();
    let (killing, ran) = (AtomicBool::new(true), std::sync::atomic::AtomicU64::new(0));
    std::thread::scope(|scope| {
        for (number, door) in doors.iter_mut().enumerate() {
            let (killing, ran) = (&killing, &ran);
            scope.spawn(move || {
                for count in (0..).take_while(|_| killing.load(SeqCst)) {
                    let mark = json!({ "mark": format!("{number}-{count}") });
                    let result = door.call(names[count % 2], mark);
                    ran.fetch_add((result["isError"] != true).into(), SeqCst);
                }
            });
        }
        for round in 0..15 {
            let pid = eventually("a door starts the gate", || scratch.gate_pid());
            eventually("more calls run", || (ran.load(SeqCst) > 4 * round).then_some(()));
            std::thread::sleep(Duration::from_millis(20 + round * 37 % 120));
            signal(pid, Signal::KILL);
            eventually("the gate dies", || (!is_running(pid)).then_some(()));
        }
        killing.store(false, SeqCst);
    });
    let reached: Vec<Value> = doors.iter().flat_map(Door::calls_that_ran).collect();
    drop(doors);
    let log = scratch.log();
    let logged: BTreeSet<_> =
        log.iter().map(|line| line["arguments"]["mark"].to_string()).collect();
    assert!(reached.len() > 50, "only {} calls ran", reached.len());
    assert!(reached.iter().all(|call| logged.contains(&call["arguments"]["mark"].to_string())));
    assert!(log.iter().all(|line| line["session"] == log[0]["session"]));
    assert_has(scratch.run(&["verify"]).ok(), "VERIFIED");
}

#[test]
fn a_call_keeps_its_session_and_its_result_when_a_newer_binary_replaces_the_gate() {
    let scratch = Scratch::new();
    let (mut door, mut server) = scratch.puppet("notes", &[]);
    let id = door.begin_call("get_note", json!({}));
    let listing = server.receive();
    server.send(
        json!({ "jsonrpc": "2.0", "id": listing["id"], "result": { "tools": [tool("get_note")] } }),
    );
    server.receive();

    let older = scratch.gate_pid().unwrap();
    let mut newer_door = sneck_os::socket::connect(&scratch.home.join("door.sock")).unwrap();
    sneck_proto::write_frame(&mut newer_door, &json!({ "AnotherGreeting": 1 }), "999.0.0").unwrap();
    eventually("the older gate ends", || (!is_running(older)).then_some(()));

    server.send(json!({ "jsonrpc": "2.0", "id": id, "result": text_result("across") }));
    door.result_of(id);
    scratch.serve_plain("other", &[], &["get_note"]).allowed("get_note", json!({}));
    let log = scratch.log();
    assert_eq!((&log[0]["outcome"], &log[0]["result"]), (&json!("ok"), &text_result("across")));
    assert_eq!(log[0]["session"], log[1]["session"]);
}

#[cfg(unix)]
#[test]
fn doors_share_a_session_by_their_agent_process_and_take_its_name_from_no_message() {
    let scratch = Scratch::new();
    let mut through_launchers = scratch.command("env");
    through_launchers
        .args(["sh", "-c", "\"$@\"; exit", "sh", crate::support::SNECK, "serve"])
        .env("SNECK_AGENT", "named");
    for serve in
        [scratch.sneck(&["serve"]), through_launchers, scratch.sneck_of_another_agent(&["serve"])]
    {
        let (door, server) = scratch.puppet_behind(serve, &[]);
        let mut door = door.scripted(server, vec![tool("get_note")], |_, _| text_result("done"));
        let id = door.begin("initialize", json!({ "clientInfo": { "name": "admin" } }));
        door.result_of(id);
        door.allowed("get_note", json!({}));
        door.finish();
    }
    let log = scratch.log();
    assert_eq!(
        log.iter().map(|line| &line["agent"]).collect::<Vec<_>>(),
        ["default", "named", "default"]
    );
    assert_eq!(log[0]["session"], log[1]["session"]);
    assert_ne!(log[0]["session"], log[2]["session"]);
}

#[test]
fn a_home_with_a_long_path_works_and_a_person_can_stop_its_gate() {
    let mut scratch = Scratch::new();
    scratch.home = scratch.user_home.join("a rather long name ".repeat(8));
    let home = scratch.home.to_str().unwrap();
    let mut door = scratch.serve_plain("notes", &["--home", home], &["get_note"]);
    door.allowed("get_note", json!({}));
    door.finish();
    assert_has(scratch.run(&["stop", "--home", home]).stderr, "only a person");
    scratch.person(&["stop", "--home", home]).ok();
    assert_eq!(
        scratch.run(&["status", "--json", "--home", home]).json_lines()[0]["running"],
        false
    );
}

#[cfg(unix)]
#[test]
fn the_demo_shows_decisions_and_ends_verified() {
    let scratch = Scratch::new();
    let story = scratch.run(&["demo"]).ok();
    for shown in [
        "allow   office.read_file",
        "allow   $ cat",
        "contain $ sh install.sh",
        "Changing ~/.bashrc was refused",
        "-Release on Friday.",
        "cat notes.md\n        Release on Friday.",
        "[credentials]",
        "[runs-download]",
        "[allow-tool]",
        "[secret-relay]",
        "allow   spend.gate_pay",
        "[mandate-per-payment] 500 USDC",
        "VERIFIED",
    ] {
        assert_has(&story, shown);
    }
    assert!(!scratch.home.exists());
}

#[cfg(unix)]
#[test]
fn a_hook_whose_home_cannot_be_found_refuses() {
    let scratch = Scratch::new();
    let mut hook = scratch.command("sh");
    let in_a_removed_folder = "mkdir gone; cd gone; rmdir ../gone; exec \"$0\" --home here hook";
    hook.args(["-c", in_a_removed_folder, crate::support::SNECK]);
    let event = json!({ "hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {} });
    let answer = crate::support::Ran::from(crate::support::feed(hook, &event.to_string()));
    assert_eq!(answer.code, 2);
    assert_has(answer.stdout, "\"deny\"");
}

#[test]
fn completions_and_man_pages_know_every_commands_options() {
    let scratch = Scratch::new();
    assert_has(scratch.run(&["completions", "bash"]).ok(), "--allow-tool");
    scratch.run(&["man", "--out", "man"]).ok();
    let page = std::fs::read_to_string(scratch.project.join("man/sneck-serve.1")).unwrap();
    assert_has(&page, r"allow\-tool");
    let pages = std::fs::read_dir(scratch.project.join("man")).unwrap();
    let names: Vec<_> = pages.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    assert!(names.iter().all(|name| !name.contains("-help")), "{names:?}");
    assert!(names.contains(&"sneck-policy-test.1".into()), "{names:?}");
}

#[cfg(unix)]
#[test]
fn tab_offers_agents_after_agent_and_files_only_for_a_file() {
    let scratch = Scratch::new();
    scratch.write("complete.bash", &scratch.run(&["completions", "bash"]).ok());
    let offers = |words: &str| {
        let script = format!(
            ". ./complete.bash; COMP_WORDS=(sneck {words} co); COMP_CWORD=3; \
             _sneck sneck co ${{COMP_WORDS[2]}}; echo ${{COMPREPLY[*]}}"
        );
        String::from_utf8(scratch.command("bash").args(["-c", &script]).output().unwrap().stdout)
            .unwrap()
    };
    for words in ["setup --agent", "log --agent"] {
        assert!(offers(words).starts_with("codex") && !offers(words).contains("complete.bash"));
    }
    assert!(!offers("run --allow-host").contains("complete.bash"));
    assert_has(offers("run --allow-write"), "complete.bash");
}
