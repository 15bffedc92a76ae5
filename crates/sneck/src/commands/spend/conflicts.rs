//! Terms that cannot all apply. Signed, they would promise what the gate never does.

use anyhow::{Result, bail, ensure};
use sneck_spend::{Amount, KnownTokens, Limit, Rail, Terms};

pub fn refuse(terms: &Terms) -> Result<()> {
    terms.limits.iter().try_for_each(among_amounts)?;
    between_rails_and_currencies(terms)?;
    between_payees(terms)
}

fn among_amounts(Limit { currency, per_payment, daily, ask_above }: &Limit) -> Result<()> {
    for (option, limit) in [("--per-payment", Some(*per_payment)), ("--daily", *daily)] {
        ensure!(limit != Some(Amount::ZERO), "with {option} 0, nothing can be paid in {currency}");
    }
    if let Some(daily) = daily.filter(|daily| daily < per_payment) {
        bail!(
            "--per-payment {per_payment} can never be reached under --daily {daily} {currency}; \
             lower the first or raise the second"
        );
    }
    if let Some(ask_above) = ask_above.filter(|ask_above| ask_above >= per_payment) {
        bail!(
            "--ask-above {ask_above} would never ask, since a payment over --per-payment \
             {per_payment} {currency} is denied; lower the first or raise the second"
        );
    }
    Ok(())
}

fn between_rails_and_currencies(terms: &Terms) -> Result<()> {
    let tokens = KnownTokens::with(&terms.tokens);
    let carries = |rail: &Rail, limit: &Limit| tokens.can_pay(*rail, &limit.currency);
    for limit in &terms.limits {
        ensure!(
            terms.rails.iter().any(|rail| carries(rail, limit)),
            "sneck knows no {} on {}; give a --rail that has it, or name it with --token",
            limit.currency,
            Vec::from_iter(terms.rails.iter().map(Rail::to_string)).join(" or ")
        );
    }
    for rail in &terms.rails {
        ensure!(
            terms.limits.iter().any(|limit| carries(rail, limit)),
            "nothing can be paid on {rail}, where sneck knows no {}; leave that --rail out, or add \
             a --currency or --token for it",
            Vec::from_iter(terms.limits.iter().map(|limit| limit.currency.as_str())).join(" or ")
        );
    }
    Ok(())
}

fn between_payees(terms: &Terms) -> Result<()> {
    let is_blocked = |payee: &String| {
        terms.blocked_payees.iter().any(|entry| {
            entry == payee || entry.strip_prefix('*').is_some_and(|domain| payee.ends_with(domain))
        })
    };
    ensure!(
        !terms.allowed_payees.as_ref().is_some_and(|allowed| allowed.iter().all(is_blocked)),
        "nobody can be paid: --block-payee covers every --allow-payee"
    );
    Ok(())
}
