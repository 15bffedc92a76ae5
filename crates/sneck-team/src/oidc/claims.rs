//! What a provider says of a person, and whom the options name.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::Value;

const CLOCK_TOLERANCE_SECONDS: f64 = 120.0;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claims {
    pub sub: String,
    email: Option<String>,
    /// Some providers send it as a string.
    email_verified: Value,
    groups: Value,
    /// Google's name for the organization that manages the account.
    hd: Option<String>,
}

impl Claims {
    /// Anyone may have typed one that is not verified.
    pub fn verified_email(&self) -> Option<&str> {
        let is_verified = self.email_verified == true || self.email_verified == "true";
        self.email.as_deref().filter(|_| is_verified)
    }
}

#[derive(Deserialize)]
pub struct IdToken {
    iss: String,
    aud: Value,
    azp: Option<String>,
    exp: f64,
    nonce: Option<String>,
    #[serde(flatten)]
    claims: Claims,
}

impl IdToken {
    /// Only for one that came from the token endpoint: its signature is not checked.
    pub fn read(token: &str) -> Result<Self> {
        let json = token.split('.').nth(1).and_then(|it| BASE64_URL_SAFE_NO_PAD.decode(it).ok());
        let token = json.and_then(|json| serde_json::from_slice(&json).ok());
        token.context("the provider's ID token cannot be read")
    }

    pub fn checked(self, issuer: &str, client_id: &str, nonce: &str) -> Result<Claims> {
        ensure!(self.iss == issuer, "the ID token is another issuer's");
        let is_ours = holds(&self.aud, client_id) && self.azp.is_none_or(|azp| azp == client_id);
        ensure!(is_ours, "the ID token is meant for another application");
        let now = jiff::Timestamp::now().as_duration().as_secs_f64();
        ensure!(now < self.exp + CLOCK_TOLERANCE_SECONDS, "the ID token has expired");
        ensure!(self.nonce.as_deref() == Some(nonce), "the ID token is of another sign-in");
        ensure!(!self.claims.sub.is_empty(), "the ID token names nobody");
        Ok(self.claims)
    }
}

/// For a claim that is a string or a list of them.
fn holds(claim: &Value, wanted: &str) -> bool {
    *claim == *wanted || claim.as_array().is_some_and(|all| all.iter().any(|it| *it == *wanted))
}

#[derive(Clone)]
pub enum Who {
    Address(String),
    Domain(String),
    Group(String),
    Subject(String),
}

impl FromStr for Who {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        Ok(match (text.split_once(':'), text.rsplit_once('@')) {
            (Some(("group", name)), _) if !name.is_empty() => Self::Group(name.into()),
            (Some(("subject", id)), _) if !id.is_empty() => Self::Subject(id.into()),
            (None, Some(("" | "*", domain))) if !domain.is_empty() => Self::Domain(domain.into()),
            (None, Some((_, domain))) if !domain.is_empty() => Self::Address(text.into()),
            _ => bail!("write an address, @DOMAIN, group:NAME or subject:ID"),
        })
    }
}

impl Who {
    /// `provider` is the issuer's host.
    pub fn is(&self, claims: &Claims, provider: &str) -> bool {
        let email = claims.verified_email();
        match self {
            Self::Address(address) => email.is_some_and(|it| it.eq_ignore_ascii_case(address)),
            // A private Google account keeps its address after its owner has left the company.
            Self::Domain(_) if provider == "accounts.google.com" && claims.hd.is_none() => false,
            Self::Domain(domain) => (email.and_then(|it| it.rsplit_once('@')))
                .is_some_and(|(_, own)| own.eq_ignore_ascii_case(domain)),
            Self::Group(name) => holds(&claims.groups, name),
            Self::Subject(id) => claims.sub == *id,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_token_counts_only_for_this_issuer_client_time_and_sign_in() {
        let good = json!({ "iss": "i", "aud": ["c"], "exp": 4e9, "nonce": "n", "sub": "s" });
        let check = |json: &Value| {
            let token = format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(json.to_string()));
            IdToken::read(&token)?.checked("i", "c", "n")
        };
        assert_eq!(check(&good).unwrap().sub, "s");
        for (claim, value) in [
            ("iss", json!("other")),
            ("aud", json!("other")),
            ("azp", json!("other")),
            ("exp", json!(1)),
            ("nonce", json!(null)),
            ("sub", json!("")),
        ] {
            let mut bad = good.clone();
            bad[claim] = value;
            assert!(check(&bad).is_err(), "{claim}");
        }
    }

    #[test]
    fn an_address_counts_only_if_it_is_verified_and_a_domain_only_whole() {
        for (who, email, verified, provider, expected) in [
            (" A@example.com", "a@Example.com", json!(true), "id.example", true),
            ("a@example.com", "a@example.com", json!("false"), "id.example", false),
            ("@example.com", "a@example.com", json!("true"), "id.example", true),
            ("@example.com", "a@example.com", json!(null), "id.example", false),
            ("@example.com", "a@not-example.com", json!(true), "id.example", false),
            ("@example.com", "a@example.com", json!(true), "accounts.google.com", false),
        ] {
            let claims = json!({ "sub": "s", "email": email, "email_verified": verified });
            let claims = serde_json::from_value(claims).unwrap();
            assert_eq!(
                who.parse::<Who>().unwrap().is(&claims, provider),
                expected,
                "{who} {email}"
            );
        }
        assert!("everyone".parse::<Who>().is_err());
    }
}
