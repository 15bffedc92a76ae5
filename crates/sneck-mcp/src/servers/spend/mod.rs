//! `sneck mcp spend`: pays for URLs inside the mandate. This door makes the requests and holds no
//! key; the gate reads the challenge itself, and signs.

mod pay;
mod request;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sneck_core::{Json, ToolName, Verdict};
use sneck_door::{Home, Identity, Link, LinkError, refusal_text};
use sneck_proto::{
    Asking, DoorKind, DoorMessage, GateMessage, Paying, Ruling, SpendAnswer, SpendMessage,
    SpendStatus, Submission,
};
use sneck_spend::SpendRule;

use super::{Tools, definition};

const SERVER: &str = "spend";
const EVALUATE: &str = "gate_evaluate";
const STATUS: &str = "gate_status";
const PAY: &str = "gate_pay";
pub(super) const TOOLS: &[&str] = &[EVALUATE, STATUS, PAY];

struct Spend {
    link: Link,
    /// L402 credentials by URL. They can be shown again, so a second visit costs nothing.
    passes: Mutex<HashMap<String, String>>,
}

pub fn serve(home: &Home, agent: String) -> Result<()> {
    let link = Link::open(home, super::identity(agent, SERVER, TOOLS))?;
    let spend = Spend { link, passes: Mutex::default() };
    super::serve(&spend)?;
    Ok(spend.link.flush()?)
}

/// Asks the gate by its door socket, which also those may use who cannot control it.
pub fn has_mandate(home: &Home) -> bool {
    let (agent, door) = (String::new(), DoorKind::Command);
    let link =
        Link::open(home, Identity { agent, door, conversation: None, server: None, cwd: None });
    let status = link.ok().and_then(|link| Spend { link, passes: Mutex::default() }.status().ok());
    status.is_some_and(|status| status.address.is_some())
}

impl Tools for Spend {
    const NAME: &str = "sneck-spend";

    fn definitions(&self) -> Value {
        let wallet = ("wallet_id", "The wallet's address, if it should be checked", false);
        let category =
            ("category", "What the payment is for, if the mandate lists categories", false);
        let mut pay = definition(
            PAY,
            "Requests a URL and, if it answers HTTP 402 (x402, MPP or L402), pays it inside the user's \
             mandate and returns what was bought. Use this instead of any payment CLI.",
            false,
            &[
                ("url", "An https URL", true),
                ("method", "The HTTP method; by default GET, or POST with a body", false),
                ("body", "The request's body", false),
                wallet,
                category,
            ],
        );
        if let Some(Value::Object(properties)) = pay.pointer_mut("/inputSchema/properties") {
            let headers = json!({ "type": "object", "additionalProperties": { "type": "string" } });
            properties.insert("headers".into(), headers);
        }
        let evaluate = definition(
            EVALUATE,
            "Tells whether a payment would be allowed. It pays and reserves nothing.",
            true,
            &[
                ("rail", "Such as eip155:8453, base or lightning", true),
                ("amount", "A decimal in whole units, such as 0.25", true),
                ("currency", "Such as USDC or sat", true),
                ("payee", "The address, node key or host to be paid", false),
                wallet,
                category,
                ("note", "Not judged", false),
            ],
        );
        let status = "Shows the mandate: its rails, its limits and what is left of them.";
        json!([evaluate, definition(STATUS, status, true, &[]), pay])
    }

    fn call(&self, tool: &str, arguments: &Json, cancelled: &AtomicBool) -> Result<Value, String> {
        match tool {
            EVALUATE => self.evaluate(arguments),
            STATUS => self.report_status(),
            PAY => self.pay(arguments, cancelled),
            _ => Err("sneck: [unlisted-tool] this server has no such tool".into()),
        }
    }
}

impl Spend {
    fn ask(&self, message: SpendMessage) -> Result<SpendAnswer, String> {
        match self.link.ask(&DoorMessage::Spend(message), "").map_err(|error| error.refusal())? {
            GateMessage::Spend(answer) => Ok(answer),
            _ => Err(LinkError::Unexpected.refusal()),
        }
    }

    fn status(&self) -> Result<SpendStatus, String> {
        match self.ask(SpendMessage::Status)? {
            SpendAnswer::Status(status) => Ok(*status),
            _ => Err(LinkError::Unexpected.refusal()),
        }
    }

    fn valid_until(&self) -> Option<String> {
        Some(self.status().ok()?.mandate?.valid_until)
    }

    fn report_status(&self) -> Result<Value, String> {
        let status = self.status()?;
        let mandate = status.mandate.as_ref();
        Ok(json!({
            "gate_up": true,
            "agent_did": mandate.map(|it| &it.agent),
            "mandate_valid_until": mandate.map(|it| &it.valid_until),
            "mandate_issuer": mandate.map(|it| &it.principal),
            "mandate_path": mandate.map(|it| &it.path),
            "wallet": status.address,
            "rails": mandate.map(|it| &it.rails),
            "limits": status.limits,
            "fault": status.fault,
        }))
    }

    /// Judged as the payment itself would be, so that the user's rules about it count too.
    fn evaluate(&self, arguments: &Json) -> Result<Value, String> {
        let submission = Submission {
            asking: Asking::Never,
            paying: Some(Paying::Declared.into()),
            ..Submission::tool(ToolName::new(SERVER, PAY))
        };
        let (verdict, said) = match self.link.submit(&submission, &arguments.to_string()) {
            Ok(Ruling::Judged { verdict: Verdict::Ask, rule, reason }) => {
                (Verdict::Ask, format!("sneck: [{rule}] {reason} `gate_pay` would ask the user."))
            }
            Ok(Ruling::Judged { verdict, rule, reason }) => {
                (verdict, format!("sneck: [{rule}] {reason}"))
            }
            other => return Err(refusal_text(other)),
        };
        let only_if = |wanted: bool| Vec::from_iter(wanted.then(|| reason(&said)));
        Ok(json!({
            "allow": verdict < Verdict::Ask,
            "reasons": only_if(verdict >= Verdict::Ask),
            "advisories": only_if(verdict == Verdict::Flag),
            "mandateValidUntil": self.valid_until(),
        }))
    }
}

/// A refusal, `sneck: [RULE] ...`, in hermes-gate's shape.
fn reason(refusal: &str) -> Value {
    let rule = refusal.split(['[', ']']).nth(1).unwrap_or_default();
    let known = SpendRule::ALL.iter().find(|(_, name, _)| *name == rule);
    let field = known.map_or("policy", |(.., field)| field);
    json!({ "ruleType": rule, "ruleField": field, "message": refusal })
}

/// A call's `_meta`, if it holds a payment.
pub(crate) fn carried(meta: &sneck_core::json::Outline<'_>) -> Option<Box<Paying>> {
    let pays = meta.members.iter().any(|(key, _)| sneck_spend::carried::is_payment_key(key));
    pays.then(|| Paying::Carried(meta.raw.into()).into())
}
