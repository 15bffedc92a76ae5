//! Reduces text to what stays the same when code is quoted: its words and its brackets.
//!
//! Case, spacing, underscores, numbers and other punctuation are dropped, since line numbers and
//! the marks of diffs, quotes and comments are made of them. Escapes are read the same however
//! often they were escaped again, so nothing has to guess how deeply a text is nested.

use std::str::Chars;

use sneck_core::text::is_hidden;

/// One long name is no more evidence of copying than two or three short ones.
const HEAVIEST_WORD: u32 = 12;
const BRACKET_WEIGHT: u32 = 4;
/// Scripts from here on are written without spaces, so each letter counts as a word.
const FIRST_IDEOGRAPH: char = '\u{2e80}';
const ENTITIES: [&str; 7] = ["lt;", "gt;", "amp;", "quot;", "apos;", "nbsp;", "#x27;"];

#[derive(Clone, Copy)]
pub(crate) struct CodeToken {
    pub hash: u64,
    /// How unlikely it is to match by chance; at least 1.
    pub weight: u32,
    pub is_word: bool,
}

const EMPTY_HASH: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a. Indexes are stored, so the hash must not change with the compiler.
fn hash_more(hash: u64, letter: char) -> u64 {
    (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01b3)
}

pub(crate) fn hash_of(text: &str) -> u64 {
    text.chars().fold(EMPTY_HASH, hash_more)
}

pub(crate) fn for_each_token(text: &str, mut visit: impl FnMut(CodeToken)) {
    let (mut rest, mut hash, mut letters) = (text.chars(), EMPTY_HASH, 0);
    loop {
        let next = rest.next().map(|next| unescaped(next, &mut rest));
        match next {
            Some(letter) if letter.is_ascii_alphabetic() => {
                (hash, letters) = (hash_more(hash, letter.to_ascii_lowercase()), letters + 1);
            }
            Some(digit @ '0'..='9') if letters > 0 => hash = hash_more(hash, digit),
            Some('_') => {}
            Some(letter @ '\u{a0}'..FIRST_IDEOGRAPH) if letter.is_alphabetic() => {
                (hash, letters) = (letter.to_lowercase().fold(hash, hash_more), letters + 1);
            }
            Some(unseen @ '\u{a0}'..) if is_hidden(unseen) => {}
            _ => {
                if letters > 0 {
                    visit(CodeToken { hash, weight: HEAVIEST_WORD.min(letters), is_word: true });
                    (hash, letters) = (EMPTY_HASH, 0);
                }
                let (alone, weight, is_word) = match next {
                    None => return,
                    Some(mark @ ('(' | ')' | '[' | ']' | '{' | '}' | '=')) => {
                        (mark, BRACKET_WEIGHT, false)
                    }
                    Some(letter @ FIRST_IDEOGRAPH..) if letter.is_alphabetic() => (letter, 2, true),
                    Some(_) => continue,
                };
                visit(CodeToken { hash: hash_more(EMPTY_HASH, alone), weight, is_word });
            }
        }
    }
}

/// The character that `next` and what follows it stand for.
fn unescaped(next: char, rest: &mut Chars<'_>) -> char {
    let (meant, after) = match next {
        '\\' => {
            let escape = rest.as_str().trim_start_matches('\\');
            let code_point = || {
                let (digits, after) = escape.strip_prefix(['u', 'U'])?.split_at_checked(4)?;
                Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?).unwrap_or(' '), after))
            };
            let space = escape.strip_prefix(['n', 'r', 't', 'N', 'R', 'T']);
            code_point().unwrap_or((' ', space.unwrap_or(escape)))
        }
        '&' => {
            // The source may hold an entity itself, which is then escaped once more.
            let mut after = rest.as_str();
            while let Some(shorter) = ENTITIES.iter().find_map(|name| after.strip_prefix(name)) {
                after = shorter;
            }
            (' ', after)
        }
        _ => return next,
    };
    *rest = after.chars();
    meant
}
