//! Reads the payments in an action, and holds them against the mandate.

mod mandate;

use anyhow::Result;
use sneck_core::text::with_home;
use sneck_core::{Action, Constraint, Effect, EffectKind, Target, Verdict};
use sneck_proto::{Asking, Paying, Submission};
use sneck_spend::carried::{self, EvmTransaction};
use sneck_spend::evm::Address;
use sneck_spend::{Refusal, SpendRule};

use self::mandate::{Authorized, MandateCheck, is_payment_command};
use crate::case::{Call, Case, Charge};
use crate::facts::Facts;
use crate::session::SessionView;

/// Parts of the names of tools that take a transaction and do not send it.
const DRY_RUNS: &[&str] = &["estimate", "simulate", "decode", "eth_call"];

/// With no mandate, the `spend` effects of an action that pays in another way are the policy's alone.
pub fn check(
    call: &Call<'_>,
    case: &mut Case<'_>,
    session: &SessionView<'_>,
    facts: &mut dyn Facts,
) -> Result<()> {
    let (submission, action) = (call.submission, &mut case.action);
    let (paying, transactions) = (submission.paying.as_deref(), transactions(submission, action));
    if paying.is_none() && transactions.is_empty() && !action.effects.iter().any(is_payment_command)
    {
        return Ok(());
    }
    let by_the_gate = matches!(paying, Some(Paying::Challenged { .. } | Paying::Declared));
    let funds =
        facts.funds().transpose().or_else(|| by_the_gate.then(|| Err(Refusal::no_mandate())));
    let mut described = Vec::new();
    let outcome = funds.map(|funds| {
        // Passed off as more of an approved call, a second payment would not be asked about.
        let stands_alone = submission.asking == Asking::Hold
            && submission.call_id.is_none()
            && session.earlier_leg.is_none();
        let check = MandateCheck { funds: funds?, earlier_leg: session.earlier_leg };
        match paying {
            Some(Paying::Challenged { challenge, attempt }) if stands_alone => {
                check.challenged(challenge, attempt, &action.arguments, &mut described)
            }
            _ if by_the_gate => check.declared(&action.arguments, &mut described),
            _ => check.carried(submission, &transactions, action, &mut described),
        }
    });
    // What was read takes the place of what was guessed.
    let is_token = |name: &str| transactions.iter().any(|it| it.to == Address::parse(name).ok());
    action.effects.retain(|effect| match (effect.kind, &effect.target) {
        _ if by_the_gate => false,
        (EffectKind::Spend, _) if described.is_empty() => true,
        (EffectKind::Spend, _) if is_payment_command(effect) => false,
        (EffectKind::Spend, None) => transactions.is_empty(),
        (EffectKind::Spend, Some(Target::Recipient(name))) => !is_token(name),
        (EffectKind::Spend, Some(Target::Amount(zero))) => !matches!(zero.as_str(), "0" | "0x0"),
        _ => true,
    });
    action.effects.append(&mut described);
    if action.effects.iter().all(|effect| effect.kind != EffectKind::Spend) {
        action.effects.push(Effect::new(EffectKind::Spend));
    }
    let (verdict, rule, reason) = match outcome {
        None => return Ok(()),
        Some(Err(Refusal { rule, reason })) => {
            (Verdict::Deny, rule.name(), with_home(&reason, case.in_force.home_option))
        }
        Some(Ok(Authorized { mut debits, question, offer })) => {
            debits.retain(|debit| debit.earlier.is_none() || offer.is_some());
            case.charge = (!debits.is_empty()).then_some(Charge::Payments { debits, offer });
            match question {
                Some(question) => (Verdict::Ask, SpendRule::AskAbove.name(), question),
                None => (Verdict::Allow, "mandate", "It is inside the mandate.".into()),
            }
        }
    };
    case.mandate = Some(Constraint { verdict, rule: rule.into(), reason });
    Ok(())
}

fn transactions(submission: &Submission, action: &Action) -> Vec<EvmTransaction> {
    if action.tool.is_native()
        || submission.model.is_some()
        || submission.asking == Asking::OnlyIfFound
        || action.effects.iter().all(|effect| effect.kind == EffectKind::Read)
    {
        return Vec::new();
    }
    let mut found = carried::transactions(&action.arguments);
    if !found.is_empty() && DRY_RUNS.iter().any(|it| action.tool.name.to_lowercase().contains(it)) {
        found.clear();
    }
    found
}
