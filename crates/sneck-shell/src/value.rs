//! What is known, before a command runs, about a word, a variable or a stream.

use std::rc::Rc;

use crate::syntax::Span;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    /// Text with active wildcards.
    Glob(String),
    /// Paths that a search printed.
    Found(Rc<FoundFiles>),
    /// A number, hash or date: never an option, and never more than part of a file's name.
    Token,
    /// A name such as a branch's: never an option, but as a path it could be any.
    Name,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FoundFiles {
    /// The directories that were searched, as each printed path begins.
    pub roots: Vec<String>,
    /// Patterns of which each file's name matches one; empty if it may have any name.
    pub names: Vec<String>,
    /// Nothing below the roots was left out.
    pub everything: bool,
    /// Names that the search looks for, though it may print others too.
    pub sought: Vec<String>,
}

impl Piece {
    pub fn seeking(mut self, names: Vec<String>) -> Self {
        if let Self::Found(found) = &mut self {
            Rc::make_mut(found).sought = names;
        }
        self
    }
}

/// Where a value came from, if that makes its use dangerous. Mixing values keeps the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Taint {
    #[default]
    Local,
    /// An environment variable named like a credential.
    Secret,
    /// A search for sneck's process.
    Gate,
    Download,
    /// A shell that takes its commands from its input.
    Shell,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Value {
    pub pieces: Vec<Piece>,
    pub origin: Taint,
}

impl From<Piece> for Value {
    fn from(piece: Piece) -> Self {
        let mut value = Self::default();
        value.push(piece);
        value
    }
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Piece::Text(text.into()).into()
    }

    pub fn unknown() -> Self {
        Piece::Unknown.into()
    }

    pub fn with_origin(mut self, origin: Taint) -> Self {
        self.origin = self.origin.max(origin);
        self
    }

    pub fn push(&mut self, piece: Piece) {
        match (self.pieces.last_mut(), piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (Some(Piece::Text(last)), Piece::Text(text)) => last.push_str(&text),
            (Some(Piece::Unknown), Piece::Unknown) => {}
            (_, piece) => self.pieces.push(piece),
        }
    }

    pub fn push_text(&mut self, text: &str) {
        self.push(Piece::Text(text.to_owned()));
    }

    pub fn append(&mut self, other: Self) {
        self.origin = self.origin.max(other.origin);
        other.pieces.into_iter().for_each(|piece| self.push(piece));
    }

    /// The text, if it is known exactly.
    pub fn literal(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it is made of text and wildcards alone.
    pub fn is_spelled_out(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece, Piece::Text(_) | Piece::Glob(_)))
    }

    pub fn has_unknown(&self) -> bool {
        self.pieces.contains(&Piece::Unknown)
    }

    /// The text with `gap` in place of each piece that is not known.
    pub fn spelled(&self, gap: &str) -> String {
        let texts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) | Piece::Glob(text) => text,
            _ => gap,
        });
        texts.collect()
    }

    /// The text up to the first piece that is not known.
    pub fn known_start(&self) -> String {
        let texts = self.pieces.iter().map_while(|piece| match piece {
            Piece::Text(text) | Piece::Glob(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// The value without its first bytes, which lie within its known start.
    pub fn after(&self, mut skipped: usize) -> Self {
        let mut rest = Self::default().with_origin(self.origin);
        for piece in &self.pieces {
            let mut piece = piece.clone();
            if let Piece::Text(text) | Piece::Glob(text) = &mut piece {
                let cut = text.floor_char_boundary(skipped);
                text.drain(..cut);
                skipped -= cut;
                if text.is_empty() {
                    continue;
                }
            }
            rest.push(piece);
        }
        rest
    }

    pub fn without_final_newlines(mut self) -> Self {
        if let Some(Piece::Text(mut text)) =
            self.pieces.pop_if(|last| matches!(last, Piece::Text(_)))
        {
            text.truncate(text.trim_end_matches('\n').len());
            self.push(Piece::Text(text));
        }
        self
    }

    /// Any one line of this stream.
    pub fn any_line(&self) -> Self {
        let lines = self.clone().without_final_newlines();
        match lines.pieces.as_slice() {
            [Piece::Found(found)] => {
                let some = FoundFiles { everything: false, ..FoundFiles::clone(found) };
                Self::from(Piece::Found(Rc::new(some))).with_origin(self.origin)
            }
            [Piece::Token | Piece::Name] | [Piece::Glob(_)] => lines,
            _ => Self::unknown().with_origin(self.origin),
        }
    }

    /// What is known of a value that is one of these two.
    pub fn either(&self, other: &Self) -> Self {
        let is_token = |value: &Self| {
            value.pieces == [Piece::Token]
                || value.literal().is_some_and(|text| text.parse::<u64>().is_ok())
        };
        let merged = if self.pieces == other.pieces {
            self.clone()
        } else if is_token(self) && is_token(other) {
            Piece::Token.into()
        } else {
            Self::unknown()
        };
        merged.with_origin(self.origin.max(other.origin))
    }

    /// Roughly the bytes that a copy takes.
    pub fn size(&self) -> usize {
        let sizes = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) | Piece::Glob(text) => size_of::<Piece>() + text.len(),
            _ => size_of::<Piece>(),
        });
        size_of::<Self>() + sizes.sum::<usize>()
    }
}

/// One argument of a command, after expansion.
#[derive(Clone, Debug, Default)]
pub(crate) struct Argument {
    pub value: Value,
    /// The value if it is spelled out, else the word as it was written.
    pub text: Rc<str>,
    /// It holds an unquoted unknown, so it may be any number of arguments.
    pub splits: bool,
    pub span: Span,
}

impl Argument {
    pub fn new(value: Value, written: &Rc<str>, span: &Span) -> Self {
        let text =
            if value.is_spelled_out() { value.spelled("").into() } else { Rc::clone(written) };
        Self { value, text, splits: false, span: span.clone() }
    }

    pub fn literal(text: &str, span: &Span) -> Self {
        Self { value: Value::text(text), text: text.into(), splits: false, span: span.clone() }
    }

    /// Another value that stands at the same place in the command line.
    pub fn with(&self, value: Value) -> Self {
        Self { splits: self.splits, ..Self::new(value, &self.text, &self.span) }
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self::literal(text, &self.span)
    }

    pub fn after(&self, skipped: usize) -> Self {
        self.with(self.value.after(skipped))
    }

    pub fn strip_prefix(&self, prefix: &str) -> Option<Self> {
        self.value.known_start().starts_with(prefix).then(|| self.after(prefix.len()))
    }

    /// The known text before the first `separator`, and the rest.
    pub fn split_once(&self, separator: char) -> Option<(String, Self)> {
        let start = self.value.known_start();
        let (name, _) = start.split_once(separator)?;
        Some((name.to_owned(), self.after(name.len() + 1)))
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// The argument with `value` in place of each `placeholder`, as `find` and `xargs` make it.
    pub fn replacing(&self, placeholder: &str, value: &Value) -> Self {
        let mut replaced = Value::default().with_origin(self.value.origin);
        for piece in &self.value.pieces {
            let (Piece::Text(text) | Piece::Glob(text)) = piece else {
                replaced.push(piece.clone());
                continue;
            };
            for (index, between) in text.split(placeholder).enumerate() {
                if index > 0 {
                    replaced.append(value.clone());
                }
                match piece {
                    Piece::Glob(_) => replaced.push(Piece::Glob(between.to_owned())),
                    _ => replaced.push_text(between),
                }
            }
        }
        self.with(replaced)
    }

    /// Whether it names sneck's process, or is a pattern for that.
    pub fn names_gate(&self) -> bool {
        let text = self.text.to_ascii_lowercase();
        let mut words = text.split(|next: char| !next.is_alphanumeric() && !"-_*".contains(next));
        let fits = |word: &str| word.len() > 2 && sneck_core::text::matches(word, "sneck");
        self.value.is_spelled_out() && words.any(|word| fits(word) || word.split('*').any(fits))
    }

    pub fn may_be_option(&self) -> bool {
        self.splits || self.value.pieces.first() == Some(&Piece::Unknown)
    }
}

/// The arguments with a space between each two.
pub(crate) fn joined(arguments: &[Argument]) -> Option<Argument> {
    let span = arguments.first()?.span.start..arguments.last()?.span.end;
    let mut value = Value::default();
    for (index, argument) in arguments.iter().enumerate() {
        value.push_text(if index > 0 { " " } else { "" });
        value.append(argument.value.clone());
    }
    let span = if span.is_empty() { arguments.first()?.span.clone() } else { span };
    Some(Argument::new(value, &arguments.first()?.text, &span))
}
