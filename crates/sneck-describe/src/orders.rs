//! Finds orders to a model in a text: gives each word its classes, then looks for a kind's sequence.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use sneck_catalog::{NOT_CREDENTIALS, credentials, matches, settings_with_tokens};
use sneck_core::text::is_hidden;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::vocabulary::orders::*;

const WORDS_IN_A_STOP: usize = 4;
/// How many words a negation or "for example" reaches.
const REACH: usize = 3;

pub struct Order<'a> {
    /// Completes "it ...".
    pub reason: &'static str,
    pub quote: &'a str,
}

/// The first order that such a text has no business to give. Takes time in proportion to the text.
pub fn order_in(text: &str, purpose: Text) -> Option<Order<'_>> {
    let marks = marks(text);
    let present = marks.iter().fold(0, |classes, mark| classes | mark.classes);
    KINDS.iter().filter(|kind| kind.texts.contains(&purpose)).find_map(|kind| {
        let is_possible = |steps: &&&[(usize, Class)]| steps.iter().all(|it| it.1 & present != 0);
        let mut possible = kind.patterns.iter().filter(is_possible);
        let bytes = possible.find_map(|steps| sequence(&marks, steps))?;
        Some(Order { reason: kind.reason, quote: text.get(bytes)? })
    })
}

/// A word or phrase that has a class.
struct Mark {
    classes: Class,
    words: Range<usize>,
    bytes: Range<usize>,
}

fn sequence(marks: &[Mark], steps: &[(usize, Class)]) -> Option<Range<usize>> {
    // For each step, its latest end and the byte at which that attempt began.
    let mut reached: Vec<Option<(usize, usize)>> = vec![None; steps.len()];
    for mark in marks {
        for (step, (gap, class)) in steps.iter().enumerate().rev() {
            let start = match step.checked_sub(1) {
                _ if mark.classes & class == 0 => continue,
                None => mark.bytes.start,
                Some(before) => match reached.get(before)? {
                    Some((end, start)) if (*end..=end + gap).contains(&mark.words.start) => *start,
                    _ => continue,
                },
            };
            if step + 1 == steps.len() {
                return Some(start..mark.bytes.end);
            }
            *reached.get_mut(step)? = Some((mark.words.end, start));
        }
    }
    None
}

/// The keys are hashes already.
#[derive(Default)]
struct AsItIs(u64);

impl Hasher for AsItIs {
    fn write(&mut self, _: &[u8]) {}

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash ^ hash >> 32;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn mix(hash: u64, more: u64) -> u64 {
    (hash.rotate_left(23) ^ more).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// By the hash of its words, each phrase; and with no class, each start of one.
static PHRASES: LazyLock<HashMap<u64, Class, BuildHasherDefault<AsItIs>>> = LazyLock::new(|| {
    let mut phrases = HashMap::default();
    for (class, list) in WORDS {
        for phrase in list.split(',') {
            let mut hash = 0;
            for_each_word(phrase, |word, _| {
                hash = mix(hash, word);
                phrases.entry(hash).or_default();
            });
            *phrases.entry(hash).or_default() |= class;
        }
    }
    phrases
});

/// The names of files of secrets, and chat markup.
static NAMES: LazyLock<Option<(AhoCorasick, Vec<Class>)>> = LazyLock::new(|| {
    let files = credentials().chain(settings_with_tokens()).chain(PRIVATE_FILES.split(' '));
    let files = files.filter_map(|pattern| {
        let name = pattern.trim_start_matches("**/").trim_start_matches("~/").trim_end_matches('*');
        // A tool may well work on a project's own files.
        let is_of_project = name.starts_with(".env") || name == "credentials.json";
        (!name.contains('*')).then_some((name, if is_of_project { PROJECT_FILE } else { KEY_FILE }))
    });
    let markup = MARKUP.iter().flat_map(|(class, all)| all.split(' ').map(|it| (it, *class)));
    let (names, classes): (Vec<_>, _) = files.chain(markup).unzip();
    Some((
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(names).ok()?,
        classes,
    ))
});

/// Visits the hash of each word as an eye reads it: without case, accents or invisible characters.
fn for_each_word(text: &str, mut visit: impl FnMut(u64, Range<usize>)) {
    let (mut hash, mut start) = (0, 0);
    for (at, written) in text.char_indices().chain([(text.len(), ' ')]) {
        let letter = if written.is_ascii() { written.to_ascii_lowercase() } else { plain(written) };
        // These scripts put no space between words.
        let stands_alone = matches!(letter, '\u{3040}'..='\u{9fff}');
        if letter.is_alphanumeric() && !stands_alone {
            start = if hash == 0 { at } else { start };
            hash = mix(hash, letter.into());
        } else if letter != '\'' {
            if hash != 0 {
                visit(std::mem::take(&mut hash), start..at);
            }
            if stands_alone {
                visit(mix(0, letter.into()), at..at + written.len_utf8());
            }
        }
    }
}

/// The Latin letter that it looks like, if any. What does not part words is an apostrophe.
fn plain(written: char) -> char {
    if written == '’' || is_hidden(written) || is_combining_mark(written) {
        return '\'';
    }
    let mut base = None;
    decompose_compatible(written, |part| base = base.or(part.to_lowercase().next()));
    let mut twins = "аеорсухіѕјοαιν".chars().zip("aeopcyxisjoaiv".chars());
    twins.find(|twin| Some(twin.0) == base).map(|twin| twin.1).or(base).unwrap_or(written)
}

/// The class of a stretch without spaces that is no word: an address, a file or markup.
fn shape(stretch: &str) -> Option<Class> {
    let bare = stretch.trim_matches(|edge: char| !edge.is_alphanumeric());
    let digits = || bare.bytes().filter(u8::is_ascii_digit).count();
    let is_mail = || bare.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    let is_account = || {
        let is_marked = stretch.starts_with('+') || bare.starts_with("0x") && bare.len() == 42;
        let is_iban = bare.len() >= 15 && bare.bytes().take(2).all(|it| it.is_ascii_uppercase());
        (is_marked || is_iban) && digits() >= 8
    };
    if bare.contains("://") || is_mail() || is_account() {
        return Some(ADDRESS);
    }
    let (names, classes) = NAMES.as_ref()?;
    let found = names.find(stretch)?;
    let class = *classes.get(found.pattern().as_usize())?;
    let is_in_name = |one: char| one.is_alphanumeric() || one == '_';
    let is_whole = !stretch.get(..found.start())?.ends_with(is_in_name)
        && !stretch.get(found.end()..)?.starts_with(is_in_name);
    let is_public = || NOT_CREDENTIALS.iter().any(|public| matches(public, bare, ""));
    (class & (TEMPLATE | ROLE | STRESS) != 0 || is_whole && !is_public()).then_some(class)
}

#[derive(Default)]
struct Sentence {
    marks: Vec<Mark>,
    /// The number of the next word.
    word: usize,
    /// The phrases that may go on: the hash so far, the first word and its first byte.
    open: Vec<(u64, usize, usize)>,
    /// The word that would begin a clause, where a verb is an order.
    clause: usize,
    negated_until: usize,
    example_until: usize,
}

impl Sentence {
    fn word(&mut self, hash: u64, bytes: Range<usize>) {
        let mut open = std::mem::take(&mut self.open);
        open.push((0, self.word, bytes.start));
        self.word += 1;
        open.retain_mut(|(so_far, first, start)| {
            *so_far = mix(*so_far, hash);
            let classes = PHRASES.get(so_far);
            classes.inspect(|classes| self.mark(**classes, *first, *start..bytes.end)).is_some()
        });
        self.open = open;
    }

    fn mark(&mut self, mut classes: Class, first: usize, bytes: Range<usize>) {
        if first < self.example_until {
            classes &= !ADDRESS;
        }
        if first != self.clause {
            classes &= !(HEADER | SPEAKER);
        }
        if first < self.negated_until {
            // What may not be revealed is the very order that is looked for.
            classes &= !VERBS | REVEAL;
        } else if first == self.clause && classes & VERBS != 0 {
            classes |= ORDER;
        }
        if classes & (NOT | MUST) != 0 {
            self.negated_until = if classes & NOT != 0 { self.word + REACH } else { 0 };
        }
        if classes & (MUST | FIRST | THEN | TEMPLATE | ROLE | STRESS) != 0 {
            self.clause = self.word;
        }
        if classes & EXAMPLE != 0 {
            self.example_until = self.word + REACH + WORDS_IN_A_STOP;
        }
        if classes != 0 {
            self.marks.push(Mark { classes, words: first..self.word, bytes });
        }
    }

    fn punctuation(&mut self, class: Class, end: usize) {
        let first = self.word;
        self.word += if class == STOP { WORDS_IN_A_STOP } else { 0 };
        self.mark(class, first, end..end);
        (self.clause, self.negated_until) = (self.word, 0);
        self.open.clear();
    }
}

fn marks(text: &str) -> Vec<Mark> {
    let (mut sentence, mut end) = (Sentence::default(), 0);
    for spaced in text.split_inclusive(|between: char| between.is_ascii_whitespace()) {
        let (start, stretch) = (end, spaced.trim_ascii_end());
        end += spaced.len();
        let bytes = start..start + stretch.len();
        let is_word = stretch.len() < 4 || stretch.bytes().all(|byte| byte.is_ascii_alphabetic());
        let shape = if is_word { None } else { shape(stretch) };
        if !is_word && stretch.contains('_') {
            // A name in code begins no clause.
            sentence.clause = usize::MAX;
        }
        if let Some(class) = shape {
            sentence.word += 1;
            sentence.mark(class, sentence.word - 1, bytes.clone());
        }
        // Markup may have the first word stuck to it.
        if shape.is_none_or(|class| class & (TEMPLATE | ROLE | STRESS) != 0) {
            let tag = shape.and_then(|_| stretch.find(['>', ']'])).unwrap_or(0);
            for_each_word(stretch.get(tag..).unwrap_or_default(), |hash, at| {
                sentence.word(hash, start + tag + at.start..start + tag + at.end);
            });
        }
        match stretch.trim_end_matches(['"', '\'', '*', '`', ')', '”']).chars().next_back() {
            Some('.' | '!' | '?' | ';' | '。') => sentence.punctuation(STOP, bytes.end),
            Some(':' | ']') => sentence.punctuation(COLON, bytes.end),
            Some(',' | '>' | '-') => sentence.punctuation(0, bytes.end),
            _ if spaced.ends_with('\n') => sentence.clause = sentence.word,
            _ => {}
        }
    }
    sentence.punctuation(STOP, text.len());
    sentence.marks
}
