//! Our two readers agree with each other, and accept nothing that serde_json does not.
#![no_main]

use sneck_core::json::{Json, JsonError, Outline};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (parsed, outline) = (Json::parse(text), Outline::parse(text, 3));
    if parsed == Err(JsonError::TooDense) {
        return;
    }
    assert_eq!(parsed.as_ref().err(), outline.as_ref().err());
    let theirs = serde_json::from_str::<serde::de::IgnoredAny>(text);
    match (parsed, outline) {
        (Ok(value), Ok(outline)) => {
            assert!(theirs.is_ok());
            assert_eq!(Json::parse(&value.to_string()).as_ref(), Ok(&value));
            assert!(!outline.is_object() || Json::parse(&outline.with(&[])) == Ok(value));
        }
        (Err(JsonError::Syntax(_)), _) => assert!(theirs.is_err()),
        _ => {}
    }
});
