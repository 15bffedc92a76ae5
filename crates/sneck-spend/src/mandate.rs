//! BIND, LINK and AUTHORIZE.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sneck_core::Json;

use crate::credential::{self, CONTEXT, DidKey};
use crate::{Amount, KnownTokens, Money, Payment, Refusal, SpendRule, Terms, quoted};

const MANDATE_TYPE: &str = "ObserverDelegationCredential";
const BINDING_TYPE: &str = "WalletBindingCredential";
const REISSUE: &str = "Its owner can change that with `sneck spend reissue`.";

/// Whom the gate trusts. It is set once, by a person, and never read from a credential.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    pub principal: String,
    pub agent: String,
    pub wallet: String,
    /// The ids of mandates that no longer count.
    pub revoked: Vec<String>,
}

/// A mandate that the pinned principal signed, for the pinned agent and wallet.
#[derive(Clone, Debug)]
pub struct Mandate {
    pub id: String,
    /// While both it and the wallet's binding are valid.
    pub valid: Range<Timestamp>,
    pub terms: Terms,
    pub tokens: KnownTokens,
    wallet: String,
    revoked: bool,
}

/// A payment is inside the mandate.
#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub enum Cleared {
    Outright,
    /// With what to ask.
    IfAPersonAgrees(String),
}

impl Mandate {
    /// `random` makes the id.
    pub fn issue(
        principal: &DidKey,
        agent: &str,
        terms: &Terms,
        valid: &Range<Timestamp>,
        random: [u8; 16],
    ) -> Result<String, String> {
        issue(principal, MANDATE_TYPE, terms.subject(agent), valid, random)
    }

    /// BIND: the binding names this wallet. LINK: one principal signed both credentials.
    pub fn open(mandate: &str, binding: &str, pinned: &Pinned) -> Result<Self, Refusal> {
        let invalid = |why| SpendRule::Invalid.refuses(format!("The mandate {why}."));
        let unbound = |why| SpendRule::Binding.refuses(format!("The wallet binding {why}."));
        if pinned.principal == pinned.agent {
            return Err(invalid("is signed by the agent itself".into()));
        }
        let (mandate, valid) =
            open(mandate, MANDATE_TYPE, pinned, &pinned.agent).map_err(invalid)?;
        let (binding, bound) =
            open(binding, BINDING_TYPE, pinned, &pinned.principal).map_err(unbound)?;
        let wallet = subject(&binding).text("walletAddress").unwrap_or_default();
        if !wallet.eq_ignore_ascii_case(&pinned.wallet) {
            return Err(unbound(format!("is for {}, not for {}", quoted(wallet), pinned.wallet)));
        }
        let terms = Terms::read(subject(&mandate)).map_err(invalid)?;
        let id = mandate.text("id").ok_or_else(|| invalid("has no id".into()))?.to_owned();
        Ok(Self {
            revoked: pinned.revoked.contains(&id),
            id,
            valid: valid.start.max(bound.start)..valid.end.min(bound.end),
            tokens: KnownTokens::with(&terms.tokens),
            terms,
            wallet: pinned.wallet.clone(),
        })
    }

    pub fn in_force(&self, now: Timestamp) -> Result<(), Refusal> {
        let why = if self.revoked {
            "has been revoked".into()
        } else if now < self.valid.start {
            format!("is not valid before {}", self.valid.start)
        } else if now >= self.valid.end {
            format!("expired at {}", self.valid.end)
        } else {
            return Ok(());
        };
        Err(SpendRule::Invalid.refuses(format!("The mandate {why}. {REISSUE}")))
    }

    /// Checks what the agent says of a payment: which wallet it means, and what it is for.
    pub fn admits(&self, wallet: Option<&str>, category: Option<&str>) -> Result<(), Refusal> {
        if let Some(other) = wallet.filter(|it| !it.eq_ignore_ascii_case(&self.wallet)) {
            let reason = format!("The bound wallet is {}, not {}.", self.wallet, quoted(other));
            return Err(SpendRule::Binding.refuses(reason));
        }
        match &self.terms.categories {
            Some(all) if !all.iter().any(|it| Some(it.as_str()) == category) => {
                Err(SpendRule::Category.refuses(format!(
                    "The mandate wants a `category` among {}.",
                    quoted(&all.join(", "))
                )))
            }
            _ => Ok(()),
        }
    }

    /// AUTHORIZE. `seller` is the host that asks for the payment, and `spent` is all that counts
    /// against its currency in the last 24 hours.
    pub fn authorize(
        &self,
        payment: &Payment,
        seller: Option<&str>,
        spent: Amount,
    ) -> Result<Cleared, Refusal> {
        let refuse = |rule: SpendRule, why: String| Err(rule.refuses(format!("{why} {REISSUE}")));
        let Payment { rail, money, .. } = payment;
        let Money { amount, currency } = money;
        if !self.terms.rails.contains(rail) {
            return refuse(SpendRule::Rail, format!("The mandate does not allow the rail {rail}."));
        }
        let Some(limit) = self.terms.limits.iter().find(|it| it.currency == *currency) else {
            return refuse(SpendRule::Currency, format!("The mandate has no limit in {currency}."));
        };
        if let Err(why) = self.allows_payee(payment.payee.as_deref(), seller) {
            return refuse(SpendRule::Payee, why);
        }
        if *amount > limit.per_payment {
            let most = limit.per_payment;
            let why = format!("{money} is over the mandate's {most} {currency} for one payment.");
            return refuse(SpendRule::PerPayment, why);
        }
        if let Some(daily) = limit.daily.filter(|daily| spent.saturating_add(*amount) > *daily) {
            let left = daily.saturating_sub(spent);
            let why = format!(
                "{money} is over the {left} {currency} that is left of the mandate's {daily} for 24 hours."
            );
            return refuse(SpendRule::Daily, why);
        }
        Ok(match limit.ask_above.filter(|most| amount > most) {
            Some(most) => Cleared::IfAPersonAgrees(format!(
                "{money} is over the {most} {currency} that the mandate lets an agent pay unasked."
            )),
            None => Cleared::Outright,
        })
    }

    fn allows_payee(&self, payee: Option<&str>, seller: Option<&str>) -> Result<(), String> {
        let Terms { allowed_payees, blocked_payees, .. } = &self.terms;
        let seller = seller.map(|host| host.trim_end_matches('.'));
        let fits = |entry: &String| {
            let is_seller = |host: &str| match entry.strip_prefix('*') {
                Some(domain) => host.ends_with(domain),
                None => host == entry && (host.contains('.') || host == "localhost"),
            };
            payee == Some(entry) || seller.is_some_and(is_seller)
        };
        if let Some(entry) = blocked_payees.iter().find(|entry| fits(entry)) {
            return Err(format!("The mandate blocks the payee {entry}."));
        }
        match allowed_payees {
            Some(allowed) if !allowed.iter().any(fits) => Err(format!(
                "The mandate lists its payees, and {} is not among them.",
                payee.unwrap_or("an unnamed one")
            )),
            _ => Ok(()),
        }
    }
}

pub fn issue_binding(
    principal: &DidKey,
    wallet: &str,
    valid: &Range<Timestamp>,
    random: [u8; 16],
) -> Result<String, String> {
    let subject = json!({ "id": principal.did(), "walletAddress": wallet });
    issue(principal, BINDING_TYPE, subject, valid, random)
}

fn issue(
    principal: &DidKey,
    kind: &str,
    subject: Value,
    valid: &Range<Timestamp>,
    random: [u8; 16],
) -> Result<String, String> {
    let mut digits = hex::encode(random).into_bytes().into_iter().map(char::from);
    let uuid: String = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"
        .chars()
        .filter_map(|place| if place == 'x' { digits.next() } else { Some(place) })
        .collect();
    let document = json!({
        "@context": [CONTEXT],
        "id": format!("urn:uuid:{uuid}"),
        "type": ["VerifiableCredential", kind],
        "issuer": principal.did(),
        "validFrom": format!("{:.0}", valid.start),
        "validUntil": format!("{:.0}", valid.end),
        "credentialSubject": subject,
    });
    principal.sign(document, valid.start)
}

fn subject(credential: &Json) -> &Json {
    credential.get("credentialSubject").unwrap_or(&Json::Null)
}

fn open(
    text: &str,
    kind: &str,
    pinned: &Pinned,
    about: &str,
) -> Result<(Json, Range<Timestamp>), String> {
    let credential = credential::parse(text)?;
    credential::verify(&credential, &pinned.principal)?;
    let kinds = credential.get("type").map(Json::items).unwrap_or_default();
    if !kinds.contains(&kind.into()) {
        return Err(format!("is no {kind}"));
    }
    if credential.text("issuer") != Some(&pinned.principal) {
        return Err("names an issuer other than its signer".into());
    }
    if subject(&credential).text("id") != Some(about) {
        return Err(format!("is not about {about}"));
    }
    if credential.get("credentialStatus").is_some() {
        return Err("has a status list, which cannot be checked offline".into());
    }
    let date = |key| {
        let date = credential.text(key).and_then(|date| date.parse().ok());
        date.ok_or_else(|| format!("has no date in `{key}`"))
    };
    let valid = date("validFrom")?..date("validUntil")?;
    Ok((credential, valid))
}
