//! `gate_pay`. It is two actions: the request that learns the price, and the payment.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::StatusCode;
use serde_json::{Map, Value, json};
use sneck_core::{Challenge, Json, Outcome, ToolName};
use sneck_proto::{
    LedgerEntry, LedgerState, Paying, Permit, SpendAnswer, SpendMessage, Submission,
};

use super::request::{PaidRequest, Response};
use super::{PAY, SERVER, Spend, reason};
use crate::servers::finish;

const FETCH: &str = "fetch";
/// How often a payment is submitted anew, should the gate die before it signs.
const ATTEMPTS: usize = 4;

/// The tool's result, filled in as far as the payment gets.
struct Purchase(Map<String, Value>);

impl Purchase {
    fn set(&mut self, fields: Value) {
        if let Value::Object(fields) = fields {
            self.0.extend(fields);
        }
    }

    fn debited(&mut self, entry: &LedgerEntry) {
        self.set(json!({
            "amount": entry.amount, "currency": entry.currency, "rail": entry.rail, "tx_ref": entry.reference,
            "reconciliation_required": entry.state == LedgerState::Reserved,
        }));
    }

    fn advise(&mut self, rule: &str, advice: &str) {
        self.set(json!({ "advisories": [reason(&format!("sneck: [{rule}] {advice}"))] }));
    }
}

fn goods(response: &Response) -> Value {
    let text = match std::str::from_utf8(&response.body) {
        Err(cut) if response.truncated && cut.error_len().is_none() => {
            Some(String::from_utf8_lossy(&response.body))
        }
        text => text.ok().map(Into::into),
    };
    let mut goods = json!({
        "status": response.status.as_u16(),
        "content_type": response.header("content-type"),
        "location": response.header("location"),
        "resource_base64": text.is_none().then(|| BASE64_STANDARD.encode(&response.body)),
        "resource": text,
        "truncated": response.truncated.then_some(true),
    });
    if let Value::Object(fields) = &mut goods {
        fields.retain(|_, value| !value.is_null());
    }
    goods
}

impl Spend {
    /// A refusal is a result, not a tool error, as with hermes-gate.
    pub(super) fn pay(&self, arguments: &Json, cancelled: &AtomicBool) -> Result<Value, String> {
        let mut purchase = Purchase(Map::new());
        purchase.set(json!({
            "allowed": true, "amount": null, "currency": null, "rail": null, "tx_ref": null,
            "reasons": [], "advisories": [], "mandateValidUntil": self.valid_until(),
        }));
        if let Err(refusal) = self.buy(arguments, cancelled, &mut purchase) {
            purchase.set(json!({ "allowed": false, "reasons": [reason(&refusal)] }));
        }
        Ok(Value::Object(purchase.0))
    }

    fn buy(
        &self,
        arguments: &Json,
        cancelled: &AtomicBool,
        purchase: &mut Purchase,
    ) -> Result<(), String> {
        let request =
            PaidRequest::new(arguments).map_err(|why| format!("sneck: [unreadable] {why}."))?;
        // The gate judges the URL as it will be requested, not as it was spelled.
        let known = ["method", "headers", "body", "wallet_id", "category"];
        let others = arguments.members().iter().filter(|(key, _)| known.contains(&key.as_str()));
        let url = ("url".to_owned(), request.url.as_str().into());
        let judged = Json::Object([url].into_iter().chain(others.cloned()).collect()).to_string();
        let Some(challenge) = self.learn_price(&request, &judged, purchase)? else { return Ok(()) };
        if let SpendAnswer::Quote(Some(price)) = self.ask(SpendMessage::Quote(challenge.clone()))? {
            purchase.set(json!(price));
        }

        let attempt =
            crate::random_id("").map_err(|error| format!("sneck: [no-record] {error}"))?;
        let submission = Submission {
            paying: Some(Paying::Challenged { challenge, attempt }.into()),
            ..Submission::tool(ToolName::new(SERVER, PAY))
        };
        for _ in 0..ATTEMPTS {
            let permit = self.link.permit(&submission, &judged)?;
            if cancelled.load(SeqCst) {
                self.report(&permit, Outcome::Cancelled, Value::Null);
                return Ok(());
            }
            match self.ask(SpendMessage::Collect { seq: permit.seq })? {
                SpendAnswer::Paid { entry, header, value } => {
                    if ["L402 ", "LSAT "].iter().any(|scheme| value.0.starts_with(scheme)) {
                        self.passes.lock().insert(request.url.to_string(), value.0.clone());
                    }
                    self.redeem(&permit, request.send(Some((&header, &value.0))), entry, purchase);
                    return Ok(());
                }
                SpendAnswer::Unpaid { entry, why } => {
                    purchase.debited(&entry);
                    self.report(&permit, Outcome::Error, json!({ "error": why }));
                    return Err(format!(
                        "sneck: [payment-failed] The invoice was not paid: {why}."
                    ));
                }
                _ => {}
            }
        }
        purchase.set(json!({ "reconciliation_required": true }));
        Err("sneck: [no-record] The gate kept stopping before it could pay.".into())
    }

    fn report(&self, permit: &Permit, outcome: Outcome, result: Value) -> Value {
        finish(&self.link, permit, outcome, result)
    }

    /// `None` if the resource came without a payment.
    fn learn_price(
        &self,
        request: &PaidRequest,
        arguments: &str,
        purchase: &mut Purchase,
    ) -> Result<Option<Challenge>, String> {
        let permit =
            self.link.permit(&Submission::tool(ToolName::new(SERVER, FETCH)), arguments)?;
        let pass = self.passes.lock().get(request.url.as_str()).cloned();
        let mut response = request.send(pass.as_deref().map(|pass| ("Authorization", pass)));
        if pass.is_some() && response.as_ref().is_ok_and(|it| it.status == StatusCode::UNAUTHORIZED)
        {
            self.passes.lock().remove(request.url.as_str());
            response = request.send(None);
        }
        let response = response.map_err(|error| {
            self.report(&permit, Outcome::Error, Value::Null);
            format!("sneck: [no-challenge] The seller cannot be reached: {error:#}.")
        })?;
        let status = response.status;
        if status == StatusCode::PAYMENT_REQUIRED {
            // The agent never reads the challenge, so its payee is not text that the session has seen.
            self.report(&permit, Outcome::Ok, json!({ "status": status.as_u16() }));
            return response.challenge().map(Some);
        }
        let outcome = if status.is_success() { Outcome::Ok } else { Outcome::Error };
        purchase.set(self.report(&permit, outcome, goods(&response)));
        if status.is_redirection() {
            return Err(
                "sneck: [no-challenge] The seller redirects elsewhere, and no payment follows a \
                        redirect to another origin, or over 5 redirects. To pay there, call `gate_pay` with that URL."
                    .into(),
            );
        }
        if !status.is_success() {
            return Err(format!(
                "sneck: [no-challenge] The seller answered {status}, and asked for no payment."
            ));
        }
        purchase.set(json!({ "amount": "0" }));
        purchase.advise("no-challenge", "The seller asked for no payment, so none was made.");
        Ok(None)
    }

    /// Takes the seller's answer to the paid request. Whatever it is, no second payment follows.
    fn redeem(
        &self,
        permit: &Permit,
        response: anyhow::Result<Response>,
        mut entry: LedgerEntry,
        purchase: &mut Purchase,
    ) {
        if let Some(reference) = response.as_ref().ok().and_then(Response::receipt)
            && entry.state == LedgerState::Reserved
            && self
                .ask(SpendMessage::Receipt { id: entry.id, reference: reference.clone() })
                .is_ok()
        {
            (entry.state, entry.reference) = (LedgerState::Committed, Some(reference));
        }
        purchase.debited(&entry);
        let goods = response.as_ref().map(goods).unwrap_or_default();
        let trouble = match response {
            Ok(response) if response.status.is_success() => None,
            Ok(response) => Some(format!("answered {}", response.status)),
            Err(error) => Some(format!("did not answer ({error:#})")),
        };
        let outcome = if trouble.is_some() { Outcome::Error } else { Outcome::Ok };
        purchase.set(self.report(permit, outcome, goods));
        if let Some(trouble) = trouble {
            let advice = format!(
                "The seller was given the payment and {trouble}. It counts as spent, and calling again pays again."
            );
            purchase.advise("undelivered", &advice);
        }
    }
}
