use std::fs;

use serde_json::json;

use super::{add_history, with_history};
use crate::support::{Door, Ran, Scratch, Signal, assert_has};

#[track_caller]
fn assert_fails(verify: Ran, with: &str) {
    assert_eq!(verify.code, 1, "{}", verify.stdout);
    assert_has(verify.stdout, with);
}

#[test]
fn any_change_to_the_database_fails_and_says_where() {
    let scratch = with_history();
    let (database, key) = (scratch.home.join("sneck.db"), scratch.run(&["keygen"]).ok());
    let original = fs::read(&database).unwrap();
    let auditor = Scratch::new();
    for (tampering, found) in [
        (
            "UPDATE records SET leaf = replace(leaf, 'allow', 'deny') WHERE seq = 0",
            "record 0 was edited",
        ),
        ("DELETE FROM records WHERE seq = 3", "record 3 is missing"),
        (
            "UPDATE records SET seq = -seq WHERE seq IN (2, 3); UPDATE records SET seq = 5 + seq WHERE seq < 0",
            "record 2",
        ),
        ("DELETE FROM records WHERE seq > 8", "cut or rolled back to 9"),
        ("DELETE FROM records", "cut or rolled back to 0"),
        (
            "UPDATE payloads SET body = replace(body, 'note', 'nope') WHERE seq = 0",
            "payload of record 0",
        ),
        ("UPDATE payloads SET detail = '{}' WHERE seq = 0", "payload of record 0"),
        ("UPDATE records SET action = 1 WHERE action = 0", "was edited"),
        (
            "INSERT INTO records SELECT 11, replace(leaf, '\"seq\":0', '\"seq\":11'), action, mac FROM records WHERE seq = 0",
            "record 11",
        ),
        ("DROP VIEW actions; CREATE VIEW actions AS SELECT 1", "`actions`"),
        ("DELETE FROM head", "no checkpoint"),
    ] {
        scratch.database().execute_batch(tampering).unwrap();
        assert_fails(scratch.run(&["verify"]), found);
        assert_eq!(
            auditor.run(&["verify", "--file", database.to_str().unwrap(), "--pubkey", &key]).code,
            1,
            "{tampering}"
        );
        fs::write(&database, &original).unwrap();
    }
    assert_has(scratch.run(&["verify"]).ok(), "not ruled out");
    assert_fails(scratch.run(&["verify", "--pubkey", &auditor.run(&["keygen"]).ok()]), "FAILED");
}

#[test]
fn later_signatures_do_not_launder_an_edit() {
    let scratch = with_history();
    scratch.database().execute_batch("DELETE FROM records WHERE seq = 10").unwrap();
    add_history(&scratch);
    assert_fails(scratch.run(&["verify"]), "record 10 is missing");
}

#[test]
fn any_change_to_an_export_fails_and_a_cut_one_is_incomplete() {
    let scratch = with_history();
    let (export, key) =
        (scratch.run(&["export", "--out", "-"]).ok(), scratch.run(&["keygen"]).ok());
    let auditor = Scratch::new();
    let verify = |text: &str| {
        auditor.write("log.jsonl", text);
        auditor.run(&["verify", "--file", "log.jsonl", "--pubkey", &key])
    };
    let rearranged = |change: fn(&mut Vec<&str>)| {
        let mut lines = export.lines().collect();
        change(&mut lines);
        lines.join("\n")
    };
    assert_has(
        verify(&format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"))).ok(),
        "VERIFIED: 11 records",
    );
    assert_fails(verify(&export.replacen("allow", "deny", 1)), "FAILED: record 0 was edited");
    assert_fails(
        verify(&export.replacen("note 0", "note 9", 1)),
        "FAILED: the payload of record 0",
    );
    assert_fails(verify(&rearranged(|lines| lines.swap(2, 3))), "FAILED: record 1");
    assert_fails(verify(&rearranged(|lines| lines.drain(4..5).for_each(drop))), "FAILED: record 3");
    assert_fails(verify(&rearranged(|lines| lines.drain(11..12).for_each(drop))), "FAILED");
    assert_fails(verify(&rearranged(|lines| lines.push(lines[1]))), "FAILED");
    assert_fails(verify(&rearranged(|lines| lines.truncate(6))), "INCOMPLETE");
    for length in [0, 10, export.len() / 2, export.len() - 3] {
        assert_fails(verify(&export[..export.floor_char_boundary(length)]), "INCOMPLETE");
    }
    assert!(!auditor.home.exists());
    auditor.write("log.jsonl", &export);
    assert_fails(
        auditor.run(&["verify", "--file", "log.jsonl", "--pubkey", &auditor.run(&["keygen"]).ok()]),
        "FAILED",
    );
}

#[test]
fn a_rollback_is_exposed_by_the_checkpoint_beside_it_or_by_since() {
    let scratch = with_history();
    let files = ["sneck.db", "checkpoint"].map(|name| scratch.home.join(name));
    let earlier = files.each_ref().map(|file| fs::read(file).unwrap());
    add_history(&scratch);
    scratch.write("kept", &scratch.run(&["checkpoint"]).ok());
    scratch.run(&["verify", "--since", "kept"]).ok();

    fs::write(&files[0], &earlier[0]).unwrap();
    assert_fails(scratch.run(&["verify"]), "rolled back");
    assert_has(
        Door::start(scratch.sneck(&["serve", "--", "cat"])).refused("get_note", json!({})),
        "rolled back",
    );

    fs::write(&files[1], &earlier[1]).unwrap();
    scratch.run(&["verify"]).ok();
    assert_fails(scratch.run(&["verify", "--since", "kept"]), "rolled back");
    (0..2).for_each(|_| add_history(&scratch));
    assert_fails(scratch.run(&["verify", "--since", "kept"]), "are not those that");
}

/// Putting an earlier head back leaves exactly what a crash between commit and signature does.
#[test]
fn a_crash_is_not_mistaken_for_tampering() {
    let scratch = with_history();
    let checkpoint = fs::read(scratch.home.join("checkpoint")).unwrap();
    scratch.database().execute_batch("CREATE TABLE earlier AS SELECT * FROM head").unwrap();
    let (mut door, mut server) = scratch.puppet("notes", &[]);
    door.begin_call("get_note", json!({}));
    let listing = server.receive();
    server.send(json!({ "jsonrpc": "2.0", "id": listing["id"], "result": { "tools": [crate::support::tool("get_note")] } }));
    server.receive();
    door.process.kill().unwrap();
    scratch.end_gate(Signal::KILL);
    scratch.database().execute_batch("REPLACE INTO head SELECT * FROM earlier").unwrap();
    fs::write(scratch.home.join("checkpoint"), checkpoint).unwrap();

    assert_has(scratch.run(&["verify"]).ok(), "1 of them are newer than the last signature");
    scratch.run(&["checkpoint"]).ok();
    assert_has(scratch.run(&["verify"]).ok(), "1 of them were recovered");
    let last = scratch.log().pop().unwrap();
    assert_eq!((&last["outcome"], &last["recovered"]), (&json!("unknown"), &json!(true)));
}

#[test]
fn a_home_that_is_not_there_does_not_verify() {
    assert_fails(
        Scratch::new().run(&["verify", "--home", "mistyped"]),
        "INCOMPLETE: there is no log",
    );
}
