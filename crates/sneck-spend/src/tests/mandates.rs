use ed25519_dalek::{Signer, SigningKey};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sneck_core::Json;

use super::{SELLER, assert_refused};
use crate::credential::DidKey;
use crate::{
    Amount, Cleared, Limit, Mandate, Money, Payment, Pinned, Rail, Refusal, SpendRule, Terms,
    issue_binding,
};

/// A credential as hermes-gate lays it out, with no `@context` in its proof. It is signed here, over
/// bytes that are put in order by other code than the verifier's.
fn as_hermes(kind: &str, subject: Value) -> String {
    let did = DidKey::new(&[1; 32]).did();
    let mut document = json!({
        "@context": ["https://www.w3.org/ns/credentials/v2"], "type": ["VerifiableCredential", kind],
        "id": "urn:uuid:hermes-1", "issuer": did, "credentialSubject": subject,
        "validFrom": "2027-01-01T00:00:00Z", "validUntil": "2028-01-01T00:00:00Z",
    });
    let mut proof = json!({
        "type": "DataIntegrityProof", "cryptosuite": "eddsa-jcs-2022", "proofPurpose": "assertionMethod",
        "verificationMethod": format!("{did}#{}", did.trim_start_matches("did:key:")),
    });
    let hashes =
        [&proof, &document].map(|it| Sha256::digest(Json::from(it.clone()).sorted().to_string()));
    let signature = SigningKey::from_bytes(&[1; 32]).sign(&hashes.concat());
    proof["proofValue"] = format!("z{}", bs58::encode(signature.to_bytes()).into_string()).into();
    document["proof"] = proof;
    format!("{document:#}")
}

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

fn payment(amount: &str, currency: &str, rail: &str) -> Payment {
    let (money, rail) = (Money::parse(amount, currency).unwrap(), Rail::parse(rail).unwrap());
    Payment { rail, money, payee: Some(SELLER.into()), once: None }
}

fn terms() -> Terms {
    let limit = |currency: &str| Limit {
        currency: currency.into(),
        per_payment: Amount::parse("5").unwrap(),
        daily: Amount::parse("10"),
        ask_above: Amount::parse("2"),
    };
    let rails = vec![Rail::Evm(84532), Rail::parse("lightning").unwrap()];
    Terms { rails, limits: vec![limit("USDC"), limit("sat")], ..Terms::default() }
}

/// Opens a mandate that `signers` made, the principal being 1 and the agent 2, after `edit`.
fn signed(signers: [u8; 2], edit: impl Fn(&mut Value)) -> Result<Mandate, Refusal> {
    let [principal, agent, of_mandate, of_binding] =
        [1, 2, signers[0], signers[1]].map(|seed| DidKey::new(&[seed; 32]));
    let valid = at("2027-01-01T00:00:00Z")..at("2028-01-01T00:00:00Z");
    let mandate = Mandate::issue(&of_mandate, &agent.did(), &terms(), &valid, [0; 16]).unwrap();
    let mut document: Value = serde_json::from_str(&mandate).unwrap();
    document.as_object_mut().unwrap().remove("proof");
    edit(&mut document["credentialSubject"]["actionScope"]);
    let binding = issue_binding(&of_binding, SELLER, &valid, [1; 16]).unwrap();
    let pinned = Pinned {
        principal: principal.did(),
        agent: agent.did(),
        wallet: SELLER.into(),
        revoked: vec![],
    };
    Mandate::open(&of_mandate.sign(document, valid.start).unwrap(), &binding, &pinned)
}

#[test]
fn a_mandate_of_hermes_gate_is_enforced() {
    let [principal, agent, wallet] = [1, 2, 3].map(|seed| DidKey::new(&[seed; 32]).did());
    let subject = json!({
        "id": agent,
        "authorizationLevel": "recurring",
        "authorizationConfig": { "recurring": { "ceiling_amount": "100", "ceiling_currency": "USDT" } },
        "actionScope": {
            "allowed_rails": ["ethereum-mainnet", "lightning"],
            "per_transaction_ceiling": { "amount": "200", "currency": "USDT" },
            "cumulative_budget": { "amount": "500", "currency": "USDT", "period": "24h" },
        },
    });
    let text = as_hermes("ObserverDelegationCredential", subject);
    let binding =
        as_hermes("WalletBindingCredential", json!({ "id": principal, "walletAddress": wallet }));
    let pinned = Pinned { principal, agent, wallet, revoked: Vec::new() };
    let as_saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let mandate = Mandate::open(&as_saved_on_windows, &binding, &pinned).unwrap();
    let judge = |amount, spent| {
        mandate.authorize(&payment(amount, "USDT", "eip155:1"), None, Amount::parse(spent).unwrap())
    };
    assert_eq!(judge("100", "400"), Ok(Cleared::Outright));
    assert_refused(judge("100.000001", "0"), SpendRule::PerPayment, "100 USDT");
    assert_refused(judge("100", "400.000001"), SpendRule::Daily, "99.999999 USDT");
    assert_eq!(mandate.in_force(at("2027-06-01T00:00:00Z")), Ok(()));
    assert_refused(
        mandate.in_force(at("2026-12-31T23:59:59Z")),
        SpendRule::Invalid,
        "not valid before",
    );
    assert_refused(mandate.in_force(at("2028-01-01T00:00:00Z")), SpendRule::Invalid, "expired");

    let raised = text.replace("\"500\"", "\"5000\"");
    assert_refused(Mandate::open(&raised, &binding, &pinned), SpendRule::Invalid, "altered");
    assert_refused(
        Mandate::open(&binding, &binding, &pinned),
        SpendRule::Invalid,
        "is no Observer",
    );
    let other = Pinned { wallet: SELLER.into(), ..pinned };
    assert_refused(Mandate::open(&text, &binding, &other), SpendRule::Binding, "not for 0x");
}

#[test]
fn only_the_pinned_principal_counts() {
    assert_eq!(signed([1, 1], |_| {}).unwrap().terms, terms());
    for signers in [[2, 2], [3, 3], [2, 1]] {
        assert_refused(signed(signers, |_| {}), SpendRule::Invalid, "pinned principal");
    }
    assert_refused(signed([1, 3], |_| {}), SpendRule::Binding, "pinned principal");
}

#[test]
fn a_limit_that_cannot_be_enforced_refuses_the_mandate() {
    let with = |key: &str, value: Value| signed([1, 1], |scope| scope[key] = value.clone());
    assert_refused(with("max_per_hour", json!("1")), SpendRule::Invalid, "`max_per_hour`");
    let weekly = json!({ "amount": "1", "currency": "USDC", "period": "7d" });
    assert_refused(with("cumulative_budget", weekly), SpendRule::Invalid, "period");
    assert_refused(with("blocked_payees", json!("0x1")), SpendRule::Invalid, "no list");

    let elsewhere =
        with("cumulative_budget", json!({ "amount": "9", "currency": "USDT" })).unwrap();
    let judged = elsewhere.authorize(&payment("1", "USDC", "base-sepolia"), None, Amount::ZERO);
    assert_refused(judged, SpendRule::Daily, "0 USDC");
}

#[test]
fn rails_currencies_payees_and_large_payments() {
    let judge = |list: &str, entry: &str, payment: Payment| {
        let mandate = signed([1, 1], |scope| scope[list] = json!([entry])).unwrap();
        mandate.authorize(&payment, Some("api.example.com."), Amount::ZERO)
    };
    let small = || payment("2", "usdc", "base-sepolia");
    for entry in [&SELLER.to_lowercase(), "API.example.com", "*.example.com"] {
        assert_eq!(judge("allowed_payees", entry, small()), Ok(Cleared::Outright));
        assert_refused(judge("blocked_payees", entry, small()), SpendRule::Payee, "blocks");
    }
    for entry in [super::USDC, "example.com", "*.ple.com"] {
        assert_refused(judge("allowed_payees", entry, small()), SpendRule::Payee, "not among");
    }
    let plain = |payment| judge("blocked_payees", "other.example", payment);
    assert_refused(plain(payment("1", "USDC", "base")), SpendRule::Rail, "eip155:8453");
    assert_refused(plain(payment("1", "USDT", "base-sepolia")), SpendRule::Currency, "USDT");
    assert!(matches!(plain(payment("2.001", "sat", "lightning")), Ok(Cleared::IfAPersonAgrees(_))));
}
