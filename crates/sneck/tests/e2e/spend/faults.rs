//! Nine faults found in hermes-gate 0.2.1, in the order of the table in the manual.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::other_ways::hook;
use super::seller::{Seller, demand, goods, price};
use super::{PAYEE, USDC, USUAL, rule_of, with_mandate};
use crate::support::{Scratch, Signal, assert_has};

fn declared(amount: &str) -> Value {
    json!({ "rail": "base-sepolia", "amount": amount, "currency": "USDC" })
}

#[test]
fn the_price_and_rail_are_read_from_each_kind_of_challenge() {
    let scratch = with_mandate(USUAL);
    let seller = Seller::start(|request| match request.path.as_str() {
        "/v1" => {
            let terms = json!({ "scheme": "exact", "network": "base-sepolia", "maxAmountRequired": "7000000", "asset": USDC, "payTo": PAYEE });
            format!("402 x\r\n\r\n{}", json!({ "x402Version": 1, "accepts": [terms] }))
        }
        "/v2" => price("7000000"),
        _ => {
            let charge = json!({ "amount": "7000000", "currency": USDC, "recipient": PAYEE, "methodDetails": { "chainId": 84532 } });
            let charge = BASE64_URL_SAFE_NO_PAD.encode(charge.to_string());
            format!(
                "402 x\r\nWWW-Authenticate: Payment id=1, realm=r, method=evm, intent=charge, amount=1, request=\"{charge}\"\r\n\r\n"
            )
        }
    });
    let mut door = scratch.spend_door();
    for path in ["v1", "v2", "mpp"] {
        let answer = door.pay(&seller.at(path));
        let found = json!([answer["amount"], answer["currency"], answer["rail"], rule_of(&answer)]);
        assert_eq!(found, json!(["7", "USDC", "eip155:84532", "mandate-per-payment"]));
    }
}

#[test]
fn a_seller_that_raises_its_price_gets_only_what_was_checked() {
    let (scratch, visits) = (with_mandate(USUAL), AtomicUsize::new(0));
    let seller = Seller::start(move |_| {
        price(if visits.fetch_add(1, SeqCst) == 0 { "1000000" } else { "500000000" })
    });
    let mut door = scratch.spend_door();
    assert_eq!(door.pay(&seller.url)["advisories"][0]["ruleType"], "undelivered");
    assert_eq!(rule_of(&door.pay(&seller.url)), "mandate-per-payment");
    let [signed] = seller.authorizations().try_into().unwrap();
    assert_eq!(signed["value"], "1000000");
    let ends: i64 = signed["validBefore"].as_str().unwrap().parse().unwrap();
    assert!(ends <= jiff::Timestamp::now().as_second() + 300);
    assert_eq!(door.pay(&Seller::honest().at(1))["resource"], "the goods");
}

#[test]
fn a_doubtful_outcome_stays_spent_through_a_crash_and_past_its_expiry() {
    let scratch = with_mandate(USUAL);
    let seller = Seller::start(|request| match (&request.payment, request.path.as_str()) {
        (None, _) => price("5000000"),
        (_, "/fails") => "500 Oops\r\n\r\n".into(),
        _ => String::new(),
    });
    let mut door = scratch.spend_door();
    for path in ["fails", "hangs-up"] {
        assert_eq!(door.pay(&seller.at(path))["reconciliation_required"], true);
    }
    scratch.end_gate(Signal::KILL);
    let age = |hours: u32| {
        let update = "UPDATE spend_ledger SET time_ms = time_ms - ?1 * 3600000, expires = expires - ?1 * 3600";
        scratch.database().execute(update, [hours]).unwrap()
    };
    age(23);
    assert_eq!(rule_of(&door.pay(&seller.at("fails"))), "mandate-daily");
    assert_has(scratch.as_owner("reconcile").stdout, "needs an --rpc-url");
    age(1);
    assert_eq!(rule_of(&door.answer("gate_evaluate", declared("5"))), "allowed");
    assert_eq!(scratch.spend_status()["reconciliation_required"], 2);
}

#[test]
fn credentials_of_another_key_are_refused_after_a_restart() {
    let (scratch, forger) = (
        with_mandate(USUAL),
        with_mandate("--currency USDC --per-payment 999 --rail base-sepolia"),
    );
    let by_the_agent = scratch.as_owner("reissue --principal-key ../.sneck/spend/agent.key --afresh --currency USDC --per-payment 999 --rail base-sepolia");
    assert_has(by_the_agent.stderr, "not signed by the pinned principal");
    for file in ["spend/mandate.json", "spend/binding.json"] {
        fs::copy(forger.home.join(file), scratch.home.join(file)).unwrap();
    }
    scratch.end_gate(Signal::TERM);
    let answer = scratch.spend_door().pay(&Seller::honest().at(1));
    assert_has(answer.to_string(), "not signed by the pinned principal");
}

#[test]
fn the_daily_cap_is_exact_and_spans_all_rails() {
    let scratch = with_mandate(&format!(
        "--currency USDC --per-payment 0.3 --daily 0.3 --rail base-sepolia --rail anvil --token USDC,anvil,{PAYEE},18,Coin,1"
    ));
    let seller = Seller::start(|request| match (&request.payment, request.path.as_str()) {
        (Some(_), _) => goods(""),
        (_, "/sepolia") => price("100000"),
        (_, path) => demand(&path[1..], "eip155:31337", PAYEE),
    });
    let mut door = scratch.spend_door();
    // In floating point, 0.1 and 0.2 come to more than 0.3.
    let rules = ["sepolia", "200000000000000000", "1"]
        .map(|path| rule_of(&door.pay(&seller.at(path))).to_owned());
    assert_eq!(rules, ["allowed", "allowed", "mandate-daily"]);
    let other = json!({ "rail": "base-sepolia", "amount": "0.01", "currency": "USDT" });
    assert_eq!(rule_of(&door.answer("gate_evaluate", other)), "mandate-currency");
}

#[test]
fn a_missing_or_rolled_back_ledger_or_clock_denies() {
    let seller = Seller::honest();
    let sql = |statement: &'static str| {
        move |scratch: &Scratch| scratch.database().execute_batch(statement).unwrap()
    };
    let remove = |files: &'static [&str]| {
        move |scratch: &Scratch| {
            files.iter().for_each(|file| drop(fs::remove_file(scratch.home.join(file))))
        }
    };
    let check = |damage: &dyn Fn(&Scratch), why: &str| {
        let scratch = with_mandate(USUAL);
        assert_eq!(rule_of(&scratch.spend_door().pay(&seller.at(1))), "allowed");
        scratch.end_gate(Signal::TERM);
        damage(&scratch);
        let (mut door, signed) = (scratch.spend_door(), seller.authorizations().len());
        let answer = door.pay(&seller.at(1));
        assert_eq!((rule_of(&answer), seller.authorizations().len()), ("spend-ledger", signed));
        assert_has(answer.to_string(), why);
        scratch.as_owner("recover").ok();
        assert_eq!(rule_of(&door.pay(&seller.at(1))), "allowed");
    };
    check(&remove(&["sneck.db", "sneck.db-wal", "sneck.db-shm", "checkpoint"]), "missing");
    check(&remove(&["spend/ledger-head.json"]), "cannot be read");
    check(&sql("DELETE FROM spend_ledger"), "rolled back");
    check(&sql("UPDATE spend_ledger SET time_ms = time_ms + 3600000"), "clock was set back");
}

#[test]
fn evaluating_debits_nothing() {
    let scratch = with_mandate(USUAL);
    let mut door = scratch.spend_door();
    for _ in 0..3 {
        let answer = door.answer("gate_evaluate", declared("5"));
        assert!(answer["allow"] == true && answer["mandateValidUntil"].is_string(), "{answer}");
    }
    let over = door.answer("gate_evaluate", declared("5.000001"));
    assert_eq!(over["reasons"][0]["ruleField"], "per_transaction_ceiling");
    for amount in ["-1", "NaN", "1e-9", ""] {
        assert_eq!(rule_of(&door.answer("gate_evaluate", declared(amount))), "payment-unreadable");
    }
    assert_eq!(rule_of(&door.pay(&Seller::honest().at(5_000_000))), "allowed");
    assert_eq!(scratch.ledger(), ["5 committed"]);
    assert_eq!(door.answer("gate_status", json!({}))["limits"][0]["headroom"], "5");
}

#[test]
fn a_payment_program_is_seen_however_it_is_wrapped() {
    let scratch = with_mandate(USUAL);
    for command in [
        "mppx https://shop.invalid",
        "npx mppx@latest https://shop.invalid",
        "mppx -X POST https://shop.invalid",
        "echo ok; env A=1 timeout 5 bash -c 'mppx https://shop.invalid'",
        "echo $(tempo wallet pay https://shop.invalid)",
        "pnpm dlx agentcash pay https://shop.invalid",
        "sudo privy-agent-wallets pay https://shop.invalid",
    ] {
        let refusal = hook(&scratch, command);
        assert!(
            refusal.contains("[payment-unbounded]") && refusal.contains("gate_pay"),
            "{command}: {refusal}"
        );
    }
    assert_eq!(hook(&scratch, "mppx --help; grep -r 'mppx pay' ."), "");
}

#[test]
fn the_binding_payees_and_revocation_are_always_checked() {
    let (scratch, seller) = (with_mandate(USUAL), Seller::honest());
    let mut door = scratch.spend_door();
    let named = json!({ "url": seller.at(1), "wallet_id": PAYEE });
    assert_eq!(rule_of(&door.answer("gate_pay", named)), "mandate-binding");
    let mut rule = || rule_of(&door.pay(&seller.at(1))).to_owned();
    for (file, other, expected) in [
        ("wallet.key", Some("11".repeat(32)), "mandate-binding"),
        ("binding.json", None, "mandate-invalid"),
    ] {
        let path = scratch.home.join("spend").join(file);
        let own = fs::read(&path).unwrap();
        other.map_or_else(|| fs::remove_file(&path), |key| fs::write(&path, key)).unwrap();
        assert_eq!(rule(), expected);
        fs::write(&path, own).unwrap();
    }
    scratch
        .as_owner(&format!("reissue --principal-key ../principal.json --block-payee {PAYEE}"))
        .ok();
    assert_eq!(rule(), "mandate-payee");
    scratch.run(&["spend", "revoke"]).ok();
    assert_eq!(rule(), "mandate-invalid");
    assert!(seller.authorizations().is_empty());
}
