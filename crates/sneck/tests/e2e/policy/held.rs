//! A rule on paths stops git only where git holds a file that the rule covers.

use serde_json::json;

use super::searches::assert_exact;
use crate::support::{Ran, Scratch, assert_has};

const RULE: &str = "rules: [{ name: no, verdict: deny, paths: ['.env*', '*.pem', secrets/], \
                    unless: [{ paths: [.env.example] }] }]";

fn run(scratch: &Scratch, script: &str) -> String {
    Ran::from(scratch.command("bash").args(["-ec", script]).output().unwrap()).ok()
}

/// Two commits and a change. Every covered file is ignored and was never committed.
fn project() -> Scratch {
    let scratch = Scratch::with_policy(RULE);
    run(
        &scratch,
        "git config user.name a; git config user.email a@example.com; mkdir -p src secrets
         printf '.env\n*.pem\nsecrets/\n' > .gitignore
         echo x HIDDEN | tee .env src/key.pem secrets/a
         echo x | tee .env.example src/main.rs; git add .; git commit -qm one
         echo x >> src/main.rs; git commit -qam two; echo x >> src/main.rs",
    );
    scratch
}

#[track_caller]
fn assert_all(scratch: &Scratch, verdict: &str, commands: &[&str]) {
    let lines: Vec<_> = commands.iter().map(|command| json!({ "command": command })).collect();
    let verdicts = scratch.verdicts(&lines);
    assert_eq!(verdicts.len(), commands.len());
    commands.iter().zip(verdicts).for_each(|(command, it)| assert_eq!(it, verdict, "{command}"));
}

#[test]
fn ignored_files_stop_only_the_commands_that_reach_them() {
    let scratch = project();
    assert_exact(
        &scratch,
        "git diff
         git --no-pager -c color.ui=never diff HEAD^ | head -50
         git diff HEAD~1...HEAD -- src
         git diff $(git merge-base HEAD HEAD~1)
         git diff src
         git -C src diff
         cd src; git grep x
         git show
         git log -p --all
         git archive HEAD
         git format-patch --stdout -1
         git grep --untracked x
         git diff > my.patch; cat my.patch
         git grep --untracked --no-exclude-standard x
         git grep --no-ind x
         mkdir ../empty; git diff ../empty src
         git diff --no-index ../empty src
         git add -A && git diff --cached
         git commit -qm three && git show
         git add -f . && git diff --cached",
    );
    assert_all(
        &project(),
        "deny no",
        &[
            "echo > .gitignore; git add .; git diff --cached",
            "git stash -a; git stash show -p -u",
            "git diff -- secrets",
            "git --git-dir=other diff",
            "GIT_INDEX_FILE=other git diff",
        ],
    );
}

#[test]
fn a_file_counts_from_when_git_takes_it_in_and_stays_in_history() {
    let scratch = project();
    run(&scratch, "echo x HIDDEN > .env.local");
    assert_exact(&scratch, "git diff\ngit grep x\ngit grep --untracked x");
    assert_all(&scratch, "deny no", &["git add . && git diff --cached"]);

    run(&scratch, "git add .env.local");
    assert_exact(&scratch, "git diff HEAD\ngit diff HEAD -- src\ngit diff HEAD -- '*.rs'");
    assert_has(scratch.answer("git diff HEAD")["reason"].as_str().unwrap(), "/.env.local. Name");

    run(&scratch, "git commit -qm in; git rm -q .env.local; git commit -qm out");
    assert_exact(&scratch, "git diff HEAD\ngit show\ngit diff HEAD^\ngit grep x HEAD~1 --");

    run(&scratch, "git commit -qam later; echo x >> src/main.rs");
    assert_exact(
        &scratch,
        "git diff\ngit show\ngit show -2\ngit show HEAD~3..\ngit log -p\ngit log -p -- src",
    );
}

#[test]
fn a_folder_that_is_gone_still_holds_its_files_in_history() {
    let scratch = project();
    run(
        &scratch,
        "mkdir old docs; echo x HIDDEN > old/a.pem; echo x > docs/a; git add -f old docs
         git commit -qm in; git rm -qr old docs; git commit -qm out",
    );
    assert_exact(&scratch, "git log -p -- old\ngit show -- old/\ngit log -p -- docs");
    assert_exact(&scratch, "git branch topic; git log -p -- old");
    run(&scratch, "git config diff.a.textconv cat");
    assert_exact(&scratch, "git log -p -- old");
}

#[test]
fn a_command_line_that_changes_what_git_holds_is_told_to_run_apart() {
    let scratch = project();
    let answer = scratch.answer("git fetch && git diff origin/main");
    assert_has(answer["reason"].as_str().unwrap(), "run the parts apart");
    assert_all(
        &scratch,
        "allow default",
        &["git fetch", "git diff origin/main", "git fetch && git log --oneline origin/main"],
    );
}

#[test]
fn stashes_and_objects_that_no_ref_reaches_count() {
    let scratch = project();
    let stash = run(&scratch, "git stash -qa; git rev-parse stash^3");
    assert_exact(&scratch, "git stash show -p -u\ngit log -p --all\ngit show");
    let blob = run(&scratch, "git rev-parse stash^3:.env; git stash pop -q");
    let (stash, blob) = (stash.trim(), blob.trim());
    assert_exact(&scratch, &format!("git log -p --all\ngit log -p {stash}\ngit show {blob}"));
}

#[test]
fn submodules_count_when_git_enters_them() {
    let scratch = project();
    run(
        &scratch,
        "git init -q lib; cd lib; echo x HIDDEN > .env; git add -f .env
         git -c user.name=a -c user.email=a@example.com commit -qm a; cd ..
         git submodule -q add ./lib lib",
    );
    assert_exact(
        &scratch,
        "git diff HEAD
         git grep x
         git -C lib show
         git diff HEAD --submodule=diff
         git grep --recurse-submodules x",
    );
    run(&scratch, "git config diff.submodule diff");
    assert_exact(&scratch, "git diff HEAD");
}

#[test]
fn no_program_of_the_repository_runs_and_no_answer_is_a_refusal() {
    let scratch = project();
    run(&scratch, "git config core.fsmonitor 'touch ran'; git config core.pager 'touch ran'");
    assert_all(&scratch, "allow default", &["git log -p", "git grep --untracked x", "git show"]);
    run(&scratch, "git config diff.a.textconv 'touch ran'; echo '* diff=a' > .gitattributes");
    assert_all(&scratch, "deny no", &["git diff"]);
    assert!(!scratch.project.join("ran").exists());

    run(&scratch, "git config --unset diff.a.textconv; echo broken > .git/index");
    assert_has(scratch.answer("git diff")["reason"].as_str().unwrap(), "could not learn");
}

#[test]
fn the_gate_and_replay_agree_with_check() {
    let scratch = project();
    let mut door = scratch.serve_plain("box", &[], &["run_command"]);
    door.allowed("run_command", json!({ "command": "git diff" }));
    run(&scratch, "git add -f .env");
    assert_has(door.refused("run_command", json!({ "command": "git diff HEAD" })), "Git can print");
    door.finish();
    let replay = || scratch.run(&["policy", "replay"]).stdout;
    assert_has(replay(), "0 would change, 2 would not");
    run(&scratch, "git reset -q");
    assert_has(replay(), "0 would change, 2 would not");
    scratch.set_policy("rules: [{ name: no, verdict: deny, paths: ['*.pem'] }]");
    assert_has(replay(), "1 would change, 1 would not");
}

#[test]
fn the_gate_asks_git_for_a_projects_rule_too() {
    let scratch = project();
    scratch.set_policy("");
    scratch.write(".sneck.yaml", RULE);
    let refuses = |id: &str| {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": scratch.project,
            "tool_name": "Bash", "tool_input": { "command": "git diff" }, "tool_use_id": id });
        let ran = scratch.run_with_input(&["hook"], &event.to_string());
        (ran.stdout + &ran.stderr).contains("Name narrower paths")
    };
    assert!(!refuses("ignored"));
    run(&scratch, "git add -f secrets");
    assert!(refuses("staged"));
}
