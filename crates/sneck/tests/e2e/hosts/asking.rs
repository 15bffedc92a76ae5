//! Questions that the host puts itself.

use serde_json::json;

use super::hook::{hook, shell, user, with};
use super::user::{User, run};
use crate::support::{Ran, assert_has};

fn question(ran: Ran) -> String {
    let answer = &ran.exits(0).lines()[0]["hookSpecificOutput"];
    assert_eq!(answer["permissionDecision"], "ask");
    answer["permissionDecisionReason"].as_str().unwrap().to_owned()
}

fn id_in(question: &str) -> String {
    question.split("`sneck approve ").nth(1).expect(question)[..8].to_owned()
}

fn before(user: &User, command: &str) -> Ran {
    hook(user, &[], shell(user, "claude", command))
}

fn asked(user: &User, command: &str) -> String {
    id_in(&question(before(user, command)))
}

fn after(user: &User, command: &str) {
    let result = json!({ "hook_event_name": "PostToolUse", "tool_response": "" });
    hook(user, &[], with(shell(user, "claude", command), result)).exits(0);
}

fn prompt(user: &User, session: &str) {
    let event =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": "Go on" });
    hook(user, &[], event).exits(0);
}

fn waiting(user: &User) -> usize {
    let listed = user.sneck(&["approvals", "--json"]).json_lines().len();
    assert_eq!(user.sneck(&["status", "--json"]).json_lines()[0]["pending_approvals"], listed);
    listed
}

#[test]
fn only_what_the_host_reports_counts_as_done() {
    let user = user();
    prompt(&user, "claude");
    asked(&user, "cat drafts/agreed");
    after(&user, "cat drafts/agreed");
    asked(&user, "rm drafts/refused");
    // sneck allows this one, and the host's own permissions refuse it.
    assert_eq!(before(&user, "git commit -m x").exits(0).stdout, "");

    let told = user.sneck(&["log", "--intents"]).ok();
    let done = told.lines().find(|line| line.contains("Done:")).unwrap();
    assert!(
        done.contains("agreed") && !done.contains("refused") && !done.contains("git"),
        "{told}"
    );
    assert_has(&told, "was asked and not seen to run: rm drafts/refused");
    assert_has(&told, "was not seen to run: git commit");
    let suggested = user.sneck(&["policy", "suggest"]).ok();
    assert_has(&suggested, "effects: [read]");
    assert!(!suggested.contains("delete") && !suggested.contains("commit"), "{suggested}");
}

#[test]
fn a_terminal_answer_says_that_the_host_decides_and_covers_one_retry() {
    let user = user();
    let text = question(before(&user, "cat drafts/a"));
    assert!(text.starts_with("sneck: [check-drafts]") && !text.contains('{'), "{text}");
    assert_has(&text, "It has not run");
    assert_has(user.sneck(&["approvals"]).ok(), "Answer this call in default");
    assert_has(user.scratch.person(&["approve", &id_in(&text)]).ok(), "answer it there");
    assert_eq!(before(&user, "cat drafts/a").exits(0).stdout, "");

    // A Yes in the host is the one run that the approval was good for.
    user.scratch.person(&["approve", &asked(&user, "cat drafts/b")]).ok();
    after(&user, "cat drafts/b");
    let again = asked(&user, "cat drafts/b");
    assert_has(user.sneck(&["deny", &again]).ok(), "Yes would still run the call");
}

#[test]
fn a_question_stops_waiting_at_the_next_prompt_or_the_agents_end_and_can_still_be_approved() {
    let user = user();
    let left = asked(&user, "cat drafts/a");
    prompt(&user, "another conversation");
    assert_eq!(waiting(&user), 1);
    prompt(&user, "claude");
    assert_eq!(waiting(&user), 0);
    assert_eq!((asked(&user, "cat drafts/a"), waiting(&user)), (left.clone(), 1));
    prompt(&user, "claude");
    user.scratch.person(&["approve", &left]).ok();
    assert_eq!(before(&user, "cat drafts/a").exits(0).stdout, "");

    let event = with(shell(&user, "claude", "cat drafts/b"), json!({ "session_id": "headless" }));
    let headless = || run(user.scratch.sneck_of_another_agent(&["hook"]), &event.to_string());
    let id = id_in(&question(headless()));
    assert_eq!(waiting(&user), 0);
    assert_has(user.scratch.person(&["approve", &id, "--always"]).ok(), "remembered in");
    assert_eq!(before(&user, "cat drafts/b").exits(0).stdout, "");
}

#[test]
fn the_start_of_an_id_is_enough_and_several_are_denied_at_once() {
    let user = user();
    let [a, b, c] = ["a", "b", "c"].map(|name| asked(&user, &format!("cat drafts/{name}")));
    let rename = "UPDATE approvals SET id = ?2, request = replace(request, ?1, ?2) WHERE id = ?1";
    for ids in [[a.as_str(), "f7a60000"], [&b, "f7a61111"], [&c, "c0de2222"]] {
        user.scratch.database().execute(rename, ids).unwrap();
    }
    assert_has(user.sneck(&["deny", "c0d"]).exits(1).stderr, "at least 4");
    assert_has(user.sneck(&["deny", "f7a6"]).exits(1).stderr, "give more of the id");
    assert_has(user.scratch.person(&["approve", "C0DE"]).ok(), "approved c0de2222");
    let ran = user.sneck(&["deny", "f7a60", "9999", "f7a61111"]).exits(1);
    assert_has(&ran.stderr, "no approval 9999");
    assert_eq!((ran.stdout.matches("denied f7a6").count(), waiting(&user)), (2, 0));
}

#[cfg(unix)]
#[test]
fn a_default_home_behind_a_link_needs_no_option() {
    let user = user();
    std::fs::rename(user.home.join(".sneck"), user.home.join("kept")).unwrap();
    std::os::unix::fs::symlink("kept", user.home.join(".sneck")).unwrap();
    let text = question(before(&user, "cat drafts/a"));
    assert!(text.contains("`sneck approve ") && !text.contains("--home"), "{text}");
}

#[cfg(unix)]
#[test]
fn undoing_setup_says_what_stays() {
    let user = user();
    user.sneck(&["setup", "--yes", "--agent", "claude-code"]).exits(0);
    user.write(".cache/sneck/notes/file", "");
    before(&user, "ls").exits(0);
    let said = user.sneck(&["setup", "--undo"]).ok();
    for part in ["stay in ~/.sneck.", "stay in ~/.cache/sneck.", "ends by itself"] {
        assert_has(&said, part);
    }
}

#[test]
fn a_write_that_the_host_may_have_refused_earns_no_right_to_delete() {
    let user = user();
    asked(&user, "cat drafts/a > notes.txt");
    user.scratch.write("notes.txt", "the person's own");
    assert_has(before(&user, "rm notes.txt").ok(), "[saved]");
}
