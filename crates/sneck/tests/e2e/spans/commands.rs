use sneck_log::salted_hash;

use super::*;
use crate::support::{Ran, assert_has};

#[cfg(unix)]
#[test]
fn index_then_select_which_notices_a_change() {
    let scratch = shop("");
    assert_has(scratch.run(&["select", "--query", "x"]).stderr, "sneck index");
    assert_has(scratch.run(&["index"]).ok(), "1 file, 12 lines, 2 symbols; 0 skipped, 1 updated");
    assert_has(scratch.run(&["index", "."]).ok(), "0 updated");
    assert_eq!(scratch.run(&["select", "--anchor", "fraud_score"]).ok(), "src/billing.py:8-12\n");
    let status = scratch.command("git").args(["status", "--short"]).output().unwrap();
    assert_eq!(status.stdout, b"?? src/\n");

    scratch.write("src/billing.py", UNSERVED);
    let stale =
        scratch.run(&["select", "--query", "who counts chargebacks", "--budget", "3", "--json"]);
    assert_has(&stale.stderr, "stale");
    assert_eq!(stale.json_lines()[0]["span"], "src/billing.py:1-3");
    assert_eq!(scratch.run(&["select", "--anchor", "apply_discount"]).code, 1);
    assert_eq!(scratch.run(&["select"]).code, 2);
}

#[test]
fn the_index_is_found_from_any_folder_of_its_project() {
    let scratch = shop("");
    let run_in = |folder: &str, arguments: &[&str]| {
        let mut command = scratch.sneck(arguments);
        Ran::from(command.current_dir(scratch.project.join(folder)).output().unwrap())
    };
    let select =
        |folder, index| run_in(folder, &["select", "--anchor", "fraud_score", "--index", index]);
    assert_has(select("..", "project").stderr, "there is no index at");
    scratch.run(&["index"]).ok();
    for (folder, index) in [("src", "."), ("..", "project"), (".", "src"), (".", ".sneck-index")] {
        assert_eq!(select(folder, index).ok(), "src/billing.py:8-12\n", "{index} from {folder}");
    }
    scratch.write("other.py", "pass\n");
    assert_has(
        run_in("src", &["index"]).ok(),
        "2 files, 13 lines, 2 symbols; 0 skipped, 1 updated",
    );
    for (folder, options) in [("src", &[][..]), ("..", &["--index", "project"])] {
        let mut server = scratch.sneck(&["mcp", "context"]);
        server.args(options).current_dir(scratch.project.join(folder));
        let answer = ask(&mut Door::start(server), "fraud_score");
        assert_eq!(answer["spans"][0]["span"], "src/billing.py:8-12");
    }
    assert!(!scratch.project.join("src/.sneck-index").exists());
    assert_has(scratch.run(&["index", "--out", "src"]).stderr, "src is a directory");

    scratch.write("vendor/.git/HEAD", "");
    assert_has(select("vendor", ".").stderr, "there is no index at");
}

#[test]
fn a_span_must_name_an_indexed_file() {
    let scratch = shop("");
    scratch.run(&["index", "--out", "code.idx"]).ok();
    assert_has(scratch.run(&["index", "--out", "code.idx"]).ok(), "0 skipped, 0 updated");
    let serve =
        |span| scratch.run(&["serve", "--index", "code.idx", "--served-span", span, "--", "true"]);
    let unknown = serve("src/other.py:1-5");
    assert_eq!(unknown.code, 1);
    assert_has(unknown.stderr, "src/other.py is not an indexed file");
    assert_eq!(serve("src/billing.py:5-1").code, 2);
    assert_has(
        context(&scratch).refused("code_context", json!({ "query": "../x.py:1-2" })),
        "not an indexed",
    );
}

#[test]
fn a_receipt_verifies_offline_and_the_log_names_its_binding() {
    let scratch = shop("");
    let mut chat = scratch.serve_plain("chat", &[], &["post_message"]);
    chat.allowed("post_message", json!({ "text": "before" }));
    let answer = ask(&mut context(&scratch), "how is a coupon applied?");
    assert_eq!(
        answer["spans"],
        json!([{ "span": "src/billing.py:1-5", "symbol": "apply_discount", "text": SERVED }])
    );
    assert!(answer["tokens"]["saved"].as_u64().unwrap() > 50);
    let receipt = answer["receipt"].to_string();
    chat.allowed("post_message", json!({ "text": receipt }));

    let (key, auditor) = (scratch.run(&["keygen"]).ok(), Scratch::new());
    let verify = |text: &str| {
        auditor.write("receipt.json", text);
        auditor.run(&["verify", "--file", "receipt.json", "--pubkey", key.trim()])
    };
    let verified = verify(&receipt).ok();
    assert!(verified.starts_with("VERIFIED"));
    assert_has(
        verified,
        &format!("{}  src/billing.py:1-5", salted_hash(&[], &[SERVED.as_bytes()])),
    );
    let forged = verify(&receipt.replace("\"last\":5", "\"last\":12"));
    assert!(forged.code == 1 && forged.stdout.starts_with("FAILED"), "{}", forged.stdout);

    scratch.run(&["verify"]).ok();
    let sql = rusqlite::Connection::open(scratch.home.join("sneck.db")).unwrap();
    let query = "SELECT leaf ->> 'binding', salt FROM records JOIN payloads USING (seq)
                 WHERE leaf ->> 'tool' = 'chat.post_message' ORDER BY seq";
    let mut query = sql.prepare(query).unwrap();
    let leaves: Vec<(Option<String>, Vec<u8>)> =
        query.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    let root = answer["receipt"]["binding"].as_str().unwrap();
    let root: Vec<u8> =
        (0..32).map(|at| u8::from_str_radix(&root[2 * at..][..2], 16).unwrap()).collect();
    assert_eq!(leaves[0].0, None);
    assert_eq!(leaves[1].0, Some(salted_hash(&leaves[1].1, &[&root])));
}

#[test]
fn the_policy_decides_which_files_are_served() {
    let scratch = shop("rules: [{ name: no-vault, verdict: deny, paths: ['~/project/vault/**'] }]");
    scratch.write("vault/billing.py", UNSERVED);
    let mut context = context(&scratch);
    let answer = ask(&mut context, "fraud_score");
    assert_eq!(answer["spans"].as_array().unwrap().len(), 1);
    assert_eq!(answer["spans"][0]["span"], "src/billing.py:8-12");
    assert_eq!(answer["files_withheld_by_policy"], 1);
    ask(&mut context, "delete from orders, or drop table coupon");
    assert_has(context.refused("code_context", json!({ "query": "x", "budget": -1 })), "`budget`");

    scratch.set_policy(
        "version: 1\nrules: [{ name: no-context, verdict: deny, tools: ['context.*'] }]",
    );
    assert_has(context.refused("code_context", json!({ "query": "fraud_score" })), "no-context");
}
