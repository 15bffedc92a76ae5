//! What a mandate allows, and how that is written in its subject.
//!
//! The layout is hermes-gate's. Where that has one amount, a list gives one for each currency.

use serde_json::{Value, json};
use sneck_core::Json;

use crate::evm::{Address, from_hex};
use crate::money::DECIMALS;
use crate::{Amount, Erc20, Money, Rail, quoted, scalar};

const SCOPE_MEMBERS: &[&str] = &[
    "allowed_rails",
    "per_transaction_ceiling",
    "cumulative_budget",
    "ask_above",
    "allowed_payees",
    "blocked_payees",
    "allowed_transaction_categories",
    "tokens",
];
const SUBJECT_MEMBERS: &[&str] = &[
    "id",
    "authorizationLevel",
    "authorizationConfig",
    "actionScope",
    "delegationScope",
    "enforcementMode",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    pub rails: Vec<Rail>,
    pub limits: Vec<Limit>,
    /// `None` allows every payee that is not blocked.
    pub allowed_payees: Option<Vec<String>>,
    pub blocked_payees: Vec<String>,
    pub categories: Option<Vec<String>>,
    pub tokens: Vec<Erc20>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub currency: String,
    pub per_payment: Amount,
    /// Over any 24 hours, on all rails together.
    pub daily: Option<Amount>,
    pub ask_above: Option<Amount>,
}

/// An entry of a payee list in its one spelling: an address, a node's key or a seller's host.
pub fn payee(text: &str) -> Result<String, String> {
    let name = text.trim().trim_end_matches('.').to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    let host = name.strip_prefix("*.").unwrap_or(&name);
    let is_host = host.split('.').all(is_label) && (name.contains('.') || name == "localhost");
    match (Address::parse(&name), from_hex::<33>(&name)) {
        (Ok(address), _) => Ok(address.to_string()),
        (_, Some(node)) => Ok(hex::encode(node)),
        _ if is_host => Ok(name),
        _ => Err(format!("{} is no address, node key or host name", quoted(text))),
    }
}

impl Terms {
    /// Refuses a limit that it does not know, since that would go unenforced.
    pub fn read(subject: &Json) -> Result<Self, String> {
        let scope = subject.get("actionScope").ok_or("has no `actionScope`")?;
        let recurring = subject.get("authorizationConfig").and_then(|it| it.get("recurring"));
        only(subject, SUBJECT_MEMBERS)?;
        only(scope, SCOPE_MEMBERS)?;
        only(recurring.unwrap_or(&Json::Null), &["ceiling_amount", "ceiling_currency"])?;
        if subject.text("authorizationLevel") != Some("recurring") {
            return Err("has an `authorizationLevel` other than `recurring`".into());
        }
        let mut ceilings = amounts(scope, "per_transaction_ceiling")?;
        ceilings.extend(
            recurring.map(|it| money(it, "ceiling_amount", "ceiling_currency")).transpose()?,
        );
        let (budgets, asks) = (amounts(scope, "cumulative_budget")?, amounts(scope, "ask_above")?);

        let mut limits = Vec::<Limit>::new();
        for Money { currency, amount } in &ceilings {
            let least = |among: &[Money]| {
                among.iter().filter(|it| it.currency == *currency).map(|it| it.amount).min()
            };
            // A budget in another currency must not leave this one uncapped.
            let daily = least(&budgets).or((!budgets.is_empty()).then_some(Amount::ZERO));
            if limits.iter().all(|limit| limit.currency != *currency) {
                let per_payment = least(&ceilings).unwrap_or(*amount);
                let (currency, ask_above) = (currency.clone(), least(&asks));
                limits.push(Limit { currency, per_payment, daily, ask_above });
            }
        }
        let payees = |key| {
            let listed = texts(scope, key)?;
            let spelled = listed.map(|all| all.iter().map(|it| payee(it)).collect()).transpose();
            spelled.map_err(|why: String| format!("has a bad payee: {why}"))
        };
        let rails = texts(scope, "allowed_rails")?.unwrap_or_default();
        Ok(Self {
            // Nothing can be paid on a rail that sneck does not know.
            rails: rails.iter().filter_map(|name| Rail::parse(name).ok()).collect(),
            limits,
            allowed_payees: payees("allowed_payees")?,
            blocked_payees: payees("blocked_payees")?.unwrap_or_default(),
            categories: texts(scope, "allowed_transaction_categories")?,
            tokens: tokens(scope)?,
        })
    }

    pub(crate) fn subject(&self, agent: &str) -> Value {
        let amounts = |pick: fn(&Limit) -> Option<Amount>, period: Option<&str>| {
            let written = self.limits.iter().filter_map(|limit| {
                let (amount, currency) = (pick(limit)?.to_string(), &limit.currency);
                Some(present(json!({ "amount": amount, "currency": currency, "period": period })))
            });
            match written.collect::<Vec<_>>().as_slice() {
                [] => Value::Null,
                [only] => only.clone(),
                several => json!(several),
            }
        };
        json!({
            "id": agent,
            "authorizationLevel": "recurring",
            "actionScope": present(json!({
                "allowed_rails": self.rails.iter().map(Rail::to_string).collect::<Vec<_>>(),
                "per_transaction_ceiling": amounts(|limit| Some(limit.per_payment), None),
                "cumulative_budget": amounts(|limit| limit.daily, Some("24h")),
                "ask_above": amounts(|limit| limit.ask_above, None),
                "allowed_payees": self.allowed_payees,
                "blocked_payees": Some(&self.blocked_payees).filter(|all| !all.is_empty()),
                "allowed_transaction_categories": self.categories,
                "tokens": Some(&self.tokens).filter(|all| !all.is_empty()),
            })),
            "delegationScope": { "may_delegate_further": false },
            "enforcementMode": "pre_transaction_check",
        })
    }
}

fn present(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

fn only(object: &Json, known: &[&str]) -> Result<(), String> {
    match object.members().iter().find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(format!("has a limit that sneck cannot enforce, {}", quoted(key))),
        None => Ok(()),
    }
}

fn money(object: &Json, amount: &str, currency: &str) -> Result<Money, String> {
    let [amount, currency] = [amount, currency].map(|key| scalar(object, key).unwrap_or_default());
    Money::parse(amount, currency)
        .map_err(|_| format!("has the limit {}, which is no amount", quoted(&object.to_string())))
}

fn amounts(scope: &Json, key: &str) -> Result<Vec<Money>, String> {
    let listed = match scope.get(key) {
        Some(Json::Array(several)) => several.as_slice(),
        one => one.map(std::slice::from_ref).unwrap_or_default(),
    };
    let read = |limit: &Json| {
        only(limit, &["amount", "currency", "period"])?;
        if limit.get("period").is_some_and(|period| period.as_str() != Some("24h")) {
            return Err("has a budget whose period is not `24h`".into());
        }
        money(limit, "amount", "currency")
    };
    listed.iter().map(read).collect()
}

fn texts(scope: &Json, key: &str) -> Result<Option<Vec<String>>, String> {
    let read = |list: &Json| serde_json::from_str(&list.to_string());
    scope.get(key).map(read).transpose().map_err(|_| format!("has no list of names in `{key}`"))
}

fn tokens(scope: &Json) -> Result<Vec<Erc20>, String> {
    let Some(listed) = scope.get("tokens") else { return Ok(Vec::new()) };
    let mut tokens: Vec<Erc20> = serde_json::from_str(&listed.to_string())
        .map_err(|error| format!("has a bad token: {error}"))?;
    for token in &mut tokens {
        let named = Money::parse("0", &token.currency).ok().filter(|it| {
            token.decimals <= DECIMALS && it.currency.eq_ignore_ascii_case(&token.currency)
        });
        token.currency = named.ok_or("has a token with a bad symbol or over 18 decimals")?.currency;
    }
    Ok(tokens)
}
