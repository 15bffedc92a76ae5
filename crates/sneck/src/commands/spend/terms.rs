//! A mandate's terms, as options.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use sneck_spend::evm::Address;
use sneck_spend::{Amount, Erc20, Limit, Money, Rail, Terms};

#[derive(clap::Args)]
pub struct Options {
    /// USDC, USDT, sat, ETH, POL or a --token's; for several, repeat it and each limit in the same order
    #[arg(long = "currency", value_name = "CURRENCY")]
    currencies: Vec<String>,
    /// The most for one payment, in whole units of the currency, such as 0.25
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    per_payment: Vec<String>,
    /// The most in any 24 hours, on all rails together [default: no limit]
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    daily: Vec<String>,
    /// Ask a person before a larger payment
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    ask_above: Vec<String>,
    /// The network to pay on: base, base-sepolia (test money), lightning, eip155:8453, ...; may be repeated
    #[arg(long = "rail", value_name = "RAIL", value_parser = rail)]
    rails: Vec<Rail>,
    /// Pay only this address, node key or seller's host; may be repeated
    #[arg(long = "allow-payee", value_name = "PAYEE", value_parser = sneck_spend::payee)]
    allowed_payees: Vec<String>,
    /// Never pay this one; may be repeated
    #[arg(long = "block-payee", value_name = "PAYEE", value_parser = sneck_spend::payee)]
    blocked_payees: Vec<String>,
    /// Know another token: SYMBOL,RAIL,ADDRESS,DECIMALS[,EIP712_NAME,EIP712_VERSION]
    #[arg(long = "token", value_name = "TOKEN", value_parser = token)]
    tokens: Vec<Erc20>,
    /// A time, a date (UTC), or a span from now such as 2h [default: now]
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    valid_from: Option<Timestamp>,
    /// A time, a date (UTC), or a span from now such as 30d [default: 365d]
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    valid_until: Option<Timestamp>,
}

fn amount(text: &str) -> Result<String> {
    Amount::parse(text).map(|_| text.into()).context("it takes a plain decimal such as 0.25")
}

fn rail(text: &str) -> Result<Rail, String> {
    Rail::parse(text).map_err(|refusal| refusal.reason)
}

fn token(text: &str) -> Result<Erc20> {
    let parts: Vec<_> = text.split(',').map(str::trim).collect();
    let [symbol, rail, address, decimals, domain @ ..] = parts.as_slice() else {
        bail!("it takes SYMBOL,RAIL,ADDRESS,DECIMALS")
    };
    let Rail::Evm(chain) = Rail::parse(rail)? else { bail!("Lightning has no tokens") };
    let domain = match domain {
        [] => None,
        [name, version] => Some(((*name).into(), (*version).into())),
        _ => bail!("an EIP-712 domain has a name and a version"),
    };
    let (currency, address) = (symbol.to_ascii_uppercase(), Address::parse(address)?);
    Ok(Erc20 { currency, chain, address, decimals: decimals.parse()?, domain })
}

fn moment(text: &str) -> Result<Timestamp> {
    let from_now = |span: Span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_add(span);
    let on_date = |_| text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::UTC);
    let moment = text
        .parse()
        .or_else(|_| text.parse().and_then(from_now).or_else(on_date).map(Timestamp::from));
    moment.ok().context("it takes 2027-06-30, 2027-06-30T12:00:00Z or 30d")
}

impl Options {
    /// From now; until the `former` end if that is still to come, or else for a year.
    pub fn validity(&self, former: Option<Timestamp>) -> Result<Range<Timestamp>> {
        let now = Timestamp::now();
        let end = self.valid_until.or(former.filter(|end| *end > now));
        let valid = self.valid_from.unwrap_or(now)..end.map_or_else(|| moment("365d"), Ok)?;
        ensure!(valid.start.max(now) < valid.end, "the mandate would never be valid");
        Ok(valid)
    }

    /// The `former` terms, with those that are given in their place.
    pub fn over(&self, former: Terms) -> Result<Terms> {
        fn given<T: Clone>(values: &[T]) -> Option<Vec<T>> {
            (!values.is_empty()).then(|| values.to_vec())
        }
        let terms = Terms {
            limits: self.limits(&former.limits)?,
            rails: given(&self.rails).unwrap_or(former.rails),
            allowed_payees: given(&self.allowed_payees).or(former.allowed_payees),
            blocked_payees: given(&self.blocked_payees).unwrap_or(former.blocked_payees),
            categories: former.categories,
            tokens: given(&self.tokens).unwrap_or(former.tokens),
        };
        ensure!(!terms.rails.is_empty(), "a mandate needs a --rail");
        super::conflicts::refuse(&terms)?;
        Ok(terms)
    }

    fn limits(&self, former: &[Limit]) -> Result<Vec<Limit>> {
        let mut names = self.currencies.clone();
        if names.is_empty() {
            names.extend(former.iter().map(|limit| limit.currency.clone()));
        }
        ensure!(!names.is_empty(), "a mandate needs a --currency");
        let lists = [&self.per_payment, &self.daily, &self.ask_above];
        ensure!(
            lists.iter().all(|list| list.is_empty() || list.len() == names.len()),
            "give each limit once for each currency, in the order {}",
            names.join(", ")
        );
        let mut limits = Vec::<Limit>::new();
        for (at, name) in names.iter().enumerate() {
            let read = |list: &[String]| {
                list.get(at).map(|it| Money::parse(it, name).map(|it| it.amount)).transpose()
            };
            let currency = Money::parse("0", name)?.currency;
            ensure!(limits.iter().all(|it| it.currency != currency), "{currency} is given twice");
            let former = former.iter().find(|limit| limit.currency == currency);
            let per_payment = read(&self.per_payment)?.or(former.map(|it| it.per_payment));
            limits.push(Limit {
                per_payment: per_payment
                    .with_context(|| format!("{currency} needs --per-payment"))?,
                daily: read(&self.daily)?.or(former.and_then(|it| it.daily)),
                ask_above: read(&self.ask_above)?.or(former.and_then(|it| it.ask_above)),
                currency,
            });
        }
        let capped = limits.iter().filter(|limit| limit.daily.is_some()).count();
        ensure!(
            capped == 0 || capped == limits.len(),
            "give --daily for every currency or for none"
        );
        Ok(limits)
    }
}
