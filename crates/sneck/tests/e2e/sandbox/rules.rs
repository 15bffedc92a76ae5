//! The user's rules on paths confine a process.

use std::os::unix::fs::symlink;

use super::{confined, succeeding};
use crate::support::{Door, Scratch, assert_has};

#[test]
fn what_a_rule_denies_or_asks_about_is_out_of_reach() {
    let scratch = Scratch::with_policy(
        "rules:
  - { name: payroll, verdict: deny, paths: [~/payroll], unless: [{ paths: [~/payroll/open/*.md] }] }
  - { name: diary, verdict: ask, effects: [read], paths: [~/diary] }
  - { name: ledgers, verdict: deny, paths: ['*.ledger'] }
  - { name: others, verdict: deny, agents: [other], paths: [~/notes] }
  - { name: by-curl, verdict: deny, commands: [curl], paths: [~/notes] }",
    );
    scratch.write(
        ".sneck.yaml",
        "rules: [{ name: frozen, verdict: deny, effects: [write], paths: [./db/**, ./later] }]",
    );
    for file in [
        "../payroll/june",
        "../payroll/open/a.md",
        "../books/diary/day",
        "../far/a/b.ledger",
        "a/b.LEDGER",
        "../notes/a",
        "db/a",
    ] {
        scratch.write(file, "TEXT");
    }
    symlink("books/diary", scratch.user_home.join("diary")).unwrap();
    let allowed =
        ["grep TEXT ~/payroll/open/a.md", "grep TEXT ~/notes/a", "grep TEXT db/a", "touch a/new"];
    let refused = [
        "grep TEXT ~/books/diary/day",
        "grep TEXT ~/payroll/june",
        "ln -s ~/payroll/june soft && grep TEXT soft",
        "grep TEXT ~/far/a/b.ledger",
        "grep TEXT a/b.LEDGER",
        "mv a/b.LEDGER free",
        "touch new.ledger",
        "echo x > db/a",
        "mv db moved",
        "mkdir -p later && touch later/a",
    ];
    assert_eq!(succeeding(&scratch, &[], &[&allowed[..], &refused].concat()), allowed);
    let named = ["--allow-read", "~/diary", "--allow-read", "~/payroll"];
    assert_eq!(succeeding(&scratch, &named, &refused), refused[..1]);
    assert_eq!(succeeding(&scratch, &["--agent", "other"], &allowed[1..3]), allowed[2..3]);
    assert_has(confined(&scratch, &[], refused[0]).stderr, "[diary]");

    let script = "echo ready; read line; cat late.ledger; echo done";
    let mut shell = Door::start(scratch.sneck(&["run", "--", "sh", "-c", script]));
    assert_eq!(shell.client.next_line().unwrap(), "ready");
    scratch.write("late.ledger", "TEXT");
    shell.client.send("");
    assert_eq!(shell.client.next_line().unwrap(), "done");
}

#[test]
fn git_takes_a_closed_path_for_neither_deleted_nor_empty() {
    let scratch = Scratch::with_policy(
        "rules: [{ name: closed, verdict: deny, paths: [./payroll, ./salaries] }]",
    );
    scratch.write("../.gitconfig", "[user]\nname = n\nemail = e@example.test\n");
    for file in ["payroll/june", "salaries", "code"] {
        scratch.write(file, "TEXT");
    }
    let outside = |script| scratch.command("sh").args(["-ec", script]).output().unwrap().stdout;
    outside("git add .; git commit -qm all");
    confined(&scratch, &[], "echo x > code; git commit -am more; git add -A; git commit -m rest");
    assert_eq!(outside("git show HEAD:payroll/june HEAD:salaries"), b"TEXTTEXT");
}

#[test]
fn a_rule_against_all_but_the_workspace_leaves_programs_running() {
    let rule =
        "rules: [{ name: only-here, verdict: deny, paths: [/], unless: [{ tags: [workspace] }] }]";
    let scratch = Scratch::with_policy(rule);
    scratch.write("../notes", "TEXT");
    let attempts = ["echo TEXT > a && grep TEXT a", "touch /tmp/a", "grep TEXT ~/notes"];
    assert_eq!(succeeding(&scratch, &[], &attempts), attempts[..2]);
    scratch.set_policy(&format!("mode: observe\n{rule}"));
    assert_eq!(succeeding(&scratch, &[], &attempts), attempts);
    scratch.write(".sneck.yaml", "rules: [{ verdict: deny, path: [a] }]");
    assert_has(confined(&scratch, &[], "true").stderr, "has a mistake");
}

#[test]
fn observing_opens_neither_another_layers_paths_nor_its_file() {
    let scratch = Scratch::with_policy("mode: observe\ninclude: [~/project/ours.yaml]");
    scratch.write("ours.yaml", "rules: [{ verdict: ask, paths: [./payroll] }]");
    let payroll = scratch.write("payroll", "TEXT");
    let attempts = ["touch a", "grep TEXT payroll", "echo >> ours.yaml", "mv ours.yaml b"];
    let allowance = ["--allow-read", payroll.to_str().unwrap()];
    assert_eq!(succeeding(&scratch, &allowance, &attempts), attempts[..1]);
}
