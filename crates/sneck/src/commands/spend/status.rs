use sneck_core::text::visible;
use sneck_door::Home;
use sneck_proto::{LedgerEntry, LimitStatus, SpendStatus};

use crate::commands::say;

const PAYMENTS_SHOWN: usize = 10;

pub fn show(home: &Home, status: &SpendStatus) -> std::io::Result<()> {
    let line = |label: &str, text: &str| say(format_args!("{label:11}{}", visible(text)));
    status.address.iter().try_for_each(|address| line("address", address))?;
    if let Some(mandate) = &status.mandate {
        line("principal", &mandate.principal)?;
        line("valid", &format!("{} to {}", mandate.valid_from, mandate.valid_until))?;
        line("rails", &mandate.rails.join(", "))?;
        let allowed = mandate.allowed_payees.as_ref();
        line("payees", &allowed.map_or_else(|| "any".into(), |all| all.join(", ")))?;
        if !mandate.blocked_payees.is_empty() {
            line("blocked", &mandate.blocked_payees.join(", "))?;
        }
    }
    status.lightning_node.iter().try_for_each(|url| line("node", url))?;
    for LimitStatus { currency, per_payment, daily, ask_above, spent, headroom } in &status.limits {
        let asking =
            ask_above.as_ref().map(|it| format!(", asking above {it}")).unwrap_or_default();
        let day = match daily.as_ref().zip(headroom.as_ref()) {
            Some((daily, left)) => format!("{spent} of {daily} spent in 24 hours, {left} left"),
            None => format!("{spent} spent in 24 hours, with no daily limit"),
        };
        line(currency, &format!("{per_payment} a payment{asking}; {day}"))?;
    }
    for payment in status.payments.iter().rev().take(PAYMENTS_SHOWN).rev() {
        let LedgerEntry { id, time, amount, currency, payee, state, .. } = payment;
        let text = format!("{time}  {:9}  {amount} {currency} to {payee}", state.as_str());
        line(&format!("payment {id} "), &text)?;
    }
    if let count @ 1.. = status.reconciliation_required {
        let reconcile = format!("sneck{} spend reconcile", home.option());
        line("in doubt", &format!("{count}, counted as spent until `{reconcile}`"))?;
    }
    status.fault.iter().try_for_each(|fault| line("refusing", fault))
}
