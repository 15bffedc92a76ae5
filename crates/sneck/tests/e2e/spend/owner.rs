//! The owner's commands.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sneck_spend::credential::DidKey;
use sneck_spend::{Mandate, Terms, issue_binding};

use super::seller::Seller;
use super::{PAYEE, POLICY, USUAL, rule_of, with_mandate, words};
use crate::support::{Scratch, assert_has};

const INIT: &str = "spend init --principal-out ../principal.json";

#[test]
fn init_keeps_the_principals_key_out_of_the_home_and_never_replaces_a_wallet() {
    let scratch = Scratch::new();
    scratch.write("key", &format!("\u{feff}0x{:064x}\r\n", 1));
    let shown = scratch.run(&words(&format!("{INIT} {USUAL} --wallet-key key"))).ok();
    assert_has(&shown, "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf");
    assert_has(&shown, "5 a payment; 0 of 10 spent in 24 hours, 10 left");
    let principal = scratch.user_home.join("principal.json");
    let key: Value = serde_json::from_slice(&fs::read(&principal).unwrap()).unwrap();
    let mut search = scratch.command("grep");
    search.args(["-r", key["secret_key_hex"].as_str().unwrap()]).arg(&scratch.home);
    assert_eq!(search.status().unwrap().code(), Some(1));
    for secret in [principal, scratch.home.join("spend/wallet.key")] {
        assert_eq!(fs::metadata(secret).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let again = scratch.run(&words(&format!("spend init --principal-out second {USUAL}")));
    assert_has(again.stderr, "there is a wallet already");
    assert!(!scratch.project.join("second").exists());
}

#[test]
fn real_money_needs_the_system_gate_or_an_explicit_option() {
    let scratch = Scratch::new();
    let init = |currency: &str, more: &str| {
        scratch.run(&words(&format!("{INIT} --currency {currency} --per-payment 5 --rail {more}")))
    };
    let unknown = format!("eip155:999 --token COIN,eip155:999,{PAYEE},6");
    for (currency, rail) in [("USDC", "base"), ("sat", "lightning"), ("COIN", &unknown)] {
        assert_has(init(currency, rail).stderr, "--accept-readable-key");
    }
    assert_eq!([init("USDC", "bass").code, init("USDC", "anvil --daily=-1").code], [2, 2]);
    init("USDC", "base --accept-readable-key").ok();
}

#[test]
fn terms_that_cannot_work_together_are_refused_with_the_cause() {
    let scratch = Scratch::new();
    for (terms, cause) in [
        ("--per-payment 0", "with --per-payment 0, nothing can be paid"),
        ("--per-payment 1 --daily 0", "with --daily 0, nothing can be paid"),
        ("--per-payment 10 --daily 1", "can never be reached under --daily 1 USDC"),
        ("--per-payment 1 --ask-above 1", "would never ask"),
        ("--per-payment 1 --currency sat --per-payment 9", "knows no sat on eip155:84532"),
        ("--per-payment 1 --rail lightning-regtest", "nothing can be paid on lightning-regtest"),
        ("--per-payment 1 --allow-payee a.example.com --block-payee *.example.com", "nobody"),
    ] {
        let ran =
            scratch.run(&words(&format!("{INIT} --currency USDC --rail base-sepolia {terms}")));
        assert_has(ran.stderr, cause);
        assert!(ran.code == 1 && !scratch.user_home.join("principal.json").exists());
    }
    scratch.run(&words(&format!("{INIT} {USUAL} --ask-above 2"))).ok();
    let reissue = scratch.as_owner("reissue --principal-key ../principal.json --per-payment 2");
    assert_has(reissue.stderr, "--ask-above 2 would never ask");
}

#[test]
fn reissuing_takes_a_person_keeps_other_terms_and_ends_the_former_mandate() {
    let (scratch, seller) = (with_mandate(USUAL), Seller::honest());
    let (path, mut door) = (scratch.home.join("spend/mandate.json"), scratch.spend_door());
    let former = fs::read_to_string(&path).unwrap();
    door.pay(&seller.at(4_000_000));
    let reissue = "reissue --principal-key ../principal.json --per-payment 1";
    assert_has(scratch.run(&words(&format!("spend {reissue}"))).stderr, "[person-only]");
    assert_has(scratch.as_owner(reissue).ok(), "1 a payment; 4 of 10 spent");
    let current = fs::read_to_string(&path).unwrap();
    for (text, why) in [(former, "revoked"), (current.replace(r#""10""#, r#""99""#), "altered")] {
        fs::write(&path, text).unwrap();
        assert_has(door.pay(&seller.at(1)).to_string(), why);
    }
    assert_has(scratch.as_owner(reissue).stderr, "--afresh");
    scratch
        .as_owner(&format!(
            "{reissue} --afresh --currency USDC --rail base-sepolia --valid-from 1h"
        ))
        .ok();
    assert_has(door.pay(&seller.at(1)).to_string(), "not valid before");
}

#[test]
fn a_mandate_is_imported_only_against_a_principal_that_the_person_names() {
    let scratch = Scratch::with_policy(POLICY);
    let seed = json!({ "seed_hex": "ab".repeat(32) }).to_string();
    let principal = DidKey::from_file(&seed).unwrap();
    let scope = json!({ "allowed_rails": ["ethereum-mainnet"], "per_transaction_ceiling": { "amount": "100", "currency": "USDT" } });
    let subject = json!({ "authorizationLevel": "recurring", "actionScope": scope });
    let terms = Terms::read(&subject.into()).unwrap();
    let (agent, wallet) = (DidKey::new(&[2; 32]).did(), DidKey::new(&[3; 32]).did());
    scratch.write("hermes/principal-key.json", &seed);
    let write = |hours| {
        let valid = Timestamp::UNIX_EPOCH..Timestamp::now() + SignedDuration::from_hours(hours);
        scratch.write(
            "hermes/spend-mandate.json",
            &Mandate::issue(&principal, &agent, &terms, &valid, [0; 16]).unwrap(),
        );
        scratch.write(
            "hermes/wbc.json",
            &issue_binding(&principal, &wallet, &valid, [1; 16]).unwrap(),
        );
    };
    let import = |options: &str| scratch.run(&words(&format!("spend import hermes {options}")));
    let with_key = "--principal-key hermes/principal-key.json --accept-readable-key";
    write(-1);
    assert_has(import(with_key).stderr, "expired");
    write(1);
    assert_eq!(import("").code, 2);
    assert_has(import(&format!("--principal {wallet}")).stderr, "pinned principal");
    assert_has(import(with_key).ok(), "address    0x");
    let mut door = scratch.spend_door();
    for (amount, rule) in [("100", "allowed"), ("100.01", "mandate-per-payment")] {
        let asked = json!({ "rail": "ethereum-mainnet", "amount": amount, "currency": "USDT" });
        assert_eq!(rule_of(&door.answer("gate_evaluate", asked)), rule);
    }
}
