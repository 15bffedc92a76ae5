//! What is not in doubt asks nobody.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use super::{after, approve, before, expect, git, hook, objection, project};
use crate::support::{Scratch, assert_has};

struct Server(Child, String);

impl Server {
    fn start(scratch: &Scratch, folder: &str) -> Self {
        let listen = r#"$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1"); $| = 1; print $s->sockport, "\n"; <STDIN>"#;
        let mut perl = scratch.command("perl");
        perl.args(["-MIO::Socket::INET", "-e", listen]).current_dir(scratch.user_home.join(folder));
        let mut child = perl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, format!("curl -X POST -d a=1 http://localhost:{port}/api"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.0.wait().unwrap();
    }
}

#[test]
fn a_post_goes_unasked_only_to_the_sessions_own_server() {
    let scratch = project();
    let (own, other) = (Server::start(&scratch, "project"), Server::start(&scratch, "."));
    assert_has(before(&scratch, &own.1), "[upload]");
    before(&scratch, "npm run dev &");
    assert_eq!(before(&scratch, &format!("{} -s", own.1)), "");
    assert_has(before(&scratch, &other.1), "[upload]");
    assert_has(before(&scratch, &format!("{} https://example.com", own.1)), "[upload]");

    approve(&scratch, &other.1, "--session");
    let third = Server::start(&scratch, ".");
    assert_eq!(before(&scratch, &format!("{} -s", other.1)), "");
    assert_has(before(&scratch, &third.1), "[upload]");
}

#[test]
fn a_host_in_the_users_ssh_configuration_is_no_strangers_idea() {
    let scratch = project();
    scratch
        .write("../.ssh/config", "\u{feff}Include config.d/*\r\nHost *.example\r\n  User me\r\n");
    scratch.write("../.ssh/config.d/work", "host=web # ours\n  HostName web1.corp.example\n");
    before(&scratch, "curl https://status.example");
    after(&scratch, "curl https://status.example", "Down: web1.corp.example and web2.corp.example");
    let (own, other) = (
        before(&scratch, "ssh web1.corp.example uptime"),
        before(&scratch, "ssh web2.corp.example uptime"),
    );
    assert!(own.contains("[upload]") && !own.contains("untrusted"), "{own}");
    assert_has(other, "untrusted-destination");
}

#[test]
fn other_worktrees_and_given_folders_count_as_the_workspace() {
    let scratch = project();
    scratch.set_policy(
        "rules: [{ name: frozen, verdict: ask, effects: [write], paths: ['./migrations/**'] }]",
    );
    git(&scratch, "worktree add -q ../second");
    git(&scratch, "init -q ../other");
    scratch.write(
        "../posing/.git",
        &format!("gitdir: {}/.git/worktrees/second", scratch.project.display()),
    );
    scratch.write("../second/draft.txt", "a");
    scratch.write("../library/a.txt", "a");
    scratch.write("../.config/a.txt", "a");
    let settings = json!({ "permissions": { "additionalDirectories": ["../library", "~", "/", "~/.config", "/usr"] } });
    scratch.write(".claude/settings.local.json", &format!("\u{feff}{settings}"));
    expect(
        &scratch,
        "runs echo a > ../second/src/a.rs
         runs cd ../second && cargo test && git commit -am a
         runs rm ../second/draft.txt
         runs sed -i s/a/b/ ~/library/a.txt
         asks rm -rf ../second
         asks echo a > ../second/migrations/1.sql
         asks echo a > ../second/.claude/settings.json
         asks echo a > ../other/a.rs
         asks echo a > ../posing/a.rs
         asks echo a > ~/.config/a.txt
         asks echo a > /usr/a.txt
         asks echo a > ~/a.txt",
    );
    let write = |file: &str| format!("echo a > {}/{file}", scratch.user_home.display());
    let from_second = json!({ "cwd": scratch.user_home.join("second") });
    assert_eq!(objection(&hook(&scratch, &write("project/a.rs"), from_second)), "");
    assert_eq!(scratch.run(&["check", "--agent", "codex", "--", &write("library/b")]).code, 1);
}

#[test]
fn what_an_approved_call_made_is_the_sessions_to_change_and_delete() {
    let scratch = project();
    assert_has(before(&scratch, "echo a > ~/report.txt"), "[write-outside]");
    scratch.write("../report.txt", "a");
    assert_has(before(&scratch, "echo b >> ~/report.txt"), "[write-outside]");
    after(&scratch, "echo a > ~/report.txt", "");
    assert_eq!(
        before(&scratch, "echo c >> ~/report.txt") + &before(&scratch, "rm ~/report.txt"),
        ""
    );

    scratch.write("../older.txt", "a");
    before(&scratch, "echo a >> ~/older.txt");
    after(&scratch, "echo a >> ~/older.txt", "");
    assert_has(before(&scratch, "rm ~/older.txt"), "[delete]");
}
