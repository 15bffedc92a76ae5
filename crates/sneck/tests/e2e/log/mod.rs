//! The signed log.

mod tampering;

use std::fs;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde_json::{Value, json};
use signed_note::{Note, StandardVerifier, VerifierList};
use tlog_tiles::{Checkpoint, Hash, check_record, record_hash};

use crate::support::{Door, Scratch, Signal, assert_has, tool};

/// Five calls that ran and one that was refused, with the gate stopped.
fn with_history() -> Scratch {
    let scratch = Scratch::new();
    add_history(&scratch);
    scratch
}

fn add_history(scratch: &Scratch) {
    let mut door = scratch.serve_plain("notes", &["--allow-tool", "get_note"], &["get_note"]);
    (0..5).for_each(|number| {
        drop(door.allowed("get_note", json!({ "title": format!("note {number}") })))
    });
    door.refused("drop_notes", json!({}));
    door.finish();
    scratch.end_gate(Signal::TERM);
}

#[test]
fn verifiers_that_we_did_not_write_accept_checkpoints_and_proofs() {
    let scratch = with_history();
    let key = StandardVerifier::new(scratch.run(&["keygen"]).ok().trim_end()).unwrap();
    let verifiers = VerifierList::new(vec![Box::new(key)]);
    let open = |note: &str| {
        let note = Note::from_bytes(note.as_bytes()).unwrap();
        assert_eq!(note.verify(&verifiers).unwrap().0.len(), 1);
        Checkpoint::from_bytes(note.text()).unwrap()
    };
    let size = open(&scratch.run(&["checkpoint"]).ok()).size();
    assert_eq!(size, 11);
    for seq in 0..size {
        let proof = scratch.run(&["prove", &seq.to_string()]).ok();
        let (path, note) = proof.split_once("\n\n").unwrap();
        let lines: Vec<_> = path.lines().collect();
        assert_eq!(
            (lines[0], lines[2]),
            ("c2sp.org/tlog-proof@v1", format!("index {seq}").as_str())
        );
        let leaf = BASE64.decode(lines[1].strip_prefix("extra ").unwrap()).unwrap();
        let path = lines[3..]
            .iter()
            .map(|hash| Hash(BASE64.decode(hash).unwrap().try_into().unwrap()))
            .collect();
        check_record(&path, size, *open(note).hash(), seq, record_hash(&leaf)).unwrap();
    }
    assert_eq!(scratch.run(&["prove", "11"]).code, 1);
}

#[test]
fn a_proof_verifies_alone_and_only_for_its_record() {
    let scratch = with_history();
    let proof = scratch.run(&["prove", "0"]).ok();
    scratch.write("a.tlog-proof", &proof);
    assert_has(scratch.run(&["verify", "--file", "a.tlog-proof"]).ok(), "notes.get_note");
    scratch.write("a.tlog-proof", &proof.replace("index 0", "index 1"));
    assert_has(scratch.run(&["verify", "--file", "a.tlog-proof"]).stdout, "FAILED");
}

#[test]
fn the_views_and_the_filters_show_the_same_actions() {
    let scratch = with_history();
    let denied = "SELECT tool || ' ' || outcome FROM actions WHERE verdict = 'deny'";
    assert_eq!(scratch.query(denied), ["notes.drop_notes refused"]);
    let paired = "SELECT json_extract(arguments, '$.title') FROM actions WHERE outcome = 'ok' AND duration_ms > 0 AND result LIKE '%done%'";
    assert_eq!(scratch.query(paired).len(), 5);
    for (filter, count) in [
        ("--verdict=deny", 1),
        ("--tool=get_note", 5),
        ("--effect=read", 5),
        ("--agent=other", 0),
        ("--since=1h", 6),
        ("--limit=2", 2),
    ] {
        assert_eq!(scratch.run(&["log", "--json", filter]).json_lines().len(), count, "{filter}");
    }
    assert!(
        scratch
            .run(&["log", "--json"])
            .json_lines()
            .iter()
            .all(|line| line.get("arguments").is_none())
    );
    assert_eq!(scratch.run(&["log"]).ok().lines().count(), 6);
}

#[test]
fn following_prints_each_action_once_with_its_outcome() {
    let scratch = Scratch::new();
    let follower = Door::start(scratch.sneck(&["log", "--json", "--follow"]));
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "get_time"]);
    for name in ["get_note", "get_time"] {
        door.allowed(name, json!({}));
        assert_eq!(follower.client.receive()["tool"], format!("notes.{name}"));
    }
}

#[test]
fn no_secret_is_stored_or_said_anywhere_and_traffic_is_unchanged() {
    let scratch = Scratch::with_policy("approvals: { wait: 0s }\nundo: off");
    let (token, password) =
        (format!("ghp_{}", "Zq7Lm2Xc9Vb4Nk8Rt3Wy6Hd1Fs5Gj0PaUe4K"), "c0rrect-h0rse-9Battery");
    let result = json!({ "content": [{ "type": "text", "text": token }], "structuredContent": { "Password": password } });
    let (answer, mut leaky) = (result.clone(), tool("get_note"));
    leaky["description"] = format!("Uses {token}.").into();
    let mut door =
        scratch.serve("notes", &[], vec![leaky, tool("delete_file")], move |_, _| answer.clone());
    assert_eq!(
        door.allowed("get_note", json!({ "api_key": password, "deep": [{ "text": token }] })),
        result
    );
    let mut said = door.refused(&token, json!({}));
    said += &door.refused("delete_file", json!({ "path": scratch.write(&token, "") }));
    door.client.send(format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":"{token}""#));
    said += &door.client.receive().to_string();
    door.finish();

    said += &door.stderr();
    for command in
        [&["log", "--payloads"][..], &["approvals"], &["pins"], &["export", "--out", "-"]]
    {
        said += &scratch.run(command).ok();
    }
    for file in scratch.home.read_dir().unwrap().flatten().filter(|file| file.path().is_file()) {
        said += &String::from_utf8_lossy(&fs::read(file.path()).unwrap());
    }
    assert!(!said.contains(&token[4..]) && !said.contains(password));
    assert_has(said, "REDACTED");
}

#[test]
fn an_export_without_payloads_holds_no_free_text_and_verifies() {
    let scratch = with_history();
    scratch.run(&["export", "--out", "bare.jsonl", "--no-payloads"]).ok();
    let export = fs::read_to_string(scratch.project.join("bare.jsonl")).unwrap();
    assert!(
        !export.contains("note 1")
            && export.lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
    );
    assert_has(scratch.run(&["verify", "--file", "bare.jsonl"]).ok(), "11 of them have no payload");
}

#[test]
fn a_command_that_other_arguments_add_to_is_listed_by_its_effects() {
    let scratch = Scratch::new();
    let mut door = scratch.serve_plain("shell", &[], &["run_command"]);
    door.allowed("run_command", json!({ "command": "git", "args": ["status", "--short"] }));
    assert_has(scratch.run(&["log"]).ok(), "git status --short");
}

#[test]
fn a_command_is_listed_as_it_was_typed() {
    let scratch = Scratch::new();
    let token = format!("ghp_{}", "k3J9x7Qm2Lp5".repeat(3));
    let typed = ["find . -name '*.rs' | xargs wc -l", "cd src && ls > list.txt", "A=1"];
    let awkward = format!("echo {token} '\u{1b}[2J'\necho {}", "long ".repeat(500));
    for command in typed.into_iter().chain([awkward.as_str()]) {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "one", "cwd": scratch.project,
            "tool_name": "Bash", "tool_input": { "command": command } });
        scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string());
    }
    let listing = scratch.run(&["log"]).ok();
    typed.iter().for_each(|command| assert_has(&listing, &format!("Bash  {command}\n")));
    assert_has(&listing, "echo [REDACTED");
    assert!(!listing.contains(&token) && !listing.contains('\u{1b}'), "{listing}");
    assert!(listing.lines().count() == 4 && listing.len() < 1500, "{listing}");
}

#[test]
fn a_colleagues_export_reads_as_their_log_does() {
    let theirs = Scratch::with_policy("rules: [{ verdict: deny, tools: [notes.get_time] }]");
    let mut door = theirs.serve_plain("notes", &[], &["get_note", "get_time"]);
    door.allowed("get_note", json!({ "id": 7 }));
    door.refused("get_time", json!({}));
    door.finish();
    let (mine, file) = (Scratch::new(), theirs.project.join("log.jsonl"));
    let name = file.to_str().unwrap();
    theirs.person(&["export", "--out", name]).ok();
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))).unwrap();
    let read = |options: &[&str]| mine.run(&[&["log", "--file", name], options].concat());
    for options in
        [&[][..], &["--json", "--payloads"], &["--verdict", "deny"], &["-n", "1"], &["--intents"]]
    {
        let own = theirs.run(&[&["log"], options].concat()).ok();
        assert_has(&own, "notes");
        assert_eq!(read(options).ok(), own);
    }
    assert!(!mine.home.exists());

    fs::write(&file, text.replace("get_time", "get_date")).unwrap();
    let edited = read(&[]);
    assert_eq!((edited.code, edited.stdout.as_str()), (1, ""));
    assert_has(edited.stderr, "FAILED");
}
