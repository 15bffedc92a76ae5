//! Parameters, substitutions and arithmetic.

use super::cursor::{Parsed, Parser};
use super::words::{Context, push_text};
use super::{Parameter, Part, Script, Word};

const OPERATORS: [&str; 20] = [
    ":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/", "^", ",", "@",
    ":", "*", "~",
];

impl Parser<'_> {
    /// What follows a `$`.
    pub fn dollar(&mut self, parts: &mut Vec<Part>, quoted: bool) -> Parsed<()> {
        while self.eat("\\\n") {}
        let part = if let Some(expression) = self.arithmetic()? {
            Part::Arithmetic(expression)
        } else if self.eat("(") {
            Part::Substitution { script: self.substitution()?, quoted }
        } else if let Some(expression) = self.subscript()? {
            Part::Arithmetic(expression)
        } else if self.eat("{") {
            let parameter = Box::new(self.nested(|parser| parser.braced(quoted))?);
            Part::Parameter { parameter, quoted }
        } else {
            let name = self.parameter_name(false);
            if name.is_empty() {
                push_text(parts, "$", quoted);
                return Ok(());
            }
            Part::Parameter {
                parameter: Box::new(Parameter { name, ..Parameter::default() }),
                quoted,
            }
        };
        parts.push(part);
        Ok(())
    }

    fn parameter_name(&mut self, braced: bool) -> String {
        let is_special =
            |next: char| "@*#?-$!".contains(next) || (!braced && next.is_ascii_digit());
        if self.peek().is_some_and(is_special) {
            return self.advance().into_iter().collect();
        }
        let mut name = String::new();
        loop {
            name.push_str(self.take_while(|next| next.is_ascii_alphanumeric() || next == '_'));
            if !self.eat("\\\n") {
                return name;
            }
        }
    }

    fn braced(&mut self, quoted: bool) -> Parsed<Parameter> {
        let has_prefix = (self.at("#") || self.at("!")) && !self.at("#}") && !self.at("!}");
        let prefix = if has_prefix { self.advance() } else { None };
        let name = self.parameter_name(true);
        let subscript = self.subscript()?;
        let operator = self.eat_any(&OPERATORS).unwrap_or_default();
        if name.is_empty() || (operator.is_empty() && !self.at("}")) {
            return self.error();
        }
        let operand = self.word(Context::Operand { quoted: quoted || operator == ":" })?;
        self.require("}")?;
        Ok(Parameter { name, prefix, subscript, operator, operand })
    }

    pub fn subscript(&mut self) -> Parsed<Option<Word>> {
        if self.posix || !self.eat("[") {
            return Ok(None);
        }
        let subscript = self.nested(|parser| parser.word(Context::Subscript))?;
        self.require("]")?;
        Ok(Some(subscript))
    }

    pub fn process(&mut self) -> Parsed<Part> {
        let feeds_command = self.eat_any(&["<(", ">("]) == Some("<(");
        Ok(Part::Process { script: self.substitution()?, feeds_command })
    }

    fn substitution(&mut self) -> Parsed<Script> {
        let outer_documents = std::mem::take(&mut self.documents);
        let was_inside = std::mem::replace(&mut self.in_substitution, true);
        let script = self.nested(Self::list)?;
        if !self.documents.is_empty() {
            return self.error();
        }
        self.require(")")?;
        (self.documents, self.in_substitution) = (outer_documents, was_inside);
        Ok(script)
    }

    /// What follows an opening backtick.
    pub fn backticks(&mut self, quoted: bool, in_double_quotes: bool) -> Parsed<Part> {
        let start = self.position;
        let mut text = String::new();
        loop {
            match self.advance() {
                None => return self.error(),
                Some('`') => break,
                Some('\\') if self.eat("\n") => {}
                Some('\\') if in_double_quotes && self.eat("\"") => text.push('"'),
                Some('\\') => text.push_str(self.eat_any(&["$", "`", "\\"]).unwrap_or("\\")),
                Some(character) => text.push(character),
            }
        }
        let script = self.inner(&text, start..self.position - 1).nested(Parser::whole)?;
        Ok(Part::Substitution { script, quoted })
    }

    /// `(( ... ))`, unless the parentheses turn out to open two subshells.
    pub fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(text) = self.rest().strip_prefix("((").and_then(arithmetic_text) else {
            return Ok(None);
        };
        let inside = self.position + 2..self.position + 2 + text.len();
        self.position = inside.end + 2;
        self.inner(text, inside).nested(|parser| parser.word(Context::Document)).map(Some)
    }
}

fn arithmetic_text(text: &str) -> Option<&str> {
    let mut open = 0_usize;
    let mut quote = None;
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"' | b'`'), b'\\') => drop(bytes.next()),
            (Some(closer), _) => quote = quote.filter(|_| byte != closer),
            (None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (None, b'(') => open += 1,
            (None, b')') if open > 0 => open -= 1,
            (None, b')') => {
                return text.get(..index).filter(|_| matches!(bytes.next(), Some((_, b')'))));
            }
            _ => {}
        }
    }
    None
}
