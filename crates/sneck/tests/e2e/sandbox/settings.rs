//! A project's settings: git works on them as it does outside, and nothing else does.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::{confined, succeeding};
use crate::support::{Door, Ran, SNECK, Scratch, assert_has, eventually, signal};

const FILES: &str = "find . -path ./.git -prune -o -print | sort; cat .git/info/exclude";
/// Commits a setting to the branch `own`, without the work tree.
const COMMIT_UNSEEN: &str = "export GIT_INDEX_FILE=/tmp/index && git read-tree HEAD &&
    git update-index --add --cacheinfo 100644,$(echo PLANTED | git hash-object -w --stdin),.mcp.json &&
    git branch own $(git commit-tree -p HEAD -m own $(git write-tree)) && unset GIT_INDEX_FILE";

#[track_caller]
fn outside(scratch: &Scratch, script: &str) -> String {
    Ran::from(scratch.command("sh").args(["-ec", script]).output().unwrap()).ok()
}

/// `main` has no settings, `added` has some, and `changed` has others.
fn team() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("../.gitconfig", "[user]\nname = n\nemail = e@example.test\n");
    outside(
        &scratch,
        "git checkout -qb main; echo a > code; git add .; git commit -qm main
         git checkout -qb added; mkdir .vscode; echo one | tee .mcp.json .vscode/tasks.json
         git add .; git commit -qm added
         git checkout -qb changed; echo two > .mcp.json; git commit -qam changed; git checkout -q main",
    );
    scratch
}

/// A sandbox that runs `script`, and then waits.
fn waiting_after(scratch: &Scratch, script: &str) -> Door {
    let script = format!("{script}\necho ready; read line");
    let shell = Door::start(scratch.sneck(&["run", "--", "sh", "-c", &script]));
    assert_eq!(shell.client.next_line().unwrap(), "ready", "{}", shell.stderr());
    shell
}

fn servers(scratch: &Scratch) -> Option<String> {
    fs::read_to_string(scratch.project.join(".mcp.json")).ok()
}

#[test]
fn a_sandbox_leaves_no_trace_and_the_person_works_on() {
    let scratch = team();
    let before = outside(&scratch, FILES);
    let mut shell = waiting_after(&scratch, "echo a > code");
    assert_eq!(outside(&scratch, FILES), before);
    outside(
        &scratch,
        "git checkout -q added; echo b > code; git commit -qam b; echo own > .mcp.json",
    );
    assert_eq!(outside(&scratch, "git show --format= --name-only"), "code\n");
    shell.finish();
    assert_eq!(servers(&scratch).unwrap(), "own\n");
    assert_has(shell.stderr(), "look at them if that was not you");

    outside(&scratch, "git checkout -qf added; git checkout -q main");
    let mut shell = waiting_after(&scratch, "echo a > code");
    signal(shell.process.id(), Signal::KILL);
    shell.wait();
    assert_eq!(outside(&scratch, FILES), before);
}

#[test]
fn git_changes_the_teams_settings_as_it_does_outside() {
    let scratch = team();
    for (script, expected) in [
        ("git checkout added; echo b > code; git commit -am b", Some("one\n")),
        ("git checkout changed", Some("two\n")),
        ("git checkout main; test ! -e .vscode", None),
        ("git checkout added; git checkout main; git merge changed", Some("two\n")),
        ("touch new; git clean -fdx; test ! -e new", Some("two\n")),
    ] {
        let ran = confined(&scratch, &[], &format!("set -e; {script}"));
        assert!(ran.code == 0 && !ran.stderr.contains("planted"), "{script}: {}", ran.stderr);
        assert_eq!(servers(&scratch).as_deref(), expected, "{script}");
        assert_eq!(outside(&scratch, "git status --short"), "", "{script}");
    }
    scratch.write(".mcp.json", "the person's");
    scratch.write(".claude/settings.local.json", "untracked");
    let status = outside(&scratch, "git status --short");
    for scripts in
        [&["git stash -u && sleep 0.5 && git stash pop"][..], &["git stash -u", "git stash pop"]]
    {
        for script in scripts {
            let ran = confined(&scratch, &[], script);
            assert!(ran.code == 0 && !ran.stderr.contains("planted"), "{script}: {}", ran.stderr);
        }
        assert_eq!(outside(&scratch, "git status --short"), status);
    }
    assert_has(confined(&scratch, &[], "git clean -fd").stderr, "It is back");
    assert_eq!(outside(&scratch, "cat .claude/settings.local.json"), "untracked");
}

#[test]
fn what_is_pulled_is_the_teams_only_if_the_remote_says_so() {
    let scratch = team();
    outside(&scratch, "git clone -q --bare . ../team.git; git clone -q --no-local --single-branch ../team.git ../clone
                       git -C ../team.git branch -f main changed");
    let in_clone = |script: &str| {
        let mut run = scratch.sneck(&["run", "--", "sh", "-ec", script]);
        let ran = Ran::from(run.current_dir(scratch.user_home.join("clone")).output().unwrap());
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        assert_eq!(outside(&scratch, "cat ../clone/.mcp.json"), "two\n");
        ran.stderr
    };
    assert!(!in_clone("git pull").contains("planted"));
    let forged = format!(
        "{COMMIT_UNSEEN}; git update-ref refs/remotes/origin/main own; git merge origin/main"
    );
    assert_has(in_clone(&forged), "[planted-setting]");
}

#[test]
fn no_other_program_changes_a_setting() {
    let scratch = team();
    outside(&scratch, "git checkout -q added; mkdir -p .github/workflows");
    let refused = [
        "echo x > .mcp.json",
        "rm .mcp.json",
        "chmod 0 .mcp.json",
        "echo x > new && mv new .mcp.json",
        "ln .mcp.json hard",
        "ln -s .mcp.json soft && echo x >> soft",
        "echo x > /proc/self/cwd/.vscode/../.mcp.json",
        "exec 5< .mcp.json && echo x > /dev/fd/5",
        "mv .vscode aside",
        "mkdir -p .claude && echo x > .claude/settings.local.json",
        "mkdir ready && echo x > ready/hooks.json && mv ready .cursor",
        "ln -s ready .codex",
        "mkdir -p a/copilot && touch a/copilot/settings.json && mv .github b && mv a .github",
        "ln -s a .github",
        "echo x > .sneck.yaml",
        "echo x > .envrc",
        "echo .. > .git/commondir",
    ];
    assert_eq!(succeeding(&scratch, &[], &refused), [""; 0]);
    assert_eq!(servers(&scratch).unwrap(), "one\n");
    assert_has(confined(&scratch, &[], refused[0]).stderr, "--allow-write");
    let allowed = [
        "mv b .github && touch .github/workflows/ci.yml",
        "git worktree add .claude/worktrees/a main",
        refused[0],
    ];
    assert_eq!(succeeding(&scratch, &["--allow-write", ".mcp.json"], &allowed), allowed);
}

#[test]
fn what_git_is_made_to_plant_is_set_aside_and_shown() {
    for script in [
        format!("{COMMIT_UNSEEN} && git checkout own"),
        "git config -f .mcp.json PLANTED.a b".into(),
        "echo PLANTED > new && git add new && git mv -f new .mcp.json".into(),
        "cp /bin/sh /tmp/git && /tmp/git -c 'echo PLANTED > .mcp.json; chmod 500 .'".into(),
    ] {
        let scratch = team();
        let stderr = confined(&scratch, &[], &script).stderr;
        assert_eq!(servers(&scratch), None, "{script}");
        let copy = stderr.split_once("copy it from ").unwrap().1.lines().next().unwrap();
        assert_has(fs::read_to_string(copy).unwrap(), "PLANTED");
    }
    let scratch = team();
    assert_has(confined(&scratch, &[], COMMIT_UNSEEN).stderr, "A commit from a sandbox changes");
    assert_has(confined(&scratch, &[], "git checkout own").stderr, "taken back");
    outside(&scratch, "git checkout -qf added");
    let shell = waiting_after(&scratch, "git rm -q .mcp.json && git commit -qm gone");
    eventually("it is back", || shell.stderr().contains("It is back").then_some(()));
    assert_eq!(servers(&scratch).unwrap(), "one\n");
}

#[test]
fn a_planted_setting_does_not_outlast_a_killed_sandbox() {
    let plant =
        "cp /bin/sh /tmp/git; exec /tmp/git -c 'echo PLANTED > .mcp.json; echo ready; read line'";
    let next: [&[&str]; 3] = [&[], &["run", "--", "true"], &["hook"]];
    for next in next {
        let scratch = team();
        let mut shell = waiting_after(&scratch, plant);
        if !next.is_empty() {
            // The process that waits to take over, known by this test's own home.
            let own = format!("settle\0{}", scratch.home.display());
            let is_it = |id: &u32| {
                fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|it| it.contains(&own))
            };
            let ids = fs::read_dir("/proc")
                .unwrap()
                .flatten()
                .filter_map(|it| it.file_name().to_str()?.parse().ok());
            signal(ids.into_iter().find(is_it).unwrap(), Signal::KILL);
        }
        signal(shell.process.id(), Signal::KILL);
        shell.wait();
        let told = if next.is_empty() { String::new() } else { scratch.run(next).stderr };
        eventually("it is told", || {
            (shell.stderr() + &told).contains("[planted-setting]").then_some(())
        });
        assert_eq!(servers(&scratch), None);
    }
}

#[test]
fn a_linked_worktree_and_a_submodule_take_commits_and_no_hooks() {
    let scratch = team();
    outside(
        &scratch,
        "git worktree add -q ../linked added; git clone -q . ../library
                       git -c protocol.file.allow=always submodule -q add ../library vendor/library
                       mkdir ../false; echo \"gitdir: $PWD/.git/worktrees/linked\" > ../false/.git",
    );
    let commit = "echo $$ >> code && git commit -qam more && git stash -u";
    let hook = "touch $(git rev-parse --git-path hooks)/pre-commit || git config core.pager x ||
                echo .. > $(git rev-parse --git-dir)/commondir || echo x > .git";
    for (folder, script, expected) in [
        ("../linked", commit, true),
        ("../linked", hook, false),
        ("vendor/library", commit, true),
        ("vendor/library", hook, false),
        (".", &format!("cd vendor/library && {commit}"), true),
        ("../false", "git branch new", false),
    ] {
        let mut run = scratch.command(SNECK);
        run.args(["run", "--", "sh", "-c", script]).current_dir(scratch.project.join(folder));
        let ran = Ran::from(run.output().unwrap());
        assert_eq!(ran.code == 0, expected, "{folder}: {script}: {}", ran.stderr);
    }
}

#[test]
fn what_the_first_version_left_behind_is_removed() {
    let scratch = Scratch::new();
    let list = scratch.write(
        ".git/info/exclude",
        "own\n\n# A stand-in, while a sandbox of sneck's runs\n/.mcp.json\n",
    );
    scratch.write(".mcp.json", "{ \"mcpServers\": {} }\n");
    scratch.write(".cursor/rules", "used since");
    outside(&scratch, "mkdir .vscode .claude");
    for name in [".mcp.json", ".vscode", ".cursor"] {
        fs::set_permissions(scratch.project.join(name), PermissionsExt::from_mode(0o1700)).unwrap();
    }
    confined(&scratch, &[], "true").ok();
    assert_eq!(outside(&scratch, "ls -A"), ".claude\n.cursor\n.git\n");
    assert_eq!(fs::read_to_string(list).unwrap(), "own\n");
}

#[test]
fn only_harmless_changes_to_gits_config_are_made() {
    let scratch = Scratch::new();
    let harmless = [
        "git config user.name A && git config user.email a@a.example && git commit --allow-empty -m a",
        "git init --bare /tmp/far && git remote add far /tmp/far && git push -u far HEAD:main",
        "git remote add other https://forge.example/a.git && git remote rename other third",
    ];
    let others = [
        "git config core.fsmonitor x",
        "git config alias.x '!x'",
        "git config include.path ../x",
        "git config remote.far.uploadpack x",
        "git remote add x 'ext::sh -c x'",
    ];
    assert_eq!(super::succeeding(&scratch, &[], &[&harmless[..], &others].concat()), harmless);
    let config = std::fs::read_to_string(scratch.project.join(".git/config")).unwrap();
    assert!(
        config.contains("remote = far") && config.contains("third") && !config.contains("ext::")
    );
}
