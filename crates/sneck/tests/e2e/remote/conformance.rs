//! The official conformance suite and Inspector, directly and through sneck.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::{Listening, TOKEN, node, remote_file};
use crate::support::{Ran, SNECK, Scratch, assert_has};

const SUITE: &str = "node_modules/.bin/conformance";

/// Each scenario's checks, as `STATUS id`. Those that only narrate are left out.
fn checks(results: &Path) -> BTreeMap<String, Vec<String>> {
    let scenario = |folder: std::fs::DirEntry| {
        let name = folder.file_name().into_string().unwrap();
        let text = std::fs::read(folder.path().join("checks.json")).unwrap();
        let checks: Vec<Value> = serde_json::from_slice(&text).unwrap();
        let judged = checks.iter().filter(|check| check["status"] != "INFO");
        let lines =
            judged.map(|check| format!("{} {}", check["status"], check["id"]).replace('"', ""));
        (name[..name.len() - "-2026-07-28T00-00-00-000Z".len()].to_owned(), lines.collect())
    };
    std::fs::read_dir(results).unwrap().flatten().map(scenario).collect()
}

fn is_transparent(revision: &str, passes: usize) {
    let scratch = Scratch::with_policy(
        "rules: [{ name: suite, verdict: allow, tools: [far.confirm_delete] }]",
    );
    let server = Listening::start(scratch.node("server.mjs", &["http"]));
    // The suite knows the tools by their own names.
    let beside_a_dead_one = json!({
        "first": { "command": "sh", "args": ["-c", "exit 3"] },
        "far": { "command": node(), "args": [remote_file("server.mjs"), "stdio"], "prefix": false },
    });
    let mut hub = scratch.hub(&beside_a_dead_one, &["--port", "0"]);
    hub.stderr(std::process::Stdio::null());
    let fronts = [
        Listening::start(hub),
        scratch.front(&["--url", &server.url]),
        scratch.front(&["--", &node(), &remote_file("server.mjs"), "stdio"]),
    ];
    let run = |url: &str| {
        let results = tempfile::tempdir_in(&scratch.user_home).unwrap();
        let mut suite =
            scratch.node(SUITE, &["server", "--url", url, "--requirements", revision, "-o"]);
        Ran::from(suite.arg(results.path()).output().unwrap()).ok();
        checks(results.path())
    };
    let direct = run(&server.url);
    // The suite skips one check of its own accord, whatever the server.
    let run_checks =
        direct.values().flatten().filter(|it| *it != "SKIPPED tasks-status-notifications");
    assert!(run_checks.clone().all(|check| check.starts_with("SUCCESS")), "{direct:#?}");
    assert_eq!(run_checks.count(), passes);
    for front in &fronts {
        let logged = scratch.log().len();
        let guarded = run(&format!("{}/{TOKEN}", front.url));
        assert!(guarded.keys().eq(direct.keys()) && scratch.log().len() > logged + 15);
        direct.iter().for_each(|(name, checks)| assert_eq!(&guarded[name], checks, "{name}"));
    }
}

#[test]
fn the_suite_cannot_tell_sneck_from_the_server_with_sessions() {
    is_transparent("2025-11-25", 83);
}

#[test]
fn the_suite_cannot_tell_sneck_from_the_server_without_sessions() {
    is_transparent("2026-07-28", 196);
}

/// The suite's own servers listen on every interface, hence the network namespace.
#[test]
#[cfg(target_os = "linux")]
fn the_suites_authorization_servers_accept_sneck_as_a_client() {
    let scratch = Scratch::new();
    let client = shlex::try_join([&*node(), &remote_file("client.mjs"), SNECK]).unwrap();
    let mut suite = scratch.command("unshare");
    suite.args([
        "-rn",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#,
        "sh",
    ]);
    suite.args([&node(), &remote_file(SUITE), "client", "--suite", "auth", "--timeout", "120000"]);
    assert_has(
        Ran::from(suite.args(["--command", &client]).output().unwrap()).ok(),
        " 0 failed, 0 warnings",
    );
}

#[test]
fn the_inspector_calls_a_tool_in_both_eras() {
    let scratch = Scratch::new();
    let server = Listening::start(scratch.node("server.mjs", &["http"]));
    let front = scratch.front(&["--url", &server.url]);
    for era in ["legacy", "modern"] {
        let mut inspector = scratch.node("node_modules/.bin/mcp-inspector", &["--cli", &front.url]);
        inspector.args([
            "--header",
            &format!("Authorization: Bearer {TOKEN}"),
            "--protocol-era",
            era,
        ]);
        inspector.args([
            "--method",
            "tools/call",
            "--tool-name",
            "test_region",
            "--tool-arg",
            "region=Tromsø",
        ]);
        assert_has(Ran::from(inspector.output().unwrap()).ok(), "In Tromsø");
    }
    assert_eq!(
        scratch.log().iter().filter(|action| action["tool"] == "far.test_region").count(),
        2
    );
}
