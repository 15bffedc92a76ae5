//! Real machines whose logs are changed by someone who has their keys.

use std::fs;

use rustix::process::Signal;

use crate::fixture::Team;
use crate::support::{Scratch, assert_has};

const LOG_FILES: [&str; 2] = ["sneck.db", "checkpoint"];

fn save_log(scratch: &Scratch) -> [Vec<u8>; 2] {
    scratch.end_gate(Signal::TERM);
    LOG_FILES.map(|name| fs::read(scratch.home.join(name)).unwrap())
}

fn restore_log(scratch: &Scratch, saved: &[Vec<u8>; 2]) {
    scratch.end_gate(Signal::TERM);
    for (name, bytes) in LOG_FILES.iter().zip(saved) {
        fs::write(scratch.home.join(name), bytes).unwrap();
    }
}

#[test]
fn cut_rewritten_forked_and_quiet_logs_are_shown_as_such() {
    let team = Team::new();
    let served = team.serve();
    let with_history = |name| {
        let scratch = team.joined(&served, name);
        let early = save_log(&scratch);
        scratch.act(&["one", "two"]);
        scratch.team(&["sync"]).ok();
        (scratch, early)
    };
    let state = |name| team.machine(name)["state"].clone();

    let (cut, early) = with_history("cut");
    restore_log(&cut, &early);
    assert_has(cut.team(&["sync"]).stderr, "[log-diverged] this log was cut");
    assert_eq!(state("cut"), "cut");
    team.publish("rules: []").ok();
    cut.team(&["sync"]);
    assert_eq!(cut.team_status()["policy_version"], 1);

    let (edited, _) = with_history("edited");
    let edit = "UPDATE records SET leaf = replace(leaf, 'get_note', 'get_nose')";
    edited.database().execute(edit, []).unwrap();
    assert_has(edited.team(&["sync"]).stderr, "sneck verify");
    assert_eq!(state("edited"), "rewritten");

    let (signed, early) = with_history("signed again");
    let whole = save_log(&signed);
    let (membership, aside) = (signed.home.join("team"), signed.user_home.join("aside"));
    restore_log(&signed, &early);
    fs::rename(&membership, &aside).unwrap();
    signed.act(&["another", "history", "that", "is longer"]);
    signed.end_gate(Signal::TERM);
    fs::rename(&aside, &membership).unwrap();
    signed.run(&["verify"]).ok();
    assert_has(signed.team(&["sync"]).stderr, "this log was rewritten");
    assert_eq!(state("signed again"), "rewritten");
    assert_eq!(team.log(&["--machine", "signed again"]).len(), 2);

    restore_log(&signed, &whole);
    signed.act(&["three"]);
    signed.team(&["sync"]).ok();
    assert_eq!(state("signed again"), "forked");
    for name in ["cut", "edited", "signed again"] {
        team.verify_copy(&cut, name);
    }

    let (quiet, _) = with_history("quiet");
    quiet.end_gate(Signal::TERM);
    team.sql("UPDATE machines SET last_contact = now() - interval '25 hours' WHERE name = 'quiet'");
    assert_eq!(state("quiet"), "quiet");
    quiet.team(&["sync"]).ok();
    assert_eq!(state("quiet"), "ok");
}
