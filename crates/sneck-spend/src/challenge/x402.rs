//! x402's `exact` scheme by EIP-3009, in versions 1 and 2.

use sneck_core::{Challenge, Json};

use super::{Envelope, MAX_LIFETIME, MAX_OFFERS, Method, Offer, Payer, decode};
use crate::evm::Address;
use crate::{Rail, Refusal, quoted, required, scalar, unbounded, unreadable, whole};

pub(super) fn offers(challenge: &Challenge, payer: &Payer<'_>) -> Vec<Result<Offer, Refusal>> {
    let in_body = || Json::parse(&challenge.body).ok().filter(|it| it.get("x402Version").is_some());
    match challenge.payment_required.as_deref().map(decode).or_else(|| in_body().map(Ok)) {
        Some(Ok(demand)) => {
            let accepts = demand.get("accepts").map(Json::items).unwrap_or_default();
            let mut accepts = Vec::from_iter(accepts.iter().take(MAX_OFFERS));
            // Paid in advance, the money is gone also if nothing is delivered.
            accepts.sort_by_key(|terms| flow(terms) != Some("authorization"));
            accepts.into_iter().map(|terms| offer(&demand, terms, payer)).collect()
        }
        Some(Err(refusal)) => vec![Err(refusal)],
        None => Vec::new(),
    }
}

/// When the payment is settled: after the resource is made, `upfront`, or in two steps.
fn flow(terms: &Json) -> Option<&str> {
    match terms.get("extra").and_then(|extra| extra.get("paymentFlow")) {
        None | Some(Json::Null) => Some("authorization"),
        Some(flow) => flow.as_str(),
    }
}

fn offer(demand: &Json, terms: &Json, payer: &Payer<'_>) -> Result<Offer, Refusal> {
    let copied = |from: &Json, keys: &[&str]| -> Vec<_> {
        from.members().iter().filter(|(key, _)| keys.contains(&key.as_str())).cloned().collect()
    };
    let mut members = copied(demand, &["x402Version", "resource", "extensions"]);
    let (header, amount) = match required(demand, "x402Version")? {
        "1" => {
            members.extend(copied(terms, &["scheme", "network"]));
            ("X-PAYMENT", "maxAmountRequired")
        }
        "2" => {
            members.push(("accepted".into(), terms.clone()));
            ("PAYMENT-SIGNATURE", "amount")
        }
        other => return Err(unbounded(format_args!("x402 version {}", quoted(other)))),
    };
    let transfer_method = terms.get("extra").and_then(|extra| extra.text("assetTransferMethod"));
    match (required(terms, "scheme")?, transfer_method) {
        ("exact", None | Some("eip3009")) => {}
        ("exact", Some(other)) | (other, _) => {
            return Err(unbounded(format_args!("the x402 scheme {}", quoted(other))));
        }
    }
    match flow(terms).ok_or_else(|| unreadable("a bad `paymentFlow`"))? {
        // Either way one transfer of the signed amount is all that can happen.
        "authorization" | "upfront" => {}
        other => return Err(unbounded(format_args!("the x402 payment flow {}", quoted(other)))),
    }
    let Rail::Evm(chain) = Rail::parse(required(terms, "network")?)? else {
        return Err(unbounded("x402 over Lightning"));
    };
    let token = payer.tokens.find(Some(chain), Address::parse(required(terms, "asset")?)?)?;
    let lifetime = scalar(terms, "maxTimeoutSeconds").map_or(Some(MAX_LIFETIME), whole);
    let lifetime = lifetime.ok_or_else(|| unreadable("a bad `maxTimeoutSeconds`"))?;
    let until = payer.now.saturating_add(lifetime);
    let transfer =
        payer.transfer(token, required(terms, "payTo")?, required(terms, amount)?, until)?;
    Ok(Offer { method: Method::Transfer(transfer), envelope: Envelope::X402 { header, members } })
}
