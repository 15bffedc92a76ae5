//! A seller's 402: what it offers, and how each offer is paid.

mod authenticate;
mod mpp;
mod x402;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sneck_core::{Challenge, Json};

use crate::evm::{Address, Transfer, Wallet, to_hex};
use crate::money::no_amount;
use crate::{Erc20, Invoice, KnownTokens, Payment, Refusal, unreadable, whole};

/// The longest that an authorization stays spendable, in seconds, whatever the seller asks.
pub const MAX_LIFETIME: u64 = 300;
const MAX_OFFERS: usize = 32;

/// One way to pay that a seller offers.
#[derive(Clone, Debug)]
pub struct Offer {
    pub method: Method,
    envelope: Envelope,
}

#[derive(Clone, Debug)]
pub enum Method {
    Transfer(Transfer),
    Invoice(Invoice),
}

/// What the seller wants back around the proof.
#[derive(Clone, Debug)]
enum Envelope {
    X402 { header: &'static str, members: Vec<(String, Json)> },
    Mpp { header: String, challenge: Value },
    L402 { scheme: &'static str, token: String },
}

/// Who pays, and when.
#[derive(Clone, Copy)]
pub struct Payer<'a> {
    pub address: Address,
    pub tokens: &'a KnownTokens,
    /// In Unix seconds.
    pub now: u64,
    /// For a protocol that lets the payer choose one.
    pub nonce: [u8; 32],
}

/// Each offer in the seller's order, or why it cannot be taken. Never empty.
pub fn offers(challenge: &Challenge, payer: &Payer<'_>) -> Vec<Result<Offer, Refusal>> {
    let schemes = challenge.authenticate.iter().flat_map(|header| authenticate::parse(header));
    let in_headers = schemes.filter_map(|scheme| match scheme.name.as_str() {
        "payment" => Some(mpp::offer(&scheme, payer)),
        "l402" | "lsat" => Some(l402(&scheme, payer)),
        _ => None,
    });
    let mut offers: Vec<_> = in_headers.take(MAX_OFFERS).collect();
    offers.extend(x402::offers(challenge, payer));
    if offers.is_empty() {
        offers.push(Err(unreadable("the 402 holds no x402, MPP or L402 challenge")));
    }
    offers
}

fn l402(scheme: &authenticate::Scheme, payer: &Payer<'_>) -> Result<Offer, Refusal> {
    let token = scheme.required("token").or_else(|_| scheme.required("macaroon"))?.to_owned();
    if !token.bytes().all(|it| it.is_ascii_graphic()) {
        return Err(unreadable("its token is no base64"));
    }
    let method = Method::Invoice(payer.invoice(scheme.required("invoice")?)?);
    let scheme = if scheme.name == "lsat" { "LSAT" } else { "L402" };
    Ok(Offer { method, envelope: Envelope::L402 { scheme, token } })
}

impl Payer<'_> {
    fn invoice(&self, text: &str) -> Result<Invoice, Refusal> {
        Some(Invoice::parse(text)?)
            .filter(|invoice| invoice.expires > self.now)
            .ok_or_else(|| unreadable("the invoice has expired"))
    }

    fn transfer(
        &self,
        token: &Erc20,
        to: &str,
        amount: &str,
        until: u64,
    ) -> Result<Transfer, Refusal> {
        if until <= self.now {
            return Err(unreadable("the challenge has expired"));
        }
        let transfer = Transfer {
            token: token.clone(),
            from: self.address,
            to: Address::parse(to)?,
            value: whole(amount).ok_or_else(|| no_amount(amount))?,
            valid_after: 0,
            valid_before: until.min(self.now + MAX_LIFETIME),
            nonce: self.nonce,
        };
        transfer.digest()?;
        Ok(transfer)
    }
}

impl Offer {
    pub fn payment(&self) -> Result<Payment, Refusal> {
        match &self.method {
            Method::Transfer(transfer) => transfer.payment(),
            Method::Invoice(invoice) => Ok(invoice.payment(invoice.fee_limit())),
        }
    }

    /// The header, and its value, that carries the signed transfer.
    pub fn signed(&self, wallet: &Wallet) -> Result<(String, String), Refusal> {
        let Method::Transfer(transfer) = &self.method else {
            return Err(unreadable("an invoice is paid, not signed"));
        };
        let signature = wallet.sign(transfer)?;
        let mut fields = json!({
            "from": transfer.from,
            "to": transfer.to,
            "value": transfer.value.to_string(),
            "validAfter": transfer.valid_after.to_string(),
            "validBefore": transfer.valid_before.to_string(),
            "nonce": to_hex(transfer.nonce),
        });
        if let (Envelope::Mpp { challenge, header }, Some(payload)) =
            (&self.envelope, fields.as_object_mut())
        {
            payload.insert("type".into(), json!("authorization"));
            payload.insert("signature".into(), json!(signature));
            let source = format!("did:pkh:eip155:{}:{}", transfer.token.chain, transfer.from);
            let credential =
                json!({ "challenge": challenge, "payload": payload, "source": source });
            return Ok(mpp_header(header, &credential));
        }
        let Envelope::X402 { header, members } = &self.envelope else {
            return Err(unreadable("its protocol takes no signature"));
        };
        let payload = json!({ "signature": signature, "authorization": fields });
        let members = members.iter().cloned().chain([("payload".into(), payload.into())]);
        Ok(((*header).into(), BASE64_STANDARD.encode(Json::Object(members.collect()).to_string())))
    }

    /// The header, and its value, that shows the invoice to be paid.
    pub fn proven(&self, preimage: &str) -> Result<(String, String), Refusal> {
        match &self.envelope {
            Envelope::L402 { scheme, token } => {
                Ok(("Authorization".into(), format!("{scheme} {token}:{preimage}")))
            }
            Envelope::Mpp { header, challenge } => {
                let payload = json!({ "preimage": preimage });
                Ok(mpp_header(header, &json!({ "challenge": challenge, "payload": payload })))
            }
            Envelope::X402 { .. } => Err(unreadable("its protocol takes no preimage")),
        }
    }
}

fn mpp_header(header: &str, credential: &Value) -> (String, String) {
    (header.into(), format!("Payment {}", BASE64_URL_SAFE_NO_PAD.encode(credential.to_string())))
}

/// JSON in base64 of either alphabet, padded or not.
pub(crate) fn decode(text: &str) -> Result<Json, Refusal> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let bytes = LENIENT.decode(text.trim().replace('-', "+").replace('_', "/")).ok();
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    Json::parse(&text.ok_or_else(|| unreadable("it is no base64 of text"))?).map_err(unreadable)
}

/// The transaction that a seller's receipt header names, if it reports success.
pub fn receipt(header: &str) -> Option<String> {
    let receipt = decode(header).ok()?;
    let succeeded = receipt.get("success") == Some(&Json::Bool(true))
        || receipt.text("status") == Some("success");
    let reference = receipt.text("transaction").or(receipt.text("reference"))?;
    crate::evm::from_hex::<32>(reference).filter(|_| succeeded).map(to_hex)
}
