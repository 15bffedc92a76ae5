//! Calls that wait for a person.

mod elicitation;
#[cfg(unix)]
mod exec;

use serde_json::{Value, json};

use crate::support::{Door, Scratch, Signal, assert_has, eventually, text_of};

const UNATTENDED: &str = "approvals: { wait: 0s }";

fn notes(scratch: &Scratch) -> Door {
    scratch.serve_plain("notes", &[], &["get_note", "delete_note", "delete_file"])
}

fn answer_latest(scratch: &Scratch, command: &str, options: &[&str]) -> String {
    scratch
        .person(&[&[command, scratch.pending_approval()["id"].as_str().unwrap()], options].concat())
        .ok()
}

fn verdicts_and_outcomes(scratch: &Scratch) -> Vec<Value> {
    scratch.log().iter().map(|line| json!([line["verdict"], line["outcome"]])).collect()
}

#[test]
fn a_held_delete_lets_other_traffic_flow_and_runs_exactly_once_when_approved() {
    let scratch = Scratch::new();
    let mut door = notes(&scratch);
    let held = door.begin_call("delete_note", json!({ "id": "a\u{1b}[2K\u{202e}" }));
    door.allowed("get_note", json!({}));
    let id = scratch.pending_approval()["id"].as_str().unwrap().to_owned();
    assert_has(scratch.run(&["approvals"]).ok(), r#"{"id":"a\u001b[2K\u{202e}"}"#);

    assert_has(scratch.run(&["approve", &id]).stderr, "only a person");
    scratch.person(&["approve", &id]).ok();
    assert_eq!(text_of(&door.result_of(held)), "done");
    assert_eq!(scratch.person(&["approve", &id]).code, 1);
    assert_eq!(door.calls_that_ran().len(), 2);
    assert_eq!(verdicts_and_outcomes(&scratch), [json!(["ask", "ok"]), json!(["allow", "ok"])]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_agents_own_terminal_is_not_a_persons() {
    let scratch = Scratch::with_policy(UNATTENDED);
    notes(&scratch).refused("delete_note", json!({}));
    let approve =
        format!("{} approve {}; exit $?", crate::support::SNECK, scratch.pending_approval()["id"]);
    let in_a_pty =
        scratch.command("script").args(["-qec", &approve, "/dev/null"]).output().unwrap();
    assert_has(String::from_utf8_lossy(&in_a_pty.stdout), "only a person");
}

#[test]
fn an_approval_fits_the_exact_action_once_and_outlives_the_gate() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let mut door = notes(&scratch);
    let refusal = door.refused("delete_note", json!({ "id": 1, "hard": true }));
    assert_has(
        &refusal,
        &format!("sneck approve {}", scratch.pending_approval()["id"].as_str().unwrap()),
    );
    answer_latest(&scratch, "approve", &[]);
    scratch.end_gate(Signal::KILL);
    door.refused("delete_note", json!({ "id": 2, "hard": true }));
    door.allowed("delete_note", json!({ "hard": true, "id": 1 }));
    door.refused("delete_note", json!({ "id": 1, "hard": true }));
    assert_eq!(door.calls_that_ran().len(), 1);
}

#[cfg(unix)]
#[test]
fn an_approval_does_not_follow_a_link_that_is_turned_meanwhile() {
    let scratch = Scratch::new();
    let (link, mut door) = (scratch.project.join("link"), notes(&scratch));
    let point_at = |name: &str| {
        let _absent = std::fs::remove_file(&link);
        std::os::unix::fs::symlink(
            scratch.write(format!("../{name}/file"), "").parent().unwrap(),
            &link,
        )
        .unwrap();
    };
    point_at("shown");
    let held = door.begin_call("delete_file", json!({ "path": link.join("file") }));
    scratch.pending_approval();
    point_at("precious");
    answer_latest(&scratch, "approve", &[]);
    assert_eq!(door.result_of(held)["isError"], true);
    assert!(door.calls_that_ran().is_empty());
}

#[test]
fn an_approval_expires() {
    let scratch = Scratch::with_policy("approvals: { wait: 0s, expire: 1s }");
    let refusal = notes(&scratch).refused("delete_note", json!({}));
    let id = &refusal.split("sneck approve ").nth(1).unwrap()[..8];
    eventually("it expires", || {
        scratch.run(&["approvals", "--json"]).ok().is_empty().then_some(())
    });
    assert_has(scratch.person(&["approve", id]).stderr, "expired");
}

#[test]
fn a_denied_or_cancelled_call_never_runs() {
    let scratch = Scratch::new();
    let mut door = notes(&scratch);
    let held = door.begin_call("delete_note", json!({}));
    answer_latest(&scratch, "deny", &[]);
    assert_has(text_of(&door.result_of(held)), "denied");

    let held = door.begin_call("delete_note", json!({}));
    let approval = scratch.pending_approval();
    door.client.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": held } }));
    door.allowed("get_note", json!({}));
    assert_eq!(scratch.person(&["approve", approval["id"].as_str().unwrap()]).code, 1);
    assert_eq!(door.calls_that_ran().len(), 1);
    assert_eq!(
        verdicts_and_outcomes(&scratch)[..2],
        [json!(["ask", "refused"]), json!(["ask", "cancelled"])]
    );
}

#[test]
fn a_held_call_finishes_under_the_policy_that_it_began_with() {
    let scratch = Scratch::new();
    let mut door = notes(&scratch);
    let held = door.begin_call("delete_note", json!({}));
    scratch.pending_approval();
    scratch.set_policy("rules: [{ name: never, verdict: deny, effects: [delete] }]");
    answer_latest(&scratch, "approve", &[]);
    assert_eq!(text_of(&door.result_of(held)), "done");
    assert_has(door.refused("delete_note", json!({})), "never");
}

#[test]
fn a_held_call_survives_a_crash_of_the_gate() {
    let scratch = Scratch::new();
    let mut door = notes(&scratch);
    let held = door.begin_call("delete_note", json!({}));
    scratch.pending_approval();
    scratch.end_gate(Signal::KILL);
    answer_latest(&scratch, "approve", &[]);
    assert_eq!(text_of(&door.result_of(held)), "done");
    assert_eq!(verdicts_and_outcomes(&scratch), [json!(["ask", "ok"])]);
}

#[test]
fn session_and_always_remember_no_more_than_was_asked() {
    let scratch = Scratch::with_policy(&format!("# mine\n{UNATTENDED}\n"));
    let [first, second] =
        ["../first", "../second"].map(|name| json!({ "path": scratch.write(name, "") }));
    let mut door = notes(&scratch);
    let (other, server) = scratch
        .puppet_behind(scratch.sneck_of_another_agent(&["serve", "--server-name", "notes"]), &[]);
    let mut other = other.scripted(
        server,
        vec![crate::support::tool("delete_file")],
        |_, _| json!({ "content": [] }),
    );

    door.refused("delete_file", first.clone());
    answer_latest(&scratch, "approve", &["--session"]);
    (0..2).for_each(|_| drop(door.allowed("delete_file", first.clone())));
    other.refused("delete_file", first);
    door.refused("delete_file", second.clone());
    answer_latest(&scratch, "approve", &["--always"]);
    other.allowed("delete_file", second);
    assert!(
        std::fs::read_to_string(scratch.home.join("policy.yaml")).unwrap().starts_with("# mine\n")
    );
    other.finish();
}

#[cfg(unix)]
#[test]
fn the_desktop_is_told_in_plain_text() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let notifier = scratch.write("../bin/notify-send", "#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$HOME/told.tmp\"; mv \"$HOME/told.tmp\" \"$HOME/told\"");
    std::fs::set_permissions(&notifier, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .unwrap();
    let mut serve = scratch.sneck(&["serve", "--", crate::support::SNECK, "mcp", "sample"]);
    serve.env("PATH", format!("{}:/usr/bin:/bin", notifier.parent().unwrap().display()));
    Door::start(serve).refused("delete_file", json!({ "path": scratch.write("../<b>.txt", "") }));
    let told = eventually("the notification is sent", || {
        std::fs::read_to_string(scratch.user_home.join("told")).ok()
    });
    assert_has(told, "&lt;b>.txt");
}

#[test]
fn a_held_call_shows_progress_to_a_client_that_asks_for_it() {
    let scratch = Scratch::with_policy("approvals: { wait: 8h }");
    let mut door = notes(&scratch);
    let call = json!({ "name": "delete_note", "arguments": {}, "_meta": { "progressToken": "p" } });
    door.begin("tools/call", call);
    let progress = door.client.receive();
    assert_eq!(progress["method"], "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "p");
    assert!(progress["params"]["progress"].as_f64().unwrap() > 0.0);
    assert!(!answer_latest(&scratch, "approve", &[]).contains("nothing ran"));
    eventually("it runs", || door.calls_that_ran().pop());
}

#[cfg(unix)]
#[test]
fn a_yes_after_the_agent_gave_up_says_that_nothing_ran_and_the_log_says_who_gave_it() {
    let scratch = Scratch::with_policy(UNATTENDED);
    notes(&scratch).refused("delete_note", json!({}));
    assert_has(answer_latest(&scratch, "approve", &[]), "nothing ran");
    let user = crate::support::Ran::from(scratch.command("id").arg("-un").output().unwrap()).ok();
    let answer = json!({ "approved": true, "place": "terminal", "by": user.trim() });
    assert_eq!(
        [&scratch.log()[0]["outcome"], &scratch.log()[0]["answer"]],
        [&json!("refused"), &answer]
    );
}
