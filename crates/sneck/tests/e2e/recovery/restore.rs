use std::fs;

use serde_json::json;

use super::{assert_pins_hold, at_work, notes, reasons, set_aside};
use crate::support::{Scratch, assert_has};

#[test]
fn a_restore_takes_back_the_log_and_loosens_nothing() {
    let (scratch, mut door) = at_work();
    door.refused("delete_note", json!({}));
    scratch.person(&["approve", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    scratch.person(&["backup", "--out", "copy.db"]).ok();
    let backed_up = scratch.log().len();
    door.allowed("delete_note", json!({}));
    scratch.run(&["freeze"]).ok();

    assert_has(scratch.run(&["restore", "copy.db"]).stderr, "[person-only]");
    assert_has(scratch.person(&["restore", "copy.db"]).ok(), "still frozen");
    assert_eq!(scratch.log().len(), backed_up);
    scratch.person(&["resume"]).ok();
    door.allowed("get_note", json!({}));
    assert_has(door.refused("delete_note", json!({})), "approve");
    assert_has(scratch.run(&["verify"]).ok(), "is a break");
    assert_has(reasons(&scratch), "Restored from copy.db");
    let earlier = set_aside(&scratch)[0].join("sneck.db");
    scratch.run(&["verify", "--file", earlier.to_str().unwrap()]).ok();
}

#[test]
fn a_backup_is_restored_on_another_machine_and_a_damaged_one_nowhere() {
    let (scratch, _door) = at_work();
    scratch.person(&["compact"]).ok();
    scratch.person(&["backup", "--out", "copy.db"]).ok();
    let [copy, key] = [scratch.project.join("copy.db"), scratch.home.join("key")];
    let [copy, key] = [&copy, &key].map(|path| path.to_str().unwrap());
    for option in [&["--key", key][..], &["--new-key"]] {
        let other = Scratch::with_policy(super::POLICY);
        other.run(&["pins"]).ok();
        assert_has(other.run(&["restore", copy]).stderr, "--key FILE");
        assert_has(
            other.run(&[&["restore", copy], option].concat()).ok(),
            "As in the backup: pins",
        );
        assert_eq!(other.log(), scratch.log());
        notes(&other).allowed("get_note", json!({}));
        assert_pins_hold(&other);
        other.run(&["verify"]).ok();
    }

    let (bytes, before) = (fs::read(copy).unwrap(), scratch.log());
    for damaged in [&bytes[..bytes.len() / 2], b"", b"not a database"] {
        fs::write(copy, damaged).unwrap();
        assert_has(scratch.person(&["restore", copy]).stderr, "cannot restore");
    }
    assert!(scratch.log() == before && !scratch.home.join("set-aside").exists());
}
