//! The conditions under `when`.

use serde::Deserialize;

use sneck_core::text::matches;

use super::Invocation;
use crate::value::Argument;

/// Terms that must all hold.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Condition(Vec<Term>);

#[derive(Debug)]
struct Term {
    negated: bool,
    any_of: Vec<Test>,
}

#[derive(Debug)]
enum Test {
    Option(String),
    OptionValue {
        name: String,
        patterns: Vec<String>,
    },
    AnyOperand(Vec<String>),
    FirstOperand(Vec<String>),
    /// An operand that cannot be the value of an unlisted option.
    Word(Vec<String>),
    Unlisted,
    Count(usize),
    MoreThan(usize),
}

/// Ordered so that "and" is the least of its parts and "or" the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    No,
    Perhaps,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let term = |term: &str| {
            let inside = term.strip_prefix("no(").and_then(|inside| inside.strip_suffix(')'));
            let tests = inside.unwrap_or(term).split('|').map(Test::parse);
            let any_of = tests.collect::<Option<_>>().ok_or_else(|| {
                format!(
                    "`{term}` is none of -x, -x=A,B, arg=A,B, first=A,B, word=A,B, args=N, args>N, unlisted, no(...)"
                )
            })?;
            Ok(Term { negated: inside.is_some(), any_of })
        };
        text.split_whitespace().map(term).collect::<Result<_, _>>().map(Self)
    }
}

impl Test {
    fn parse(text: &str) -> Option<Self> {
        if text == "unlisted" {
            return Some(Self::Unlisted);
        }
        if let Some(count) = text.strip_prefix("args>") {
            return count.parse().ok().map(Self::MoreThan);
        }
        let Some((name, value)) = text.split_once('=') else {
            return text.starts_with('-').then(|| Self::Option(text.to_owned()));
        };
        let patterns = value.split(',').map(str::to_ascii_lowercase).collect();
        match name {
            "args" => value.parse().ok().map(Self::Count),
            "arg" => Some(Self::AnyOperand(patterns)),
            "word" => Some(Self::Word(patterns)),
            "first" => Some(Self::FirstOperand(patterns)),
            _ => {
                name.starts_with('-').then(|| Self::OptionValue { name: name.to_owned(), patterns })
            }
        }
    }

    fn truth(&self, invocation: &Invocation) -> Truth {
        let operands = &invocation.operands;
        match self {
            Self::Option(name) => invocation.has(&[name]).into(),
            Self::OptionValue { name, patterns } => any_match(invocation.values(&[name]), patterns),
            Self::AnyOperand(patterns) => any_match(operands.iter(), patterns),
            Self::FirstOperand(patterns) => any_match(operands.iter().take(1), patterns),
            Self::Word(patterns) => any_match(
                operands.iter().take(invocation.unlisted_at.unwrap_or(usize::MAX)),
                patterns,
            ),
            Self::Unlisted => invocation.unlisted_at.is_some().into(),
            Self::Count(count) => (operands.len() == *count).into(),
            Self::MoreThan(count) => (operands.len() > *count).into(),
        }
    }
}

fn any_match<'a>(arguments: impl Iterator<Item = &'a Argument>, patterns: &[String]) -> Truth {
    let truth = |argument: &Argument| {
        let text = argument.value.spelled("\0").to_ascii_lowercase();
        let start = text.split('\0').next().unwrap_or_default();
        let may_match = |pattern: &String| match pattern.split_once('*') {
            Some((fixed, _)) => fixed.starts_with(start) || start.starts_with(fixed),
            None => pattern.starts_with(start),
        };
        if patterns.iter().any(|pattern| matches(pattern, &text)) {
            Truth::Yes
        } else if argument.value.has_unknown() && patterns.iter().any(may_match) {
            Truth::Perhaps
        } else {
            Truth::No
        }
    };
    arguments.map(truth).max().unwrap_or(Truth::No)
}

impl Condition {
    pub(super) fn truth(&self, invocation: &Invocation) -> Truth {
        let truths = self.0.iter().map(|term| {
            let any = term.any_of.iter().map(|test| test.truth(invocation)).max();
            match (any.unwrap_or(Truth::No), term.negated) {
                (Truth::Yes, true) => Truth::No,
                (Truth::No, true) => Truth::Yes,
                (truth, _) => truth,
            }
        });
        truths.min().unwrap_or(Truth::Yes)
    }

    pub(super) fn options(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|term| &term.any_of).filter_map(|test| match test {
            Test::Option(name) | Test::OptionValue { name, .. } => Some(name.as_str()),
            _ => None,
        })
    }
}
