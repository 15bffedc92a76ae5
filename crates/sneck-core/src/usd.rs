use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PLACES: i32 = 12;
const DOLLAR: u64 = 10u64.pow(PLACES as u32);

/// Picodollars, in which the price of a single token is a whole number. A decimal string in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(pub u64);

impl Usd {
    /// A million dollars. Arithmetic stops here, so that two amounts always fit an `i64`.
    pub const MAX: Self = Self(1_000_000 * DOLLAR);

    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::MAX)
    }

    /// This amount times `numerator / denominator`, rounded up.
    #[must_use]
    pub fn scaled(self, numerator: u64, denominator: u64) -> Self {
        let product = u128::from(self.0) * u128::from(numerator);
        let exact = product.div_ceil(denominator.max(1).into());
        u64::try_from(exact).map_or(Self::MAX, Self).min(Self::MAX)
    }

    /// For people: `$1.25`, or three significant digits of a smaller amount.
    pub fn rounded(self) -> String {
        let digits = self.0.checked_ilog10().map_or(12, |power| power + 1);
        let step = 10u64.pow(digits.saturating_sub(3).min(10));
        let text = Self((self.0.saturating_add(step / 2)) / step * step).to_string();
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        format!("${whole}.{fraction:0<2}")
    }
}

/// Reads a decimal, with or without an exponent. What is finer than a picodollar rounds up.
impl FromStr for Usd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "write an amount from 0 to 1000000 in digits, such as 2.50";
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}");
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(ADVICE);
        }
        let exponent = exponent.parse::<i8>().map_err(|_| ADVICE)?;
        let kept = whole.len() as i64 + i64::from(exponent) + i64::from(PLACES);
        let mut digits = digits.bytes().map(|byte| u64::from(byte - b'0'));
        let amount = (0..kept).try_fold(0u64, |amount, _| {
            amount.checked_mul(10)?.checked_add(digits.next().unwrap_or(0))
        });
        let amount = amount.and_then(|amount| amount.checked_add(digits.any(|it| it > 0).into()));
        amount.map(Self).filter(|amount| *amount <= Self::MAX).ok_or(ADVICE)
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:012}", self.0 / DOLLAR, self.0 % DOLLAR);
        out.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_exactly_and_shown_briefly() {
        for (text, exact, rounded) in [
            ("0", "0", "$0.00"),
            ("100", "100", "$100.00"),
            ("12.345", "12.345", "$12.35"),
            (".10", "0.1", "$0.10"),
            ("1.2345e-5", "0.000012345", "$0.0000123"),
            ("1e-30", "0.000000000001", "$0.000000000001"),
            ("0.30000000000000004", "0.300000000001", "$0.30"),
        ] {
            let amount: Usd = text.parse().unwrap();
            assert_eq!((amount.to_string(), amount.rounded()), (exact.into(), rounded.into()));
        }
        for text in ["", ".", "-1", "1,5", "NaN", "1e99", "1000000.01", "1.2.3"] {
            assert!(text.parse::<Usd>().is_err(), "{text}");
        }
        assert_eq!(Usd::MAX.scaled(u64::MAX, 1).plus(Usd::MAX), Usd::MAX);
    }
}
