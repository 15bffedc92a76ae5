use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn duplicate_keys_are_refused_at_any_depth_and_in_any_spelling() {
    let many: String = (0..20).map(|index| format!("\"k{index}\":0,")).collect();
    let wide = format!("{{{many}\"k7\":1}}");
    for text in [r#"{"a":1,"a":2}"#, r#"[{"x":{"a":1,"\u0061":2}}]"#, &wide] {
        assert!(matches!(Json::parse(text), Err(JsonError::DuplicateKey(_))), "{text}");
        assert!(matches!(Outline::parse(text, 1), Err(JsonError::DuplicateKey(_))), "{text}");
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    assert!(Json::parse(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(Json::parse(&nested(MAX_DEPTH + 1)), Err(JsonError::TooDeep));
    assert_eq!(Json::parse(&"[".repeat(1_000_000)), Err(JsonError::TooDeep));
}

#[test]
fn numbers_keep_their_digits_and_surrogates_pair_up() {
    let parsed = Json::parse(r#"[12345678901234567890123, "\ud83d\ude00\ud800\u0041"]"#).unwrap();
    assert_eq!(parsed.to_string(), "[12345678901234567890123,\"😀\u{fffd}A\"]");
    assert!(Outline::parse(r#"["\udc00"]"#, 0).unwrap().has_lone_surrogate);
    assert!(!Outline::parse(r#"["\ud83d\ude00"]"#, 0).unwrap().has_lone_surrogate);
}

#[test]
fn a_dense_text_is_refused_or_abridged_but_for_its_numbers() {
    let digits = format!("[{}-1]", "7,".repeat(2 << 20));
    let parsed = Json::parse(&digits).unwrap();
    assert!(parsed.items().len() < 50_000 && parsed.to_string() == digits);

    let rows = format!(r#"{{"rows":[{}0],"last":"\u0070lum"}}"#, r#"{"a":1},"#.repeat(200_000));
    assert_eq!(Json::parse(&rows), Err(JsonError::TooDense));
    let abridged = Outline::parse(&rows, 1).unwrap().decode();
    assert!(abridged.get("rows").unwrap().items().len() > 10_000);
    assert!(abridged.text("…").unwrap().ends_with(r#"0],"last":"plum"}"#));
    assert!(Json::parse_abridged("[1] 2").is_err());
}

#[test]
fn look_alike_keys_fold_together() {
    for key in ["Params", "param\u{17f}", "params\0x"] {
        assert_eq!(fold_key(key), "params");
    }
    assert_eq!(fold_key("tas\u{212a}"), "task");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn accepts_what_serde_json_accepts(
        text in r#"([\[\],: ]|\{"a":|\}|"x\\n?"|"|true|null|-|0|17|\.|e1,|\t){0,9}"#
    ) {
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Json::parse(&text).is_ok(), theirs);
        prop_assert_eq!(Outline::parse(&text, 1).is_ok(), theirs);
    }

    #[test]
    fn any_string_survives_writing_and_reading(text in r#"(.|[\x00-\x1f"\\]){0,40}"#) {
        let written = Json::from(text.as_str()).to_string();
        prop_assert_eq!(&serde_json::from_str::<String>(&written).unwrap(), &text);
        prop_assert_eq!(Json::parse(&written).unwrap(), Json::String(text));
    }
}
