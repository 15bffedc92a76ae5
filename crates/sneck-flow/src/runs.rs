//! Finds the stretches of a text that are long enough to hold a token.
//!
//! Prose and code have few of them, so this one pass, eight bytes at a time, is nearly all that
//! ordinary traffic pays.

use std::ops::Range;

const SHORTEST: usize = 16;

/// Each stretch of 16 or more bytes without a space or control character.
pub(crate) fn long_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while at + SHORTEST <= bytes.len() {
            let filled = filled_mask(bytes.get(at..)?);
            let starts = [1, 2, 4, 8].iter().fold(filled, |mask, shift| mask & (mask >> shift));
            if starts == 0 {
                at += 64 - SHORTEST;
                continue;
            }
            let start = at + starts.trailing_zeros() as usize;
            at = start + span(bytes.get(start..)?, |byte| byte > b' ');
            return Some(start..at);
        }
        None
    })
}

/// A bit for each of the first 64 bytes, set where the byte is above the space.
fn filled_mask(bytes: &[u8]) -> u64 {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let pack = |block: &[u8; 64]| {
        block.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (index, chunk)| {
            let word = u64::from_le_bytes(*chunk);
            let high = (((word & (EACH * 0x7f)) + EACH * 0x5f) | word) & (EACH * 0x80);
            mask | (high.wrapping_mul(0x0002_0408_1020_4081) >> 56) << (index * 8)
        })
    };
    bytes.first_chunk().map_or_else(
        || {
            let mut padded = [0; 64];
            padded.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
            pack(&padded)
        },
        pack,
    )
}

/// The words that hold a mark, found without looking at the others. `find_mark` gives the place
/// of the first one in what is left of the text.
pub(crate) fn marked_words(
    text: &str,
    find_mark: impl Fn(&[u8]) -> Option<usize>,
    is_word: impl Fn(u8) -> bool,
) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let mark = find_mark(rest.as_bytes())?;
        let (before, after) = rest.as_bytes().split_at_checked(mark)?;
        let (head, tail) = rest.split_at_checked(mark + span(after, &is_word).max(1))?;
        rest = tail;
        head.get(mark - span_back(before, &is_word)..)
    })
}

/// How many bytes at the start pass the test.
pub(crate) fn span(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// How many bytes at the end pass the test.
pub(crate) fn span_back(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn agrees_with_splitting(text in "([a-zé!]{0,24}[ \n]){0,20}[a-z]{0,90}") {
            let found: Vec<_> = long_runs(&text).map(|run| text.get(run).unwrap()).collect();
            let split: Vec<_> = text.split([' ', '\n']).filter(|run| run.len() >= 16).collect();
            prop_assert_eq!(found, split);
        }

        #[test]
        fn marked_words_agree_with_splitting(text in "[aé% \n]{0,60}") {
            let found = marked_words(&text, |rest| memchr::memchr(b'%', rest), |byte| byte > b' ');
            let split = text.split([' ', '\n']).filter(|word| word.contains('%'));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(split));
        }
    }
}
