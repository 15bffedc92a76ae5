//! A yes that outlasts its call, and what needs none. No command here is ever run.

mod kinds;
mod needless;
mod transcript;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, Signal, assert_has};

const POLICY: &str = "approvals: { wait: 0s, notify: false }\ncontain: off\n";
const ORIGIN: &str = "git@forge.example:team/app.git";

/// A checkout on the branch `topic`, whose remote's default branch is `stable`.
fn project() -> Scratch {
    let scratch = Scratch::with_policy(POLICY);
    for step in [
        "commit -q --allow-empty -m a",
        "checkout -qb topic",
        "tag v1",
        &format!("remote add origin {ORIGIN}"),
        "remote add fork git@forge.example:stranger/app.git",
        "update-ref refs/remotes/origin/stable HEAD",
        "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable",
    ] {
        git(&scratch, step);
    }
    scratch
}

fn git(scratch: &Scratch, line: &str) {
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    assert!(
        scratch.command("git").args(identity).args(line.split(' ')).status().unwrap().success()
    );
}

/// A hook's answer to an event of a command, with these members changed.
fn hook(scratch: &Scratch, command: &str, changed: Value) -> Value {
    let mut event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "permission_mode": "default", "cwd": scratch.project,
        "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": command,
    });
    event.as_object_mut().unwrap().extend(changed.as_object().unwrap().clone());
    let Ran { stdout, .. } =
        scratch.run_with_input(&["hook", "--host", "claude"], &event.to_string());
    serde_json::from_str(&stdout).unwrap_or_default()
}

/// Empty if the command runs unasked.
fn objection(answer: &Value) -> String {
    answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default().into()
}

fn before(scratch: &Scratch, command: &str) -> String {
    objection(&hook(scratch, command, json!({})))
}

fn after(scratch: &Scratch, command: &str, output: &str) -> Value {
    hook(
        scratch,
        command,
        json!({ "hook_event_name": "PostToolUse", "tool_response": { "stdout": output } }),
    )
}

#[track_caller]
fn approve(scratch: &Scratch, command: &str, scope: &str) -> String {
    let question = before(scratch, command);
    let id =
        question.split("`sneck approve ").nth(1).unwrap_or_else(|| panic!("{command}: {question}"));
    scratch.person(&["approve", &id[..8], scope]).ok()
}

/// Each line is `runs` or `asks`, and then a command. `check` must say so.
#[track_caller]
fn expect(scratch: &Scratch, table: &str) {
    let rows = Vec::from_iter(table.lines().filter_map(|line| line.trim().split_once(' ')));
    let lines: String =
        rows.iter().map(|(_, it)| format!("{}\n", json!({ "command": it }))).collect();
    let answers = scratch.run_with_input(&["check", "--jsonl"], &lines).json_lines();
    assert_eq!(answers.len(), rows.len());
    let wrong = rows.iter().zip(answers).filter_map(|((fate, command), answer)| {
        let wanted = if *fate == "runs" { "SAFE" } else { "UNCERTAIN" };
        (answer["classification"] != wanted)
            .then(|| format!("{fate} {command}: {}", answer["reason"]))
    });
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn grants(scratch: &Scratch) -> Vec<Value> {
    scratch.run(&["grants", "--json"]).json_lines()
}

#[test]
fn a_grant_holds_where_it_says_is_counted_and_can_be_revoked() {
    let scratch = project();
    let question = before(&scratch, "git push");
    let covers = scratch.pending_approval()["covers"].clone();
    let listed = scratch.run(&["approvals"]).ok();
    assert_has(&question, covers["project"].as_str().unwrap());
    assert_has(&question, "Effects: send by git\n");
    for scope in ["session", "project", "always"] {
        assert_has(&listed, covers[scope].as_str().unwrap());
    }
    assert_has(approve(&scratch, "git push", "--project"), covers["project"].as_str().unwrap());
    assert_eq!(std::fs::read_to_string(scratch.home.join("policy.yaml")).unwrap(), POLICY);
    scratch.end_gate(Signal::KILL);

    git(&scratch, "worktree add -q ../second");
    git(&scratch, "init -q ../other");
    git(&scratch, &format!("-C ../other remote add origin {ORIGIN}"));
    let push_in = |folder: &str| {
        let elsewhere = json!({ "session_id": folder, "cwd": scratch.user_home.join(folder) });
        objection(&hook(&scratch, "git push origin fix", elsewhere))
    };
    assert_eq!((push_in("project"), push_in("second")), (String::new(), String::new()));
    assert_has(push_in("other"), "[publish]");

    let [grant] = grants(&scratch).try_into().unwrap();
    assert_eq!((&grant["scope"], &grant["uses"]), (&json!("project"), &json!(2)));
    assert_has(covers["project"].as_str().unwrap(), grant["covers"].as_str().unwrap());
    // The first two pushes asked, and would not today; the one in the other project still would.
    let replayed = scratch.run(&["policy", "replay", "--json"]).json_lines();
    let changes = Vec::from_iter(replayed.iter().map(|line| [&line["was"], &line["rule"]]));
    assert_eq!(changes, [["ask", "remembered"]; 2]);
    scratch.person(&["grants", "revoke", &grant["id"].as_str().unwrap()[..4]]).ok();
    assert_has(before(&scratch, "git push origin fix2"), "[publish]");
    assert_has(scratch.run(&["grants", "revoke", "ffff"]).stderr, "no grant");
}

#[test]
fn a_grant_for_a_session_holds_in_no_other() {
    let scratch = project();
    approve(&scratch, "gh pr comment 1 --body a", "--session");
    assert_eq!(before(&scratch, "gh pr comment 2 --body b"), "");
    assert_has(
        objection(&hook(&scratch, "gh pr comment 2 --body b", json!({ "session_id": "t" }))),
        "[publish]",
    );
    expect(&scratch, "asks gh pr comment 2 --body b");
}

#[test]
fn a_yes_in_the_agent_brings_an_offer_and_nothing_more() {
    let scratch = project();
    before(&scratch, "ssh web uptime");
    let offer =
        after(&scratch, "ssh web uptime", "up")["systemMessage"].as_str().unwrap().to_owned();
    assert_has(&offer, "looking around on web");
    expect(&scratch, "asks ssh web df");
    let command = Vec::from_iter(offer.split('`').nth(1).unwrap().split(' ').skip(1));
    assert_has(scratch.run(&command).stderr, "only a person");
    scratch.person(&command).ok();
    expect(&scratch, "runs ssh web df");
}

#[cfg(unix)]
#[test]
fn always_is_listed_and_revoked_and_writes_no_policy() {
    let scratch = project();
    let policy = scratch.home.join("policy.yaml");
    approve(&scratch, "git push", "--always");
    assert_eq!(before(&scratch, "git push >/dev/null"), "");
    git(&scratch, "checkout -qb stable");
    assert_has(before(&scratch, "git push 2>&1"), "[publish]");
    let [grant] = grants(&scratch).try_into().unwrap();
    assert_eq!((&grant["scope"], &grant["uses"]), (&json!("always"), &json!(1)));
    assert_eq!(std::fs::read_to_string(&policy).unwrap(), POLICY);
    scratch.person(&["grants", "revoke", grant["id"].as_str().unwrap()]).ok();
    assert!(grants(&scratch).is_empty());

    let shared = scratch.write("../dotfiles/policy.yaml", POLICY);
    std::fs::remove_file(&policy).unwrap();
    std::os::unix::fs::symlink(&shared, &policy).unwrap();
    approve(&scratch, "npm publish", "--always");
    assert_eq!(before(&scratch, "npm publish >/dev/null"), "");
    assert_eq!(std::fs::read_to_string(shared).unwrap(), POLICY);
    assert_eq!(grants(&scratch).len(), 1);
}

#[test]
fn an_entry_in_the_policy_is_listed_and_revoked() {
    let scratch = project();
    let policy = scratch.home.join("policy.yaml");
    scratch
        .set_policy(&format!("{POLICY}remembered:\n  - {{ rule: delete, agent: a, tool: b.c }}\n"));
    let [grant] = grants(&scratch).try_into().unwrap();
    assert_eq!(grant["holder"], json!(policy));
    scratch.person(&["grants", "revoke", grant["id"].as_str().unwrap()]).ok();
    assert_eq!(std::fs::read_to_string(policy).unwrap(), format!("{POLICY}remembered:\n"));
}

#[test]
fn what_holds_a_secret_is_not_kept() {
    let scratch = project();
    for command in [
        "mysqladmin -pQx7vLm2KtR9w drop shop",
        "sqlplus scott/Qx7vLm2KtR9w@db",
        "nmcli dev wifi connect home password Qx7vLm2KtR9w ifname wlan0",
        "ssh db 'mysqladmin -pQx7vLm2KtR9w drop shop'",
    ] {
        // Each in a session that has not seen the password.
        let question =
            objection(&hook(&scratch, command, json!({ "session_id": command.len().to_string() })));
        assert!(question.contains("sneck approve") && !question.contains("Qx7v"), "{question}");
        let id = scratch.pending_approval()["id"].as_str().unwrap().to_owned();
        scratch.person(&["approve", &id, "--project"]);
    }
    scratch.run(&["checkpoint"]);
    assert_eq!(scratch.files_with("Qx7vLm2KtR9w"), "");
}
