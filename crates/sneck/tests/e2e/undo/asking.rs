use super::*;
use crate::support::assert_has;
#[cfg(target_os = "linux")]
use crate::support::is_isolated;

impl Agent {
    /// The hook's verdict and rule, which `check` must give too.
    #[track_caller]
    fn judged(&self, command: &str) -> String {
        let entry = self.around(command, "true").entry;
        let checked: Value =
            serde_json::from_str(&self.run(&["check", "--json", "--", command]).stdout).unwrap();
        assert_eq!(
            (&checked["verdict"], &checked["rule"]),
            (&entry["verdict"], &entry["rule"]),
            "{command}"
        );
        format!("{} {}", entry["verdict"].as_str().unwrap(), entry["rule"].as_str().unwrap())
    }
}

#[test]
fn losing_single_files_runs_and_losing_many_asks() {
    let agent = Agent::new("");
    agent.sh(
        "echo edited | tee -a a.txt src/b.txt ../outside; touch {1..11}.tmp; git branch a-branch",
    );
    let single = [
        "rm notes.md",
        "rm -f notes.md a.txt",
        "git checkout -- a.txt src/b.txt",
        "git checkout a.txt",
        "git checkout HEAD -- ./a.txt",
        "cd src && git restore --staged --worktree b.txt ../a.txt",
        "git rm -f a.txt",
    ];
    single.iter().for_each(|command| assert_eq!(agent.judged(command), "flag saved", "{command}"));
    for command in [
        "rm -rf src",
        "rm *.md",
        "rm {1..11}.tmp",
        "rm ../outside",
        "rm notes.md; git reset --hard",
        "rm .git/HEAD",
        "shred notes.md",
        "git checkout .",
        "git checkout -- . a.txt",
        "git checkout -f a-branch",
        "git restore src",
        "git restore '*.txt'",
        "git clean -fdx",
    ] {
        assert_has(format!("{command}: {}", agent.judged(command)), ": ask");
    }
    let done = agent.bash("rm notes.md");
    let told = format!(
        "sneck: [saved] `rm notes.md` runs, and its files are saved. To take it back: `sneck undo {}`",
        done.seq
    );
    assert_eq!(done.before, json!({ "systemMessage": told }));

    agent.write("notes.md", "again");
    agent.set_policy("undo: off");
    single.iter().for_each(|command| assert_has(agent.judged(command), "ask"));
    assert_has(agent.undo(&[&agent.bash("echo x > a.txt").seq]), "nothing was saved");
}

#[test]
fn a_discard_that_finds_nothing_does_not_ask() {
    let agent = Agent::new("");
    agent.sh("rm notes.md; git branch merged; git commit -qm second --allow-empty; mkdir node_modules; touch node_modules/x");
    agent.sh("git config filter.x.clean 'touch ../ran; cat'; echo '* filter=x' > .git/info/attributes; touch a.txt");
    let discards = [
        "git reset --hard",
        "git checkout .",
        "git clean -fdx",
        "git stash clear",
        "git branch -D merged",
    ];
    discards
        .iter()
        .for_each(|command| assert_eq!(agent.judged(command), "allow default", "{command}"));
    assert!(!agent.user_home.join("ran").exists());
    for command in ["git reset --hard HEAD~1", "echo x > a.txt && git reset --hard"] {
        assert_eq!(agent.judged(command), "ask discard", "{command}");
    }
    agent.sh("git checkout -q merged; git commit -qm own --allow-empty; git checkout -q -");
    agent.sh("echo x >> a.txt; git stash -q; echo x >> a.txt; touch new");
    discards
        .iter()
        .for_each(|command| assert_eq!(agent.judged(command), "ask discard", "{command}"));
}

#[test]
fn a_file_over_the_limit_asks_only_where_it_would_be_lost() {
    let agent = Agent::new("undo: { max_file: 1kB }");
    agent.sh("seq 9999 | tee large src/large");
    for command in ["echo x > large", "cp a.txt large", "rm large"] {
        assert_eq!(agent.judged(command), "ask unsaved", "{command}");
    }
    for command in ["make", "mv large moved", "chmod +x large", "cp large copy"] {
        assert_eq!(agent.judged(command), "allow default", "{command}");
    }
    let done = agent.bash("rm -r src");
    assert_has(done.before.to_string(), "src/large is larger than the limit of 1 kB");
    let said = agent.undo(&[&done.seq]);
    assert_has(&said, "restore  src/b.txt");
    assert_has(said, "leave    src/large");
}

#[cfg(target_os = "linux")]
#[test]
fn with_a_full_disk_a_change_asks_and_a_read_does_not() {
    if !is_isolated() {
        return;
    }
    let agent = Agent::new("");
    agent.sh("mkdir ~/.sneck/undo; mount -t tmpfs -o size=64k tmpfs ~/.sneck/undo; cat /dev/zero > ~/.sneck/undo/filler || true");
    for command in ["echo x > notes.md", "rm notes.md", "make"] {
        let done = agent.around(command, "true");
        assert_eq!(
            (&done.entry["verdict"], &done.entry["rule"]),
            (&json!("ask"), &json!("unsaved")),
            "{command}"
        );
        assert_has(done.before.to_string(), "disk of sneck's home is full");
    }
    assert_eq!(agent.bash("cat notes.md").entry["verdict"], "allow");

    let mut shell = crate::support::Door::start(agent.sneck(&["mcp", "exec"]));
    let mut call = json!({ "command": "rm notes.md" });
    assert_has(shell.refused("exec_guard_run", call.clone()), "[unsaved]");
    let asked = shell.allowed("exec_guard_request_approval", call.clone());
    call["approvalId"] = asked["structuredContent"]["approvalId"].clone();
    agent.person(&["approve", call["approvalId"].as_str().unwrap()]).ok();
    let status = shell
        .allowed("exec_guard_check_approval_status", json!({ "approvalId": call["approvalId"] }));
    call["approvalToken"] = status["structuredContent"]["approvalToken"].clone();
    shell.allowed("exec_guard_run", call);
    assert!(!agent.project.join("notes.md").exists());
    agent.sh("umount -l ~/.sneck/undo");
}

#[test]
fn the_setting_is_read_as_people_write_it_or_refused() {
    let agent = Agent::new("");
    let verdict = |setting: &str| {
        agent.set_policy(&format!("\u{feff}undo: {setting}\r\n"));
        agent.run(&["check", "--", "rm notes.md"])
    };
    for setting in ["on", "true", "", "{}", "{ keep: 2 Weeks, max_size: 1.5 GiB, skip: data }"] {
        assert_has(verdict(setting).stdout, "[saved]");
    }
    for setting in ["off", "Off", "false", "'off'"] {
        assert_has(verdict(setting).stdout, "[delete]");
    }
    for (setting, advice) in [
        ("of", "off"),
        ("{ keep: 14 }", "14d"),
        ("{ max_size: lots }", "5GB"),
        ("{ kep: 1d }", "keep"),
    ] {
        assert_has(verdict(setting).stderr, advice);
    }
}
