//! Addresses, tokens, the wallet, and EIP-3009 authorizations.

pub(crate) mod token;

use std::fmt;

use k256::ecdsa::{RecoveryId, Signature, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha3::{Digest, Keccak256};

use crate::{Erc20, Once, Payment, Rail, Refusal, quoted, unbounded, unreadable};

const DOMAIN_TYPE: &str =
    "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)";
const TRANSFER_TYPE: &str = "TransferWithAuthorization(address from,address to,uint256 value,\
                             uint256 validAfter,uint256 validBefore,bytes32 nonce)";

pub fn keccak(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Keccak256::digest(bytes).into()
}

pub(crate) fn without_prefix(text: &str) -> &str {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text)
}

pub fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(without_prefix(text), &mut bytes).ok().map(|()| bytes)
}

pub fn to_hex(bytes: impl AsRef<[u8]>) -> String {
    format!("0x{}", hex::encode(bytes))
}

/// One 32-byte word of the ABI, filled from the right.
fn word(bytes: &[u8]) -> [u8; 32] {
    let mut word = [0; 32];
    word.iter_mut().rev().zip(bytes.iter().rev()).for_each(|(slot, byte)| *slot = *byte);
    word
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(pub [u8; 20]);

impl Address {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let address = from_hex(text).map(Self);
        address.ok_or_else(|| unreadable(format_args!("{} is no address", quoted(text))))
    }

    pub(crate) fn in_word(word: &[u8; 32]) -> Self {
        Self(word.last_chunk().copied().unwrap_or_default())
    }

    fn of(key: &VerifyingKey) -> Self {
        let point = key.to_sec1_point(false);
        Self::in_word(&keccak(point.as_bytes().get(1..).unwrap_or_default()))
    }
}

/// With the EIP-55 checksum.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = hex::encode(self.0);
        let hash = hex::encode(keccak(&digits));
        let cased = |(digit, hashed): (char, char)| {
            if hashed >= '8' { digit.to_ascii_uppercase() } else { digit }
        };
        write!(out, "0x{}", digits.chars().zip(hash.chars()).map(cased).collect::<String>())
    }
}

impl TryFrom<String> for Address {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        Self::parse(&text)
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

pub struct Wallet(SigningKey);

impl Wallet {
    pub fn from_hex(text: &str) -> Option<Self> {
        let bytes: [u8; 32] = from_hex(text.trim_start_matches('\u{feff}').trim())?;
        SigningKey::from_slice(&bytes).ok().map(Self)
    }

    pub fn to_hex(&self) -> String {
        to_hex(self.0.to_bytes())
    }

    pub fn address(&self) -> Address {
        Address::of(self.0.verifying_key())
    }

    /// The same transfer always gets the same signature.
    pub fn sign(&self, transfer: &Transfer) -> Result<String, Refusal> {
        let (signature, recovery) = self.0.sign_prehash_recoverable(&transfer.digest()?);
        Ok(to_hex([signature.to_bytes().as_slice(), &[27 + recovery.to_byte()]].concat()))
    }
}

/// An EIP-3009 `TransferWithAuthorization`.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub token: Erc20,
    pub from: Address,
    pub to: Address,
    pub value: u128,
    pub valid_after: u64,
    pub valid_before: u64,
    pub nonce: [u8; 32],
}

impl Transfer {
    pub fn payment(&self) -> Result<Payment, Refusal> {
        let (token, from, nonce) = (self.token.address, self.from, to_hex(self.nonce));
        Ok(Payment {
            rail: Rail::Evm(self.token.chain),
            money: self.token.money(self.value)?,
            payee: Some(self.to.to_string()),
            once: Some(Once::Authorization { token, from, nonce }),
        })
    }

    pub(crate) fn digest(&self) -> Result<[u8; 32], Refusal> {
        let Erc20 { currency, chain, address, domain, .. } = &self.token;
        let (name, version) = domain.as_ref().ok_or_else(|| {
            unbounded(format_args!("{currency} on eip155:{chain}, which has no EIP-3009"))
        })?;
        let hash = |words: &[[u8; 32]]| keccak(words.as_flattened());
        let domain = hash(&[
            keccak(DOMAIN_TYPE),
            keccak(name),
            keccak(version),
            word(&chain.to_be_bytes()),
            word(&address.0),
        ]);
        let message = hash(&[
            keccak(TRANSFER_TYPE),
            word(&self.from.0),
            word(&self.to.0),
            word(&self.value.to_be_bytes()),
            word(&self.valid_after.to_be_bytes()),
            word(&self.valid_before.to_be_bytes()),
            self.nonce,
        ]);
        Ok(keccak([b"\x19\x01".as_slice(), &domain, &message].concat()))
    }

    /// Whether `from` signed this very transfer, of this token on this chain.
    pub(crate) fn is_signed_by_payer(&self, signature: &[u8; 65]) -> bool {
        let [signature @ .., recovery] = signature;
        let signer = self.digest().ok().and_then(|hash| recover(&hash, signature, recovery % 27));
        signer.is_some_and(|key| Address::of(&key) == self.from)
    }
}

pub(crate) fn recover(hash: &[u8], signature: &[u8; 64], recovery: u8) -> Option<VerifyingKey> {
    let given = Signature::from_slice(signature).ok()?;
    // The library takes only a low `s`, whose point is the mirror of a high one's.
    let low = given.normalize_s();
    let recovery = RecoveryId::from_byte(recovery ^ u8::from(low != given))?;
    VerifyingKey::recover_from_prehash(hash, &low, recovery).ok()
}

pub(crate) fn selector(signature: &str) -> [u8; 4] {
    keccak(signature).first_chunk().copied().unwrap_or_default()
}

/// The calldata that asks a token whether an authorization was used.
pub fn authorization_state(from: Address, nonce: [u8; 32]) -> String {
    let selector = selector("authorizationState(address,bytes32)");
    to_hex([selector.as_slice(), &word(&from.0), &nonce].concat())
}
