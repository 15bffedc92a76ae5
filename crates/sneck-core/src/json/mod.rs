//! Strict JSON for what agents and servers send.
//!
//! A guard must read a message exactly as its receiver will. General parsers hide duplicate keys,
//! round numbers and refuse the lone surrogates that JavaScript servers emit, so this one is ours.

mod outline;
mod parser;

use std::fmt::{self, Write};

pub use outline::Outline;
pub use parser::{JsonError, MAX_DEPTH};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    /// As written, so that no digit is lost. Far into a long array of a very large text, it is
    /// several with commas between them, since each would take 30 times its size.
    Number(String),
    String(String),
    Array(Vec<Json>),
    /// In the order written; no key twice.
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Refuses duplicate keys, deep nesting, and a tree that would be many times its text's size.
    /// A lone surrogate reads as U+FFFD.
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        parser::Parser::new(text).document(parser::Parser::value)
    }

    /// For what is searched and not judged, such as a result. The end of a text that is too dense
    /// for [`Self::parse`] becomes one string, as the last item or member.
    pub fn parse_abridged(text: &str) -> Result<Self, JsonError> {
        parser::Parser::abridged(text)
    }

    pub fn object<const N: usize>(members: [(&str, Self); N]) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The member `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// Empty unless this is an object.
    pub fn members(&self) -> &[(String, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// Empty unless this is an array.
    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// Visits every string value with the nearest key above it, which is empty at the top.
    pub fn for_each_string<'a>(&'a self, visit: &mut impl FnMut(&'a str, &'a str)) {
        self.visit_strings("", visit);
    }

    fn visit_strings<'a>(&'a self, key: &'a str, visit: &mut impl FnMut(&'a str, &'a str)) {
        match self {
            Self::String(text) => visit(key, text),
            Self::Array(items) => items.iter().for_each(|item| item.visit_strings(key, visit)),
            Self::Object(members) => {
                members.iter().for_each(|(key, value)| value.visit_strings(key, visit));
            }
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }

    /// The same value with every object's keys in order, so that equal values print alike.
    #[must_use]
    pub fn sorted(&self) -> Self {
        match self {
            Self::Array(items) => Self::Array(items.iter().map(Self::sorted).collect()),
            Self::Object(members) => {
                let mut members: Vec<_> =
                    members.iter().map(|(key, value)| (key.clone(), value.sorted())).collect();
                members.sort_by(|left, right| left.0.cmp(&right.0));
                Self::Object(members)
            }
            scalar => scalar.clone(),
        }
    }
}

/// The key as the most forgiving receiver reads it: Go folds case, `ſ` and `K` included, and some
/// parsers stop at a NUL.
pub fn fold_key(key: &str) -> String {
    key.chars()
        .take_while(|&character| character != '\0')
        .flat_map(|character| if character == 'ſ' { 's' } else { character }.to_lowercase())
        .collect()
}

/// Writes the text as a JSON string, quotes included.
pub fn write_string(out: &mut impl Write, text: &str) -> fmt::Result {
    out.write_char('"')?;
    let mut rest = text;
    while let Some((plain, tail)) = rest.split_at_checked(parser::plain_length(rest.as_bytes())) {
        out.write_str(plain)?;
        match tail.bytes().next() {
            None => break,
            Some(b'"') => out.write_str("\\\"")?,
            Some(b'\\') => out.write_str("\\\\")?,
            Some(b'\n') => out.write_str("\\n")?,
            Some(b'\r') => out.write_str("\\r")?,
            Some(b'\t') => out.write_str("\\t")?,
            Some(control) => write!(out, "\\u{control:04x}")?,
        }
        rest = tail.get(1..).unwrap_or_default();
    }
    out.write_char('"')
}

/// Compact JSON.
impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(flag) => write!(out, "{flag}"),
            Self::Number(digits) => out.write_str(digits),
            Self::String(text) => write_string(out, text),
            Self::Array(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    item.fmt(out)?;
                }
                out.write_char(']')
            }
            Self::Object(members) => {
                out.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    write_string(out, key)?;
                    out.write_char(':')?;
                    value.fmt(out)?;
                }
                out.write_char('}')
            }
        }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => Self::Number(number.to_string()),
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(key, value)| (key, value.into())).collect())
            }
        }
    }
}

/// For `serde_json` only.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::value::RawValue::from_string(self.to_string())
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

/// For files that people write. Traffic goes through [`Json::parse`].
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests;
