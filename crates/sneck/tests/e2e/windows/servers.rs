//! How servers are started and ended.

use std::fs;

use serde_json::json;

use crate::support::{Door, SNECK, Scratch, assert_has, eventually, is_running, stand_in, text_of};

#[test]
fn a_batch_file_gets_its_arguments_as_they_were_written() {
    let scratch = Scratch::new();
    let launcher = format!("@\"{}\" record %*\r\n", stand_in().display());
    let folder = scratch.write(r"..\my tools\launch.cmd", &launcher).with_file_name("");
    // As beside `npx.cmd`, for Git Bash; and what a repository could bring.
    scratch.write(folder.join("launch"), "#!/bin/sh\n");
    scratch.write("launch.cmd", "@echo planted> planted\r\n");
    let words = ["a b", "", r"C:\My Files\", "x&echo>planted", "a|b", "^1.2", "(c)", "é", "k=v;w"];
    let mut serve = scratch.sneck(&["serve", "--", "launch"]);
    serve.args(words).env("PATH", folder);
    let _door = Door::start(serve);
    eventually("it has run", || {
        fs::metadata(scratch.project.join("recorded.json")).ok().filter(|it| it.len() > 0)
    });
    assert_eq!(scratch.recorded()[0], json!(words));
    assert!(!scratch.project.join("planted").exists());
}

/// With Node's own `npx.cmd`, and a package that is installed in the project.
#[test]
fn a_server_behind_npx_is_wrapped_pinned_and_judged() {
    let scratch = Scratch::new();
    scratch.write("package.json", "{}");
    scratch.write(r"node_modules\.bin\files", "");
    let shim = format!("@\"{}\" mcp sample\r\n", std::path::absolute(SNECK).unwrap().display());
    scratch.write(r"node_modules\.bin\files.cmd", &shim);
    scratch.write(".npmrc", "offline=true\nupdate-notifier=false\n");
    let entry = json!({ "command": "npx", "args": ["--no-install", "files"] });
    let file = scratch.write(".mcp.json", &json!({ "mcpServers": { "files": entry } }).to_string());
    scratch.run(&["register", "--config", ".mcp.json", "--all"]).ok();
    assert_has(scratch.run(&["pins"]).ok(), "files");

    let wrapped: serde_json::Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let entry = &wrapped["mcpServers"]["files"];
    let mut serve = scratch.command(entry["command"].as_str().unwrap());
    serve.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut door = Door::start(serve).greeted();
    scratch.write("notes.md", "on Friday");
    assert_eq!(text_of(&door.allowed("read_file", json!({ "path": "notes.md" }))), "on Friday");
    let key = scratch.home.join("key");
    door.refused("read_file", json!({ "path": key }));
}

#[test]
fn a_door_that_is_killed_takes_its_servers_children_along_and_leaves_the_gate() {
    let scratch = Scratch::new();
    let mut serve = scratch.sneck(&["serve", "--"]);
    serve.arg(stand_in()).arg("parent");
    let mut door = Door::start(serve);
    let child: u32 = eventually("the server has a child", || {
        fs::read_to_string(scratch.project.join("child.pid")).ok()?.parse().ok()
    });
    let gate = eventually("the gate runs", || scratch.gate_pid());
    assert!(is_running(child));
    door.process.kill().unwrap();
    eventually("the child ends", || (!is_running(child)).then_some(()));
    assert!(is_running(gate));
}
