use std::fmt;

use crate::{Refusal, SpendRule, quoted, whole};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rail {
    /// By its chain id.
    Evm(u64),
    /// By the prefix of its invoices.
    Lightning(&'static str),
}

/// The rail, its names, and its own coin where that has value.
const KNOWN: &[(Rail, &[&str], Option<&str>)] = &[
    (Rail::Evm(1), &["ethereum", "ethereum-mainnet", "mainnet"], Some("ETH")),
    (Rail::Evm(10), &["optimism"], Some("ETH")),
    (Rail::Evm(137), &["polygon", "polygon-mainnet"], Some("POL")),
    (Rail::Evm(8453), &["base", "base-mainnet"], Some("ETH")),
    (Rail::Evm(42161), &["arbitrum", "arbitrum-one"], Some("ETH")),
    (Rail::Evm(14), &["flare"], Some("FLR")),
    (Rail::Evm(143), &["monad"], Some("MON")),
    (Rail::Evm(988), &["stable"], Some("USDT0")),
    (Rail::Evm(1329), &["sei"], Some("SEI")),
    (Rail::Evm(1514), &["story"], Some("DATA")),
    (Rail::Evm(2741), &["abstract"], Some("ETH")),
    (Rail::Evm(3338), &["peaq"], Some("PEAQ")),
    (Rail::Evm(4326), &["megaeth"], Some("ETH")),
    (Rail::Evm(4689), &["iotex"], Some("IOTX")),
    (Rail::Evm(41923), &["educhain"], Some("EDU")),
    (Rail::Evm(42220), &["celo"], Some("CELO")),
    (Rail::Evm(43114), &["avalanche"], Some("AVAX")),
    (Rail::Evm(1337), &["dev"], None),
    (Rail::Evm(31337), &["anvil", "hardhat"], None),
    (Rail::Evm(43113), &["avalanche-fuji"], None),
    (Rail::Evm(80002), &["polygon-amoy"], None),
    (Rail::Evm(84532), &["base-sepolia"], None),
    (Rail::Evm(421_614), &["arbitrum-sepolia"], None),
    (Rail::Evm(11_155_111), &["sepolia", "ethereum-sepolia"], None),
    (Rail::Evm(11_155_420), &["optimism-sepolia"], None),
    (Rail::Evm(1328), &["sei-testnet"], None),
    (Rail::Evm(2201), &["stable-testnet"], None),
    (Rail::Evm(10143), &["monad-testnet"], None),
    (Rail::Evm(11124), &["abstract-testnet"], None),
    (Rail::Evm(324_705_682), &["skale-base-sepolia"], None),
    (Rail::Lightning("lnbc"), &["lightning"], Some("sat")),
    (Rail::Lightning("lntb"), &["lightning-testnet"], None),
    (Rail::Lightning("lntbs"), &["lightning-signet"], None),
    (Rail::Lightning("lnbcrt"), &["lightning-regtest"], None),
];

impl Rail {
    /// A CAIP-2 id or a known name.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let name = text.trim().to_ascii_lowercase();
        let named = || KNOWN.iter().find(|(_, names, _)| names.contains(&name.as_str()));
        let by_id = name.strip_prefix("eip155:").and_then(whole).map(Self::Evm);
        by_id.or_else(|| named().map(|(rail, ..)| *rail)).ok_or_else(|| {
            SpendRule::Rail.refuses(format!(
                "{} is no rail that sneck knows: it takes an id such as `eip155:8453`, a name such \
                 as `base` or `base-sepolia`, or `lightning`.",
                quoted(text)
            ))
        })
    }

    pub(crate) fn of_invoice(prefix: &str) -> Option<Self> {
        let mut rails = KNOWN.iter().map(|(rail, ..)| *rail);
        rails.find(|rail| matches!(rail, Self::Lightning(own) if *own == prefix))
    }

    fn known(self) -> Option<&'static (Self, &'static [&'static str], Option<&'static str>)> {
        KNOWN.iter().find(|(rail, ..)| *rail == self)
    }

    /// A chain that sneck does not know is taken to carry real money.
    pub fn is_real(self) -> bool {
        self.known().is_none_or(|(.., coin)| coin.is_some())
    }

    pub(crate) fn coin(self) -> Option<&'static str> {
        self.known().map(|(.., coin)| coin.unwrap_or("ETH"))
    }
}

impl fmt::Display for Rail {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.known()) {
            (Self::Evm(chain), _) => write!(out, "eip155:{chain}"),
            (_, Some((_, [name, ..], _))) => out.write_str(name),
            (Self::Lightning(prefix), _) => out.write_str(prefix),
        }
    }
}
