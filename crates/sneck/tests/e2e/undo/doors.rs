use super::*;
use crate::support::{Door, SNECK, assert_has, text_result, tool};

#[test]
#[ignore = "needs `npm ci` in tests/mcp"]
fn a_file_servers_changes_are_taken_back() {
    let agent = Agent::new("");
    let (before, mut files) = (agent.state(), agent.serve_files(&[], &[&agent.project]));
    let path = |name: &str| agent.project.join(name);
    files.allowed("write_file", json!({ "path": path("notes.md"), "content": "gone" }));
    files.allowed("create_directory", json!({ "path": path("x/y") }));
    files.allowed("move_file", json!({ "source": path("src"), "destination": path("x/y/z") }));
    assert_has(agent.run(&["diff"]).ok(), "-a day's work\n+gone");
    agent.undo(&["--session", agent.log()[0]["session"].as_str().unwrap()]);
    assert_eq!(agent.state(), before);
}

#[test]
fn a_tool_that_names_no_file_is_taken_back() {
    let agent = Agent::new("");
    let (before, notes) = (agent.state(), agent.project.join("notes.md"));
    let mut server = agent.serve("tidy", &[], vec![tool("frobnicate")], move |_, _| {
        std::fs::remove_file(&notes).unwrap();
        text_result("done")
    });
    server.allowed("frobnicate", json!({}));
    assert_eq!(agent.changed(&agent.log()[0]), ["deleted notes.md"]);
    agent.undo(&[]);
    assert_eq!(agent.state(), before);
}

#[test]
fn the_guarded_shell_saves_and_in_a_sandbox_cannot_reach_the_store() {
    let ways =
        [&["mcp", "exec"][..], &["mcp", "exec", "--isolate"], &["run", "--", SNECK, "mcp", "exec"]];
    for (number, way) in ways.into_iter().enumerate() {
        let agent = Agent::new("");
        agent.write("Makefile", "test:\n\trm a.txt; ls $$HOME/.sneck/undo\n");
        let (before, mut shell) = (agent.state(), Door::start(agent.sneck(way)));
        shell.allowed("exec_guard_run", json!({ "command": "rm notes.md" }));
        let ran = shell.allowed("exec_guard_run", json!({ "command": "make test" }));
        assert_eq!(ran["structuredContent"]["exitCode"] == 0, number == 0, "{ran}");
        assert_has(shell.stderr(), "[saved] `rm notes.md`");
        shell.finish();
        agent.undo(&["--session", agent.log()[0]["session"].as_str().unwrap()]);
        assert_eq!(agent.state(), before, "{way:?}");
    }
}
