//! Nothing verifies under a key that has signed nothing.
#![no_main]

use std::sync::LazyLock;

use sneck_log::verify::ExportFile;
use sneck_log::{PublicKey, SigningKey, proof};

static KEY: LazyLock<PublicKey> =
    LazyLock::new(|| SigningKey::from_seed(&[7; 32]).public().clone());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Lets the fuzzer name the key without guessing it.
    let text = text.replace("@KEY", &KEY.to_string()).replace("@NAME", KEY.name());
    assert!(ExportFile::open(text.as_bytes()).and_then(|export| export.verify(&KEY, &[])).is_err());
    assert!(proof::open(&text, &KEY).is_err());
});
