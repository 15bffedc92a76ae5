//! YAML, read so that every value remembers where it was written.

mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Error, Location, Spanned, UserMessageFormatter};
use sneck_core::pasted::{self, PasteMistake};
pub(crate) use write::{flow_yaml, insertions};

use crate::error::{Mistake, PolicyError, unknown};

const MAX_FILE_BYTES: usize = 8 << 20;

const PLAINER: [(&str, &str); 3] = [
    ("expected mapping start", "expected `key: value` pairs here"),
    ("expected sequence start", "expected a list here, each item after a `- `"),
    ("expected string scalar", "expected one word or quoted text here"),
];

pub(crate) fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Reads a file that a person wrote. One that holds only comments is the default value.
pub fn parse_yaml<T: DeserializeOwned + Default>(file: &str, text: &str) -> Result<T, PolicyError> {
    if text.len() > MAX_FILE_BYTES {
        return Err(PolicyError::about(file, "the file is over the limit of 8 MiB"));
    }
    if text.contains('\0') {
        return Err(PolicyError::about(file, "the file holds NUL bytes; save it as UTF-8"));
    }
    let text = without_bom(text);
    if let Some(mistake) = pasted::false_space(text).map(as_mistake) {
        return Err(PolicyError::new(file, text, &[mistake]));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        reject_unsupported_tags: true,
    };
    match serde_saphyr::from_str_with_options::<Option<T>>(text, options) {
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(error) => {
            let mistake = pasted::fence(text).map_or_else(|| explain(&error, text), as_mistake);
            Err(PolicyError::new(file, text, &[mistake]))
        }
    }
}

fn as_mistake(slip: PasteMistake) -> Mistake {
    Mistake::at(&slip.span, slip.message)
}

fn explain(error: &Error, text: &str) -> Mistake {
    use serde_saphyr::MessageFormatter;
    let span = error.location().map(|location| {
        // Syntax errors know their place only in characters.
        let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |at| at.0);
        let (start, length) = (location.span().offset() as usize, location.span().len() as usize);
        offset(start)..offset(start + length)
    });
    let at_fault = span.as_ref().and_then(|span| text.get(span.start..)).unwrap_or_default();
    let message = match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => {
            unknown("key", field, expected.iter().copied())
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            unknown("value", variant, expected.iter().copied())
        }
        _ if at_fault.starts_with(['*', '~', '!']) => {
            "a value that starts with `*` or `!`, or is a lone `~`, needs quotes".to_owned()
        }
        other => {
            let message = UserMessageFormatter.format_message(other).into_owned();
            let plainer = PLAINER.iter().find(|(jargon, _)| *jargon == message);
            plainer.map_or(message, |(_, plain)| (*plain).to_owned())
        }
    };
    Mistake { message, span }
}

fn bytes(location: &Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or_default() as usize;
    start..start + location.span().byte_len().unwrap_or_default() as usize
}

/// A value and the bytes of the file that it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placed<T> {
    pub value: T,
    pub span: Range<usize>,
}

pub(crate) type Text = Placed<String>;

impl<T> Placed<T> {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::at(&self.span, message)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Placed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { value, span: bytes(&defined) })
    }
}

/// For an optional key that must not read as absent when it is written with no value.
pub(crate) fn written<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A list of words, or one word without brackets.
#[derive(Clone, Debug, Default)]
pub(crate) struct List(pub Placed<Vec<Text>>);

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Placed { value, span } = Placed::<OneOrMany>::deserialize(deserializer)?;
        let value = match value {
            OneOrMany::One(value) => vec![Text { value, span: span.clone() }],
            OneOrMany::Many(items) => items,
        };
        Ok(Self(Placed { value, span }))
    }
}

enum OneOrMany {
    One(String),
    Many(Vec<Text>),
}

impl<'de> Deserialize<'de> for OneOrMany {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrManyVisitor)
    }
}

struct OneOrManyVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $scalar) -> Result<OneOrMany, E> {
            Ok(OneOrMany::One(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for OneOrManyVisitor {
    type Value = OneOrMany;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a word or a list of words")
    }

    visit_scalars!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<OneOrMany, E> {
        Ok(OneOrMany::Many(Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<OneOrMany, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(OneOrMany::Many)
    }
}

/// A mapping, in the order written.
#[derive(Clone, Debug)]
pub(crate) struct Entries<V>(pub Vec<(Text, V)>);

impl<V> Default for Entries<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Entries<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<V> {
    type Value = Entries<V>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a mapping of names to values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<V>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
    }
}

/// `on`, `off`, or a feature's settings.
pub(crate) enum Switch<T> {
    On,
    Off,
    Set(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Switch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SwitchVisitor(PhantomData))
    }
}

struct SwitchVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for SwitchVisitor<T> {
    type Value = Switch<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("`on`, `off` or `key: value` pairs")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Switch<T>, E> {
        Ok(if is_on { Switch::On } else { Switch::Off })
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Switch<T>, E> {
        match word.trim().to_ascii_lowercase().as_str() {
            "on" | "true" => Ok(Switch::On),
            "off" | "false" => Ok(Switch::Off),
            _ => Err(E::unknown_variant(word, &["on", "off"])),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Switch<T>, A::Error> {
        T::deserialize(de::value::MapAccessDeserializer::new(map)).map(Switch::Set)
    }
}

macro_rules! schema_of {
    ($(<$parameter:ident>)? for $wrapper:ty, |$generator:ident| $schema:expr) => {
        impl$(<$parameter: JsonSchema>)? JsonSchema for $wrapper {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

schema_of!(<T> for Placed<T>, |generator| generator.subschema_for::<T>());
schema_of!(<V> for Entries<V>, |generator| generator.subschema_for::<BTreeMap<String, V>>());
schema_of!(<T> for Switch<T>, |generator| json_schema!({"anyOf": [{"enum": ["on", "off", true, false]}, generator.subschema_for::<T>()]}));
schema_of!(for List, |_generator| one_or_many(json_schema!({"type": ["string", "number", "boolean"]})));

pub(crate) fn one_or_many(item: Schema) -> Schema {
    json_schema!({"anyOf": [item, {"type": "array", "items": item}]})
}
