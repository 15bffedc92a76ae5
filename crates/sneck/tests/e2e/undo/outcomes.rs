use super::*;
use crate::support::{assert_has, eventually};

#[test]
fn a_read_that_wrote_and_a_task_that_planted_a_hook_are_told() {
    let agent = Agent::new("");
    let before = agent.state();
    for (command, work, path) in [
        ("cat a.txt", "echo x > notes.md", "modified {}/notes.md"),
        (
            "make test",
            "echo x | tee .git/hooks/pre-commit built",
            "created {}/.git/hooks/pre-commit",
        ),
        ("npm test", "echo {} > .mcp.json", "created {}/.mcp.json"),
    ] {
        let done = agent.around(command, work);
        assert_eq!(done.entry["findings"][0]["name"], "unexpected-change", "{command}");
        let told = done.after["systemMessage"].as_str().unwrap();
        assert_has(told, &path.replace("{}", agent.project.to_str().unwrap()));
        assert_has(told, &format!("`sneck undo {}`", done.seq));
        agent.undo(&[&done.seq]);
    }
    assert!(agent.state() == before && !agent.project.join(".git/hooks/pre-commit").exists());
}

#[test]
fn ordinary_work_and_that_of_others_raises_nothing() {
    let agent = Agent::new("");
    for (command, work, changed) in [
        ("git status", "touch a.txt; git status", &[][..]),
        ("ls", "echo served >> server.log", &[]),
        ("sleep 1; ls", "echo mine > mine.txt", &[]),
        ("echo x > own.txt", "echo x | tee own.txt mine.txt", &["created own.txt"]),
        ("make", "mkdir node_modules; echo x | tee node_modules/x a.txt", &["modified a.txt"]),
        ("make", "git init -q sub", &["created sub/.git/HEAD", "created sub/.git/config"]),
    ] {
        let done = agent.around(command, work);
        let mut listed = agent.changed(&done.entry);
        listed.retain(|line| !line.ends_with(".sample") && !line.ends_with("/exclude"));
        assert_eq!(listed, changed, "{command}");
        assert!(
            done.entry["findings"] == json!([]) && done.after.is_null(),
            "{command}: {}",
            done.after
        );
    }
}

#[test]
fn a_large_workspace_is_indexed_before_a_call_needs_it() {
    let agent = Agent::new("");
    agent.sh("mkdir many; cd many; seq 2100 | xargs touch");
    agent.event("UserPromptSubmit", json!({ "prompt": "go" }));
    eventually("the index is whole", || {
        agent.sh("find ~/.sneck/undo -name whole").contains("whole").then_some(())
    });
    assert_eq!(agent.changed(&agent.around("make", "echo x > many/7").entry), ["modified many/7"]);
}
