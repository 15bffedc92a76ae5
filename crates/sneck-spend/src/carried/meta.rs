//! x402 and MPP credentials in an MCP call's `_meta`.

use sneck_core::Json;
use sneck_core::json::fold_key;

use crate::challenge::decode;
use crate::evm::{Address, Transfer, from_hex};
use crate::money::no_amount;
use crate::{
    Invoice, KnownTokens, Payment, Refusal, quoted, required, unbounded, unreadable, whole,
};

/// An authorization that lives longer could be spent after it has stopped counting.
const MAX_LIFETIME: u64 = 24 * 60 * 60;

const X402_KEY: &str = "x402/payment";
const MPP_KEY: &str = "org.paymentauth/credential";

pub fn is_payment_key(key: &str) -> bool {
    [X402_KEY, MPP_KEY].contains(&fold_key(key).as_str())
}

/// `now` is in Unix seconds.
pub fn in_meta(meta: &str, tokens: &KnownTokens, now: u64) -> Result<Vec<Payment>, Refusal> {
    let meta = Json::parse(meta).map_err(unreadable)?;
    let mut payments = Vec::new();
    for (key, value) in meta.members() {
        let read = match fold_key(key).as_str() {
            X402_KEY => x402,
            MPP_KEY => mpp,
            _ => continue,
        };
        payments.push(read(&decoded(value)?, tokens, now)?);
    }
    Ok(payments)
}

fn decoded(value: &Json) -> Result<Json, Refusal> {
    let value = value.as_str().map_or_else(|| Ok(value.clone()), decode)?;
    if reads_two_ways(&value) {
        Err(unreadable("two of its keys differ only in case"))
    } else {
        Ok(value)
    }
}

fn reads_two_ways(json: &Json) -> bool {
    let mut keys = std::collections::HashSet::new();
    json.members().iter().any(|(key, value)| !keys.insert(fold_key(key)) || reads_two_ways(value))
}

fn member<'a>(json: &'a Json, key: &str) -> &'a Json {
    json.get(key).unwrap_or(&Json::Null)
}

fn x402(payment: &Json, tokens: &KnownTokens, now: u64) -> Result<Payment, Refusal> {
    let payload = member(payment, "payload");
    let is_other = |(key, _): &&(String, Json)| key != "signature" && key != "authorization";
    if let Some((key, _)) = payload.members().iter().find(is_other) {
        return Err(unbounded(format_args!("an x402 payload with {}", quoted(key))));
    }
    authorization(member(payload, "authorization"), required(payload, "signature")?, tokens, now)
}

fn mpp(credential: &Json, tokens: &KnownTokens, now: u64) -> Result<Payment, Refusal> {
    let (challenge, payload) = (member(credential, "challenge"), member(credential, "payload"));
    let (method, intent) = (required(challenge, "method")?, required(challenge, "intent")?);
    match (method, intent, payload.text("type")) {
        ("evm", "charge", Some("authorization")) => {
            authorization(payload, required(payload, "signature")?, tokens, now)
        }
        ("lightning", "charge", _) => {
            let request = decoded(member(challenge, "request"))?;
            Ok(Invoice::parse(required(member(&request, "methodDetails"), "invoice")?)?.payment(0))
        }
        (.., kind) => {
            let name = format!("{method} {intent} {}", kind.unwrap_or_default());
            Err(unbounded(format_args!("the MPP credential {}", quoted(name.trim_end()))))
        }
    }
}

/// The token and chain are those that the signature fits, whatever the envelope says.
fn authorization(
    fields: &Json,
    signature: &str,
    tokens: &KnownTokens,
    now: u64,
) -> Result<Payment, Refusal> {
    let time = |key| whole(required(fields, key)?).ok_or_else(|| unreadable("a bad time"));
    let address = |key| Address::parse(required(fields, key)?);
    let value = required(fields, "value")?;
    let value = whole(value).ok_or_else(|| no_amount(value))?;
    let nonce = from_hex(required(fields, "nonce")?).ok_or_else(|| unreadable("a bad nonce"))?;
    let signature =
        from_hex(signature).ok_or_else(|| unbounded("a contract wallet's signature"))?;
    let (from, to) = (address("from")?, address("to")?);
    let (valid_after, valid_before) = (time("validAfter")?, time("validBefore")?);
    if valid_before > now + MAX_LIFETIME {
        return Err(unbounded("an authorization that outlives the day"));
    }
    let as_transfer = |token| Transfer { token, from, to, value, valid_after, valid_before, nonce };
    let mut transfers = tokens.iter().cloned().map(as_transfer);
    let signed = transfers.find(|transfer| transfer.is_signed_by_payer(&signature));
    signed
        .ok_or_else(|| unreadable("its signature fits no token that the mandate knows"))?
        .payment()
}
