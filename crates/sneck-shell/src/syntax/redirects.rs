//! Redirections and here-documents.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, PendingDocument};
use super::words::{Context, is_name};
use super::{Part, Redirect, Redirection, Word};

const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

/// The first descriptor that bash hands out for `{name}>file`.
const NAMED_DESCRIPTOR: u32 = 10;

impl Parser<'_> {
    pub fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let start = self.position;
        let descriptor = self.descriptor();
        let is_operator =
            !self.at_process() && (descriptor.is_none() && !self.posix || !self.at("&"));
        let Some(operator) = self.eat_any(&OPERATORS).filter(|_| is_operator) else {
            self.position = start;
            return Ok(None);
        };
        self.skip_blanks();
        let word = self.word(Context::Command)?;
        // Digits before `<` or `>` begin the next redirection, which leaves this one no target.
        let is_number = word.bare().is_some_and(|text| text.parse::<u32>().is_ok());
        if is_number && !operator.ends_with('&') && matches!(self.peek(), Some('<' | '>')) {
            return self.error();
        }
        let descriptor = descriptor.or(operator.starts_with('<').then_some(0));
        let source = match operator {
            "<<" | "<<-" => self.expect_document(&word, operator == "<<-")?,
            "<<<" => Redirection::HereString(word),
            "<&" | ">&" => Redirection::Duplicate(word),
            "<>" => Redirection::ReadWrite(word),
            "<" => Redirection::Read(word),
            ">>" | "&>>" => Redirection::Append(word),
            _ => Redirection::Replace(word),
        };
        Ok(Some(Redirect { descriptor, source, span: self.span_from(start) }))
    }

    fn descriptor(&mut self) -> Option<u32> {
        let start = self.position;
        let descriptor = if self.eat("{") {
            let name = self.take_while(|next| next.is_ascii_alphanumeric() || next == '_');
            (is_name(name) && self.eat("}")).then_some(NAMED_DESCRIPTOR)
        } else {
            self.take_while(|next| next.is_ascii_digit()).parse().ok()
        };
        let descriptor = descriptor.filter(|_| !self.posix || self.position == start + 1);
        if descriptor.is_none() {
            self.position = start;
        }
        descriptor
    }

    fn expect_document(&mut self, word: &Word, strips_tabs: bool) -> Parsed<Redirection> {
        let mut delimiter = String::new();
        for part in &word.parts {
            let (Part::Bare(text) | Part::Quoted(text)) = part else { return self.error() };
            delimiter.push_str(text);
        }
        let (expands, body) = (word.bare().is_some(), Rc::default());
        self.documents.push(PendingDocument {
            delimiter,
            strips_tabs,
            expands,
            body: Rc::clone(&body),
        });
        Ok(Redirection::HereDocument(body))
    }

    /// Reads the bodies of the here-documents opened on the line that just ended.
    pub fn read_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.documents) {
            let start = self.position;
            let (text, end) = self.document_text(&document)?;
            let mut inner = self.inner(&text, start..end);
            let body = if document.expands {
                inner.word(Context::Document)?
            } else {
                inner.position = text.len();
                let span = inner.span_from(0);
                Word { parts: vec![Part::Quoted(text)], written: String::new(), span }
            };
            document.body.get_or_init(|| body);
        }
        Ok(())
    }

    fn document_text(&mut self, document: &PendingDocument) -> Parsed<(String, usize)> {
        let mut text = String::new();
        while !self.rest().is_empty() {
            let start = self.position;
            let line = self.document_line(document.expands);
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { &line };
            match line.strip_prefix(&document.delimiter) {
                Some("") => return Ok((text, start)),
                // Bash ends the document here and reads the rest of the line as commands.
                Some(after) if self.in_substitution && after.contains(')') => {
                    self.position = start;
                    self.take_while(|next| next == '\t');
                    self.require(&document.delimiter)?;
                    return Ok((text, start));
                }
                _ => text.extend([line, "\n"]),
            }
        }
        Ok((text, self.position))
    }

    fn document_line(&mut self, joins_lines: bool) -> String {
        let mut line = String::new();
        loop {
            let piece = self.take_while(|next| next != '\n');
            line.push_str(piece);
            let backslashes = piece.len() - piece.trim_end_matches('\\').len();
            if !self.eat("\n") || !joins_lines || backslashes.is_multiple_of(2) {
                return line;
            }
            line.pop();
        }
    }
}
