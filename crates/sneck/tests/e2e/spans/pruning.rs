//! A gate prunes as it starts.

use super::*;
use crate::support::{Signal, assert_has, eventually};

fn wait_for_rows(scratch: &Scratch, rows: &str, count: usize) {
    let query = format!("SELECT '' FROM {rows}");
    eventually(&format!("{rows} are {count}"), || {
        (scratch.query(&query).len() == count).then_some(())
    });
}

/// Ends the gate, and has every binding's last use lie further back.
fn let_days_pass(scratch: &Scratch, days: u32) {
    scratch.end_gate(Signal::TERM);
    let earlier = "UPDATE settings SET value = value - ? WHERE name GLOB 'code used by *'";
    assert_eq!(scratch.database().execute(earlier, [days]).unwrap(), 1);
    scratch.run(&["approvals"]).ok();
}

#[test]
fn a_recent_session_keeps_only_its_files_latest_fingerprints() {
    let scratch = shop("");
    let mut context = context(&scratch);
    ask(&mut context, "apply_discount");
    scratch.write("src/billing.py", &format!("\n{SERVED}\n{UNSERVED}"));
    ask(&mut context, "apply_discount");
    drop(context);
    wait_for_rows(&scratch, "code_prints", 2);

    let_days_pass(&scratch, 29);
    wait_for_rows(&scratch, "code_prints", 1);
    let mut chat = scratch.serve_plain("chat", &[], &["post_message"]);
    chat.allowed("post_message", message(SERVED));
    assert_has(chat.refused("post_message", message(UNSERVED)), TRIPPED);
}

#[test]
fn a_session_whose_code_was_pruned_asks_until_it_has_an_index_again() {
    let scratch = shop("");
    ask(&mut context(&scratch), "fraud_score");
    let_days_pass(&scratch, 31);
    wait_for_rows(&scratch, "code_prints", 0);
    wait_for_rows(&scratch, "code_changes WHERE length(change) > 0", 0);

    let mut chat = scratch.serve_plain("chat", &[], &["post_message"]);
    assert_has(chat.refused("post_message", message(UNSERVED)), "Call code_context again");
    ask(&mut context(&scratch), "apply_discount");
    chat.allowed("post_message", message(SERVED));
    assert_has(chat.refused("post_message", message(UNSERVED)), TRIPPED);
}

#[test]
fn a_pin_is_kept_while_its_door_runs() {
    let scratch = shop("");
    scratch.run(&["index"]).ok();
    let pin = ["--index", ".", "--served-span", "src/billing.py:1-5"];
    let mut chat = scratch.serve_plain("chat", &pin, &["post_message"]);
    scratch.write("other.py", "pass\n");
    ask(&mut context(&scratch), "fraud_score");
    wait_for_rows(&scratch, "code_prints", 2);

    let_days_pass(&scratch, 31);
    wait_for_rows(&scratch, "code_prints", 1);
    ask(&mut context(&scratch), "nothing like it");
    chat.allowed("post_message", message(SERVED));
    assert_has(chat.refused("post_message", message(UNSERVED)), TRIPPED);
}
