//! A command's name, parameters, arguments and redirections.

use super::{
    Command, Element, ElementForm, Node, Parsed, Redirect, Scanner, ends_word, is_dash,
    is_double_quote, is_in_name, is_newline, is_quote,
};

impl Scanner<'_> {
    pub(super) fn ends_command(&self) -> bool {
        self.peek().is_none_or(|next| is_newline(next) || ";|&)}".contains(next))
    }

    pub(super) fn starts_redirect(&self) -> bool {
        let stream = |next| ('1'..='6').contains(&next) || next == '*';
        self.rest().strip_prefix(stream).unwrap_or(self.rest()).starts_with('>')
    }

    pub(super) fn command(&mut self) -> Parsed<Command> {
        let (start, mut command) = (self.at, Command::default());
        let is_apart = |next| ends_word(next) || is_quote(next) || next == '$';
        command.is_dotted = self.second().is_some_and(is_apart) && self.eat(".");
        let is_called = command.is_dotted || self.eat("&");
        self.blanks()?;
        self.require(!self.ends_command() && !self.starts_redirect())?;
        // PowerShell parts such a name as it does a parameter.
        self.require(!self.rest().trim_start_matches('`').starts_with(is_dash))?;
        command.elements.push(self.element(|scanner| match is_called {
            true => scanner.argument().map(ElementForm::Value),
            false if scanner.starts_value() => Err(scanner.error()),
            false => scanner.bare_word().map(ElementForm::Bare),
        })?);
        loop {
            command.span = self.span_from(start);
            self.blanks()?;
            if self.ends_command() {
                return Ok(command);
            } else if self.starts_redirect() {
                command.redirects.extend(self.redirect()?);
            } else {
                command.elements.push(self.element(Self::parameter_or_argument)?);
            }
        }
    }

    /// Those that follow an expression.
    pub(super) fn redirects(&mut self) -> Parsed<Command> {
        let (start, mut redirects) = (self.at, Vec::new());
        while self.starts_redirect() {
            redirects.extend(self.redirect()?);
            self.blanks()?;
        }
        Ok(Command { redirects, span: self.span_from(start), ..Command::default() })
    }

    /// `None` for one that merges two streams.
    fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let start = self.at;
        let takes_output = matches!(self.take_while(|next| next != '>'), "" | "1" | "*");
        self.next()?;
        if self.eat("&1") || self.eat("&2") {
            return Ok(None);
        }
        let appends = self.eat(">");
        self.blanks()?;
        let file = self.argument()?;
        let (written, span) = (self.since(start).into(), self.span_from(start));
        Ok(Some(Redirect { file, appends, takes_output, written, span }))
    }

    fn element(&mut self, read: impl FnOnce(&mut Self) -> Parsed<ElementForm>) -> Parsed<Element> {
        let (start, form) = (self.at, read(self)?);
        Ok(Element { form, written: self.since(start).into(), span: self.span_from(start) })
    }

    fn parameter_or_argument(&mut self) -> Parsed<ElementForm> {
        let (start, first) = (self.at, self.next()?);
        let ends_here = |scanner: &Self| scanner.peek().is_none_or(ends_word);
        if first == '@' && !self.take_while(|next| is_in_name(next) || next == ':').is_empty() {
            self.require(!self.starts_member())?;
            if ends_here(self) {
                let name = self.since(start + 1).to_owned();
                return Ok(ElementForm::Splat(Node::Variable(name, self.span_from(start))));
            }
        } else if is_dash(first) && self.peek().is_some_and(is_dash) {
            self.next()?;
            if ends_here(self) {
                return Ok(ElementForm::Parameter("-".to_owned(), None));
            } else if self.eat("%") && ends_here(self) {
                return self.verbatim();
            }
        } else if is_dash(first)
            && self.peek().is_some_and(|next| next.is_alphabetic() || "_?".contains(next))
        {
            let ends = |next| ends_word(next) || is_quote(next) || ".[:".contains(next);
            let name = self.take_while(|next| !ends(next)).to_owned();
            if self.eat(":") {
                self.blanks()?;
                return Ok(ElementForm::Parameter(name, Some(self.arguments()?)));
            } else if !self.peek().is_some_and(is_quote) {
                return Ok(ElementForm::Parameter(name, None));
            }
        }
        self.at = start;
        let is_bare = !self.starts_value();
        let value = self.arguments()?;
        // PowerShell stops reading at this word however it is spelled.
        self.require(!matches!(&value, Node::Text(text) if text == "--%"))?;
        Ok(if is_bare { ElementForm::Bare(value) } else { ElementForm::Value(value) })
    }

    fn verbatim(&mut self) -> Parsed<ElementForm> {
        let (start, mut is_quoted) = (self.at, false);
        while let Some(next) = self.peek().filter(|next| !is_newline(*next)) {
            if !is_quoted && (next == '|' || self.rest().starts_with("&&")) {
                break;
            }
            is_quoted ^= is_double_quote(self.next()?);
        }
        Ok(ElementForm::Verbatim(self.since(start).trim().to_owned()))
    }

    /// One argument, or several with commas between them.
    fn arguments(&mut self) -> Parsed<Node> {
        let mut items = Vec::new();
        loop {
            let (item, end) = (self.argument()?, self.at);
            self.blanks()?;
            if !self.eat(",") {
                self.at = end;
                if items.is_empty() {
                    return Ok(item);
                }
                items.push(item);
                return Ok(Node::Array(items));
            }
            items.push(item);
            self.gaps()?;
        }
    }

    /// Whether what comes next starts as an expression does, and not as a word.
    fn starts_value(&self) -> bool {
        match (self.peek().unwrap_or_default(), self.second().unwrap_or_default()) {
            ('@', next) => "({".contains(next) || is_quote(next),
            ('$', next) => next == '(' || self.starts_variable(),
            (first, _) => "({".contains(first) || is_quote(first),
        }
    }

    pub(super) fn argument(&mut self) -> Parsed<Node> {
        let start = self.at;
        if !self.starts_value() {
            return self.bare_word();
        }
        if self.starts_variable() {
            let variable = self.variable()?;
            if !self.starts_member() && self.peek().is_none_or(|it| ends_word(it) || it == '.') {
                return Ok(variable);
            }
            let is_word = !self.starts_member();
            self.at = start;
            if is_word {
                return self.bare_word();
            }
        }
        self.parsed(Self::primary)
    }
}
