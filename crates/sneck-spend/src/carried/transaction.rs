//! ERC-20 transfers and approvals among a tool's arguments, as calldata or as signed transactions.

use sneck_core::Json;
use sneck_core::json::fold_key;

use crate::evm::{Address, without_prefix};
use crate::{KnownTokens, Payment, Rail, Refusal, unbounded, unreadable, whole};

/// Each function that moves or lends tokens: its selector, and which word is the payee's.
/// The amount comes next.
const SPENDING: &[(&str, usize)] = &[
    ("a9059cbb", 0), // transfer
    ("095ea7b3", 0), // approve
    ("39509351", 0), // increaseAllowance
    ("23b872dd", 1), // transferFrom
    ("d505accf", 1), // permit
    ("e3ee160e", 1), // transferWithAuthorization
];
const DATA_KEYS: &[&str] = &["data", "calldata", "call_data", "input", "txdata", "tx_data"];
const TOKEN_KEYS: &[&str] =
    &["to", "target", "contract", "contractaddress", "contract_address", "toaddress", "to_address"];
const CHAIN_KEYS: &[&str] = &["chainid", "chain_id", "chain", "network", "caip2"];

/// What is known of a transaction before any mandate is.
#[derive(Clone, Debug, Default)]
pub struct EvmTransaction {
    pub(super) chain: Option<String>,
    pub to: Option<Address>,
    pub(super) has_value: bool,
    /// In hex.
    pub(super) data: String,
}

/// Every transaction among the arguments, if one of them spends a token. It is quick to find none.
pub fn transactions(arguments: &Json) -> Vec<EvmTransaction> {
    let mut spends = false;
    arguments.for_each_string(&mut |key, text| {
        spends |= payee_word(text).is_some() && DATA_KEYS.contains(&fold_key(key).as_str())
            || signed(text).is_some_and(|it| payee_word(&it.data).is_some());
    });
    let mut found = Vec::new();
    if spends {
        collect(arguments, None, &mut found);
    }
    found
}

fn payee_word(data: &str) -> Option<usize> {
    let selector = without_prefix(data).get(..8)?;
    SPENDING.iter().find(|(known, _)| known.eq_ignore_ascii_case(selector)).map(|(_, at)| *at)
}

fn collect<'a>(json: &'a Json, chain: Option<&'a str>, found: &mut Vec<EvmTransaction>) {
    let values = |keys: &[&str]| -> Vec<&'a str> {
        let named = json.members().iter().filter(|(key, _)| keys.contains(&fold_key(key).as_str()));
        named.filter_map(|(key, _)| crate::scalar(json, key)).take(8).collect()
    };
    let chain = values(CHAIN_KEYS).first().copied().or(chain);
    let (targets, mut calls) = (values(TOKEN_KEYS), values(DATA_KEYS));
    if calls.is_empty() && !targets.is_empty() {
        calls.push("");
    }
    let is_zero = |value: &&str| without_prefix(value).bytes().all(|it| it == b'0' || it == b'.');
    let is_call = |data: &&str| !targets.is_empty() || payee_word(data).is_some();
    found.extend(calls.into_iter().filter(is_call).map(|data| EvmTransaction {
        chain: chain.map(String::from),
        // Of two targets, the server may read either.
        to: if let [only] = targets.as_slice() { Address::parse(only).ok() } else { None },
        has_value: !values(&["value"]).iter().all(is_zero),
        data: data.to_owned(),
    }));
    found.extend(json.as_str().and_then(signed));
    let inner = json.items().iter().chain(json.members().iter().map(|(_, value)| value));
    inner.for_each(|value| collect(value, chain, found));
}

/// A legacy or typed transaction in RLP.
fn signed(text: &str) -> Option<EvmTransaction> {
    let digits =
        text.strip_prefix("0x").filter(|it| it.len() > 128 && it.starts_with(['0', 'f', 'F']))?;
    let bytes = hex::decode(digits).ok()?;
    let (kind, encoded) = match bytes.split_first()? {
        (kind @ 1..=4, rest) => (*kind, rest),
        _ => (0, bytes.as_slice()),
    };
    let (mut list, []) = item(encoded).filter(|_| encoded.first() >= Some(&0xc0))? else {
        return None;
    };
    let next = || item(list).map(|(field, rest)| (list = rest, field).1);
    let fields: Vec<_> = std::iter::from_fn(next).take(16).collect();
    let number =
        |bytes: &[u8]| bytes.iter().fold(0u64, |sum, it| sum.saturating_mul(256) | u64::from(*it));
    let (chain, to, value, data) = match (kind, fields.as_slice()) {
        (0, [_, _, _, to, value, data, v, ..]) => {
            // Before signing, the chain's id stands where `v` will.
            let is_signed = fields.last().is_some_and(|s| !s.is_empty());
            let chain = if is_signed {
                number(v).checked_sub(35).map(|it| it / 2)
            } else {
                Some(number(v))
            };
            (chain, to, value, data)
        }
        (1, [chain, _, _, _, to, value, data, ..])
        | (2.., [chain, _, _, _, _, to, value, data, ..]) => (Some(number(chain)), to, value, data),
        _ => return None,
    };
    Some(EvmTransaction {
        chain: chain.map(|chain| chain.to_string()),
        to: (*to).try_into().ok().map(Address),
        has_value: !value.is_empty(),
        data: hex::encode(data),
    })
}

/// The content of the first RLP item, and what follows it.
fn item(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (first, rest) = bytes.split_first()?;
    match (first, usize::from(first % 0x40)) {
        (..0x80, _) => bytes.split_at_checked(1),
        (_, length @ ..56) => rest.split_at_checked(length),
        (_, long) => {
            let (length, rest) = rest.split_at_checked(long - 55)?;
            rest.split_at_checked(length.iter().fold(0, |sum, it| sum << 8 | usize::from(*it)))
        }
    }
}

pub(super) fn chain_id(name: &str) -> Result<u64, Refusal> {
    let in_hex = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    match whole(name).or(in_hex).map_or_else(|| Rail::parse(name), |id| Ok(Rail::Evm(id)))? {
        Rail::Evm(chain) => Ok(chain),
        Rail::Lightning(_) => Err(unreadable("Lightning has no tokens")),
    }
}

impl EvmTransaction {
    /// An allowance counts in full, since its holder can take it at any time.
    pub fn payment(&self, tokens: &KnownTokens) -> Result<Payment, Refusal> {
        let at = payee_word(&self.data)
            .filter(|_| !self.has_value)
            .ok_or_else(|| unbounded("a call that does more than transfer or approve a token"))?;
        let bytes =
            hex::decode(without_prefix(&self.data)).map_err(|_| unreadable("bad calldata"))?;
        let (words, _) = bytes.get(4..).unwrap_or_default().as_chunks::<32>();
        let Some([payee, amount]) = words.get(at..at + 2) else {
            return Err(unreadable("its calldata is cut short"));
        };
        let units = amount.strip_prefix(&[0; 16]).and_then(|low| low.try_into().ok());
        let units =
            units.map(u128::from_be_bytes).ok_or_else(|| unbounded("an unlimited amount"))?;
        let to = self.to.ok_or_else(|| unreadable("it does not name one token in `to`"))?;
        let token = tokens.find(self.chain.as_deref().map(chain_id).transpose()?, to)?;
        Ok(Payment {
            rail: Rail::Evm(token.chain),
            money: token.money(units)?,
            payee: Some(Address::in_word(payee).to_string()),
            once: None,
        })
    }
}
