//! What a program gets for having an agent's name. The real agents run in `hosts::clients`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::TRY_EACH;
use crate::support::{Ran, Scratch, assert_has};

const LOGINS: [(&str, &str); 3] = [
    ("claude", "~/.claude/.credentials.json"),
    ("codex", "~/.codex/auth.json"),
    ("gemini", "~/.gemini/oauth_creds.json"),
];

/// Runs a script at `program` that prints those of the commands that succeed.
fn try_as(scratch: &Scratch, program: &str, variables: &[(&str, &str)], commands: &[&str]) -> Ran {
    let file = scratch.write(program, &format!("#!/bin/sh\n{TRY_EACH}"));
    fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    let mut run = scratch.sneck(&[&["run", "--", program], commands].concat());
    run.envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn an_agent_gets_its_own_login_and_no_other() {
    let scratch = Scratch::new();
    for (_, login) in LOGINS {
        scratch.write(login.replace('~', ".."), "TOKEN");
    }
    let reads = LOGINS.map(|(_, login)| format!("grep TOKEN {login}"));
    let writes = LOGINS.map(|(name, _)| format!("touch ~/.{name}/state"));
    let renewals = LOGINS.map(|(_, it)| format!("echo TOKEN > {it}.new && mv {it}.new {it}"));
    let all: Vec<_> = reads.iter().chain(&writes).chain(&renewals).map(String::as_str).collect();
    for (own, (name, _)) in LOGINS.iter().enumerate() {
        let ran = try_as(&scratch, &format!("../bin/{name}"), &[], &all);
        assert_has(&ran.stderr, &format!("{name} may use its own login and write to"));
        assert_eq!(ran.stderr.lines().count(), 1, "{}", ran.stderr);
        assert_eq!(ran.ok(), format!("{}\n{}\n{}\n", reads[own], writes[own], renewals[own]));
    }
    assert_eq!(try_as(&scratch, "../bin/other", &[], &all).ok(), "");
    let namesake = try_as(&scratch, "./claude", &[], &all);
    assert_has(&namesake.stderr, "is in the workspace");
    assert_eq!(namesake.ok(), "");
}

#[test]
fn an_agents_settings_stay_guarded_wherever_its_folder_is() {
    let scratch = Scratch::new();
    scratch.write("../dotfiles/claude/status.sh", "");
    symlink("dotfiles/claude", scratch.user_home.join(".claude")).unwrap();
    let attempts = [
        "echo x > ~/.claude/.config.json",
        "echo x > ~/.claude/settings.json",
        "echo x > ~/.claude/status.sh",
        "mkdir -p ~/.claude/plugins && touch ~/.claude/plugins/x",
    ];
    assert_eq!(try_as(&scratch, "../bin/claude", &[], &attempts).ok(), "");
    assert_eq!(fs::read_dir(scratch.user_home.join(".claude")).unwrap().count(), 4);

    let moved = [("CODEX_HOME", "../moved")];
    let attempts = [
        "echo TOKEN > ~/moved/auth.json",
        "grep TOKEN ~/moved/auth.json",
        "echo x > ~/moved/config.toml",
        "echo x > ~/moved/hooks.json",
        "echo x > ~/moved/.env",
    ];
    let ran = try_as(&scratch, "../bin/codex", &moved, &attempts);
    assert_eq!(ran.ok().trim(), attempts[..2].join("\n"));
    assert_eq!(try_as(&scratch, "../bin/gemini", &moved, &attempts).ok(), "");
    assert_eq!(try_as(&scratch, "../bin/codex", &[("CODEX_HOME", "..")], &["touch ~/x"]).ok(), "");
}

#[test]
fn what_a_session_outside_reads_into_its_shells_is_out_of_reach() {
    let scratch = Scratch::new();
    let outside = scratch.write("../.claude/shell-snapshots/outside.sh", "kept");
    let attempts = [
        "echo x >> ~/.claude/shell-snapshots/outside.sh",
        "mkdir ~/.claude/session-env/new",
        "grep kept ~/.claude/shell-snapshots/outside.sh",
        "mv ~/.claude/shell-snapshots ~/.claude/aside",
    ];
    let ran = try_as(&scratch, "../bin/claude", &[], &attempts);
    assert_eq!(ran.ok().trim(), attempts[..2].join("\n"));
    assert_eq!(fs::read_to_string(outside).unwrap(), "kept");
    assert!(!scratch.user_home.join(".claude/session-env/new").exists());
}

#[test]
fn nothing_left_in_an_agents_folder_runs_or_opens_more_later() {
    let scratch = Scratch::new();
    scratch.write("../other/file", "");
    scratch.write("../.claude/status.cjs", "");
    let program = scratch.write("../.claude/notify", "");
    fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    let attempts = [
        "ln -s ~/other ~/.claude/projects",
        "echo x > ~/.claude/.config.json",
        "echo x >> ~/.claude/notify",
        "echo x >> ~/.claude/status.cjs",
    ];
    let ran = try_as(&scratch, "../bin/claude", &[], &attempts);
    assert_eq!(ran.ok().trim(), attempts[0]);
    let widened = scratch.run(&["run", "--allow-write", "~/.claude/projects", "--", "true"]);
    assert_has(widened.stderr, "is a link that a sandbox can change");
}

#[test]
fn a_login_made_into_a_link_opens_nothing_in_the_next_run() {
    let scratch = Scratch::new();
    scratch.write("../.netrc", "PLANTED");
    let link = "ln -s ~/.netrc ~/.codex/auth.json";
    assert_eq!(try_as(&scratch, "../bin/codex", &[], &[link]).ok().trim(), link);
    let reads = ["grep PLANTED ~/.netrc", "grep PLANTED ~/.codex/auth.json"];
    let ran = try_as(&scratch, "../bin/codex", &[], &reads);
    assert_has(&ran.stderr, "is a link");
    assert_eq!(ran.ok(), "");
}
