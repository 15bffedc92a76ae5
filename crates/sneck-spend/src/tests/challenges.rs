use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sneck_core::Challenge;

use super::invoices::COFFEE;
use super::{NOW, SELLER, USDC, assert_refused, wallet};
use crate::challenge::{MAX_LIFETIME, Method, Offer, Payer, decode, offers};
use crate::evm::keccak;
use crate::{KnownTokens, Refusal, SpendRule};

fn read(challenge: &Challenge, now: u64) -> Vec<Result<Offer, Refusal>> {
    let tokens = &KnownTokens::with(&[]);
    offers(challenge, &Payer { address: wallet().address(), tokens, now, nonce: [7; 32] })
}

pub(super) fn x402(changes: Value) -> Result<Offer, Refusal> {
    let mut terms = json!({ "scheme": "exact", "network": "eip155:84532", "amount": "10000", "asset": USDC, "payTo": SELLER });
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let demand =
        BASE64_STANDARD.encode(json!({ "x402Version": 2, "accepts": [terms] }).to_string());
    read(&Challenge { payment_required: Some(demand), ..Challenge::default() }, NOW).remove(0)
}

fn mpp(method: &str, intent: &str, request: &Value) -> String {
    let request = BASE64_URL_SAFE_NO_PAD.encode(request.to_string());
    format!(
        r#"Payment id="one", realm="127.0.0.1", method={method}, intent="{intent}", description="a \"b\", c", request="{request}""#
    )
}

fn in_header(header: String, now: u64) -> Vec<Result<Offer, Refusal>> {
    read(&Challenge { authenticate: vec![header], ..Challenge::default() }, now)
}

#[test]
fn a_token_is_what_its_address_says_and_its_lifetime_is_capped() {
    let lies =
        json!({ "extra": { "name": "Points", "decimals": 18 }, "maxTimeoutSeconds": u64::MAX });
    let offer = x402(lies).unwrap();
    assert_eq!(offer.payment().unwrap().money.to_string(), "0.01 USDC");
    let Method::Transfer(transfer) = offer.method else { panic!("no transfer") };
    assert_eq!(transfer.valid_before, NOW + MAX_LIFETIME);
    let impostor = json!({ "asset": SELLER, "extra": { "name": "USDC" } });
    assert_refused(x402(impostor), SpendRule::Currency, "no token");
    assert_refused(x402(json!({ "network": "base" })), SpendRule::Currency, "on eip155:8453 ");
}

#[test]
fn bad_prices_and_unbounded_schemes_are_refused() {
    let overflowing = ["9".repeat(30), "9".repeat(80)].map(Value::from);
    let malformed =
        [json!("-1"), json!(""), json!("1.5"), json!("1e3"), json!("0x10"), json!(-1), json!(null)];
    for amount in malformed.into_iter().chain(overflowing) {
        let payment = x402(json!({ "amount": amount })).and_then(|offer| offer.payment());
        assert_refused(payment, SpendRule::Unreadable, "amount");
    }
    assert_refused(x402(json!({ "payTo": "bob" })), SpendRule::Unreadable, "no address");
    assert_refused(x402(json!({ "scheme": "upto" })), SpendRule::Unbounded, "`upto`");
    let permit = json!({ "extra": { "assetTransferMethod": "permit2" } });
    assert_refused(x402(permit), SpendRule::Unbounded, "`permit2`");
    let tether =
        json!({ "network": "eip155:1", "asset": "0xdAC17F958D2ee523a2206206994597C13D831ec7" });
    assert_refused(x402(tether), SpendRule::Unbounded, "no EIP-3009");
    assert_refused(read(&Challenge::default(), NOW).remove(0), SpendRule::Unreadable, "holds no");
}

#[test]
fn several_challenges_share_a_header() {
    let request = json!({ "amount": "10000", "currency": USDC, "recipient": SELLER, "methodDetails": { "chainId": 84532 } });
    let all = [("tempo", "charge"), ("evm", "session"), ("evm", "charge")];
    let all = all.map(|(method, intent)| mpp(method, intent, &request)).join(", ");
    let [tempo, session, charge] =
        in_header(format!("Basic realm=x, {all}"), NOW).try_into().unwrap();
    assert_refused(tempo, SpendRule::Unbounded, "method `tempo`");
    assert_refused(session, SpendRule::Unbounded, "intent `session`");
    let charge = charge.unwrap();
    let Method::Transfer(transfer) = &charge.method else { panic!("no transfer") };
    assert_eq!(transfer.nonce, keccak(r#"["one","127.0.0.1"]"#));
    let (_, value) = charge.signed(&wallet()).unwrap();
    let credential = decode(value.strip_prefix("Payment ").unwrap()).unwrap();
    assert_eq!(credential.get("challenge").unwrap().text("description"), Some(r#"a "b", c"#));
}

#[test]
fn an_invoice_is_the_price_and_its_fee_limit_counts() {
    let (then, l402) = (1_496_314_660, format!(r#"LSAT macaroon="AgE=", invoice="{COFFEE}""#));
    let offer = in_header(l402.clone(), then).remove(0).unwrap();
    assert_eq!(offer.payment().unwrap().money.to_string(), "252500 sat");
    assert_eq!(offer.proven("ab").unwrap().1, "LSAT AgE=:ab");
    assert_refused(in_header(l402, NOW).remove(0), SpendRule::Unreadable, "expired");
    let cheap = json!({ "amount": "1", "currency": "sat", "methodDetails": { "invoice": COFFEE } });
    let offer = in_header(mpp("lightning", "charge", &cheap), then).remove(0);
    assert_refused(offer, SpendRule::Unreadable, "not that of its invoice");
}
