use serde_json::{Value, json};

use super::challenges::x402;
use super::invoices::COFFEE;
use super::{NOW, SELLER, USDC, assert_refused, wallet};
use crate::carried::{in_command, in_meta, transactions};
use crate::{KnownTokens, Payment, Refusal, SpendRule};

fn shown(payment: Result<Payment, Refusal>) -> String {
    match payment {
        Ok(Payment { rail, money, .. }) => format!("{money} on {rail}"),
        Err(refusal) => refusal.to_string(),
    }
}

fn calldata(selector: &str, amount: &str) -> String {
    format!("0x{selector}{:0>64}{amount:0>64}", SELLER.trim_start_matches("0x"))
}

fn in_arguments(arguments: Value) -> Vec<String> {
    let found = transactions(&arguments.into());
    found.iter().map(|it| shown(it.payment(&KnownTokens::with(&[])))).collect()
}

#[test]
fn a_carried_authorization_is_what_its_signature_says() {
    let (_, header) = x402(json!({})).unwrap().signed(&wallet()).unwrap();
    let payment = crate::challenge::decode(&header).unwrap().to_string();
    let read = |payment: &str, now| {
        in_meta(&format!(r#"{{"x402/payment":{payment}}}"#), &KnownTokens::with(&[]), now)
    };
    let relabelled =
        payment.replace("84532", "1").replace(r#""amount":"10000""#, r#""amount":"1""#);
    assert_eq!(shown(Ok(read(&relabelled, NOW).unwrap().remove(0))), "0.01 USDC on eip155:84532");
    assert_refused(
        read(&payment.replace(r#""value":"10000""#, r#""value":"1""#), NOW),
        SpendRule::Unreadable,
        "fits no token",
    );
    assert_refused(read(&payment, NOW - 100_000), SpendRule::Unbounded, "outlives");
    assert_refused(
        read(r#"{"payload":{"permit2Authorization":{}}}"#, NOW),
        SpendRule::Unbounded,
        "permit2",
    );
    assert_refused(read(r#"{"payload":{},"Payload":{}}"#, NOW), SpendRule::Unreadable, "case");
}

#[test]
fn calldata_is_decoded_wherever_it_stands() {
    let (transfer, one) = (calldata("a9059cbb", "f4240"), "1 USDC on eip155:84532");
    assert_eq!(in_arguments(json!({ "to": USDC, "data": transfer, "value": "0x0" })), [one]);
    let approval = json!({ "target": USDC, "callData": calldata("095EA7B3", "f4240") });
    assert_eq!(in_arguments(json!({ "chainId": "0x14a34", "calls": [approval] })), [one]);
    let (token, data) = (&USDC.replace("0x", ""), &transfer.replace("0x", ""));
    let signature = format!("a0{0}a0{0}", "11".repeat(32));
    let typed = format!("0x02f8a983014a34800101825208 94{token}80b844{data}c001{signature}");
    let typed = typed.replace(' ', "");
    let length = format!("0x02f8{:02x}", typed.len() / 2 - 4);
    assert_eq!(in_arguments(json!({ "params": [typed.replace("0x02f8a9", &length)] })), [one]);

    for (arguments, why) in [
        (json!({ "to": USDC, "data": calldata("095ea7b3", &"f".repeat(64)) }), "unlimited"),
        (json!({ "to": USDC, "data": transfer, "value": "5" }), "does more"),
        (json!([{ "to": USDC, "data": transfer }, { "to": SELLER, "value": "5" }]), "does more"),
        (json!({ "to": SELLER, "data": transfer }), "no token"),
        (json!({ "to": USDC, "data": transfer, "chain": "base" }), "no token"),
        (json!({ "to": USDC, "data": "0xa9059cbb00" }), "cut short"),
        (json!({ "data": transfer }), "one token"),
    ] {
        assert!(in_arguments(arguments).pop().unwrap().contains(why), "{why}");
    }
    assert!(
        in_arguments(json!({ "to": "bob", "text": transfer, "data": "0x70a08231" })).is_empty()
    );
}

#[test]
fn a_command_is_judged_only_if_it_fixes_its_amount() {
    let send = format!("cast send {USDC} transfer(address,uint256) {SELLER}");
    for (line, expected) in [
        (format!("{send} 1500000 --rpc-url $RPC --private-key=$KEY"), "1.5 USDC on eip155:84532"),
        (format!("cast send {USDC} {}", calldata("095ea7b3", "1")), "0.000001 USDC on"),
        (format!("cast send {SELLER} --value 0.5ether --chain base"), "0.5 ETH on eip155:8453"),
        (format!("lncli payinvoice -f --fee_limit 10 {COFFEE}"), "250010 sat on lightning"),
        (format!("/bin/lncli -n mainnet payinvoice --pay_req={COFFEE}"), "262500 sat"),
        (format!("{send} $AMOUNT"), "gate_pay"),
        (format!("{send} 1e9"), "gate_pay"),
        (format!("{send} 1 --value 1ether"), "gate_pay"),
        (format!("{send} 1 --gas-price 1ether"), "gate_pay"),
        (format!("cast send {SELLER} --value 1"), "--chain"),
        (format!("cast send {USDC} burn(uint256) 1"), "does more"),
        (format!("lncli payinvoice --amt 9 {COFFEE}"), "gate_pay"),
        (format!("lncli payinvoice --fee_limit 1 --fee_limit 9999 {COFFEE}"), "gate_pay"),
        ("mppx https://example.com".into(), "gate_pay"),
    ] {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        let read = |once| shown(in_command(&words, once, &KnownTokens::with(&[])));
        assert!(read(true).contains(expected), "{line}: {}", read(true));
        assert!(read(false).contains("gate_pay"));
    }
}
