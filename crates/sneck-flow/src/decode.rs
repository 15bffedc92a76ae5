//! Undoes the encodings that hide a text from a search: percent, base64 and hex, nested, and with
//! separators or invisible characters put in.
//!
//! Nothing here guesses whether a text is encoded or where the encoding starts. All of it is
//! decoded at every alignment, and only what comes out as printable text is kept, which for a text
//! that was not encoded is next to nothing.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use sneck_core::text::is_hidden;

use crate::runs::{long_runs, marked_words, span};

const DEEPEST: usize = 3;
/// Fewer printable bytes than this in a row come about by chance.
const SHORTEST_TEXT: usize = 8;

/// Visits the text itself, and then everything that it may be an encoding of.
pub fn for_each_reading(text: &str, visit: &mut impl FnMut(&str)) {
    visit(text);
    for_each_decoding(text, visit);
}

pub(crate) fn for_each_decoding(text: &str, visit: &mut impl FnMut(&str)) {
    decode_nested(text, DEEPEST, visit);
}

/// One way at a time: two ways often give the same text, which would double at each depth.
fn decode_nested(text: &str, depth: usize, visit: &mut impl FnMut(&str)) {
    for decode in [decode_words, decode_spread_base64, decode_spread_hex] {
        let decoded = decode(text);
        if !decoded.is_empty() {
            visit(&decoded);
            if depth > 1 {
                decode_nested(&decoded, depth - 1, visit);
            }
        }
    }
}

/// The ASCII letters and digits alone, in lower case, so that separators make no difference.
pub(crate) fn folded(text: &str) -> Vec<u8> {
    translate(text.as_bytes(), &LOWER_CASE)
}

/// What each byte stands for, or `NOTHING`.
type Alphabet = [u8; 256];
const NOTHING: u8 = 0xff;

/// Each row is a first and a last byte, and what the first stands for.
#[expect(clippy::indexing_slicing, reason = "runs at compile time")]
const fn alphabet(mut rows: &[(u8, u8, u8)]) -> Alphabet {
    let mut table = [NOTHING; 256];
    while let [(first, last, value), rest @ ..] = rows {
        let mut byte = *first;
        while byte <= *last {
            table[byte as usize] = *value + (byte - *first);
            byte += 1;
        }
        rows = rest;
    }
    table
}

const LOWER_CASE: Alphabet =
    alphabet(&[(b'0', b'9', b'0'), (b'A', b'Z', b'a'), (b'a', b'z', b'a')]);
const HEX: Alphabet = alphabet(&[(b'0', b'9', 0), (b'A', b'F', 10), (b'a', b'f', 10)]);
const BASE64_LETTERS: Alphabet = alphabet(&[(b'A', b'Z', 0), (b'a', b'z', 26), (b'0', b'9', 52)]);
const BASE64: Alphabet = alphabet(&[
    (b'A', b'Z', 0),
    (b'a', b'z', 26),
    (b'0', b'9', 52),
    (b'+', b'+', 62),
    (b'-', b'-', 62),
    (b'/', b'/', 63),
    (b'_', b'_', 63),
]);

fn look_up(alphabet: &Alphabet, byte: u8) -> u8 {
    alphabet.get(usize::from(byte)).copied().unwrap_or(NOTHING)
}

/// Writes every byte and steps on only after those that count: a branch here would be guessed
/// wrong at every word.
fn translate(bytes: &[u8], alphabet: &Alphabet) -> Vec<u8> {
    let (mut out, mut length) = (vec![0; bytes.len()], 0);
    for &byte in bytes {
        let value = look_up(alphabet, byte);
        if let Some(slot) = out.get_mut(length) {
            *slot = value;
        }
        length += usize::from(value != NOTHING);
    }
    out.truncate(length);
    out
}

fn decode_words(text: &str) -> String {
    let mut decoded = String::new();
    let find_escape = |rest: &[u8]| memchr::memchr(b'%', rest);
    for word in marked_words(text, find_escape, |byte| !byte.is_ascii_whitespace()) {
        if let Cow::Owned(plain) = percent_decode_str(word).decode_utf8_lossy() {
            decoded.extend([&plain, "\n"]);
        }
    }
    if !text.is_ascii() {
        let runs = long_runs(text).filter_map(|run| text.get(run));
        for run in runs.filter(|run| run.contains(is_hidden)) {
            decoded.extend(run.split(is_hidden).chain(["\n"]));
        }
    }
    // Here `+/-_` are base64 digits. `decode_spread_base64` takes them for separators.
    for run in long_runs(text).filter_map(|run| text.as_bytes().get(run)) {
        let words = run.split(|&byte| look_up(&BASE64, byte) == NOTHING);
        for word in words.filter(|word| word.len() > SHORTEST_TEXT) {
            unpack::<4, 3>(&translate(word, &BASE64), &mut decoded);
        }
    }
    decoded
}

fn decode_spread_base64(text: &str) -> String {
    let mut decoded = String::new();
    unpack::<4, 3>(&translate(text.as_bytes(), &BASE64_LETTERS), &mut decoded);
    decoded
}

fn decode_spread_hex(text: &str) -> String {
    let mut decoded = String::new();
    let bare = ["0x", "\\u00"].iter().fold(Cow::Borrowed(text), |text, lead| {
        if text.contains(lead) { text.replace(lead, "").into() } else { text }
    });
    unpack::<2, 1>(&translate(bare.as_bytes(), &HEX), &mut decoded);
    decoded
}

/// Packs each group of digits into its bytes, from each alignment, and adds what is printable.
fn unpack<const DIGITS: usize, const BYTES: usize>(digits: &[u8], out: &mut String) {
    let pack = |group: &[u8; DIGITS]| -> [u8; BYTES] {
        let bits =
            group.iter().fold(0, |bits, &digit| bits << (8 * BYTES / DIGITS) | u32::from(digit));
        std::array::from_fn(|index| (bits >> (8 * (BYTES - 1 - index))) as u8)
    };
    let most_groups = digits.len() / DIGITS + 1;
    if most_groups * BYTES < SHORTEST_TEXT {
        return;
    }
    let mut bytes = Vec::with_capacity(most_groups);
    for skipped in 0..DIGITS {
        let (groups, rest) = digits.get(skipped..).unwrap_or_default().as_chunks();
        let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or_default());
        bytes.clear();
        bytes.extend(groups.iter().map(pack));
        bytes.push(pack(&last));
        keep_printable(bytes.as_flattened(), out);
    }
}

fn keep_printable(bytes: &[u8], out: &mut String) {
    let is_printable = |byte: u8| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n');
    let mut rest = bytes;
    while let Some(window) = rest.first_chunk::<SHORTEST_TEXT>() {
        // Most windows hold a byte above ASCII, and the search goes on after the last of them.
        let above_ascii = u64::from_le_bytes(*window) & 0x8080_8080_8080_8080;
        let length = if above_ascii == 0 { span(rest, is_printable) } else { 0 };
        if length >= SHORTEST_TEXT {
            out.extend(rest.iter().take(length).map(|&byte| char::from(byte)).chain(['\n']));
        }
        let noise = SHORTEST_TEXT - above_ascii.leading_zeros() as usize / 8;
        rest = rest.get(noise.max(length + 1)..).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::*;
    use proptest::prelude::*;

    use super::*;

    fn encode(text: &str, how: u8) -> String {
        let each = |lead: &str| text.bytes().map(|byte| format!("{lead}{byte:02x}")).collect();
        match how {
            0 => BASE64_STANDARD.encode(text),
            1 => BASE64_URL_SAFE_NO_PAD.encode(text),
            2 => each(""),
            3 => each("%"),
            _ => each(", 0x"),
        }
    }

    fn reads_as(text: &str, wanted: &str) -> bool {
        let mut found = false;
        for_each_reading(text, &mut |reading| found |= reading.contains(wanted));
        found
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn nested_encodings_come_off(
            plain in "[ -~]{12,40}",
            layers in prop::collection::vec(0..5_u8, 1..=3),
            lead in "[a-z =/]{0,9}",
        ) {
            let hidden = layers.iter().fold(plain.clone(), |text, &how| encode(&text, how));
            prop_assert!(reads_as(&[&lead, &hidden, " and so on"].concat(), &plain));
        }

        #[test]
        fn separators_in_an_encoding_make_no_difference(
            plain in "[A-Za-z0-9]{12,40}",
            how in 0..3_u8,
            separator in "[ .:_\u{200b}-]",
        ) {
            let spread: String = encode(&plain, how).chars().map(|one| format!("{one}{separator}")).collect();
            prop_assert!(reads_as(&spread, &plain));
        }
    }
}
