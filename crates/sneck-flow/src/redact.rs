//! Takes secrets out of what is stored or shown.

mod files;

use std::borrow::Cow;
use std::ops::Range;

use sneck_core::Json;
use sneck_core::json::write_string;
use sneck_core::text::prefix;

use crate::runs::span_back;
use crate::secrets::{self, MARK, Naming, looks_random, named_children};

/// How far past a cut a string is still read, so that a secret across the cut is seen whole.
const OVERLAP: usize = 16 * 1024;

/// Text that has been through the redactor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Redacted {
    text: String,
    cut: bool,
}

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn into_string(self) -> String {
        self.text
    }

    /// Whether the end is missing because the value was past its limit.
    pub fn is_cut(&self) -> bool {
        self.cut
    }
}

/// Compact JSON on one line, without secrets. It is valid JSON also when cut to `limit` bytes.
pub fn redact_json(value: &Json, limit: usize) -> Redacted {
    Redactor::PLAIN.json(value, limit)
}

pub fn redact_text(text: &str) -> Redacted {
    Redactor::PLAIN.text(text)
}

/// The value without its secrets, or `None` if it has none.
pub fn scrub(value: &Json) -> Option<Json> {
    Redactor::PLAIN.scrub(value)
}

/// Finds the secrets that only a session knows.
pub(crate) trait Known {
    fn places(&self, text: &str) -> Vec<Range<usize>>;
}

/// The redactor, with or without what a session knows.
#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    known: Option<&'a dyn Known>,
    /// The text is that of a credential file.
    in_file: bool,
}

impl<'a> Redactor<'a> {
    const PLAIN: Self = Self::knowing(None);

    pub(crate) const fn knowing(known: Option<&'a dyn Known>) -> Self {
        Self { known, in_file: false }
    }

    pub(crate) fn in_file(self, in_file: bool) -> Self {
        Self { in_file, ..self }
    }

    pub fn json(self, value: &Json, limit: usize) -> Redacted {
        let mut writer = RedactingWriter {
            redactor: self,
            about_file: self.in_file,
            out: String::with_capacity(256),
            cut: false,
        };
        if !writer.value(value, None, limit) {
            writer.out.push_str("null");
        }
        Redacted { text: writer.out, cut: writer.cut }
    }

    pub fn text(self, text: &str) -> Redacted {
        Redacted { text: self.clean(text, text.len()).into_owned(), cut: false }
    }

    pub fn scrub(self, value: &Json) -> Option<Json> {
        Some(self.scrubbed(value, None)).filter(|scrubbed| scrubbed != value)
    }

    fn scrubbed(self, value: &Json, named: Option<Naming>) -> Json {
        let clean = |text: &str| self.clean(text, text.len()).into_owned();
        let members = named_children(value, named);
        match value {
            _ if is_hidden(value, named) => MARK.into(),
            Json::String(text) => Json::String(clean(text)),
            Json::Array(_) => {
                Json::Array(members.map(|(_, item, named)| self.scrubbed(item, named)).collect())
            }
            Json::Object(_) => Json::Object(
                (members.enumerate())
                    .map(|(index, (key, item, named))| {
                        (self.key(key, index).into_owned(), self.scrubbed(item, named))
                    })
                    .collect(),
            ),
            other => other.clone(),
        }
    }

    /// Numbered if it held a secret, so that an object has no key twice.
    fn key(self, key: &str, index: usize) -> Cow<'_, str> {
        match self.in_file(false).clean(key, key.len()) {
            Cow::Owned(clean) => format!("{clean}#{index}").into(),
            same => same,
        }
    }

    /// The first `limit` bytes of the text, with a mark for each secret that starts in them.
    fn clean(self, text: &str, limit: usize) -> Cow<'_, str> {
        let (read, kept) = (prefix(text, limit.saturating_add(OVERLAP)), prefix(text, limit));
        let mut places: Vec<_> = secrets::find(read).into_iter().map(|found| found.range).collect();
        places.extend(files::values(read, self.in_file));
        if let Some(known) = self.known {
            places.extend(known.places(read));
        }
        places.sort_by_key(|place| place.start);
        if places.is_empty() {
            return kept.into();
        }
        let (mut clean, mut done) = (String::with_capacity(kept.len()), 0);
        for place in places.iter().take_while(|place| place.start < kept.len()) {
            if let Some(between) = kept.get(done..place.start) {
                clean.extend([between, MARK]);
            }
            done = done.max(place.end);
        }
        clean.push_str(kept.get(done..).unwrap_or_default());
        clean.into()
    }
}

fn is_hidden(value: &Json, named: Option<Naming>) -> bool {
    match (value, named) {
        (Json::String(text), Some(Naming::Perhaps)) => text.len() >= 16 && looks_random(text),
        (Json::String(text) | Json::Number(text), Some(Naming::Secret | Naming::Header)) => {
            !text.is_empty()
        }
        _ => false,
    }
}

struct RedactingWriter<'a> {
    redactor: Redactor<'a>,
    /// The value is part of an object that names a credential file.
    about_file: bool,
    out: String,
    cut: bool,
}

impl RedactingWriter<'_> {
    /// Writes as much of the value as ends by `end`. False if that is nothing.
    fn value(&mut self, value: &Json, named: Option<Naming>, end: usize) -> bool {
        let start = self.out.len();
        match value {
            _ if is_hidden(value, named) => self.out.extend(["\"", MARK, "\""]),
            Json::String(text) => self.string(text, end),
            Json::Array(_) => self.children(value, named, ['[', ']'], end),
            Json::Object(_) => self.children(value, named, ['{', '}'], end),
            Json::Number(digits) => self.out.push_str(digits),
            other => self.out.push_str(&other.to_string()),
        }
        let fits = self.out.len() <= end;
        if !fits {
            self.out.truncate(start);
            self.cut = true;
        }
        fits
    }

    fn children(
        &mut self,
        parent: &Json,
        named: Option<Naming>,
        [open, close]: [char; 2],
        end: usize,
    ) {
        let (outer, was_about_file) = (self.redactor, self.about_file);
        self.about_file |= files::is_about_one(parent);
        self.out.push(open);
        for (index, (key, child, named)) in named_children(parent, named).enumerate() {
            let start = self.out.len();
            if index > 0 {
                self.out.push(',');
            }
            if open == '{' {
                let _ = write_string(&mut self.out, &self.redactor.key(key, index));
                self.out.push(':');
                self.redactor = outer.in_file(self.about_file && files::holds_content(key));
            }
            if !self.value(child, named, end.saturating_sub(1)) {
                self.out.truncate(start);
            }
            if self.cut {
                break;
            }
        }
        self.out.push(close);
        (self.redactor, self.about_file) = (outer, was_about_file);
    }

    fn string(&mut self, text: &str, end: usize) {
        let start = self.out.len();
        let room = end.saturating_sub(start);
        let clean = self.redactor.clean(text, room);
        self.out.reserve(clean.len() + clean.len() / 16 + 16);
        let _ = write_string(&mut self.out, &clean);
        self.cut |= text.len() > room;
        if self.out.len() > end && room >= 2 {
            self.cut = true;
            let mut keep = self.out.floor_char_boundary(end - 1);
            // An escape is at most six bytes long, and opens with an odd backslash.
            let written = self.out.as_bytes().get(start..keep).unwrap_or_default();
            let tail = span_back(written, |byte| byte != b'\\');
            let before = written.get(..written.len() - tail).unwrap_or_default();
            if tail < 5 && span_back(before, |byte| byte == b'\\') % 2 == 1 {
                keep -= tail + 1;
            }
            self.out.truncate(keep);
            self.out.push('"');
        }
    }
}

#[cfg(test)]
mod tests;
