//! Text search without keeping the text: each run of actions has a bitmap of its trigrams.
//!
//! The index is built at every start. A full-text engine takes some 50 ns for each byte of source
//! code, and setting a bit takes about one.

use std::ops::Range;

use sneck_core::undo::Changes;
use sneck_core::{Json, Target};
use sneck_log::Detail;

const BITS_LOG2: u32 = 13;
const MOST_ROWS: usize = 32;
/// A fuller bitmap would seem to hold too many words that it does not.
const MOST_BITS_SET: usize = (1 << BITS_LOG2) / 4;

pub struct Block {
    pub rows: Range<usize>,
    bits: Box<[u64; 1 << (BITS_LOG2 - 6)]>,
    bits_set: usize,
}

impl Block {
    pub fn starting_at(row: usize) -> Self {
        Self { rows: row..row, bits: Box::new([0; _]), bits_set: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= MOST_ROWS || self.bits_set > MOST_BITS_SET
    }

    pub fn add(&mut self, text: &str) {
        for bit in trigrams(text) {
            if let Some(word) = self.bits.get_mut(bit / 64) {
                self.bits_set += usize::from(*word & 1 << (bit % 64) == 0);
                *word |= 1 << (bit % 64);
            }
        }
    }

    pub fn may_hold(&self, trigrams: &[usize]) -> bool {
        let is_set =
            |bit: &usize| self.bits.get(bit / 64).is_some_and(|it| it & 1 << (bit % 64) != 0);
        trigrams.iter().all(is_set)
    }
}

/// The bit that stands for each.
pub fn trigrams(text: &str) -> impl Iterator<Item = usize> {
    let hash = |&[a, b, c]: &[u8; 3]| u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1);
    text.as_bytes().array_windows().map(move |it| (hash(it) >> (32 - BITS_LOG2)) as usize)
}

/// The words of a search. A path is found by its end, so where it starts from is left out.
pub fn words(query: &str) -> Vec<String> {
    let word = |mut word: &str| {
        while let Some(rest) =
            ["./", "../", "~/", "$HOME/"].iter().find_map(|it| word.strip_prefix(it))
            && !rest.is_empty()
        {
            word = rest;
        }
        folded(word)
    };
    query.split_whitespace().map(word).collect()
}

/// All that a search looks at in one action, in lower case.
pub fn searchable(names: [&str; 3], detail: Option<&Detail>, arguments: Option<&str>) -> String {
    let arguments = arguments.unwrap_or_default();
    let mut text = String::with_capacity(256 + arguments.len());
    let reason = detail.map_or("", |detail| &detail.reason);
    text.extend(names.into_iter().chain([reason, arguments]).flat_map(|part| [part, "\n"]));
    for target in detail.iter().flat_map(|it| &it.effects).filter_map(|it| it.target.as_ref()) {
        text.extend(path_line(target.text()));
        if let Target::Path(target) = target {
            text.extend(target.alias.iter().flat_map(|alias| path_line(alias)));
        }
    }
    // People search for `say "hi"`, not for its spelling in JSON.
    if arguments.contains('\\')
        && let Ok(arguments) = Json::parse(arguments)
    {
        arguments.for_each_string(&mut |_, value| text.extend([value, "\n"]));
    }
    text.extend(detail.and_then(|it| it.changes.as_ref()).map(changed_paths));
    folded(&text)
}

/// The part of [`searchable`] that is known only once the action has ended.
pub fn changed_paths(changes: &Changes) -> String {
    folded(&String::from_iter(changes.changed.iter().flat_map(|it| path_line(&it.path))))
}

/// With a slash, so that a folder is also found as `build/`.
fn path_line(path: &str) -> [&str; 2] {
    [path, "/\n"]
}

/// Letter by letter, so that a part of a text folds as it does within the whole.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.chars().flat_map(char::to_lowercase).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_may_hold_every_part_of_its_text_and_not_other_words() {
        let text =
            searchable(["a", "b.c", "d"], None, Some(r#"{"x":"Say \"ΟΔΟΣ\" to Zoë\u0000!"}"#));
        let mut block = Block::starting_at(0);
        block.add(&text);
        let may_hold = |word: &str| block.may_hold(&Vec::from_iter(trigrams(&folded(word))));
        for word in ["say \"οδο", "ΟΔΟΣ", "ZOË\0!", "b.c"] {
            assert!(text.contains(&folded(word)) && may_hold(word), "{word}");
        }
        assert!(!may_hold("payroll") && !may_hold("ssh"));
    }
}
