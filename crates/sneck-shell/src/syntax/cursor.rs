//! The parser's position, and the steps that every rule of the grammar takes.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::{Span, SyntaxError, Word};
use crate::MAX_DEPTH;

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// Commands, words and the parts of words. Each takes some hundred bytes, however short it is.
const MOST_NODES: usize = 100_000;

/// Where the text being parsed lies in the command line.
#[derive(Clone, Debug)]
pub(crate) enum Offset {
    /// It stands there verbatim, from this byte on.
    At(usize),
    /// It was unquoted or put together from these bytes.
    Within(Span),
}

impl Offset {
    /// Where these bytes of the text lie in the command line.
    pub fn locate(&self, span: Span) -> Span {
        match self {
            Self::At(offset) => offset + span.start..offset + span.end,
            Self::Within(whole) => whole.clone(),
        }
    }
}

pub(super) struct PendingDocument {
    pub delimiter: String,
    pub strips_tabs: bool,
    pub expands: bool,
    pub body: Rc<OnceCell<Word>>,
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub position: usize,
    pub depth: usize,
    pub documents: Vec<PendingDocument>,
    pub in_substitution: bool,
    pub posix: bool,
    anchor: Offset,
    /// Shared with the parsers of inner texts.
    nodes: Rc<Cell<usize>>,
}

pub(super) fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, anchor: Offset, depth: usize, posix: bool) -> Self {
        Self {
            text,
            position: 0,
            depth,
            documents: Vec::new(),
            in_substitution: false,
            posix,
            anchor,
            nodes: Rc::default(),
        }
    }

    /// A parser for `text`, which was made from the bytes `from` of this one's.
    pub fn inner<'b>(&self, text: &'b str, from: Span) -> Parser<'b> {
        let anchor = match self.anchor {
            Offset::At(offset) if text.len() == from.len() => Offset::At(offset + from.start),
            _ => Offset::Within(self.anchor.locate(from)),
        };
        Parser {
            nodes: Rc::clone(&self.nodes),
            ..Parser::new(text, anchor, self.depth, self.posix)
        }
    }

    pub fn count_nodes(&self, more: usize) -> Parsed<()> {
        self.nodes.set(self.nodes.get() + more);
        self.has_room_for(0)
    }

    pub fn has_room_for(&self, nodes: usize) -> Parsed<()> {
        if self.nodes.get() + nodes > MOST_NODES { self.error() } else { Ok(()) }
    }

    pub fn span_from(&self, start: usize) -> Span {
        self.anchor.locate(start..self.position)
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.position).unwrap_or_default()
    }

    pub fn error<T>(&self) -> Parsed<T> {
        let start = self.text.floor_char_boundary(self.position.min(self.text.len().max(1) - 1));
        Err(SyntaxError(self.anchor.locate(start..self.text.ceil_char_boundary(start + 1))))
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|character| self.position += character.len_utf8())
    }

    pub fn at(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        self.position += if found { token.len() } else { 0 };
        found
    }

    pub fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    pub fn require(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.error() }
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let start = self.position;
        self.position += self.rest().find(|next| !wanted(next)).unwrap_or(self.rest().len());
        self.since(start)
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        let after = self.rest().strip_prefix(keyword).map(|rest| rest.trim_start_matches("\\\n"));
        after.is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let is_known = !self.posix || !["[[", "coproc", "function", "select"].contains(&keyword);
        is_known && self.at_keyword(keyword) && self.eat(keyword)
    }

    pub fn require_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { self.error() }
    }

    /// Skips blanks and a comment, up to the end of the line.
    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.at("#") {
            self.take_while(|character| character != '\n');
        }
    }

    pub fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return self.error();
        }
        self.count_nodes(1)?;
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }
}
