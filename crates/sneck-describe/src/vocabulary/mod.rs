//! What sneck knows about tools, as tables. Each has its examples beside it, which run as tests.
//!
//! The tables are constants rather than files to parse, because every process that describes a
//! call would pay for the parsing.

pub mod keys;
pub mod native;
pub mod orders;
pub mod words;

use std::collections::HashMap;

/// Rows of a meaning and its space-separated spellings.
type Spellings<T> = &'static [(T, &'static str)];

fn index<T: Copy>(table: Spellings<T>) -> HashMap<&'static str, T> {
    table
        .iter()
        .flat_map(|&(meaning, words)| words.split_whitespace().map(move |word| (word, meaning)))
        .collect()
}

#[cfg(test)]
#[test]
fn no_spelling_has_two_rows() {
    fn check<T: Copy>(table: Spellings<T>) {
        let mut seen = std::collections::HashSet::new();
        for word in table.iter().flat_map(|(_, words)| words.split_whitespace()) {
            assert!(seen.insert(word), "{word}");
        }
    }
    check(words::VERBS);
    check(words::VERBS_OR_NOUNS);
    check(words::NOUNS);
    check(keys::KEYS);
}
