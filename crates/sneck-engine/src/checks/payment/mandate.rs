//! Holds each way of paying against the mandate and the ledger.

use sneck_core::text::is_loopback;
use sneck_core::{Action, Challenge, Effect, EffectKind, Json, Tag, Target};
use sneck_proto::{LedgerState, Paying, Submission};
use sneck_spend::carried::{self, EvmTransaction};
use sneck_spend::challenge::{Method, Offer, Payer, offers};
use sneck_spend::evm::keccak;
use sneck_spend::{Cleared, Money, Once, Payment, Rail, Refusal, SpendRule};
use url::Url;

use crate::case::Debit;
use crate::facts::{Funds, LedgerRow, PERMIT_LIFETIME};

const MAX_PAYMENTS: usize = 100;

/// An action's payments, all inside the mandate.
#[derive(Default)]
pub struct Authorized {
    pub debits: Vec<Debit>,
    pub question: Option<String>,
    /// If the gate itself is to pay the one debit.
    pub offer: Option<Box<Offer>>,
}

pub struct MandateCheck {
    pub funds: Funds,
    pub earlier_leg: Option<u64>,
}

pub fn is_payment_command(effect: &Effect) -> bool {
    effect.kind == EffectKind::Spend && !effect.command.is_empty()
}

impl MandateCheck {
    /// Adds one payment to those of the action.
    fn add(
        &self,
        found: &mut Authorized,
        payment: Payment,
        seller: Option<&str>,
    ) -> Result<(), Refusal> {
        if found.debits.len() == MAX_PAYMENTS {
            let why = format!("One action may make {MAX_PAYMENTS} payments at most.");
            return Err(SpendRule::Unbounded.refuses(why));
        }
        let Money { amount, currency } = &payment.money;
        let is_taken =
            |row: &LedgerRow| found.debits.iter().any(|it| it.earlier == Some(row.entry.id));
        let earlier =
            self.funds.ledger.iter().find(|row| self.covers(row, &payment) && !is_taken(row));
        let new = found.debits.iter().filter(|it| it.earlier.is_none()).map(|it| &it.payment.money);
        let spent = new
            .filter(|money| money.currency == *currency)
            .fold(LedgerRow::total(&self.funds.ledger, currency), |sum, it| {
                sum.saturating_add(it.amount)
            });
        let spent = if earlier.is_some() { spent.saturating_sub(*amount) } else { spent };
        if let Cleared::IfAPersonAgrees(question) =
            self.funds.mandate.authorize(&payment, seller, spent)?
        {
            found.question.get_or_insert(question);
        }
        found.debits.push(Debit {
            payment,
            expires: earlier
                .map_or(self.funds.now + 2 * PERMIT_LIFETIME.as_secs(), |row| row.expires),
            earlier: earlier.map(|row| row.entry.id),
        });
        Ok(())
    }

    /// Whether an entry already counts this payment, which cannot happen a second time.
    fn covers(&self, row: &LedgerRow, payment: &Payment) -> bool {
        let entry = &row.entry;
        let is_enough = row.amount >= payment.money.amount;
        let is_alike = entry.rail == payment.rail.to_string()
            && entry.currency == payment.money.currency
            && Some(&entry.payee) == payment.payee.as_ref()
            && row.once == payment.once;
        is_alike
            && match payment.once {
                Some(Once::Authorization { .. }) => {
                    is_enough
                        && (row.expires > self.funds.now || entry.state == LedgerState::Committed)
                }
                Some(Once::Invoice { .. }) => is_enough || entry.reference.is_some(),
                None => is_enough && self.earlier_leg == Some(entry.seq),
            }
    }

    /// Takes the first offer inside the mandate, or else gives the most telling refusal.
    pub fn challenged(
        &self,
        challenge: &Challenge,
        attempt: &str,
        arguments: &Json,
        described: &mut Vec<Effect>,
    ) -> Result<Authorized, Refusal> {
        let seller = seller(arguments.text("url").unwrap_or_default())?;
        for kind in [EffectKind::Send, EffectKind::Spend] {
            described.push(Effect::on(kind, Target::Host(seller.clone())).tagged(Tag::Mandated));
        }
        self.funds.mandate.admits(arguments.text("wallet_id"), arguments.text("category"))?;
        let payer = Payer {
            address: self.funds.wallet,
            tokens: &self.funds.mandate.tokens,
            now: self.funds.now,
            nonce: keccak(attempt),
        };
        let weigh =
            |offer: Result<Offer, Refusal>| match offer.and_then(|it| Ok((it.payment()?, it))) {
                Ok((payment, offer)) => (Some(payment.clone()), self.take(offer, payment, &seller)),
                Err(refusal) => (None, Err(refusal)),
            };
        let weighed = offers(challenge, &payer).into_iter().map(weigh);
        let best = weighed.min_by_key(|(payment, found)| match found {
            Ok(found) => u8::from(found.question.is_some()),
            Err(_) if payment.is_none() => 4,
            Err(refusal) => {
                2 + u8::from(matches!(refusal.rule, SpendRule::Rail | SpendRule::Currency))
            }
        });
        let (payment, found) =
            best.ok_or_else(|| SpendRule::Unreadable.refuses("Nothing is offered."))?;
        described.extend(payment.iter().flat_map(|payment| effects(payment, None)));
        found
    }

    fn take(
        &self,
        mut offer: Offer,
        payment: Payment,
        seller: &str,
    ) -> Result<Authorized, Refusal> {
        let (rail, mut found) = (payment.rail, Authorized::default());
        self.add(&mut found, payment, Some(seller))?;
        Refusal::unless_safe(&[rail], self.funds.may_pay_real_money)?;
        match (&mut offer.method, found.debits.first_mut()) {
            (Method::Transfer(transfer), Some(debit)) => {
                // A repeat is signed as it was the first time, so its life is not drawn out.
                if debit.earlier.is_some() {
                    transfer.valid_before = debit.expires;
                }
                debit.expires = transfer.valid_before;
                self.funds.can_sign.clone()?;
            }
            _ => self.funds.can_pay_invoices.clone()?,
        }
        Ok(Authorized { offer: Some(offer.into()), ..found })
    }

    pub fn declared(
        &self,
        arguments: &Json,
        described: &mut Vec<Effect>,
    ) -> Result<Authorized, Refusal> {
        let text = |key| match arguments.get(key) {
            Some(Json::String(text) | Json::Number(text)) => Ok(text.as_str()),
            _ => Err(SpendRule::Unreadable.refuses(format!("`{key}` is required."))),
        };
        let payee = arguments.text("payee").map(sneck_spend::payee).transpose();
        let payment = Payment {
            money: Money::parse(text("amount")?, text("currency")?)?,
            rail: Rail::parse(text("rail")?)?,
            payee: payee.map_err(|why| SpendRule::Unreadable.refuses(format!("{why}.")))?,
            once: None,
        };
        described.extend(effects(&payment, None));
        self.funds.mandate.admits(arguments.text("wallet_id"), arguments.text("category"))?;
        let (mut found, seller) = (Authorized::default(), payment.payee.clone());
        self.add(&mut found, payment, seller.as_deref())?;
        Ok(Authorized { question: found.question, ..Authorized::default() })
    }

    pub fn carried(
        &self,
        submission: &Submission,
        transactions: &[EvmTransaction],
        action: &Action,
        described: &mut Vec<Effect>,
    ) -> Result<Authorized, Refusal> {
        let (tokens, mut payments) = (&self.funds.mandate.tokens, Vec::new());
        if let Some(Paying::Carried(meta)) = submission.paying.as_deref() {
            payments.extend(
                carried::in_meta(meta, tokens, self.funds.now)?.into_iter().map(|it| (it, None)),
            );
        }
        for transaction in transactions {
            payments.push((transaction.payment(tokens)?, None));
        }
        for effect in action.effects.iter().filter(|effect| is_payment_command(effect)) {
            let payment = carried::in_command(&effect.command, effect.target.is_none(), tokens)?;
            payments.push((payment, Some(effect)));
        }
        described.extend(payments.iter().flat_map(|(payment, command)| effects(payment, *command)));
        self.funds.mandate.admits(None, None)?;
        let mut found = Authorized::default();
        payments.into_iter().try_for_each(|(payment, _)| self.add(&mut found, payment, None))?;
        Ok(found)
    }
}

/// The host of a URL that a payment may go to.
fn seller(url: &str) -> Result<String, Refusal> {
    let is_private = |url: &Url| {
        url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
    };
    let url = Url::parse(url).ok().filter(is_private);
    url.as_ref().and_then(Url::host_str).map(String::from).ok_or_else(|| {
        SpendRule::Unreadable
            .refuses("A payment goes only to an https URL, or over http to this machine.")
    })
}

fn effects(payment: &Payment, command: Option<&Effect>) -> Vec<Effect> {
    let amount = Target::Amount(format!("{} on {}", payment.money, payment.rail));
    let base = command.cloned().unwrap_or_else(|| Effect::new(EffectKind::Spend));
    let on = |target| Effect { target: Some(target), ..base.clone() }.tagged(Tag::Mandated);
    [amount].into_iter().chain(payment.payee.clone().map(Target::Recipient)).map(on).collect()
}
