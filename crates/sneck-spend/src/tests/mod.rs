mod carried;
mod challenges;
mod invoices;
mod mandates;

use crate::evm::{Address, Wallet};
use crate::{Amount, KnownTokens, Money, Refusal, SpendRule};

const USDC: &str = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
const SELLER: &str = "0x2B5AD5c4795c026514f8317c7a215E218DcCD6cF";
const NOW: u64 = 1_798_712_302;

fn wallet() -> Wallet {
    Wallet::from_hex(&format!("{:064x}", 1)).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Refusal>, rule: SpendRule, part: &str) {
    let refusal = result.unwrap_err();
    assert!(refusal.rule == rule && refusal.reason.contains(part), "wanted `{part}`: {refusal}");
}

#[test]
fn amounts_are_exact() {
    let amount = |text| Amount::parse(text).unwrap();
    assert_eq!(amount("0.1").saturating_add(amount("0.2")), amount("0.30"));
    for text in ["0", "10", "100.5", "0.000000000000000001"] {
        assert_eq!(amount(text).to_string(), text);
    }
    let huge = "9".repeat(21);
    for text in ["", ".", "1.", ".5", "-1", "+1", "1e3", "0x1", "1,5", "1.-5", "NaN", "٣", &huge] {
        assert_eq!(Amount::parse(text), None, "{text}");
    }
    assert_eq!(Amount::parse("0.0000000000000000001"), None);
    assert_eq!(Money::parse("0.001", "btc"), Money::parse("100000", "Sats"));
}

#[test]
fn addresses_carry_their_checksum() {
    assert_eq!(wallet().address().to_string(), "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf");
    assert_eq!(Address::parse(&USDC.to_lowercase()).unwrap().to_string(), USDC);
    assert_eq!(KnownTokens::with(&[]).iter().count(), 15);
}
