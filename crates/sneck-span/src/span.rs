use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::SpanError;

/// Lines of one file, counted from 1, with both ends included.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// From the root of the index.
    pub path: String,
    pub first: u32,
    pub last: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pick {
    pub span: Span,
    /// The definition that the span is, or is part of.
    pub symbol: Option<String>,
}

impl Span {
    pub fn lines(&self) -> u32 {
        self.last.saturating_sub(self.first).saturating_add(1)
    }

    pub fn holds(&self, line: u32) -> bool {
        (self.first..=self.last).contains(&line)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}-{}", self.path, self.first, self.last)
    }
}

impl FromStr for Span {
    type Err = SpanError;

    fn from_str(text: &str) -> Result<Self, SpanError> {
        let parse = || {
            let (path, lines) = text.trim().rsplit_once(':')?;
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            let (first, last) = (first.parse().ok()?, last.parse().ok()?);
            let path = path.trim_start_matches("./").to_owned();
            (!path.is_empty() && 0 < first && first <= last).then_some(Self { path, first, last })
        };
        parse().ok_or_else(|| SpanError::Malformed(text.to_owned()))
    }
}
