use std::borrow::Cow;

use super::{Json, write_string};

/// 128 levels for a tool's own data, and a few for the envelope around it.
pub const MAX_DEPTH: usize = 132;

/// Beside its text, a tree may take this much memory, or twice the text's size if that is more.
const LEAST_ROOM: usize = 16 << 20;
/// What the allocator takes for a short text.
const ALLOCATION: usize = 24;
/// Once a tree has taken this much, further numbers in a long array are kept as one text.
const CROWDED: usize = 2 << 20;
const LONG_ARRAY: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("invalid JSON at byte {0}")]
    Syntax(usize),
    #[error("an object has the same key twice (it ends at byte {0})")]
    DuplicateKey(usize),
    #[error("the JSON is nested deeper than the limit of 128 levels")]
    TooDeep,
    #[error("the JSON has too many small values: over about 150,000, and one for every 50 bytes")]
    TooDense,
}

pub(super) struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// The memory that the tree has taken, and may take.
    taken: usize,
    room: usize,
    /// With no room left, all that is open is closed, in place of an error.
    abridges: bool,
    pub(super) saw_lone_surrogate: bool,
}

type Parsed<T> = Result<T, JsonError>;

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // Subtracting borrows into a byte's top bit where the byte is smaller; only the lowest
        // such byte is exact, and only that one is used.
        let control = word.wrapping_sub(ONES * 0x20);
        let quote = (word ^ (ONES * u64::from(b'"'))).wrapping_sub(ONES);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let special = (control | quote | backslash) & !word & (ONES * 0x80);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    let plain = tail.iter().take_while(|&&byte| byte >= 0x20 && byte != b'"' && byte != b'\\');
    words.len() * 8 + plain.count()
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let room = LEAST_ROOM.max(2 * text.len());
        Self { text, at: 0, depth: 0, taken: 0, room, abridges: false, saw_lone_surrogate: false }
    }

    pub(super) fn abridged(text: &'a str) -> Parsed<Json> {
        let mut parser = Self { abridges: true, ..Self::new(text) };
        let mut value = parser.value()?;
        if parser.next_token().is_none() {
            return Ok(value);
        }
        match (&mut value, parser.taken > parser.room) {
            (Json::Array(items), true) => items.push(parser.remainder()?),
            (Json::Object(members), true) => members.push(("…".into(), parser.remainder()?)),
            _ => return Err(parser.syntax()),
        }
        Ok(value)
    }

    /// All that is left as one text, with no needless escape for a word to hide behind.
    fn remainder(&mut self) -> Parsed<Json> {
        let mut text = String::with_capacity(self.rest().len());
        loop {
            let start = self.at;
            self.at += self.rest().iter().take_while(|byte| **byte != b'"').count();
            text.push_str(self.since(start));
            if self.peek().is_none() {
                return Ok(Json::String(text));
            }
            write_string(&mut text, &self.string()?).map_err(|_| self.syntax())?;
        }
    }

    /// Reads one value with `read`, and nothing after it.
    pub(super) fn document<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let value = read(self)?;
        if self.next_token().is_some() { Err(self.syntax()) } else { Ok(value) }
    }

    pub(super) fn value(&mut self) -> Parsed<Json> {
        match self.next_token() {
            Some(b'{') => {
                let members = self.object(Self::value)?.into_iter();
                Ok(Json::Object(members.map(|(key, value)| (key.into_owned(), value)).collect()))
            }
            Some(b'[') => self.items().map(Json::Array),
            Some(b'"') => {
                self.taken += ALLOCATION;
                Ok(Json::String(self.string()?.into_owned()))
            }
            _ => Ok(match self.scalar()? {
                "null" => Json::Null,
                "true" => Json::Bool(true),
                "false" => Json::Bool(false),
                number => {
                    self.taken += ALLOCATION;
                    Json::Number(number.to_owned())
                }
            }),
        }
    }

    fn items(&mut self) -> Parsed<Vec<Json>> {
        let mut items = Vec::new();
        self.array(|parser| {
            let joins = items.len() >= LONG_ARRAY
                && parser.taken > CROWDED
                && matches!(parser.next_token(), Some(b'-' | b'0'..=b'9'));
            match items.last_mut() {
                Some(Json::Number(run)) if joins => run.extend([",", parser.scalar()?]),
                _ => {
                    items.push(parser.value()?);
                    parser.taken += size_of::<Json>();
                }
            }
            Ok(())
        })?;
        self.taken += unused_bytes(&items);
        Ok(items)
    }

    /// Checks a value as strictly as [`Self::value`] does, and builds nothing.
    pub(super) fn skip(&mut self) -> Parsed<()> {
        match self.next_token() {
            Some(b'{') => {
                let taken = self.taken;
                self.object(Self::skip).map(|_| self.taken = taken)
            }
            Some(b'[') => self.array(Self::skip).map(drop),
            Some(b'"') => self.string_pieces(|_, _| {}).map(drop),
            _ => self.scalar().map(drop),
        }
    }

    /// Runs `read`, and gives the text that it covered.
    pub(super) fn spanned<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<(&'a str, T)> {
        self.next_token();
        let start = self.at;
        let value = read(self)?;
        Ok((self.since(start), value))
    }

    pub(super) fn object<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<(Cow<'a, str>, T)>> {
        let members = self.sequence(b'}', |parser| {
            if parser.next_token() != Some(b'"') {
                return Err(parser.syntax());
            }
            let key = parser.string()?;
            parser.taken += ALLOCATION;
            parser.next_token();
            if parser.eat(b':') { Ok((key, read(parser)?)) } else { Err(parser.syntax()) }
        })?;
        if has_duplicate_key(&members) {
            Err(JsonError::DuplicateKey(self.at))
        } else {
            Ok(members)
        }
    }

    pub(super) fn array<T>(&mut self, read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.sequence(b']', read)
    }

    fn sequence<T>(
        &mut self,
        close: u8,
        mut read: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(JsonError::TooDeep);
        }
        self.at += 1;
        let mut items = Vec::new();
        if self.next_token() != Some(close) {
            loop {
                items.push(read(self)?);
                self.taken += size_of::<T>();
                if self.taken > self.room {
                    return if self.abridges { Ok(items) } else { Err(JsonError::TooDense) };
                }
                self.next_token();
                if !self.eat(b',') {
                    break;
                }
            }
        }
        self.depth -= 1;
        self.taken += unused_bytes(&items);
        if self.eat(close) { Ok(items) } else { Err(self.syntax()) }
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let mut decoded = String::new();
        let last = self.string_pieces(|plain, escaped| {
            decoded.push_str(plain);
            decoded.push(escaped);
        })?;
        Ok(if decoded.is_empty() { Cow::Borrowed(last) } else { Cow::Owned(decoded + last) })
    }

    /// Hands over each plain run with the escape that ends it, and returns the last run.
    fn string_pieces(&mut self, mut piece: impl FnMut(&'a str, char)) -> Parsed<&'a str> {
        self.at += 1;
        loop {
            let start = self.at;
            self.at += plain_length(self.rest());
            let plain = self.since(start);
            if self.rest().starts_with(b"\\n") {
                // By far the commonest escape.
                self.at += 2;
                piece(plain, '\n');
            } else if self.eat(b'\\') {
                piece(plain, self.escape()?);
            } else {
                return if self.eat(b'"') { Ok(plain) } else { Err(self.syntax()) };
            }
        }
    }

    #[inline]
    fn escape(&mut self) -> Parsed<char> {
        let letter = self.peek();
        self.at += 1;
        Ok(match letter {
            Some(b'n') => '\n',
            Some(literal @ (b'"' | b'\\' | b'/')) => char::from(literal),
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'u') => self.unicode_escape()?,
            _ => return Err(self.syntax()),
        })
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        let first = code_unit(self.rest()).ok_or(self.syntax())?;
        self.at += 4;
        let second = self.rest().strip_prefix(b"\\u").and_then(code_unit);
        match char::decode_utf16([first, second.unwrap_or(0)]).next() {
            Some(Ok(character)) => {
                self.at += 6 * (character.len_utf16() - 1);
                Ok(character)
            }
            _ => {
                self.saw_lone_surrogate = true;
                Ok(char::REPLACEMENT_CHARACTER)
            }
        }
    }

    fn scalar(&mut self) -> Parsed<&'a str> {
        let start = self.at;
        let words = ["null", "true", "false"];
        if let Some(word) = words.iter().find(|word| self.rest().starts_with(word.as_bytes())) {
            self.at += word.len();
            return Ok(word);
        }
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _signed = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        Ok(self.since(start))
    }

    fn digits(&mut self) -> Parsed<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.syntax()) } else { Ok(()) }
    }

    /// Passes white space, and shows the byte after it.
    pub(super) fn next_token(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\n' | b'\r' | b'\t')) {
            self.at += 1;
        }
        self.peek()
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    fn syntax(&self) -> JsonError {
        JsonError::Syntax(self.at)
    }
}

/// The pages of a long list that were never written take no memory.
fn unused_bytes<T>(items: &Vec<T>) -> usize {
    ((items.capacity() - items.len()) * size_of::<T>()).min(4096)
}

fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.first_chunk::<4>()?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn has_duplicate_key<T>(members: &[(Cow<'_, str>, T)]) -> bool {
    let keys = members.iter().map(|(key, _)| key.as_ref());
    if members.len() <= 8 {
        return keys
            .clone()
            .enumerate()
            .any(|(index, key)| keys.clone().take(index).any(|k| k == key));
    }
    let mut sorted: Vec<&str> = keys.collect();
    sorted.sort_unstable();
    sorted.array_windows().any(|[left, right]| left == right)
}
