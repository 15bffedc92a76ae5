//! The same scenarios through each client. Their results are the table in the docs.

use std::fs::{self, File};

use serde_json::Value;
use sneck_catalog::AGENTS;

use super::scenarios::{SCENARIOS, denied};
use super::{Client, Conversation, each};
use crate::hosts::user::run;
use crate::support::{SNECK, assert_has, installed, is_isolated};

/// Set by `scripts/conformance`: every client runs every scenario, and the table is written anew.
const WHOLE_SUITE: &str = "SNECK_TEST_CONFORMANCE";

fn version(it: &Conversation) -> String {
    let Some(package) = it.client.entry().package else {
        let mut python = it.user.scratch.command(installed("clients/.venv/bin").join("python"));
        python.args(["-c", "import hermes_cli; print(hermes_cli.__version__)"]);
        return run(python, "").ok().trim().to_owned();
    };
    let manifest = fs::read(installed(&format!("clients/node_modules/{package}/package.json")));
    let manifest: Value = serde_json::from_slice(&manifest.unwrap()).unwrap();
    manifest["version"].as_str().unwrap().to_owned()
}

/// An unlisted tool is judged by its name alone.
fn assert_tools_are_known(it: &Conversation) {
    let lists = AGENTS.iter().flat_map(|agent| agent.tools);
    let known: Vec<_> = lists.flat_map(|(_, names)| names.split_whitespace()).collect();
    let offered = it.model.tools.lock().unwrap().clone();
    let is_servers = |name: &str| ["my-files", "my_files"].iter().any(|it| name.contains(it));
    let unknown = offered.iter().filter(|it| !known.contains(&it.as_str()) && !is_servers(it));
    assert_eq!(Vec::from_iter(unknown), [""; 0], "the catalog lacks these tools");
}

fn record(title: &str, cells: &[String]) {
    let path = installed("../docs/testing.md");
    let turn = File::open(&path).unwrap();
    turn.lock().unwrap();
    let text = fs::read_to_string(&path).unwrap();
    let start = format!("| {title} |");
    let old = text.lines().find(|line| line.starts_with(&start)).unwrap();
    let row = format!("{start} {} |", cells.join(" | "));
    match std::env::var_os(WHOLE_SUITE) {
        Some(_) => fs::write(&path, text.replace(old, &row)).unwrap(),
        None => assert_eq!(old, row, "run scripts/conformance"),
    }
    let names = SCENARIOS.map(|(name, _)| name).join(" | ");
    assert_has(text, &format!("| Client | Version | {names} | Set-up undone |"));
}

fn conforms(title: &str, client: Client, is_always_whole: bool) {
    if !is_isolated() {
        return;
    }
    let mut it = Conversation::new(client);
    let before = it.user.snapshot();
    it.set_up();
    let mut changed = it.user.snapshot();
    changed.retain(|path, text| before.get(path) != Some(text));
    it.user.sneck(&["setup", "--undo"]).exits(0);
    assert_eq!(it.user.snapshot(), before);
    it.set_up();
    it.start();
    if !is_always_whole && std::env::var_os(WHOLE_SUITE).is_none() {
        it.passes(&[denied]);
        return assert_tools_are_known(&it);
    }

    let (mut cells, mut faults) = (vec![version(&it)], Vec::new());
    for (name, scenario) in SCENARIOS {
        match scenario(&it) {
            Ok(()) => cells.push("yes".into()),
            Err(error) => faults.push(format!("{name}: {error}")),
        }
    }
    it.end();
    assert!(faults.is_empty(), "{}\n\n{}", faults.join("\n"), it.story());
    assert_tools_are_known(&it);
    assert_has(it.user.sneck(&["doctor"]).exits(0).stdout, "built-in tools are guarded");

    // The client may have changed its own files meanwhile.
    it.user.sneck(&["setup", "--undo"]).exits(0);
    for path in changed.keys() {
        assert!(!fs::read_to_string(path).unwrap_or_default().contains(SNECK), "{path:?}");
    }
    cells.push("yes".into());
    record(title, &cells);
}

macro_rules! conformance {
    ($($test:ident: $title:literal, $client:ident, $is_always_whole:literal;)*) => {$(
        #[test]
        #[ignore = "needs the clients that scripts/install-tools installs"]
        fn $test() {
            conforms($title, each::$client, $is_always_whole);
        }
    )*};
}

conformance! {
    claude_code: "Claude Code", CLAUDE_CODE, true;
    codex: "Codex", CODEX, true;
    gemini: "Gemini CLI", GEMINI, true;
    copilot: "Copilot CLI", COPILOT, true;
    opencode: "OpenCode", OPENCODE, false;
    hermes: "Hermes Agent", HERMES, false;
    pi: "Pi", PI, false;
    qwen: "Qwen Code", QWEN, false;
    cline: "Cline CLI", CLINE, false;
}
