//! Words become arguments: tildes, substitutions, field splitting and wildcards.

use std::rc::Rc;

use super::Walker;
use super::braces::{Segment, segments};
use crate::syntax::{Part, Script, Word};
use crate::value::{Argument, Piece, Taint, Value};

/// The arguments that one word has made so far.
#[derive(Default)]
struct Fields {
    done: Vec<(Value, bool)>,
    current: Option<Value>,
    splits: bool,
}

impl Fields {
    fn append(&mut self, value: Value) {
        self.current.get_or_insert_default().append(value);
    }

    fn end(&mut self) {
        let splits = std::mem::take(&mut self.splits);
        self.done.extend(self.current.take().map(|value| (value, splits)));
    }

    fn append_split(&mut self, value: Value) {
        for piece in value.pieces {
            let Piece::Text(text) = piece else {
                self.splits |= piece == Piece::Unknown;
                self.append(Value::from(piece).with_origin(value.origin));
                continue;
            };
            for (index, field) in text.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    self.end();
                }
                if !field.is_empty() {
                    self.append(unquoted(field).with_origin(value.origin));
                }
            }
        }
    }
}

fn unquoted(text: &str) -> Value {
    let has_wildcard =
        text.contains(['*', '?']) || (text.contains('[') && !matches!(text, "[" | "[["));
    if has_wildcard { Piece::Glob(text.to_owned()).into() } else { Value::text(text) }
}

impl Walker<'_> {
    pub(super) fn expand_all(&mut self, words: &[Word]) -> Vec<Argument> {
        let mut arguments = Vec::with_capacity(words.len());
        for word in words {
            let written = Rc::from(if word.written.is_empty() {
                word.bare().unwrap_or_default()
            } else {
                &word.written
            });
            for segments in self.expand_braces(word) {
                for (value, splits) in self.fields(&segments, word, true) {
                    arguments
                        .push(Argument { splits, ..Argument::new(value, &written, &word.span) });
                }
            }
        }
        arguments
    }

    /// Expands a word where bash neither splits it nor matches it against files.
    pub(super) fn expand_one(&mut self, word: &Word) -> Argument {
        let value = self.fields(&segments(word), word, false).pop().unwrap_or_default().0;
        Argument::new(value, &word.written.as_str().into(), &word.span)
    }

    fn fields(
        &mut self,
        segments: &[Segment],
        word: &Word,
        as_arguments: bool,
    ) -> Vec<(Value, bool)> {
        if self.is_zsh_expansion(word) {
            return vec![(Value::unknown(), true)];
        }
        let mut fields = Fields::default();
        for (index, segment) in segments.iter().enumerate() {
            let (values, quoted) = match segment {
                Segment::Number => (vec![Piece::Token.into()], true),
                Segment::Bare(text) => (
                    vec![self.bare(text, index == 0, index + 1 == segments.len(), as_arguments)],
                    true,
                ),
                Segment::Other(part) => self.part(part, word),
            };
            if !self.spend(values.iter().map(Value::size).sum()) {
                return Vec::new();
            }
            for (index, value) in values.into_iter().enumerate() {
                match index {
                    0 => {}
                    _ if as_arguments => fields.end(),
                    _ => fields.append(Value::text(" ")),
                }
                let is_parameter = matches!(segment, Segment::Other(Part::Parameter { .. }));
                let has_blank = || value.spelled("").contains([' ', '\t', '\n']);
                if quoted || !as_arguments {
                    fields.append(value);
                } else if is_parameter && !value.pieces.is_empty() && self.as_zsh(has_blank) {
                    // zsh does not split a variable's value.
                    fields.append(value);
                } else if self.state.variables.contains_key("IFS") && value.literal().is_some() {
                    fields.append_split(Value::unknown());
                } else {
                    fields.append_split(value);
                }
            }
        }
        fields.end();
        self.spend(fields.done.len() * size_of::<Argument>());
        fields.done
    }

    fn part(&mut self, part: &Part, word: &Word) -> (Vec<Value>, bool) {
        let value = match part {
            Part::Bare(text) | Part::Quoted(text) => Value::text(text),
            Part::Parameter { parameter, quoted } => {
                return (self.parameter(parameter, &word.span), *quoted);
            }
            Part::Substitution { script, quoted } => {
                return (vec![self.substitution(script).without_final_newlines()], *quoted);
            }
            Part::Process { script, feeds_command: true } => {
                let content = self.substitution(script);
                Value::text(self.files.pipe(content))
            }
            Part::Process { script, feeds_command: false } => {
                let written = Value::unknown().with_origin(self.input.origin);
                self.with_input(written, |walker| walker.substitution(script));
                Value::text(self.files.pipe(Value::unknown()))
            }
            Part::Arithmetic(expression) => {
                self.arithmetic(expression);
                Piece::Token.into()
            }
        };
        (vec![value], true)
    }

    fn substitution(&mut self, script: &Script) -> Value {
        self.substitutions += 1;
        let (mut output, has_failed) = self.isolated(|walker| {
            (walker.script(script), walker.failing.is_some() && walker.state.unreachable)
        });
        self.substitutions -= 1;
        self.has_failed = has_failed;
        if output.origin == Taint::Shell {
            output.origin = Taint::Local;
        }
        output
    }

    /// Unquoted text. A tilde counts at the start of a word, and after `=` or an assignment's `:`.
    fn bare(&mut self, text: &str, starts_word: bool, ends_word: bool, as_argument: bool) -> Value {
        let plain = |text: &str| if as_argument { unquoted(text) } else { Value::text(text) };
        let mut pieces = text.split('~').peekable();
        let mut before = pieces.next().unwrap_or_default();
        let mut value = plain(before);
        let mut at_start = starts_word && before.is_empty();
        while let Some(after) = pieces.next() {
            let (user, rest) = after.split_at(after.find(['/', ':']).unwrap_or(after.len()));
            let is_whole = !rest.is_empty() || (ends_word && pieces.peek().is_none());
            let follows_mark = before.ends_with('=') || (!as_argument && before.ends_with(':'));
            if is_whole && (at_start || (follows_mark && user.is_empty())) {
                value.append(self.home_of(user));
                value.append(plain(rest));
            } else {
                value.push_text("~");
                value.append(plain(after));
            }
            (before, at_start) = (after, false);
        }
        value
    }

    fn home_of(&mut self, user: &str) -> Value {
        match user {
            "" => self.scalar("HOME"),
            "+" => self.scalar("PWD"),
            _ if self.surroundings.user_home.name() == user => {
                Value::text(self.surroundings.user_home.clone())
            }
            "root" => Value::text("/root"),
            _ => Value::unknown(),
        }
    }
}
