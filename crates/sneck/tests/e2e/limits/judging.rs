//! What is too large to understand is asked about, never let through.

use std::fs;

use serde_json::{Value, json};

use super::{MIB, padded};
use crate::spend::other_ways::{hook, transfer};
use crate::support::{Door, Ran, Scratch, assert_has};

/// `VERDICT RULE` for each call.
fn rulings<const N: usize>(scratch: &Scratch, calls: [Value; N]) -> [String; N] {
    let mut check = Door::start(scratch.sneck(&["check", "--jsonl"]));
    calls.map(|call| {
        check.client.send(call);
        let answer = check.client.receive();
        format!("{} {}", answer["verdict"].as_str().unwrap(), answer["rule"].as_str().unwrap())
    })
}

#[track_caller]
fn assert_understood_up_to(within: usize, past: usize, call: impl Fn(usize) -> Value) {
    let [within, past] = rulings(&Scratch::capped(), [within, past].map(call));
    assert!(within.starts_with("allow") && past == "ask unparsed", "{within}; {past}");
}

fn shell(command: impl Into<String>) -> Value {
    json!({ "command": command.into() })
}

fn sql(text: String) -> Value {
    json!({ "tool": "db.query", "arguments": { "sql": text } })
}

fn commands(all: Vec<String>) -> Value {
    json!({ "tool": "box.run_commands", "arguments": { "commands": all } })
}

#[test]
fn a_commands_length() {
    assert_understood_up_to(MIB, MIB + 1, |bytes| shell(padded("echo 'PAD'", bytes)));
}

#[test]
fn a_commands_depth() {
    assert_understood_up_to(60, 65, |levels| {
        shell(format!("{}ls{}", "( ".repeat(levels), " )".repeat(levels)))
    });
    assert_understood_up_to(30, 33, |levels| {
        shell(format!("{}ls{}", "echo $(".repeat(levels), ")".repeat(levels)))
    });
}

#[test]
fn a_commands_work() {
    assert_understood_up_to(20_000, 25_000, |count| shell("true;".repeat(count)));
}

#[test]
fn a_commands_words_and_a_querys_marks() {
    assert_understood_up_to(49_000, 50_000, |count| shell(format!("echo{}", " a".repeat(count))));
    assert_understood_up_to(119_000, 120_000, |count| {
        sql(format!("select 1{}", ",1".repeat(count)))
    });
}

#[test]
fn the_commands_of_a_call() {
    assert_understood_up_to(256, 257, |count| {
        commands((0..count).map(|number| format!("echo {number}")).collect())
    });
    assert_understood_up_to(4 * MIB, 4 * MIB + 8, |bytes| {
        commands((0..8).map(|number| padded(format!("echo {number} 'PAD'"), bytes / 8)).collect())
    });
}

#[test]
fn the_effects_of_a_call() {
    assert_understood_up_to(10_000, 10_001, |count| {
        let paths: Vec<_> = (0..count).map(|number| format!("notes/{number}")).collect();
        json!({ "tool": "files.read_multiple_files", "arguments": { "paths": paths } })
    });
}

#[test]
fn a_querys_length() {
    assert_understood_up_to(MIB, MIB + 1, |bytes| sql(padded("select 'PAD'", bytes)));
}

#[test]
fn a_querys_depth() {
    assert_understood_up_to(45, 51, |levels| {
        sql(format!("select {}1{}", "(".repeat(levels), ")".repeat(levels)))
    });
}

#[test]
fn a_querys_operators() {
    assert_understood_up_to(50_000, 50_001, |count| {
        sql(format!("select 1{}", "+1".repeat(count - 1)))
    });
}

fn commit(scratch: &Scratch, folder: &str) {
    let script =
        r#"git add "$0" && git -c user.name=a -c user.email=a@b.test -c gc.auto=0 commit -qm all"#;
    Ran::from(scratch.command("sh").args(["-c", script, folder]).output().unwrap()).ok();
}

#[test]
fn the_matches_of_a_pattern() {
    let scratch = Scratch::capped();
    let ruling = || rulings(&scratch, [shell("cat many/*")]).concat();
    (0..2000).for_each(|number| drop(scratch.write(format!("many/{number}"), "")));
    assert_has(ruling(), "allow");
    scratch.write("many/last", "");
    assert_has(ruling(), "ask");
}

/// Only the far side: whether as much is compared within 5 s depends on the machine.
#[test]
fn what_a_delete_is_compared_with() {
    let scratch = Scratch::capped();
    let film = scratch.write("kept/film", "");
    commit(&scratch, "kept");
    let ruling = || rulings(&scratch, [shell("rm -r kept")]).concat();
    assert!(!ruling().starts_with("ask"));
    fs::File::create(film).unwrap().set_len(512 * MIB as u64 + 1).unwrap();
    assert_has(ruling(), "ask");
}

#[test]
fn the_payments_of_an_action() {
    let scratch = Scratch::capped();
    let terms = "--currency USDC --per-payment 1 --rail base-sepolia";
    let init = format!("spend init --principal-out ../principal.json {terms}");
    scratch.run(&Vec::from_iter(init.split(' '))).ok();
    let pay = |times| hook(&scratch, &vec![transfer(1); times].join(" && "));
    assert_eq!(pay(100), "");
    assert_has(pay(101), "100 payments at most");
}
