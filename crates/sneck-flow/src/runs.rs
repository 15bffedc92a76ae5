//! Finds words and marks in a text, 64 bytes at a time.
//!
//! Prose and code have little that is worth a closer look, so these passes are nearly all that
//! ordinary traffic pays.

use std::ops::Range;

const SHORTEST: usize = 16;

/// Each stretch of 16 or more bytes without a space or control character.
pub(crate) fn long_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while at + SHORTEST <= bytes.len() {
            let filled = mask(bytes.get(at..)?, |byte| byte > b' ');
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

/// A bit for each of the first 64 bytes, set where it passes the test, which NUL must fail.
/// A test without branches compiles to vector instructions.
#[inline]
fn mask(bytes: &[u8], test: impl Fn(u8) -> bool) -> u64 {
    let mut passed = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 64];
        padded.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
        padded
    });
    passed.iter_mut().for_each(|byte| *byte = test(*byte).into());
    let packed =
        |bits: &[u8; 8]| u64::from_le_bytes(*bits).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    passed.as_chunks().0.iter().rev().fold(0, |mask, bits| mask << 8 | packed(bits))
}

/// Where the first byte is that passes the test.
#[inline]
pub(crate) fn first(bytes: &[u8], test: impl Fn(u8) -> bool) -> Option<usize> {
    let mut masks = bytes.chunks(64).map(|block| mask(block, &test)).enumerate();
    masks.find(|(_, mask)| *mask != 0).map(|(at, mask)| at * 64 + mask.trailing_zeros() as usize)
}

/// Visits each stretch of bytes that pass the test.
#[inline]
pub(crate) fn for_each_run(
    bytes: &[u8],
    test: impl Fn(u8) -> bool,
    mut visit: impl FnMut(Range<usize>),
) {
    let mut open = None;
    for at in (0..=bytes.len()).step_by(64) {
        let inside = mask(bytes.get(at..).unwrap_or_default(), &test);
        let after_inside = inside << 1 | u64::from(open.is_some());
        let (mut starts, mut ends) = (inside & !after_inside, !inside & after_inside);
        let take = |places: &mut u64| {
            let place = at + places.trailing_zeros() as usize;
            *places &= places.wrapping_sub(1);
            place
        };
        while ends != 0 {
            visit(open.take().unwrap_or_else(|| take(&mut starts))..take(&mut ends));
        }
        open = open.or_else(|| (starts != 0).then(|| take(&mut starts)));
    }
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
        fn runs_agree_with_splitting(text in "([aé]{0,70} {1,3}){0,6}a{0,2}") {
            let mut found = Vec::new();
            for_each_run(text.as_bytes(), |byte| byte > b' ', |run| found.extend(text.get(run)));
            prop_assert_eq!(found, Vec::from_iter(text.split_whitespace()));
            prop_assert_eq!(first(text.as_bytes(), |byte| byte == b' '), text.find(' '));
        }

        #[test]
        fn marked_words_agree_with_splitting(text in "[aé% \n]{0,60}") {
            let found = marked_words(&text, |rest| memchr::memchr(b'%', rest), |byte| byte > b' ');
            let split = text.split([' ', '\n']).filter(|word| word.contains('%'));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(split));
        }
    }
}
