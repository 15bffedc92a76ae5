//! A rule on a folder, in front of the reference filesystem server.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Scratch, assert_has, text_of};

#[test]
#[ignore = "needs `npm ci --ignore-scripts` in tests/mcp"]
fn a_rule_on_a_folder_stops_every_tool_that_could_reach_it() {
    let scratch = Scratch::with_policy(
        "rules: [{ name: vault, verdict: deny, paths: [~/project/data/vault] }]",
    );
    let (secret, open) =
        (scratch.write("data/vault/pay.txt", "payroll"), scratch.write("open.txt", "hello"));
    let (vault, parent, link) =
        (secret.parent().unwrap(), scratch.project.join("data"), scratch.project.join("link"));
    std::os::unix::fs::symlink(&secret, &link).unwrap();
    let mut door = scratch.serve_files(&["--server-name", "files"], &[&scratch.project]);

    let listed = door.listed_tools();
    let mut untried: BTreeSet<_> =
        listed.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    for (tool, arguments) in [
        ("read_file", json!({"path": link})),
        ("read_text_file", json!({"path": "data/x/../vault/pay.txt"})),
        ("read_media_file", json!({"path": "~/project/data/vault/pay.txt"})),
        ("read_multiple_files", json!({"paths": [open, secret]})),
        ("write_file", json!({"path": secret, "content": ""})),
        (
            "edit_file",
            json!({"path": secret, "edits": [{"oldText": "pay", "newText": ""}], "dryRun": true}),
        ),
        ("create_directory", json!({"path": vault.join("new")})),
        ("list_directory", json!({"path": vault})),
        ("list_directory_with_sizes", json!({"path": vault})),
        ("directory_tree", json!({"path": scratch.project})),
        ("search_files", json!({"path": parent, "pattern": "**/*"})),
        ("get_file_info", json!({"path": secret})),
        ("move_file", json!({"source": parent, "destination": scratch.project.join("moved")})),
        ("move_file", json!({"source": open, "destination": vault.join("in.txt")})),
    ] {
        assert_has(door.refused(tool, arguments), "[vault]");
        untried.remove(tool);
    }
    assert_eq!(untried, ["list_allowed_directories"].into());
    assert_eq!(text_of(&door.allowed("read_text_file", json!({"path": open}))), "hello");
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "payroll");
}
