//! Strings, bare words and variables.

use super::{
    Node, Parsed, Scanner, ends_word, is_double_quote, is_in_name, is_newline, is_quote,
    is_single_quote,
};

/// Tells the quotes that end a string.
type Closes = fn(char) -> bool;

#[derive(Default)]
struct Parts(Vec<Node>);

impl Parts {
    fn push(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Node::Text(text)) => text.push(character),
            _ => self.0.push(Node::Text(character.into())),
        }
    }

    fn into_node(mut self) -> Node {
        match self.0.as_mut_slice() {
            [] => Node::Text(String::new()),
            [Node::Text(text)] => Node::Text(std::mem::take(text)),
            _ => Node::Joined(self.0),
        }
    }
}

impl Scanner<'_> {
    pub(super) fn starts_variable(&self) -> bool {
        let name = self.rest().strip_prefix('$').unwrap_or_default();
        name.starts_with(|next| is_in_name(next) || "{?$^:".contains(next))
    }

    pub(super) fn variable(&mut self) -> Parsed<Node> {
        let start = self.at;
        self.require(self.starts_variable())?;
        self.next()?;
        let is_plain = |next| is_in_name(next) || next == '?';
        let name = if self.eat("{") {
            let name = self.take_while(|next| !"{}`".contains(next));
            let is_closed = self.eat("}");
            self.require(is_closed && !name.is_empty())?;
            name
        } else {
            if !self.eat("$") && !self.eat("^") {
                self.take_while(is_plain);
                while !self.rest().starts_with("::") && self.eat(":") {
                    let name = self.take_while(is_plain);
                    self.require(!name.is_empty())?;
                }
            }
            self.since(start + 1)
        };
        self.require(!name.is_empty())?;
        Ok(Node::Variable(name.to_owned(), self.span_from(start)))
    }

    pub(super) fn bare_word(&mut self) -> Parsed<Node> {
        let mut parts = Parts::default();
        self.require(self.peek().is_some_and(|first| !ends_word(first) && first != '<'))?;
        self.require(!self.starts_redirect())?;
        while let Some(next) = self.peek().filter(|next| !ends_word(*next)) {
            if is_quote(next) {
                self.quoted(&mut parts)
            } else {
                self.expanded(&mut parts, false)
            }?;
        }
        Ok(parts.into_node())
    }

    pub(super) fn string(&mut self) -> Parsed<Node> {
        let mut parts = Parts::default();
        if self.eat("@") { self.here_string(&mut parts) } else { self.quoted(&mut parts) }?;
        Ok(parts.into_node())
    }

    /// Takes a quote, and gives what may close it and whether variables count inside.
    fn opening(&mut self) -> Parsed<(Closes, bool)> {
        self.require(self.peek().is_some_and(is_quote))?;
        let expands = is_double_quote(self.next()?);
        Ok((if expands { is_double_quote } else { is_single_quote }, expands))
    }

    fn quoted(&mut self, parts: &mut Parts) -> Parsed<()> {
        let (closes, expands) = self.opening()?;
        loop {
            if self.peek().is_some_and(closes) {
                self.next()?;
                if !self.peek().is_some_and(closes) {
                    return Ok(());
                }
            } else if expands {
                self.expanded(parts, false)?;
                continue;
            }
            parts.push(self.next()?);
        }
    }

    fn here_string(&mut self, parts: &mut Parts) -> Parsed<()> {
        let (closes, expands) = self.opening()?;
        self.take_while(|next| next.is_whitespace() && !is_newline(next));
        self.require(self.peek().is_some_and(is_newline))?;
        let body = self.at;
        loop {
            let start = self.at;
            if !(self.eat("\r\n") || self.eat("\n") || self.eat("\r")) {
                match expands {
                    true => self.expanded(parts, true)?,
                    false => parts.push(self.next()?),
                }
            } else if self.peek().is_some_and(closes) && self.second() == Some('@') {
                return self.next().and_then(|_| self.next()).map(drop);
            } else if start > body {
                self.since(start).chars().for_each(|character| parts.push(character));
            }
        }
    }

    /// One character, escape, variable or subexpression.
    fn expanded(&mut self, parts: &mut Parts, is_here: bool) -> Parsed<()> {
        if self.starts_variable() {
            parts.0.push(self.variable()?);
        } else if self.rest().starts_with("$(") {
            let start = self.at;
            parts.0.push(self.parsed(|scanner, outline| scanner.group(outline, "$(", ')'))?);
            self.require(is_read_as_written(self.since(start), is_here))?;
        } else if self.eat("`") {
            self.require(!is_here || !self.peek().is_some_and(is_newline))?;
            match self.next()? {
                'e' | 'u' | '0' => parts.0.push(Node::Unknown),
                letter => parts.push(match letter {
                    'a' => '\x07',
                    'b' => '\x08',
                    'f' => '\x0c',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'v' => '\x0b',
                    other => other,
                }),
            }
        } else {
            parts.push(self.next()?);
        }
        Ok(())
    }
}

/// Inside a string, PowerShell finds the end of a subexpression by counting parentheses, quoted
/// or not, and takes escaped quotes out of it before it is parsed.
fn is_read_as_written(subexpression: &str, is_here: bool) -> bool {
    let mut open = 0_usize;
    let end = subexpression.find(|next| {
        open += usize::from(next == '(');
        open = open.saturating_sub(usize::from(next == ')'));
        next == ')' && open == 0
    });
    let mut pairs = subexpression.chars().zip(subexpression.chars().skip(1));
    let is_escape = |(one, next)| (one == '`' || is_double_quote(one)) && is_double_quote(next);
    end == Some(subexpression.len() - 1) && (is_here || !pairs.any(is_escape))
}
