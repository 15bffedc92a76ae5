//! Real settlement on a local anvil chain, by the official x402 and mppx libraries.

use serde_json::json;

use super::seller::Seller;
use super::{Counterpart, PAYEE, USUAL, rule_of, with_mandate};
use crate::support::{assert_has, is_isolated};

const SHOP: &str = "http://127.0.0.1:4021";
const RECONCILE: &str = "reconcile --rpc-url http://127.0.0.1:8545";

#[test]
#[ignore = "needs tests/spend installed, and a network namespace"]
fn official_sellers_are_paid_and_the_chain_matches_the_ledger() {
    if !is_isolated() {
        return;
    }
    let scratch = with_mandate(USUAL);
    let mut chain = Counterpart::start(&scratch, "sellers.js", &[]);
    let wallet = scratch.spend_status()["address"].take();
    chain.order(json!(["mint", wallet, 1_000_000_000]));
    let mut door = scratch.spend_door();

    let post = json!({ "url": format!("{SHOP}/echo"), "method": "post", "headers": { "X-Tone": "loud" }, "body": r#"{"word":"hello"}"# });
    for (bought, amount, resource) in [
        (door.pay(&format!("{SHOP}/v2")), "0.01", "bought by x402 v2"),
        (door.answer("gate_pay", post), "0.02", "loud hello"),
        (door.pay(&format!("{SHOP}/v1")), "0.03", "bought by x402 v1"),
        (door.pay(&format!("{SHOP}/mpp")), "0.04", "bought by MPP"),
    ] {
        let found =
            json!([bought["amount"], bought["currency"], bought["rail"], bought["resource"]]);
        assert_eq!(found, json!([amount, "USDC", "eip155:84532", resource]), "{bought}");
        assert!(
            bought["tx_ref"].is_string() && bought["reconciliation_required"] == false,
            "{bought}"
        );
    }
    assert_eq!(rule_of(&door.pay(&format!("{SHOP}/dear"))), "mandate-per-payment");
    assert_eq!((scratch.spent(), chain.order(json!(["balance"]))), (json!("0.1"), json!(100_000)));

    // A seller answers 500 twice, then cashes the first authorization and lets the second lapse.
    for _ in 0..2 {
        assert_eq!(door.pay(&format!("{SHOP}/broken"))["reconciliation_required"], true);
    }
    chain.order(json!(["cashKept"]));
    let early = scratch.as_owner(RECONCILE);
    assert_has(&early.stdout, "payment 5 of 0.5 USDC: committed");
    assert_has(&early.stdout, "payment 6 of 0.5 USDC: still counts");
    assert_eq!((early.code, scratch.spent()), (1, json!("1.1")));
    chain.order(json!(["passTime", 400]));
    assert_has(scratch.as_owner(RECONCILE).ok(), "payment 6 of 0.5 USDC: released");
    let balances = [json!(["balance"]), json!(["balance", wallet])].map(|it| chain.order(it));
    assert_eq!((scratch.spent(), balances), (json!("0.6"), [json!(600_000), json!(999_400_000)]));

    // What the official client signs is read from an MCP call, and counted once.
    let mut server = scratch.serve_plain("weather", &[], &["get_forecast"]);
    let payment = chain.order(json!(["strangersPayment", "250000"]));
    for _ in 0..2 {
        let call = json!({ "name": "get_forecast", "_meta": { "x402/payment": payment } });
        let id = server.begin("tools/call", call);
        assert_ne!(server.result_of(id)["isError"], true);
    }
    assert_eq!(scratch.spent(), "0.85");

    // Each name that the library has for a network means the same chain here.
    let seller = Seller::start(|request| {
        let terms = json!({ "scheme": "exact", "network": request.path[1..], "maxAmountRequired": "1", "asset": PAYEE, "payTo": PAYEE });
        format!("402 x\r\n\r\n{}", json!({ "x402Version": 1, "accepts": [terms] }))
    });
    let networks = chain.order(json!(["networks"]));
    assert!(networks.as_object().unwrap().len() > 20);
    for (name, id) in networks.as_object().unwrap() {
        assert_has(door.pay(&seller.at(name)).to_string(), &format!("on eip155:{id} is no token"));
    }
    scratch.run(&["verify"]).ok();
}
