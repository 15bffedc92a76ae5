use serde_json::{Value, json};

use super::UNATTENDED;
use crate::support::{Ran, Scratch, Signal, assert_has};

const PASSPHRASE: &str = "correct horse";

fn knowing(scratch: &Scratch, passphrase: &str, arguments: &[&str]) -> Ran {
    let mut sneck = scratch.sneck(arguments);
    sneck.env("SNECK_PASSPHRASE", passphrase).env("SNECK_NEW_PASSPHRASE", "battery staple");
    sneck.output().unwrap().into()
}

fn arguments_of(lines: Vec<Value>) -> Vec<Value> {
    lines.into_iter().map(|mut line| line["arguments"].take()).collect()
}

#[test]
fn no_payload_stays_on_disk_in_clear_and_the_log_verifies_without_the_passphrase() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let mut office = scratch.office("a", "quince jelly");
    let mut work = |when: &str| {
        office.allowed("write_file", json!({ "path": format!("quince-{when}.txt") }));
        let outside = json!({ "path": format!("/srv/quince-{when}") });
        office.refused("delete_file", outside.clone());
        let approval = scratch.pending_approval();
        assert_eq!(approval["arguments"], outside);
        scratch.run(&["approve", approval["id"].as_str().unwrap(), "--session"]).ok();
        office.allowed("delete_file", outside);
    };
    work("before");
    assert_ne!(scratch.files_holding("quince"), "");
    assert_has(knowing(&scratch, PASSPHRASE, &["encryption", "on"]).ok(), "payloads are encrypted");
    assert_eq!(scratch.files_holding("quince"), "");
    work("after");
    scratch.end_gate(Signal::TERM);
    work("restart");
    assert_has(scratch.run(&["verify"]).ok(), "have an encrypted payload");
    assert_eq!(scratch.files_holding("quince") + &scratch.files_holding(PASSPHRASE), "");

    assert_has(scratch.run(&["log"]).ok(), "office.write_file");
    for needy in [&["log", "--payloads"][..], &["export", "--out", "-"], &["policy", "replay"]] {
        let ran = scratch.run(needy);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
        assert_has(ran.stderr, "set SNECK_PASSPHRASE");
    }
    assert_has(knowing(&scratch, "wrong", &["log"]).stderr, "the passphrase is wrong");
    let log = knowing(&scratch, "correct horse\r\n", &["log", "--json", "--payloads"]).json_lines();
    assert_eq!(log[0]["result"]["content"][0]["text"], "quince jelly");
    assert_eq!(log.last().unwrap()["arguments"]["path"], "/srv/quince-restart");
    knowing(&scratch, PASSPHRASE, &["export", "--out", "log.jsonl"]).ok();
    assert!(!scratch.run(&["verify", "--file", "log.jsonl"]).ok().contains("payload"));

    knowing(&scratch, PASSPHRASE, &["encryption", "passphrase"]).ok();
    assert_eq!(knowing(&scratch, PASSPHRASE, &["encryption", "off"]).code, 1);
    knowing(&scratch, "battery staple", &["encryption", "off"]).ok();
    assert_eq!(arguments_of(scratch.log()), arguments_of(log));
    work("decrypted");
    assert!(!scratch.run(&["verify"]).ok().contains("payload"));
}

#[test]
fn a_changed_ciphertext_fails_without_the_passphrase() {
    let scratch = Scratch::with_policy(UNATTENDED);
    knowing(&scratch, PASSPHRASE, &["encryption", "on"]).ok();
    let swap = "UPDATE encrypted_payloads SET (envelope, mac) =
                (SELECT envelope, mac FROM encrypted_payloads WHERE seq = 0) WHERE seq = 1";
    assert_eq!(scratch.database().execute(swap, []).unwrap(), 1);
    assert_has(scratch.run(&["verify"]).stdout, "FAILED: the payload of record 1 was changed");
}

#[cfg(target_os = "linux")]
#[test]
fn a_typed_passphrase_is_asked_for_twice() {
    let scratch = Scratch::new();
    let typing = |typed: &str| {
        let mut terminal = scratch.command("script");
        let line = shlex::try_join([crate::support::SNECK, "encryption", "on"]).unwrap();
        terminal.args(["-qec", &line, "/dev/null"]);
        Ran::from(crate::support::feed(terminal, typed)).stdout
    };
    assert_has(typing("one\nother\n"), "the two differ");
    assert_has(scratch.run(&["encryption"]).ok(), "in clear");
    assert_has(typing("one\none\n"), "payloads are encrypted");
    knowing(&scratch, "one", &["log", "--payloads"]).ok();
}
