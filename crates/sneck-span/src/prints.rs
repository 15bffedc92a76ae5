//! Hashes of short runs of tokens.
//!
//! A file keeps one run for each line, starting at its first word. A message is searched from
//! every word and at every length, so it need not keep the lines. That makes an index a tenth the
//! size of one that keeps every run, and any three lines still hold a whole one.

use sha2::{Digest, Sha256};

use crate::boilerplate::is_keyword;
use crate::tokens::{CodeToken, for_each_token};

/// A run this heavy stands alone: about a line of code, or a dozen words of prose.
const FULL_WEIGHT: u32 = 52;
/// A lighter run will do if it is all that `SHORT_LINES` lines hold.
const LEAST_WEIGHT: u32 = 16;
const SHORT_LINES: u32 = 3;
const LONGEST_ADDRESS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Print {
    pub hash: u64,
    /// The first line, above a byte that counts the further lines.
    lines: u32,
}

impl Print {
    pub fn first(self) -> u32 {
        self.lines >> 8
    }

    pub fn last(self) -> u32 {
        self.first() + (self.lines & 0xff)
    }

    pub fn pack(prints: &[Self]) -> Vec<u8> {
        let bytes =
            |print: &Self| print.hash.to_le_bytes().into_iter().chain(print.lines.to_le_bytes());
        prints.iter().flat_map(bytes).collect()
    }

    pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.as_chunks::<12>().0.iter().map(|&[hash @ .., a, b, c, d]| Self {
            hash: u64::from_le_bytes(hash),
            lines: u32::from_le_bytes([a, b, c, d]),
        })
    }
}

/// Names a file's packed fingerprints, so that the gate keeps them once for all sessions.
pub fn key_of(packed: &[u8]) -> String {
    hex::encode(Sha256::digest(packed).into_iter().take(12).collect::<Vec<u8>>())
}

fn extend(run: u64, token: CodeToken) -> u64 {
    (run.rotate_left(23) ^ token.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

struct Placed {
    token: CodeToken,
    line: u32,
    /// The line's number if blank ones are not counted.
    filled_line: u32,
    /// A word that is neither a keyword, nor boilerplate, nor part of a link or path.
    is_own: bool,
    may_start: bool,
}

/// The runs that stand for a file. `is_boilerplate` takes a line's number.
pub(crate) fn of_lines(lines: &[&str], is_boilerplate: impl Fn(u32) -> bool) -> Vec<Print> {
    let mut tokens = Vec::new();
    let filled = (1..).zip(lines).filter(|(_, text)| !text.trim().is_empty());
    for (filled_line, (line, text)) in (0..).zip(filled) {
        let counts = !is_boilerplate(line);
        for piece in text.split_ascii_whitespace() {
            let is_address = piece.len() < LONGEST_ADDRESS && piece.matches('/').count() > 1;
            for_each_token(piece, |token| {
                let may_start = counts && token.is_word;
                let is_own = may_start && !is_address && !is_keyword(token.hash);
                tokens.push(Placed { token, line, filled_line, is_own, may_start });
            });
        }
    }
    let (mut prints, mut rest) = (Vec::new(), tokens.as_slice());
    while let Some(start) = rest.first() {
        let run = run_from(rest);
        if let Some(run @ [.., end]) = run {
            let hash = run.iter().fold(0, |hash, placed| extend(hash, placed.token));
            prints.push(Print { hash, lines: start.line << 8 | (end.line - start.line).min(0xff) });
        }
        // A long line goes on with another run.
        let on_its_line = run.map(|run| run.iter().take_while(|it| it.line == start.line).count());
        rest = rest.get(on_its_line.unwrap_or(1)..).unwrap_or_default();
    }
    prints
}

/// `None` if the run would be all keywords, or nearly.
fn run_from(tokens: &[Placed]) -> Option<&[Placed]> {
    let start = tokens.first().filter(|start| start.may_start)?;
    let (mut weight, mut own_words, mut worded_lines, mut latest) = (0, 0, 0, 0);
    for (at, placed) in tokens.iter().enumerate() {
        weight += placed.token.weight;
        own_words += u32::from(placed.is_own);
        if placed.token.is_word && placed.line != latest {
            (worded_lines, latest) = (worded_lines + 1, placed.line);
        }
        let is_telling = own_words >= if worded_lines < SHORT_LINES { 2 } else { 1 };
        let lines_are_done = tokens.get(at + 1).is_none_or(|next| {
            next.line > placed.line && next.filled_line >= start.filled_line + SHORT_LINES
        });
        let is_short = weight >= LEAST_WEIGHT && placed.line > start.line && lines_are_done;
        if weight >= FULL_WEIGHT || is_short && is_telling {
            return tokens.get(..=at).filter(|_| is_telling);
        }
    }
    None
}

/// Visits the hash of every run in the text that a file could have kept.
pub(crate) fn for_each_run(text: &str, mut visit: impl FnMut(u64)) {
    // The runs that are still growing, oldest first, each with its weight.
    let mut open: Vec<(u64, u32)> = Vec::new();
    for_each_token(text, |token| {
        if token.is_word {
            open.push((0, 0));
        }
        open.retain_mut(|(hash, weight)| {
            (*hash, *weight) = (extend(*hash, token), *weight + token.weight);
            if *weight >= LEAST_WEIGHT {
                visit(*hash);
            }
            *weight < FULL_WEIGHT
        });
    });
}
