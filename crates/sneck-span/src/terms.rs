//! The words by which code is found: names taken apart, abbreviations spelled out, endings removed.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use crate::tokens::hash_of;

const LONGEST_WORD: usize = 32;
const MOST_REMEMBERED: usize = 200_000;

const STOP_WORDS: &str = "about an and are as at be been being by can code const def do does fn for \
    func function happen happens how if in into is it its let me mut of on or our pub self show so \
    that the their them then there these they this to var was we were what when where whether which \
    while who why will with would you";

/// The first of each row stands for the others.
const ABBREVIATIONS: &[&str] = &[
    "address addr",
    "application app",
    "argument arg args",
    "attribute attr attrs",
    "authentication auth authenticate",
    "buffer buf",
    "certificate cert certs",
    "character char chars",
    "command cmd",
    "configuration config cfg conf configure",
    "connection conn",
    "context ctx",
    "database db",
    "directory dir dirs folder folders",
    "environment env environ",
    "error err",
    "extension ext",
    "index idx",
    "initialize init initialise",
    "length len",
    "maximum max",
    "message msg",
    "minimum min",
    "number num",
    "object obj",
    "option opt opts",
    "parameter param params",
    "request req",
    "response res resp",
    "source src",
    "string str",
    "temporary temp tmp",
    "value val",
];

pub(crate) fn name_hash(name: &str) -> u32 {
    let hash = hash_of(name);
    (hash ^ hash >> 32) as u32
}

/// Remembers each word's term, since stemming costs far more than looking up.
pub(crate) struct SearchTerms {
    stemmer: Stemmer,
    known: HashMap<String, Option<u32>>,
}

impl Default for SearchTerms {
    fn default() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known: HashMap::new() }
    }
}

impl SearchTerms {
    pub fn for_each(&mut self, text: &str, mut visit: impl FnMut(u32)) {
        for mut run in text.split(|letter: char| !letter.is_alphabetic()) {
            while let Some((word, rest)) = first_word(run) {
                self.term(word).map(&mut visit);
                run = rest;
            }
        }
    }

    fn term(&mut self, word: &str) -> Option<u32> {
        if !(2..=LONGEST_WORD).contains(&word.len()) {
            return None;
        }
        if let Some(term) = self.known.get(word) {
            return *term;
        }
        let lower = word.to_lowercase();
        let has = |words: &str| words.split_ascii_whitespace().any(|listed| listed == lower);
        let spelled =
            ABBREVIATIONS.iter().find(|row| has(row)).and_then(|row| row.split(' ').next());
        let stem = self.stemmer.stem(spelled.unwrap_or(&lower));
        let term = (!has(STOP_WORDS)).then(|| name_hash(&stem));
        if self.known.len() < MOST_REMEMBERED {
            self.known.insert(word.to_owned(), term);
        }
        term
    }
}

/// Splits `HTTPServerName` after `HTTP`, and `serverName` after `server`. `URLs` stays whole.
fn first_word(letters: &str) -> Option<(&str, &str)> {
    let bytes = letters.as_bytes();
    let capitals = bytes.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let small = bytes.iter().skip(capitals).take_while(|byte| !byte.is_ascii_uppercase()).count();
    let end = if capitals > 1 && small > 1 { capitals - 1 } else { capitals + small };
    letters.split_at_checked(end).filter(|_| end > 0)
}
