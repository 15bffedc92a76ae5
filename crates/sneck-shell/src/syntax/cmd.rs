//! The grammar of `cmd.exe`, for a line whose `%variables%` have been expanded.

use super::{Connector, Offset, Span, SyntaxError};
use crate::MAX_DEPTH;

type Parsed<T> = Result<T, SyntaxError>;

/// Pipelines, each with what joins it to the one before; `None` is `&` or the end of a line.
pub(crate) type Script = Vec<(Option<Connector>, Vec<Command>)>;

#[derive(Debug)]
pub(crate) struct Command {
    pub form: Form,
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Form {
    /// With its quotes, and without its carets and redirections.
    Simple(String),
    Group(Script),
    If(Script, Script),
    For {
        options: Vec<String>,
        variable: char,
        set: String,
        body: Script,
    },
}

#[derive(Debug)]
pub(crate) struct Redirect {
    /// `<`, `>` or `>>`.
    pub operator: &'static str,
    pub takes_output: bool,
    pub file: String,
    pub span: Span,
}

pub(crate) fn parse(text: &str, anchor: &Offset, depth: usize) -> Parsed<Script> {
    Parser { text, at: 0, depth, groups: 0, anchor }.script(false)
}

pub(crate) fn is_delimiter(character: char) -> bool {
    " \t\r\x0b\x0c,;=\u{a0}".contains(character)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// How many parentheses are open. Outside them, `)` is text.
    groups: usize,
    anchor: &'a Offset,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) {
        self.at = self.text.len() - self.rest().trim_start_matches(is_skipped).len();
    }

    fn require(&self, holds: bool) -> Parsed<()> {
        let span = self.at..self.text.ceil_char_boundary(self.at + 1);
        if holds { Ok(()) } else { Err(SyntaxError(self.anchor.locate(span))) }
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.skip(is_delimiter);
        let is_next = self.rest().split_at_checked(word.len()).is_some_and(|(start, after)| {
            start.eq_ignore_ascii_case(word)
                && (after.starts_with(is_delimiter) || word != "rem" && after.starts_with('('))
        });
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    fn ends_line(&self) -> bool {
        self.rest().chars().next().is_none_or(|next| next == '\n' || next == ')' && self.groups > 0)
    }

    /// The body of `if` and `for` ends with its line.
    fn script(&mut self, is_body: bool) -> Parsed<Script> {
        self.require(self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let (mut script, mut connector) = (Script::new(), None);
        loop {
            self.skip(is_delimiter);
            if self.ends_line() {
                self.require(connector.is_none())?;
                if is_body || !self.eat("\n") {
                    self.depth -= 1;
                    return Ok(script);
                }
                continue;
            }
            let mut pipeline = vec![self.command()?];
            while !self.rest().starts_with("||") && self.eat("|") {
                pipeline.push(self.command()?);
            }
            script.push((connector.take(), pipeline));
            if self.eat("&&") {
                connector = Some(Connector::And);
            } else if self.eat("||") {
                connector = Some(Connector::Or);
            } else if !self.eat("&") && !self.ends_line() {
                self.require(is_body && self.is_else())?;
                self.depth -= 1;
                return Ok(script);
            }
        }
    }

    fn is_else(&self) -> bool {
        self.rest().get(..4).is_some_and(|word| word.eq_ignore_ascii_case("else"))
    }

    fn command(&mut self) -> Parsed<Command> {
        self.skip(|next| is_delimiter(next) || next == '@');
        let (start, mut redirects) = (self.at, Vec::new());
        while self.redirect(&mut redirects)? {
            self.skip(is_delimiter);
        }
        let form = if self.keyword("rem") || self.rest().starts_with("::") {
            // What a comment would hide inside a block or after an operator is left in doubt.
            let line = self.rest().split('\n').next().unwrap_or_default();
            self.require(!line.contains(['&', '|', '^', ')']) || start == 0 && self.groups == 0)?;
            self.at += line.len();
            Form::Group(Script::new())
        } else if self.eat("(") {
            self.groups += 1;
            let (script, is_closed) = (self.script(false)?, self.eat(")"));
            self.require(is_closed)?;
            self.groups -= 1;
            self.skip(is_delimiter);
            while self.redirect(&mut redirects)? {
                self.skip(is_delimiter);
            }
            Form::Group(script)
        } else if self.keyword("if") {
            self.condition()?;
            let body = self.script(true)?;
            Form::If(body, if self.keyword("else") { self.script(true)? } else { Script::new() })
        } else if self.keyword("for") {
            self.for_loop()?
        } else {
            let mut text = String::new();
            loop {
                let follows_space = text.ends_with(is_delimiter);
                let is_numbered = self.rest().starts_with(|next: char| next.is_ascii_digit());
                if !((follows_space || !is_numbered) && self.redirect(&mut redirects)?)
                    && !self.piece(&mut text)
                {
                    break;
                }
            }
            self.require(!text.is_empty() || !redirects.is_empty())?;
            Form::Simple(text)
        };
        Ok(Command { form, redirects, span: self.anchor.locate(start..self.at) })
    }

    /// Takes a character, an escaped one or a quoted stretch, unless an operator comes next.
    fn piece(&mut self, text: &mut String) -> bool {
        let rest = self.rest();
        if self.ends_line() || rest.starts_with(['&', '|', '<', '>']) {
            return false;
        }
        if let Some(inside) = rest.strip_prefix('"') {
            let length = inside.find(['"', '\n']).unwrap_or(inside.len());
            let length = 1 + length + usize::from(inside.as_bytes().get(length) == Some(&b'"'));
            text.push_str(rest.get(..length).unwrap_or_default());
            self.at += length;
            return true;
        }
        _ = self.eat("^") && (self.eat("\r\n") || self.eat("\n"));
        if let Some(next) = self.rest().chars().next() {
            text.extend(Some(next).filter(|next| *next != '\r'));
            self.at += next.len_utf8();
        }
        true
    }

    fn word(&mut self) -> Parsed<String> {
        self.skip(is_delimiter);
        let mut word = String::new();
        while !self.rest().starts_with(is_delimiter) && self.piece(&mut word) {}
        self.require(!word.is_empty()).map(|()| word)
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        let (start, rest) = (self.at, self.rest());
        let after = rest.strip_prefix(|next: char| next.is_ascii_digit()).unwrap_or(rest);
        let Some(operator) = [">>", ">", "<"].into_iter().find(|it| after.starts_with(it)) else {
            return Ok(false);
        };
        self.at += rest.len() - after.len() + operator.len();
        if self.eat("&") {
            self.require(self.rest().starts_with(|next: char| next.is_ascii_digit()))?;
            self.at += 1;
        } else {
            let (file, takes_output) =
                (self.word()?.replace('"', ""), rest.starts_with(['>', '1']));
            let span = self.anchor.locate(start..self.at);
            redirects.push(Redirect { operator, takes_output, file, span });
        }
        Ok(true)
    }

    fn condition(&mut self) -> Parsed<()> {
        _ = (self.keyword("/i"), self.keyword("not"));
        let first = self.word()?.to_ascii_lowercase();
        if !["exist", "defined", "errorlevel", "cmdextversion"].contains(&&*first) {
            self.skip(|next| next == ' ');
            let compares = self.eat("==")
                || ["equ", "neq", "lss", "leq", "gtr", "geq"].iter().any(|it| self.keyword(it));
            self.require(compares)?;
        }
        self.word().map(drop)
    }

    fn for_loop(&mut self) -> Parsed<Form> {
        let mut options = Vec::new();
        while !self.keyword("in") {
            options.push(self.word()?);
        }
        let name = options.pop().unwrap_or_default();
        let variable = name.strip_prefix('%').and_then(|name| name.chars().next_back());
        self.skip(is_delimiter);
        let is_open = self.eat("(");
        self.require(is_open && variable.is_some())?;
        self.groups += 1;
        let mut set = String::new();
        while self.piece(&mut set) {}
        self.groups -= 1;
        let has_body = self.eat(")") && self.keyword("do");
        self.require(has_body)?;
        Ok(Form::For { options, variable: variable.unwrap_or('%'), set, body: self.script(true)? })
    }
}
