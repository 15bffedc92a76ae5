//! Cuts text into the pieces that are remembered: words, names of destinations, links and phrases.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::hosts::without_scheme;
use crate::runs::{first, for_each_run, marked_words};

/// The lower-case words of a tool's or an argument's name, in snake, kebab or camel case.
pub(crate) fn name_words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut after_lower) = (String::new(), false);
    for character in name.chars().chain([' ']) {
        let ends = !character.is_alphanumeric() || after_lower && character.is_uppercase();
        if ends && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if character.is_alphanumeric() {
            word.push(character.to_ascii_lowercase());
        }
        after_lower = character.is_lowercase();
    }
    words
}

/// Whether one of the words, or its singular, is in the list.
pub(crate) fn any_in(words: &[String], list: &[&str]) -> bool {
    words.iter().any(|word| {
        let singular = word.strip_suffix('s').unwrap_or(word);
        list.iter().any(|listed| listed == word || *listed == singular)
    })
}

/// The text with the escapes of JSON and YAML strings as the spaces they stand for.
pub(crate) fn unescaped(text: &str) -> Cow<'_, str> {
    let backslash = |text: &str| memchr::memchr(b'\\', text.as_bytes());
    if backslash(text).is_none() {
        return text.into();
    }
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) =
        backslash(rest).and_then(|at| rest.get(..at).zip(rest.get(at + 1..)))
    {
        let (meant, length) = match after.bytes().next() {
            Some(b'n') => ("\n", 1),
            Some(b't' | b'r') => (" ", 1),
            Some(b'/') => ("/", 1),
            _ => ("\\", 0),
        };
        plain.extend([before, meant]);
        rest = after.get(length..).unwrap_or_default();
    }
    (plain + rest).into()
}

/// The one spelling of an address, host, channel, account or phone number.
pub(crate) fn canonical(name: &str) -> String {
    let name = name.rsplit_once('<').map_or(name, |(_, address)| address);
    let name = name.trim_matches(|edge: char| !edge.is_alphanumeric()).to_lowercase();
    let name =
        ["mailto:", "tel:", "www."].iter().fold(&*name, |name, lead| name.trim_start_matches(lead));
    if digits(name) >= 6 && !name.contains('@') && !is_host(name) {
        name.chars().filter(char::is_ascii_alphanumeric).collect()
    } else {
        name.to_owned()
    }
}

fn digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

/// Also true of a file's name, which is a destination too.
fn is_host(word: &str) -> bool {
    let is_address = || word.parse::<std::net::Ipv4Addr>().is_ok();
    at_last_dot(word).is_some_and(|(_, last)| {
        last.len() >= 2 && last.starts_with(char::is_alphabetic) || is_address()
    })
}

/// In a word this is several times faster than `rsplit_once`.
fn at_last_dot(word: &str) -> Option<(&str, &str)> {
    let dot = word.bytes().rposition(|byte| byte == b'.')?;
    word.get(..dot).zip(word.get(dot + 1..))
}

/// What begins and ends with a letter or digit, and what one pass tells of it.
struct Word<'a> {
    text: &'a str,
    digits: usize,
    /// It has only small letters, digits and `.-_`.
    is_simple: bool,
}

impl<'a> Word<'a> {
    #[inline]
    fn inside(written: &'a str) -> Self {
        let text = written.trim_matches(|edge: char| !edge.is_alphanumeric());
        let (digits, is_simple) = text.bytes().fold((0, true), |(digits, is_simple), byte| {
            let is_usual = byte.is_ascii_lowercase() | is_among(byte, *b".-_");
            let is_digit = byte.is_ascii_digit();
            (digits + usize::from(is_digit), is_simple & (is_usual | is_digit))
        });
        Self { text, digits, is_simple }
    }

    #[inline]
    fn canonical(&self) -> Cow<'a, str> {
        let is_so = self.is_simple && self.digits < 6 && !self.text.starts_with("www.");
        if is_so { self.text.into() } else { canonical(self.text).into() }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Mention {
    Word,
    /// A word in a place where a name would stand: `@sam`, `#ops`, `invite sam`.
    Name,
    Host,
    /// A mail address, or a number such as an account's or a phone's.
    Identifier,
}

/// As long as a host or a mail address can be.
pub(crate) const LONGEST_NAME: usize = 254;

const BEFORE_A_NAME: &[&str] = &[
    "to",
    "user",
    "username",
    "invite",
    "add",
    "cc",
    "channel",
    "account",
    "pay",
    "recipient",
    "with",
    "named",
    "called",
    "collaborator",
];

/// For each first letter, a bit for each length that a word of [`BEFORE_A_NAME`] has.
static CUE_LENGTHS: LazyLock<[u32; 32]> = LazyLock::new(|| {
    std::array::from_fn(|letter| {
        let cues = BEFORE_A_NAME.iter().filter(|cue| initial(cue.as_bytes()) == letter);
        cues.fold(0, |lengths, cue| lengths | 1 << cue.len())
    })
});

fn initial(word: &[u8]) -> usize {
    word.first().map_or(0, |first| usize::from(first & 31))
}

/// Visits every word that is at least a `least`, in its canonical spelling.
pub(crate) fn for_each_mention(text: &str, least: Mention, visit: &mut impl FnMut(&str, Mention)) {
    let text = unescaped(text);
    let (bytes, cue_lengths) = (text.as_bytes(), &*CUE_LENGTHS);
    let is_cue = |word: &[u8]| {
        cue_lengths.get(initial(word)).is_some_and(|it| it >> word.len().min(31) & 1 == 1)
            && BEFORE_A_NAME.iter().any(|cue| cue.as_bytes().eq_ignore_ascii_case(word))
    };
    let is_no_letter =
        |byte: u8| byte.is_ascii_digit() | !byte.is_ascii() | is_among(byte, *b"._-+@#");
    let is_part = |byte: u8| byte.is_ascii_alphabetic() | is_no_letter(byte);
    let letters_from = |at: usize| {
        let length = bytes.get(at..).and_then(|rest| first(rest, is_no_letter));
        length.map_or(usize::MAX, |length| at + length)
    };
    let mut look_at = |written: &str, is_cued: bool, number: &mut String| {
        let word = Word::inside(written);
        let mention = if !word.is_simple && word.text.contains('@') {
            Mention::Identifier
        } else if is_host(word.text) {
            Mention::Host
        } else if word.digits >= 6 {
            Mention::Identifier
        } else if is_cued || written.starts_with(['@', '#', '.']) {
            Mention::Name
        } else {
            Mention::Word
        };
        if mention >= least && !word.text.is_empty() {
            visit(&word.canonical(), mention);
        }
        if ends_a_number(word.text, number) {
            visit(&canonical(number), Mention::Identifier);
        }
        is_cue(word.text.as_bytes())
    };
    let (mut is_cued, mut number, mut letters_end) = (false, String::new(), letters_from(0));
    for_each_run(bytes, is_part, |run| {
        let whole = bytes.get(run.clone()).unwrap_or_default();
        // Nearly every word is of this kind, and can be no more than a name.
        let is_plain = run.end <= letters_end && whole.last().is_some_and(u8::is_ascii_lowercase);
        if is_plain && least > if is_cued { Mention::Name } else { Mention::Word } {
            is_cued = is_cue(whole);
            return number.clear();
        }
        if letters_end < run.end {
            letters_end = letters_from(run.end);
        }
        let mut take = |whole: &str| {
            for written in [whole, before_sentence(whole)] {
                if (1..=LONGEST_NAME).contains(&written.len()) {
                    is_cued = look_at(written, is_cued, &mut number);
                }
            }
        };
        match text.get(run).unwrap_or_default() {
            whole if whole.is_ascii() => take(whole),
            whole => {
                whole.split(|one: char| !one.is_ascii() && !one.is_alphanumeric()).for_each(take)
            }
        }
    });
}

/// Without a branch.
fn is_among<const N: usize>(byte: u8, bytes: [u8; N]) -> bool {
    bytes.iter().fold(false, |found, one| found | (*one == byte))
}

/// Visits each word that may stand for one thing: it is quoted, or holds a digit, `_` or `-`.
pub(crate) fn for_each_id(text: &str, visit: &mut impl FnMut(&str)) {
    let is_mark = |byte: u8| byte.is_ascii_digit() | is_among(byte, *b"_-'\"`");
    let text = unescaped(text);
    let is_part = |one: char| one.is_alphanumeric() || matches!(one, '_' | '-' | '.');
    for stretch in marked_words(&text, |rest| first(rest, is_mark), |byte| byte > b' ') {
        let is_quoted = stretch.trim_start_matches(['(', '\\']).starts_with(['\'', '"', '`']);
        // `9:30`, `$12`, `20%` and the number of a list's item stand for nothing.
        let is_figure =
            stretch.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_punctuation())
                && stretch.trim_end_matches(':').contains([':', '$', '%']);
        let line_so_far = text.get(..stretch.as_ptr().addr() - text.as_ptr().addr());
        let is_item = stretch.len() <= 3
            && stretch.ends_with(['.', ')'])
            && line_so_far.is_some_and(|before| before.trim_end_matches(' ').ends_with('\n'));
        if !is_quoted && (is_figure || is_item) {
            continue;
        }
        let is_marked = |word: &str| is_quoted || word.bytes().any(is_mark);
        let words = stretch.split(|one| !is_part(one));
        for word in words.filter(|it| it.len() <= LONGEST_NAME && is_marked(it)).map(Word::inside) {
            if !word.text.is_empty() && is_marked(word.text) {
                visit(&word.canonical());
            }
        }
    }
}

/// `20240519`, perhaps with a time: what is left of a date in its canonical spelling.
pub(crate) fn is_date(number: &str) -> bool {
    let part = |range| number.get(range).and_then(|digits: &str| digits.parse::<u32>().ok());
    matches!((part(0..4), part(4..6), part(6..8)), (Some(1900..2100), Some(1..=12), Some(1..=31)))
}

/// Accounts, cards and phone numbers are written in groups, which `number` gathers.
fn ends_a_number(word: &str, number: &mut String) -> bool {
    let is_group = word.len() <= 9
        && word
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase() || byte == b'-');
    if !is_group || number.len() > 34 {
        number.clear();
    } else if !number.is_empty() || digits(word) > 0 {
        number.push_str(word);
    }
    number.len() > word.len() && digits(number) >= 9
}

/// The host in `example.com.Then`, where the space after a sentence is missing; or nothing.
fn before_sentence(word: &str) -> &str {
    let parts = at_last_dot(word).filter(|(before, after)| {
        after.starts_with(char::is_uppercase)
            && after.ends_with(char::is_lowercase)
            && is_host(before)
    });
    parts.map_or("", |(before, _)| before)
}

/// The words with `@` or `://` in them, found without looking at the others.
pub(crate) fn addressed_words(text: &str) -> impl Iterator<Item = &str> {
    let find_mark = |rest: &[u8]| {
        memchr::memchr2_iter(b'@', b':', rest)
            .find(|at| matches!(rest.get(*at..), Some([b'@', ..] | [b':', b'/', b'/', ..])))
    };
    marked_words(text, find_mark, |byte| byte > b' ')
}

/// Each link in the text, without its scheme.
pub(crate) fn links(text: &str) -> impl Iterator<Item = &str> {
    let is_between = |between: char| {
        between.is_whitespace()
            || matches!(between, '"' | '\'' | '`' | '<' | '>' | '(' | ')' | '[' | ']' | '\\')
    };
    marked_words(text, |rest| memchr::memchr(b'.', rest), |byte| !byte.is_ascii_whitespace())
        .flat_map(move |stretch| stretch.split(is_between))
        .filter(|word| word.contains('.'))
        .flat_map(|word| {
            let link = without_scheme(word);
            // In `and/or:https://…` and `a.example/?to=https://…`, either part may be the link.
            let inner = word.split_once("://").filter(|_| link.len() == word.len());
            [link].into_iter().chain(inner.map(|(_, rest)| rest))
        })
        .map(|link| {
            link.trim_start_matches("www.").trim_end_matches(['.', ',', ';', ':', '!', '/'])
        })
}

/// The links that name more than a host, found without looking at the others.
pub(crate) fn deep_links(text: &str) -> impl Iterator<Item = &str> {
    let find_mark = |rest: &[u8]| memchr::memchr2(b'/', b'?', rest);
    let stretches = marked_words(text, find_mark, |byte| !byte.is_ascii_whitespace());
    stretches.flat_map(links).filter(|link| link.contains(['/', '?']))
}

/// The words with a space after each, and no list of them meanwhile.
pub(crate) fn spaced<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.flat_map(|word| [word, " "]).collect()
}

/// Parts of the text that overlap by more than a phrase, so that the words of one fit in memory.
pub(crate) fn passages(text: &str) -> impl Iterator<Item = &str> {
    const STEP: usize = 1 << 18;
    let edge = |at| text.floor_char_boundary(at);
    (0..text.len()).step_by(STEP).filter_map(move |at| text.get(edge(at)..edge(at + STEP + 4096)))
}

/// A phrase has at least three words and this many letters, which unrelated texts seldom share.
const PHRASE_LETTERS: usize = 28;
/// A short field, such as a person's name, is remembered whole if it has this many.
const VALUE_LETTERS: usize = 10;

/// The words of a text as hashes, each with its length.
pub(crate) struct Phrases(Vec<(u64, usize)>);

impl Phrases {
    pub fn new(text: &str, hash: impl Fn(&str) -> u64) -> Self {
        let text = unescaped(text).to_lowercase();
        // Scripts without spaces get a word for each character.
        let is_ideograph = |character: char| ('\u{2e80}'..'\u{a000}').contains(&character);
        let hashed = |word: &str| (hash(word), word.len());
        if !text.is_ascii() {
            let runs = text.split(|between: char| !between.is_alphanumeric());
            return Self(
                runs.flat_map(|it| it.split_inclusive(is_ideograph)).map(hashed).collect(),
            );
        }
        let mut words = Vec::with_capacity(text.len() / 5);
        let is_part = |byte: u8| byte.is_ascii_lowercase() | byte.is_ascii_digit();
        for_each_run(text.as_bytes(), is_part, |run| words.extend(text.get(run).map(hashed)));
        Self(words)
    }

    /// The hash of each run of words from `start`, with its letters, up to a whole phrase.
    fn growing(&self, start: usize) -> impl Iterator<Item = (u64, usize, bool)> {
        let mut state = (0_u64, 0, false);
        self.0.iter().skip(start).enumerate().map_while(move |(index, &(word, length))| {
            let (hash, letters, whole) = state;
            let hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            state = (hash, letters + length, index >= 2 && letters + length >= PHRASE_LETTERS);
            (!whole).then_some(state)
        })
    }

    pub fn phrases(&self) -> impl Iterator<Item = u64> {
        (0..self.0.len()).filter_map(|start| self.growing(start).find(|run| run.2)).map(|run| run.0)
    }

    /// All of a text that is too short to be a phrase, yet long enough to tell.
    pub fn as_value(&self) -> Option<u64> {
        let (hash, letters, whole) = self.growing(0).last()?;
        (!whole && self.0.len() >= 2 && letters >= VALUE_LETTERS).then_some(hash)
    }

    /// Every phrase, and everything that could be a value.
    pub fn candidates(&self) -> impl Iterator<Item = u64> {
        let runs = (0..self.0.len()).flat_map(|start| self.growing(start).skip(1));
        runs.filter(|run| run.1 >= VALUE_LETTERS).map(|run| run.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_found_however_it_is_written() {
        for (text, destination) in [
            ("write to (Sam.Lee@Example.org).", "Sam Lee <sam.lee@example.org>"),
            ("see https://www.example.org/a?b", "example.org"),
            ("on example.org.Then", "example.org"),
            (r#"{"a":"one\nsam@example.org"}"#, "sam@example.org"),
            ("IBAN DE89 3704 0044 0532 0130 00 please", "DE89370400440532013000"),
            ("call +1 (555) 010-4477", "+15550104477"),
            ("post in #ops", "ops"),
            ("at 203.0.113.7:80", "203.0.113.7"),
        ] {
            let mut found = false;
            for_each_mention(text, Mention::Name, &mut |name, _| {
                found |= name == canonical(destination)
            });
            assert!(found, "{text}");
        }
    }
}
