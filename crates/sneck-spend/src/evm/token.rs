use serde::{Deserialize, Serialize};

use super::Address;
use crate::money::{SAT, no_amount};
use crate::{Amount, Money, Rail, Refusal, SpendRule};

/// A token is what its chain and address say, whatever a seller calls it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Erc20 {
    pub currency: String,
    pub chain: u64,
    pub address: Address,
    pub decimals: u32,
    /// The name and version of its EIP-712 domain, if it takes EIP-3009 authorizations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<(String, String)>,
}

/// Currency, chain, address and domain name. All have 6 decimals, and every domain is version 2.
const BUILT_IN: &[(&str, u64, &str, Option<&str>)] = &[
    ("USDC", 1, "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48", Some("USD Coin")),
    ("USDC", 137, "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", Some("USD Coin")),
    ("USDC", 8453, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", Some("USD Coin")),
    ("USDC", 42161, "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", Some("USD Coin")),
    ("USDC", 84532, "0x036CbD53842c5426634e7929541eC2318f3dCF7e", Some("USDC")),
    ("USDC", 143, "0x754704Bc059F8C67012fEd69BC8A327a5aafb603", Some("USDC")),
    ("USDC", 10143, "0x534b2f3A21130d7a60830c2Df862319e593943A3", Some("USDC")),
    ("USDC", 43114, "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", Some("USD Coin")),
    ("USDC", 421_614, "0x75faf114eafb1BDbe2F0316DF893fd58CE46AA4d", Some("USD Coin")),
    ("USDC", 42220, "0xcebA9300f2b948710d2653dD7B07f33A8B32118C", Some("USDC")),
    ("USDC", 1329, "0xe15fC38F6D8c56aF07bbCBe3BAf5708A2Bf42392", Some("USDC")),
    ("USDC", 1328, "0x4fCF1784B31630811181f670Aea7A7bEF803eaED", Some("USDC")),
    ("USDT", 1, "0xdAC17F958D2ee523a2206206994597C13D831ec7", None),
    ("USDT", 137, "0xc2132D05D31c914a87C6611C10748AEb04B58e8F", None),
    ("USDT", 42161, "0xFd086bC7CD5C481DCC9C85ebE478A1C0b69FCbb9", None),
];

/// The built-in tokens, then those that a mandate adds.
#[derive(Clone, Debug)]
pub struct KnownTokens(Vec<Erc20>);

impl KnownTokens {
    pub fn with(added: &[Erc20]) -> Self {
        let built_in = BUILT_IN.iter().filter_map(|&(currency, chain, address, name)| {
            let domain = name.map(|name| (name.into(), "2".into()));
            let address = Address::parse(address).ok()?;
            Some(Erc20 { currency: currency.into(), chain, address, decimals: 6, domain })
        });
        Self(built_in.chain(added.iter().cloned()).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Erc20> {
        self.0.iter()
    }

    /// Whether any payment on the rail can be in this currency.
    pub fn can_pay(&self, rail: Rail, currency: &str) -> bool {
        match rail {
            Rail::Lightning(_) => currency == SAT,
            Rail::Evm(chain) => {
                rail.coin() == Some(currency)
                    || self.iter().any(|token| token.chain == chain && token.currency == currency)
            }
        }
    }

    /// Without a chain, the address must be known on just one.
    pub fn find(&self, chain: Option<u64>, address: Address) -> Result<&Erc20, Refusal> {
        let mut found = self
            .iter()
            .filter(|token| token.address == address && chain.is_none_or(|it| it == token.chain));
        match (found.next(), found.next(), chain) {
            (Some(token), None, _) | (Some(token), _, Some(_)) => Ok(token),
            (Some(_), ..) => Err(crate::unreadable("it does not name its chain")),
            (None, ..) => Err(SpendRule::Currency.refuses(format!(
                "{address}{} is no token that the mandate knows. Its owner can add one with \
                 `sneck spend reissue --token`.",
                chain.map(|chain| format!(" on eip155:{chain}")).unwrap_or_default()
            ))),
        }
    }
}

impl Erc20 {
    pub fn money(&self, units: u128) -> Result<Money, Refusal> {
        let amount = Amount::of_units(units, self.decimals);
        let amount = amount.ok_or_else(|| no_amount(&units.to_string()))?;
        Ok(Money { amount, currency: self.currency.clone() })
    }
}
