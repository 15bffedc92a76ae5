//! Payments that something other than the gate signs.

use serde_json::{Value, json};

use super::seller::Seller;
use super::{PAYEE, POLICY, USDC, USUAL, with_mandate};
use crate::support::{Scratch, assert_has, text_of};

/// What Hermes is told about a command: nothing, if it may run. The command itself is never run.
pub fn hook(scratch: &Scratch, command: &str) -> String {
    let event = json!({
        "hook_event_name": "pre_tool_call", "session_id": "1", "cwd": scratch.project,
        "tool_name": "terminal", "tool_input": { "command": command },
    });
    scratch.run_with_input(&["hook", "--host", "hermes"], &event.to_string()).stdout
}

pub fn transfer(usdc: u32) -> String {
    format!(
        "cast send {USDC} 'transfer(address,uint256)' {PAYEE} {usdc}000000 -r http://localhost:8545 --private-key \"$KEY\""
    )
}

#[test]
fn a_command_that_fixes_its_amount_is_debited() {
    let scratch = with_mandate(USUAL);
    assert_eq!(hook(&scratch, &transfer(2)), "");
    assert_eq!(hook(&scratch, &format!("{0} && {0}", transfer(1))), "");
    assert_has(hook(&scratch, &transfer(6)), "[mandate-per-payment]");
    assert_has(
        hook(&scratch, &format!("{0}; sh -c \"{1}\"", transfer(4), transfer(3).replace('"', "'"))),
        "[mandate-daily]",
    );
    let one = transfer(1);
    for repeated in [
        format!("for i in 1 2; do {one}; done"),
        format!("while true; do {one}; done"),
        format!("f() {{ {one}; }}; f; f"),
        format!("cat list | xargs -I@ {one}"),
        format!("find . -exec {one} ';'"),
        format!("watch \"{}\"", one.replace("\"$KEY\"", "x")),
        format!("{one} $MORE"),
    ] {
        assert_has(hook(&scratch, &repeated), "gate_pay");
    }
    assert_eq!(scratch.ledger(), ["2 committed", "1 committed", "1 committed"]);
}

#[test]
fn a_payment_is_debited_only_once_a_person_has_agreed() {
    let scratch = with_mandate(&format!("{USUAL} --ask-above 1"));
    // Claude Code could put the question itself, but would not tell the answer.
    let pay = |id: &str| {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "1", "cwd": scratch.project, "tool_use_id": id,
            "permission_mode": "default", "tool_name": "Bash", "tool_input": { "command": transfer(4) },
        });
        scratch.run_with_input(&["hook"], &event.to_string())
    };
    assert_has(pay("first").stderr, "[mandate-ask-above]");
    assert_eq!(scratch.spent(), "0");
    scratch.person(&["approve", scratch.pending_approval()["id"].as_str().unwrap()]).ok();
    assert_eq!(scratch.spent(), "0");
    assert_eq!([pay("second").code, pay("third").code], [0, 2]);
    assert_eq!(scratch.ledger(), ["4 committed"]);
}

#[test]
fn without_a_mandate_moving_money_asks() {
    let scratch = Scratch::with_policy(POLICY);
    for command in [&transfer(1), "mppx https://shop.invalid"] {
        assert_has(hook(&scratch, command), "[spend]");
    }
    assert_has(scratch.spend_door().pay(&Seller::honest().at(1)).to_string(), " spend init`");
}

#[test]
fn calldata_in_a_tools_arguments_is_judged_on_its_bytes() {
    let scratch = with_mandate(USUAL);
    let mut wallet = scratch.serve_plain("wallet", &[], &["send_transaction", "estimate_gas"]);
    let call = |selector: &str, units: u64| json!({ "to": USDC, "value": "0", "data": format!("0x{selector}{:0>64}{units:064x}", &PAYEE[2..]) });
    wallet.allowed("send_transaction", call("a9059cbb", 3_000_000));
    wallet.call("estimate_gas", call("a9059cbb", 3_000_000));
    assert_has(
        wallet.refused("send_transaction", call("095ea7b3", 6_000_000)),
        "[mandate-per-payment]",
    );
    assert_eq!(scratch.ledger(), ["3 committed"]);
}

#[test]
fn a_payment_in_meta_is_judged_and_counted_once() {
    let (payer, seller) =
        (with_mandate("--currency USDC --per-payment 9 --rail base-sepolia"), Seller::honest());
    let mut door = payer.spend_door();
    for units in [2_000_000, 9_000_000] {
        door.pay(&seller.at(units));
    }
    let signed: Vec<_> = seller.requests().into_iter().filter_map(|it| it.payment).collect();

    let scratch = with_mandate(USUAL);
    let mut server = scratch.serve_plain("weather", &[], &["get_forecast"]);
    let mut call = |key: &str, payment: &Value| {
        let id = server
            .begin("tools/call", json!({ "name": "get_forecast", "_meta": { key: payment } }));
        text_of(&server.result_of(id)).to_owned()
    };
    let mut payload = signed[0]["payload"]["authorization"].clone();
    (payload["type"], payload["signature"]) =
        ("authorization".into(), signed[0]["payload"]["signature"].clone());
    let as_mpp =
        json!({ "challenge": { "method": "evm", "intent": "charge" }, "payload": payload });
    assert_eq!(
        [call("x402/payment", &signed[0]), call("org.paymentauth/credential", &as_mpp)],
        ["done"; 2]
    );
    let mut understated = signed[1].clone();
    understated["accepted"]["amount"] = "1".into();
    assert_has(call("x402/payment", &understated), "[mandate-per-payment] 9 USDC");
    assert_eq!((scratch.ledger(), server.calls_that_ran().len()), (vec!["2 committed".into()], 2));
}
