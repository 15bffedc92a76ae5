//! Takes secrets out of a stream of bytes, wherever its pieces end.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A shorter piece of base64 would turn up by chance.
const SHORTEST_ENCODED: usize = 6;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Each byte of a secret becomes a `*`, so that every length that a reply states stays right.
#[derive(Default)]
pub struct Scrubber {
    spellings: Vec<Vec<u8>>,
    /// The end of the last piece, which may be the start of a secret.
    held: Vec<u8>,
}

impl Scrubber {
    /// As it is, and as a server may echo it: in JSON, in a URL, or within base64.
    pub fn add(&mut self, value: &str) {
        let json = serde_json::Value::from(value).to_string();
        let json = json.get(1..json.len() - 1).unwrap_or_default();
        let url = utf8_percent_encode(value, RESERVED).to_string();
        let mut spellings = vec![value.into(), json.into(), json.replace('/', "\\/"), url];
        for (before, mixed) in [(0, 0), (1, 2), (2, 3)] {
            let bytes = [&vec![0; before], value.as_bytes()].concat();
            for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
                // The digits at either end also depend on what stands beside the value.
                let digits = alphabet.encode(&bytes);
                let own = digits.get(mixed..bytes.len() * 4 / 3);
                spellings.extend(own.filter(|it| it.len() >= SHORTEST_ENCODED).map(String::from));
            }
        }
        self.spellings.extend(spellings.into_iter().map(String::into_bytes));
        // The longest first, since one secret may be a part of another.
        self.spellings.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        self.spellings.dedup();
    }

    pub fn whole(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for spelling in &self.spellings {
            for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, spelling)) {
                bytes.iter_mut().skip(at).take(spelling.len()).for_each(|byte| *byte = b'*');
            }
        }
        bytes
    }

    /// What can be passed on now. So little is held back that an event of a stream does not wait for the next.
    pub fn piece(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = self.whole([&self.held, piece].concat());
        let may_begin = |at: &usize| {
            let end = bytes.get(*at..).unwrap_or_default();
            self.spellings.iter().any(|spelling| spelling.starts_with(end))
        };
        let earliest = bytes.len().saturating_sub(self.spellings.first().map_or(0, Vec::len));
        let start = (earliest..bytes.len()).find(may_begin).unwrap_or(bytes.len());
        self.held = bytes.split_off(start);
        bytes
    }

    pub fn end(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}
