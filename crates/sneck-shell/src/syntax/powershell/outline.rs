//! Tells commands from expressions, and writes the outline of both.

use super::{Node, Outline, Parsed, Scanner, ends_word, is_dash, is_in_name, is_newline, is_quote};

const ASSIGNMENTS: [&str; 7] = ["=", "+=", "-=", "*=", "/=", "%=", "??="];
const OPERATORS: [&str; 11] = ["??", "..", "+", "-", "*", "/", "%", "!", ",", "?", ":"];
/// Statements that are not read.
const REFUSED: [&str; 6] = ["class", "configuration", "data", "enum", "using", "workflow"];

impl<'a> Scanner<'a> {
    /// Copies the text if it comes next.
    fn copy(&mut self, out: &mut Outline, text: &str) -> bool {
        let (start, is_next) = (self.at, self.eat(text));
        out.put(self.since(start), self.span_from(start));
        is_next
    }

    fn expect(&mut self, out: &mut Outline, text: &str) -> Parsed<()> {
        if self.copy(out, text) { Ok(()) } else { Err(self.error()) }
    }

    fn add(&self, out: &mut Outline, text: &str) {
        out.put(text, self.span_from(self.at));
    }

    fn atom(
        &mut self,
        out: &mut Outline,
        read: impl FnOnce(&mut Self) -> Parsed<Node>,
    ) -> Parsed<()> {
        let (start, part) = (self.at, read(self)?);
        out.put_part("$v", part, self.span_from(start));
        Ok(())
    }

    pub(super) fn statements(&mut self, out: &mut Outline, closer: Option<char>) -> Parsed<()> {
        self.nested(|scanner| {
            loop {
                scanner.blanks()?;
                match scanner.peek() {
                    next if next == closer => return Ok(()),
                    Some('\n' | '\r') => {
                        scanner.gaps()?;
                        scanner.add(out, if out.text.ends_with(['(', '{']) { "" } else { "\n" });
                    }
                    Some(';') => scanner.expect(out, ";")?,
                    _ if scanner.attribute()? => {}
                    _ => scanner.statement(out)?,
                }
            }
        })
    }

    pub(super) fn group(&mut self, out: &mut Outline, opener: &str, closer: char) -> Parsed<()> {
        self.gaps()?;
        self.expect(out, opener)?;
        self.statements(out, Some(closer))?;
        self.expect(out, &closer.to_string())
    }

    /// The next word in lower case, if it could be a keyword.
    fn keyword(&self) -> String {
        let rest = self.rest();
        let length = rest.find(|next: char| !next.is_ascii_alphabetic()).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length);
        let is_whole = after.chars().next().is_none_or(|next| {
            ends_word(next) || next == '[' && ["catch", "trap"].contains(&&*word.to_lowercase())
        });
        if is_whole { word.to_ascii_lowercase() } else { String::new() }
    }

    fn copy_keyword(&mut self, out: &mut Outline) -> Parsed<()> {
        let start = self.at;
        let word = self.take_while(|next| next.is_ascii_alphabetic()).to_ascii_lowercase();
        out.put(&format!(" {word} "), self.span_from(start));
        self.blanks()
    }

    /// Copies one of these keywords if it comes next, on this line or a later one.
    fn continues(&mut self, out: &mut Outline, keywords: &[&str]) -> Parsed<bool> {
        let start = self.at;
        self.gaps()?;
        if keywords.contains(&&*self.keyword()) {
            return self.copy_keyword(out).map(|()| true);
        }
        self.at = start;
        Ok(false)
    }

    fn statement(&mut self, out: &mut Outline) -> Parsed<()> {
        let keyword = self.keyword();
        let after = self.rest().get(keyword.len()..).unwrap_or_default().trim_start();
        match keyword.as_str() {
            "return" | "throw" | "exit" | "break" | "continue" => {
                self.copy_keyword(out)?;
                return if self.ends_command() { Ok(()) } else { self.pipelines(out) };
            }
            "begin" | "process" | "end" if after.starts_with('{') => {}
            "param" | "foreach" if after.starts_with('(') => {}
            "if" | "while" | "for" | "do" | "try" | "trap" | "switch" | "function" | "filter" => {}
            refused if REFUSED.contains(&refused) => return Err(self.error()),
            _ => return self.pipelines(out),
        }
        self.copy_keyword(out)?;
        self.compound(out, &keyword)?;
        self.add(out, "\n");
        Ok(())
    }

    fn compound(&mut self, out: &mut Outline, keyword: &str) -> Parsed<()> {
        match keyword {
            "if" | "while" | "for" => self.group(out, "(", ')')?,
            "foreach" => {
                self.gaps()?;
                self.expect(out, "(")?;
                self.gaps()?;
                self.atom(out, Self::variable)?;
                let has_items = self.continues(out, &["in"])?;
                self.require(has_items)?;
                self.statements(out, Some(')'))?;
                self.expect(out, ")")?;
            }
            "param" => return self.gaps().and_then(|()| self.list(out, "(", ")")),
            "switch" => return self.switch(out),
            "function" | "filter" => {
                let start = self.at;
                let name = self.take_while(|next| is_in_name(next) || "-:.".contains(next));
                out.put_part("f", Node::Text(name.to_owned()), self.span_from(start));
                self.gaps()?;
                if self.peek() == Some('(') {
                    self.list(out, "(", ")")?;
                }
            }
            "trap" => self.caught_types()?,
            _ => {}
        }
        self.group(out, "{", '}')?;
        while keyword == "if" && self.continues(out, &["elseif"])? {
            self.group(out, "(", ')')?;
            self.group(out, "{", '}')?;
        }
        while keyword == "try" && self.continues(out, &["catch"])? {
            self.caught_types()?;
            self.group(out, "{", '}')?;
        }
        match keyword {
            "if" if self.continues(out, &["else"])? => self.group(out, "{", '}'),
            "try" if self.continues(out, &["finally"])? => self.group(out, "{", '}'),
            "do" if self.continues(out, &["while", "until"])? => self.group(out, "(", ')'),
            _ => Ok(()),
        }
    }

    fn caught_types(&mut self) -> Parsed<()> {
        while self.peek() == Some('[') {
            self.type_name()?;
            self.take_while(|next| next == ',' || next.is_whitespace());
        }
        Ok(())
    }

    fn switch(&mut self, out: &mut Outline) -> Parsed<()> {
        while self.eat("-") {
            self.take_while(is_in_name);
            self.blanks()?;
        }
        self.group(out, "(", ')')?;
        self.entries(out, "{", |scanner, out| {
            scanner.atom(out, Self::argument)?;
            scanner.group(out, "{", '}')
        })
    }

    /// The entries of a hash table, or the clauses of a switch.
    fn entries(
        &mut self,
        out: &mut Outline,
        opener: &str,
        entry: impl Fn(&mut Self, &mut Outline) -> Parsed<()>,
    ) -> Parsed<()> {
        self.gaps()?;
        self.expect(out, opener)?;
        loop {
            self.gaps()?;
            if self.copy(out, "}") {
                return Ok(());
            }
            if !self.eat(";") {
                self.nested(|scanner| entry(scanner, out))?;
                self.add(out, ";");
            }
        }
    }

    fn pipelines(&mut self, out: &mut Outline) -> Parsed<()> {
        let mut is_piped = false;
        loop {
            let start = self.at;
            if is_piped || self.starts_redirect() || !self.starts_expression() {
                let command = Node::Command(self.command()?.into());
                out.put_part("c", command, self.span_from(start));
            } else {
                self.expression(out, false)?;
                if ASSIGNMENTS.iter().any(|operator| self.copy(out, operator)) {
                    self.gaps()?;
                    return self.nested(|scanner| scanner.statement(out));
                }
                if self.starts_redirect() {
                    self.add(out, "|");
                    let redirects = Node::Command(self.redirects()?.into());
                    out.put_part("c", redirects, self.span_from(start));
                }
            }
            let end = self.at;
            self.gaps()?;
            if self.peek() != Some('|') || self.second() == Some('|') {
                self.at = end;
            }
            is_piped = !self.copy(out, "&&") && !self.copy(out, "||");
            if is_piped && !self.copy(out, "|") {
                return self.require(self.ends_command() && self.peek() != Some('&'));
            }
            self.gaps()?;
        }
    }

    fn starts_expression(&self) -> bool {
        let Some(first) = self.peek() else { return false };
        let after = self.rest().get(first.len_utf8()..).unwrap_or_default();
        let word = after.split(|next: char| !next.is_alphabetic()).next().unwrap_or_default();
        match first {
            '!' => word.is_empty(),
            _ if is_dash(first) => {
                ["", "not", "bnot", "split", "join"].contains(&&*word.to_lowercase())
            }
            _ => "$([@{,+".contains(first) || is_quote(first) || self.number_length().is_some(),
        }
    }

    /// Inside the brackets of a call, an index or parameters, lines go on and `=` is plain.
    fn expression(&mut self, out: &mut Outline, is_inside: bool) -> Parsed<()> {
        let mut wants_operand = true;
        loop {
            if wants_operand || is_inside { self.gaps() } else { self.blanks() }?;
            let (start, rest) = (self.at, self.rest());
            let Some(next) = self.peek() else { return Ok(()) };
            if is_inside && self.attribute()? {
                continue;
            } else if is_inside && self.copy(out, "=") {
                wants_operand = true;
            } else if self.starts_redirect() || ASSIGNMENTS.iter().any(|it| rest.starts_with(it)) {
                return Ok(());
            } else if self.copy(out, "++") || self.copy(out, "--") {
                self.add(out, " ");
            } else if is_dash(next) {
                self.next()?;
                let word = self.take_while(|next| next.is_ascii_alphabetic()).to_ascii_lowercase();
                out.put(&format!(" -{word} "), self.span_from(start));
                wants_operand = true;
            } else if "$([@{".contains(next)
                || is_quote(next)
                || (wants_operand || out.text.ends_with("[t]")) && self.number_length().is_some()
            {
                self.add(out, " ");
                self.primary(out)?;
                wants_operand = false;
            } else if let Some(operator) = OPERATORS.iter().find(|it| self.eat(it)) {
                out.put(&format!(" {operator} "), self.span_from(start));
                wants_operand = true;
            } else {
                return Ok(());
            }
        }
    }

    fn list(&mut self, out: &mut Outline, opener: &str, closer: &str) -> Parsed<()> {
        self.expect(out, opener)?;
        self.nested(|scanner| scanner.expression(out, true))?;
        self.expect(out, closer)
    }

    /// A value, with its members and indexes.
    pub(super) fn primary(&mut self, out: &mut Outline) -> Parsed<()> {
        let mut is_type = self.peek() == Some('[');
        self.value(out)?;
        while self.starts_member() && !(is_type && self.peek() == Some('[')) {
            is_type = false;
            if !self.copy(out, "::") && !self.copy(out, ".") {
                self.list(out, "[", "]")?;
                continue;
            }
            match self.peek().is_some_and(is_in_name) {
                true => self.atom(out, |it| Ok(Node::Text(it.take_while(is_in_name).into())))?,
                false => self.value(out)?,
            }
            if self.peek() == Some('(') {
                self.list(out, "(", ")")?;
            } else if self.peek() == Some('{') {
                self.add(out, "(");
                self.group(out, "{", '}')?;
                self.add(out, ")");
            }
        }
        Ok(())
    }

    pub(super) fn starts_member(&self) -> bool {
        let rest = self.rest();
        let name = rest.strip_prefix("::").or(rest.strip_prefix('.')).unwrap_or_default();
        rest.starts_with('[')
            || name.starts_with(|next| is_in_name(next) || is_quote(next) || "$(".contains(next))
    }

    fn value(&mut self, out: &mut Outline) -> Parsed<()> {
        let start = self.at;
        match (self.peek().unwrap_or_default(), self.second().unwrap_or_default()) {
            ('$', '(') => self.group(out, "$(", ')'),
            ('@', '(') => self.group(out, "@(", ')'),
            ('(', _) => self.group(out, "(", ')'),
            ('{', _) => self.group(out, "{", '}'),
            ('@', '{') => self.entries(out, "@{", Self::table_entry),
            ('$', _) => self.atom(out, Self::variable),
            ('[', _) => {
                let name = Node::Type(self.type_name()?);
                out.put_part("[t]", name, self.span_from(start));
                Ok(())
            }
            _ => match self.number_length() {
                Some(length) => self.atom(out, |scanner| {
                    scanner.at += length;
                    Ok(Node::Text(scanner.since(start).to_owned()))
                }),
                None => self.atom(out, Self::string),
            },
        }
    }

    fn table_entry(&mut self, out: &mut Outline) -> Parsed<()> {
        match self.peek().is_some_and(is_in_name) {
            true => self.atom(out, |it| Ok(Node::Text(it.take_while(is_in_name).into())))?,
            false => self.primary(out)?,
        }
        self.blanks()?;
        self.expect(out, "=")?;
        self.gaps()?;
        self.statement(out)
    }

    /// The length of the number that comes next, unless it is the start of a word such as `7z`.
    fn number_length(&self) -> Option<usize> {
        let rest = self.rest();
        let digits = |text: &'a str| text.trim_start_matches(|next: char| next.is_ascii_digit());
        let mut after = match rest.strip_prefix("0x") {
            Some(hex) => hex.trim_start_matches(|next: char| next.is_ascii_hexdigit()),
            None => digits(rest),
        };
        if let Some(fraction) = after.strip_prefix('.').filter(|it| digits(it).len() < it.len()) {
            after = digits(fraction);
        }
        let length = Some(rest.len() - after.len()).filter(|length| *length > 0)?;
        let suffix = after.split(|next| !is_in_name(next)).next()?;
        let after = after.get(suffix.len()..)?;
        let is_whole = after.starts_with("..")
            || after.chars().next().is_none_or(|it| ends_word(it) || "+-*/%=]>#".contains(it));
        let is_unit =
            ["", "kb", "mb", "gb", "tb", "pb", "l", "d"].contains(&&*suffix.to_lowercase());
        (is_whole && is_unit).then_some(length + suffix.len())
    }

    fn type_name(&mut self) -> Parsed<String> {
        let (start, mut open) = (self.at, 0_usize);
        loop {
            match self.next()? {
                '[' => open += 1,
                ']' if open <= 1 => break,
                ']' => open -= 1,
                next => self.require(is_in_name(next) || ".,+ ".contains(next))?,
            }
        }
        let name = self.text.get(start + 1..self.at - 1).unwrap_or_default().trim().to_lowercase();
        Ok(name.trim_start_matches("system.").to_owned())
    }

    /// Skips an attribute such as `[Parameter(Mandatory)]`. Of those, only the plainest are read.
    fn attribute(&mut self) -> Parsed<bool> {
        let Some(rest) = self.rest().strip_prefix('[') else { return Ok(false) };
        let name = rest.split(|next| !is_in_name(next)).next().unwrap_or_default();
        let Some(inside) = rest.get(name.len()..).and_then(|it| it.strip_prefix('(')) else {
            return Ok(false);
        };
        let (inside, _) = inside.split_once(")]").ok_or_else(|| self.error())?;
        let is_plain = |next| is_in_name(next) || " ,=$".contains(next) || is_newline(next);
        let is_known = ["cmdletbinding", "parameter"].contains(&&*name.to_lowercase());
        self.require(is_known && inside.chars().all(is_plain))?;
        self.at += name.len() + inside.len() + "[()]".len();
        Ok(true)
    }
}
