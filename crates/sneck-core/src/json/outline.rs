use std::borrow::Cow;

use super::parser::Parser;
use super::{Json, JsonError};

/// A checked JSON text with only its top levels taken apart, so that a relay can look at an
/// envelope, and cut or keep its parts byte for byte, without decoding what it carries.
#[derive(Debug)]
pub struct Outline<'a> {
    pub raw: &'a str,
    /// Empty unless this is an object within the outlined levels.
    pub members: Vec<(Cow<'a, str>, Outline<'a>)>,
    /// Whether the whole text holds half a surrogate pair. Set at the top level only.
    pub has_lone_surrogate: bool,
}

impl<'a> Outline<'a> {
    /// Checks all of the text as [`Json::parse`] does, and takes `levels` of objects apart.
    pub fn parse(text: &'a str, levels: usize) -> Result<Self, JsonError> {
        let mut parser = Parser::new(text);
        let outline = parser.document(|parser| Self::read(parser, levels))?;
        Ok(Self { has_lone_surrogate: parser.saw_lone_surrogate, ..outline })
    }

    fn read(parser: &mut Parser<'a>, levels: usize) -> Result<Self, JsonError> {
        let (raw, members) = parser.spanned(|parser| {
            if levels > 0 && parser.next_token() == Some(b'{') {
                parser.object(|parser| Self::read(parser, levels - 1))
            } else {
                parser.skip().map(|()| Vec::new())
            }
        })?;
        Ok(Self { raw, members, has_lone_surrogate: false })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The member `key`, decoded, if it is a string.
    pub fn text(&self, key: &str) -> Option<String> {
        match self.get(key).filter(|member| member.raw.starts_with('"'))?.decode() {
            Json::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_object(&self) -> bool {
        self.raw.starts_with('{')
    }

    /// The items of an array, each with one level taken apart.
    pub fn items(&self) -> Option<Vec<Self>> {
        let mut parser = Parser::new(self.raw);
        (parser.next_token() == Some(b'['))
            .then(|| parser.array(|parser| Self::read(parser, 1)).ok())
            .flatten()
    }

    /// This object with some members replaced, added or, for `None`, removed. The others keep
    /// their bytes.
    pub fn with(&self, changes: &[(&str, Option<&str>)]) -> String {
        let is_kept = |key: &str| changes.iter().all(|(changed, _)| *changed != key);
        let kept = self
            .members
            .iter()
            .filter(|(key, _)| is_kept(key))
            .map(|(key, value)| (key.as_ref(), value.raw));
        let changed = changes.iter().filter_map(|(key, value)| Some((*key, (*value)?)));
        let members: Vec<String> =
            kept.chain(changed).map(|(key, raw)| format!("{}:{raw}", Json::from(key))).collect();
        format!("{{{}}}", members.join(","))
    }

    pub fn decode(&self) -> Json {
        // Cannot fail: the text was checked.
        Json::parse_abridged(self.raw).unwrap_or_default()
    }
}
