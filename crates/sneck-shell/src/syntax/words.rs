//! Words: quotes and escapes.

use super::cursor::{Parsed, Parser, ends_word};
use super::{Part, Word};

/// What ends a word, and which quotes count in it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Command,
    /// The right side of `==` in `[[ ]]`.
    Pattern,
    /// The right side of `=~` in `[[ ]]`.
    Regex,
    /// Inside `${ }`, up to the closing brace.
    Operand {
        quoted: bool,
    },
    Subscript,
    /// A here-document or arithmetic: all the text, with no quotes.
    Document,
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|next| next.is_ascii_alphanumeric() || next == '_')
}

pub(super) fn push_text(parts: &mut Vec<Part>, text: &str, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => parts.push(Part::Quoted(text.to_owned())),
        (_, false) => parts.push(Part::Bare(text.to_owned())),
    }
}

impl Parser<'_> {
    pub fn at_process(&self) -> bool {
        self.at("<(") || self.at(">(")
    }

    pub fn at_word(&self) -> bool {
        self.peek().is_some_and(|next| !ends_word(next)) || self.at_process()
    }

    pub fn word(&mut self, context: Context) -> Parsed<Word> {
        let start = self.position;
        let mut parts = Vec::new();
        match context {
            Context::Document => self.interpolated(&mut parts, None)?,
            _ => self.unquoted(&mut parts, context)?,
        }
        if parts.is_empty()
            && matches!(context, Context::Command | Context::Pattern | Context::Regex)
        {
            return self.error();
        }
        self.count_nodes(1 + parts.len())?;
        let is_plain = parts.iter().all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_)));
        let written = if is_plain { String::new() } else { self.since(start).to_owned() };
        Ok(Word { parts, written, span: self.span_from(start) })
    }

    fn unquoted(&mut self, parts: &mut Vec<Part>, context: Context) -> Parsed<()> {
        // Here single quotes hide a closing bracket from bash, but not a substitution.
        let quoted = matches!(context, Context::Operand { quoted: true } | Context::Subscript);
        let mut open = 0_usize;
        while let Some(next) = self.peek() {
            self.has_room_for(parts.len())?;
            let start = self.position;
            if self.at_process() && !quoted {
                parts.push(self.process()?);
                continue;
            }
            match (context, next) {
                (Context::Subscript, '[') | (Context::Regex | Context::Pattern, '(') => open += 1,
                (Context::Subscript, ']') | (Context::Regex | Context::Pattern, ')')
                    if open > 0 =>
                {
                    open -= 1;
                }
                (Context::Subscript, ']') | (Context::Operand { .. }, '}') => break,
                (Context::Subscript | Context::Operand { .. }, _) | (Context::Regex, '|') => {}
                _ if open == 0 && ends_word(next) => break,
                _ => {}
            }
            self.advance();
            match next {
                '\\' if self.eat("\n") => {}
                '\\' => {
                    let escaped = self.advance().unwrap_or('\\');
                    push_text(parts, escaped.encode_utf8(&mut [0; 4]), true);
                }
                '\'' if quoted && self.posix => push_text(parts, "'", true),
                '\'' => {
                    let text = self.take_while(|next| next != '\'');
                    self.require("'")?;
                    if quoted {
                        self.inner(text, start + 1..self.position - 1).interpolated(parts, None)?;
                    } else {
                        push_text(parts, text, true);
                    }
                }
                '"' => self.double_quoted(parts)?,
                '$' if self.posix => self.dollar(parts, quoted)?,
                '$' if !quoted && self.eat("'") => self.ansi_quoted(parts)?,
                '$' if self.eat("\"") => self.double_quoted(parts)?,
                '$' => self.dollar(parts, quoted)?,
                '`' => parts.push(self.backticks(quoted, false)?),
                _ => {
                    self.take_while(|next| next.is_alphanumeric() || "-_./".contains(next));
                    push_text(parts, self.since(start), false);
                }
            }
        }
        Ok(())
    }

    fn double_quoted(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        if self.at("\"") {
            push_text(parts, "", true);
        }
        self.interpolated(parts, Some('"'))?;
        self.require("\"")
    }

    fn interpolated(&mut self, parts: &mut Vec<Part>, closer: Option<char>) -> Parsed<()> {
        let is_special = |next: char| matches!(next, '\\' | '$' | '`') || Some(next) == closer;
        loop {
            self.has_room_for(parts.len())?;
            let text = self.take_while(|next| !is_special(next));
            if !text.is_empty() {
                push_text(parts, text, true);
            }
            if self.peek() == closer {
                return Ok(());
            }
            match self.advance() {
                Some('$') => self.dollar(parts, true)?,
                Some('`') => parts.push(self.backticks(true, closer.is_some())?),
                Some(_) if self.eat("\n") => {}
                Some(_) if self.peek().is_some_and(is_special) => {
                    let start = self.position;
                    self.advance();
                    push_text(parts, self.since(start), true);
                }
                Some(_) => push_text(parts, "\\", true),
                None => return self.error(),
            }
        }
    }

    fn ansi_quoted(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let start = self.position;
        while self.peek().is_some_and(|next| next != '\'') {
            self.eat("\\");
            self.advance();
        }
        let text = unescape(self.since(start));
        push_text(parts, text.split('\0').next().unwrap_or_default(), true);
        self.require("'")
    }
}

/// Decodes the backslash escapes of `$'...'` and `printf`.
pub(crate) fn unescape(mut text: &str) -> String {
    let mut decoded = Vec::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        decoded.extend(before.bytes());
        let mut characters = after.chars();
        let kind = characters.next().unwrap_or('\\');
        text = characters.as_str();
        let (digits, radix, most) = match kind {
            '0'..='7' => (after, 8, 3),
            'x' => (text, 16, 2),
            'u' => (text, 16, 4),
            'U' => (text, 16, 8),
            _ => ("", 10, 0),
        };
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, rest) = digits.split_at_checked(length).unwrap_or_default();
        if let Ok(code) = u32::from_str_radix(digits, radix) {
            text = rest;
            match char::from_u32(code).filter(|_| most > 3) {
                Some(character) => decoded.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                None => decoded.push(code as u8),
            }
            continue;
        }
        match kind {
            'a' => decoded.push(7),
            'b' => decoded.push(8),
            'e' | 'E' => decoded.push(27),
            'f' => decoded.push(12),
            'n' => decoded.push(b'\n'),
            'r' => decoded.push(b'\r'),
            't' => decoded.push(b'\t'),
            'v' => decoded.push(11),
            'c' if !text.is_empty() => {
                decoded.push(characters.next().map_or(0, |letter| letter as u8 & 0x1f));
                text = characters.as_str();
            }
            '\\' | '\'' | '"' | '?' => decoded.push(kind as u8),
            _ => decoded.extend(format!("\\{kind}").bytes()),
        }
    }
    decoded.extend(text.bytes());
    String::from_utf8_lossy(&decoded).into_owned()
}
