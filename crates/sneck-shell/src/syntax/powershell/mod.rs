//! PowerShell, as a tree that keeps only what decides a command's effects.
//!
//! The tree-sitter grammar reads statements and expressions. It misreads or refuses everyday
//! arguments (`git diff -- a`, `-Dx=a.b`), so it gets an outline in which each command, string and
//! name is a placeholder. It must then find every placeholder where it was put, or the text does
//! not parse.

mod commands;
mod grammar;
mod outline;
mod strings;

use std::collections::HashMap;
use std::rc::Rc;

use super::{Connector, Offset, Span, SyntaxError};
use crate::MAX_DEPTH;

type Parsed<T> = Result<T, SyntaxError>;

/// Parses text that already lies `depth` levels inside other commands.
pub(crate) fn parse(text: &str, anchor: &Offset, depth: usize) -> Parsed<Node> {
    let at = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut scanner = Scanner { text, at, depth, anchor };
    scanner.require(!text.contains('\0'))?;
    scanner.parsed(|scanner, outline| scanner.statements(outline, None))
}

#[derive(Debug)]
pub(crate) enum Node {
    Text(String),
    /// Its value depends on PowerShell's version.
    Unknown,
    /// A string with variables or subexpressions in it.
    Joined(Vec<Node>),
    Variable(String, Span),
    /// In lower case, without `System.`.
    Type(String),
    Array(Vec<Node>),
    Table(Vec<(Node, Node)>),
    Block(Rc<Block>),
    Member(Box<Member>),
    Index(Box<Node>, Box<Node>),
    /// The operator is in lower case. A cast is `-as`.
    Operation(String, Vec<Node>, Span),
    Assignment(Box<Assignment>),
    Command(Box<Command>),
    Pipeline(Vec<Node>),
    Chain(Box<Node>, Vec<(Connector, Node)>),
    Sequence(Vec<Node>),
    /// It is run, and gives nothing.
    Condition(Box<Node>),
    /// One of them is run.
    Either(Vec<Node>),
    /// It may end after any of its statements.
    Try(Box<Node>),
    Loop(Box<Node>),
    /// The variable, what it goes over, and the body.
    Each(String, Box<Node>, Box<Node>),
    Function(String, Rc<Block>),
    Parameters(Vec<Parameter>),
    /// `return`, `break` and their kin, with what they give.
    Leave(Box<Node>),
}

#[derive(Debug)]
pub(crate) struct Block {
    pub body: Node,
    pub span: Span,
}

impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub is_switch: bool,
    pub default: Option<Node>,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub target: Node,
    pub name: Node,
    /// `None` for a property.
    pub arguments: Option<Vec<Node>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub target: Node,
    /// Empty, or what stands before the `=`.
    pub operator: String,
    pub value: Node,
    /// It stands where its value is used.
    pub gives_value: bool,
    pub span: Span,
}

#[derive(Debug, Default)]
pub(crate) struct Command {
    /// The name comes first. With none, this holds the redirections of the expression before it.
    pub elements: Vec<Element>,
    pub redirects: Vec<Redirect>,
    /// It is run in the caller's scope, by `.`.
    pub is_dotted: bool,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Element {
    pub form: ElementForm,
    pub written: Rc<str>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ElementForm {
    /// `-Name`, or `-Name:value`. The name is without its dash.
    Parameter(String, Option<Node>),
    /// A word without quotes around it.
    Bare(Node),
    Value(Node),
    /// `@name`.
    Splat(Node),
    /// What follows `--%`.
    Verbatim(String),
}

#[derive(Debug)]
pub(crate) struct Redirect {
    pub file: Node,
    pub appends: bool,
    /// It takes what the command gives, and not only its errors.
    pub takes_output: bool,
    pub written: Rc<str>,
    pub span: Span,
}

/// The text that the grammar reads.
#[derive(Default)]
struct Outline {
    text: String,
    /// For each of its bytes, what that stands for in the command.
    origins: Vec<Span>,
    /// What each placeholder stands for, by where it starts.
    parts: HashMap<usize, Node>,
}

impl Outline {
    fn put(&mut self, text: &str, origin: Span) {
        self.text.push_str(text);
        self.origins.resize(self.text.len(), origin);
    }

    fn put_part(&mut self, placeholder: &str, part: Node, origin: Span) {
        self.parts.insert(self.text.len(), part);
        self.put(placeholder, origin);
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    anchor: &'a Offset,
}

fn is_dash(character: char) -> bool {
    matches!(character, '-' | '\u{2013}'..='\u{2015}')
}

fn is_single_quote(character: char) -> bool {
    matches!(character, '\'' | '\u{2018}'..='\u{201b}')
}

fn is_double_quote(character: char) -> bool {
    matches!(character, '"' | '\u{201c}'..='\u{201e}')
}

fn is_quote(character: char) -> bool {
    is_single_quote(character) || is_double_quote(character)
}

fn is_newline(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || "{}();,|&".contains(character)
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn second(&self) -> Option<char> {
        self.rest().chars().nth(1)
    }

    fn next(&mut self) -> Parsed<char> {
        let next = self.peek().ok_or_else(|| self.error())?;
        self.at += next.len_utf8();
        Ok(next)
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.find(|next| !is_wanted(next)).unwrap_or(rest.len());
        self.since(start)
    }

    fn span_from(&self, start: usize) -> Span {
        self.anchor.locate(start..self.at)
    }

    fn error(&self) -> SyntaxError {
        SyntaxError(self.anchor.locate(self.at..self.text.ceil_char_boundary(self.at + 1)))
    }

    fn require(&self, holds: bool) -> Parsed<()> {
        if holds { Ok(()) } else { Err(self.error()) }
    }

    /// Skips spaces, comments and continued lines.
    fn blanks(&mut self) -> Parsed<()> {
        loop {
            self.take_while(|next| next.is_whitespace() && !is_newline(next));
            if self.eat("<#") {
                self.at += self.rest().find("#>").ok_or_else(|| self.error())? + 2;
            } else if self.peek() == Some('#') {
                self.take_while(|next| !is_newline(next));
            } else if self.peek() == Some('`') && self.second().is_some_and(char::is_whitespace) {
                self.next()?;
                if !self.eat("\r\n") {
                    self.next()?;
                }
            } else {
                return Ok(());
            }
        }
    }

    /// The same, and the ends of lines.
    fn gaps(&mut self) -> Parsed<()> {
        self.blanks()?;
        while !self.take_while(is_newline).is_empty() {
            self.blanks()?;
        }
        Ok(())
    }

    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.require(self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// What the grammar makes of the outline that a step writes.
    fn parsed(&mut self, step: impl FnOnce(&mut Self, &mut Outline) -> Parsed<()>) -> Parsed<Node> {
        let (start, mut outline) = (self.at, Outline::default());
        step(self, &mut outline)?;
        outline.put("\n", self.span_from(self.at));
        outline.into_node(self.depth).ok_or_else(|| SyntaxError(self.span_from(start)))
    }
}
