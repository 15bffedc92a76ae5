//! From symbols or a question to ranked spans within a budget of lines.

mod graph;
mod rank;

use std::collections::HashMap;

use crate::file::Content;
use crate::outline::{Symbol, split_name};
use crate::{Index, Pick, Span, SpanError};

pub const DEFAULT_BUDGET: u32 = 200;
pub const MAX_BUDGET: u32 = 10_000;
/// Less of a definition than this is not worth cutting it for.
const SHORTEST_CUT: u32 = 10;
const MOST_QUERY_WORDS: usize = 64;

#[derive(Clone, Copy)]
struct Definition<'a> {
    path: &'a str,
    content: &'a Content,
    symbol: &'a Symbol,
}

impl Definition<'_> {
    fn lines(&self) -> u32 {
        self.symbol.last.saturating_sub(self.symbol.first) + 1
    }
}

/// One selection. Every line passes through [`Self::take`], which alone spends the budget.
pub struct Selector<'a> {
    index: &'a Index,
    left: u32,
    may_read: Box<dyn FnMut(&str) -> bool + 'a>,
    readable: HashMap<String, bool>,
    picks: Vec<Pick>,
}

impl<'a> Selector<'a> {
    pub fn new(index: &'a Index, budget: u32) -> Self {
        let (left, may_read) = (budget.min(MAX_BUDGET), Box::new(|_: &str| true));
        Self { index, left, may_read, readable: HashMap::new(), picks: Vec::new() }
    }

    /// Leaves out the files that `may_read` refuses. It is asked once about each candidate's file.
    #[must_use]
    pub fn among(self, may_read: impl FnMut(&str) -> bool + 'a) -> Self {
        Self { may_read: Box::new(may_read), ..self }
    }

    /// Every definition of each name, then what those use, the nearest first.
    pub fn anchors(mut self, names: &[String]) -> Result<Vec<Pick>, SpanError> {
        let mut anchors = Vec::new();
        for name in names {
            let named = self.named(name.trim());
            if named.is_empty() {
                return Err(SpanError::UnknownSymbol(name.clone()));
            }
            anchors.extend(named);
        }
        self.take_anchors(&anchors, self.left);
        self.take_neighbours(&anchors)?;
        Ok(self.picks)
    }

    /// Plain words, the names of definitions, spans, or any mix of them.
    pub fn query(mut self, query: &str) -> Result<Vec<Pick>, SpanError> {
        let words: Vec<&str> = query.split_whitespace().take(MOST_QUERY_WORDS).collect();
        let (mut anchors, mut has_plain_words) = (Vec::new(), false);
        for word in &words {
            let bare =
                word.trim_matches(|it: char| "`'\"(),?!;".contains(it)).trim_end_matches('.');
            match bare.parse().map(|span| self.index.locate(&span)) {
                Ok(Ok(Span { path, first, last })) => {
                    self.take(&path, first, last.min((first - 1).saturating_add(self.left)), None);
                }
                Ok(Err(error)) if words.len() == 1 => return Err(error),
                _ => {
                    let is_name = words.len() == 1 || is_written_as_code(word, bare);
                    let named = if is_name { self.named(bare) } else { Vec::new() };
                    has_plain_words |= named.is_empty();
                    anchors.extend(named);
                }
            }
        }
        self.take_anchors(&anchors, if has_plain_words { self.left / 2 } else { self.left });
        if has_plain_words {
            self.take_ranked(&words.join(" "))?;
        }
        self.take_neighbours(&anchors)?;
        Ok(self.picks)
    }

    fn definitions(&self) -> impl Iterator<Item = Definition<'a>> + use<'a> {
        self.index.contents().flat_map(|(path, content)| {
            let symbols = content.symbols.iter().filter(|symbol| symbol.defines);
            symbols.map(move |symbol| Definition { path, content, symbol })
        })
    }

    /// `name`, or `qualifier.name`, where the qualifier is an owner, a file or a folder.
    fn named(&self, written: &str) -> Vec<Definition<'a>> {
        let Some((qualifier, name)) = split_name(written) else { return Vec::new() };
        let fits = |it: &Definition<'_>| {
            it.symbol.name == name
                && qualifier.is_none_or(|qualifier| {
                    it.symbol.owner == qualifier
                        || it.path.split(['/', '.']).any(|it| it == qualifier)
                })
        };
        let mut named: Vec<_> = self.definitions().filter(fits).collect();
        named.sort_by_key(|it| rank::is_test(it.path, Some(it.symbol)));
        named
    }

    /// Shares the lines out, so that one long definition leaves room for the others.
    fn take_anchors(&mut self, anchors: &[Definition<'a>], lines: u32) {
        let readable = anchors.iter().filter(|it| self.is_readable(it.path));
        let anchors: Vec<_> = readable.take(lines as usize).collect();
        let mut lengths: Vec<u32> = anchors.iter().map(|anchor| anchor.lines()).collect();
        lengths.sort_unstable();
        let (mut left, mut share) = (lines, lines);
        for (waiting, length) in (1..=lengths.len() as u32).rev().zip(lengths) {
            if length > left / waiting {
                share = (left / waiting).max(SHORTEST_CUT.min(lines.div_ceil(2)));
                break;
            }
            left -= length;
        }
        for anchor in anchors {
            let (room, symbol) = (share.min(self.left), anchor.symbol);
            // A cut definition loses its comment before any of its code.
            let first = if anchor.lines() > room { symbol.line } else { symbol.first };
            self.take(anchor.path, first, symbol.last.min(first + room - 1), Some(symbol));
        }
    }

    fn take_neighbours(&mut self, anchors: &[Definition<'a>]) -> Result<(), SpanError> {
        for Definition { path, symbol, .. } in graph::neighbours(anchors, || self.definitions())? {
            self.take(path, symbol.first, symbol.last, Some(symbol));
        }
        Ok(())
    }

    fn take_ranked(&mut self, query: &str) -> Result<(), SpanError> {
        for hit in rank::best(self.index, query)? {
            // The best answer is cut to fit. A lesser one is not worth having in part.
            let room = if self.picks.is_empty() { self.left } else { MAX_BUDGET };
            let last = hit.passage.last.min(hit.passage.first + room - 1);
            self.take(hit.path, hit.passage.first, last, hit.symbol);
        }
        Ok(())
    }

    fn is_readable(&mut self, path: &str) -> bool {
        *self.readable.entry(path.to_owned()).or_insert_with(|| (self.may_read)(path))
    }

    /// Picks those of the lines that are not picked yet, if they all fit.
    fn take(&mut self, path: &str, first: u32, last: u32, symbol: Option<&Symbol>) {
        let picked = self.picks.iter().map(|pick| &pick.span).filter(|span| span.path == path);
        let mut picked: Vec<_> = picked.map(|span| (span.first, span.last)).collect();
        picked.push((last + 1, last + 1));
        picked.sort_unstable();
        let (mut gaps, mut next) = (Vec::new(), first);
        for (from, to) in picked {
            if next < from && next <= last {
                gaps.push(Span { path: path.to_owned(), first: next, last: last.min(from - 1) });
            }
            next = next.max(to + 1);
        }
        let cost: u32 = gaps.iter().map(Span::lines).sum();
        if cost > 0 && cost <= self.left && self.is_readable(path) {
            self.left -= cost;
            let symbol =
                symbol.map(
                    |Symbol { name, owner, .. }| {
                        if owner.is_empty() { name.clone() } else { format!("{owner}.{name}") }
                    },
                );
            self.picks.extend(gaps.into_iter().map(|span| Pick { span, symbol: symbol.clone() }));
        }
    }
}

fn is_written_as_code(word: &str, bare: &str) -> bool {
    word.starts_with('`')
        || word.contains("()")
        || bare.contains(['_', '.', ':'])
        || bare.contains(char::is_lowercase) && bare.chars().skip(1).any(char::is_uppercase)
}
