use rustix::process::Signal;

use super::*;
use crate::support::{SNECK, assert_has, eventually, signal};

#[test]
fn each_way_to_lose_work_is_taken_back_exactly() {
    let agent = Agent::new("");
    agent.write(".gitignore", ".env\n");
    agent.write(".env", "PORT=1\n");
    agent.write("Makefile", "test:\n\trm .env; echo x > src/new; chmod +x a.txt\n");
    agent.write("../elsewhere.txt", "mine\n");
    agent.sh("echo stashed >> a.txt; git stash -q; echo edited >> a.txt; git diff > p; ln -s notes.md link; mkdir empty");
    let before = agent.state();
    for (command, changed) in [
        ("cp a.txt notes.md", &["modified notes.md"][..]),
        ("mv a.txt notes.md", &["deleted a.txt", "modified notes.md"]),
        ("mv src lib", &["created lib/b.txt", "deleted src/b.txt"]),
        ("echo x > link", &["modified notes.md"]),
        ("sed -i.bak s/day/x/ link", &["modified link", "created link.bak"]),
        ("gzip notes.md", &["deleted notes.md", "created notes.md.gz"]),
        ("git show HEAD:a.txt > a.txt", &["modified a.txt"]),
        ("git apply -R p", &["modified a.txt"]),
        ("mkdir -p x/y && rmdir empty", &["deleted empty", "created x/y"]),
        ("rm *.txt", &["deleted a.txt"]),
        ("make test", &["deleted .env", "modified a.txt", "created src/new"]),
        ("git reset --hard", &["modified a.txt"]),
        ("git stash drop", &["deleted .git/refs/stash"]),
        (
            "git checkout -b topic && git commit -am x",
            &["modified .git/HEAD", "created .git/refs/heads/topic"],
        ),
        ("rm -rf src", &["deleted src/b.txt"]),
    ] {
        let done = agent.bash(command);
        assert_eq!(agent.changed(&done.entry), changed, "{command}");
        agent.undo(&[&done.seq]);
        assert_eq!(agent.state(), before, "{command}");
    }
    agent.undo(&[&agent.bash("git clean -fdx; echo x > ~/elsewhere.txt").seq]);
    assert_eq!(agent.state() + &agent.sh("cat ../elsewhere.txt"), before + "mine\n");
    assert_has(agent.run(&["verify"]).ok(), "VERIFIED");
}

#[test]
fn a_prompt_a_session_and_a_path_are_each_taken_back() {
    let agent = Agent::new("");
    let start = agent.state();
    agent.event("UserPromptSubmit", json!({ "prompt": "one" }));
    agent.bash("sed -i s/^2$/two/ a.txt");
    let first = agent.state();
    agent.event("UserPromptSubmit", json!({ "prompt": "two" }));
    let second = agent.bash("echo x > notes.md; echo x > new.txt");
    agent.bash("sed -i s/^19$/nineteen/ a.txt");
    let (end, session) = (agent.state(), second.entry["session"].as_str().unwrap());

    assert_eq!(agent.run(&["diff", "--stat"]).ok().lines().last(), Some("3 paths changed, +4 -3"));
    agent.write("../patch", &agent.run(&["diff", "--session", session]).ok());
    agent.sh("git apply -R ../patch");
    assert_eq!(agent.state(), start);
    agent.sh("git apply ../patch");
    assert_has(agent.person(&["undo", "--session", session, "--dry-run"]).ok(), "remove   new.txt");
    assert_eq!(agent.state(), end);

    let intent = second.entry["intent"].to_string();
    for which in [&["--prompt"][..], &[&intent], &["--session", session, "--since", &second.seq]] {
        agent.undo(which);
        assert_eq!(agent.state(), first, "{which:?}");
        let undo = agent.log().pop().unwrap();
        assert!(undo["tool"] == "sneck.undo" && undo["outcome"] == "ok", "{undo}");
        agent.undo(&[&undo["seq"].to_string()]);
        assert_eq!(agent.state(), end);
    }
    agent.undo(&["--path", "notes.md"]);
    assert_eq!(agent.sh("cat notes.md new.txt"), "a day's work\nx\n");
    agent.undo(&["--session", session]);
    assert_eq!(agent.state(), start);
}

#[test]
fn what_others_did_stays_and_what_left_the_machine_is_named() {
    let agent = Agent::new("");
    let first = agent.bash("sed -i s/^2$/agent/ a.txt; echo agent > notes.md");
    agent.around("git push origin main", "true");
    let refused = agent.call("Bash", json!({ "command": "make" }));
    agent.event("PreToolUse", refused);
    agent.session.set("second");
    agent.bash("sed -i s/^10$/other/ a.txt");
    agent.sh("echo mine | tee notes.md mine.txt");

    let said = agent.undo(&["--session", first.entry["session"].as_str().unwrap()]);
    for part in [
        "merge    a.txt",
        "leave    notes.md",
        "cannot be taken back: git push origin main",
        "no end on record",
    ] {
        assert_has(&said, part);
    }
    assert_eq!(
        agent.sh("cat a.txt notes.md mine.txt"),
        agent.sh("seq 20 | sed s/^10$/other/; echo mine; echo mine")
    );
}

#[test]
fn an_action_is_taken_back_though_its_end_or_the_gate_was_lost() {
    let agent = Agent::new("");
    let before = agent.state();
    let call = agent.call("Bash", json!({ "command": "make" }));
    agent.event("PreToolUse", call.clone());
    agent.sh("rm notes.md");
    agent.end_gate(Signal::KILL);
    assert_has(agent.undo(&[&agent.log()[0]["seq"].to_string()]), "restore  notes.md");
    agent.sh("rm a.txt");
    agent.event("PostToolUse", call);
    assert_has(agent.changed(&agent.log()[0]).join(", "), "deleted a.txt");
    agent.undo(&[]);
    assert_eq!(agent.state(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn an_undo_that_is_killed_is_finished_by_the_next() {
    let agent = Agent::new("");
    agent.sh("mkdir many; cd many; seq 1500 | xargs touch");
    let before = agent.state();
    let done = agent.bash("rm -rf many");
    let undo = format!("echo $$ > ../pid; exec {SNECK} undo --yes {} > /dev/null", done.seq);
    agent.command("setsid").args(["--fork", "sh", "-c", &undo]).status().unwrap();
    eventually("the undo begins", || agent.project.join("many").exists().then_some(()));
    let pid = agent.sh("cat ../pid").trim().parse().unwrap();
    signal(pid, Signal::KILL);
    eventually("the undo ends", || (!crate::support::is_running(pid)).then_some(()));
    agent.undo(&[&done.seq]);
    assert_eq!(agent.state(), before);
}

#[test]
fn only_a_person_undoes_and_only_after_a_yes() {
    let agent = Agent::new("");
    let done = agent.bash("echo x > notes.md");
    assert_has(agent.run(&["undo", "--yes", &done.seq]).stderr, "[person-only]");
    assert_has(agent.run(&["undo", &done.seq]).stderr, "nothing was changed");
    assert_eq!(agent.around("sneck undo --yes", "true").entry["rule"], "sneck-control");
    assert_eq!(agent.around("sneck diff", "true").entry["verdict"], "deny");
    assert_eq!(agent.sh("cat notes.md"), "x\n");
}

#[cfg(target_os = "linux")]
#[test]
fn saved_content_is_private_and_follows_the_logs_encryption() {
    let agent = Agent::new("");
    agent.write("plan.txt", "Qz7xWp3vKj9m");
    let first = agent.bash("cp a.txt plan.txt");
    assert_eq!(agent.sh("find ~/.sneck/undo -perm /077"), "");
    agent.run(&["export", "--out", "../export"]).ok();
    assert_eq!(agent.sh("grep -l Qz7xWp3v ../export ~/.sneck/sneck.db* || true"), "");

    let with_passphrase = |arguments: &str| {
        let command =
            format!("SNECK_PASSPHRASE=sesame setsid --fork {SNECK} {arguments} 2>&1 | cat");
        agent.sh(&command)
    };
    with_passphrase("encryption on");
    agent.write("later.txt", "Hn4bRt8cLs2y");
    let call = agent.call("Bash", json!({ "command": "rm later.txt" }));
    agent.event("PreToolUse", call.clone());
    agent.sh("rm later.txt");
    agent.event("PostToolUse", call);
    assert_eq!(agent.sh("grep -rlE 'Qz7xWp3v|Hn4bRt8c' ~/.sneck || true"), "");
    assert_has(agent.run(&["diff"]).stderr, "SNECK_PASSPHRASE");
    with_passphrase("undo --yes");
    with_passphrase("encryption off");
    agent.undo(&[&first.seq]);
    assert_eq!(agent.sh("cat plan.txt later.txt"), "Qz7xWp3vKj9mHn4bRt8cLs2y");
}

#[test]
fn the_store_is_pruned_to_its_size_and_says_so() {
    let agent = Agent::new("undo: { keep: 14d, max_size: 1MB }");
    let all = [(); 8].map(|()| agent.bash("head -c 200000 /dev/urandom > data"));
    let kilobytes =
        || agent.sh("du -sk ~/.sneck/undo 2>/dev/null | cut -f1").trim().parse::<u64>().unwrap();
    eventually("the store is pruned", || (kilobytes() < 1000).then_some(()));
    let pruned = agent.person(&["undo", "--yes", &all[0].seq]);
    assert_eq!(pruned.code, 1);
    assert_has(pruned.stdout, "no longer kept");
    assert_has(agent.undo(&[&all[7].seq]), "restore  data");
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_command_overwrites_without_naming_it_is_saved_too() {
    let agent = Agent::new("");
    agent.sh(r"mkdir t; echo t > t/b.txt; echo mine > src/b.txt; echo old | tee notes.md~ a.txtbak $'\xff.txt'");
    let before = agent.state();
    for command in [
        "cp -rT t src",
        "cp -b a.txt notes.md",
        "sed -ibak s/1/2/ a.txt",
        "sed -i s/old/new/ *.txt",
        r"echo x > $'\xff.txt'",
    ] {
        let done = agent.bash(command);
        assert_ne!(agent.state(), before, "{command}");
        agent.undo(&[&done.seq]);
        assert_eq!(agent.state(), before, "{command}");
    }
}

#[test]
fn the_only_copy_of_a_moved_file_stays() {
    let agent = Agent::new("undo: { max_file: 1KB }");
    agent.sh("seq 2000 > big");
    let (large, small) = (agent.bash("mv big b2"), agent.bash("mv notes.md n2"));
    agent.write("notes.md", "anew");
    for done in [large, small] {
        agent.person(&["undo", "--yes", &done.seq]);
    }
    assert_eq!(agent.sh("tail -n1 b2; cat n2 notes.md"), "2000\na day's work\nanew");
}

#[test]
fn a_worktree_that_was_committed_in_stays_whole() {
    let agent = Agent::new("");
    let added = agent.bash("git worktree add wt");
    agent.sh("cd wt; echo c > c; git add c; git commit -qm mine");
    agent.person(&["undo", "--yes", &added.seq]);
    assert_eq!(agent.sh("cd wt; git status --short; git log -1 --format=%s"), "mine\n");
}
