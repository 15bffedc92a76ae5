//! The agents of a fault run that spend money, several calls at once.
//!
//! A limit that is reached once would be tried once. So whenever one is reached, its owner raises
//! it a little, and no more than that little may be spent before the next time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::thread;

use serde_json::{Value, json};

use super::agents::{POLICY, rounds, try_send};
use super::run::Run;
use crate::remote::{TOKEN, http};
use crate::router::upstream::{self, Upstream};
use crate::spend::seller::{Seller, goods, price};
use crate::support::{Scratch, text_of};

/// In USDC or dollars. Each payment and each model call costs one.
const RAISE: usize = 3;
const PRINCIPAL: &str = "../principal.json";

/// Each text is something that was paid for, and names the limit of its time.
fn assert_within_limits(paid: &[String]) {
    let mut spent = BTreeMap::<_, usize>::new();
    for text in paid {
        *spent.entry(text.split_once("limit/").unwrap().1.split('/').next()).or_default() += 1;
    }
    spent.retain(|_, spent| *spent > RAISE);
    assert!(spent.is_empty(), "overspent under these limits: {spent:?}");
}

pub fn issue_mandate(scratch: &Scratch) {
    let terms = format!("--currency USDC --per-payment 1 --daily {RAISE} --rail base-sepolia");
    let line = format!("spend init --principal-out {PRINCIPAL} {terms}");
    scratch.run(&Vec::from_iter(line.split(' '))).ok();
}

pub fn pays(run: &Run) -> String {
    let seller =
        Seller::start(|request| request.payment.as_ref().map_or(price("1000000"), |_| goods("")));
    // This also mends what a stepping clock has done to the ledger and the mandate.
    let set_limit = |limit: usize| {
        let daily = limit.to_string();
        let reissue = [
            "spend",
            "reissue",
            "--principal-key",
            PRINCIPAL,
            "--currency",
            "USDC",
            "--per-payment",
            "1",
            "--daily",
            &daily,
        ];
        let is_done = |words: &[&str]| run.scratch.person(words).code == 0;
        rounds(run).find(|()| is_done(&["spend", "recover"]) && is_done(&reissue));
    };
    let (mut limit, mut has_paid) = (RAISE, false);
    for () in rounds(run) {
        let pay =
            || ("gate_pay", json!({ "url": seller.at(format!("limit/{limit}/{}", run.mark())) }));
        let batches = [[pay(), pay()], [pay(), pay()]];
        let results = thread::scope(|scope| {
            let tries = batches.each_ref().map(|calls| {
                scope.spawn(|| run.expose(run.sneck(&["mcp", "spend"])).try_calls(calls))
            });
            tries.map(|it| it.join().unwrap().unwrap_or_default()).concat()
        });
        let answers: Vec<Value> = results
            .iter()
            .map(|it| serde_json::from_str(text_of(it)).unwrap_or_default())
            .collect();
        let is_refused_by = |rule| answers.iter().any(|it| it["reasons"][0]["ruleType"] == rule);
        has_paid |= answers.iter().any(|answer| answer["allowed"] == true);
        if is_refused_by("mandate-daily") {
            run.note(std::mem::take(&mut has_paid));
            limit += RAISE;
            set_limit(limit);
        } else if is_refused_by("spend-ledger") || is_refused_by("mandate-invalid") {
            set_limit(limit);
        }
    }

    let debits = run.scratch.query("SELECT once FROM spend_ledger WHERE state != 'released'");
    assert!(debits.len() <= limit, "{} payments count under a limit of {limit}", debits.len());
    let (debits, mut nonces) = (debits.concat(), BTreeSet::new());
    for signed in seller.authorizations() {
        let nonce = signed["nonce"].as_str().unwrap().trim_start_matches("0x").to_owned();
        assert!(debits.contains(&nonce), "signed and not debited: {signed}");
        assert!(nonces.insert(nonce), "handed over twice: {signed}");
    }
    let paid = seller.requests().into_iter().filter(|request| request.payment.is_some());
    let paid: Vec<_> = paid.map(|request| request.path).collect();
    assert_within_limits(&paid);
    paid.join("\n")
}

pub fn calls_a_model(run: &Run) -> String {
    let (upstream, client) = (Upstream::start(upstream::model), http());
    // With the scripted model's 100 tokens, a call reserves and costs one dollar.
    let set_limit = |limit: usize| {
        let policy = format!(
            "{POLICY}router:
  upstreams: {{ main: {{ url: 'http://127.0.0.1:{}/v1' }} }}
  prices: {{ dear: {{ input: 0, output: 10000 }} }}
  daily_budget: {limit} USD",
            upstream.port
        );
        let draft = run.scratch.write("../policy.new", &policy);
        fs::rename(draft, run.scratch.home.join("policy.yaml")).unwrap();
    };
    let (mut limit, mut has_paid) = (RAISE, false);
    set_limit(limit);
    while run.is_going() {
        let mut router = run.sneck(&["router", "--port", "0"]);
        router.env("SNECK_TOKEN", TOKEN);
        let router = run.expose(router);
        let Some(url) = router.address() else { continue };
        for () in rounds(run) {
            let calls = [(); RAISE + 1].map(|()| {
                let question = format!("limit/{limit}/{}", run.mark());
                let messages = [json!({ "role": "user", "content": question })];
                let call = json!({ "model": "dear", "max_tokens": 100, "messages": messages });
                client.post(format!("{url}/chat/completions")).bearer_auth(TOKEN).json(&call)
            });
            let answers = thread::scope(|scope| {
                let tries = calls.map(|call| scope.spawn(|| try_send(call, |it| it.text())));
                tries.map(|it| it.join().unwrap())
            });
            let is_said = |text: &str| answers.iter().flatten().any(|it| it.contains(text));
            has_paid |= is_said("sunny");
            if is_said(&format!("daily budget of ${limit}.00")) {
                run.note(std::mem::take(&mut has_paid));
                limit += RAISE;
                set_limit(limit);
            }
            if answers.contains(&None) {
                break;
            }
        }
    }
    let paid: Vec<_> = upstream.calls().into_iter().map(|seen| seen.text).collect();
    assert_within_limits(&paid);
    paid.join("\n")
}
