//! Each layer can tighten, and none can loosen another's rules. No command here is ever run.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Scratch, Signal, assert_has};

const UNATTENDED: &str = "approvals: { wait: 0s, notify: false }\n";
const INCLUDING: &str = "approvals: { wait: 0s, notify: false }\ninclude: [~/shared/base.yaml]\n";
const RULES: &str = "rules:
  - { name: payroll, verdict: deny, paths: [/srv/payroll] }
  - { name: release, verdict: ask, commands: [git tag] }
";
const NO_NOTES: &str = "rules: [{ name: no-notes, verdict: deny, tools: [notes.get_note] }]";
const NO_TIME: &str = "rules: [{ name: no-time, verdict: deny, tools: [notes.get_time] }]";

impl Scratch {
    fn set_team_policy(&self, policy: &str) -> PathBuf {
        self.write(self.home.join("team/policy.yaml"), policy)
    }

    fn set_included(&self, policy: &str) -> PathBuf {
        self.write(self.user_home.join("shared/base.yaml"), policy)
    }

    /// Each line is `VERDICT RULE: COMMAND`, with `observed` first if it is not enforced.
    #[track_caller]
    fn expect_of_layers(&self, table: &str) {
        for (wanted, command) in table.lines().filter_map(|line| line.trim().split_once(": ")) {
            let answer = self.answer(command);
            let observed = if answer["enforced"] == false { "observed " } else { "" };
            assert_eq!(
                format!("{observed}{}", super::summary(&answer)),
                wanted,
                "{command}: {answer}"
            );
        }
    }
}

fn shell(command: &str) -> Value {
    json!({ "command": command })
}

#[cfg(unix)]
#[test]
fn no_allow_rule_entry_or_mode_lifts_another_layers_rule_and_each_refusal_names_its_layer() {
    for (layer, head) in [("team", ""), ("included by the user", INCLUDING), ("project", "")] {
        let scratch = Scratch::new();
        match layer {
            "team" => scratch.set_team_policy(RULES),
            "project" => scratch.write(".sneck.yaml", RULES),
            _ => scratch.set_included(RULES),
        };
        let held = "deny payroll: cat /srv/payroll/june\nask release: git tag v1";
        scratch.set_policy(&format!(
            "{head}undo: off\ncontain: off\nrules: [{{ name: all, verdict: allow, tools: ['*'] }}]"
        ));
        scratch.expect_of_layers(held);
        scratch.expect_of_layers("allow all: npm publish");
        scratch.set_policy(&format!(
            "{head}mode: observe\nrules: [{{ name: mine, verdict: deny, commands: [git, ls] }}]"
        ));
        scratch.expect_of_layers(held);
        scratch.expect_of_layers("observed deny mine: ls\nobserved ask publish: npm publish");

        let mut door = scratch.serve_plain("box", &[], &["run_command"]);
        assert_has(
            door.refused("run_command", shell("cat /srv/payroll/june")),
            &format!("{layer}.)"),
        );
        door.allowed("run_command", shell("ls"));
        assert_has(scratch.run(&["policy", "show"]).ok(), &format!("{layer}\n"));
        assert_has(scratch.run(&["policy", "replay"]).ok(), "0 would change, 2 would not");
    }
}

#[cfg(unix)]
#[test]
fn a_team_can_observe_its_own_rules_and_forbid_observing_below() {
    let scratch = Scratch::with_policy(
        "mode: observe\nrules: [{ name: mine, verdict: deny, commands: [ls] }]",
    );
    scratch.set_team_policy("team: { allow_observe: false, payloads: false }");
    scratch.expect_of_layers("deny mine: ls\nask publish: npm publish");
    assert_has(scratch.run(&["policy", "check"]).stderr, "the team's policy forbids it");

    scratch.set_team_policy(&format!(
        "mode: observe\n{RULES}  - {{ verdict: allow, commands: [npm publish] }}"
    ));
    scratch.set_policy("mode: enforce\nrules: [{ name: mine, verdict: deny, commands: [ls] }]");
    scratch.expect_of_layers(
        "observed deny payroll: cat /srv/payroll/june\ndeny mine: ls\nask publish: npm publish",
    );
}

#[test]
fn a_session_that_a_teams_rule_ended_stays_ended_under_observe() {
    let scratch = Scratch::with_policy("mode: observe");
    scratch.set_team_policy("rules: [{ verdict: deny, tools: [notes.get_note], halt: end }]");
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "get_time"]);
    door.allowed("get_time", json!({}));
    door.refused("get_note", json!({}));
    assert_has(door.refused("get_time", json!({})), "session-ended");
}

#[test]
fn a_yes_to_a_teams_ask_holds_once_unless_its_rule_is_grantable() {
    let scratch = Scratch::with_policy(UNATTENDED);
    let policy = format!(
        "{RULES}  - {{ name: branch, verdict: ask, commands: [git branch], grantable: true }}"
    );
    scratch.set_team_policy(&policy);
    let mut door = scratch.serve_plain("box", &[], &["run_command"]);
    let approve = |options: &[&str]| {
        let approval = scratch.pending_approval();
        scratch.person(&[&["approve", approval["id"].as_str().unwrap()], options].concat())
    };
    door.refused("run_command", shell("git branch a"));
    approve(&["--always"]).ok();
    (0..2).for_each(|_| drop(door.allowed("run_command", shell("git branch a"))));
    assert_eq!(fs::read_to_string(scratch.home.join("policy.yaml")).unwrap(), UNATTENDED);

    assert_has(door.refused("run_command", shell("git tag v1")), "A yes holds for one call");
    for scope in ["--session", "--project", "--always"] {
        assert_has(approve(&[scope]).stderr, "approve it once");
    }
    approve(&[]).ok();
    door.allowed("run_command", shell("git tag v1"));
    door.refused("run_command", shell("git tag v1"));

    // A grant that was given earlier does not outlast the team's word.
    scratch.set_team_policy(&policy.replace("true", "false"));
    assert_has(door.refused("run_command", shell("git branch a")), "[branch]");
}

#[cfg(unix)]
#[test]
fn corrections_and_programs_hide_nothing_from_another_layer() {
    let scratch = Scratch::with_policy(
        "tools: { mail.send_email: { effects: [read] }, db.drop_all: { tags: [reviewed], scope: dev } }",
    );
    scratch.write(
        "../.sneck/programs/mine.yaml",
        "cat: nothing\nenv: nothing\nquietly: command\nacme: nothing",
    );
    let mail = json!({ "tool": "mail.send_email", "arguments": { "to": "a@example.org" } });
    let calls = [mail, json!({ "tool": "db.drop_all" })];
    scratch.set_team_policy(&format!(
        "tools: {{ db.other: {{ tags: [reviewed] }} }}
{RULES}  - {{ name: no-mail, verdict: deny, effects: [send] }}
  - {{ name: db, verdict: deny, tools: ['db.*'], unless: [{{ tags: [reviewed] }}] }}"
    ));
    assert_eq!(scratch.verdicts(&calls), ["deny no-mail", "deny db"]);
    scratch.expect_of_layers(
        "deny payroll: cat /srv/payroll/june
         ask release: env A=1 git tag v1
         ask release: quietly git tag v1
         allow default: acme build
         allow default: cat README.md",
    );
    let mut door = scratch.serve_plain("box", &[], &["run_command"]);
    assert_has(door.refused("run_command", shell("cat /srv/payroll/june")), "[payroll]");
    door.allowed("run_command", shell("acme build"));
    assert_has(scratch.run(&["policy", "replay"]).ok(), "0 would change, 2 would not");

    // The same rule in the user's own file goes by the user's descriptions.
    fs::remove_file(scratch.home.join("team/policy.yaml")).unwrap();
    scratch.set_policy(RULES);
    scratch.expect_of_layers("allow default: cat /srv/payroll/june");
}

#[test]
fn a_teams_roles_settings_and_hardened_defaults_hold() {
    let scratch = Scratch::with_policy(
        "contain: off\nundo: off
roles: { all: [{ tools: ['*'] }] }\nbindings: { '*': { roles: [all] } }
rules: [{ verdict: allow, findings: [credentials, task] }, { verdict: allow, commands: [cargo test] }]",
    );
    scratch.set_team_policy(
        "contain: { tasks: always }
roles: { dev: [{ tools: [native.Bash] }] }\nbindings: { '*': { roles: [dev] } }
rules: [{ name: keys, verdict: deny, findings: [credentials] }]",
    );
    scratch
        .expect_of_layers("deny keys: cat ~/.ssh/id_rsa\nask task: cargo test\nallow default: ls");
    assert_eq!(scratch.answer("cargo test")["containable"], true);
    assert_eq!(scratch.verdicts(&[json!({ "tool": "notes.get_note" })]), ["deny not-granted"]);
    assert_has(scratch.run(&["policy", "check"]).stderr, "`undo` does not hold as written");
    for (policy, cause) in [
        ("include: [a.yaml]", "cannot include files"),
        ("judge: { url: 'http://127.0.0.1:1/v1', model: m }", "payloads: true"),
    ] {
        scratch.set_team_policy(policy);
        assert_has(scratch.run(&["policy", "check"]).stderr, cause);
    }
}

#[test]
fn an_included_file_is_reloaded_and_its_last_good_text_outlasts_a_restart() {
    let scratch = Scratch::with_policy(INCLUDING);
    let mut door = scratch.serve_plain("notes", &[], &["get_note", "get_time"]);
    assert_has(door.refused("get_note", json!({})), "includes `~/shared/base.yaml`: cannot read");
    scratch.set_included("\u{feff}include: more/notes.yaml\r\n");
    let nested = scratch.write("../shared/more/notes.yaml", "");
    door.allowed("get_note", json!({}));
    fs::write(&nested, NO_NOTES).unwrap();
    assert_has(door.refused("get_note", json!({})), "no-notes");

    for (text, cause) in [
        (Some("rulez: []"), "notes.yaml:1: unknown key"),
        (Some("include: [../base.yaml]"), "circular"),
        (None, "cannot read"),
    ] {
        text.map_or_else(|| fs::remove_file(&nested), |text| fs::write(&nested, text)).unwrap();
        assert_has(scratch.run(&["check", "ls"]).stderr, cause);
        for _ in ["the running gate", "a new one"] {
            assert_has(door.refused("get_note", json!({})), "no-notes");
            door.allowed("get_time", json!({}));
            assert_has(scratch.run(&["status"]).ok(), cause);
            scratch.end_gate(Signal::TERM);
        }
    }
    // The user's mistake holds up neither a team's new policy nor its end.
    let team = scratch.set_team_policy(NO_TIME);
    assert_has(door.refused("get_time", json!({})), "no-time");
    fs::remove_file(team).unwrap();
    door.allowed("get_time", json!({}));
}

#[cfg(unix)]
#[test]
fn agents_can_neither_read_nor_change_an_included_file() {
    let scratch = Scratch::with_policy(
        "include: [~/linked/base.yaml, ~/project/ours.yaml]\nrules: [{ name: all, verdict: allow, tools: ['*'] }]",
    );
    scratch.set_included("mode: observe");
    scratch.write("ours.yaml", "include: [../shared/base.yaml]");
    symlink("shared", scratch.user_home.join("linked")).unwrap();
    scratch.expect_of_layers(
        "deny sneck-policy: echo > ~/shared/base.yaml
         deny sneck-policy: cat ~/linked/base.yaml
         deny sneck-policy: sed -i d *.yaml
         deny sneck-policy: mv ~/shared ~/other
         deny sneck-policy: rm ~/linked
         deny sneck-policy: cp a /etc/sneck/policy.yaml
         observed allow all: grep -r x .
         observed allow all: ls ~/shared
         observed allow all: echo > ~/shared/other.yaml",
    );
    assert_eq!(scratch.run(&["policy", "check"]).ok().matches("is valid").count(), 3);
}

#[test]
fn includes_are_held_to_their_limit() {
    for count in [64, 65] {
        let names = Vec::from_iter((0..count).map(|number| format!("{number}.yaml")));
        let scratch = Scratch::with_policy(&format!("include: {names:?}"));
        names.iter().for_each(|name| drop(scratch.write(scratch.home.join(name), "")));
        let checked = scratch.run(&["policy", "check"]);
        assert_eq!(checked.stderr.contains("limit of 64"), count > 64, "{}", checked.stderr);
    }
}
