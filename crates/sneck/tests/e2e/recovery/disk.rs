//! A real file system that is full.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{POLICY, failed_checks, follow, notes, reasons};
use crate::support::{Door, Scratch, assert_has, is_isolated, text_of};

fn on_a_small_disk(test: fn(&Scratch, &mut Door)) {
    if !is_isolated() {
        return;
    }
    let scratch = Scratch::new();
    fs::create_dir(&scratch.home).unwrap();
    let mount = ["-t", "tmpfs", "-o", "size=12m,mode=700", "tmpfs"];
    assert!(Command::new("mount").args(mount).arg(&scratch.home).status().unwrap().success());
    scratch.set_policy(POLICY);
    let mut door = notes(&scratch);
    test(&scratch, &mut door);
    let (ran, logged) = (door.calls_that_ran().len(), scratch.log().len());
    assert!(ran <= logged && failed_checks(&scratch).is_empty());
    scratch.run(&["verify"]).ok();
    drop(door);
    scratch.end_gate(Signal::TERM);
    Command::new("umount").arg(&scratch.home).status().unwrap();
}

/// It hardly compresses.
fn noise() -> Value {
    let numbers = sneck_core::random::<4000>().unwrap().map(|byte| byte.to_string());
    json!({ "text": numbers.join(" ") })
}

fn work_until_refused(door: &mut Door) -> String {
    let refused =
        (0..5000).map(|_| door.call("update_note", noise())).find(|it| it["isError"] == true);
    let refusal = text_of(&refused.unwrap()).to_owned();
    assert_has(&refusal, "is full");
    refusal
}

#[test]
#[ignore = "needs user namespaces"]
fn a_disk_that_another_program_has_filled() {
    on_a_small_disk(|scratch, door| {
        (0..20).for_each(|_| drop(door.allowed("update_note", noise())));
        fs::write(scratch.home.join("filler"), vec![1; 16 << 20]).unwrap_err();
        assert_has(follow(scratch, &work_until_refused(door)), "lost nothing");
        door.allowed("update_note", noise());
        assert!(scratch.log().iter().all(|action| action["arguments"].is_object()));
        assert_has(reasons(scratch), "the disk was full from");

        // A gate that starts on a full disk takes the reserve by itself.
        std::thread::sleep(std::time::Duration::from_millis(600));
        scratch.end_gate(Signal::TERM);
        fs::write(scratch.home.join("more"), vec![1; 16 << 20]).unwrap_err();
        door.allowed("update_note", json!({}));
        fs::remove_file(scratch.home.join("filler")).unwrap();
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn a_disk_that_the_log_has_filled() {
    on_a_small_disk(|scratch, door| {
        work_until_refused(door);
        std::thread::sleep(std::time::Duration::from_millis(1100));
        scratch.person(&["retention", "1s", "--once"]).ok();
        assert!(sneck_os::tree::free_bytes(&scratch.home).unwrap() > 6 << 20);
        follow(scratch, &work_until_refused(door));
        (0..20).for_each(|_| drop(door.allowed("update_note", noise())));
    });
}
