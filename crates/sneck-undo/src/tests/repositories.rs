use super::*;

#[test]
fn saving_writes_nothing_into_the_repository() {
    let bench = Bench::new(REPOSITORY);
    let stamps = || bench.sh("find . -exec stat -c '%n %z' {} + 2>/dev/null || ls -lRT .");
    let before = stamps();
    assert_eq!(bench.act(&[], "true").changes, []);
    assert_eq!(stamps(), before);
}

#[test]
fn a_commit_is_taken_back_beside_what_was_staged_and_packed_since() {
    let bench = Bench::new(REPOSITORY);
    let first = bench.sh("git rev-parse HEAD");
    let action = bench.act(&[], "echo agent >> a; git commit -qam agent");
    assert_eq!(bench.changed(&action), ["Modified .git/refs/heads/main", "Modified a"]);
    bench.sh("echo mine > b; git add b; git pack-refs --all");
    assert_eq!(bench.undo(&[&action]).1, []);
    assert_eq!(bench.sh("git rev-parse HEAD; git status --short"), first + "M  b\n");
}

#[test]
fn a_branch_that_has_moved_since_stays() {
    let bench = Bench::new(REPOSITORY);
    let action = bench.act(&[], "git checkout -qb topic; git rm -q b; git commit -qm agent");
    bench.sh("echo mine >> a; git commit -qam mine");
    let moved = bench.repository();
    assert_eq!(bench.undo(&[&action]).1, [(".git".into(), Left::Repository)]);
    assert_eq!(bench.repository(), moved);

    let branched = bench.act(&[], "git branch other");
    bench.sh("git checkout -q other");
    assert_eq!(bench.undo(&[&branched]).1, [(".git".into(), Left::Repository)]);
}

#[test]
fn a_dropped_stash_comes_back_below_a_newer_one() {
    let bench = Bench::new(&format!("{REPOSITORY}; echo one > b; git stash -qm one"));
    let action = bench.act(&[], "git stash clear; git gc -q --prune=now");
    bench.sh("echo two > b; git stash -qm two");
    assert_eq!(bench.undo(&[&action]).1, []);
    assert_eq!(bench.sh("git show stash@{0}:b stash@{1}:b"), "two\none\n");
}

#[test]
fn a_whole_repository_comes_back_and_a_new_one_goes_unless_it_was_used() {
    let bench = Bench::new(REPOSITORY);
    let before = bench.repository();
    let removed = bench.act(&[".git"], "rm -rf .git");
    let made = bench.act(&[], "git init -qb main; git add .; git commit -qm anew");
    bench.sh("touch a; git status");
    assert_eq!(bench.undo(&[&made]).1, []);
    assert!(!bench.work.join(".git").exists());
    bench.undo(&[&removed]);
    assert_eq!(bench.repository() + &bench.sh("git fsck"), before);

    let made =
        bench.act(&[], "mkdir sub; cd sub; git init -qb main; git commit -qm agent --allow-empty");
    bench.sh("cd sub; git commit -qm mine --allow-empty");
    bench.undo(&[&made]);
    assert_eq!(bench.sh("cd sub; git fsck; git log --format=%s"), "mine\nagent\n");
}

#[test]
fn a_work_tree_takes_back_its_own_commit_and_no_others() {
    let mut bench = Bench::new(&format!("{REPOSITORY}; git worktree add -q ../linked"));
    bench.work.set_file_name("linked");
    let action = bench.act(
        &[],
        "git rm -q b; git commit -qm agent; cd ../work; git rm -q a; git commit -qm other",
    );
    assert_eq!(bench.undo(&[&action]).1, []);
    let both = "git status -s; git log --format=%s; cd ../work; git status -s; git log --format=%s";
    assert_eq!(bench.sh(both), "first\nother\nfirst\n");
}
