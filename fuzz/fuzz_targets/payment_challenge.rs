//! Whatever a seller or an agent sends is read as a payment or refused.
#![no_main]

use std::sync::LazyLock;

use sneck_core::{Challenge, Json};
use sneck_spend::challenge::{self, Payer};
use sneck_spend::evm::Address;
use sneck_spend::{Invoice, KnownTokens, carried};

static TOKENS: LazyLock<KnownTokens> = LazyLock::new(|| KnownTokens::with(&[]));
const NOW: u64 = 1_800_000_000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let payer = Payer { address: Address([1; 20]), tokens: &TOKENS, now: NOW, nonce: [2; 32] };
    let in_headers = Challenge {
        authenticate: vec![text.into()],
        payment_required: Some(text.into()),
        ..Challenge::default()
    };
    for challenge in [in_headers, Challenge { body: text.into(), ..Challenge::default() }] {
        challenge::offers(&challenge, &payer)
            .into_iter()
            .flatten()
            .for_each(|offer| drop(offer.payment()));
    }
    drop((Invoice::parse(text), challenge::receipt(text), carried::in_meta(text, &TOKENS, NOW)));
    drop(carried::in_command(
        &text.split(' ').map(String::from).collect::<Vec<_>>(),
        true,
        &TOKENS,
    ));
    for transaction in carried::transactions(&Json::parse(text).unwrap_or_default()) {
        drop(transaction.payment(&TOKENS));
    }
});
