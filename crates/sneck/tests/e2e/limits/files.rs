//! Files that sneck reads.

use serde_json::json;

use super::{MIB, padded};
use crate::remote::mock::Mock;
use crate::support::{Ran, Scratch, assert_has};

/// `ran` ends well within the limit, and says `why` one past it.
#[track_caller]
fn assert_limit(limit: usize, why: &str, ran: impl Fn(usize) -> Ran) {
    ran(limit).ok();
    let Ran { code, stdout, stderr } = ran(limit + 1);
    assert!(matches!(code, 1 | 2), "it ended with {code}: {stderr}");
    assert_has(stdout + &stderr, why);
}

#[test]
fn a_policy_is_held_to_one_size_by_the_gate_and_by_check() {
    for file in ["../.sneck/policy.yaml", ".sneck.yaml"] {
        let with_policy = |bytes| {
            let scratch = Scratch::capped();
            let policy = "rules: [{ name: last, verdict: deny, tools: [notes.get_note] }] #PAD";
            scratch.write(file, &padded(policy, bytes));
            let mut door = scratch.serve_plain("notes", &[], &["get_note"]);
            let refusal = door.refused("get_note", json!({}));
            assert_has(refusal, if bytes > 8 * MIB { "8 MiB" } else { "[last]" });
            scratch.run(&["check", "--", "ls"])
        };
        assert_limit(8 * MIB, "8 MiB", with_policy);
    }
}

#[test]
fn a_policy_of_too_many_parts() {
    let scratch = Scratch::capped();
    let hosts = vec!["a"; 1_000_000].join(",");
    scratch.set_policy(&format!("sandbox: {{ own: {{ allow_hosts: [{hosts}] }} }}"));
    assert_has(scratch.run(&["check", "--", "true"]).stderr, "limit of 1000000");
}

#[test]
fn a_policys_patterns() {
    let scratch = Scratch::capped();
    let check = |patterns: Vec<String>| {
        scratch.set_policy(
            &json!({ "rules": [{ "verdict": "deny", "paths": patterns }] }).to_string(),
        );
        scratch.run(&["check", "--", "true"])
    };
    let path = |bytes| {
        "/a-folder-with-a-name-that-is-long-enough".chars().cycle().take(bytes).collect::<String>()
    };
    let braces = |count| {
        format!("/{{{}}}", Vec::from_iter((0..count).map(|it: usize| format!("{it:x}"))).join(","))
    };
    assert_limit(4096, "4096 bytes", |bytes| check(vec![path(bytes)]));
    assert_limit(126, "126 names", |count| check(vec!["/a".repeat(count)]));
    assert_limit(127, "127 characters", |count| {
        check(vec![format!("/*{}", "a".repeat(count - 1))])
    });
    assert_limit(1024, "1024 patterns", |count| check(vec![braces(count)]));
    // Each comes to a little under 1 MiB.
    assert_limit(8, "8 MiB", |count| {
        check((0..count).map(|it| format!("/{it}{}{}", path(1950), braces(512))).collect())
    });
}

#[test]
fn an_agents_settings() {
    let scratch = Scratch::capped();
    let scan = |file, text: String| {
        scratch.write(file, &text);
        scratch.run(&["scan", "--config", file])
    };
    assert_limit(64 * MIB, "64 MiB", |bytes| {
        scan("servers.json", padded(r#"{"mcpServers":{},"history":"PAD"}"#, bytes))
    });
    assert_limit(128, "128 levels", |levels| {
        let nested = ["[", "]"].map(|bracket| bracket.repeat(levels - 1)).concat();
        scan("servers.yaml", format!("mcp_servers: {{}}\nmore: {nested}\n"))
    });
}

#[test]
fn a_file_of_headers() {
    let (scratch, mock) = (Scratch::capped(), Mock::ordinary());
    assert_limit(MIB, "1 MiB", |bytes| {
        scratch.write("headers", &padded("X-Key: k\n#PAD", bytes));
        scratch.run(&["serve", "--url", &mock.url, "--header-file", "headers"])
    });
}

#[test]
fn a_key_for_spending() {
    assert_limit(MIB, "1 MiB", |bytes| {
        let scratch = Scratch::capped();
        scratch.write("../key", &padded("11".repeat(32) + "PAD", bytes));
        let terms = "--currency USDC --per-payment 1 --rail base-sepolia";
        let init = format!("spend init --principal-out ../principal --wallet-key ../key {terms}");
        scratch.run(&Vec::from_iter(init.split(' ')))
    });
}

#[test]
fn a_line_of_an_export() {
    let scratch = Scratch::capped();
    scratch.serve_plain("notes", &[], &["get_note"]).allowed("get_note", json!({}));
    let export = scratch.run(&["export", "--out", "-"]).ok();
    let (head, rest) = export.split_once('\n').unwrap();
    let (first, rest) = rest.split_once('\n').unwrap();
    assert_limit(64 * MIB, "64 MiB", |bytes| {
        scratch
            .write("export", &format!("{head}\n{}\n{rest}", padded(format!("PAD{first}"), bytes)));
        scratch.run(&["verify", "--file", "export"])
    });
}

#[test]
fn source_code_and_a_budget_of_lines() {
    let scratch = Scratch::capped();
    let comments = &format!("// Nothing{}\n", " ".repeat(200));
    for (name, bytes) in
        [("parsed", MIB), ("text", MIB + 1), ("kept", 8 * MIB), ("skipped", 8 * MIB + 1)]
    {
        let code = format!("fn {name}() {{}}\n{}PAD", comments.repeat(bytes / comments.len() - 1));
        scratch.write(format!("{name}.rs"), &padded(code, bytes));
    }
    let indexed = scratch.run(&["index"]).ok();
    assert_has(&indexed, "3 files");
    assert_has(&indexed, "1 symbol; 1 skipped");
    assert_limit(10_000, "10000", |lines| {
        scratch.run(&["select", "--anchor", "parsed", "--budget", &lines.to_string()])
    });
}
