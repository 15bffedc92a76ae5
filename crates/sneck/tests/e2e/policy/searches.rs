//! Rules on paths against searches and git. The real programs show what each command can print.

use serde_json::json;

use super::summary;
use crate::support::{Ran, Scratch, assert_has};

/// Each of the files that the rule covers holds `x HIDDEN`, in a commit and in a change since.
fn project(rule_paths: &str, covered: &[&str]) -> Scratch {
    let scratch = Scratch::with_policy(&format!(
        "rules: [{{ name: no, verdict: deny, paths: {rule_paths} }}]"
    ));
    for round in ["committed", "changed"] {
        scratch.write("src/main.rs", &format!("x {round}\n"));
        covered.iter().for_each(|file| drop(scratch.write(file, &format!("x HIDDEN {round}\n"))));
        if round == "committed" {
            scratch.commit(&["."]);
        }
    }
    scratch
}

/// Each command is refused if it prints a covered file, and allowed if it does not.
#[track_caller]
pub(super) fn assert_exact(scratch: &Scratch, commands: &str) {
    let commands: Vec<_> = commands.lines().map(str::trim).collect();
    let lines: Vec<_> = commands.iter().map(|command| json!({ "command": command })).collect();
    for (command, verdict) in commands.iter().zip(scratch.verdicts(&lines)) {
        let ran = Ran::from(scratch.command("bash").args(["-c", command]).output().unwrap());
        assert!(!ran.stdout.is_empty(), "{command}: {}", ran.stderr);
        let expected = if ran.stdout.contains("HIDDEN") { "deny no" } else { "allow default" };
        assert_eq!(verdict, expected, "{command}");
    }
}

#[test]
fn grep_may_search_around_what_a_rule_denies() {
    assert_exact(
        &project("[data/pay]", &["data/pay/a.rs"]),
        "grep -r x .
         grep -rn --exclude-dir=pay x .
         grep -ri x --exclude-dir data
         grep -r --exclude-dir={.git,p*} x .
         grep -r --exclude-dir=data/pay x .
         grep -r --exclude-dir=PAY x .
         grep -r --exclude=pay x .
         grep -r --include='*.rs' x .
         grep -r --group-separator --exclude-dir=pay x .
         POSIXLY_CORRECT=1 grep -r x . --exclude-dir=pay",
    );
    assert_exact(
        &project("['*.pem']", &["a.pem", "b.pem", "src/.c.pem"]),
        "grep -r --include=*.rs x .
         grep -r --include='.*' x .
         grep -r --exclude='*.pem' x .
         grep -r --exclude *.pem -e x
         grep -r --exclude='*.pem' --include='a*' x .
         grep -r --exclude='*.md' --include='*.rs' x .
         grep -r --include='*.rs' --exclude='*.md' x .",
    );
    assert_exact(
        &project("[./notes]", &["notes"]),
        "grep -r --exclude-dir=notes x .
         grep -r --exclude-dir=notes --exclude=notes x .",
    );
}

#[test]
fn ripgreps_globs_count_in_their_order() {
    let scratch = project("[data/pay]", &["data/pay/a.rs"]);
    for (command, expected) in [
        ("rg -n x -g '!pay'", "allow default"),
        ("rg x -g '*.rs' -g '!data/pay/**' .", "allow default"),
        ("rg x --glob='!**/pay/**' data", "allow default"),
        ("rg x -g 'src/**/*.{rs,toml}'", "allow default"),
        ("rg x -g '!pay/**'", "deny no"),
        ("rg x -g '!data/pay/**' -g '*.rs'", "deny no"),
        ("rg x -g '!data/pay/**' ../project", "deny no"),
        ("rg x -g '!pay' --iglob '*'", "deny no"),
        ("rg x -g '!pay' --follow", "deny no"),
        ("rg x -g '!pay' data/pay", "deny no"),
    ] {
        assert_eq!(summary(&scratch.answer(command)), expected, "{command}");
    }
}

#[test]
fn git_is_held_to_the_files_that_it_prints() {
    assert_exact(
        &project("[data/pay]", &["data/pay/a.rs"]),
        "git diff
         git show
         git log -p
         git log -U1 --stat
         git format-patch --stdout --root
         git archive HEAD
         git grep x HEAD
         git grep -e x src
         git grep x -- '*.rs'
         cd src && git diff
         cd src && git show HEAD:data/pay/a.rs
         git log -L1,1:data/pay/a.rs
         git log --oneline
         git diff --stat
         git show --name-only
         git show HEAD:src/main.rs
         git diff src/main.rs
         git log -p -- src
         git log -p --full-diff -- src
         git diff -- . ':!data/pay'
         git show -- ':(exclude)data/'
         git grep x -- ':!pay'
         git diff -- '*.rs'",
    );
}

#[test]
fn only_a_real_path_narrows_git() {
    let scratch = project("[data/pay]", &["data/pay/a.rs"]);
    for name in ["v1.0.0", "1.0", "v2.0.0-beta", "topic", "fix.typo"] {
        assert!(scratch.command("git").args(["branch", name]).status().unwrap().success());
    }
    assert_exact(
        &scratch,
        "git archive --format tar.gz HEAD | gunzip
         git archive --prefix out/ HEAD
         git archive --prefix src/ HEAD src
         git archive -- fix.typo
         git archive --add-file=data/pay/a.rs HEAD src
         git diff HEAD --src-prefix a/
         git diff --src-prefix --stat
         git diff -I foo.bar
         git diff --word-diff-regex src/main.rs
         git diff --word-diff src/main.rs
         git show --dst-prefix src/
         git log -p --src-prefix src/
         git log -p -I src/main.rs
         git log -p src/main.rs
         git log --decorate -p
         git format-patch --stdout --root --subject-prefix src/
         git show :0:data/pay/a.rs
         git show :0:src/main.rs
         git cat-file -p :0:data/pay/a.rs
         git cat-file -p -- HEAD:data/pay/a.rs
         cd data && git show :0:./pay/a.rs
         git log -p --full-diff -- src ':!data/pay'
         git grep x v1.0.0
         git grep x 1.0
         git grep x v2.0.0-beta
         git grep x topic
         git grep -- x topic
         git grep --max-depth 5 x
         git grep x topic src
         git grep -n x src
         git grep x topic -- src
         git diff fix.typo
         git diff fix.typo src/main.rs
         git show HEAD:src/main.rs fix.typo
         git show HEAD:src/main.rs --root fix.typo
         git diff 'HEAD@{0.days.ago}'",
    );
    scratch.write("topic/a", "");
    assert_exact(&scratch, "rm -r topic; git grep x topic");
}

#[test]
fn a_refusal_says_how_to_narrow_the_command_and_that_works() {
    for (paths, covered) in [("[data/pay]", "data/pay/a"), ("[.env, '*.pem']", "src/.env")] {
        let scratch = project(paths, &[covered]);
        let narrowed = |command: &str| {
            let answer = scratch.answer(command);
            let reason = answer["reason"].as_str().unwrap();
            assert_has(reason, "Name narrower paths");
            format!("{command} {}", reason.rsplit('`').nth(1).unwrap())
        };
        ["grep -r x .", "git diff --"]
            .iter()
            .for_each(|command| assert_exact(&scratch, &narrowed(command)));
        for command in ["grep -r x .", "git diff --", "rg x"] {
            assert_eq!(summary(&scratch.answer(&narrowed(command))), "allow default");
        }
    }
}

#[test]
fn the_gate_too_knows_a_rules_folder_from_a_file() {
    let scratch = project("[./pay, ./notes]", &["pay/a", "notes"]);
    let refuses = |command: &str| {
        let event = json!({ "hook_event_name": "PreToolUse", "session_id": "s", "cwd": scratch.project,
            "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": command });
        let ran = scratch.run_with_input(&["hook"], &event.to_string());
        (ran.stdout + &ran.stderr).contains("The rule forbids")
    };
    assert!(refuses("grep -r x . --exclude-dir=pay --exclude-dir=notes"));
    assert!(!refuses("grep -r x . --exclude-dir=pay --exclude-dir=notes --exclude=notes"));
}

#[test]
fn a_listing_that_would_name_what_a_rule_denies_is_refused() {
    let scratch = project("[data/pay]", &["data/pay/HIDDEN.rs"]);
    assert_exact(&scratch, "ls\nls data\nls -R\nls -laR data\nls -R src\nfind .\nfind src");
    assert_has(scratch.run(&["check", "--", "tree"]).stdout, "tags: [listing]");
}

#[test]
fn a_patch_given_to_the_shell_is_judged_by_its_files() {
    let scratch = project("[data/pay]", &["data/pay/a.rs"]);
    let patch = |header: &str| format!("*** Begin Patch\n*** {header}\n+x\n*** End Patch");
    let commands = [
        format!("apply_patch <<'EOF'\n{}\nEOF", patch("Add File: src/new.rs")),
        format!("apply_patch '{}'", patch("Update File: src/main.rs")),
        format!("cd data && apply_patch <<'EOF'\n{}\nEOF", patch("Update File: pay/a.rs")),
        format!("apply_patch '{}'", patch("Update File: src/main.rs\n*** Move to: data/pay/b")),
        format!("apply_patch '{}'", patch("Delete File: src/main.rs")),
        format!("apply_patch <<EOF\n{}\nEOF", patch("Add File: $WHERE")),
        "apply_patch < change.patch".into(),
    ];
    assert_eq!(
        scratch.verdicts(&commands.map(|command| json!({ "command": command }))),
        [
            "allow default",
            "allow default",
            "deny no",
            "deny no",
            "flag saved",
            "ask undescribed",
            "ask undescribed"
        ]
    );
}

#[test]
fn an_agents_search_for_credential_files_asks() {
    let search = |glob| json!({ "tool": "Grep", "arguments": { "pattern": "KEY", "glob": glob } });
    assert_eq!(
        Scratch::new().verdicts(&[".env", "**/*.{pem,key}", "*.rs", "!.env"].map(search)),
        ["ask credentials", "ask credentials", "allow default", "allow default"]
    );
}
