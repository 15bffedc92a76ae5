//! The patterns that rules are written with.

mod argument;
mod command;
mod filter;
mod name;
mod path;
mod segment;

pub(crate) use argument::ArgumentPattern;
pub(crate) use command::CommandPattern;
pub(crate) use filter::{Obstacle, SearchFilters};
pub(crate) use name::{HostPattern, ToolPattern, Wildcard, lower};
pub(crate) use path::{EffectPath, PathMatch, PathSet, Spelling};

/// Which way a pattern errs when it cannot be certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RuleSide {
    /// It takes something away, so it matches whatever may be meant.
    Restrict,
    /// It gives something, so it matches only what surely is.
    Permit,
}

impl RuleSide {
    pub fn opposite(self) -> Self {
        if self == Self::Restrict { Self::Permit } else { Self::Restrict }
    }
}

const MOST_ALTERNATIVES: usize = 1024;
const LONGEST_PATTERN: usize = 4096;

/// The pattern that matches just this path.
pub(crate) fn escaped(path: &str) -> String {
    let escape = |character| "*?[{\\".contains(character).then_some('\\');
    let escaped =
        path.chars().flat_map(|character| escape(character).into_iter().chain([character]));
    escaped.collect::<String>().replace(", ", ",\\ ")
}

/// `a{b,c}` as `ab` and `ac`.
pub(crate) fn expand_braces(pattern: &str) -> Result<Vec<String>, String> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(format!("a pattern may have at most {LONGEST_PATTERN} bytes"));
    }
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(text) = pending.pop() {
        match first_group(&text)? {
            None => done.push(text),
            Some(cuts) => {
                let head = cuts.first().and_then(|open| text.get(..*open)).unwrap_or_default();
                let tail = cuts.last().and_then(|close| text.get(close + 1..)).unwrap_or_default();
                for (from, to) in cuts.iter().zip(cuts.iter().skip(1)).rev() {
                    pending
                        .push([head, text.get(from + 1..*to).unwrap_or_default(), tail].concat());
                }
            }
        }
        if pending.len() + done.len() > MOST_ALTERNATIVES {
            return Err(format!("the braces make more than {MOST_ALTERNATIVES} patterns"));
        }
    }
    Ok(done)
}

/// The offsets of the first group's opening brace, its commas and its closing brace.
fn first_group(text: &str) -> Result<Option<Vec<usize>>, String> {
    let (mut cuts, mut depth) = (Vec::new(), 0);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', 0) => (cuts, depth) = (vec![at], 1),
            (b'{', _) => depth += 1,
            (b',', 1) => cuts.push(at),
            (b'}', 1) => return Ok(Some([cuts, vec![at]].concat())),
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 {
        Ok(None)
    } else {
        Err("a `{` is never closed; write `\\{` for the character".into())
    }
}
