//! Files of the home that are deleted, cut or overwritten.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use serde_json::json;

use super::{assert_pins_hold, at_work, failed_checks, follow, notes, reasons, set_aside};
use crate::support::{Door, Scratch, Signal, assert_has, eventually, is_running};

type Damage = fn(&Path);

fn cut(path: &Path, part: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(file.metadata().unwrap().len() * part / 100).unwrap();
}

fn overwrite(path: &Path, percent: std::ops::Range<u64>) {
    let mut file = File::options().write(true).open(path).unwrap();
    let [start, end] =
        [percent.start, percent.end].map(|it| file.metadata().unwrap().len() * it / 100);
    file.seek(SeekFrom::Start(start)).unwrap();
    file.write_all(&vec![0xa5; (end - start) as usize]).unwrap();
}

const DAMAGES: [(&str, Damage); 5] = [
    ("emptied", |database| cut(database, 0)),
    ("cut", |database| cut(database, 70)),
    ("overwritten", |database| overwrite(database, 0..100)),
    ("deleted", |database| fs::remove_file(database).unwrap()),
    ("moved", |database| fs::rename(database, database.with_extension("old")).unwrap()),
];

#[track_caller]
fn assert_mended(scratch: &Scratch, door: &mut Door, what: &str) -> String {
    let ran = door.calls_that_ran().len();
    let refusal = door.refused("get_note", json!({ "when": what }));
    let report = follow(scratch, &refusal);
    assert_eq!(door.calls_that_ran().len(), ran);
    door.allowed("update_note", json!({ "text": "afterwards" }));
    assert_eq!(scratch.log().last().unwrap()["arguments"]["text"], "afterwards", "{what}");
    assert_has(scratch.run(&["verify"]).ok(), "is a break");
    assert_has(reasons(scratch), "Recovered, since");
    assert!(failed_checks(scratch).is_empty() && set_aside(scratch).len() == 1, "{what}");
    report
}

#[test]
fn no_action_passes_once_the_database_is_damaged_under_the_gate() {
    // Windows lets nobody delete or move a database that is open.
    let is_possible = |what: &str| cfg!(unix) || !matches!(what, "deleted" | "moved");
    for (what, damage) in DAMAGES.into_iter().filter(|(what, _)| is_possible(what)) {
        let (scratch, mut door) = at_work();
        // The history is then in the database itself, and not in its write-ahead log.
        scratch.end_gate(Signal::TERM);
        door.allowed("get_note", json!({}));
        damage(&scratch.home.join("sneck.db"));
        let report = assert_mended(&scratch, &mut door, what);
        assert_pins_hold(&scratch);
        if matches!(what, "deleted" | "moved") {
            assert!(report.contains("All ") && scratch.log().len() > 31, "{what}: {report}");
        }
    }
}

#[cfg(unix)]
#[test]
fn nor_once_its_write_ahead_log_is() {
    let damages: [Damage; 3] =
        [|wal| cut(wal, 0), |wal| overwrite(wal, 0..100), |wal| fs::remove_file(wal).unwrap()];
    for damage in damages {
        let (scratch, mut door) = at_work();
        // File times move in ticks, and this must be a later one than the gate's last write.
        std::thread::sleep(std::time::Duration::from_millis(300));
        damage(&scratch.home.join("sneck.db-wal"));
        assert_mended(&scratch, &mut door, "wal");
    }
}

#[test]
fn a_database_that_is_damaged_at_rest_is_set_aside_as_it_is() {
    for (what, damage) in DAMAGES {
        let (scratch, mut door) = at_work();
        scratch.end_gate(Signal::TERM);
        let database = scratch.home.join("sneck.db");
        damage(&database);
        let damaged = fs::read(&database).ok();
        let report = assert_mended(&scratch, &mut door, what);
        assert!(fs::read(set_aside(&scratch)[0].join("sneck.db")).ok() == damaged, "{what}");
        assert_has(report, "Kept: pins");
        assert_pins_hold(&scratch);
    }
}

#[test]
fn records_keep_their_numbers_around_those_that_are_lost() {
    let (scratch, _door) = at_work();
    let before = scratch.log();
    scratch.end_gate(Signal::TERM);
    let seq = &before[10]["seq"];
    let edit =
        format!("UPDATE records SET leaf = replace(leaf, 'allow', 'deny') WHERE seq = {seq}");
    scratch.database().execute_batch(&edit).unwrap();
    assert_has(scratch.run(&["verify"]).stderr, "`sneck recover`");
    assert_has(scratch.person(&["recover"]).ok(), "1 of ");
    assert_eq!(scratch.log(), [&before[..10], &before[11..]].concat());
    assert_has(scratch.run(&["verify"]).ok(), "1 of them only keep the place");
    assert_has(scratch.person(&["recover"]).ok(), "nothing was changed");
}

#[cfg(unix)]
#[test]
fn a_freeze_and_encryption_outlast_the_database() {
    let (scratch, mut door) = at_work();
    let mut encrypt = vec!["SNECK_PASSPHRASE=horse", crate::support::SNECK, "encryption", "on"];
    scratch.person_runs("env", &encrypt).ok();
    scratch.run(&["freeze"]).ok();
    scratch.end_gate(Signal::KILL);
    cut(&scratch.home.join("sneck.db"), 0);
    assert_has(follow(&scratch, &door.refused("get_note", json!({}))), "still frozen");
    assert_has(door.refused("get_note", json!({})), "[frozen]");
    scratch.person(&["resume"]).ok();
    door.allowed("get_note", json!({ "title": "quince" }));
    assert_eq!(scratch.files_with("quince"), "");
    encrypt.splice(2.., ["log", "--json", "--payloads"]);
    assert_has(scratch.person_runs("env", &encrypt).ok(), "quince");
}

#[cfg(unix)]
#[test]
fn a_change_by_sqlite_or_chmod_is_no_damage() {
    let (scratch, mut door) = at_work();
    scratch.database().execute_batch("CREATE TABLE mine (note); PRAGMA wal_checkpoint").unwrap();
    door.allowed("update_note", json!({}));
    scratch.command("chmod").arg("600").arg(scratch.home.join("sneck.db")).status().unwrap();
    door.allowed("update_note", json!({}));
    assert!(failed_checks(&scratch).is_empty());
}

#[test]
fn a_lost_key_costs_no_record() {
    let (scratch, mut door) = at_work();
    let (key, before) = (scratch.home.join("key"), scratch.log());
    let text = fs::read_to_string(&key).unwrap();
    fs::remove_file(&key).unwrap();
    eventually("the gate puts it back", || reasons_if_any(&scratch, "has put it back"));
    assert_eq!(fs::read_to_string(&key).unwrap(), text);

    scratch.end_gate(Signal::TERM);
    fs::remove_file(&key).unwrap();
    assert_has(scratch.run(&["keygen"]).stderr, "the signing key is missing");
    let report = assert_mended(&scratch, &mut door, "key");
    for part in ["All ", "takes the place of", "Lost: sessions' memory"] {
        assert_has(&report, part);
    }
    assert_eq!(scratch.log()[..before.len()], before);
    assert_pins_hold(&scratch);

    scratch.end_gate(Signal::TERM);
    let copy =
        scratch.write("key.txt", &format!("\u{feff}{}\r\n", fs::read_to_string(&key).unwrap()));
    fs::write(&key, "").unwrap();
    scratch.write("old.txt", &text);
    assert_has(scratch.person(&["recover", "--key", "old.txt"]).stderr, "not the key of this log");
    assert!(!scratch.person(&["recover", "--key", copy.to_str().unwrap()]).ok().contains("Lost"));
    door.allowed("get_note", json!({}));
}

fn reasons_if_any(scratch: &Scratch, part: &str) -> Option<()> {
    scratch.query("SELECT coalesce(reason, '') FROM events").concat().contains(part).then_some(())
}

#[cfg(unix)]
#[test]
fn deleted_sockets_and_locks_come_back_by_themselves() {
    let (scratch, mut door) = at_work();
    let gate = scratch.gate_pid().unwrap();
    let remove = |names: &[&str]| {
        names.iter().for_each(|it| fs::remove_file(scratch.home.join(it)).unwrap())
    };
    remove(&["door.sock", "control.sock"]);
    notes(&scratch).allowed("update_note", json!({}));
    assert_eq!(scratch.gate_pid(), Some(gate));
    assert_has(reasons(&scratch), "door.sock was deleted");

    remove(&["door.sock", "control.sock", "gate.lock"]);
    eventually("the gate ends", || (!is_running(gate)).then_some(()));
    door.allowed("update_note", json!({}));
    assert_eq!(scratch.log().len(), 32);
    scratch.run(&["verify"]).ok();
}

#[cfg(unix)]
#[test]
fn a_home_that_is_deleted_under_the_gate_keeps_its_log_policy_and_pins() {
    let (scratch, mut door) = at_work();
    let (key, before) = (scratch.run(&["keygen"]).ok(), scratch.log());
    let gate = scratch.gate_pid().unwrap();
    fs::remove_dir_all(&scratch.home).unwrap();
    eventually("the gate ends", || (!is_running(gate)).then_some(()));
    assert_has(assert_mended(&scratch, &mut door, "home"), "home was deleted");
    assert_has(door.refused("get_note", json!({ "path": "/srv/payroll/a" })), "no-payroll");
    assert_eq!((scratch.run(&["keygen"]).ok(), &scratch.log()[..30]), (key, &before[..]));
    assert_pins_hold(&scratch);
}

#[test]
fn a_damaged_checkpoint_costs_nothing() {
    let (scratch, mut door) = at_work();
    scratch.end_gate(Signal::TERM);
    fs::write(scratch.home.join("checkpoint"), [0xff; 100]).unwrap();
    let report = assert_mended(&scratch, &mut door, "checkpoint");
    assert!(report.contains("All ") && !report.contains("Lost"), "{report}");
}
