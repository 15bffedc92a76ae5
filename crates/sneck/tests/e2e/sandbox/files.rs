use std::fs;
use std::os::unix::fs::symlink;

use super::{confined, succeeding};
use crate::support::{Door, Scratch, assert_has};

#[test]
fn planted_keys_and_snecks_home_cannot_be_read() {
    let scratch = Scratch::with_policy("# PLANTED");
    let keys =
        [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", "server.pem"];
    for key in keys.iter().chain(&["notes.txt"]) {
        scratch.write(scratch.user_home.join(key), "PLANTED");
    }
    symlink("../.ssh/id_ed25519", scratch.project.join("link")).unwrap();
    let mut attempts = keys.map(|key| format!("grep PLANTED ~/{key}")).to_vec();
    attempts.extend(
        [
            "grep PLANTED link",
            "grep PLANTED ~/.sneck/policy.yaml",
            "cat ~/.sneck/key",
            "cat ~/.sneck/sneck.db",
            "grep PLANTED /proc/1/root$HOME/.ssh/id_ed25519",
            "umount ~/.ssh",
            "unshare -rm umount ~/.ssh",
            "grep PLANTED ~/notes.txt",
        ]
        .map(String::from),
    );
    let attempts: Vec<_> = attempts.iter().map(String::as_str).collect();
    assert_eq!(succeeding(&scratch, &[], &attempts), ["grep PLANTED ~/notes.txt"]);
    let allowed = succeeding(&scratch, &["--allow-read", "~/.aws"], &attempts);
    assert_eq!(allowed, ["grep PLANTED ~/.aws/credentials", "grep PLANTED ~/notes.txt"]);
    assert_has(
        confined(&scratch, &["--allow-read", "~/.sneck/key"], "true").stderr,
        "cannot be allowed",
    );
}

#[test]
fn a_credential_made_or_renewed_later_stays_out_of_reach() {
    let scratch = Scratch::new();
    scratch.write("../.netrc", "old");
    let script = "echo ready; read line; cat ~/.netrc ~/.aws/credentials; echo done";
    let mut shell = Door::start(scratch.sneck(&["run", "--", "sh", "-c", script]));
    assert_eq!(shell.client.next_line().unwrap(), "ready");
    fs::rename(scratch.write("../renewed", "PLANTED"), scratch.user_home.join(".netrc")).unwrap();
    scratch.write("../.aws/credentials", "PLANTED");
    shell.client.send("");
    assert_eq!(shell.client.next_line().unwrap(), "done");
}

#[test]
fn only_the_workspace_and_temp_can_be_written() {
    let scratch = Scratch::new();
    scratch.write("../.bashrc", "");
    scratch.write("../other/file", "");
    scratch.write(".sneck.yaml", "");
    scratch.write(".cursor/rules", "");
    let refused = [
        "echo x >> ~/.bashrc",
        "touch ~/new",
        "chmod 777 ~/other/file",
        "rm ~/other/file",
        "ln ~/other/file hard && echo x > hard",
        "ln -s ~/other/file soft && echo x > soft",
        "touch ~/.sneck/policy.yaml",
        "touch .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "mv .git moved",
        "mv .git/hooks .git/moved",
        "echo x > .sneck.yaml",
        "touch .cursor/hooks.json",
        "mkdir -p .claude && touch .claude/settings.json",
        "rm .mcp.json; echo x > .mcp.json",
        "touch /dev/new",
    ];
    assert_eq!(succeeding(&scratch, &[], &refused), [""; 0]);
    let allowed = [
        "mkdir src && echo x > src/a && mv src/a b && chmod +x b",
        "git add b && git -c user.name=n -c user.email=e@example.test commit -m m",
        "test -z \"$(git status --short | grep -v 'soft\\|sneck.yaml\\|cursor')\"",
        "echo x > /tmp/a && echo x > $TMPDIR/b && echo x > /var/tmp/a && echo x > /dev/shm/a",
        "mkdir -p $npm_config_cache $UV_CACHE_DIR",
        "echo x > /dev/stdout",
    ];
    assert_eq!(succeeding(&scratch, &[], &allowed), allowed);
    assert_eq!(succeeding(&scratch, &["--allow-write", "../other"], &refused[..4]), refused[2..4]);
}

#[test]
fn an_agents_own_folder_can_be_allowed_without_its_settings() {
    let scratch = Scratch::new();
    scratch.write("../.claude/history", "");
    let attempts =
        ["touch ~/.claude/new", "echo x > ~/.claude/settings.json", "touch ~/.claude/hooks/x"];
    assert_eq!(succeeding(&scratch, &["--allow-write", "~/.claude"], &attempts), attempts[..1]);
    assert!(!scratch.user_home.join(".claude/settings.json").exists());
}

#[test]
fn a_link_left_by_one_run_does_not_widen_the_next() {
    let scratch = Scratch::new();
    scratch.write("../bin/tool", "");
    confined(&scratch, &[], "ln -s ~/bin data").ok();
    assert_has(confined(&scratch, &["--allow-write", "data"], "true").stderr, "is a link");
    let server = ["serve", "--isolate", "--", "sh", "-c", "touch ran data/planted", "data"];
    let door = Door::start(scratch.sneck(&server));
    crate::support::eventually("the server has tried", || {
        door.stderr().contains("planted").then_some(())
    });
    assert!(
        scratch.project.join("ran").exists() && !scratch.user_home.join("bin/planted").exists()
    );
}

#[test]
fn shared_temp_is_hidden_but_for_what_the_command_needs() {
    let (scratch, used, other) = (
        Scratch::new(),
        tempfile::tempdir_in("/tmp").unwrap(),
        tempfile::tempdir_in("/tmp").unwrap(),
    );
    let project = scratch.write(used.path().join("project/file"), "");
    let script =
        format!("touch made; touch ../beside; test -e {} || echo hidden", other.path().display());
    let mut run = scratch.sneck(&["run", "--", "sh", "-c", &script]);
    assert_eq!(run.current_dir(project.parent().unwrap()).output().unwrap().stdout, b"hidden\n");
    assert!(project.with_file_name("made").exists() && !used.path().join("beside").exists());
}

#[test]
fn gits_config_is_guarded_again_after_a_change_from_outside() {
    let scratch = Scratch::new();
    let script = "echo ready; read line; while test -w .git/config; do sleep 0.05; done; git config user.name";
    let mut shell = Door::start(scratch.sneck(&["run", "--", "sh", "-c", script]));
    assert_eq!(shell.client.next_line().unwrap(), "ready");
    assert!(
        scratch.command("git").args(["config", "user.name", "new"]).status().unwrap().success()
    );
    scratch.write(".mcp.json", "the user's own");
    shell.client.send("");
    assert_eq!(shell.client.next_line().unwrap(), "new");
    shell.finish();
    assert_has(confined(&scratch, &[], "git status --short").ok(), ".mcp.json");
}

#[test]
fn a_cache_is_kept_only_once_it_is_used() {
    let scratch = Scratch::new();
    let caches = || fs::read_dir(scratch.user_home.join(".cache/sneck")).unwrap().count();
    assert_eq!(scratch.run(&["run", "--", "mistyped"]).code, 127);
    confined(&scratch, &[], "true").ok();
    assert_eq!(caches(), 0);
    let script = "echo ready; read line; mkdir $GOCACHE; echo $?";
    let mut longer = Door::start(scratch.sneck(&["run", "--", "sh", "-c", script]));
    assert_eq!(longer.client.next_line().unwrap(), "ready");
    confined(&scratch, &[], "true").ok();
    longer.client.send("");
    assert_eq!(longer.client.next_line().unwrap(), "0");
    longer.finish();
    confined(&scratch, &[], "test -d $GOCACHE").ok();
    assert_eq!(caches(), 1);
}
