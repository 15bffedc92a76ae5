use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;

use super::UNATTENDED;
use crate::support::{Scratch, Signal, assert_has, eventually};

fn bytes_on_disk(scratch: &Scratch) -> u64 {
    ["sneck.db", "sneck.db-wal"]
        .iter()
        .map(|name| fs::metadata(scratch.home.join(name)).unwrap().len())
        .sum()
}

#[test]
fn pruning_frees_the_space_and_leaves_the_log_verifiable() {
    let scratch = Scratch::with_policy(UNATTENDED);
    assert_has(scratch.run(&["retention"]).ok(), "for ever");
    let mut office = scratch.office("a", &"quince ".repeat(15_000));
    // The first pruning rewrites the database, and later ones shrink it in place.
    for _ in 0..2 {
        (0..10).for_each(|_| drop(office.allowed("get_note", json!({}))));
        eventually("every result is on record", || {
            scratch.log().iter().all(|action| action["outcome"] == "ok").then_some(())
        });
        assert_has(scratch.run(&["retention", "1d", "--once"]).ok(), "pruned 0 payloads");
        assert!(bytes_on_disk(&scratch) > 800_000);
        std::thread::sleep(Duration::from_millis(1100));
        scratch.run(&["retention", "1s", "--once"]).ok();
        assert!(bytes_on_disk(&scratch) < 300_000, "{}", bytes_on_disk(&scratch));
        assert_eq!(scratch.files_holding("quince"), "");
    }
    office.allowed("get_note", json!({ "title": "young" }));
    assert_has(scratch.run(&["retention", "30d"]).ok(), "kept for 30d; pruned 0");
    let log = scratch.log();
    assert_eq!((log.len(), &log[0]["arguments"]), (21, &json!(null)));
    assert_eq!(log[20]["arguments"]["title"], "young");
    assert_has(scratch.run(&["verify"]).ok(), "have no payload");
    assert_has(scratch.run(&["retention", "off"]).ok(), "for ever");
}

#[test]
fn a_gate_prunes_by_itself() {
    let scratch = Scratch::with_policy(UNATTENDED);
    scratch.run(&["retention", "1s"]).ok();
    scratch.office("a", "quince").allowed("get_note", json!({}));
    scratch.end_gate(Signal::TERM);
    std::thread::sleep(Duration::from_millis(1100));
    scratch.run(&["approvals"]).ok();
    eventually("the payloads are gone", || {
        scratch.files_holding("quince").is_empty().then_some(())
    });
    scratch.run(&["verify"]).ok();
}

#[test]
fn a_backup_of_a_busy_log_verifies_alone_and_can_be_restored() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let mut office = scratch.office("a", "quince");
    office.allowed("get_note", json!({}));
    let (key, done) = (scratch.run(&["keygen"]).ok(), AtomicBool::new(false));
    let backups = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                office.allowed("get_note", json!({}));
            }
        });
        let backups = [(); 3].map(|()| scratch.run(&["backup", "--out", "copy.db"]));
        done.store(true, SeqCst);
        backups
    });
    backups.into_iter().for_each(|ran| assert_has(ran.ok(), "backed up and verified"));
    let copy = scratch.project.join("copy.db");
    #[cfg(unix)]
    assert_eq!(sneck_os::file::mode(&fs::metadata(&copy).unwrap()) & 0o777, 0o600);
    let auditor = Scratch::new();
    auditor.run(&["verify", "--file", copy.to_str().unwrap(), "--pubkey", key.trim()]).ok();
    assert_has(scratch.run(&["backup", "--out", "../.sneck/key"]).stderr, "sneck's home");

    auditor.set_policy(UNATTENDED);
    fs::copy(&copy, auditor.home.join("sneck.db")).unwrap();
    fs::copy(scratch.home.join("key"), auditor.home.join("key")).unwrap();
    auditor.office("b", "plum").allowed("get_note", json!({}));
    let log = auditor.log();
    assert_eq!((&log[0]["agent"], &log.last().unwrap()["agent"]), (&json!("a"), &json!("b")));
    auditor.run(&["verify"]).ok();
}
